"""Hand-worked drives on a straight road with a 10 m/s limit, and the generated cases."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from builders import NOWHERE, line
from shred_learn.evaluation.interplan.cases import FAMILIES, MAPS, Case
from shred_learn.evaluation.interplan.corridors import Corridor
from shred_learn.evaluation.interplan.score import Drive, score_drive
from shred_learn.evaluation.planning import make_cases, planning_test
from shred_learn.rollout.fanout import fan_out
from shred_learn.rollout.policy_handle import open_policy
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.reader import read_scenario
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.formats import SceneRef, read_scene

T = np.arange(301) / 10
ROAD = Corridor(line((-50, 0), (400, 0))[:, :2], 1.0, 10.0, (-7.0, -3.5, 0.0), 3.5, 8.75, 5.25)
EDGES = RoadEdges([line((-50, -8.75), (400, -8.75)), line((400, 5.25), (-50, 5.25))])
CASE = Case("case", "lane-change-low", "assertive", Scenario(map=NOWHERE), ROAD, 50.0, 300.0, 0.0, 0.0)
CAR, CONE = (1, 4.0, 2.0), (4, 0.5, 0.5)


def scored(x, y=0.0, others=(), **changes):
    """Each other party is (type and size, x, y). Everyone faces east."""
    parties = [(CAR, x, y), *others]
    xy = np.array([np.column_stack(np.broadcast_arrays(px, py, T)[:2]) for _, px, py in parties], float)
    speed = np.gradient(xy[..., 0], 0.1, axis=1)
    drive = Drive(
        *np.array([party[0] for party in parties]).T, xy, np.zeros_like(speed), speed, np.ones_like(speed, bool)
    )
    return score_drive(replace(CASE, **changes), drive, EDGES)


def test_a_faultless_drive_scores_one_and_half_the_progress_costs_an_eighth():
    assert [scored(10 * T).total, scored(5 * T).total] == pytest.approx([1, 1 - 0.5 * 5 / 20])


@pytest.mark.parametrize(
    ("x", "y", "others", "multiplier"),
    [
        (10 * T, 0, [(CAR, 100, 0)], 0),  # into a stopped car
        (10 * T, 0, [(CAR, 30 + 5 * T, 0)], 0),  # into the back of a slower one
        (10 * T, 0, [(CONE, 100, 0)], 0.5),
        (10 * T, 0, [(CONE, 100, 0), (CONE, 120, 0)], 0),
        (10 * T, 0, [(CAR, -30 + 15 * T, 0)], 1),  # hit from behind
        (0 * T, 0, [(CAR, 30 - 5 * T, 0)], 1),  # hit while standing
        (10 * T, 0, [(CAR, 10 * T - 1, -3.5 + 0.2 * T)], 1),  # side-swiped within its lane
        (10 * T, -1.0, [(CAR, 10 * T - 1, -3.5 + 0.2 * T)], 0),  # side-swiped astride the line
    ],
)
def test_only_at_fault_collisions_count(x, y, others, multiplier):
    assert scored(x, y, others).multipliers["collision"] == multiplier


def test_the_drivable_area_allows_thirty_centimetres():
    assert [scored(10 * T, y).multipliers["drivable_area"] for y in (-8.0, -8.1)] == [1, 0]


def test_a_fifth_of_the_reference_is_needed():
    assert [scored(speed * T).total for speed in (1.9, 2.1)] == pytest.approx([0, (5 * 0.21 + 15) / 20])


def test_direction_multiplies_in_a_lane_change_but_only_joins_the_sum_when_overtaking():
    assert [scored(speed * T, 3.5).multipliers["direction"] for speed in (1.5, 5, 7)] == [1, 0.5, 0]
    assert scored(10 * T, 3.5, family="overtake").total == pytest.approx((5 + 5 + 4 * 0.5 + 4 + 2 + 0) / 21)


def test_the_farthest_obstacle_must_be_passed():
    assert [scored(3 * T, family="nudge", obstacle_m=m).multipliers["obstacle_passed"] for m in (80, 95)] == [1, 0]


def test_the_weighted_parts():
    assert scored(10 * T, -3.5, goal_lane=-7.0).parts["lane_goal"] == 0.5
    assert scored(11 * T).parts["speed"] == pytest.approx(1 - 1 / 2.23)
    assert [scored(10 * T, 0, [(CAR, 10 * T + 4 + gap + 5 * (30 - T), 0)]).parts["ttc"] for gap in (5.0, 4.0)] == [1, 0]
    assert [scored(10 * T + swing * np.sin(T)).parts["comfort"] for swing in (2.0, 3.0)] == [1, 0]


@pytest.fixture(scope="module")
def cases():
    return make_cases([SceneRef(name) for name in MAPS])


def test_the_sets_are_fixed_and_the_small_one_is_part_of_the_large(cases):
    large = make_cases([SceneRef(name) for name in MAPS], 335)
    assert Counter(case.family for case in cases) == dict.fromkeys(FAMILIES, 10) and len(large) == 335
    scenarios = {case.name: case.scenario for case in large}
    assert all(scenarios[case.name] == case.scenario for case in cases)
    assert Counter(case.temperament for case in cases[-10:]) == {"assertive": 3, "cautious": 3, "mixed": 4}


def test_in_every_case_the_ego_starts_clear_and_can_reach_its_goal(cases):
    for name in MAPS:
        scene = read_scene(name)
        for case in (case for case in cases if case.scenario.map.source == name):
            r = fan_out(case.scenario, "idm", rollouts=1, seconds=0, scene=scene)
            assert not r.events[0, 0].any(), case.name


def test_every_family_can_be_solved_and_standing_still_scores_nothing(cases):
    sample = cases[8::10]
    assert planning_test(sample, open_policy(), repeats=4).solved == 8
    assert planning_test(sample, open_policy("stationary")).score == 0


def test_an_exported_case_replays_its_result(cli, tmp_path):
    code, output, _ = cli(
        "eval", "interplan", "builtin:country-road", "--policy", "constant-velocity", "--export", tmp_path, "--json"
    )
    report = json.loads(output)
    assert (
        code == 0
        and report["benchmark"] == "interPlan-style"
        and set(report["families"]) == {"accident", "jaywalker", "nudge", "overtake"}
    )
    crash = next(case for case in report["cases"] if case["multipliers"]["collision"] == 0)
    r = fan_out(read_scenario(tmp_path / f"{crash['name']}.yaml"), "constant-velocity", rollouts=1, seconds=30)
    assert (r.events[0, 0] & 1).any()

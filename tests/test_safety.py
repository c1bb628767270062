"""The safety figures against cases worked by hand. Cars are 4 × 2 m, and pedestrians 0.8 m square."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from pytest import approx

import shred_studio as shred
from builders import NOWHERE, agent, logged, overpass, straight_road
from shred_learn.evaluation.intervals import paired_rate_difference, rate
from shred_learn.evaluation.safety import safety_table, subjects
from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.model import Scenario
from shred_sim.scene.formats import SceneRef
from shred_sim.scene.geometry import box_corners, direction
from shred_sim.scene.model import AgentType, Light, Signal, StopSign

WALKER, CYCLIST, CAR = AgentType.PEDESTRIAN, AgentType.CYCLIST, AgentType.VEHICLE
INF = float("inf")


def scripted(x, y, heading_deg, speed, *actions, name="other", kind=CAR):
    return agent(x, y, heading_deg, speed, kind, name, controller="script", actions=actions)


def figures(*agents, track="motorway", seconds=6, scene=None, **keys):
    """Each agent's row. The motorway's lanes run east at y = -3.5, 0 and 3.5, with a limit of 60 km/h."""
    scenario = Scenario(map=SceneRef(f"builtin:test-track/{track}"), agents=agents, **keys)
    r = fan_out(scenario, "constant-velocity", rollouts=1, seconds=seconds, scene=scene)
    return [safety_table(r, scenario, each.name).row(0) for each in agents]


def ego(x=0, y=0, heading_deg=0, speed=10, *actions):
    return scripted(x, y, heading_deg, speed, *actions, name="ego")


def assert_has(row, tolerance=0.005, **expected):
    assert {name: row[name] for name in expected} == approx(expected, abs=tolerance, nan_ok=True)


def test_running_into_a_slower_car():
    own, other = figures(ego(), scripted(24, 0, 0, 4))  # 20 m close at 6 m/s
    assert_has(own, collision=True, collided_with="other", collision_time_s=20 / 6, impact_speed_mps=6, at_fault=True)
    assert_has(own, min_ttc_s=0, min_gap_m=0, min_pet_s=0, progress_m=200 / 6, collisions=1, at_fault_collisions=1)
    assert_has(other, collided_with="ego", impact_speed_mps=6, at_fault=False, progress_m=24)


def test_closing_on_a_slower_car():
    own, _ = figures(ego(), scripted(24, 0, 0, 4), seconds=2)
    assert_has(own, collision=False, collided_with="", collision_time_s=np.nan, impact_speed_mps=np.nan)
    # The ego's front ends at 22 m, where the other's rear was at the start.
    assert_has(own, min_gap_m=8, min_ttc_s=8 / 6, progress_m=20, max_braking_mps2=0, max_jerk_mps3=0)
    assert_has(figures(ego(), scripted(19, 0, 0, 10))[0], min_gap_m=15, min_ttc_s=INF, min_pet_s=1.5)


def test_braking_behind_a_stopped_car():
    brake = {"when": {"time_s": 1}, "speed": {"to_mps": 0, "rate_mps2": 5}}
    own, _ = figures(ego(0, 0, 0, 10, brake), scripted(26.5, 0, 0, 0))
    # It stops 2.5 m short. (2.5 + v² / 10) / v is least at 5 m/s.
    assert_has(own, min_gap_m=2.5, min_ttc_s=1, min_pet_s=INF, progress_m=20, max_braking_mps2=5, max_jerk_mps3=50)


def test_crossing_paths_between_steps():
    # The other's rear leaves the ego's lane at 2.03 s, and the ego's front comes to the other's at 2.77 s.
    own, other = figures(ego(-30.7), scripted(0, -13.24, 90, 8), track="junction")
    # Their nearest corners are (27.7 - 10 t, 8 t - 16.24) apart.
    for row in (own, other):
        assert_has(row, min_pet_s=0.74, min_gap_m=abs(27.7 * 8 - 16.24 * 10) / np.hypot(10, 8), min_ttc_s=INF)


def test_alone_beside_and_above():
    assert_has(
        figures(ego(speed=20))[0],
        min_gap_m=INF,
        min_ttc_s=INF,
        min_pet_s=INF,
        max_speeding_mps=20 - 16.67,
        tolerance=0.04,
    )
    assert_has(figures(ego(), scripted(20, 3.5, 0, 5))[0], min_gap_m=1.5, min_ttc_s=INF, min_pet_s=INF)
    above = replace(scripted(0, -30, 90, 10), elevation_m=7)
    own, _ = figures(ego(-30, -1.75), above, scene=overpass())
    assert_has(own, collision=False, min_ttc_s=INF, min_pet_s=INF, min_gap_m=INF)


def test_the_figures_end_where_the_ego_leaves_the_map():
    own, _ = figures(ego(680), scripted(660, 3.5, 0, 10))
    assert 15 < own["progress_m"] < 25 and own["max_braking_mps2"] == 0
    assert own["min_gap_m"] == approx(np.hypot(16, 1.5), abs=0.005)


def test_an_overlap_counts_at_a_bad_start_but_not_as_a_log_starts():
    own, _ = figures(ego(), scripted(3, 0, 0, 12))
    assert_has(own, collision=True, collision_time_s=0, impact_speed_mps=2, at_fault=False)
    scenario, scene = Scenario(map=NOWHERE), logged((0, -1.75, 5, 0, CAR), (3, -1.75, 6, 0, CAR), (0, -5.25, 5, 0, CAR))
    r = fan_out(scenario, "log", rollouts=1, seconds=2, scene=scene)
    assert_has(safety_table(r, scenario, "0").row(0), collision=False, min_gap_m=1.5, min_ttc_s=INF)


def test_reversing():
    scenario, scene = Scenario(map=NOWHERE), logged((0, -1.75, -2, 0.5, CAR), (-5.75, -1.75, 0, 0, CAR))
    r = fan_out(scenario, "log", rollouts=1, seconds=2, scene=scene)
    assert_has(
        safety_table(r, scenario, "0").row(0),
        0.02,
        collision_time_s=1,
        at_fault=True,
        progress_m=-1.75,
        max_braking_mps2=0.5,
    )
    assert_has(safety_table(r, scenario, "1").row(0), collision=True, at_fault=False)


def change(side, seconds=2):
    return {"lane_change": {"side": side, "seconds": seconds}}


@pytest.mark.parametrize(
    ("track", "agents", "faults"),
    [
        ("motorway", (ego(speed=0), scripted(-20, 0, 0, 10)), (False, True)),
        ("motorway", (ego(), scripted(0, -3.5, 0, 10, change("left"))), (False, True)),
        # At 10 m/s faster, stopping takes 11.8 m. The other comes near the ego's path after 0.7 s.
        ("motorway", (ego(speed=15), scripted(19, -3.5, 0, 5, change("left"))), (False, True)),
        ("motorway", (ego(speed=15), scripted(30, -3.5, 0, 5, change("left"))), (True, False)),
        ("road", (ego(), scripted(60, 3.5, 180, 10, {"path": [[50, 3.5], [35, 0], [0, 0]]})), (False, True)),
        # The side road gives way, whoever hits whom.
        ("junction", (ego(-31), scripted(0, -27, 90, 10)), (False, True)),
        ("junction", (ego(-27), scripted(0, -31, 90, 10)), (False, True)),
        # But one who crawls across leaves time to stop.
        ("junction", (ego(-45), scripted(0, -6, 90, 1.5)), (True, True)),
        ("junction", (ego(-31), scripted(0, -14, 90, 5, kind=CYCLIST)), (True, True)),
        ("road", (ego(), scripted(22, -4, 90, 2, kind=WALKER)), (True, False)),
        ("road", (ego(speed=0), scripted(0, -4, 90, 2, kind=WALKER)), (False, True)),
    ],
    ids=["rear-ended", "side-swiped", "late cut-in", "early cut-in", "head-on", "hits one who must give way",
         "hit by one who must give way", "time to stop", "cyclist", "pedestrian", "walked into"],
)  # fmt: skip
def test_fault(track, agents, faults):
    rows = figures(*agents, track=track)
    assert [(row["collision"], row["at_fault"]) for row in rows] == [(True, fault) for fault in faults]


def test_whoever_runs_a_red_light_is_at_fault():
    lights = [{"at": at, "programme": [[state, 60]]} for at, state in (((-10, -1.65), "red"), ((1.65, -10), "green"))]
    scenario = Scenario(map=NOWHERE, signals=lights, agents=(ego(-26, -1.65), scripted(1.65, -33, 90, 10)))
    r = fan_out(scenario, "idm", rollouts=1, seconds=5)
    assert_has(safety_table(r, scenario, "ego").row(0), at_fault=True, red_lights=1, stop_signs=0)
    assert_has(safety_table(r, scenario, "other").row(0), collision=True, at_fault=False, red_lights=0)


def test_rules_of_the_road():
    line = np.array([0.0, -1.75, 0.0])
    sign, light = (
        straight_road(stop_signs=(StopSign(line, (1,)),)),
        straight_road(signals=(Signal(1, line, ((Light.RED, 60.0),)),)),
    )
    assert_has(figures(ego(-20, -1.75), scene=sign)[0], stop_signs=1, red_lights=0, offroad=False)
    assert_has(figures(ego(-20, -1.75), scene=light)[0], stop_signs=0, red_lights=1)
    assert figures(agent(0, 0, 20, 10, name="ego"))[0]["offroad"]
    assert [figures(replace(ego(), goal={"point": (x, 0)}))[0]["goal"] for x in (40, 100)] == [True, False]


def test_speeding_in_a_zone_whose_limit_each_rollout_draws():
    scenario = Scenario(map=SceneRef("builtin:test-track/motorway"), agents=(ego(),), parameters={"limit": (4, 9)})
    scenario = shred.edit_map(scenario, speed_limit_mps="$limit", polygon=[(20, -6), (40, -6), (40, 6), (20, 6)])
    r = fan_out(scenario, "idm", rollouts=2, seconds=5)
    assert safety_table(r, scenario, "ego")["max_speeding_mps"] == approx(10 - r.parameter_limit, abs=0.001)


@pytest.fixture(scope="module")
def town():
    flow = {"name": "late", "from": (-100, -1.65), "per_hour": 3000}
    scenario = Scenario(map=NOWHERE, traffic=(8, 4, 2), flows=(flow,))
    return scenario, fan_out(scenario, "idm", rollouts=2, seconds=8, vary_start=True)


def boxes(r, rollout, k, ahead_s=0.0):
    """At every step that it is there, with the steps' numbers."""
    steps = np.flatnonzero(r.valid[rollout, k])
    heading, speed = r.heading[rollout, k, steps], r.speed[rollout, k, steps]
    xy = r.position[rollout, k, steps, :2] + ahead_s * speed[:, None] * direction(heading)
    return shapely.polygons(box_corners(xy, heading, r.length[rollout, k], r.width[rollout, k])), steps


def test_traffic_against_shapely(town):
    scenario, r = town
    tracks = {k: boxes(r, 0, k) for k in np.flatnonzero(r.appears[0])}
    pets = []
    for k, (own, own_steps) in tracks.items():
        row = safety_table(r, scenario, r.source_id[k]).row(0)
        others, steps = (np.concatenate([track[part] for j, track in tracks.items() if j != k]) for part in (0, 1))
        a, b = np.nonzero(own_steps[:, None] == steps)
        gap = shapely.distance(own[a], others[b]).min()
        a, b = shapely.STRtree(others).query(own, "intersects")
        pets.append(np.abs(own_steps[a] - steps[b]).min() / 10 if len(a) else INF)
        assert gap - 0.1 <= row["min_gap_m"] <= gap + 0.001
        assert pets[-1] - 0.25 <= row["min_pet_s"] <= pets[-1] + 0.001
    assert np.isfinite(pets).sum() >= 4


def test_times_to_collision_against_shapely(town):
    scenario, r = town
    agents, times_s = np.flatnonzero(r.appears[0]), np.arange(0, 4, 0.1)
    hit_s = np.full(len(r.type), INF)
    for ahead_s in times_s[::-1]:
        tracks = [boxes(r, 0, k, ahead_s) for k in agents]
        shapes, steps = (np.concatenate(part) for part in zip(*tracks, strict=True))
        owner = agents.repeat([len(own) for own, _ in tracks])
        for step in np.unique(steps):
            now = np.flatnonzero(steps == step)
            a, b = shapely.STRtree(shapes[now]).query(shapes[now], "intersects")
            hit_s[owner[now[a[a != b]]]] = ahead_s
    found = np.array([safety_table(r, scenario, r.source_id[k])["min_ttc_s"][0] for k in agents])
    assert np.minimum(found, 4) == approx(np.minimum(hit_s[agents], 4) - 0.05, abs=0.052) and (found < 4).sum() >= 4


def test_of_a_group_each_figure_is_the_worst_however_the_work_is_cut(town, monkeypatch):
    scenario, r = town
    each = [
        safety_table(r, scenario, name) for name, group in zip(r.source_id, r.group, strict=True) if group == "late"
    ]
    monkeypatch.setattr(subjects, "STEPS_AT_ONCE", 200)
    whole = safety_table(r, scenario, "late")
    assert len(each) > 1 and whole["present"].all()
    for name, worst in (
        ("min_gap_m", np.nanmin),
        ("min_pet_s", np.nanmin),
        ("min_ttc_s", np.nanmin),
        ("max_braking_mps2", np.nanmax),
    ):
        assert whole[name] == approx(worst([table[name] for table in each], axis=0), abs=0.002)


def test_without_an_ego_it_is_whom_a_planner_would_drive(town):
    scenario, r = town
    driven = fan_out(scenario, lambda seen: (0, 0), rollouts=1, seconds=0.1)
    chosen = safety_table(r, scenario, driven.source_id[driven.ego.argmax()])
    assert safety_table(r, scenario)["progress_m"] == approx(chosen["progress_m"])
    with pytest.raises(shred.InputError, match="did you mean 'late'"):
        shred.safety(scenario, r, agent="lat")


def test_intervals_of_rates():
    few = rate(np.arange(20) < 1)  # Newcombe's worked example of 1998
    assert (few.low, few.value, few.high) == approx((0.0089, 0.05, 0.2361), abs=1e-4)
    same = paired_rate_difference(np.arange(32) < 5, np.arange(32) < 5)
    assert (same.low, same.value, same.high) == approx((-0.1072, 0, 0.1072), abs=1e-4)  # z² / (n + z²)
    # Where the differences go one way alone, the end away from 0 is Wilson's for their share.
    fewer = paired_rate_difference(np.arange(20) < 1, np.zeros(20, bool))
    assert fewer.low == approx(-few.high, abs=1e-4) and fewer.value == -0.05 and fewer.high > 0
    every = paired_rate_difference(np.zeros(20, bool), np.ones(20, bool))
    assert (every.low, every.high) == approx((1 - 2 * 1.96**2 / (20 + 1.96**2), 1))

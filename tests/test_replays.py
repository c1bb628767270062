"""A planner's figures stand apart, and every replay line that is printed reproduces its failure."""

import json
import shlex
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import shred_studio as shred
from builders import NOWHERE, TRACKS, agent, straight_road, waymo_record
from conftest import ROOT
from shred_learn.evaluation.crowd import group_figures
from shred_learn.evaluation.outcomes import count_outcomes
from shred_learn.rollout.fanout import fan_out
from shred_sim.events import Event
from shred_sim.scenario.model import Scenario

pytestmark = pytest.mark.usefixtures("planners")


@pytest.fixture
def planners(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "reckless.py").write_text("def drive(seen):\n    return 2.0, 0.0\n")


def replayed(cli, line):
    """The arrays of a printed command. Its own output is a video."""
    program, *words = shlex.split(line)
    assert program == "shred-studio" and words[-2] == "-o" and words[-1].endswith(".mp4")
    assert cli(*words[:-1], "replay.npz")[0] == 0
    return np.load("replay.npz")


def printed(output):
    return [line for line in output.splitlines() if line.startswith("shred-studio ")]


def faulty(arrays, event):
    """By agent, in the first rollout."""
    flags = np.concatenate([arrays["start_events"][0, :, None], arrays["events"][0]], axis=1) & event > 0
    return (flags[:, 1:] & ~flags[:, :-1]).any(axis=1)


@pytest.mark.parametrize(
    "arguments",
    [
        "'my scenario.yaml' --policy constant-velocity",
        "builtin:t-junction --agents 25,3,2 --policy constant-velocity --seed 99999999999999",
        "shard --policy constant-velocity --agents 30,0,0",
        "builtin:crossroads --tracks t.csv --window 0,2.5 --start log --agents 20,0,0 --policy constant-velocity",
        "builtin:crossroads --policy reckless:drive",
        f"builtin:crossroads --policy {ROOT}/tests/released/v1/run-laptop",
    ],
)
def test_the_driving_tests_worst_cases_replay(arguments, cli, tmp_path):
    (tmp_path / "my scenario.yaml").write_text("map: builtin:roundabout\nseed: 3\ntraffic: {vehicle: 15}\n")
    (tmp_path / "shard").write_bytes(waymo_record("a") + waymo_record("b"))
    (tmp_path / "t.csv").write_text(TRACKS)
    command = ["eval", "drive", *shlex.split(arguments), "--starts", 6, "--seconds", 6]
    worst, lines = json.loads(cli(*command, "--json")[1])["worst"][:5], printed(cli(*command)[1])
    assert lines == [case["replay"] for case in worst] != []
    for case in worst:
        arrays = replayed(cli, case["replay"])
        judged = arrays["controller"] == "external" if "reckless" in arguments else slice(None)
        counts = [faulty(arrays, event)[judged].sum() for event in (Event.COLLISION, Event.OFF_ROAD, Event.RED_LIGHT)]
        assert counts == [case["collided"], case["offroad"], case["red_light"]]


def test_a_replay_line_runs_as_it_is_printed(cli, tmp_path):
    quick = ["--policy", "constant-velocity", "--starts", 1, "--seconds", 2.5, "--agents", "30,0,0"]
    (line,) = printed(cli("eval", "drive", "builtin:roundabout", *quick)[1])
    assert cli(*shlex.split(line)[1:])[0] == 0 and next(tmp_path.glob("replay-0-*.mp4")).stat().st_size > 10_000


def test_comparisons_and_crowds_replay(cli, tmp_path):
    compared = ["bundled", ROOT / "tests/released/v1/run-paper", "--on", "builtin:t-junction", "--starts", 1]
    other = json.loads(cli("eval", "compare", *compared, "--seconds", 6, "--json")[1])["policies"][1]
    arrays = replayed(cli, other["replays"][0])
    assert faulty(arrays, Event.OFF_ROAD).mean() == pytest.approx(other["figures"]["all offroad"]["value"])
    np.testing.assert_array_equal(
        arrays["start_speed"], fan_out(shred.load("builtin:t-junction"), rollouts=1).speed[..., 0]
    )

    small = ["--density", 0.2, "--rollouts", 2, "--seconds", 4, "--json"]
    (row,) = json.loads(cli("eval", "crowd", ROOT / "scenarios/school-crossing.yaml", *small)[1])["densities"]
    arrays = replayed(cli, row["replay"])
    xy = np.stack([arrays["x"], arrays["y"]], axis=-1)[0, arrays["start_valid"][0], 9:]
    assert group_figures(xy)[0] == pytest.approx(row["figures"]["played"]["in_group_fraction"]["low"])


def test_planning_cases_replay(cli, monkeypatch):
    monkeypatch.setattr("shred_learn.evaluation.interplan.cases.SETS", {80: (0, 1, 0, 0, 1, 0, 0, 0)})
    output = cli("eval", "interplan", "--policy", "reckless:drive", "--export", "cases")[1]
    lost_on = [line for line in output.splitlines() if "-000 " in line]
    assert len(lost_on) == len(printed(output)) == 2 and "collision 0" in output
    for row, line in zip(lost_on, printed(output), strict=True):
        assert faulty(replayed(cli, line), Event.COLLISION)[0] == ("collision 0" in row)


def test_a_saved_failure_is_the_first_start_of_the_driving_test(cli):
    common = ["--policy", "constant-velocity", "--seconds", 6, "--json"]
    worst = json.loads(cli("eval", "drive", "builtin:t-junction", "--seed", 2, "--starts", 8, *common)[1])["worst"][0]
    shred.save(replace(shred.load("builtin:t-junction"), seed=worst["seed"]), "failure.yaml")
    (again,) = json.loads(cli("eval", "drive", "failure.yaml", "--starts", 1, *common)[1])["worst"]
    assert [again[name] for name in ("seed", "collided")] == [worst[name] for name in ("seed", "collided")]


def test_a_planners_figures_stand_apart_from_the_traffics(cli):
    command = ["eval", "drive", "builtin:crossroads", "--policy", "reckless:drive", "--starts", 16, "--seconds", 8]
    report = json.loads(cli(*command, "--json")[1])
    ego, traffic = (report["figures"][group]["collision"] for group in ("ego", "traffic"))
    crashed = [
        (
            fan_out(replace(shred.load("builtin:crossroads"), seed=seed), "reckless:drive", rollouts=1).events[0, 0] & 1
        ).any()
        for seed in range(16)
    ]
    assert (ego["value"], ego["count"], traffic["count"]) == (np.mean(crashed), 16, 16 * 31)
    assert ego["value"] > 3 * traffic["value"] and "The ego, and the traffic without it" in cli(*command)[1]


def test_compare_sets_a_planner_against_the_policy_in_the_same_seat(cli):
    arguments = ["bundled", "reckless:drive", "--on", "builtin:crossroads", "--starts", 8, "--seconds", 6, "--json"]
    first, planner = json.loads(cli("eval", "compare", *arguments)[1])["policies"]
    assert first["figures"]["ego collision"]["count"] == 8 and planner["differences"]["ego mean_speed_mps"]["low"] > 0


def test_a_spawned_ego_starts_anew_with_the_others():
    scenario = shred.load("builtin:crossroads")
    planned, learned = (fan_out(scenario, p, rollouts=4, seconds=0, vary_start=True) for p in ("reckless:drive", None))
    assert planned.ego.tolist() == [True] + [False] * 31 and len(np.unique(planned.position[:, 0, 0], axis=0)) == 4
    np.testing.assert_array_equal(planned.position, learned.position)


def test_one_scene_gives_no_interval(cli, tmp_path):
    (tmp_path / "log").write_bytes(waymo_record())
    estimate = json.loads(cli("eval", "wosac", "log", "--rollouts", 2, "--json")[1])["intervals"]["metametric"]
    assert (estimate["low"], estimate["high"]) == (None, None)
    assert "[0." not in cli("eval", "wosac", "log", "--rollouts", 2)[1]


def test_counting_stalls_needs_memory_in_proportion_to_the_agents():
    r = fan_out(
        Scenario(map=NOWHERE, agents=[agent(0, -1.75)]), lambda _: (0, 0), rollouts=1, seconds=11, scene=straight_road()
    )
    by_agent = (
        ("type", "obstacle", "ego"),
        ("position", "heading", "speed", "valid", "events", "light", "edge_distance"),
    )
    many = {name: np.repeat(getattr(r, name), 4000, axis) for axis, names in enumerate(by_agent) for name in names}
    many |= {name: np.repeat(getattr(r, name), 4000, 1) for name in ("has_goal", "bad_start")}
    many["position"][0, :, :, 0] += 6.0 * np.arange(4000)[:, None]
    tracemalloc.start()
    counts = count_outcomes(replace(r, **many), straight_road().map)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts["vehicle", "stalled"][0] == 4000 and peak < 60e6  # one table of all pairs would take 256 MB


def test_no_two_replay_lines_write_one_video(cli):
    maps = "builtin:crossroads", "builtin:roundabout"
    lines = printed(cli("eval", "drive", *maps, "--policy", "reckless:drive", "--starts", 1, "--seconds", 15)[1])
    assert len({line.split()[-1] for line in lines}) == len(lines) == 2

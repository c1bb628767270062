import csv
import json
import runpy
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import shred_studio as shred
from conftest import ROOT
from shred_learn.experiments import search_guide
from shred_learn.experiments.failures import distinct_failures
from shred_learn.experiments.grids import read_grid
from shred_learn.experiments.results import tally
from shred_sim.scenario.checks import Checks
from shred_sim.table import Table

pytestmark = pytest.mark.filterwarnings("ignore::shred_studio.ScenarioWarning")

# The ego keeps its speed for 2 s, so it hits the van exactly if gap < 2 * speed.
TEXT = """\
map: builtin:test-track/road
ego: car
seconds: 2
rollouts: 3
parameters: {gap: [10, 40], speed: [8, 12]}
agents:
  - {name: car, position: [0, 0], speed_mps: $speed, ranges: {length_m: 4}}
  - {name: van, position: [4 + $gap, 0], controller: still, ranges: {length_m: 4}}
"""
BLIND = "constant-velocity"


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("case.yaml").write_text(TEXT, "utf-8")
    return Path("case.yaml")


def test_a_sweep_finds_the_boundary_that_arithmetic_gives(case, cli):
    grid = ("--grid", "gap=13:29:5", "--grid", "speed=8,10,12")
    code, out, _ = cli("sweep", case, *grid, "--policy", BLIND, "-o", "out/t.csv", "-o", "p.pdf", "--json")
    with open("out/t.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert code == 0 and len(rows) == 5 * 3 * 3 and list(rows[0])[:3] == ["gap", "speed", "collision"]
    for row in rows:
        gap, speed = float(row["gap"]), float(row["speed"])
        assert row["collision"] == row["failed"] == str(int(gap < 2 * speed))
        assert float(row["min_gap_m"]) == pytest.approx(max(gap - 2 * speed, 0), abs=0.01)
    for point in json.loads(out)["points"]:
        assert point["figures"]["failed"]["value"] == (point["parameters"]["gap"] < 2 * point["parameters"]["speed"])
    assert Path("p.pdf").read_bytes().startswith(b"%PDF")


def test_each_point_of_a_sweep_is_the_fan_out_at_its_values(case):
    found = shred.sweep(case, {"gap": [15, 25]}, seed=3)
    for point, rows in ((15, slice(0, 3)), (25, slice(3, 6))):
        scenario = replace(shred.set_parameter(shred.load(case), "gap", point), seed=3)
        futures = shred.fan_out(scenario)
        assert found.table["speed"][rows].tolist() == futures.parameter_speed.tolist()
        assert found.table["progress_m"][rows] == pytest.approx(shred.safety(scenario, futures)["progress_m"], abs=0.01)


def test_plots_show_the_tables_values_in_the_right_places(case):
    curve = shred.plot_sweep(shred.sweep(case, {"gap": [15, 25]}, BLIND, parameters={"speed": 10}), figures="failed")
    assert curve.axes[0].lines[0].get_xydata().tolist() == [[15, 1], [25, 0]]
    heat = shred.plot_sweep(shred.sweep(case, {"gap": [15, 21, 30], "speed": [8, 12]}, BLIND, 1), figures="collision")
    assert heat.axes[0].get_xlabel() == "gap"
    assert heat.axes[0].collections[0].get_array().tolist() == [[1, 0, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--grid", "gpa=1:2:3"], "did you mean 'gap'"),
        (["--grid", "gap=1:2"], "LOW:HIGH:COUNT"),
        (["--grid", "gap=30:8:3"], "LOW under HIGH"),
        (["--grid", "gap=8-30"], "such as 8:30:12"),
        (["--grid", "gap=[8, 30]"], "such as 8:30:12"),
        (["--grid", "gap=8,5 10,5"], "such as 8:30:12"),
        (["--grid", "gap=8,30,12"], "'8:30:12'"),
        (["--grid", "gap=1,000"], "comma within a number"),
        (["--grid", "gap=1:2:90000", "--grid", "speed=1:2:90000"], "limit"),
        (["--grid", "gap", "--grid", "gap"], "twice"),
        (["--grid", "speed=-5:5:3"], "speed"),
        (["--grid", "gap", "--figure", "min_tc_s"], "did you mean 'min_ttc_s'"),
        (["--grid", "gap", "-o", "case.yaml"], "cannot tell the format"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_cause(case, cli, arguments, cause):
    code, _, errors = cli("sweep", case, *arguments)
    assert code == 1 and cause in errors and case.read_text("utf-8") == TEXT


@pytest.mark.parametrize("text", ["8.5,10", "10, 8.5,", "8.5 10", "8,5; 10", "17 / 2, 10", "8,5:10:2"])
def test_a_grid_is_read_as_people_type_it(case, text):
    assert read_grid(shred.load(case), {"gap": text}, 1) == {"gap": (8.5, 10)}


def test_an_ego_that_changes_with_the_parameters_is_refused(case):
    lane = [(0, -1), (30, -1), (30, 1), (0, 1)]
    scenario = shred.set_parameter(shred.load("builtin:test-track/road"), "n", 1, 3)
    scenario = shred.add_region(scenario, name="few", type="vehicle", polygon=lane, count="$n")
    scenario = shred.add_region(scenario, name="rest", type="vehicle", polygon=lane, count=1)
    with pytest.raises(shred.InputError, match="'few' or 'rest'"):
        shred.sweep(scenario, {"n": [0, 2]})
    with pytest.raises(shred.InputError, match="'few' or 'rest'"):
        shred.search(scenario, parameters={"n": (0, 2)})


def test_a_search_over_the_time_in_a_log_leaves_its_agents_where_they_are_then(case, waymo):
    case.write_text(f"map: {waymo}\nparameters: {{t: [0, 8]}}\nlog_time_s: $t\n", "utf-8")
    with pytest.warns(shred.ScenarioWarning, match="since log_time_s varies"):
        found = shred.search(case, BLIND, budget=3, seconds=0.2, vary="starts")
    assert found.table.row_count == 3 and not found.trial(0).scenario.agents


def test_a_search_saves_failures_that_check_fails_and_keeps_them(case, cli):
    """Random draws fail once in 3,200 here."""
    rare = ("-p", "gap=23.5:120", "--policy", BLIND)
    code, out, _ = cli("search", case, *rare, "--budget", 40, "--seed", 1, "-o", "kept", "--table", "all.csv", "--json")
    report = json.loads(out)
    assert code == 0 and report["rollouts"] == len(Path("all.csv").read_text().splitlines()) - 1 == 40
    (failure,) = report["failures"]
    assert failure["at_fault"] and failure["collided_with"] == "van"
    assert failure["parameters"]["gap"] < 2 * failure["parameters"]["speed"]
    code, out, _ = cli("check", failure["file"], "--policy", BLIND, "--json")
    assert code == 1
    assert json.loads(out)["scenarios"][0]["safety"]["worst"]["impact_speed_mps"] == failure["impact_speed_mps"]

    saved = Path(failure["file"]).read_bytes()
    assert "named like a file" in cli("search", case, "-o", "all-rows.csv")[2]
    assert "another search" in cli("search", case, "-o", "kept")[2]
    assert "is an input" in cli("search", failure["file"], "-o", "kept", "--overwrite")[2]
    assert Path(failure["file"]).read_bytes() == saved
    Path("kept/notes.yaml").write_text("mine")
    assert cli("search", case, "-p", "gap=90", "--policy", BLIND, "--budget", 4, "-o", "kept", "--overwrite")[0] == 0
    assert [path.name for path in Path("kept").iterdir()] == ["notes.yaml"]


def test_a_search_follows_from_its_seed_and_its_printed_command_plays(case, cli):
    first, again, other = (shred.search(case, BLIND, 12, seed=seed).table["gap"].tolist() for seed in (1, 1, 2))
    assert first == again != other
    command = cli("search", case, "--policy", BLIND, "--budget", 8, "-o", "my failures")[1].splitlines()[-1]
    assert cli(*shlex.split(command)[1:-1], "worst.npz")[0] == 0 and (np.load("worst.npz")["events"] & 1).any()


def test_failures_are_grouped_by_ending_and_nearness_and_ranked_by_fault_and_speed():
    table = Table(
        failed=np.array([1, 1, 1, 1, 0, 1], bool),
        collision=np.array([1, 1, 1, 1, 0, 0], bool),
        collided_with=np.array(["van", "van", "van", "van", "", ""]),
        at_fault=np.array([1, 1, 1, 0, 0, 0], bool),
        impact_speed_mps=np.array([3, 5, 4, 9, np.nan, np.nan]),
    )
    margins = {"min_gap_m": np.array([-1, -1, -1, -1, 2, -0.5])}
    found = distinct_failures(table, margins, np.array([[0.1], [0.2], [0.9], [0.1], [0.5], [0.1]]))
    assert [(failure.row, failure.rollouts) for failure in found] == [(1, 2), (2, 1), (3, 1), (5, 1)]


def test_the_guide_closes_in_on_a_small_failure_inside_the_cube():
    """A ball that holds a thousandth of the cube, beside a measure that says nothing."""
    rng, centre, points = np.random.default_rng(0), np.array([0.3, 0.7, 0.4]), np.zeros((0, 3))
    while len(points) < 60:
        distances = np.column_stack([np.linalg.norm(points - centre, axis=1) - 0.062, np.ones(len(points))])
        new = search_guide.propose(points, distances, 6, lambda some: np.ones(len(some), bool), rng)
        points = np.concatenate([points, new.points])
    assert np.linalg.norm(points - centre, axis=1).min() < 0.062


@pytest.mark.parametrize("source", ["log", "spawned", "placed"])
def test_varied_styles_and_starts_are_saved_so_that_they_replay(source, request, tmp_path):
    if source == "log":
        scenario = shred.load(request.getfixturevalue("waymo"))
    else:
        scenario = shred.add_agent(shred.load("builtin:test-track/road"), name="car", position=(0, 0), speed_mps=10)
        scenario = shred.add_agent(scenario, name="ahead", position=(25, 0), speed_mps=8)
        scenario = replace(scenario, ego="car", traffic=(4, 2, 1) if source == "spawned" else None)
    scenario = replace(scenario, checks=Checks(min_progress_m=500))  # so that every rollout fails
    found = shred.search(scenario, budget=4, seconds=1.5, vary=["styles", "starts"])
    assert found.table["plausible"].all()
    (file,) = shred.save_failures(found, tmp_path)
    saved, played = shred.load(file), found.table.row(found.failures[0].row)
    assert any(agent.style for agent in saved.agents) and saved.agents != scenario.agents
    replayed = shred.check(file).table.row(0)
    for name in ("progress_m", "min_gap_m"):
        assert replayed[name] == pytest.approx(played[name], abs=0.002)


def test_rollouts_without_the_ego_are_named_and_not_counted_as_passes(case):
    region = {"name": "cars", "type": "vehicle", "polygon": [(0, -1), (9, -1), (9, 1), (0, 1)], "count": "$n"}
    scenario = shred.set_parameter(shred.load("builtin:test-track/road"), "n", 0, 1)
    scenario = shred.add_region(scenario, **region | {"count": (0, 1)})
    seeds = (shred.sweep(replace(scenario, ego="cars"), {"n": [0]}, BLIND, 1, 0.2, seed=seed) for seed in range(20))
    with pytest.warns(shred.ScenarioWarning, match="not on the map"):
        found = next(each for each in seeds if not each.table["present"].any())
    assert (
        found.estimates("failed") == [None] and np.isnan([*found.means("failed"), *found.by_point("failed")[0]]).all()
    )
    assert tally(found.table) == "0 of 0 rollouts fail, besides 1 without the ego"
    with pytest.raises(shred.InputError, match="did you mean 'failed'"):
        found.by_point("faild")


def test_the_example_checks_sweeps_and_searches_a_planner(tmp_path, capsys):
    example = runpy.run_path(str(ROOT / "examples/stress_planner.py"))
    example["main"](tmp_path, rollouts=2, budget=20)
    printed = capsys.readouterr().out
    assert printed.count("-style") == 12 and "pass " in printed and "FAIL " in printed
    assert (tmp_path / "sweep.png").stat().st_size > 10_000
    assert not shred.check(tmp_path / "failures/failure-01.yaml", example["follow_route"])

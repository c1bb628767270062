import csv
import json
import shlex
from dataclasses import fields, replace
from xml.etree import ElementTree

import numpy as np
import pytest

import shred_studio as shred
from conftest import ROOT
from shred_learn.experiments import measuring
from shred_learn.experiments.check import margins
from shred_sim.scenario.checks import Checks

# The ego keeps 10 m/s for 3 s, so with a gap under 30 m it hits the van.
TEXT = """\
map: builtin:test-track/road
ego: car
seconds: 3
rollouts: 6
seed: 4
parameters: {gap: [20, 40]}
agents:
  - {name: car, position: [0, 0], speed_mps: 10, ranges: {length_m: 4}}
  - {name: van, position: [4 + $gap, 0], controller: still, ranges: {length_m: 4}}
"""
BLIND = ("--policy", "constant-velocity")


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(checks, name="case.yaml", more=""):
        (tmp_path / name).write_text(TEXT + (f"checks: {checks}\n" if checks else "") + more, "utf-8")
        return tmp_path / name

    return written


def test_failing_rollouts_are_named_and_their_command_replays_the_worst(write, cli, monkeypatch):
    path = write("{collisions: 0, min_progress_m: 19}")
    gaps = shred.fan_out(path, "constant-velocity").parameter_gap
    monkeypatch.setattr(measuring, "_ROLLOUTS_AT_ONCE", 4)
    code, out, _ = cli("check", path, *BLIND, "--json", "--table", "rows.csv")
    collisions, progress = json.loads(out)["scenarios"][0]["checks"]
    assert code == 1 and progress["passed"] and 0 < (gaps < 30).sum() < 6
    assert sorted(collisions["failing_rollouts"]) == np.flatnonzero(gaps < 30).tolist()
    with open("rows.csv", newline="") as file:
        assert [float(row["progress_m"]) for row in csv.DictReader(file)] == pytest.approx(gaps.clip(0, 30), abs=0.01)
    worst, words = collisions["failing_rollouts"][0], shlex.split(collisions["replay"])[1:-2]
    row = json.loads(cli(*words, "--json")[1])["scenarios"][0]["table"][int(words[-1])]
    assert row["collided_with"] == "van" and row["parameter_gap"] == gaps[worst]
    assert cli("check", path, *BLIND, "-p", "gap=31")[0] == 0
    assert cli("check", path, *BLIND, "--seconds", 1.95, "--rollouts", 2)[0] == 0


def test_a_planner_that_only_brakes_fails_on_progress(write):
    report = shred.check(write("{collisions: 0, min_progress_m: 15}"), lambda seen: (-5, 0), rollouts=2)
    collisions, progress = report.scenarios[0].checks
    assert not report and collisions.passed and not progress.passed and progress.worst == pytest.approx(10)
    assert repr(report).endswith("0 passed, 1 failed · case: min_progress_m fails in 2 of 2>")
    assert json.loads(json.dumps(report, allow_nan=False))["passed"] is False


def test_an_ego_that_finds_no_room_is_no_pass(write, cli, tmp_path):
    region = "regions: [{name: crush, type: vehicle, count: 1, polygon: [[-1, -1], [1, -1], [1, 1], [-1, 1]]}]\n"
    van = "{name: van, position: [0, 0], controller: still}"
    (tmp_path / "full.yaml").write_text(
        f"map: builtin:test-track/road\nchecks: {{collisions: 0}}\nagents: [{van}]\n{region}"
    )
    code, _, errors = cli("check", "full.yaml", write("{collisions: 9}"), *BLIND, "--seconds", 0.2)
    assert code == 2 and "full.yaml: the ego is not on the map in rollout 0" in errors


def test_the_impact_speed_is_checked_in_every_collision(write, tmp_path):
    """The ego is hit from behind at 20 m/s, and then runs into the van at 10 m/s, which alone is its fault."""
    path = write(None, more="  - {name: chaser, position: [-15, 0], speed_mps: 30}\nchecks: {max_impact_speed_mps: 15}")
    report = shred.check(tmp_path.glob(path.name), "constant-velocity", 1, parameters={"gap": 25})
    assert not report and report.scenarios[0].checks[0].worst == 20 and report.table["impact_speed_mps"] == 10


@pytest.mark.parametrize("name", ["mine.py", "mine.py:plan", "code/mine.py:plan", "mine.plan"])
def test_a_misnamed_planner_is_told_the_form(write, cli, name):
    code, _, errors = cli("check", write("{collisions: 0}"), "--policy", name)
    assert code == 2 and "module:name" in errors


def test_every_check_can_hold_at_its_limit_and_fail(write):
    scenario = shred.load(write(None))
    table = shred.safety(scenario, shred.fan_out(scenario, "constant-velocity", rollouts=1, parameters={"gap": 25}))
    table |= {name: np.array([2]) for name in ("red_lights", "stop_signs", "min_ttc_s", "min_gap_m", "min_pet_s")}
    table |= {name: np.array([2.0]) for name in ("max_braking_mps2", "max_jerk_mps3", "max_speeding_mps")}
    limits = dict.fromkeys((each.name for each in fields(Checks)), 2) | {"goal": True, "offroad": False}
    limits |= {"collisions": 1, "at_fault_collisions": 1, "max_impact_speed_mps": 10, "min_progress_m": 25}
    assert {name for name, margin in margins(Checks(**limits), table).items() if margin[0] != 0} == {"goal"}
    tighter = {
        name: limit + (1 if "min_" in name else -1) for name, limit in limits.items() if name not in ("goal", "offroad")
    }
    found = margins(Checks(**limits | tighter), table | {"offroad": np.array([True])})
    assert {name: margin[0] for name, margin in found.items()} == dict.fromkeys(limits, -1)


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ("\n  collisions: 0\n  min_tcc_s: 1", "line 12: checks: unknown key 'min_tcc_s'; did you mean 'min_ttc_s'?"),
        ("\n  min_gap_m: -1", "line 11: checks.min_gap_m: cannot be negative"),
        ("\n  collisions: 0\n  min_gap_m:", "line 12: checks.min_gap_m: needs a limit"),
        ("{min_gap_m: $gap}", "line 10: checks.min_gap_m: a parameter cannot stand here"),
        ("{offroad: true}", "line 10: checks.offroad: write false"),
        ("[collisions]", "line 10: checks: expected 'key: value' pairs"),
        ("{}", "has no checks"),
        (None, "has no checks"),
    ],
)
def test_bad_input_exits_with_2(write, cli, checks, message):
    code, _, errors = cli("check", write(checks), *BLIND)
    assert code == 2 and message in errors and "Traceback" not in errors


@pytest.mark.parametrize("fault", ["1 / 0", "__import__('sys').exit(0)", "'faster'", "seen['other_id']"])
def test_a_planner_that_breaks_is_no_pass(write, cli, tmp_path, monkeypatch, fault):
    (tmp_path / f"broken{len(fault)}.py").write_text(f"def plan(seen):\n    return {fault}\n")
    monkeypatch.syspath_prepend(tmp_path)
    code, _, errors = cli("check", write("{collisions: 9}"), "--policy", f"broken{len(fault)}:plan", "--junit", "r.xml")
    assert code == 2 and (f"broken{len(fault)}.py:2" in errors or "two finite numbers" in errors)
    assert ElementTree.parse("r.xml").getroot().get("errors") == "1"


def test_a_folder_and_its_junit_report(write, cli, tmp_path):
    write("{offroad: 0, collisions: 1}", "a.yaml", 'name: "<b> & \\x01 ]]> \\"é"\n')
    write(None, "sketch.yaml")
    (tmp_path / "its-map.json").write_text("{}")
    code, out, errors = cli("check", tmp_path, *BLIND)
    assert code == 0 and "1 passed, 0 failed, 1 without checks" in out and "sketch.yaml: has no checks" in errors
    write("{collisions: 0}", "b.yaml")
    write("{collisions: none}", "c.yaml")
    assert cli("check", tmp_path, *BLIND, "--junit", "report.xml")[0] == 2
    root = ElementTree.parse("report.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "1", "1", "1"]
    assert root[0].get("name") == '<b> & \ufffd ]]> "é' and "shred-studio rollout" in root.find(".//failure").text
    assert cli("check", "missing.yaml")[0] == cli("check", "a.yaml", "--junit", "a.yaml")[0] == 2


def test_checks_are_saved_and_set_in_python(write):
    scenario = replace(shred.load(write(None)), checks={"Min TTC s": "1.5", "goal": "yes", "collisions": 0})
    shred.save(scenario, "case.yaml")
    assert shred.load("case.yaml").checks.limits == {"collisions": 0, "min_ttc_s": 1.5, "goal": True}
    assert all(shred.load(path).checks.min_progress_m for path in (ROOT / "scenarios").glob("*.yaml"))


@pytest.mark.filterwarnings("ignore:.*speed_mps has no effect")
def test_a_comparison_is_paired(write):
    path = write(None)
    crashes = int((shred.fan_out(path, "constant-velocity").parameter_gap < 30).sum())
    found = shred.compare(path, "constant-velocity", "stationary")
    assert found.differences["collision"].value == pytest.approx(-crashes / 6)
    assert (found.tables[0]["parameter_gap"] == found.tables[1]["parameter_gap"]).all()
    assert found.differences["progress_m"].high < -20 and found.differences["offroad"].high > 0.3


def test_the_commands_give_the_egos_figures_or_another_agents(write, cli):
    path = write(None)
    assert "ego, share of 6 rollouts: collision 100%" in cli("rollout", path, *BLIND, "-p", "gap=20", "-o", "r.npz")[1]
    how = ["--starts", 3, "--seconds", 5, "--json"]
    own, van = (json.loads(cli("eval", "drive", path, *BLIND, *how, *who)[1]) for who in ([], ["--agent", "van"]))
    assert [each["safety"]["figures"]["at_fault"]["value"] for each in (own, van)] == [1, 0]
    _, still = json.loads(cli("eval", "compare", "constant-velocity", "stationary", "--on", path, *how)[1])["policies"]
    assert still["safety_differences"]["collision"]["value"] == -1
    r = shred.fan_out(path, "constant-velocity", seconds=5)
    assert shred.score(path, r)["safety"].worst["impact_speed_mps"] == 10


def test_an_ego_that_would_change_with_the_parameters_is_refused():
    scenario = shred.set_parameter(shred.load("builtin:test-track/road"), "n", 0, 2)
    for name, x, count in (("some", 0, "$n"), ("one", 40, 1)):
        polygon = [(x, -1), (x + 30, -1), (x + 30, 1), (x, 1)]
        scenario = shred.add_region(scenario, name=name, type="vehicle", count=count, polygon=polygon)
    with pytest.raises(shred.InputError, match="set 'ego'"):
        shred.check(replace(scenario, checks={"collisions": 0}), "idm", 2, 0.2)

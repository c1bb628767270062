import json
import re

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import shred_studio as shred
from builders import NOWHERE, agent, line, mirrored, straight_road, waymo_record
from conftest import ROOT
from shred_sim.scene.model import Lane, LaneKind, RoadMap, Scene

SCHOOL = ROOT / "scenarios/school-crossing.yaml"


def test_the_code_in_the_python_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(block, names)
    assert shred.load("mine.yaml") == names["scenario"] and (tmp_path / "futures.png").exists()
    assert names["figures"]["vehicle"]["mean_speed_mps"].value > 1


def test_edits_are_checked_as_yaml_is():
    with pytest.raises(shred.InputError, match=r"^unknown key 'positon'; did you mean 'position'"):
        shred.add_agent(shred.load("builtin:avenue"), positon=(0, 0))


@pytest.mark.filterwarnings("ignore:.*(normalized space|not having a spec|probably too)")
def test_the_environments_pass_their_libraries_checkers():
    check_env(shred.DrivingEnv(SCHOOL, seconds=3, render_mode="rgb_array"))
    parallel_api_test(shred.TrafficEnv(SCHOOL, ["turning car", "bus stop"], seconds=2), 30)
    parallel_seed_test(lambda: shred.TrafficEnv(SCHOOL, ["turning car", "riders"], seconds=2), 30)


def test_state_is_in_si_units_in_the_files_frame_and_simulators_do_not_interfere(tmp_path):
    (tmp_path / "log").write_bytes(waymo_record())
    env, other = shred.DrivingEnv(tmp_path / "log"), shred.DrivingEnv("builtin:roundabout")
    seen, _ = env.reset(seed=0)
    assert (*seen["position"], *seen["speed"], *seen["others_position"][0]) == pytest.approx(
        (-52, -1.75, 8, -24, -1.75), abs=1e-4
    )
    assert seen["speed_limit"] == pytest.approx(11.176) and seen["route"][5] == pytest.approx((-42, -1.75), abs=0.8)
    other.reset(seed=0)
    for _ in range(10):
        other.step(np.array([1.0, 0.1]))
        seen, reward, *_ = env.step(np.array([2.0, 0.0]))
    assert (*seen["position"], *seen["speed"], *seen["time"], reward) == pytest.approx(
        (-43, -1.75, 10, 1, 0.099), abs=2e-3
    )


@pytest.mark.parametrize("scene", [straight_road(), mirrored(straight_road())], ids=["right-hand", "left-hand"])
def test_positive_steering_turns_left_on_either_driving_side(scene):
    r = shred.fan_out(
        shred.Scenario(map=NOWHERE, agents=(agent(0, 0, 0, 5),)), lambda _: (0, 0.1), rollouts=1, seconds=1, scene=scene
    )
    assert r.heading[0, 0, -1] == pytest.approx(5 * np.tan(0.1) / 2.4, abs=1e-4) and r.position[0, 0, -1, 1] > 0.5


@pytest.mark.filterwarnings("ignore::shred_studio.ScenarioWarning")
def test_learned_traffic_reacts_to_the_planner():
    one_lane = Lane("only", LaneKind.STREET, line((-200, 0), (200, 0)), 10.0)
    road = Scene("one lane", RoadMap((one_lane,), (line((-200, -2), (200, -2)), line((200, 2), (-200, 2)))))
    scenario = shred.Scenario(map=NOWHERE, agents=(agent(-100, 0, 0, 9), agent(-125, 0, 0, 9)))
    free, held_up = (shred.fan_out(scenario, lambda _, a=a: (a, 0), rollouts=8, scene=road) for a in (0, -5))
    assert not (held_up.events & 1).any()
    assert held_up.speed[:, 1, -1].max() < 1 and free.speed[:, 1, -1].min() > 6


def test_a_planner_takes_the_ego_in_interplan(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shred_learn.evaluation.interplan.cases.SETS", {80: (0, 0, 1, 1, 0, 0, 0, 0)})
    (tmp_path / "parked_planner.py").write_text("class Brake:\n    def __call__(self, seen):\n        return -3, 0\n")
    report = json.loads(cli("eval", "interplan", "--policy", "parked_planner:Brake", "--json")[1])
    assert "parked_planner:Brake" in report["policy"] and [
        case["multipliers"]["making_progress"] for case in report["cases"]
    ] == [0, 0]
    assert "cannot load the planner" in cli("eval", "interplan", "--policy", "parked_planner:Absent")[2]

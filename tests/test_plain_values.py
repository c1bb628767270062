"""In Python, strings, dicts and NumPy values work or raise InputError, and environments have streams of their own."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shred_studio as shred
from builders import TRACKS, waymo_record
from shred_sim.scenario.model import Agent, Goals, Start
from shred_sim.scenario.parameters import Range
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.model import AgentType

TOWN = shred.Scenario(map="builtin:t-junction", traffic=(3, 1, 0))
CAR = shred.add_agent(TOWN, name="car", position=(-40, -1.75), speed_mps=5)


@pytest.mark.parametrize(
    ("name", "plain", "meant"),
    [
        ("seed", np.int64(3), 3),
        ("seed", "3", 3),
        ("start", "Spawn", Start.SPAWN),
        ("goals", "map", Goals.MAP),
        ("traffic", {"vehicle": np.int32(3)}, (3, 0, 0)),
        ("traffic", np.array([3, 2, 1]), (3, 2, 1)),
        ("signal_time_s", np.float32(1.5), 1.5),
        ("ranges", {"vehicle": {"throttle": np.array([1, 1.2])}}, {AgentType.VEHICLE: {"throttle": Range(1, 1.2)}}),
        ("agents", [{"name": "a", "position": np.array([-40, -1.75])}], (Agent(name="a", position=(-40, -1.75)),)),
    ],
)
def test_replace_takes_plain_values(name, plain, meant):
    scenario = replace(TOWN, **{name: plain})
    assert getattr(scenario, name) == meant and type(getattr(scenario, name)) is type(meant)
    assert shred.fan_out(scenario, rollouts=np.int64(2), seconds=np.float32(0.2)).valid.shape[::2] == (2, 3)


scalars = st.one_of(
    st.none(), st.booleans(), st.integers(-5, 10**20), st.floats(), st.sampled_from(["", "log", "car", "3"])
)
keys = st.sampled_from(["vehicle", "point", "position", "throttle", "name", 1])
anything = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2))


@pytest.mark.parametrize("name", [name for name in vars(TOWN) if name != "file"])
@given(anything)
def test_any_plain_value_is_refused_or_gives_a_scenario_that_saves(name, value):
    try:
        scenario = replace(TOWN, **{name: value})
    except shred.InputError:
        return
    assert parse_scenario(dump_scenario(scenario, Path()), Path()) == scenario


@pytest.mark.parametrize(
    "call",
    [
        lambda: shred.load(3),
        lambda: shred.load("builtin:avenue", scene="first"),
        lambda: shred.load("builtin:avenue", window_s="0,5"),
        lambda: shred.save(TOWN, None),
        lambda: shred.set_range(TOWN, "vehicle", "throttle", "high"),
        lambda: shred.set_range(TOWN, "vehicle", "throttle", None),
        lambda: shred.fan_out(TOWN, rollouts=2.5),
        lambda: shred.fan_out(TOWN, 3),
        lambda: shred.fan_out(CAR, lambda _: ("1", "left"), rollouts=1),
        lambda: shred.fan_out(CAR, lambda _: 1.0, rollouts=1),
        lambda: shred.draw(TOWN, theme="pink"),
        lambda: shred.draw(TOWN, size=(0, 0)),
        lambda: shred.score(TOWN, "r.npz"),
        lambda: shred.score(TOWN, shred.fan_out(TOWN, rollouts=1, seconds=0.1), edition=1999),
        lambda: shred.DrivingEnv(CAR).reset(seed=-1),
        lambda: shred.Goal.at("here", 3),
    ],
)
def test_a_value_that_cannot_be_meant_raises_input_error(call):
    with pytest.raises(shred.InputError):
        call()


def test_one_name_is_not_split_into_letters(tmp_path):
    (tmp_path / "a.csv").write_text(TRACKS)
    assert shred.load("builtin:crossroads", tracks=str(tmp_path / "a.csv")).map.tracks == (str(tmp_path / "a.csv"),)
    assert shred.TrafficEnv(CAR, controlled="car").possible_agents == ["car"]
    assert shred.DrivingEnv(
        shred.load("builtin:crossroads", tracks=tmp_path / "a.csv"), ego=2
    ).traffic.possible_agents == ["2"]


def test_a_score_is_json_and_keeps_its_attributes(tmp_path):
    (tmp_path / "log").write_bytes(waymo_record(cars=((-60, -1.75, 9), (-30, -1.75, 0))))
    scenario = replace(shred.load(tmp_path / "log"), goals="log")
    figures = shred.score(scenario, shred.fan_out(scenario, "constant-velocity", rollouts=2))
    plain = json.loads(json.dumps(figures, allow_nan=False))
    assert plain["all"]["collision"]["value"] == figures["all"]["collision"].value == 1
    assert plain["incidents"][0]["agents"] == [0, 1] and plain["realism"]["metametric"] > 0
    assert pickle.loads(pickle.dumps(figures)) == figures


def test_a_planner_may_answer_with_the_arrays_that_it_was_given():
    r = shred.fan_out(CAR, lambda seen: (6 - seen["speed"], 0 * seen["heading"]), rollouts=1, seconds=0.1)
    assert r.speed[0, 0, 1] == pytest.approx(5.1)


def test_a_missing_or_misnamed_action_is_named_and_moves_nobody():
    env = shred.TrafficEnv(CAR, "car")
    env.reset(seed=np.int64(1))
    for actions, cause in (({}, "no action is given for 'car'"), ({"cra": (0, 0)}, "did you mean 'car'")):
        with pytest.raises(shred.InputError, match=cause):
            env.step(actions)
    assert env.rollouts().steps == 0


def episodes(seed):
    """Where the egos of four environments start, in ten episodes each."""
    envs = gymnasium.vector.SyncVectorEnv([lambda: shred.DrivingEnv(TOWN, seconds=0.1)] * 4)
    starts = [envs.reset(seed=seed)[0]["position"]]
    for _ in range(9):
        envs.step(np.zeros((4, 2)))
        starts.append(envs.step(np.zeros((4, 2)))[0]["position"])  # this step resets them
    return [tuple(start) for start in np.concatenate(starts)]


def test_parallel_environments_play_different_episodes_and_a_seed_repeats_them():
    seeded = episodes(0)
    assert len(set(seeded)) == 40 and episodes(0) == seeded
    assert len(set(episodes(None) + episodes(None))) > 70


def test_an_unseeded_episode_tells_the_seed_that_repeats_it():
    env = shred.DrivingEnv(TOWN)
    first, info = env.reset()
    assert env.reset(seed=info["seed"])[0]["position"].tolist() == first["position"].tolist()


def test_rollouts_of_another_scene_and_saving_over_another_kind_of_file_are_refused(tmp_path):
    roundabout, r = shred.load("builtin:roundabout"), shred.fan_out("builtin:crossroads", rollouts=1, seconds=0.1)
    (tmp_path / "results.csv").write_text("a,b\n")
    for wrong in (shred.score, shred.draw):
        with pytest.raises(shred.InputError, match="played on scene"):
            wrong(roundabout, r)
    with pytest.raises(shred.InputError, match="another kind of file"):
        shred.save(roundabout, tmp_path / "results.csv")
    assert (tmp_path / "results.csv").read_text() == "a,b\n"

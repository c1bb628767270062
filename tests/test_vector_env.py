"""`DrivingVectorEnv` plays as so many `DrivingEnv`s do."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import shred_studio as shred
from conftest import ROOT
from shred_learn.rollout.fanout import episode
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.rollout.runner import RolloutRunner

SCHOOL = ROOT / "scenarios/school-crossing.yaml"


def with_car(name="crossroads", **keys):
    car = {"name": "car", "position": (-60, -1.65), "speed_mps": 8} | keys
    return replace(shred.load(f"builtin:{name}"), agents=[car], traffic=(8, 4, 2))


@pytest.mark.parametrize("observation", ["named", "policy"])
def test_it_equals_gymnasiums_own_vector_of_single_environments(observation):
    scenarios = [with_car(), SCHOOL, replace(shred.load("builtin:roundabout"), keep_populated=True)]
    options = {"seconds": 4, "observation": observation}
    ours = shred.DrivingVectorEnv(scenarios, num_envs=4, **options)
    theirs = gymnasium.vector.SyncVectorEnv(
        [lambda k=k: shred.DrivingEnv(scenarios[k % 3], **options) for k in range(4)]
    )
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    np.testing.assert_equal(ours.reset(seed=7)[0], theirs.reset(seed=7)[0])
    ours.action_space.seed(0)
    endings = np.zeros(2, int)
    for _ in range(130):
        actions = ours.action_space.sample() * (0.3, 1) + (2, 0.1)
        (*results, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(results, expected)
        assert results[0] in ours.observation_space
        for name in (name for name in their_infos if not name.startswith("_")):
            assert np.array_equal(infos[name][their_infos[f"_{name}"]], their_infos[name][their_infos[f"_{name}"]])
        endings += results[2].sum(), results[3].sum()
    assert endings.min() > 0


@pytest.mark.parametrize("observation", ["named", "policy"])
def test_same_step_autoreset_equals_gymnasiums_own(observation):
    options, mode = {"seconds": 2, "observation": observation}, gymnasium.vector.AutoresetMode.SAME_STEP
    ours = shred.DrivingVectorEnv(with_car(), num_envs=2, autoreset_mode=mode, **options)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: shred.DrivingEnv(with_car(), **options)] * 2, autoreset_mode=mode)
    ours.reset(seed=7), theirs.reset(seed=7)
    actions, crashes, time_limits = np.array([[0, 0], [4, -0.5]]), 0, 0
    for _ in range(45):
        (*results, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(results, expected)
        assert ("final_obs" in infos) == ("final_obs" in their_infos)
        for k in np.flatnonzero(results[2] | results[3]):
            np.testing.assert_equal(infos["final_obs"][k], their_infos["final_obs"][k])
            assert infos["final_info"]["off_road"][k] == their_infos["final_info"]["off_road"][k]
            assert infos["final_info"]["seed"][k] != infos["seed"][k] == their_infos["seed"][k]
            assert np.array_equal(infos["_final_obs"], their_infos["_final_obs"]) and not infos["off_road"][k]
        crashes, time_limits = crashes + results[2].sum(), time_limits + results[3].sum()
    assert crashes and time_limits and ours.metadata["autoreset_mode"] == mode
    with pytest.raises(shred.InputError, match="autoreset_mode 'Disabled'"):
        shred.DrivingVectorEnv(with_car(), autoreset_mode=gymnasium.vector.AutoresetMode.DISABLED)


def test_the_policys_observation_is_the_one_that_the_policy_would_get():
    env = shred.DrivingVectorEnv(with_car(), num_envs=1, observation="policy")
    seen = env.reset(seed=3)[0]
    assert np.array_equal(seen[0], RolloutRunner([with_car()], open_policy(), [episode(3)], 0).env.observe()[0].cpu())
    assert seen[0, env.feature_names.index("speed")] == pytest.approx(0.8)


def test_more_scenarios_than_environments_are_played_in_turn():
    env = shred.DrivingVectorEnv([with_car(speed_mps=speed) for speed in range(5)], num_envs=2, seconds=0.1)
    played = [env.reset(seed=0)[1]["scenario"].tolist()]
    for _ in range(3):
        assert env.step(np.zeros((2, 2)))[3].all()
        seen, *_, infos = env.step(np.full((2, 2), np.nan))
        assert seen["speed"][:, 0].tolist() == infos["scenario"].tolist()
        played.append(infos["scenario"].tolist())
    assert played == [[0, 1], [2, 3], [4, 0], [1, 2]] and env.reset(seed=0)[1]["scenario"].tolist() == [0, 1]


def test_a_mask_resets_only_some_and_unseeded_environments_differ():
    env = shred.DrivingVectorEnv(with_car(), num_envs=3)
    assert len({*env.reset()[1]["seed"], *env.reset()[1]["seed"]}) == 6
    env.step(np.zeros((3, 2)))
    seen, _ = env.reset(options={"reset_mask": np.array([False, True, False])})
    assert seen["time"][:, 0].tolist() == [0.1, 0.0, 0.1]


def test_a_bad_start_is_named_and_ends_every_episode_at_once():
    with pytest.warns(shred.ScenarioWarning, match="off the map"):
        env = shred.DrivingVectorEnv(with_car(position=(900, 900)), num_envs=2)
    env.reset()
    assert [env.step(np.zeros((2, 2)))[2].all() for _ in range(3)] == [True, False, True]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: shred.DrivingVectorEnv([]), "at least one"),
        (lambda: shred.DrivingVectorEnv(with_car(), num_envs=0), "num_envs"),
        (lambda: shred.DrivingVectorEnv(with_car(), ego="cat"), "did you mean 'car'"),
        (lambda: shred.DrivingVectorEnv(with_car(), observation="pixels"), "observation"),
        (lambda: shred.DrivingVectorEnv([with_car(), with_car(type="pedestrian", speed_mps=1)]), "pedestrians"),
        (lambda: shred.DrivingVectorEnv(with_car()).step(np.zeros((1, 2))), "call reset"),
        (lambda: shred.DrivingVectorEnv(with_car()).reset(seed=[1, 2]), "one seed"),
        (lambda: shred.DrivingVectorEnv(with_car()).reset(options={"mask": [True]}), "only option"),
    ],
)
def test_misuse_is_named(make, message):
    with pytest.raises(shred.InputError, match=message):
        make()


@pytest.mark.parametrize("actions", [[0, 0], [[0, np.nan], [0, 0]], "go", [[0, 0], [0]]])
def test_bad_actions_are_refused(actions):
    env = shred.DrivingVectorEnv(with_car(), num_envs=2)
    env.reset()
    with pytest.raises(shred.InputError, match="shape"):
        env.step(actions)

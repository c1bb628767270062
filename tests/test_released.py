"""Files stored by earlier releases still open, whole, and mean what they meant.

`released/v1` was written by release 0.1.0. Never write those files again: a new format gets a folder of its own.
"""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import shred_studio as shred
from builders import action
from conftest import ROOT
from shred_learn.policy.card import read_card
from shred_learn.rollout.fanout import episode
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.rollout.runner import RolloutRunner
from shred_learn.training.run_folder import RunFolder
from shred_sim.rollout_files import read_poses
from shred_sim.scenario.model import Controller, Goal, GoalKind
from shred_sim.scenario.parameters import Range
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import ROAD_USERS, AgentType

V1 = ROOT / "tests/released/v1"
PRESETS = ("laptop", "paper")


def on_the_fixed_state(policy, seed=0):
    """Each driven agent's observations and logits over six steps in which everybody speeds up and bears left."""
    runner = RolloutRunner([shred.load(V1 / "fixed-state.yaml")], open_policy(policy), [episode(seed)], 6)
    env, network = runner.env, runner.loop.network
    rows = {spec.group: int(env.agents.columns.life.row[0, k]) for k, spec in enumerate(env.scenarios[0].specs)}
    actions, memory = torch.zeros(env.policy_rows, dtype=torch.int32), network.blank_lstm_state(env.policy_rows)
    for kind, span, inputs in zip(ROAD_USERS, env.row_spans, ((4, 4), (0.5, 0.6), (0.5, 0.02)), strict=True):
        actions[span] = action(*inputs, kind, env.settings)
    found = {}
    for _ in range(6):
        observation = env.observe().clone()
        with torch.no_grad():
            features = network.encode(observation)
            by_type = [head.step(features[span], memory[:, span])[0].T for head, span in network.by_type(env.row_spans)]
        logits = [row for of_type in by_type for row in of_type]
        for name, row in rows.items():
            if row >= 0:
                found.setdefault(f"{name} observation", []).append(observation[row].cpu().numpy())
                found.setdefault(f"{name} logits", []).append(logits[row].cpu().numpy())
        env.step(actions.to(env.device))
    return {name: np.array(steps) for name, steps in found.items()}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_policy_observes_and_answers_as_it_did(preset):
    stored, now = np.load(V1 / f"fixed-state-{preset}.npz"), on_the_fixed_state(V1 / f"run-{preset}")
    assert set(now) == set(stored)
    for name, values in now.items():
        np.testing.assert_allclose(values, stored[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("how", ["resume", "init"])
def test_a_run_goes_on_and_its_policy_keeps_its_observation(preset, how, cli, tmp_path):
    old, run = V1 / f"run-{preset}", tmp_path / "run"
    if how == "resume":
        arguments = ["-o", shutil.copytree(old, run), "--resume", "--steps", 3600]
    else:
        arguments = ["builtin:crossroads", "-o", run, "--init", old, "--steps", 100, "--set", "worlds.count=1"]
    assert cli("train", *arguments, "--threads", 1)[0] == 0
    assert read_card(run / "policy.safetensors").steps > read_card(old / "policy.safetensors").steps
    earlier = RunFolder(old).read_metrics() if how == "resume" else []
    assert RunFolder(run).read_metrics()[: len(earlier)] == earlier
    stored = np.load(V1 / f"fixed-state-{preset}.npz")["follower observation"]
    np.testing.assert_allclose(on_the_fixed_state(run)["follower observation"], stored, atol=1e-3)


def test_a_scenario_keeps_every_key(tmp_path):
    s = shred.load(V1 / "every-key.yaml")
    gate, stop, edited, removed, rider, waiting, cone = s.members
    assert (s.name, s.start, s.goals, s.seed, s.signal_time_s) == ("Every key", "log", "log", 7, 12.5)
    assert (s.traffic, s.map.tracks, s.map.window_s) == ((2, 1, 0), (str(V1 / "tracks.csv"),), (0, 3))
    assert s.ranges == {AgentType.VEHICLE: {"throttle": Range(1.1, 1.1), "collision_weight": Range(5, 9)}}
    assert (gate.count, gate.ranges) == ((2, 3), {"speed_limit_mps": Range(1.2, 1.6)})
    assert (gate.area.area, stop.area.area) == pytest.approx((41, 24))
    assert gate.goal == Goal(GoalKind.REGION, region="stop", stop=True) and waiting.goal == Goal(GoalKind.NONE)
    assert (edited.track, edited.speed_mps, edited.controller) == ("1", 3, Controller.IDM)
    assert (removed.name, removed.removed) == ("track 2", True)
    assert (rider.position, rider.heading_deg, rider.goal.points) == ((-50, -4.2), 0, ((-30, -4.2), (40, -4.2)))
    assert (cone.type, cone.controller) == (AgentType.OTHER, Controller.STILL)
    assert set(shred.fan_out(s, rollouts=1, seconds=0).group) >= {"edited", "gate", "rider", "waiting", "cone"}


@pytest.mark.parametrize(
    ("name", "start", "speeds"), [("spawned-over-a-log", "spawn", [0]), ("log-start", "log", [3, 5])]
)
def test_a_scenario_keeps_its_start_also_when_saved_again(name, start, speeds, tmp_path):
    path = shutil.copytree(V1, tmp_path / "v1") / f"{name}.yaml"
    for _ in range(2):
        r = shred.fan_out(shred.load(path), rollouts=1, seconds=0)
        assert r.start == start and r.speed[0, :, 0] == pytest.approx(speeds)
        shred.save(replace(shred.load(path), seed=1), path)


def test_a_map_keeps_what_it_holds():
    road = read_scene(str(V1 / "map.shredmap")).map
    parts = road.lanes, road.road_edges, road.markings, road.crosswalks, road.pavements, road.signals
    assert [len(part) for part in parts] == [56, 4, 16, 4, 4, 24]
    assert road.bounds.ravel() == pytest.approx([-110.0, -110.0, 110.0, 110.0])
    assert road.signals[0].programme == (
        (1, 15.0),
        (1, 1.0),
        (1, 3.0),
        (1, 1.0),
        (3, 15.0),
        (3, 1.0),
        (2, 3.0),
        (1, 1.0),
    )


def test_rollouts_open_and_new_ones_have_all_of_their_arrays(cli, tmp_path):
    ids, poses = read_poses(V1 / "rollouts.npz")
    assert ids.tolist() == [1, 2] and poses.shape == (2, 2, 10, 4)
    scored = json.loads(
        cli("eval", "wosac", V1 / "log-start.yaml", "--rollouts-file", V1 / "rollouts.npz", "--json")[1]
    )
    assert scored["average_displacement_error"] == pytest.approx(0.8219, abs=1e-4)
    assert cli("rollout", V1 / "log-start.yaml", "--rollouts", 2, "--seconds", 1, "-o", tmp_path / "r.npz")[0] == 0
    old, new = np.load(V1 / "rollouts.npz"), np.load(tmp_path / "r.npz")
    for name in old:
        assert (new[name].shape, new[name].dtype.kind) == (old[name].shape, old[name].dtype.kind), name

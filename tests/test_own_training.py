"""`shred.train`, and what a user can bring to training: a network, reward terms, checkpoints and held-out scenes."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import own_code
import shred_studio as shred
from conftest import ROOT
from shred_learn.policy import consent
from shred_learn.policy.card import read_card
from shred_learn.policy.checkpoint import load_policy
from shred_learn.rollout import policy_handle
from shred_learn.rollout.fanout import episode
from shred_learn.rollout.runner import RolloutRunner
from shred_learn.training import run as runs
from shred_learn.training.config import from_tree, preset, to_tree, with_settings
from shred_learn.training.held_out import HeldOutTest
from shred_learn.training.process_group import ProcessGroup
from shred_learn.training.run_folder import RunFolder
from shred_learn.training.trainer import Trainer
from shred_sim.engine.quantities import NAMES
from shred_sim.scenario.overlay import scene_of
from shred_sim.scene.formats import path_of
from shred_sim.scene.model import DT_S, AgentType

MAP, OTHER_MAP = "builtin:t-junction", "builtin:crossroads"
TINY = {"worlds.count": 1, "segment_steps": 8, "minibatches": 1, "epochs": 1}
SET_TINY = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]
SHORT_TEST = {"held_out.starts": 2, "held_out.seconds": 1}


@pytest.fixture(autouse=True)
def nothing_allowed(monkeypatch):
    monkeypatch.setattr(consent, "_allowed", {})
    monkeypatch.delenv(consent.VARIABLE, raising=False)


def train(output, scenes=MAP, settings=None, **options):
    options = {"steps": 500, "threads": 1, "quiet": True} | options
    return shred.train(scenes, output=output, settings=TINY | (settings or {}), **options)


def same_weights(first, second):
    first, second = (load_policy(RunFolder(run).policy)[0].state_dict() for run in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def trainer_with(terms=None, weights=None, **network):
    tree = to_tree(with_settings(preset("laptop"), ["worlds.count=2", "segment_steps=16", "minibatches=1"]))
    config = from_tree(tree | {"rewards": weights or {}, "network": network, "precision": "float32"})
    trainer = Trainer(config, [shred.load(MAP)], ProcessGroup(), terms)
    trainer.start_worlds()
    return trainer


def test_python_trains_as_the_command_does_and_gives_a_policy(cli, tmp_path):
    lines = []
    run = train(tmp_path / "python", seed=3, on_metrics=lines.append, rewards={own_code.speed: 0.5})
    options = ["--steps", 500, "--seed", 3, "--threads", 1, "--reward", "own_code:speed=0.5", *SET_TINY]
    assert cli("train", MAP, "-o", tmp_path / "command", *options)[0] == 0
    assert same_weights(run.path, tmp_path / "command")
    assert RunFolder(run.path).read_config() == RunFolder(tmp_path / "command").read_config()
    assert run.metrics == lines and lines[-1]["steps"] == run.steps >= 500 and run.progress == 1
    assert shred.fan_out(MAP, run, 1, 0.2).policy == f"policy {run.path}"
    with pytest.raises(shred.InputError, match="add resume=True to go on with it or overwrite=True"):
        train(run)


def test_an_edited_scenario_is_kept_with_the_run_so_that_it_resumes(tmp_path):
    scenario = shred.add_agent(replace(shred.load(OTHER_MAP), traffic=(0, 0, 0)), name="car", position=(-60, -1.65))
    run = train(tmp_path, scenario, steps=8)
    assert "pedestrian" not in run.metrics[-1] and run.steps == 8
    assert train(tmp_path, scenario, steps=16, resume=True).steps == 16
    assert train(tmp_path, None, steps=24, resume=True).steps == 24
    with pytest.raises(shred.InputError, match="was started with sources"):
        train(tmp_path, shred.set_range(scenario, "car", "length_m", 5), steps=99, resume=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": "many"}, "steps: expected a number"),
        ({"minutes": 0}, "minutes must be above zero"),
        ({"threads": 0}, "threads must lie between"),
        ({"device": "tpu"}, "unknown device"),
        ({"settings": {"lerning_rate": 1}}, "did you mean 'ppo.learning_rate'"),
        ({"scenes": []}, "empty"),
        ({"scenes": "missing.json"}, "No such file"),
        ({"rewards": [own_code.speed]}, "gives each term its weight"),
        ({"rewards": {own_code.speed: float("nan")}}, "finite"),
        ({"rewards": {lambda agents: 0: 1}}, "needs a name"),
        ({"rewards": {"own_code:speed": 1, own_code.speed: 2}}, "already a reward term speed"),
        ({"rewards": {"shred_sim.rewards:TERMS": 1}}, "not callable"),
        ({"rewards": {"own_code.py": 1}}, "as module:name"),
        ({"network": nn.Linear(2, 2)}, "the class, not an instance"),
        ({"network": own_code.Plain, "init": "bundled"}, "trained with the built-in network"),
        ({"network": own_code.Plain, "settings": {"memory": 7}}, "no effect on own_code:Plain"),
        ({"network": own_code.Double}, "must be of torch.float32"),
        ({"rewards": {"collision": 2}}, "built-in reward term"),
        ({"network": nn.Linear}, "failed.*out_features"),
        ({"evaluate_every": 100}, "needs scenes"),
    ],
)
def test_bad_arguments_are_named(options, cause, tmp_path):
    with pytest.raises(shred.InputError, match=cause):
        train(tmp_path, **options)
    assert not RunFolder(tmp_path).files()


def test_a_term_is_added_to_the_reward_of_its_own_agent_and_summed_under_its_name():
    plain = trainer_with().collector.collect(1.0)
    trainer = trainer_with({"vehicles": own_code.vehicles}, {"vehicles": 0.25})
    trainer.train_once(1.0)
    paid, expected = trainer.collector.batch, torch.zeros_like(plain.reward)
    expected[:, plain.spans[0]] = 0.25 * plain.valid[:, plain.spans[0]]
    assert paid.terminated.any(), "an episode's last step is paid too, and none after it"
    torch.testing.assert_close(paid.reward - plain.reward, expected)
    line = trainer.metrics.read(trainer.group)
    assert line["vehicle"]["reward"]["vehicles"] == pytest.approx(0.25 / DT_S)
    assert line["cyclist"]["reward"]["vehicles"] == 0


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_quantities_are_those_of_the_rollout(mirrored, monkeypatch):
    if mirrored:
        monkeypatch.setattr("shred_sim.engine.compile.compiled_map.driving_side", lambda road: -1)
    cars = [
        {"name": "behind", "position": (-60, -1.65), "speed_mps": 8, "ranges": {"length_m": 4}},
        {"name": "ahead", "position": (-40, -1.65), "speed_mps": 5, "ranges": {"length_m": 5}},
    ]
    scenario = replace(shred.load(OTHER_MAP), agents=cars, traffic=(0, 0, 0))
    scene = [replace(scene_of(scenario))]
    runner = RolloutRunner([scenario], policy_handle.open_policy(), [episode(0)], 1, scene)
    agents = shred.Quantities(runner.env)
    runner.step()
    r, found = runner.rollouts(), {name: getattr(agents, name).cpu().numpy() for name in NAMES}
    assert runner.env.scenarios[0].map.frame.side == (-1 if mirrored else 1)
    np.testing.assert_allclose(found["position_m"], r.position[0, :, 1, :2], atol=1e-3)
    np.testing.assert_allclose(found["heading_rad"], r.heading[0, :, 1], atol=1e-5)
    np.testing.assert_allclose(found["speed_mps"], r.speed[0, :, 1], atol=1e-5)
    np.testing.assert_allclose(found["route_speed_mps"], found["speed_mps"], atol=0.05)
    assert found["length_m"].tolist() == [4, 5] and found["is_vehicle"].all() and not found["collision"].any()
    assert found["leader_gap_m"] == pytest.approx([np.diff(found["position_m"][:, 0])[0] - 4.5, 1000], abs=0.1)
    assert found["leader_speed_mps"] == pytest.approx([found["speed_mps"][1], 0], abs=0.05)
    assert (found["edge_distance_m"] < 0).all()
    grid = runner.env.settings.action_grid(AgentType.VEHICLE)
    hardest_turn = (grid.longitudinal.index(0) + 1) * len(grid.lateral) - 1
    for _ in range(8):
        runner.env.step(torch.full((2,), hardest_turn))
    to_the_left_m = agents.position_m[:, 1].cpu().numpy() - found["position_m"][:, 1]
    assert (to_the_left_m * (-1 if mirrored else 1) > 0.1).all()
    assert (agents.route_offset_m > 0.1).all() and (agents.lateral_accel_mps2 > 1).all()


def test_every_quantity_is_documented():
    table = (ROOT / "docs/own-training.md").read_text("utf-8").split("| Quantity |")[1].split("\n\n")[0]
    assert set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|([^|]*)", table, re.M)))) == {*NAMES, "dt_s"}


def total(agents):
    return agents.speed_mps.sum()


def column(agents):
    return agents.speed_mps[:, None]


def nothing(agents):
    agents.speed_mps.abs()


def misspelled(agents):
    return agents.speed


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        (total, r"total must return one number for each agent.*not one of shape \(\)"),
        (column, r"not one of shape \(\d+, 1\)"),
        (nothing, "not None"),
        (own_code.per_speed, "per_speed is NaN or infinite for"),
        (misspelled, r"failed at .*test_own_training.py:\d+: unknown quantity 'speed'; did you mean 'speed_mps'"),
    ],
)
def test_a_faulty_term_is_named_before_an_earlier_run_is_replaced(term, cause, tmp_path):
    shutil.copytree(ROOT / "tests/released/v1/run-laptop", tmp_path / "run")
    with pytest.raises(shred.InputError, match=cause):
        train(tmp_path / "run", rewards={term: 1}, overwrite=True)
    assert len(RunFolder(tmp_path / "run").files()) == 5


def test_a_run_resumes_only_with_its_own_terms(cli, tmp_path):
    train(tmp_path, rewards={own_code.speed: 0.5}, steps=1)
    resume = ["train", "-o", tmp_path, "--resume", "--threads", 1, "--steps", 600]
    for terms in ([], ["own_code:speed"], ["own_code:vehicles=0.5"], ["own_code:speed=0.5", "own_code:vehicles"]):
        code, _, error = cli(*resume, *(word for term in terms for word in ("--reward", term)))
        assert code == 1 and "other reward terms of your own: speed (weight 0.5), where now" in error
    code, _, notes = cli(*resume, "--reward", "own_code:speed=0.5")
    assert code == 0 and "has changed" not in notes

    def speed(agents):
        return -agents.speed_mps

    with pytest.warns(shred.ScenarioWarning, match="reward term speed has changed"):
        train(tmp_path, rewards={speed: 0.5}, steps=900, resume=True)


@pytest.mark.parametrize("network", [own_code.Plain, own_code.InPlace, own_code.Recurrent])
def test_a_users_network_learns_and_replays_what_it_did(network):
    trainer = trainer_with(own=shred.allow_network(network))
    first = [next(head.network.parameters()).clone() for head in trainer.policy.heads]
    trainer.train_once(0.1)
    assert all((next(head.network.parameters()) != was).any() for head, was in zip(trainer.policy.heads, first))  # noqa: B905
    batch = trainer.collector.collect(1.0)
    rows = torch.arange(batch.reward.shape[1], device=trainer.device)
    log_prob, _, _, value, _ = trainer.learner._evaluate(batch, rows, batch.spans, batch.reward)
    torch.testing.assert_close(log_prob, batch.log_prob, atol=1e-4, rtol=0)
    torch.testing.assert_close(value, batch.value[:-1], atol=1e-4, rtol=0)
    assert batch.first_lstm_state.any() == (network is own_code.Recurrent)


def test_a_network_that_gives_a_nan_is_suspected(tmp_path):
    with pytest.raises(shred.InputError, match="a NaN in your network"):
        train(tmp_path, network=own_code.Rooted)


def test_a_policy_imports_its_network_only_when_the_user_names_it(cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copy(own_code.__file__, tmp_path / "users_networks.py")
    run = train(tmp_path / "run", network="users_networks:Recurrent", steps=1)
    played = shred.fan_out(MAP, run, 1, 1).position
    del sys.modules["users_networks"]
    consent._allowed.clear(), policy_handle._load.cache_clear()
    resume = ["train", "-o", run.path, "--resume", "--steps", 500, "--threads", 1]
    tune = ["train", MAP, "-o", tmp_path / "tuned", "--init", run.path, "--steps", 1, "--threads", 1, *SET_TINY]
    rollout = ["rollout", MAP, "--policy", run.path, "--rollouts", 1, "--seconds", 1, "-o", tmp_path / "r.npz"]
    monkeypatch.setenv(consent.VARIABLE, "own_code:Plain")
    for command in (resume, tune, rollout):
        code, _, error = cli(*command)
        assert code == 1 and "SHRED_STUDIO_NETWORKS=users_networks:Recurrent" in error
    monkeypatch.setenv(consent.VARIABLE, "own_code:Plain, own_code:Recurrent")  # it may have moved
    assert cli(*rollout)[0] == 0 and np.array_equal(shred.load_rollouts(tmp_path / "r.npz").position, played)
    assert cli(*tune)[0] == cli(*resume)[0] == 0 and "users_networks" not in sys.modules
    assert read_card(tmp_path / "tuned/policy.safetensors").network.own == "users_networks:Recurrent"
    assert "was trained with users_networks:Recurrent" in cli(*resume, "--network", "own_code:Plain")[2]


def test_checkpoints_and_held_out_tests_come_at_their_intervals_and_change_nothing(cli, tmp_path):
    options = {"checkpoint_every": 400, "held_out": OTHER_MAP, "evaluate_every": 600, "settings": SHORT_TEST}
    run, plain = train(tmp_path / "run", steps=1000, **options), train(tmp_path / "plain", steps=1000)
    assert same_weights(run.path, plain.path) and not plain.checkpoints
    assert [steps // 400 for steps in run.checkpoints] == [1, 2, run.steps // 400]
    assert [read_card(path).steps for path in run.checkpoints.values()] == list(run.checkpoints)
    tested = [line for line in run.metrics if "held_out" in line]
    assert [line["steps"] // 600 for line in tested] == [1, 1] and tested[1]["steps"] == run.steps
    command = ["eval", "drive", OTHER_MAP, "--starts", 2, "--seconds", 1, "--json", "--threads", 1]
    speed = json.loads(cli(*command, "--policy", run.checkpoints[run.steps])[1])["figures"]["vehicle"]["mean_speed_mps"]
    assert tested[1]["held_out"]["vehicle"]["mean_speed_mps"] == speed["value"]
    assert tested[1]["held_out_intervals"]["vehicle"]["mean_speed_mps"] == [speed["low"], speed["high"]]
    board = EventAccumulator(str(run.path)).Reload().Scalars("held_out/vehicle/mean_speed_mps")
    assert [event.step for event in board] == [line["steps"] for line in tested]
    with pytest.raises(shred.InputError, match="is an input"):
        train(run, init=run.checkpoints[run.steps], overwrite=True)
    assert not train(run, steps=1, overwrite=True).checkpoints


def test_a_resumed_run_drops_the_checkpoints_that_are_ahead_of_its_state(tmp_path):
    run = train(tmp_path, steps=1, checkpoint_every=1e6)
    shutil.copy(run.checkpoints[run.steps], RunFolder(tmp_path).checkpoint(run.steps + 1))
    later = train(tmp_path, steps=run.steps + 2, resume=True)
    assert list(later.checkpoints) == [run.steps, later.steps]


def test_held_out_tests_take_none_of_a_budget_in_minutes(tmp_path, monkeypatch):
    now, train_once = [0.0], Trainer.train_once

    def taking(seconds, work):
        return lambda *arguments: (now.append(now.pop() + seconds), work(*arguments))[1]

    monkeypatch.setattr(Trainer, "train_once", taking(20, train_once))
    monkeypatch.setattr(HeldOutTest, "run", taking(100, lambda *_: {"held_out": {}}))
    settings = [*SET_TINY[1::2], f"sources=[{MAP}]", f"held_out.scenes=[{OTHER_MAP}]", "minutes=1"]
    run = runs.train(with_settings(preset("laptop"), settings), tmp_path, threads=1, clock=lambda: now[0])
    assert [(line["seconds"], "held_out" in line) for line in run.metrics] == [(20, True), (40, True), (60, True)]


def test_scenes_that_are_trained_on_are_not_held_out(tmp_path):
    copy = shutil.copy(path_of(MAP), tmp_path / "copy.shredmap")
    for held_out in (MAP, copy, replace(shred.load(MAP), seed=4)):
        with pytest.raises(shred.InputError, match="is not held out: it is trained on, as builtin:t-junction"):
            train(tmp_path / "run", held_out=held_out)
    (tmp_path / "broken.json").write_text("{")
    with pytest.raises(shred.InputError, match=r"broken\.json"):
        train(tmp_path / "run", held_out=tmp_path / "broken.json")
    assert not RunFolder(tmp_path / "run").files()
    held_out = [replace(shred.load(MAP), traffic=(2, 0, 0)), tmp_path / "broken.json"]
    with pytest.warns(shred.ScenarioWarning) as warned:
        run = train(tmp_path / "run", held_out=held_out, steps=1, settings=SHORT_TEST)
    assert "its map is not" in str(warned[0].message) and len(run.skipped) == 1 and "held_out" in run.metrics[-1]


UNGUARDED = f"""
import shred_studio as shred
import torch

print("started")

class Net(torch.nn.Linear):
    def __init__(self, features):
        super().__init__(len(features), 4)

def on_second_rank(agents):
    return torch.full((len(agents),), float(torch.distributed.get_rank()))

run = shred.train(
    {MAP!r}, output="run", steps=1, threads=2, device="cpu", network=Net, rewards={{on_second_rank: 0.1}},
    held_out=[{OTHER_MAP!r}, "builtin:roundabout"], settings={TINY | SHORT_TEST},
)
print(shred.fan_out({MAP!r}, run, 1, 0.5).steps)
"""


def test_a_script_without_a_main_guard_trains_its_own_code_on_two_ranks(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.stdout.split() == ["started", "5"] and "2 processes" in done.stderr, done.stderr
    (line,) = RunFolder(tmp_path / "run").read_metrics()
    assert 0.3 < line["vehicle"]["reward"]["on_second_rank"] < 0.7 and line["held_out"]["all"]["mean_speed_mps"] > 0


def test_the_custom_reward_example_runs(tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples/custom_reward.py"))["main"]("1", str(tmp_path), "2")
    assert re.search(r"without the term: vehicles at \d.*\nwith the term: vehicles at \d", capsys.readouterr().out)
    paid = [
        RunFolder(run).read_metrics()[-1]["vehicle"]["reward"]["over_30_kmh"] for run in sorted(tmp_path.glob("w*"))
    ]
    assert paid[0] == 0 > paid[1]


def test_the_stable_baselines_example_runs(tmp_path, capsys):
    library = pytest.importorskip("stable_baselines3")
    runpy.run_path(str(ROOT / "examples/train_ego.py"))["main"]("5000", "4", str(tmp_path / "ego.zip"))
    untrained, trained = re.findall(r"trained: return (\S+)", capsys.readouterr().out)
    assert untrained != trained and library.PPO.load(tmp_path / "ego.zip").num_timesteps == 2 * 64 * 64

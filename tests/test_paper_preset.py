"""The `paper` preset's observation and rewards, and what training does on a card."""

import ctypes

import numpy as np
import pytest
import torch
from msgspec import structs

from builders import Bench, action, agent, straight_road
from shred_learn.policy import network
from shred_learn.policy.card import NetworkSettings
from shred_learn.rollout.fanout import episode
from shred_learn.training.config import preset, with_settings
from shred_learn.training.sizing import rows_per_rank
from shred_sim.engine import runtime
from shred_sim.engine.environment import Environment
from shred_sim.engine.observations.layout import pinned
from shred_sim.events import Event
from shred_sim.scenario.parameters import PARAMETERS
from shred_sim.scene.model import ROAD_USERS, AgentType

PAPER = preset("paper")


def observed(bench):
    rows, names = bench.env.observe().cpu().numpy(), bench.env.layout.ego.names
    return [{name: rows[span, k] for k, name in enumerate(names) if name in PARAMETERS} for span in bench.env.row_spans]


def test_each_range_is_observed_from_minus_one_to_one_and_a_fixed_one_as_zero():
    by_type = observed(Bench(straight_road(), traffic=(5, 5, 5), settings=PAPER.sim, worlds=40))
    for kind, columns in zip(ROAD_USERS, by_type, strict=True):
        for name, values in columns.items():
            drawn = PAPER.sim.resolved(kind)[name]
            ends = (-1, 1) if drawn.low < drawn.high else (0, 0)
            assert (values.min(), values.max()) == pytest.approx(ends, abs=0.08), (kind, name)


def test_a_policys_scaling_stays_when_its_ranges_are_changed():
    stored = structs.replace(PAPER, sim=pinned(PAPER.sim))
    tuned = with_settings(stored, ["ranges.vehicle.collision_weight=3"])
    assert observed(Bench(straight_road(), traffic=(1, 0, 0), settings=tuned.sim))[0][
        "collision_weight"
    ] == pytest.approx(1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_ties_share_the_maximums_gradient(dtype):
    items = torch.tensor(
        [[2.0, 1.0, 5.0], [2.0, 3.0, 5.0], [1.0, 0.0, 5.0], [0.0, 0.0, 5.0]], dtype=dtype, requires_grad=True
    )
    network._pool(items).sum().backward()
    assert items.grad.tolist() == [[0.5, 0, 0.25], [0.5, 1, 0.25], [0, 0, 0.25], [0, 0, 0.25]]


def test_the_lstm_runs_in_float32_outside_any_autocast(backend):
    policy = network.Policy(PAPER.sim, NetworkSettings(memory=8, skip=False)).to(backend.device)
    head, kind, seen = policy.heads[0], backend.device.type, []
    head.lstm.register_forward_hook(lambda _, __, out: seen.append((torch.is_autocast_enabled(kind), out[0].dtype)))
    with torch.autocast(kind, torch.bfloat16):
        head(torch.zeros(4, 2, 128, device=backend.device), policy.blank_lstm_state(2))
    assert seen == [(False, torch.float32)]


def test_a_crash_is_no_way_out_of_the_costs_to_come():
    def total(*others):
        walker = agent(0, -4, 0, 1, AgentType.PEDESTRIAN, ranges={"road_incursion_weight": 2, "collision_weight": 0.5})
        compiled = Bench(straight_road(), walker, *others, settings=PAPER.sim).env.scenarios
        env, earned = Environment(compiled, [episode(0)], PAPER.sim, PAPER.practice), 0.0
        for _ in range(40):
            env.step(torch.tensor([action(kind=AgentType.PEDESTRIAN, settings=PAPER.sim)]))
            earned += float(env.output.reward[0])
        return earned, bool(env.agents.columns.life.history[0, 0] & Event.COLLISION)

    (alone, _), (crashing, crashed) = total(), total(agent(3, -4, controller="still"))
    assert crashed and alone == pytest.approx(-8) and crashing == pytest.approx(alone - 0.6)


@pytest.mark.parametrize(("device", "ranks"), [("cuda", 1), ("cuda", 8), ("cpu", 4)])
@pytest.mark.parametrize("name", ["laptop", "paper"])
def test_a_budget_in_steps_makes_as_many_updates_on_any_hardware(name, device, ranks):
    def updates(steps, device, ranks):
        config = structs.replace(preset(name), steps=round(steps))
        return steps / (ranks * rows_per_rank(config, device, ranks) * config.ppo.segment_steps)

    for steps in (2e7, 2e8, 1e10):
        assert updates(steps, device, ranks) >= 0.999 * min(updates(steps, "cpu", 2), 3000)
    assert np.isclose(updates(2e7, device, ranks), updates(2e7, "cpu", 2))


@pytest.mark.parametrize(("libraries", "cause"), [({"libcuda.so.1"}, "only libcuda.so.1"), (set(), "old driver")])
def test_passing_over_a_card_is_said_with_its_cause(libraries, cause, cli, tmp_path, monkeypatch, backend):
    def start_taichi(arch, *_, **__):
        if arch == runtime.ti.cuda:
            raise RuntimeError("Arch=cuda is not supported")

    load = ctypes.CDLL
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "CDLL", lambda name: load(None if name in libraries else name and "absent"))
        patch.setattr(torch.backends.cuda, "is_built", lambda: True)
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "init", lambda: None)
        patch.setattr(runtime, "_init", start_taichi)
        patch.setattr(runtime, "_running", None)
        with pytest.raises(runtime.InputError, match=cause):
            runtime.start("cuda")
        fallen_back = runtime.start("auto")
    monkeypatch.setattr(runtime, "_running", fallen_back if backend.name == "cpu" else pytest.skip("needs the CPU"))
    error = cli("train", "builtin:t-junction", "-o", tmp_path, "--steps", 1, "--threads", 1, "--set", "count=1")[2]
    assert "Training on the CPU (Taichi" in error and cause in error
    assert cause in cli("rollout", "builtin:t-junction", "-o", tmp_path / "r.npz", "--seconds", 0.1)[2]

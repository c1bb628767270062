"""The batched environment: worlds are independent, observing changes nothing, and a policy's settings are whole."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch
from msgspec import structs
from safetensors import safe_open
from safetensors.torch import save_file

import shred_studio as shred
from builders import NOWHERE, TRACKS, Bench, agent, straight_road
from conftest import ROOT
from shred_learn.policy.card import METADATA_KEY, NetworkSettings, PolicyCard, read_card
from shred_learn.policy.checkpoint import save_policy
from shred_learn.policy.network import Policy
from shred_learn.rollout import preparing
from shred_learn.rollout.fanout import episode, fan_out, play
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.engine.agent_types import ActionGrid
from shred_sim.engine.kernels import launch
from shred_sim.engine.observations.laptop import EGO
from shred_sim.engine.observations.layout import layout_of
from shred_sim.engine.settings import SimSettings
from shred_sim.errors import InputError
from shred_sim.scenario import parameters
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.parameters import PARAMETERS
from shred_sim.scene.model import AgentType


def test_observing_changes_no_state_and_so_no_reward():
    def passing_a_parked_car(looks):
        bench = Bench(straight_road(), agent(-40, -1.75, 0, 6), agent(-15, -1.75, controller="still"))
        for _ in range(15):
            for _ in range(looks):
                bench.env.observe()
                bench.env.planner_views()
            bench.step((0, 4))
        return bench

    blind, looking = passing_a_parked_car(0), passing_a_parked_car(2)
    assert blind.state()["perception"]["blocked"] and blind.earned("progress") > 0
    assert torch.equal(blind.env.agents.words, looking.env.agents.words)


def test_different_scenarios_in_one_batch_play_as_they_do_alone(tmp_path):
    (tmp_path / "t.csv").write_text(TRACKS)
    scenarios = [
        shred.load(ROOT / "scenarios/school-crossing.yaml"),
        replace(shred.load("builtin:roundabout"), keep_populated=True),
        shred.add_agent(shred.load("builtin:crossroads", tracks=tmp_path / "t.csv"), track=1, controller="log"),
        shred.add_agent(shred.load("builtin:t-junction"), position=(-40, -1.6), controller="idm", goal=(30, -1.6)),
    ]
    episodes = [episode(5, k, scenario=number) for k in range(2) for number in range(len(scenarios))]
    for scenario, mixed in zip(scenarios, RolloutRunner(scenarios, open_policy(), episodes, 140).run(), strict=True):
        alone = play(scenario, open_policy(), [episode(5, k) for k in range(2)], 140)
        assert mixed.source_id == alone.source_id and np.array_equal(mixed.position, alone.position)


def test_a_second_fan_out_reuses_its_compiled_map_until_the_file_changes(tmp_path, monkeypatch):
    compiled, compile_map = [], preparing.compile_map
    monkeypatch.setattr(preparing, "compile_map", lambda *given: compiled.append(1) or compile_map(*given))
    (tmp_path / "t.csv").write_text(TRACKS)
    scenario = shred.load("builtin:crossroads", tracks=tmp_path / "t.csv")
    for seed in range(2):
        assert len(shred.fan_out(replace(scenario, seed=seed), rollouts=1, seconds=0).type) == 2
    assert len(compiled) == 1
    (tmp_path / "t.csv").write_text(TRACKS[: TRACKS.index("\n2,")])
    assert len(shred.fan_out(scenario, rollouts=1, seconds=0).type) == 1


def saved(path, settings):
    save_policy(path, Policy(settings, NetworkSettings()), PolicyCard(settings, NetworkSettings()))
    return path


def test_a_policy_file_names_its_features_actions_and_every_range(tmp_path):
    with safe_open(saved(tmp_path / "p.safetensors", SimSettings()), "numpy") as file:
        stored = json.loads(file.metadata()[METADATA_KEY])["sim"]
    assert stored["features"]["ego"][0] == "speed" and len(stored["features"]["others"]) == 32
    assert stored["actions"]["vehicle"]["lateral"] == [-4, -1, 0, 1, 4]
    assert all(list(ranges) == list(PARAMETERS) for ranges in stored["ranges"].values()) and len(stored["ranges"]) == 3


def test_a_released_policy_keeps_its_ranges_when_a_default_changes(monkeypatch):
    monkeypatch.setattr(parameters, "_declared", parameters._declared.__wrapped__)  # without its cache
    monkeypatch.setitem(PARAMETERS, "throttle", replace(PARAMETERS["throttle"], vehicle=2.5))
    assert SimSettings().resolved(AgentType.VEHICLE)["throttle"].low == 2.5
    released = read_card(ROOT / "tests/released/v1/run-laptop/policy.safetensors").sim
    assert released.resolved(AgentType.VEHICLE)["throttle"].low == 0.5


def test_a_policy_observes_the_features_that_it_names_in_its_own_order():
    chosen = SimSettings(features={"ego": ("width", "speed"), "others": ("speed", "present")}, neighbours=2)
    bench = Bench(straight_road(), agent(-40, -1.75, 0, 6), agent(-20, -1.75, 0, 3), settings=chosen)
    assert bench.env.observe()[0].tolist() == pytest.approx([2.0 - 1.5, 0.6, 0.3, 1.0, 0.0, 0.0])
    assert layout_of(chosen).names()[1:4] == ["speed", "others_0_speed", "others_0_present"]


def test_a_policy_acts_by_its_own_grid():
    settings = SimSettings(actions={"cyclist": ActionGrid((1.0, -2.0), (0.0,))})
    bench = Bench(straight_road(), agent(-40, -5.25, 0, 5, AgentType.CYCLIST), settings=settings)
    bench.step(1, times=5)
    assert bench.value("speed") == pytest.approx(4.0)
    assert Policy(settings, NetworkSettings()).heads[2].actor.out_features == 2


def test_a_feature_that_this_version_lacks_is_named(tmp_path):
    card = PolicyCard(structs.replace(SimSettings(), features={"ego": ("telepathy",)}), NetworkSettings())
    save_file(
        {"weight": torch.zeros(1)}, tmp_path / "p.safetensors", {METADATA_KEY: msgspec.json.encode(card).decode()}
    )
    with pytest.raises(shred.InputError, match="unknown feature 'telepathy'"):
        fan_out(Scenario(map=NOWHERE), tmp_path / "p.safetensors")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--init", "bundled", "--set", f"features={{ego: [{', '.join(reversed(EGO))}]}}"], "other features"),
        (["--init", "bundled", "--set", "actions={vehicle: {longitudinal: [1,2,3,4], lateral: [1,2,3]}}"], "actions"),
        (["--set", "features={others: []}"], "at least one feature"),
        (["--set", "features={ego: [sped]}"], "did you mean 'speed'"),
    ],
    ids=["reordered", "other actions", "none", "misspelt"],
)
def test_training_refuses_features_and_actions_that_cannot_be_meant(arguments, message, cli, tmp_path):
    status, _, error = cli("train", "builtin:crossroads", "-o", tmp_path, "--steps", 1, "--threads", 1, *arguments)
    assert status == 1 and message in error


def test_a_table_that_an_index_cannot_reach_is_refused(monkeypatch):
    monkeypatch.setattr(launch, "MOST_CPU_WORDS", 10_000)
    monkeypatch.setattr(launch, "_MOST_WORDS", 10_000)
    with pytest.raises(InputError, match="too many worlds or agents at once"):
        shred.fan_out("builtin:crossroads", rollouts=32, seconds=0.1)

"""Traffic that flows in: its rate, its gaps, its backlog, and its agents in every output."""

import csv
import sysconfig
import tracemalloc
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xmlschema

import shred_studio as shred
from builders import NOWHERE, TRACKS, agent, straight_road
from conftest import ROOT
from shred_learn.evaluation.outcomes import count_outcomes, summarise
from shred_learn.rollout.fanout import episode, fan_out
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.rollout.runner import RolloutRunner
from shred_learn.training.run_folder import RunFolder
from shred_sim.engine.compile import flows as compiled_flows
from shred_sim.engine.inspection import what_it_observes
from shred_sim.events import Event
from shred_sim.scenario.model import Scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import AgentType
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View

EAST = {"name": "east", "from": (-190, -1.75), "per_hour": 720}
YAML = "map: builtin:crossroads\nflows:\n  - {name: west, from: [60, -1.65], per_hour: 900}\n"


def flowing(*flows, policy="idm", rollouts=4, seconds=60, **fields):
    scenario = Scenario(map=NOWHERE, flows=flows, **fields)
    return fan_out(scenario, policy, rollouts=rollouts, seconds=seconds, scene=straight_road())


def test_arrivals_are_a_poisson_process_at_the_given_rate():
    r = flowing(EAST, rollouts=300, seconds=50)
    arrived = r.flows[0].arrived
    assert arrived.mean() == pytest.approx(10, abs=0.6) and arrived.var() == pytest.approx(10, abs=2.5)
    assert np.array_equal(r.appears.sum(axis=1), r.flows[0].entered) and not r.warnings


def test_each_has_a_row_that_is_valid_from_its_entry_to_its_exit():
    r = flowing(EAST, seconds=90)
    assert r.source_id[:2] == ("east #1", "east #2") and len(set(r.object_id)) == len(r.type)
    assert not r.valid[:, :, 0].any() and (np.diff(r.valid.astype(int), axis=2) != 0).sum(axis=2).max() == 2
    for k, a in np.argwhere(r.appears):
        first, last = r.first_step[k, a], r.last_step[k, a]
        assert r.position[k, a, first, :2] == pytest.approx([-190, -1.75], abs=0.01) and r.length[k, a] >= 4
        assert np.linalg.norm(np.diff(r.position[k, a, first : last + 1], axis=0), axis=1).max(initial=0) < 1.3
        assert last == r.steps or (r.position[k, a, last, 0] > 198 and r.events[k, a, last + 1] & Event.EXIT)
    speed = summarise(count_outcomes(r, straight_road().map))["vehicle"]["mean_speed_mps"].value
    assert speed == pytest.approx(r.speed[r.valid].mean(), rel=0.01)


@pytest.mark.parametrize("policy", [None, "idm", "constant-velocity"])
def test_too_many_wait_for_a_safe_gap_and_the_backlog_is_reported(policy):
    r = flowing(EAST | {"per_hour": 7200}, policy=policy, seconds=40)
    assert not (r.events & Event.COLLISION).any() and (r.flows[0].backlog > 30).all() and r.flows[0].entered.min() > 10
    assert np.diff(r.first_step[:, :10], axis=1).min() >= 12 and "east: a backlog" in r.warnings[0]


def test_a_rollout_is_the_same_however_long_it_is_played_and_among_however_many():
    short, long = flowing(EAST, policy=None, rollouts=1, seconds=20), flowing(EAST, policy=None, seconds=70)
    assert np.array_equal(short.position[0], long.position[0, : len(short.type), :201])


def test_slots_are_reused_with_a_blank_memory_and_running_out_of_them_is_named(monkeypatch):
    plenty = flowing(EAST | {"from": (120, -1.75)}, policy=None, seconds=150, rollouts=1)
    monkeypatch.setattr(compiled_flows, "LONGEST_STAY_S", 5.0)
    few = flowing(EAST | {"from": (120, -1.75)}, policy=None, seconds=150, rollouts=1)
    assert len(few.type) > 20 and np.array_equal(few.position, plenty.position)
    assert "stay on the map for over" in flowing(EAST, seconds=150).warnings[0]


def test_ten_minutes_take_little_more_memory_than_their_arrays():
    flowing(EAST, seconds=1)
    tracemalloc.start()
    r = flowing(EAST | {"per_hour": 1200}, EAST | {"name": "b", "from": (190, 1.75)}, rollouts=1, seconds=600)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    arrays = r.position, r.heading, r.speed, r.valid, r.events, r.light, r.edge_distance
    assert len(r.type) > 280 and peak < 1.3 * sum(array.nbytes for array in arrays)


def test_a_flow_takes_its_goal_and_ranges_and_pedestrians_leave_at_theirs():
    walkers = {"type": "pedestrian", "from": (0, 5.1), "per_hour": 400, "goal": {"point": (15, 5.1)}}
    slow = EAST | {"ranges": {"speed_limit_mps": 4}, "goal": {"point": (-120, -5.25)}}
    r = flowing(slow, walkers, policy=None)
    early, cars = r.appears & (r.first_step < 250), r.type == 1
    assert (r.events & Event.AUTHORED_GOAL).any(axis=2)[early].all()
    assert np.percentile(r.speed[:, cars][r.valid[:, cars]], 85) == pytest.approx(4, rel=0.2)
    assert not r.valid[:, :, -1][early & ~cars].any() and (early & ~cars).any()


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"from": (0, 60)}, "'from' is 58 m from the nearest lane"),
        ({"from": (50, -1.75), "goal": {"point": (-50, -1.75)}}, "cannot reach the goal"),
        ({"per_hour": 0, "ranges": {"throttle": 1}}, "throttle has no effect"),
    ],
)
def test_what_cannot_be_meant_is_named(keys, warning):
    assert warning in flowing(EAST | keys, seconds=20).warnings[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"per_hour": -1}, "between 0 and"),
        ({"per_hour": None}, "needs 'from'"),
        ({"type": "obstacle"}, "not obstacles"),
        ({"controller": "external"}, "controller is one of"),
        ({"goal": "none"}, "needs a goal"),
    ],
)
def test_a_bad_flow_is_refused(keys, message):
    with pytest.raises(shred.InputError, match=message):
        Scenario(map=NOWHERE, flows=[EAST | keys])


@pytest.mark.parametrize("name", ["crossroads", "roundabout", "motorway-merge"])
def test_keep_populated_holds_about_the_traffic_that_a_map_starts_with(name):
    scenario = replace(shred.load(f"builtin:{name}"), traffic=(16, 0, 0))
    emptied, kept = (fan_out(replace(scenario, keep_populated=on), rollouts=4, seconds=150) for on in (False, True))
    assert emptied.valid[:, :, -1].sum(axis=1).mean() < 4
    assert 10 < kept.valid[:, :, 900:].sum(axis=1).mean() < 24
    assert not (kept.events[np.arange(4)[:, None], np.arange(len(kept.type)), kept.first_step] & 3).any()


def test_every_output_has_each_agent_of_a_flow(cli, tmp_path):
    (tmp_path / "s.yaml").write_text(YAML)
    outputs = [word for end in ("npz", "csv", "xosc", "png") for word in ("-o", tmp_path / f"r.{end}")]
    status, printed, _ = cli("rollout", tmp_path / "s.yaml", "--rollouts", 1, "--seconds", 30, *outputs)
    arrays, rows = np.load(tmp_path / "r.npz"), list(csv.DictReader((tmp_path / "r.csv").open()))
    names, valid = arrays["source_id"].tolist(), arrays["valid"][0]
    assert status == 0 and f"{len(names)} entered" in printed and arrays["flow_entered"].tolist() == [[len(names)]]
    assert [sum(row["source_id"] == name for row in rows) for name in names] == valid.sum(axis=1).tolist()
    xmlschema.validate(tmp_path / "r.xosc", str(Path(sysconfig.get_path("purelib"), "schemas/OpenSCENARIO_1_2.xsd")))
    story = ET.parse(tmp_path / "r.xosc")
    assert len(story.findall(".//AddEntityAction")) == len(names) > 3 and not story.findall(".//Init//TeleportAction")
    assert len(story.findall(".//DeleteEntityAction")) == (~valid[:, -1]).sum() > 0


def test_a_frame_shows_an_agent_of_a_flow_only_while_it_is_there():
    scenario = Scenario(map=NOWHERE, flows=[{"from": (60, -1.65), "per_hour": 300}])
    r, painter = fan_out(scenario, rollouts=1, seconds=40), Painter(read_scene(NOWHERE))
    picture = Picture(View(60, 0, 8, 200, 100), None, r, hidden=frozenset({"rollouts", "legend", "signals"}))
    start, before, after = (painter.image(picture, step) for step in (0, r.first_step[0, 0] - 1, r.first_step[0, 0]))
    assert start == before != after


def test_what_an_agent_of_a_flow_observes_can_be_inspected():
    scenario = Scenario(map=NOWHERE, flows=[EAST], agents=[agent(100, -1.75)])
    runner, seen = RolloutRunner([scenario], open_policy(), [episode(0)], 400, [straight_road()]), []
    for _ in range(400):
        seen.append(bool(what_it_observes(runner.env, "east #2")[0]))
        runner.step()
    assert seen == runner.rollouts().valid[0, 2, :400].tolist() and any(seen)


def test_flows_are_saved_and_trained_on(cli, tmp_path):
    scenario = shred.add_flow(shred.load("builtin:crossroads"), from_=(-100, -1.65), per_hour=1500)
    shred.save(scenario, tmp_path / "s.yaml")
    assert shred.load(tmp_path / "s.yaml") == scenario
    tiny = "--steps", 2000, "--threads", 1, "--set", "worlds.count=4"
    assert cli("train", tmp_path / "s.yaml", "-o", tmp_path / "run", "--init", "bundled", *tiny)[0] == 0
    assert RunFolder(tmp_path / "run").read_metrics()[-1]["vehicle"]["speed_mps"] > 2


@pytest.mark.parametrize("policy", ["stationary", "log"])
def test_a_baseline_that_would_not_move_them_gets_no_entrants(policy, tmp_path):
    (tmp_path / "t.csv").write_text(TRACKS)
    scenario = replace(shred.load(NOWHERE.source, tracks=tmp_path / "t.csv"), keep_populated=True)
    r = fan_out(replace(scenario, flows=[{"from": (-100, -1.65), "per_hour": 3600}]), policy, rollouts=2)
    assert len(r.type) == 2 and sum("would not move them" in line for line in r.warnings) == 2


def test_a_flow_cannot_take_the_name_of_an_entry():
    flow = {"name": "vehicles from entry 1", "from": (-100, -1.65), "per_hour": 100}
    with pytest.raises(shred.InputError, match="'vehicles from entry 1' is taken"):
        fan_out(Scenario(map=NOWHERE, flows=[flow], keep_populated=True), seconds=0)


def test_the_rush_hour_example_does_not_drain():
    r = fan_out(shred.load(ROOT / "scenarios/roundabout-rush.yaml"), rollouts=2, seconds=60)
    vehicles = r.valid[:, r.type == AgentType.VEHICLE].sum(axis=1).mean(axis=0)
    assert vehicles.min() > 0.6 * vehicles[0]

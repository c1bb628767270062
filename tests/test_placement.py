"""Overlapping, off-map and wrong-level starts are named, and never score as a clean drive."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

import shred_studio as shred
from builders import NOWHERE, TRACKS, agent, overpass, straight_road, waymo_record
from shred_learn.evaluation.incidents import find_incidents
from shred_learn.evaluation.outcomes import count_outcomes
from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.model import Controller, Region, Scenario
from shred_sim.scene.model import AgentType

BAD = """\
map: builtin:crossroads
agents:
  - {name: lost, position: [3000, 4000]}
  - {name: a, position: [-60, -1.65]}
  - {name: b, position: [-59, -1.65]}
  - {name: fine, position: [60, 1.65]}
"""


def played(*agents, scene=None, **keys):
    return fan_out(
        Scenario(map=NOWHERE, agents=agents, **keys), rollouts=1, seconds=0.3, scene=scene or straight_road()
    )


def faults(r):
    counts = count_outcomes(r, straight_road().map)
    return int(counts["all", "collision"][0][0]), int(counts["all", "offroad"][0][0])


def test_bad_starts_are_named_at_once_and_scored_as_faults(cli, tmp_path):
    (tmp_path / "s.yaml").write_text(BAD)
    _, output, error = cli("rollout", tmp_path / "s.yaml", "-o", tmp_path / "r.npz", "--seconds", 0.1)
    assert "a: overlaps 'b' at the start" in error and "lost: starts off the map, 4,9" in error and "fine" not in error
    assert "3 of them overlapping or off the road" in output
    report = json.loads(cli("eval", "drive", tmp_path / "s.yaml", "--starts", 2, "--seconds", 1, "--json")[1])
    assert [report["figures"]["all"][name]["value"] for name in ("collision", "offroad")] == [0.5, 0.25]
    assert len(report["warnings"]) == 3


def test_an_overlap_at_the_start_is_an_incident_of_step_zero():
    (incident,) = find_incidents(played(agent(0, -1.75), agent(1, -1.75, controller=Controller.STILL)))
    assert (incident.kind, incident.step, incident.agents) == ("collision", 0, (0, 1))


@pytest.mark.parametrize(
    ("placed", "text"),
    [
        (agent(0, 12), "starts off the road"),
        (agent(230, -1.75), "starts off the road"),
        (agent(0, 400, kind=AgentType.PEDESTRIAN), "starts off the map"),
    ],
)
def test_a_start_beside_the_road_or_past_its_end_counts_as_off_road(placed, text):
    r = played(placed)
    assert text in r.warnings[0] and faults(r) == (0, 1)


def test_wrecks_parked_cars_and_walkers_in_a_park_are_no_bad_starts():
    wrecks = [agent(x, -1.75, controller=Controller.STILL) for x in (0, 1)]
    r = played(*wrecks, agent(50, 8, goal="none"), agent(0, 40, kind=AgentType.PEDESTRIAN))
    assert not r.bad_start.any() and faults(r) == (0, 0) and "position" not in {remark.key for remark in r.remarks}


def test_a_logs_own_overlap_is_no_fault_but_a_cone_on_a_logged_car_is(tmp_path):
    (tmp_path / "log").write_bytes(waymo_record(cars=[(0, -1.75, 0), (1, -1.75, 0), (50, -1.75, 0)]))
    scenario = Scenario(map=tmp_path / "log", agents=[{"name": "cone", "type": "other", "position": (50, -1.75)}])
    r = fan_out(scenario, rollouts=1, seconds=0.3)
    assert r.warnings == ["cone: overlaps 'track 9' at the start"] and faults(r) == (1, 0)


def test_tracks_that_belong_to_another_map_are_named(cli, tmp_path):
    (tmp_path / "t.csv").write_text(TRACKS.replace("1.65", "1401.65"))
    given = ["builtin:crossroads", "--tracks", tmp_path / "t.csv"]
    _, output, error = cli("eval", "drive", *given, "--start", "log", "--starts", 1, "--seconds", 1, "--json")
    assert "2 of the log's 2 agents start off the map" in error
    assert json.loads(output)["figures"]["all"]["offroad"]["value"] == 1
    assert "off the map" in cli("eval", "wosac", *given)[2]


def test_a_planner_that_starts_in_another_car_has_crashed():
    cars = [{"name": name, "position": (x, -1.65)} for name, x in (("a", -60), ("b", -59))]
    with pytest.warns(shred.ScenarioWarning, match="overlaps"):
        env = shred.DrivingEnv(Scenario(map=NOWHERE, agents=cars))
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step((0, 0))
    assert terminated and info["collision"] and reward < -9


@pytest.mark.parametrize(
    ("keys", "ground_m", "warning"),
    [
        ({"heading_deg": 90}, 7, ""),
        ({"heading_deg": 0}, 0, ""),
        ({"heading_deg": None, "elevation_m": 7}, 7, ""),
        ({"heading_deg": None, "elevation_m": 0}, 0, ""),
        ({"heading_deg": None}, 0, "choose with elevation_m"),
        ({"heading_deg": None, "elevation_m": 20}, 7, "no road at elevation_m"),
    ],
)
def test_a_car_takes_the_level_that_fits_its_heading_or_its_elevation(keys, ground_m, warning):
    r = played(replace(agent(0.3, -1.75), **keys), scene=overpass())
    assert r.position[0, 0, :, 2] == pytest.approx(ground_m + 0.8)
    assert r.heading[0, 0, 0] == pytest.approx(np.pi / 2 if ground_m else 0)
    assert warning in r.warnings[0] if warning else r.warnings == []


@pytest.mark.parametrize("ground_m", [0, 7])
def test_a_region_takes_a_level_too(ground_m):
    r = played(
        regions=[Region(name="r", area=shapely.box(-30, -30, 30, 30), count=4, elevation_m=ground_m)], scene=overpass()
    )
    assert r.position[0, :, 0, 2] == pytest.approx([ground_m + 0.8] * 4)


@pytest.mark.parametrize(
    "command",
    [
        "eval compare bundled idm --starts 2 --seconds 0.2 --on",
        "eval wosac --rollouts 1",
        "train --steps 100 --threads 1 --set worlds.count=1 -o run",
    ],
)
def test_every_command_that_plays_a_scenario_names_its_overlaps(command, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.tfrecord").write_bytes(waymo_record(cars=[(-150 + 20 * k, -1.75, 5.0) for k in range(4)]))
    agents = "[{name: a, position: [50, -1.75]}, {name: b, position: [51, -1.75]}]"
    (tmp_path / "s.yaml").write_text(f"map: log.tfrecord\nagents: {agents}\n")
    status, *printed = cli(*command.split(), "s.yaml")
    assert status == 0 and "a: overlaps 'b' at the start" in "".join(printed)
    assert ("2 agents that are not in the log" in "".join(printed)) == ("wosac" in command)


@pytest.mark.parametrize(("speed", "is_fault"), [(0, False), (10, True)])
def test_only_an_agent_that_stays_may_start_off_the_road(speed, is_fault):
    in_a_field = agent(0, 30, 0, speed, goal="none", controller="constant-velocity")
    r = fan_out(Scenario(map=NOWHERE, agents=(in_a_field,)), rollouts=1, seconds=0, scene=straight_road())
    assert bool(r.bad_start[0, 0]) == is_fault

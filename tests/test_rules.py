"""Lights, stop signs and the map's end are judged for every controller, and guesses are shown as guesses."""

import json
import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pytest

import shred_studio as shred
from builders import NOWHERE, agent, line, straight_road, waymo_record
from shred_learn.evaluation.outcomes import count_outcomes
from shred_learn.evaluation.realism import logged_poses
from shred_learn.rollout.fanout import fan_out
from shred_sim.events import Event
from shred_sim.scenario.model import Controller, Goal, Scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import AgentType, Lane, LaneKind, Light, Signal, StopSign
from shred_studio.render.canvas import SvgCanvas
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View
from test_signals import junction

STOP_LINE = np.array([0.0, -1.75, 0.0])
COASTING = Controller.CONSTANT_VELOCITY


def lit(light, lane=1):
    return Signal(lane, STOP_LINE, ((light, 60.0),))


def steps_of(r, event):
    return np.flatnonzero(r.events[0, 0] & event).tolist()


def logged_on(road, tmp_path, *cars):
    (tmp_path / "log").write_bytes(waymo_record(cars=cars))
    log, count = read_scene(str(tmp_path / "log")).log, len(road.map.signals)
    return replace(
        road, log=replace(log, lights=np.full((count, 91), Light.RED), light_points=np.zeros((count, 91, 2)))
    )


@pytest.mark.parametrize("driver", ["constant-velocity", "log", lambda _: (0, 0)], ids=["constant", "log", "planner"])
@pytest.mark.parametrize(
    ("features", "event"),
    [
        ({"signals": (lit(Light.RED),)}, Event.RED_LIGHT),
        ({"stop_signs": (StopSign(STOP_LINE, (1,)),)}, Event.STOP_LINE),
    ],
    ids=["red light", "stop sign"],
)
def test_a_line_is_judged_for_every_controller(driver, features, event, tmp_path):
    scene = logged_on(straight_road(**features), tmp_path, (-30.5, -1.75, 10))
    assert steps_of(fan_out(Scenario(map=NOWHERE), driver, rollouts=1, seconds=4, scene=scene), event) == [21]


@pytest.mark.parametrize(
    "passer",
    [
        agent(-20, -5.25, 0, 10),
        agent(20, -1.75, 180, 10),
        agent(-3, -1.75, 0, 1.5, AgentType.PEDESTRIAN),
    ],
    ids=["next lane", "other way", "on foot"],
)
def test_a_light_is_not_for_everybody_who_passes_it(passer):
    scenario = Scenario(map=NOWHERE, agents=[replace(passer, controller=COASTING)])
    r = fan_out(scenario, rollouts=1, seconds=4, scene=straight_road(signals=(lit(Light.RED),)))
    assert steps_of(r, Event.RED_LIGHT | Event.STOP_LINE) == []


@pytest.mark.parametrize(("driver", "faults"), [(agent(-16, -15.75, 36.87, 10), 0), (agent(-20, -1.75, 0, 10), 1)])
def test_a_stop_sign_is_not_for_a_lane_that_meets_its_own_just_beyond_it(driver, faults):
    scene = straight_road(stop_signs=(StopSign(STOP_LINE, (1,)),))
    merging = Lane("merging", LaneKind.STREET, line((-32, -27.75), (16, 8.25)), 10.0)
    lanes = [replace(lane, left=(), right=()) for lane in scene.map.lanes[:2]]
    scene = replace(scene, map=replace(scene.map, lanes=(*lanes, merging), road_edges=()))
    r = fan_out(
        Scenario(map=NOWHERE, agents=[replace(driver, controller=COASTING)]), rollouts=1, seconds=3, scene=scene
    )
    assert len(steps_of(r, Event.STOP_LINE)) == faults


@pytest.mark.parametrize(
    ("straight", "turning"), [(Light.RED, Light.GREEN), (Light.GREEN, Light.RED), (Light.RED, None)]
)
@pytest.mark.parametrize("turns", [False, True])
def test_where_movements_have_different_lights_the_one_made_counts(straight, turning, turns):
    road, angles = straight_road().map, np.linspace(0, np.pi / 2, 30)
    arc = np.column_stack([15 * np.sin(angles), 13.25 - 15 * np.cos(angles), 0 * angles])
    lanes = replace(road.lanes[0], successors=(1, 5)), *road.lanes[1:], Lane("left", LaneKind.STREET, arc, 10, (6,))
    north = Lane("north", LaneKind.STREET, line((15, 13.25), (15, 100)), 10)
    signals = (lit(straight), *([lit(turning, 5)] if turning else []))
    scene = replace(straight_road(), map=replace(road, lanes=(*lanes, north), road_edges=(), signals=signals))
    car = agent(-10, -1.75, 0, 5, goal=Goal.at(*((100, -1.75) if turns else (15, 60))))  # its route goes the other way

    def planner(seen):
        return 0, np.arctan(2.4 / 15) * (turns and seen["position"][0] > -0.2)

    r = fan_out(Scenario(map=NOWHERE, agents=[car]), planner, rollouts=1, seconds=6, scene=scene)
    assert len(steps_of(r, Event.RED_LIGHT)) == ((turning if turns else straight) == Light.RED)


def test_an_ego_that_waits_in_the_log_sees_its_light_and_its_route(tmp_path):
    scene, told = logged_on(straight_road(signals=(Signal(1, STOP_LINE),)), tmp_path, (-6, -1.75, 0)), []
    fan_out(Scenario(map=NOWHERE, goals="log"), lambda seen: told.append(seen) or (0, 0), rollouts=1, scene=scene)
    assert {seen["light"][0] for seen in told} == {Light.RED}
    assert told[0]["stop_line_distance"] == pytest.approx(3.75, abs=0.05) and told[0]["route"][-1, 0] > 40
    assert told[0]["goal"] == pytest.approx([-6, -1.75])


@pytest.mark.parametrize("driver", [None, "idm", "constant-velocity", "log"])
def test_past_the_maps_end_a_logged_car_is_neither_valid_scored_nor_drawn(driver, tmp_path):
    scene = logged_on(straight_road(), tmp_path, (170, -1.75, 10))
    r = fan_out(Scenario(map=NOWHERE), driver, rollouts=1, scene=scene)
    x, valid = r.position[0, 0, :, 0], r.valid[0, 0]
    assert 198 < x[valid].max() <= 200.1 and steps_of(r, Event.EXIT) == [valid.sum()]
    assert not r.events[0, 0, valid.sum() + 1 :].any()
    assert count_outcomes(r, scene.map)["all", "mean_speed_mps"][0] < 21  # metres
    assert logged_poses(scene, r)[0, 0, -1, 0] > 230  # which the realism metric needs
    painter, view = Painter(scene), View(230, 0, 4, 200, 100)
    beyond = Picture(view, None, r, hidden=frozenset({"log", "legend"}))
    assert len(painter.image(beyond, 60).getcolors()) == 1


def test_whoever_strays_far_beyond_the_map_has_left_it():
    walker = agent(0, 10, 90, 3, AgentType.PEDESTRIAN, controller=COASTING)
    r = fan_out(Scenario(map=NOWHERE, agents=[walker]), rollouts=1, seconds=20, scene=straight_road())
    assert 3.5 + 16 <= r.position[0, 0, r.valid[0, 0], 1].max() + 0.3 <= 3.5 + 34


def rings_and_bars(scene, step, **keys):
    r = fan_out(Scenario(map=NOWHERE, **keys), "stationary", rollouts=1, seconds=1, scene=scene)
    Painter(scene).draw(svg := SvgCanvas(600, 600, (0, 0, 0)), Picture(View(0, 0, 8, 600, 600), None, r), step)
    root = svg.root
    lights = [group[0].get("d") for group in root if group.get("stroke") in ("#eb3c37", "#32cd6e")]
    bars = sum(path.count(" ") == 1 for path in lights)
    in_key = "Guessed light" in ET.tostring(root, "unicode")
    return len(lights) - bars - in_key, bars, in_key, "guessed lights" in r.caption


def test_guessed_lights_and_phases_are_rings_and_say_so():
    scene = junction([Light.RED] * 12, ("east", -30, 0))
    assert rings_and_bars(scene, 0) == (3, 1, True, True)  # one light was seen, but not how it goes on
    assert rings_and_bars(scene, 5) == (4, 0, True, True)
    whole_log = replace(scene, log=replace(scene.log, current_step=0))
    assert rings_and_bars(whole_log, 5, goals="log") == (0, 1, False, False)
    assert rings_and_bars(straight_road(signals=(lit(Light.RED),)), 5) == (0, 1, False, False)


def test_results_and_info_say_that_lights_are_guessed(cli, waymo, tmp_path):
    assert json.loads(cli("info", waymo, "--json")[1])["guessed"]["lights"] > 0
    assert "some lights are guesses" in cli("eval", "drive", waymo, "--starts", 1, "--seconds", 0.1)[1]
    scenario = shred.load(waymo)
    shred.draw(scenario, shred.fan_out(scenario, rollouts=1, seconds=0.1), tmp_path / "r.npz", size=(64, 64))
    assert np.load(tmp_path / "r.npz")["lights_guessed"]

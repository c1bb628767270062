"""Closures, crosswalks, speed zones and stop signs, on `straight_road` and the built-in maps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import shred_studio as shred
from builders import NOWHERE, agent, line, mirrored, overpass, straight_road
from shred_learn.rollout.fanout import fan_out
from shred_sim.engine.compile.compiled_map import STOP_SIGNS, compile_map
from shred_sim.engine.compile.graph import flagged
from shred_sim.engine.compile.spawn_poses import map_poses
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.errors import InputError, ScenarioWarning
from shred_sim.events import Event
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import edited_scene, scene_of
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.model import AgentType, Lane, LaneKind, RoadMap, Scene
from shred_sim.scene.right_of_way import right_of_way
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View

INNER, OUTER, ROAD = -1.75, -5.25, straight_road()


def box(left, low, right, high):
    return [(left, low), (right, low), (right, high), (left, high)]


WORKS = {"close": box(50, -9, 90, -2.5)}  # roughly round the outer lane


def compiled(*edits, scene=ROAD):
    """The compiled map, and its nodes' places in the source's frame."""
    result = compile_map(edited_scene(scene, Scenario(map=NOWHERE, map_edits=edits)))
    return result, result.frame.out_of(result.nodes["xy"].astype(float))


def beyond_edge_m(compiled_map, *points):
    return compiled_map.edges.distance(compiled_map.frame.into(np.array(points, float))).round(2).tolist()


@pytest.mark.parametrize("side", [1, -1])
def test_a_closure_takes_its_lane_out_of_the_road_and_leaves_the_next_its_width(side):
    scene = ROAD if side > 0 else mirrored(ROAD)
    result, xy = compiled({"close": np.multiply(WORKS["close"], (1, side))}, scene=scene)
    closed = xy[(result.nodes["room_m"] == 0) & ~result.walking]
    assert set(closed[:, 1]) == {side * OUTER} and (closed[:, 0].min(), closed[:, 0].max()) == (50, 90)
    places = [(x, side * y, 0) for x, y in ((70, INNER), (70, OUTER), (49, OUTER), (20, OUTER))]
    assert beyond_edge_m(result, *places) == [-1.6, 1.9, -1.0, -1.75]
    spawns = result.frame.out_of(map_poses(result, AgentType.VEHICLE)["xy"])
    assert not ((spawns[:, 1] == side * OUTER) & (np.abs(spawns[:, 0] - 70) < 22)).any()
    assert result.walking.sum() == compiled(scene=scene)[0].walking.sum()


def test_lanes_that_close_together_are_left_from_the_outside_in():
    scene = scene_of(Scenario(map="builtin:boulevard"))
    result, xy = compiled({"close": box(-110, -11.5, -95, -5.2)}, scene=scene)
    must_leave = flagged(result.nodes, NodeFlag.MUST_LEAVE)
    first = {y: xy[must_leave & (np.abs(xy[:, 1] - y) < 0.3), 0].min() for y in (-7, -10.2)}
    assert first == pytest.approx({-7: -110 - 110, -10.2: -260}, abs=2.1)  # the outer one from the map's border
    assert (result.nodes["beside"][must_leave & (xy[:, 1] > -8), 1] < 0).all(), "nobody moves further in"


@pytest.mark.parametrize("policy", [None, "idm"])
def test_traffic_merges_before_a_closure_and_passes_it(policy):
    cars = agent(-150, OUTER, speed=9), agent(-170, INNER, speed=9), agent(-60, OUTER, speed=4, kind=AgentType.CYCLIST)
    r = fan_out(Scenario(map=NOWHERE, agents=cars, map_edits=[WORKS]), policy, rollouts=3, seconds=45, scene=ROAD)
    x, y = r.position[..., 0], r.position[..., 1]
    assert (x.max(axis=2) > 90).all() and (y[(x > 48) & (x < 90)] > -3.3).all()
    assert not (r.events & Event.OFF_ROAD).any()


def test_a_closed_road_is_routed_round_or_reported():
    x = np.linspace(0, 200, 101)
    lanes = [
        (line((-100, 0), (0, 0)), (1, 2)),
        (line((0, 0), (200, 0)), (3,)),
        (np.column_stack([x, 20 * np.sin(np.pi * x / 200) ** 2, 0 * x]), (3,)),  # a bypass, 20 m to the north
        (line((200, 0), (300, 0)), ()),
    ]
    road = RoadMap(tuple(Lane(str(k), LaneKind.STREET, points, 14.0, on) for k, (points, on) in enumerate(lanes)))
    sent = {"speed": 10, "goal": {"point": (250, 0)}}
    cars = agent(-30, 0, **sent), agent(-60, 0, speed=10), agent(80, 0, **sent)
    scenario = Scenario(map=NOWHERE, agents=cars, map_edits=[{"close": box(140, -2, 150, 2)}])
    r = fan_out(scenario, "idm", rollouts=8, seconds=25, scene=Scene("bypass", road))
    assert (r.position[:, :2, :, 1].max(axis=2) > 19).all() and (r.position[:, :2, -1, 0] > 150).all()
    assert [placement.unreachable for placement in r.placements] == [0, 0, 1]
    short_m = 138 - 1.5 - 2 - r.position[:, 2, -1, 0]  # its front is to halt 1.5 m before the last open node
    assert ((short_m >= 0) & (short_m < 1)).all()
    doomed = replace(scenario, agents=(), flows=[{"from": (50, 0), "per_hour": 100}])
    assert "is closed" in fan_out(doomed, "idm", rollouts=1, seconds=0, scene=Scene("bypass", road)).warnings[0]


def test_an_edit_is_for_every_level_unless_it_names_one():
    def closed_lanes(**level):
        scenario = Scenario(map=NOWHERE, map_edits=[{"close": box(-1.5, -9, 1.5, 5), **level}])
        return edited_scene(overpass(), scenario).map.closures[0].lanes

    assert closed_lanes() == (0, 1, 2, 3, 4, 5) and closed_lanes(elevation_m=7) == (5,)
    result, _ = compiled({"close": box(-3, -9, 3, 5), "elevation_m": 7}, scene=overpass())
    assert beyond_edge_m(result, (0, OUTER, 0), (0, -9.5, 7)) == [-1.75, -0.5]


def test_a_speed_zone_and_a_stop_sign_hold_where_they_are_put():
    edits = [{"speed_limit_mps": 4, "polygon": box(-101, -7, -49, 0)}, {"stop_sign": (6, -8)}]
    result, xy = compiled(*edits)
    slow, lines = xy[result.nodes["limit_mps"] == 4], xy[result.nodes["control"] == STOP_SIGNS]
    assert (slow.min(axis=0).tolist(), slow.max(axis=0).tolist()) == ([-100, OUTER], [-50, INNER])
    assert lines.tolist() == [[6, INNER], [6, OUTER]]
    scenario = Scenario(map=NOWHERE, agents=[agent(-150, INNER, speed=10)], map_edits=edits)
    r = fan_out(scenario, "idm", rollouts=1, seconds=45, scene=ROAD)
    x, speed = r.position[0, 0, :, 0], r.speed[0, 0]
    assert speed[(x > -80) & (x < -52)] == pytest.approx(4, abs=0.2) and speed[(x > -2) & (x < 4)].min() < 1 < x[-1] - 6


def test_a_stop_sign_at_a_junction_takes_the_priority_from_its_approach():
    def gives_way(scenario):
        road = scene_of(scenario).map
        ends = [
            [road.lanes[k].points[[0, -1], :2].round().tolist() for k in pair]
            for pair in right_of_way(road, 1).conflicts.lanes
        ]
        return sum(second == [[-14, -2], [14, -2]] for _, second in ends)

    junction = shred.load("builtin:t-junction")
    signed = shred.edit_map(junction, stop_sign=(-18, -4))
    assert scene_of(signed).map.stop_signs[-1].position[:2] == pytest.approx((-14, -1.8), abs=0.1)
    assert gives_way(junction) == 0 < gives_way(signed)
    assert gives_way(shred.edit_map(junction, stop_sign=(-60, -4))) == 0


def test_pedestrians_take_a_new_crosswalk():
    walker = agent(14, -8.6, kind=AgentType.PEDESTRIAN, goal={"point": (14, 5.1), "then": "stop"}, controller="idm")
    scenario = Scenario(map=NOWHERE, agents=[walker])
    for edits, crosses_at in (((), 14), ([{"crosswalk": [(20, -7), (20, 3.5)]}], 20)):
        x, y = fan_out(replace(scenario, map_edits=edits), rollouts=1, seconds=25, scene=ROAD).position[0, 0, :, :2].T
        assert x[np.abs(y + 1.75).argmin()] == pytest.approx(crosses_at, abs=1) and y[-1] > 3


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        (
            {"close": box(-60, -0.9, -50, 0.9)},
            r"closure at \(-60, -0.9\): it has no effect: it covers no lane's centre",
        ),
        ({"speed_limit_mps": 5, "polygon": box(40, 40, 50, 50)}, "speed zone at .* covers no lane"),
        ({"crosswalk": [(40, 40), (50, 40)]}, "it crosses no lane"),
        ({"stop_sign": (40, 40)}, "no lane is within 8 m"),
        ({"stop_sign": (-17, -6)}, "this line has a traffic light already"),
    ],
)
def test_an_edit_that_touches_nothing_is_reported(keys, warning):
    with pytest.warns(ScenarioWarning, match=warning):
        scenario = shred.edit_map("builtin:crossroads", **keys)
    with pytest.warns(ScenarioWarning, match=warning):
        shred.fan_out(scenario, "idm", rollouts=1, seconds=0)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{close: [[0, 0], [9, 9], [9, 0], [0, 9]]}", "it crosses itself"),
        ("{speed_limit_mps: 8}", "needs both"),
        ("{stop_sign: [0, 0], crosswalk: [[0, 0], [9, 0]]}", "exactly one of"),
        ("{crosswalk: [[0, 0], [0, 0]]}", "between 2 and 100 m apart"),
        ("{closed: [[0, 0], [9, 9], [9, 0]]}", "did you mean 'close'"),
    ],
)
def test_a_mistake_names_its_line(entry, cause):
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        parse_scenario(f"map: builtin:crossroads\nmap_edits:\n  - stop_sign: [1, 2]\n  - {entry}\n".encode(), Path())


def test_equal_edits_share_a_scene_and_each_rollout_plays_and_shows_its_own():
    text = b"map: builtin:crossroads\nparameters: {x: [-90, -40]}\nmap_edits:\n  - stop_sign: [$x, -5]  # mine\n"
    scenario = parse_scenario(text, Path())
    assert scene_of(scenario) is scene_of(parse_scenario(text, Path())) is edited_scene(scene_of(scenario), scenario)
    more = shred.edit_map(scenario, crosswalk=[(60, -5), (60, 5)])
    assert b"[$x, -5]  # mine" in dump_scenario(more, Path(), text)
    assert parse_scenario(dump_scenario(more, Path()), Path()) == more
    scenario = replace(scenario, agents=[agent(-105, -1.65, speed=3)])
    r, painter = fan_out(scenario, "idm", rollouts=3, seconds=20), Painter(scene_of(scenario))
    for k, x in enumerate(r.parameter_x):
        assert r.position[k, 0, r.speed[k, 0, :170].argmin(), 0] == pytest.approx(x - 3.5, abs=2)
        shown = painter.scene_in(Picture(View(0, 0, 1, 64, 64), scenario, r, rollout=k))
        assert shown.map.stop_signs[0].position[0] == pytest.approx(x)

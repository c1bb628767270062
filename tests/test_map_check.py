"""Degenerate lanes, lane ends, the map check and what pictures show of a map."""

import json
import runpy
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image

import shred_studio as shred
from builders import NOWHERE, agent, line, mirrored, straight_road
from conftest import ROOT, python
from osm_maps import osm, way
from shred_learn.rollout.fanout import fan_out
from shred_sim import progress
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.compile.graph import flagged
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.scenario.model import Scenario
from shred_sim.scene.derive import outline_road
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.formats import native, read_scene
from shred_sim.scene.geometry import resample, with_height
from shred_sim.scene.model import (
    AgentType,
    GiveWaySign,
    Ground,
    GroundKind,
    Lane,
    LaneKind,
    Light,
    Log,
    ParkingBay,
    PedestrianSignal,
    RoadMap,
    Scene,
    Signal,
)
from shred_sim.scene.point_index import PointIndex
from shred_sim.scene.polylines import Polylines
from shred_studio.render import legend
from shred_studio.render.overlays import Overlays
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.theme import FINDING, GIVES_WAY, LIGHT_COLOURS, THEMES
from shred_studio.render.view import View


def lane(name, start, end, *successors, **fields):
    return Lane(name, LaneKind.STREET, line(start, end), 10.0, successors, **fields)


def box(left, low, right, high):
    return with_height(np.array([(left, low), (right, low), (right, high), (left, high)], float))


def with_map(scene, **fields):
    return replace(scene, map=replace(scene.map, **fields))


def drive(scene, x, y, heading_deg, rollouts=1, seconds=30):
    """Where each rollout's lone car ends, and whether it has left."""
    scenario = Scenario(map=NOWHERE, start="spawn", agents=(agent(x, y, heading_deg, 8.0),))
    r = fan_out(scenario, "idm", rollouts=rollouts, seconds=seconds, scene=scene)
    return r.position[np.arange(rollouts), 0, r.last_step[:, 0], :2], ~r.valid[:, 0, -1]


def findings(scene):
    return [(f.kind.value, f.subject, f.x, f.y) for f in Overlays(scene).findings]


def exits(scene):
    compiled = compile_map(scene)
    return compiled.frame.out_of(compiled.nodes["xy"][flagged(compiled.nodes, NodeFlag.EXIT)]).round().tolist()


def side_street():
    """Eastbound, with a street that turns off at x = 0 and stops 60 m short of another road."""
    turn = with_height(np.array([(10 * np.sin(a), 10 - 10 * np.cos(a)) for a in np.linspace(0, np.pi / 2, 9)]))
    lanes = (
        lane("in", (-100, 0), (0, 0), 1, 2),
        lane("out", (0, 0), (100, 0)),
        Lane("turn", LaneKind.STREET, turn, 10.0, (3,)),
        lane("close", (10, 10), (10, 140)),
        lane("far", (-100, 200), (100, 200)),
    )
    return Scene("side street", RoadMap(lanes))


def with_tracks(scene, **paths):
    """Each is a start, a velocity and a heading."""
    times, tracks = np.arange(31) / 10, []
    for name, (start, velocity, heading) in paths.items():
        tracks.append((name, with_height(start + times[:, None] * np.array(velocity)), velocity, heading))
    log = Log(
        source_id=tuple(paths),
        type=np.full(len(paths), AgentType.VEHICLE),
        position=np.array([track[1] for track in tracks]),
        heading=np.array([np.full(31, track[3]) for track in tracks]),
        velocity=np.array([np.tile(track[2], (31, 1)) for track in tracks]),
        size=np.tile([4.5, 1.9, 1.6], (len(paths), 31, 1)),
        valid=np.ones((len(paths), 31), bool),
        current_step=10,
        lights=np.zeros((0, 31), int),
        light_points=np.zeros((0, 31, 2)),
    )
    return replace(scene, log=log)


@pytest.mark.parametrize(
    ("points", "successors"),
    [
        ([(0, 0), (0, 0)], (2,)),
        ([(0, 0)], (2,)),
        ([], (2,)),
        ([(0, 0), (0.01, -0.02)], (2,)),
        ([(0, 0), (0, 0)], (1, 2, 2)),
        ([(0, 0), (0, 0)], (3,)),
    ],
    ids=["no length", "one point", "no point", "backwards", "its own successor", "a tiny loop"],
)
def test_a_car_drives_through_a_degenerate_lane(points, successors):
    link = Lane("link", LaneKind.STREET, with_height(np.reshape(points, (-1, 2)).astype(float)), 10.0, successors)
    onward = lane("on", (0, 0), (0, 60))
    onward = replace(onward, points=np.repeat(onward.points, 2, axis=0))
    lanes = lane("in", (0, -60), (0, 0), 1), link, onward, lane("twin", (0, 0), (0, 0), 1, 2)
    scene = Scene("narrow", RoadMap(lanes, (line((1.6, -60), (1.6, 60)), line((-1.6, 60), (-1.6, -60)))))
    (end,), (left,) = drive(scene, 0, -40, 90, seconds=15)
    assert left and end == pytest.approx((0, 60), abs=2.5) and not findings(scene)


def test_cars_keep_out_of_a_long_cul_de_sac_and_the_check_names_its_end():
    scene = side_street()
    assert exits(scene) == [[100, 0], [100, 200]] and findings(scene) == [("dead_end", "close", 10, 140)]
    ends, left = drive(scene, -80, 0, 0, rollouts=16)
    assert left.all() and np.abs(ends - (100, 0)).max() < 2.5
    (end,), (left,) = drive(scene, 10, 60, 90)
    assert not left and end == pytest.approx((10, 136), abs=2.5)


def test_the_cut_lanes_of_a_logged_scene_stay_exits():
    assert [10, 140] in exits(with_tracks(side_street(), car=((-50, 0), (5, 0), 0.0)))


def test_a_lane_that_is_cut_off_in_mid_town_stays_an_exit_that_routes_avoid():
    corners = [(-100, -100), (100, -100), (100, 200), (-100, 200), (-100, -100)]
    ring = tuple(lane(f"ring {k}", *corners[k : k + 2]) for k in range(4))
    scene = with_tracks(with_map(side_street(), lanes=side_street().map.lanes + ring), car=((-50, 0), (5, 0), 0.0))
    assert [10, 140] in exits(scene) and findings(scene) == [("exit_in_town", "close", 10, 140)]
    assert drive(scene, -80, 0, 0, rollouts=16)[0][:, 1].max() < 2


@pytest.mark.parametrize(("red_s", "green_s", "text"), [(60, 30, ""), (400, 30, "for 400 s"), (60, 0, "never lets")])
def test_the_check_names_a_light_that_stays_red(red_s, green_s, text):
    programme = (Light.RED, red_s / 2), (Light.GREEN, green_s), (Light.RED, red_s / 2)
    found = Overlays(straight_road(signals=(Signal(1, np.array([0, -1.75, 0]), programme),))).findings
    assert [text in finding.text for finding in found] == [True] * bool(text)


def test_a_light_on_a_lane_of_one_point_turns_green():
    lanes = lane("in", (-100, 0), (0, 0), 1), Lane("cut", LaneKind.STREET, np.zeros((1, 3)))
    assert drive(Scene("cut", RoadMap(lanes, signals=(Signal(1, np.zeros(3)),))), -40, 0, 0, seconds=60)[1].all()


def test_a_car_leaves_a_lane_that_is_dropped():
    lanes = lane("through", (-150, 0), (100, 0), right=(1,)), lane("dropped", (-150, -3.5), (0, -3.5), left=(0,))
    scene = Scene("drop", RoadMap(lanes))
    assert exits(scene) == [[100, 0]] and findings(scene) == [("lane_drop", "dropped", 0, -3.5)]
    (end,), (left,) = drive(scene, -120, -3.5, 0)
    assert left and end == pytest.approx((100, 0), abs=2.5)


def test_an_outline_is_opened_where_a_ramp_enters_but_not_where_a_path_stops_at_the_road():
    ramp = with_height(np.array([(-60, -40), (-20, -3.5), (0, -3.5)], float))
    lanes = (
        lane("before", (-100, 0), (-60, 0), 1),
        lane("main", (-60, 0), (100, 0), right=(2,)),
        Lane("ramp", LaneKind.STREET, ramp, left=(1,)),
        lane("path", (50, 30), (50, 1.75)),
    )
    drivable = shapely.union_all([shapely.LineString(a.points).buffer(1.75, cap_style="flat") for a in lanes])
    outline = shapely.MultiLineString(outline_road(drivable, lanes))
    assert outline.distance(shapely.Point(54, 1.75)) < 0.01 and outline.distance(shapely.Point(-60, -40)) > 1.7


def test_a_stated_side_mirrors_everything_that_the_map_holds():
    place = np.array([20.0, 5.0, 0.0])
    scene = with_map(
        straight_road(),
        driving_side=-1,
        give_way_signs=(GiveWaySign(place, (1,)),),
        priorities=((0, 2),),
        junctions=(box(20, 5, 30, 9),),
        crosswalks=(box(20, 5, 24, 9),),
        pedestrian_signals=(PedestrianSignal(0),),
        parking_bays=(ParkingBay(place, 0.5, 5.0, 2.5),),
        grounds=(Ground(GroundKind.DRIVEWAY, box(20, 5, 23, 9)),),
    )
    compiled = compile_map(scene)
    road, (bay,) = compiled.road, compiled.road.parking_bays
    moved = [road.give_way_signs[0].position, road.junctions[0][0], bay.centre, road.grounds[0].ring[0]]
    assert compiled.frame.side == -1 and np.allclose(compiled.frame.out_of(np.array(moved)), place)
    assert (bay.heading, road.priorities, len(road.pedestrian_signals)) == (-0.5, ((0, 2),), 1)


@pytest.mark.parametrize(("near", "far"), [(3.5, 6.5), (8.0, 10.0)], ids=["at the kerb", "behind a verge"])
def test_footways_lie_on_the_mapped_pavement(near, far):
    compiled = compile_map(straight_road(pavements=(shapely.box(-100, near, 100, far),)))
    x, y = compiled.frame.out_of(compiled.nodes["xy"][compiled.walking]).T
    assert near < y.min() <= y.max() < far and np.ptp(x) > 190


def test_the_check_names_a_lane_that_is_too_narrow_on_either_side_of_the_road():
    kerb = with_height(np.array([(-200, -7), (48, -7), (50, -3.9), (54, -3.9), (56, -7), (200, -7)], float))
    scene = with_map(straight_road(), road_edges=(kerb, straight_road().map.road_edges[1]))
    for each, side in ((scene, 1), (mirrored(scene), -1)):
        ((kind, name, x, y),) = findings(each)
        assert (kind, name) == ("undrivable_lane", "outer b") and (x, y) == pytest.approx((51, -5 * side), abs=3)


@pytest.mark.parametrize(("x", "inside"), [(-5, False), (-1, False), (3, True), (10, True)])
def test_the_check_names_a_stop_line_past_the_crossing_road(x, inside):
    lanes = lane("east", (-100, 0), (100, 0)), lane("north", (0, -100), (0, 100))
    scene = Scene("cross", RoadMap(lanes, signals=(Signal(0, np.array([x, 0.0, 0.0])),)))
    assert findings(scene) == [("stop_line_in_junction", "east", x, 0)] * inside


def test_the_check_names_tracks_off_the_road_or_at_odds_with_their_headings():
    scene = with_tracks(
        straight_road(grounds=(Ground(GroundKind.PARKING, box(50, 4, 100, 30)),)),
        sound=((-50, -1.75), (8, 0), 0.0),
        parked=((-50, 9), (0, 0), 1.0),
        parking=((60, 15), (4, 0), 0.0),
        beside=((-50, 15), (8, 0), 0.0),
        lost=((0, 1400), (0, 0), 0.0),
        sideways=((0, -1.75), (8, 0), np.pi / 2),
    )
    assert [found[:2] for found in findings(scene)] == [
        ("track_off_road", "lost"),
        ("track_off_road", "beside"),
        ("track_heading", "sideways"),
    ]


def test_info_and_python_give_the_same_findings_without_the_simulator(cli, tmp_path):
    tracks = tmp_path / "tracks.csv"
    rows = [f"7,{100 * k},car,{-80 + k / 2},30,5,0,0,4.5,1.9\n" for k in range(31)]
    tracks.write_text("track_id,timestamp_ms,agent_type,x,y,vx,vy,psi_rad,length,width\n" + "".join(rows))
    arguments = ["info", "builtin:crossroads", "--tracks", str(tracks)]
    about = json.loads(cli(*arguments, "--json")[1])
    (found,) = shred.check_map(shred.load("builtin:crossroads", tracks=tracks))
    assert about["findings"] == [vars(found)] and (found.kind, found.subject, found.y) == ("track_off_road", "7", 30)
    assert about["conflicts"]["read"] + about["conflicts"]["derived"] == sum(about["priority_by"].values()) > 0
    arguments += ["-o", str(tmp_path / "map.png")]
    printed = python(
        "import sys, atexit; from shred_studio.cli import main\n"
        f"atexit.register(lambda: print({{'torch', 'taichi'}} & set(sys.modules))); main({arguments!r})"
    )
    assert str(found) in printed and printed.endswith("set()\n") and (tmp_path / "map.png").exists()
    assert "end the name with .png, .svg, .pdf" in cli("info", "builtin:crossroads", "-o", tmp_path / "a.npz")[2]


def test_info_counts_lights_in_one_unit_and_says_which_are_guessed(cli, tmp_path):
    signals = tuple(Signal(k, np.array([0, y, 0]), id="mast") for k, y in ((1, -1.75), (3, -5.25)))
    road = straight_road(signals=signals, crosswalks=(box(8, -7, 12, 3.5),)).map
    native.write(tmp_path / "lit.shredmap", "lit", road)
    about = json.loads(cli("info", tmp_path / "lit.shredmap", "--json")[1])
    assert about["signals"] == 1 and about["guessed"] == {"signal_programmes": 1, "pedestrian_signals": 1}
    assert "pedestrian signals  0 read, 1 guessed" in cli("info", tmp_path / "lit.shredmap")[1]


def test_info_calls_openstreetmaps_junctions_derived_and_names_no_programmes_without_signals(cli, tmp_path):
    pytest.importorskip("sumo")
    (tmp_path / "map.osm").write_bytes(osm(way((-60, 0), (0, 0), (60, 0)), way((0, -60), (0, 0))))
    about = json.loads(cli("info", tmp_path / "map.osm", "--json")[1])
    assert about["junctions"] == {"derived": 1} and "signal programmes" not in about["derived"]


def test_a_turn_at_a_roads_end_that_no_car_can_make_is_a_dead_end():
    angles = np.linspace(-np.pi / 2, np.pi / 2, 5)
    turn = Lane(
        "turn", LaneKind.STREET, with_height(1.6 * np.column_stack([np.cos(angles), np.sin(angles)])), 5.0, (2,)
    )
    lanes = lane("in", (-80, -1.6), (0, -1.6), 1), turn, lane("out", (0, 1.6), (-80, 1.6))
    kerb = with_height(np.array([(-80, -3.2), *(2 * turn.points[:, :2]), (-80, 3.2)]))
    (found,) = Overlays(Scene("close", RoadMap(lanes, (kerb,)))).findings
    assert found.kind == "dead_end" and "lane turn turns round" in found.text


def test_info_draws_the_place_that_is_asked_for_with_its_signals_stop_line(cli, tmp_path):
    native.write(tmp_path / "lit.shredmap", "lit", straight_road(signals=(Signal(1, np.array([40, -1.75, 0])),)).map)
    info = "info", tmp_path / "lit.shredmap", "--size", "1200x624", "-o", tmp_path / "map.png", "--around"
    assert cli(*info, "(35, -3)", "--span", "20")[0] == 0
    image = Image.open(tmp_path / "map.png")
    assert image.getpixel((600 + round(4.8 * 30), 300)) == THEMES["dark"].marking
    assert image.getpixel((600 + round(4.0 * 30), 300)) == THEMES["dark"].road
    assert "lies off the map" in cli(*info, "900,0")[2] and "--span needs" in cli(*info, "0,0", "--span", "nan")[2]
    assert "name one with -o" in cli(*info[:2], "--around", "0,0")[2]


def test_the_key_lists_what_the_picture_can_show(monkeypatch):
    keys = []
    monkeypatch.setattr(legend, "draw_key", lambda *given: keys.append({label for label, _ in given[-1]}))
    scene = straight_road(
        crosswalks=(box(8, -7, 12, 3.5),),
        pedestrian_signals=(PedestrianSignal(0, ((Light.GREEN, 10.0),)),),
        give_way_signs=(GiveWaySign(np.array([0, -8.0, 0]), (1,)),),
    )
    picture = Picture(View(0, 0, 2, 300, 300))
    Painter(scene).image(replace(picture, overlays=frozenset({"right of way"})))
    Painter(scene).image(replace(picture, scenario=Scenario(map=NOWHERE, agents=(agent(0, 0),))))
    assert keys[0] >= {"Junction area", "Pedestrian light", "Give-way sign"} and not keys[0] & {"Vehicle", "Stop sign"}
    assert keys[1] == {"Vehicle", "Pedestrian", "Cyclist"}


def test_overlays_are_drawn_and_explained_only_when_asked_for():
    painter, view = Painter(side_street()), View(10, 140, 10, 200, 200)
    shown, plain = (Picture(view, hidden=frozenset({"legend"}), overlays=frozenset(o)) for o in (["map check"], []))
    assert painter.image(shown).getpixel((104, 100)) == pytest.approx(FINDING, abs=15)
    assert painter.image(plain).getpixel((104, 100)) == THEMES["dark"].road
    said = [painter.overlays.describe(view, np.array(at), shown.overlays, 1.0) for at in ((103, 98), (140, 100))]
    assert "lane close ends with no way on" in said[0][0] and not said[1]

    lanes = lane("main", (-100, 0), (100, 0)), lane("side", (0, -100), (0, 100))
    painter, view = Painter(Scene("cross", RoadMap(lanes, priorities=((0, 1),)))), View(0, 0, 40, 200, 200)
    picture = replace(plain, view=view, overlays=frozenset({"right of way"}))
    on_side_road = view.to_pixels(painter.overlays.right_of_way.conflicts.points[0] - (0, 0.8, 0)).astype(int).tolist()
    assert painter.image(picture).getpixel(on_side_road) == pytest.approx(GIVES_WAY, abs=25)
    said = painter.overlays.describe(view, np.array([100, 100]), picture.overlays, 6.0)
    assert said == ["lane side gives way to lane main (as read)"]
    with pytest.raises(shred.InputError, match="right-of-way"):
        shred.draw("builtin:crossroads", show="right of whey")


@pytest.mark.parametrize("light", [Light.RED, Light.GREEN])
def test_pictures_show_pedestrian_signals_give_way_lines_bays_and_driveways(light):
    scene = straight_road(
        crosswalks=(box(8, -7, 12, 3.5),),
        pedestrian_signals=(PedestrianSignal(0, ((light, 10.0),)),),
        give_way_signs=(GiveWaySign(np.array([0, -8.0, 0]), (1,)),),
        parking_bays=(ParkingBay(np.array([-8, 6.0, 0]), np.pi / 2, 5.0, 2.5),),
        grounds=(Ground(GroundKind.DRIVEWAY, box(-2, 3.5, 2, 9)),),
    )
    view, theme = View(0, 0, 30, 800, 600), THEMES["dark"]
    image = Painter(scene).image(Picture(view, hidden=frozenset({"legend", "lane centres"})))

    def at(x, y):
        return image.getpixel(view.to_pixels(np.array([x, y])).astype(int).tolist())

    assert at(10, 4.3) == at(10, -7.8) == LIGHT_COLOURS[light] and at(0, 7) == theme.grounds[GroundKind.DRIVEWAY]
    assert (
        at(-0.2, -1.35) == theme.marking and at(-0.2, -4.85) == theme.road and sum(at(-6.75, 6)) > sum(at(-8, 6)) + 99
    )


def test_only_a_large_map_reports_its_progress(cli, monkeypatch):
    assert cli("info", "builtin:t-junction")[2] == ""
    monkeypatch.setattr(progress, "LARGE_MAP_LANES", 1)
    assert "Checking the map" in cli("info", "builtin:t-junction")[2]
    shares = []
    with progress.listening(lambda _, share: shares.append(share)):
        compile_map(straight_road())
    assert len(shares) > 3 and shares == sorted(shares)


def test_work_on_many_shapes_at_once_agrees_with_work_on_each():
    rng = np.random.default_rng(0)
    xy, low = rng.uniform(-50, 50, (500, 2)), rng.uniform(-70, 60, (3000, 2))
    high = low + rng.uniform(0, 20, low.shape)
    pairs = np.concatenate([np.stack(found, axis=1) for found in PointIndex(xy).in_boxes(low, high)])
    assert sorted(pairs.tolist()) == np.argwhere(((xy >= low[:, None]) & (xy <= high[:, None])).all(axis=-1)).tolist()
    lines = [rng.uniform(-9, 9, (count, 3)) for count in (2, 1, 7, 3)]
    assert np.allclose(Polylines.of(lines).resampled(2.0).points, np.concatenate([resample(a, 2.0) for a in lines]))
    road = read_scene("builtin:residential").map
    places = with_height(rng.uniform(*road.bounds, (500, 2)))
    exact = shapely.distance(shapely.MultiLineString(road.road_edges), shapely.points(places))
    assert np.abs(RoadEdges(road.road_edges).distance(places)) == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("name", ["opendrive/carla/Town01.xodr", "lanelet2/ind/inD_2.osm"])
def test_a_lone_car_neither_stalls_nor_vanishes_in_town(name, shared):
    drive_alone = runpy.run_path(str(ROOT / "benchmarks/lone_car.py"))["drive_alone"]
    outcome = drive_alone(shred.load(shared(f"data/{name}")))
    assert outcome.placed == 50 and outcome.faults == 0


@pytest.mark.filterwarnings("ignore:ranges.vehicle")
def test_a_car_gets_round_the_bend_of_town_one(shared):
    shared("data/opendrive/carla/Town01.xodr")
    r = shred.fan_out(shared("faults/stuck_on_bend.yaml"), "idm", rollouts=1, seconds=40)
    assert np.abs(r.speed[0, 0]).sum() / 10 > 100

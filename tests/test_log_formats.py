"""Waymo, GPUDrive, ScenarioNet, Argoverse and nuPlan files, in the forms that their own writers produce."""

import json
import pickle
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
import shapely

from builders import line, waymo_record
from shred_sim.engine.compile.compiled_map import STOP_SIGNS, compile_map
from shred_sim.scene.derive import link_lanes
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.formats import SceneRef, read_scene, tfrecord
from shred_sim.scene.formats.waymo_messages import message
from shred_sim.scene.geometry import direction
from shred_sim.scene.model import AgentType, GroundKind, LaneKind, Light
from shred_sim.scene.sign_lanes import Approaches
from test_scenes import nuplan_map

SQUARE = np.array([(10.0, 4.0), (16.0, 4.0), (16.0, 9.0), (10.0, 9.0)])


def road(kind, points):
    return {"type": kind, "geometry": [{"x": x, "y": y} for x, y, *_ in points]}


def gpudrive(folder, heading=0.0, course_rad=0.0, speeds=(8.0,) * 91, roads=(), **fields):
    velocity = np.outer(speeds, direction(course_rad))
    car = {"type": "vehicle", "length": 4, "width": 2, "heading": [heading] * 91, "valid": [True] * 91}
    car |= {"position": road("", velocity.cumsum(axis=0) / 10)["geometry"], "velocity": road("", velocity)["geometry"]}
    content = {"objects": [car], "roads": list(roads) or [road("lane", line((0, 0), (90, 0)))]} | fields
    (folder / "scene.json").write_text(json.dumps(content))
    return read_scene(str(folder / "scene.json"))


@pytest.mark.parametrize("fields", [{"scenario_id": "a1"}, {}], ids=["GPUDrive", "Nocturne"])
@pytest.mark.parametrize("degrees", [True, False])
@pytest.mark.parametrize(
    ("course_rad", "speeds"),
    [(2.0, [8] * 91), (0.1, [8] * 91), (0.1, [-3] * 91), (0.1, [0] * 30 + [5] * 61)],
    ids=["north-west", "nearly east", "reversing", "setting off"],
)
def test_headings_are_read_in_the_unit_that_agrees_with_the_velocities(fields, degrees, course_rad, speeds, tmp_path):
    written = float(np.degrees(course_rad)) if degrees else course_rad
    assert gpudrive(tmp_path, written, course_rad, speeds, **fields).log.heading[0, 10] == pytest.approx(course_rad)


def test_where_nobody_moves_a_heading_of_ninety_is_in_degrees(tmp_path):
    for written, meant in ((90.0, np.pi / 2), (1.5, 1.5)):
        assert gpudrive(tmp_path, written, speeds=[0] * 91, scenario_id="a").log.heading[0, 0] == pytest.approx(meant)


def test_an_object_of_an_unknown_type_is_kept_as_an_obstacle_and_counted(tmp_path):
    gpudrive(tmp_path)
    path = tmp_path / "scene.json"
    path.write_text(path.read_text().replace("vehicle", "tram"))
    scene = read_scene(str(path))
    assert scene.log.type.tolist() == [AgentType.OTHER] and scene.dropped == {"unknown_object_types": 1}


def test_a_gpudrive_stop_sign_holds_every_lane_of_its_approach_at_the_junctions_entry(tmp_path):
    spans = ((-60, -7), (-7, 7), (7, 60))
    lanes = [road("lane", line((a, y), (b, y))) for y in (-1.75, -5.25) for a, b in spans]
    lanes += [road("lane", line((-a, 1.75), (-b, 1.75))) for a, b in spans]
    lanes += [road("lane", line((-3, -a), (-3, -b))) for a, b in ((-60, -9), (-9, 9), (9, 60))]
    extras = [road("stop_sign", [(-8.5, -9)]), road("driveway", SQUARE), road("speed_bump", SQUARE)]
    scene = gpudrive(tmp_path, roads=lanes + extras)
    assert [sign.lanes for sign in scene.map.stop_signs] == [(1, 4)]  # not the lane that starts nearer, going south
    compiled = compile_map(scene)
    lines = compiled.frame.out_of(compiled.nodes["xy"][compiled.nodes["control"] == STOP_SIGNS])
    assert lines == pytest.approx(np.array([(-7, -1.75), (-7, -5.25)]), abs=0.01)
    assert scene.summary()["driveways"] == 1 and scene.dropped == {"speed_bumps": 1}


def test_derived_stop_sign_lanes_are_waymos_own(shared):
    name = "data/scenarionet/waymo/sd_training.tfrecord-00000-of-01000_2a1e44d405a6833f.pkl"
    road = read_scene(str(shared(name))).map
    approaches = Approaches(link_lanes(road.lanes))
    found = [set(approaches.beside(sign.position)) for sign in road.stop_signs]
    assert all(lanes and lanes <= set(sign.lanes) for lanes, sign in zip(found, road.stop_signs, strict=True))


def test_waymos_driveways_are_ground_and_what_is_not_used_is_counted(tmp_path):
    record = message("Scenario")
    record.ParseFromString(waymo_record()[12:-4])
    for k, kind in enumerate(("driveway", "speed_bump")):
        area = getattr(record.map_features.add(id=300 + k), kind)
        for x, y in SQUARE:
            area.polygon.add(x=x, y=y)
    record.map_features.add(id=400).stop_sign.lane.append(999)
    (tmp_path / "shard").write_bytes(tfrecord.frame(record.SerializeToString()))
    scene = read_scene(str(tmp_path / "shard"))
    assert [(g.kind, g.ring[:, :2].tolist()) for g in scene.map.grounds] == [(GroundKind.DRIVEWAY, SQUARE.tolist())]
    assert scene.dropped == {"speed_bumps": 1, "stop_signs_without_a_lane": 1}


def scenarionet(folder, dataset, lane_fields=None, features=None, lights=None, step_s=0.1, **metadata):
    """A car on a lane that leads into a connector at x = 50."""
    times = np.arange(21) * step_s
    lanes = {
        name: {"type": kind, "polyline": line((a, 0), (b, 0))[:, :2], "exit_lanes": onward} | (lane_fields or {})
        for name, kind, a, b, onward in (
            ("1", "LANE_SURFACE_STREET", 0, 50, ["2"]),
            ("2", "LANE_SURFACE_UNSTRUCTURE", 50, 70, []),
        )
    }
    state = {"position": np.outer(times, [5, 0, 0]), "velocity": np.tile([5.0, 0], (21, 1)), "heading": np.zeros(21)}
    state |= {name: np.full((21, 1), v) for name, v in (("valid", 1.0), ("length", 4), ("width", 2), ("height", 1.5))}
    content = {
        "metadata": {"ts": times, "sdc_id": "ego", "dataset": dataset} | metadata,
        "tracks": {"ego": {"type": "VEHICLE", "state": state}},
        "map_features": lanes | (features or {}),
        "dynamic_map_states": {"2": {"lane": "2", "stop_point": [58.0, 0.0], "state": {"object_state": lights}}}
        if lights
        else {},
    }
    (folder / "scene.pkl").write_bytes(pickle.dumps(content))
    return read_scene(str(folder / "scene.pkl"))


@pytest.mark.parametrize("with_edge", [False, True])
def test_a_scenarionet_sidewalk_polygon_is_a_pavement(with_edge, tmp_path):
    features = {"w": {"type": "ROAD_EDGE_SIDEWALK", "polygon": SQUARE}, "d": {"type": "DRIVEWAY", "polygon": -SQUARE}}
    features |= {"e": {"type": "ROAD_EDGE_BOUNDARY", "polyline": line((0, -2), (70, -2))}} if with_edge else {}
    scene = scenarionet(tmp_path, "nuplan", features=features)
    assert [area.area for area in scene.map.pavements] == pytest.approx([30]) and not scene.dropped
    assert scene.summary()["driveways"] == 1


@pytest.mark.parametrize(
    ("dataset", "fields", "limit_mps"),
    [
        ("nuplan", {"speed_limit_mps": 6.7}, 6.7),
        ("nuplan", {"speed_limit_mps": None}, None),
        ("nuplan", {"speed_limit_mps": float("nan")}, None),
        ("waymo", {"speed_limit_mph": 45}, 20.117),
        ("waymo", {"speed_limit_kmh": 100}, 27.778),
        ("av2", {"speed_limit_mph": 85.0, "speed_limit_kmh": 85 * 1.609344}, None),
        ("nuscenes", {"speed_limit_kmh": 100}, None),
        ("pg", {"speed_limit_kmh": 1000}, None),
    ],
)
def test_scenarionet_limits_are_used_unless_they_stand_in_for_none(dataset, fields, limit_mps, tmp_path):
    lane = scenarionet(tmp_path, dataset, fields).map.lanes[0]
    given = None if lane.limit_guessed else lane.speed_limit_mps or None
    assert given == (limit_mps and pytest.approx(limit_mps, abs=1e-3)) and lane.speed_limit_mps < 28


@pytest.mark.parametrize(("dataset", "line_x"), [("nuplan", 50), ("waymo", 58)])
def test_nuplans_stop_line_is_where_its_lane_starts(dataset, line_x, tmp_path):
    scene = scenarionet(tmp_path, dataset, lights=["TRAFFIC_LIGHT_RED"] * 21)
    assert scene.map.signals[0].stop_point[0] == scene.log.light_points[0, 10, 0] == line_x


def test_signals_keep_their_states_when_a_scenarionet_log_is_resampled(tmp_path):
    log = scenarionet(
        tmp_path, "nuplan", lights=["TRAFFIC_LIGHT_RED"] * 3 + ["TRAFFIC_LIGHT_GREEN"] * 18, step_s=0.5
    ).log
    assert log.lights[0].tolist() == [Light.RED] * 15 + [Light.GREEN] * 86


def test_the_outline_that_poses_as_a_white_line_gives_the_kerbs(tmp_path):
    rings = {"boundary_0": shapely.box(-1, -2, 71, 11), "boundary_1": shapely.Polygon(SQUARE)}
    features = {
        n: {"type": "ROAD_LINE_SOLID_SINGLE_WHITE", "polyline": np.array(r.exterior.coords)} for n, r in rings.items()
    }
    scene = scenarionet(tmp_path, "nuscenes", features=features, map="singapore-onenorth")
    beyond = RoadEdges(scene.map.road_edges).distance(np.array([(40.0, 8, 0), (40, 13, 0), (13, 5, 0)]))
    assert beyond == pytest.approx([-3, 2, 1], abs=0.05) and not scene.map.markings and scene.map.driving_side == -1


def test_the_third_number_of_a_nuscenes_lane_is_its_heading_and_no_height(shared):
    road = read_scene(str(shared("data/scenarionet/nuscenes/sd_nuscenes_v1.0-mini_scene-0757.pkl"))).map
    assert not np.concatenate([*(lane.points for lane in road.lanes), *road.road_edges])[:, 2].any()


def test_nuscenes_recording_car_is_longer_than_it_is_wide(shared):
    log = read_scene(str(shared("data/scenarionet/nuscenes/sd_nuscenes_v1.0-mini_scene-0757.pkl"))).log
    assert log.size[log.ego, log.current_step, :2] == pytest.approx([4.08, 1.73])


def test_a_lane_of_unknown_type_is_kept_if_traffic_can_reach_it(tmp_path):
    features = {
        name: {"type": "UNKNOWN", "polyline": line((70, y), (90, y)), "entry_lanes": entries, "exit_lanes": []}
        for name, y, entries in (("3", 0, [2]), ("4", 3, []))
    }
    scene = scenarionet(tmp_path, "waymo", features=features)
    assert scene.map.lanes[-1].kind == LaneKind.UNDEFINED and scene.dropped == {"unlinked_unknown_lanes": 1}


def test_argoverse_junctions_cover_the_lanes_that_it_marks_as_in_one(shared):
    folder = shared("data/av2/0a1e6f0a-1817-4a98-b02e-db8c9327d151")
    segments = json.loads(next(folder.glob("*.json")).read_text())["lane_segments"]
    road = read_scene(str(folder)).map
    junctions = shapely.union_all([shapely.Polygon(ring) for ring in road.junctions])
    middles = [shapely.LineString(lane.points).interpolate(0.5, normalized=True) for lane in road.lanes]
    assert shapely.contains(junctions, middles).tolist() == [segments[a.id]["is_intersection"] for a in road.lanes]


@pytest.mark.parametrize(("code", "kind"), [(1, "stop_signs"), (4, "give_way_signs")])
def test_nuplans_stop_polygons_car_parks_and_intersections(code, kind, tmp_path):
    path = nuplan_map(tmp_path / "map.gpkg")
    to_degrees = pytest.importorskip("pyproj").Transformer.from_crs(32619, 4326, always_xy=True).transform

    def box(x0, y0, x1, y1):
        shape = shapely.box(331000 + x0, 4690000 + y0, 331000 + x1, 4690000 + y1)
        return b"GP\0\x01" + struct.pack("<i", 4326) + shapely.transform(shape, to_degrees, interleaved=False).wkb

    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE lane_connectors SET traffic_light_stop_line_fids = ''")
        database.execute("CREATE TABLE carpark_areas AS SELECT ? AS geom", [box(10, -22, 40, -2)])
        database.execute("CREATE TABLE stop_polygons(stop_polygon_type_fid, geom)")
        rows = [(code, box(78, -2, 80, 2)), (code, box(150, -2, 152, 2)), (3, box(88, -2, 90, 2))]
        database.executemany("INSERT INTO stop_polygons VALUES (?, ?)", rows)
    scene = read_scene(SceneRef(str(path), crop=(330900, 4689900, 331300, 4690100)))
    signs = getattr(scene.map, kind)
    assert [[scene.map.lanes[k].id for k in sign.lanes] for sign in signs] == [["connector 0"], ["lane 1"]]
    assert signs[1].position[0] == pytest.approx(331151, abs=0.01) and scene.dropped == {"turn_stop_lines": 1}
    assert [(g.kind, round(shapely.Polygon(g.ring).area)) for g in scene.map.grounds] == [(GroundKind.PARKING, 600)]
    assert [round(shapely.Polygon(ring).area) for ring in scene.map.junctions] == [320]

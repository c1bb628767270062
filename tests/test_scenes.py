"""Every real sample against its inventory and its own log, and the readers on files made here."""

import csv
import json
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
import shapely
from scipy.spatial import cKDTree

from builders import line, waymo_record
from conftest import SHARED
from shred_learn.rollout.fanout import fan_out
from shred_sim.errors import InputError
from shred_sim.scenario.model import Scenario
from shred_sim.scene.derive import link_lanes
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.formats import SceneRef, read_scene, scenes_in
from shred_sim.scene.formats.tracks import Track, build_log
from shred_sim.scene.geometry import direction, dot, resample, tangents
from shred_sim.scene.model import AgentType, Lane, LaneKind
from shred_sim.scene.sides import driving_side

INVENTORY = SHARED / "data/INVENTORY.tsv"
ROWS = list(csv.DictReader(INVENTORY.read_text().splitlines(), delimiter="\t")) if INVENTORY.exists() else []
NOT_SCENES = ("licence", "CSV", "summary", "tf.Example", "submission")
SCENES = [row for row in ROWS if not any(word in row["format"] for word in NOT_SCENES)]
# docs/formats.md gives the reason for each.
COUNTED_OTHERWISE = {
    ".xodr": {"lanes"},
    "fabriksgatan_traffic_lights": {"crosswalks", "signals"},
    "gpudrive/test.json": {"lanes"},
    "01000_325": {"lanes"},
    "gpudrive/tl/": {"lanes"},
    "DEU_Crosswalk": {"lanes"},
    "OSC_Pedestrian": {"lanes"},
    "MUC_TUMDOT": {"lanes", "signals"},
    "test_reading_all": {"lanes", "steps"},
    "Intersection_EP0": {"crosswalks"},
    "Xian_Shanglin": {"crosswalks"},
    "karlsruhe": {"lanes", "crosswalks"},
}
TRACKED = {
    "interaction": "DR_USA_Intersection_EP0.osm",
    "sind": "Xian_Shanglin.osm",
    "taf_bw/k733": "k733_2020-09-15.osm",
}


def check_replay(scene, on_road=0.88):
    """Moving cars that are near the map lie on the drivable area and point along a lane."""
    log, lines = scene.log, [resample(lane.points, 1.0) for lane in scene.map.lanes if len(lane.points) > 1]
    moving = log.valid & (np.linalg.norm(log.velocity, axis=-1) > 3) & (log.type == AgentType.VEHICLE)[:, None]
    gaps, near = cKDTree(np.concatenate(lines)[:, :2]).query(log.position[moving][:, :2], k=12)
    mapped = gaps[:, 0] < 5
    if mapped.sum() > 20:
        assert (RoadEdges(scene.map.road_edges).distance(log.position[moving][mapped]) < 0).mean() > on_road
        along = dot(np.concatenate([tangents(line) for line in lines])[near], direction(log.heading[moving])[:, None])
        assert (along.max(axis=1)[mapped] > 0.85).mean() > 0.9


@pytest.mark.parametrize("row", SCENES, ids=lambda row: row["path"][-44:])
def test_every_sample_has_its_counts_replays_on_its_roads_and_fans_out(row):
    ref = SceneRef(str(SHARED / "data" / row["path"]))
    scene = read_scene(ref)
    found = scene.summary()
    found |= {f"{kind}s": count for kind, count in found["tracks"].items()}
    names = {"lanes", "crosswalks", "signals", "vehicles", "pedestrians", "cyclists"}
    names |= {"steps"} if row["dt"] == "0.1" else set()
    names |= {"road_edges"} if "road edges" not in found["derived"] else set()
    for name in names.difference(*(skipped for part, skipped in COUNTED_OTHERWISE.items() if part in row["path"])):
        if listed := row["traffic_lights" if name == "signals" else name]:
            assert found[name] == int(listed), name
    if scene.log:
        check_replay(scene)
    r = fan_out(Scenario(map=ref), rollouts=1, seconds=1, scene=scene)
    assert r.valid[0, :, 0].any() and np.isfinite(r.position).all()


@pytest.mark.parametrize("folder", TRACKED)
def test_track_tables_fall_on_their_lanelet_maps(shared, folder):
    pytest.importorskip("pyproj")
    rows = [row for row in ROWS if f"lanelet2/{folder}/" in row["path"] and "track CSV" in row["format"]]
    source, tracks = (
        str(shared(f"data/lanelet2/{folder}/{TRACKED[folder]}")),
        tuple(str(SHARED / "data" / row["path"]) for row in rows),
    )
    scene = read_scene(SceneRef(source, tracks=tracks))
    assert scene.summary()["tracks"] == {
        kind: sum(int(row[f"{kind}s"]) for row in rows) for kind in ("vehicle", "pedestrian", "cyclist")
    }
    check_replay(scene, 0.8)
    window = read_scene(SceneRef(source, tracks=tracks, window_s=(90, 100))).log
    assert (window.steps, window.current_step) == (101, 10) and len(window.type) < len(scene.log.type)


def test_an_argoverse_scene_opens_by_its_folder_or_either_file(cli, shared):
    folder = shared("data/av2/0a1e6f0a-1817-4a98-b02e-db8c9327d151")
    first, *others = (json.loads(cli("info", path, "--json")[1]) for path in (folder, *folder.iterdir()))
    assert (
        others == [first, first] and "box sizes" in first["derived"] and read_scene(str(folder)).log.current_step == 49
    )


def test_what_is_not_a_scene_is_named(shared):
    for name, cause in (
        ("womd/not_scenario/motion_data_one_example.tfrecord", "tf.Example"),
        ("scenarionet/waymo/dataset_summary.pkl", "only an index"),
        ("lanelet2/interaction/vehicle_tracks_000.csv", "--tracks"),
    ):
        with pytest.raises(InputError, match=cause):
            read_scene(str(shared(f"data/{name}")))


def test_derived_links_are_waymos_own(waymo):
    lanes = read_scene(waymo).map.lanes
    own, derived = (
        {(k, j) for k, lane in enumerate(group) for j in lane.successors} for group in (lanes, link_lanes(lanes))
    )
    assert len(own & derived) > 0.97 * len(own | derived)


def test_short_lanes_that_start_together_do_not_lead_into_each_other():
    stub = Lane("stub", LaneKind.STREET, line((0, 0), (0.5, 0)))
    before, after = (Lane("long", LaneKind.STREET, line((x, 0), (x + 20, 0))) for x in (-20, 0.5))
    assert [lane.successors for lane in link_lanes([before, stub, stub])] == [(1, 2), (), ()]
    assert [lane.successors for lane in link_lanes([before, stub, stub, after])] == [(1, 2), (3,), (3,), ()]


def test_a_shard_holds_many_scenes_under_any_name(cli, tmp_path):
    shard = tmp_path / "données d'essai"
    shard.write_bytes(b"".join(waymo_record(f"scene {k}") for k in range(3)))
    assert [read_scene(ref).id for ref in scenes_in(str(shard))] == ["scene 0", "scene 1", "scene 2"]
    assert read_scene(str(shard)).map.lanes[0].right == (2,)  # the record names no neighbours
    assert "scenes 0 to 2" in cli("info", shard, "--scene", 3)[2]


def test_resampling_keeps_gaps_and_derives_motion_from_the_past():
    times = np.concatenate([np.arange(0, 2.01, 0.04), np.arange(3, 4.01, 0.04)])
    log, derived = build_log(
        [Track("a", AgentType.CYCLIST, times, np.outer(times, [0, 5]))], read_scene("builtin:avenue").map
    )
    assert np.flatnonzero(~log.valid[0]).tolist() == list(range(21, 30)) and {"headings", "box sizes"} < set(derived)
    assert (log.position[0, 15, 1], log.heading[0, 15], log.velocity[0, 15, 1]) == pytest.approx((7.5, np.pi / 2, 5))


def test_the_crossroads_has_signals_bike_lanes_crossings_and_pavements():
    road = read_scene("builtin:crossroads").map
    assert len(road.crosswalks) == 4 and road.pavements and all(signal.programme for signal in road.signals)
    assert any(lane.kind == LaneKind.BIKE and lane.left for lane in road.lanes)


@pytest.mark.parametrize("side", [1, -1])
def test_a_sumo_network_is_read_for_either_driving_side(side, tmp_path):
    pytest.importorskip("sumo")
    from tools.maps.network import run_tool

    grid = [
        "--grid",
        "--grid.number=2",
        "--grid.attach-length=80",
        "--default.lanenumber=2",
        "--no-turnarounds",
        "--tls.set=A0",
    ]
    run_tool(
        "netgenerate",
        *grid,
        "--sidewalks.guess",
        "--crossings.guess",
        *["--lefthand"] * (side < 0),
        "-o",
        str(tmp_path / "n"),
    )
    scene = read_scene(str(tmp_path / "n"))
    lane = next(lane for lane in scene.map.lanes if lane.left)
    (ax, ay), (bx, by) = tangents(lane.points)[0], (scene.map.lanes[lane.left[0]].points[0] - lane.points[0])[:2]
    assert (
        ax * by - ay * bx > 0
        and driving_side(scene.map) == side
        and len(scene.map.crosswalks) == 16
        and scene.map.signals
    )
    r = fan_out(Scenario(map=SceneRef("")), "idm", rollouts=1, scene=scene)
    assert r.valid[0, :, 0].all() and (r.events & 2).any(axis=2).sum() <= 1


def test_opendrive_keeps_its_frame_and_driving_side(shared):
    assert driving_side(read_scene(str(shared("data/opendrive/esmini/e6mini-lht.xodr"))).map) == -1
    assert read_scene(str(shared("data/opendrive/carla/Town01.xodr"))).map.bounds.ravel() == pytest.approx(
        [0, -329, 394, 0], abs=8
    )


def test_plain_openstreetmap_goes_through_netconvert(tmp_path):
    pytest.importorskip("sumo")
    places = [(48.0, 11.0), (48.0, 10.9985), (48.0, 11.0015), (47.999, 11.0), (48.001, 11.0)]
    nodes = "".join(f'<node id="{k + 1}" lat="{lat}" lon="{lon}"/>' for k, (lat, lon) in enumerate(places))
    street = '<tag k="highway" v="residential"/><tag k="maxspeed" v="30"/>'
    ways = "".join(f'<way id="{a}"><nd ref="{a}"/><nd ref="1"/><nd ref="{a + 1}"/>{street}</way>' for a in (2, 4))
    (tmp_path / "my street, east.osm").write_text(f'<osm version="0.6">{nodes}{ways}</osm>')
    road = read_scene(str(tmp_path / "my street, east.osm")).map
    assert np.ptp(road.bounds, axis=0) == pytest.approx([224, 222], abs=6) and len(road.crosswalks) == 4
    assert max(lane.speed_limit_mps for lane in road.lanes) == pytest.approx(30 / 3.6, abs=0.01)


def nuplan_map(path):
    """From the schema: two lanes joined by a signalled connector near (331000, 4690000), and a third 3 km away."""
    to_degrees = pytest.importorskip("pyproj").Transformer.from_crs("EPSG:32619", "EPSG:4326", always_xy=True).transform

    def blob(shape):
        placed = shapely.transform(
            shapely.transform(shape, lambda xy: xy + np.array([331000, 4690000])), to_degrees, interleaved=False
        )
        return b"GP\0\x03" + struct.pack("<i4d", 4326, 0, 0, 0, 0) + placed.wkb

    spans = [(0, 80), (100, 180), (3000, 3080)]
    tables = {
        "meta(key, value)": [("projectedCoordSystem", "epsg:32619")],
        "lanes_polygons(lane_fid, lane_type_fid, speed_limit_mps, geom)": [
            (k, 0, 13.0 if k else None, blob(shapely.box(a, -2, b, 2))) for k, (a, b) in enumerate(spans)
        ],
        "lane_connectors(fid, exit_lane_fid, entry_lane_fid, speed_limit_mps, traffic_light_stop_line_fids)": [
            (0, 0, 1, None, "5")
        ],
        "baseline_paths(lane_fid, lane_connector_fid, geom)": [
            (*key, blob(shapely.LineString([(a, 0), (b, 0)])))
            for key, (a, b) in zip([(0, None), (1, None), (2, None), (None, 0)], [*spans, (80, 100)], strict=True)
        ],
        "intersections(geom)": [(blob(shapely.box(80, -8, 100, 8)),)],
        "crosswalks(geom)": [(blob(shapely.box(74, -2, 78, 2)),)],
        "walkways(geom)": [(blob(shapely.box(0, 2, 80, 5)),)],
    }
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table}")
            database.executemany(f"INSERT INTO {table.partition('(')[0]} VALUES ({','.join('?' * len(rows[0]))})", rows)
    return path


def test_a_nuplan_map_needs_a_crop_and_keeps_its_precision(cli, tmp_path):
    path, crop = nuplan_map(tmp_path / "map.gpkg"), "330900,4689900,331300,4690100"
    assert "--crop" in cli("info", path)[2]
    road = read_scene(SceneRef(str(path), crop=tuple(map(float, crop.split(","))))).map
    assert [lane.successors for lane in road.lanes] == [(2,), (), (1,)] and [
        signal.lane for signal in road.signals
    ] == [2]
    assert (
        road.lanes[1].points[0, :2] == pytest.approx([331100, 4690000], abs=1e-3)
        and len(road.crosswalks) == len(road.pavements) == 1
    )
    assert cli("rollout", path, "--crop", crop, "--agents", "2,2,0", "-o", tmp_path / "r.npz", "--rollouts", 1)[0] == 0
    assert 0 < np.abs(np.diff(np.load(tmp_path / "r.npz")["y"], axis=2)).max() < 0.4  # float32 steps here are 0.5 m

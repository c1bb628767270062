"""The files in which faults of the readers were found, each with the value that its format's specification gives."""

import xml.etree.ElementTree as ET

import numpy as np
import pytest
import shapely

from lanelet_files import lights, links, stops
from shred_sim.scene.formats import SceneRef, read_scene
from shred_sim.scene.geometry import direction, leftward
from shred_sim.scene.model import GroundKind, LaneKind


@pytest.fixture
def read(shared):
    return lambda name: read_scene(str(shared(name if "/" in name else f"faults/{name}")))


def centres(road):
    return shapely.MultiLineString([lane.points for lane in road.lanes])


def has_lane(road, start, end):
    return any(np.allclose(lane.points[[0, -1], :2], (start, end), atol=0.01) for lane in road.lanes)


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("xodr_widening_lane.xodr", (0, -4.75), (100, -9.75)),
        ("xodr_zero_curvature_arc.xodr", (0, -1.75), (100, -1.75)),
        ("data/more/mixed_roads.xodr", (0, -11.5), (50, -11.5)),
        ("xodr_almost_constant_spiral.xodr", (0, -1.75), (21.75 * np.sin(1), 20 - 21.75 * np.cos(1))),
        ("lanelet_border_in_two_ways.osm", (60, 1.75), (90, 1.75)),
    ],
)
def test_a_lane_runs_where_its_file_puts_it(read, name, start, end):
    assert has_lane(read(name).map, start, end)


def test_through_lanes_part_as_a_turning_lane_opens_between_them(read):
    """Road 6 is straight. Its offset and its inner lane's width both grow from 0 to 3.5 m."""
    road, forward = read("data/more/lane_offset_intersection.xodr").map, direction(0.53008)
    for along_m, aside_m in ((0, 1.75), (0, -1.75), (27.02, 3.5), (27.02, -1.75), (54, 5.25), (54, 1.75), (54, -1.75)):
        place = (-86.1505, -23.0198) + along_m * forward + aside_m * leftward(forward)
        assert centres(road).distance(shapely.Point(place)) < 0.05


def test_opendrive_pavements_bike_lanes_limits_and_signs(read):
    road = read("xodr_sidewalk_and_median.xodr").map
    assert len(road.pavements) == 2 and [lane.kind for lane in road.lanes].count(LaneKind.BIKE) == 1
    assert [lane.speed_limit_mps for lane in read("xodr_road_speed.xodr").map.lanes] == pytest.approx([20 / 3.6] * 2)
    road = read("xodr_stop_sign.xodr").map
    assert len(road.stop_signs) == 1 and stops(road, road.stop_signs) == [(90, -1.8)]


def test_town_fives_parking_lanes_hold_bays_and_no_lane(read):
    road = read("data/opendrive/carla/Town05.xodr").map
    strips = [shapely.Polygon(ground.ring) for ground in road.grounds if ground.kind == GroundKind.PARKING]
    assert len(strips) > 10 and not shapely.intersects(strips, centres(road)).any() and len(road.parking_bays) > 100


def test_lanelet_lights_signs_shoulders_and_broken_relations(read):
    assert lights(read("lanelet_light_on_junction_lanelet.osm").map) == [(60, 1.8)]
    road = read("lanelet_stop_sign.osm").map
    assert len(road.stop_signs) == 1 and stops(road, road.stop_signs) == [(60, 1.8)]
    assert links(read("lanelet_border_in_two_ways.osm").map) == {("201", "202"), ("202", "203")}
    assert [lane.id for lane in read("lanelet_road_shoulder.osm").map.lanes] == ["201"]
    broken = read("lanelet_dangling_relation.osm")
    assert len(broken.map.lanes) == 3 and broken.dropped == {"broken_lanelets": 1}


def test_openstreetmaps_side_lesser_roads_and_bridge(read):
    pytest.importorskip("sumo")
    for name in ("osm_left_hand.osm", "osm_left_hand.osm.gz"):
        east, west = sorted(read(name).map.lanes, key=lambda lane: lane.points[0, 0])
        assert east.points[0, 1] > west.points[-1, 1]
    kinds = {lane.kind for lane in read("osm_service_and_cycleway.osm").map.lanes}
    assert kinds == {LaneKind.STREET, LaneKind.ACCESS, LaneKind.BIKE}
    assert max(lane.points[:, 2].max() for lane in read("osm_bridge.osm").map.lanes) > 4


def test_commonroad_obstacles_and_repeated_states(read):
    assert read("commonroad_polygon_obstacle.xml").log.position[0, 0, :2] == pytest.approx([153, 51])
    assert read("commonroad_repeated_first_state.xml").log.position[0, :3, 0] == pytest.approx([110, 111, 112])


def test_munichs_lights_stand_at_their_stop_lines(read, shared):
    """Of its other two lines, one is 88 km long and one has no light."""
    name = "data/commonroad/maps/MUC_TUMDOT-1.xml"
    signals = shapely.MultiPoint([signal.stop_point for signal in read(name).map.signals])
    for lanelet in ("291", "432", "344", "255", "456"):
        points = ET.parse(shared(name)).findall(f"lanelet[@id='{lanelet}']/stopLine/point")
        line = shapely.LineString([(float(point.findtext("x")), float(point.findtext("y"))) for point in points])
        assert line.distance(signals) < 1.0


@pytest.mark.parametrize(("name", "velocity"), [("levelx_tracks.csv", (10, 0)), ("eth_style.txt", (1.25, 0))])
def test_tracks_move_at_the_speed_that_their_frame_rate_gives(shared, name, velocity):
    road, tracks = (str(shared(f"faults/{each}")) for each in ("lanelet_stop_sign.osm", name))
    log = read_scene(SceneRef(road, tracks=(tracks,))).log
    assert log.position[0, 10, :2] - log.position[0, 0, :2] == pytest.approx(velocity, abs=1e-3)

"""Bays, driveways and ground that are derived where a source has none."""

import gzip
import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

from builders import line
from shred_sim.scene.formats import native, read_scene
from shred_sim.scene.geometry import with_height
from shred_sim.scene.ground import with_ground
from shred_sim.scene.ground.boxes import areas, boxes_of
from shred_sim.scene.ground.parking_lanes import with_parking_lanes_as_ground
from shred_sim.scene.model import (
    DERIVED_EDGES,
    AgentType,
    Ground,
    GroundKind,
    Lane,
    LaneKind,
    Log,
    ParkingBay,
    RoadMap,
    Scene,
    Signal,
    StopSign,
)
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View

NOW, STEPS = 10, 30
NORTH = np.pi / 2


def ring(left, low, right, high, z=0.0):
    return with_height(np.array([(left, low), (right, low), (right, high), (left, high)], float), z)


def street(south=-6.0, kerb=None, kind=LaneKind.STREET, **extras):
    """Eastbound at y = -1.75 and westbound at 1.75, whose kerb is at 3.5. The other kerb leaves room to park."""
    lanes = tuple(Lane(str(s), kind, line((-100 * s, -1.75 * s), (100 * s, -1.75 * s)), 10.0) for s in (1, -1))
    kerb = with_height(np.array(kerb or [(-100, south), (100, south)], float))
    return RoadMap(lanes, (kerb, line((100, 3.5), (-100, 3.5))), **extras)


def log(*cars, speed_mps=0.0, from_step=0):
    """Cars as (x, y, heading), which move east from a step on."""
    shape, moving = (len(cars), STEPS), np.arange(STEPS) >= from_step
    poses = np.broadcast_to(np.array(cars, float)[:, None], (*shape, 3))
    velocity = np.broadcast_to(np.outer(moving, (speed_mps, 0.0)), (*shape, 2))
    position = np.dstack([poses[..., :2] + 0.1 * velocity.cumsum(axis=1), np.zeros(shape)])
    size, names = np.full((*shape, 3), (4.5, 1.9, 1.5)), tuple(map(str, range(len(cars))))
    kinds, lights = np.full(len(cars), AgentType.VEHICLE), (np.zeros((0, STEPS), int), np.zeros((0, STEPS, 2)))
    return Log(names, kinds, position, poses[..., 2], velocity, size, np.ones(shape, bool), NOW, *lights)


def derive(road, tracks=None, surveyed=True, derived=()):
    return with_ground(Scene("made up", road, tracks, derived=derived), surveyed)


def poses(scene):
    return sorted((*bay.centre[:2].round(2), round(np.degrees(bay.heading))) for bay in scene.map.parking_bays)


def bounds(scene, kind):
    return [shapely.Polygon(ground.ring).bounds for ground in scene.map.grounds if ground.kind == kind]


def test_road_that_no_lane_covers_is_ground_where_the_kerbs_were_surveyed():
    scene = derive(street())
    ((left, low, right, high),) = bounds(scene, GroundKind.OTHER)
    assert (low, high) == pytest.approx((-6, -3.55), abs=0.05) and right - left > 190
    assert scene.derived == ("ground without lanes",) and scene.map.grounds[0].derived
    assert not derive(street(), surveyed=False).map.grounds and not derive(street(south=-4.5)).map.grounds


def test_ground_leaves_out_an_island_whose_kerb_it_surrounds():
    turn = np.linspace(0, 2 * np.pi, 73)
    circle = with_height(np.column_stack([np.cos(turn), np.sin(turn)]))
    circle[-1] = circle[0]
    road = RoadMap((Lane("ring", LaneKind.STREET, 15 * circle, 8.0, (0,)),), (17 * circle, 9 * circle[::-1]))
    ground = shapely.union_all([shapely.Polygon(each.ring) for each in derive(road).map.grounds])
    assert ground.area == pytest.approx(np.pi * (13.2**2 - 9**2), rel=0.06)
    assert not ground.intersects(shapely.Point(0, 0))


def test_parked_cars_and_the_free_places_between_them_are_bays_that_face_with_the_traffic():
    scene = derive(street(), log((0, -4.9, 0), (18, -4.9, np.pi), (70, -4.9, 0)))
    assert poses(scene) == [(x, -4.9, 0) for x in (0, 6, 12, 18, 70)]
    assert "parking bays" in scene.derived and all(bay.derived for bay in scene.map.parking_bays)


def test_bays_across_the_lane_face_away_from_it():
    scene = derive(street(south=-9.5), log((0, -6.8, NORTH), (7.5, -6.8, -NORTH)))
    assert poses(scene) == [(x, -6.8, -90) for x in (0, 2.5, 5, 7.5)]


@pytest.mark.parametrize(
    ("road", "tracks"),
    [
        pytest.param(street(), log((0, -1.75, 0)), id="in a lane"),
        pytest.param(street(south=-4.6), log((0, -3.5, 0)), id="too near a lane"),
        pytest.param(street(south=-10), log((0, -5.2, 0)), id="queuing in a lane that is not mapped"),
        pytest.param(street(), log((0, -4.9, 0), speed_mps=1.0), id="moving"),
        pytest.param(street(), log((0, -8, 0)), id="beyond the kerb"),
        pytest.param(street(kind=LaneKind.FREEWAY), log((0, -4.9, 0)), id="on a hard shoulder"),
        pytest.param(street(kerb=[(-100, -6), (150, -6)]), log((106, -4.9, 0)), id="past the lanes"),
        pytest.param(street(crosswalks=(ring(1, -6, 4, 3.5),)), log((0, -4.9, 0)), id="on a crosswalk"),
        pytest.param(street(stop_signs=(StopSign(np.array([5, -7, 0.0])),)), log((0, -4.9, 0)), id="at a sign"),
        pytest.param(
            street(grounds=(Ground(GroundKind.DRIVEWAY, ring(-2, -12, 2, -6)),)),
            log((0, -4.9, 0)),
            id="before a driveway",
        ),
    ],
)
def test_a_car_that_is_not_parked_gives_no_bay(road, tracks):
    assert poses(derive(road, tracks)) == []


@pytest.mark.parametrize(("height_m", "found"), [(0.75, 1), (-5.0, 0), (6.5, 0)])
def test_cars_under_or_over_a_road_give_it_no_bay_and_no_driveway(height_m, found):
    cars = log((0, -4.9, 0), (40, -11, NORTH))
    cars.position[..., 2] = height_m
    scene = derive(street(), cars)
    assert len(poses(scene)) == len(bounds(scene, GroundKind.DRIVEWAY)) == found


def test_the_future_is_not_read():
    cars = (0, -4.9, 0), (12, -4.9, 0), (40, -11, NORTH)
    staying, leaving = (derive(street(), log(*cars, speed_mps=v, from_step=NOW + 1)) for v in (0.0, 10.0))
    assert poses(staying) == poses(leaving) and len(poses(staying)) == 3
    assert bounds(staying, GroundKind.DRIVEWAY) == bounds(leaving, GroundKind.DRIVEWAY) != []
    coming = log(*cars)
    coming.valid[:, : NOW + 1] = False
    assert derive(street(), coming).derived == ("ground without lanes",)


def test_a_car_beyond_the_kerb_and_end_on_to_it_stands_in_a_driveway():
    scene = derive(street(), log((0, -12, NORTH), (30, -12, 0), (60, -25, NORTH)))
    assert (
        bounds(scene, GroundKind.DRIVEWAY) == [pytest.approx((-1.7, -14.25, 1.7, -6))] and "driveways" in scene.derived
    )
    car_park = log(*((x, -12, NORTH) for x in (0, 3, 6, 9)))
    assert not bounds(derive(street(), car_park), GroundKind.DRIVEWAY)
    mapped = street(grounds=(Ground(GroundKind.DRIVEWAY, ring(50, -12, 54, -6)),))
    assert bounds(derive(mapped, log((0, -12, NORTH))), GroundKind.DRIVEWAY) == [(50, -12, 54, -6)]


@pytest.mark.parametrize(
    ("width_m", "derived", "found"), [(4, (DERIVED_EDGES,), True), (20, (DERIVED_EDGES,), False), (4, (), False)]
)
def test_a_narrow_arm_of_a_drivable_area_is_a_driveway(width_m, derived, found):
    kerb = [(-100, -3.7), (0, -3.7), (0, -14), (width_m, -14), (width_m, -3.7), (100, -3.7)]
    scene = derive(street(kerb=kerb), derived=derived)
    assert bounds(scene, GroundKind.DRIVEWAY) == [pytest.approx((0, -14, 4, -3.7), abs=0.05)] * found


@pytest.mark.parametrize(("south", "count", "heading"), [(-5.9, 5, 0), (-8.7, 12, -90), (-4.7, 0, 0), (-30, 0, 0)])
def test_a_strip_for_parking_gets_the_row_that_it_has_room_for(south, count, heading):
    road = street(south, grounds=(Ground(GroundKind.PARKING, ring(-15, south, 15, -3.5)),))
    found = np.reshape(poses(derive(road, surveyed=False)), (-1, 3))
    assert len(found) == count and (found[:, 2] == heading).all()
    assert found[:, 1] == pytest.approx([(south - 3.5) / 2] * count, abs=0.15)


def test_parking_that_has_bays_or_lies_on_another_level_behind_a_kerb_or_by_a_fast_road_gets_no_row():
    strip, bay = ring(-15, -6, 15, -3.5), ParkingBay(np.array([0, -4.8, 0.0]), 0.0, 5.0, 2.0)
    marked = street(grounds=(Ground(GroundKind.PARKING, strip),), parking_bays=(bay,))
    below = street(grounds=(Ground(GroundKind.PARKING, strip - (0, 0, 6)),))
    fenced = street(south=-3.4, grounds=marked.grounds)
    fenced = replace(fenced, road_edges=(*fenced.road_edges, strip[[0, 1, 2, 3, 0]]))
    fast = replace(marked, parking_bays=(), lanes=tuple(replace(a, speed_limit_mps=22.0) for a in marked.lanes))
    found = [derive(road, surveyed=False).map.parking_bays for road in (marked, below, fenced, fast)]
    assert found == [(bay,), (), (), ()]


def test_a_car_parks_aisle_has_a_row_on_each_side():
    lot = ring(-15, -10, 15, 10)
    road = street(kind=LaneKind.ACCESS, grounds=(Ground(GroundKind.PARKING, lot),))
    road = replace(road, road_edges=(line((-100, -10), (100, -10)), line((100, 10), (-100, 10))))
    assert poses(derive(road, surveyed=False)) == [
        (x, side * 5.55, side * 90) for x in np.arange(-13.75, 14, 2.5) for side in (-1, 1)
    ]


@pytest.mark.parametrize(("y", "fed", "is_parking"), [(-4.9, False, True), (-4.9, True, False), (-3.6, False, False)])
def test_a_lane_of_no_type_along_the_kerb_is_a_parking_lane(y, fed, is_parking):
    east, west = street().lanes
    untyped = Lane("untyped", LaneKind.UNDEFINED, line((-15, y), (15, y)), left=(1,))
    lanes = untyped, replace(east, right=(0,), successors=(0, 2) if fed else (2,)), west
    road = replace(street(), lanes=lanes, signals=(Signal(2, west.points[0]),))
    scene = with_parking_lanes_as_ground(Scene("made up", road))
    assert bounds(scene, GroundKind.PARKING) == [pytest.approx((-15, -6, 15, -3.8))] * is_parking
    *gone, kept_east, kept_west = lanes = scene.map.lanes
    assert len(gone) == len(kept_east.right) == 1 - is_parking and len(scene.derived) == is_parking
    assert lanes[kept_east.successors[-1]] is lanes[scene.map.signals[0].lane] is kept_west


def test_a_lane_that_traffic_reaches_by_way_of_another_of_no_type_stays():
    east, west = street().lanes
    first = Lane("first", LaneKind.UNDEFINED, line((-15, -4.9), (0, -4.9)), successors=(3,), left=(0,))
    second = Lane("second", LaneKind.UNDEFINED, line((0, -4.9), (15, -4.9)), left=(0,))
    road = replace(street(), lanes=(replace(east, successors=(2,)), west, first, second))
    assert with_parking_lanes_as_ground(Scene("made up", road)).map is road


@pytest.mark.parametrize(
    ("name", "in_file", "for_parking"),
    [("test", 39, 5), ("tfrecord-00000-of-01000_325", 61, 5), ("tl/tfrecord-00000-of-00150_2a173b334be3d32c", 119, 1)],
)
def test_gpudrives_lanes_are_each_a_lane_or_a_parking_lane(name, in_file, for_parking, shared):
    scene = read_scene(str(shared(f"data/gpudrive/{name}.json")))
    assert (len(scene.map.lanes), len(bounds(scene, GroundKind.PARKING))) == (in_file - for_parking, for_parking)


def test_our_own_maps_stay_as_stored_and_keep_their_marks(tmp_path):
    bare = street(grounds=(Ground(GroundKind.PARKING, ring(-15, -6, 15, -3.5)),))
    for road in (bare, derive(bare).map):
        native.write(tmp_path / "map.shredmap", "map", road)
        read = read_scene(str(tmp_path / "map.shredmap")).map
        for name in ("parking_bays", "grounds"):
            assert [each.derived for each in getattr(read, name)] == [each.derived for each in getattr(road, name)]
    assert read.parking_bays[0].derived and b"derived" not in gzip.decompress(native.dump("map", bare))


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("gpudrive/nocturne/example_scenario.json", {"parking_bays", "driveways", "other_grounds"}),
        ("av2/0a1e6f0a-1817-4a98-b02e-db8c9327d151", {"parking_bays", "driveways", "other_grounds"}),
        ("lanelet2/ind/inD_2.osm", {"parking_bays"}),
    ],
)
def test_real_maps_gain_bays_clear_of_their_lanes_and_info_says_so(name, kinds, shared, cli):
    path = shared(f"data/{name}")
    road = read_scene(str(path)).map
    lanes = shapely.MultiLineString([lane.points for lane in road.lanes if len(lane.points) > 1])
    assert shapely.distance(areas(boxes_of(road.parking_bays)), lanes).min() > 1.0
    assert json.loads(cli("info", path, "--json")[1])["derived_counts"].keys() == kinds
    assert f"0 read, {len(road.parking_bays)} derived" in cli("info", path)[1]


def test_a_derived_bay_is_drawn_more_faintly():
    bay, view = ParkingBay(np.array([0, -4.8, 0.0]), 0.0, 6.0, 2.0), View(0, -4.8, 20.0, 200, 200)
    none, derived, mapped = (
        np.sum(Painter(Scene("map", street(parking_bays=bays))).image(Picture(view)))
        for bays in ((), (replace(bay, derived=True),), (bay,))
    )
    assert none < derived < mapped

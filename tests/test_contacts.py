"""Collisions and off-road against Shapely."""

import numpy as np
import pytest
import shapely

from builders import Bench, agent, line, overpass, straight_road
from shred_sim.events import Event
from shred_sim.scene.formats import read_scene
from shred_sim.scene.geometry import box_corners, rings_of, with_height
from shred_sim.scene.model import AgentType, Lane, LaneKind, RoadMap, Scene


def boxes(r, k, t):
    return shapely.polygons(box_corners(r.position[k, :, t, :2], r.heading[k, :, t], r.length[k], r.width[k]))


def test_collisions_match_shapely():
    r = Bench(read_scene("builtin:t-junction"), traffic=(30, 40, 10), worlds=4).random_steps(60)
    found = 0
    for k in range(4):
        for t in range(0, 61, 3):
            there = r.valid[k, :, t]
            shapes = boxes(r, k, t)[there]
            surely, possibly = (
                shapely.intersects(grown[:, None], grown).sum(axis=1) > 1
                for grown in (shapely.buffer(shapes, margin, join_style="mitre") for margin in (-1e-3, 1e-3))
            )
            flagged = (r.events[k, there, t] & Event.COLLISION) > 0
            if (there == r.valid[k, :, max(t - 1, 0)]).all():  # nobody left by an exit in this step
                assert (flagged >= surely).all() and (flagged <= possibly).all()
            found += surely.sum()
    assert found > 100


def test_off_road_matches_shapely_even_at_sharp_corners_and_thin_islands():
    area = shapely.Polygon([(-40, -12), (0, -12), (3, -3), (6, -12), (40, -12), (40, 12), (-40, 12)])
    area = shapely.orient_polygons(
        area.difference(shapely.box(-25, 2, -5, 2.4)).difference(shapely.Point(20, 3).buffer(2.5))
    )
    road = RoadMap(
        (Lane("a", LaneKind.STREET, line((-30, 8), (30, 8))),), tuple(with_height(ring) for ring in rings_of(area))
    )
    poses = np.random.default_rng(0).uniform((-42, -13, -180), (42, 13, 180), (1500, 3))
    r = Bench(Scene("lot", road), *(agent(*pose) for pose in poses.tolist())).rollouts
    corners = box_corners(r.position[0, :, 0, :2], r.heading[0, :, 0], r.length[0], r.width[0])
    beyond = shapely.distance(area, shapely.points(corners)).max(axis=1)
    clear = np.abs(beyond - 0.1) > 0.015  # edges are simplified by a centimetre
    assert 300 < (beyond > 0.1).sum() < 1200
    np.testing.assert_array_equal(((r.events[0, :, 0] & Event.OFF_ROAD) > 0)[clear], (beyond > 0.1)[clear])


@pytest.mark.parametrize(("y", "off"), [(-6.05, False), (-6.15, True)])
def test_a_corner_may_overhang_the_kerb_by_ten_centimetres(y, off):
    assert bool(Bench(straight_road(), agent(0, y)).rollouts.events[0, 0, 0] & Event.OFF_ROAD) == off


def test_a_pedestrian_on_the_pavement_is_not_off_road():
    assert not Bench(straight_road(), agent(0, 5, kind=AgentType.PEDESTRIAN)).rollouts.events.any()


def test_a_bridge_and_the_road_under_it_do_not_meet():
    bench = Bench(overpass(), agent(-30, -1.75, 0, 10), agent(0, -31.75, 90, 10))
    bench.step(times=60)
    r = bench.rollouts
    assert np.linalg.norm(r.position[0, 0, 30, :2] - r.position[0, 1, 30, :2]) < 0.1
    assert r.position[0, :, 30, 2] == pytest.approx([0.8, 7.8])
    assert not (r.events & (Event.COLLISION | Event.OFF_ROAD)).any()


def test_nobody_is_removed_or_moved_for_crashing():
    bench = Bench(straight_road(), agent(-50, -1.75, 0, 10), agent(-30, -1.75))
    bench.step(times=40)
    r = bench.rollouts
    assert (r.events[0, :, 20] & Event.COLLISION).all() and r.valid.all()
    assert r.position[0, 0, :, 0] == pytest.approx(-50 + np.arange(41), abs=1e-3)

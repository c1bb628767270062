"""Work out what a source leaves out: lane links, neighbours, road edges and the lanes of stop signs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import cKDTree
from shapely.geometry.base import BaseGeometry

from shred_sim.scene.edges import LEVEL_M, RoadEdges
from shred_sim.scene.geometry import cross, dot, leftward, polygons_of, resample, rings_of, tangents, unit, with_height
from shred_sim.scene.model import Lane, StopSign

NEIGHBOUR_SPAN_M = (1.6, 5.0)  # lateral distance between the centres of adjoining lanes


def link_lanes(lanes: Sequence[Lane]) -> list[Lane]:
    """Join each lane's end to the starts that are within a metre of it and point the same way."""
    usable = [i for i, lane in enumerate(lanes) if len(lane.points) > 1]
    if not usable:
        return list(lanes)
    starts = cKDTree([lanes[i].points[0] for i in usable])
    linked = list(lanes)
    for i in usable:
        end = lanes[i].points[-2:]
        near = [usable[k] for k in sorted(starts.query_ball_point(end[1], 1.0)) if usable[k] != i]
        ahead = [j for j in near if dot(unit(end[1] - end[0]), unit(lanes[j].points[1] - lanes[j].points[0])) > 0.6]
        gaps = {j: np.linalg.norm(lanes[j].points[0] - end[1]) for j in ahead}
        if np.linalg.norm(lanes[i].points[0] - end[1]) < 1.0:  # so short that the lanes which start with it are near
            ahead = [j for j in ahead if gaps[j] < np.linalg.norm(lanes[j].points[0] - lanes[i].points[0])]
        # A very short lane's successor also starts nearby, but it is not ours.
        nearest = min((gaps[j] for j in ahead), default=0.0)
        linked[i] = replace(lanes[i], successors=tuple(j for j in ahead if gaps[j] < nearest + 0.3))
    return linked


def find_neighbours(lanes: Sequence[Lane], road_edges: Sequence[np.ndarray]) -> list[Lane]:
    """Give each lane the lanes that run beside it the same way for 6 m or more with no road edge between."""
    lines = {i: resample(lane.points, 2.0) for i, lane in enumerate(lanes) if len(lane.points) > 1}
    if not lines:
        return list(lanes)
    points = np.concatenate(list(lines.values()))
    forward = np.concatenate([tangents(line) for line in lines.values()])
    owner = np.concatenate([np.full(len(line), i) for i, line in lines.items()])
    edges = RoadEdges(road_edges)
    sides = []
    for side in (1.0, -1.0):
        beside = adjoining(points, forward, side)
        clear = edges.free_run(points, side * leftward(forward), NEIGHBOUR_SPAN_M[1])
        found = (beside >= 0) & (clear > np.abs(cross(forward, points[beside] - points)))
        pairs, counts = np.unique(np.stack([owner[found], owner[beside[found]]], 1), axis=0, return_counts=True)
        sides.append(pairs[(counts >= 3) & (pairs[:, 0] != pairs[:, 1])])
    left, right = sides
    return [
        replace(lane, left=tuple(left[left[:, 0] == i, 1].tolist()), right=tuple(right[right[:, 0] == i, 1].tolist()))
        for i, lane in enumerate(lanes)
    ]


def adjoining(points: np.ndarray, forward: np.ndarray, side: float) -> np.ndarray:
    """For each lane point, the nearest point abreast on one side (+1 is left) that runs the same way, or -1."""
    beside = points[:, :2] + side * 3.2 * leftward(forward)
    near = cKDTree(points[:, :2]).query(beside, k=min(8, len(points)))[1].reshape(len(points), -1)
    offset = points[near] - points[:, None]
    lateral, ahead = side * cross(forward[:, None], offset), np.abs(dot(forward[:, None], offset))
    fits = (lateral > NEIGHBOUR_SPAN_M[0]) & (lateral < NEIGHBOUR_SPAN_M[1]) & (ahead < 1.6)
    fits &= (dot(forward[:, None], forward[near]) > 0.97) & (np.abs(offset[..., 2]) < LEVEL_M)
    pick = np.argmin(np.where(fits, lateral + ahead, np.inf), axis=1)
    return np.where(fits.any(axis=1), near[np.arange(len(points)), pick], -1)


def outline_road(drivable: BaseGeometry, lanes: Sequence[Lane]) -> list[np.ndarray]:
    """The outline of a drivable area as road edges, left open where lanes enter or leave the map."""
    reached = {j for lane in lanes for j in lane.successors}
    abreast = [(i, *lane.left, *lane.right) for i, lane in enumerate(lanes)]
    loose = [lanes[row[0]].points[-2:, :2] for row in abreast if not any(lanes[j].successors for j in row)]
    loose += [lanes[row[0]].points[1::-1, :2] for row in abreast if reached.isdisjoint(row)]
    ends = np.array([pair[1] for pair in loose]).reshape(-1, 2)
    outward = unit(np.array([pair[1] - pair[0] for pair in loose]).reshape(-1, 2))
    lane_points = np.concatenate([resample(lane.points, 2.0) for lane in lanes])
    heights = cKDTree(lane_points[:, :2])
    kept = []
    for ring in (ring for polygon in polygons_of(drivable.segmentize(2.0)) for ring in rings_of(polygon)):
        offset = ((ring[:-1] + ring[1:]) / 2)[:, None] - ends
        caps = (np.abs(dot(offset, outward)) < 2.0) & (np.abs(cross(outward, offset)) < 6.5)
        kept += [ring[k : k + 2] for k in np.flatnonzero(~caps.any(axis=1))]
    lines = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(kept), directed=True))
    outlines = [shapely.get_coordinates(line.simplify(0.01).segmentize(20.0)) for line in lines if line.length > 3.0]
    return [with_height(xy, lane_points[heights.query(xy)[1], 2]) for xy in outlines]


def place_stop_sign(position: np.ndarray, lanes: Sequence[Lane]) -> StopSign:
    """A stop sign governs the lanes that start nearest to it, within 8 m and facing its way."""
    usable = [i for i, lane in enumerate(lanes) if len(lane.points) > 1]
    starts = np.array([lanes[i].points[:2] for i in usable]).reshape(-1, 2, 3)
    offset = position - starts[:, 0]
    on_the_right = cross(unit(starts[:, 1] - starts[:, 0]), offset) < 0.5
    gaps = np.where(on_the_right, np.linalg.norm(offset, axis=1), np.inf)
    limit = min(8.0, gaps.min(initial=np.inf) + 0.5)
    return StopSign(position, tuple(usable[k] for k in np.flatnonzero(gaps <= limit)))

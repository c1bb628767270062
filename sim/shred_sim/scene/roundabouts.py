"""Roundabouts, found by their shape: round, one-way loops of public road that run the way traffic circulates."""

import numpy as np
import shapely

from shred_sim.scene.conflicts import LaneLines, components
from shred_sim.scene.geometry import dot, heading_of, wrap
from shred_sim.scene.model import LaneKind, RoadMap
from shred_sim.scene.polylines import ranks_within

_WIDEST_M, _LINK_M, _WIGGLE_RAD = 70.0, 15.0, 0.6  # its radius, and pieces that may be straight
_SAMPLE_M = 3.0
_LEAST_ROUNDNESS = 0.55  # its width over its length
_ONCOMING_M, _ONCOMING_COS = 4.5, -0.95


def on_roundabouts(road: RoadMap, lines: LaneLines, side: float) -> np.ndarray:
    """For each lane."""
    loop = _loops(road, lines, side)
    lanes = np.flatnonzero(loop >= 0)
    if not len(lanes):
        return loop >= 0
    counts = np.ceil(lines.lengths_m[lanes] / _SAMPLE_M).astype(int)
    owner, metres = np.repeat(lanes, counts), _SAMPLE_M * ranks_within(counts)
    points = lines.at(owner, metres)[:, :2]
    two_way = _beside_oncoming(points, lines.forward(owner, metres), lines)
    order = np.argsort(loop[owner], kind="stable")
    rings = np.split(order, np.flatnonzero(np.diff(loop[owner][order])) + 1)
    kept = [ring[0] for ring in rings if len(ring) > 2 and two_way[ring].mean() < 0.5 and _is_round(points[ring])]
    return np.isin(loop, loop[owner[kept]])


def _loops(road: RoadMap, lines: LaneLines, side: float) -> np.ndarray:
    """For each lane, the number of the closed loop that it is part of and that keeps bending inwards, or -1."""
    every, lengths = np.arange(len(road.lanes)), lines.lengths_m
    starts, ends = heading_of(lines.forward(every, 0.0)), heading_of(lines.forward(every, lengths))
    turn = side * wrap(ends - starts)
    bends = (turn * _WIDEST_M > lengths) | ((lengths < _LINK_M) & (turn > -_WIGGLE_RAD))
    bends &= np.array([lane.kind != LaneKind.ACCESS for lane in road.lanes])
    links = [(i, j) for i in np.flatnonzero(bends) for j in road.lanes[i].successors if bends[j]]
    before, after = np.array(links, int).reshape(-1, 2).T
    loop = components(len(turn), before, after, "strong")
    onward = (turn[before] + side * wrap(starts[after] - ends[before])) * (loop[before] == loop[after])
    return np.where(np.bincount(loop[before], onward, len(turn))[loop] > np.pi, loop, -1)


def _is_round(points: np.ndarray) -> bool:
    across, along = np.linalg.eigvalsh(np.cov(points.T))
    return bool(across > _LEAST_ROUNDNESS**2 * along)


def _beside_oncoming(points: np.ndarray, forward: np.ndarray, lines: LaneLines) -> np.ndarray:
    places = shapely.points(points)
    place, lane = lines.tree.query(places, "dwithin", _ONCOMING_M)
    other = lines.forward(lane, shapely.line_locate_point(lines.shapes[lane], places[place]))
    return np.bincount(place, dot(forward[place], other) < _ONCOMING_COS, len(points)) > 0

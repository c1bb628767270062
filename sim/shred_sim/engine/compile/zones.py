"""Closures and speed zones on the lane graph. A closure is also no longer road: its outline becomes a road edge."""

from collections.abc import Sequence

import numpy as np
import shapely

from shred_sim.engine.compile import graph
from shred_sim.engine.compile.clearance import CLEAR_REACH_M, clearances
from shred_sim.engine.compile.graph import xyz
from shred_sim.engine.compile.lane_ends import DEAD_END_ROOM_M
from shred_sim.engine.map_tables import NODE_SPACING_M, NodeFlag
from shred_sim.scene.edges import LEVEL_M, PIECE_M, RoadEdges
from shred_sim.scene.geometry import polygons_of, resample, rings_of, with_height
from shred_sim.scene.model import RoadMap, Zone
from shred_sim.scene.point_index import tree_of
from shred_sim.scene.polylines import Polylines

CLOSED_WITHIN_M = 1.0  # of a closure: half a car. Nodes are twice as far apart, so none slips through
_LANE_CHANGE_M = 110.0  # before a closure, for each lane change; `fit_m` gives a car as much
_BY_CLOSURE_M = 40.0
_NOTICE_S = 8.0  # before that, in which drivers look for a gap
_FURTHER_M, _UNCLOSED_M, _MOST_LANES = 20.0, 2000.0, 8
_DECIMALS = 6  # to which the ends of edges must agree, for them to be joined


def limit_speeds(nodes: np.ndarray, owner: np.ndarray, zones: Sequence[Zone]) -> None:
    for zone in zones:
        inside = points_in_zone(nodes["xy"], owner, zone, 0.0)
        nodes["limit_mps"][inside] = zone.limit_mps
        nodes["flags"][inside] &= ~NodeFlag.ASSUMED_LIMIT


def close_lanes(nodes: np.ndarray, owner: np.ndarray, closures: Sequence[Zone], edges: RoadEdges) -> None:
    """Nobody has room in a closure, so a lane that leads into one is a dead end. `edges` run round the closures."""
    if not closures:
        return
    closed = np.zeros(len(nodes), bool)
    for zone in closures:
        closed[points_in_zone(nodes["xy"], owner, zone, CLOSED_WITHIN_M)] = True
    following, beside = nodes["successors"], nodes["beside"]
    last = (following[:, 0] >= 0) & (closed[following] | (following < 0)).all(axis=1)
    nodes["room_m"][last] = np.minimum(nodes["room_m"][last], DEAD_END_ROOM_M)
    nodes["room_m"][closed] = 0.0
    beside[closed[beside] | closed[:, None]] = -1
    _lead_round(nodes, closed)
    reach = shapely.union_all([zone.area for zone in closures]).buffer(_BY_CLOSURE_M)
    near = np.flatnonzero(shapely.contains_xy(reach, nodes["xy"]) & ~closed)
    graph.add_flag(nodes, near, NodeFlag.BY_CLOSURE)
    nodes["clear_m"][near] = clearances(xyz(nodes[near]), nodes["forward"][near], edges)


def _lead_round(nodes: np.ndarray, closed: np.ndarray) -> None:
    """Flags the lanes that can be left before they close, and lets traffic out of them but not into them."""
    start, end, metres = graph.steps(nodes)
    only_way = nodes["successors"][start, 1] < 0
    left_m = graph.cost_to_reach(len(nodes), start[only_way], end[only_way], metres[only_way], np.flatnonzero(closed))
    left_m = np.minimum(left_m, _UNCLOSED_M)
    own, side = np.nonzero(nodes["beside"] >= 0)
    other, bike = nodes["beside"][own, side], graph.flagged(nodes, NodeFlag.BIKE)
    usable, gain_m = bike[own] | ~bike[other], left_m[other] - left_m[own]
    changes = np.where(left_m < _UNCLOSED_M, np.inf, 0.0)  # of lane, to get to one that goes further
    changes[own[usable & (gain_m > _FURTHER_M)]] = 1
    alike = usable & (np.abs(gain_m) <= _FURTHER_M)
    graph.spread_least(changes, own[alike], other[alike], np.ones(alike.sum()), _MOST_LANES)
    last_m = _LANE_CHANGE_M * np.where(np.isfinite(changes), changes, 0.0)
    closing = (last_m > 0) & (left_m < last_m + _NOTICE_S * nodes["limit_mps"])
    graph.add_flag(nodes, closing, NodeFlag.CLOSING)
    graph.add_flag(nodes, left_m < last_m, NodeFlag.MUST_LEAVE)
    helps = (gain_m > _FURTHER_M) | (alike & (changes[other] < changes[own]))
    futile = (closing[own] | closing[other]) & ~helps
    nodes["beside"][own[futile], side[futile]] = -1


def points_in_zone(xy: np.ndarray, owner: np.ndarray, zone: Zone, margin_m: float) -> np.ndarray:
    """The rows of those that lie in it. `owner` has each one's lane."""
    own = np.flatnonzero(np.isin(owner, zone.lanes))
    return own[shapely.dwithin(zone.area, shapely.points(xy[own]), margin_m)]


def edges_round_closures(road: RoadMap) -> list[np.ndarray]:
    """The road edges, without their stretches inside closures, and with the closures' outlines across the road."""
    edges = [edge for edge in road.road_edges if len(edge) > 1]
    boxes = shapely.bounds(Polylines.of(edges).linestrings()).reshape(-1, 4)
    for zone in road.closures:
        low, high = np.reshape(zone.area.bounds, (2, 2)) + np.array([[-1], [1]]) * 2 * CLEAR_REACH_M
        is_near = (boxes[:, :2] < high).all(axis=1) & (boxes[:, 2:] > low).all(axis=1)
        cut = _cut(road, zone, [edge for edge, near in zip(edges, is_near, strict=True) if near])
        edges = [edge for edge, near in zip(edges, is_near, strict=True) if not near] + cut
        boxes = np.concatenate([boxes[~is_near], shapely.bounds(Polylines.of(cut).linestrings()).reshape(-1, 4)])
    return [edge.round(_DECIMALS) for edge in edges]


def _cut(road: RoadMap, zone: Zone, edges: list[np.ndarray]) -> list[np.ndarray]:
    lanes = np.concatenate([resample(road.lanes[lane].points, NODE_SPACING_M) for lane in zone.lanes])
    tree, kept, crossing = tree_of(lanes[:, :2]), [], []

    def ground(points: np.ndarray) -> np.ndarray:
        return np.asarray(lanes[tree.query(points[:, :2])[1], 2])

    for edge in edges:
        line = shapely.LineString(edge)
        inside = shapely.get_coordinates(line & zone.area, include_z=True)
        if (np.abs(inside[:, 2] - ground(inside)) < LEVEL_M).any():
            kept += _lines(line - zone.area)
            crossing.append(line)
        else:
            kept.append(edge)
    before, kerbs = RoadEdges(edges), shapely.MultiLineString(crossing)
    for ring in (ring for part in polygons_of(zone.area) for ring in rings_of(part)):
        for piece in _lines(shapely.force_2d(shapely.LineString(ring[::-1]) - kerbs)):  # with the road on its left
            piece = shapely.get_coordinates(shapely.LineString(piece[:, :2]).segmentize(PIECE_M))
            middle = (piece[:-1] + piece[1:]) / 2
            if np.median(before.distance(with_height(middle, ground(middle)))) < 0:
                kept.append(with_height(piece, ground(piece)))
    return kept


def _lines(geometry: shapely.Geometry) -> list[np.ndarray]:
    parts = shapely.get_parts(geometry)
    return Polylines.of_geometries(parts[shapely.length(parts) > 0], include_z=True).split()

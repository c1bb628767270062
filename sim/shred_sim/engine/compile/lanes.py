"""The lane graph as nodes 2 m apart, moved clear of the kerb and marked with what fits where."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from shred_sim.engine.compile import graph, lane_ends, zones
from shred_sim.engine.compile.chains import chain_lanes
from shred_sim.engine.compile.clearance import fit_between_kerbs
from shred_sim.engine.compile.graph import xyz
from shred_sim.engine.map_tables import LEFT, RIGHT, NodeFlag
from shred_sim.scene.derive import adjoining
from shred_sim.scene.edges import LEVEL_M, RoadEdges
from shred_sim.scene.geometry import cross, dot, leftward
from shred_sim.scene.model import Lane, RoadMap
from shred_sim.scene.point_index import inside_any, tree_of

START_BRAKING_MPS2 = 1.5
_START_REACH_NODES = 100
_BIKE_ROOM_M = 2.1


def lane_nodes(
    road: RoadMap, kerbs: RoadEdges, edges: RoadEdges, crosswalks: np.ndarray, cropped: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The node table, and the lane that each node belongs to, in rising order.

    `kerbs` are the map's own edges, and `edges` also run round its closures. See `mark_ends` for `cropped`.
    """
    nodes, owner = chain_lanes(road.lanes)
    lane_ends.cut_where_unmapped(nodes, fit_between_kerbs(nodes, kerbs))
    tree = tree_of(nodes["xy"])
    lane_ends.mark_ends(nodes, tree, kerbs, cropped)
    bike = graph.flagged(nodes, NodeFlag.BIKE)
    nodes["room_m"][bike] = np.minimum(nodes["room_m"][bike], _BIKE_ROOM_M)
    _link_sideways(nodes, owner, road.lanes)
    zones.limit_speeds(nodes, owner, road.speed_zones)
    zones.close_lanes(nodes, owner, road.closures, edges)
    _mark_surroundings(nodes, tree)
    graph.add_flag(nodes, inside_any(crosswalks, nodes["xy"]), NodeFlag.CROSSWALK)
    graph.spread_fit(nodes, lane_ends.mark_traps(nodes))
    return nodes, owner


def spread_start_speed(nodes: np.ndarray) -> None:
    """Fill `start_mps`: slow enough to brake gently for every bend, stop line and dead end ahead."""
    start, end, metres = graph.steps(nodes)
    squared = np.minimum(nodes["limit_mps"], nodes["bend_mps"]) ** 2
    squared[(nodes["control"] >= 0) | (nodes["room_m"] == lane_ends.DEAD_END_ROOM_M)] = -4.0 * 2 * START_BRAKING_MPS2
    graph.spread_least(squared, start, end, 2 * START_BRAKING_MPS2 * metres, _START_REACH_NODES)
    nodes["start_mps"] = np.sqrt(np.maximum(squared, 0))


def _link_sideways(nodes: np.ndarray, owner: np.ndarray, lanes: Sequence[Lane]) -> None:
    if not any(lane.left or lane.right for lane in lanes):
        return
    points, forward = xyz(nodes), nodes["forward"]
    for side, sign, name in ((LEFT, 1.0, "left"), (RIGHT, -1.0, "right")):
        own = np.flatnonzero(np.array([bool(getattr(lane, name)) for lane in lanes])[owner])
        beside = adjoining(points, forward, sign, own)
        declared = [i * len(lanes) + j for i, lane in enumerate(lanes) for j in getattr(lane, name)]
        usable = (beside >= 0) & np.isin(owner[own] * len(lanes) + owner[beside], declared)
        usable &= nodes["clear_m"][own, side] > np.abs(cross(forward[own], points[beside] - points[own]))
        nodes["beside"][own, side] = np.where(usable & (nodes["successors"][beside, 0] >= 0), beside, -1)


def _mark_surroundings(nodes: np.ndarray, tree: cKDTree) -> None:
    forward, z = np.ascontiguousarray(nodes["forward"]), nodes["z"].copy()
    a, b = tree.query_pairs(1.8, output_type="ndarray").T
    crossing = np.abs(cross(forward.take(a, axis=0), forward.take(b, axis=0))) > 0.45
    crossing &= np.abs(z[a] - z[b]) < LEVEL_M
    in_junction = np.bincount(np.concatenate([a[crossing], b[crossing]]), minlength=len(nodes)) > 0
    graph.add_flag(nodes, in_junction, NodeFlag.JUNCTION)
    gap, other = tree.query(nodes["xy"] + 3.4 * leftward(forward), distance_upper_bound=2.2)
    opposed = np.isfinite(gap) & (dot(forward.take(other, axis=0, mode="clip"), forward) < -0.9)
    graph.add_flag(nodes, opposed & (nodes["clear_m"][:, LEFT] > 3.5), NodeFlag.ONCOMING)

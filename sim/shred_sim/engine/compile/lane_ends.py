"""Where lanes end. At the map's border that is an exit; anywhere else it is a dead end, which routes keep out of."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from shred_sim.engine.agent_types import TRAITS
from shred_sim.engine.compile import graph
from shred_sim.engine.compile.graph import flagged, xyz
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.scene.edges import LEVEL_M, RoadEdges
from shred_sim.scene.geometry import dot, heading_of
from shred_sim.scene.model import AgentType
from shred_sim.scene.point_index import tree_of

DEAD_END_ROOM_M = 2.4
_NO_WAY_OUT_FIT_M = 1.9  # so that cyclists keep out too
_LEAST_LOOP_NODES = 8
_WALL_M = 8.0  # a road edge this near ahead closes the road
_RAGGED_M = 30.0  # by which the lanes of one road may end apart at the border
_ALONGSIDE_M, _ALONGSIDE_COS, _ALONGSIDE_NODES = 5.0, 0.8, 16
_LOOKOUT_M, _LOOKOUT_WIDTH_M = 400.0, 6.0  # an end with a road this far straight ahead of it is inside the map
_AROUND_M, _AROUND_STRIDE = 1000.0, 3  # and so is one with roads all round it, within this,
_OPEN_SECTOR_RAD = np.radians(50.0)  # that leave no gap this wide


def cut_where_unmapped(nodes: np.ndarray, unmapped: np.ndarray) -> None:
    """Past the loose end of an edge, the map cannot say where the road is: lanes end where they seem to leave it."""
    following = nodes["successors"]
    following[(following[:, 0] >= 0) & (following[:, 1] < 0) & unmapped[following[:, 0]] & ~unmapped] = -1


def mark_ends(nodes: np.ndarray, tree: cKDTree, edges: RoadEdges, cropped: bool) -> None:
    """A map that was `cropped` round a log is ragged, so that any open end of it may be its border."""
    is_last = nodes["successors"][:, 0] < 0
    last = np.flatnonzero(is_last)
    ends = nodes[last]
    closed = edges.free_run(xyz(ends), ends["forward"], _WALL_M) < _WALL_M
    if len(last) and not cropped:
        goes_on = graph.metres_to(nodes, is_last, _RAGGED_M) > _RAGGED_M
        closed |= _beside_any(ends, nodes, tree, goes_on)
        closed |= _faces_a_road(ends, tree) & ~flagged(ends, NodeFlag.FREEWAY)  # no motorway is a cul-de-sac
    graph.add_flag(nodes, last[~closed], NodeFlag.EXIT)
    nodes["room_m"][last[closed]] = np.minimum(ends["room_m"][closed], DEAD_END_ROOM_M)


def _beside_any(ends: np.ndarray, nodes: np.ndarray, tree: cKDTree, among: np.ndarray) -> np.ndarray:
    """Whether one of those nodes is next to each end, on a lane for the same traffic that runs the same way."""
    gap, near = tree.query(ends["xy"], k=range(1, min(_ALONGSIDE_NODES, len(nodes)) + 1))
    others = nodes[near]
    alongside = (gap < _ALONGSIDE_M) & (dot(others["forward"], ends["forward"][:, None]) > _ALONGSIDE_COS)
    alongside &= np.abs(others["z"] - ends["z"][:, None]) < LEVEL_M
    alongside &= ~flagged(others, NodeFlag.BIKE) | flagged(ends, NodeFlag.BIKE)[:, None]
    return np.asarray((alongside & among[near]).any(axis=1))


def _faces_a_road(ends: np.ndarray, tree: cKDTree) -> np.ndarray:
    ahead_m = np.arange(_RAGGED_M + _LOOKOUT_WIDTH_M, _LOOKOUT_M, _LOOKOUT_WIDTH_M)[:, None]
    places = ends["xy"][:, None] + ahead_m * ends["forward"][:, None]
    return np.asarray(np.isfinite(tree.query(places, distance_upper_bound=_LOOKOUT_WIDTH_M)[0]).any(axis=1))


def _border_exits(nodes: np.ndarray) -> np.ndarray:
    """A lane that is cut off with roads all round it is still an exit, but no way out that a route should choose."""
    at_border = flagged(nodes, NodeFlag.EXIT)
    places = np.ascontiguousarray(nodes["xy"][::_AROUND_STRIDE])
    tree = tree_of(places)
    for node in np.flatnonzero(at_border & ~flagged(nodes, NodeFlag.FREEWAY)):
        offsets = places[tree.query_ball_point(nodes["xy"][node], _AROUND_M)] - nodes["xy"][node]
        bearings = np.sort(heading_of(offsets[dot(offsets, offsets) > _RAGGED_M**2]))
        if len(bearings):
            at_border[node] = np.diff(bearings, append=bearings[0] + 2 * np.pi).max() > _OPEN_SECTOR_RAD
    return at_border


def mark_traps(nodes: np.ndarray) -> np.ndarray:
    """Flags the nodes from which a car cannot drive on, or to the border. Returns the room, lessened on the ways in."""
    room_m, exits = nodes["room_m"].copy(), _border_exits(nodes)
    start, end = graph.links_of(nodes)
    changing, side = np.nonzero((nodes["beside"] >= 0) & ~flagged(nodes, NodeFlag.JUNCTION)[:, None])
    after_change = nodes["successors"][nodes["beside"][changing, side], 0]
    links = np.append(start, changing[after_change >= 0]), np.append(end, after_change[after_change >= 0])
    for kind, fit_m in ((AgentType.VEHICLE, DEAD_END_ROOM_M), (AgentType.CYCLIST, _NO_WAY_OUT_FIT_M)):
        is_open = nodes["room_m"] >= TRAITS[kind].least_room_m
        trapped = is_open & ~_way_out(exits, is_open, *links)
        mouths = end[trapped[end] & is_open[start] & ~trapped[start]]
        room_m[mouths] = np.minimum(room_m[mouths], fit_m)
        if kind == AgentType.VEHICLE:
            graph.add_flag(nodes, trapped, NodeFlag.TRAPPED)
        if is_open.all() and not trapped.any():
            break
    return room_m


def _way_out(exits: np.ndarray, is_open: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Which nodes lead to an exit or round a loop."""
    kept = np.flatnonzero(is_open[start] & is_open[end])
    start, end, count = start[kept], end[kept], len(exits)
    part = connected_components(coo_array((np.ones(len(kept)), (start, end)), (count, count)), connection="strong")[1]
    looping = np.bincount(part) >= _LEAST_LOOP_NODES
    free = is_open & (looping[part] | exits)
    rest = ~free[start]
    goals = np.flatnonzero(free & (np.bincount(end[rest], minlength=count) > 0))
    return np.asarray(
        free | np.isfinite(graph.cost_to_reach(count, start[rest], end[rest], np.ones(rest.sum()), goals))
    )

"""The room between lanes and road edges: how far the kerbs are, which vehicles fit, and a nudge where needed."""

import numpy as np

from shred_sim.engine.compile import graph
from shred_sim.engine.compile.graph import xyz
from shred_sim.engine.map_tables import LEFT, OFF_ROAD_M, RIGHT, NodeFlag
from shred_sim.scene.edges import LEVEL_M, PIECE_M, RoadEdges
from shred_sim.scene.geometry import box_corners, heading_of, leftward
from shred_sim.scene.point_index import PointIndex

CLEAR_REACH_M = 8.0
_GAUGES_M = ((9.0, 2.6), (7.0, 2.4), (5.4, 2.2), (4.2, 1.8), (2.0, 0.7))  # length and width, largest first
_CAR, _BICYCLE = 2, 4  # of the gauges
_KERB_MARGIN_M = 0.25
_NUDGES_M = (0.0, 0.25, -0.25, 0.5, -0.5, 0.8, -0.8, 1.2, -1.2)
_NUDGE_FADE_M, _NUDGE_FADE_NODES = 0.15, 8  # a node
_MARGINS_M = [_KERB_MARGIN_M if k in (_CAR, _BICYCLE) else OFF_ROAD_M for k in range(len(_GAUGES_M))]
# (gauges, 2): with no edge this near, ahead and aside, a gauge fits and needs no nudge.
_AMPLE_M = np.array(_GAUGES_M) / 2 + np.array(_MARGINS_M)[:, None]


def fit_between_kerbs(nodes: np.ndarray, edges: RoadEdges) -> np.ndarray:
    """Nudges the nodes, and fills `clear_m` and `room_m`. Returns those that leave the road where it is not mapped."""
    points, forward = xyz(nodes), nodes["forward"].copy()
    nodes["clear_m"], ample = _survey(points, forward, edges)
    moved = _move_off_kerbs(nodes, ample, edges)
    points[moved, :2] = nodes["xy"][moved]
    nodes["clear_m"][moved], ample[:, moved] = _survey(points[moved], forward[moved], edges)
    doubtful = np.flatnonzero(~ample[0])
    distance, loose = edges.probe(points[doubtful])
    tight = doubtful[distance > -4.0]
    for k, gauge in enumerate(_GAUGES_M):
        smaller = _GAUGES_M[k + 1][0] if k + 1 < len(_GAUGES_M) else 0.0
        ruled_out = nodes["room_m"][tight] <= smaller  # by the bend alone
        is_tried = ~ruled_out & ~ample[k, tight]
        tried = tight[is_tried]
        ruled_out[is_tried] = _overhang(edges, points[tried], forward[tried], gauge) > -OFF_ROAD_M
        tight = tight[ruled_out]
        nodes["room_m"][tight] = np.minimum(nodes["room_m"][tight], smaller)
    unmapped = np.zeros(len(nodes), bool)
    unmapped[doubtful] = (nodes["room_m"][doubtful] < _GAUGES_M[_CAR][0]) & loose & (distance > -2.5)
    return unmapped


def clearances(points: np.ndarray, forward: np.ndarray, edges: RoadEdges) -> np.ndarray:
    """(n, 2) metres to the edge on each side."""
    return _survey(points, forward, edges)[0]


def _survey(points: np.ndarray, forward: np.ndarray, edges: RoadEdges) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) metres to the edge on each side, and (gauges, n) where there is plainly room, as on most of a map.

    That takes a kerb abreast with the road on this side of it, no edge nearby, and only closed rings around:
    beyond the end of an open edge, the side that a place is on can change anywhere.
    """
    clear, cramped = np.full(2 * len(points), CLEAR_REACH_M), np.zeros((len(_GAUGES_M), len(points)), bool)
    wrong_side = clear.copy()
    x, y, z, cos, sin = (np.ascontiguousarray(column) for column in (*points.T, *forward.T))
    (edge_x, edge_y, edge_z), (dx, dy, _) = edges.start.T.copy(), edges.along.T.copy()
    low, high = np.minimum(edges.start, edges.end)[:, :2], np.maximum(edges.start, edges.end)[:, :2]
    reach_m = np.where(edges.in_ring, CLEAR_REACH_M, CLEAR_REACH_M + PIECE_M)[:, None]
    for edge, node in PointIndex(points).in_boxes(low - reach_m, high + reach_m):
        cramped[:, node[~edges.in_ring[edge]]] = True
        east, north, c, s = edge_x[edge] - x[node], edge_y[edge] - y[node], cos[node], sin[node]
        run_x, run_y = dx[edge], dy[edge]
        ahead, left = east * c + north * s, north * c - east * s
        run, rise = run_x * c + run_y * s, run_y * c - run_x * s
        off_m = np.abs(2 * ahead + run) - np.abs(run)
        aside_m = np.abs(2 * left + rise) - np.abs(rise)
        k = np.flatnonzero((off_m < 2 * _AMPLE_M[0, 0]) & (aside_m < 2 * _AMPLE_M[0, 1]))
        gauge, pair = np.nonzero(_enters_gauges(ahead[k], left[k], run[k], rise[k]))
        cramped[gauge, node[k[pair]]] = True
        k = np.flatnonzero(off_m <= 1e-9)
        k = k[(np.abs(run[k]) > 1e-9) & (np.abs(edge_z[edge[k]] - z[node[k]]) < LEVEL_M)]
        abreast = left[k] - ahead[k] * rise[k] / run[k]
        place, behind = 2 * node[k] + np.where(abreast > 0, LEFT, RIGHT), abreast * run[k] > 0
        np.minimum.at(clear, place, np.abs(abreast))
        np.minimum.at(wrong_side, place[behind], np.abs(abreast[behind]))
    seen = (clear < CLEAR_REACH_M).reshape(-1, 2)
    ample = ~cramped & ~(seen & (wrong_side <= clear).reshape(-1, 2)).any(axis=1)
    unseen = np.flatnonzero(ample[_BICYCLE] & ~seen.any(axis=1))
    ample[:, unseen] &= edges.distance(points[unseen]) < 0
    return clear.reshape(-1, 2), ample


def _enters_gauges(ahead: np.ndarray, left: np.ndarray, run: np.ndarray, rise: np.ndarray) -> np.ndarray:
    """(gauges, n): whether a segment, with this start and extent in a node's frame, comes within their ample room."""
    half_length, half_width = _AMPLE_M.T[..., None]
    enters = np.abs(ahead + run / 2) - np.abs(run) / 2 < half_length
    enters &= np.abs(left + rise / 2) - np.abs(rise) / 2 < half_width
    return np.asarray(
        enters & (np.abs(ahead * rise - left * run) <= half_length * np.abs(rise) + half_width * np.abs(run))
    )


def _overhang(edges: RoadEdges, points: np.ndarray, forward: np.ndarray, gauge: tuple[float, float]) -> np.ndarray:
    """How far the worst corner of a box at each pose is beyond the road edge."""
    length, width = (np.full(len(points), size) for size in gauge)
    corners = box_corners(points[:, :2], heading_of(forward), length, width).reshape(-1, 2)
    return edges.distance(np.column_stack([corners, np.repeat(points[:, 2], 4)])).reshape(-1, 4).max(axis=1)


def _move_off_kerbs(nodes: np.ndarray, ample: np.ndarray, edges: RoadEdges) -> np.ndarray:
    """Real centre lines sometimes pass nearer a kerb than half a car. Bend them away, smoothly. Returns who moved."""
    shift, bike = np.zeros(len(nodes)), graph.flagged(nodes, NodeFlag.BIKE)
    for gauge, group, kerb_within_m in ((_CAR, ~bike, 2.5), (_BICYCLE, bike, 1.2)):
        near = np.flatnonzero(group & ~ample[gauge])
        near = near[edges.distance(xyz(nodes.take(near))) > -kerb_within_m]
        best = np.full(len(near), np.inf)
        for amount in _NUDGES_M:
            moved, forward = xyz(nodes.take(near)), nodes["forward"][near]
            moved[:, :2] += amount * leftward(forward)
            overhang = _overhang(edges, moved, forward, _GAUGES_M[gauge])
            better = overhang < best - 0.1
            shift[near[better]], best[better] = amount, overhang[better]
            near, best = near[best > -_KERB_MARGIN_M], best[best > -_KERB_MARGIN_M]
    start, end = graph.links_of(nodes)
    fade = np.full(len(start), _NUDGE_FADE_M)
    less_left, less_right = np.minimum(-shift, 0), np.minimum(shift, 0)
    for side in (side for side in (less_left, less_right) if side.any()):
        for _ in range(_NUDGE_FADE_NODES):
            graph.spread_least(side, start, end, fade, 1)
            graph.spread_least(side, end, start, fade, 1)
    moved = np.flatnonzero(less_right != less_left)
    nodes["xy"][moved] += (less_right - less_left)[moved, None] * leftward(nodes["forward"][moved])
    return moved

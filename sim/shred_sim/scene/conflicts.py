"""Where paths meet: the stretches over which two lanes cross or merge, and those on which a lane passes a crosswalk."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import dot, unit
from shred_sim.scene.model import Lane, LaneKind, RoadMap
from shred_sim.scene.polylines import Polylines, ranks_within

_STEP_M = 1.0
_CAR_HALF_WIDTH_M, _BIKE_HALF_WIDTH_M = 1.2, 0.5  # with a margin: a stretch lasts while centres are nearer than two
_TOUCHING_SHARE = 0.7  # of that, which they must come within; narrow lanes side by side do not
_PARALLEL_COS, _SAME_WAY_COS, _ABREAST_M = 0.9, 0.5, 0.75
_BREAK_M = 3.0  # between two stretches of one pair of lanes
_LONGEST_HEAD_ON_M = 12.0  # more than this is one lane that is driven both ways
_IN_LINE_COS = 0.98
_SHORT_LINK_M = 5.0
_ONE_POINT_M = 0.5
_QUICKLY_SAMPLED_M = 30.0  # shorter lanes are compared point by point, without first measuring their gap
_JOINS_WITHIN_M = 15.0  # of their ends, lanes that merge lead into one


@dataclass(frozen=True, eq=False)
class Conflicts:
    """N places at which two lanes cross or merge."""

    lanes: np.ndarray  # (N, 2)
    spans_m: np.ndarray  # (N, 2, 2): along each of the two, where its users come into the other's way and leave it
    points: np.ndarray  # (N, 3) where they are nearest
    merges: np.ndarray  # (N,)

    def __len__(self) -> int:
        return len(self.lanes)


@dataclass(frozen=True, eq=False)
class Crossings:
    """N places at which a lane passes over a crosswalk."""

    lanes: np.ndarray  # (N,)
    crosswalks: np.ndarray  # (N,)
    spans_m: np.ndarray  # (N, 2) along the lane
    points: np.ndarray  # (N, 3) the middle of that

    def __len__(self) -> int:
        return len(self.lanes)


class LaneLines:
    """Looks up many places on lanes at once. A lane may have no points, and one without length has no shape."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        self._lines = Polylines.of([lane.points if len(lane.points) else np.zeros((1, 3)) for lane in lanes])
        self.lengths_m = self._lines.lengths_m
        self.shapes = np.full(len(lanes), None, object)
        self.shapes[self.lengths_m > 0] = self._lines.picked(self.lengths_m > 0).linestrings()
        self.tree = shapely.STRtree(self.shapes)

    def at(self, lanes: np.ndarray, metres: np.ndarray | float) -> np.ndarray:
        lanes, along = np.broadcast_arrays(lanes, metres)
        return self._lines.points_at(lanes.ravel(), along.ravel()).reshape(*lanes.shape, 3)

    def forward(self, lanes: np.ndarray, metres: np.ndarray | float) -> np.ndarray:
        return unit((self.at(lanes, metres + _STEP_M) - self.at(lanes, metres - _STEP_M))[..., :2])


def components(count: int, start: np.ndarray, end: np.ndarray, connection: str) -> np.ndarray:
    """The number of each node's component in a graph with these links."""
    links = coo_array((np.ones(len(start)), (start, end)), shape=(count, count))
    return np.asarray(connected_components(links, connection=connection)[1])


def find_conflicts(lanes: Sequence[Lane], lines: LaneLines) -> Conflicts:
    candidates = _unlinked_pairs(lanes, lines)
    used = np.unique(candidates)
    counts = np.maximum(np.round(lines.lengths_m[used] / _STEP_M), 1).astype(int)
    owner = np.repeat(used, counts)
    along = (ranks_within(counts) + 0.5) * np.repeat(lines.lengths_m[used] / counts, counts)
    points, forward = lines.at(owner, along), lines.forward(owner, along)
    half = np.array([_BIKE_HALF_WIDTH_M if a.kind == LaneKind.BIKE else _CAR_HALF_WIDTH_M for a in lanes])[owner]

    a, b, cos, apart = _in_each_others_way(points, forward, half, owner)
    pair = owner[a] * len(lanes) + owner[b]
    kept = np.flatnonzero(np.isin(pair, candidates @ (len(lanes), 1)))
    if not len(kept):
        return Conflicts(np.zeros((0, 2), int), np.zeros((0, 2, 2)), np.zeros((0, 3)), np.zeros(0, bool))
    order = kept[np.lexsort((a[kept], pair[kept]))]
    a, b, cos, pair, apart = a[order], b[order], cos[order], pair[order], apart[order]

    begins = np.append(True, (np.diff(pair) != 0) | (np.diff(along[a]) > _BREAK_M))
    first, stretch = np.flatnonzero(begins), np.cumsum(begins) - 1
    least = np.flatnonzero(apart == np.minimum.reduceat(apart, first)[stretch])
    nearest = least[np.searchsorted(least, first)]
    both, on_both = owner[np.stack([a[first], b[first]], axis=1)], along[np.stack([a, b], axis=1)]
    spans = np.stack([np.minimum.reduceat(on_both, first), np.maximum.reduceat(on_both, first)], axis=-1)
    spans = np.clip(spans + np.array([-0.5, 0.5]) * _STEP_M, 0.0, lines.lengths_m[both][..., None])
    merges, forks = _merges_and_forks(lanes, lines, both, spans, on_both[nearest], cos[nearest] > _SAME_WAY_COS)
    two_way = (cos[nearest] < -_PARALLEL_COS) & (np.ptp(spans[:, 0], axis=1) > _LONGEST_HEAD_ON_M)
    at_ends = (spans[..., 0] < _STEP_M) | (spans[..., 1] > lines.lengths_m[both] - _STEP_M)
    two_way |= (np.maximum.reduceat(cos, first) < -_IN_LINE_COS) & at_ends.all(axis=1)  # where such a lane is cut
    real = (apart[nearest] < _TOUCHING_SHARE) & ~forks & ~two_way
    return Conflicts(both[real], spans[real], (points[a[nearest]] + points[b[nearest]])[real] / 2, merges[real])


def _in_each_others_way(
    points: np.ndarray, forward: np.ndarray, half_m: np.ndarray, owner: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Pairs of points on different lanes, the cosine between them, and their gap as a share of the room they need."""
    pairs = cKDTree(points[:, :2]).query_pairs(2 * _CAR_HALF_WIDTH_M, output_type="ndarray")
    a, b = pairs.compress(owner[pairs[:, 0]] != owner[pairs[:, 1]], axis=0).T.copy()
    offset, facing = points.take(b, axis=0) - points.take(a, axis=0), forward.take(a, axis=0)
    cos, apart = dot(facing, forward.take(b, axis=0)), np.hypot(offset[:, 0], offset[:, 1]) / (half_m[a] + half_m[b])
    kept = (apart < 1.0) & (np.abs(offset[:, 2]) < LEVEL_M)
    kept &= (cos < _PARALLEL_COS) | (np.abs(dot(offset, facing)) < _ABREAST_M)
    return a[kept], b[kept], cos[kept], apart[kept]


def _merges_and_forks(
    lanes: Sequence[Lane],
    lines: LaneLines,
    pairs: np.ndarray,
    spans: np.ndarray,
    nearest: np.ndarray,
    same_way: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Which stretches are which. `nearest` is how far along each of the two lanes they come nearest."""
    at_start, to_end = spans[..., 0] < _STEP_M, spans[..., 1] > lines.lengths_m[pairs] - _STEP_M
    open_end = np.array([not lane.successors for lane in lanes])[pairs] & to_end
    stub = open_end & (lines.lengths_m[pairs] < _SHORT_LINK_M)
    parting = (at_start & (stub | (nearest < spans.mean(axis=-1)))).any(axis=1)
    starts = lines.at(pairs, 0.0)
    one_start = same_way & (np.linalg.norm(starts[:, 0] - starts[:, 1], axis=1) < _ONE_POINT_M)  # a crop cuts links
    onward = _links(lanes)
    split = (one_start | _share_a_link(onward.T.tocsr(), pairs)) & at_start.all(axis=1)
    merges = _share_a_link(onward, pairs) & to_end.all(axis=1)
    for k in np.flatnonzero(same_way & to_end.any(axis=1) & ~parting & ~split & ~merges).tolist():
        first, second = (_just_ahead(lanes, lines, lane) for lane in pairs[k].tolist())
        merges[k] = not first.isdisjoint(second) or open_end[k].any()
    return merges, (split | (same_way & parting)) & ~merges


def _just_ahead(lanes: Sequence[Lane], lines: LaneLines, lane: int) -> set[int]:
    """The lane, and those that start soon after its end."""
    found, waiting = {lane}, [(lane, 0.0)]
    for last, past_m in waiting:
        onward = set(lanes[last].successors) - found if past_m < _JOINS_WITHIN_M else set()
        found |= onward
        waiting += [(j, past_m + lines.lengths_m[j]) for j in sorted(onward)]
    return found


def _links(lanes: Sequence[Lane]) -> csr_array:
    """(lanes, lanes): 1 where the second follows the first."""
    following = np.array([j for lane in lanes for j in lane.successors], int)
    rows = np.cumsum([0, *(len(lane.successors) for lane in lanes)])
    return csr_array((np.ones(len(following)), following, rows), shape=(len(lanes), len(lanes)))


def _share_a_link(links: csr_array, pairs: np.ndarray) -> np.ndarray:
    return np.asarray(links[pairs[:, 0]].multiply(links[pairs[:, 1]]).sum(axis=1) > 0)


def _unlinked_pairs(lanes: Sequence[Lane], lines: LaneLines) -> np.ndarray:
    """(n, 2), the lower number first: lanes that may come near each other, neither of which leads on to the other."""
    reach_m = 2 * _CAR_HALF_WIDTH_M * _TOUCHING_SHARE
    boxes = shapely.box(*(shapely.bounds(lines.shapes) + reach_m * np.array([-1, -1, 1, 1])).T)
    pairs = lines.tree.query(boxes).T
    links = [(i, j) for i, lane in enumerate(lanes) for j in lane.successors]
    links += [(i, k) for i, j in links if lines.lengths_m[j] < _SHORT_LINK_M for k in lanes[j].successors]
    linked = np.sort(np.array(links, int).reshape(-1, 2), axis=1) @ (len(lanes), 1)
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    pairs = pairs[~np.isin(pairs @ (len(lanes), 1), linked)]
    near = (lines.lengths_m[pairs] < _QUICKLY_SAMPLED_M).all(axis=1)
    shapely.prepare(lines.shapes)  # or each segment of one lane is measured against each of the other
    near[~near] = shapely.dwithin(*lines.shapes[pairs[~near].T], reach_m)
    return np.asarray(pairs[near])


def find_crossings(road: RoadMap, lines: LaneLines) -> Crossings:
    areas = road.crosswalk_areas
    crosswalks, lanes = lines.tree.query(areas, "intersects")
    inside, owner = shapely.get_coordinates(
        shapely.intersection(lines.shapes[lanes], areas[crosswalks]), return_index=True
    )
    along = shapely.line_locate_point(lines.shapes[lanes[owner]], shapely.points(inside))
    spans = np.tile([np.inf, -np.inf], (len(lanes), 1))
    np.minimum.at(spans[:, 0], owner, along)
    np.maximum.at(spans[:, 1], owner, along)
    crosswalks, lanes, spans = (column[spans[:, 1] > spans[:, 0]] for column in (crosswalks, lanes, spans))
    points = lines.at(lanes, spans.mean(axis=1))
    heights = np.array([ring[:, 2].mean() if len(ring) else 0.0 for ring in road.crosswalks])
    level = np.abs(points[:, 2] - heights[crosswalks]) < LEVEL_M
    return Crossings(lanes[level], crosswalks[level], spans[level], points[level])

"""Lanes as chains of nodes 2 m apart, linked to each other. Lanes too short to have a direction are tamed here."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shred_sim.engine.compile import graph
from shred_sim.engine.compile.graph import ANY_LENGTH_M
from shred_sim.engine.map_tables import BEND_ACCEL_MPS2, NODE_SPACING_M, NodeFlag
from shred_sim.scene.geometry import cross, dot, unit
from shred_sim.scene.model import Lane, LaneKind
from shred_sim.scene.polylines import Polylines
from shred_sim.scene.speed_limits import USUAL_LIMIT_MPS

TINY_LANE_M = 0.5  # the direction of a shorter lane is mostly its source's rounding
_LENGTH_PER_RADIUS = 1.15  # the steering cap gives 1.02; a driver can also swing a little wide
_ONWARD_NODES = 6  # this far into a lane, its direction tells which branch is the straightest
_KIND_FLAGS = {LaneKind.BIKE: int(NodeFlag.BIKE), LaneKind.FREEWAY: int(NodeFlag.FREEWAY)}


def chain_lanes(lanes: Sequence[Lane]) -> tuple[np.ndarray, np.ndarray]:
    """The node table, and the lane that each node belongs to, in rising order."""
    numbers = np.flatnonzero([len(lane.points) > 0 for lane in lanes])
    lines = Polylines.of([lanes[i].points for i in numbers.tolist()])
    tiny = lines.lengths_m < TINY_LANE_M
    start, end = _sound_links(lanes, numbers, lines, tiny)
    leads_on = np.bincount(start, minlength=len(lines)) > 0
    stray = tiny & ~leads_on & (np.bincount(end, minlength=len(lines)) == 0) & ~tiny.all()

    lines = lines.resampled(NODE_SPACING_M)
    forward = _directions(lines, tiny, start, end)
    is_node = ~stray[lines.owner]
    is_node[lines.last[leads_on]] = False  # the end point is the successors' first node
    nodes, line = graph.blank_nodes(lines.points[is_node], forward[is_node]), lines.owner[is_node]
    radius = _bend_radii(lines, forward)[is_node]
    nodes["bend_mps"] = np.where(np.isfinite(radius), np.sqrt(BEND_ACCEL_MPS2 * radius), ANY_LENGTH_M)
    nodes["room_m"] = np.clip(_LENGTH_PER_RADIUS * radius, 2.5, ANY_LENGTH_M)
    owner = numbers[line]
    nodes["limit_mps"] = np.array([lane.speed_limit_mps or USUAL_LIMIT_MPS[lane.kind] for lane in lanes])[owner]
    assumed = np.array([lane.limit_guessed or not lane.speed_limit_mps for lane in lanes])
    nodes["flags"] = (np.array([_KIND_FLAGS.get(a.kind, 0) for a in lanes]) + assumed * NodeFlag.ASSUMED_LIMIT)[owner]

    nodes["successors"][:-1, 0] = np.where(line[1:] == line[:-1], np.arange(1, len(nodes)), -1)
    first, last = np.searchsorted(line, end), np.searchsorted(line, start, "right") - 1
    onward = nodes["forward"].copy()
    onward[first] = onward[np.minimum(first + _ONWARD_NODES, np.searchsorted(line, end, "right") - 1)]
    graph.set_successors(nodes, last, first, onward)
    return nodes, owner


def _sound_links(
    lanes: Sequence[Lane], numbers: np.ndarray, lines: Polylines, tiny: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Links between the lines, in order of their starts, without those on which a route would get nowhere."""
    place = {number: k for k, number in enumerate(numbers.tolist())}
    pairs = [(k, place[j]) for i, k in place.items() for j in _following(lanes, i)]
    start, end = np.array(pairs, int).reshape(-1, 2).T
    is_ring = np.linalg.norm(lines.points[lines.first] - lines.points[lines.last], axis=1) < NODE_SPACING_M
    sound = (start != end) | (is_ring & (lines.lengths_m > 2 * NODE_SPACING_M))[start]
    start, end = start[sound], end[sound]
    # Tiny lanes that lead round to each other are one spot: each of them leads wherever any of them does.
    among = tiny[start] & tiny[end]
    matrix = coo_array((np.ones(among.sum()), (start[among], end[among])), shape=(len(lines), len(lines)))
    spot = connected_components(matrix, connection="strong")[1]
    circular = among & (spot[start] == spot[end])
    if not circular.any():
        return start, end
    ways_out: dict[int, dict[int, None]] = {}
    for k, j in zip(spot[start[~circular]].tolist(), end[~circular].tolist(), strict=True):
        ways_out.setdefault(k, {})[j] = None
    pairs = [(k, j) for k in range(len(lines)) for j in ways_out.get(spot[k], ())]
    start, end = np.array(pairs, int).reshape(-1, 2).T
    return start, end


def _following(lanes: Sequence[Lane], number: int) -> list[int]:
    """A lane's successors, each once. One without any points stands for its own."""
    found = list(dict.fromkeys(lanes[number].successors))
    for j in found:
        if not len(lanes[j].points):
            found += [k for k in dict.fromkeys(lanes[j].successors) if k not in found]
    return [j for j in found if len(lanes[j].points)]


def _directions(lines: Polylines, tiny: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Towards each point's next. A tiny lane points as the lane before it does, or else as the one after it."""
    forward = unit(lines.points[lines.next, :2] - lines.points[:, :2])
    forward[lines.last] = forward[lines.last - 1]
    for _ in range(2):  # a lane that doubles back can have a step of no length
        forward = np.where(forward.any(axis=1, keepdims=True), forward, forward[lines.previous])
    unknown = tiny.copy()
    for borrower, lender, lent in ((end, start, lines.last), (start, end, lines.first)):
        waiting = np.flatnonzero(unknown[borrower])[::-1]  # of several lenders, the first is written last
        while len(ready := waiting[unknown[borrower[waiting]] & ~unknown[lender[waiting]]]):
            for rows in (lines.first, lines.last):
                forward[rows[borrower[ready]]] = forward[lent[lender[ready]]]
            unknown[borrower[ready]] = False
    forward[~forward.any(axis=1)] = 1.0, 0.0
    return forward


def _bend_radii(lines: Polylines, forward: np.ndarray) -> np.ndarray:
    """At each point, smoothed over three. Infinite on a lane of one step."""
    rows, last_chord = np.arange(len(forward)), (lines.last - 1)[lines.owner]
    before, after = forward[lines.previous], forward[lines.next]
    turned = np.arctan2(cross(before, forward), dot(before, forward))
    turned += np.arctan2(cross(forward, after), dot(forward, after))
    turned /= np.where((lines.previous == rows) | (rows >= last_chord), 1, 2)
    per_m = turned[np.minimum(rows, last_chord)] * ((lines.counts - 1) / np.maximum(lines.lengths_m, 1e-9))[lines.owner]
    smooth = (per_m[lines.previous] + per_m + per_m[lines.next]) / 3
    return np.where(lines.counts[lines.owner] > 2, 1 / np.maximum(np.abs(smooth), 1e-3), np.inf)

"""Operations on a table of nodes (see `map_tables.Node`), shared by lanes and footways."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from shred_sim.engine.map_tables import SUCCESSORS, Node, NodeFlag
from shred_sim.scene.geometry import dot
from shred_sim.scene.polylines import ranks_within

FIT_PER_M = 0.05  # how quickly a fault further along the way stops mattering
ANY_LENGTH_M = 40.0
_SHORTEST_STEP_M = 0.05
_FIT_REACH_NODES = 120


def blank_nodes(points: np.ndarray, forward: np.ndarray) -> np.ndarray:
    blank = Node.zeros(1)
    blank["successors"] = blank["beside"] = blank["control"] = -1
    blank["room_m"] = blank["bend_mps"] = ANY_LENGTH_M
    nodes = np.repeat(blank, len(points))
    nodes["xy"], nodes["z"], nodes["forward"] = points[:, :2], points[:, 2], forward
    return nodes


def xyz(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows["xy"], rows["z"]])


def renumber(nodes: np.ndarray, first: int) -> None:
    """Make the links fit a table in which these nodes start at that row."""
    for name in ("successors", "beside") if first else ():
        links = nodes[name].copy()
        nodes[name] = np.where(links >= 0, links + first, links)


def set_successors(nodes: np.ndarray, start: np.ndarray, end: np.ndarray, onward: np.ndarray) -> None:
    """Link nodes to their options, the one whose `onward` direction is straightest first. `start` must not fall."""
    counts = np.bincount(start)
    forks, end = np.flatnonzero(counts[start] > 1), end.copy()
    straightness = dot(onward[end[forks]], nodes["forward"][start[forks]]).round(9)
    end[forks] = end[forks[np.lexsort((-straightness, start[forks]))]]
    branch = ranks_within(counts)
    kept = branch < SUCCESSORS
    nodes["successors"][start[kept], branch[kept]] = end[kept]


def flagged(nodes: np.ndarray, flags: int) -> np.ndarray:
    return np.asarray((nodes["flags"] & flags) != 0)


def add_flag(nodes: np.ndarray, where: np.ndarray, flag: NodeFlag) -> None:
    nodes["flags"][where] |= flag


def links_of(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every link as (from, to)."""
    links = nodes["successors"].ravel()
    used = np.flatnonzero(links >= 0)
    return used // SUCCESSORS, links[used]


def steps(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every link as (from, to, metres)."""
    (start, end), xy = links_of(nodes), np.ascontiguousarray(nodes["xy"])
    step = xy.take(end, axis=0) - xy.take(start, axis=0)
    return start, end, np.maximum(np.sqrt(dot(step, step)), _SHORTEST_STEP_M)


def cost_to_reach(
    count: int, start: np.ndarray, end: np.ndarray, cost: np.ndarray, goals: np.ndarray, limit: float = np.inf
) -> np.ndarray:
    """The cheapest way from every node to any of the goals; infinite where it is over the limit."""
    if not len(goals):
        return np.full(count, np.inf)
    order = np.argsort(end, kind="stable")
    rows = np.concatenate([[0], np.cumsum(np.bincount(end, minlength=count))])
    backward = csr_array((cost[order], start[order], rows), shape=(count, count))  # this form adds no duplicates up
    return np.asarray(dijkstra(backward, indices=goals, min_only=True, limit=limit))


def metres_to(nodes: np.ndarray, goals: np.ndarray, limit_m: float = np.inf) -> np.ndarray:
    """From every node, without changing lanes, to the nearest of those that a mask picks."""
    if not goals.any():
        return np.full(len(nodes), np.inf)
    return cost_to_reach(len(nodes), *steps(nodes), np.flatnonzero(goals), limit_m)


def spread_least(values: np.ndarray, start: np.ndarray, end: np.ndarray, gain: np.ndarray, rounds: int) -> None:
    """Lower the value at each link's start to that at its end plus the link's gain, for so many links back."""
    live = np.flatnonzero(values[end] + gain < values[start])
    for _ in range(rounds):
        offered = values[end[live]] + gain[live]
        lower = offered < values[start[live]]
        if not lower.any():
            break
        np.minimum.at(values, start[live[lower]], offered[lower])
        changed = np.zeros(len(values), bool)
        changed[start[live[lower]]] = True
        live = np.flatnonzero(changed[end])


def spread_fit(nodes: np.ndarray, room_m: np.ndarray) -> None:
    """Fill `fit_m`: the room along the best way onward, so that routes can steer clear of tight spots and dead ends."""
    fit, changed = room_m.copy(), room_m < ANY_LENGTH_M
    (start, end), xy = links_of(nodes), np.ascontiguousarray(nodes["xy"])
    for _ in range(_FIT_REACH_NODES):
        live = start[changed[end]]
        following = nodes["successors"][live]
        step = xy.take(following, axis=0) - xy.take(live, axis=0)[:, None]
        onward = np.where(following >= 0, fit[following] + FIT_PER_M * np.sqrt(dot(step, step)), -np.inf).max(axis=1)
        lower = onward < fit[live]
        if not lower.any():
            break
        fit[live[lower]] = onward[lower]
        changed[:] = False
        changed[live[lower]] = True
    nodes["fit_m"] = fit

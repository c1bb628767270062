"""Operations on a table of nodes (see `map_tables.Node`), shared by lanes and footways."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from shred_sim.engine.map_tables import SUCCESSORS, Node, NodeFlag
from shred_sim.scene.geometry import dot

FIT_PER_M = 0.05  # how quickly a fault further along the way stops mattering
ANY_LENGTH_M = 40.0
_SHORTEST_STEP_M = 0.05
_FIT_REACH_NODES = 120


def blank_nodes(points: np.ndarray, forward: np.ndarray) -> np.ndarray:
    nodes = Node.zeros(len(points))
    nodes["xy"], nodes["z"], nodes["forward"] = points[:, :2], points[:, 2], forward
    nodes["successors"] = nodes["beside"] = nodes["control"] = -1
    nodes["room_m"] = nodes["bend_mps"] = ANY_LENGTH_M
    return nodes


def xyz(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows["xy"], rows["z"]])


def renumber(nodes: np.ndarray, first: int) -> None:
    """Make the links fit a table in which these nodes start at that row."""
    for links in (nodes["successors"], nodes["beside"]):
        links[links >= 0] += first


def set_successors(nodes: np.ndarray, node: int, options: list[int], onward: np.ndarray) -> None:
    """Link a node to its options, the one whose `onward` direction is straightest first."""
    best = sorted(options, key=lambda j: -dot(onward[j], nodes["forward"][node]))[:SUCCESSORS]
    nodes["successors"][node, : len(best)] = best


def flagged(nodes: np.ndarray, flags: int) -> np.ndarray:
    return np.asarray((nodes["flags"] & flags) != 0)


def add_flag(nodes: np.ndarray, where: np.ndarray, flag: NodeFlag) -> None:
    nodes["flags"][where] |= flag


def steps(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every link as (from, to, metres)."""
    start, branch = np.nonzero(nodes["successors"] >= 0)
    end = nodes["successors"][start, branch]
    return start, end, np.maximum(np.linalg.norm(nodes["xy"][end] - nodes["xy"][start], axis=1), _SHORTEST_STEP_M)


def cost_to_reach(count: int, start: np.ndarray, end: np.ndarray, cost: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """The cheapest way from every node to any of the goals."""
    if not len(goals):
        return np.full(count, np.inf)
    _, once = np.unique(end * count + start, return_index=True)  # a sparse matrix would add duplicates up
    backward = csr_array((cost[once], (end[once], start[once])), shape=(count, count))
    return np.asarray(dijkstra(backward, indices=goals, min_only=True))


def metres_to(nodes: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """From every node, without changing lanes, to the nearest of those that a mask picks."""
    return cost_to_reach(len(nodes), *steps(nodes), np.flatnonzero(goals))


def spread_fit(nodes: np.ndarray) -> None:
    """Fill `fit_m`: the room along the best way onward, so that routes can steer clear of tight spots and dead ends."""
    following = nodes["successors"]
    gain = FIT_PER_M * np.linalg.norm(nodes["xy"][following] - nodes["xy"][:, None], axis=-1)
    gain[following < 0] = -np.inf
    last = following[:, 0] < 0
    fit = nodes["room_m"].copy()
    for _ in range(_FIT_REACH_NODES):
        onward = np.where(last, np.inf, (fit[following] + gain).max(axis=1))
        if (onward >= fit).all():
            break
        fit = np.minimum(fit, onward)
    nodes["fit_m"] = fit

"""Operations on a table of nodes (see `layout.Node`), shared by lanes and footways."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from shred_sim.engine.layout import SUCCESSORS, Node, NodeFlag
from shred_sim.scene.geometry import dot

FIT_PER_M = 0.05  # how quickly a fault further along the way stops mattering
ANY_LENGTH_M = 40.0
XYZ, XY, FORWARD = slice(Node.X, Node.Z + 1), slice(Node.X, Node.Y + 1), slice(Node.COS, Node.SIN + 1)
NEXT, LINKS = slice(Node.NEXT, Node.NEXT + SUCCESSORS), slice(Node.NEXT, Node.RIGHT + 1)


def blank_nodes(points: np.ndarray, forward: np.ndarray) -> np.ndarray:
    nodes = np.zeros((len(points), len(Node)))
    nodes[:, XYZ], nodes[:, FORWARD] = points, forward
    nodes[:, LINKS] = nodes[:, Node.CONTROL] = -1
    nodes[:, Node.ROOM] = nodes[:, Node.BEND] = ANY_LENGTH_M
    return nodes


def set_successors(nodes: np.ndarray, node: int, options: list[int], onward: np.ndarray) -> None:
    """Link a node to its options, the one whose `onward` direction is straightest first."""
    best = sorted(options, key=lambda j: -dot(onward[j], nodes[node, FORWARD]))[:SUCCESSORS]
    nodes[node, Node.NEXT : Node.NEXT + len(best)] = best


def flagged(nodes: np.ndarray, flags: int) -> np.ndarray:
    return (nodes[:, Node.FLAGS].astype(int) & flags) != 0


def add_flag(nodes: np.ndarray, where: np.ndarray, flag: NodeFlag) -> None:
    nodes[where, Node.FLAGS] = nodes[where, Node.FLAGS].astype(int) | flag


def steps(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every link as (from, to, metres)."""
    start, branch = np.nonzero(nodes[:, NEXT] >= 0)
    end = nodes[:, NEXT][start, branch].astype(int)
    return start, end, np.maximum(np.linalg.norm(nodes[end, XY] - nodes[start, XY], axis=1), 0.05)


def cost_to_reach(count: int, start: np.ndarray, end: np.ndarray, cost: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """The cheapest way from every node to any of the goals."""
    if not len(goals):
        return np.full(count, np.inf)
    _, once = np.unique(end * count + start, return_index=True)  # a sparse matrix would add duplicates up
    backward = csr_array((cost[once], (end[once], start[once])), shape=(count, count))
    return np.asarray(dijkstra(backward, indices=goals, min_only=True))


def spread_fit(nodes: np.ndarray) -> None:
    """Fill FIT: the room along the best way onward, so that routes can steer clear of tight spots and dead ends."""
    following = nodes[:, NEXT].astype(int)
    gain = FIT_PER_M * np.linalg.norm(nodes[following][..., XY] - nodes[:, None, XY], axis=-1)
    gain[following < 0] = -np.inf
    last = following[:, 0] < 0
    fit = nodes[:, Node.ROOM].copy()
    for _ in range(120):
        onward = np.where(last, np.inf, (fit[following] + gain).max(axis=1))
        if (onward >= fit).all():
            break
        fit = np.minimum(fit, onward)
    nodes[:, Node.FIT] = fit

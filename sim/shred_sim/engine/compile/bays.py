"""Tells lane nodes of the parking bays that can be entered from them."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from shred_sim.engine.compile import graph
from shred_sim.engine.map_tables import NODE_SPACING_M, PARALLEL_COS, NodeFlag
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import cross, direction, dot
from shred_sim.scene.model import ParkingBay

REACH_M = 10.0  # from a lane's centre to a bay's
_PARALLEL_REACH_M = 5.0
_BACKWARDS_COS = -0.35  # a bay that points further back than this is for the other direction
_NODES_TRIED = 32


def leads_into(nodes: np.ndarray, xy: np.ndarray, forward: np.ndarray, slack_m: float = 0.0) -> np.ndarray:
    """Whether a car on each node's lane gets into a pose forwards: by moving over, or by turning towards its side."""
    cos, turn = dot(nodes["forward"], forward), np.sign(cross(nodes["forward"], forward))
    nose_in = (cos > _BACKWARDS_COS) & (turn * cross(nodes["forward"], xy - nodes["xy"]) > -slack_m)
    return np.asarray(nose_in | (cos >= PARALLEL_COS))


def mark_bays(lanes: np.ndarray, bays: Sequence[ParkingBay]) -> None:
    """A node knows of one bay. Where several are abreast of it, any one is taken."""
    if not bays:
        return
    centres, forward = np.array([bay.centre for bay in bays]), direction(np.array([bay.heading for bay in bays]))
    near = cKDTree(lanes["xy"]).query(centres[:, :2], k=np.arange(min(_NODES_TRIED, len(lanes))) + 1)[1]
    nodes, forward = lanes[near], forward[:, None]
    offset, cos = centres[:, None, :2] - nodes["xy"], dot(nodes["forward"], forward)
    fits = leads_into(nodes, centres[:, None, :2], forward)
    fits &= np.abs(cross(nodes["forward"], offset)) < np.where(cos < PARALLEL_COS, REACH_M, _PARALLEL_REACH_M)
    fits &= np.abs(dot(nodes["forward"], offset)) < 0.6 * NODE_SPACING_M
    fits &= (np.abs(centres[:, None, 2] - nodes["z"]) < LEVEL_M) & ~graph.flagged(
        nodes, NodeFlag.BIKE | NodeFlag.JUNCTION
    )
    bay, k = np.random.default_rng(0).permutation(np.argwhere(fits)).T
    lanes["bay_xy"][near[bay, k]], lanes["bay_forward"][near[bay, k]] = centres[bay, :2], forward[bay, 0]
    graph.add_flag(lanes, near[bay, k], NodeFlag.BAY)

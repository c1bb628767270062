"""Tells lane nodes of the driveways on their kerb side that a car can turn into from them."""

from collections.abc import Sequence

import numpy as np
import shapely

from shred_sim.engine.compile import graph
from shred_sim.engine.map_tables import DRIVEWAY_RADIUS_M, RIGHT, NodeFlag
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import leftward
from shred_sim.scene.ground.street import areas_in
from shred_sim.scene.model import Ground, GroundKind
from shred_sim.scene.point_index import points_in_areas

_FARTHEST_KERB_M = 7.0
_BEYOND_KERB_M = np.arange(2.0, 13.0)  # where it is tried how deep a driveway is
_LEAST_DEPTH_M, _HALF_WIDTH_M = 4.0, 1.0


def mark_driveways(lanes: np.ndarray, grounds: Sequence[Ground]) -> None:
    """Fills `driveway_m`, at the node from which a quarter turn leads up the middle of a driveway."""
    rings = [ground.ring for ground in grounds if ground.kind == GroundKind.DRIVEWAY and len(ground.ring) > 2]
    if not rings:
        return
    areas = areas_in(rings)
    outermost = (lanes["clear_m"][:, RIGHT] < _FARTHEST_KERB_M) & ~graph.flagged(
        lanes, NodeFlag.BIKE | NodeFlag.FREEWAY
    )
    beside = lanes["beside"][:, RIGHT]
    numbers = np.flatnonzero(outermost & ((beside < 0) | graph.flagged(lanes[beside], NodeFlag.BIKE)))
    forward, kerb_m = lanes["forward"][numbers], lanes["clear_m"][numbers, RIGHT]
    inward = -leftward(forward)
    mouths = lanes["xy"][numbers] + DRIVEWAY_RADIUS_M * forward + kerb_m[:, None] * inward

    area, k = points_in_areas(areas, mouths + _BEYOND_KERB_M[0] * inward)
    axes = mouths[k, None] + _BEYOND_KERB_M[:, None] * inward[k, None]
    sides = [axes + aside_m * forward[k, None] for aside_m in (-_HALF_WIDTH_M, _HALF_WIDTH_M)]
    inside = np.all([shapely.contains_xy(areas[area, None], side[..., 0], side[..., 1]) for side in sides], axis=0)
    depth_m = (np.cumprod(inside, axis=1) * _BEYOND_KERB_M).max(axis=1)
    heights = np.array([ring[:, 2].mean() for ring in rings])
    usable = np.flatnonzero(
        (depth_m >= _LEAST_DEPTH_M) & (np.abs(heights[area] - lanes["z"][numbers[k]]) < 2 * LEVEL_M)
    )
    chosen = usable[_middle_of_each(area[usable], mouths[k[usable]])]
    lanes["driveway_m"][numbers[k[chosen]]] = kerb_m[k[chosen]] + depth_m[chosen]


def _middle_of_each(group: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The row of each group that is nearest to its mean."""
    counts = np.bincount(group)[group]
    means = np.column_stack([np.bincount(group, column)[group] / counts for column in xy.T])
    order = np.lexsort((np.linalg.norm(xy - means, axis=1), group))
    return np.asarray(order[np.diff(group[order], prepend=-1) != 0])

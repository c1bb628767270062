"""The road between the kerbs that no lane covers."""

from collections.abc import Sequence

import numpy as np
import shapely

from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import dot, polygons_of, unit, with_height
from shred_sim.scene.ground.street import HALF_LANE_M, Street, areas_in, meets
from shred_sim.scene.model import Ground, GroundKind
from shred_sim.scene.polylines import Polylines, polygons_in

_LEAST_WIDTH_M, _LEAST_AREA_M2 = 1.8, 12.0  # room for a car
_REACH_M = 14.0  # from a kerb to a lane's centre
_ALONG_KERB_COS = 0.1  # to its normal: the way to the lanes from the side of a pocket
_LONGEST_STEP_M = 8.0  # along the lanes, between two points of one kerb
_TOLERANCE_M = 0.15


def open_ground(street: Street, known: Sequence[Ground]) -> list[Ground]:
    """The strips and pockets that lie between a kerb and the lanes, less the ground that is known."""
    edges = street.edges
    lane_side, wide = _across_from_kerbs(street)
    goes_on = (edges.start[1:] == edges.end[:-1]).all(axis=1)
    goes_on &= np.linalg.norm(np.diff(lane_side, axis=0), axis=1) < _LONGEST_STEP_M
    counts = np.bincount(np.cumsum(np.append(False, ~goes_on)))
    runs = Polylines(np.column_stack([edges.start[:, :2], lane_side]), counts).runs(wide)
    rings = [np.concatenate([run[:, :2], run[::-1, 2:]]) for run in runs.picked(runs.counts > 1).split()]
    strips = shapely.buffer(shapely.simplify(polygons_in(rings), _TOLERANCE_M), 0)
    strips = strips[(shapely.area(strips) > _LEAST_AREA_M2) & ~meets(strips, street.paths)]
    taken = areas_in(ground.ring for ground in known)
    for strip, other in shapely.STRtree(taken).query(strips, "intersects").T:
        strips[strip] = strips[strip].difference(taken[other])
    parts = np.array(polygons_of(shapely.union_all(strips)), object)
    return street.grounds(GroundKind.OTHER, parts[shapely.area(parts) > _LEAST_AREA_M2])


def _across_from_kerbs(street: Street) -> tuple[np.ndarray, np.ndarray]:
    """For the start of each piece of kerb: the side of the nearest lane, and whether a car has room between them."""
    kerb = street.edges.start
    gap_m, near = street.tree.query(kerb[:, :2])
    inward = unit(street.points[near, :2] - kerb[:, :2])
    lane_side = street.points[near, :2] - HALF_LANE_M * inward
    wide = (gap_m > HALF_LANE_M + _LEAST_WIDTH_M) & (gap_m < _REACH_M)
    wide &= dot(inward, street.edges.start_normal) < _ALONG_KERB_COS
    wide &= np.abs(street.points[near, 2] - kerb[:, 2]) < LEVEL_M
    middles = (with_height(lane_side[wide], kerb[wide, 2]) + kerb[wide]) / 2
    wide[wide] = street.on_road(middles, _TOLERANCE_M) & ~street.past_the_lanes(kerb[wide])
    return lane_side, wide

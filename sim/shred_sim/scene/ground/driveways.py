"""Driveways, from the shape of the kerbs and from the cars that stand beyond them."""

import numpy as np
import shapely

from shred_sim.scene.geometry import direction, dot, leftward, polygons_of, unit, with_height
from shred_sim.scene.ground.boxes import areas, between, boxes
from shred_sim.scene.ground.street import HALF_LANE_M, Street, meets
from shred_sim.scene.model import Ground, GroundKind
from shred_sim.scene.point_index import tree_of

_SQUARE_COS = 0.85  # between a driveway and the normal of its road
_STUB_WIDTHS_M, _LEAST_STUB_M = (2.5, 8.0), 2.5
_MOUTH_M, _LONGEST_STUB_M = 7.0, 30.0  # from a lane's centre
_TO_KERB_M = (2.0, 10.0)  # from the centre of a car in its driveway
_MOST_TOGETHER, _TOGETHER_M = 3, 15.0  # more cars than this are in a car park, which is entered elsewhere
_WIDTH_M = 3.4
_SEAM_M = 0.5
_TOLERANCE_M = 0.15


def stubs(street: Street) -> list[Ground]:
    """Arms of the road that leave its side, are one or two cars wide and have no lane."""
    edges = street.edges
    gap_m, near = street.tree.query(edges.middle[:, :2])
    inward = leftward(unit(edges.along[:, :2]))
    sides = between(gap_m, (HALF_LANE_M, _LONGEST_STUB_M)) & (np.abs(dot(inward, street.forward[near])) > _SQUARE_COS)
    sides = np.flatnonzero(sides & street.in_town(edges.middle))
    starts = edges.middle[sides] + _SEAM_M * with_height(inward[sides])
    width_m = street.to_kerb_m(starts, inward[sides], _STUB_WIDTHS_M[1]) + _SEAM_M
    fits = between(width_m, _STUB_WIDTHS_M)
    sides, across = sides[fits], width_m[fits, None] * inward[sides[fits]]
    start, end = edges.start[sides, :2], edges.end[sides, :2]
    slices = shapely.polygons(np.stack([start, end, end + across, start + across], axis=1))
    arms = _joined(slices[~meets(slices, street.paths, HALF_LANE_M)])
    long_enough = ~shapely.is_empty(shapely.buffer(arms, -_LEAST_STUB_M / 2))
    return street.grounds(GroundKind.DRIVEWAY, arms[long_enough & meets(arms, street.paths, _MOUTH_M)])


def driveways_to_cars(street: Street, cars: np.ndarray) -> list[Ground]:
    """From the kerb to the far end of each car that stands just beyond it, end on to the road."""
    centres = street.lifted(cars["xy"])
    beyond_m, loose = street.edges.probe(centres)
    together = tree_of(cars["xy"][beyond_m > 0]).query_ball_point(cars["xy"], _TOGETHER_M, return_length=True)
    off_road = between(beyond_m, _TO_KERB_M) & ~loose & street.in_town(centres) & (together <= _MOST_TOGETHER)
    cars, centres = cars[off_road], centres[off_road]
    axis, to_lane = direction(cars["heading"]), unit(street.points[street.nearest(centres), :2] - cars["xy"])
    outward = axis * np.sign(dot(axis, to_lane))[:, None]
    run_m = street.to_kerb_m(centres, outward, _TO_KERB_M[1])
    fits = np.isfinite(run_m) & (dot(outward, to_lane) > _SQUARE_COS)
    cars, outward, run_m = cars[fits], outward[fits], run_m[fits]
    middle = cars["xy"] + outward * (run_m - cars["length_m"] / 2)[:, None] / 2
    ways = areas(boxes(middle, cars["heading"], run_m + cars["length_m"] / 2, _WIDTH_M))
    return street.grounds(GroundKind.DRIVEWAY, _joined(ways[meets(ways, street.paths, _MOUTH_M)]))


def _joined(pieces: np.ndarray) -> np.ndarray:
    grown = shapely.union_all(shapely.buffer(pieces, _SEAM_M, join_style="mitre"))
    return np.array(polygons_of(grown.buffer(-_SEAM_M, join_style="mitre").simplify(_TOLERANCE_M)), object)

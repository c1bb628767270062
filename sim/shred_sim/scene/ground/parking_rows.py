"""Rows of bays on car parks and parking lanes in which the map marks none."""

import numpy as np
import shapely

from shred_sim.scene.geometry import heading_of, leftward, unit
from shred_sim.scene.ground.boxes import BOX, NOSE_IN_M, PARALLEL_M, areas, boxes
from shred_sim.scene.ground.street import Street, areas_in
from shred_sim.scene.model import GroundKind, LaneKind
from shred_sim.scene.point_index import inside_any, points_in_areas, tree_of
from shred_sim.scene.polylines import Polylines, ranks_within

_NOSE_IN_PITCH_M, _PARALLEL_PITCH_M = 2.5, 6.0
_NEAREST_M, _FURTHEST_M = 1.4, 5.0  # from a lane's centre to the near side of its bays
_AISLE_M, _OTHER_LANE_M = 6.0, 3.2  # the width in which a car can turn into a bay, and what a second lane gives of it
_DEEPEST_STRIP_M = 7.5
_FASTEST_MPS = 18.0  # beside a faster lane, a strip is a shoulder
_PROBE_M, _SLACK_M = 0.2, 0.3


def rows_on_parking(street: Street) -> np.ndarray:
    """Nose-in along an aisle and where a strip beside a lane is deep enough, and otherwise along the lane."""
    rings = [g.ring for g in street.road.grounds if g.kind == GroundKind.PARKING and len(g.ring) > 2]
    parks = areas_in(rings)
    marked = points_in_areas(parks, np.reshape([bay.centre for bay in street.road.parking_bays], (-1, 3)))[0]
    unmarked = np.setdiff1d(np.arange(len(parks)), marked)
    if not len(unmarked):
        return np.zeros(0, BOX)
    parks, outlines = parks[unmarked], Polylines.of([rings[k] for k in unmarked]).resampled(_PARALLEL_PITCH_M).points
    for_cars = np.array([lane.kind != LaneKind.BIKE and lane.speed_limit_mps < _FASTEST_MPS for lane in street.lanes])
    beside = np.isin(np.arange(len(for_cars)), street.paths.query(parks, "dwithin", _FURTHEST_M)[1])
    lanes = street.lines.picked(for_cars & beside)
    bays = np.concatenate([_nose_in(street, lanes, parks), _parallel(lanes, parks)])
    height_m = outlines[tree_of(outlines[:, :2]).query(bays["xy"])[1], 2]
    inside = shapely.STRtree(areas(bays, -_SLACK_M)).query(parks, "contains")[1]
    return np.asarray(bays[street.on_level(bays["xy"], height_m) & np.isin(np.arange(len(bays)), inside)])


def _nose_in(street: Street, lanes: Polylines, parks: np.ndarray) -> np.ndarray:
    """Beside a street they fill a strip: a deeper car park would have its way in among them."""
    places, _, outward = _stations(lanes, _NOSE_IN_PITCH_M)
    in_aisle, (near_m, far_m) = inside_any(parks, places), _ground_across(parks, places, outward)
    two_lanes = street.tree.query(places - _OTHER_LANE_M * outward)[0] < _NEAREST_M
    aside_m = np.where(in_aisle, (_AISLE_M - _OTHER_LANE_M * two_lanes + NOSE_IN_M[0]) / 2, (near_m + far_m) / 2)
    bays = boxes(places + aside_m[:, None] * outward, heading_of(outward), *NOSE_IN_M)
    return np.asarray(bays[in_aisle | ((near_m < _FURTHEST_M) & (far_m - near_m < _DEEPEST_STRIP_M))])


def _parallel(lanes: Polylines, parks: np.ndarray) -> np.ndarray:
    places, forward, outward = _stations(lanes, _PARALLEL_PITCH_M)
    near_m, far_m = _ground_across(parks, places, outward)
    bays = boxes(places + ((near_m + far_m) / 2)[:, None] * outward, heading_of(forward), *PARALLEL_M)
    return np.asarray(bays[(near_m < _FURTHEST_M) & (far_m - near_m < NOSE_IN_M[0])])


def _stations(lanes: Polylines, pitch_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Places so far apart and centred on each lane, once for each side: with the lane's direction and that side's."""
    counts = (lanes.lengths_m / pitch_m).astype(int)
    lane = np.repeat(np.arange(len(lanes)), counts)
    along_m = lanes.lengths_m[lane] / 2 + (ranks_within(counts) - (counts[lane] - 1) / 2) * pitch_m
    before, here, after = (lanes.points_at(lane, along_m + share * pitch_m)[:, :2] for share in (-0.5, 0.0, 0.5))
    forward = unit(after - before)
    return np.tile(here, (2, 1)), np.tile(forward, (2, 1)), np.concatenate([-leftward(forward), leftward(forward)])


def _ground_across(parks: np.ndarray, places: np.ndarray, outward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far from each place the ground begins and ends; the furthest that is sought, where it does not."""
    across_m = np.arange(_NEAREST_M, _FURTHEST_M + _DEEPEST_STRIP_M + _PROBE_M, _PROBE_M)
    probes = places[:, None] + (across_m[:, None] + _PROBE_M / 2) * outward[:, None]
    on_park = inside_any(parks, probes.reshape(-1, 2)).reshape(probes.shape[:2])
    begun = np.logical_or.accumulate(on_park, axis=1)
    near_m, far_m = (np.where(mask, across_m, across_m[-1]).min(axis=1) for mask in (begun, begun & ~on_park))
    return near_m, far_m

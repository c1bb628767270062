"""Parking bays: where cars stand off the lanes, between such cars, and in rows on ground that is for parking."""

from collections.abc import Sequence

import numpy as np
import shapely

from shred_sim.scene.geometry import cross, direction, dot, unit, with_height, wrap
from shred_sim.scene.ground.boxes import NOSE_IN_M, PARALLEL_M, areas, between, boxes, boxes_of, corners
from shred_sim.scene.ground.parking_rows import rows_on_parking
from shred_sim.scene.ground.street import Street, areas_in, meets
from shred_sim.scene.model import Ground, GroundKind, ParkingBay
from shred_sim.scene.point_index import tree_of
from shred_sim.scene.polylines import ranks_within

_PARALLEL_COS = 0.95
_LANE_CLEARANCE_M = 1.1  # from a lane's centre: half a car, which can then pass
_REACH_M = 12.0  # from a lane's centre to a bay's
_KERBSIDE_M = 2.0  # from the kerb to a parked car's centre
_CONTROL_M = 8.0  # from a stop line or sign, where those who stand are waiting
_OVERHANG_M = 0.4  # by which a bay may overlap a kerb or another bay
_IN_ROW_COS, _IN_ROW_M = 0.97, 1.0
_MOST_FREE = 4  # bays between two cars
_NEIGHBOURS = 12


def derived_bays(street: Street, cars: np.ndarray, grounds: Sequence[Ground]) -> list[ParkingBay]:
    """None lies in a lane's way, on a crosswalk, in a junction, before a driveway, off the road or on another bay."""
    taken = _under_cars(street, cars)
    taken = taken[_allowed(street, taken)]
    others = np.concatenate([_free_places(street, taken), rows_on_parking(street)])
    others = others[_allowed(street, others)]
    others = others[~meets(areas(others, -_OVERHANG_M), shapely.STRtree(areas(cars)))]
    driveways = areas_in(ground.ring for ground in grounds if ground.kind == GroundKind.DRIVEWAY)
    bays = np.concatenate([taken, others])
    bays = bays[~meets(areas(bays), shapely.STRtree(driveways), _OVERHANG_M)]
    bays = _apart(bays, street.road.parking_bays)
    return [
        ParkingBay(centre, float(wrap(bay["heading"])), float(bay["length_m"]), float(bay["width_m"]), derived=True)
        for centre, bay in zip(street.lifted(bays["xy"]), bays, strict=True)
    ]


def _under_cars(street: Street, cars: np.ndarray) -> np.ndarray:
    """Facing with the traffic or away from the lane. Whoever stands along a lane, away from the kerb, is in a queue."""
    near, axis = street.nearest(cars["xy"]), direction(cars["heading"])
    parallel = np.abs(dot(axis, street.forward[near])) > _PARALLEL_COS
    onward = np.where(parallel[:, None], street.forward[near], cars["xy"] - street.points[near, :2])
    size_m = np.where(parallel[:, None], PARALLEL_M, NOSE_IN_M)
    bays = boxes(cars["xy"], cars["heading"] + np.pi * (dot(axis, onward) < 0), *size_m.T)
    return np.asarray(bays[~parallel | (street.edges.distance(street.lifted(cars["xy"])) > -_KERBSIDE_M)])


def _free_places(street: Street, taken: np.ndarray) -> np.ndarray:
    """As many bays as fit between each one and the next in its row."""
    if len(taken) < 2:
        return taken[:0]
    near = tree_of(taken["xy"]).query(taken["xy"], k=range(2, min(_NEIGHBOURS, len(taken)) + 1))[1]
    axis, along = direction(taken["heading"]), street.forward[street.nearest(taken["xy"])]
    offset = taken["xy"][near] - taken["xy"][:, None]
    in_row = (dot(axis[:, None], axis[near]) > _IN_ROW_COS) & (np.abs(cross(along[:, None], offset)) < _IN_ROW_M)
    in_row &= dot(along[:, None], offset) > 0
    first = np.flatnonzero(in_row.any(axis=1))
    bays, gap = taken[first], offset[first, in_row[first].argmax(axis=1)]
    lengths, widths = dot(axis[first], gap) / bays["length_m"], cross(axis[first], gap) / bays["width_m"]
    steps = np.maximum(np.abs(lengths), np.abs(widths)).astype(int)
    free = np.where(between(steps, (2, _MOST_FREE + 1)), steps - 1, 0)
    row = np.repeat(np.arange(len(bays)), free)
    filled = bays[row]
    filled["xy"] += gap[row] * ((ranks_within(free) + 1) / steps[row])[:, None]
    return np.asarray(filled)


def _allowed(street: Street, bays: np.ndarray) -> np.ndarray:
    road, shapes, centres = street.road, areas(bays), street.lifted(bays["xy"])
    to_lane = street.points[street.nearest(centres), :2] - bays["xy"]
    gap_m = np.linalg.norm(to_lane, axis=1)
    fits = (gap_m < _REACH_M) & street.in_town(centres) & ~meets(shapes, street.paths, _LANE_CLEARANCE_M)
    fits &= street.to_kerb_m(centres, unit(to_lane), _REACH_M) > gap_m
    points = with_height(corners(bays, -_OVERHANG_M).reshape(-1, 2), np.repeat(centres[:, 2], 4))
    fits &= street.on_road(points).reshape(-1, 4).all(axis=1)
    controls = [sign.position for sign in (*road.stop_signs, *road.give_way_signs)]
    controls += [signal.stop_point for signal in road.signals]
    fits &= tree_of(np.reshape(controls, (-1, 3))[:, :2]).query(bays["xy"])[0] > _CONTROL_M
    return np.asarray(fits & ~meets(shapes, shapely.STRtree(areas_in([*road.crosswalks, *road.junctions]))))


def _apart(bays: np.ndarray, mapped: Sequence[ParkingBay]) -> np.ndarray:
    """Of two that overlap, the earlier is kept."""
    known = boxes_of(mapped)
    shapes = areas(np.concatenate([known, bays]), -_OVERHANG_M / 2)
    pairs = shapely.STRtree(shapes).query(shapes, "intersects")
    kept = np.ones(len(shapes), bool)
    for later, earlier in pairs.T[pairs[0] > pairs[1]].tolist():
        kept[later] &= not (kept[earlier] or earlier < len(known))
    return np.asarray(bays[kept[len(known) :]])

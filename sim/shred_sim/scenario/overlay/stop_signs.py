"""A stop sign that an author adds: at a junction's entry if one is near, and otherwise where it is put."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from shred_sim.scenario.map_edits import MapEdit
from shred_sim.scenario.overlay.no_effect import NoEffect
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import cross, dot, leftward
from shred_sim.scene.lane_index import LaneIndex, lane_index
from shred_sim.scene.model import RoadMap, Sign, StopSign
from shred_sim.scene.stop_lines import sign_lines, signal_lines

_REACH_M = 8.0  # from the sign to the nearest lane
_TO_ENTRY_M = 8.0  # a sign this near a junction's entry stands there
_BEFORE_FORK_M = 1.0
_WIDEST_ROAD_M, _LANE_GAP_M, _SAME_WAY_COS = 25.0, 4.8, 0.9
_SAME_LINE_M = 5.0
_PART_M = 25.0  # a way through a junction may be cut into lanes this short


def with_stop_sign(road: RoadMap, parts: dict[str, Any], edit: MapEdit) -> dict[str, Any]:
    """The fields of the map that change. At a junction the approach loses any give-way sign, and its priority."""
    lanes, point = lane_index(road.lanes), shapely.Point(edit.points[0])
    near = lanes.meeting(point.buffer(_REACH_M), edit.elevation_m)
    if not len(near):
        raise NoEffect(f"no lane is within {_REACH_M:g} m")
    lane = int(near[shapely.distance(lanes.shapes[near], point).argmin()])
    along_m = float(lanes.shapes[lane].project(point))
    if along_m < _TO_ENTRY_M and len(lanes.before[lane]) == 1 and _ends_at_junction(road, lanes, lanes.before[lane][0]):
        lane, along_m = lanes.before[lane][0], np.inf
    at_entry = lanes.lengths_m[lane] - along_m < _TO_ENTRY_M and _ends_at_junction(road, lanes, lane)
    approach = _abreast(lanes, lane, max(lanes.lengths_m[lane] - _BEFORE_FORK_M, 0.0) if at_entry else along_m)
    entering = list(dict.fromkeys(j for k in approach for j in road.lanes[k].successors)) if at_entry else []
    line = lanes.at(np.array(lane), lanes.lengths_m[lane] if at_entry else along_m)
    sign = StopSign(line, tuple(entering or approach), mid_block=not at_entry)
    _refuse_second_line(road, lanes, parts["stop_signs"], {*approach, *entering}, line)
    if not at_entry:
        return {"stop_signs": (*parts["stop_signs"], sign)}
    signed = {*approach, *entering, *(j for k in entering for j in road.lanes[k].successors if _is_part(lanes, j))}
    return {
        "stop_signs": (*parts["stop_signs"], sign),
        "give_way_signs": tuple(_without(parts["give_way_signs"], signed)),
        "priorities": tuple(pair for pair in parts["priorities"] if pair[0] not in signed),
    }


def _ends_at_junction(road: RoadMap, lanes: LaneIndex, lane: int) -> bool:
    """It forks, or the lane after it soon merges with another or crosses one."""
    onward = road.lanes[lane].successors
    if len(onward) != 1:
        return bool(onward)
    (following,) = onward
    if lanes.shapes[following] is None or lanes.lengths_m[following] > 2 * _PART_M:
        return False
    merges = any(len(lanes.before[j]) > 1 for j in road.lanes[following].successors)
    return merges or bool(len(lanes.tree.query(lanes.shapes[following], "crosses")))


def _is_part(lanes: LaneIndex, lane: int) -> bool:
    return bool(lanes.lengths_m[lane] < _PART_M) and len(lanes.before[lane]) == 1


def _abreast(lanes: LaneIndex, lane: int, along_m: float) -> list[int]:
    """The lane, and those that run the same way beside it, out to the first gap."""
    centre, forward = lanes.at(np.array(lane), along_m), lanes.forward(np.array(lane), along_m)
    across = shapely.LineString(centre[:2] + _WIDEST_ROAD_M * np.array([[-1], [1]]) * leftward(forward))
    met = lanes.meeting(across, None)
    metres = shapely.line_locate_point(
        lanes.shapes[met], shapely.centroid(shapely.intersection(lanes.shapes[met], across))
    )
    offset = lanes.at(met, metres) - centre
    alike = (dot(lanes.forward(met, metres), forward) > _SAME_WAY_COS) & (np.abs(offset[:, 2]) < LEVEL_M)
    found, lefts_m = {lane: 0.0}, cross(forward, offset[alike])
    for k in np.argsort(np.abs(lefts_m)):
        if min(abs(lefts_m[k] - left_m) for left_m in found.values()) < _LANE_GAP_M:
            found.setdefault(int(met[alike][k]), float(lefts_m[k]))
    return list(found)


def _refuse_second_line(road: RoadMap, lanes: LaneIndex, signs: Sequence[Sign], own: set[int], at: np.ndarray) -> None:
    lines = {
        "a traffic light": signal_lines([signal for signal in road.signals if signal.lane in own], lanes),
        "a stop sign": sign_lines([sign for sign in signs if not own.isdisjoint(sign.lanes)], lanes),
    }
    for what, (numbers, metres) in lines.items():
        if (np.linalg.norm(lanes.at(numbers, metres) - at, axis=1) < _SAME_LINE_M).any():
            raise NoEffect(f"this line has {what} already")


def _without(signs: Sequence[Sign], lanes: set[int]) -> Iterator[Sign]:
    for sign in signs:
        if lanes.isdisjoint(sign.lanes):
            yield sign
        elif others := tuple(lane for lane in sign.lanes if lane not in lanes):
            yield replace(sign, lanes=others)

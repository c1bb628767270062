"""Applies map edits to a road map. Lanes keep their numbers, so whatever names them stays as it is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from shred_sim.scenario.map_edits import EditKind, MapEdit
from shred_sim.scenario.overlay.no_effect import NoEffect
from shred_sim.scenario.overlay.stop_signs import with_stop_sign
from shred_sim.scene.geometry import leftward, polygons_of, unit, with_height
from shred_sim.scene.lane_index import LaneIndex, lane_index
from shred_sim.scene.model import LaneKind, RoadMap, Scene, Zone

CROSSWALK_WIDTH_M = 3.5
_CLOSED_HALF_WIDTH_M = 2.5  # of a closed lane, with its share of a shoulder
_OPEN_HALF_WIDTH_M, _OPEN_BIKE_HALF_WIDTH_M = 1.6, 0.7  # which a lane that stays open keeps

Parts = dict[str, Any]  # fields of a `RoadMap`, gathered so that it is made, and checked, only once


def with_map_edits(scene: Scene, edits: Sequence[MapEdit]) -> Scene:
    road, remarks = scene.map, []
    parts = {name: getattr(road, name) for name in _EDITED}
    for edit in edits:
        try:
            parts |= _APPLY[edit.kind](road, parts, edit)
        except NoEffect as cause:
            remarks.append((edit.label, f"it has no effect: {cause}"))
    return replace(scene, map=replace(road, **parts), edit_remarks=(*scene.edit_remarks, *remarks))


def _covered(lanes: LaneIndex, edit: MapEdit) -> Zone:
    area = shapely.Polygon(edit.points)
    covered = lanes.meeting(area, edit.elevation_m)
    if not len(covered):
        raise NoEffect("it covers no lane's centre line" + " at that elevation" * (edit.elevation_m is not None))
    return Zone(area, tuple(covered.tolist()), edit.speed_limit_mps or 0.0)


def _with_closure(road: RoadMap, parts: Parts, edit: MapEdit) -> Parts:
    """A polygon that is drawn roughly is trimmed to the lanes that it covers, and back from those that stay open."""
    lanes = lane_index(road.lanes)
    zone = _covered(lanes, edit)
    around = zone.area.buffer(2 * _CLOSED_HALF_WIDTH_M)
    closed = shapely.intersection(lanes.shapes[list(zone.lanes)], around)
    beside = np.setdiff1d(lanes.meeting(around, edit.elevation_m), zone.lanes)
    kept_m = [_OPEN_BIKE_HALF_WIDTH_M if road.lanes[k].kind == LaneKind.BIKE else _OPEN_HALF_WIDTH_M for k in beside]
    open_lanes = shapely.buffer(shapely.intersection(lanes.shapes[beside], around), kept_m, cap_style="flat")
    area = zone.area & shapely.union_all(shapely.buffer(closed, _CLOSED_HALF_WIDTH_M, quad_segs=2))
    pieces = polygons_of((area - shapely.union_all(open_lanes)).simplify(0.02))
    area = shapely.MultiPolygon([piece for piece in pieces if shapely.intersects(piece, closed).any()])
    if area.is_empty:
        raise NoEffect("it lies wholly in the way of lanes that it does not cover")
    return {"closures": (*parts["closures"], replace(zone, area=area))}


def _with_speed_zone(road: RoadMap, parts: Parts, edit: MapEdit) -> Parts:
    return {"speed_zones": (*parts["speed_zones"], _covered(lane_index(road.lanes), edit))}


def _with_crosswalk(road: RoadMap, parts: Parts, edit: MapEdit) -> Parts:
    lanes, (a, b) = lane_index(road.lanes), np.array(edit.points)
    line = shapely.LineString([a, b])
    crossed = lanes.meeting(line, edit.elevation_m)
    if not len(crossed):
        raise NoEffect("it crosses no lane")
    aside = CROSSWALK_WIDTH_M / 2 * leftward(unit(b - a))
    ring = with_height(np.array([a - aside, b - aside, b + aside, a + aside]), lanes.heights_at(crossed, line).min())
    return {"crosswalks": (*parts["crosswalks"], ring)}


_APPLY: dict[EditKind, Callable[[RoadMap, Parts, MapEdit], Parts]] = {
    EditKind.CLOSURE: _with_closure,
    EditKind.CROSSWALK: _with_crosswalk,
    EditKind.SPEED_ZONE: _with_speed_zone,
    EditKind.STOP_SIGN: with_stop_sign,
}
_EDITED = ("closures", "speed_zones", "crosswalks", "stop_signs", "give_way_signs", "priorities")

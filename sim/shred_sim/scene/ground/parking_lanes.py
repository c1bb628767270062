"""Waymo's maps give some parking lanes as lanes of no type. Traffic would drive along them into the parked cars."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import shapely

from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.geometry import polygons_of, with_height
from shred_sim.scene.model import Ground, GroundKind, Lane, LaneKind, RoadMap, Scene
from shred_sim.scene.point_index import tree_of

DERIVED_PARKING_LANES = "parking lanes (from lanes of no type)"
_HALF_WIDTHS_M = (0.8, 2.0)  # from the kerb to the centre line


def with_parking_lanes_as_ground(scene: Scene) -> Scene:
    """Those that follow a kerb beside a lane of a known type, unless such a lane leads there or a rule names them."""
    road, lanes = scene.map, scene.map.lanes
    travelled = _reached_from_typed(lanes)
    travelled |= {signal.lane for signal in road.signals} | {k for pair in road.priorities for k in pair}
    travelled |= {k for sign in (*road.stop_signs, *road.give_way_signs) for k in sign.lanes}
    untyped = [
        k
        for k, lane in enumerate(lanes)
        if lane.kind == LaneKind.UNDEFINED
        and len(lane.points) > 1
        and k not in travelled
        and any(lanes[j].kind != LaneKind.UNDEFINED for j in lane.left + lane.right)
    ]
    if not untyped:
        return scene
    edges, grounds, parking = RoadEdges(road.road_edges), [], set()
    for k in untyped:
        points = lanes[k].points
        half_width_m = -float(np.median(edges.distance(points)))
        if _HALF_WIDTHS_M[0] < half_width_m < _HALF_WIDTHS_M[1]:
            parking.add(k)
            grounds += _strip(points, half_width_m)
    road = replace(_without_lanes(road, parking), grounds=(*road.grounds, *grounds))
    return replace(scene, map=road, derived=scene.derived + (DERIVED_PARKING_LANES,) * bool(parking))


def _reached_from_typed(lanes: Sequence[Lane]) -> set[int]:
    reached = newest = {k for k, lane in enumerate(lanes) if lane.kind != LaneKind.UNDEFINED}
    while newest := {j for k in newest for j in lanes[k].successors} - reached:
        reached = reached | newest
    return reached


def _strip(points: np.ndarray, half_width_m: float) -> list[Ground]:
    area = shapely.LineString(points[:, :2]).simplify(0.05).buffer(half_width_m, cap_style="flat")
    rings = [np.array(part.exterior.coords)[:-1] for part in polygons_of(area) if not part.interiors]
    near = tree_of(points[:, :2])
    return [Ground(GroundKind.PARKING, with_height(xy, points[near.query(xy)[1], 2]), derived=True) for xy in rings]


def _without_lanes(road: RoadMap, gone: set[int]) -> RoadMap:
    index = {old: new for new, old in enumerate(k for k in range(len(road.lanes)) if k not in gone)}

    def kept(named: Iterable[int]) -> tuple[int, ...]:
        return tuple(index[k] for k in named if k in index)

    lanes = (road.lanes[k] for k in index)
    return replace(
        road,
        lanes=tuple(replace(a, successors=kept(a.successors), left=kept(a.left), right=kept(a.right)) for a in lanes),
        signals=tuple(replace(signal, lane=index[signal.lane]) for signal in road.signals),
        stop_signs=tuple(replace(sign, lanes=kept(sign.lanes)) for sign in road.stop_signs),
        give_way_signs=tuple(replace(sign, lanes=kept(sign.lanes)) for sign in road.give_way_signs),
        priorities=tuple((index[first], index[second]) for first, second in road.priorities),
    )

"""The map of a ScenarioNet scene. Each dataset's converter writes it a little differently."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from shred_sim.scene.derive import find_neighbours, link_lanes
from shred_sim.scene.formats import safe_pickle, waymo_codes
from shred_sim.scene.formats.lanelets import road_from_areas, united
from shred_sim.scene.formats.parsing import check_extent
from shred_sim.scene.geometry import polygons_of, rings_of, with_height
from shred_sim.scene.model import DERIVED_EDGES, Lane, LaneKind, Marking, RoadMap, StopSign
from shred_sim.scene.units import MPS_PER_KMH, MPS_PER_MPH

Features = dict[str, Any]  # by id

_LANES = {
    "LANE_FREEWAY": LaneKind.FREEWAY,
    "LANE_BIKE_LANE": LaneKind.BIKE,
    "LANE_UNKNOWN": LaneKind.UNDEFINED,
    "UNKNOWN": LaneKind.UNDEFINED,
}
_MPS_PER_UNIT = {"speed_limit_mps": 1.0, "speed_limit_kmh": MPS_PER_KMH, "speed_limit_mph": MPS_PER_MPH}
_ARGOVERSE_STAND_IN_MPS = 85 * MPS_PER_MPH
_HALF_LANE_M = 1.9
_BEYOND_LANES_M = 15.0  # of an outline that spans a whole district, this much is kept


def points_of(points: Any) -> np.ndarray:
    if isinstance(points, list) and not all(
        isinstance(p, safe_pickle.Array) or (len(p) <= 3 and not isinstance(p[0], list | tuple)) for p in points
    ):
        raise ValueError("a point has more than three numbers")
    array = np.atleast_2d(np.asarray(points, float))
    return with_height(array, array[:, 2] if array.shape[1] > 2 else 0.0) if array.size else np.zeros((0, 3))


def read_map(features: Features, dataset: str) -> tuple[RoadMap, Counter[str], tuple[str, ...]]:
    """The map without its signals, what was dropped, and what was derived."""
    groups: dict[str, Features] = defaultdict(dict)
    for name, feature in features.items():
        groups[_role(name, feature)][name] = feature

    def shapes(role: str, key: str) -> list[np.ndarray]:
        return [points_of(feature[key]) for feature in groups.pop(role, {}).values()]

    listed = groups.pop("lane", {})
    index = {name: k for k, name in enumerate(listed)}
    lanes = [_lane(name, feature, index, dataset) for name, feature in listed.items()]
    edges, outlines = tuple(shapes("road_edge", "polyline")), shapes("outline", "polyline")
    RoadMap(tuple(lanes), edges)  # check the geometry before working on it
    derived = ["lane neighbours"]
    if not any(lane.successors for lane in lanes):
        lanes, derived = link_lanes(lanes), [*derived, "lane links"]
    pavement = united(shapes("pavement", "polygon"))
    if edges:
        road = RoadMap(tuple(find_neighbours(lanes, edges)), edges, pavements=tuple(polygons_of(pavement)))
    else:
        rings = [points_of(feature["polygon"]) for feature in listed.values() if "polygon" in feature]
        road, derived = road_from_areas(lanes, _drivable(lanes, rings, outlines), pavement), [*derived, DERIVED_EDGES]
    road = replace(
        road,
        markings=tuple(
            Marking(points_of(line["polyline"]), "BROKEN" in line["type"], "YELLOW" in line["type"])
            for line in groups.pop("road_line", {}).values()
        ),
        crosswalks=tuple(shapes("crosswalk", "polygon")),
        stop_signs=tuple(
            StopSign(points_of(np.asarray(sign["position"]))[0], _known(sign.get("lane"), index))
            for sign in groups.pop("stop_sign", {}).values()
        ),
        grounds=waymo_codes.driveways(shapes("driveway", "polygon")),
    )
    return road, Counter({f"{role}s": len(left) for role, left in groups.items()}), tuple(derived)


def _role(name: str, feature: Any) -> str:
    kind = feature["type"].lower()
    if kind == "unknown" and "exit_lanes" in feature:  # how older converters write a lane of undefined type
        return "lane" if feature["exit_lanes"] or feature.get("entry_lanes") else "unlinked_unknown_lane"
    if kind == "road_edge_sidewalk" and "polygon" in feature:
        return "pavement"
    if kind.startswith("road_line") and name.startswith("boundary"):  # the drivable area's, posing as a white line
        return "outline"
    return next((role for role in ("lane", "road_edge", "road_line") if kind.startswith(role)), str(kind))


def _known(names: Any, index: dict[str, int]) -> tuple[int, ...]:
    plain = (str(name) for name in names or () if isinstance(name, int | str))
    return tuple(dict.fromkeys(index[name] for name in plain if name in index))


def _lane(name: str, feature: Any, index: dict[str, int], dataset: str) -> Lane:
    kind = _LANES.get(feature["type"], LaneKind.STREET)
    given = (waymo_codes.usable_limit(float(feature.get(key) or 0) * mps) for key, mps in _MPS_PER_UNIT.items())
    limit_mps = next(filter(None, given), 0.0)
    # Neither dataset has limits. Their converters write 100 km/h in junctions, and 85 mph on every street.
    if dataset == "nuscenes" or (kind != LaneKind.FREEWAY and abs(limit_mps - _ARGOVERSE_STAND_IN_MPS) < 0.05):
        limit_mps = 0.0
    points = points_of(feature["polyline"])
    if dataset == "nuscenes":  # its maps are flat, and a point's third number is the lane's heading
        points = with_height(points)
    return Lane(name, kind, points, limit_mps, _known(feature.get("exit_lanes"), index))


def _drivable(lanes: list[Lane], rings: list[np.ndarray], outlines: list[np.ndarray]) -> BaseGeometry:
    """The lanes, and what lies near them within the outlines. An outline inside another is a hole."""
    lines = [shapely.LineString(lane.points[:, :2]) for lane in lanes if len(lane.points) > 1]
    strips = polygons_of(shapely.GeometryCollection(list(shapely.buffer(lines, _HALF_LANE_M, cap_style="flat"))))
    paved = united(rings + [rings_of(strip)[0] for strip in strips])
    check_extent(*outlines)
    within = shapely.build_area(shapely.union_all([shapely.LineString(o[:, :2]) for o in outlines if len(o) > 3]))
    return paved.union(within.intersection(paved.buffer(_BEYOND_LANES_M))) if within else paved

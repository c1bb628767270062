"""For formats that give a lane as its two borders, or the road as areas."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from shred_sim.scene.derive import find_neighbours, outline_road
from shred_sim.scene.formats.parsing import check_extent
from shred_sim.scene.geometry import arc_lengths, points_at, polygons_of
from shred_sim.scene.model import Lane, RoadMap

_SEAM_M = 0.25  # gaps between neighbouring lanes up to twice this wide are closed
_LEAST_ISLAND_M2 = 3.0


def between(left: np.ndarray, right: np.ndarray, share: float = 0.5) -> np.ndarray:
    """The line `share` of the way from the left border to the right."""
    check_extent(left, right)
    if len(left) != len(right) or len(left) < 3:
        lengths = [arc_lengths(side)[-1] for side in (left, right)]
        steps = np.linspace(0, 1, max(2, round(max(lengths))))
        left, right = (points_at(side, steps * length) for side, length in zip((left, right), lengths, strict=True))
    return np.asarray(left + share * (right - left))


def ring_of(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.concatenate([left, right[::-1]])


def united(rings: Iterable[np.ndarray]) -> BaseGeometry:
    listed = [ring for ring in rings if len(ring) > 2]
    check_extent(*listed)
    areas = shapely.make_valid(np.array([shapely.Polygon(ring[:, :2]) for ring in listed], object))
    return shapely.union_all(shapely.buffer(areas, _SEAM_M, join_style="mitre", mitre_limit=2)).buffer(
        -_SEAM_M, join_style="mitre"
    )


def road_from_areas(lanes: Sequence[Lane], drivable: BaseGeometry, pavement: BaseGeometry | None = None) -> RoadMap:
    """With road edges around the drivable area, and neighbours where the lanes name none."""
    RoadMap(tuple(lanes))  # check the geometry before working on it
    solid = shapely.MultiPolygon(
        [
            shapely.Polygon(
                part.exterior, [hole for hole in part.interiors if shapely.Polygon(hole).area > _LEAST_ISLAND_M2]
            )
            for part in polygons_of(drivable)
        ]
    ).buffer(0)
    if not any(lane.left or lane.right for lane in lanes):
        lanes = find_neighbours(lanes, ())
    road = RoadMap(tuple(lanes), tuple(outline_road(solid.simplify(0.02), lanes)))
    return replace(road, pavements=tuple(polygons_of(pavement.difference(solid)))) if pavement else road

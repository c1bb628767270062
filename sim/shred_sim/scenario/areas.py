"""A region's area: a `polygon` with any `holes`, or a list of those as `polygons`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import shapely
from shapely import MultiPolygon, Polygon

from shred_sim.errors import InputError
from shred_sim.scenario.document import Value
from shred_sim.scenario.forms import POINT, Point
from shred_sim.scenario.keys import Entries, Spread, Tree, list_schema, mapping_schema
from shred_sim.scenario.variation import expressions_in
from shred_sim.scene.geometry import polygons_of

Rings = Sequence[Sequence[Point]]  # an outline, and then its holes

_RING = list_schema(POINT.schema, 3)
_PART = {"polygon": _RING, "holes": list_schema(_RING)}
_KEYS = _PART | {"polygons": list_schema(mapping_schema(_PART, "polygon"))}


@dataclass(frozen=True)
class Corners:
    """An area as it is written. A region keeps that if a parameter stands in it, since a shape holds plain numbers."""

    parts: tuple[Rings, ...]

    @staticmethod
    def of(area: MultiPolygon) -> "Corners":
        return Corners(tuple(tuple(ring.coords[:-1] for ring in (p.exterior, *p.interiors)) for p in area.geoms))

    @cached_property
    def area(self) -> MultiPolygon:
        area = MultiPolygon([simple_polygon(part) for part in self.parts])
        return area if area.is_valid else MultiPolygon(polygons_of(shapely.union_all(area.geoms)))  # parts overlap

    def describe(self, area: MultiPolygon) -> bool:
        """Whether they still vary, and the area has not been changed since."""
        return next(expressions_in(self), None) is not None and self.area == area


def simple_polygon(rings: Rings) -> Polygon:
    if any(len({(float(x), float(y)) for x, y in ring}) < 3 for ring in rings):
        raise InputError("a polygon needs at least three different corners")
    polygon = Polygon(rings[0], rings[1:])
    if not polygon.is_valid:
        reason = shapely.is_valid_reason(polygon).replace("Self-intersection", "it crosses itself")
        raise InputError(f"not a simple polygon: {reason.replace('[', ' at [')}")
    return polygon


def _read(value: Value) -> MultiPolygon:
    """A Shapely shape, or a list of corners."""
    if isinstance(value.raw, MultiPolygon):
        return value.raw
    return MultiPolygon(
        [value.raw if isinstance(value.raw, Polygon) else simple_polygon(_read_part({"polygon": value}))]
    )


def _gather(owner: Value, entries: Entries) -> Corners:
    if ("polygon" in entries) == ("polygons" in entries) or {"holes", "polygons"} <= entries.keys():
        raise owner.error("a region needs either 'polygon' (with any 'holes') or 'polygons'")
    parts = [item.fields(_PART) for item in entries["polygons"].items()] if "polygons" in entries else [entries]
    if any("polygon" not in part for part in parts):
        raise entries["polygons"].error("each entry needs a 'polygon'")
    return Corners(tuple(_read_part(part) for part in parts))


def _read_part(entries: Entries) -> Rings:
    outlines = [entries["polygon"], *(entries["holes"].items() if "holes" in entries else [])]
    rings = tuple(tuple(POINT.read(corner) for corner in outline.items()) for outline in outlines)
    with outlines[0].blamed():
        simple_polygon(rings)
    return rings


def _write_area(area: MultiPolygon) -> Tree:
    return _write(Corners.of(area).parts)


def _write_corners(corners: Corners | None) -> Tree:
    return dict.fromkeys(_KEYS) | _write(corners.parts) if corners else {}


def _write(parts: Sequence[Rings]) -> Tree:
    trees = []
    for part in parts:
        outer, *holes = ([POINT.write(corner) for corner in ring] for ring in part)
        trees.append({"polygon": outer} | ({"holes": holes} if holes else {}))
    return trees[0] if len(trees) == 1 else {"polygons": trees}


AREA = Spread(_read, lambda owner, entries: _gather(owner, entries).area, _write_area, _KEYS)
CORNERS = Spread(lambda value: value.raw, _gather, _write_corners, {})

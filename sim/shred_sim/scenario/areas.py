"""A region's area: a `polygon` with any `holes`, or a list of those as `polygons`."""

import shapely
from shapely import MultiPolygon, Polygon

from shred_sim.scenario.document import Value
from shred_sim.scenario.forms import POINT
from shred_sim.scenario.keys import Entries, Spread, Tree, list_schema, mapping_schema
from shred_sim.scene.geometry import polygons_of

_RING = list_schema(POINT.schema, 3)
_PART = {"polygon": _RING, "holes": list_schema(_RING)}


def _read(value: Value) -> MultiPolygon:
    """A Shapely shape, or a list of corners."""
    if isinstance(value.raw, MultiPolygon):
        return value.raw
    return MultiPolygon([value.raw if isinstance(value.raw, Polygon) else _read_part({"polygon": value})])


def _gather(owner: Value, entries: Entries) -> MultiPolygon:
    if ("polygon" in entries) == ("polygons" in entries) or {"holes", "polygons"} <= entries.keys():
        raise owner.error("a region needs either 'polygon' (with any 'holes') or 'polygons'")
    parts = [item.fields(_PART) for item in entries["polygons"].items()] if "polygons" in entries else [entries]
    if any("polygon" not in part for part in parts):
        raise entries["polygons"].error("each entry needs a 'polygon'")
    area = MultiPolygon([_read_part(part) for part in parts])
    if not area.is_valid:  # its parts overlap
        area = MultiPolygon(polygons_of(shapely.union_all(area.geoms)))
    return area


def _read_part(entries: Entries) -> Polygon:
    outlines = [entries["polygon"], *(entries["holes"].items() if "holes" in entries else [])]
    rings = [[POINT.read(corner) for corner in outline.items()] for outline in outlines]
    for outline, ring in zip(outlines, rings, strict=True):
        if len(set(ring)) < 3:
            raise outline.error("a polygon needs at least three different corners")
    polygon = Polygon(rings[0], rings[1:])
    if not polygon.is_valid:
        reason = shapely.is_valid_reason(polygon).replace("Self-intersection", "it crosses itself")
        raise outlines[0].error(f"not a simple polygon: {reason.replace('[', ' at [')}")
    return polygon


def _write(area: MultiPolygon) -> Tree:
    parts = [_write_part(part) for part in area.geoms]
    return parts[0] if len(parts) == 1 else {"polygons": parts}


def _write_part(polygon: Polygon) -> Tree:
    outer, *holes = ([POINT.write(c) for c in ring.coords[:-1]] for ring in (polygon.exterior, *polygon.interiors))
    return {"polygon": outer} | ({"holes": holes} if holes else {})


AREA = Spread(_read, _gather, _write, _PART | {"polygons": list_schema(mapping_schema(_PART, "polygon"))})

"""nuPlan's map.gpkg, written from the published schema and unchecked against a real file."""

import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from shred_sim.errors import InputError
from shred_sim.extras import require
from shred_sim.scene.formats.lanelets import road_from_areas, united
from shred_sim.scene.formats.parsing import check_extent, expecting
from shred_sim.scene.geometry import polygons_of, rings_of, with_height
from shred_sim.scene.model import (
    DERIVED_EDGES,
    DERIVED_PROGRAMMES,
    GiveWaySign,
    Ground,
    GroundKind,
    Lane,
    LaneKind,
    Marking,
    Scene,
    Sign,
    Signal,
    StopSign,
)

MAX_FILE_MB, MAX_UNCROPPED_M = 2048, 2000.0
_DRIVABLE = (
    "road_segments",
    "intersections",
    "generic_drivable_areas",
    "carpark_areas",
    "lanes_polygons",
    "gen_lane_connectors_scaled_width_polygons",
)
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)
_GROUNDS = {"carpark_areas": GroundKind.PARKING, "generic_drivable_areas": GroundKind.OTHER}
_CONNECTOR = "connector"
_AT_THE_LINE_M = 2.0
# The schema's codes.
_DASHED, _BIKE_LANE, _LIGHT_STOP = 0, 1, 2
_SIGNS: dict[int, type[Sign]] = {1: StopSign, 4: GiveWaySign}
_UNUSED_STOPS = {0: "crossing_stop_lines", 3: "turn_stop_lines"}
_NO_JUNCTION = (3, 4, 5)  # "intersections" at which lanes only branch, merge or pass through

Row = dict[str, Any]
Crop = tuple[float, float, float, float]


class _Package:
    def __init__(self, database: sqlite3.Connection, crop: Crop | None) -> None:
        self._database, self._box = database, crop and shapely.box(*crop)
        self._tables = {row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if not {"meta", "baseline_paths", "lanes_polygons"} <= self._tables:
            raise InputError("the database is not a nuPlan map: it lacks meta, baseline_paths or lanes_polygons")
        system = {row["key"]: row["value"] for row in self.rows("meta")}["projectedCoordSystem"]
        pyproj = require("pyproj")
        try:
            self._project = pyproj.Transformer.from_crs("EPSG:4326", system, always_xy=True).transform
        except pyproj.exceptions.ProjError:
            raise InputError(f"unknown coordinate system '{system}'") from None

    def rows(self, table: str) -> list[Row]:
        return [dict(row) for row in self._database.execute(f"SELECT * FROM {table}")] if table in self._tables else []

    def shapes(self, table: str) -> list[Row]:
        """The rows that touch the crop, with `geom` as a shape in metres."""
        rows = [row for row in self.rows(table) if row["geom"]]
        shapes = shapely.from_wkb([row["geom"][8 + _ENVELOPE_BYTES[row["geom"][3] >> 1 & 7] :] for row in rows])
        shapes = shapely.transform(shapes, self._project, interleaved=False) if rows else []
        return [
            row | {"geom": shape}
            for row, shape in zip(rows, shapes, strict=True)
            if not self._box or shape.intersects(self._box)
        ]


def read(path: Path, crop: Crop | None) -> Scene:
    if path.stat().st_size > MAX_FILE_MB * 2**20:
        raise InputError(f"larger than the {MAX_FILE_MB} MB limit for this kind of file")
    try:
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as database,
            expecting("nuPlan map"),
        ):
            database.row_factory = sqlite3.Row
            return _scene(_Package(database, crop), path.resolve().parent.parent.name or path.stem, crop is not None)
    except sqlite3.Error as error:
        raise InputError(f"the database is damaged or truncated: {error}") from None


def _scene(package: _Package, name: str, cropped: bool) -> Scene:
    paths = package.shapes("baseline_paths")
    if not paths:
        raise InputError("no lane lies in the crop; its corners are in the map's projected metres")
    bounds = shapely.total_bounds([row["geom"] for row in paths])
    if not cropped and (bounds[2:] - bounds[:2]).max() > MAX_UNCROPPED_M:
        raise InputError(
            "the map is a whole city; choose a part with --crop X0,Y0,X1,Y1 within "
            f"{','.join(f'{v:.0f}' for v in bounds)}"
        )
    check_extent(bounds.reshape(2, 2))
    lanes, signals = _lanes(package, paths)
    areas = [
        part
        for table in _DRIVABLE
        for row in package.shapes(table)
        for part in polygons_of(shapely.make_valid(row["geom"]))
    ]
    check_extent(shapely.get_coordinates(areas))
    drivable = shapely.union_all(shapely.buffer(areas, 0.2)).buffer(-0.2)
    signs, dropped = _signs(package.shapes("stop_polygons"), lanes, {signal.lane for signal in signals})
    junctions = [row for row in package.shapes("intersections") if row.get("intersection_type_fid") not in _NO_JUNCTION]
    road = replace(
        road_from_areas(lanes, drivable, united(_rings(package.shapes("walkways")))),
        markings=tuple(
            Marking(with_height(shapely.get_coordinates(row["geom"])), True)
            for row in package.shapes("boundaries")
            if row["boundary_type_fid"] == _DASHED
        ),
        crosswalks=_rings(package.shapes("crosswalks")),
        signals=signals,
        stop_signs=tuple(sign for sign in signs if isinstance(sign, StopSign)),
        give_way_signs=tuple(sign for sign in signs if isinstance(sign, GiveWaySign)),
        junctions=_rings(junctions),
        grounds=tuple(Ground(kind, ring) for table, kind in _GROUNDS.items() for ring in _rings(package.shapes(table))),
    )
    derived = (DERIVED_EDGES, "lane neighbours") + (DERIVED_PROGRAMMES,) * bool(road.signals)
    return Scene(name, road, None, dict(dropped), derived)


def _rings(rows: list[Row]) -> tuple[np.ndarray, ...]:
    return tuple(with_height(rings_of(part)[0]) for row in rows for part in polygons_of(row["geom"]))


def _lanes(package: _Package, paths: list[Row]) -> tuple[list[Lane], tuple[Signal, ...]]:
    about = {("lane", int(row["lane_fid"])): row for row in package.rows("lanes_polygons")}
    about |= {(_CONNECTOR, int(row["fid"])): row for row in package.rows("lane_connectors")}
    keys = [
        ("lane", int(r["lane_fid"])) if r["lane_fid"] is not None else (_CONNECTOR, int(r["lane_connector_fid"]))
        for r in paths
    ]
    index, onward = {key: k for k, key in enumerate(keys)}, {key: list[tuple[str, int]]() for key in keys}
    for key in (key for key in keys if key[0] == _CONNECTOR):
        onward.get(("lane", int(about[key]["exit_lane_fid"])), []).append(key)  # the lane that it leaves
        onward[key].append(("lane", int(about[key]["entry_lane_fid"])))
    lanes = [
        Lane(
            f"{key[0]} {key[1]}",
            LaneKind.BIKE if about[key].get("lane_type_fid") == _BIKE_LANE else LaneKind.STREET,
            with_height(shapely.get_coordinates(row["geom"])),
            float(about[key]["speed_limit_mps"] or 0),
            tuple(index[n] for n in onward[key] if n in index),
        )
        for key, row in zip(keys, paths, strict=True)
    ]
    lit = [k for k, key in enumerate(keys) if about[key].get("traffic_light_stop_line_fids")]
    return lanes, tuple(Signal(k, lanes[k].points[0]) for k in lit)


def _signs(stop_polygons: list[Row], lanes: list[Lane], lit: set[int]) -> tuple[list[Sign], Counter[str]]:
    """A sign for each stop or yield polygon, and the polygons that are not used.

    It governs the connectors that start at it, or where none does, the lanes that pass through it.
    """
    starts = shapely.STRtree([shapely.Point(lane.points[0, :2]) for lane in lanes])
    lines = shapely.STRtree([shapely.LineString(lane.points[:, :2]) for lane in lanes])
    signs, dropped = [], Counter[str]()
    for row in stop_polygons:
        area, code = row["geom"], row["stop_polygon_type_fid"]
        if code in _SIGNS:
            near = starts.query(area, "dwithin", _AT_THE_LINE_M).tolist()
            found = [k for k in near if lanes[k].id.startswith(_CONNECTOR)] or lines.query(area, "intersects").tolist()
            if governed := tuple(sorted(set(found) - lit)):
                signs.append(_SIGNS[code](np.array([area.centroid.x, area.centroid.y, 0.0]), governed))
            else:
                dropped["signs_without_a_lane"] += 1
        elif code != _LIGHT_STOP:
            dropped[_UNUSED_STOPS.get(code, "other_stop_lines")] += 1
    return signs, dropped

"""nuPlan's map.gpkg, written from the published schema and unchecked against a real file."""

import sqlite3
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
from shred_sim.scene.model import Lane, LaneKind, Marking, Scene, Signal, StopSign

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
_STOP_SIGN, _DASHED = 1, 0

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

    def rings(self, *tables: str) -> list[np.ndarray]:
        return [
            with_height(rings_of(part)[0])
            for table in tables
            for row in self.shapes(table)
            for part in polygons_of(row["geom"])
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
    about = {("lane", int(row["lane_fid"])): row for row in package.rows("lanes_polygons")}
    about |= {("connector", int(row["fid"])): row for row in package.rows("lane_connectors")}
    keys = [
        ("lane", int(r["lane_fid"])) if r["lane_fid"] is not None else ("connector", int(r["lane_connector_fid"]))
        for r in paths
    ]
    index, onward = {key: k for k, key in enumerate(keys)}, {key: list[tuple[str, int]]() for key in keys}
    for key in (key for key in keys if key[0] == "connector"):
        onward.get(("lane", int(about[key]["exit_lane_fid"])), []).append(key)  # the lane that it leaves
        onward[key].append(("lane", int(about[key]["entry_lane_fid"])))
    stop_lines = [row["geom"] for row in package.shapes("stop_polygons") if row["stop_polygon_type_fid"] == _STOP_SIGN]
    lanes, signals, stop_signs = [], [], []
    for k, (key, row) in enumerate(zip(keys, paths, strict=True)):
        points, facts = with_height(shapely.get_coordinates(row["geom"])), about[key]
        kind = LaneKind.BIKE if facts.get("lane_type_fid") == 1 else LaneKind.STREET
        lanes.append(
            Lane(
                f"{key[0]} {key[1]}",
                kind,
                points,
                float(facts["speed_limit_mps"] or 0),
                tuple(index[n] for n in onward[key] if n in index),
            )
        )
        if facts.get("traffic_light_stop_line_fids"):
            signals.append(Signal(k, points[0]))
        elif key[0] == "connector" and shapely.dwithin(stop_lines, shapely.Point(points[0, :2]), 2.0).any():
            stop_signs.append(StopSign(points[0], (k,)))
    areas = [
        part
        for table in _DRIVABLE
        for row in package.shapes(table)
        for part in polygons_of(shapely.make_valid(row["geom"]))
    ]
    check_extent(shapely.get_coordinates(areas))
    road = road_from_areas(
        lanes, shapely.union_all(shapely.buffer(areas, 0.2)).buffer(-0.2), united(package.rings("walkways"))
    )
    lines = [
        Marking(with_height(shapely.get_coordinates(r["geom"])), True)
        for r in package.shapes("boundaries")
        if r["boundary_type_fid"] == _DASHED
    ]
    road = replace(
        road,
        markings=tuple(lines),
        crosswalks=tuple(package.rings("crosswalks")),
        signals=tuple(signals),
        stop_signs=tuple(stop_signs),
    )
    return Scene(name, road, None, {}, ("road edges", "lane neighbours", "signal programmes"))

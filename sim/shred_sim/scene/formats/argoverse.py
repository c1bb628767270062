"""Argoverse 2 motion forecasting: a folder with a map in JSON and its tracks in Parquet."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from shred_sim.errors import InputError
from shred_sim.extras import require
from shred_sim.scene.formats.lanelets import between, ring_of, road_from_areas, united
from shred_sim.scene.formats.parsing import MAX_FILE_MB, expecting, load_json
from shred_sim.scene.formats.tracks import MAX_TRACK_STEPS, MOTORCYCLE_SIZE_M, Track, build_log
from shred_sim.scene.geometry import polygons_of, rings_of, with_height
from shred_sim.scene.model import DERIVED_EDGES, DT_S, AgentType, Lane, LaneKind, Marking, RoadMap, Scene

MAP_PATTERN, TRACKS_PATTERN = "log_map_archive_*.json", "scenario_*.parquet"
_COLUMNS = (
    "track_id",
    "object_type",
    "timestep",
    "position_x",
    "position_y",
    "heading",
    "velocity_x",
    "velocity_y",
    "observed",
)
_TYPES = {
    "vehicle": (AgentType.VEHICLE, None),
    "bus": (AgentType.VEHICLE, (11.5, 2.6)),
    "motorcyclist": (AgentType.VEHICLE, MOTORCYCLE_SIZE_M),
    "pedestrian": (AgentType.PEDESTRIAN, None),
    "cyclist": (AgentType.CYCLIST, None),
    "riderless_bicycle": (AgentType.OTHER, (1.7, 0.6)),
    "static": (AgentType.OTHER, None),
    "construction": (AgentType.OTHER, None),
}


def files_of(path: Path) -> tuple[Path, Path | None]:
    """The map and the tracks, given the folder or either file."""
    folder, is_tracks = path if path.is_dir() else path.parent, path.is_file() and _is_parquet(path)
    found = []
    for pattern, given in ((MAP_PATTERN, path.is_file() and not is_tracks), (TRACKS_PATTERN, is_tracks)):
        options = [path] if given else sorted(folder.glob(pattern))
        scene_id = path.stem.removeprefix("log_map_archive_").removeprefix("scenario_")
        found.append(next((p for p in options if len(options) == 1 or p.stem.endswith(scene_id)), None))
    if found[0] is None:
        raise InputError(f"an Argoverse 2 scene needs its one {MAP_PATTERN} in the same folder")
    return found[0], found[1]


def other_files(path: Path) -> list[Path]:
    """If the path is named like a part of a scene, whatever else may belong to that."""
    patterns = MAP_PATTERN, TRACKS_PATTERN
    return [file for each in patterns for file in path.parent.glob(each)] if any(map(path.match, patterns)) else []


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def read(path: Path) -> Scene:
    map_path, tracks_path = files_of(path)
    with expecting("Argoverse 2 scene"):
        archive = load_json(map_path)
        road = _road(archive)
        tracks, now_s, dropped = _tracks(tracks_path) if tracks_path else ([], None, Counter[str]())
        dropped["bus_lane_restrictions"] = sum(
            s["lane_type"].upper() == "BUS" for s in archive["lane_segments"].values()
        )
        log, derived = build_log(tracks, road, now_s, ego="AV")
    derived = (DERIVED_EDGES, "lane neighbours", *derived)
    return Scene(map_path.stem.removeprefix("log_map_archive_"), road, log, dict(+dropped), derived)


def _points(points: list[dict[str, float]]) -> np.ndarray:
    return np.array([(p["x"], p["y"], p["z"]) for p in points], float).reshape(-1, 3)


def _road(archive: Any) -> RoadMap:
    segments = list(archive["lane_segments"].values())
    index = {str(segment["id"]): k for k, segment in enumerate(segments)}
    lanes, rings, markings = [], [_points(area["area_boundary"]) for area in archive["drivable_areas"].values()], []
    in_junctions = []
    for segment in segments:
        left, right = (_points(segment[f"{side}_lane_boundary"]) for side in ("left", "right"))
        kind = LaneKind.BIKE if segment["lane_type"].upper() == "BIKE" else LaneKind.STREET
        successors = tuple(index[str(other)] for other in segment["successors"] if str(other) in index)
        lanes.append(Lane(str(segment["id"]), kind, between(left, right), 0.0, successors))
        rings.append(ring_of(left, right))
        if segment.get("is_intersection"):
            in_junctions.append(rings[-1])
        for line, mark in (
            (left, segment["left_lane_mark_type"].upper()),
            (right, segment["right_lane_mark_type"].upper()),
        ):
            markings += [Marking(line, "SOLID" not in mark, "YELLOW" in mark)] * (mark not in ("NONE", "UNKNOWN"))
    crosswalks = tuple(
        ring_of(_points(c["edge1"]), _points(c["edge2"])) for c in archive["pedestrian_crossings"].values()
    )
    road = road_from_areas(lanes, united(rings))
    return replace(road, markings=tuple(markings), crosswalks=crosswalks, junctions=_outlines(in_junctions))


def _outlines(rings: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Around each group of rings that touch, at the height of the nearest of their points."""
    if not rings:
        return ()
    points = np.concatenate(rings)
    nearest = cKDTree(points[:, :2])
    outlines = [rings_of(area)[0] for area in polygons_of(united(rings))]
    return tuple(with_height(xy, points[nearest.query(xy)[1], 2]) for xy in outlines)


def _tracks(path: Path) -> tuple[list[Track], float | None, Counter[str]]:
    parquet, arrow = require("pyarrow.parquet"), require("pyarrow")
    try:
        with parquet.ParquetFile(path) as file:
            if path.stat().st_size > MAX_FILE_MB * 2**20 or file.metadata.num_rows > MAX_TRACK_STEPS:
                raise InputError(f"{path.name} is over the limit of {MAX_FILE_MB} MB or {MAX_TRACK_STEPS:,} rows")
            table = file.read(_COLUMNS)
        ids, kinds, step, x, y, heading, vx, vy, observed = (np.array(table[name].to_pylist()) for name in _COLUMNS)
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is not a whole Parquet file: {str(error).splitlines()[0][:120]}") from None
    tracks, dropped = [], Counter[str]()
    for track_id in dict.fromkeys(ids.tolist()):
        rows = np.flatnonzero(ids == track_id)
        rows = rows[np.argsort(step[rows])]
        if kinds[rows[0]] not in _TYPES:
            dropped[f"{kinds[rows[0]]}_tracks"] += 1
            continue
        kind, size = _TYPES[kinds[rows[0]]]
        xy, velocity = np.column_stack([x[rows], y[rows]]), np.column_stack([vx[rows], vy[rows]])
        tracks.append(Track(str(track_id), kind, step[rows] * DT_S, xy, heading[rows], velocity, size))
    return tracks, step[observed.astype(bool)].max() * DT_S if observed.any() else None, dropped

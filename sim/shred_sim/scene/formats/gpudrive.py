"""GPUDrive and Nocturne JSON: Waymo scenes without lane links or speed limits."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from shred_sim.errors import InputError
from shred_sim.scene.derive import find_neighbours, link_lanes
from shred_sim.scene.formats import waymo_codes
from shred_sim.scene.geometry import heading_of, wrap
from shred_sim.scene.model import AgentType, Lane, LaneKind, Light, Log, RoadMap, Scene, StopSign
from shred_sim.scene.sign_lanes import Approaches

_CURRENT_STEP = 10
_FIRST_LINE_CODE = 5
_TYPES = {kind.label: kind for kind in AgentType} | {"unset": AgentType.OTHER}
_DEFAULT_HEIGHT_M = 1.7
_MOVING_MPS = 1.0
_CLEARLY_BETTER_RAD = 0.05
_MOST_RADIANS = 4 * np.pi  # Waymo's headings are not wrapped, but stay within two turns


class _Point(msgspec.Struct):
    x: float
    y: float
    z: float = 0.0


class _Columns(msgspec.Struct):
    """Nocturne's older layout of a list of points."""

    x: list[float]
    y: list[float]


class _Object(msgspec.Struct):
    type: str
    position: list[_Point] | _Columns
    velocity: list[_Point] | _Columns
    heading: list[float]
    valid: list[bool]
    length: float
    width: float
    height: float = _DEFAULT_HEIGHT_M
    id: int | str | None = None


class _Road(msgspec.Struct):
    type: str
    geometry: list[_Point] | _Columns
    id: int | str | None = None
    map_element_id: int | None = None


class _Signal(msgspec.Struct):
    state: list[str]
    x: list[float]
    y: list[float]
    z: list[float] = []
    time_index: list[int] = []


class _Prediction(msgspec.Struct):
    track_index: int


class _Metadata(msgspec.Struct):
    sdc_track_index: int = -1
    tracks_to_predict: list[_Prediction] = []


class _File(msgspec.Struct):
    objects: list[_Object]
    roads: list[_Road]
    name: str = ""
    scenario_id: str | None = None  # only GPUDrive has it
    tl_states: dict[str, _Signal] | list[Any] | None = None
    metadata: _Metadata | None = None


def read(path: Path, content: Any) -> Scene:
    file = _parse(content)
    roads: dict[str, list[_Road]] = {}
    for item in file.roads:
        roads.setdefault(item.type.strip().lower(), []).append(item)
    lanes = [
        Lane(
            str(f"lane {k}" if lane.id is None else lane.id),
            LaneKind.STREET if lane.map_element_id is None else waymo_codes.lane_kind(lane.map_element_id),
            _points(lane.geometry),
        )
        for k, lane in enumerate(roads.pop("lane", []))
    ]
    edges = tuple(_points(edge.geometry) for edge in roads.pop("road_edge", []))
    signs = [point for sign in roads.pop("stop_sign", []) for point in _points(sign.geometry)[:1]]
    RoadMap(tuple(lanes), edges)  # check the geometry before working on it
    lanes = find_neighbours(link_lanes(lanes), edges)
    steps = max((len(item.valid) for item in file.objects), default=0)
    now = min(_CURRENT_STEP, steps - 1)
    sightings = list(_sightings(file))
    index = {lane.id: i for i, lane in enumerate(lanes)} if file.scenario_id else _match_lanes(sightings, lanes)
    signals, lights, light_points, lost = waymo_codes.collect_signals(sightings, index, steps, now)
    approaches = Approaches(lanes)
    road = RoadMap(
        lanes=tuple(lanes),
        road_edges=edges,
        markings=tuple(
            waymo_codes.marking((line.map_element_id or _FIRST_LINE_CODE) - _FIRST_LINE_CODE, _points(line.geometry))
            for line in roads.pop("road_line", [])
        ),
        crosswalks=tuple(_points(area.geometry) for area in roads.pop("crosswalk", [])),
        signals=signals,
        stop_signs=tuple(StopSign(position, approaches.beside(position)) for position in signs),
        grounds=waymo_codes.driveways(_points(area.geometry) for area in roads.pop("driveway", [])),
    )
    dropped = Counter(
        {f"{kind}s": len(items) for kind, items in roads.items()} | waymo_codes.without_a_lane(road, lost)
    )
    dropped["unknown_object_types"] = sum(item.type.strip().lower() not in _TYPES for item in file.objects)
    log = _log(file, steps, now, lights, light_points) if steps else None
    derived = ("lane links", "lane neighbours", *["the lanes of stop signs"] * bool(signs))
    return Scene(file.scenario_id or file.name or path.stem, road, log, dict(+dropped), derived)


def _parse(content: Any) -> _File:
    try:
        return msgspec.convert(content, _File, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"not a GPUDrive, Nocturne or Argoverse 2 scene: {error}") from None


def _points(points: list[_Point] | _Columns) -> np.ndarray:
    if isinstance(points, list):
        return np.array([(p.x, p.y, p.z) for p in points]).reshape(-1, 3)
    if len(points.x) != len(points.y):
        raise InputError(f"a list of points has {len(points.x)} x values and {len(points.y)} y values")
    return np.column_stack([points.x, points.y, np.zeros(len(points.x))])


def _sightings(file: _File) -> Iterable[waymo_codes.Sighting]:
    for lane, seen in file.tl_states.items() if isinstance(file.tl_states, dict) else ():
        count = len(seen.state)
        columns = (seen.time_index or range(count), seen.state, seen.x, seen.y, seen.z or [0.0] * count)
        if any(len(column) != count for column in columns):
            raise InputError(f"the lists of signal {lane} differ in length")
        for step, state, x, y, z in zip(*columns, strict=True):
            yield lane, step, waymo_codes.LIGHTS.get(state.strip().lower(), Light.UNKNOWN), (x, y, z)


def _match_lanes(sightings: list[waymo_codes.Sighting], lanes: list[Lane]) -> dict[str, int]:
    """Nocturne drops lane ids, so each signal takes the nearest free lane that starts at its stop point."""
    starts = np.array([lane.points[0, :2] if len(lane.points) else (np.inf, np.inf) for lane in lanes])
    index: dict[str, int] = {}
    for signal, _, _, point in sorted(sightings, key=lambda seen: seen[1]):
        if signal not in index:
            gaps = np.linalg.norm(starts - point[:2], axis=1)
            gaps[list(index.values())] = np.inf
            if gaps.min() < 2.0:
                index[signal] = int(gaps.argmin())
    return index


def _in_degrees(heading: np.ndarray, velocity: np.ndarray, now: int, usually: bool) -> bool:
    """Nocturne and early GPUDrive write degrees, later GPUDrive radians, and no field says which.

    The unit is the one that agrees with the velocities. Later steps are asked only if the history cannot tell.
    """
    for steps in (slice(now + 1), slice(None)):
        angles, motion = heading[:, steps], velocity[:, steps]
        moving = (np.hypot(motion[..., 0], motion[..., 1]) > _MOVING_MPS) & np.isfinite(angles)
        if moving.any():
            course = heading_of(motion[moving])
            as_radians, as_degrees = (  # doubled, so that going backwards agrees too
                np.abs(wrap(2 * (angle - course))).mean() / 2 for angle in (angles[moving], np.radians(angles[moving]))
            )
            if abs(as_radians - as_degrees) > _CLEARLY_BETTER_RAD:
                return bool(as_degrees < as_radians)
        if np.abs(angles).max() > _MOST_RADIANS:
            return True
    return usually


def _log(file: _File, steps: int, now: int, lights: np.ndarray, light_points: np.ndarray) -> Log:
    objects = file.objects
    position, velocity = [_points(o.position) for o in objects], [_points(o.velocity) for o in objects]
    for k, item in enumerate(objects):
        if {len(position[k]), len(velocity[k]), len(item.heading), len(item.valid)} != {steps}:
            raise InputError(f"object {k} does not have {steps} positions, velocities, headings and validity flags")
    valid = np.array([o.valid for o in objects])
    heading = np.where(valid, [o.heading for o in objects], 0.0)
    motion = np.where(valid[..., None], velocity, 0.0)[..., :2]
    size = np.array([(o.length, o.width, o.height) for o in objects])
    metadata = file.metadata or _Metadata()
    ego = metadata.sdc_track_index if metadata.sdc_track_index >= 0 else None
    named = [p.track_index for p in metadata.tracks_to_predict]
    return Log(
        source_id=tuple(str(k if o.id is None else o.id) for k, o in enumerate(objects)),
        type=np.array([_TYPES.get(o.type.strip().lower(), AgentType.OTHER) for o in objects], int),
        position=np.where(valid[..., None], position, 0.0),
        heading=np.radians(heading) if _in_degrees(heading, motion, now, usually=file.scenario_id is None) else heading,
        velocity=motion,
        size=np.where(valid[..., None], size[:, None], 0.0),
        valid=valid,
        current_step=now,
        lights=lights,
        light_points=light_points,
        ego=ego,
        evaluated=tuple(sorted({*named, *(() if ego is None else (ego,))})),
        turns_on_red=True,
    )

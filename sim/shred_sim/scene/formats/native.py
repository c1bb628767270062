"""Shred Studio's own map file: gzipped JSON with coordinates in whole centimetres, each relative to the one before."""

import gzip
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from shapely import Polygon

from shred_sim.errors import InputError
from shred_sim.files import write_whole
from shred_sim.scene.geometry import rings_of, with_height
from shred_sim.scene.model import (
    GiveWaySign,
    Ground,
    GroundKind,
    Lane,
    LaneKind,
    Marking,
    ParkingBay,
    PedestrianSignal,
    Programme,
    RoadMap,
    Scene,
    Signal,
    StopSign,
)

SUFFIX = ".shredmap"
VERSION = 2
MAX_UNPACKED_MB = 200

_Line = list[tuple[int, int, int]]


class _Versioned(msgspec.Struct):
    shredmap: int


class _Lane(msgspec.Struct, array_like=True):
    id: str
    kind: LaneKind
    points: _Line
    speed_limit_mps: float
    successors: tuple[int, ...]
    left: tuple[int, ...]
    right: tuple[int, ...]
    rank: int = 0
    limit_guessed: bool = False


class _Signal(msgspec.Struct, array_like=True):
    lane: int
    stop_point: _Line
    programme: Programme
    id: str = ""


class _PedestrianSignal(msgspec.Struct, array_like=True):
    crosswalk: int
    programme: Programme
    id: str = ""


class _File(_Versioned):
    """Version 1 has none of what has a default."""

    name: str
    lanes: list[_Lane]
    road_edges: list[_Line]
    markings: list[tuple[_Line, bool, bool]]
    crosswalks: list[_Line]
    pavements: list[list[_Line]]
    signals: list[_Signal]
    stop_signs: list[tuple[_Line, tuple[int, ...]]]
    give_way_signs: list[tuple[_Line, tuple[int, ...]]] = []
    priorities: tuple[tuple[int, int], ...] = ()
    junctions: list[_Line] = []
    pedestrian_signals: list[_PedestrianSignal] = []
    parking_bays: list[tuple[_Line, float, float, float]] = []
    grounds: list[tuple[GroundKind, _Line]] = []
    derived_bays: list[int] | msgspec.UnsetType = msgspec.UNSET
    derived_grounds: list[int] | msgspec.UnsetType = msgspec.UNSET
    driving_side: Annotated[int, msgspec.Meta(ge=-1, le=1)] = 0
    priority_from: Literal[1, -1] = 1


def write(path: Path, name: str, road: RoadMap) -> None:
    write_whole(path, dump(name, road))


def dump(name: str, road: RoadMap) -> bytes:
    file = _File(
        shredmap=VERSION,
        name=name,
        lanes=[_Lane(**_with_points(vars(lane), _pack)) for lane in road.lanes],
        road_edges=[_pack(edge) for edge in road.road_edges],
        markings=[(_pack(line.points), line.broken, line.yellow) for line in road.markings],
        crosswalks=[_pack(ring) for ring in road.crosswalks],
        pavements=[[_pack(with_height(ring)) for ring in rings_of(area)] for area in road.pavements],
        signals=[_Signal(s.lane, _pack(s.stop_point[None]), s.programme, s.id) for s in road.signals],
        stop_signs=[(_pack(sign.position[None]), sign.lanes) for sign in road.stop_signs],
        give_way_signs=[(_pack(sign.position[None]), sign.lanes) for sign in road.give_way_signs],
        priorities=road.priorities,
        junctions=[_pack(ring) for ring in road.junctions],
        pedestrian_signals=[_PedestrianSignal(s.crosswalk, s.programme, s.id) for s in road.pedestrian_signals],
        parking_bays=[
            (_pack(b.centre[None]), _rounded(b.heading), _rounded(b.length_m), _rounded(b.width_m))
            for b in road.parking_bays
        ],
        grounds=[(ground.kind, _pack(ground.ring)) for ground in road.grounds],
        derived_bays=[k for k, bay in enumerate(road.parking_bays) if bay.derived] or msgspec.UNSET,
        derived_grounds=[k for k, ground in enumerate(road.grounds) if ground.derived] or msgspec.UNSET,
        driving_side=road.driving_side,
        priority_from=1 if road.priority_from > 0 else -1,
    )
    return gzip.compress(msgspec.json.encode(file), mtime=0)


def read(path: Path) -> Scene:
    try:
        with gzip.open(path) as packed:
            content = packed.read(MAX_UNPACKED_MB * 2**20 + 1)
        if len(content) > MAX_UNPACKED_MB * 2**20:
            raise InputError(f"unpacks to more than the {MAX_UNPACKED_MB} MB limit")
        version = msgspec.json.decode(content, type=_Versioned).shredmap
        if version > VERSION:
            raise InputError(f"map version {version} is newer than this Shred Studio reads; upgrade it")
        file = msgspec.json.decode(content, type=_File)
        return Scene(file.name, _road(file))
    except (msgspec.MsgspecError, EOFError, zlib.error, gzip.BadGzipFile, ValueError, IndexError) as error:
        raise InputError(f"not a whole Shred Studio map (unpack any other gzip file first): {error}") from None


def _road(file: _File) -> RoadMap:
    rings = [[_unpack(ring)[:, :2] for ring in area] for area in file.pavements]
    derived_bays, derived_grounds = set(file.derived_bays or ()), set(file.derived_grounds or ())
    return RoadMap(
        lanes=tuple(Lane(**_with_points(msgspec.structs.asdict(lane), _unpack)) for lane in file.lanes),
        road_edges=tuple(map(_unpack, file.road_edges)),
        markings=tuple(Marking(_unpack(line), broken, yellow) for line, broken, yellow in file.markings),
        crosswalks=tuple(map(_unpack, file.crosswalks)),
        pavements=tuple(Polygon(area[0], area[1:]) for area in rings),
        signals=tuple(Signal(s.lane, _unpack(s.stop_point)[0], s.programme, s.id) for s in file.signals),
        stop_signs=tuple(StopSign(_unpack(point)[0], lanes) for point, lanes in file.stop_signs),
        give_way_signs=tuple(GiveWaySign(_unpack(point)[0], lanes) for point, lanes in file.give_way_signs),
        priorities=file.priorities,
        junctions=tuple(map(_unpack, file.junctions)),
        pedestrian_signals=tuple(PedestrianSignal(s.crosswalk, s.programme, s.id) for s in file.pedestrian_signals),
        parking_bays=tuple(
            ParkingBay(_unpack(point)[0], heading, length_m, width_m, k in derived_bays)
            for k, (point, heading, length_m, width_m) in enumerate(file.parking_bays)
        ),
        grounds=tuple(Ground(kind, _unpack(ring), k in derived_grounds) for k, (kind, ring) in enumerate(file.grounds)),
        driving_side=file.driving_side,
        priority_from=file.priority_from,
    )


def _with_points(lane: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    return lane | {"points": convert(lane["points"])}


def _rounded(number: float) -> float:
    return round(float(number), 3)


def _pack(points: np.ndarray) -> _Line:
    return list(map(tuple, np.diff(np.round(points * 100).astype(np.int64), axis=0, prepend=0).tolist()))


def _unpack(line: _Line) -> np.ndarray:
    return np.cumsum(np.array(line, float).reshape(-1, 3), axis=0) / 100

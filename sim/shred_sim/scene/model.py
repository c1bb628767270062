"""The one map-and-log model that every reader produces.

Positions are float64 metres in the source file's frame. Headings are radians, counter-clockwise from +x.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from shred_sim.errors import InputError
from shred_sim.scene.polylines import Polylines

DT_S = 0.1
LONGEST_CYCLE_S = 3600  # of a signal
DERIVED_PROGRAMMES = "signal programmes"  # in `Scene.derived`: the reader made them up
DERIVED_EDGES = "road edges"
DERIVED_JUNCTIONS = "lanes and junctions (by netconvert)"
MAX_EXTENT_M = 20_000.0
MAX_LINE_LENGTH_M = 4_000_000.0  # lanes and road edges together


class AgentType(IntEnum):
    VEHICLE = 1
    PEDESTRIAN = 2
    CYCLIST = 3
    OTHER = 4

    @property
    def label(self) -> str:
        return self.name.lower()


ROAD_USERS = (AgentType.VEHICLE, AgentType.PEDESTRIAN, AgentType.CYCLIST)


class LaneKind(IntEnum):
    UNDEFINED = 0
    FREEWAY = 1
    STREET = 2
    BIKE = 3
    ACCESS = 4  # a parking aisle, driveway or service road


class GroundKind(IntEnum):
    OTHER = 0  # such as a shoulder or a forecourt
    DRIVEWAY = 1
    PARKING = 2  # a car park or a parking lane


class Light(IntEnum):
    UNKNOWN = 0
    RED = 1
    YELLOW = 2
    GREEN = 3
    FLASHING_RED = 4


Programme = tuple[tuple[Light, float], ...]  # (state, seconds), repeating


def _check_cycle(programme: Programme) -> None:
    seconds = [seconds for _, seconds in programme]
    if seconds and not (min(seconds) >= 0 and 0 < sum(seconds) <= LONGEST_CYCLE_S):
        raise InputError(f"a signal's cycle must last between 0 and {LONGEST_CYCLE_S} s")


@dataclass(frozen=True, eq=False)
class Lane:
    """A centre line in driving order. Links are indices into `RoadMap.lanes`."""

    id: str
    kind: LaneKind
    points: np.ndarray  # (n, 3)
    speed_limit_mps: float = 0.0  # 0 where the source gives none
    successors: tuple[int, ...] = ()
    left: tuple[int, ...] = ()  # neighbours that run the same way
    right: tuple[int, ...] = ()
    rank: int = 0  # of its road: where nothing else settles a junction, the higher has priority
    limit_guessed: bool = False  # the source gives none, and `speed_limit_mps` was worked out


@dataclass(frozen=True, eq=False)
class Marking:
    points: np.ndarray  # (n, 3)
    broken: bool = False
    yellow: bool = False


@dataclass(frozen=True, eq=False)
class Signal:
    """A traffic light for one lane. Signals of one junction share their programme's clock."""

    lane: int
    stop_point: np.ndarray  # (3,)
    programme: Programme = ()
    id: str = ""  # of the light in the source, where one light governs several lanes
    authored: bool = False  # its programme starts with the rollout, whatever the clock and the log say

    def __post_init__(self) -> None:
        _check_cycle(self.programme)

    @property
    def light(self) -> str | int:
        """The same for all lanes of one light, which counts once."""
        return self.id or self.lane


@dataclass(frozen=True, eq=False)
class PedestrianSignal:
    """The light of one crosswalk. It shares its clock with the junction's other signals."""

    crosswalk: int  # index into `RoadMap.crosswalks`
    programme: Programme = ()  # none: it follows from the lights of the lanes that cross it
    id: str = ""
    authored: bool = False

    def __post_init__(self) -> None:
        _check_cycle(self.programme)


@dataclass(frozen=True, eq=False)
class Sign:
    """Its line is where each of its lanes starts, or on a lane that starts over 12 m away, abreast of the sign."""

    position: np.ndarray  # (3,)
    lanes: tuple[int, ...] = ()
    mid_block: bool = False  # its line is always abreast of it, and it has no say at the next junction


class StopSign(Sign):
    pass


class GiveWaySign(Sign):
    pass


@dataclass(frozen=True, eq=False)
class ParkingBay:
    centre: np.ndarray  # (3,)
    heading: float  # of a car that has driven forwards into it
    length_m: float
    width_m: float
    derived: bool = False  # the source does not have it


@dataclass(frozen=True, eq=False)
class Ground:
    """Where cars may go although no lane leads there."""

    kind: GroundKind
    ring: np.ndarray  # (n, 3)
    derived: bool = False  # the source does not have it


@dataclass(frozen=True, eq=False)
class Zone:
    """The stretches of some lanes that lie inside an area, which an author has closed or given a speed limit."""

    area: Polygon | MultiPolygon
    lanes: tuple[int, ...]
    limit_mps: float = 0.0


@dataclass(frozen=True, eq=False)
class RoadMap:
    lanes: tuple[Lane, ...]
    road_edges: tuple[np.ndarray, ...] = ()  # (n, 3) each, with the road on the left
    markings: tuple[Marking, ...] = ()
    crosswalks: tuple[np.ndarray, ...] = ()  # (n, 3) rings
    pavements: tuple[Polygon, ...] = ()
    signals: tuple[Signal, ...] = ()
    stop_signs: tuple[StopSign, ...] = ()
    give_way_signs: tuple[GiveWaySign, ...] = ()
    # What the source says of priority: (the lane that has it, the lane that gives way). A pair may name the lanes that
    # cross or the approaches that lead to them. `right_of_way` works out the rest.
    priorities: tuple[tuple[int, int], ...] = ()
    junctions: tuple[np.ndarray, ...] = ()  # (n, 3) rings, where the source has them
    pedestrian_signals: tuple[PedestrianSignal, ...] = ()
    parking_bays: tuple[ParkingBay, ...] = ()
    grounds: tuple[Ground, ...] = ()
    closures: tuple[Zone, ...] = ()
    speed_zones: tuple[Zone, ...] = ()  # where they overlap, the later holds
    driving_side: int = 0  # +1 right, -1 left, and 0 where the source does not say
    priority_from: int = (
        1  # where no other rule holds: +1 from the right, as in most countries that keep left too, or -1
    )

    def __post_init__(self) -> None:
        if not any(len(lane.points) > 1 for lane in self.lanes):
            raise InputError("the map has no lanes")
        lines = [lane.points for lane in self.lanes] + list(self.road_edges)
        signs = (*self.stop_signs, *self.give_way_signs)
        spots = [s.stop_point for s in self.signals] + [s.position for s in signs]
        spots += [bay.centre for bay in self.parking_bays]
        rings = [*self.crosswalks, *self.junctions, *(ground.ring for ground in self.grounds)]
        points = np.concatenate([*lines, *rings, *(m.points for m in self.markings), np.reshape(spots, (-1, 3))])
        if not (np.abs(points) < 1e9).all():
            raise InputError("the map has a coordinate that is not a finite number")
        if np.ptp(points, axis=0).max() > MAX_EXTENT_M:
            raise InputError(f"the map spans more than the {MAX_EXTENT_M / 1000:.0f} km limit")
        if Polylines.of([line for line in lines if len(line)]).lengths_m.sum() > MAX_LINE_LENGTH_M:
            raise InputError(f"the map's lanes and edges exceed the {MAX_LINE_LENGTH_M / 1000:.0f} km limit")
        named = [j for a in self.lanes for j in a.successors + a.left + a.right] + [s.lane for s in self.signals]
        named += [j for sign in signs for j in sign.lanes] + [j for pair in self.priorities for j in pair]
        if any(not 0 <= j < len(self.lanes) for j in named):
            raise InputError("a lane, signal or sign names a lane that the map does not have")
        if any(not 0 <= signal.crosswalk < len(self.crosswalks) for signal in self.pedestrian_signals):
            raise InputError("a pedestrian signal names a crosswalk that the map does not have")
        if not all(0 < b.length_m < 1e3 and 0 < b.width_m < 1e3 and np.isfinite(b.heading) for b in self.parking_bays):
            raise InputError("a parking bay's size or heading is not a usable number")
        if not all(0 <= lane.speed_limit_mps < 1000 for lane in self.lanes):
            raise InputError("a speed limit is negative or not a number")

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, 2): the lower and upper corner of the lanes and road edges."""
        points = np.concatenate([lane.points for lane in self.lanes] + list(self.road_edges))[:, :2]
        return np.stack([points.min(axis=0), points.max(axis=0)])

    @cached_property
    def crosswalk_areas(self) -> np.ndarray:
        """The hull of each, since sources do not all list the corners in order."""
        rings, corners = Polylines.of(self.crosswalks), np.full(len(self.crosswalks), shapely.MultiPoint(), object)
        if len(rings.points):
            shapely.multipoints(rings.points[:, :2], indices=rings.owner, out=corners)
        return np.asarray(shapely.convex_hull(corners))


@dataclass(frozen=True, eq=False)
class Log:
    """Recorded tracks at 0.1 s: A tracks, T steps and the map's S signals. Invalid steps hold zeros."""

    source_id: tuple[str, ...]
    type: np.ndarray  # (A,) AgentType
    position: np.ndarray  # (A, T, 3) box centres
    heading: np.ndarray  # (A, T), not wrapped
    velocity: np.ndarray  # (A, T, 2)
    size: np.ndarray  # (A, T, 3) length, width, height
    valid: np.ndarray  # (A, T)
    current_step: int
    lights: np.ndarray  # (S, T) Light
    light_points: np.ndarray  # (S, T, 2) stop points, zero at steps that do not list the signal
    ego: int | None = None  # track index of the recording vehicle
    evaluated: tuple[int, ...] = ()  # track indices that the source names for scoring
    static: tuple[int, ...] = ()  # track indices that the source says never move
    turns_on_red: bool = False  # it is from where drivers may turn to the kerb side on red

    def __post_init__(self) -> None:
        if not 0 <= self.current_step < self.steps:
            raise InputError(f"the current step {self.current_step} lies outside the log's {self.steps} steps")
        for name in ("position", "heading", "velocity", "size"):
            if not (np.abs(getattr(self, name)) < (1e9 if name == "position" else 1e4)).all():
                raise InputError(f"a track has a {name} that is not a finite number, or is far out of range")
        if any(not 0 <= i < len(self.type) for i in (*self.evaluated, *(() if self.ego is None else (self.ego,)))):
            raise InputError("the scene names an ego or evaluated track that it does not have")

    @property
    def steps(self) -> int:
        return int(self.valid.shape[1])

    @property
    def present(self) -> np.ndarray:
        """Indices of the tracks that are valid at the current step."""
        return np.flatnonzero(self.valid[:, self.current_step])


@dataclass(frozen=True, eq=False)
class Scene:
    id: str
    map: RoadMap
    log: Log | None = None
    dropped: dict[str, int] = field(default_factory=dict)  # what the reader left out, by kind
    derived: tuple[str, ...] = ()  # what the source lacked and the reader worked out
    # The scene with a log of another current step, and what follows from the history worked out again.
    with_history: "Callable[[Log], Scene] | None" = None
    unedited: "Scene | None" = None  # if a scenario's edits made this one: the scene as it was read
    edit_remarks: tuple[tuple[str, str], ...] = ()  # which of those edits is amiss, and how

    def summary(self) -> dict[str, object]:
        log = self.log
        return {
            "scene": self.id,
            "lanes": len({lane.id for lane in self.map.lanes}),
            "crosswalks": len(self.map.crosswalks),
            "road_edges": len(self.map.road_edges),
            "signals": len({signal.light for signal in self.map.signals}),
            "stop_signs": len(self.map.stop_signs),
            "give_way_signs": len(self.map.give_way_signs),
            "pedestrian_signals": len(self.map.pedestrian_signals),
            "parking_bays": len(self.map.parking_bays),
            "driveways": sum(ground.kind == GroundKind.DRIVEWAY for ground in self.map.grounds),
            "other_grounds": sum(ground.kind != GroundKind.DRIVEWAY for ground in self.map.grounds),
            "steps": log.steps if log else 0,
            "dt": DT_S,
            "tracks": {kind.label: int((log.type == kind).sum()) if log else 0 for kind in ROAD_USERS},
            "obstacles": int((log.type == AgentType.OTHER).sum()) if log else 0,
            "dropped": self.dropped,
            "derived": list(self.derived),
        }

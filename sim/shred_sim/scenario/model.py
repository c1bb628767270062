"""What an author describes: regions, agents, goals and ranges. Frozen, so that edits can be kept as history."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from shapely import MultiPolygon

from shred_sim.errors import InputError, unknown
from shred_sim.scenario.parameters import Ranges, parameter
from shred_sim.scene.formats import SceneRef
from shred_sim.scene.model import AgentType

MAX_AGENTS = 4096
MAX_WAYPOINTS = 64
DEFAULT_TRAFFIC = (20, 8, 4)  # spawned over the whole map when nothing else is

Point = tuple[float, float]


class Start(StrEnum):
    SPAWN = "spawn"
    LOG = "log"


class Goals(StrEnum):
    MAP = "map"
    LOG = "log"


class Controller(StrEnum):
    POLICY = "policy"
    LOG = "log"
    IDM = "idm"
    STILL = "still"
    EXTERNAL = "external"
    CONSTANT_VELOCITY = "constant-velocity"


class GoalKind(StrEnum):
    MAP = "map"
    NONE = "none"
    POINT = "point"
    WAYPOINTS = "waypoints"
    REGION = "region"


@dataclass(frozen=True)
class Goal:
    kind: GoalKind = GoalKind.MAP
    points: tuple[Point, ...] = ()
    region: str = ""
    stop: bool = False  # stay at the last point instead of going on to map goals

    def __post_init__(self) -> None:
        if self.kind in (GoalKind.POINT, GoalKind.WAYPOINTS) and not 1 <= len(self.points) <= MAX_WAYPOINTS:
            raise InputError(f"a goal needs 1 to {MAX_WAYPOINTS} points")

    @staticmethod
    def at(x: float, y: float, stop: bool = False) -> "Goal":
        return Goal(GoalKind.POINT, ((x, y),), stop=stop)


@dataclass(frozen=True, kw_only=True)
class Member:
    """What regions and single agents share."""

    name: str
    type: AgentType = AgentType.VEHICLE
    goal: Goal = Goal()
    controller: Controller = Controller.POLICY
    ranges: Ranges = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise InputError("a name cannot be empty")
        for name, values in self.ranges.items():
            parameter(name).check(values)


@dataclass(frozen=True, kw_only=True)
class Region(Member):
    """An area in which agents of one type are spawned. With a count of 0 it can still serve as a goal."""

    area: MultiPolygon
    count: tuple[int, int] = (1, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.count[0] <= self.count[1] <= MAX_AGENTS:
            raise InputError(f"count must be between 0 and {MAX_AGENTS}, the lower number first")
        if self.controller == Controller.LOG:
            raise InputError("only a logged track can follow the log")


@dataclass(frozen=True, kw_only=True)
class Agent(Member):
    """One agent at an exact pose, or, with `track`, changes to a logged agent. What is None comes from the log."""

    position: Point | None = None
    heading_deg: float | None = None  # None without a track: along the nearest lane or footway
    speed_mps: float | None = None
    track: str | None = None
    removed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.track is None and self.position is None:
            raise InputError("an agent needs a position, or the track of the log that it changes")
        if self.track is None and self.controller == Controller.LOG:
            raise InputError("only a logged track can follow the log; give its id as 'track'")
        if self.speed_mps is not None and not 0 <= self.speed_mps <= 60:
            raise InputError("speed_mps must lie between 0 and 60")


@dataclass(frozen=True, kw_only=True)
class Scenario:
    map: SceneRef  # an absolute path or builtin:NAME
    name: str = "Untitled"
    start: Start | None = None  # None: log if the scene has one and nothing is authored to spawn
    goals: Goals = Goals.MAP
    regions: tuple[Region, ...] = ()
    agents: tuple[Agent, ...] = ()
    ranges: Mapping[AgentType, Ranges] = field(default_factory=dict)
    traffic: tuple[int, int, int] | None = None  # vehicles, pedestrians and cyclists drawn from the whole map
    signal_time_s: float | None = None  # where in their cycle the signals start; None: drawn with the start
    seed: int = 0

    def __post_init__(self) -> None:
        names = [member.name for member in self.members]
        if len(set(names)) < len(names):
            raise InputError(f"two regions or agents are named '{next(n for n in names if names.count(n) > 1)}'")
        tracks = [agent.track for agent in self.agents if agent.track is not None]
        if len(set(tracks)) < len(tracks):
            raise InputError(f"two agents change track '{next(t for t in tracks if tracks.count(t) > 1)}'")
        areas = [region.name for region in self.regions]
        for member in self.members:
            if member.goal.kind == GoalKind.REGION and member.goal.region not in areas:
                raise InputError(f"goal of '{member.name}': {unknown('region', member.goal.region, areas)}")
        if min(self.traffic or (0,)) < 0:
            raise InputError("traffic counts cannot be negative")
        if sum(r.count[1] for r in self.regions) + len(self.agents) + sum(self.traffic or ()) > MAX_AGENTS:
            raise InputError(f"more than the limit of {MAX_AGENTS} agents")
        if self.seed < 0:
            raise InputError("the seed cannot be negative")
        if self.signal_time_s is not None and not 0 <= self.signal_time_s <= 3600:
            raise InputError("signal_time_s must lie between 0 and 3600")
        for ranges in self.ranges.values():
            for name, values in ranges.items():
                parameter(name).check(values)

    @property
    def members(self) -> tuple[Region | Agent, ...]:
        return self.regions + self.agents

    def starts_from(self, has_log: bool) -> Start:
        spawns = self.regions or self.traffic or any(agent.track is None for agent in self.agents)
        return self.start or (Start.LOG if has_log and not spawns else Start.SPAWN)


def without_planner(scenario: Scenario) -> Scenario:
    """Where there is no planner, in training and in the window, the policy stands in for it."""

    def driven(members: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(
            replace(m, controller=Controller.POLICY) if m.controller == Controller.EXTERNAL else m for m in members
        )

    return replace(scenario, regions=driven(scenario.regions), agents=driven(scenario.agents))

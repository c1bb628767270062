"""What an author describes: regions, agents, flows, goals and ranges. Frozen, so that edits can be kept as history.

Each field is declared as a key of the YAML, and takes in Python whatever that key takes there.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from shapely import MultiPolygon

from shred_sim.errors import InputError, unknown
from shred_sim.notebooks import DrawsItself
from shred_sim.scenario import forms, variation
from shred_sim.scenario.actions.model import ACTIONS, Action
from shred_sim.scenario.areas import AREA, CORNERS, Corners
from shred_sim.scenario.checks import CHECKS, Checks
from shred_sim.scenario.controllers import AUTHORED_CONTROLLERS, Controller
from shred_sim.scenario.document import KeyedError, Value
from shred_sim.scenario.expressions import Expression
from shred_sim.scenario.forms import MAX_AGENTS, Point
from shred_sim.scenario.goals import GOAL, Goal, GoalKind
from shred_sim.scenario.keys import Form, key, key_schemas, list_schema, mapping_schema, read_keys, settle, write_keys
from shred_sim.scenario.map_edits import MAP_EDITS, MapEdit
from shred_sim.scenario.parameters import Ranges
from shred_sim.scenario.presets import Preset
from shred_sim.scenario.scene_keys import SCENE
from shred_sim.scenario.signals import SIGNALS, SignalEdit
from shred_sim.scenario.styles import Style, style_ranges
from shred_sim.scene.formats import BUILTIN, SceneRef, files_of
from shred_sim.scene.model import DT_S, AgentType

DEFAULT_TRAFFIC = (20, 8, 4)  # spawned over the whole map when nothing else is
UNTITLED = "Untitled"
MAX_SECONDS, MAX_ROLLOUTS = 3600, 100_000
DEFAULT_SECONDS, DEFAULT_ROLLOUTS = 8.0, 32  # of a fan-out
MAX_PER_HOUR = 36_000  # one arrival a step
_FORMAT_ENDING = re.compile(r"(?i)(\.net)?\.(json|xml|osm|xodr|pkl|gpkg|shredmap|parquet|tfrecord)(\.gz|\.bz2|\.pbf)?$")


class Start(StrEnum):
    SPAWN = "spawn"
    LOG = "log"


class Goals(StrEnum):
    MAP = "map"
    LOG = "log"


FLOW_CONTROLLERS = (Controller.POLICY, Controller.IDM, Controller.CONSTANT_VELOCITY)


@dataclass(frozen=True, kw_only=True)
class Member:
    """What regions, single agents and flows share."""

    name: str = key(forms.TEXT)
    type: AgentType = key(forms.TYPE, AgentType.VEHICLE, always=True)
    preset: Preset | None = key(forms.choice(Preset, "preset"), None, "A kind of road user: its type, size and pace.")
    elevation_m: float | None = key(
        forms.NUMBER, None, "Where roads lie above one another, the height of the one meant.", late=True
    )
    controller: Controller = key(forms.choice(AUTHORED_CONTROLLERS, "controller"), Controller.POLICY, late=True)
    goal: Goal = key(GOAL, Goal(), late=True)
    style: Style = key(forms.choice(Style, "style"), Style.NORMAL, "Ranges that go together.", late=True)
    ranges: Ranges = key(forms.RANGES, {}, late=True)

    def __post_init__(self) -> None:
        settle(self)
        if not self.name.strip():
            raise InputError("a name cannot be empty")
        if self.preset and self.preset.type != self.type:
            raise InputError(f"preset '{self.preset}' is of type {self.preset.type.label}, not {self.type.label}")

    @property
    def implied_ranges(self) -> Ranges:
        """Of its preset and its style. They lie over its type's, and under its own."""
        return {**(self.preset.ranges if self.preset else {}), **style_ranges(self.style, self.type)}

    @property
    def can_be_ego(self) -> bool:
        is_there = not self.removed if isinstance(self, Agent) else isinstance(self, Region) and self.count[1] > 0
        return is_there and self.type != AgentType.OTHER

    @cached_property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(variation.expressions_in(variation.field_values(self)))

    @classmethod
    def read(cls, value: Value, number: int) -> Self:
        """From its keys. One without a name is called after its track, or after its number in the list."""
        if isinstance(value.raw, cls):
            return value.raw
        with value.blamed():
            given = read_keys(cls, value)
            name = f"track {given['track']}" if "track" in given else f"{cls.__name__.lower()} {number}"
            given.setdefault("name", name)
            if "preset" in given:
                given.setdefault("type", given["preset"].type)
            return cls(**given)


@dataclass(frozen=True, kw_only=True)
class Region(Member):
    """An area in which agents of one type are spawned. With a count of 0 it can still serve as a goal."""

    count: tuple[int, int] = key(forms.COUNT, (1, 1), always=True)
    area: MultiPolygon = key(AREA, late=True)
    corners: Corners | None = key(CORNERS, None, late=True)
    actions: tuple[Action, ...] = key(ACTIONS, (), "Of each of its agents: in order, each once.", late=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.corners and not self.corners.describe(self.area):
            object.__setattr__(self, "corners", None)
        if not 0 <= self.count[0] <= self.count[1] <= MAX_AGENTS:
            raise InputError(f"count must be between 0 and {MAX_AGENTS}, the lower number first")
        if self.controller == Controller.LOG:
            raise InputError("only a logged track can follow the log")


@dataclass(frozen=True, kw_only=True)
class Agent(Member):
    """One agent at an exact pose, or, with `track`, changes to a logged agent. What is None comes from the log."""

    track: str | None = key(forms.TRACK, None, "The id of the logged agent to change.")
    removed: bool = key(forms.SWITCH, False)
    position: Point | None = key(forms.POINT, None)
    heading_deg: float | None = key(forms.NUMBER, None, "Anticlockwise from +x. By default along its lane or footway.")
    speed_mps: float | None = key(forms.NUMBER, None, "At the start.")
    actions: tuple[Action, ...] = key(ACTIONS, (), "In order, each once.", late=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.track is None and self.position is None:
            raise InputError("an agent needs a position, or the track of the log that it changes")
        if self.track is None and self.controller == Controller.LOG:
            raise InputError("only a logged track can follow the log; give its id as 'track'")
        if self.speed_mps is not None and not 0 <= self.speed_mps <= 60:
            raise InputError("speed_mps must lie between 0 and 60")


@dataclass(frozen=True, kw_only=True)
class Flow(Member):
    """Agents of one type that arrive at random, at a mean rate, and enter one by one when there is a safe gap."""

    origin: Point = key(forms.POINT, None, "Vehicles and cyclists enter on the nearest lane.", spelled="from")
    per_hour: float = key(forms.NUMBER, None, "The mean rate of arrivals.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.origin is None or self.per_hour is None:
            raise InputError("a flow needs 'from', the point where it enters, and 'per_hour'")
        if not 0 <= self.per_hour <= MAX_PER_HOUR:
            raise InputError(f"per_hour must lie between 0 and {MAX_PER_HOUR:,}")
        if self.type == AgentType.OTHER:
            raise InputError("a flow brings vehicles, pedestrians or cyclists, not obstacles")
        if self.controller not in FLOW_CONTROLLERS:
            raise InputError(f"a flow's controller is one of {', '.join(FLOW_CONTROLLERS)}")
        if self.goal.kind == GoalKind.NONE:
            raise InputError("a flow needs a goal, or its first agent would block the way in")


def _list_of(kind: Any) -> Form:
    return Form(
        lambda value: tuple(kind.read(item, number) for number, item in enumerate(value.items(), 1)),
        lambda members: [write_keys(member) for member in members],
        list_schema(mapping_schema(key_schemas(kind))),
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Scenario(DrawsItself):
    name: str = key(forms.TEXT, UNTITLED, always=True)
    map: SceneRef = key(SCENE)  # an absolute path or builtin:NAME
    start: Start | None = key(forms.choice(Start, "start"), None)  # None: see `starts_from`
    goals: Goals = key(forms.choice(Goals, "goals"), Goals.MAP, "'log' lets rollouts see the log's future.")
    seed: int = key(forms.WHOLE_NUMBER, 0)
    ego: str | None = key(forms.TEXT, None, "The agent or region whose figures come first, and whom a planner drives.")
    seconds: float | None = key(forms.CONSTANT_NUMBER, None, "How long it is played, unless an option says otherwise.")
    rollouts: int | None = key(forms.WHOLE_NUMBER, None, "How often it is played, unless an option says otherwise.")
    parameters: Ranges = key(variation.PARAMETER_RANGES, {}, "Drawn for each rollout. $name stands for a number.")
    signal_time_s: float | None = key(forms.NUMBER, None, "Where in their cycle the signals start; else it is drawn.")
    log_time_s: float | None = key(forms.LOCATED_NUMBER, None, "Start this long after the log's first step.")
    traffic: tuple[int, int, int] | None = key(forms.TRAFFIC, None, "Agents spawned over the whole map.")
    keep_populated: bool = key(forms.SWITCH, False, "Vehicles and cyclists enter at the map's entries as others leave.")
    occlusion: bool = key(forms.SWITCH, False, "The policy and planners see only those in their line of sight.")
    map_edits: tuple[MapEdit, ...] = key(MAP_EDITS, ())
    signals: tuple[SignalEdit, ...] = key(SIGNALS, ())
    regions: tuple[Region, ...] = key(_list_of(Region), ())
    agents: tuple[Agent, ...] = key(_list_of(Agent), ())
    flows: tuple[Flow, ...] = key(_list_of(Flow), ())
    ranges: Mapping[AgentType, Ranges] = key(forms.RANGES_BY_TYPE, {})
    checks: Checks = key(CHECKS, Checks(), "What must hold for the ego in every rollout.")
    file: Path | None = field(default=None, compare=False)  # the YAML that it was read from

    def __post_init__(self) -> None:
        settle(self, variation.middles(variation.read_parameters(self.parameters or {})))
        variation.follow_parameters(self)
        self._check_how_played()
        for name in _repeated([member.name for member in self.members]):
            raise InputError(f"two regions, agents or flows are named '{name}'")
        for track in _repeated([agent.track for agent in self.track_edits]):
            raise InputError(f"two agents change track '{track}'")
        areas = [region.name for region in self.regions]
        for member in self.members:
            if member.goal.kind == GoalKind.REGION and member.goal.region not in areas:
                raise InputError(f"goal of '{member.name}': {unknown('region', member.goal.region, areas)}")
        if min(self.traffic or (0,)) < 0:
            raise KeyedError("traffic", "counts cannot be negative")
        if self.most_agents > MAX_AGENTS:
            raise InputError(f"more than the limit of {MAX_AGENTS} agents")
        if self.seed < 0:
            raise KeyedError("seed", "the seed cannot be negative")
        if self.signal_time_s is not None and not 0 <= self.signal_time_s <= 3600:
            raise KeyedError("signal_time_s", "must lie between 0 and 3600")
        if self.log_time_s is not None and self.log_time_s < 0:
            raise KeyedError("log_time_s", "it counts from the log's first step, and cannot be negative")
        variation.check_extremes(self)

    def __repr__(self) -> str:
        parts = {"agent": self.agents, "region": self.regions, "flow": self.flows, "parameter": self.parameters}
        counts = [f"{len(own)} {name}{'s' * (len(own) > 1)}" for name, own in parts.items() if own]
        return f"<Scenario {self.title!r} on {' · '.join([str(self.map), *counts, f'seed {self.seed}'])}>"

    def _check_how_played(self) -> None:
        if self.ego is not None and self.ego not in self.possible_egos:
            raise KeyedError("ego", unknown("road user", self.ego, self.possible_egos))
        if self.seconds is not None and not DT_S <= self.seconds <= MAX_SECONDS:
            raise KeyedError("seconds", f"must lie between {DT_S} and {MAX_SECONDS}")
        if self.rollouts is not None and not 1 <= self.rollouts <= MAX_ROLLOUTS:
            raise KeyedError("rollouts", f"must lie between 1 and {MAX_ROLLOUTS:,}")

    @property
    def seconds_or_default(self) -> float:
        return self.seconds or DEFAULT_SECONDS

    @property
    def rollouts_or_default(self) -> int:
        return self.rollouts or DEFAULT_ROLLOUTS

    @property
    def possible_egos(self) -> list[str]:
        return [member.name for member in self.agents + self.regions if member.can_be_ego]

    @property
    def members(self) -> tuple[Region | Agent | Flow, ...]:
        return self.regions + self.agents + self.flows

    @property
    def track_edits(self) -> list[Agent]:
        return [agent for agent in self.agents if agent.track is not None]

    @property
    def title(self) -> str:
        """Its name, or for want of one its file's or its scene's."""
        if self.name != UNTITLED:
            return self.name
        scene_file = Path(self.map.source.removeprefix(BUILTIN)).name
        return self.file.stem if self.file else _FORMAT_ENDING.sub("", scene_file) or UNTITLED

    @property
    def most_agents(self) -> int:
        """At the start, apart from a log's."""
        traffic = self.traffic or (() if self.members and not self.keep_populated else DEFAULT_TRAFFIC)
        return sum(region.count[1] for region in self.regions) + len(self.agents) + sum(traffic)

    def describe(self) -> str:
        """The file or scene that it came from, as reports name it."""
        return str(self.file or self.map)

    def input_files(self) -> list[Path]:
        return [*([self.file] if self.file else []), *files_of(self.map)]

    def starts_from(self, has_log: bool) -> Start:
        """Regions and agents join a log. Traffic over the whole map takes its place, unless something needs the log."""
        needs_log = bool(self.track_edits) or self.goals == Goals.LOG or self.log_time_s is not None
        from_log = has_log and (needs_log or not any(self.traffic or ()))
        return self.start or (Start.LOG if from_log else Start.SPAWN)


def _repeated(names: list[Any]) -> list[Any]:
    return [name for name, count in Counter(names).items() if count > 1]


def without_planner(scenario: Scenario) -> Scenario:
    """Where there is no planner, in training and in the window, the policy stands in for it."""

    def driven(members: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(
            replace(m, controller=Controller.POLICY) if m.controller == Controller.EXTERNAL else m for m in members
        )

    return replace(scenario, regions=driven(scenario.regions), agents=driven(scenario.agents))

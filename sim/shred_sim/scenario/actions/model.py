"""An action: one thing that an agent does, and its trigger."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from shred_sim.errors import InputError
from shred_sim.scenario import forms
from shred_sim.scenario.actions import motions
from shred_sim.scenario.actions.motions import LaneChange, Meeting, PathPoint, SpeedChange
from shred_sim.scenario.actions.records import given, record_form
from shred_sim.scenario.actions.triggers import TRIGGER, Trigger
from shred_sim.scenario.controllers import Controller
from shred_sim.scenario.document import Value
from shred_sim.scenario.goals import GOAL, Goal, GoalKind
from shred_sim.scenario.keys import Form, key, list_schema, settle
from shred_sim.scenario.parameters import PARAMETERS, Ranges

MAX_ACTIONS = 30  # of one agent; each has a bit of a word
MOTIONS = ("speed", "lane_change", "path", "meet")  # with these the script takes the agent over
KINDS = (*MOTIONS, "goal", "controller", "ranges")
HANDED_TO = (Controller.POLICY, Controller.IDM, Controller.SCRIPT)
FIXED_AT_THE_START = (
    *(name for name, parameter in PARAMETERS.items() if parameter.group == "size"),
    *("start_speed_mps", "goal_distance_m", "company_chance", "trigger_m"),
)


@dataclass(frozen=True, kw_only=True)
class Action:
    """Exactly one of `KINDS`. It waits for its trigger from when the action before it has fired."""

    when: Trigger | None = key(TRIGGER, None, "Without a trigger it fires at once.")
    speed: SpeedChange | None = key(motions.SPEED_CHANGE, None)
    lane_change: LaneChange | None = key(motions.LANE_CHANGE, None)
    path: tuple[PathPoint, ...] | None = key(motions.PATH, None, "Points [x, y], or [x, y, speed_mps].")
    meet: Meeting | None = key(motions.MEETING, None, "Reach a point just as another agent does.")
    goal: Goal | None = key(GOAL, None)
    controller: Controller | None = key(forms.choice({c.value: c for c in HANDED_TO}, "controller"), None)
    ranges: Ranges | None = key(forms.RANGES, None)
    line: int = field(default=0, compare=False)  # of the file that it was read from

    def __post_init__(self) -> None:
        settle(self)
        kinds = given(self, KINDS)
        if not kinds:
            raise InputError(f"an action needs one of {', '.join(KINDS)}")
        if len(kinds) > 1:
            raise InputError(f"an action does one thing; give {kinds[1]} an entry of its own, with no 'when'")
        if self.controller not in (None, *HANDED_TO):
            raise InputError(f"an action hands over to one of {', '.join(HANDED_TO)}")
        if self.ranges is not None and not self.ranges:
            raise InputError("ranges names no range")
        for name in (name for name in self.ranges or () if name in FIXED_AT_THE_START):
            raise InputError(f"{name} is fixed at the start, and no action can change it")

    @property
    def kind(self) -> str:
        """One of `KINDS`."""
        return given(self, KINDS)[0]

    @property
    def hands_to(self) -> Controller | None:
        """Who drives from then on, if it says."""
        return Controller.SCRIPT if self.kind in MOTIONS else self.controller

    def others(self) -> Iterator[str]:
        """The agents, tracks, regions and flows that it watches."""
        if self.when and self.when.other is not None:
            yield self.when.other
        if self.meet and self.meet.other is not None:
            yield self.meet.other

    def areas(self) -> Iterator[str]:
        """The regions whose areas it names."""
        if self.when and self.when.enters is not None:
            yield self.when.enters
        if self.goal and self.goal.kind == GoalKind.REGION:
            yield self.goal.region

    def renamed(self, old: str, new: str) -> "Action":
        """For when a region, agent or flow is renamed."""
        when, meet, goal = self.when, self.meet, self.goal
        if when:
            when = replace(when, **{name: new for name in ("to", "who", "enters") if getattr(when, name) == old})  # type: ignore[arg-type]
        if meet and meet.other == old:
            meet = replace(meet, other=new)
        if goal and goal.region == old:
            goal = replace(goal, region=new)
        return replace(self, when=when, meet=meet, goal=goal)


_ACTION = record_form(Action)


def _read(value: Value) -> tuple[Action, ...]:
    items = value.items()
    if len(items) > MAX_ACTIONS:
        raise value.error(f"more than the limit of {MAX_ACTIONS} actions")
    return tuple(replace(_ACTION.read(item), line=item.line) if item.line else _ACTION.read(item) for item in items)


ACTIONS = Form(
    _read, lambda actions: [_ACTION.write(action) for action in actions], list_schema(_ACTION.schema, 0, MAX_ACTIONS)
)

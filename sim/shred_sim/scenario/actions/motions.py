"""The actions that move an agent by script."""

from dataclasses import dataclass
from enum import StrEnum

from shred_sim.errors import InputError
from shred_sim.scenario.actions.records import check_between, check_not_both, record_form
from shred_sim.scenario.document import Value
from shred_sim.scenario.forms import NUMBER, POINT, TRACK, Point, choice
from shred_sim.scenario.keys import Form, key, list_schema, settle

DEFAULT_RATE_MPS2, DEFAULT_LANE_CHANGE_S = 3.0, 3.0
MAX_PATH_POINTS, MAX_SPEED_MPS = 256, 60
_RATES_MPS2, _DURATIONS_S = (0.01, 100), (0.1, 600)

PathPoint = tuple[float, ...]  # x, y and perhaps the speed there


class Side(StrEnum):
    """As the driver sees it, whichever side traffic keeps to."""

    LEFT = "left"
    RIGHT = "right"


@dataclass(frozen=True, kw_only=True)
class SpeedChange:
    to_mps: float = key(NUMBER)
    rate_mps2: float | None = key(NUMBER, None, f"Speeding up or braking; {DEFAULT_RATE_MPS2:g} by default.")
    seconds: float | None = key(NUMBER, None, "How long it takes, in place of a rate.")

    def __post_init__(self) -> None:
        settle(self)
        check_between(self, "to_mps", 0, MAX_SPEED_MPS)
        check_between(self, "rate_mps2", *_RATES_MPS2)
        check_between(self, "seconds", *_DURATIONS_S)
        check_not_both(self, "rate_mps2", "seconds")


@dataclass(frozen=True, kw_only=True)
class LaneChange:
    side: Side = key(choice(Side, "side"))
    seconds: float | None = key(NUMBER, None, f"How long it takes; {DEFAULT_LANE_CHANGE_S:g} by default.")
    sideways_mps: float | None = key(NUMBER, None, "The peak of its sideways speed, in place of a duration.")

    def __post_init__(self) -> None:
        settle(self)
        check_between(self, "seconds", *_DURATIONS_S)
        check_between(self, "sideways_mps", 0.05, 10)
        check_not_both(self, "seconds", "sideways_mps")


@dataclass(frozen=True, kw_only=True)
class Meeting:
    """The agent keeps its way, and chooses its speed so that it reaches a point just as another does."""

    point: Point = key(POINT)
    other: str | None = key(TRACK, None, "An agent or a logged track.", spelled="with")
    other_point: Point | None = key(POINT, None, "Where the other's centre is then; by default at the same point.")
    impact_percent: float | None = key(
        NUMBER, None, "The other's front meets it, this far across that front from the side that it comes from."
    )
    speed_mps: float | None = key(NUMBER, None, "With which it arrives. Without one it goes evenly.")
    rate_mps2: float | None = key(NUMBER, None, f"At which its speed changes; {DEFAULT_RATE_MPS2:g} by default.")
    steady_m: float | None = key(NUMBER, None, "From this far before the point it no longer adapts to the other.")

    def __post_init__(self) -> None:
        settle(self)
        if self.other is None:
            raise InputError("needs 'with', the agent that it meets")
        check_between(self, "impact_percent", -500, 600)
        check_between(self, "speed_mps", 0.1, MAX_SPEED_MPS)
        check_between(self, "rate_mps2", *_RATES_MPS2)
        check_between(self, "steady_m", 0, 1000)
        check_not_both(self, "other_point", "impact_percent")


def _read_path_point(value: Value) -> PathPoint:
    if not value.is_list or len(value.items()) not in (2, 3):
        raise value.error("expected [x, y] or [x, y, speed_mps]")
    point = tuple(NUMBER.read(item) for item in value.items())
    if len(point) == 3 and not 0 <= point[2] <= MAX_SPEED_MPS:
        raise value.error(f"a point's speed must lie between 0 and {MAX_SPEED_MPS}")
    return point


def _read_path(value: Value) -> tuple[PathPoint, ...]:
    if not 1 <= len(value.items()) <= MAX_PATH_POINTS:
        raise value.error(f"a path has 1 to {MAX_PATH_POINTS} points")
    return tuple(map(_read_path_point, value.items()))


SPEED_CHANGE = record_form(SpeedChange, short="to_mps")
LANE_CHANGE = record_form(LaneChange, short="side")
MEETING = record_form(Meeting)
PATH = Form(
    _read_path,
    lambda path: [[NUMBER.write(number) for number in point] for point in path],
    list_schema(list_schema(NUMBER.schema, 2, 3), 1, MAX_PATH_POINTS),
)

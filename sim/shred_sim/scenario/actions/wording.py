"""Actions in words: "when the gap to car falls to 20 m: change lane right in 2.5 s"."""

from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.actions.motions import DEFAULT_LANE_CHANGE_S, LaneChange, Meeting, SpeedChange
from shred_sim.scenario.actions.triggers import Shows, Trigger
from shred_sim.scenario.controllers import Controller
from shred_sim.scenario.forms import NUMBER, Point
from shred_sim.scenario.goals import Goal, GoalKind
from shred_sim.scenario.ranges import Range

_NEARNESS = {"distance_m": ("distance to", "m"), "gap_m": ("gap to", "m"), "ttc_s": ("time to collision with", "s")}
_DRIVERS = {Controller.POLICY: "the policy", Controller.IDM: "IDM", Controller.SCRIPT: "the script"}


def worded(action: Action) -> str:
    return f"{worded_trigger(action.when)}: {worded_deed(action)}"


def worded_trigger(when: Trigger | None) -> str:
    if when is None:
        return "at once"
    if when.time_s is not None:
        return f"at {_number(when.time_s)} s"
    if when.after_s is not None:
        return f"{_number(when.after_s)} s after that"
    if when.enters is not None:
        return f"when {when.who or 'it'} enters {when.enters}"
    if when.light is not None:
        light = "its light" if when.at is None else f"the light at {_point(when.at)}"
        return f"when {light} {'changes' if when.light == Shows.CHANGES else f'shows {when.light}'}"
    measure, unit = _NEARNESS[when.kind]
    return f"when the {measure} {when.to} falls to {_number(getattr(when, when.kind))} {unit}"


def worded_deed(action: Action) -> str:
    if action.speed:
        return _speed(action.speed)
    if action.lane_change:
        return _lane_change(action.lane_change)
    if action.path:
        return f"follow a path to {_point((action.path[-1][0], action.path[-1][1]))}"
    if action.meet:
        return _meeting(action.meet)
    if action.goal:
        return _goal(action.goal)
    if action.controller:
        return f"hand over to {_DRIVERS[action.controller]}"
    return "set " + ", ".join(f"{name} to {_range(values)}" for name, values in (action.ranges or {}).items())


def _number(number: float) -> str:
    written = NUMBER.write(number)
    return written if isinstance(written, str) else f"{written:.10g}"


def _point(point: Point) -> str:
    return f"({_number(point[0])}, {_number(point[1])})"


def _range(values: Range) -> str:
    return _number(values.low) + f"–{_number(values.high)}" * (values.low != values.high)


def _speed(change: SpeedChange) -> str:
    text = "stop" if _number(change.to_mps) == "0" else f"change speed to {_number(change.to_mps)} m/s"
    if change.seconds is not None:
        return f"{text} in {_number(change.seconds)} s"
    return text if change.rate_mps2 is None else f"{text} at {_number(change.rate_mps2)} m/s²"


def _lane_change(change: LaneChange) -> str:
    if change.sideways_mps is not None:
        return f"change lane {change.side} at up to {_number(change.sideways_mps)} m/s sideways"
    return f"change lane {change.side} in {_number(change.seconds or DEFAULT_LANE_CHANGE_S)} s"


def _meeting(meeting: Meeting) -> str:
    text = f"meet {meeting.other} at {_point(meeting.point)}"
    if meeting.impact_percent is not None:
        text += f", {_number(meeting.impact_percent)}% across its front"
    return text if meeting.speed_mps is None else f"{text}, at {_number(meeting.speed_mps)} m/s"


def _goal(goal: Goal) -> str:
    if not goal.is_authored:
        return "take map goals" if goal.kind == GoalKind.MAP else "give up its goal"
    place = goal.region if goal.kind == GoalKind.REGION else _point(goal.points[-1])
    return f"go to {place}" + " and stop" * goal.stop

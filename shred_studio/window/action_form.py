"""The fields of the open action: its trigger, and what it does."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from shred_sim.scenario.actions.model import FIXED_AT_THE_START, HANDED_TO, Action
from shred_sim.scenario.actions.motions import Meeting, Side
from shred_sim.scenario.actions.triggers import NEARNESS, Shows, Trigger
from shred_sim.scenario.keys import key_schemas
from shred_sim.scenario.model import Controller, Goal, GoalKind, Point
from shred_sim.scenario.parameters import PARAMETERS, Range
from shred_studio.editor.action_edits import Suggestions, with_action
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.editor.tools.path import PathTool
from shred_studio.editor.tools.zone import ZoneTool
from shred_studio.window.inspector import CONTROLLERS, GOALS, THEN
from shred_studio.window.ranges import range_label
from shred_studio.window.widgets import XY_FORMS, Widgets, range_between

DEEDS = {
    "Change speed": "speed",
    "Change lane": "lane_change",
    "Follow a path": "path",
    "Meet another agent": "meet",
    "Take a new goal": "goal",
    "Hand over": "controller",
    "Set ranges": "ranges",
}
_TRIGGERS = {
    "At once": None,
    "At a time": "time_s",
    "After the last action": "after_s",
    "A distance falls to": "distance_m",
    "A gap falls to": "gap_m",
    "Time to collision falls to": "ttc_s",
    "A zone is entered": "enters",
    "A light shows": "light",
}
# Each number's label and unit, by the part of an action that holds it.
_NUMBERS = {
    "when": {
        "time_s": ("At", "s"), "after_s": ("After", "s"), "distance_m": ("Distance", "m"), "gap_m": ("Gap", "m"),
        "ttc_s": ("Time left", "s"),
    },
    "speed": {"to_mps": ("New speed", "m/s"), "rate_mps2": ("At a rate", "m/s²"), "seconds": ("Or within", "s")},
    "lane_change": {"seconds": ("Within", "s"), "sideways_mps": ("Or sideways", "m/s")},
    "meet": {
        "speed_mps": ("Arrives at", "m/s"), "rate_mps2": ("At a rate", "m/s²"), "impact_percent": ("Impact at", "%%"),
        "steady_m": ("Steady for", "m"),
    },
}  # fmt: skip
_ALTERNATIVES = (("rate_mps2", "seconds"), ("seconds", "sideways_mps"), ("other_point", "impact_percent"))
_MOST_POINTS_LISTED = 24
_RANGE_PX = 173


class ActionForm:
    """Callbacks read the action afresh, since a drag changes it many times between two builds."""

    def __init__(self, session: Session, tools: Toolbox, ui: Widgets, index: int) -> None:
        self._session, self._tools, self._ui, self._index = session, tools, ui, index
        actor = session.selection.actor()
        assert actor is not None
        self._name, self._suggested = actor.name, Suggestions(session, actor)

    @property
    def _action(self) -> Action:
        return (self._session.selection.actor(self._name) or self._suggested.actor).actions[self._index]

    def build(self) -> None:
        ui, action = self._ui, self._action
        ui.choice("When", _TRIGGERS, action.when.kind if action.when else None, self._choose_trigger)
        if action.when:
            self._build_trigger(action.when)
        ui.choice("Do", DEEDS, action.kind, self._choose_deed)
        getattr(self, f"_build_{action.kind}")(getattr(action, action.kind))

    def _store(self, action: Action, gesture: str | None = None) -> None:
        selection = self._session.selection
        if (actor := selection.actor()) and actor.name == self._name:
            selection.change("Change action", gesture, actions=with_action(actor, self._index, action).actions)

    def _set(self, part: str, name: str, value: Any) -> None:
        """One key of a part. It clears the key that is its alternative."""
        record, changes = getattr(self._action, part), {name: value}
        for pair in (pair for pair in _ALTERNATIVES if name in pair and value is not None):
            changes = {other: None for other in pair if hasattr(record, other)} | changes
        self._store(replace(self._action, **{part: replace(record, **changes)}), f"{part} {name}")

    def _choose_trigger(self, kind: str | None) -> None:
        when = self._action.when
        if kind == "enters" and not self._suggested.scenario.regions:
            self._tools.choose(ZoneTool)
        elif kind != (when and when.kind):
            self._store(replace(self._action, when=self._suggested.trigger(kind, when)))

    def _choose_deed(self, kind: str) -> None:
        if kind != self._action.kind:
            self._store(self._suggested.action(kind, self._action.when))

    def _number(self, part: str, name: str, optional: bool = True) -> None:
        record, (label, unit) = getattr(self._action, part), _NUMBERS[part][name]
        tip, change = key_schemas(record.__class__)[name].get("description", ""), partial(self._set, part, name)
        self._ui.numbers(label, (getattr(record, name),), change, tip, f"%.4g {unit}", 0.05, blank="not set" * optional)

    def _point(self, label: str, point: Point, change: Callable[[Point], None]) -> None:
        self._ui.numbers(label, point, lambda *xy: change(xy), "x and y in metres; or drag it on the map.", XY_FORMS)

    def _pick(self, label: str, part: str, name: str, options: dict[str, Any]) -> None:
        value = getattr(getattr(self._action, part), name)
        options = options if value in options.values() else {str(value): value} | options
        self._ui.choice(label, options, value, partial(self._set, part, name))

    def _others(self, groups: bool = True) -> dict[str, Any]:
        return {name: name for name in self._suggested.others(groups)}

    def _build_trigger(self, when: Trigger) -> None:
        if when.kind == "enters":
            self._pick("Zone name", "when", "enters", {r.name: r.name for r in self._suggested.scenario.regions})
            self._pick("By", "when", "who", {"Itself": None} | self._others())
        elif when.kind == "light":
            self._pick("Shows", "when", "light", {shows.capitalize(): shows for shows in Shows})
            self._pick("Light", "when", "at", {"Its own": None, "Nearest a point": when.at or self._suggested.ahead()})
            if when.at:
                self._point("Near", when.at, partial(self._set, "when", "at"))
        else:
            self._number("when", when.kind, optional=False)
            if when.kind in NEARNESS:
                self._pick("To", "when", "to", self._others())

    def _build_speed(self, _: object) -> None:
        for name in _NUMBERS["speed"]:
            self._number("speed", name, optional=name != "to_mps")

    def _build_lane_change(self, _: object) -> None:
        self._pick("Side", "lane_change", "side", {side.capitalize(): side for side in Side})
        for name in _NUMBERS["lane_change"]:
            self._number("lane_change", name)

    def _build_meet(self, meet: Meeting) -> None:
        self._pick("With", "meet", "other", self._others(groups=False))
        self._point("Point", meet.point, partial(self._set, "meet", "point"))
        apart = meet.other_point or (meet.point[0] + 3.0, meet.point[1] + 3.0)
        self._pick("The other is", "meet", "other_point", {"At that point too": None, "At another point": apart})
        if meet.other_point:
            self._point("Its point", meet.other_point, partial(self._set, "meet", "other_point"))
        for name in _NUMBERS["meet"]:
            self._number("meet", name)

    def _build_path(self, path: tuple[tuple[float, ...], ...]) -> None:
        ui = self._ui

        def change(k: int, *numbers: float | None) -> None:
            """Without numbers, the point is taken out."""
            old, point = self._action.path or (), tuple(number for number in numbers if number is not None)
            self._store(replace(self._action, path=(*old[:k], *[point] * bool(point), *old[k + 1 :])), f"path {k}")

        for k, point in enumerate(path[:_MOST_POINTS_LISTED]):
            with ui.row(f"Point {k + 1}", "x, y and the speed there in m/s, which may be left empty.", indent=72):
                values = (*point, None)[:3]
                ui.fields(
                    f"Point {k + 1}", values, partial(change, k), ("%.2f", "%.2f", "%.3g m/s"), 0.05, 213, blank="speed"
                )
                ui.icon_button(
                    "x", partial(change, k), "Take it out.", f"Point {k + 1} remove", 22, enabled=len(path) > 1
                )
        if len(path) > _MOST_POINTS_LISTED:
            ui.text(f"And {len(path) - _MOST_POINTS_LISTED} more, on the map.", "faint")
        ui.button("Add points on the map", partial(self._tools.choose, PathTool), "The Path tool (T).", icon="route")

    def _build_goal(self, goal: Goal) -> None:
        def store(new: Goal) -> None:
            self._store(replace(self._action, goal=new), "goal")

        regions = {region.name: region.name for region in self._suggested.scenario.regions}
        firsts = {
            GoalKind.MAP: Goal(),
            GoalKind.NONE: Goal(GoalKind.NONE),
            GoalKind.POINT: Goal.at(*self._suggested.ahead()),
        }
        if regions:
            firsts[GoalKind.REGION] = Goal(GoalKind.REGION, region=list(regions)[-1])
        firsts[goal.kind] = goal
        self._ui.choice("New goal", {name: firsts[kind] for name, kind in GOALS.items() if kind in firsts}, goal, store)
        if goal.kind == GoalKind.REGION:
            self._ui.choice("In region", regions, goal.region, lambda name: store(replace(goal, region=name)))
        if goal.kind == GoalKind.POINT:
            self._point("Point", goal.points[0], lambda point: store(replace(goal, points=(point,))))
        if goal.is_authored:
            self._ui.choice("And then", THEN, goal.stop, lambda stop: store(goal.then(stop)))

    def _build_controller(self, controller: Controller) -> None:
        options = {name: each for name, each in CONTROLLERS.items() if each in HANDED_TO}
        self._ui.choice("To driver", options, controller, lambda to: self._store(replace(self._action, controller=to)))

    def _build_ranges(self, ranges: dict[str, Range]) -> None:
        ui, kind = self._ui, self._suggested.actor.type

        def store(name: str, values: Range | None) -> None:
            changed = {**(self._action.ranges or {}), name: values}
            self._store(replace(self._action, ranges={n: r for n, r in changed.items() if r}), f"range {name}")

        def change(name: str, low: float, high: float) -> None:
            store(name, range_between(low, high, ranges[name]))

        ui.captions(("min", "max"), _RANGE_PX, 112)
        for name, values in ranges.items():
            p = PARAMETERS[name]
            with ui.row(ui.shortened(range_label(name), ui.px(108)), f"{name}: {p.help}"):
                ui.fields(
                    f"new {name}", (values.low, values.high), partial(change, name), f"%.3g {p.unit}", 0.02, _RANGE_PX
                )
                ui.icon_button(
                    "x", partial(store, name, None), "Take it out.", f"new {name} remove", 22, enabled=len(ranges) > 1
                )
        defaults = self._session.options.settings.resolved(kind)
        free = [p.name for p in PARAMETERS.values() if kind in p.types and p.name not in (*ranges, *FIXED_AT_THE_START)]
        ui.menu("Add a range", {range_label(name): name for name in free}, lambda name: store(name, defaults[name]))

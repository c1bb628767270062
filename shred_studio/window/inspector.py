"""The Edit tab: the selected region, agent or flow, or else the scenario as a whole."""

from dataclasses import replace
from typing import Any

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.scenario.model import (
    DEFAULT_TRAFFIC,
    FLOW_CONTROLLERS,
    Agent,
    Controller,
    Flow,
    Goal,
    GoalKind,
    Goals,
    Region,
    Start,
)
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import ROAD_USERS, AgentType
from shred_studio.editor import edits
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.parameter_edits import whole
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.editor.tools.goal import GoalTool
from shred_studio.editor.wording import counted
from shred_studio.window.icons import with_icon
from shred_studio.window.map_edit_form import build_map_edit
from shred_studio.window.member_list import TYPE_ICONS
from shred_studio.window.palette import STYLES, TYPE_NAMES
from shred_studio.window.playing import build_ego_switch, build_playing, build_preset, build_title
from shred_studio.window.pose import build_pose, heading_and_speed
from shred_studio.window.ranges import build_ranges
from shred_studio.window.signal_form import SignalForm
from shred_studio.window.widgets import XY_FORMS, FieldSection, Widgets, in_use

CONTROLLERS = {
    "Policy": Controller.POLICY,
    "Log": Controller.LOG,
    "IDM (scripted)": Controller.IDM,
    "Stands still": Controller.STILL,
    "Constant velocity": Controller.CONSTANT_VELOCITY,
    "External planner": Controller.EXTERNAL,
    "Script": Controller.SCRIPT,
}
_PLANNER_TIP = (
    "The policy stands in for an external planner, unless the window was opened with --policy module:callable."
)
_PANEL_PX = 313
_ROAD_USERS = {name: kind for name, kind in TYPE_NAMES.items() if kind in ROAD_USERS}
GOALS = {
    "From the map": GoalKind.MAP,
    "None: stay": GoalKind.NONE,
    "Point": GoalKind.POINT,
    "Waypoints": GoalKind.WAYPOINTS,
    "Region": GoalKind.REGION,
}
THEN = {"Go on to map goals": False, "Stop there": True}


class Inspector:
    def __init__(self, session: Session, tools: Toolbox, ui: Widgets) -> None:
        self._session, self._tools, self._ui = session, tools, ui
        self._type, self._open_groups = AgentType.VEHICLE, {"speed"}
        self._uses, self._signal_form = 0, SignalForm(session, ui)
        self._section = FieldSection(ui, self._key, self._build)

    def refresh(self) -> None:
        if not in_use() and not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            self._session.editing.document.history.end_gesture()
        self._section.refresh()

    def _key(self) -> object:
        s = self._session
        return (
            s.editing.document.scenario,
            s.selection.member(),
            (s.selection.map_edit, s.selection.light, s.selection.by_turn),
            self._type,
            s.options.settings,
            self._uses,
            heading_and_speed(s),
            not s.selection.light and s.results.rollouts and s.results.rollouts.remarks,  # lights show none
        )

    def _build(self) -> None:
        member, ui = self._session.selection.member(), self._ui
        if shown := self._session.selection.junction():
            return self._signal_form.build(shown)
        index = self._session.selection.map_edit
        if index is not None and index < len(self._session.editing.document.scenario.map_edits):
            return build_map_edit(self._session, ui, index)
        if member is None:
            self._build_scenario()
            ui.heading("Ranges")
            ui.choice("For every", _ROAD_USERS, self._type, lambda kind: setattr(self, "_type", kind))
        else:
            self._build_member(member)
            ui.heading("Ranges")
        build_ranges(self._session, ui, member or self._type, self._open_groups)
        if member is None:
            self._build_facts()

    def _set(self, label: str, **fields: Any) -> None:
        self._session.editing.commit(label, replace(self._session.editing.document.scenario, **fields), label)

    def _build_scenario(self) -> None:
        s, ui, scenario = self._session, self._ui, self._session.editing.document.scenario
        ui.heading("Scenario")
        ui.entry("Name", scenario.name, lambda name: self._set("Rename scenario", name=name))
        if s.editing.document.scene.log:
            starts = {"From the log": Start.LOG, "Spawn": Start.SPAWN}
            start = scenario.starts_from(True)
            ui.choice("Start", starts, start, lambda start: self._set("Change start", start=start, goals=Goals.MAP))
            if start == Start.LOG:
                goals = {"From the map": Goals.MAP, "Logged (sees the future)": Goals.LOG}
                ui.choice(
                    "Goals", goals, scenario.goals, lambda goals: self._set("Change goals", goals=goals, start=start)
                )
        ui.numbers(
            "Seed",
            (scenario.seed,),
            lambda n: self._set("Change seed", seed=round(n)),
            "Another seed draws another start.",
            "%.0f",
            constant=True,
        )
        build_playing(s, ui)
        ui.check(
            "Occlusion",
            scenario.occlusion,
            lambda wanted: self._set("Change occlusion", occlusion=wanted),
            "The policy and planners see only those in their line of sight.",
        )
        self._build_other_traffic()

    def _build_other_traffic(self) -> None:
        ui, document, scenario = self._ui, self._session.editing.document, self._session.editing.document.scenario
        implied = scenario.keep_populated and scenario.starts_from(document.scene.log is not None) == Start.SPAWN
        with ui.heading_row("Other traffic"):
            ui.text("spawned anywhere on the map", "faint", wrap=False)
        ui.captions([f"{name}s" for name in _ROAD_USERS], _PANEL_PX)
        counts = scenario.traffic or (DEFAULT_TRAFFIC if implied else (0, 0, 0))
        forms = tuple(with_icon(TYPE_ICONS[kind], "%.0f") for kind in _ROAD_USERS.values())
        with dpg.group(horizontal=True):
            ui.fields(
                "Other traffic",
                counts,
                lambda *n: self._set("Change traffic", traffic=tuple(map(whole, n))),
                forms,
                0.1,
                _PANEL_PX,
            )
        ui.check(
            "Keep populated",
            scenario.keep_populated,
            lambda wanted: self._set("Change keep populated", keep_populated=wanted),
            "Vehicles and cyclists enter at the map's entries as others leave.",
        )

    def _build_facts(self) -> None:
        ui, scene = self._ui, self._session.editing.document.scene
        parts = {"lane": scene.map.lanes, "crosswalk": scene.map.crosswalks, "signal": scene.map.signals}
        ui.heading("Map")
        ui.note(f"{scene.id}: {', '.join(counted(len(things), noun) for noun, things in parts.items())}.")
        if scene.dropped:
            ui.note("Dropped: " + ", ".join(f"{n} {kind.replace('_', ' ')}" for kind, n in scene.dropped.items()) + ".")
        if scene.derived:
            ui.note(f"Derived: {', '.join(scene.derived)}.")

    def _build_member(self, member: AnyMember) -> None:
        s, ui = self._session, self._ui
        logged = isinstance(member, Agent) and member.track is not None
        build_title(
            s, ui, "Logged agent" if logged else type(member).__name__, isinstance(member, Agent) and member.removed
        )
        ui.entry("Name", member.name, self._rename)
        if not logged:
            kinds = _ROAD_USERS if isinstance(member, Flow) else TYPE_NAMES
            ui.choice(
                "Type", kinds, member.type, lambda kind: s.selection.change("Change type", type=kind, preset=None)
            )
        build_preset(s, ui, member)
        if isinstance(member, Region):
            tip = "The least and the most agents; each start draws a number between them."
            ui.numbers("Count", member.count, lambda *n: self._count(*map(whole, n)), tip, ("min %.0f", "max %.0f"))
        elif isinstance(member, Flow):
            self._build_arrivals(member)
        else:
            build_pose(s, ui, member)
        self._build_elevation(member)
        ui.heading("Behaviour")
        self._build_controller(member, logged)
        if member.type != AgentType.OTHER:
            tip = "Sets several ranges at once."
            ui.choice("Style", STYLES, member.style, lambda style: s.selection.change("Change style", style=style), tip)
        self._build_goal(member)
        build_ego_switch(s, ui, member)

    def _build_arrivals(self, flow: Flow) -> None:
        selection, ui = self._session.selection, self._ui
        ui.numbers(
            "Per hour",
            (flow.per_hour,),
            lambda rate: selection.change("Change rate", "rate", per_hour=rate),
            "The mean rate. Arrivals are random, and each waits for a safe gap.",
            "%.0f",
            5,
        )
        for remark in self._session.results.remarks(flow.name):
            if remark.key == "per_hour":
                ui.name("Per hour warning", ui.note(remark.text, "warning"))
        ui.numbers(
            "From",
            flow.origin,
            lambda *xy: selection.change("Move flow", "move", origin=xy),
            "x and y in metres. Vehicles and cyclists enter on the nearest lane.",
            XY_FORMS,
        )

    def _build_controller(self, member: AnyMember, logged: bool) -> None:
        if isinstance(member, Flow):
            options = {name: c for name, c in CONTROLLERS.items() if c in FLOW_CONTROLLERS}
            tip = ""
        else:
            options = {name: c for name, c in CONTROLLERS.items() if logged or c != Controller.LOG}
            tip = _PLANNER_TIP
        change = self._session.selection.change
        self._ui.choice(
            "Driven by", options, member.controller, lambda c: change("Change controller", controller=c), tip
        )

    def _build_goal(self, member: AnyMember) -> None:
        s, ui = self._session, self._ui
        may_stay = not isinstance(member, Flow)  # a flow's first agent would block the way in
        kinds = {name: kind for name, kind in GOALS.items() if may_stay or kind != GoalKind.NONE}
        ui.choice("Goal", kinds, member.goal.kind, self._choose_goal)
        goal = member.goal
        if goal.kind == GoalKind.REGION:
            regions = {region.name: region.name for region in s.editing.scenario.regions}
            ui.choice(
                "Goal region",
                regions,
                goal.region,
                lambda name: s.selection.change("Change goal", goal=replace(goal, region=name)),
            )
        if goal.kind not in (GoalKind.MAP, GoalKind.NONE):
            ui.choice("Then", THEN, goal.stop, lambda stop: s.selection.change("Change goal", goal=goal.then(stop)))
        if goal.stop and goal.points and member.type == AgentType.VEHICLE:
            self._build_goal_heading(goal)

    def _build_goal_heading(self, goal: Goal) -> None:
        def store(heading_deg: float | None) -> None:
            self._session.selection.change("Change goal", "goal heading", goal=replace(goal, heading_deg=heading_deg))

        ways = {"Any way": False, "Parked at a heading": True}
        self._ui.choice("Facing", ways, goal.heading_deg is not None, lambda parks: store(0.0 if parks else None))
        if goal.heading_deg is not None:
            self._ui.numbers("Goal heading", (goal.heading_deg,), store, "Degrees, anticlockwise from +x.", "%.0f")

    def _build_elevation(self, member: AnyMember) -> None:
        s = self._session
        heights = np.concatenate([lane.points[:, 2] for lane in s.editing.document.scene.map.lanes])
        if np.ptp(heights) > LEVEL_M or member.elevation_m is not None:
            shown_m = s.results.entry_height_m(member.name) if member.elevation_m is None else member.elevation_m
            self._ui.numbers(
                "Elevation",
                (float(heights.min()) if shown_m is None else shown_m,),
                lambda z: s.selection.change("Change level", "level", elevation_m=z),
                "Where roads lie above one another, it starts on the one nearest to this height.",
                "%.0f m",
            )

    def _count(self, low: int, high: int) -> None:
        region = self._session.selection.member()
        if isinstance(region, Region):  # a single number stays one when its first field is changed
            together = region.count[0] == region.count[1] and low != region.count[0]
            dpg.set_value(self._ui.named["Count 1"], high := low if together else high)
            self._session.selection.change("Change count", "count", count=(low, high))

    def _rename(self, name: str) -> None:
        s, member = self._session, self._session.selection.member()
        if member and name.strip():
            s.editing.commit(
                "Rename", edits.rename(edits.put(s.editing.scenario, member), member.name, name.strip()), "rename"
            )
            s.selection.name = name.strip()

    def _choose_goal(self, kind: GoalKind) -> None:
        s, self._uses = self._session, self._uses + 1
        others = [region.name for region in s.editing.scenario.regions if region.name != s.selection.name]
        if kind in (GoalKind.POINT, GoalKind.WAYPOINTS):
            self._tools.choose(GoalTool)
        elif kind == GoalKind.REGION and not others:
            s.notices.error = "Paint another region first. With a count of 0 it serves as a goal alone."
        else:
            s.selection.change("Change goal", goal=Goal(kind, region=others[-1] if kind == GoalKind.REGION else ""))

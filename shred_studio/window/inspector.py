"""The Edit tab: the selected region or agent, or else the scenario as a whole."""

from dataclasses import replace
from typing import Any

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.scenario.model import Agent, Controller, Goal, GoalKind, Goals, Region, Start
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import ROAD_USERS, AgentType
from shred_studio.editor import edits
from shred_studio.editor.session import Session
from shred_studio.editor.tools import Tool, Tools
from shred_studio.window.left_panel import TYPE_NAMES
from shred_studio.window.ranges import build_ranges
from shred_studio.window.widgets import Section, Widgets, in_use

_CONTROLLERS = {
    "Policy": Controller.POLICY,
    "Log": Controller.LOG,
    "IDM (scripted)": Controller.IDM,
    "Stands still": Controller.STILL,
    "Constant velocity": Controller.CONSTANT_VELOCITY,
    "External planner": Controller.EXTERNAL,
}
_GOALS = {
    "From the map": GoalKind.MAP,
    "None: stay": GoalKind.NONE,
    "Point": GoalKind.POINT,
    "Waypoints": GoalKind.WAYPOINTS,
    "Region": GoalKind.REGION,
}


class Inspector:
    def __init__(self, session: Session, tools: Tools, ui: Widgets) -> None:
        self._session, self._tools, self._ui = session, tools, ui
        self._type, self._open_groups = AgentType.VEHICLE, {"speed"}
        self._uses = 0
        self._section = Section(self._key, self._build)

    def refresh(self) -> None:
        """Never while a field is in use; after that always, which also puts back a value that was refused."""
        if in_use():
            self._uses += self._ui.editing()  # a rebuild after any click would close a drop-down list
        elif not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            self._session.document.history.end_gesture()
            self._section.refresh()

    def _key(self) -> object:
        s = self._session
        return s.document.scenario, s.member(), self._type, s.settings, self._uses, s.rollouts and s.rollouts.remarks

    def _build(self) -> None:
        member, ui = self._session.member(), self._ui
        if member is None:
            self._build_scenario()
            ui.heading("Ranges")
            kinds = {name: kind for name, kind in TYPE_NAMES.items() if kind in ROAD_USERS}
            ui.choice("For every", kinds, self._type, lambda kind: setattr(self, "_type", kind))
        else:
            self._build_member(member)
            ui.heading("Ranges")
        build_ranges(self._session, ui, member or self._type, self._open_groups)

    def _set(self, label: str, **fields: Any) -> None:
        self._session.commit(label, replace(self._session.document.scenario, **fields), label)

    def _build_scenario(self) -> None:
        s, ui, scenario = self._session, self._ui, self._session.document.scenario
        ui.heading("Scenario")
        ui.entry("Name", scenario.name, lambda name: self._set("Rename scenario", name=name))
        if s.document.scene.log:
            starts = {"The log's current step": Start.LOG, "Spawn": Start.SPAWN}
            start = scenario.starts_from(True)
            ui.choice("Start", starts, start, lambda start: self._set("Change start", start=start, goals=Goals.MAP))
            if start == Start.LOG:
                goals = {"From the map": Goals.MAP, "Logged (sees the future)": Goals.LOG}
                ui.choice(
                    "Goals", goals, scenario.goals, lambda goals: self._set("Change goals", goals=goals, start=start)
                )
        tip = "Vehicles, pedestrians and cyclists spawned anywhere on the map."
        ui.numbers(
            "Other traffic",
            scenario.traffic or (0, 0, 0),
            lambda *n: self._set("Change traffic", traffic=tuple(map(round, n))),
            tip,
            "%.0f",
        )
        ui.numbers(
            "Seed",
            (scenario.seed,),
            lambda n: self._set("Change seed", seed=round(n)),
            "Another seed draws another start.",
            "%.0f",
        )
        scene = s.document.scene
        facts = [
            f"Scene {scene.id}: {len(scene.map.lanes)} lanes, {len(scene.map.crosswalks)} crosswalks, "
            f"{len(scene.map.signals)} signals."
        ]
        facts += [
            "Dropped: " + ", ".join(f"{n} {kind.replace('_', ' ')}" for kind, n in scene.dropped.items()) + "."
        ] * bool(scene.dropped)
        ui.text(" ".join(facts + [f"Derived: {', '.join(scene.derived)}."] * bool(scene.derived)), "faint")

    def _build_member(self, member: Region | Agent) -> None:
        s, ui = self._session, self._ui
        logged = isinstance(member, Agent) and member.track is not None
        ui.heading("Region" if isinstance(member, Region) else "Logged agent" if logged else "Agent")
        ui.entry("Name", member.name, self._rename)
        if not logged:
            ui.choice("Type", TYPE_NAMES, member.type, lambda kind: s.change("Change type", type=kind))
        if isinstance(member, Region):
            tip = "The least and the most agents; each start draws a number between them."
            ui.numbers("Count", member.count, lambda *n: self._count(*map(round, n)), tip, "%.0f")
        else:
            self._build_pose(member)
        self._build_elevation(member)
        controllers = {name: c for name, c in _CONTROLLERS.items() if logged or c != Controller.LOG}
        tip = (
            "The policy stands in for an external planner, unless the window was opened with --policy module:callable."
        )
        ui.choice(
            "Driven by", controllers, member.controller, lambda c: s.change("Change controller", controller=c), tip
        )
        ui.choice("Goal", _GOALS, member.goal.kind, self._choose_goal)
        goal = member.goal
        if goal.kind == GoalKind.REGION:
            regions = {region.name: region.name for region in s.scenario.regions}
            ui.choice(
                "Goal region",
                regions,
                goal.region,
                lambda name: s.change("Change goal", goal=replace(goal, region=name)),
            )
        if goal.kind not in (GoalKind.MAP, GoalKind.NONE):
            then = {"Go on to map goals": False, "Stop there": True}
            ui.choice("Then", then, goal.stop, lambda stop: s.change("Change goal", goal=replace(goal, stop=stop)))
        with dpg.group(horizontal=True):
            ui.button("Duplicate", s.duplicate_selected, "Ctrl+D")
            ui.button(
                "Restore" if isinstance(member, Agent) and member.removed else "Delete", s.delete_selected, "Delete"
            )

    def _build_elevation(self, member: Region | Agent) -> None:
        s, heights = (
            self._session,
            np.concatenate([lane.points[:, 2] for lane in self._session.document.scene.map.lanes]),
        )
        if np.ptp(heights) > LEVEL_M or member.elevation_m is not None:
            r = s.rollouts
            now_m = r.position[0, r.group.index(member.name), 0, 2] if r and member.name in r.group else heights.min()
            self._ui.numbers(
                "Elevation",
                (float(now_m) if member.elevation_m is None else member.elevation_m,),
                lambda z: s.change("Change level", "level", elevation_m=round(z, 1)),
                "Where roads lie above one another, it starts on the one nearest to this height.",
                "%.0f m",
            )

    def _build_pose(self, agent: Agent) -> None:
        s, ui, r = self._session, self._ui, self._session.rollouts
        position, heading_deg = s.pose(agent)
        played_speed = abs(float(r.speed[0, r.group.index(agent.name), 0])) if r and agent.name in r.group else 0.0
        speed = played_speed if agent.speed_mps is None else agent.speed_mps
        ui.numbers(
            "Position",
            tuple(position),
            lambda *xy: s.change("Move agent", "move", position=xy),
            "x and y in metres.",
            "%.2f",
        )
        ui.numbers(
            "Heading",
            (heading_deg,),
            lambda h: s.change("Turn agent", "turn", heading_deg=h),
            "Degrees from east, anticlockwise.",
            "%.1f°",
            0.5,
        )
        ui.numbers(
            "Speed", (speed,), lambda v: s.change("Set speed", "speed", speed_mps=v), "At the start.", "%.1f m/s", 0.05
        )

    def _count(self, low: int, high: int) -> None:
        region = self._session.member()
        if isinstance(region, Region):  # a single number stays one when its first field is changed
            together = region.count[0] == region.count[1] and low != region.count[0]
            dpg.set_value(self._ui.named["Count 1"], high := low if together else high)
            self._session.change("Change count", "count", count=(low, high))

    def _rename(self, name: str) -> None:
        s, member = self._session, self._session.member()
        if member and name.strip():
            s.commit("Rename", edits.rename(edits.put(s.scenario, member), member.name, name.strip()), "rename")
            s.selected = name.strip()

    def _choose_goal(self, kind: GoalKind) -> None:
        s, self._uses = self._session, self._uses + 1
        others = [region.name for region in s.scenario.regions if region.name != s.selected]
        if kind in (GoalKind.POINT, GoalKind.WAYPOINTS):
            self._tools.choose(Tool.GOAL)
        elif kind == GoalKind.REGION and not others:
            s.error = "Paint another region first. With a count of 0 it serves as a goal alone."
        else:
            s.change("Change goal", goal=Goal(kind, region=others[-1] if kind == GoalKind.REGION else ""))

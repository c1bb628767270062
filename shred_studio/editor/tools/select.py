"""Selects what is under the pointer, and drags agents, their knobs, goals and the entries of flows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import shapely

from shred_sim.scenario.model import Agent, Point
from shred_sim.scene.geometry import cross, direction, dot
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.tool import DRAG_PX, Circle, Gesture, Line, Mark, Tool

_KNOB_AHEAD_PX, _KNOB_RADIUS_PX = 26.0, 5.0
_VEHICLE_FRONT_M, _OTHER_FRONT_M = 2.5, 0.5  # about how far an agent reaches ahead of its centre


class SelectTool(Tool):
    label = "Select"
    shortcut = "V"
    hint = "Click an agent to see its futures alone. Drag agents, their knobs, flows and goals. Drag the ground to pan."
    place = 10
    pans = True

    def press(self, point: Point, shift: bool) -> Gesture | None:
        """Small things come first, since they lie on the larger ones."""
        return self._grab_knob(point) or self._grab_goal(point) or self._grab_entry(point) or self._grab_agent(point)

    def click(self, point: Point) -> None:
        rollouts, row = self.session.results.rollouts, self._row_at(point)
        if rollouts and row is not None:
            self.session.selection.select(rollouts.group[row], rollouts.source_id[row])
            return
        under = [region for region in self.scenario.regions if region.area.intersects(shapely.Point(point))]
        self.session.selection.select(min(under, key=lambda region: region.area.area).name if under else None)

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        agent = self._turnable()
        if agent is None or self.session.playback.step > 0:
            return []
        centre, knob = self._centre_and_knob(agent)
        return [Line([centre, knob]), Circle(knob, _KNOB_RADIUS_PX * self.session.preferences.scale, filled=True)]

    def _turnable(self) -> Agent | None:
        member = self.session.selection.member()
        return member if isinstance(member, Agent) and not member.removed else None

    def _centre_and_knob(self, agent: Agent) -> tuple[Point, Point]:
        position, heading_deg = self.session.selection.pose(agent)
        front_m = _VEHICLE_FRONT_M if agent.type == AgentType.VEHICLE else _OTHER_FRONT_M
        reach_m = front_m + _KNOB_AHEAD_PX / self.session.camera.view.scale
        knob = position + reach_m * direction(np.radians(heading_deg))
        return (position[0], position[1]), (knob[0], knob[1])

    def _dragging(self, label: str, changed: Callable[[Point], AnyMember]) -> Gesture:
        """`changed` gives the member for where the pointer is."""
        return Gesture(label, lambda path: edits.put(self.scenario, changed(path[-1])), needs_drag=True)

    def _grab_knob(self, point: Point) -> Gesture | None:
        agent = self._turnable()
        if agent is None:
            return None
        centre, knob = self._centre_and_knob(agent)
        if not self.near(point, knob):
            return None
        return self._dragging("Turn agent", lambda pointer: self.turned(agent, centre, pointer))

    def _grab_goal(self, point: Point) -> Gesture | None:
        selection = self.session.selection
        goals = [
            (member, index)
            for member in self.scenario.members
            for index, goal in enumerate(member.goal.points)
            if self.near(point, goal)
        ]
        if not goals:
            return None
        owner, index = next((pair for pair in goals if pair[0].name == selection.name), goals[-1])
        selection.select(owner.name)
        return self._dragging("Move goal", lambda pointer: edits.with_goal_point(owner, pointer, index))

    def _grab_entry(self, point: Point) -> Gesture | None:
        selection = self.session.selection
        flows = [flow for flow in self.scenario.flows if self.near(point, flow.origin)]
        if not flows:
            return None
        flow = next((flow for flow in flows if flow.name == selection.name), flows[-1])
        selection.select(flow.name)
        offset = np.subtract(flow.origin, point)
        return self._dragging("Move flow", lambda pointer: edits.with_origin(flow, offset + pointer))

    def _grab_agent(self, point: Point) -> Gesture | None:
        selection, rollouts, row = self.session.selection, self.session.results.rollouts, self._row_at(point)
        if rollouts is None or row is None or self.session.playback.step > 0:
            return None
        agent = selection.member(rollouts.group[row])
        if not isinstance(agent, Agent):
            return None
        self.click(point)
        offset = selection.pose(agent)[0] - point
        return self._dragging("Move agent", lambda pointer: replace(agent, position=edits.rounded(offset + pointer)))

    def _row_at(self, point: Point) -> int | None:
        """In the rollouts, of the agent that is drawn solid there."""
        r, camera = self.session.results.rollouts, self.session.camera
        if r is None or not len(r.type):
            return None
        lead, step = self.session.playback.lead, self.session.playback.step
        offset, forward = point - r.position[lead, :, step, :2], direction(r.heading[lead, :, step])
        past_ends_m = np.abs(dot(forward, offset)) - r.length[lead] / 2
        past_sides_m = np.abs(cross(forward, offset)) - r.width[lead] / 2
        visible = r.valid[lead, :, step] & [AgentType(kind).label not in camera.hidden for kind in r.type]
        outside_m = np.where(visible, np.maximum(past_ends_m, past_sides_m), np.inf)
        return int(outside_m.argmin()) if outside_m.min() * camera.view.scale < DRAG_PX else None

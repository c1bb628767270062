"""Selects what is under the pointer, and drags agents, their knobs, goals and the entries of flows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from shred_sim.scenario.model import Agent, Point, Region, Scenario
from shred_sim.scene.geometry import direction
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.action_edits import is_zone
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.handles import action_handles, corner_handles
from shred_studio.editor.map_grips import grab_map_edit, select_light, select_map_edit
from shred_studio.editor.picking import row_at
from shred_studio.editor.tool import Circle, Gesture, Line, Mark, Tool

_KNOB_AHEAD_PX, _KNOB_RADIUS_PX = 26.0, 5.0
_CORNER_SHARE = 0.8  # of a knob's size
_VEHICLE_FRONT_M, _OTHER_FRONT_M = 2.5, 0.5  # about how far an agent reaches ahead of its centre


class SelectTool(Tool):
    label = "Select"
    icon = "pointer"
    shortcut = "V"
    hint = "Click an agent, a light or a map edit. Drag agents (Shift: off the lanes), knobs, flows, goals and zones."
    place = 10
    pans = True

    def press(self, point: Point, shift: bool) -> Gesture | None:
        """Small things come first, since they lie on the larger ones."""
        small = self._grab_knob(point) or self._grab_handle(point) or self._grab_goal(point) or self._grab_entry(point)
        return small or self._grab_agent(point, shift) or grab_map_edit(self, point) or self._grab_zone(point)

    def click(self, point: Point) -> None:
        if not self.select_at(point):
            self.session.selection.select(None)

    def select_at(self, point: Point) -> bool:
        """Returns whether anything is there."""
        selection, rollouts, row = self.session.selection, self.session.results.rollouts, self._row_at(point)
        if self._grab_entry(point):
            return True
        if rollouts and row is not None:
            selection.select(rollouts.group[row], rollouts.source_id[row])
            return True
        under = [region for region in self.scenario.regions if region.area.intersects(shapely.Point(point))]
        smallest = min(under, key=lambda region: region.area.area, default=None)
        if select_light(self, point) or select_map_edit(self, point, smallest.area.area if smallest else np.inf):
            return True
        if smallest:
            selection.select(smallest.name)
        return smallest is not None

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        agent, radius_px = self._turnable(), _KNOB_RADIUS_PX * self.session.preferences.scale
        marks: list[Mark] = [
            Circle(handle.point, _CORNER_SHARE * radius_px, filled=True)
            for zone in self._zones_at_hand(self.session.editing.scenario)
            for handle in corner_handles(zone)
        ]
        if agent is None or self.session.playback.moment != 0:
            return marks
        centre, knob = self._centre_and_knob(agent)
        return [*marks, Line([centre, knob]), Circle(knob, radius_px, filled=True)]

    def _zones_at_hand(self, scenario: Scenario) -> list[Region]:
        """The selected one, and those that the selected member's actions name."""
        actor = self.session.selection.actor()
        names = {actor.name, *(name for action in actor.actions for name in action.areas())} if actor else set()
        return [region for region in scenario.regions if region.name in names and is_zone(region)]

    def _turnable(self) -> Agent | None:
        member = self.session.selection.member()
        return member if isinstance(member, Agent) and not member.removed else None

    def _centre_and_knob(self, agent: Agent) -> tuple[Point, Point]:
        position, heading_deg = self.session.selection.pose(agent)
        if (r := self.session.results.rollouts) and agent.expressions and agent.name in r.group:
            position = r.position[self.session.playback.lead, r.group.index(agent.name), 0, :2]  # as it is drawn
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

    def _grab_handle(self, point: Point) -> Gesture | None:
        """The selected member's come first. A point of an action opens that action."""
        selection = self.session.selection
        for handle in (handle for zone in self._zones_at_hand(self.scenario) for handle in corner_handles(zone)):
            if self.near(point, handle.point):
                return self._dragging(handle.label, handle.moved_to)
        for actor in sorted(self.scenario.agents + self.scenario.regions, key=lambda a: a.name != selection.name):
            for handle in (handle for handle in action_handles(actor) if self.near(point, handle.point)):
                selection.select(actor.name)
                selection.action = handle.action
                return self._dragging(handle.label, handle.moved_to)
        return None

    def _grab_zone(self, point: Point) -> Gesture | None:
        for zone in self._zones_at_hand(self.scenario):
            if zone.area.intersects(shapely.Point(point)) and self._row_at(point) is None:
                return self._dragging("Move zone", partial(_zone_moved, zone, point))
        return None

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

    def _grab_agent(self, point: Point, freely: bool) -> Gesture | None:
        selection, rollouts, row = self.session.selection, self.session.results.rollouts, self._row_at(point)
        if rollouts is None or row is None or self.session.playback.moment != 0:
            return None
        agent = selection.member(rollouts.group[row])
        if not isinstance(agent, Agent):
            return None
        self.click(point)
        offset = selection.pose(agent)[0] - point

        def moved_to(pointer: Point) -> Agent:
            return self.placed(replace(agent, position=edits.moved(agent.position, offset + pointer)), freely)

        return self._dragging("Move agent", moved_to)

    def _row_at(self, point: Point) -> int | None:
        return row_at(self.session.picture(), self.session.playback.step, point)


def _zone_moved(zone: Region, grabbed: Point, pointer: Point) -> Region:
    return edits.shifted_region(zone, np.subtract(pointer, grabbed))

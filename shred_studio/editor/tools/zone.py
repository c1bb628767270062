"""Draws a trigger zone: a region that spawns nobody."""

from dataclasses import replace

import shapely

from shred_sim.scenario.actions.triggers import Trigger
from shred_sim.scenario.model import Point, Region, Scenario
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.action_edits import with_action
from shred_studio.editor.tool import Circle, Gesture, Mark, Tool


class ZoneTool(Tool):
    label = "Zone"
    icon = "square-dashed"
    shortcut = "Z"
    hint = "Drag along the road to draw a zone as wide as the brush. Entering it becomes the open action's trigger."
    place = 74

    def press(self, point: Point, shift: bool) -> Gesture:
        selection, name = self.session.selection, edits.free_name(self.scenario, "zone")
        actor, opened, index = selection.actor(), selection.open_action(), selection.action

        def drawn(path: list[Point]) -> Scenario:
            area = edits.tidy(shapely.LineString([point, path[-1]]).buffer(self.palette.radius_m, cap_style="flat"))
            if area.is_empty:
                return self.scenario
            scenario = edits.put(self.scenario, Region(name=name, type=AgentType.OTHER, count=(0, 0), area=area))
            if actor is None or opened is None or index is None:
                return scenario
            when = Trigger(enters=name, who=opened.when.other if opened.when else None)
            return edits.put(scenario, with_action(actor, index, replace(opened, when=when)))

        return Gesture("Draw zone", drawn, needs_drag=True)

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        return [Circle(pointer, self.palette.radius_m * self.session.camera.view.scale)] if hovering else []

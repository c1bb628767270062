"""Draws a crosswalk."""

import math

from shred_sim.scenario.map_edits import CROSSWALK_LENGTHS_M, MapEdit
from shred_sim.scenario.model import Point, Scenario
from shred_studio.editor import edits, map_edits
from shred_studio.editor.tool import Gesture, Tool


class CrosswalkTool(Tool):
    label = "Crossing"
    icon = "tallymark-4"
    shortcut = "X"
    hint = "Drag from one kerb to the other to add a crosswalk."
    place = 84

    def press(self, point: Point, shift: bool) -> Gesture:
        def drawn(path: list[Point]) -> Scenario:
            ends = edits.rounded(point), edits.rounded(path[-1])
            if not CROSSWALK_LENGTHS_M[0] <= math.dist(*ends) <= CROSSWALK_LENGTHS_M[1]:
                return self.scenario
            self.session.selection.select_map_edit(len(self.scenario.map_edits))
            return map_edits.added(self.scenario, MapEdit(crosswalk=ends))

        return Gesture("Draw crosswalk", drawn, needs_drag=True)

"""Places a stop sign."""

from shred_sim.scenario.map_edits import MapEdit
from shred_sim.scenario.model import Point
from shred_studio.editor import edits, map_edits
from shred_studio.editor.tool import Gesture, Tool


class StopSignTool(Tool):
    label = "Stop"
    icon = "octagon-minus"
    shortcut = "O"
    hint = "Click a lane where its traffic is to stop. Near a junction, the line goes to its entry."
    place = 86

    def press(self, point: Point, shift: bool) -> Gesture:
        self.session.selection.select_map_edit(len(self.scenario.map_edits))
        return Gesture(
            "Place stop sign", lambda path: map_edits.added(self.scenario, MapEdit(stop_sign=edits.rounded(path[-1])))
        )

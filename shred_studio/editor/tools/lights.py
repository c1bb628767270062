"""Opens a junction's lights, whoever stands on them."""

from shred_sim.scenario.model import Point
from shred_sim.scenario.overlay.retiming import REACH_M
from shred_studio.editor.map_grips import select_light
from shred_studio.editor.tool import Tool


class LightsTool(Tool):
    label = "Lights"
    icon = "traffic-lights"
    shortcut = "I"
    hint = "Click near a light. The Edit tab then has its junction's phases, and where their cycle starts."
    place = 88
    pans = True

    def press(self, point: Point, shift: bool) -> None:
        return None

    def click(self, point: Point) -> None:
        if not select_light(self, point, REACH_M):
            self.session.notices.note(f"No light is within {REACH_M:g} m.")

"""Erases from spawn regions."""

from shred_sim.scenario.model import Point
from shred_studio.editor import edits
from shred_studio.editor.tool import Circle, Gesture, Mark, Tool


class EraserTool(Tool):
    label = "Eraser"
    icon = "eraser"
    shortcut = "E"
    hint = "Drag to erase from the selected region, or from all if none is selected."
    place = 30

    def press(self, point: Point, shift: bool) -> Gesture:
        only = self.selected_region()
        return Gesture(
            "Erase", lambda path: edits.erase(self.scenario, edits.stroke(path, self.palette.radius_m), only)
        )

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        radius_px = self.palette.radius_m * self.session.camera.view.scale
        return [Circle(pointer, radius_px)] if hovering else []

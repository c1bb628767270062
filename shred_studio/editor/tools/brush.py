"""Paints spawn regions."""

from shred_sim.scenario.model import Point, Scenario
from shred_studio.editor import edits
from shred_studio.editor.tool import Circle, Gesture, Mark, Tool


class BrushTool(Tool):
    label = "Brush"
    icon = "brush"
    shortcut = "B"
    hint = "Drag to paint a spawn region, or to add to the selected one. Esc deselects, to start another."
    place = 20

    def press(self, point: Point, shift: bool) -> Gesture:
        name = self.select_region_to_paint()

        def paint(path: list[Point]) -> Scenario:
            stroke = edits.stroke(path, self.palette.radius_m)
            return edits.paint(self.scenario, name, self.palette.type, stroke, **self.palette.keys)

        return Gesture("Paint region", paint)

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        radius_px = self.palette.radius_m * self.session.camera.view.scale
        return [Circle(pointer, radius_px, self.palette.type)] if hovering else []

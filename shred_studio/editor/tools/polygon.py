"""Draws a spawn region, or cuts a hole in one, corner by corner."""

import shapely

from shred_sim.scenario.model import Point
from shred_studio.editor import edits
from shred_studio.editor.session import Session
from shred_studio.editor.tool import Circle, Line, Mark, Palette, Tool

_LEAST_CORNERS = 3
_FIRST_CORNER_PX = 6.0


class PolygonTool(Tool):
    label = "Polygon"
    shortcut = "P"
    hint = "Click corners, then the first one or Enter. Start with Shift to cut a hole."
    place = 40

    def __init__(self, session: Session, palette: Palette) -> None:
        super().__init__(session, palette)
        self._corners: list[Point] = []
        self._cutting = False

    def press(self, point: Point, shift: bool) -> None:
        if not self._corners:
            self._corners, self._cutting = [point], shift
        elif not (self.near(point, self._corners[0]) or self.near(point, self._corners[-1])):
            self._corners.append(point)
        elif len(self._corners) >= _LEAST_CORNERS:
            self.confirm()

    def confirm(self) -> None:
        corners, self._corners = self._corners, []
        if len(corners) < _LEAST_CORNERS:
            return
        editing, shape = self.session.editing, shapely.Polygon(corners)
        if self._cutting:
            editing.commit("Cut polygon", edits.erase(self.scenario, shape, self.selected_region()))
        else:
            name = self.select_region_to_paint()
            editing.commit(
                "Draw polygon", edits.paint(self.scenario, name, self.palette.type, shape, **self.palette.keys)
            )

    def cancel(self) -> bool:
        corners, self._corners = self._corners, []
        return bool(corners)

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        if not self._corners:
            return []
        kind, radius_px = self.palette.type, _FIRST_CORNER_PX * self.session.preferences.scale
        return [Line([*self._corners, pointer], kind), Circle(self._corners[0], radius_px, kind)]

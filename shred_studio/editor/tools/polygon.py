"""Draws a spawn region, or cuts a hole in one, corner by corner."""

import shapely

from shred_sim.scenario.model import Point
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.corner_tool import CornerTool


class PolygonTool(CornerTool):
    label = "Polygon"
    icon = "polygon"
    shortcut = "P"
    hint = "Click corners, then the first one or Enter. Start with Shift to cut a hole."
    place = 40

    @property
    def colour(self) -> AgentType:
        return self.palette.type

    def finish(self, corners: list[Point], shift: bool) -> None:
        editing, shape = self.session.editing, shapely.Polygon(corners)
        if shift:
            editing.commit("Cut polygon", edits.erase(self.scenario, shape, self.selected_region()))
        else:
            name = self.select_region_to_paint()
            editing.commit(
                "Draw polygon", edits.paint(self.scenario, name, self.palette.type, shape, **self.palette.keys)
            )

"""Draws a closure or a speed zone: by a drag along the road, or corner by corner."""

from abc import abstractmethod

import numpy as np
import shapely

from shred_sim.scenario.map_edits import MapEdit
from shred_sim.scenario.model import Point, Scenario
from shred_sim.scene.model import AgentType
from shred_sim.scene.units import MPS_PER_KMH
from shred_studio.editor import edits, map_edits
from shred_studio.editor.corner_tool import CornerTool
from shred_studio.editor.snapping import lane_pose
from shred_studio.editor.tool import Circle, Gesture, Mark

_HALF_LANE_M, _WOBBLE_M = 1.8, 0.3
_FIRST_LIMIT_MPS = round(30 * MPS_PER_KMH, 2)


class LaneZoneTool(CornerTool):
    @abstractmethod
    def edit_of(self, corners: tuple[Point, ...]) -> MapEdit: ...

    @property
    @abstractmethod
    def half_width_m(self) -> float:
        """Of what a drag draws."""

    def guided(self, point: Point) -> Point:
        return point

    def press(self, point: Point, shift: bool) -> Gesture | None:
        if self.corners:
            return super().press(point, shift)
        super().press(point, shift)
        line: list[Point] = []

        def drawn(path: list[Point]) -> Scenario:
            self.corners = []
            line.extend(point if shift else self.guided(point) for point in path[len(line) :])
            band = shapely.LineString(line).simplify(_WOBBLE_M).buffer(self.half_width_m, 1, "flat", "mitre", 2.0)
            return self._added(band)

        return Gesture(f"Draw {self.label.lower()}", drawn, needs_drag=True)

    def finish(self, corners: list[Point], shift: bool) -> None:
        self.session.editing.commit(f"Draw {self.label.lower()}", self._added(shapely.Polygon(corners)))

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        ready = hovering and not self.corners and self.session.editing.draft is None
        brush = [Circle(self.guided(pointer), self.half_width_m * self.session.camera.view.scale)] if ready else []
        return [*brush, *super().marks(pointer, hovering)]

    def _added(self, shape: shapely.Geometry) -> Scenario:
        """Of a shape that crosses itself, the outline of its largest part."""
        parts = list(edits.tidy(shape).geoms)
        if not parts:
            return self.scenario
        ring = np.array(max(parts, key=lambda part: part.area).exterior.coords[:-1])
        self.session.selection.select_map_edit(len(self.scenario.map_edits))
        return map_edits.added(self.scenario, self.edit_of(tuple(map(edits.rounded, ring))))


class ClosureTool(LaneZoneTool):
    label = "Closure"
    icon = "barrier-block"
    shortcut = "C"
    hint = "Drag along a lane to close it (Shift: off its centre). Or click corners round several, then Enter."
    place = 80

    def edit_of(self, corners: tuple[Point, ...]) -> MapEdit:
        return MapEdit(close=corners)

    @property
    def half_width_m(self) -> float:
        return _HALF_LANE_M

    def guided(self, point: Point) -> Point:
        found = lane_pose(self.session.editing.document.scene.map, point, AgentType.CYCLIST, None)
        return found[0] if found else point


class SpeedZoneTool(LaneZoneTool):
    label = "Limit"
    icon = "gauge"
    shortcut = "S"
    hint = "Drag along the road for a speed zone as wide as the brush. Or click its corners, then Enter."
    place = 82

    def edit_of(self, corners: tuple[Point, ...]) -> MapEdit:
        return MapEdit(speed_limit_mps=_FIRST_LIMIT_MPS, polygon=corners)

    @property
    def half_width_m(self) -> float:
        return self.palette.radius_m

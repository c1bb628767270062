"""What the tools share that draw a polygon corner by corner."""

from abc import abstractmethod

from shred_sim.scenario.model import Point
from shred_sim.scene.model import AgentType
from shred_studio.editor.session import Session
from shred_studio.editor.tool import Circle, Gesture, Line, Mark, Palette, Tool

_LEAST_CORNERS = 3
_FIRST_CORNER_PX = 6.0


class CornerTool(Tool):
    def __init__(self, session: Session, palette: Palette) -> None:
        super().__init__(session, palette)
        self.corners: list[Point] = []
        self._shift = False

    @abstractmethod
    def finish(self, corners: list[Point], shift: bool) -> None:
        """`shift` is as it was at the first corner."""

    @property
    def colour(self) -> AgentType | None:
        return None

    def press(self, point: Point, shift: bool) -> Gesture | None:
        if not self.corners:
            self.corners, self._shift = [point], shift
        elif not (self.near(point, self.corners[0]) or self.near(point, self.corners[-1])):
            self.corners.append(point)
        elif len(self.corners) >= _LEAST_CORNERS:
            self.confirm()
        return None

    def confirm(self) -> None:
        corners, self.corners = self.corners, []
        if len(corners) >= _LEAST_CORNERS:
            self.finish(corners, self._shift)

    def cancel(self) -> bool:
        corners, self.corners = self.corners, []
        return bool(corners)

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        if not self.corners:
            return []
        radius_px = _FIRST_CORNER_PX * self.session.preferences.scale
        return [Line([*self.corners, pointer], self.colour), Circle(self.corners[0], radius_px, self.colour)]

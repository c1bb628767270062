"""Measures on the map, and changes nothing."""

import math
from itertools import pairwise

from shred_sim.scenario.model import Point
from shred_studio.editor.session import Session
from shred_studio.editor.tool import Circle, Line, Mark, Palette, Tag, Tool

_END_PX = 4.0


class RulerTool(Tool):
    label = "Ruler"
    icon = "ruler-measure"
    shortcut = "M"
    hint = "Drag, or click both ends, to measure. Shift and a click go on from the last point, as round a bend."
    place = 95
    edits = False

    def __init__(self, session: Session, palette: Palette) -> None:
        super().__init__(session, palette)
        self.points: list[Point] = []

    def press(self, point: Point, shift: bool) -> None:
        self.points = [*self.points, point] if shift or len(self.points) == 1 else [point]

    def release(self, point: Point) -> None:
        if self.points and not self.near(point, self.points[-1]):
            self.points.append(point)

    def cancel(self) -> bool:
        points, self.points = self.points, []
        return bool(points)

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        points = [*self.points, pointer] if len(self.points) == 1 and hovering else self.points
        ends = [Circle(point, _END_PX * self.session.preferences.scale, filled=True) for point in points]
        return [Line(points), *ends, Tag(points[-1], _reading(points))] if len(points) > 1 else [*ends]


def _reading(points: list[Point]) -> str:
    """A single stretch has a heading too, as a scenario gives one: anticlockwise from the x axis."""
    length_m, ((x0, y0), (x1, y1)) = sum(math.dist(*ends) for ends in pairwise(points)), points[:2]
    heading = f" at {round(math.degrees(math.atan2(y1 - y0, x1 - x0)))}°" * (len(points) == 2)
    return f"{length_m:,.{2 if length_m < 10 else 1}f} m{heading}"

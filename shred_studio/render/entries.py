"""The marker of where a flow enters: a plus in a square, with the rate beside it."""

from collections.abc import Iterable

import numpy as np

from shred_sim.scenario.model import Flow
from shred_studio.render.canvas import Canvas
from shred_studio.render.theme import Theme
from shred_studio.render.view import View

ENTRY_HALF_SIDE_PX = 8.0
_PLUS_ARM_PX, _PLUS_WIDTH_PX = 4.5, 2.0
_TEXT_PX, _TEXT_OFFSET_PX = 12.0, (12.0, -14.0)  # above the lane, out of the way of those who enter
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_PLUS = np.array([[(-1, 0), (1, 0)], [(0, -1), (0, 1)]])


def draw_entries(canvas: Canvas, view: View, flows: Iterable[Flow], theme: Theme, scale: float) -> None:
    for flow in flows:
        centre, colour = view.to_pixels(np.array(flow.origin)), theme.of(flow.type)
        canvas.polygons([centre + ENTRY_HALF_SIDE_PX * scale * _SQUARE], theme.ground, 0.85, colour)
        canvas.lines(centre + _PLUS_ARM_PX * scale * _PLUS, colour, _PLUS_WIDTH_PX * scale)
        x, y = centre + np.multiply(_TEXT_OFFSET_PX, scale)
        canvas.text(x, y, f"{flow.per_hour:g}/h", colour, _TEXT_PX * scale)

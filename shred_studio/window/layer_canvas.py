"""A canvas whose marks are Dear PyGui's own, for the few that must be redrawn in every frame."""

from collections.abc import Iterable

import dearpygui.dearpygui as dpg
import numpy as np

from shred_studio.render.canvas import Shape
from shred_studio.render.theme import Colour
from shred_studio.window.widgets import Item

_LINE_PER_EM = 1.21  # of the font. Dear PyGui sizes a text by its line


class LayerCanvas:
    def __init__(self, layer: Item) -> None:
        self._layer = layer

    def lines(self, lines: Iterable[np.ndarray], colour: Colour, width: float, opacity: float = 1.0) -> None:
        for line in lines:
            dpg.draw_polyline(line.tolist(), color=_faded(colour, opacity), thickness=width, parent=self._layer)

    def polygons(
        self, rings: Iterable[np.ndarray], colour: Colour, opacity: float = 1.0, outline: Colour | None = None
    ) -> None:
        edge = outline or _faded(colour, 0)
        for ring in rings:
            dpg.draw_polygon(
                [*ring.tolist(), ring[0].tolist()], color=edge, fill=_faded(colour, opacity), parent=self._layer
            )

    def shapes(self, shapes: Iterable[Shape], colour: Colour, opacity: float = 1.0) -> None:
        """Holes are filled."""
        self.polygons((shape[0] for shape in shapes), colour, opacity)

    def text(self, x: float, y: float, text: str, colour: Colour, size: float) -> None:
        line_px = size * _LINE_PER_EM
        dpg.draw_text((x, y - line_px / 2), text, color=colour, size=line_px, parent=self._layer)


def _faded(colour: Colour, opacity: float) -> tuple[int, ...]:
    return *colour, round(255 * opacity)

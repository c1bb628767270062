"""The drawing operations as PDF, through matplotlib."""

import warnings
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Any

import matplotlib.path
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from shred_studio.render.canvas import BASELINE_BELOW_MIDDLE, PDF_FONT, Box, Shape, rectangle
from shred_studio.render.theme import Colour

_PX_PER_INCH = 96  # as in SVG
_POINTS_PER_PX = 72 / _PX_PER_INCH
_TRUE_TYPE = 42  # publishers refuse matplotlib's usual Type 3 fonts
_Outline = matplotlib.path.Path


class PdfCanvas:
    def __init__(self, width: int, height: int, background: Colour, description: str = "") -> None:
        self._description = description
        self._box: Box = 0, 0, width, height
        self._figure = Figure((width / _PX_PER_INCH, height / _PX_PER_INCH), facecolor=_rgba(background))
        self._figure.set_layout_engine("none")
        self._on_page = Affine2D().scale(1 / width, -1 / height).translate(0, 1) + self._figure.transFigure

    def inset(self, box: Box, background: Colour) -> "PdfCanvas":
        """A part with coordinates of its own, outside which nothing shows."""
        part = copy(self)
        part._box = box
        part.polygons([rectangle(0, 0, *box[2:])], background)
        return part

    def lines(self, lines: Iterable[np.ndarray], colour: Colour, width: float, opacity: float = 1.0) -> None:
        self._paths(map(_Outline, lines), "none", _rgba(colour, opacity), width)

    def polygons(
        self, rings: Iterable[np.ndarray], colour: Colour, opacity: float = 1.0, outline: Colour | None = None
    ) -> None:
        self._paths(map(_closed, rings), _rgba(colour, opacity), _rgba(outline) if outline else "none", 1.0)

    def shapes(self, shapes: Iterable[Shape], colour: Colour, opacity: float = 1.0) -> None:
        outlines = (_Outline.make_compound_path(*map(_closed, shape)) for shape in shapes)
        self._paths(outlines, _rgba(colour, opacity), "none", 0.0)

    def text(self, x: float, y: float, text: str, colour: Colour, size: float) -> None:
        font = FontProperties(fname=PDF_FONT, size=size * _POINTS_PER_PX)
        plain: dict[str, Any] = {"parse_math": False, "usetex": False}
        line, baseline = " ".join(text.split()), y + BASELINE_BELOW_MIDDLE * size
        self._add(Text(x, baseline, line, color=_rgba(colour), fontproperties=font, **plain))

    def save(self, path: Path) -> None:
        """Whatever the user's own matplotlib settings are."""
        about = {"Subject": self._description, "Creator": "Shred Studio"}
        with matplotlib.style.context(["default", {"pdf.fonttype": _TRUE_TYPE}]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")  # it shows as a box, as in a PNG
            self._figure.savefig(path, format="pdf", metadata=about)

    def _paths(self, outlines: Iterable[_Outline], fill: Any, edge: Any, width: float) -> None:
        if paths := list(outlines):
            style: dict[str, Any] = {"linewidths": width * _POINTS_PER_PX, "joinstyle": "round", "capstyle": "butt"}
            self._add(PathCollection(paths, facecolors=fill, edgecolors=edge, snap=False, **style))

    def _add(self, artist: Artist) -> None:
        clip = TransformedBbox(Bbox.from_bounds(*self._box), self._on_page)
        artist.set(transform=Affine2D().translate(*self._box[:2]) + self._on_page, clip_box=clip, zorder=1)
        self._figure.add_artist(artist)


def _closed(ring: np.ndarray) -> _Outline:
    return _Outline(np.concatenate([ring, ring[:1]]), closed=True)


def _rgba(colour: Colour, opacity: float = 1.0) -> tuple[float, float, float, float]:
    return colour[0] / 255, colour[1] / 255, colour[2] / 255, opacity

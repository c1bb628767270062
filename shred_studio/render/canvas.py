"""The few drawing operations that pictures need, as pixels or as SVG. Coordinates are pixels."""

import base64
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import aggdraw
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shred_sim.files import asset
from shred_studio.render.theme import Colour

FONT = asset("fonts", "Inter-Regular.otf")
PDF_FONT = asset("fonts", "Inter-Regular.ttf")  # the same letters, since matplotlib embeds only TrueType rightly
BASELINE_BELOW_MIDDLE = 0.36  # of a text's size
Box = tuple[int, int, int, int]  # left, top, width and height
Shape = Sequence[np.ndarray]  # an outline, then its holes, wound the other way


class Canvas(Protocol):
    def lines(self, lines: Iterable[np.ndarray], colour: Colour, width: float, opacity: float = 1.0) -> None: ...

    def polygons(
        self, rings: Iterable[np.ndarray], colour: Colour, opacity: float = 1.0, outline: Colour | None = None
    ) -> None: ...

    def shapes(self, shapes: Iterable[Shape], colour: Colour, opacity: float = 1.0) -> None: ...

    def text(self, x: float, y: float, text: str, colour: Colour, size: float) -> None:
        """From the left end, centred on y."""


@cache
def _font(size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT, size)


def text_width(text: str, size: float) -> float:
    return float(_font(size).getlength(text))


def rectangle(left: float, top: float, width: float, height: float) -> np.ndarray:
    return np.array([(left, top), (left + width, top), (left + width, top + height), (left, top + height)], float)


class PixelCanvas:
    def __init__(self, image: Image.Image) -> None:
        self._image, self._draw = image, aggdraw.Draw(image)
        self._texts: list[tuple[float, float, str, Colour, float]] = []

    def lines(self, lines: Iterable[np.ndarray], colour: Colour, width: float, opacity: float = 1.0) -> None:
        pen = aggdraw.Pen(colour, width, round(255 * opacity))
        for line in lines:
            self._draw.line(line.ravel().tolist(), pen)

    def polygons(
        self, rings: Iterable[np.ndarray], colour: Colour, opacity: float = 1.0, outline: Colour | None = None
    ) -> None:
        tools = [aggdraw.Brush(colour, round(255 * opacity)), *([aggdraw.Pen(outline, 1.0)] if outline else [])]
        for ring in rings:
            self._draw.polygon(ring.ravel().tolist(), *tools)

    def shapes(self, shapes: Iterable[Shape], colour: Colour, opacity: float = 1.0) -> None:
        brush = aggdraw.Brush(colour, round(255 * opacity))
        for shape in shapes:
            path = aggdraw.Path()
            for ring in shape:
                first, *others = ring.tolist()
                path.moveto(*first)
                for x, y in others:
                    path.lineto(x, y)
                path.close()
            self._draw.path(path, brush)

    def text(self, x: float, y: float, text: str, colour: Colour, size: float) -> None:
        self._texts.append((x, y, text, colour, size))

    def finish(self) -> Image.Image:
        self._draw.flush()
        writer = ImageDraw.Draw(self._image)
        for x, y, text, colour, size in self._texts:
            writer.text((x, y), " ".join(text.split()), colour, _font(size), anchor="lm")
        return self._image


class SvgCanvas:
    def __init__(self, width: int, height: int, background: Colour, description: str = "") -> None:
        size = {"width": str(width), "height": str(height)}
        self.root = ET.Element("svg", size, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
        ET.SubElement(self.root, "desc").text = xml_text(description)
        ET.SubElement(self.root, "rect", size, fill=_hex(background))

    def inset(self, box: Box, background: Colour) -> "SvgCanvas":
        """A part with coordinates of its own, outside which nothing shows."""
        left, top, width, height = box
        self.root.append((part := SvgCanvas(width, height, background)).root)
        part.root.attrib |= {"x": str(left), "y": str(top)}
        return part

    def save(self, path: Path) -> None:
        """With the font inside it."""
        font = base64.b64encode(FONT.read_bytes()).decode()
        ET.SubElement(self.root, "style").text = f"@font-face{{font-family:Inter;src:url(data:font/otf;base64,{font})}}"
        ET.ElementTree(self.root).write(path, "utf-8", xml_declaration=True)

    def lines(self, lines: Iterable[np.ndarray], colour: Colour, width: float, opacity: float = 1.0) -> None:
        style = {"stroke-width": f"{width:.2f}", "stroke-opacity": f"{opacity:.2f}", "stroke-linejoin": "round"}
        self._group((_path(line) for line in lines), style | {"stroke": _hex(colour), "fill": "none"})

    def polygons(
        self, rings: Iterable[np.ndarray], colour: Colour, opacity: float = 1.0, outline: Colour | None = None
    ) -> None:
        style = {"fill": _hex(colour), "fill-opacity": f"{opacity:.2f}", "stroke": _hex(outline) if outline else "none"}
        self._group((_path(ring) + "Z" for ring in rings), style)

    def shapes(self, shapes: Iterable[Shape], colour: Colour, opacity: float = 1.0) -> None:
        paths = ("".join(_path(ring) + "Z" for ring in shape) for shape in shapes)
        self._group(paths, {"fill": _hex(colour), "fill-opacity": f"{opacity:.2f}"})

    def text(self, x: float, y: float, text: str, colour: Colour, size: float) -> None:
        style = {"font-family": "Inter, sans-serif", "font-size": f"{size:.1f}", "fill": _hex(colour)}
        baseline = y + BASELINE_BELOW_MIDDLE * size
        ET.SubElement(self.root, "text", style, x=f"{x:.1f}", y=f"{baseline:.1f}").text = xml_text(text)

    def _group(self, paths: Iterable[str], style: dict[str, str]) -> None:
        group = ET.SubElement(self.root, "g", style)
        for path in paths:
            ET.SubElement(group, "path", d=path)


def xml_text(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)


def _hex(colour: Colour) -> str:
    return "#" + bytes(colour).hex()


def _path(points: np.ndarray) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())

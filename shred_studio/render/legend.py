"""The key, scale bar and caption, as they lie over the window's map. Files have them in a `Band`."""

from collections.abc import Callable, Sequence

import numpy as np

from shred_sim.scene.model import Light
from shred_studio.render.canvas import Canvas, rectangle, text_width
from shred_studio.render.pieces import closed, disc
from shred_studio.render.theme import LIGHT_COLOURS, Colour, Theme
from shred_studio.render.view import View

KeyRow = tuple[
    str, Callable[[Canvas, np.ndarray, float], None]
]  # a label, and what draws its sign at a place and scale
TEXT_PX, ROW_PX, LONGEST_BAR_PX = 13, 20, 110
_BAR_GAP_PX = 8  # between the scale bar and its label
_ACROSS = np.array([(-1.0, 0.0), (1.0, 0.0)])


def line_row(label: str, colour: Colour, width: float = 3.5) -> KeyRow:
    return label, lambda canvas, at, scale: canvas.lines([at + 10 * scale * _ACROSS], colour, width * scale)


def draw_key(canvas: Canvas, theme: Theme, scale: float, rows: Sequence[KeyRow]) -> None:
    if not rows:
        return
    size, pad, row = TEXT_PX * scale, 10 * scale, ROW_PX * scale
    width = max(124 * scale, *(text_width(label, size) + 5.5 * pad for label, _ in rows))
    _plate(canvas, theme, pad, pad, width, len(rows) * row + pad)
    for k, (label, draw_sign) in enumerate(rows):
        y = 1.5 * pad + (k + 0.5) * row
        draw_sign(canvas, np.array([3 * pad, y]), scale)
        canvas.text(4.8 * pad, y, label, theme.ink, size)


def light_row(label: str, guessed: bool) -> KeyRow:
    green = LIGHT_COLOURS[Light.GREEN]
    return label, lambda canvas, at, scale: draw_light(canvas, at + 6 * scale * _ACROSS, green, 5 * scale, guessed)


def draw_light(canvas: Canvas, bar: np.ndarray, colour: Colour, width: float, guessed: bool) -> None:
    """A solid bar if the map or the log says so, and a hollow ring if it is a guess."""
    if guessed:
        ring = disc(bar.mean(axis=0), max(0.45 * float(np.linalg.norm(bar[1] - bar[0])), 2.6))
        canvas.lines([closed(ring)], colour, max(1.2, 0.3 * width))
    else:
        canvas.lines([bar], colour, width)


def scale_bar_width(view: View, scale: float) -> float:
    """With its label."""
    metres = _round_length_m(view, scale)
    return metres * view.scale + _BAR_GAP_PX * scale + text_width(f"{metres:g} m", TEXT_PX * scale)


def draw_scale_bar(canvas: Canvas, view: View, colour: Colour, scale: float, right: float, y: float) -> None:
    metres = _round_length_m(view, scale)
    left, top, bottom = right - metres * view.scale, y - 4 * scale, y + 3 * scale
    canvas.lines([np.array([(left, top), (left, bottom), (right, bottom), (right, top)])], colour, 1.3 * scale)
    canvas.text(right - scale_bar_width(view, scale), y, f"{metres:g} m", colour, TEXT_PX * scale)


def _round_length_m(view: View, scale: float) -> float:
    rough = LONGEST_BAR_PX * scale / view.scale
    power = 10 ** np.floor(np.log10(rough))
    return float(power * max(step for step in (1, 2, 5) if step * power <= rough))


def draw_footer(canvas: Canvas, view: View, theme: Theme, scale: float, caption: str) -> None:
    size, pad, row = TEXT_PX * scale, 10 * scale, ROW_PX * scale
    right, y = view.width - 2 * pad, view.height - pad - row * 0.6
    left = right - scale_bar_width(view, scale)
    _plate(canvas, theme, left - pad, y - row * 0.6, right - left + 2 * pad, row * 1.2)
    draw_scale_bar(canvas, view, theme.ink, scale, right, y)
    if caption:
        size = round(0.92 * size * min(1.0, (view.width - 4 * pad) / text_width(caption, 0.92 * size)), 1)
        y -= 1.5 * row * (text_width(caption, size) + 5 * pad > left)
        _plate(canvas, theme, pad, y - row * 0.6, text_width(caption, max(size, 1)) + 2 * pad, row * 1.2)
        canvas.text(2 * pad, y, caption, theme.ink, max(size, 1))


def _plate(canvas: Canvas, theme: Theme, x: float, y: float, width: float, height: float) -> None:
    canvas.polygons([rectangle(x, y, width, height)], theme.panel, 0.78)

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
TEXT_PX, CAPTION_PX, ROW_PX, LONGEST_BAR_PX = 13, 12, 20, 110
_PAD_PX, _FOOTER_PX = 10, 24
_BAR_GAP_PX = 8  # between the scale bar and its label
_ACROSS = np.array([(-1.0, 0.0), (1.0, 0.0)])


def on_road(row: KeyRow, theme: Theme) -> KeyRow:
    """For a sign in the colour of road markings, which may be the key's own."""

    def draw(canvas: Canvas, at: np.ndarray, scale: float) -> None:
        canvas.lines([at + 13 * scale * _ACROSS], theme.road, 15 * scale)
        row[1](canvas, at, scale)

    return row[0], draw


def line_row(label: str, colour: Colour, width: float = 3.5) -> KeyRow:
    return label, lambda canvas, at, scale: canvas.lines([at + 10 * scale * _ACROSS], colour, width * scale)


def draw_key(canvas: Canvas, theme: Theme, scale: float, rows: Sequence[KeyRow]) -> None:
    if not rows:
        return
    size, pad, row = TEXT_PX * scale, _PAD_PX * scale, ROW_PX * scale
    _draw_plate(canvas, theme, _key_plate(scale, rows))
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
    bar, pad = _bar_plate(view, scale), _PAD_PX * scale
    _draw_plate(canvas, theme, bar)
    draw_scale_bar(canvas, view, theme.ink, scale, bar[:, 0].max() - pad, bar[:, 1].mean())
    if caption:
        _draw_plate(canvas, theme, plate := _caption_plate(view, scale, caption))
        canvas.text(2 * pad, plate[:, 1].mean(), caption, theme.ink, _caption_size(view, scale, caption))


def plates(view: View, scale: float, rows: Sequence[KeyRow], caption: str) -> list[np.ndarray]:
    """The corners of what the key and the footer cover."""
    key = [_key_plate(scale, rows)] if rows else []
    return [*key, _bar_plate(view, scale), *([_caption_plate(view, scale, caption)] if caption else [])]


def _key_plate(scale: float, rows: Sequence[KeyRow]) -> np.ndarray:
    pad = _PAD_PX * scale
    width = max(124 * scale, *(text_width(label, TEXT_PX * scale) + 5.5 * pad for label, _ in rows))
    return rectangle(pad, pad, width, len(rows) * ROW_PX * scale + pad)


def _bar_plate(view: View, scale: float) -> np.ndarray:
    pad, height = _PAD_PX * scale, _FOOTER_PX * scale
    width = scale_bar_width(view, scale) + 2 * pad
    return rectangle(view.width - pad - width, view.height - pad - height, width, height)


def _caption_size(view: View, scale: float, caption: str) -> float:
    size, room = CAPTION_PX * scale, view.width - 4 * _PAD_PX * scale
    return max(round(size * min(1.0, room / text_width(caption, size)), 1), 1)


def _caption_plate(view: View, scale: float, caption: str) -> np.ndarray:
    """Beside the scale bar, or else above it."""
    pad, height, (bar_left, bar_top) = _PAD_PX * scale, _FOOTER_PX * scale, _bar_plate(view, scale)[0]
    width = text_width(caption, _caption_size(view, scale, caption)) + 2 * pad
    return rectangle(pad, bar_top - 1.25 * height * (width + 2 * pad > bar_left), width, height)


def _draw_plate(canvas: Canvas, theme: Theme, corners: np.ndarray) -> None:
    canvas.polygons([corners], theme.panel, 0.78)

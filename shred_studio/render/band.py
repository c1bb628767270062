"""The band under a picture's maps: the key and the caption at the left, the scale bar and the clock at the right."""

from collections.abc import Sequence

import numpy as np

from shred_studio.render.canvas import Canvas, text_width
from shred_studio.render.legend import CAPTION_PX, LONGEST_BAR_PX, ROW_PX, TEXT_PX, KeyRow, draw_scale_bar
from shred_studio.render.theme import Colour, Theme, blend
from shred_studio.render.view import View

PAD_PX = 10
_SIGN_PX, _SIGN_GAP_PX, _ENTRY_GAP_PX = 20, 7, 18
_BAR_LABEL_PX = 60
_FAINT_SHARE = 0.68


def faint_ink(theme: Theme) -> Colour:
    return blend(theme.panel, theme.ink, _FAINT_SHARE)


def wrapped(text: str, size: float, width: float) -> list[str]:
    """A word that is too long for a line is split."""
    lines, line = list[str](), ""
    for word in text.split():
        if line and text_width(f"{line} {word}", size) > width:
            lines, line = [*lines, line.removesuffix(" ·")], ""
        line = f"{line} {word}" if line else word.removeprefix("·") if lines else word
        while len(line) > 1 and text_width(line, size) > width:
            cut = max(1, int(len(line) * width / text_width(line, size)) - 1)
            lines, line = [*lines, line[:cut]], line[cut:]
    return [*lines, line] if line else lines


class Band:
    def __init__(self, width: int, scale: float, key: Sequence[KeyRow], caption: str, bar: bool, clock: str) -> None:
        """`clock` is the longest that it will read."""
        self._scale, self._right, self._has_bar = scale, width - PAD_PX * scale, bar
        at_right = max((LONGEST_BAR_PX + _BAR_LABEL_PX) * scale * bar, text_width(clock, CAPTION_PX * scale))
        room = width - 2 * PAD_PX * scale - at_right - _ENTRY_GAP_PX * scale * bool(at_right)
        self._key: list[tuple[float, int, KeyRow]] = []
        x, key_rows = np.inf, 0
        for entry in key:
            needed = (_SIGN_PX + _SIGN_GAP_PX) * scale + text_width(entry[0], TEXT_PX * scale)
            if x + needed > room:
                x, key_rows = 0.0, key_rows + 1
            self._key.append((PAD_PX * scale + x, key_rows - 1, entry))
            x += needed + _ENTRY_GAP_PX * scale
        self._caption = list(enumerate(wrapped(caption, CAPTION_PX * scale, max(room, 1.0)), key_rows))
        self._rows = max(key_rows + len(self._caption), bar + bool(clock))
        self.height = round((self._rows * ROW_PX + PAD_PX) * scale) if self._rows else 0

    def draw(self, canvas: Canvas, theme: Theme, view: View) -> None:
        """All but the clock. The scale bar is the view's."""
        scale = self._scale
        for x, row, (label, draw_sign) in self._key:
            draw_sign(canvas, np.array([x + _SIGN_PX / 2 * scale, self._y(row)]), scale)
            canvas.text(x + (_SIGN_PX + _SIGN_GAP_PX) * scale, self._y(row), label, theme.ink, TEXT_PX * scale)
        for row, line in self._caption:
            canvas.text(PAD_PX * scale, self._y(row), line, faint_ink(theme), CAPTION_PX * scale)
        if self._has_bar:
            draw_scale_bar(canvas, view, theme.ink, scale, self._right, self._y(0))

    def draw_clock(self, canvas: Canvas, theme: Theme, clock: str) -> None:
        size = CAPTION_PX * self._scale
        canvas.text(self._right - text_width(clock, size), self._y(self._rows - 1), clock, faint_ink(theme), size)

    def _y(self, row: int) -> float:
        return (PAD_PX / 2 + (row + 0.5) * ROW_PX) * self._scale

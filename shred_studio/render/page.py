"""What goes into a file: panels in a grid, titles above them and one band below. No writing covers a map."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from shred_sim.errors import InputError
from shred_sim.scene.model import DT_S
from shred_studio.render.band import PAD_PX, Band, faint_ink
from shred_studio.render.canvas import Box, Canvas, PixelCanvas, SvgCanvas, text_width
from shred_studio.render.legend import draw_scale_bar, scale_bar_width
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.theme import THEMES, Colour
from shred_studio.render.view import View

if TYPE_CHECKING:
    from shred_studio.render.pdf_canvas import PdfCanvas

GAP_PX = 6
_TITLE_PX, _REMARK_PX, _TITLE_ROW_PX = 15, 12, 30
_PLAIN_SIDE_PX = 1100  # a picture with the area of this square has its text at the usual size
_LEAST_SCALE, _SMALLEST_SCALE, _SHRINK = 0.8, 0.1, 0.88
_LARGEST_WRITING_SHARE = 0.36  # of the page's height
_LEAST_PANEL_PX = 16
_USUAL_ASPECT = 4 / 3
_TITLE_BAR_SHARE = 0.8  # a scale bar beside a title is smaller than the band's


@dataclass(frozen=True)
class Panel:
    painter: Painter
    picture: Picture
    framing: Callable[[int, int], View]  # its view, once its size is known
    step: float = 0.0
    title: str = ""
    remark: str = ""  # fainter, after the title


def clock_text(step: float, steps: int = 0) -> str:
    return (
        f"{step * DT_S:.{1 if step == int(step) else 2}f}" + f" of {steps * DT_S:.1f}" * (0 <= step <= steps > 0) + " s"
    )


class Page:
    """Its theme, and which parts of the band are hidden, are those of the first panel's picture."""

    def __init__(
        self,
        panels: Sequence[Panel],
        size: tuple[int, int],
        caption: str = "",
        columns: int | None = None,
        text_scale: float = 1.0,
    ) -> None:
        self.size, self.theme = size, THEMES[panels[0].picture.theme]
        self._columns = min(columns or _best_columns(len(panels), *size), len(panels))
        self._rows = math.ceil(len(panels) / self._columns)
        played = tuple(dict.fromkeys(panel.picture.rollouts for panel in panels if panel.picture.rollouts))
        self.played, self._steps = played, max((r.steps for r in played), default=0)
        panels = [replace(panel, picture=replace(panel.picture, shared_with=played)) for panel in panels]
        hidden = panels[0].picture.hidden
        self._shown = set() if "legend" in hidden else {"key", "caption", "scale"} - hidden
        self._fit_writing(panels, caption, _scale_for(*size) * text_scale)
        self.boxes = self._boxes(len(panels), self._band.height)
        self.panels = [_placed(panel, box, text_scale) for panel, box in zip(panels, self.boxes, strict=True)]
        self._band_image = lru_cache(1)(self._band_with_clock)

    def image(self, step: float | None = None) -> Image.Image:
        """With a step, every panel shows that one."""
        image = self._paper.copy()
        for panel, box in zip(self.panels, self.boxes, strict=True):
            image.paste(panel.painter.image(panel.picture, panel.step if step is None else step), box[:2])
        if self._band.height:
            image.paste(self._band_image(self._clock(step)), self._band_box[:2])
        return image

    def draw(self, canvas: "SvgCanvas | PdfCanvas") -> None:
        self._draw_titles(canvas)
        for panel, box in zip(self.panels, self.boxes, strict=True):
            panel.painter.draw(canvas.inset(box, self.theme.ground), panel.picture, panel.step)
        if self._band.height:
            self._band.draw(part := canvas.inset(self._band_box, self.theme.panel), self.theme, self._view)
            self._band.draw_clock(part, self.theme, self._clock(None))

    def _fit_writing(self, panels: Sequence[Panel], caption: str, scale: float) -> None:
        """Text shrinks where it would leave the maps too little room."""
        width, height = self.size
        rough = [_placed(panel, (0, 0, max(width // self._columns, 1), height // self._rows), 1.0) for panel in panels]
        keys = [panel.painter.key_rows(panel.picture) for panel in rough if "key" in self._shown]
        key = {row[0]: row for rows in sorted(keys, key=len, reverse=True) for row in rows}
        titled = any(panel.title for panel in panels)
        self._has_one_scale = len({panel.framing for panel in panels}) == 1
        is_timed = bool(self._steps or panels[0].step) and len({panel.step for panel in panels}) == 1
        self._has_clock = is_timed and "caption" in self._shown
        longest = clock_text(self._steps - 0.5, self._steps) * self._has_clock
        bar, caption = self._has_one_scale and "scale" in self._shown, caption * ("caption" in self._shown)
        while True:
            self._scale, self._title_row = scale, round(_TITLE_ROW_PX * scale) * titled
            self._band = Band(width, scale, list(key.values()), caption, bar, longest)
            fits = self._band.height + self._rows * self._title_row <= _LARGEST_WRITING_SHARE * height
            if fits or (scale := scale * _SHRINK) < _SMALLEST_SCALE:
                return

    def _boxes(self, count: int, band_height: int) -> list[Box]:
        above = self._title_row or GAP_PX
        top = self._title_row
        width = (self.size[0] + GAP_PX) // self._columns - GAP_PX
        height = (self.size[1] - band_height - top + above) // self._rows - above
        if min(width, height) < _LEAST_PANEL_PX:
            raise InputError(f"{self.size[0]}x{self.size[1]} pixels are too few for {count} panels and their text")
        places = (divmod(k, self._columns) for k in range(count))
        return [(column * (width + GAP_PX), top + row * (height + above), width, height) for row, column in places]

    @property
    def _view(self) -> View:
        return self.panels[0].picture.view

    @property
    def _band_box(self) -> Box:
        return 0, self.size[1] - self._band.height, self.size[0], self._band.height

    def _clock(self, step: float | None) -> str:
        end = self._steps if all(r.steps == self._steps for r in self.played) else 0
        return clock_text(self.panels[0].step if step is None else int(step), end) * self._has_clock

    @cached_property
    def _paper(self) -> Image.Image:
        canvas = PixelCanvas(Image.new("RGB", self.size, self.theme.panel))
        self._draw_titles(canvas)
        return canvas.finish()

    @cached_property
    def _bare_band(self) -> Image.Image:
        canvas = PixelCanvas(Image.new("RGB", self._band_box[2:], self.theme.panel))
        self._band.draw(canvas, self.theme, self._view)
        return canvas.finish()

    def _band_with_clock(self, clock: str) -> Image.Image:
        canvas = PixelCanvas(self._bare_band.copy())
        self._band.draw_clock(canvas, self.theme, clock)
        return canvas.finish()

    def _draw_titles(self, canvas: Canvas) -> None:
        scale, faint = self._scale, faint_ink(self.theme)
        for panel, (left, top, width, _) in zip(self.panels, self.boxes, strict=True):
            x, right, y = left + PAD_PX * scale, left + width - PAD_PX * scale, top - 0.46 * self._title_row
            if self._title_row and "scale" in self._shown and not self._has_one_scale:
                draw_scale_bar(canvas, panel.picture.view, faint, _TITLE_BAR_SHARE * scale, right, y)
                right -= scale_bar_width(panel.picture.view, _TITLE_BAR_SHARE * scale) + PAD_PX * scale
            texts = (panel.title, self.theme.ink, _TITLE_PX * scale), (panel.remark, faint, _REMARK_PX * scale)
            _draw_in_a_row(canvas, [text for text in texts if text[0]], x, right, y)


def _draw_in_a_row(canvas: Canvas, texts: list[tuple[str, Colour, float]], x: float, right: float, y: float) -> None:
    """Smaller where they would not fit."""
    widths = [text_width(f"{text}  ", size) for text, _, size in texts]
    share = min(1.0, (right - x) / max(sum(widths), 1.0))
    for (text, colour, size), width in zip(texts, widths, strict=True):
        if size * share >= 1.0:
            canvas.text(x, y, text, colour, size * share)
        x += width * share


def _scale_for(width: int, height: int) -> float:
    return max(_LEAST_SCALE, round(math.sqrt(width * height) / _PLAIN_SIDE_PX, 2))


def _placed(panel: Panel, box: Box, text_scale: float) -> Panel:
    hidden, scale = panel.picture.hidden | {"legend"}, _scale_for(*box[2:]) * text_scale
    return replace(panel, picture=replace(panel.picture, view=panel.framing(*box[2:]), hidden=hidden, text_scale=scale))


def _best_columns(count: int, width: int, height: int) -> int:
    """Those that give a map of the usual shape the most room."""
    columns = np.arange(1, count + 1)
    room = np.minimum(width / columns / _USUAL_ASPECT, height / np.ceil(count / columns))
    return 2 if count == 2 and width >= height else int(columns[room.argmax()])

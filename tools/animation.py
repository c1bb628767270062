"""Records the README's animation in the real window: paint, fan out, compare. `tools.pictures` runs it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import dearpygui.dearpygui as dpg
import numpy as np
from PIL import Image, ImageDraw, ImageGrab

_FRAME_MS, _WIDTH_PX, _COLOURS = 80, 1120, 160
_POINTER = np.array([(0, 0), (0, 19), (5, 14), (8, 21), (11, 20), (8, 13), (14, 13)])
Point = tuple[float, float]


class Recording:
    """`w` is the tests' driver of the window."""

    def __init__(self, w: Any, display: str) -> None:
        self.w, self._display = w, display
        self._frames: list[Image.Image] = []
        self._lengths_ms: list[int] = []

    def shoot(self, length_ms: int = _FRAME_MS) -> None:
        self.w.frames(2)
        size = dpg.get_viewport_client_width(), dpg.get_viewport_client_height()
        frame = ImageGrab.grab((0, 0, *size), xdisplay=self._display).convert("RGB")
        ImageDraw.Draw(frame).polygon((_POINTER + dpg.get_mouse_pos(local=False)).ravel().tolist(), "white", "black")
        self._frames.append(frame.resize((_WIDTH_PX, _WIDTH_PX * size[1] // size[0]), Image.Resampling.LANCZOS))
        self._lengths_ms.append(length_ms)

    def stroke(self, start: Point, end: Point, frames: int = 6) -> None:
        self.w.move(start)
        self.w.send("mousedown", 1)
        for point in np.linspace(start, end, frames):
            self.w.move(tuple(point))
            self.shoot()
        self.w.send("mouseup", 1)
        self.w.settle()
        self.shoot(700)

    def play(self, times_s: Iterable[float]) -> None:
        for time_s in times_s:
            self.w.session.playback.scrub(time_s)
            self.shoot()
        self.w.session.playback.scrub(0.0)

    def save(self, path: Path) -> None:
        """With one palette, so that a frame holds only what changed."""
        sample = Image.fromarray(np.vstack([np.asarray(frame) for frame in self._frames[::8]]))
        palette = sample.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self._frames)
        first.save(path, save_all=True, append_images=rest, duration=self._lengths_ms, loop=0, optimize=True)


def paint_fan_out_compare(film: Recording) -> None:
    w = film.w
    w.session.camera.view = replace(w.session.camera.view, x=0, y=0, scale=w.session.camera.view.width / 114)
    w.session.camera.framed = True
    for key in ("b", "bracketleft", "bracketleft", "1"):
        w.key(key)
    film.shoot(500)
    for keys, start, end in (
        ((), (-54, -1.6), (-14, -1.6)),
        (("Escape",), (54, 1.6), (14, 1.6)),
        (("Escape", "2"), (-22, 8), (-10, 8)),
        (("Escape", "3"), (-30, -4.2), (-16, -4.2)),
    ):
        for key in keys:
            w.key(key)
        film.stroke(start, end)
    for key in ("Escape", "v", "Escape"):
        w.key(key)
    film.play(np.arange(0, 8.01, 0.25))
    w.key("ctrl+p")
    w.key("c")
    w.settle()
    w.session.camera.view = replace(w.session.camera.view, x=0, y=0, scale=w.session.camera.view.width / 76)
    film.shoot(900)
    film.stroke((14, -1.6), (26, -1.6))
    for key in ("v", "Escape"):
        w.key(key)
    w.settle()
    film.shoot(1200)
    film.play(np.arange(0, 8.01, 0.25))
    film.shoot(2000)

"""The screen: whether there is one, and how large the window should be drawn on it."""

import ctypes
import ctypes.util
import os
import re
import sys
from dataclasses import dataclass
from functools import cache

from shred_sim.errors import InputError

LEAST_WINDOW_PX, SMALL_WINDOW_PX, _LARGE_WINDOW_PX = (960, 600), (1280, 720), (1600, 940)
_PLAIN_DPI, _PLAIN_HEIGHT_PX = 96, 1080
_SCALE_STEP, _LARGEST_SCALE = 0.25, 3.0
_SHARE_OF_SCREEN = 0.88


@dataclass(frozen=True)
class Display:
    width: int
    height: int
    dpi: float | None = None  # that the desktop asks programs to assume

    @property
    def scale(self) -> float:
        """The desktop's, or else one that suits the number of pixels. A small window must still fit."""
        wanted = self.dpi / _PLAIN_DPI if self.dpi else min(self.width, self.height) / _PLAIN_HEIGHT_PX
        fitting = min(self.width / SMALL_WINDOW_PX[0], self.height / SMALL_WINDOW_PX[1], _LARGEST_SCALE)
        steps = round(wanted / _SCALE_STEP) if self.dpi else wanted // _SCALE_STEP
        return max(min(steps, fitting // _SCALE_STEP) * _SCALE_STEP, 1.0)

    def window_size(self, scale: float) -> tuple[int, int]:
        """In pixels: roomy, and never larger than the screen."""
        sides = zip((self.width, self.height), SMALL_WINDOW_PX, _LARGE_WINDOW_PX, strict=True)
        width, height = (
            round(min(max(screen * _SHARE_OF_SCREEN, small * scale), large * scale, screen))
            for screen, small, large in sides
        )
        return width, height


@cache
def open_display() -> Display:
    """Without one, Dear PyGui would abort the process.

    The connection stays open. An X server that loses its last one resets, and turns Dear PyGui away meanwhile.
    """
    if sys.platform in ("win32", "darwin"):
        return Display(*SMALL_WINDOW_PX)  # they scale the window themselves
    name, library = os.environ.get("DISPLAY"), ctypes.util.find_library("X11")
    advice = "info, rollout, train and eval work without one"
    if not name or not library:
        raise InputError(f"no display: {'libX11 is not installed' if name else 'DISPLAY is not set'}; {advice}")
    x11 = ctypes.CDLL(library)
    x11.XOpenDisplay.restype, x11.XResourceManagerString.restype = ctypes.c_void_p, ctypes.c_char_p
    server = ctypes.c_void_p(x11.XOpenDisplay(None))
    if not server:
        raise InputError(f"no display: cannot connect to '{name}'; {advice}")
    screen = x11.XDefaultScreen(server)
    size = x11.XDisplayWidth(server, screen), x11.XDisplayHeight(server, screen)
    dpi = re.search(rb"^Xft\.dpi:\s*(\d+)", x11.XResourceManagerString(server) or b"", re.MULTILINE)
    return Display(*size, float(dpi[1]) if dpi else None)

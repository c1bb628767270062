"""Painted pixels on their way to the screen. The map's panes share one texture."""

import dearpygui.dearpygui as dpg
import numpy as np
from PIL import Image

from shred_studio.window.widgets import Item

_STEP_PX = 64


class Texture:
    """Dear PyGui uploads it in every frame, straight from `pixels`. It only grows, since deleting one leaks memory."""

    def __init__(self) -> None:
        self._registry = dpg.add_texture_registry()
        self._pixels = np.zeros((0, 0, 3), np.float32)
        self.item: Item = 0

    @property
    def size(self) -> np.ndarray:
        return np.array(self._pixels.shape[1::-1])

    def reserve(self, width: int, height: int) -> None:
        """This may replace `item`, which nothing may be drawing, and blank it."""
        if (self.size < (width, height)).any():
            columns, rows = (-(-np.maximum(self.size, (width, height)) // _STEP_PX) * _STEP_PX).tolist()
            self._pixels = np.zeros((rows, columns, 3), np.float32)
            dpg.delete_item(self._registry, children_only=True)
            self.item = dpg.add_raw_texture(
                columns, rows, self._pixels.ravel(), format=dpg.mvFormat_Float_rgb, parent=self._registry
            )

    def release(self) -> None:
        """For good, once nothing draws it."""
        dpg.delete_item(self._registry)

    def write(self, image: Image.Image, left: int = 0, top: int = 0) -> None:
        place = self._pixels[top : top + image.height, left : left + image.width]
        np.multiply(np.asarray(image), np.float32(1 / 255), out=place)

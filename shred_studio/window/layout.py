"""Puts the panels in their places, and lets the gaps between them be dragged."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

import dearpygui.dearpygui as dpg

from shred_studio.editor.panels import LEFT_PX, RIGHT_PX, Box
from shred_studio.editor.preferences import Preferences
from shred_studio.window.style import SCROLLBAR_PX
from shred_studio.window.widgets import Item, Widgets

_DIVIDERS = ("left", "right", "timeline", "drawer")
_TAB_BAR_PX = 28


class Layout:
    def __init__(self, preferences: Preferences, ui: Widgets) -> None:
        self._preferences, self._panels, self._ui = preferences, preferences.panels, ui
        self._areas: dict[str, Item] = {}
        self._pages: list[Item] = []
        self._boxes: dict[str, Box] = {}
        self._laid_out: object = None
        self._saved = copy(self._panels)
        grip = ui.style.theme({"clear": "Button", "bright": "ButtonHovered ButtonActive"}, FrameRounding=(0,))
        for name in _DIVIDERS:
            self._areas[f"{name} divider"] = ui.name(f"{name} divider", dpg.add_button())
            dpg.bind_item_theme(self._areas[f"{name} divider"], grip)

    @contextmanager
    def area(self, name: str, *, scrolls: bool = False, padded: bool = True, bare: bool = False) -> Iterator[Item]:
        """A `bare` one has no background."""
        with dpg.child_window(
            border=False, always_use_window_padding=padded, no_scrollbar=not scrolls, no_scroll_with_mouse=not scrolls
        ) as self._areas[name]:
            if bare:
                dpg.bind_item_theme(self._areas[name], self._ui.style.theme({"clear": "ChildBg"}))
            yield self._ui.name(f"{name} panel", self._areas[name])

    @contextmanager
    def tab(self, label: str) -> Iterator[Item]:
        """Of the right panel. Its page scrolls under the bar."""
        ui = self._ui
        with dpg.tab(label=label) as tab:
            ui.name(f"tab {label}", tab)
            with dpg.child_window(border=False, always_use_window_padding=True, pos=(0, ui.px(_TAB_BAR_PX))) as page:
                dpg.bind_item_theme(page, ui.style.page)
                self._pages.append(ui.name(f"page {label}", page))
                yield tab

    def size(self, name: str) -> tuple[int, int]:
        return self._pixels(self._boxes[name])[2:]

    def refresh(self, drawer_open: bool, at_start: bool) -> bool:
        """Whether anything has moved."""
        self._follow_pointer()
        scale, size = self._ui.style.scale, (dpg.get_viewport_client_width(), dpg.get_viewport_client_height())
        plots = self._preferences.plots
        moved = (key := (size, drawer_open, at_start, plots, copy(self._panels))) != self._laid_out
        if moved:
            self._laid_out, self._boxes = key, self._panels.boxes(size[0] / scale, size[1] / scale, drawer_open, plots)
            for name, area in self._areas.items():
                x, y, width, height = self._pixels(self._boxes[name])
                shown = height > 0 and (name == "status" or (name == "start") == at_start)
                dpg.configure_item(area, pos=(x, y), width=width, height=height, show=shown)
        self._stretch(self._areas["left"], self._boxes["left"].width - LEFT_PX)
        for page in self._pages:
            self._stretch(page, self._boxes["right"].width - RIGHT_PX)
        return moved

    def _pixels(self, box: Box) -> tuple[int, int, int, int]:
        """Edges are rounded, rather than sizes, so that neighbours meet."""
        x, y, right, bottom = map(self._ui.px, (box.x, box.y, box.x + box.width, box.y + box.height))
        return x, y, right - x, bottom - y

    def _stretch(self, panel: Item, extra: float) -> None:
        self._ui.stretch.widen(panel, self._ui.px(extra + SCROLLBAR_PX * (dpg.get_y_scroll_max(panel) <= 0)))

    def _follow_pointer(self) -> None:
        for name in _DIVIDERS:
            if dpg.is_item_active(self._areas[f"{name} divider"]):
                x, y = (pixels / self._ui.style.scale for pixels in dpg.get_mouse_pos(local=False))
                self._panels.drag(name, x, y, self._boxes)
        if self._panels != self._saved and not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            self._saved = copy(self._panels)
            self._preferences.save()

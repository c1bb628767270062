"""A menu at the pointer."""

from collections.abc import Callable, Sequence

import dearpygui.dearpygui as dpg

from shred_studio.editor.context_menu import Entry, Menu
from shred_studio.window.icons import with_icon
from shred_studio.window.widgets import Item, Widgets, as_label


class Popup:
    """One at a time. Dear ImGui closes it at a click elsewhere."""

    def __init__(self, ui: Widgets) -> None:
        self._ui = ui
        self._window: Item | None = None

    @property
    def open(self) -> bool:
        return self._window is not None and dpg.is_item_shown(self._window)

    def show(self, build: Callable[[], None], at: Sequence[float] | None = None) -> None:
        self.close()
        place = {} if at is None else {"pos": list(at)}
        with dpg.window(popup=True, autosize=True, no_move=True, min_size=(1, 1), **place) as self._window:
            build()

    def offer(self, menu: Menu) -> None:
        def build() -> None:
            self._ui.name("context title", self._ui.styled(self._ui.text(menu.title, wrap=False), "bold"))
            for group in filter(None, menu.groups):
                dpg.add_separator()
                for entry in group:
                    self._add(entry)

        self.show(build)

    def close(self) -> None:
        if self._window is not None:
            dpg.delete_item(self._window)
        self._window = None

    def _add(self, entry: Entry) -> None:
        label = with_icon(entry.icon, as_label(entry.label))
        with dpg.group() as self._ui.named[f"context {entry.label}"]:  # a menu item does not tell where it is
            dpg.add_menu_item(label=label, shortcut=entry.shortcut, callback=lambda _: entry.action())

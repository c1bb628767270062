"""Lets widgets of a set width grow with their panel."""

import dearpygui.dearpygui as dpg

Item = int | str
_FORGET_EVERY = 2000  # widgets, of which most have been deleted by then


class Stretch:
    def __init__(self) -> None:
        self._extra: dict[Item, int] = {}  # by panel: the pixels that it has beyond its least width
        self._widgets: dict[Item, tuple[Item, int, float]] = {}  # panel, least width, and share of those pixels

    def add(self, item: Item, share: float = 1.0) -> Item:
        """`item` has the width that fits the narrowest panel, with a scrollbar."""
        panel = dpg.get_item_parent(item)
        while panel and not dpg.get_item_type(panel).endswith(("mvChildWindow", "mvWindowAppItem")):
            panel = dpg.get_item_parent(panel)
        if len(self._widgets) % _FORGET_EVERY == 0:
            self._forget_deleted()
        self._widgets[item] = panel, dpg.get_item_width(item), share
        self._fit(item)
        return item

    def widen(self, panel: Item, extra: int) -> None:
        if self._extra.get(panel) != extra:
            self._extra[panel] = extra
            self._forget_deleted()
            for item in self._widgets:
                self._fit(item)

    def _fit(self, item: Item) -> None:
        panel, least, share = self._widgets[item]
        dpg.set_item_width(item, least + int(share * self._extra.get(panel, 0)))

    def _forget_deleted(self) -> None:
        self._widgets = {item: how for item, how in self._widgets.items() if dpg.does_item_exist(item)}

"""Number fields. One is dragged, or turns into a line of text that takes a number, a sum or `$name`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dearpygui.dearpygui as dpg

from shred_sim.scenario.expressions import Expression

Item = int | str
TYPED = "typed number"  # the tag of the one line of text that may be open
_LIMIT = 1e12
_FRAMES_TO_FOCUS = 8


@dataclass
class _Field:
    shown: float | None  # as it was built
    enter: Callable[[str], None]


class NumberFields:
    def __init__(self, bright: tuple[int, ...], faint: tuple[int, ...]) -> None:
        self._of_expressions, self._of_blanks = _text_theme(bright), _text_theme(faint)
        self._open: Item | None = None
        self._frames_left = 0
        with dpg.item_handler_registry() as self._handlers:
            dpg.add_item_clicked_handler(dpg.mvMouseButton_Left, callback=lambda click: self._clicked(click[1], False))
            dpg.add_item_double_clicked_handler(
                dpg.mvMouseButton_Left, callback=lambda click: self._clicked(click[1], True)
            )

    def add(
        self,
        value: float | None,
        width: int,
        drag: Callable[[float], None],
        enter: Callable[[str], None],
        blank: str = "",
        **how: Any,
    ) -> Item:
        """An expression, or the `blank` that stands for None, cannot be dragged, and opens with one click."""
        field = _Field(value, enter)
        if value is None or isinstance(value, Expression):
            item = dpg.add_button(label=blank if value is None else value.text, width=width, user_data=field)
            dpg.bind_item_theme(item, self._of_blanks if value is None else self._of_expressions)
        else:
            limits = {"min_value": -_LIMIT, "max_value": _LIMIT, "no_input": True}
            item = dpg.add_drag_double(
                default_value=value, width=width, callback=drag, user_data=field, **limits, **how
            )
        dpg.bind_item_handler_registry(item, self._handlers)
        return item

    @staticmethod
    def value_of(item: Item) -> float | None:
        return round(dpg.get_value(item), 8) if _is_dragged(item) else dpg.get_item_user_data(item).shown

    def refresh(self) -> None:
        """Call once a frame. What was typed counts when its line is left."""
        item = self._open
        if item is None or not dpg.does_item_exist(item):
            self._open = None
            return
        self._frames_left = 0 if dpg.is_item_active(TYPED) else self._frames_left - 1
        if self._frames_left < 0:
            self._close(item)

    def _clicked(self, item: Item, twice: bool) -> None:
        command = dpg.is_key_down(dpg.mvKey_ModCtrl) or dpg.is_key_down(dpg.mvKey_ModSuper)
        if item == self._open or not dpg.does_item_exist(item) or (_is_dragged(item) and not (twice or command)):
            return
        if self._open is not None and dpg.does_item_exist(self._open):
            self._close(self._open)
        width = dpg.get_item_width(item)
        dpg.add_input_text(tag=TYPED, default_value=self._text(item), width=width, before=item, auto_select_all=True)
        dpg.hide_item(item)
        dpg.focus_item(TYPED)
        self._open, self._frames_left = item, _FRAMES_TO_FOCUS

    def _close(self, item: Item) -> None:
        text, self._open = dpg.get_value(TYPED), None
        dpg.delete_item(TYPED)
        dpg.show_item(item)
        if text != self._text(item):
            dpg.get_item_user_data(item).enter(text)

    def _text(self, item: Item) -> str:
        value = self.value_of(item)
        return "" if value is None else value.text if isinstance(value, Expression) else f"{value:.15g}"


def _is_dragged(item: Item) -> bool:
    return "Drag" in dpg.get_item_type(item)


def _text_theme(colour: tuple[int, ...]) -> Item:
    with dpg.theme() as theme, dpg.theme_component(dpg.mvAll):
        dpg.add_theme_color(dpg.mvThemeCol_Text, colour)
    return theme

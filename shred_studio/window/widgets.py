"""Small builders shared by the panels. A callback takes the widget's value, and runs on the main thread."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import dearpygui.dearpygui as dpg

from shred_studio.window.style import Style

Item = int | str
T = TypeVar("T")


class Widgets:
    def __init__(self, style: Style) -> None:
        self.style, self.px = style, style.px
        self.named: dict[str, Item] = {}  # how the panels, tests and the guide's pictures find a widget

    def name(self, name: str, item: Item, tip: str = "") -> Item:
        self.named[name] = item
        if tip:
            with dpg.tooltip(item, delay=0.5):
                dpg.add_text(tip, wrap=self.px(320))
        return item

    def text(self, text: str = "", tone: str = "text", wrap: bool = True) -> Item:
        return dpg.add_text(text, color=self.style.colours[tone], wrap=0 if wrap else -1)

    def heading(self, text: str) -> None:
        dpg.add_spacer(height=self.px(2))
        self.text(text.upper(), "faint", wrap=False)

    def button(
        self, label: str, action: Callable[[], object], tip: str = "", width: float = 0, name: str = "", **options: Any
    ) -> Item:
        item = dpg.add_button(
            label=label, callback=lambda _: action(), width=self.px(width) if width > 0 else int(width), **options
        )
        return self.name(name or label, item, tip)

    def check(self, label: str, value: bool, change: Callable[[bool], object], tip: str = "") -> Item:
        return self.name(label, dpg.add_checkbox(label=label, default_value=value, callback=change), tip)

    @contextmanager
    def row(self, label: str, tip: str = "", tone: str = "text", indent: float = 112) -> Iterator[None]:
        """A label, and beside it whatever the block adds."""
        with dpg.group(horizontal=True, xoffset=self.px(indent)):
            with dpg.group():  # or the tooltip would count as a column
                self.name(f"{label} label", self.text(label, tone, wrap=False), tip)
            with dpg.group(horizontal=True):
                yield

    def choice(
        self, label: str, options: Mapping[str, T], value: T, change: Callable[[T], object], tip: str = ""
    ) -> Item:
        with self.row(label, tip):
            shown = next((text for text, option in options.items() if option == value), "")
            return self.name(
                label,
                dpg.add_combo(
                    list(options), default_value=shown, width=-1, callback=lambda text: change(options[text])
                ),
            )

    def editing(self) -> bool:
        """Whether a text or number is being typed or dragged, as opposed to a button or list being pressed."""
        return any(
            dpg.get_item_state(item).get("active")
            and any(kind in dpg.get_item_type(item) for kind in ("Input", "Drag"))
            for item in self.named.values()
            if dpg.does_item_exist(item)
        )

    def entry(self, label: str, value: str, change: Callable[[str], object], tip: str = "") -> Item:
        with self.row(label, tip):
            return self.name(label, dpg.add_input_text(default_value=value, width=-1, callback=change))

    def numbers(
        self,
        label: str,
        values: tuple[float, ...],
        change: Callable[..., object],
        tip: str = "",
        form: str = "%.6g",
        speed: float = 0.1,
    ) -> None:
        """Fields that are dragged, or typed into after a double click. `change` gets all their values."""
        with self.row(label, f"{tip} Drag, or double-click to type.".strip()):
            self.fields(label, values, change, form, speed, 196)

    def fields(
        self, name: str, values: tuple[float, ...], change: Callable[..., object], form: str, speed: float, width: float
    ) -> list[Item]:
        each = (self.px(width) - self.px(6) * (len(values) - 1)) // len(values)

        def changed(_: float) -> None:
            change(*(round(dpg.get_value(item), 8) for item in items))

        items = [
            dpg.add_drag_double(
                default_value=v, format=form, speed=speed, width=each, min_value=-1e12, max_value=1e12, callback=changed
            )
            for v in values
        ]
        return [self.name(f"{name} {k}", item) for k, item in enumerate(items)]

    def mark(self, item: Item, chosen: bool) -> None:
        dpg.bind_item_theme(item, self.style.chosen if chosen else 0)


class Section:
    """A part of a panel that is built again whenever what it shows has changed."""

    def __init__(self, key: Callable[[], object], build: Callable[[], None]) -> None:
        self._group, self._key, self._build = dpg.add_group(), key, build
        self._shown: object = self

    def refresh(self) -> None:
        if (key := self._key()) != self._shown:
            self._shown = key
            dpg.delete_item(self._group, children_only=True)
            dpg.push_container_stack(self._group)
            try:
                self._build()
            finally:
                dpg.pop_container_stack()


def in_use() -> bool:
    """Whether a field is being typed into or dragged."""
    item = dpg.get_focused_item()
    return bool(item and dpg.does_item_exist(item) and dpg.get_item_state(item).get("active"))

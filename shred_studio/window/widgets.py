"""Small builders shared by the panels. A callback takes the widget's value, and runs on the main thread."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import dearpygui.dearpygui as dpg

from shred_sim.scenario.expressions import Expression, Values
from shred_sim.scenario.ranges import Range
from shred_studio.editor.wording import fitted
from shred_studio.window.field_row import MPS, FieldRow
from shred_studio.window.icons import ICONS, with_icon
from shred_studio.window.number_fields import TYPED, NumberFields
from shred_studio.window.stretch import Stretch
from shred_studio.window.style import Style

Item = int | str
T = TypeVar("T")
XY_FORMS = "x %.2f", "y %.2f"
FIELDS_PX = 200  # what a row of the right panel has beside its label


def as_label(text: str) -> str:
    """Dear ImGui hides whatever follows "##" in a label."""
    return text.replace("##", "# #")


class Widgets:
    def __init__(self, style: Style, parameters: Callable[[], Values]) -> None:
        """`parameters` gives what each `$name` counts as."""
        self.style, self.px, self._parameters = style, style.px, parameters
        self.number_fields = NumberFields(style.colours["bright"], style.colours["faint"])
        with dpg.item_handler_registry() as self._when_left:
            dpg.add_item_deactivated_after_edit_handler(callback=_hand_in_text)
        with dpg.item_handler_registry() as self._when_opened:
            dpg.add_item_clicked_handler(dpg.mvMouseButton_Left, callback=lambda _: setattr(self, "list_open", True))
        self.stretch = Stretch()
        self.list_open = False  # a drop-down list is, which a rebuild would close
        self.named: dict[str, Item] = {}  # how the panels, tests and the guide's pictures find a widget
        self._fields: dict[str, Item] = {}  # those of them that are typed into or dragged
        self._field_in_use = -1, False  # a frame, and whether one was in it

    def notice_closed_list(self) -> None:
        """Call once a frame, before the callbacks."""
        if dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left):
            self.list_open = False

    def name(self, name: str, item: Item, tip: str = "") -> Item:
        self.named[name] = item
        if any(kind in dpg.get_item_type(item) for kind in ("Input", "Drag")):
            self._fields[name] = item
        if tip:
            with dpg.tooltip(item, delay=0.5):
                dpg.add_text(tip, wrap=self.px(320))
        return item

    def explain(self, item: Item, title: str, shortcut: str, text: str = "") -> None:
        """A tooltip for what has no label."""
        with dpg.tooltip(item, delay=0.3):
            with dpg.group(horizontal=True):
                self.styled(self.text(title, wrap=False), "bold")
                self.text(f" {shortcut}", "bright", wrap=False)
            if text:
                dpg.add_text(text, wrap=self.px(280), color=self.style.colours["faint"])

    def text(self, text: str = "", tone: str = "text", wrap: bool = True) -> Item:
        return dpg.add_text(text, color=self.style.colours[tone], wrap=0 if wrap else -1)

    def note(self, text: str = "", tone: str = "faint") -> Item:
        """Small print."""
        item = self.styled(self.text(text, tone), "small")
        dpg.bind_item_theme(item, self.style.unpadded)
        return item

    def text_width(self, text: str, font: str = "text") -> int:
        """A guess, if the window has yet to be drawn."""
        size = dpg.get_text_size(text, font=self.style.fonts[font])
        return round(size[0]) if size else self.px(8 * len(text))

    def shortened(self, text: str, width: int, font: str = "text") -> str:
        """With an ellipsis, if it is wider."""
        return fitted(text, width, partial(self.text_width, font=font))

    def styled(self, item: Item, font: str) -> Item:
        """In one of the style's `fonts`."""
        dpg.bind_item_font(item, self.style.fonts[font])
        return item

    def heading(self, text: str) -> None:
        dpg.add_spacer(height=self.px(2))
        self.styled(self.text(text, wrap=False), "bold")

    @contextmanager
    def heading_row(self, text: str) -> Iterator[None]:
        """A heading, and beside it whatever the block adds."""
        dpg.add_spacer(height=self.px(2))
        with dpg.group(horizontal=True):
            self.styled(self.text(text, wrap=False), "bold")
            yield

    def captions(self, texts: Sequence[str], width: float, indent: float = 0) -> list[Item]:
        """Small print that is centred over or under each of the `fields` of that width."""
        each = self._field_width(width, len(texts))
        with dpg.group(horizontal=True, indent=self.px(indent) or -1):
            return [self.caption(text, each, 1 / len(texts)) for text in texts]

    def caption(self, text: str, width: int, share: float) -> Item:
        item = dpg.add_button(label=text, width=width)
        dpg.bind_item_theme(item, self.style.caption)
        return self.styled(self.stretch.add(item, share), "small")

    def _field_width(self, width: float, count: int) -> int:
        return (self.px(width) - self.px(6) * (count - 1)) // count

    def button(
        self,
        label: str,
        action: Callable[[], object],
        tip: str = "",
        width: float = 0,
        name: str = "",
        *,
        icon: str = "",
        primary: bool = False,
        **options: Any,
    ) -> Item:
        """`icon` stands before the label. A panel has at most one `primary` button: what it is there for."""
        item = dpg.add_button(
            label=with_icon(icon, label) if icon else label,
            callback=lambda _: action(),
            width=self.px(width) if width > 0 else int(width),
            **options,
        )
        if primary:
            dpg.bind_item_theme(item, self.style.primary)
        return self.name(name or label, item, tip)

    def icon_button(
        self, icon: str, action: Callable[[], object], tip: str, name: str = "", width: float = 26, **options: Any
    ) -> Item:
        """`icon` is one of `ICONS`. It is as tall as a field, and named by its tip unless it has a `name`."""
        item = self.button(ICONS[icon], action, tip, width, name or tip, **options)
        dpg.bind_item_theme(item, self.style.flat)
        return item

    @staticmethod
    def set_icon(item: Item, icon: str) -> None:
        dpg.set_item_label(item, ICONS[icon])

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
            return self.combo(label, options, value, change)

    def combo(
        self, name: str, options: Mapping[str, T], value: T, change: Callable[[T], object], width: float = 0
    ) -> Item:
        shown = next((text for text, option in options.items() if option == value), "")
        item = dpg.add_combo(
            list(options),
            default_value=shown,
            width=self.px(width) or -1,
            height_mode=dpg.mvComboHeight_Large,
            callback=lambda text: change(options[text]),
        )
        dpg.bind_item_handler_registry(item, self._when_opened)
        return self.name(name, item)

    def menu(self, label: str, options: Mapping[str, T], choose: Callable[[T], object]) -> None:
        """A drop-down list of things to do, which goes on showing its label."""

        def chosen(option: T | None) -> None:
            dpg.set_value(item, label)
            choose(option)  # type: ignore[arg-type]

        item = self.combo(label, options, None, chosen)
        dpg.set_value(item, label)

    def editing(self) -> bool:
        """Whether a text or number is being typed or dragged, as opposed to a button or list being pressed."""
        if self._field_in_use[0] != (frame := dpg.get_frame_count()):  # every section asks, in every frame of a drag
            fields = filter(dpg.does_item_exist, self._fields.values())
            self._field_in_use = frame, any(dpg.get_item_state(item).get("active") for item in fields)
        return dpg.does_item_exist(TYPED) or self._field_in_use[1]

    def entry(self, label: str, value: str, change: Callable[[str], object], tip: str = "") -> Item:
        with self.row(label, tip):
            return self.name(label, dpg.add_input_text(default_value=value, width=-1, callback=change))

    def line(self, name: str, value: str, change: Callable[[str], object], width: float, tip: str = "") -> None:
        """A text that counts only once it is left."""
        item = dpg.add_input_text(default_value=value, width=self.px(width), auto_select_all=True, user_data=change)
        dpg.bind_item_handler_registry(self.name(name, item, tip), self._when_left)

    def numbers(
        self,
        label: str,
        values: tuple[float | None, ...],
        change: Callable[..., object],
        tip: str = "",
        form: str | tuple[str, ...] = "%.6g",
        speed: float = 0.1,
        **how: Any,
    ) -> None:
        """Fields that are dragged, or typed into after a double click. `change` gets all their values."""
        typed = "type, also in km/h or mph" if str(form).endswith(MPS) else "type"
        with self.row(label, f"{tip} Drag, or double-click to {typed}.".strip()):
            self.fields(label, values, change, form, speed, FIELDS_PX, **how)

    def fields(
        self,
        name: str,
        values: tuple[float | None, ...],
        change: Callable[..., object],
        form: str | tuple[str, ...],
        speed: float,
        width: float,
        *,
        constant: bool = False,
        blank: str = "",
        share: float = 1.0,
    ) -> list[Item]:
        """They take `$name`, unless `constant`. With `blank`, which is shown for it, the last one may be None.

        `form` is that of all of them, or of each. They take this `share` of what their panel is widened by.
        """
        row, count = FieldRow(self, change, None if constant else self._parameters, blank), len(values)
        forms = (form,) * count if isinstance(form, str) else form
        for k, value in enumerate(values):
            row.add(f"{name} {k}", value, forms[k], speed, self._field_width(width, count), share / count)
        return row.items

    def mark(self, item: Item, chosen: bool) -> None:
        is_icon = dpg.get_item_label(item) in ICONS.values()
        looks = (self.style.flat, self.style.flat_chosen) if is_icon else (0, self.style.chosen)
        dpg.bind_item_theme(item, looks[bool(chosen)])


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


class FieldSection(Section):
    """A section with fields. It is never built again while one is in use, and always after that, which also puts
    back a value that was refused.
    """

    def __init__(self, ui: Widgets, key: Callable[[], object], build: Callable[[], None]) -> None:
        super().__init__(lambda: (key(), self._uses), build)
        self._ui, self._uses = ui, 0

    def refresh(self) -> None:
        if in_use():
            self._uses += self._ui.editing()  # a rebuild after any click would close a drop-down list
        elif not self._ui.list_open and not dpg.is_mouse_button_down(dpg.mvMouseButton_Left):
            super().refresh()


def in_use() -> bool:
    """Whether a field is being typed into or dragged."""
    item = dpg.get_focused_item()
    return dpg.does_item_exist(TYPED) or bool(
        item and dpg.does_item_exist(item) and dpg.get_item_state(item).get("active")
    )


def range_between(low: float, high: float, shown: Range) -> Range:
    """From two fields. An end that passes the other takes it along, and an expression in the first stands for both."""
    if low != shown.low and (low > high or (isinstance(low, Expression) and not isinstance(high, Expression))):
        return Range(low, low)
    return Range(min(low, high), high)


def _hand_in_text(item: Item) -> None:
    if dpg.does_item_exist(item):
        dpg.get_item_user_data(item)(dpg.get_value(item))

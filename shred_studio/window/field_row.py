"""Number fields side by side, whose values change together. One in m/s is shown in km/h too."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import dearpygui.dearpygui as dpg

from shred_sim.errors import InputError
from shred_sim.scenario.expressions import Expression, Values
from shred_studio.editor.parameter_edits import typed_number
from shred_studio.editor.wording import in_mps, kmh_text
from shred_studio.window.number_fields import Item

if TYPE_CHECKING:
    from shred_studio.window.widgets import Widgets

MPS = " m/s"  # how the format of a speed ends
_BOTH_SPEEDS_PX = 160  # a narrower field has its km/h underneath


class FieldRow:
    def __init__(
        self, ui: "Widgets", change: Callable[..., object], parameters: Callable[[], Values] | None, blank: str
    ) -> None:
        """Without `parameters`, it takes no `$name`. With `blank`, which is shown for it, the last may be None."""
        self._ui, self._change, self._parameters, self._blank = ui, change, parameters, blank
        self.items: list[Item] = []
        self._forms: list[str] = []
        self._speeds: dict[int, Item | None] = {}  # by place: the caption that has the km/h, unless the field does

    def add(self, name: str, value: float | None, form: str, speed: float, width: int, share: float) -> None:
        ui, place, tip = self._ui, len(self.items), ""
        with dpg.group() as column:
            dpg.bind_item_theme(column, ui.style.tight)
            enter = partial(self._enter, place)
            item = ui.number_fields.add(value, width, self._drag, enter, self._blank, format=form, speed=speed)
            if isinstance(value, Expression):
                tip = f"{value.text}, which is {value:.6g} in the middle of the ranges"
                dpg.set_item_label(item, ui.shortened(value.text, width - ui.px(6)))
            self.items.append(ui.name(name, ui.stretch.add(item, share), tip))
            self._forms.append(form)
            if form.endswith(MPS) and value is not None:
                within = width >= ui.px(_BOTH_SPEEDS_PX) and not isinstance(value, Expression)
                self._speeds[place] = None if within else ui.name(f"{name} km/h", ui.caption("", width, share))
                self._show_kmh()

    def _values(self) -> list[float | None]:
        return [self._ui.number_fields.value_of(item) for item in self.items]

    def _show_kmh(self) -> None:
        values = self._values()
        for place, caption in self._speeds.items():
            kmh = kmh_text(values[place] or 0.0)
            if caption is None:
                dpg.configure_item(self.items[place], format=f"{self._forms[place]}  ({kmh})")
            else:
                dpg.set_item_label(caption, kmh)

    def _drag(self, _: float) -> None:
        self._show_kmh()
        self._change(*self._values())

    def _enter(self, place: int, text: str) -> None:
        values = self._values()
        if self._blank and place == len(self.items) - 1 and not text.strip():
            values[place] = None
        else:
            values[place] = number = self._number(in_mps(text) if self._forms[place].endswith(MPS) else text)
            if not isinstance(number, Expression):
                dpg.set_value(self.items[place], number)
        self._change(*values)

    def _number(self, text: str) -> float:
        try:
            return typed_number(text, self._parameters() if self._parameters else None)
        except InputError as error:
            hint = " Parameters are added in the panel at the left." * ("unknown parameter" in str(error))
            raise InputError(
                f"Not applied: {str(error).rstrip('.')}{'.' * (not str(error).endswith('?'))}{hint}"
            ) from None

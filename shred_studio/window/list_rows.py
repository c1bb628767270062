"""The rows of the lists at the left: an icon, a name that selects, a badge, and a note underneath."""

from collections.abc import Callable

import dearpygui.dearpygui as dpg

from shred_studio.window.icons import ICONS
from shred_studio.window.style import SCROLLBAR_PX, Colour
from shred_studio.window.widgets import Widgets, as_label

_ICON_PX, _MARGINS_PX = 23, 20


class ListRows:
    def __init__(self, ui: Widgets, offer_menu: Callable[[], object]) -> None:
        """A right click selects its row, and then calls `offer_menu`."""
        self._ui, self._offer_menu = ui, offer_menu
        with dpg.item_handler_registry() as self._handlers:
            dpg.add_item_clicked_handler(dpg.mvMouseButton_Right, callback=self._right_click)

    @property
    def width(self) -> int:
        """That a name and its badge have."""
        panel = dpg.get_item_width(self._ui.named["left panel"])
        return int(panel) - self._ui.px(_ICON_PX + _MARGINS_PX + SCROLLBAR_PX)

    def add(
        self,
        name: str,
        label: str,
        icon: str,
        chosen: bool,
        select: Callable[[bool], object],
        colour: Colour | None = None,
        badge: str = "",
    ) -> None:
        ui, badge_px = self._ui, self._ui.text_width(badge) if badge else 0
        shown = ui.shortened(label, self.width - badge_px - ui.px(6) * bool(badge))
        with dpg.group(horizontal=True, xoffset=ui.px(_ICON_PX) + self.width - badge_px):
            with dpg.group(horizontal=True):
                dpg.add_text(ICONS[icon], color=colour or ui.style.colours["faint"])
                item = dpg.add_selectable(
                    label=as_label(shown), default_value=chosen, callback=select, user_data=select
                )
                ui.mark(ui.name(f"list {name}", item, label * (shown != label)), chosen)
                dpg.bind_item_handler_registry(item, self._handlers)
            if badge:
                ui.name(f"badge {name}", ui.text(badge, "text" if chosen else "faint", wrap=False))

    def note(self, name: str, text: str, tone: str) -> None:
        if text:
            dpg.set_item_indent(self._ui.name(f"note {name}", self._ui.note(text, tone)), self._ui.px(_ICON_PX))

    def _right_click(self, click: tuple[int, int | str]) -> None:
        if dpg.does_item_exist(click[1]):
            dpg.get_item_user_data(click[1])(True)
            self._offer_menu()

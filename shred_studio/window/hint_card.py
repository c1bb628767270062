"""The hint that lies over the map's upper right corner."""

import dearpygui.dearpygui as dpg

from shred_studio.editor.hints import HINTS, Hints
from shred_studio.window.icons import with_icon
from shred_studio.window.widgets import Widgets

_WIDTH_PX, _INSET_PX, _CLOSE_PX = 272, (10, 46), 22


class HintCard:
    def __init__(self, hints: Hints, ui: Widgets) -> None:
        self._hints, self._ui = hints, ui
        with dpg.child_window(width=ui.px(_WIDTH_PX), auto_resize_y=True, show=False) as self._card:
            with dpg.group(horizontal=True, xoffset=ui.px(_WIDTH_PX - _CLOSE_PX - 20)):
                self._title = ui.name("hint", ui.styled(ui.text(tone="bright", wrap=False), "bold"))
                with dpg.group():
                    ui.icon_button(
                        "x", hints.end, "No more hints. The Help menu brings them back.", "No hints", _CLOSE_PX
                    )
            self._text, self._count = ui.text(), ui.note()
        dpg.bind_item_theme(self._card, ui.style.theme({"popup": "ChildBg", "bright": "Border"}, ChildRounding=(6,)))

    def refresh(self) -> None:
        self._hints.keep_up()
        place, panel, px = self._hints.place, self._ui.named["map panel"], self._ui.px
        dpg.configure_item(self._card, show=place is not None and dpg.is_item_shown(panel))
        if place is not None:
            (x, y), hint = dpg.get_item_pos(panel), HINTS[place]
            dpg.set_item_pos(
                self._card, [x + dpg.get_item_width(panel) - px(_WIDTH_PX + _INSET_PX[0]), y + px(_INSET_PX[1])]
            )
            dpg.set_value(self._title, with_icon(hint.icon, hint.title))
            dpg.set_value(self._text, hint.text)
            dpg.set_value(self._count, f"Step {place + 1} of {len(HINTS)}")

"""The strip of tools at the window's left edge."""

from bisect import bisect
from functools import partial
from itertools import groupby

import dearpygui.dearpygui as dpg

from shred_studio.editor.panels import TOOLBAR_PX
from shred_studio.editor.toolbox import Toolbox
from shred_studio.window.widgets import Widgets

_GROUPS_BEGIN = (20, 50, 80, 90)  # the places of the first tools for regions, agents, the map, and measuring
_BUTTON_PX, _STEP_PX, _BETWEEN_GROUPS_PX, _RULE_PX = 32, 33, 9, 20


class Toolbar:
    def __init__(self, tools: Toolbox, ui: Widgets) -> None:
        self._tools, self._ui, self._buttons, self._marked = tools, ui, {}, tools.chosen
        x, y, side = (TOOLBAR_PX - _BUTTON_PX) / 2, 0, ui.px(_BUTTON_PX)
        for number, group in groupby(tools.all.items(), lambda tool: bisect(_GROUPS_BEGIN, tool[0].place)):
            if number:
                with dpg.group(pos=(ui.px((TOOLBAR_PX - _RULE_PX) / 2), ui.px(y + _BETWEEN_GROUPS_PX // 2))):
                    dpg.draw_line(
                        (0, 0), (ui.px(_RULE_PX), 0), color=ui.style.colours["hover"], parent=dpg.add_drawlist(side, 2)
                    )
                y += _BETWEEN_GROUPS_PX
            for kind, tool in group:
                with dpg.group(pos=(ui.px(x), ui.px(y))):  # a button that is placed by itself shows no tooltip
                    button = ui.icon_button(
                        tool.icon, partial(tools.choose, kind), "", tool.label, _BUTTON_PX, height=side
                    )
                    ui.explain(button, tool.label, tool.shortcut, tool.hint)
                self._buttons[tool] = ui.styled(button, "icons")
                y += _STEP_PX
        ui.mark(self._buttons[self._marked], True)

    def refresh(self) -> None:
        if self._marked is not self._tools.chosen:
            self._ui.mark(self._buttons[self._marked], False)
            self._marked = self._tools.chosen
            self._ui.mark(self._buttons[self._marked], True)

"""Under the map: the table of a fan-out, sweep or search, its rates, and a plot of it."""

from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg
import numpy as np

from shred_studio.editor.panels import Panels
from shred_studio.editor.session import Session
from shred_studio.editor.tables import Source
from shred_studio.window.chart_view import ChartView
from shred_studio.window.table_view import TableView
from shred_studio.window.widgets import FieldSection, Section, Widgets

_SOURCES: tuple[Source, ...] = ("fan-out", "sweep", "search")
_MARGIN, _GRIP, _TITLE_TOP, _RATES_TOP, _TABLE_TOP = 10, 6, 9, 37, 62
_SOURCE_PX, _AGENT_PX, _BUTTON_PX, _RATE_GAP_PX = 70, 150, 26, 16
_TABLE_LIMITS = (0.3, 0.72)


class Drawer:
    def __init__(self, session: Session, ui: Widgets, panels: Panels, save: Callable[[], None]) -> None:
        self._session, self._tables, self._ui, self._panels = session, session.tables, ui, panels
        self._width = 1
        with dpg.group(horizontal=True, pos=(ui.px(_MARGIN), ui.px(_TITLE_TOP))):
            self._sources = {
                name: ui.button(name.capitalize(), partial(self._tables.show, name), "", _SOURCE_PX, f"table of {name}")
                for name in _SOURCES
            }
            self._agents = FieldSection(ui, self._agent_choices, self._build_agents)
            self._remark = ui.name("table remark", ui.text(wrap=False))
        with dpg.group(horizontal=True) as self._buttons:
            ui.icon_button("download", save, "Save the table as CSV, in this order", "Save CSV…", _BUTTON_PX)
            ui.icon_button("x", self._tables.toggle, "Close the table (R)", "Close the table", _BUTTON_PX)
        with dpg.group(pos=(ui.px(_MARGIN), ui.px(_RATES_TOP))):
            self._rates = Section(self._rates_key, self._build_rates)
        with dpg.group(pos=(ui.px(_MARGIN), ui.px(_TABLE_TOP))):
            self.table = TableView(ui, self._tables.sorting, session.replays.play_row)
        with dpg.child_window(border=False, no_scrollbar=True, no_scroll_with_mouse=True) as self._plot:
            self.chart = ChartView(ui, self._tables, session.replays.play_row)
        self._grip = ui.name("table divider", dpg.add_button())
        dpg.bind_item_theme(self._grip, ui.style.flat)

    def resize(self, width: int, height: int) -> None:
        self._width = width
        margin, grip, top = map(self._ui.px, (_MARGIN, _GRIP, _TABLE_TOP))
        divider, tall = round(width * self._panels.table), max(height - top - margin // 2, 1)
        self.table.resize(divider - margin, tall)
        dpg.configure_item(self._plot, pos=(divider + grip, top), width=width - divider - grip - margin, height=tall)
        self.chart.resize(width - divider - grip - margin)
        dpg.configure_item(self._grip, pos=(divider, top), width=grip, height=tall)
        dpg.set_item_pos(self._buttons, [width - self._ui.px(2 * _BUTTON_PX + 6) - margin, self._ui.px(_TITLE_TOP)])

    def refresh(self) -> None:
        tables, ui = self._tables, self._ui
        if not tables.open:
            return
        for name, button in self._sources.items():
            ui.mark(button, name == tables.source)
        sheet, chosen, caveat = tables.sheet, self._session.replays.chosen_row, tables.caveat
        remark = caveat or tables.extent
        room = dpg.get_item_pos(self._buttons)[0] - dpg.get_item_pos(self._remark)[0] - ui.px(_MARGIN)
        remark = remark if ui.text_width(remark) <= room else remark.partition(":")[0]
        dpg.configure_item(self._remark, default_value=remark, color=ui.style.colours["warning" if caveat else "faint"])
        dpg.configure_item(ui.named["Save CSV…"], enabled=sheet is not None)
        self._agents.refresh()
        self._rates.refresh()
        self.table.refresh(sheet, chosen)
        self.chart.refresh(chosen)
        self._drag_divider()

    def _agent_choices(self) -> dict[str, str | None]:
        """Sweeps and searches measure the ego alone."""
        tables, selection = self._tables, self._session.selection
        fan = self._session.results.fan
        if tables.source != "fan-out" or fan is None:
            return {}
        selected = selection.name if fan.group.count(selection.name) == 1 else selection.isolated or selection.name
        names = [name for name in (tables.agent, selected) if name in fan.group or name in fan.source_id]
        return {"Of the ego": None} | {f"Of {name}": name for name in names}

    def _build_agents(self) -> None:
        if choices := self._agent_choices():
            change = partial(setattr, self._tables, "wanted_agent")
            combo = self._ui.combo("Whose figures", choices, self._tables.agent, change, _AGENT_PX)
            self._ui.name("Whose figures", combo, "Select an agent or region on the map, and it is offered here.")

    def _rates_key(self) -> object:
        return self._tables.sheet or self._tables.absence, self._width

    def _build_rates(self) -> None:
        """As many as fit."""
        ui, sheet, room = self._ui, self._tables.sheet, self._width - 2 * self._ui.px(_MARGIN)
        if sheet is None:
            ui.name("no table", ui.text(self._tables.absence, "faint"))
            return
        tip = "Counts, since a search seeks failures out." if sheet.guided else "Of the rollouts, with a 95% interval."
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(_RATE_GAP_PX)):
            for rate in sheet.rates:
                parts = {rate.label: "faint", rate.value: "text", f"({rate.interval})" * bool(rate.interval): "faint"}
                room -= sum(ui.text_width(text) + ui.px(4) for text in parts) + ui.px(_RATE_GAP_PX)
                if room >= -ui.px(_RATE_GAP_PX):
                    with dpg.group(horizontal=True, horizontal_spacing=ui.px(4)) as group:
                        texts = [ui.text(text, tone, wrap=False) for text, tone in parts.items()]
                    ui.name(f"rate {rate.label}", texts[1])
                    ui.name(f"rate {rate.label} whole", group, tip)

    def _drag_divider(self) -> None:
        if dpg.is_item_active(self._grip):
            x = dpg.get_mouse_pos(local=False)[0] - dpg.get_item_pos(self._ui.named["drawer panel"])[0]
            self._panels.table = float(np.clip((x - self._ui.px(_GRIP) / 2) / self._width, *_TABLE_LIMITS))

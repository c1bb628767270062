"""The Log tab: when in the log the scenario starts, and a list of the log's agents to search."""

from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scenario.expressions import Expression
from shred_sim.scene.model import DT_S
from shred_studio.editor.branching import start_log_at
from shred_studio.editor.log_agents import log_agents, show_log_agent
from shred_studio.editor.session import Session
from shred_studio.render.theme import THEMES
from shred_studio.window.icons import ICONS
from shred_studio.window.member_list import TYPE_ICONS
from shred_studio.window.widgets import FieldSection, Item, Section, Widgets, as_label

_MOST_LISTED, _ID_LETTERS = 200, 12
_AROUND_NAME_PX = 52  # the margins, the icon and the scrollbar


class LogTab:
    def __init__(self, session: Session, ui: Widgets, tab: Item) -> None:
        self._session, self._ui, self._tab, self._search = session, ui, tab, ""
        self._start = FieldSection(ui, self._start_key, self._build_start)
        ui.heading("The log's agents")
        hint = "Search: an id, cyclist, moving, ego…"
        ui.name("Search the log", dpg.add_input_text(hint=hint, width=-1, callback=partial(setattr, self, "_search")))
        self._list = Section(self._list_key, self._build_list)

    def refresh(self) -> None:
        dpg.configure_item(self._tab, show=self._session.editing.document.scene.log is not None)
        self._start.refresh()
        self._list.refresh()

    def _start_key(self) -> object:
        document = self._session.editing.document
        return document.scene.log, document.scenario.log_time_s

    def _list_key(self) -> object:
        return (
            self._session.editing.document.scene.log,
            self._search,
            self._session.selection.isolated,
            self._room,
        )

    @property
    def _room(self) -> int:
        return int(dpg.get_item_width(self._ui.named["right panel"])) - self._ui.px(_AROUND_NAME_PX)

    def _build_start(self) -> None:
        document = self._session.editing.document
        if (log := document.scene.log) is None:
            return
        end_s, given_s = (log.steps - 1) * DT_S, document.scenario.log_time_s

        def start_at(seconds: float) -> None:
            within = seconds if isinstance(seconds, Expression) else round(min(max(seconds, 0.0), end_s), 1)
            start_log_at(self._session, within, "log time")

        self._ui.heading(f"Log of {end_s:.1f} s")
        tip = "Seconds after the log's first step. Branch from here sets it too."
        self._ui.numbers(
            "Start at", (log.current_step * DT_S if given_s is None else given_s,), start_at, tip, "%.1f s", 0.02
        )

    def _build_list(self) -> None:
        s, ui, log = self._session, self._ui, self._session.editing.document.scene.log
        agents = log_agents(log, self._search) if log else []
        for agent in agents[:_MOST_LISTED]:
            with dpg.group(horizontal=True):
                dpg.add_text(ICONS[TYPE_ICONS[agent.type]], color=THEMES[s.preferences.theme].of(agent.type))
                whole = f"{agent.source_id}   {agent.note}"
                shown = ui.shortened(f"{agent.source_id[:_ID_LETTERS]}   {agent.note}", self._room)
                item = dpg.add_selectable(
                    label=as_label(shown),
                    default_value=agent.source_id == s.selection.isolated,
                    callback=lambda _, agent=agent: show_log_agent(s, agent),
                )
                ui.mark(
                    ui.name(f"log {agent.source_id}", item, whole * (shown != whole)),
                    agent.source_id == s.selection.isolated,
                )
        if len(agents) > _MOST_LISTED:
            ui.text(f"and {len(agents) - _MOST_LISTED:,} more; search to narrow the list.", "faint")
        elif not agents:
            ui.text("Nobody matches.", "faint")

"""The Edit tab for a junction's lights: a timing diagram, where the cycle starts, and a table of phases to edit."""

from dataclasses import replace
from functools import partial

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.scenario.expressions import Expression
from shred_sim.scenario.overlay.phase_table import PhaseTable, Row
from shred_sim.scenario.signals import LIGHT, MAX_PHASES
from shred_sim.scenario.variation import expressions_in
from shred_sim.scene.model import DT_S, LONGEST_CYCLE_S, AgentType, Light
from shred_studio.editor import map_edits
from shred_studio.editor.map_edits import LightPlace, ShownJunction
from shred_studio.editor.session import Session
from shred_studio.render.theme import LIGHT_COLOURS
from shred_studio.window.widgets import Item, Widgets

_NAME_PX, _BAR_PX, _ROW_PX = 158, 150, 17
_SECONDS_PX, _CELL_PX, _GAP_PX, _PHASE_PX = 52, 22, 3, 26
_OFF, _ON_COLOUR = (120, 124, 132), (15, 15, 15)
_LETTERS = {Light.RED: "R", Light.YELLOW: "Y", Light.GREEN: "G", Light.FLASHING_RED: "F", Light.UNKNOWN: "–"}
_NEXT = {Light.RED: Light.GREEN, Light.GREEN: Light.YELLOW}  # and after any other, red
_NEW_PHASE_S = 5.0


class SignalForm:
    def __init__(self, session: Session, ui: Widgets) -> None:
        self._session, self._ui = session, ui
        self._themes = {light: _cell_theme(LIGHT_COLOURS.get(light, _OFF)) for light in Light}
        with dpg.theme() as self._tight, dpg.theme_component(dpg.mvAll):
            dpg.add_theme_style(dpg.mvStyleVar_ItemSpacing, ui.px(_GAP_PX), ui.px(_GAP_PX))
            dpg.add_theme_style(dpg.mvStyleVar_FramePadding, ui.px(1), ui.px(3))

    def build(self, shown: ShownJunction) -> None:
        s, ui, timing = self._session, self._ui, shown.timing
        ui.heading(f"Lights · a cycle of {shown.table.cycle_s:g} s")
        start_s = timing.start_s
        if start_s is None:
            start_s = s.editing.document.scenario.signal_time_s or (0.0 if timing.edits else None)
        self._build_diagram(shown, start_s)
        tip = "How far into the cycle every rollout starts. Until the junction is edited, that is drawn with the seed."
        ui.numbers("Starts at", (start_s,), self._start_at, tip, "%.1f s", blank="Drawn with the seed")
        with dpg.group(horizontal=True):
            green_s = _green_begins_s(shown.table, shown.row)
            action = partial(self._start_at, green_s)
            ui.button(
                f"Start as light {shown.row + 1} turns green",
                action,
                name="Start on green",
                enabled=green_s is not None,
            )
            ui.button("Reset", s.selection.delete, "Back to the map's own timing (Delete)", enabled=bool(timing.edits))
        with ui.heading_row("Phases"):
            ui.check("Each turn apart", s.selection.by_turn, partial(setattr, s.selection, "by_turn"))
        self._build_table(shown)
        labels = {edit.label for edit, _ in timing.edits}
        for k, text in enumerate(text for label, text in s.editing.document.scene.edit_remarks if label in labels):
            ui.name(f"signal warning {k}", ui.text(f"• {text}", "warning"))
        ui.note("Click a light to change it; ! marks greens that conflict. + adds a phase below, and × takes one out.")
        if next(expressions_in(tuple(edit.programme for edit, _ in timing.edits)), None) is not None:
            ui.text("The programmes use parameters. An edit here replaces them by the values shown.", "warning")

    def _build_diagram(self, shown: ShownJunction, start_s: float | None) -> None:
        ui, table = self._ui, shown.table
        ends = ui.px(_BAR_PX) * np.cumsum([0, *(phase.seconds for phase in table.phases)]) / table.cycle_s
        with dpg.group() as rows:
            for k, row in enumerate(table.rows):
                with dpg.group(horizontal=True, xoffset=ui.px(_NAME_PX + 6)):
                    item = dpg.add_selectable(
                        label=f"{k + 1}  {_row_name(row)}",
                        width=ui.px(_NAME_PX),
                        default_value=k == shown.row,
                        callback=lambda _, row=row: self._session.selection.select_light(_place_of(row)),
                    )
                    ui.mark(ui.name(f"light {k + 1}", item), k == shown.row)
                    with dpg.drawlist(ui.px(_BAR_PX), ui.px(_ROW_PX)):
                        for phase, left, right in zip(table.phases, ends, ends[1:], strict=False):
                            colour = LIGHT_COLOURS.get(phase.states[k], _OFF)
                            inset = ui.px(6 if phase.states[k] == Light.RED else 2)  # so that it reads without colour
                            dpg.draw_rectangle(
                                (left, inset), (right, ui.px(_ROW_PX) - inset), color=colour, fill=colour
                            )
                        if start_s is not None:
                            x = 1 + (ends[-1] - 2) * (start_s % table.cycle_s) / table.cycle_s
                            dpg.draw_line((x, 0), (x, ui.px(_ROW_PX)), color=ui.style.colours["text"], thickness=2)
        dpg.bind_item_theme(rows, self._tight)
        dpg.add_spacer(height=ui.px(2))

    def _build_table(self, shown: ShownJunction) -> None:
        ui, px, table = self._ui, self._ui.px, shown.table
        height = px(_PHASE_PX) * (len(table.phases) + 1) + px(16)
        with dpg.child_window(
            height=height, border=False, horizontal_scrollbar=True, no_scroll_with_mouse=True
        ) as grid:
            with dpg.group(horizontal=True):
                dpg.add_spacer(width=px(_SECONDS_PX))
                for k, row in enumerate(table.rows):
                    head = dpg.add_button(label=str(k + 1), width=px(_CELL_PX))
                    dpg.bind_item_theme(head, ui.style.caption)
                    ui.name(f"column {k + 1}", head, _row_name(row))
            for number in range(len(table.phases)):
                with dpg.group(horizontal=True):
                    self._build_phase(table, number, shown.conflicting(number))
        dpg.bind_item_theme(grid, self._tight)

    def _build_phase(self, table: PhaseTable, number: int, conflicting: set[int]) -> None:
        ui, phase, name = self._ui, table.phases[number], f"phase {number + 1}"

        def lasts(seconds: float) -> None:
            changed = table.with_phases(number, replace(phase, seconds=max(round(seconds, 1), DT_S)))
            self._store("Change phase", changed, name)

        ui.fields(name, (phase.seconds,), lasts, "%.4g s", 0.1, _SECONDS_PX, constant=True, share=0)
        for k, (row, light) in enumerate(zip(table.rows, phase.states, strict=True)):
            following = Light.RED if row.for_walkers and light == Light.GREEN else _NEXT.get(light, Light.RED)
            change = partial(self._store, "Change light", table.with_state(number, k, following))
            tip = f"{_row_name(row)}: {LIGHT.write(light)}" + ", which conflicts with another" * (k in conflicting)
            cell = ui.button(
                "!" if k in conflicting else _LETTERS[light], change, tip, _CELL_PX, f"{name} light {k + 1}"
            )
            dpg.bind_item_theme(cell, self._themes[light])
        add = partial(self._store, "Add phase", table.with_phases(number, phase, replace(phase, seconds=_NEW_PHASE_S)))
        ui.button("+", add, width=_CELL_PX, name=f"{name} add", enabled=len(table.phases) < MAX_PHASES)
        remove = partial(self._store, "Remove phase", table.with_phases(number))
        ui.button("×", remove, width=_CELL_PX, name=f"{name} remove", enabled=len(table.phases) > 1)

    def _store(self, label: str, table: PhaseTable, gesture: object = None) -> None:
        s = self._session
        if shown := s.selection.junction():
            signals = table.as_signals(shown.timing.start_s)
            s.editing.commit(
                label, map_edits.with_junction(s.editing.document.scenario, shown.timing, signals), gesture
            )

    def _start_at(self, start_s: float | None) -> None:
        s = self._session
        if start_s is not None and s.selection.light and (shown := s.selection.junction()):
            start_s = start_s if isinstance(start_s, Expression) else round(min(max(start_s, 0), LONGEST_CYCLE_S), 1)
            changed = map_edits.with_start(s.editing.document.scenario, shown.timing, s.selection.light, start_s)
            s.editing.commit("Change cycle start", changed, "cycle start")


def _place_of(row: Row) -> LightPlace:
    return LightPlace(row.at, AgentType.PEDESTRIAN if row.for_walkers else None, row.turn)


def _row_name(row: Row) -> str:
    return (f"{row.name.removesuffix(' approach')}, {row.turn}" if row.turn else row.name).capitalize()


def _green_begins_s(table: PhaseTable, row: int) -> float | None:
    greens = [phase.states[row] == Light.GREEN for phase in table.phases]
    begins = (k for k, green in enumerate(greens) if green and (all(greens) or not greens[k - 1]))
    return next((round(sum(phase.seconds for phase in table.phases[:k]), 1) for k in begins), None)


def _cell_theme(colour: tuple[int, ...]) -> Item:
    with dpg.theme() as theme, dpg.theme_component(dpg.mvAll):
        for use in (dpg.mvThemeCol_Button, dpg.mvThemeCol_ButtonHovered, dpg.mvThemeCol_ButtonActive):
            dpg.add_theme_color(use, colour)
        dpg.add_theme_color(dpg.mvThemeCol_Text, _ON_COLOUR)
    return theme

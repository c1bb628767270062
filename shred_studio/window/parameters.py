"""The list of the scenario's named parameters."""

import textwrap
from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scenario.ranges import Range
from shred_studio.editor import parameter_edits
from shred_studio.editor.session import Session
from shred_studio.window.widgets import FieldSection, Widgets, range_between

_ADD_TIP = "Add a number that each rollout draws between two ends. Type $name, or a sum with it, into any field."
_NAME_PX, _ENDS_PX, _REMOVE_PX = 93, 73, 17
_DRAWN_COLUMNS = 31


class ParameterList:
    def __init__(self, session: Session, ui: Widgets) -> None:
        self._session, self._editing, self._ui = session, session.editing, ui
        self._compact = ui.style.theme({}, FramePadding=(4, 4))
        self._section = FieldSection(ui, lambda: list(self._editing.scenario.parameters.items()), self._build)
        self._drawn = ui.name("drawn parameters", ui.note())

    def refresh(self) -> None:
        self._section.refresh()
        r, lead = self._session.results.rollouts, self._session.playback.lead
        varying = [name for name, ends in self._editing.scenario.parameters.items() if ends.low < ends.high]
        drawn = [
            f"{name}\N{NO-BREAK SPACE}{r.parameters[name][lead]:.4g}" for name in varying if r and name in r.parameters
        ]
        whose = "The replay" if self._session.results.replay else f"Rollout {lead + 1}"
        text = textwrap.fill(
            f"{whose} drew {', '.join(drawn)}", _DRAWN_COLUMNS
        )  # Dear ImGui would break at a decimal point
        dpg.configure_item(self._drawn, default_value=text, show=bool(drawn))

    def _build(self) -> None:
        ui = self._ui
        with ui.heading_row("Parameters"):
            ui.icon_button("plus", self._add, _ADD_TIP, "Add parameter")
        for k, (name, ends) in enumerate(self._editing.scenario.parameters.items()):
            with dpg.group(horizontal=True, horizontal_spacing=ui.px(3)) as row:
                dpg.bind_item_theme(ui.styled(row, "small"), self._compact)
                ui.line(f"parameter {k} name", name, partial(self._rename, name), _NAME_PX, f"Write ${name} for it.")
                ui.stretch.add(ui.named[f"parameter {k} name"], 0.5)
                change = partial(self._change, name, ends)
                step = max(abs(ends.low), abs(ends.high), 1.0) / 200
                ui.fields(
                    f"parameter {k}", (ends.low, ends.high), change, "%.4g", step, _ENDS_PX, constant=True, share=0.5
                )
                tip = "Remove it. Where it stands, the middle of its range stays."
                ui.icon_button("x", partial(self._remove, name), tip, f"parameter {k} remove", _REMOVE_PX)

    def _add(self) -> None:
        self._editing.commit("Add parameter", parameter_edits.add_parameter(self._editing.scenario))

    def _rename(self, old: str, typed: str) -> None:
        renamed = parameter_edits.rename_parameter(self._editing.scenario, old, typed.strip().removeprefix("$"))
        self._editing.commit("Rename parameter", renamed)

    def _change(self, name: str, shown: Range, low: float, high: float) -> None:
        changed = parameter_edits.set_parameter(self._editing.scenario, name, range_between(low, high, shown))
        self._editing.commit(f"Change {name}", changed, ("parameter", name))

    def _remove(self, name: str) -> None:
        self._editing.commit(f"Remove {name}", parameter_edits.remove_parameter(self._editing.scenario, name))

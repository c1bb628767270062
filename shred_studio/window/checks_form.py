"""The list of the scenario's checks."""

from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scenario.checks import Checks
from shred_sim.scenario.keys import key_schemas
from shred_studio.editor import check_edits
from shred_studio.editor.check_edits import CHECK_NAMES, label_of, limit_format
from shred_studio.editor.editing import Editing
from shred_studio.window.widgets import FieldSection, Widgets

_LABEL_PX, _LIMIT_PX, _REMOVE_PX = 160, 127, 20


class CheckList:
    def __init__(self, editing: Editing, ui: Widgets) -> None:
        self._editing, self._ui = editing, ui
        self.refresh = FieldSection(ui, lambda: editing.document.scenario.checks, self._build).refresh

    def _build(self) -> None:
        ui, limits = self._ui, self._editing.document.scenario.checks.limits
        ui.heading("Checks of the ego")
        for check, limit in limits.items():
            with ui.row(label_of(check), f"{check}: {key_schemas(Checks)[check]['description']}", indent=_LABEL_PX):
                if form := limit_format(check):
                    step, change = max(limit, 4) / 200, partial(self._change, check)
                    ui.fields(f"check {check}", (limit,), change, form, step, _LIMIT_PX, constant=True)
                else:
                    ui.stretch.add(dpg.add_spacer(width=ui.px(_LIMIT_PX)))
                ui.icon_button("x", partial(self._remove, check), "Remove it.", f"check {check} remove", _REMOVE_PX)
        if not limits:
            ui.text("There are none, so a collision counts as a failure.", "faint")
        if others := {label_of(check): check for check in CHECK_NAMES if check not in limits}:
            ui.menu("Add a check", others, self._add)

    def _add(self, check: str) -> None:
        self._editing.commit("Add check", check_edits.add_check(self._editing.document.scenario, check))

    def _change(self, check: str, limit: float) -> None:
        changed = check_edits.set_limit(self._editing.document.scenario, check, limit)
        self._editing.commit("Change check", changed, ("check", check))

    def _remove(self, check: str) -> None:
        self._editing.commit("Remove check", check_edits.remove_check(self._editing.document.scenario, check))

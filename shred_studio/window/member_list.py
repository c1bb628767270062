"""The list of what the scenario holds."""

from functools import partial

from shred_sim.scene.model import AgentType
from shred_studio.editor import contents
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.render.theme import THEMES
from shred_studio.window.list_rows import ListRows
from shred_studio.window.widgets import Section, Widgets

TYPE_ICONS = {AgentType.VEHICLE: "car", AgentType.PEDESTRIAN: "walk", AgentType.CYCLIST: "bike", AgentType.OTHER: "box"}
_KIND_ICONS = {"zone": "square-dashed", "flow": "login-2"}


class MemberList(Section):
    def __init__(self, session: Session, tools: Toolbox, ui: Widgets, rows: ListRows) -> None:
        self._session, self._tools, self._ui, self._rows = session, tools, ui, rows
        super().__init__(lambda: (self._contents(), session.selection.name, rows.width), self._build_list)

    def _contents(self) -> tuple[list[contents.Row], list[str], list[str]]:
        scenario, results = self._session.editing.scenario, self._session.results
        labels = {label for label, _ in self._session.editing.document.scene.edit_remarks}
        return (
            contents.rows(scenario, results),
            contents.unauthored(scenario, results),
            contents.loose_warnings(scenario, results, labels),
        )

    def _build_list(self) -> None:
        s, ui, (rows, unauthored, warnings) = self._session, self._ui, self._contents()
        ui.heading("In this scenario")
        for k, line in enumerate(warnings):
            ui.name(f"warning {k}", ui.note(f"• {line}", "warning"))
        for row in rows:
            colour = ui.style.colours["faint"] if row.kind == "zone" else THEMES[s.preferences.theme].of(row.type)
            icon, chosen = _KIND_ICONS.get(row.kind, TYPE_ICONS[row.type]), row.name == s.selection.name
            self._rows.add(row.name, row.name, icon, chosen, partial(self._select, row), colour, row.badge)
            self._rows.note(row.name, row.note, "warning" if row.warns else "faint")
        if not (rows or unauthored or s.editing.scenario.map_edits or s.editing.scenario.signals):
            ui.name("nothing yet", ui.note("Nobody yet. Take the brush (B), and paint over a lane or a pavement."))
        if unauthored and rows:
            ui.heading("Other traffic")
        for k, line in enumerate(unauthored):
            ui.name(f"unauthored {k}", ui.text(line, "faint"))

    def _select(self, row: contents.Row, wanted: bool) -> None:
        self._session.selection.select(row.name if wanted else None)
        if wanted and row.kind != "zone":
            self._tools.palette.type = row.type

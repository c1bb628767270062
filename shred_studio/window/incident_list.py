"""The fan-out's incidents, a kind at a time. A click on one shows its moment."""

from collections import Counter
from functools import partial

import dearpygui.dearpygui as dpg

from shred_learn.evaluation.incidents import KINDS, Incident
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S
from shred_studio.editor.session import Session
from shred_studio.editor.wording import counted, parties_text
from shred_studio.window.widgets import Item, Section, Widgets

_MOST_LISTED, _ROLLOUT_PX, _TIME_PX = 100, 54, 46
_LEAST_HEIGHT_PX, _REST_OF_WINDOW_PX = 126, 720
_KINDS = dict(zip(KINDS, ("Collisions", "Off-road", "Red lights", "Near misses"), strict=True))


class IncidentList:
    def __init__(self, session: Session, ui: Widgets) -> None:
        self._session, self._ui = session, ui
        self._wanted_kind = KINDS[0]
        self._rows: list[Item] = []
        self._tight = ui.style.theme({"accent": "Header"}, CellPadding=(3, 2), FramePadding=(0, 0))
        self.section = Section(self._key, self._build)

    @property
    def _incidents(self) -> tuple[Incident, ...] | None:
        return self._session.results.incidents_of(self._session.results.whole)

    @property
    def _height(self) -> int:
        return max(
            self._ui.px(_LEAST_HEIGHT_PX), int(dpg.get_viewport_client_height()) - self._ui.px(_REST_OF_WINDOW_PX)
        )

    def _key(self) -> object:
        return self._session.results.whole, self._incidents, self._wanted_kind, self._height

    def _build(self) -> None:
        ui, r, incidents = self._ui, self._session.results.whole, self._incidents
        counts = Counter(incident.kind for incident in incidents or ())
        kind = self._wanted_kind if counts[self._wanted_kind] else next(iter(counts), "")
        with ui.heading_row("Incidents"):
            if counts:
                kinds = {f"{_KINDS[name]}: {count:,}": name for name, count in counts.items()}
                ui.combo("Kind of incident", kinds, kind, partial(setattr, self, "_wanted_kind"))
            elif r and incidents is not None:
                ui.text(f"none in {counted(len(r.valid), 'rollout')}", "faint")
        if r is None or not counts:
            return
        listed, self._rows = [incident for incident in incidents or () if incident.kind == kind], []
        with dpg.table(height=self._height, scrollY=True, freeze_rows=1, row_background=True) as table:
            for label, width in (("Rollout", _ROLLOUT_PX), ("At", _TIME_PX)):
                dpg.add_table_column(label=label, width_fixed=True, init_width_or_weight=ui.px(width))
            dpg.add_table_column(label="Who" + f", in the first {_MOST_LISTED}" * (len(listed) > _MOST_LISTED))
            for incident in listed[:_MOST_LISTED]:
                self._add_row(incident, r)
        dpg.bind_item_theme(table, self._tight)

    def _add_row(self, incident: Incident, r: Rollouts) -> None:
        def show(_: bool) -> None:
            for row in self._rows:
                dpg.set_value(row, row == item)
            self._session.jump_to(incident, r)

        with dpg.table_row():
            item = dpg.add_selectable(label=str(incident.rollout + 1), span_columns=True, callback=show)
            self._rows.append(self._ui.name(f"incident {len(self._rows)}", item))
            self._ui.text(f"{incident.step * DT_S:.1f} s", wrap=False)
            self._ui.text(parties_text(incident, r))

"""The selection's manoeuvres, each with a bar for its share of the rollouts."""

import dearpygui.dearpygui as dpg

from shred_learn.evaluation.manoeuvres import Manoeuvres
from shred_studio.editor.figures import Figure
from shred_studio.editor.session import Session
from shred_studio.editor.wording import agent_name, fitted
from shred_studio.render.theme import THEMES
from shred_studio.window.widgets import Section, Widgets

_ROWS_SHOWN, _ROW_PX, _TITLE_PX = 4, 21, 200
_NAME_PX, _BAR_PX, _COUNT_PX, _BAR_HEIGHT_PX = 178, 64, 24, 9


class ManoeuvreList:
    def __init__(self, session: Session, ui: Widgets) -> None:
        self._session, self._ui = session, ui
        self._tight = ui.style.theme({"accent": "Header"}, CellPadding=(2, 2), FramePadding=(0, 0))
        self.section = Section(self._key, self._build)

    def _key(self) -> object:
        tracks = self._session.timeline.tracks
        shown = tracks.manoeuvres, tracks.compared_manoeuvres
        return shown, tracks.question.subject, self._session.selection.manoeuvre

    def _build(self) -> None:
        ui, tracks = self._ui, self._session.timeline.tracks
        r, row, found = tracks.question.rollouts, tracks.question.row, tracks.manoeuvres
        with ui.heading_row("Manoeuvres"):
            if r and row is not None:
                ui.text(fitted(f"of {agent_name(r, row)}", ui.px(_TITLE_PX), ui.text_width), "faint", wrap=False)
        with dpg.child_window(height=_ROWS_SHOWN * ui.px(_ROW_PX) + 2, border=False):
            if found is None or r is None or row is None:
                ui.text("Click an agent to see what it does.", "faint")
                return
            colour = THEMES[self._session.preferences.theme].of(r.type[row])
            now, before = _counts(found), _counts(tracks.compared_manoeuvres)
            comparable = sum(before.values()) == sum(now.values())
            with dpg.table(header_row=False) as table:
                for width in (_NAME_PX, _BAR_PX, _COUNT_PX):
                    dpg.add_table_column(width_fixed=True, init_width_or_weight=ui.px(width))
                dpg.add_table_column()
                for name, count in now.items():
                    with dpg.table_row():
                        self._name(r.source_id[row], name, name == found.logged, count > 0)
                        self._bar(count / max(sum(now.values()), 1), colour)
                        ui.text(str(count), wrap=False)
                        was = Figure(before.get(name, 0)) if comparable else None
                        ui.text(Figure(count, decimals=0).change_text(was), "faint", wrap=False)
            dpg.bind_item_theme(table, self._tight)

    def _name(self, source_id: str, name: str, is_logged: bool, is_played: bool) -> None:
        ui, selection = self._ui, self._session.selection
        label = ui.shortened(name + ", as logged" * is_logged, ui.px(_NAME_PX))
        if not is_played:
            ui.name(f"manoeuvre {name}", ui.text(label, "faint", wrap=False), "No rollout does what the log does.")
            return
        item = dpg.add_selectable(
            label=label,
            span_columns=True,
            default_value=(selection.isolated, selection.manoeuvre) == (source_id, name),
            callback=lambda _: selection.toggle_manoeuvre(source_id, name),
        )
        ui.name(f"manoeuvre {name}", item, "Click to bring these out on the map.")

    def _bar(self, share: float, colour: tuple[int, ...]) -> None:
        px = self._ui.px
        top, bottom = px(4), px(4 + _BAR_HEIGHT_PX)
        with dpg.drawlist(px(_BAR_PX), bottom):
            for width, fill in ((px(_BAR_PX), self._ui.style.colours["field"]), (px(_BAR_PX * share), colour)):
                dpg.draw_rectangle(
                    (0, top), (width, bottom), color=(0, 0, 0, 0), fill=fill, rounding=px(2), show=width > 0
                )


def _counts(found: Manoeuvres | None) -> dict[str, int]:
    """The log's is among the rows that need no scrolling, even if no rollout has it."""
    counts = {group.name: len(group.rollouts) for group in found.groups} if found else {}
    names = [*list(counts)[: _ROWS_SHOWN - 1], found.logged if found else None, *counts]
    return {name: counts.get(name, 0) for name in names if name}

"""The Actions tab: what the selected agent or region does and when, as a list. One action at a time is open."""

from functools import partial

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.action_reports import ActionReport, by_action, summary
from shred_sim.scenario.actions.references import actions_of
from shred_sim.scenario.actions.wording import worded
from shred_studio.editor.action_edits import Actor, Suggestions, swapped, with_action
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.editor.wording import counted, with_kmh
from shred_studio.window.action_form import DEEDS, ActionForm
from shred_studio.window.widgets import FieldSection, Item, Widgets

_MOST_LISTED = 100
_NAME_PX, _NUMBER_PX = 220, 26


class ActionsTab:
    def __init__(self, session: Session, tools: Toolbox, ui: Widgets) -> None:
        self._session, self._tools, self._ui = session, tools, ui
        self._outcomes: dict[tuple[str, int], Item] = {}  # by owner and number
        self._told: object = None
        self._section = FieldSection(ui, self._key, self._build)

    def refresh(self) -> None:
        """Outcomes change without a rebuild, which would close a drop-down list."""
        self._section.refresh()
        r = self._session.results.fan if self._session.dispatcher.fanned else None
        if self._told == (r, self._outcomes):
            return
        self._told, reports = (r, dict(self._outcomes)), by_action(r.actions) if r else {}
        for key, item in self._outcomes.items():
            text, tone = _outcome(reports[key]) if key in reports else ("not played" if r else "…", "faint")
            dpg.configure_item(item, default_value=text, color=self._ui.style.colours[tone])

    def _key(self) -> object:
        s = self._session
        return s.editing.document.scenario, s.selection.actor(), s.selection.action

    def _build(self) -> None:
        s, ui, actor = self._session, self._ui, self._session.selection.actor()
        self._outcomes = {}
        if actor is None:
            return self._build_overview()
        ui.heading(f"What {ui.shortened(actor.name, ui.px(_NAME_PX), 'bold')} does")
        ui.note("In order, each once." if actor.actions else "Nothing but what its driver decides, so far.")
        for index, action in enumerate(actor.actions):
            opened = index == s.selection.action
            self._build_line(actor.name, index, worded(action), opened)
            if opened:
                ActionForm(s, self._tools, ui, index).build()
                self._build_buttons(actor, index)
        dpg.add_spacer(height=ui.px(2))
        ui.menu("Add an action", DEEDS, self._add)

    def _build_overview(self) -> None:
        ui, owner = self._ui, None
        ui.heading("Actions")
        ui.text("Select an agent or a region to say what it does, and when.", "faint")
        for owned in list(actions_of(self._session.editing.document.scenario))[:_MOST_LISTED]:
            if owned.owner is not owner:
                ui.text((owner := owned.owner).name, "bright")
            self._build_line(owned.owner.name, owned.number - 1, worded(owned.action), False)

    def _build_line(self, owner: str, index: int, text: str, opened: bool) -> None:
        ui = self._ui
        with dpg.group(horizontal=True):
            toggle = partial(self._open, owner, None if opened else index)
            tip = "Close it." if opened else "Edit it."
            ui.mark(ui.button(str(index + 1), toggle, tip, _NUMBER_PX, f"action {index + 1}"), opened)
            with dpg.group():
                ui.name(f"action {index + 1} text", ui.text(with_kmh(text)))
                line = ui.styled(dpg.add_text(), "small")  # only one, so that nothing under it jumps
                outcome = ui.name(f"action {index + 1} outcome", line)
        self._outcomes[owner, index + 1] = outcome

    def _build_buttons(self, actor: Actor, index: int) -> None:
        ui, last = self._ui, len(actor.actions) - 1
        with dpg.group(horizontal=True):
            ui.button(
                "Earlier", partial(self._move, index, index - 1), "Up the list.", icon="chevron-up", enabled=index > 0
            )
            ui.button(
                "Later",
                partial(self._move, index, index + 1),
                "Down the list.",
                icon="chevron-down",
                enabled=index < last,
            )
            ui.button("Delete", partial(self._delete, index), name="Delete action", icon="trash")
        dpg.add_separator()

    def _open(self, owner: str, index: int | None) -> None:
        selection = self._session.selection
        if selection.name != owner:
            selection.select(owner)
        selection.action = index

    def _add(self, kind: str) -> None:
        selection = self._session.selection
        if actor := selection.actor():
            action, index = Suggestions(self._session, actor).action(kind, None), len(actor.actions)
            selection.change("Add action", actions=with_action(actor, index, action).actions)
            selection.action = index

    def _move(self, index: int, to: int) -> None:
        selection = self._session.selection
        if actor := selection.actor():
            selection.change("Reorder actions", actions=swapped(actor, index, to).actions)
            selection.action = to

    def _delete(self, index: int) -> None:
        selection = self._session.selection
        if actor := selection.actor():
            selection.change("Delete action", actions=with_action(actor, index, None).actions)
            selection.action = None


def _outcome(reports: list[ActionReport]) -> tuple[str, str]:
    """How often and when it fired, and in which tone that is said."""
    fired = ~np.isnan(np.concatenate([report.fired_s[report.present] for report in reports]))
    if failures := sum(int(report.failed.sum()) for report in reports):
        return f"failed {counted(failures, 'time')} of {len(fired)}; see the warning", "warning"
    always = f", all {len(fired)} times" * bool(fired.all() and len(fired) > 1)
    return summary(reports) + always, "faint" if fired.any() else "warning"

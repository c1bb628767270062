"""The Test tab: the scenario's checks, and sweeps and searches against them."""

from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg

from shred_learn.experiments.failures import Failure
from shred_learn.experiments.results import Search
from shred_learn.experiments.search_space import STARTS, STYLES
from shred_studio.commands import from_here
from shred_studio.editor.check_edits import label_of
from shred_studio.editor.results import Study, StudyKind
from shred_studio.editor.session import Session
from shred_studio.editor.studies import MOST_VALUES, Axis
from shred_studio.editor.wording import count_form, counted, speed_text
from shred_studio.window.checks_form import CheckList
from shred_studio.window.widgets import FIELDS_PX, FieldSection, Section, Widgets

_KINDS: dict[StudyKind, str] = {
    "sweep": "Play a grid over one or two parameters.",
    "search": "Look for failures, guided by how near each rollout comes to one.",
}
_KIND_ICONS = {"sweep": "layout-grid", "search": "search"}
_VARIED = {STYLES: "From cautious to reckless.", STARTS: "Their places and speeds, within plausible bounds."}
_MOST_FAILURES, _MOST_WARNINGS = 50, 4
_KIND_PX, _RANK_PX, _FAILURE_PX = 153, 28, 216


class StudyTab:
    def __init__(self, session: Session, ui: Widgets, save_failure: Callable[[Study, int], None]) -> None:
        self._session, self._studies, self._ui, self._save_failure = session, session.studies, ui, save_failure
        checks = CheckList(session.editing, ui)
        dpg.add_spacer(height=ui.px(6))
        with dpg.group(horizontal=True):
            self._kinds = {
                kind: ui.stretch.add(
                    ui.button(kind.capitalize(), partial(self._turn_to, kind), tip, _KIND_PX, icon=_KIND_ICONS[kind]),
                    0.5,
                )
                for kind, tip in _KINDS.items()
            }
        form = FieldSection(ui, self._form_key, self._build_form)
        with dpg.group(horizontal=True):
            self._run = ui.button("Start", self._start_or_cancel, "", 106, "Start study", primary=True)
            self._bar = dpg.add_progress_bar(width=-1)
        outcome = Section(self._outcome_key, self._build_outcome)
        with dpg.group() as self._terminal:
            ui.heading("The same from a terminal")
            self._command = ui.name("study command", ui.note())
            ui.button("Copy command", self._copy, "With its paths in full.", name="Copy study command", icon="copy")
        self._parts = checks, form, outcome

    @property
    def _study(self) -> Study | None:
        return self._session.results.studies.get(self._studies.kind)

    @property
    def _is_running(self) -> bool:
        return self._study is not None and self._study.state == "running"

    def refresh(self) -> None:
        if not dpg.get_value(self._ui.named["tab Test"]):
            return
        studies, study, other_runs = self._studies, self._study, self._session.results.running is not None
        for kind, button in self._kinds.items():
            self._ui.mark(button, kind == studies.kind)
        for part in self._parts:
            part.refresh()
        possible = studies.kind == "search" or bool(studies.axes)
        label, enabled = ("Cancel", True) if self._is_running else ("Start", possible and not other_runs)
        dpg.configure_item(self._run, label=label, enabled=enabled)
        share, overlay = 0.0, counted(studies.total, "rollout") * possible or " "
        if study and self._is_running:
            share, overlay = study.played / study.total, f"{study.played:,} of {study.total:,}"
        dpg.configure_item(self._bar, default_value=share, overlay=overlay)
        dpg.configure_item(self._terminal, show=possible)
        if possible and not self._ui.editing():
            dpg.set_value(self._command, from_here(studies.command(self._session.tables.swept_figure)))

    def _turn_to(self, kind: StudyKind) -> None:
        self._studies.kind = kind
        if self._study:
            self._session.tables.show(kind)

    def _start_or_cancel(self) -> None:
        if self._is_running:
            return self._session.dispatcher.cancel_study()
        self._studies.start()
        self._session.tables.show(self._studies.kind)

    def _copy(self) -> None:
        dpg.set_clipboard_text(self._studies.command(self._session.tables.swept_figure))
        self._studies.write_copy()  # the command names it, so it must exist

    def _form_key(self) -> object:
        studies = self._studies
        return studies.kind, studies.axes, list(self._session.editing.scenario.parameters), studies.search_seed

    def _build_form(self) -> None:
        if self._studies.kind == "search":
            self._build_search()
        elif self._studies.axes:
            self._build_sweep(self._studies.axes)
        else:
            self._ui.text("A sweep needs a parameter. Add one at the left, and type its $name into a field.", "faint")

    def _build_sweep(self, axes: list[Axis]) -> None:
        ui, studies = self._ui, self._studies
        names: dict[str, str | None] = {name: name for name in self._session.editing.document.scenario.parameters}
        tip = "The parameters that are not swept are drawn as in a fan-out, alike at every point."
        ui.choice("Over", names, axes[0].name, partial(studies.choose, 0), tip)
        self._build_axis("first", axes[0])
        if others := {name: name for name in names if name != axes[0].name}:
            second = axes[1].name if axes[1:] else None
            ui.choice("And over", {"Nothing else": None} | others, second, partial(studies.choose, 1), tip)
        for axis in axes[1:]:
            self._build_axis("second", axis)
        tip = "Rollouts at each point of the grid."
        ui.numbers(
            "At each point",
            (studies.rollouts,),
            studies.set_rollouts,
            tip,
            count_form(studies.rollouts, "rollout"),
            constant=True,
        )

    def _build_axis(self, place: str, axis: Axis) -> None:
        ui, step = self._ui, max(abs(axis.low), abs(axis.high), 1.0) / 200
        ui.captions(("from", "to", "count"), FIELDS_PX, 112)
        with ui.row("Values", f"Evenly spaced, and up to {MOST_VALUES} of them."):
            change, values = partial(self._studies.set_axis, axis.name), (axis.low, axis.high, axis.count)
            ui.fields(f"{place} axis", values, change, "%.4g", step, FIELDS_PX, constant=True)

    def _build_search(self) -> None:
        ui, studies = self._ui, self._studies
        tip = "The search plays no more than this."
        ui.numbers(
            "Budget",
            (studies.budget,),
            studies.set_budget,
            tip,
            count_form(studies.budget, "rollout"),
            2,
            constant=True,
        )
        tip = "Another seed searches another way."
        ui.numbers("Search seed", (studies.search_seed,), studies.set_seed, tip, "%.0f", constant=True)
        with ui.row("Vary others'", "Besides the parameters and the seed."):
            for word, tip in _VARIED.items():
                ui.check(word.capitalize(), word in studies.vary, partial(studies.set_varied, word), tip)

    def _outcome_key(self) -> object:
        study, replay = self._study, self._session.results.replay
        return study and (study, study.found, study.state, self._session.tables.outdated(study), replay)

    def _build_outcome(self) -> None:
        ui, study = self._ui, self._study
        if study is None:
            return
        if outdated := self._session.tables.outdated(study):
            ui.name("study outdated", ui.text(f"{outdated} since this {self._studies.kind}.", "warning"))
        if study.error:
            ui.name("study error", ui.text(study.error, "error"))
        failures = study.found.failures if isinstance(study.found, Search) else []
        if study.state != "running" or failures:
            ui.name("study state", ui.text(study.summary))
        for warning in list(study.found.warnings if study.found else ())[:_MOST_WARNINGS]:
            ui.text(f"• {warning}", "warning")
        for rank, failure in enumerate(failures[:_MOST_FAILURES], 1):
            self._build_failure(study, rank, failure)
        if len(failures) > _MOST_FAILURES:
            ui.text(f"And {len(failures) - _MOST_FAILURES} milder ones, which the table has.", "faint")

    def _build_failure(self, study: Study, rank: int, failure: Failure) -> None:
        ui, replay = self._ui, self._session.results.replay
        what = "Fails " + ", ".join(label_of(check).lower() for check in failure.checks)
        about = f"{failure.rollouts:,} rollout" + "s" * (failure.rollouts > 1)
        if failure.at_fault is not None:
            what = f"Collides with {failure.collided_with} at {speed_text(failure.impact_speed_mps or 0.0)}"
            about = f"The ego's fault, {about}" if failure.at_fault else f"Not the ego's fault, {about}"
        with dpg.group(horizontal=True, xoffset=ui.px(_RANK_PX + _FAILURE_PX + 10)):
            with dpg.group(horizontal=True):
                play, tip = partial(self._play, study, failure.row), f"Replay it: rollout {failure.row + 1}."
                button = ui.button(str(rank), play, tip, _RANK_PX, f"failure {rank}")
                ui.mark(button, replay is not None and (replay.study, replay.row) == (study, failure.row))
                with dpg.group():
                    ui.name(f"failure {rank} text", dpg.add_text(what, wrap=ui.px(_FAILURE_PX)))
                    dpg.add_text(about, color=ui.style.colours["warning" if failure.at_fault else "faint"])
            with dpg.group():
                save, tip = partial(self._save_failure, study, failure.row), "As a scenario that plays this rollout."
                ui.button("Save…", save, tip, name=f"save failure {rank}")

    def _play(self, study: Study, row: int) -> None:
        self._session.tables.show("search")
        self._session.replays.play_trial(study, row)

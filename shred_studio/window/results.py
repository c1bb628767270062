"""The Results tab: what to play, the selection's manoeuvres, figures with their changes, and incidents."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import dearpygui.dearpygui as dpg

from shred_learn.baselines import BASELINES
from shred_learn.policy.card import PAPER_SMALL
from shred_sim.scene.model import DT_S
from shred_studio.editor.figures import Figure
from shred_studio.editor.options import MOST_ROLLOUTS
from shred_studio.editor.session import Session
from shred_studio.editor.wording import kmh_text, with_kmh
from shred_studio.window.incident_list import IncidentList
from shred_studio.window.manoeuvre_list import ManoeuvreList
from shred_studio.window.map_bar import PIN_TIP
from shred_studio.window.widgets import FieldSection, Section, Widgets

_CHOOSE = "Choose a file…"
_FIGURE_PX, _CHANGE_PX = 122, 54
_MEANINGS = {
    "ADE": "Average displacement error: how far from the log the agents are, over all rollouts.",
    "minADE": "The same, for the rollout that is nearest to the log.",
    "WOSAC realism": "The 2024 meta-metric of the Waymo Open Sim Agents Challenge, from 0 to 1.",
}


class Results:
    """What a click changes comes last or keeps its height, so that nothing moves from under the pointer."""

    def __init__(self, session: Session, ui: Widgets, choose_policy: Callable[[], None]) -> None:
        s, self._session, self._ui, self._choose_policy = session, session, ui, choose_policy
        options, results = s.options, s.results
        self._tight = ui.style.theme({}, CellPadding=(2, 1), FramePadding=(0, 0))
        dpg.add_spacer(height=ui.px(1))
        self._sections = [
            Section(lambda: options.policy, self._build_policy),
            FieldSection(ui, lambda: (options.count, options.seconds), self._build_extent),
        ]
        with dpg.group(horizontal=True):
            vary, automatic = (partial(setattr, options, name) for name in ("vary_start", "automatic"))
            ui.check("Vary the start", options.vary_start, vary, "Spawn anew for each rollout.")
            ui.check("After each edit", options.automatic, automatic, "Otherwise press F5.")
        self._sections += [
            ManoeuvreList(s, ui).section,
            Section(lambda: (results.last_judged, results.pinned, results.compared), self._build_figures),
            IncidentList(s, ui).section,
            Section(self._readings, self._build_readings),
        ]

    def refresh(self) -> None:
        for section in self._sections:
            section.refresh()

    def _build_policy(self) -> None:
        options, policy = self._session.options, self._session.options.policy
        choices: dict[str, str | None] = {"Bundled policy": None, PAPER_SMALL: PAPER_SMALL}
        choices |= {f"{name} (baseline)": name for name in BASELINES}
        if policy and policy not in choices.values():
            choices["…" + policy[-28:]] = policy
        self._ui.choice(
            "Policy",
            choices | {_CHOOSE: _CHOOSE},
            policy,
            lambda name: self._choose_policy() if name == _CHOOSE else options.use_policy(name),
        )

    def _build_extent(self) -> None:
        editing, options, ui = self._session.editing, self._session.options, self._ui

        def store_count(count: float) -> None:
            changed = replace(editing.document.scenario, rollouts=min(max(round(count), 1), MOST_ROLLOUTS))
            editing.commit("Change rollouts", changed, "Change rollouts")

        def store_length(seconds: float) -> None:
            changed = replace(editing.document.scenario, seconds=max(round(seconds, 1), DT_S))
            editing.commit("Change length", changed, "Change length")

        tip = f"1 to {MOST_ROLLOUTS}, saved with the scenario."
        ui.numbers("Rollouts", (options.count,), store_count, tip, "%.0f", constant=True)
        ui.numbers("Length", (options.seconds,), store_length, "Saved with the scenario.", "%.4g s", constant=True)

    def _readings(self) -> dict[str, str]:
        sight, step = self._session.visible_sight(), self._session.playback.step
        return sight.readings[min(step, len(sight.readings) - 1)] if sight and sight.readings else {}

    def _build_readings(self) -> None:
        if (readings := self._readings()) and (r := self._session.results.rollouts):
            text = with_kmh("; ".join(f"{name.lower()} {value}" for name, value in readings.items()))
            guessed = r.lights_guessed and any("light" in name for name in readings)
            self._ui.heading("What it observes")
            self._ui.name("readings", self._ui.text(text + ". Lights drawn as rings are guesses" * guessed, "faint"))

    def _build_figures(self) -> None:
        s, results, ui, judged = self._session, self._session.results, self._ui, self._session.results.last_judged
        before = results.verdicts.get(results.compared) if results.compared else None
        with ui.heading_row("Figures"):
            if before and before is not judged:
                ui.styled(
                    ui.text(f"and change from the {'pinned' if results.pinned else 'previous'}", "faint"), "small"
                )
            pin = ui.icon_button("pin", s.toggle_pin, "Unpin (Ctrl+P)" if results.pinned else PIN_TIP, "Pin")
            ui.mark(pin, results.pinned is not None)
        if judged is None:
            return
        with dpg.table(header_row=False, pad_outerX=False) as table:
            dpg.add_table_column()
            for width in (_FIGURE_PX, _CHANGE_PX):
                dpg.add_table_column(width_fixed=True, init_width_or_weight=ui.px(width))
            for name, figure in judged.figures.items():
                self._figure_row(name, figure, before.figures.get(name) if before else None)
        dpg.bind_item_theme(table, self._tight)
        if judged.unscored:
            ui.name("unscored", ui.styled(ui.text(f"Not compared with the log: {judged.unscored}.", "faint"), "small"))

    def _figure_row(self, name: str, figure: Figure, before: Figure | None) -> None:
        ui = self._ui
        with dpg.table_row():
            ui.name(f"figure {name} label", ui.text(name, "faint", wrap=False), _MEANINGS.get(name, ""))
            with dpg.group(horizontal=True):
                ui.name(f"figure {name}", ui.text(str(figure), wrap=False))
                if figure.unit == " m/s":
                    ui.text(kmh_text(figure.value), "faint", wrap=False)
            change = ui.text(figure.change_text(before), figure.change_tone(before), wrap=False)
            ui.name(f"change {name}", change, f"It was {before}." if before else "")

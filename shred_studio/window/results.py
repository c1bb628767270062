"""The Results tab: what to play, the chosen agent, comparison and incidents."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg
import numpy as np

from shred_learn.baselines import BASELINES
from shred_learn.evaluation.incidents import began
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S, ROAD_USERS, AgentType
from shred_studio.editor.messages import incident_text
from shred_studio.editor.options import MOST_ROLLOUTS
from shred_studio.editor.session import Session
from shred_studio.render.theme import THEMES
from shred_studio.window.style import line_theme
from shred_studio.window.widgets import Section, Widgets, in_use

_MOST_LISTED = 100
_CHOOSE = "Choose a file…"


class Results:
    def __init__(self, session: Session, ui: Widgets, choose_policy: Callable[[], None]) -> None:
        s, self._session, self._ui, self._choose_policy = session, session, ui, choose_policy
        options, results = s.options, s.results
        ui.heading("Fan-out")
        self._sections = [Section(lambda: options.policy, self._build_policy)]
        ui.numbers(
            "Rollouts",
            (options.count,),
            lambda n: setattr(options, "count", int(np.clip(round(n), 1, MOST_ROLLOUTS))),
            f"1 to {MOST_ROLLOUTS}. It overrides the scenario's, and is not saved.",
            "%.0f",
            constant=True,
        )
        ui.numbers(
            "Length",
            (options.seconds,),
            lambda t: setattr(options, "seconds", float(np.clip(round(t), 1, 120))),
            "1 to 120 seconds. It overrides the scenario's, and is not saved.",
            "%.4g s",
            constant=True,
        )
        with dpg.group(horizontal=True):
            ui.check(
                "Vary the start",
                options.vary_start,
                partial(setattr, options, "vary_start"),
                "Spawn anew for each rollout.",
            )
            ui.check(
                "After each edit", options.automatic, partial(setattr, options, "automatic"), "Otherwise press F5."
            )
        self._sections += [
            Section(lambda: (results.rollouts, s.selection.row, s.playback.rollout), self._build_agent),
            Section(self._readings, self._build_readings),
            Section(
                lambda: (results.fan, results.pinned, results.judged and results.judged.figures),
                self._build_figures,
            ),
            Section(lambda: (results.fan, id(results.judged)), self._build_incidents),
        ]

    def refresh(self) -> None:
        for section in self._sections:
            section.refresh()
        if not in_use():
            dpg.set_value(self._ui.named["Rollouts 0"], self._session.options.count)
            dpg.set_value(self._ui.named["Length 0"], self._session.options.seconds)
        if self._session.selection.row is not None and dpg.does_item_exist(self._ui.named.get("speed cursor", 0)):
            dpg.set_value(self._ui.named["speed cursor"], [[self._session.playback.step * DT_S]])

    def _build_policy(self) -> None:
        options, policy = self._session.options, self._session.options.policy
        choices: dict[str, str | None] = {"Bundled policy": None} | {f"{name} (baseline)": name for name in BASELINES}
        if policy and policy not in BASELINES:
            choices["…" + policy[-28:]] = policy
        self._ui.choice(
            "Policy",
            choices | {_CHOOSE: _CHOOSE},
            policy,
            lambda name: self._choose_policy() if name == _CHOOSE else options.use_policy(name),
        )

    def _build_agent(self) -> None:
        s, ui, r, k = self._session, self._ui, self._session.results.rollouts, self._session.selection.row
        if r is None or k is None or not r.steps:
            return
        ui.heading(f"{AgentType(r.type[k]).label} {r.source_id[k]}")
        theme, log, times = THEMES[s.preferences.theme], s.editing.document.scene.log, np.arange(r.steps + 1) * DT_S
        faint = line_theme((*theme.of(r.type[k]), 110), 1.0)
        with dpg.plot(width=-1, height=ui.px(150), no_menus=True, no_mouse_pos=True, no_inputs=True):
            dpg.add_plot_axis(dpg.mvXAxis, label="s", auto_fit=True)
            with dpg.plot_axis(dpg.mvYAxis, label="m/s") as axis:
                for speed, valid in zip(r.speed[:, k], r.valid[:, k], strict=True):
                    dpg.bind_item_theme(dpg.add_line_series(times[valid].tolist(), speed[valid].tolist()), faint)
                top = float(r.speed[:, k].max())
                if log and r.track[k] >= 0:
                    span = r.track[k], slice(log.current_step, log.current_step + r.steps + 1)
                    logged = np.where(log.valid[span], np.linalg.norm(log.velocity[span], axis=1), np.nan)
                    dpg.bind_item_theme(
                        dpg.add_line_series(times[: len(logged)].tolist(), logged.tolist()), line_theme(theme.ink, 2.0)
                    )
                    top = max(top, float(np.nanmax(logged)))
                dpg.bind_item_theme(
                    ui.name("speed cursor", dpg.add_inf_line_series([0.0])), line_theme(theme.kerb, 1.0)
                )
                dpg.set_axis_limits(axis, 0, 1.1 * top + 0.2)

    def _readings(self) -> dict[str, str]:
        sight, step = self._session.visible_sight(), self._session.playback.step
        return sight.readings[min(step, len(sight.readings) - 1)] if sight and sight.readings else {}

    def _build_readings(self) -> None:
        if readings := self._readings():
            text = "It observes: " + "; ".join(f"{name.lower()} {value}" for name, value in readings.items())
            r = self._session.results.rollouts
            guessed = r is not None and r.lights_guessed and any("light" in name for name in readings)
            self._ui.name("readings", self._ui.text(text + ". Lights drawn as rings are guesses" * guessed, "faint"))

    def _build_figures(self) -> None:
        s, results, ui = self._session, self._session.results, self._ui
        ui.heading("Figures")
        columns = {name: _figures(r) for name, r in (("Now", results.fan), ("Pinned", results.pinned)) if r and r.steps}
        if "Now" in columns and results.judged:
            columns["Now"] |= results.judged.figures
        if "Pinned" in columns:
            columns["Pinned"] |= results.pinned_figures
        with dpg.table(header_row=False, policy=dpg.mvTable_SizingStretchProp):
            for _ in range(1 + len(columns)):
                dpg.add_table_column()
            heading = [""] if results.pinned else []  # the row of the columns' titles
            for name in [*heading, *dict.fromkeys(name for figures in columns.values() for name in figures)]:
                with dpg.table_row():
                    ui.text(name, "faint", wrap=False)
                    for title, figures in columns.items():
                        ui.text(figures.get(name, "-") if name else title, wrap=False)
        tip = (
            "Keep this fan-out, in grey, to compare with the next: after an edit, or with another "
            "policy. The seeds stay the same."
        )
        with dpg.group(horizontal=True):
            ui.button("Unpin" if results.pinned else "Pin this fan-out", s.toggle_pin, tip, name="Pin")
            ui.button("Table", s.tables.toggle, "Show or hide the table with a row for each rollout (R).")

    def _build_incidents(self) -> None:
        s, ui = self._session, self._ui
        ui.heading("Incidents")
        if s.results.judged is None or s.results.fan is None:
            return
        incidents = s.results.judged.incidents
        ui.text(
            ", ".join(f"{n} × {kind}" for kind, n in Counter(i.kind for i in incidents).items())
            or "None in these rollouts.",
            "faint",
        )
        with dpg.child_window(height=min(len(incidents), 5) * ui.px(22) + ui.px(16), show=bool(incidents)):
            for k, incident in enumerate(incidents[:_MOST_LISTED]):
                label = f"{incident.rollout + 1}. {incident_text(incident, s.results.fan)}"
                self._link(f"incident {k}", label, partial(s.jump_to, incident))

    def _link(self, name: str, label: str, action: Callable[[], None]) -> None:
        def follow(_: bool) -> None:
            dpg.set_value(item, False)
            action()

        item = self._ui.name(name, dpg.add_selectable(label=label.replace("##", "# #"), callback=follow), label)


def _figures(r: Rollouts) -> dict[str, str]:
    placed, figures = r.valid.any(axis=2) & ~r.obstacle, {}
    groups = {"Ego": placed & r.ego, "Traffic": placed & ~r.ego} if r.ego.any() else {"Agents": placed}
    for group, among in groups.items():
        for name, event in (("colliding", Event.COLLISION), ("off-road", Event.OFF_ROAD)):
            figures[f"{group} {name}"] = f"{(began(r, event).any(axis=2) & among).sum() / max(among.sum(), 1):.1%}"
    for kind in ROAD_USERS:
        speeds = np.abs(r.speed)[r.valid & (r.has_goal & (r.type == kind))[..., None]]
        figures |= {f"{kind.label.capitalize()} speed": f"{speeds.mean():.1f} m/s"} if len(speeds) else {}
    return figures

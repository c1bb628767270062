"""The Train tab."""

from functools import partial
from pathlib import Path

import dearpygui.dearpygui as dpg

from shred_sim.errors import InputError
from shred_sim.scene.model import ROAD_USERS
from shred_sim.scene.units import MPS_PER_KMH
from shred_studio.commands import from_here
from shred_studio.editor.checkpoints import MOST_CHECKPOINTS
from shred_studio.editor.session import Session
from shred_studio.editor.train_form import Source, TrainForm
from shred_studio.editor.wording import checkpoint_text
from shred_studio.render.theme import THEMES
from shred_studio.window.dialogs import Dialogs
from shred_studio.window.style import line_theme
from shred_studio.window.widgets import FieldSection, Widgets

_CURVES = {
    "Reach a goal, %": "goal",
    "Collide, %": "collision",
    "Leave the road, %": "offroad",
    "Run a red light, %": "red_light",
    "Speed": "speed_mps",
}
_PLOT_PX = 170


class TrainPanel:
    def __init__(self, session: Session, form: TrainForm, ui: Widgets, dialogs: Dialogs) -> None:
        self._session, self._form, self._ui, self._dialogs = session, form, ui, dialogs
        self._sections = [FieldSection(ui, lambda: (form.on, form.running, form.run), self._build_settings)]
        self._build_controls()
        self._sections.append(FieldSection(ui, self._checkpoints_key, self._build_checkpoints))
        self._build_plot()
        with ui.heading_row("The same from a terminal"):
            ui.icon_button("copy", self._copy, "Copy it, with its paths in full.", "Copy command")
        self._command = ui.name("training command", ui.text(tone="faint"))

    def refresh(self) -> None:
        form, ui = self._form, self._ui
        form.follow()
        for section in self._sections:
            section.refresh()
        if not any(map(dpg.is_item_visible, (self._state, self._command))):  # another tab is open
            return
        try:
            command, problem = from_here(form.command_request().command()), ""
        except InputError as error:
            command, problem = "", str(error)
        dpg.configure_item(self._command, default_value=problem or command, color=self._tone(bool(problem)))
        stoppable = form.run is not None and form.running and not form.run.stopping
        for name, enabled in (
            ("Start training", not form.running and not problem),
            ("Stop training", stoppable),
            ("Resume", form.resumable),
            ("Open run…", not form.running),
            ("Copy command", not problem),
        ):
            dpg.configure_item(ui.named[name], enabled=enabled)
        self._show_state(problem)
        self._plot()

    def _build_settings(self) -> None:
        form, ui = self._form, self._ui
        ui.heading("Run")
        with dpg.group(enabled=not form.running):
            ui.choice("Train on", {source.value: source for source in Source}, form.on, partial(setattr, form, "on"))
            if form.on == Source.FILES:
                ui.entry("Path", form.files, partial(setattr, form, "files"))
            starts = {"The current policy": True, "Random weights": False}
            ui.choice("Start from", starts, form.fine_tune, partial(setattr, form, "fine_tune"))
            tip = "In all, counting the start and what a resumed run has used."
            ui.numbers(
                "Time", (form.minutes,), lambda t: setattr(form, "minutes", max(t, 0.1)), tip, "%.4g min", constant=True
            )
            ui.entry("Run folder", form.folder, partial(setattr, form, "folder"), "Of the run that Start begins.")

    def _build_controls(self) -> None:
        form, ui = self._form, self._ui
        with dpg.group(horizontal=True):
            ui.button("Start", self._start, name="Start training", icon="player-play", primary=True)
            ui.button("Stop", form.stop, "Saves, then stops.", name="Stop training", icon="player-stop")
            ui.button("Resume", form.resume, "Go on with the run that is shown, while it has time left.")
            ui.icon_button("folder-open", self._browse, "Show a run folder, made here or elsewhere.", "Open run…")
        self._bar = ui.name("training progress", dpg.add_progress_bar(width=-1, overlay=" "))
        self._state = ui.name("training state", ui.text(" ", "faint"))

    def _checkpoints_key(self) -> object:
        form, shown = self._form, self._session.checkpoints.shown
        return form.preview, form.comparable, [checkpoint.steps for checkpoint in shown]

    def _build_checkpoints(self) -> None:
        form, ui, shown = self._form, self._ui, [checkpoint.steps for checkpoint in self._session.checkpoints.shown]
        ui.heading("Checkpoints")
        ui.check("Fan out with the newest", form.preview, form.set_preview, "Each one, as the run saves it.")
        tip = "Play this scenario with earlier checkpoints, beside the newest."
        with dpg.group(horizontal=True):
            if not shown:
                spread = partial(form.spread_checkpoints, MOST_CHECKPOINTS)
                ui.button("Play side by side", spread, tip, icon="layout-grid", enabled=bool(form.comparable))
                return
            ui.button("Close them", partial(form.show_checkpoints, []), icon="x")
            more = len(shown) < min(MOST_CHECKPOINTS, len(form.comparable))
            ui.button("Add a pane", partial(form.spread_checkpoints, len(shown) + 1), icon="plus", enabled=more)
        for k, steps in enumerate(shown):
            others = [other for other in shown if other != steps]
            options = {checkpoint_text(at): [*others, at] for at in form.comparable if at not in others}
            ui.choice(f"Pane {k + 1}", options | {"None": others}, [*others, steps], form.show_checkpoints)

    def _build_plot(self) -> None:
        form, ui, self._plotted = self._form, self._ui, object()
        with dpg.group() as self._curves:
            ui.heading("Learning")
            tip = "Of the episodes that ended since the point before."
            ui.choice("Curve", _CURVES, form.curve, partial(setattr, form, "curve"), tip)
            with dpg.plot(width=-1, height=ui.px(_PLOT_PX), no_menus=True, no_inputs=True, no_mouse_pos=True) as plot:
                dpg.add_plot_legend(location=dpg.mvPlot_Location_North, horizontal=True, outside=True)
                self._steps_axis = dpg.add_plot_axis(dpg.mvXAxis, label="million steps")
                with dpg.plot_axis(dpg.mvYAxis) as self._axis:
                    self._series = {kind: dpg.add_line_series([], [], label=kind.label) for kind in ROAD_USERS}
                self._kmh_axis = dpg.add_plot_axis(dpg.mvYAxis2, label="km/h", opposite=True, no_gridlines=True)
        ui.styled(plot, "small")
        for kind, series in self._series.items():
            dpg.bind_item_theme(series, line_theme(THEMES[self._session.preferences.theme].of(kind)))

    def _tone(self, failed: bool) -> tuple[int, ...]:
        return self._ui.style.colours["error" if failed else "faint"]

    def _show_state(self, problem: str) -> None:
        run = self._form.run
        dpg.configure_item(self._bar, show=run is not None)
        if run is None:
            return dpg.configure_item(
                self._state, default_value=problem or "No run yet.", color=self._tone(bool(problem))
            )
        state = run.state()
        dpg.configure_item(self._bar, default_value=state.share, overlay=state.spent or " ")
        text = f"{run.folder.path.name} · {state.text}"
        dpg.configure_item(self._state, default_value=text, color=self._tone(state.failed))

    def _plot(self) -> None:
        lines, curve = self._form.run.lines if self._form.run else [], self._form.curve
        if (key := (self._form.run, len(lines), curve)) == self._plotted:
            return
        is_speed = curve == "speed_mps"
        self._plotted, top, scale = key, 1.0, 1 if is_speed else 100
        dpg.configure_item(self._axis, label="m/s", no_label=not is_speed)
        bare = dict.fromkeys(("no_label", "no_tick_marks", "no_tick_labels"), not is_speed)
        dpg.configure_item(self._kmh_axis, **bare)  # hiding an axis would hide the legend
        dpg.configure_item(self._curves, show=len(lines) > 1)
        for kind, series in self._series.items():
            known = [line for line in lines if line.get(kind.label, {}).get(curve) is not None]
            values = [scale * line[kind.label][curve] for line in known]
            dpg.set_value(series, [[line["steps"] / 1e6 for line in known], values])
            top = max([top, *values])
        dpg.set_axis_limits(self._axis, 0, 1.05 * top)
        dpg.set_axis_limits(self._kmh_axis, 0, 1.05 * top / MPS_PER_KMH)
        dpg.set_axis_limits(self._steps_axis, 0, lines[-1]["steps"] / 1e6 if lines else 1)

    def _copy(self) -> None:
        if not self._form.running:
            self._form.write_snapshot()  # the command names it, so it must exist
        dpg.set_clipboard_text(self._form.command_request().command())

    def _start(self) -> None:
        form = self._form
        if not form.occupied:
            return form.start()
        answers = {"Resume": partial(form.resume, form.path), "Replace": partial(form.start, overwrite=True)}
        self._dialogs.ask("The folder holds a run", f"{form.path} already holds a run.", answers)

    def _browse(self) -> None:
        self._dialogs.choose_file("Open a run folder", Path.cwd(), self._form.open, folders=True)

"""The Train tab."""

import os
import time
from functools import partial
from itertools import count
from pathlib import Path

import dearpygui.dearpygui as dpg

from shred_learn.baselines import BASELINES, names_planner
from shred_learn.training.run_folder import RunFolder
from shred_sim.errors import InputError
from shred_sim.scene.model import ROAD_USERS
from shred_studio.commands import from_here
from shred_studio.editor.session import Session
from shred_studio.editor.training import Snapshot, TrainingRun, TrainRequest
from shred_studio.render.theme import THEMES
from shred_studio.window.dialogs import Dialogs
from shred_studio.window.style import line_theme
from shred_studio.window.widgets import Section, Widgets

_CURVES = {
    "Reach a goal, %": "goal",
    "Collide, %": "collision",
    "Leave the road, %": "offroad",
    "Run a red light, %": "red_light",
    "Speed, m/s": "speed_mps",
}
_SCENARIO, _MAPS, _FILES = "This scenario", "Built-in training maps", "A file or folder"


class TrainForm:
    """What the tab holds, kept apart from its widgets so that it survives a change of theme."""

    def __init__(self) -> None:
        self.folder = next(str(path) for k in count(1) if not (path := Path("runs", f"run-{k}")).exists())
        self.on, self.files, self.fine_tune, self.minutes = _SCENARIO, "", True, 5.0
        self.curve, self.preview = "goal", False
        self.run: TrainingRun | None = None


class TrainPanel:
    def __init__(self, session: Session, form: TrainForm, ui: Widgets, dialogs: Dialogs) -> None:
        self._session, self._form, self._ui, self._dialogs = session, form, ui, dialogs
        self._polled_at, self._plotted = 0.0, object()
        self._last_snapshot: Snapshot | None = None
        ui.heading("Run")
        ui.choice(
            "Train on", {name: name for name in (_SCENARIO, _MAPS, _FILES)}, form.on, partial(setattr, form, "on")
        )
        self._sections = [Section(lambda: form.on, self._build_files)]
        ui.choice(
            "Start from",
            {"The current policy": True, "Random weights": False},
            form.fine_tune,
            partial(setattr, form, "fine_tune"),
        )
        ui.numbers(
            "Time",
            (form.minutes,),
            lambda t: setattr(form, "minutes", max(t, 0.1)),
            "In all, counting what a resumed run has used.",
            "%.4g min",
            constant=True,
        )
        ui.entry("Run folder", form.folder, partial(setattr, form, "folder"))
        with dpg.group(horizontal=True):
            ui.button("Start", self._start, name="Start training", width=62)
            ui.button("Stop", lambda: form.run.stop() if form.run else None, "Saves, then stops.", 62, "Stop training")
            ui.button("Resume", self._resume, "Go on with the run in the folder.", 72)
            ui.button("Open run…", self._browse, "Show a run folder, made here or elsewhere.", 94)
        self._bar = dpg.add_progress_bar(width=-1)
        self._state = ui.name("training state", ui.text(tone="faint"))
        ui.check("Fan out with the newest checkpoint", form.preview, self._set_preview)
        ui.choice(
            "Curve",
            _CURVES,
            form.curve,
            partial(setattr, form, "curve"),
            "Of the episodes that ended since the point before.",
        )
        with dpg.plot(width=-1, height=ui.px(185), no_menus=True, no_inputs=True, no_mouse_pos=True):
            dpg.add_plot_axis(dpg.mvXAxis, label="million steps", auto_fit=True)
            with dpg.plot_axis(dpg.mvYAxis) as self._axis:
                self._series = {kind: dpg.add_line_series([], [], label=kind.label) for kind in ROAD_USERS}
        for kind, series in self._series.items():
            dpg.bind_item_theme(series, line_theme(THEMES[session.preferences.theme].of(kind)))
        ui.heading("The same from a terminal")
        self._command = ui.name("training command", ui.text(tone="faint"))
        ui.button("Copy command", self._copy, "With its paths in full.")

    def refresh(self) -> None:
        form, run = self._form, self._form.run
        for section in self._sections:
            section.refresh()
        running = run is not None and run.running
        for name, enabled in (
            ("Start training", not running),
            ("Stop training", running),
            ("Resume", not running),
            ("Open run…", not running),
        ):
            dpg.configure_item(self._ui.named[name], enabled=enabled)
        if dpg.is_item_visible(self._command):  # the tab is open
            dpg.set_value(self._command, from_here(self._request().command()))
        if run and time.monotonic() - self._polled_at > 0.5:
            self._polled_at = time.monotonic()
            run.poll()
            self._show(run)
            if form.preview and run.checkpoint_time:
                self._session.options.use_policy(str(run.folder.path), run.checkpoint_time)

    def _build_files(self) -> None:
        if self._form.on == _FILES:
            self._ui.entry("Path", self._form.files, partial(setattr, self._form, "files"))

    def _request(self, resume: bool = False, overwrite: bool = False) -> TrainRequest:
        form, policy, folder = self._form, self._session.options.policy, Path(self._form.folder).expanduser().absolute()
        sources: tuple[str, ...] = () if form.on == _MAPS else (os.path.abspath(os.path.expanduser(form.files)),)
        if form.on == _SCENARIO:
            sources = (str(self._snapshot(folder).path),)
        init = (
            ("bundled" if policy is None or policy in BASELINES or names_planner(policy) else policy)
            if form.fine_tune
            else None
        )
        return TrainRequest(folder, sources, form.minutes, init, resume, overwrite)

    def _snapshot(self, folder: Path) -> Snapshot:
        document = self._session.editing.document
        if self._last_snapshot is None or self._last_snapshot.of != (document.scenario, folder):
            self._last_snapshot = Snapshot(document, folder)
        return self._last_snapshot

    def _write_snapshot(self) -> None:
        if self._form.on == _SCENARIO:
            self._snapshot(self._request().folder).write()

    def _occupied(self) -> bool:
        folder = self._request().folder
        return bool(RunFolder(folder).files())

    def _copy(self) -> None:
        self._write_snapshot()  # the command names it, so it must exist
        dpg.set_clipboard_text(self._request().command())

    def _start(self) -> None:
        if self._occupied():
            answers = {"Resume": self._resume, "Replace": lambda: self._launch(overwrite=True)}
            return self._dialogs.ask(
                "The folder holds a run", f"{self._request().folder} already holds a run.", answers
            )
        self._launch()

    def _resume(self) -> None:
        if not self._occupied():
            raise InputError(f"{self._request().folder} holds no run to resume")
        self._launch(resume=True)

    def _launch(self, resume: bool = False, overwrite: bool = False) -> None:
        if not resume:
            self._write_snapshot()
        request = self._request(resume, overwrite)
        self._form.run = TrainingRun(request.folder)
        self._form.run.start(
            request, threads=min(max(1, (os.cpu_count() or 2) - 1), 4)
        )  # one core is left for fan-outs

    def _browse(self) -> None:
        def show(path: Path) -> None:
            run = TrainingRun(path if path.is_dir() else path.parent)
            config = run.folder.read_config()
            self._form.run, self._form.folder, self._form.minutes = (
                run,
                str(run.folder.path),
                config.minutes or self._form.minutes,
            )
            dpg.set_value(self._ui.named["Run folder"], self._form.folder)
            dpg.set_value(self._ui.named["Time 0"], self._form.minutes)

        self._dialogs.choose_file("Open a run folder", Path.cwd(), show, folders=True)

    def _set_preview(self, wanted: bool) -> None:
        self._form.preview = wanted
        if not wanted:
            self._session.options.use_policy(None)

    def _show(self, run: TrainingRun) -> None:
        last = run.lines[-1] if run.lines else None
        state = "Stopping…" if run.stopping else "Preparing maps…" if run.running and not last else ""
        if last and not state:
            left = (
                f"{last['steps_per_s']:,} steps/s, "
                f"{last['seconds_left'] // 60:.0f}:{last['seconds_left'] % 60:02.0f} left"
            )
            state = (
                f"{last['steps'] / 1e6:.1f} million steps. "
                f"{left if run.running else 'Finished' if last['progress'] >= 1 else 'Not running'}."
            )
        dpg.configure_item(
            self._state,
            default_value=run.error or state,
            color=self._ui.style.colours["error" if run.error else "faint"],
        )
        dpg.set_value(self._bar, last["progress"] if last else 0.0)
        if (run, len(run.lines), self._form.curve) != self._plotted:
            self._plotted, top = (run, len(run.lines), self._form.curve), 1.0
            scale = 1 if self._form.curve == "speed_mps" else 100
            for kind, series in self._series.items():
                known = [line for line in run.lines if line.get(kind.label, {}).get(self._form.curve) is not None]
                values = [scale * line[kind.label][self._form.curve] for line in known]
                dpg.set_value(series, [[line["steps"] / 1e6 for line in known], values])
                top = max([top, *values])
            dpg.set_axis_limits(self._axis, 0, 1.05 * top)

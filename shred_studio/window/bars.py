"""The timeline under the map, and the status bar."""

from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scene.model import DT_S, ROAD_USERS
from shred_studio.editor.messages import Status
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.window.widgets import Widgets

_RATES = {"¼×": 0.25, "½×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}


class Timeline:
    def __init__(self, session: Session, ui: Widgets) -> None:
        s, self._session, self._ui = session, session, ui
        with dpg.group(horizontal=True):
            self._play = ui.button("Play", s.playback.toggle, "Space", 62)
            rate = next(text for text, value in _RATES.items() if value == s.playback.rate)
            ui.name(
                "Rate",
                dpg.add_combo(
                    list(_RATES),
                    default_value=rate,
                    width=ui.px(62),
                    callback=lambda text: setattr(s.playback, "rate", _RATES[text]),
                ),
                "Playback speed",
            )
            self._time = ui.name(
                "Time",
                dpg.add_slider_float(width=-1, format="%.1f s", clamped=True, callback=s.playback.scrub),
                "Drag, or step with ← and →.",
            )
        with dpg.group(horizontal=True):
            ui.button("Fan out", s.dispatcher.fan_out, "Play the rollouts again (F5).", 74)
            self._rollout = ui.name(
                "Rollout",
                dpg.add_slider_int(
                    width=ui.px(170),
                    clamped=True,
                    callback=lambda k: setattr(s.playback, "rollout", k - 1 if k else None),
                ),
                "Replay one rollout alone.",
            )
            self._filters = {
                kind.label: ui.check(f"{kind.label.capitalize()}s", True, partial(s.camera.set_shown, kind.label))
                for kind in ROAD_USERS
            }

    def refresh(self) -> None:
        s, r = self._session, self._session.results.rollouts
        dpg.set_item_label(self._play, "Pause" if s.playback.playing else "Play")
        dpg.configure_item(
            self._time,
            default_value=s.playback.step * DT_S,
            max_value=r.steps * DT_S if r and r.steps else s.options.seconds,
        )
        shown = 0 if s.playback.rollout is None else s.playback.rollout + 1
        dpg.configure_item(
            self._rollout,
            default_value=shown,
            max_value=s.options.count,
            format="Rollout %d" if shown else "All rollouts",
        )
        for label, item in self._filters.items():
            dpg.set_value(item, label not in s.camera.hidden)


class StatusBar:
    def __init__(self, session: Session, tools: Toolbox, ui: Widgets) -> None:
        self._session, self._tools, self._ui = session, tools, ui
        with dpg.group(horizontal=True):
            self._place = ui.text(tone="faint", wrap=False)
            self._bar = dpg.add_progress_bar(width=ui.px(120), height=ui.px(16))
            self._message = ui.name("status", ui.text(wrap=False))

    def refresh(self, pointer: tuple[float, float] | None) -> None:
        s, notices, export = self._session, self._session.notices, self._session.exporter.running
        status = Status(f"Writing {export.path.name}…", export.progress) if export else notices.shown
        self.show(status, notices.error)
        dpg.set_value(
            self._place,
            f"{s.dispatcher.backend or '…'}   |   "
            + (f"x {pointer[0]:.0f}, y {pointer[1]:.0f} m   |" if pointer else ""),
        )

    def show(self, status: Status, error: str = "") -> None:
        tone = "error" if error else "text" if status.text else "faint"
        text = error or status.text or self._tools.chosen.hint
        dpg.configure_item(self._message, default_value=text, color=self._ui.style.colours[tone])
        dpg.configure_item(self._bar, show=status.progress is not None, default_value=status.progress or 0.0)

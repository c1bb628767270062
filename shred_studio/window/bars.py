"""The timeline under the map, and the status bar."""

from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scene.model import DT_S, ROAD_USERS
from shred_studio.editor.session import Session
from shred_studio.editor.tools import Tools
from shred_studio.window.left_panel import TOOL_HINTS
from shred_studio.window.widgets import Widgets

_RATES = {"¼×": 0.25, "½×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}


class Timeline:
    def __init__(self, session: Session, ui: Widgets) -> None:
        s, self._session, self._ui = session, session, ui
        with dpg.group(horizontal=True):
            self._play = ui.button("Play", s.toggle_playing, "Space", 62)
            rate = next(text for text, value in _RATES.items() if value == s.playback_rate)
            ui.name(
                "Rate",
                dpg.add_combo(
                    list(_RATES),
                    default_value=rate,
                    width=ui.px(62),
                    callback=lambda text: setattr(s, "playback_rate", _RATES[text]),
                ),
                "Playback speed",
            )
            self._time = ui.name(
                "Time",
                dpg.add_slider_float(width=-1, format="%.1f s", clamped=True, callback=s.scrub),
                "Drag, or step with ← and →.",
            )
        with dpg.group(horizontal=True):
            ui.button("Fan out", s.fan_out, "Play the rollouts again (F5).", 74)
            self._rollout = ui.name(
                "Rollout",
                dpg.add_slider_int(
                    width=ui.px(170), clamped=True, callback=lambda k: setattr(s, "rollout", k - 1 if k else None)
                ),
                "Replay one rollout alone.",
            )
            self._filters = {
                kind.label: ui.check(f"{kind.label.capitalize()}s", True, partial(s.set_shown, kind.label))
                for kind in ROAD_USERS
            }

    def refresh(self) -> None:
        s, r = self._session, self._session.rollouts
        dpg.set_item_label(self._play, "Pause" if s.playing else "Play")
        dpg.configure_item(
            self._time, default_value=s.step * DT_S, max_value=r.steps * DT_S if r and r.steps else s.seconds
        )
        shown = 0 if s.rollout is None else s.rollout + 1
        dpg.configure_item(
            self._rollout, default_value=shown, max_value=s.count, format="Rollout %d" if shown else "All rollouts"
        )
        for label, item in self._filters.items():
            dpg.set_value(item, label not in s.hidden)


class StatusBar:
    def __init__(self, session: Session, tools: Tools, ui: Widgets) -> None:
        self._session, self._tools, self._ui = session, tools, ui
        with dpg.group(horizontal=True):
            self._place = ui.text(tone="faint", wrap=False)
            self._bar = dpg.add_progress_bar(width=ui.px(120), height=ui.px(16))
            self._message = ui.name("status", ui.text(wrap=False))

    def refresh(self, pointer: tuple[float, float] | None) -> None:
        s = self._session
        text, progress = (
            (f"Writing {s.export.path.name}…", s.export.progress) if s.export else (s.status.text, s.status.progress)
        )
        tone = "error" if s.error else "text" if text else "faint"
        dpg.configure_item(
            self._message,
            default_value=s.error or text or TOOL_HINTS[self._tools.tool],
            color=self._ui.style.colours[tone],
        )
        dpg.configure_item(self._bar, show=progress is not None, default_value=progress or 0.0)
        dpg.set_value(
            self._place,
            f"{s.backend or '…'}   |   " + (f"x {pointer[0]:.0f}, y {pointer[1]:.0f} m   |" if pointer else ""),
        )

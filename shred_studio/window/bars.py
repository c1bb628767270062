"""The timeline under the map, and the status bar."""

from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scene.model import DT_S, ROAD_USERS
from shred_studio.editor.branching import branch_from_rollout, log_time_here, start_log_at
from shred_studio.editor.messages import Status
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.window.dialogs import Dialogs
from shred_studio.window.widgets import Widgets

_SPAN_PX = 3
_RATES = {"¼×": 0.25, "½×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}


def branch_here(session: Session, dialogs: Dialogs) -> None:
    """Asks which is meant, where the playhead lies in the log and in a rollout too."""
    playback, log_time_s = session.playback, log_time_here(session)
    if playback.moment == 0 and log_time_s is not None:
        session.notices.note("The scenario starts here already. Move the playhead first.")
    elif log_time_s is None:
        branch_from_rollout(session)
    elif playback.log_alone:
        start_log_at(session, log_time_s)
    else:
        text = f"Start from the log at {log_time_s:g} s, or from where rollout {playback.lead + 1} has got to?"
        answers = {
            "The log": partial(start_log_at, session, log_time_s),
            "The rollout": partial(branch_from_rollout, session),
        }
        dialogs.ask("Branch from here", text, answers)


class Timeline:
    def __init__(self, session: Session, ui: Widgets, dialogs: Dialogs) -> None:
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
            tip = "Start the scenario at the playhead: from the log, or from the rollout drawn solid (Ctrl+B)."
            ui.button("Branch from here", partial(branch_here, s, dialogs), tip)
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
                    callback=lambda k: s.replays.show_rollout(k - 1 if k else None),
                ),
                "Replay one rollout alone.",
            )
            self._filters = {
                kind.label: ui.check(f"{kind.label.capitalize()}s", True, partial(s.camera.set_shown, kind.label))
                for kind in ROAD_USERS
            }
        with dpg.group(pos=(1, 1)) as self._under_time:
            self._spans = dpg.add_drawlist(1, 1)

    def refresh(self) -> None:
        s = self._session
        dpg.set_item_label(self._play, "Pause" if s.playback.playing else "Play")
        self._refresh_time()
        shown = 0 if s.playback.rollout is None else s.playback.rollout + 1
        dpg.configure_item(
            self._rollout,
            default_value=shown,
            max_value=s.options.count,
            format=s.results.replay.title if s.results.replay else "Rollout %d" if shown else "All rollouts",
        )
        for label, item in self._filters.items():
            dpg.set_value(item, label not in s.camera.hidden)

    def _refresh_time(self) -> None:
        playback, log_time_s = self._session.playback, log_time_here(self._session)
        first, last = playback.span
        in_log = (
            "" if log_time_s is None else f" · {'history, ' * (playback.moment < 0)}{log_time_s:.1f} s into the log"
        )
        limits = {"min_value": first * DT_S, "max_value": last * DT_S}
        dpg.configure_item(self._time, default_value=playback.moment * DT_S, format=f"%.1f s{in_log}", **limits)
        dpg.delete_item(self._spans, children_only=True)
        if playback.log_span is None:
            return
        (left, top), (width, height) = dpg.get_item_pos(self._time), dpg.get_item_rect_size(self._time)
        colours, thickness = self._ui.style.colours, self._ui.px(_SPAN_PX)
        dpg.set_item_pos(self._under_time, [left, top + height + 1])
        dpg.configure_item(self._spans, width=max(width, 1), height=thickness)
        stretches = {"warning": (first, 0), "faint": (0, playback.log_span[1]), "bright": (0, playback.rollout_steps)}
        for tone, steps in stretches.items():  # the history, the log's future and the rollouts
            a, b = (width * (step - first) / max(last - first, 1) for step in steps)
            dpg.draw_rectangle((a, 0), (b, thickness), color=colours[tone], fill=colours[tone], parent=self._spans)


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
        if not status.text and (study := s.results.running):
            status = Status(f"{study.played:,} of {study.total:,} rollouts…", study.played / study.total)
        elif not status.text and s.results.replay:
            status = Status("This replay leaves the scenario as it is. Esc returns to the fan-out.")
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

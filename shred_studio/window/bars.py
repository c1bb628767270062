"""The timeline under the map, and the status bar."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scene.model import DT_S, ROAD_USERS
from shred_studio.editor.activity import activity
from shred_studio.editor.branching import branch_from_rollout, log_time_here, start_log_at
from shred_studio.editor.messages import Status
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.window.dialogs import Dialogs
from shred_studio.window.member_list import TYPE_ICONS
from shred_studio.window.texture import Texture
from shred_studio.window.timeline_view import TimelineView
from shred_studio.window.widgets import Widgets

_MARGIN_PX, _TOP_PX, _BUTTONS_PX, _ROLLOUT_PX, _BAR_PX = 10, 6, 31, 112, 120
_WIDE_PX, _NARROW_PX = 660, 420  # below these, the least needed controls go
_TYPE_ICONS = {kind.label: TYPE_ICONS[kind] for kind in ROAD_USERS}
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
    """The transport's buttons, and under them the tracks and plots."""

    def __init__(self, session: Session, ui: Widgets, dialogs: Dialogs, texture: Texture) -> None:
        s, self._session, self._ui = session, session, ui
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(2), pos=(ui.px(_MARGIN_PX - 4), ui.px(_TOP_PX))):
            ui.icon_button("player-skip-back", partial(s.playback.scrub, 0.0), "Back to the start (Home)", "To start")
            self._back = ui.icon_button("chevron-left", partial(s.playback.step_by, -1), "A step back (←)")
            self._play = ui.icon_button("player-play", s.playback.toggle, "Play or pause (Space)", "Play", 34)
            self._on = ui.icon_button("chevron-right", partial(s.playback.step_by, 1), "A step on (→)")
            self._rate = ui.combo("Rate", _RATES, s.playback.rate, partial(setattr, s.playback, "rate"), 36)
            dpg.configure_item(ui.name("Rate", self._rate, "Playback speed"), no_arrow_button=True)
            dpg.add_spacer(width=ui.px(4))
            self._time = ui.name("clock", ui.styled(ui.text(wrap=False), "bold"))
            dpg.add_spacer(width=ui.px(2))
            self._in_log = ui.styled(ui.text(tone="faint", wrap=False), "small")
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(2)) as self._right:
            self._build_right(dialogs)
        self.view = TimelineView(s, ui, texture)

    def _build_right(self, dialogs: Dialogs) -> None:
        s, ui = self._session, self._ui
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(2)) as self._filter_group:
            self._filters = {
                kind: ui.icon_button(
                    icon, partial(self._toggle_type, kind), f"Show or hide {kind}s", f"{kind.capitalize()}s"
                )
                for kind, icon in _TYPE_ICONS.items()
            }
            dpg.add_spacer(width=ui.px(6))
        slider = dpg.add_slider_int(
            width=ui.px(_ROLLOUT_PX), clamped=True, callback=lambda k: s.replays.show_rollout(k - 1 if k else None)
        )
        dpg.bind_item_theme(slider, ui.style.quiet_slider)
        self._rollout = ui.name("Rollout", slider, "Drag to see one rollout alone.")
        tip = "Branch from here: start the scenario at the playhead, from the log or the rollout drawn solid (Ctrl+B)"
        ui.icon_button("git-branch", partial(branch_here, s, dialogs), tip, "Branch from here")
        ui.icon_button("refresh", s.dispatcher.fan_out, "Fan out: play the rollouts again (F5)", "Fan out")
        ui.icon_button("table", s.tables.toggle, "Show or hide the table of rollouts (R)", "Table")
        ui.icon_button("chart-line", self._toggle_plots, "Show or hide the plots", "Plots")

    def resize(self, width: int, height: int) -> None:
        px, is_wide = self._ui.px, width >= self._ui.px(_WIDE_PX)
        for item in (self._back, self._on, self._filter_group, self._in_log):
            dpg.configure_item(item, show=is_wide)
        dpg.configure_item(self._rate, show=width >= px(_NARROW_PX))
        right_px = px(_ROLLOUT_PX) + (4 + 3 * is_wide) * (px(26) + px(2)) + is_wide * (px(6) + px(2))
        dpg.set_item_pos(self._right, [width - right_px - px(_MARGIN_PX - 4), px(_TOP_PX)])
        self.view.resize(px(_MARGIN_PX), px(_BUTTONS_PX), width - 2 * px(_MARGIN_PX), height - px(_BUTTONS_PX + 5))

    def refresh(self) -> None:
        s, ui, log_time_s = self._session, self._ui, log_time_here(self._session)
        ui.set_icon(self._play, "player-pause" if s.playback.playing else "player-play")
        dpg.set_value(self._time, f"{s.playback.moment * DT_S:.1f} s".replace("-", "−"))
        dpg.set_value(self._in_log, "" if log_time_s is None else f"{log_time_s:.1f} s into the log")
        shown = 0 if s.playback.rollout is None else s.playback.rollout + 1
        dpg.configure_item(
            self._rollout,
            default_value=shown,
            max_value=s.options.count,
            format="Replay" if s.results.replay else "Rollout %d" if shown else "All rollouts",
        )
        for kind, item in self._filters.items():
            ui.mark(item, kind not in s.camera.hidden)
        self.view.refresh()
        ui.mark(ui.named["Table"], s.tables.open)
        ui.mark(ui.named["Plots"], self.view.has_plots)

    def _toggle_type(self, kind: str) -> None:
        self._session.camera.set_shown(kind, kind in self._session.camera.hidden)

    def _toggle_plots(self) -> None:
        """Where they are wanted and have no room, the table gives way."""
        s = self._session
        preferences, dragged = s.preferences, s.preferences.panels.timeline is not None
        if preferences.plots and not self.view.has_plots and not dragged:
            s.tables.toggle() if s.tables.open else s.notices.note("The plots need a taller window.")
            return
        preferences.plots, preferences.panels.timeline = not self.view.has_plots, None
        s.preferences.save()


class StatusBar:
    def __init__(self, session: Session, tools: Toolbox, ui: Widgets) -> None:
        self._session, self._tools, self._ui = session, tools, ui
        with dpg.group(horizontal=True, pos=(ui.px(_MARGIN_PX), ui.px(_TOP_PX))):
            with dpg.group(horizontal=True) as self._work:
                self._bar = dpg.add_progress_bar(width=ui.px(_BAR_PX))
                self._cancel = ui.button("Cancel", lambda: self._stop and self._stop(), name="Cancel the work")
            dpg.bind_item_theme(self._work, ui.style.theme({"hover": "Button FrameBg"}))  # to show on the bare window
            self._message = ui.name("status", ui.text(wrap=False))
        with dpg.tooltip(self._message, show=False) as self._tip:
            self._whole_message = dpg.add_text(wrap=ui.px(640))
        self._place = ui.text(tone="faint", wrap=False)
        self._stop: Callable[[], None] | None = None

    def draw_now(self, status: Status) -> bool:
        """While the frame loop is held up, and runs no callbacks. Says whether Cancel or Esc was pressed."""
        self._show(status)
        pressed = False
        for _ in range(2):  # the first frame lays the bar out
            dpg.render_dearpygui_frame()
            pressed |= dpg.is_item_active(self._cancel) or dpg.is_key_down(dpg.mvKey_Escape)
        return pressed

    def refresh(self, pointer: tuple[float, float] | None) -> None:
        s, ui = self._session, self._ui
        status, self._stop = activity(s)
        place = (f"x {pointer[0]:.0f}, y {pointer[1]:.0f} m   ·   " if pointer else "") + s.dispatcher.backend
        left = dpg.get_viewport_client_width() - ui.text_width(place) - ui.px(_MARGIN_PX + 2)
        self._show(replace(status, cancellable=self._stop is not None), s.notices.error)
        is_free = dpg.get_item_rect_max(self._message)[0] + ui.px(_MARGIN_PX) < left
        dpg.configure_item(self._place, default_value=place, pos=(left, ui.px(_TOP_PX)), show=is_free)

    def _show(self, status: Status, error: str = "") -> None:
        ui, text = (
            self._ui,
            error or status.text or self._tools.chosen.hint * dpg.is_item_shown(self._ui.named["map panel"]),
        )
        tone = "error" if error else "text" if status.text else "faint"
        dpg.configure_item(self._work, show=status.progress is not None or status.cancellable)
        dpg.configure_item(self._bar, show=status.progress is not None, default_value=status.progress or 0.0)
        dpg.configure_item(self._cancel, show=status.cancellable)
        dpg.configure_item(self._message, default_value=text, color=ui.style.colours[tone])
        dpg.set_value(self._whole_message, text)
        dpg.configure_item(self._tip, show=dpg.get_item_rect_max(self._message)[0] > dpg.get_viewport_client_width())

"""The window: its layout and its frame loop."""

import time
import traceback
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import dearpygui.dearpygui as dpg

from shred_sim import progress
from shred_sim.errors import InputError, describe
from shred_sim.scenario.variation import middles
from shred_studio.editor.messages import Status
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.window.actions import ActionsTab
from shred_studio.window.bars import StatusBar, Timeline
from shred_studio.window.dialogs import Dialogs
from shred_studio.window.drawer import Drawer, Shares
from shred_studio.window.filing import Filing
from shred_studio.window.inspector import Inspector
from shred_studio.window.left_panel import LeftPanel
from shred_studio.window.log_tab import LogTab
from shred_studio.window.map_view import MapView, Texture
from shred_studio.window.menus import Menus
from shred_studio.window.pace import Pace
from shred_studio.window.results import Results
from shred_studio.window.study_tab import StudyTab
from shred_studio.window.style import Style
from shred_studio.window.train_panel import TrainForm, TrainPanel
from shred_studio.window.widgets import Item, Widgets, in_use

_LEFT, _RIGHT, _MENU, _STATUS = 238, 344, 24, 34


class App:
    def __init__(self, session: Session, source: str | None = None, size: tuple[int, int] = (1280, 720)) -> None:
        self.session, self.tools, self.training = session, Toolbox(session), TrainForm()
        self.filing = Filing(session, self.training, source, self._draw_waiting)
        dpg.create_context()
        dpg.configure_app(manual_callback_management=True)
        width, height = (round(side * session.preferences.scale) for side in size)
        dpg.create_viewport(
            title="Shred Studio",
            width=width,
            height=height,
            x_pos=0,
            y_pos=0,
            min_width=960,
            min_height=600,
            disable_close=True,
        )
        dpg.set_exit_callback(lambda _: self.filing.quit())
        self._texture, self._title, self._typing = Texture(), "", False
        self._ticked_at, self._pace = time.monotonic(), Pace()
        self._root: Item | None = None
        self._shares = Shares()
        with dpg.handler_registry():
            dpg.add_mouse_wheel_handler(callback=self._wheel)
            dpg.add_key_press_handler(callback=self._key)
            for notice in (dpg.add_mouse_move_handler, dpg.add_mouse_down_handler):
                notice(callback=lambda _: None)  # any callback keeps the frame rate up
        self._build()
        dpg.setup_dearpygui()
        dpg.show_viewport()
        self.filing.offer_recovery()

    def run(self) -> None:
        """An interrupt or a crash leaves the recovery copy behind; only a deliberate quit removes it."""
        try:
            while dpg.is_dearpygui_running():
                self.frame()
                self.rest()
        except BaseException:
            self.session.recovery.keep(self.session.editing.document)
            raise
        self.close()

    def close(self) -> None:
        dpg.destroy_context()
        if self.training.run:
            self.training.run.stop(wait_s=15)
        self.session.close()

    def frame(self) -> None:
        now = time.monotonic()
        elapsed, self._ticked_at = now - self._ticked_at, now
        self.ui.notice_closed_list()
        for callback, _, value, _ in dpg.get_callback_queue() or ():
            self._pace.stir()
            if callback:
                self._guarded(callback, value)
        self._guarded(self.ui.number_fields.refresh)
        self._typing = in_use()
        for work in (self._lay_out, self._point, lambda: self.session.tick(elapsed), *self._refreshers):
            self._guarded(work)
        dpg.render_dearpygui_frame()

    def rest(self) -> None:
        s = self.session
        self._pace.rest(
            s.playback.playing or self.map.unsettled, s.dispatcher.worker.job is not None or s.timeline.busy
        )

    def restyle(self, **changes: Any) -> None:
        preferences = self.session.preferences
        for name, value in changes.items():
            setattr(preferences, name, value)
        preferences.save()
        self._build()

    def _guarded(self, work: Callable[..., object], *arguments: object) -> None:
        """Whatever goes wrong is shown, and editing goes on."""
        try:
            with progress.listening(lambda *stage: self._draw_waiting(Status.of_stage(*stage))):
                work(*arguments)
        except Exception as error:
            cause = describe(error)
            if not isinstance(error, InputError | OSError) and self.session.notices.error != cause:
                traceback.print_exc()
            self.session.notices.error = cause

    def _draw_waiting(self, status: Status) -> bool:
        """For work that holds the frame loop up. Says whether the user would like it cancelled."""
        return self._status.draw_now(status)

    def _key(self, code: int) -> None:
        if self.dialogs.open:
            if code == dpg.mvKey_Escape:
                self.dialogs.close()
        elif not self._typing:
            self._menus.key(code)

    def _wheel(self, clicks: float) -> None:
        self.map.wheel(clicks)
        self.drawer.table.wheel(clicks)

    def _turn_to(self, tab: Item) -> None:
        if tab == self.ui.named["tab Test"]:
            self.session.tables.offer()

    def _point(self) -> None:
        if not self.dialogs.open:
            self.map.follow_pointer()

    def _build(self) -> None:
        s, tools, filing, old = self.session, self.tools, self.filing, self._root
        self.ui = ui = Widgets(
            Style(s.preferences.theme, s.preferences.scale), lambda: middles(s.editing.scenario.parameters)
        )
        self.dialogs = filing.dialogs = Dialogs(ui)
        self._laid_out: object = None
        fixed = {"border": False, "no_scrollbar": True, "no_scroll_with_mouse": True}
        dpg.set_viewport_clear_color([*ui.style.colours["window"], 255])  # far cheaper than a background in software GL
        with dpg.window(no_background=True) as self._root:
            self._menus = Menus(s, tools, filing, ui, self.restyle)
            with dpg.child_window() as left:
                panel = LeftPanel(s, tools, ui, filing.scene_label, filing.turn)
            with dpg.child_window(**fixed) as middle:
                dpg.bind_item_theme(middle, ui.style.theme({"clear": "ChildBg"}))  # the picture covers it
                self.map = MapView(s, tools, ui, self._texture)
            with dpg.child_window(no_scrollbar=True, no_scroll_with_mouse=True) as below:
                self.timeline = Timeline(s, ui, self.dialogs)
            with dpg.child_window(no_scrollbar=True, no_scroll_with_mouse=True) as drawer:
                self.drawer = Drawer(s, ui, self._shares, filing.save_table)
            with dpg.child_window() as right:
                dpg.add_spacer(width=1, height=1)  # otherwise the first tab takes the panel's width
                with dpg.tab_bar(callback=self._turn_to):
                    with dpg.tab(label="Edit") as ui.named["tab Edit"]:
                        inspector = Inspector(s, tools, ui)
                    with dpg.tab(label="Actions") as ui.named["tab Actions"]:
                        actions = ActionsTab(s, tools, ui)
                    with dpg.tab(label="Log") as ui.named["tab Log"]:
                        log = LogTab(s, ui, ui.named["tab Log"])
                    with dpg.tab(label="Results") as ui.named["tab Results"]:
                        results = Results(s, ui, filing.choose_policy)
                    with dpg.tab(label="Test") as ui.named["tab Test"]:
                        studies = StudyTab(s, ui, filing.save_failure)
                    with dpg.tab(label="Train") as ui.named["tab Train"]:
                        train = TrainPanel(s, self.training, ui, self.dialogs)
            with dpg.child_window(no_scrollbar=True, no_scroll_with_mouse=True) as bottom:
                self._status = StatusBar(s, tools, ui)
        ui.named["right panel"] = right
        self._areas = left, middle, below, drawer, right, bottom
        tabs = inspector, actions, log, results, studies, train
        parts = self._menus, panel, *tabs, self.timeline, self.drawer, self.map, self.dialogs, filing
        self._refreshers = [*(part.refresh for part in parts), self._refresh_status]
        if old is not None:
            dpg.set_primary_window(old, False)
            dpg.delete_item(old)
        dpg.set_primary_window(self._root, True)
        dpg.configure_item(self._root, no_background=True, no_scrollbar=True, no_scroll_with_mouse=True)

    def _lay_out(self) -> None:
        width, height, is_open = (
            dpg.get_viewport_client_width(),
            dpg.get_viewport_client_height(),
            self.session.tables.open,
        )
        if (key := (width, height, is_open, *astuple(self._shares), self.session.preferences.plots)) == self._laid_out:
            return
        self._laid_out = key
        left, right, top, status = map(self.ui.px, (_LEFT, _RIGHT, _MENU, _STATUS))
        timeline = self.timeline.wanted_height(0)
        wide, tall = max(width - left - right, 64), max(height - top - status, 64 + timeline)
        upper = max(round(tall * (1 - self._shares.drawer)), 64 + timeline) if is_open else tall
        timeline = self.timeline.wanted_height(upper)
        boxes = (
            (0, top, left, upper),
            (left, top, wide, upper - timeline),
            (left, top + upper - timeline, wide, timeline),
            (0, top + upper, left + wide, tall - upper),
            (left + wide, top, right, tall),
            (0, top + tall, width, status),
        )
        for area, (x, y, w, h) in zip(self._areas, boxes, strict=True):
            dpg.configure_item(area, pos=(x, y), width=w, height=h, show=h > 0)
        self.map.resize(wide, upper - timeline)
        self.timeline.resize(wide, timeline)
        self.drawer.resize(left + wide, tall - upper, tall)

    def _refresh_status(self) -> None:
        view, editing = self.session.camera.view, self.session.editing
        self._status.refresh(view.to_world(*self.map.pointer) if dpg.is_item_hovered(self.map.canvas) else None)
        name = editing.document.path.name if editing.document.path else editing.scenario.title
        title = f"{name}{' *' * editing.document.modified} - Shred Studio"
        if title != self._title:
            self._title = title
            dpg.set_viewport_title(title)

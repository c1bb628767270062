"""The window: its layout and its frame loop."""

import time
import traceback
from collections.abc import Callable
from typing import Any

import dearpygui.dearpygui as dpg

from shred_sim import progress
from shred_sim.errors import InputError, describe
from shred_sim.scenario.variation import middles
from shred_studio.editor.hints import Hints
from shred_studio.editor.messages import Status
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.editor.train_form import TrainForm
from shred_studio.window.actions import ActionsTab
from shred_studio.window.bars import StatusBar, Timeline
from shred_studio.window.dialogs import Dialogs
from shred_studio.window.display import LEAST_WINDOW_PX, open_display
from shred_studio.window.drawer import Drawer
from shred_studio.window.filing import Filing
from shred_studio.window.hint_card import HintCard
from shred_studio.window.inspector import Inspector
from shred_studio.window.layout import Layout
from shred_studio.window.left_panel import LeftPanel
from shred_studio.window.log_tab import LogTab
from shred_studio.window.map_view import MapView
from shred_studio.window.menus import Menus
from shred_studio.window.pace import Pace
from shred_studio.window.results import Results
from shred_studio.window.start_screen import StartScreen
from shred_studio.window.study_tab import StudyTab
from shred_studio.window.style import Style
from shred_studio.window.texture import Texture
from shred_studio.window.toolbar import Toolbar
from shred_studio.window.train_panel import TrainPanel
from shred_studio.window.widgets import Item, Widgets, in_use


class App:
    def __init__(self, session: Session, source: str | None = None, size: tuple[int, int] | None = None) -> None:
        self.session, self.tools, self.training = session, Toolbox(session), TrainForm(session)
        self.filing = Filing(session, self.training, source, self._draw_waiting)
        self.hints = Hints(session, self.tools)
        dpg.create_context()
        dpg.configure_app(manual_callback_management=True)
        self._display = open_display()
        self._follow_display()
        width, height = size or self._display.window_size(session.preferences.scale)
        dpg.create_viewport(
            title="Shred Studio",
            width=width,
            height=height,
            x_pos=0,
            y_pos=0,
            min_width=LEAST_WINDOW_PX[0],
            min_height=LEAST_WINDOW_PX[1],
            disable_close=True,
        )
        dpg.set_exit_callback(lambda _: self.filing.quit())
        self._map_texture, self._timeline_texture = Texture(), Texture()  # they outlast a change of style
        self._title, self._typing = "", False
        self._ticked_at, self._pace = time.monotonic(), Pace()
        self._root: Item | None = None
        self._callbacks: list[tuple[Any, ...]] = []
        with dpg.handler_registry():
            dpg.add_mouse_wheel_handler(callback=self._wheel)
            dpg.add_key_press_handler(callback=self._key)
            for notice in (dpg.add_mouse_move_handler, dpg.add_mouse_down_handler):
                notice(callback=lambda _: None)  # any callback keeps the frame rate up
        dpg.setup_dearpygui()
        dpg.show_viewport()
        self._build()
        self.filing.offer_recovery()

    def greet(self, start_screen: bool) -> None:
        self.filing.at_start = start_screen
        if not self.session.preferences.hints_done:
            self.hints.begin()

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
        for callback, _, value, _ in self._callbacks:
            if callback:
                self._guarded(callback, value)
        self._guarded(self.ui.number_fields.refresh)
        self._typing = in_use()
        for work in (self._lay_out, self._point, lambda: self.session.tick(elapsed), *self._refreshers):
            self._guarded(work)
        dpg.render_dearpygui_frame()
        self._callbacks = dpg.get_callback_queue() or []  # now, or an idle window would rest before it reacts
        if self._callbacks:
            self._pace.stir()

    def rest(self) -> None:
        s = self.session
        self._pace.rest(
            s.playback.playing or self.map.unsettled or self._start.unsettled,
            s.dispatcher.worker.job is not None or s.timeline.busy,
        )

    def restyle(self, **changes: Any) -> None:
        preferences = self.session.preferences
        for name, value in changes.items():
            setattr(preferences, name, value)
        self._follow_display()
        preferences.save()
        if "scale_chosen" in changes:
            self._make_room()
        tab = dpg.get_item_label(dpg.get_value(self.ui.named["tabs"]) or self.ui.named["tab Edit"])
        self._build()
        dpg.set_value(self.ui.named["tabs"], self.ui.named[f"tab {tab}"])

    def _make_room(self) -> None:
        """For the panels, at a larger scale."""
        scale = self.session.preferences.scale
        if (
            dpg.get_viewport_width() < LEAST_WINDOW_PX[0] * scale
            or dpg.get_viewport_height() < LEAST_WINDOW_PX[1] * scale
        ):
            width, height = self._display.window_size(scale)
            dpg.set_viewport_width(max(width, dpg.get_viewport_width()))
            dpg.set_viewport_height(max(height, dpg.get_viewport_height()))

    def _follow_display(self) -> None:
        if not self.session.preferences.scale_chosen:
            self.session.preferences.scale = self._display.scale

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
                self.dialogs.cancel()
        elif code == dpg.mvKey_Escape and (self._menus.open or self.map.popup.open or self.ui.list_open):
            self.ui.list_open = False
            dpg.focus_item(self._root)  # which closes it, and the selection stays
        elif not self._typing and self._menus.key(code):
            self.map.popup.close()  # what it offers may be gone

    def _wheel(self, clicks: float) -> None:
        self.map.wheel(clicks)
        self.drawer.table.wheel(clicks)

    def _turn_to(self, tab: Item) -> None:
        if tab == self.ui.named["tab Test"]:
            self.session.tables.offer()

    def _point(self) -> None:
        if not self.dialogs.open and not self.filing.at_start:
            self.map.follow_pointer()

    def _build(self) -> None:
        s, tools, filing, old = self.session, self.tools, self.filing, self._root
        self.ui = ui = Widgets(
            Style(s.preferences.theme, s.preferences.scale), lambda: middles(s.editing.scenario.parameters)
        )
        self.dialogs = filing.dialogs = Dialogs(ui)
        dpg.set_viewport_clear_color([*ui.style.colours["window"], 255])  # far cheaper than a background in software GL
        dpg.render_dearpygui_frame()  # loads the fonts, so that texts can be measured
        with dpg.window(no_background=True) as self._root:
            self._menus = Menus(s, tools, filing, ui, self.restyle, self.hints)
            self._layout = layout = Layout(s.preferences, ui)
            with layout.area("toolbar", padded=False, bare=True) as strip:
                dpg.configure_item(strip, no_scroll_with_mouse=False)
                toolbar = Toolbar(tools, ui)
            with layout.area("left", scrolls=True):
                panel = LeftPanel(s, tools, ui, filing.scene_label, filing.turn, lambda: self.map.offer_for_selection())
            with layout.area("map", padded=False, bare=True):
                self.map = MapView(s, tools, ui, self._map_texture)
            hint = HintCard(self.hints, ui)  # straight after what it covers, or its background would be drawn beneath
            with layout.area("timeline"):
                self.timeline = Timeline(s, ui, self.dialogs, self._timeline_texture)
            with layout.area("drawer"):
                self.drawer = Drawer(s, ui, s.preferences.panels, filing.save_table)
            with layout.area("right", padded=False) as right:
                dpg.bind_item_theme(right, ui.style.tabs)
                tabs = self._build_tabs(layout)
            with layout.area("status", bare=True):
                self._status = StatusBar(s, tools, ui)
            with layout.area("start", padded=False, bare=True):
                self._start = StartScreen(s, filing, ui)
        parts: tuple[Any, ...] = (
            self._menus,
            toolbar,
            panel,
            *tabs,
            self.timeline,
            self.drawer,
            self.map,
            self._start,
            hint,
            self.dialogs,
            filing,
        )
        self._refreshers = [*(part.refresh for part in parts), self._refresh_status]
        if old is not None:
            dpg.set_primary_window(old, False)
            dpg.delete_item(old)
        dpg.set_primary_window(self._root, True)
        dpg.configure_item(self._root, no_background=True, no_scrollbar=True, no_scroll_with_mouse=True)

    def _build_tabs(self, layout: Layout) -> tuple[Any, ...]:
        s, tools, filing, ui = self.session, self.tools, self.filing, self.ui
        dpg.add_spacer(width=1, height=1)  # otherwise the first tab takes the panel's width
        with dpg.tab_bar(callback=self._turn_to, draw_selected_overline=True) as ui.named["tabs"]:
            with layout.tab("Edit"):
                inspector = Inspector(s, tools, ui)
            with layout.tab("Actions"):
                actions = ActionsTab(s, tools, ui)
            with layout.tab("Log") as tab:
                log = LogTab(s, ui, tab)
            with layout.tab("Results"):
                results = Results(s, ui, filing.choose_policy)
            with layout.tab("Test"):
                studies = StudyTab(s, ui, filing.save_failure)
            with layout.tab("Train"):
                train = TrainPanel(s, self.training, ui, self.dialogs)
        return inspector, actions, log, results, studies, train

    def _lay_out(self) -> None:
        if self._layout.refresh(self.session.tables.open, self.filing.at_start):
            self.map.resize(*self._layout.size("map"))
            self.timeline.resize(*self._layout.size("timeline"))
            self.drawer.resize(*self._layout.size("drawer"))

    def _refresh_status(self) -> None:
        editing = self.session.editing
        self._status.refresh(self.map.place)
        name = editing.document.path.name if editing.document.path else editing.scenario.title
        title = f"{name}{' *' * editing.document.modified} - Shred Studio"
        if title != self._title:
            self._title = title
            dpg.set_viewport_title(title)

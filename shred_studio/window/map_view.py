"""The map in the middle: its bar, its panes, and what the pointer does in them."""

import textwrap
import time
from dataclasses import replace

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.scenario.model import Point
from shred_studio.editor.checkpoints import MOST_CHECKPOINTS
from shred_studio.editor.comparison import Pane
from shred_studio.editor.context_menu import ContextMenus
from shred_studio.editor.map_grips import map_marks
from shred_studio.editor.picking import agent_tip, row_at
from shred_studio.editor.session import Session
from shred_studio.editor.tool import DRAG_PX
from shred_studio.editor.toolbox import Toolbox
from shred_studio.window.map_bar import BAR_PX, MapBar
from shred_studio.window.pane_view import HEADING_PX, PaneView
from shred_studio.window.popup import Popup
from shred_studio.window.texture import Texture
from shred_studio.window.widgets import Widgets

# While the view moves, the last picture is only shifted. It is painted again this long after the wheel or a drag rests.
_WHEEL_REST_S, _DRAG_REST_S = 0.12, 0.3
_DRAFT_PAINTING_SHARE = 1 / 3  # of the time, so that an outline keeps up with the pointer however dear the picture is
_WHEEL_ZOOM = 1.2
_GAP_PX, _LEAST_PX = 2, 16  # between panes, and of a pane's side
_TIP_COLUMNS, _TIP_ENTRIES = 48, 6


class MapView:
    def __init__(self, session: Session, tools: Toolbox, ui: Widgets, texture: Texture) -> None:
        self._session, self._tools, self._ui, self._texture = session, tools, ui, texture
        self.popup, self._menus = Popup(ui), ContextMenus(session, tools, dpg.set_clipboard_text, self._show_form)
        self._bar = MapBar(session, ui, self.popup)
        self._all = [PaneView(session, ui, texture) for _ in range(1 + MOST_CHECKPOINTS)]
        self.panes = self._all[-1:]  # those that are shown; the last is always there
        self.canvas = ui.name("map", self._all[-1].canvas)
        self.tip = ""  # what is said beside the pointer
        self._size, self._grid, self._arranged = (64, 64), (1, 1), (0, False)
        self._paint_after = 0.0
        self._held: PaneView | None = None  # in which a button went down
        self._drag = ""  # "tool" or "pan", or until the pointer has moved "click" or "menu"
        self._last = np.zeros(2)

    @property
    def place(self) -> Point | None:
        """Of the pointer in the world, if it is over the map."""
        view = self._pointed()
        return self._session.camera.view.to_world(*view.pointer) if view else None

    @property
    def unsettled(self) -> bool:
        """Whether the picture has yet to be painted for the view."""
        painted = self.panes[-1].painted
        return painted is None or painted[0].view != self._session.camera.view

    def resize(self, width: int, height: int) -> None:
        self._size = width, height
        self._bar.resize(width)
        self._arrange(self._session.panes())
        self._session.camera.refit()

    def wheel(self, clicks: float) -> None:
        if view := self._pointed():
            self._session.camera.view = self._session.camera.view.zoomed(_WHEEL_ZOOM**clicks, *view.pointer)
            self._moved(_WHEEL_REST_S)

    def follow_pointer(self) -> None:
        if self._held is None:
            if (view := self._pointed()) and any(map(dpg.is_mouse_button_clicked, range(3))):
                self._held, self._last, self._drag = view, view.pointer, "pan"
                self._press(view)
            return
        view, camera = self._held, self._session.camera
        shift = view.pointer - self._last
        if not any(map(dpg.is_mouse_button_down, range(3))):
            self._held, self._paint_after = None, 0.0
            self._release(view, camera.view.to_world(*view.pointer))
        elif self._drag == "tool":
            self._tools.drag(camera.view.to_world(*view.pointer))
        elif np.linalg.norm(shift) > (0 if self._drag == "pan" else DRAG_PX):
            self._drag, self._last = "pan", view.pointer
            camera.view, camera.followed = camera.view.panned(*shift), None
            self._moved(_DRAG_REST_S)

    def refresh(self) -> None:
        s = self._session
        self._bar.refresh()
        if (len(panes := s.panes()), bool(panes[0].title)) != self._arranged:
            self._arrange(panes)
            panes = s.panes()
        began = time.monotonic()
        due = began >= self._paint_after
        for view, pane in zip(self.panes, panes, strict=True):
            view.show(pane, s.painter_of(pane), s.playback.smooth_step, due)
        if due and s.editing.draft is not None:
            self._paint_after = began + (time.monotonic() - began) / _DRAFT_PAINTING_SHARE
        self._draw_marks()

    def _arrange(self, panes: list[Pane]) -> None:
        (width, height), camera, px = self._size, self._session.camera, self._ui.px
        headed, top, gap = bool(panes[0].title), px(BAR_PX), px(_GAP_PX)
        heading = px(HEADING_PX) * headed
        if len(panes) != self._arranged[0]:
            old, self._grid = self._grid, camera.grid_for(len(panes), width, height - top)
            camera.view = replace(camera.view, scale=camera.view.scale * min(old) / min(self._grid))
        (columns, rows), self._arranged = self._grid, (len(panes), headed)
        across, down = max((width + gap) // columns, gap + _LEAST_PX), max((height - top) // rows, heading + _LEAST_PX)
        camera.view = replace(camera.view, width=across - gap, height=down - heading)
        for view in self._all:
            view.clear()
        self._texture.reserve(columns * across, top + rows * down)
        self.panes, self._held = self._all[-len(panes) :], self._held if self._drag == "tool" else None
        for k, view in enumerate(self.panes):
            view.place(k % columns * across, top + k // columns * down + heading, headed)

    def _pointed(self) -> PaneView | None:
        return self._held or next((view for view in self.panes if dpg.is_item_hovered(view.canvas)), None)

    def _takes_tool(self, view: PaneView) -> bool:
        return view.pane is not None and (view.pane.earlier is None or not self._tools.chosen.edits)

    def _press(self, view: PaneView) -> None:
        s, tools = self._session, self._tools
        if dpg.is_mouse_button_clicked(dpg.mvMouseButton_Right):
            self._drag = "menu"
        elif dpg.is_mouse_button_clicked(dpg.mvMouseButton_Left):
            takes = self._takes_tool(view)
            if not takes and not tools.chosen.pans:
                flips = len(self.panes) == 1
                s.notices.note(
                    f"This is an earlier fan-out. {'Flip back (D)' if flips else 'Use the last pane'} to edit."
                )
            point, shift = s.camera.view.to_world(*view.pointer), dpg.is_key_down(dpg.mvKey_ModShift)
            self._drag = "tool" if takes and tools.press(point, shift) else "click"

    def _release(self, view: PaneView, point: Point) -> None:
        s, tools, pane = self._session, self._tools, view.pane
        if self._drag == "tool":
            tools.drag(point)
            tools.release()
        elif self._drag == "menu" and pane:
            self.popup.offer(self._menus.at(point) if pane.earlier is None else self._menus.beside(point))
        elif self._drag == "click" and self._takes_tool(view):
            tools.chosen.click(point)
        elif self._drag == "click" and pane and tools.chosen.pans:
            r, row = pane.picture.rollouts, row_at(pane.picture, s.playback.step, point)
            s.selection.select(*((r.group[row], r.source_id[row]) if r and row is not None else (None,)))

    def offer_for_selection(self) -> None:
        self.popup.offer(self._menus.of_selection())

    def _show_form(self) -> None:
        tab = self._ui.named["tab Edit"]
        dpg.set_value(dpg.get_item_parent(tab), tab)

    def _moved(self, rest_s: float) -> None:
        self._paint_after, self._session.camera.framed = time.monotonic() + rest_s, True

    def _draw_marks(self) -> None:
        tool, pointed, place = self._tools.chosen, self._pointed(), self.place
        point = place or self._session.camera.view.to_world(*self.panes[-1].pointer)
        for view in self.panes:
            view.marks.clear()
            if view.pane and view.pane.earlier is None:
                view.marks.selection()
                view.marks.sight()
                for mark in map_marks(tool):
                    view.marks.mark(mark)
            if self._takes_tool(view):
                for mark in tool.marks(point, view is pointed or (place is not None and not tool.edits)):
                    view.marks.mark(mark)
            if place and view is not pointed:
                view.marks.crosshair(place)
        self.tip = self._explanation(pointed, point) if pointed and self._held is None else ""
        if pointed and self.tip:
            pointed.marks.tip(self.tip, point)

    def _explanation(self, view: PaneView, point: Point) -> str:
        """Of the agent, marker or conflict under the pointer."""
        s, camera, pane = self._session, self._session.camera, view.pane
        if pane is None:
            return ""
        entries = s.painter_of(pane).overlays.describe(camera.view, view.pointer, camera.overlays, s.preferences.scale)
        more = [f"and {len(entries) - _TIP_ENTRIES} more"] * (len(entries) > _TIP_ENTRIES)
        agent = agent_tip(pane.picture, s.playback.step, point) if self._tools.chosen.pans else ""
        lines = [agent, *(textwrap.fill(entry, _TIP_COLUMNS) for entry in entries[:_TIP_ENTRIES] + more)]
        return "\n".join(filter(None, lines))

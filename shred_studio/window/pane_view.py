"""One pane of the map: its heading, and the painter's picture, which is only shifted while the view moves."""

import dearpygui.dearpygui as dpg
import numpy as np

from shred_studio.editor.comparison import Pane
from shred_studio.editor.session import Session
from shred_studio.editor.wording import fitted
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.theme import THEMES
from shred_studio.render.view import View
from shred_studio.window.map_marks import MapMarks
from shred_studio.window.texture import Texture
from shred_studio.window.widgets import Widgets

HEADING_PX = 26
_MARGIN_PX, _TEXT_TOP_PX = 10, 1


class PaneView:
    def __init__(self, session: Session, ui: Widgets, texture: Texture) -> None:
        self._session, self._ui, self._texture = session, ui, texture
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(_MARGIN_PX), pos=(1, 1)) as self._heading:
            self.title, self.note = ui.styled(ui.text(wrap=False), "bold"), ui.text(tone="faint", wrap=False)
        with dpg.group(pos=(1, 1)) as self._body:
            self.canvas = dpg.add_drawlist(10, 10)
        self._image = dpg.add_draw_layer(parent=self.canvas)
        self.marks = MapMarks(session, ui, dpg.add_draw_layer(parent=self.canvas))
        self.pane: Pane | None = None
        self.painted: tuple[Picture, float] | None = None
        self._corner = (0, 0)  # of its place in the texture
        self._drawn: tuple[View, View] | None = None  # the picture's view and the camera's
        self._said: tuple[str, str, int] | None = None

    @property
    def pointer(self) -> np.ndarray:
        return np.subtract(dpg.get_mouse_pos(local=False), dpg.get_item_rect_min(self.canvas))

    def clear(self) -> None:
        self.pane = self.painted = self._drawn = None
        dpg.delete_item(self._image, children_only=True)
        for item in (self._heading, self._body):
            dpg.hide_item(item)

    def place(self, left: int, top: int, headed: bool) -> None:
        """`top` is that of the picture, whose size is the camera's."""
        px, view = self._ui.px, self._session.camera.view
        self._corner = left, top
        dpg.configure_item(self._heading, pos=(left + px(_MARGIN_PX), top - px(HEADING_PX - _TEXT_TOP_PX)), show=headed)
        dpg.configure_item(self._body, pos=(left, top), show=True)
        dpg.configure_item(self.canvas, width=view.width, height=view.height)

    def show(self, pane: Pane, painter: Painter, step: float, due: bool) -> None:
        self.pane, view = pane, pane.picture.view
        if (pane.picture, step) != self.painted and (self.painted is None or due):
            self.painted = pane.picture, step
            self._texture.write(painter.image(pane.picture, step), *self._corner)
        assert self.painted is not None
        if (views := (self.painted[0].view, view)) != self._drawn:
            self._drawn = views
            self._draw(*views)
        if (said := (pane.title, pane.note, view.width)) != self._said:
            self._said = said
            dpg.set_value(self.title, pane.title)
            taken = self._ui.text_width(pane.title) + 4 * self._ui.px(_MARGIN_PX)
            dpg.set_value(self.note, fitted(pane.note, view.width - taken, self._ui.text_width))

    def _draw(self, painted: View, view: View) -> None:
        dpg.delete_item(self._image, children_only=True)
        size = painted.width, painted.height
        if painted != view:
            ground = THEMES[self._session.preferences.theme].ground
            dpg.draw_rectangle((0, 0), (view.width, view.height), fill=ground, color=ground, parent=self._image)
        corners = view.to_pixels(np.array([painted.to_world(0, 0), painted.to_world(*size)])).round(3).tolist()
        low, high = (np.add(self._corner, [(0, 0), size]) / self._texture.size).tolist()
        dpg.draw_image(self._texture.item, *corners, uv_min=low, uv_max=high, parent=self._image)
        if self._corner[0]:
            dpg.draw_line((0, 0), (0, view.height), color=self._ui.style.colours["disabled"], parent=self._image)

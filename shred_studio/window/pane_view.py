"""One pane of the map: its heading, and the painter's picture, which is only shifted while the view moves."""

import dearpygui.dearpygui as dpg
import numpy as np
from PIL import Image

from shred_studio.editor.comparison import Pane
from shred_studio.editor.session import Session
from shred_studio.render import legend
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.theme import THEMES
from shred_studio.render.view import View
from shred_studio.window.layer_canvas import LayerCanvas
from shred_studio.window.map_marks import MapMarks
from shred_studio.window.texture import Texture
from shred_studio.window.widgets import Widgets

HEADING_PX = 26
_MARGIN_PX, _TEXT_TOP_PX = 10, 1
_SHORTEST_NOTE = 8  # letters, of one that is cut short
_ROOM_FOR_CLOCK = " · 00.0 of 00.0 s"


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
        self._key: list[legend.KeyRow] | None = None  # once it has been taken out of the picture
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
        is_stale = (pane.picture, step) != self.painted or self._key is not None
        if is_stale and (self.painted is None or due):
            self.painted, self._key, self._drawn = (pane.picture, step), None, None
            self._texture.write(painter.image(pane.picture, step), *self._corner)
        assert self.painted is not None
        if (views := (self.painted[0].view, view)) != self._drawn:
            self._drawn = views
            self._draw(*views)
            if (views[0] != view or self._key is not None) and "legend" not in self.painted[0].hidden:
                self._hold_legend(self.painted[0], painter, view)
        if (said := (pane.title, pane.note, view.width)) != self._said:
            self._said = said
            dpg.set_value(self.title, pane.title)
            taken = self._ui.text_width(pane.title) + 4 * self._ui.px(_MARGIN_PX)
            note = self._ui.shortened(pane.note, view.width - taken)
            dpg.set_value(self.note, note if note == pane.note or len(note) >= _SHORTEST_NOTE else "")

    def _hold_legend(self, painted: Picture, painter: Painter, view: View) -> None:
        """It is taken out of the picture that is shifted, and drawn in its place."""
        r, theme, scale = painted.rollouts, THEMES[painted.theme], painted.text_scale
        caption = painted.title or (r.caption if r and r.steps and not painted.log_alone else "")
        if self._key is None:
            self._key = [] if "key" in painted.hidden or painted.log_alone else painter.key_rows(painted)
            self._erase_legend(painted, painter.backdrop(painted), painted.title or caption + _ROOM_FOR_CLOCK)
        canvas = LayerCanvas(self._image)
        legend.draw_key(canvas, theme, scale, self._key)
        legend.draw_footer(canvas, view, theme, scale, caption)

    def _erase_legend(self, painted: Picture, backdrop: Image.Image, caption: str) -> None:
        """The footer goes as a band, since its clock's width is not known here."""
        *key, bar, words = legend.plates(painted.view, painted.text_scale, self._key or [], caption)
        boxes = [(0, min(bar[0, 1], words[0, 1]) - 1, *backdrop.size), *((0, 0, *plate[2] + 2) for plate in key)]
        for left, top, right, bottom in np.clip(boxes, 0, 2 * backdrop.size).astype(int).tolist():
            self._texture.write(backdrop.crop((left, top, right, bottom)), *np.add(self._corner, (left, top)))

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

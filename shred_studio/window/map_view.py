"""The map in the middle: the painter's picture as a texture, the pointer, and handles drawn on top."""

import textwrap
import time
from dataclasses import replace

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.scenario.model import Flow, Region
from shred_sim.scene.geometry import polygons_of, rings_of
from shred_studio.editor.map_grips import map_marks
from shred_studio.editor.session import Session
from shred_studio.editor.tool import DRAG_PX, Label, Line, Mark
from shred_studio.editor.toolbox import Toolbox
from shred_studio.render.entries import ENTRY_HALF_SIDE_PX
from shred_studio.render.picture import Picture
from shred_studio.render.theme import THEMES
from shred_studio.window.widgets import Item, Widgets

_REST_S = 0.12  # while the view moves, the last picture is only shifted; this long after, it is painted again
_TEXTURE_STEP = 128
_OUTLINE_PX = 1.5
_TIP_COLUMNS, _TIP_ENTRIES = 56, 6
_TIP_PX = (15, 6, 16)  # its text's size, its padding, and how far it is from the pointer
_ENTRY_MARGIN_PX = 3.0  # between a selected flow's marker and its outline


class Texture:
    """Grows when the map does. Dear PyGui uploads it in every frame, straight from `pixels`."""

    def __init__(self) -> None:
        self._registry = dpg.add_texture_registry()
        self.pixels = np.zeros((0, 0, 3), np.float32)
        self.item: Item = 0

    def write(self, rgb: np.ndarray) -> tuple[float, float]:
        """Returns the texture coordinates of the image's far corner."""
        height, width = rgb.shape[:2]
        if height > self.pixels.shape[0] or width > self.pixels.shape[1]:
            rows, columns = (
                -(-max(new, old) // _TEXTURE_STEP) * _TEXTURE_STEP
                for new, old in zip((height, width), self.pixels.shape, strict=False)
            )
            self.pixels = np.zeros((rows, columns, 3), np.float32)
            dpg.delete_item(self._registry, children_only=True)
            self.item = dpg.add_raw_texture(
                columns, rows, self.pixels.ravel(), format=dpg.mvFormat_Float_rgb, parent=self._registry
            )
        np.multiply(rgb, np.float32(1 / 255), out=self.pixels[:height, :width])
        return width / self.pixels.shape[1], height / self.pixels.shape[0]


class MapView:
    def __init__(self, session: Session, tools: Toolbox, ui: Widgets, texture: Texture) -> None:
        self._session, self._tools, self._ui, self._texture = session, tools, ui, texture
        self.canvas = ui.name("map", dpg.add_drawlist(10, 10))
        self._image, self._overlay = dpg.add_draw_layer(parent=self.canvas), dpg.add_draw_layer(parent=self.canvas)
        self.tip = ""  # what is said beside the pointer
        self._painted: tuple[Picture, int] | None = None
        self._corner = (1.0, 1.0)
        self._moved_at = 0.0
        self._drag: str | None = None  # "tool", "pan", or "click" until the pointer has moved
        self._last = self._pressed_at = np.zeros(2)

    @property
    def pointer(self) -> np.ndarray:
        return np.subtract(dpg.get_mouse_pos(local=False), dpg.get_item_rect_min(self.canvas))

    @property
    def unsettled(self) -> bool:
        """Whether the picture has yet to be painted for the view."""
        return self._painted is None or self._painted[0].view != self._session.camera.view

    def resize(self, width: int, height: int) -> None:
        dpg.configure_item(self.canvas, width=width, height=height)
        self._session.camera.view, self._moved_at = (
            replace(self._session.camera.view, width=width, height=height),
            time.monotonic(),
        )
        if not self._session.camera.framed:
            self._session.camera.fit()

    def wheel(self, clicks: float) -> None:
        if dpg.is_item_hovered(self.canvas):
            self._session.camera.view = self._session.camera.view.zoomed(1.2**clicks, *self.pointer)
            self._moved()

    def follow_pointer(self) -> None:
        s, tools, pointer = self._session, self._tools, self.pointer
        left = dpg.is_mouse_button_down(dpg.mvMouseButton_Left)
        held = (
            left
            or dpg.is_mouse_button_down(dpg.mvMouseButton_Right)
            or dpg.is_mouse_button_down(dpg.mvMouseButton_Middle)
        )
        last, self._last, point = self._last, pointer, s.camera.view.to_world(*pointer)
        if self._drag is None:
            if dpg.is_item_hovered(self.canvas) and any(map(dpg.is_mouse_button_clicked, range(3))):
                self._pressed_at, self._drag = pointer, "pan"
                if left:
                    self._drag = "tool" if tools.press(point, dpg.is_key_down(dpg.mvKey_ModShift)) else "click"
        elif not held:
            drag, self._drag = self._drag, None
            if drag == "tool":
                tools.drag(point)
                tools.release()
            elif drag == "click":
                tools.chosen.click(point)
        elif self._drag == "tool":
            tools.drag(point)
        elif self._drag == "pan" or np.linalg.norm(pointer - self._pressed_at) > DRAG_PX:
            shift = pointer - (last if self._drag == "pan" else self._pressed_at)
            self._drag = "pan"
            if shift.any():
                s.camera.view, s.camera.followed = s.camera.view.panned(*shift), None
                self._moved()

    def refresh(self) -> None:
        s = self._session
        wanted = s.picture(), s.playback.drawn_step
        for layer in (self._image, self._overlay):
            dpg.delete_item(layer, children_only=True)
        if wanted != self._painted and (self._painted is None or time.monotonic() - self._moved_at > _REST_S):
            self._painted = wanted
            self._corner = self._texture.write(np.asarray(s.painter.image(*wanted)))
        assert self._painted is not None
        old, view = self._painted[0].view, s.camera.view
        corners = view.to_pixels(np.array([old.to_world(0, 0), old.to_world(old.width, old.height)])).round(3).tolist()
        if old != view:
            dpg.draw_rectangle(
                (0, 0),
                (view.width, view.height),
                fill=THEMES[s.preferences.theme].ground,
                color=(0, 0, 0, 0),
                parent=self._image,
            )
        dpg.draw_image(self._texture.item, *corners, uv_max=self._corner, parent=self._image)
        self._outline_selection()
        hovering = dpg.is_item_hovered(self.canvas) or self._drag is not None
        for mark in map_marks(self._tools.chosen) + self._tools.chosen.marks(view.to_world(*self.pointer), hovering):
            self._draw_mark(mark)
        self._draw_sight()
        self._explain()

    def _explain(self) -> None:
        """Say what the marker or conflict under the pointer means."""
        s, camera = self._session, self._session.camera
        hovering = dpg.is_item_hovered(self.canvas) and self._drag is None
        shown = camera.overlays if hovering else frozenset()
        entries = s.painter.overlays.describe(camera.view, self.pointer, shown, s.preferences.scale)
        more = [f"and {len(entries) - _TIP_ENTRIES} more"] * (len(entries) > _TIP_ENTRIES)
        self.tip = "\n".join(textwrap.fill(entry, _TIP_COLUMNS) for entry in entries[:_TIP_ENTRIES] + more)
        if self.tip:
            theme, (size, padding, offset) = THEMES[s.preferences.theme], map(self._ui.px, _TIP_PX)
            extent = np.multiply(dpg.get_text_size(self.tip), size / dpg.get_text_size("x")[1]) + 2 * padding
            low = np.clip(self.pointer + offset, 0, np.subtract((camera.view.width, camera.view.height), extent))
            layer = self._overlay
            dpg.draw_rectangle(low.tolist(), (low + extent).tolist(), color=theme.kerb, fill=theme.panel, parent=layer)
            dpg.draw_text((low + padding).tolist(), self.tip, color=theme.ink, size=size, parent=layer)

    def _moved(self) -> None:
        self._moved_at, self._session.camera.framed = time.monotonic(), True

    def _outline_selection(self) -> None:
        s, layer = self._session, self._overlay
        ink, view, member = THEMES[s.preferences.theme].ink, s.camera.view, s.selection.member()
        if isinstance(member, Region):
            for ring in (ring for part in polygons_of(member.area) for ring in rings_of(part)):
                dpg.draw_polyline(view.to_pixels(ring).tolist(), color=ink, thickness=_OUTLINE_PX, parent=layer)
        elif isinstance(member, Flow):
            centre, reach = view.to_pixels(np.array(member.origin)), self._ui.px(ENTRY_HALF_SIDE_PX + _ENTRY_MARGIN_PX)
            low, high = (centre - reach).tolist(), (centre + reach).tolist()
            dpg.draw_rectangle(low, high, color=ink, thickness=_OUTLINE_PX, parent=layer)

    def _draw_mark(self, mark: Mark) -> None:
        theme, view, layer = THEMES[self._session.preferences.theme], self._session.camera.view, self._overlay
        if isinstance(mark, Label):
            centre, size = view.to_pixels(np.array(mark.centre)), self._ui.px(_TIP_PX[0])
            face, ink = (theme.ink, theme.panel) if mark.chosen else (theme.panel, theme.ink)
            dpg.draw_circle(centre.tolist(), 0.7 * size, color=theme.ink, fill=face, parent=layer)
            corner = centre - np.multiply(dpg.get_text_size(mark.text), size / dpg.get_text_size("x")[1] / 2)
            dpg.draw_text(corner.tolist(), mark.text, color=ink, size=size, parent=layer)
            return
        colour = theme.ink if mark.type is None else theme.of(mark.type)
        if isinstance(mark, Line):
            points = view.to_pixels(np.array(mark.points)).tolist()
            dpg.draw_polyline(points, color=colour, thickness=_OUTLINE_PX, parent=layer)
            return
        centre = view.to_pixels(np.array(mark.centre)).tolist()
        if mark.filled:
            dpg.draw_circle(centre, mark.radius_px, color=theme.ground, fill=colour, parent=layer)
        else:
            dpg.draw_circle(centre, mark.radius_px, color=colour, thickness=_OUTLINE_PX, parent=layer)

    def _draw_sight(self) -> None:
        s, sight, r = self._session, self._session.visible_sight(), self._session.results.rollouts
        view, step = s.camera.view, s.playback.step
        if sight is None or r is None or step >= len(sight.routes):
            return
        ink = THEMES[s.preferences.theme].ink
        ego = view.to_pixels(r.position[s.playback.lead, s.selection.row, step]).tolist()
        for point in view.to_pixels(sight.neighbours[step]).tolist():
            dpg.draw_line(ego, point, color=(*ink, 90), parent=self._overlay)
        for point in view.to_pixels(sight.routes[step]).tolist():
            dpg.draw_circle(point, self._ui.px(3), color=ink, parent=self._overlay)

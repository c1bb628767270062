"""What is drawn over a pane's picture: outlines, handles, what an agent observes, and tips."""

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.scenario.model import Flow, Point, Region
from shred_sim.scene.geometry import polygons_of, rings_of
from shred_studio.editor.session import Session
from shred_studio.editor.tool import Label, Line, Mark, Tag
from shred_studio.render.cast import poses_at
from shred_studio.render.entries import ENTRY_HALF_SIDE_PX
from shred_studio.render.theme import THEMES
from shred_studio.window.style import TEXT_PX
from shred_studio.window.widgets import Item, Widgets

_OUTLINE_PX = 1.5
_LABEL_PX = 15
_TIP_PADDING_PX, _TIP_OFFSET_PX, _TIP_ROUNDING_PX = 6, 14, 5
_ENTRY_MARGIN_PX = 3.0  # between a selected flow's marker and its outline
_CROSSHAIR_PX = 7


class MapMarks:
    def __init__(self, session: Session, ui: Widgets, layer: Item) -> None:
        self._session, self._ui, self._layer = session, ui, layer
        self._theme = THEMES[session.preferences.theme]

    def clear(self) -> None:
        dpg.delete_item(self._layer, children_only=True)

    def selection(self) -> None:
        s, layer = self._session, self._layer
        ink, view, member = self._theme.ink, s.camera.view, s.selection.member()
        if isinstance(member, Region):
            for ring in (ring for part in polygons_of(member.area) for ring in rings_of(part)):
                dpg.draw_polyline(view.to_pixels(ring).tolist(), color=ink, thickness=_OUTLINE_PX, parent=layer)
        elif isinstance(member, Flow):
            centre, reach = view.to_pixels(np.array(member.origin)), self._ui.px(ENTRY_HALF_SIDE_PX + _ENTRY_MARGIN_PX)
            low, high = (centre - reach).tolist(), (centre + reach).tolist()
            dpg.draw_rectangle(low, high, color=ink, thickness=_OUTLINE_PX, parent=layer)

    def mark(self, mark: Mark) -> None:
        theme, view, layer = self._theme, self._session.camera.view, self._layer
        if isinstance(mark, Tag):
            return self.tip(mark.text, mark.point)
        if isinstance(mark, Label):
            return self._label(mark)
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

    def crosshair(self, point: Point) -> None:
        """Where the pointer is in another pane."""
        centre = self._session.camera.view.to_pixels(np.array(point))
        for arm in self._ui.px(_CROSSHAIR_PX) * np.eye(2):
            dpg.draw_line((centre - arm).tolist(), (centre + arm).tolist(), color=self._theme.ink, parent=self._layer)

    def tip(self, text: str, point: Point) -> None:
        """Below and to the right of the point, or wherever there is room."""
        view, colours, px = self._session.camera.view, self._ui.style.colours, self._ui.px
        anchor, room = view.to_pixels(np.array(point)), np.array((view.width, view.height))
        padding, offset = px(_TIP_PADDING_PX), px(_TIP_OFFSET_PX)
        extent = np.add(dpg.get_text_size(text), 2 * padding)
        low = np.where(anchor + offset + extent <= room, anchor + offset, anchor - offset - extent)
        low = np.maximum(np.minimum(low, room - extent), 0).round()
        plate = {"color": colours["hover"], "fill": colours["popup"], "rounding": px(_TIP_ROUNDING_PX)}
        dpg.draw_rectangle(low.tolist(), (low + extent).tolist(), parent=self._layer, **plate)
        dpg.draw_text((low + padding).tolist(), text, color=colours["text"], size=px(TEXT_PX), parent=self._layer)

    def sight(self) -> None:
        s, sight, r = self._session, self._session.visible_sight(), self._session.results.rollouts
        view, step, ink = s.camera.view, s.playback.step, self._theme.ink
        if sight is None or r is None or step >= len(sight.routes):
            return
        who = s.playback.lead, s.selection.row
        place, *_ = poses_at(r.position[who], r.heading[who], r.valid[who], s.playback.smooth_step)
        ego = view.to_pixels(place).tolist()
        for point in view.to_pixels(sight.neighbours[step]).tolist():
            dpg.draw_line(ego, point, color=(*ink, 90), parent=self._layer)
        for point in view.to_pixels(sight.routes[step]).tolist():
            dpg.draw_circle(point, self._ui.px(3), color=ink, parent=self._layer)

    def _label(self, mark: Label) -> None:
        theme, size = self._theme, self._ui.px(_LABEL_PX)
        centre = self._session.camera.view.to_pixels(np.array(mark.centre))
        face, ink = (theme.ink, theme.panel) if mark.chosen else (theme.panel, theme.ink)
        dpg.draw_circle(centre.tolist(), 0.7 * size, color=theme.ink, fill=face, parent=self._layer)
        corner = centre - np.multiply(dpg.get_text_size(mark.text), size / dpg.get_text_size("x")[1] / 2)
        dpg.draw_text(corner.tolist(), mark.text, color=ink, size=size, parent=self._layer)

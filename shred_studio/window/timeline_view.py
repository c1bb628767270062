"""The timeline's picture, with the playhead and its readings on top, and what the pointer does there."""

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.scene.model import DT_S
from shred_studio.editor.session import Session
from shred_studio.editor.timeline import Tracks
from shred_studio.editor.wording import incident_text
from shred_studio.render.theme import THEMES
from shred_studio.window.style import TEXT_PX
from shred_studio.window.texture import Texture
from shred_studio.window.timeline_art import ACTIONS, INCIDENTS, KEY, LIGHTS, RULER, TimelineArt, lay_out
from shred_studio.window.widgets import Widgets

_REACH_PX, _HEAD_PX, _READING_PX, _TIP_PX = 5, 5, 15, 420
_MOST_TOLD = 6


class TimelineView:
    def __init__(self, session: Session, ui: Widgets, texture: Texture) -> None:
        self._session, self._ui, self._texture = session, ui, texture
        self._place, self._size = (0, 0), (1, 1)
        self._painted: tuple[Tracks, tuple[int, int]] | None = None
        self._moment: int | None = None
        self._pressed = self._scrubbing = False
        self.layout = lay_out(session.timeline.tracks, *self._size, ui.style.scale)
        # The first item at a place takes the pointer. One that has a place of its own shows no tooltip; its group can.
        with dpg.group() as self._ruler_holder:
            self._ruler = ui.name("Time", dpg.add_button())
        with dpg.group() as self._rest_holder:
            self._rest = ui.name("Tracks", dpg.add_button())
            with dpg.tooltip(self._rest, show=False) as self._tip:
                ui.name("timeline tip", dpg.add_text(wrap=ui.px(_TIP_PX)))
        unseen = ui.style.theme({"clear": "Button ButtonHovered ButtonActive"})
        for button in (self._ruler, self._rest):
            dpg.bind_item_theme(button, unseen)
        with dpg.group() as self._holder:
            self.canvas = ui.styled(dpg.add_drawlist(1, 1), "small")
        self._image, self._overlay = (dpg.add_draw_layer(parent=self.canvas) for _ in range(2))

    @property
    def has_plots(self) -> bool:
        return KEY in self.layout.rows

    def resize(self, left: int, top: int, width: int, height: int) -> None:
        self._place, self._size = (left, top), (max(width, 1), max(height, 1))

    def refresh(self) -> None:
        s = self._session
        if (wanted := (s.timeline.tracks, self._size)) != self._painted:
            self._painted, self._moment = wanted, None
            self._paint(s.timeline.tracks)
        self._follow_pointer(s.timeline.tracks)
        if s.playback.moment != self._moment:
            self._moment = s.playback.moment
            self._draw_playhead(s.timeline.tracks, self._moment)

    def _paint(self, tracks: Tracks) -> None:
        style, (left, top), (width, height) = self._ui.style, self._place, self._size
        self.layout = at = lay_out(tracks, width, height, style.scale)
        art = TimelineArt(tracks, at, THEMES[self._session.preferences.theme], style.colours, style.scale)
        dpg.delete_item(self._image, children_only=True)
        self._texture.reserve(width, height)
        self._texture.write(art.image())
        dpg.draw_image(
            self._texture.item,
            (0, 0),
            self._size,
            uv_max=(self._size / self._texture.size).tolist(),
            parent=self._image,
        )
        dpg.configure_item(self.canvas, width=width, height=height)
        foot = at.rows[RULER][1]
        for holder, x, y in ((self._holder, 0, 0), (self._ruler_holder, at.left, 0), (self._rest_holder, 0, foot)):
            dpg.set_item_pos(holder, [left + x, top + y])
        dpg.configure_item(self._ruler, width=max(at.right - at.left, 1), height=foot)
        dpg.configure_item(self._rest, width=width, height=max(height - foot, 1))

    def _draw_playhead(self, tracks: Tracks, moment: int) -> None:
        ui, at, layer, colours = self._ui, self.layout, self._overlay, self._ui.style.colours
        dpg.delete_item(layer, children_only=True)
        x, foot, half, ink = round(float(at.x_of(moment))), at.rows[RULER][1], ui.px(_HEAD_PX), colours["text"]
        dpg.draw_triangle(
            (x - half, foot - 1.4 * half), (x + half, foot - 1.4 * half), (x, foot), color=ink, fill=ink, parent=layer
        )
        plots = [(trace, at.rows[trace.label]) for trace in tracks.traces if trace.label in at.rows]
        for top, bottom in [(foot, at.rows[INCIDENTS][1]), *(edges for _, edges in plots)]:
            dpg.draw_line((x, top), (x, bottom), color=ink, thickness=ui.px(1), parent=layer)
        for trace, (top, bottom) in plots:
            if text := trace.text_at(tracks.question.lead, moment):
                is_high = trace.values[tracks.question.lead, moment] > trace.top / 2
                self._draw_reading(text, x, bottom - ui.px(_READING_PX + 2) if is_high else top + ui.px(2))

    def _draw_reading(self, text: str, x: int, top: int) -> None:
        """Beside the playhead, on the side that has room."""
        style, size, margin = self._ui.style, self._ui.px(_READING_PX), self._ui.px(4)
        width = round(self._ui.text_width(text) * _READING_PX / TEXT_PX) + 2 * margin
        left = x + 2 if x + width < self.layout.right else x - 1 - width
        look = {"color": style.colours["clear"], "fill": (*style.colours["panel"], 205), "rounding": 3}
        dpg.draw_rectangle((left, top), (left + width, top + size), parent=self._overlay, **look)
        dpg.draw_text((left + margin, top), text, color=style.colours["text"], size=size, parent=self._overlay)

    def _follow_pointer(self, tracks: Tracks) -> None:
        s, at = self._session, self.layout
        held = dpg.is_item_active(self._ruler) or dpg.is_item_active(self._rest)
        pressed, self._pressed = held and not self._pressed, held
        if not held and not dpg.is_item_hovered(self._rest):
            return
        x, y = np.subtract(dpg.get_mouse_pos(local=False), dpg.get_item_rect_min(self.canvas))
        row, step = at.row_at(y), at.step_at(x)
        reach = self._ui.px(_REACH_PX) * (at.span[1] - at.span[0]) / max(at.right - at.left, 1)
        on_axis = at.left - self._ui.px(_REACH_PX) <= x <= at.right + self._ui.px(_REACH_PX)
        if pressed:
            incidents = tracks.incidents_near(step, reach) if on_axis and row == INCIDENTS else []
            self._scrubbing = on_axis and not incidents
            if incidents and tracks.question.rollouts:
                s.jump_to(incidents[0], tracks.question.rollouts)
        if held and self._scrubbing:
            s.playback.scrub(step * DT_S)
        told = [] if held else _told(tracks, row, step, reach) if on_axis else _meaning(tracks, row)
        more = [f"and {len(told) - _MOST_TOLD} more"] * (len(told) > _MOST_TOLD)
        dpg.set_value(self._ui.named["timeline tip"], "\n".join(told[:_MOST_TOLD] + more))
        dpg.configure_item(self._tip, show=bool(told))


def _told(tracks: Tracks, row: str, step: float, reach: float) -> list[str]:
    """Of what a row has at a step, a line each."""
    r = tracks.question.rollouts
    if row == INCIDENTS and r:
        return [incident_text(incident, r) for incident in tracks.incidents_near(step, reach)]
    if row == ACTIONS:
        return [firing.text for firing in tracks.firings_near(step, 2 * reach)]
    if row == LIGHTS:
        now = ((own, phase) for own in tracks.lights for phase in own.phases if phase.first <= step < phase.end)
        return [f"{', '.join(own.names).capitalize()}: {phase}" for own, phase in now]
    return [text for trace in tracks.traces if trace.label == row and (text := trace.spread_text(round(step)))]


def _meaning(tracks: Tracks, row: str) -> list[str]:
    meanings = {
        LIGHTS: "The selected junction, or the one nearest to the agent, with its own light on top.",
        ACTIONS: "A pin where each fired in the rollout that is drawn solid, and a tick where it did in another.",
        INCIDENTS: "Marked as on the map, with a grey tick for a near miss. Click one to see it.",
    } | {trace.label: trace.meaning for trace in tracks.traces}
    return [meanings[row]] if row in meanings else []

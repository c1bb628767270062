"""A fan-out's agents at one moment: those of one rollout solid, and the others' as ghosts."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from shred_learn.evaluation.safety.subjects import agent_names
from shred_sim.events import Event
from shred_sim.scene.geometry import box_corners
from shred_sim.scene.model import AgentType
from shred_studio.render.canvas import Canvas
from shred_studio.render.cast import Cast, poses_at
from shred_studio.render.legend import KeyRow
from shred_studio.render.pieces import closed, disc, discs
from shred_studio.render.tags import Tags
from shred_studio.render.theme import ALERT, THEMES, Theme, blend
from shred_studio.render.trails import BOTTOM_TO_TOP

if TYPE_CHECKING:
    from shred_studio.render.picture import Picture

_LEAST_BOX_PX, _PEDESTRIAN_PX = 5.0, 3.6  # the latter is a radius
_GHOST_OPACITY, _RECEDED_SHARE = 0.12, 0.38  # the latter of the type's colour, in the road's
_LEAST_WINDSCREENED_PX, _RING_MARGIN_PX = 9.0, 4.0
_BOXES_FROM_PX_PER_M = 13.0
_MOST_LABELS = 80
_OUTLINE = [0, 1, 2, 3, 0, 1]


class Moment:
    """Its arrays are (R, A), and in pixels."""

    def __init__(self, cast: Cast, p: "Picture", step: float) -> None:
        r, least = cast.rollouts, _LEAST_BOX_PX / p.view.scale
        self._cast, self._p, self._theme, self._step, self._lead = cast, p, THEMES[p.theme], int(step), p.rollout or 0
        xy, heading, valid = poses_at(r.position, r.heading, r.valid, step)
        length, width = np.maximum(r.length, least), np.maximum(r.width, least)
        self._centres, self._radii = p.view.to_pixels(xy), np.hypot(length, width) / 2 * p.view.scale
        self._corners = p.view.to_pixels(box_corners(xy, heading, length, width))
        reach = self._radii[..., None]
        in_view = ((self._centres > -reach) & (self._centres < reach + np.array([p.view.width, p.view.height]))).all(-1)
        self._there = valid & in_view & cast.shown(p)

    def draw(self, canvas: Canvas) -> None:
        cast, p, theme, r = self._cast, self._p, self._theme, self._cast.rollouts
        there, corners, in_front = self._there[self._lead], self._corners[self._lead], cast.picked(p) & ~cast.parked
        if "rollouts" not in p.hidden:
            self._draw_ghosts(canvas, in_front & cast.selected(p))
        for kind in (AgentType.OTHER, *BOTTOM_TO_TOP):
            own = there & (r.type == kind)
            canvas.polygons(self._outlines(own & ~in_front, kind), blend(theme.road, theme.of(kind), _RECEDED_SHARE))
            edge = theme.ink if kind == AgentType.PEDESTRIAN else theme.ground
            canvas.polygons(self._outlines(own & in_front, kind), theme.of(kind), 1.0, edge)
            if kind != AgentType.OTHER and p.view.scale > 2.5 and not self._are_discs(kind):
                self._draw_windscreens(canvas, corners[own & in_front])
        events = r.events[self._lead]
        struck = (events[:, self._step] & ~(events[:, 0] & ~r.bad_start[self._lead]) & Event.COLLISION) > 0
        canvas.lines(corners[there & struck][:, _OUTLINE], ALERT, 2.0)
        if p.agent is not None and there[p.agent]:
            canvas.lines([corners[p.agent, _OUTLINE]], theme.ink, 2.0)
        for row in np.flatnonzero(there & (cast.ego | cast.recorder) & ("ego" not in p.hidden)):
            radius = self._radii[self._lead, row] + _RING_MARGIN_PX * p.text_scale
            _draw_ring(theme, not cast.ego[row], canvas, self._centres[self._lead, row], p.text_scale, radius)

    def keep_selection_clear(self, tags: Tags) -> None:
        if (row := self._p.agent) is not None and self._there[self._lead, row]:
            tags.keep_clear(self._centres[self._lead, row], np.ptp(self._corners[self._lead, row], axis=0) / 2)

    def label(self, tags: Tags) -> None:
        """The ego and the selection first. Of a log's parked cars, none."""
        cast, p, r = self._cast, self._p, self._cast.rollouts
        names = agent_names(r, p.scenario) if p.scenario else r.source_id
        first = cast.ego | (cast.selected(p) & (p.agent is not None))
        rows = np.flatnonzero(self._there[self._lead] & (first | ~cast.parked | (r.track < 0)))
        for row in sorted(rows.tolist(), key=lambda row: (not first[row], r.type[row]))[:_MOST_LABELS]:
            top = self._corners[self._lead, row, :, 1].min() - 11 * p.text_scale
            tags.add(np.array([self._centres[self._lead, row, 0], top]), names[row], may_move=bool(first[row]))

    def _are_discs(self, kind: AgentType) -> bool:
        """Pedestrians, where their boxes would be specks."""
        return kind == AgentType.PEDESTRIAN and self._p.view.scale < _BOXES_FROM_PX_PER_M * self._p.text_scale

    def _outlines(self, rows: np.ndarray, kind: AgentType) -> np.ndarray:
        if self._are_discs(kind):
            return discs(self._centres[self._lead, rows], _PEDESTRIAN_PX * self._p.text_scale)
        return np.asarray(self._corners[self._lead, rows])

    def _draw_ghosts(self, canvas: Canvas, rows: np.ndarray) -> None:
        apart = np.abs(self._corners - self._corners[self._lead]).max(axis=(2, 3)) > 1.5
        ghosts = self._there & rows & (apart | ~self._there[self._lead])
        for kind in AgentType:
            own = ghosts & (self._cast.rollouts.type == kind)
            canvas.polygons(self._corners[own], self._theme.of(kind), _GHOST_OPACITY)

    def _draw_windscreens(self, canvas: Canvas, boxes: np.ndarray) -> None:
        """They show which way each faces, but would blot out a small box."""
        boxes = boxes[np.linalg.norm(boxes[:, 0] - boxes[:, 1], axis=1) > _LEAST_WINDSCREENED_PX]
        lines = 0.72 * boxes[:, [0, 3]] + 0.28 * boxes[:, [1, 2]]
        canvas.lines(lines, self._theme.ground, max(1.0, 0.18 * self._p.view.scale), 0.7)


def _draw_ring(
    theme: Theme, dashed: bool, canvas: Canvas, at: np.ndarray, scale: float, radius: float | None = None
) -> None:
    ring = disc(at, radius or 7 * scale, 32)
    canvas.lines(ring.reshape(8, 4, 2)[:, :3] if dashed else [closed(ring)], theme.ink, 1.7 * scale)


def agent_key_rows(cast: Cast, theme: Theme) -> list[KeyRow]:
    name = "Ego, the recording vehicle" if (cast.recorder & cast.ego).any() else "Ego"
    rows: list[KeyRow] = [(name, partial(_draw_ring, theme, False))] * bool(cast.ego.any())
    return rows + [("Recording vehicle", partial(_draw_ring, theme, True))] * bool((cast.recorder & ~cast.ego).any())

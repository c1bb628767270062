"""Marks where a fan-out's collisions happen, where its agents leave the road and where they run a red light."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from shred_learn.evaluation.incidents import Incident
from shred_sim.scene.geometry import box_corners
from shred_studio.render.canvas import Canvas
from shred_studio.render.cast import Cast
from shred_studio.render.legend import KeyRow
from shred_studio.render.pieces import disc
from shred_studio.render.tags import Tags
from shred_studio.render.theme import ALERT, ROADWORKS, Theme

if TYPE_CHECKING:
    from shred_studio.render.picture import Picture

_MERGED_PX = 26.0  # nearer incidents of a kind share a mark
_MOST_MARKS = 150  # of a kind
_STAR = disc(np.zeros(2), 1.0) * np.tile([1.0, 0.5], 8)[:, None]
_TRIANGLE = np.array([(0.0, -1.0), (0.95, 0.7), (-0.95, 0.7)])

Spots = dict[str, np.ndarray]  # by kind, (n, 2) in the world


def _collision(theme: Theme, canvas: Canvas, at: np.ndarray, scale: float) -> None:
    canvas.polygons([at + 9.5 * scale * _STAR], ALERT, 1.0, theme.ink)


def _off_road(theme: Theme, canvas: Canvas, at: np.ndarray, scale: float) -> None:
    canvas.polygons([at + 6.5 * scale * _TRIANGLE], ROADWORKS, 1.0, theme.ink)


def _red_light(theme: Theme, canvas: Canvas, at: np.ndarray, scale: float) -> None:
    canvas.polygons([disc(at, 5.0 * scale)], ALERT, 1.0, theme.ink)
    canvas.lines([at + scale * np.array([(-2.8, 0), (2.8, 0)])], (255, 255, 255), 1.7 * scale)


_MARKS: dict[str, tuple[str, Callable[[Theme, Canvas, np.ndarray, float], None]]] = {
    "collision": ("Collision", _collision),
    "off-road": ("Off-road", _off_road),
    "red light": ("Red light run", _red_light),
}


def draw_incident_mark(canvas: Canvas, kind: str, at: np.ndarray, theme: Theme, scale: float) -> None:
    _MARKS[kind][1](theme, canvas, at, scale)


def incident_spots(cast: Cast, incidents: list[Incident], p: "Picture") -> Spots:
    """Of those that involve somebody whom the picture shows."""
    shown, found = cast.shown(p) & cast.selected(p), {kind: list[np.ndarray]() for kind in _MARKS}
    for incident in incidents:
        if shown[incident.rollout, incident.agents].any():
            found[incident.kind].append(_spot(cast, incident))
    return {kind: np.array(spots) for kind, spots in found.items() if spots}


def _spot(cast: Cast, incident: Incident) -> np.ndarray:
    """For two agents, about where they touch: the corner of either that is nearest to the other."""
    r, who = cast.rollouts, (incident.rollout, list(incident.agents))
    xy = r.position[(*who, incident.step)][:, :2]
    if incident.agents[0] == incident.agents[-1]:
        return np.asarray(xy[0])
    corners = box_corners(xy, r.heading[(*who, incident.step)], r.length[who], r.width[who])
    return np.asarray(corners.reshape(-1, 2)[np.linalg.norm(corners - xy[::-1, None], axis=-1).argmin()])


def draw_incidents(canvas: Canvas, p: "Picture", theme: Theme, spots: Spots, tags: Tags) -> None:
    scale = p.text_scale
    marks = [(kind, *mark) for kind in spots for mark in _merged(p, p.view.to_pixels(spots[kind]))]
    for kind, at, _ in reversed(marks):  # the gravest on top
        draw_incident_mark(canvas, kind, at, theme, scale)
        tags.keep_clear(at, 6 * scale)
    for _, at, count in (mark for mark in marks if mark[2] > 1):
        tags.add(at + scale * np.array([20 + 3.5 * (count > 9), -3]), f"×{count}", may_move=False)


def _merged(p: "Picture", points: np.ndarray) -> list[tuple[np.ndarray, int]]:
    left = points[((points > 0) & (points < (p.view.width, p.view.height))).all(axis=1)]
    marks: list[tuple[np.ndarray, int]] = []
    while len(left) and len(marks) < _MOST_MARKS:
        near = np.linalg.norm(left - left[0], axis=1) < _MERGED_PX * p.text_scale
        marks.append((left[near].mean(axis=0), int(near.sum())))
        left = left[~near]
    return marks


def incident_key_rows(theme: Theme, spots: Spots) -> list[KeyRow]:
    return [(_MARKS[kind][0], partial(_MARKS[kind][1], theme)) for kind in spots]

"""A moment of the log by itself: in its history, or after the rollouts have ended."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from shred_sim.scene.geometry import box_corners
from shred_sim.scene.model import AgentType, Log, Scene
from shred_studio.render.canvas import Canvas
from shred_studio.render.lights import LightArt
from shred_studio.render.theme import Theme
from shred_studio.render.view import View

_LEAST_PX = 4.0


def _boxes(view: View, log: Log, tracks: np.ndarray | list[int], step: int) -> np.ndarray:
    """(n, 5, 2): closed outlines, in pixels."""
    length, width = np.maximum(log.size[tracks, step, :2], _LEAST_PX / view.scale).T
    corners = box_corners(log.position[tracks, step, :2], log.heading[tracks, step], length, width)
    return view.to_pixels(corners)[:, [0, 1, 2, 3, 0]]


def draw_log_alone(canvas: Canvas, view: View, theme: Theme, log: Log, step: int, hidden: frozenset[str]) -> None:
    for kind in (kind for kind in AgentType if kind.label not in hidden):
        boxes = _boxes(view, log, np.flatnonzero(log.valid[:, step] & (log.type == kind)), step)
        canvas.polygons(boxes, theme.of(kind), 0.6, theme.ink)


def ring_track(canvas: Canvas, view: View, theme: Theme, log: Log, source_id: str | None, step: int) -> None:
    if source_id in log.source_id and step < log.steps and log.valid[track := log.source_id.index(source_id), step]:
        canvas.lines(_boxes(view, log, [track], step), theme.ink, 2.5)


@lru_cache(maxsize=1)
def logged_lights(scene: Scene) -> LightArt:
    """Its steps count from the log's first."""
    return LightArt(replace(scene, log=scene.log and replace(scene.log, current_step=0)), logged=True)

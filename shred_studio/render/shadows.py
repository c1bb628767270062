"""What one agent cannot see: the shadows of those in the way, and a ring round each who is hidden."""

import numpy as np
import shapely

from shred_sim.line_of_sight import blockers, hidden_from
from shred_sim.rollouts import Rollouts
from shred_sim.scene.geometry import box_corners, polygons_of, rings_of, unit
from shred_studio.render.canvas import Canvas
from shred_studio.render.pieces import disc
from shred_studio.render.theme import SHADOW, Theme
from shred_studio.render.view import View

_OPACITY, _RING_MARGIN_PX, _TEXT_PX = 0.3, 4.0, 11.0
_MOST_LABELS = 6


def draw_shadows(canvas: Canvas, view: View, r: Rollouts, rollout: int, viewer: int, step: int) -> None:
    rows, eye = blockers(r, rollout, viewer, step), view.to_pixels(r.position[rollout, viewer, step])
    boxes = (
        r.position[rollout, rows, step, :2],
        r.heading[rollout, rows, step],
        r.length[rollout, rows],
        r.width[rollout, rows],
    )
    near = view.to_pixels(box_corners(*boxes))
    beyond_px = 20 * (np.linalg.norm(eye) + view.width + view.height)  # so far that a wide shadow's end is not seen
    hulls = shapely.convex_hull(shapely.multipoints(np.hstack([near, near + beyond_px * unit(near - eye)])))
    shade = shapely.union_all(shapely.clip_by_rect(hulls, 0, 0, view.width, view.height))
    canvas.shapes([rings_of(part) for part in polygons_of(shade)], SHADOW, _OPACITY)


def mark_hidden(
    canvas: Canvas, view: View, r: Rollouts, rollout: int, viewer: int, step: int, theme: Theme, scale: float
) -> None:
    rows = hidden_from(r, rollout, viewer, step)
    centres = view.to_pixels(r.position[rollout, rows, step])
    radii = np.hypot(r.length[rollout, rows], r.width[rollout, rows]) / 2 * view.scale + _RING_MARGIN_PX * scale
    shown = ((centres > 0) & (centres < (view.width, view.height))).all(axis=1)
    for centre, radius in zip(centres[shown], radii[shown], strict=True):
        ring = disc(centre, radius, 24)
        canvas.lines(ring.reshape(-1, 2, 2), theme.ink, 1.3 * scale)  # dashed
        if shown.sum() <= _MOST_LABELS:
            canvas.text(centre[0] + radius + 3 * scale, centre[1], "hidden", theme.ink, _TEXT_PX * scale)

"""A fan-out as the share of its rollouts in which somebody passes each place."""

import numpy as np
import scipy
from contourpy import contour_generator

from shred_studio.render.canvas import Canvas
from shred_studio.render.theme import Colour
from shred_studio.render.trails import Trails, shades

SHARES = (0.02, 0.1, 0.25, 0.5, 0.85)  # at which the shades begin
_LEAST_CELL_PX, _CELL_M, _MOST_CELLS_ACROSS = 2.0, 0.3, 500
_WIDTH_M = 0.9  # of a path
_MOST_ROLLOUTS, _MOST_BETWEEN = 128, 64


def density_shades(theme_name: str) -> list[Colour]:
    return [shades(theme_name)[k] for k in np.linspace(0, len(shades(theme_name)) - 1, len(SHARES)).astype(int)]


def passing_shares(trails: Trails, cell_px: float) -> np.ndarray:
    """(rows, columns) over the view."""
    view = trails.picture.view
    shape = int(view.height / cell_px) + 2, int(view.width / cell_px) + 2
    rollouts = np.flatnonzero(trails.cast.shown(trails.picture).any(axis=1))[:_MOST_ROLLOUTS]
    counts, wide = np.zeros(shape), 2 * max(round(_WIDTH_M * view.scale / cell_px / 2), 1) + 1
    for rollout in rollouts:
        paths, passed = trails.points[rollout, trails.in_front[rollout]] / cell_px, np.zeros(shape, bool)
        moves = np.diff(paths, axis=1)
        shares = np.linspace(0, 1, min(int(np.abs(moves).max(initial=0)) + 2, _MOST_BETWEEN))[:, None, None, None]
        cells = (paths[:, :-1] + shares * moves).reshape(-1, 2).round().astype(int)
        columns, rows = cells[((cells >= 0) & (cells < shape[::-1])).all(axis=1)].T
        passed[rows, columns] = True
        counts += scipy.ndimage.maximum_filter(passed, wide)
    return np.asarray(scipy.ndimage.gaussian_filter(counts / max(len(rollouts), 1), 0.7))


def draw_density(canvas: Canvas, trails: Trails) -> None:
    view = trails.picture.view
    cell_px = max(_LEAST_CELL_PX, _CELL_M * view.scale, max(view.width, view.height) / _MOST_CELLS_ACROSS)
    contours = contour_generator(z=passing_shares(trails, cell_px), fill_type="OuterOffset")
    for share, colour in zip(SHARES, density_shades(trails.picture.theme), strict=True):
        areas = zip(*contours.filled(share, 2.0), strict=True)
        canvas.shapes((np.split(points * cell_px, offsets[1:-1]) for points, offsets in areas), colour, 0.55)

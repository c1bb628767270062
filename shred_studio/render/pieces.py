"""Many small shapes, of which only those in view cost anything."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from shred_sim.scene.polylines import Polylines
from shred_studio.render.view import View

LEAST_DETAIL_PX_PER_M = 0.4  # below this, markings and lights would only be noise
_MARGIN_PX = 9.0


def in_view(view: View, low: np.ndarray, high: np.ndarray, margin_m: float = 0.0) -> np.ndarray:
    """The numbers of the boxes that can be seen."""
    margin = _MARGIN_PX + margin_m * view.scale
    left, top = view.to_world(-margin, -margin)
    right, bottom = view.to_world(view.width + margin, view.height + margin)
    return np.flatnonzero((low[:, :2] < (right, top)).all(axis=1) & (high[:, :2] > (left, bottom)).all(axis=1))


def disc(centre: np.ndarray, radius: float, corners: int = 16) -> np.ndarray:
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    return np.asarray(centre + radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def discs(centres: np.ndarray, radius: float) -> np.ndarray:
    """(n, corners, 2), for small ones."""
    return np.asarray(centres[:, None] + disc(np.zeros(2), radius, 10))


def closed(ring: np.ndarray) -> np.ndarray:
    """As a line, which overlaps itself so that no gap shows."""
    return np.concatenate([ring, ring[:2]])


class Pieces:
    """Polylines or rings with their bounding boxes."""

    def __init__(self, lines: Sequence[np.ndarray]) -> None:
        self._lines = Polylines.of([line[:, :2] for line in lines if len(line) > 1])
        self._low, self._high = (
            extreme.reduceat(self._lines.points, self._lines.first) for extreme in (np.minimum, np.maximum)
        )

    def within(self, view: View, margin_m: float = 0.0) -> list[np.ndarray]:
        seen = np.zeros(len(self._lines), bool)
        seen[in_view(view, self._low, self._high, margin_m)] = True
        shown = self._lines.picked(seen)
        return Polylines(view.to_pixels(shown.points), shown.counts).split()


class Details(Pieces):
    """What a function makes of each line, such as its dashes: made when it first comes into view."""

    def __init__(self, lines: Sequence[np.ndarray], make: Callable[[np.ndarray], list[np.ndarray]]) -> None:
        super().__init__(lines)
        first, last = self._lines.first, self._lines.last
        self._made = cache(lambda k: make(self._lines.points[first[k] : last[k] + 1]))

    def within(self, view: View, margin_m: float = 0.0) -> list[np.ndarray]:
        seen = in_view(view, self._low, self._high, margin_m).tolist()
        parts = Polylines.of([part for k in seen for part in self._made(k)])
        return Polylines(view.to_pixels(parts.points), parts.counts).split()

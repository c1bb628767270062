"""Short texts on plates, placed so that none covers another."""

import numpy as np

from shred_studio.render.canvas import Canvas, text_width
from shred_studio.render.theme import Theme
from shred_studio.render.view import View

_TEXT_PX, _PAD_PX = 11.5, 3.5
_TRIED = np.array([(0, 0), (0, -1), (0, 1), (0, -2), (0, 2)])  # in heights of a tag
_LEADERS_PX, _LEADER_POINTS = (22, 45, 75, 130), 10
_RECTANGLE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


class Tags:
    """Earlier ones get their places first. One for which there is no room is left out."""

    def __init__(self, canvas: Canvas, view: View, theme: Theme, scale: float) -> None:
        self._canvas, self._theme, self._scale = canvas, theme, scale
        self._extent = np.array([view.width, view.height])
        self._centres, self._halves = np.zeros((0, 2)), np.zeros((0, 2))

    def keep_clear(self, centre: np.ndarray, half: np.ndarray | float) -> None:
        self._centres = np.vstack([self._centres, centre])
        self._halves = np.vstack([self._halves, np.broadcast_to(half, 2)])

    def add(self, at: np.ndarray, text: str, may_move: bool = True) -> None:
        """`at` is where its centre is wanted. It may move up or down."""
        half = self._half_size(text)
        if (at > -2 * half[1]).all() and (at < self._extent + 2 * half[1]).all():
            self._put(at + 2.1 * half[1] * _TRIED[: None if may_move else 1], text, False)

    def point_at(self, target: np.ndarray, text: str, side: np.ndarray, edged: bool) -> None:
        """With a line to the target, from that side of it or the opposite one. `side` is a unit vector."""
        half = self._half_size(text)
        reaches = np.abs(side) @ half + self._scale * np.array(_LEADERS_PX)
        tried = target + np.column_stack([reaches, -reaches]).reshape(-1, 1) * side
        crossing = [self._crosses(target, np.clip(target, centre - half, centre + half)) for centre in tried]
        if (centre := self._put(tried[np.argsort(crossing, kind="stable")], text, edged)) is not None:
            edge = np.clip(target, centre - half, centre + half)
            for point in np.linspace(target, edge, _LEADER_POINTS)[1:]:
                self.keep_clear(point, self._scale)
            self._canvas.lines([np.array([target, edge])], self._theme.ink, self._scale, 0.7)

    def _crosses(self, start: np.ndarray, end: np.ndarray) -> bool:
        """Whether a line runs through anything but what it starts in."""
        offsets = np.linspace(start, end, _LEADER_POINTS)[:, None] - self._centres
        inside = np.asarray((np.abs(offsets) < self._halves).all(axis=-1))
        return bool((inside & ~inside[0]).any())

    def _half_size(self, text: str) -> np.ndarray:
        size, pad = _TEXT_PX * self._scale, _PAD_PX * self._scale
        return np.array([text_width(text, size) / 2 + pad, size / 2 + 0.8 * pad])

    def _put(self, tried: np.ndarray, text: str, edged: bool) -> np.ndarray | None:
        """At the first of those centres that is free, which it gives."""
        half, ink = self._half_size(text), self._theme.ink
        for centre in np.clip(tried, half + 1, self._extent - half - 1):
            if not (np.abs(self._centres - centre) < self._halves + half).all(axis=1).any():
                self.keep_clear(centre, half)
                self._canvas.polygons([centre + half * _RECTANGLE], self._theme.panel, 0.8, ink if edged else None)
                left = centre[0] - half[0] + _PAD_PX * self._scale
                self._canvas.text(left, centre[1], text, ink, _TEXT_PX * self._scale)
                return np.asarray(centre)
        return None

"""Which part of the world a picture shows."""

from dataclasses import dataclass, replace

import numpy as np

_SCALE_LIMITS = (0.02, 120.0)


@dataclass(frozen=True)
class View:
    x: float  # the world point at the centre
    y: float
    scale: float  # pixels per metre
    width: int
    height: int

    @staticmethod
    def fitting(points: np.ndarray, width: int, height: int, margin_m: float = 8.0) -> "View":
        low, high = points.min(axis=0) - margin_m, points.max(axis=0) + margin_m
        scale = float(np.clip(min(width / (high - low)[0], height / (high - low)[1]), *_SCALE_LIMITS))
        return View(float(low[0] + high[0]) / 2, float(low[1] + high[1]) / 2, scale, width, height)

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return (np.asarray(points)[..., :2] - (self.x, self.y)) * (self.scale, -self.scale) + (
            self.width / 2,
            self.height / 2,
        )

    def to_world(self, px: float, py: float) -> tuple[float, float]:
        return self.x + (px - self.width / 2) / self.scale, self.y - (py - self.height / 2) / self.scale

    def panned(self, dx_px: float, dy_px: float) -> "View":
        return replace(self, x=self.x - dx_px / self.scale, y=self.y + dy_px / self.scale)

    def zoomed(self, factor: float, px: float, py: float) -> "View":
        """The world point under the pixel stays there."""
        x, y = self.to_world(px, py)
        scale = float(np.clip(self.scale * factor, *_SCALE_LIMITS))
        share = self.scale / scale
        return replace(self, x=x + (self.x - x) * share, y=y + (self.y - y) * share, scale=scale)

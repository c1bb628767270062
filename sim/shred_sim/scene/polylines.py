"""Many polylines in one array, so that a map's worth of them costs no Python loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely

from shred_sim.scene.geometry import unit


def ranks_within(counts: np.ndarray) -> np.ndarray:
    """0 to count - 1 for each count, one after another."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))


@dataclass(frozen=True, eq=False)
class Polylines:
    """Every line has at least one point."""

    points: np.ndarray  # (points, 2 or 3), line after line
    counts: np.ndarray  # (lines,)

    @staticmethod
    def of(lines: Sequence[np.ndarray]) -> "Polylines":
        points = np.concatenate(lines, dtype=float) if len(lines) else np.zeros((0, 3))
        return Polylines(points, np.array([len(line) for line in lines], int))

    @staticmethod
    def of_geometries(lines: np.ndarray, include_z: bool = False) -> "Polylines":
        return Polylines(shapely.get_coordinates(lines, include_z=include_z), shapely.get_num_coordinates(lines))

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def last(self) -> np.ndarray:
        """Each line's last row in `points`."""
        return np.cumsum(self.counts) - 1

    @cached_property
    def first(self) -> np.ndarray:
        return np.asarray(self.last - self.counts + 1)

    @cached_property
    def owner(self) -> np.ndarray:
        """Each point's line."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def previous(self) -> np.ndarray:
        """Each point's row before it on its line, or its own at the start."""
        rows = np.arange(len(self.points)) - 1
        rows[self.first] = self.first
        return rows

    @cached_property
    def next(self) -> np.ndarray:
        rows = np.arange(len(self.points)) + 1
        rows[self.last] = self.last
        return rows

    @cached_property
    def steps_m(self) -> np.ndarray:
        """In the plane, from the point before."""
        x, y = (self.points[:, k] - self.points[self.previous, k] for k in range(2))
        return np.asarray(np.sqrt(x * x + y * y))

    @cached_property
    def lengths_m(self) -> np.ndarray:
        return np.bincount(self.owner, self.steps_m, len(self))

    def points_at(self, lines: np.ndarray, distances_m: np.ndarray) -> np.ndarray:
        """The point so far along each of the named lines."""
        if not len(lines):
            return self.points[:0]
        along, columns = self._unrolled
        start = along[self.first[lines]]
        places = np.clip(start + distances_m, start, along[self.last[lines]])
        return np.stack([np.interp(places, along, column) for column in columns], axis=1)

    @cached_property
    def _unrolled(self) -> tuple[np.ndarray, np.ndarray]:
        """How far along all lines each point is, with a gap between lines, and the points' coordinates by axis."""
        return np.cumsum(self.steps_m) + self.owner, self.points.T.copy()

    def resampled(self, spacing_m: float) -> "Polylines":
        """As `geometry.resample` does to one line."""
        pieces = np.maximum(1, np.round(self.lengths_m / spacing_m)).astype(int)
        lines = np.repeat(np.arange(len(self)), pieces + 1)
        return Polylines(self.points_at(lines, ranks_within(pieces + 1) * (self.lengths_m / pieces)[lines]), pieces + 1)

    def tangents(self) -> np.ndarray:
        return unit(self.points[self.next, :2] - self.points[self.previous, :2])

    def picked(self, lines: np.ndarray) -> "Polylines":
        """The lines that a mask picks."""
        return Polylines(self.points[lines[self.owner]], self.counts[lines])

    def runs(self, kept: np.ndarray) -> "Polylines":
        """The stretches of the lines over which a mask of points is true."""
        starts = kept & ((self.previous == np.arange(len(kept))) | ~kept[self.previous])
        return Polylines(self.points[kept], np.bincount(np.cumsum(starts)[kept] - 1))

    def split(self) -> list[np.ndarray]:
        return [self.points[start:stop] for start, stop in pairwise([0, *(self.last + 1).tolist()])]

    def linestrings(self) -> np.ndarray:
        """In the plane. Every line needs two points."""
        if not len(self):
            return np.zeros(0, object)
        return np.asarray(shapely.linestrings(self.points[:, :2], indices=self.owner))


def polygons_in(rings: Sequence[np.ndarray]) -> np.ndarray:
    """In the plane. Every ring needs three points."""
    lines = Polylines.of(rings)
    if not len(lines):
        return np.zeros(0, object)
    return np.asarray(shapely.polygons(shapely.linearrings(lines.points[:, :2], indices=lines.owner)))

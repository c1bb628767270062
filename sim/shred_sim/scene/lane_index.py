"""Finds the lanes at a place, in a time that does not grow with the map."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from shred_sim.scene.conflicts import LaneLines
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import Lane


class LaneIndex(LaneLines):
    def __init__(self, lanes: Sequence[Lane]) -> None:
        super().__init__(lanes)
        self._lanes = lanes

    @cached_property
    def before(self) -> list[list[int]]:
        """The lanes that lead into each."""
        found: list[list[int]] = [[] for _ in self._lanes]
        for number, lane in enumerate(self._lanes):
            for following in lane.successors:
                found[following].append(number)
        return found

    def meeting(self, shape: BaseGeometry, elevation_m: float | None) -> np.ndarray:
        lanes = np.sort(self.tree.query(shape, "intersects"))
        return lanes if elevation_m is None else lanes[np.abs(self.heights_at(lanes, shape) - elevation_m) < LEVEL_M]

    def heights_at(self, lanes: np.ndarray, shape: BaseGeometry) -> np.ndarray:
        """Of each lane, abreast of the shape's middle."""
        return self.at(lanes, shapely.line_locate_point(self.shapes[lanes], shape.centroid))[:, 2]


@lru_cache(maxsize=2)
def lane_index(lanes: tuple[Lane, ...]) -> LaneIndex:
    return LaneIndex(lanes)

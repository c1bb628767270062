"""What lies round a place: the nearest lane, and how far one can go before a kerb."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import shapely

from shred_sim.scene.edges import LEVEL_M, RoadEdges
from shred_sim.scene.geometry import dot, polygons_of, with_height
from shred_sim.scene.model import Ground, GroundKind, LaneKind, RoadMap
from shred_sim.scene.point_index import tree_of
from shred_sim.scene.polylines import Polylines, polygons_in

HALF_LANE_M = 1.8
_SPACING_M = 1.0
_STRIDE_M = 6.0  # over which `RoadEdges.free_run` misses no edge
_LEAST_ISLAND_M2 = 1.0


class Street:
    """Lanes of every level count, so that nothing is derived under a bridge by mistake."""

    def __init__(self, road: RoadMap) -> None:
        self.road = road
        used = np.flatnonzero([len(lane.points) > 1 for lane in road.lanes])
        lines = Polylines.of([road.lanes[k].points for k in used])
        used, self.lines = used[lines.lengths_m > 0], lines.picked(lines.lengths_m > 0)
        self.lanes = [road.lanes[k] for k in used]
        samples = self.lines.resampled(_SPACING_M)
        self.points, self.forward = samples.points, samples.tangents()
        self.kind = np.array([lane.kind for lane in self.lanes], int)[samples.owner]
        self.tree = tree_of(self.points[:, :2])
        self._outward = np.zeros((len(self.points), 2))  # at the ends that link to nothing
        first = samples.first[~np.isin(used, [j for lane in road.lanes for j in lane.successors])]
        last = samples.last[np.array([not lane.successors for lane in self.lanes], bool)]
        self._outward[first], self._outward[last] = -self.forward[first], self.forward[last]

    @cached_property
    def edges(self) -> RoadEdges:
        return RoadEdges(self.road.road_edges)

    @cached_property
    def paths(self) -> shapely.STRtree:
        return shapely.STRtree(self.lines.linestrings())

    def nearest(self, xy: np.ndarray) -> np.ndarray:
        """The nearest lane point."""
        return np.asarray(self.tree.query(xy[:, :2])[1])

    def lifted(self, xy: np.ndarray) -> np.ndarray:
        """At the height of the nearest lane."""
        return with_height(xy, self.points[self.nearest(xy), 2])

    def on_level(self, xy: np.ndarray, height_m: np.ndarray) -> np.ndarray:
        """With the nearest lane."""
        return np.asarray(np.abs(self.lifted(xy)[:, 2] - height_m) < LEVEL_M)

    def in_town(self, xy: np.ndarray) -> np.ndarray:
        """Not by a freeway, nor past a lane's loose end, where the road may go on without its lanes."""
        return (self.kind[self.nearest(xy)] != LaneKind.FREEWAY) & ~self.past_the_lanes(xy)

    def past_the_lanes(self, xy: np.ndarray) -> np.ndarray:
        near = self.nearest(xy)
        return dot(xy[:, :2] - self.points[near, :2], self._outward[near]) > 0

    def on_road(self, points: np.ndarray, slack_m: float = 0.0) -> np.ndarray:
        distance, loose = self.edges.probe(points)
        return np.asarray((distance < slack_m) & ~loose)

    def to_kerb_m(self, points: np.ndarray, directions: np.ndarray, reach_m: float) -> np.ndarray:
        """Along each direction; infinite if there is none within reach."""
        found = np.full(len(points), np.inf)
        for start_m in np.arange(0.0, reach_m, _STRIDE_M):
            going = np.flatnonzero(np.isinf(found))
            starts = points[going] + start_m * with_height(directions[going])
            run_m = self.edges.free_run(starts, directions[going], _STRIDE_M)
            found[going] = np.where(run_m < _STRIDE_M, start_m + run_m, np.inf)
        return np.where(found <= reach_m, found, np.inf)

    def grounds(self, kind: GroundKind, areas: np.ndarray) -> list[Ground]:
        """The areas' parts as derived ground."""
        rings = Polylines.of_geometries(shapely.get_exterior_ring(_without_holes(polygons_of(areas))))
        rings = Polylines(self.lifted(rings.points), rings.counts)
        return [Ground(kind, ring[:-1], derived=True) for ring in rings.split()]


def areas_in(rings: Iterable[np.ndarray]) -> np.ndarray:
    return np.asarray(shapely.make_valid(polygons_in([ring for ring in rings if len(ring) > 2])))


def meets(shapes: np.ndarray, others: shapely.STRtree, within_m: float = 0.0) -> np.ndarray:
    return np.bincount(others.query(shapes, "dwithin", within_m)[0], minlength=len(shapes)) > 0


def _without_holes(parts: list[shapely.Polygon]) -> np.ndarray:
    """A ring cannot leave an island out, so a part that has one is cut in two through it."""
    whole = []
    while parts:
        part = parts.pop()
        if islands := [ring for ring in part.interiors if shapely.Polygon(ring).area > _LEAST_ISLAND_M2]:
            (left, low, right, high), x = part.bounds, islands[0].centroid.x
            halves = shapely.box([left, x], low, [x, right], high)
            parts += polygons_of(shapely.intersection(shapely.make_valid(part), halves))
        else:
            whole.append(part)
    return np.array(whole, object)

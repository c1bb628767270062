"""The lane that an agent is on, judged from its place and direction alone, and the rules that hold there."""

from functools import cached_property, lru_cache

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

from shred_sim.scene.geometry import cross
from shred_sim.scene.lights import signal_schedules
from shred_sim.scene.model import Scene
from shred_sim.scene.polylines import Polylines
from shred_sim.scene.right_of_way import right_of_way
from shred_sim.scene.sides import driving_side
from shred_sim.scene.speed_limits import USUAL_LIMIT_MPS

_SPACING_M = 1.0
_LONGEST_CONNECTOR_M = 80.0
_TURN_AS_M = 5.0  # a lane at a radian to the agent's direction counts as this much further away


class Lanes:
    """Each part is worked out when it is first needed. A place is the number of a point along the lanes."""

    def __init__(self, scene: Scene) -> None:
        self._scene, lanes = scene, scene.map.lanes
        self._limits_mps = np.array([lane.speed_limit_mps or USUAL_LIMIT_MPS[lane.kind] for lane in lanes])
        self._zones = scene.map.speed_zones
        limits_mps = [*self._limits_mps, *(zone.limit_mps for zone in self._zones)]
        self.lowest_limit_mps, self.highest_limit_mps = min(limits_mps), max(limits_mps)

    @cached_property
    def _points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each place's position, direction and lane."""
        numbers = np.array([k for k, lane in enumerate(self._scene.map.lanes) if len(lane.points) > 1])
        lines = Polylines.of([self._scene.map.lanes[k].points for k in numbers]).resampled(_SPACING_M)
        return lines.points, lines.tangents(), numbers[lines.owner]

    @cached_property
    def _tree(self) -> cKDTree:
        position, forward, _ = self._points
        return cKDTree(np.hstack([position, _TURN_AS_M * forward]), balanced_tree=False)

    def places(self, position: np.ndarray, forward: np.ndarray) -> np.ndarray:
        """The nearest on a lane that runs the agent's way. `position` is (..., 3), and `forward` complex."""
        turn = _TURN_AS_M * np.stack([forward.real, forward.imag], axis=-1)
        return np.asarray(self._tree.query(np.concatenate([position, turn], axis=-1))[1])

    def off_centre_m(self, places: np.ndarray, position: np.ndarray) -> np.ndarray:
        points, forward, _ = self._points
        return np.asarray(np.abs(cross(forward[places], position - points[places])))

    def forward(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(self._points[1][places])

    def in_junction(self, places: np.ndarray) -> np.ndarray:
        """On a short lane that starts at a fork or ends in a merge."""
        return np.asarray(self._connects[self._points[2][places]])

    @cached_property
    def _connects(self) -> np.ndarray:
        lanes = self._scene.map.lanes
        links = [(number, following) for number, lane in enumerate(lanes) for following in lane.successors]
        first, second = np.array(links, int).reshape(-1, 2).T
        connects = np.zeros(len(lanes), bool)
        connects[second[np.bincount(first)[first] > 1]] = connects[first[np.bincount(second)[second] > 1]] = True
        lengths_m = _SPACING_M * np.bincount(self._points[2], minlength=len(lanes))
        return np.asarray(connects & (lengths_m < _LONGEST_CONNECTOR_M))

    def limits_mps(self, places: np.ndarray) -> np.ndarray:
        points, _, lane = self._points
        limits_mps = self._limits_mps[lane[places]]
        for zone in self._zones:
            inside = np.isin(lane[places], zone.lanes) & shapely.intersects_xy(zone.area, points[places, :2])
            limits_mps[inside] = zone.limit_mps
        return np.asarray(limits_mps)

    def gives_way(self, places: np.ndarray, other_places: np.ndarray) -> np.ndarray:
        """1 where the first place's lane gives way to the second's, -1 the other way round, or else 0."""
        first, second = np.broadcast_arrays(self._points[2][places], self._points[2][other_places])
        return np.asarray(np.sign(self._giving_way[first.ravel(), second.ravel()]).reshape(first.shape))

    @cached_property
    def _giving_way(self) -> csr_array:
        road = self._scene.map
        rules = right_of_way(road, driving_side(road), signal_schedules(self._scene))
        has_priority, gives_way = rules.conflicts.lanes[~rules.equal].T
        pairs = csr_array((np.ones(len(gives_way)), (gives_way, has_priority)), shape=(len(road.lanes),) * 2)
        return pairs - pairs.T


@lru_cache(maxsize=4)
def lanes_of(scene: Scene) -> Lanes:
    return Lanes(scene)

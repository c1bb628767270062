"""A scene's lights by junction: which way each leads, and which of them may not be green together."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

import numpy as np
import shapely

from shred_sim.scene.geometry import cross, dot, unit
from shred_sim.scene.lights import Schedule, signal_schedules
from shred_sim.scene.model import AgentType, Scene, Signal
from shred_sim.scene.phases import CROSSING_COS, junction_numbers
from shred_sim.scene.point_index import tree_of
from shred_sim.scene.sides import driving_side
from shred_sim.scene.unseen_signals import approach_numbers
from shred_sim.scene.walk_lights import beyond_ends, driven_straight_over, paths_from, walk_schedules

_STRAIGHT_RAD, _U_TURN_RAD = 0.6, 2.8
_TOUCHING_M = 1.0
_OWN_CROSSWALK_M = 35.0  # from the nearest stop line of its junction
_AT_MIDDLE_M = 0.5


class Turn(StrEnum):
    LEFT = "left"
    STRAIGHT = "straight"
    RIGHT = "right"


@dataclass(frozen=True, eq=False)
class LaneLight:
    number: int  # among those that `signal_schedules` gives
    signal: Signal
    schedule: Schedule
    paths: list[np.ndarray]  # through the junction

    @property
    def point(self) -> np.ndarray:
        return self.signal.stop_point[:2]

    @property
    def forward(self) -> np.ndarray:
        return unit(self.paths[0][1] - self.paths[0][0])

    @cached_property
    def turns(self) -> list[Turn]:
        """Of each path."""
        return [_turn_of(path) for path in self.paths]

    @property
    def turn(self) -> Turn:
        """A lane that also goes straight on shows that way's light."""
        return Turn.STRAIGHT if Turn.STRAIGHT in self.turns else self.turns[0]


@dataclass(frozen=True, eq=False)
class WalkLight:
    crosswalk: int
    schedule: Schedule
    point: np.ndarray  # its middle
    length_m: float


AnyLight = LaneLight | WalkLight


def _turn_of(path: np.ndarray) -> Turn:
    entry, leaving = unit(path[1] - path[0]), unit(path[-1] - path[-2])
    angle = np.arctan2(cross(entry, leaving), dot(entry, leaving))
    if abs(angle) < _STRAIGHT_RAD:
        return Turn.STRAIGHT
    return Turn.LEFT if (cross(entry, path[-1] - path[0]) if abs(angle) > _U_TURN_RAD else angle) > 0 else Turn.RIGHT


class Junction:
    """Its lights are numbered in the order of `lights`: the lanes' and then the crosswalks'."""

    def __init__(self, scene: Scene, lanes: list[LaneLight], walks: list[WalkLight], kerb_turn: Turn) -> None:
        self._road, self.lanes, self.walks, self.kerb_turn = scene.map, lanes, walks, kerb_turn
        self.lights: list[AnyLight] = [*lanes, *walks]

    @cached_property
    def approaches(self) -> np.ndarray:
        """A number for each lane's light, shared by those whose lines lie abreast."""
        stops = np.reshape([light.signal.stop_point for light in self.lanes], (-1, 3))
        return approach_numbers(stops, np.reshape([light.forward for light in self.lanes], (-1, 2)))

    def alike(self, light: int, turn: Turn | None = None) -> list[int]:
        """The lights of this one's approach, or of one turn from it; or a crosswalk's own."""
        if light >= len(self.lanes):
            return [light]
        abreast = np.flatnonzero(self.approaches == self.approaches[light]).tolist()
        return [k for k in abreast if turn in (None, self.lanes[k].turn)]

    @cached_property
    def conflicts(self) -> np.ndarray:
        """(lights, lights): those that may not be green together, since neither would expect to give way."""
        found = np.zeros((len(self.lights),) * 2, bool)
        found[: len(self.lanes), : len(self.lanes)] = self._meetings[0]
        own = {walk.crosswalk: len(self.lanes) + k for k, walk in enumerate(self.walks)}
        signals = [light.signal for light in self.lanes]
        for crosswalk, across in driven_straight_over(self._road, self._road.crosswalk_areas, signals).items():
            if crosswalk in own:
                found[own[crosswalk], across] = found[across, own[crosswalk]] = True
        return found

    @property
    def joining(self) -> np.ndarray:
        """(lanes, lanes): the first only turns to the kerb's side, into the way of the second, which comes across."""
        return self._meetings[1]

    @cached_property
    def _meetings(self) -> tuple[np.ndarray, np.ndarray]:
        conflicts, joining = (np.zeros((len(self.lanes),) * 2, bool) for _ in range(2))
        owner = np.array([k for k, light in enumerate(self.lanes) for _ in light.paths], int)
        turn = np.array([turn for light in self.lanes for turn in light.turns], str)
        paths = np.array([shapely.LineString(path) for light in self.lanes for path in light.paths], object)
        forward = np.reshape([light.forward for light in self.lanes], (-1, 2))[owner]
        a, b = shapely.STRtree(paths).query(paths, "dwithin", _TOUCHING_M)
        cos, straight = dot(forward[a], forward[b]), (turn[a] == Turn.STRAIGHT) & (turn[b] == Turn.STRAIGHT)
        across = (np.abs(cos) < CROSSING_COS) | (straight & (cos < 0) & shapely.crosses(paths[a], paths[b]))
        across &= self.approaches[owner[a]] != self.approaches[owner[b]]
        clash = across & (turn[a] != self.kerb_turn) & (turn[b] != self.kerb_turn)
        joins = across & (turn[a] == self.kerb_turn) & (turn[b] != self.kerb_turn)
        conflicts[owner[a[clash]], owner[b[clash]]] = joining[owner[a[joins]], owner[b[joins]]] = True
        return conflicts, joining & ~conflicts


class Lights:
    """All that show anything, guessed ones included. A junction is worked out when it is first asked for."""

    def __init__(self, scene: Scene) -> None:
        self._scene, road = scene, scene.map
        self.schedules = signal_schedules(scene)
        self._walks = {k: s for k, s in walk_schedules(scene, self.schedules).items() if road.crosswalk_areas[k].area}
        lit = (k for k, (signal, schedule) in enumerate(self.schedules) if schedule.cycle.any())
        self._lit = np.array(
            [k for k in lit if np.ptp(road.lanes[self.schedules[k][0].lane].points, axis=0).any()], int
        )
        self._crosswalks = np.array(list(self._walks), int)
        self.stops = np.reshape([self.schedules[k][0].stop_point[:2] for k in self._lit], (-1, 2))
        self.posts = beyond_ends(road.crosswalk_areas[self._crosswalks]).reshape(-1, 2, 2)
        self._of_stops = junction_numbers(self.stops)
        self._of_walks = len(self.stops) + np.arange(len(self.posts))
        if len(self.stops):
            gap_m, stop = tree_of(self.stops).query(self.posts.mean(axis=1))
            self._of_walks = np.where(gap_m < _OWN_CROSSWALK_M, self._of_stops[stop], self._of_walks)
        self._junctions: dict[int, Junction] = {}

    def nearest(self, point: np.ndarray, users: AgentType | None, reach_m: float) -> tuple[Junction, int] | None:
        """The light whose stop line is nearest, or whose crosswalk's end is, and its junction.

        A point on the road means the traffic's light, unless it is at a crosswalk's very middle or for pedestrians.
        """
        to_stops = np.linalg.norm(self.stops - point, axis=1)
        to_middles = np.linalg.norm(self.posts.mean(axis=1) - point, axis=1)
        to_middles[(to_middles > _AT_MIDDLE_M) & (users != AgentType.PEDESTRIAN)] = np.inf
        to_walks = np.minimum(np.linalg.norm(self.posts - point, axis=2).min(axis=1), to_middles)
        wanted = np.repeat([users != AgentType.PEDESTRIAN, users != AgentType.VEHICLE], [len(to_stops), len(to_walks)])
        gaps_m = np.where(wanted, np.append(to_stops, to_walks), np.inf)
        if gaps_m.min(initial=np.inf) > reach_m:
            return None
        numbers, found = np.append(self._of_stops, self._of_walks), int(gaps_m.argmin())
        return self._junction(int(numbers[found])), int(np.count_nonzero(numbers[:found] == numbers[found]))

    @property
    def junctions(self) -> list[Junction]:
        return [self._junction(number) for number in np.union1d(self._of_stops, self._of_walks).tolist()]

    @cached_property
    def _kerb_turn(self) -> Turn:
        return Turn.RIGHT if driving_side(self._scene.map) > 0 else Turn.LEFT

    def _junction(self, number: int) -> Junction:
        if number not in self._junctions:
            road, lit, lanes = self._scene.map, {signal.lane for signal, _ in self.schedules}, []
            for k in self._lit[self._of_stops == number].tolist():
                signal, schedule = self.schedules[k]
                lanes.append(LaneLight(k, signal, schedule, list(paths_from(road, signal, lit))))
            own = self._of_walks == number
            walks = [
                WalkLight(k, self._walks[k], ends.mean(axis=0), float(np.linalg.norm(ends[1] - ends[0])))
                for k, ends in zip(self._crosswalks[own].tolist(), self.posts[own], strict=True)
            ]
            self._junctions[number] = Junction(self._scene, lanes, walks, self._kerb_turn)
        return self._junctions[number]


@lru_cache(maxsize=2)
def lights_of(scene: Scene) -> Lights:
    return Lights(scene)

"""Who gives way to whom, wherever paths cross or merge: as the source says, or else by the common rules of the road.

Pedestrians on a crosswalk always have priority. Between lanes the first rule of `Reason` that tells them apart holds.
At a junction with signals, priority is that which holds while both may go.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property

import numpy as np
import shapely

from shred_sim.scene.conflicts import Conflicts, Crossings, LaneLines, components, find_conflicts, find_crossings
from shred_sim.scene.geometry import cross, dot, heading_of, with_height, wrap
from shred_sim.scene.lights import Schedule, cycle_of, green_together
from shred_sim.scene.model import LaneKind, Light, RoadMap, Signal
from shred_sim.scene.roundabouts import on_roundabouts

_APPROACH_M = 30.0  # a sign, signal or stated priority holds for the lanes that start within this of its own lane's end
_PART_M = 25.0  # a way through a junction may be cut into lanes this short
_ALIGNED_COS = 0.6
_STRAIGHT_RAD, _SAME_TURN_RAD, _U_TURN_RAD = 0.5, 0.25, 2.6
_FASTER_MPS = 2.0
_JUNCTION_REACH_M, _HALF_LANE_M = 15.0, 1.75
_GREEN = int(Light.GREEN)


class Reason(IntEnum):
    STATED = 0  # by the source; the rest are derived
    SIGN = 1  # a stop or give-way sign on one approach alone
    ROUNDABOUT = 2
    PRIORITY_ROAD = 3  # over one of lower rank, or a driveway
    TURN_ACROSS = 4  # oncoming traffic
    JOINING = 5  # or crossing a lane that runs the same way
    SIGNALS = 6  # neither has priority: their lights keep them apart
    ONE_SIGNAL = 7  # the lane without a light gives way
    FIRST_COME = 8  # neither has: both face a sign
    THROUGH_ROAD = 9  # over one that ends at it, or a slower or narrower one
    FROM_THE_RIGHT = 10
    FROM_THE_LEFT = 11  # in its place, where `RoadMap.priority_from` says so

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, eq=False)
class RightOfWay:
    road: RoadMap
    lines: LaneLines
    conflicts: Conflicts  # of each pair of lanes, the first has priority unless they are `equal`
    reasons: np.ndarray  # of `Reason`
    signalled: np.ndarray  # for each conflict
    crossings: Crossings

    @property
    def equal(self) -> np.ndarray:
        return np.isin(self.reasons, (Reason.SIGNALS, Reason.FIRST_COME))

    @property
    def derived(self) -> np.ndarray:
        return np.asarray(self.reasons != Reason.STATED)

    @cached_property
    def junctions(self) -> tuple[np.ndarray, ...]:
        """(n, 3) rings: the source's, or where it has none, round each group of lanes that are in conflict."""
        if self.road.junctions or not len(self.conflicts):
            return self.road.junctions
        lanes, spans = self.conflicts.lanes.ravel(), self.conflicts.spans_m.reshape(-1, 2)
        short = self.lines.lengths_m[lanes] < 4 * _JUNCTION_REACH_M  # a long lane may pass several junctions
        count = len(self.conflicts)
        ties = (np.repeat(np.arange(count), 2)[short], count + lanes[short])
        group = components(count + len(self.road.lanes), *ties, "weak")[:count].repeat(2)
        reach = np.linspace(spans[:, 0] - _JUNCTION_REACH_M * short, spans[:, 1] + _JUNCTION_REACH_M * short, 6, axis=1)
        order = np.argsort(group, kind="stable")
        points = self.lines.at(lanes[order, None], reach[order])
        return tuple(map(_outline, np.split(points, np.flatnonzero(np.diff(group[order])) + 1)))


def right_of_way(road: RoadMap, side: float, lights: Sequence[tuple[Signal, Schedule]] | None = None) -> RightOfWay:
    """`side` is +1 where traffic keeps right, and -1 where it keeps left.

    `lights`, as `signal_schedules` gives them, take the place of the map's signals. Only their lanes and cycles count.
    """
    lines = LaneLines(road.lanes)
    found, movements = find_conflicts(road.lanes, lines), _Movements(road, lines, side, _greens(road, lights))
    reasons, first_gives_way, signalled = movements.settle(found.lanes)
    turned = first_gives_way[:, None]
    ordered = Conflicts(
        np.where(turned, found.lanes[:, ::-1], found.lanes),
        np.where(turned[..., None], found.spans_m[:, ::-1], found.spans_m),
        found.points,
        found.merges,
    )
    return RightOfWay(road, lines, ordered, reasons, signalled, find_crossings(road, lines))


def _greens(road: RoadMap, lights: Sequence[tuple[Signal, Schedule]] | None) -> dict[int, bytes]:
    """By lane with a working light: at which steps of its cycle it is green. Empty where that is not known."""
    if lights is None:
        cycles = {signal.lane: cycle_of(signal.programme) if signal.programme else None for signal in road.signals}
    else:
        cycles = {signal.lane: schedule.cycle for signal, schedule in lights}
    shared = {id(cycle): cycle for cycle in cycles.values()}  # many signals run one
    steps = {key: b"" if cycle is None else (cycle == _GREEN).tobytes() for key, cycle in shared.items()}
    greens = {lane: steps[id(cycle)] for lane, cycle in cycles.items()}
    return {lane: green for lane, green in greens.items() if not green or True in green}


def _outline(points: np.ndarray) -> np.ndarray:
    hull = shapely.multipoints(points[..., :2].reshape(-1, 2)).convex_hull.buffer(_HALF_LANE_M, quad_segs=1)
    return with_height(shapely.get_coordinates(hull)[:-1], points[..., 2].mean())


class _Movements:
    """For each lane: the way through a junction that it is part of, and what holds for that."""

    def __init__(self, road: RoadMap, lines: LaneLines, side: float, greens: dict[int, bytes]) -> None:
        self._lanes, self._lengths, self._side = road.lanes, lines.lengths_m.tolist(), side
        self._stated, self._greens, self._priority_from = set(road.priorities), greens, road.priority_from
        self._before: list[list[int]] = [[] for _ in road.lanes]
        for i, lane in enumerate(road.lanes):
            for j in lane.successors:
                self._before[j].append(i)
        signs = (*road.stop_signs, *road.give_way_signs)
        self._signed = {lane for sign in signs if not sign.mid_block for lane in sign.lanes}
        self._access = [lane.kind == LaneKind.ACCESS for lane in road.lanes]
        every = np.arange(len(road.lanes))
        self._approaches = [self._approach(lane) for lane in range(len(road.lanes))]
        self._first = np.array([self._first_part(approach) for approach in self._approaches])
        self._last = [self._last_part(lane) for lane in range(len(road.lanes))]
        starts, ends = lines.forward(every, 0.0), lines.forward(every, lines.lengths_m)
        self._entry, self._forward = lines.at(self._first, 0.0), starts[self._first]
        self._turn = side * wrap(heading_of(ends[self._last]) - heading_of(self._forward))  # towards oncoming traffic
        self._circulates = on_roundabouts(road, lines, side)

    def settle(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair of lanes: the reason, whether the first gives way, and whether signals control them."""
        a, b = pairs.T
        lit, kept_apart = self._lights(pairs)
        signed = np.array([not self._signed.isdisjoint(way) for way in self._approaches]) & ~lit
        cos, turn = dot(self._forward[a], self._forward[b]), self._turn
        b_to_kerb = -self._side * cross(self._forward[a], self._entry[b] - self._entry[a])
        straighter = np.abs(turn[b]) - np.abs(turn[a])
        arms, arm = np.unique([self._arm(lane) for lane in range(len(self._lanes))], return_inverse=True)
        size = np.array([self._size(each) for each in arms.tolist()])[arm]
        by_driveway, by_rank, higher = self._standings(pairs, cos < -_ALIGNED_COS, lit[a] & lit[b], kept_apart)
        leaves = np.zeros(len(self._lanes), bool)
        leaves[[j for i in np.flatnonzero(self._circulates) for j in self._lanes[i].successors]] = True
        round_about = np.where(self._circulates, 2, leaves)  # on the ring, leaving it, or neither
        bike = np.array([lane.kind == LaneKind.BIKE for lane in self._lanes])
        abreast = np.where(bike[a] != bike[b], bike[a], b_to_kerb)
        from_the_left = cross(self._forward[a], self._forward[b])
        # Each rule: where it holds, and a number that is positive where the first lane has priority.
        named = {lane for pair in self._stated for lane in pair}
        asked = np.array([not named.isdisjoint(way) for way in self._approaches])[pairs].all(axis=1)
        stated = np.zeros(len(pairs), int)
        stated[asked] = list(map(self._as_stated, *pairs[asked].T.tolist()))
        rules = {
            Reason.STATED: (stated != 0, stated),
            Reason.SIGN: ((signed[a] != signed[b]) & ~by_driveway, signed[b]),
            Reason.ROUNDABOUT: (round_about[a] != round_about[b], round_about[a] - round_about[b]),
            Reason.PRIORITY_ROAD: (by_driveway | by_rank, higher),
            Reason.TURN_ACROSS: (cos < -_ALIGNED_COS, turn[b] - turn[a]),
            Reason.JOINING: (cos > _ALIGNED_COS, np.where(np.abs(straighter) > _SAME_TURN_RAD, straighter, abreast)),
            Reason.SIGNALS: (kept_apart, True),
            Reason.ONE_SIGNAL: (lit[a] != lit[b], lit[a]),
            Reason.FIRST_COME: (signed[a], True),
            Reason.THROUGH_ROAD: (size[a] != size[b], size[a] - size[b]),
            Reason.FROM_THE_RIGHT: (self._priority_from > 0, -from_the_left),
            Reason.FROM_THE_LEFT: (True, from_the_left),
        }  # fmt: skip
        holds, favour = (np.array([np.broadcast_to(rule[k], len(a)) for rule in rules.values()]) for k in range(2))
        reasons = holds.argmax(axis=0)
        return reasons, favour[reasons, np.arange(len(a))] <= 0, lit[a] | lit[b]

    def _lights(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which lanes have a light, and which pairs have two that are not known to be green together."""
        greens = [next((self._greens[lane] for lane in way if lane in self._greens), None) for way in self._approaches]
        lit, together = np.array([green is not None for green in greens]), cache(green_together)
        kept_apart = lit[pairs].all(axis=1)
        kept_apart[kept_apart] = [not together(greens[i], greens[j]) for i, j in pairs[kept_apart].tolist()]
        return lit, kept_apart

    def _standings(
        self, pairs: np.ndarray, oncoming: np.ndarray, both_lit: np.ndarray, kept_apart: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair: whether a driveway settles it, whether rank does, and by how much the first stands higher."""
        driveway = np.array([self._leaves_driveway(lane) for lane in range(len(self._lanes))])[pairs]
        rank = np.array([self._rank(way) for way in self._approaches])[pairs]
        by_driveway = (driveway[:, 0] != driveway[:, 1]) & ~both_lit
        higher = np.where(by_driveway, np.where(driveway[:, 0], -1, 1), rank[:, 0] - rank[:, 1])
        by_rank = (higher != 0) & ~kept_apart & ~(oncoming & both_lit)
        facing = np.flatnonzero(by_rank & oncoming & ~by_driveway)
        by_rank[facing] = [self._road_bends(lane) for lane in np.where(higher > 0, *pairs.T)[facing].tolist()]
        return by_driveway, by_rank, higher

    def _approach(self, lane: int) -> list[int]:
        """The lane, and those that lead to it, back to a merge or to the lane before a line."""
        way, behind_m = [lane], 0.0
        while len(self._before[way[-1]]) == 1 and behind_m < _APPROACH_M and self._before[way[-1]][0] not in way:
            at_line = way[-1] in self._signed or way[-1] in self._greens
            way.append(self._before[way[-1]][0])
            behind_m += _APPROACH_M if at_line else self._lengths[way[-1]]
        return way

    def _is_part(self, lane: int) -> bool:
        return self._lengths[lane] < _PART_M and len(self._lanes[lane].successors) == 1 == len(self._before[lane])

    def _first_part(self, approach: list[int]) -> int:
        count = 1
        while count < len(approach) - 1 and self._is_part(approach[count]):
            count += 1
        return approach[count - 1]

    def _last_part(self, lane: int) -> int:
        onward = self._lanes[lane].successors
        return onward[0] if len(onward) == 1 and self._is_part(onward[0]) else lane

    def _as_stated(self, a: int, b: int) -> int:
        """+1 if the source gives the first priority and -1 if the second, by the pair nearest to the conflict."""
        for i in self._approaches[a]:
            for j in self._approaches[b]:
                if vote := ((i, j) in self._stated) - ((j, i) in self._stated):
                    return vote
        return 0

    def _rank(self, lanes: Sequence[int]) -> int:
        """The first that any of them has."""
        return next((self._lanes[lane].rank for lane in lanes if self._lanes[lane].rank), 0)

    def _arm(self, lane: int) -> int:
        """The lane from which its way through the junction starts."""
        before = self._before[self._first[lane]]
        return before[0] if before else lane

    def _ways_from(self, arm: int) -> list[int]:
        """The ways through the junction from a lane and those beside it."""
        lane = self._lanes[arm]
        return [k for j in (arm, *lane.left, *lane.right) for k in self._lanes[j].successors]

    def _exits(self, lane: int) -> tuple[int, ...]:
        return self._lanes[self._last[lane]].successors or (self._last[lane],)

    def _leaves_driveway(self, lane: int) -> bool:
        """Or an aisle. A turn from the street into one may be an access lane too, but has the street's standing."""
        before, is_long = self._before[self._first[lane]], self._lengths[lane] > _APPROACH_M
        if not self._access[lane]:
            return bool(before) and not is_long and all(self._access[j] for j in before)
        return is_long or all(self._access[j] for j in before) or not any(self._access[j] for j in self._exits(lane))

    def _road_bends(self, lane: int) -> bool:
        """Whether the road that it comes from is the junction's greatest, and goes on to one side alone."""
        rank = self._rank(self._approaches[lane])
        ways = [(self._rank(self._exits(k)), self._turn[k]) for k in self._ways_from(self._arm(lane))]
        ways = [(onto, turn) for onto, turn in ways if onto >= rank and abs(turn) < _U_TURN_RAD]
        sides = {np.sign(turn) * (abs(turn) > _STRAIGHT_RAD) for _, turn in ways}
        return sides in ({1}, {-1}) and all(onto == rank for onto, _ in ways)

    def _size(self, arm: int) -> float:
        """Orders roads: one that goes straight on, then the faster, then the one with several lanes."""
        lane, ways = self._lanes[arm], self._ways_from(arm)
        goes_on = any(abs(self._turn[k]) < _STRAIGHT_RAD for k in ways)
        several = any(self._lanes[j].kind != LaneKind.BIKE for j in (*lane.left, *lane.right))
        return 1e4 * goes_on + 2 * round(lane.speed_limit_mps / _FASTER_MPS) + several

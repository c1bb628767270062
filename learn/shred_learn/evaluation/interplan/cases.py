"""The eight families, generated from seeds. Each case is an ordinary scenario whose first agent is the ego."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shred_learn.evaluation.interplan.corridors import Corridor
from shred_sim.errors import InputError
from shred_sim.scenario.model import Agent, Controller, Goal, Scenario, Start
from shred_sim.scenario.parameters import Range
from shred_sim.scene.formats import SceneRef
from shred_sim.scene.model import AgentType

SECONDS = 30.0
EGO_SIZE_M = (5.18, 2.30)
OBSTACLE_FAMILIES = ("construction", "accident", "jaywalker", "nudge", "overtake")
SPACINGS_M = {"low": 100.0, "medium": 50.0, "high": 33.0}  # the most between centres; the least is 10
FAMILIES = (*OBSTACLE_FAMILIES, *(f"lane-change-{density}" for density in SPACINGS_M))
SETS = {80: (10,) * 8, 335: (10,) * 5 + (102, 102, 81)}  # cases of each family
MAPS = ("builtin:avenue", "builtin:country-road", "builtin:arterial")
_CAUTION = {"assertive": 0.0, "cautious": 1.0, "mixed": 0.5}
_TEMPERAMENTS = ("assertive", "cautious", "mixed") * 3 + ("mixed",)


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    family: str
    temperament: str
    scenario: Scenario
    corridor: Corridor
    start_m: float  # along the corridor
    reference_m: float  # 30 s at the limit, or as far as the corridor goes
    goal_lane: float  # its offset
    obstacle_m: float  # from the start to the farthest obstacle; 0 if there is none


def _passable(c: Corridor) -> bool:
    return len(c.lanes) > 1 or c.oncoming is not None


_SUITS: dict[str, Callable[[Corridor], bool]] = {
    "construction": lambda c: len(c.lanes) > 1,
    "accident": _passable,
    "jaywalker": lambda c: min(c.lanes) == 0 and c.kerb_m < 5.0 and c.limit_mps < 16.0,
    "nudge": lambda c: min(c.lanes) == 0 and _passable(c),
    "overtake": lambda c: len(c.lanes) == 1 and c.oncoming is not None,
}


def generate(roads: Sequence[tuple[SceneRef, Corridor]], size: int = 80, seed: int = 0) -> list[Case]:
    """Families that suit none of the roads are left out. The small set is part of the large one."""
    if size not in SETS:
        raise InputError(f"the sets have {' or '.join(map(str, SETS))} cases")
    cases = []
    for f, (family, count) in enumerate(zip(FAMILIES, SETS[size], strict=True)):
        suitable = [road for road in roads if _SUITS.get(family, _SUITS["construction"])(road[1])]
        for k in range(count if suitable else 0):
            rng = np.random.default_rng([seed, f, k])
            cases.append(_Builder(family, k, rng, *suitable[rng.integers(len(suitable))]).case())
    if not cases:
        raise InputError("no case fits: the maps need 120 m of road without a junction, signal or sharp bend")
    return cases


def _fixed(**values: float) -> dict[str, Range]:
    return {name: Range(round(value, 2), round(value, 2)) for name, value in values.items()}


class _Builder:
    def __init__(self, family: str, number: int, rng: np.random.Generator, ref: SceneRef, corridor: Corridor) -> None:
        self.family, self.number, self.rng, self.ref, self.road = family, number, rng, ref, corridor
        self.temperament = _TEMPERAMENTS[number % 10] if family not in OBSTACLE_FAMILIES else "assertive"
        spare = corridor.length_m - SECONDS * corridor.limit_mps - 25.0
        self.start_m = rng.uniform(min(100.0, spare), spare) if spare > 60 else 10.0
        self.reference_m = min(SECONDS * corridor.limit_mps, corridor.length_m - self.start_m - 5.0)
        self.others: list[Agent] = []
        self.obstacle_m, self.goal_lane, self.gap_m = 0.0, 0.0, np.inf
        self.ahead_m = rng.uniform(30.0, min(80.0, self.reference_m - 35.0))

    def case(self) -> Case:
        getattr(self, f"_{self.family}" if self.family in OBSTACLE_FAMILIES else "_lane_change")()
        safe = np.sqrt(2 * 2.0 * max(self.gap_m - 2.0, 0.0))
        speed = float(np.clip(min(self.gap_m / 2, safe) + self.rng.normal(), 0.0, self.road.limit_mps))
        position, heading = self.road.pose(self.start_m)
        body = _fixed(
            length_m=EGO_SIZE_M[0], width_m=EGO_SIZE_M[1], throttle=1, steering=1, acceleration=1, speed_factor=1
        )
        body |= _fixed(top_speed=max(1.0, self.road.limit_mps / 20))
        goal = Goal.at(*self.road.pose(self.start_m + self.reference_m, self.goal_lane)[0])
        ego = Agent(
            name="ego", position=position, heading_deg=heading, speed_mps=round(speed, 1), goal=goal, ranges=body
        )
        name = f"{self.family}-{self.number:03d}"
        scenario = Scenario(
            map=self.ref, name=name, start=Start.SPAWN, agents=(ego, *self.others), seed=int(self.rng.integers(10**6))
        )
        return Case(
            name,
            self.family,
            self.temperament,
            scenario,
            self.road,
            self.start_m,
            self.reference_m,
            self.goal_lane,
            self.obstacle_m,
        )

    def _obstacle(
        self,
        stem: str,
        kind: AgentType,
        ahead_m: float,
        offset_m: float,
        size: tuple[float, float],
        skew_deg: float = 0.0,
    ) -> None:
        position, heading = self.road.pose(self.start_m + ahead_m, offset_m)
        self.others.append(
            Agent(
                name=f"{stem} {len(self.others) + 1}", type=kind, controller=Controller.STILL, position=position,
                heading_deg=round(heading + skew_deg, 1), ranges=_fixed(length_m=size[0], width_m=size[1]),
            )
        )  # fmt: skip
        self.obstacle_m, self.gap_m = max(self.obstacle_m, ahead_m), min(self.gap_m, ahead_m - 5.0)

    def _traffic(
        self,
        lanes: Sequence[float],
        density: str,
        span_m: tuple[float, float] = (-100.0, 100.0),
        oncoming: bool = False,
    ) -> None:
        """Lane-bound IDM cars, which leave the ego and the obstacles their room."""
        ranges = _fixed(
            speed_factor=1, top_speed=1.5, lane_changes=0, braking_mps2=2, caution=_CAUTION[self.temperament]
        )
        for lane in lanes:
            spacing = self.rng.uniform(10.0, SPACINGS_M[density], 60)
            places = np.cumsum(spacing) - spacing[:30].sum() + (0.0 if lane == 0 else self.rng.uniform(0, spacing[30]))
            for ahead_m, gap_m in zip(places, spacing[1:] - 5.0, strict=False):
                if lane == 0 and abs(ahead_m) < 1.0:
                    self.gap_m = min(self.gap_m, gap_m)
                    continue
                blocked = lane == 0 and self.obstacle_m and 0 < ahead_m < self.obstacle_m + 12.0
                if (
                    span_m[0] <= ahead_m <= span_m[1]
                    and 3.0 < self.start_m + ahead_m < self.road.length_m - 8.0
                    and not blocked
                ):
                    position, heading = self.road.pose(self.start_m + ahead_m, lane)
                    speed = min(self.road.limit_mps, np.inf if oncoming else min(gap_m, spacing.mean()) / 2)
                    self.others.append(
                        Agent(
                            name=f"car {len(self.others) + 1}", controller=Controller.IDM, position=position,
                            heading_deg=round(heading + 180 * oncoming, 1), speed_mps=round(float(speed), 1),
                            ranges=ranges,
                        )
                    )  # fmt: skip

    def _construction(self) -> None:
        count, length_m = int(self.rng.integers(3, 9)), self.rng.uniform(4.0, 12.0)
        inward = 1.0 if max(self.road.lanes) > 0 else -1.0
        for share in np.linspace(0, 1, count):
            self._obstacle(
                "cone",
                AgentType.OTHER,
                self.ahead_m + share * length_m,
                inward * (2.4 * min(1.5 * share, 1.0) - 1.2),
                (0.5, 0.5),
            )
        self._obstacle("worker", AgentType.PEDESTRIAN, self.ahead_m + length_m + 1.0, -0.4 * inward, (0.9, 0.8))
        if self.number < 4:
            self._traffic(self.road.lanes, "low")

    def _accident(self) -> None:
        ahead_m = self.ahead_m
        for _ in range(self.rng.integers(2, 4)):
            skew = self.rng.choice([-1, 1]) * self.rng.uniform(8, 28)
            self._obstacle("wreck", AgentType.VEHICLE, ahead_m, self.rng.uniform(-0.5, 0.2), (4.7, 2.0), skew)
            ahead_m += self.rng.uniform(3.0, 6.0)

    def _jaywalker(self) -> None:
        bus = self.number == 0 and _passable(self.road)
        ahead_m = max(self.ahead_m, 55.0)
        if bus:
            self._obstacle("bus", AgentType.VEHICLE, ahead_m - 5.5, 1.1 - max(self.road.kerb_m, 3.6), (7.46, 2.08))
        for k in range(self.rng.integers(1, 4)):
            position, heading = self.road.pose(
                self.start_m + ahead_m + 1.5 * k, -self.road.kerb_m - self.rng.uniform(0.3, 1.2)
            )
            self.others.append(
                Agent(
                    name=f"jaywalker {k + 1}", type=AgentType.PEDESTRIAN,
                    controller=Controller.CONSTANT_VELOCITY, position=position,
                    heading_deg=round(heading + self.road.side * self.rng.uniform(75, 105), 1),
                    speed_mps=round(self.rng.uniform(0.5, 1.3), 2),
                    ranges=_fixed(length_m=0.9, width_m=0.8, trigger_m=50),
                )
            )  # fmt: skip
            self.obstacle_m = ahead_m + 1.5 * k

    def _nudge(self) -> None:
        self._obstacle(
            "parked car", AgentType.VEHICLE, self.ahead_m, self.rng.uniform(0.5, 1.2) - 1.75 - 1.0, (4.7, 2.0)
        )

    def _overtake(self) -> None:
        self._obstacle("stopped car", AgentType.VEHICLE, self.ahead_m, self.rng.uniform(-0.4, 0.1), (4.7, 2.0))
        if self.number < 7:
            self._traffic([0.0], "high" if self.number < 5 else "medium", (-100.0, 0.0))
        if self.number in (0, 2, 5, 7) and self.road.oncoming is not None:
            self._traffic([self.road.oncoming], "medium", (self.ahead_m - 20.0, self.ahead_m + 100.0), oncoming=True)

    def _lane_change(self) -> None:
        self.goal_lane = float(self.rng.choice([lane for lane in self.road.lanes if lane]))
        self._traffic(self.road.lanes, self.family.rpartition("-")[2])

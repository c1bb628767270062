"""A scenario on its chart, as tables: one slot for every agent that it can hold."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from shred_sim.engine.layout import (
    SLOT_COLUMNS,
    SLOT_RANGE,
    THEN_MAP,
    THEN_STOP,
    Aim,
    Driver,
    Node,
    Placing,
    Slot,
    Target,
)
from shred_sim.engine.prepare import spots
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.effects import FOLLOW_ROUTES, Circumstances, Part, asks_start_speed, idle_settings
from shred_sim.engine.prepare.guides import guide_to
from shred_sim.engine.prepare.parts import cast_part
from shred_sim.engine.settings import SimSettings
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Agent, Controller, Goal, GoalKind, Member, Scenario
from shred_sim.scenario.parameters import Ranges
from shred_sim.scene.model import AgentType

REGION_GOALS = 8  # points of a goal region from which each agent draws one
DRIVERS = {
    Controller.POLICY: Driver.POLICY,
    Controller.STILL: Driver.STILL,
    Controller.LOG: Driver.SCRIPT,
    Controller.IDM: Driver.IDM,
    Controller.CONSTANT_VELOCITY: Driver.CONSTANT_VELOCITY,
    Controller.EXTERNAL: Driver.EXTERNAL,
}
_HEIGHT_M = {AgentType.VEHICLE: 1.6, AgentType.PEDESTRIAN: 1.7, AgentType.CYCLIST: 1.7, AgentType.OTHER: 0.7}


@dataclass(frozen=True)
class Logged:
    """What a slot keeps of its track."""

    track: int  # index into the log
    heading: float
    lift_m: float  # of the box centre above the ground


@dataclass(frozen=True)
class Role:
    """Who fills a slot."""

    member: Member
    controller: Controller
    ego: bool  # its figures are given apart from the traffic's
    logged: Logged | None

    @property
    def group(self) -> str:
        return self.member.name

    @property
    def type(self) -> AgentType:
        return self.member.type

    @property
    def track(self) -> int | None:
        return self.logged.track if self.logged else None

    @property
    def lift_m(self) -> float:
        return self.logged.lift_m if self.logged else _HEIGHT_M[self.type] / 2

    @property
    def hand_placed(self) -> bool:
        return isinstance(self.member, Agent) and self.member.position is not None


@dataclass(frozen=True, eq=False)
class Stage:
    chart: Chart
    cast: list[Role]
    slots: np.ndarray  # (slots, SLOT_COLUMNS)
    spots: np.ndarray
    targets: np.ndarray
    guides: list[np.ndarray]
    scripts: list[np.ndarray]  # (steps, 5) each: x, y, ground z, heading, speed
    from_log: bool
    signal_time_s: float | None
    remarks: list[Remark]


@dataclass(frozen=True)
class Drivers:
    """Who takes the policy's place."""

    traffic: Controller = Controller.POLICY  # a baseline does
    ego: Controller | None = None  # None: no ego is singled out, unless the scenario has external agents


class StageBuilder:
    """Collects slots. They are filled in the order in which they are added."""

    def __init__(self, chart: Chart, scenario: Scenario, settings: SimSettings, drivers: Drivers) -> None:
        self.chart, self.scenario, self.settings, self.drivers = chart, scenario, settings, drivers
        self.ego_name: str | None = None  # the member whose first agent is the ego
        self.cast: list[Role] = []
        self.remarks: list[Remark] = []
        self._parts: list[Part] = []
        self._slots: list[np.ndarray] = []
        self._spots: list[np.ndarray] = []
        self._targets: list[list[float]] = []
        self._guides: list[np.ndarray] = []
        self._scripts: list[np.ndarray] = []

    def add(
        self,
        member: Member,
        places: np.ndarray,
        placing: Placing,
        count: tuple[int, int] = (1, 1),
        *,
        fixed: Ranges | None = None,
        fitted: Ranges | None = None,
        logged: Logged | None = None,
        script: np.ndarray | None = None,
    ) -> None:
        """See `cast_part` for `fixed` and `fitted`."""
        has_ego = member.name == self.ego_name
        for ranks, is_ego in ((range(has_ego), True), (range(has_ego, count[1]), False)):
            if not ranks:
                continue
            stand_in = self.drivers.ego if is_ego and self.drivers.ego else self.drivers.traffic
            part = cast_part(self.scenario, member, self.settings, stand_in, fixed or {}, fitted or {})
            slot = self._slot(part)
            slot[Slot.PLACING], slot[Slot.GROUP] = placing, len(self._spots)
            slot[Slot.COUNT_LOW], slot[Slot.COUNT_HIGH] = count
            slot[Slot.SPOTS], slot[Slot.SPOT_COUNT] = sum(map(len, self._spots)), len(places)
            self._parts.append(part)
            for rank in ranks:
                self._slots.append(slot.copy())
                self._slots[-1][Slot.RANK] = rank
                self.cast.append(
                    Role(member, part.controller, is_ego or part.controller == Controller.EXTERNAL, logged)
                )
        self._spots.append(places)
        if script is not None and self.cast[-1].controller == Controller.LOG:
            self._scripts.append(script)

    def finish(self, from_log: bool, training: bool = False) -> Stage:
        fastest_mps = float(self.chart.nodes[~self.chart.walking, Node.LIMIT].max())
        idle = idle_settings(self.scenario, self._parts, Circumstances(self.settings, training, fastest_mps))
        return Stage(
            self.chart,
            self.cast,
            np.array(self._slots).reshape(-1, SLOT_COLUMNS),
            np.concatenate([spots.free_spots(self.chart, np.zeros((0, 2)), AgentType.OTHER), *self._spots]),
            np.array(self._targets).reshape(-1, len(Target)),
            self._guides,
            self._scripts,
            from_log,
            self.scenario.signal_time_s,
            self.remarks + idle,
        )

    def _slot(self, part: Part) -> np.ndarray:
        member, controller, goal = part.member, part.controller, part.member.goal
        slot = np.zeros(SLOT_COLUMNS)
        slot[Slot.TYPE], slot[Slot.DRIVER], slot[Slot.SCRIPT] = member.type, DRIVERS[controller], len(self._scripts)
        is_placed_object = member.type == AgentType.OTHER and isinstance(member, Agent) and member.track is None
        slot[Slot.OBSTACLE] = Controller.STILL in (member.controller, controller if is_placed_object else None)
        slot[Slot.UNDER_WAY] = (
            controller in (Controller.LOG, Controller.CONSTANT_VELOCITY) and goal.kind != GoalKind.NONE
        )
        slot[Slot.SPEED_ASKED] = asks_start_speed(self.scenario, member, controller)
        if controller == Controller.EXTERNAL:  # a planner is told the way and its lights even where it is to stay
            goal = replace(goal, stop=False) if goal.is_authored else Goal()
        elif controller not in FOLLOW_ROUTES:
            goal = Goal(GoalKind.NONE)
        slot[Slot.AIM], slot[Slot.TARGETS], slot[Slot.TARGET_COUNT] = self._aim(goal, member.type)
        for name, values in part.ranges.items():
            slot[SLOT_RANGE[name] : SLOT_RANGE[name] + 2] = values.low, values.high
        return slot

    def _aim(self, goal: Goal, kind: AgentType) -> tuple[Aim, int, int]:
        first, then = len(self._targets), THEN_STOP if goal.stop else THEN_MAP
        if not goal.is_authored:
            return Aim.MAP if goal.kind == GoalKind.MAP else Aim.NONE, first, 0
        if goal.kind == GoalKind.REGION:
            points = self._points_of(goal.region, kind)
            for point in points:
                self._add_target(point, kind, then)
            return Aim.AUTHORED if len(points) else Aim.MAP, first, len(points)
        for k, point in enumerate(self.chart.frame.into(np.array(goal.points)), 1):
            self._add_target(point, kind, first + k if k < len(goal.points) else then)
        return Aim.AUTHORED, first, 1

    def _points_of(self, name: str, kind: AgentType) -> np.ndarray:
        area = next(region.area for region in self.scenario.regions if region.name == name)
        points = spots.region_spots(self.chart, shapely.transform(area, self.chart.frame.into), kind)[:, :2]
        return np.asarray(np.random.default_rng(0).permutation(points)[:REGION_GOALS])

    def _add_target(self, point: np.ndarray, kind: AgentType, then: int) -> None:
        guide, left_m = guide_to(self.chart, point, kind)
        self._targets.append([point[0], point[1], len(self._guides), left_m, then])
        self._guides.append(guide)

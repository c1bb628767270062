"""A scenario on its chart, as tables: one slot for every agent that it can hold."""

from dataclasses import dataclass

import numpy as np
import shapely

from shred_sim.engine.layout import (
    SLOT_COLUMNS,
    SLOT_RANGE,
    THEN_MAP,
    THEN_STOP,
    Aim,
    Driver,
    Placing,
    Slot,
    Target,
)
from shred_sim.engine.prepare import spots
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.guides import guide_to
from shred_sim.engine.settings import SimSettings
from shred_sim.scenario.model import Agent, Controller, Goal, GoalKind, Member, Scenario
from shred_sim.scenario.parameters import PARAMETERS, Range, Ranges, resolve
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
class Role:
    """Who fills a slot."""

    group: str  # the region's or agent's name
    type: AgentType
    controller: Controller
    lift_m: float  # of the box centre above the ground
    track: int | None = None  # index into the log
    logged_heading: float | None = None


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


class StageBuilder:
    """Collects slots. They are filled in the order in which they are added."""

    def __init__(self, chart: Chart, scenario: Scenario, settings: SimSettings, stand_in: Controller) -> None:
        self.chart, self.scenario, self.settings, self.stand_in = chart, scenario, settings, stand_in
        self.cast: list[Role] = []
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
        base: Ranges | None = None,
        role: Role | None = None,
        script: np.ndarray | None = None,
    ) -> None:
        """`base` holds ranges that outrank the scenario's but not the member's own, such as a logged size."""
        controller = self.controller(member)
        slot = np.zeros(SLOT_COLUMNS)
        slot[Slot.TYPE], slot[Slot.DRIVER], slot[Slot.PLACING] = member.type, DRIVERS[controller], placing
        slot[Slot.GROUP], slot[Slot.COUNT_LOW], slot[Slot.COUNT_HIGH] = len(self._spots), *count
        slot[Slot.SPOTS], slot[Slot.SPOT_COUNT] = sum(map(len, self._spots)), len(places)
        slot[Slot.SCRIPT], slot[Slot.OBSTACLE] = len(self._scripts), member.controller == Controller.STILL
        follows_routes = controller in (Controller.POLICY, Controller.IDM, Controller.EXTERNAL)
        goal = member.goal if follows_routes and count[1] else Goal(GoalKind.NONE)
        slot[Slot.UNDER_WAY] = (
            controller in (Controller.LOG, Controller.CONSTANT_VELOCITY) and member.goal.kind != GoalKind.NONE
        )
        slot[Slot.AIM], slot[Slot.TARGETS], slot[Slot.TARGET_COUNT] = self._aim(goal, member.type)
        for name, values in self._ranges(member, base or {}).items():
            slot[SLOT_RANGE[name] : SLOT_RANGE[name] + 2] = values.low, values.high
        self._spots.append(places)
        if script is not None:
            self._scripts.append(script)
        for rank in range(count[1]):
            self._slots.append(slot.copy())
            self._slots[-1][Slot.RANK] = rank
            lift_m = role.lift_m if role else _HEIGHT_M[member.type] / 2
            logged = (role.track, role.logged_heading) if role else (None, None)
            self.cast.append(Role(member.name, member.type, controller, lift_m, *logged))

    def finish(self, from_log: bool) -> Stage:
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
        )

    def controller(self, member: Member) -> Controller:
        """Who really drives a member, once baselines and ablations have taken the policy's place."""
        chosen = self.stand_in if member.controller == Controller.POLICY else member.controller
        logged = isinstance(member, Agent) and member.track is not None
        if chosen == Controller.LOG and not logged:
            return Controller.STILL
        if member.type == AgentType.OTHER and chosen in (Controller.POLICY, Controller.IDM):
            return Controller.STILL
        if chosen == Controller.POLICY and self.settings.scripted_pedestrians and member.type != AgentType.VEHICLE:
            return Controller.IDM
        return chosen

    def _ranges(self, member: Member, base: Ranges) -> dict[str, Range]:
        defaults = dict(self.settings.default_ranges(member.type))
        if self.settings.homogeneous_rewards:
            vehicle = resolve(AgentType.VEHICLE, self.settings.default_ranges(AgentType.VEHICLE))
            defaults |= {name: values for name, values in vehicle.items() if PARAMETERS[name].group == "rewards"}
            if member.type == AgentType.PEDESTRIAN:  # the pavement is off-road, so this one cannot be shared
                defaults["offroad_weight"] = Range(0, 0)
        return resolve(member.type, defaults, self.scenario.ranges.get(member.type, {}), base, member.ranges)

    def _aim(self, goal: Goal, kind: AgentType) -> tuple[Aim, int, int]:
        first, then = len(self._targets), THEN_STOP if goal.stop else THEN_MAP
        if goal.kind in (GoalKind.MAP, GoalKind.NONE):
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

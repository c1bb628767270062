"""The points of authored goals, as the kernels read them, and what is wrong with a place to park."""

from functools import lru_cache

import numpy as np
import shapely

from shred_sim.engine.compile import spawn_poses
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.cost_to_go import cost_to_go
from shred_sim.engine.compile.effects import ResolvedMember, follows_route, parks
from shred_sim.engine.scenario_tables import THEN_MAP, THEN_STOP, UNREACHABLE, GoalMode, Target
from shred_sim.engine.settings import SimSettings
from shred_sim.engine.tables import Rows
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Controller, Goal, GoalKind, Member, Scenario
from shred_sim.scene.geometry import direction, with_height
from shred_sim.scene.model import AgentType

REGION_GOALS = 8  # points of a goal region from which each agent draws one


class GoalTable:
    """Collects a scenario's targets, and the costs to go to them."""

    def __init__(self, compiled_map: CompiledMap, scenario: Scenario, settings: SimSettings) -> None:
        self._map, self._scenario, self._settings = compiled_map, scenario, settings
        self.targets, self.costs = Rows(Target.zeros(0)), Rows(np.zeros(0, np.int32))
        self.remarks: list[Remark] = []

    def add(self, goal: Goal, resolved: ResolvedMember) -> tuple[GoalMode, int, int]:
        """Its mode, its first target, and how many targets there are to draw from."""
        member, first = resolved.member, self.targets.count
        if Controller.EXTERNAL in resolved.stages:  # a planner is told the way and its lights even where it is to stay
            goal = goal.then(stop=False) if goal.is_authored else Goal()
        if goal.kind == GoalKind.NONE or not follows_route(resolved):
            return GoalMode.NONE, first, 0
        if goal.kind == GoalKind.MAP:
            return GoalMode.MAP, first, 0
        then = THEN_STOP if goal.stop else THEN_MAP
        if goal.kind == GoalKind.REGION:
            points = self._points_of(goal.region, member.type)
            for point in points:
                self._add_target(point, member, then)
            return GoalMode.AUTHORED if len(points) else GoalMode.MAP, first, len(points)
        *waypoints, last = self._map.frame.into(np.array(goal.points))
        for point in waypoints:
            self._add_target(point, member, self.targets.count + 1)
        self._add_target(last, member, then, goal.heading_deg if parks(resolved, self._settings) else None)
        return GoalMode.AUTHORED, first, 1

    def _points_of(self, name: str, kind: AgentType) -> np.ndarray:
        area = next(region.area for region in self._scenario.regions if region.name == name)
        points = spawn_poses.region_poses(self._map, shapely.transform(area, self._map.frame.into), kind)["xy"]
        return np.asarray(np.random.default_rng(0).permutation(points)[:REGION_GOALS])

    def _add_target(self, point: np.ndarray, member: Member, then: int, heading_deg: float | None = None) -> None:
        target, costs = target_at(self._map, point, member.type, heading_deg)
        target["costs"], target["then"] = self.costs.add(costs), then
        self.targets.add(target)
        if heading_deg is not None and (why := why_not_parked(self._map, point, costs)):
            self.remarks.append(Remark(member.name, "goal", why))


def target_at(
    compiled_map: CompiledMap, point: np.ndarray, kind: AgentType, heading_deg: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """A table of one target, and each node's cost to go there."""
    target, costs = _kept_target(compiled_map, tuple(point.tolist()), kind, heading_deg)
    return target.copy(), costs


@lru_cache(maxsize=64)  # the draws of a scenario mostly have the same goals
def _kept_target(
    compiled_map: CompiledMap, xy: tuple[float, ...], kind: AgentType, heading_deg: float | None
) -> tuple[np.ndarray, np.ndarray]:
    point = np.array(xy)
    facing = None if heading_deg is None else direction(compiled_map.frame.side * np.radians(heading_deg))
    costs, left_m = cost_to_go(compiled_map, point, kind, facing)
    target = Target.zeros(1)
    target["xy"], target["offset_m"], target["forward"] = point, left_m, 0.0 if facing is None else facing
    return target, costs


def why_not_parked(compiled_map: CompiledMap, point: np.ndarray, costs: np.ndarray) -> str:
    """Empty if a car can park there."""
    if costs.min() >= UNREACHABLE:
        return "no lane leads into the goal at heading_deg; cars park forwards only"
    on_ground = with_height(point[None], compiled_map.ground(point[None]))
    return "the place to park is off the road" if compiled_map.edges.distance(on_ground)[0] > 0 else ""

"""The points of authored goals, as the kernels read them, and what is wrong with a place to park."""

from functools import lru_cache

import numpy as np

from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.cost_to_go import cost_to_go
from shred_sim.engine.scenario_tables import UNREACHABLE, Target
from shred_sim.scene.geometry import direction, with_height
from shred_sim.scene.model import AgentType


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

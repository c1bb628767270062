"""The cost from every node to an authored goal, which routes then descend."""

import numpy as np

from shred_sim.engine.compile import graph
from shred_sim.engine.compile.bays import REACH_M, leads_into
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.spawn_poses import usable
from shred_sim.engine.map_tables import LEFT, NODE_SPACING_M, RIGHT
from shred_sim.engine.scenario_tables import LANE_CHANGE_COST_M, OFF_PATH_COST, UNREACHABLE
from shred_sim.scene.geometry import cross, dot
from shred_sim.scene.model import AgentType

MAX_OFFSET_M = 8.0  # a vehicle's or cyclist's goal further than this from every lane cannot be reached
_AISLE_M, _IN_LANE_M = 4.0, 0.9
_TIGHT_COST = 6.0  # per metre where a car barely fits


def cost_to_go(
    compiled_map: CompiledMap, goal: np.ndarray, kind: AgentType, facing: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Centimetres from each node to the goal, and how far left of its lane the goal lies.

    One who parks there, `facing` a direction, may come along either side of the aisle if that leads in forwards, and
    the route keeps to its lane.
    """
    nodes, open_to = compiled_map.nodes, usable(compiled_map, kind)
    start, end, metres = graph.steps(nodes)
    offset = goal - nodes["xy"]
    if kind == AgentType.PEDESTRIAN:
        arrivals, left_m = np.flatnonzero(open_to), 0.0
        last_leg = OFF_PATH_COST * np.linalg.norm(offset[arrivals], axis=1)
    else:
        lateral, ahead = cross(nodes["forward"], offset), dot(nodes["forward"], offset)
        miss = np.where(open_to, np.hypot(lateral, np.maximum(np.abs(ahead - 0.5) - 1.0, 0)), np.inf)
        arrivals = np.flatnonzero(miss <= min(MAX_OFFSET_M, max(miss.min() + 0.1, _IN_LANE_M)))
        left_m = float(lateral[miss.argmin()]) if miss.min() > _IN_LANE_M else 0.0
        if facing is not None:
            abreast = (np.abs(ahead) < 0.6 * NODE_SPACING_M) & (miss < min(REACH_M, miss.min() + _AISLE_M))
            arrivals = np.union1d(arrivals, np.flatnonzero(abreast))
            arrivals, left_m = arrivals[leads_into(nodes[arrivals], goal, facing, _IN_LANE_M)], 0.0
        last_leg = np.zeros(len(arrivals))
        for side in (LEFT, RIGHT):
            changing = np.flatnonzero(nodes["beside"][:, side] >= 0)
            start, end = np.append(start, changing), np.append(end, nodes["beside"][changing, side])
            metres = np.append(metres, np.full(len(changing), LANE_CHANGE_COST_M))
        if kind == AgentType.VEHICLE:
            metres = metres * np.where(nodes["room_m"][end] < 4.0, _TIGHT_COST, 1.0)
    kept, goal_node = open_to[start] & open_to[end], len(nodes)
    cost = graph.cost_to_reach(
        len(nodes) + 1,
        np.append(start[kept], arrivals),
        np.append(end[kept], np.full(len(arrivals), goal_node)),
        np.append(metres[kept], last_leg + 1e-4),
        np.array([goal_node]),
    )
    return np.minimum(np.round(cost[:-1] * 100), UNREACHABLE).astype(np.int32), left_m

"""The pose of an agent placed by hand, on the road level that its author meant."""

import numpy as np

from shred_sim.engine.compile import spawn_poses
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Agent
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import direction, dot

_REACH_M = 6.0  # lanes this much further off than the nearest are not meant
_ACROSS_COST_M = 6.0  # what facing across a lane counts for, against being beside it
_CLEAR_M = 2.0  # by which the best level must beat the next to leave no doubt


def placed_pose(compiled_map: CompiledMap, agent: Agent) -> tuple[np.ndarray, list[Remark]]:
    """A table of one pose, and what the author should know of its level."""
    xy = compiled_map.frame.into(np.array([agent.position], float))
    heading = None if agent.heading_deg is None else compiled_map.frame.side * np.radians(agent.heading_deg)
    levels = _levels(compiled_map, xy[0], agent, heading)
    level_m, remarks = levels[0][1], []
    heights = " and ".join(f"{height + compiled_map.frame.origin[2]:.1f}" for _, height in levels)
    wanted_m = compiled_map.frame.height(agent.elevation_m)
    if wanted_m is not None:
        level_m = min((height for _, height in levels), key=lambda height: abs(height - wanted_m))
        if abs(level_m - wanted_m) > LEVEL_M:
            remarks.append(Remark(agent.name, "elevation_m", f"no road at elevation_m; here it lies at {heights} m"))
    elif len(levels) > 1 and levels[1][0] < levels[0][0] + _CLEAR_M:
        text = f"roads lie at {heights} m here, and it starts on the first; choose with elevation_m"
        remarks.append(Remark(agent.name, "elevation_m", text))
    pose = spawn_poses.free_poses(compiled_map, xy, agent.type, level_m)
    pose["speed"][0] = agent.speed_mps or 0.0
    if heading is not None:
        pose["heading"][0] = heading
    return pose, remarks


def _levels(
    compiled_map: CompiledMap, xy: np.ndarray, agent: Agent, heading: float | None
) -> list[tuple[float, float]]:
    """How badly each level near a pose fits it, and its height; the best first."""
    numbers, places = spawn_poses.places_for(compiled_map, agent.type)
    misfit = np.linalg.norm(places[:, :2] - xy, axis=1)
    near = misfit < misfit.min() + _REACH_M
    nodes, misfit = compiled_map.nodes[numbers[near]], misfit[near]
    if heading is not None:
        misfit += _ACROSS_COST_M * (1.0 - dot(nodes["forward"], direction(heading)))
    levels: list[tuple[float, float]] = []
    for k in np.argsort(misfit, kind="stable"):
        if all(abs(nodes["z"][k] - height) > LEVEL_M for _, height in levels):
            levels.append((float(misfit[k]), float(nodes["z"][k])))
    return levels

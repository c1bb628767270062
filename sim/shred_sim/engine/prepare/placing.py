"""The pose of an agent placed by hand, on the road level that its author meant."""

import numpy as np

from shred_sim.engine.layout import Node, Spot
from shred_sim.engine.prepare import spots
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.graph import FORWARD, XY
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Agent
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import direction, dot

_REACH_M = 6.0  # lanes this much further off than the nearest are not meant
_ACROSS_COST_M = 6.0  # what facing across a lane counts for, against being beside it
_CLEAR_M = 2.0  # by which the best level must beat the next to leave no doubt


def placed_spot(chart: Chart, agent: Agent) -> tuple[np.ndarray, list[Remark]]:
    """A table of one spot, and what the author should know of its level."""
    xy = chart.frame.into(np.array([agent.position], float))
    heading = None if agent.heading_deg is None else chart.frame.side * np.radians(agent.heading_deg)
    levels = _levels(chart, xy[0], agent, heading)
    level_m, remarks = levels[0][1], []
    heights = " and ".join(f"{height + chart.frame.origin[2]:.1f}" for _, height in levels)
    wanted_m = chart.frame.height(agent.elevation_m)
    if wanted_m is not None:
        level_m = min((height for _, height in levels), key=lambda height: abs(height - wanted_m))
        if abs(level_m - wanted_m) > LEVEL_M:
            remarks.append(Remark(agent.name, "elevation_m", f"no road at elevation_m; here it lies at {heights} m"))
    elif len(levels) > 1 and levels[1][0] < levels[0][0] + _CLEAR_M:
        text = f"roads lie at {heights} m here, and it starts on the first; choose with elevation_m"
        remarks.append(Remark(agent.name, "elevation_m", text))
    spot = spots.free_spots(chart, xy, agent.type, level_m)
    spot[0, Spot.SPEED] = agent.speed_mps or 0.0
    if heading is not None:
        spot[0, Spot.HEADING] = heading
    return spot, remarks


def _levels(chart: Chart, xy: np.ndarray, agent: Agent, heading: float | None) -> list[tuple[float, float]]:
    """How badly each level near a pose fits it, and its height; the best first."""
    nodes = chart.nodes[spots.nodes_for(chart, agent.type)]
    misfit = np.linalg.norm(nodes[:, XY] - xy, axis=1)
    near = misfit < misfit.min() + _REACH_M
    nodes, misfit = nodes[near], misfit[near]
    if heading is not None:
        misfit += _ACROSS_COST_M * (1.0 - dot(nodes[:, FORWARD], direction(heading)))
    levels: list[tuple[float, float]] = []
    for k in np.argsort(misfit, kind="stable"):
        if all(abs(nodes[k, Node.Z] - height) > LEVEL_M for _, height in levels):
            levels.append((float(misfit[k]), float(nodes[k, Node.Z])))
    return levels

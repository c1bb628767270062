"""Slots for the tracks of a log. Only logged goals and the log controller read past the current step."""

from dataclasses import replace

import numpy as np

from shred_sim.engine.layout import Node, NodeFlag, Placing, Spot
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.graph import FORWARD, XY, flagged
from shred_sim.engine.prepare.stage import Role, StageBuilder
from shred_sim.errors import InputError
from shred_sim.scenario.model import Agent, Controller, Goal, GoalKind, Goals
from shred_sim.scenario.parameters import Range
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import direction, dot
from shred_sim.scene.model import AgentType, Log

PARKED_OFFSET_M = 1.5
STANDING_MPS = 0.3
_STANDING_DRIFT_M = 0.5


def add_tracks(builder: StageBuilder, log: Log) -> None:
    """One slot for each track that is valid now, changed as the scenario's agents ask."""
    edits = {agent.track: agent for agent in builder.scenario.agents if agent.track is not None}
    present = {log.source_id[track] for track in log.present}
    for track_id, agent in edits.items():
        if track_id not in present:
            raise InputError(f"agent '{agent.name}': the log has no track {track_id} at its current step")
    for track in log.present:
        track_id = log.source_id[track]
        agent = edits.get(track_id) or Agent(name=f"track {track_id}", track=track_id)
        if not agent.removed:
            _add_track(builder, log, int(track), replace(agent, type=AgentType(log.type[track])))


def is_parked(chart: Chart, log: Log, track: int) -> bool:
    """A vehicle that stood throughout the history, over 1.5 m from the centre of every lane that it may use."""
    if log.type[track] != AgentType.VEHICLE:
        return False
    history = np.flatnonzero(log.valid[track, : log.current_step + 1])
    positions = chart.frame.into(log.position[track, history])
    speed = np.linalg.norm(log.velocity[track, history], axis=1).mean()
    if speed > STANDING_MPS or np.linalg.norm(positions[:, :2] - positions[-1, :2], axis=1).max() > _STANDING_DRIFT_M:
        return False
    nodes = chart.nodes[chart.node_tree.query_ball_point(positions[-1, :2], 5.0)]
    nodes = nodes[~flagged(nodes, NodeFlag.WALK | NodeFlag.BIKE)]
    nodes = nodes[np.abs(positions[-1, 2] - nodes[:, Node.Z]) < 2 * LEVEL_M]
    offset = positions[-1, :2] - nodes[:, XY]
    along = np.clip(dot(offset, nodes[:, FORWARD]), 0, 2.0)
    gaps = np.linalg.norm(offset - along[:, None] * nodes[:, FORWARD], axis=1)
    return bool(gaps.min(initial=np.inf) > PARKED_OFFSET_M)


def _add_track(builder: StageBuilder, log: Log, track: int, agent: Agent) -> None:
    chart, now = builder.chart, log.current_step
    position = log.position[track, now].copy()
    position[:2] = position[:2] if agent.position is None else agent.position
    heading = float(log.heading[track, now] if agent.heading_deg is None else np.radians(agent.heading_deg))
    velocity = log.velocity[track, now]
    speed = float(np.linalg.norm(velocity))
    course = heading
    if agent.heading_deg is None and speed > STANDING_MPS and dot(velocity, direction(heading)) < 0:
        if agent.type == AgentType.PEDESTRIAN:  # a pedestrian's box says little about where they are going
            course += np.pi
        else:
            speed = -speed
    spot = np.zeros((1, len(Spot)))
    spot[0, :3] = chart.frame.into(position)
    lift_m = spot[0, Spot.Z] - chart.ground(spot[:, :2], spot[:, Spot.Z] - log.size[track, now, 2] / 2)[0]
    spot[0, Spot.Z] -= lift_m
    spot[0, Spot.HEADING] = chart.frame.side * course
    spot[0, Spot.SPEED] = speed if agent.speed_mps is None else agent.speed_mps
    if agent.goal.kind == GoalKind.MAP:
        unmoved = agent.position is None and agent.speed_mps is None
        if builder.scenario.goals == Goals.LOG:
            agent = replace(agent, goal=_logged_goal(log, track))
        elif unmoved and is_parked(chart, log, track):
            agent = replace(agent, goal=Goal(GoalKind.NONE))
    length, width = np.maximum(log.size[track, now, :2], 0.1)
    builder.add(
        agent,
        spot,
        Placing.EXACT,
        base={"length_m": Range(length, length), "width_m": Range(width, width)},
        role=Role(agent.name, agent.type, agent.controller, lift_m, track, heading),
        script=_script(chart, log, track, spot[0]) if builder.controller(agent) == Controller.LOG else None,
    )


def _logged_goal(log: Log, track: int) -> Goal:
    last = np.flatnonzero(log.valid[track])[-1]
    end = log.position[track, last, :2]
    if np.linalg.norm(end - log.position[track, log.current_step, :2]) < 2.0:
        return Goal(GoalKind.NONE)
    return Goal.at(end[0], end[1], stop=bool(np.linalg.norm(log.velocity[track, last]) < STANDING_MPS))


def _script(chart: Chart, log: Log, track: int, spot: np.ndarray) -> np.ndarray:
    """The track from now on, moved to start at `spot`. Gaps are bridged and the last pose is held, as WOSAC asks."""
    seen = np.flatnonzero(log.valid[track])
    columns = np.column_stack(
        [
            chart.frame.into(log.position[track, seen]),
            chart.frame.side * np.unwrap(log.heading[track, seen]),
            np.linalg.norm(log.velocity[track, seen], axis=1),
        ]
    )
    steps = np.arange(log.current_step, log.steps)
    script = np.column_stack([np.interp(steps, seen, column) for column in columns.T])
    script[:, :4] += spot[: Spot.HEADING + 1] - script[0, :4]
    script[steps > seen[-1], 4] = 0.0
    return script

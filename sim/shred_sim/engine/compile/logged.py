"""Slots for the tracks of a log. Only logged goals and the log controller read past the current step."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.compiled_scenario import Logged, ScenarioBuilder, identity_of
from shred_sim.engine.compile.graph import flagged
from shred_sim.engine.compile.history import History, fitted_ranges, mean_speed_mps, pause_chance, recent_motion
from shred_sim.engine.compile.placing import placed_pose
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.engine.scenario_tables import Placing, ScriptStep, SpawnPose
from shred_sim.engine.state import STANDING_MPS
from shred_sim.errors import InputError
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Agent, Controller, Goal, GoalKind, Goals, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import direction, dot
from shred_sim.scene.model import ROAD_USERS, AgentType, Log

PARKED_OFFSET_M = 1.5
_STANDING_DRIFT_M = 0.5


def logged_agents(scenario: Scenario, log: Log) -> dict[int, Agent]:
    """By track: those that are valid now, changed as the scenario's agents ask. A static one stays unless sent off."""
    edits = {agent.track: agent for agent in scenario.track_edits}
    present = {log.source_id[track]: int(track) for track in log.present}
    for track_id, agent in edits.items():
        if track_id not in present:
            raise InputError(f"agent '{agent.name}': the log has no track {track_id} at its current step")
    agents = {
        int(track): edits.get(log.source_id[track])
        or Agent(name=f"track {log.source_id[track]}", track=log.source_id[track])
        for track in log.present
    }
    for track in set(log.static).intersection(agents):
        agent = agents[track]
        if agent.controller == Controller.POLICY and agent.goal.kind == GoalKind.MAP and agent.speed_mps is None:
            agents[track] = replace(agent, controller=Controller.STILL)
    return {track: agent for track, agent in agents.items() if not agent.removed}


def logged_ego(log: Log, agents: dict[int, Agent], parked: Callable[[int], bool]) -> str | None:
    """The name of the recording vehicle, or else of the first that is not parked, among those left to the policy."""
    free = [track for track, agent in agents.items() if agent.controller == Controller.POLICY]
    if log.ego in free:
        return agents[log.ego].name
    cars = (track for track in free if log.type[track] == AgentType.VEHICLE and not parked(track))
    return next((agents[track].name for track in cars), None)


def add_tracks(builder: ScenarioBuilder, log: Log, agents: dict[int, Agent]) -> None:
    history = History(log)
    for track, agent in agents.items():
        kind = AgentType(log.type[track])
        if agent.type not in (kind, AgentType.VEHICLE):  # which is also what no type reads as
            builder.remarks.append(Remark(agent.name, "type", f"type has no effect: the log's is {kind.label}"))
        _add_track(builder, history, track, replace(agent, type=kind))


def moving_counts(compiled_map: CompiledMap, log: Log) -> list[int]:
    """By type, the road users that are not parked, whatever a scenario changes."""
    kinds = [log.type[track] for track in log.present if not is_parked(compiled_map, log, track)]
    return [kinds.count(kind) for kind in ROAD_USERS]


def is_parked(compiled_map: CompiledMap, log: Log, track: int) -> bool:
    """Static, or a vehicle that stood throughout the history over 1.5 m from the centre of every lane it may use."""
    if track in log.static:
        return True
    if log.type[track] != AgentType.VEHICLE:
        return False
    history = np.flatnonzero(log.valid[track, : log.current_step + 1])
    positions = compiled_map.frame.into(log.position[track, history])
    speed = mean_speed_mps(log, track)
    if speed > STANDING_MPS or np.linalg.norm(positions[:, :2] - positions[-1, :2], axis=1).max() > _STANDING_DRIFT_M:
        return False
    nodes = compiled_map.nodes[compiled_map.node_tree.query_ball_point(positions[-1, :2], 5.0)]
    nodes = nodes[~flagged(nodes, NodeFlag.WALK | NodeFlag.BIKE)]
    nodes = nodes[np.abs(positions[-1, 2] - nodes["z"]) < 2 * LEVEL_M]
    offset = positions[-1, :2] - nodes["xy"]
    along = np.clip(dot(offset, nodes["forward"]), 0, 2.0)
    gaps = np.linalg.norm(offset - along[:, None] * nodes["forward"], axis=1)
    return bool(gaps.min(initial=np.inf) > PARKED_OFFSET_M)


def _add_track(builder: ScenarioBuilder, history: History, track: int, agent: Agent) -> None:
    compiled_map, log, now = builder.map, history.log, history.log.current_step
    heading = float(log.heading[track, now] if agent.heading_deg is None else np.radians(agent.heading_deg))
    velocity = log.velocity[track, now]
    speed = float(np.linalg.norm(velocity))
    course = heading
    if agent.heading_deg is None and speed > STANDING_MPS and dot(velocity, direction(heading)) < 0:
        if agent.type == AgentType.PEDESTRIAN:  # a pedestrian's box says little about where they are going
            course += np.pi
        else:
            speed = -speed
    centre = compiled_map.frame.into(log.position[track, now])
    pose = SpawnPose.zeros(1)
    pose["xy"] = centre[:2]
    pose["z"] = compiled_map.ground(pose["xy"], centre[2:] - log.size[track, now, 2] / 2)
    lift_m = float(centre[2] - pose["z"][0])
    if agent.position is not None or agent.elevation_m is not None:
        where = agent.position or tuple(log.position[track, now, :2])
        moved, remarks = placed_pose(compiled_map, replace(agent, position=where, heading_deg=np.degrees(heading)))
        pose["xy"], pose["z"] = moved["xy"], moved["z"]
        builder.remarks += remarks
    pose["heading"][0] = compiled_map.frame.side * course
    pose["speed"][0] = speed if agent.speed_mps is None else agent.speed_mps
    unmoved = agent.position is None and agent.speed_mps is None
    if unmoved and builder.settings.manoeuvres and speed >= 0:
        _take_up(pose, compiled_map, history, track, agent)
        pose["pause_chance"] *= not _is_ruled_out("pause_chance", builder.scenario, agent)
    if agent.type == AgentType.OTHER and builder.drivers.traffic == Controller.MODEL:
        agent = replace(agent, goal=Goal(GoalKind.NONE))  # it has no lanes to find a route on
    if agent.goal.kind == GoalKind.MAP:
        if builder.scenario.goals == Goals.LOG:
            agent = replace(agent, goal=logged_goal(log, track))
        elif unmoved and is_parked(compiled_map, log, track):
            agent = replace(agent, goal=Goal(GoalKind.NONE))
            pose["pull_out_chance"] = history.pull_out_chance(compiled_map, track, pose[0])
    length, width = np.maximum(log.size[track, now, :2], 0.1)
    fitted = fitted_ranges(compiled_map, builder.settings, log, track, pose[0]) if agent.speed_mps is None else {}
    if _is_ruled_out("rule_breaking", builder.scenario, agent):
        fitted = {name: values for name, values in fitted.items() if name != "rolling_stop_mps"}
    builder.add(
        agent,
        pose,
        Placing.EXACT,
        fixed={"length_m": Range(length, length), "width_m": Range(width, width)},
        fitted=fitted,
        logged=Logged(track, heading, lift_m),
        script=_script(compiled_map, log, track, pose[0])
        if Controller.LOG in (agent.controller, builder.drivers.traffic)
        else None,
    )


def _is_ruled_out(chance: str, scenario: Scenario, agent: Agent) -> bool:
    """Whether the author has set it to 0, which also holds for what the history suggests."""
    authored = {**scenario.ranges.get(agent.type, {}), **agent.implied_ranges, **agent.ranges}
    return authored.get(chance) == Range(0, 0)


def _take_up(pose: np.ndarray, compiled_map: CompiledMap, history: History, track: int, agent: Agent) -> None:
    motion = recent_motion(history.log, track)
    pose["from_history"], pose["accel"], pose["has_stood"] = True, motion.accel_mps2, motion.has_stood
    pose["curvature"] = compiled_map.frame.side * motion.curvature * (agent.heading_deg is None)
    pose["pause_chance"] = pause_chance(history.log, track, motion) * (agent.goal.kind == GoalKind.MAP)
    if track in history.parties:
        pose["party"] = identity_of("party", history.log.source_id[history.parties[track]])


def logged_goal(log: Log, track: int) -> Goal:
    last = np.flatnonzero(log.valid[track])[-1]
    end = log.position[track, last, :2]
    if np.linalg.norm(end - log.position[track, log.current_step, :2]) < 2.0:
        return Goal(GoalKind.NONE)
    return Goal.at(end[0], end[1], stop=bool(np.linalg.norm(log.velocity[track, last]) < STANDING_MPS))


def _script(compiled_map: CompiledMap, log: Log, track: int, pose: np.ndarray) -> np.ndarray:
    """The track from now on, moved to start at `pose`. Gaps are bridged and the last pose is held, as WOSAC asks."""
    seen = np.flatnonzero(log.valid[track])
    steps, poses = np.arange(log.current_step, log.steps), compiled_map.frame.into(log.position[track, seen])

    def from_start(values: np.ndarray, start: np.ndarray) -> np.ndarray:
        bridged = np.interp(steps, seen, values)
        return np.asarray(bridged - bridged[0] + start)

    script = ScriptStep.zeros(len(steps))
    script["xy"] = np.column_stack([from_start(poses[:, axis], pose["xy"][axis]) for axis in range(2)])
    script["z"] = from_start(poses[:, 2], pose["z"])
    script["heading"] = from_start(compiled_map.frame.side * np.unwrap(log.heading[track, seen]), pose["heading"])
    script["speed"] = np.interp(steps, seen, np.linalg.norm(log.velocity[track, seen], axis=1), right=0.0)
    return script

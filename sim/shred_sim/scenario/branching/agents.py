"""Those who are there at a moment of a rollout, as agents that start so."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from shred_sim.engine.compile.logged import logged_goal
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.branching.progress import Past, with_progress
from shred_sim.scenario.model import Agent, Controller, Goal, GoalKind, Goals, Member, Region, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import wrap
from shred_sim.scene.lane_index import lane_index
from shred_sim.scene.model import AgentType, Scene

_SHARED = ("type", "preset", "controller", "goal", "style", "ranges")
_POSE = ("position", "heading_deg", "speed_mps", "elevation_m")
_OF_THE_START = ("start_speed_mps", "truck_share", "truck_length_m", "truck_width_m")
_STILL_M, _STILL_MPS, _PARKED_M = 0.005, 0.005, 2.0
_OF_THE_TRAFFIC = (Controller.POLICY, Controller.IDM, Controller.MODEL)
_LEVELS_WITHIN_M, _CENTRE_HEIGHT_M = 10.0, 0.8


def agents_at(scenario: Scenario, scene: Scene, r: Rollouts, rollout: int, step: int) -> dict[int, Agent]:
    """By row. A logged one stays a change to its track, and needs no entry if it is as the log has it."""
    members, agents = {member.name: member for member in scenario.members}, {}
    taken = set(members) | {flow.name for flow in r.flows}
    for row in np.flatnonzero(r.valid[rollout, :, step] | (r.track >= 0)).tolist():
        member, past = members.get(r.group[row]), Past(r, rollout, row, step)
        track = r.source_id[row] if r.track[row] >= 0 else None
        name = r.group[row] if isinstance(member, Agent) or track else r.source_id[row]
        while name in taken and not isinstance(member, Agent):
            name += "'"
        taken.add(name)
        if not r.valid[rollout, row, step]:
            agents[row] = Agent(name=name, track=track, removed=True)
        elif (agent := _agent(scenario, scene, past, member, name, track)) != Agent(name=name, track=track or ""):
            agents[row] = agent
    return agents


def _agent(scenario: Scenario, scene: Scene, past: Past, member: Member | None, name: str, track: str | None) -> Agent:
    r, row = past.rollouts, past.row
    keys = (
        {key: getattr(member, key) for key in _SHARED} if member else {} if track else {"type": AgentType(r.type[row])}
    )
    agent = Agent(name=name, track=track, position=None if track else (0.0, 0.0), **keys)
    agent = replace(agent, actions=member.actions) if isinstance(member, Agent | Region) else agent
    if agent.controller == Controller.LOG:
        agent = replace(agent, controller=Controller.POLICY)
    if track and scene.log and scenario.goals == Goals.LOG and agent.goal.kind == GoalKind.MAP:
        agent = replace(agent, goal=logged_goal(scene.log, int(r.track[row])))
    moved_m = float(np.linalg.norm(past.xy - past.xy[0], axis=1)[: past.now + 1].max())
    at_rest = moved_m < _STILL_M and abs(past.speed[past.now] - past.speed[0]) < _STILL_MPS
    if at_rest and (track or isinstance(member, Agent)):
        pose: dict[str, Any] = {key: getattr(member, key, None) for key in _POSE}
        agent = replace(agent, **pose)
    else:
        agent = _posed(scenario, scene, past, agent, waits=at_rest and agent.controller == Controller.CONSTANT_VELOCITY)
        was_parked = track and not r.has_goal[past.rollout, row] and r.controller[row] in _OF_THE_TRAFFIC
        agent = replace(agent, goal=Goal(GoalKind.NONE)) if was_parked and moved_m < _PARKED_M else agent
    if not track or agent.ranges.keys() & {"length_m", "width_m"}:
        length_m, width_m = (round(float(size[past.rollout, row]), 2) for size in (r.length, r.width))
        sizes = {"length_m": Range(length_m, length_m), "width_m": Range(width_m, width_m)}
        kept = {key: ends for key, ends in agent.ranges.items() if agent.speed_mps is None or key not in _OF_THE_START}
        agent = replace(agent, ranges=kept | sizes)
    agent = with_progress(agent, past)
    return replace(agent, goal=_goal_left(agent.goal, past.events_since_goal))


def _posed(scenario: Scenario, scene: Scene, past: Past, agent: Agent, waits: bool) -> Agent:
    """One who `waits` for its trigger keeps the speed with which it is to set off. One who is backing up stands."""
    x, y, z = past.rollouts.position[past.rollout, past.row, past.step].tolist()
    heading = float(wrap(past.rollouts.heading[past.rollout, past.row, past.step]))
    lanes, around = lane_index(scene.map.lanes), shapely.Point(x, y).buffer(_LEVELS_WITHIN_M, quad_segs=2)
    heights = lanes.heights_at(lanes.meeting(around, None), around)
    ranges = dict(agent.ranges)
    if not waits and "trigger_m" in {**scenario.ranges.get(agent.type, {}), **ranges}:
        ranges["trigger_m"] = Range(0, 0)
    return replace(
        agent,
        position=(round(x, 2), round(y, 2)),
        heading_deg=round(float(np.degrees(heading)), 1),
        speed_mps=None if waits else round(max(float(past.speed[past.now]), 0.0), 2),
        elevation_m=round(z - _CENTRE_HEIGHT_M, 1) if len(heights) and np.ptp(heights) > LEVEL_M else None,
        ranges=ranges,
    )


def _goal_left(goal: Goal, events: np.ndarray) -> Goal:
    if not goal.is_authored:
        return goal
    if (events & Event.AUTHORED_GOAL).any():
        return Goal(GoalKind.NONE if goal.stop else GoalKind.MAP)
    if goal.kind != GoalKind.WAYPOINTS or (events & Event.UNREACHABLE).any():
        return goal
    return replace(goal, points=goal.points[min(int(np.count_nonzero(events & Event.GOAL)), len(goal.points) - 1) :])


def with_known_names(
    scenario: Scenario, agents: dict[int, Agent], r: Rollouts, rollout: int, step: int
) -> tuple[Agent, ...]:
    """An action that watched a region watches its nearest agent. One whose agent has left goes, and those after it."""
    there, xy = np.flatnonzero(r.valid[rollout, :, step]).tolist(), r.position[rollout, :, step, :2]
    flows, regions = {flow.name for flow in scenario.flows}, {region.name for region in scenario.regions}

    def watching(action: Action, row: int) -> Action | None:
        for name in set(action.others()) - flows:
            others = [k for k in there if name in (r.group[k], r.source_id[k]) and k != row]
            if not others and name != r.group[row]:
                return None
            if name in regions:
                new = agents[min(others or [row], key=lambda k: np.linalg.norm(xy[k] - xy[row]))].name
                renamed = action.renamed(name, new)
                when = replace(renamed.when, enters=action.when.enters) if renamed.when and action.when else None
                action = replace(renamed, when=when, goal=action.goal)
        return action

    found = []
    for row, agent in agents.items():
        actions = [watching(action, row) for action in agent.actions]
        found.append(replace(agent, actions=tuple(filter(None, actions[: [*actions, None].index(None)]))))
    return (*found, *(agent for agent in scenario.track_edits if agent.removed))

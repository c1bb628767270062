"""Scenarios that start at a later moment: of the log, or of one rollout."""

from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.actions.references import actions_of
from shred_sim.scenario.branching.agents import agents_at, with_known_names
from shred_sim.scenario.branching.lights import signals_at
from shred_sim.scenario.model import Agent, Flow, GoalKind, Goals, Region, Scenario, Start
from shred_sim.scenario.overlay import as_played, edited_scene
from shred_sim.scene.model import DT_S, ROAD_USERS, Scene

Actor = TypeVar("Actor", Agent, Region)


def branch_log(scenario: Scenario, scene: Scene, log_time_s: float) -> Scenario:
    """Changes to the tracks that are not there at that time go, and so do the poses given to the others.

    An action that names such a track goes too, with those after it.
    """
    moved = replace(scenario, start=Start.LOG, log_time_s=log_time_s)
    log = edited_scene(scene, moved).log
    assert log is not None
    if scenario.starts_from(has_log=True) == Start.SPAWN:
        return replace(moved, traffic=None)
    there = {log.source_id[track] for track in log.present}
    agents = [
        agent if agent.track is None else replace(agent, position=None, heading_deg=None, speed_mps=None)
        for agent in scenario.agents
        if agent.track is None or agent.track in there
    ]
    ego = scenario.ego if scenario.ego in [member.name for member in (*agents, *scenario.regions)] else None
    kept = {member.name for member in (*agents, *scenario.regions, *scenario.flows)} | there
    gone = {*log.source_id, *(agent.name for agent in scenario.agents)} - kept
    return replace(
        moved,
        agents=tuple(_until_named(agent, gone) for agent in agents),
        regions=tuple(_until_named(region, gone) for region in scenario.regions),
        ego=ego,
    )


def dropped_between(before: Scenario, after: Scenario) -> str:
    """What `branch_log` took out, in words; empty if nothing."""
    counts = {
        "track change": len(before.agents) - len(after.agents),
        "action": len(list(actions_of(before))) - len(list(actions_of(after))),
    }
    listed = " and ".join(f"{count} {what}{'s' * (count > 1)}" for what, count in counts.items() if count)
    return listed and f"Dropped {listed} for needing an agent who is not there then."


def _until_named(actor: Actor, gone: set[str]) -> Actor:
    return replace(actor, actions=tuple(takewhile(lambda action: gone.isdisjoint(action.others()), actor.actions)))


def branch_rollout(scenario: Scenario, scene: Scene, rollouts: Rollouts, rollout: int, step: int) -> Scenario:
    """Everyone who is there becomes an agent, the flows go on, and parameters take the values that it drew."""
    r = rollouts
    if not 0 <= rollout < len(r.valid):
        raise InputError(f"there is no rollout {rollout}; they are numbered 0 to {len(r.valid) - 1}")
    if not 0 <= step <= r.steps:
        raise InputError(f"time_s must lie between 0 and the rollouts' end, {r.steps * DT_S:g} s")
    played = replace(as_played(scenario, r, rollout), parameters={})
    scene = edited_scene(scene, played)
    by_row = agents_at(played, scene, r, rollout, step)
    flows = (*played.flows, *_inflow(played, r))
    agents = with_known_names(played, by_row, r, rollout, step)
    egos = (agent.name for row, agent in by_row.items() if r.group[row] == played.ego and agent.can_be_ego)
    signals, signal_time_s = signals_at(played, scene, r, rollout, step)
    return replace(
        played,
        name=f"{scenario.title}, from {step * DT_S:.1f} s",
        start=Start(r.start),
        goals=Goals.MAP,
        ego=next(egos, None),
        traffic=None if r.start == Start.LOG or agents or flows else (0, 0, 0),
        keep_populated=False,
        regions=_as_areas(played, agents, flows),
        agents=agents,
        flows=flows,
        signals=signals,
        signal_time_s=signal_time_s,
        file=None,
    )


def _inflow(scenario: Scenario, r: Rollouts) -> list[Flow]:
    """Those of `keep_populated`, which would also spawn its traffic again."""
    authored = {flow.name for flow in scenario.flows}
    return [
        Flow(name=flow.name, type=kind, origin=flow.origin, per_hour=round(flow.per_hour, 1))
        for flow in r.flows
        for kind in ROAD_USERS
        if flow.name not in authored and flow.name.startswith(kind.label)
    ]


def _as_areas(scenario: Scenario, agents: tuple[Agent, ...], flows: tuple[Flow, ...]) -> tuple[Region, ...]:
    """The regions that goals and triggers still name, with nobody spawned in them."""
    named = {member.goal.region for member in (*agents, *flows) if member.goal.kind == GoalKind.REGION}
    named |= {name for agent in agents for action in agent.actions for name in action.areas()}
    return tuple(
        Region(name=r.name, type=r.type, area=r.area, count=(0, 0)) for r in scenario.regions if r.name in named
    )

"""How often an authored point goal is reached: python benchmarks/goals.py SCENES... [--policy FILE]

Each spawned agent gets a random place on the lanes or footways as its goal, 30 to 80 m away (pedestrians 10 to
25 m). A goal counts if the shortest way to it on the lanes is at most 110 m. Every pedestrian's goal counts.
"""

import argparse
from dataclasses import replace

import numpy as np

from shred_learn.evaluation.intervals import mean
from shred_learn.rollout.fanout import episode, fan_out, play
from shred_learn.rollout.policy_handle import open_policy
from shred_sim.engine.compile.compiled_map import CompiledMap, compile_map
from shred_sim.engine.compile.graph import cost_to_reach
from shred_sim.engine.compile.spawn_poses import usable
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Agent, Goal, Scenario, Start
from shred_sim.scenario.sources import scenarios_in
from shred_sim.scene.formats import read_scene
from shred_sim.scene.geometry import direction, dot
from shred_sim.scene.model import ROAD_USERS, AgentType

SECONDS, ROLLOUTS, STARTS = 25.0, 4, 12
DISTANCE_M = {AgentType.VEHICLE: (30, 80), AgentType.PEDESTRIAN: (10, 25), AgentType.CYCLIST: (30, 80)}
WAY_M = {AgentType.VEHICLE: 110, AgentType.PEDESTRIAN: np.inf, AgentType.CYCLIST: 110}


def way_m(compiled_map: CompiledMap, agent: Agent) -> float:
    """The length of the shortest way to the goal, changing lane where that is allowed."""
    nodes, open_to = compiled_map.nodes, usable(compiled_map, agent.type)
    links = np.column_stack([nodes["successors"], nodes["beside"]])
    start, branch = np.nonzero((links >= 0) & open_to[:, None])
    end = links[start, branch]
    metres = np.linalg.norm(nodes["xy"][end] - nodes["xy"][start], axis=1) + 1e-3
    here, there = (
        np.where(open_to, np.linalg.norm(nodes["xy"] - compiled_map.frame.into(np.array(point)), axis=1), np.inf)
        for point in (agent.position, agent.goal.points[0])
    )
    facing = dot(nodes["forward"], direction(compiled_map.frame.side * np.radians(agent.heading_deg or 0.0)))
    goals = np.flatnonzero(there < there.min() + 0.1)
    return float(cost_to_reach(len(nodes), start, end, metres, goals)[(here - 5 * facing).argmin()])


def authored(scenario: Scenario, start: Rollouts, places: Rollouts, rng: np.random.Generator) -> Scenario:
    """The start, agent by agent, with goals taken from where others of the type were spawned."""
    agents = []
    for k in np.flatnonzero(start.valid[0, :, 0]):
        kind, (x, y) = AgentType(start.type[k]), start.position[0, k, 0, :2].tolist()
        poses = places.position[:, :, 0, :2][places.valid[:, :, 0] & (places.type == kind)]
        distance = np.hypot(*(poses - (x, y)).T)
        poses = poses[(distance >= DISTANCE_M[kind][0]) & (distance <= DISTANCE_M[kind][1])]
        goal = Goal.at(*rng.choice(poses).tolist()) if len(poses) else Goal()
        heading, speed = float(np.degrees(start.heading[0, k, 0])), float(start.speed[0, k, 0])
        agents.append(Agent(name=str(k), type=kind, position=(x, y), heading_deg=heading, speed_mps=speed, goal=goal))
    return replace(scenario, agents=tuple(agents))


def _share(goals: np.ndarray) -> str:
    found = mean(goals)
    return (
        f"{found.value:.1%} ({found.low:.1%} to {found.high:.1%}) for {found.count} goals"
        if found and found.count > 1
        else "no goals"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+")
    parser.add_argument("--policy")
    given = parser.parse_args()
    handle, rng = open_policy(given.policy), np.random.default_rng(0)
    reached: dict[AgentType, list[tuple[float, float]]] = {kind: [] for kind in ROAD_USERS}
    for listed in scenarios_in(given.scenes):
        scenario, scene = replace(listed, start=Start.SPAWN), read_scene(listed.map)
        compiled_map = compile_map(scene)
        places = fan_out(scenario, handle, rollouts=64, seconds=0.1, vary_start=True, scene=scene)
        for seed in range(STARTS):
            case = authored(scenario, play(scenario, handle, [episode(seed)], 0, scene), places, rng)
            r = fan_out(case, handle, rollouts=ROLLOUTS, seconds=SECONDS, scene=scene)
            for k, agent in enumerate(case.agents):
                if agent.goal.points and (way := way_m(compiled_map, agent)) <= WAY_M[agent.type]:
                    reached[agent.type].append((way, (r.events[:, k] & Event.AUTHORED_GOAL).any(axis=1).mean()))
    for kind, goals in reached.items():
        ways, shares = np.reshape(goals, (-1, 2)).T
        direct = shares[ways <= DISTANCE_M[kind][1]]
        print(f"{kind.label}: {_share(shares)}; by a way of at most {DISTANCE_M[kind][1]} m, {_share(direct)}")


if __name__ == "__main__":
    main()

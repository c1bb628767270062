"""Time and memory for ten times the worlds, the agents in a world, or the map: `python benchmarks/scaling.py`."""

import time
from dataclasses import replace

import numpy as np

from shred_learn.speed import simulator_speed, spawned_simulator
from shred_sim.engine import runtime
from shred_sim.engine.environment import Environment
from shred_sim.engine.settings import SimSettings
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import Lane, RoadMap, Scene


def tiled(scene: Scene, columns: int, rows: int) -> Scene:
    """Copies of a map's lanes, edges and crosswalks, side by side."""
    road, pitch = scene.map, np.ptp(scene.map.bounds, axis=0) + 20
    shifts = [np.array([x * pitch[0], y * pitch[1], 0]) for x in range(columns) for y in range(rows)]
    lanes: list[Lane] = []
    for shift in shifts:
        first = len(lanes)
        for lane in road.lanes:
            successors, left, right = (
                tuple(first + j for j in links) for links in (lane.successors, lane.left, lane.right)
            )
            lanes.append(replace(lane, points=lane.points + shift, successors=successors, left=left, right=right))
    edges, crosswalks = (
        tuple(line + shift for shift in shifts for line in lines) for lines in (road.road_edges, road.crosswalks)
    )
    return Scene("tiled", RoadMap(tuple(lanes), edges, crosswalks=crosswalks))


def megabytes(env: Environment) -> float:
    return env.nbytes / 2**20


def main() -> None:
    runtime.start("cpu", 1)
    one = read_scene("builtin:boulevard")
    small, large, few, many = tiled(one, 1, 1), tiled(one, 2, 5), (32, 13, 7), (320, 130, 70)
    cases = {
        "16 worlds of 52 agents": (small, 16, few),
        "10× worlds": (small, 160, few),
        "10× map area": (large, 16, few),
        "10× agents, on 10× the area": (large, 16, many),
        "10× agents, on the same map": (small, 16, many),
    }
    spawned_simulator([small], SimSettings(), 1)  # compiles
    sims, setup = {}, {}
    for name, (scene, worlds, traffic) in cases.items():
        started = time.perf_counter()
        sims[name] = spawned_simulator([scene], SimSettings(), worlds, traffic)
        setup[name] = time.perf_counter() - started
    rounds = [[simulator_speed(sim, 0.5) for sim in sims.values()] for _ in range(5)]
    step_s = np.median([[speed.live_agents / speed.agent_steps_per_cpu_s for speed in row] for row in rounds], axis=0)
    base = next(iter(sims))
    for k, (name, sim) in enumerate(sims.items()):
        print(
            f"{name:30}{rounds[-1][k].live_agents:6.0f} live  step {1000 * step_s[k]:5.2f} ms "
            f"({step_s[k] / step_s[0]:4.1f}×)  "
            f"tensors {megabytes(sim):5.1f} MB ({megabytes(sim) / megabytes(sims[base]):4.1f}×)  set-up "
            f"{setup[name]:.1f} s ({setup[name] / setup[base]:.1f}×)"
        )


if __name__ == "__main__":
    main()

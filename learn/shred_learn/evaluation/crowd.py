"""Whether pedestrians form groups as they get denser (SHRED section 4.3). docs/evaluation.md defines the figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from shred_learn.evaluation.drive import Replay, start_seeds
from shred_learn.evaluation.intervals import Estimate, mean
from shred_learn.rollout.fanout import episode, play, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.preparing import kept_map
from shred_sim.batch import Batch
from shred_sim.engine.compile import graph
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.errors import InputError
from shred_sim.scenario.model import MAX_AGENTS, Goals, Scenario, Start
from shred_sim.scenario.overlay import scene_of
from shred_sim.scene.geometry import dot, unit
from shred_sim.scene.model import DT_S

DENSITIES = (0.01, 0.02, 0.05, 0.1, 0.2)  # people per m² of footway
FOOTWAY_WIDTH_M = 3.2
MOVING_MPS, LINK_M, LINK_DEG, LINK_MPS, LINK_S, NEAR_M = 0.5, 2.0, 30.0, 0.5, 1.0, 3.0
SETTLING_SHARE = 0.25  # of each rollout, not measured
FIGURES = ("in_group_fraction", "local_alignment", "mean_group_size")


@dataclass(frozen=True)
class CrowdRow:
    density: float  # as asked for
    placed_density: float
    pedestrians: float  # placed, per rollout
    figures: dict[str, dict[str, Estimate | None]]  # by crowd: played, overlaid and stationary
    least_grouped: tuple[str, int]  # the scene and seed of the rollout with the lowest in-group fraction
    replay: str  # the command that plays it
    warnings: list[str]


def group_figures(xy: np.ndarray) -> tuple[float, float, float]:
    """For positions (people, steps, 2), averaged over every fifth frame that has a second of history."""
    velocity = np.diff(xy, axis=1) / DT_S
    xy, speed, heading = xy[:, 1:], np.linalg.norm(velocity, axis=-1), unit(velocity)
    people, held, frames = len(xy), round(LINK_S / DT_S), []
    for t in range(held - 1, xy.shape[1], 5):
        a, b = cKDTree(xy[:, t]).query_pairs(NEAR_M, output_type="ndarray").T
        span = slice(t + 1 - held, t + 1)
        cosine, moving = (
            dot(heading[a, span], heading[b, span]),
            np.minimum(speed[a, span], speed[b, span]) > MOVING_MPS,
        )
        alike = (np.linalg.norm(xy[a, span] - xy[b, span], axis=-1) <= LINK_M) & (
            np.abs(speed[a, span] - speed[b, span]) <= LINK_MPS
        )
        linked = (moving & alike & (cosine >= np.cos(np.radians(LINK_DEG)))).all(axis=1)
        groups, member = connected_components(
            coo_array((np.ones(linked.sum()), (a[linked], b[linked])), (people, people)), False
        )
        movers = np.concatenate([a[moving[:, -1]], b[moving[:, -1]]])
        company = np.bincount(movers, minlength=people)
        sums = np.bincount(movers, np.tile(cosine[moving[:, -1], -1], 2), people)
        alignment = (sums[company > 0] / company[company > 0]).mean() if len(movers) else 0.0
        frames.append(((np.bincount(member)[member] > 1).mean(), alignment, people / groups))
    fraction, aligned, size = np.mean(frames, axis=0).tolist()
    return fraction, aligned, size


def footway_area_m2(compiled_map: CompiledMap) -> float:
    start, _, metres = graph.steps(compiled_map.nodes)
    once = np.unique(start, return_index=True)[1]
    return (
        float(metres[once][compiled_map.walking[start[once]]].sum()) / 2 * FOOTWAY_WIDTH_M
    )  # each link runs both ways


@dataclass(frozen=True)
class _Crowd:
    """One rollout."""

    scenario: Scenario  # plays it again
    density: float  # as asked for
    placed_density: float
    pedestrians: int
    figures: dict[str, tuple[float, float, float]]
    warnings: list[str]


def crowd_test(
    scenarios: Sequence[Scenario],
    handle: PolicyHandle,
    densities: Sequence[float],
    rollouts: int,
    seconds: float,
    batch: Batch,
    replay: Replay,
) -> list[CrowdRow]:
    """Pedestrians alone, spawned over the whole map. An overlaid crowd takes an equal part from each rollout."""
    work = partial(_crowds, handle, max(densities), rollouts, seconds)
    by_scene = batch.each_in_parts(scenarios, densities, work, Scenario.describe)
    crowds = [crowd for of_scene in by_scene for at_density in of_scene for crowd in at_density]
    return [_row([crowd for crowd in crowds if crowd.density == density], seconds, replay) for density in densities]


def _crowds(
    handle: PolicyHandle, densest: float, rollouts: int, seconds: float, scenario: Scenario, density: float
) -> list[_Crowd]:
    scene = scene_of(scenario)
    area = footway_area_m2(kept_map(scene))
    if not area or densest * area > MAX_AGENTS:
        cause = f"needs over {MAX_AGENTS} pedestrians at density {densest:g}" if area else "has no footways"
        raise InputError(f"{scenario.map}: the map {cause}")
    seeds, found = start_seeds(scenario, rollouts), []
    crowd = replace(scenario, start=Start.SPAWN, goals=Goals.MAP, ego=None, regions=(), agents=(), flows=())
    crowd = replace(crowd, keep_populated=False, traffic=(0, max(2, round(density * area)), 0))
    r = play(crowd, handle, [episode(seed) for seed in seeds], steps_in(seconds), scene)
    xy, placed = r.position[:, :, round(SETTLING_SHARE * r.steps) :, :2], r.valid[:, :, 0]
    warnings = [f"{scenario.describe()}: {remark}" for remark in r.remarks]
    slots = np.arange(len(r.type))
    for k, seed in enumerate(seeds):
        donor, own = (slots + k) % rollouts, xy[k, placed[k]]
        people = {
            "played": own,
            "overlaid": xy[donor, slots][placed[donor, slots]],
            "stationary": np.repeat(own[:, :1], 12, axis=1),
        }
        figures = {name: group_figures(positions) for name, positions in people.items()}
        found.append(_Crowd(replace(crowd, seed=seed), density, len(own) / area, len(own), figures, warnings))
    return found


def _row(crowds: list[_Crowd], seconds: float, replay: Replay) -> CrowdRow:
    figures = {
        kind: {name: mean([crowd.figures[kind][k] for crowd in crowds]) for k, name in enumerate(FIGURES)}
        for kind in crowds[0].figures
    }
    least = min(crowds, key=lambda crowd: crowd.figures["played"][0]).scenario
    return CrowdRow(
        crowds[0].density,
        float(np.mean([crowd.placed_density for crowd in crowds])),
        float(np.mean([crowd.pedestrians for crowd in crowds])),
        figures,
        (least.describe(), least.seed),
        replay(least, seconds),
        list(dict.fromkeys(line for crowd in crowds for line in crowd.warnings)),
    )

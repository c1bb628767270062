"""Plays interPlan-style cases and sums up their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from shred_learn.evaluation.interplan.cases import FAMILIES, SECONDS, Case, generate
from shred_learn.evaluation.interplan.corridors import Corridor, find_corridors
from shred_learn.evaluation.interplan.score import Drive, Score, score_drive
from shred_learn.evaluation.intervals import Estimate, mean
from shred_learn.rollout.fanout import episode, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.preparing import kept_map
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.batch import Batch
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Goals
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.formats import SceneRef
from shred_sim.scene.formats.kept import kept_scene

_WORLDS_AT_ONCE = 80


@dataclass(frozen=True)
class CaseResult:
    name: str
    family: str
    temperament: str
    map: str
    seed: int
    score: float  # 0 to 100; the mean, if the case was played several times
    best: float
    worst_rollout: int
    multipliers: dict[str, float]  # of that rollout, as are the parts
    parts: dict[str, float]


@dataclass(frozen=True)
class PlanningReport:
    benchmark: str
    policy: str
    score: float
    interval: Estimate | None
    families: dict[str, Estimate | None]
    solved: int  # cases in which some rollout had every multiplier at 1
    cases: list[CaseResult]  # the worst first


def make_cases(maps: Sequence[SceneRef], size: int = 80, seed: int = 0, batch: Batch | None = None) -> list[Case]:
    by_map = batch.each(maps, _roads_of) if batch else map(_roads_of, maps)
    return generate([road for roads in by_map for road in roads], size, seed)


def _roads_of(ref: SceneRef) -> list[tuple[SceneRef, Corridor]]:
    return [(ref, corridor) for corridor in find_corridors(kept_map(kept_scene(ref)))]


def drive_of(case: Case, r: Rollouts, k: int) -> Drive:
    """Rollout k, until the ego has covered the reference route or left the map."""
    over = (case.corridor.locate(r.position[k, 0, :, :2])[0] >= case.start_m + case.reference_m) | ~r.valid[k, 0]
    steps = slice(int(over.argmax()) + 1 if over.any() else None)
    return Drive(
        r.type,
        r.length[k],
        r.width[k],
        r.position[k, :, steps, :2],
        r.heading[k, :, steps],
        r.speed[k, :, steps],
        r.valid[k, :, steps],
    )


def chunks_of(cases: Sequence[Case], repeats: int = 1) -> list[Sequence[Case]]:
    """Each is played as one batch, whatever its maps. The fixed set, played once, is a single one."""
    at_once = max(1, _WORLDS_AT_ONCE // repeats)
    return [cases[first : first + at_once] for first in range(0, len(cases), at_once)]


def planning_test(
    cases: Sequence[Case], handle: PolicyHandle, repeats: int = 1, batch: Batch | None = None
) -> PlanningReport:
    """`batch` advances after each chunk."""
    by_chunk = (batch or Batch()).map(chunks_of(cases, repeats), partial(_scores, handle, repeats))
    by_case = [scores for of_chunk in by_chunk for scores in of_chunk]
    solved = sum(any(min(score.multipliers.values()) == 1 for score in scores) for scores in by_case)
    results = [_result(case, scores) for case, scores in zip(cases, by_case, strict=True)]
    results.sort(key=lambda result: (result.score, result.name))
    by_family = {family: [r.score for r in results if r.family == family] for family in FAMILIES}
    families = {family: mean(totals) for family, totals in by_family.items() if totals}
    every = [result.score for result in results]
    return PlanningReport(
        "interPlan-style", handle.label, float(np.mean(every)), mean(every), families, solved, results
    )


def _scores(handle: PolicyHandle, repeats: int, cases: Sequence[Case]) -> list[list[Score]]:
    """By case and rollout."""
    scenarios = [case.scenario for case in cases]
    episodes = [episode(s.seed, k, scenario=number) for number, s in enumerate(scenarios) for k in range(repeats)]
    runner = RolloutRunner(scenarios, handle, episodes, steps_in(SECONDS))
    runner.play()
    edges, scores = {scene: RoadEdges(scene.map.road_edges) for scene in dict.fromkeys(runner.scenes)}, []
    for number, (case, scene) in enumerate(zip(cases, runner.scenes, strict=True)):
        # Straight from the recorder: adding each case's YAML would take longer than playing it.
        r = runner.recorder.rollouts(number, scene, policy=handle.label, seed=case.scenario.seed, goals=Goals.MAP)
        ground_m = [heights.mean() for heights in r.position[:, 0, :, 2]]
        scores.append([score_drive(case, drive_of(case, r, k), edges[scene], ground_m[k]) for k in range(repeats)])
    return scores


def _result(case: Case, scores: list[Score]) -> CaseResult:
    totals, scenario = [100 * score.total for score in scores], case.scenario
    worst = int(np.argmin(totals))
    return CaseResult(
        case.name,
        case.family,
        case.temperament,
        str(scenario.map),
        scenario.seed,
        float(np.mean(totals)),
        max(totals),
        worst,
        scores[worst].multipliers,
        scores[worst].parts,
    )

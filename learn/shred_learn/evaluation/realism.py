"""Realism over a set of logged scenes: where the rollouts come from, and the scores averaged."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from shred_learn.evaluation.intervals import Estimate, mean
from shred_learn.evaluation.wosac.editions import UNCHECKED
from shred_learn.evaluation.wosac.score import FUTURE, ROLLOUTS, Figures, SceneScore, score_scene
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import DEFAULT_SECONDS, Controller, Goals, Scenario, Start
from shred_sim.scenario.overlay import scene_of
from shred_sim.scene.model import Scene

if TYPE_CHECKING:
    from shred_learn.rollout.policy_handle import PolicyHandle

_MOVING_MPS, _SAME_PLACE_M = 2.0, 0.2


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    scene: Scene
    poses: np.ndarray  # as `score_scene` takes them
    warnings: Sequence[str] = ()
    sees_future: bool = False
    closed_loop: bool = True  # False where that is not known


@dataclass(frozen=True)
class SceneResult:
    file: str
    scenario_id: str
    seed: int
    rollouts: int
    score: SceneScore | None  # None: the scene has no logged future
    warnings: Sequence[str]


@dataclass(frozen=True)
class RealismReport:
    means: Figures  # over the scenes that allow the metric, or over all if none does
    intervals: dict[str, Estimate | None]
    by_type: dict[str, Figures]
    scenes: list[SceneResult]  # the worst first
    notes: list[str]


def why_incomparable(scene: Scene, r: Rollouts) -> str:
    """Empty if the rollouts start where the log is. One agent, or a minority of those who move, may have been moved."""
    log, logged = scene.log, r.track >= 0
    if log is None or not np.array_equal(r.track[logged], log.present):
        return "realism needs a log start with every logged agent in it"
    now = log.present, log.current_step
    moving = np.linalg.norm(log.velocity[now], axis=1) > _MOVING_MPS
    elsewhere = np.linalg.norm(r.position[:, logged, 0, :2] - log.position[now][:, :2], axis=2) > _SAME_PLACE_M
    if (elsewhere & r.valid[:, logged, 0] & moving).sum(axis=1).max() > max(1, moving.sum() / 2):
        return "realism needs the log's own start, but most who move start elsewhere, as in a branch from a rollout"
    return ""


def logged_poses(scene: Scene, r: Rollouts) -> np.ndarray:
    """The futures of the log's own tracks."""
    if cause := why_incomparable(scene, r):
        raise InputError(cause)
    return np.concatenate([r.position, r.heading[..., None]], axis=-1)[:, r.track >= 0, 1:]


def played_trial(scenario: Scenario, handle: "PolicyHandle", rollouts: int = ROLLOUTS) -> Trial:
    from shred_learn.rollout.fanout import fan_out  # stored rollouts are scored without Taichi

    warnings = ["start: spawn has no effect: realism is scored from the log"] * (scenario.start == Start.SPAWN)
    scenario, scene = replace(scenario, start=Start.LOG), scene_of(scenario)
    played = fan_out(scenario, handle, rollouts=rollouts, seconds=DEFAULT_SECONDS, scene=scene)
    if 2 * np.count_nonzero(played.bad_start[0]) > len(played.type):
        raise InputError(f"most agents start where they cannot be: {played.remarks[0]}")
    if added := int((played.track < 0).sum()):
        warnings.append(f"{added} agents that are not in the log take part, but the scores do not see them")
    leaks = sees_future(played.goals, played.controller)
    return Trial(scenario, scene, logged_poses(scene, played), warnings + played.caveats, leaks)


def sees_future(goals: str, controllers: Iterable[str]) -> bool:
    """Of rollouts with those goals and controllers."""
    return goals == Goals.LOG or any(Controller.LOG in each.split("+") for each in controllers)


def score_trial(trial: Trial, edition: int, device: torch.device) -> SceneResult:
    scenario, scene, poses = trial.scenario, trial.scene, trial.poses
    scorable = scene.log is not None and scene.log.steps > scene.log.current_step + 1
    score = score_scene(scene, poses, edition, device) if scorable else None
    return SceneResult(scenario.describe(), scene.id, scenario.seed, len(poses), score, trial.warnings)


def realism(results: Sequence[SceneResult], edition: int) -> RealismReport:
    counts = {result.rollouts for result in results}
    scores = [result.score for result in results if result.score]
    counted = [score for score in scores if score.official] or scores
    notes = [UNCHECKED[edition]] if edition in UNCHECKED else []
    notes += [f"The challenge uses 32 rollouts; these scenes had {sorted(counts)}."] * (counts != {32})
    if others := sum(not score.official for score in scores):
        notes.append(
            f"{others} of the scenes name no evaluated agents or are too short: they get displacements and rates alone."
        )
    if unscored := len(results) - len(scores):
        notes.append(f"{unscored} of the scenes have no logged future and are not scored.")
    intervals = _averaged([score.figures for score in counted])
    kinds = dict.fromkeys(kind for score in counted for kind in score.by_type)
    by_type = {kind: _values(_averaged([s.by_type[kind] for s in counted if kind in s.by_type])) for kind in kinds}
    return RealismReport(_values(intervals), intervals, by_type, sorted(results, key=_rank), notes)


def _averaged(scenes: list[Figures]) -> dict[str, Estimate | None]:
    names = dict.fromkeys(name for figures in scenes for name in figures)
    return {name: mean([figures.get(name, math.nan) for figures in scenes]) for name in names}


def _values(intervals: dict[str, Estimate | None]) -> Figures:
    return {name: estimate.value if estimate else math.nan for name, estimate in intervals.items()}


def _rank(result: SceneResult) -> tuple[float, float]:
    figures = result.score.figures if result.score else {}
    return figures.get("metametric", 2.0), -figures.get("average_displacement_error", 0.0)


def headline_figures(scene: Scene, r: Rollouts) -> Figures:
    """With the meta-metric only where the scene allows it. Refuses rollouts that cannot be compared with the log."""
    score = score_scene(scene, logged_poses(scene, r)[:, :, :FUTURE])
    return {name: value for name, value in score.figures.items() if score.official or name != "metametric"}

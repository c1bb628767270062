"""Realism, and whether the rollouts span what the logged cars did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shred_learn.evaluation.intervals import ratio
from shred_learn.evaluation.realism import SceneResult, played_trial, realism, score_trial
from shred_learn.evaluation.traffic.measures import covers_distance, makes_turn
from shred_learn.evaluation.traffic.setups import Estimates, Row, Stage
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_sim.batch import Batch
from shred_sim.engine import runtime
from shred_sim.errors import InputError
from shred_sim.scenario.model import Scenario
from shred_sim.scene.model import AgentType, Log

NAME, EDITION = "logs", 2024
ROWS = (
    Row("wosac", "WOSAC 2024", "", at_least=0.745),
    Row("min_ade", "minADE", "m", at_most=2.8),
    Row("distance_covered", "Logged distances within the rollouts' range", at_least=0.85),
    Row("turns_made", "Logged turns that some rollout makes", at_least=0.9),
)


@dataclass(frozen=True)
class _Scored:
    result: SceneResult
    covered: list[bool]
    turns: list[bool]


def spanned(log: Log, poses: np.ndarray) -> tuple[list[bool], list[bool]]:
    """Whether each evaluated car's distance is covered, and each of their turns made, at the steps that the log has.

    `poses` are as `score_scene` takes them. Where the log names nobody to evaluate, every car counts.
    """
    covered, turns, now = [], [], log.current_step
    for row, track in enumerate(log.present):
        seen = np.flatnonzero(log.valid[track, now : now + 1 + poses.shape[2]])
        if log.type[track] != AgentType.VEHICLE or len(seen) < 2 or (log.evaluated and track not in log.evaluated):
            continue
        logged = np.column_stack([log.position[track, now + seen], log.heading[track, now + seen]])
        played = np.concatenate([np.tile(logged[0], (len(poses), 1, 1)), poses[:, row, seen[1:] - 1]], axis=1)
        covered.append(covers_distance(logged[:, :2], played[..., :2]))
        turns.append(makes_turn(logged[:, :2], logged[:, 3], played[..., 3]))
    return covered, [made for made in turns if made is not None]


def _scored(handle: PolicyHandle, seed: int, scenario: Scenario) -> _Scored:
    trial = played_trial(replace(scenario, seed=seed), handle)
    result = score_trial(trial, EDITION, runtime.start().device)
    if trial.scene.log is None or result.score is None:
        raise InputError("the scene has no logged future to compare with")
    return _Scored(result, *spanned(trial.scene.log, trial.poses))


def measure(stage: Stage, scenarios: Sequence[Scenario], batch: Batch) -> tuple[Estimates, list[str]]:
    """The figures, and what they should be read with."""
    scenes = list(batch.each(scenarios, partial(_scored, stage.handle, stage.seed), Scenario.describe))
    report = realism([scene.result for scene in scenes], EDITION)
    flags = {"distance_covered": [s.covered for s in scenes], "turns_made": [s.turns for s in scenes]}
    return {
        "wosac": report.intervals.get("metametric"),
        "min_ade": report.intervals["min_average_displacement_error"],
        **{
            name: ratio(np.array([sum(cars) for cars in each]), np.array([len(cars) for cars in each]), share=True)
            for name, each in flags.items()
        },
    }, report.notes

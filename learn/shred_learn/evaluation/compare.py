"""Several policies on identical starts, each set against the first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shred_learn.evaluation.drive import Driven, drive, start_parts
from shred_learn.evaluation.interplan.cases import FAMILIES, Case
from shred_learn.evaluation.intervals import Estimate, paired_difference, ratio
from shred_learn.evaluation.outcomes import NOT_SHARES, Counts, joined
from shred_learn.evaluation.planning import planning_test
from shred_learn.evaluation.realism import played_trial
from shred_learn.evaluation.safety.summary import SafetySummary, pooled, safety_differences, summarise_safety
from shred_learn.evaluation.wosac.score import score_scene
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_sim.batch import Batch
from shred_sim.engine import runtime
from shred_sim.scenario.model import Scenario
from shred_sim.table import Table

_MOST_LISTED = 5


@dataclass(frozen=True)
class Samples:
    """One policy's figures, each a numerator and a denominator for every unit: a start, a case or a scene."""

    units: list[tuple[Scenario, int]]  # with that seed, each plays its unit again
    figures: Counts
    loss: np.ndarray  # by unit; higher is worse
    makeshift: bool = False  # left out if there are others: a scene that does not allow the realism metric
    warnings: Sequence[str] = ()
    safety: Table | None = None  # by unit, where an agent is singled out


@dataclass(frozen=True)
class Contender:
    policy: str
    figures: dict[str, Estimate | None]
    differences: dict[str, Estimate | None]  # this policy less the first
    worst: list[str]  # the units in which it falls furthest behind the first
    replays: list[str]  # the command that shows each
    safety: SafetySummary | None
    safety_differences: dict[str, Estimate | None]


def compare(
    handles: Sequence[PolicyHandle], by_scene: Sequence[Sequence[Samples]], replay: Callable[[int, Scenario], str]
) -> list[Contender]:
    """`by_scene` holds every policy's samples for each scene. `replay` takes a policy's number and a unit."""
    by_scene = [samples for samples in by_scene if not samples[0].makeshift] or by_scene
    samples = [_pooled(parts) for parts in zip(*by_scene, strict=True)]
    first, contenders = samples[0], []
    for number, (handle, own) in enumerate(zip(handles, samples, strict=True)):
        shared = [key for key in own.figures if key in first.figures and own is not first]
        behind = own.loss - first.loss
        ranked = [own.units[k] for k in np.argsort(-behind, kind="stable")[:_MOST_LISTED] if behind[k] > 0]
        worst = [replace(scenario, seed=seed) for scenario, seed in ranked]
        contenders.append(
            Contender(
                handle.label,
                {_label(key): ratio(*pair, _is_share(key)) for key, pair in own.figures.items()},
                {
                    _label(key): paired_difference(first.figures[key], own.figures[key], _is_share(key))
                    for key in shared
                },
                [f"{unit.title if unit.agents else unit.describe()}, seed {unit.seed}" for unit in worst],
                [replay(number, unit) for unit in worst],
                summarise_safety(own.safety) if own.safety else None,
                safety_differences(first.safety, own.safety) if shared and first.safety and own.safety else {},
            )
        )
    return contenders


def _label(key: tuple[str, str]) -> str:
    return " ".join(key).strip()


def _is_share(key: tuple[str, str]) -> bool:
    """Of the agents of some group."""
    return bool(key[0]) and key[1] not in NOT_SHARES


def _pooled(parts: Sequence[Samples]) -> Samples:
    units = [unit for part in parts for unit in part.units]
    figures, loss = joined([part.figures for part in parts]), np.concatenate([part.loss for part in parts])
    return Samples(units, figures, loss, safety=pooled([("", part.safety) for part in parts if part.safety]))


def on_equal_terms(handles: Sequence[PolicyHandle]) -> list[PolicyHandle]:
    """All get the first one's starts, and if one is a planner, all single out the ego."""
    any_ego = any(handle.ego for handle in handles)
    marked = [replace(handle, ego=handle.ego or handle.controller) if any_ego else handle for handle in handles]
    return [handle.starting_like(handles[0]) for handle in marked]


def driving_by_scene(
    scenarios: Sequence[Scenario],
    handles: Sequence[PolicyHandle],
    starts: int,
    seconds: float,
    agent: str | None,
    batch: Batch,
) -> list[list[Samples]]:
    """A scene with many starts comes in several parts."""
    work = partial(_driving_by_policy, on_equal_terms(handles), seconds, agent)
    by_scene = batch.each_in_parts(scenarios, start_parts(starts), work, Scenario.describe)
    return [part for parts in by_scene for part in parts]


def _driving_by_policy(
    handles: Sequence[PolicyHandle], seconds: float, agent: str | None, scenario: Scenario, starts: range
) -> list[Samples]:
    return [_driving_samples(drive(scenario, starts, handle, seconds, agent)) for handle in handles]


def _driving_samples(driven: Driven) -> Samples:
    units = [(driven.scenario, seed) for seed in driven.seeds]
    warnings = [f"{driven.scenario.describe()}: {line}" for line in driven.caveats]
    loss = driven.faults(("collision", "offroad")).sum(axis=1)
    return Samples(units, driven.counts, loss, warnings=warnings, safety=driven.safety)


def planning_samples(cases: Sequence[Case], handle: PolicyHandle, batch: Batch) -> Samples:
    score_of = {result.name: result.score for result in planning_test(cases, handle, batch=batch).cases}
    scores = np.array([score_of[case.name] for case in cases])
    among = {"score": np.ones(len(cases))} | {f: np.array([c.family == f for c in cases], float) for f in FAMILIES}
    figures = {("", name): (scores * mask, mask) for name, mask in among.items()}
    return Samples([(case.scenario, case.scenario.seed) for case in cases], figures, -scores)


def realism_by_scene(
    scenarios: Sequence[Scenario], handles: Sequence[PolicyHandle], edition: int, batch: Batch
) -> list[list[Samples]]:
    return list(batch.each(scenarios, partial(_realism_by_policy, handles, edition), Scenario.describe))


def _realism_by_policy(handles: Sequence[PolicyHandle], edition: int, scenario: Scenario) -> list[Samples]:
    return [_realism_samples(scenario, handle, edition) for handle in handles]


def _realism_samples(scenario: Scenario, handle: PolicyHandle, edition: int) -> Samples:
    trial = played_trial(scenario, handle)
    score = score_scene(trial.scene, trial.poses, edition, runtime.start().device)
    values = {name: np.array([value]) for name, value in score.figures.items()}
    loss = -values["metametric"] if score.official else values["average_displacement_error"]
    figures = {("", name): (np.nan_to_num(value), np.isfinite(value)) for name, value in values.items()}
    warnings = [f"{scenario.describe()}: {line}" for line in trial.warnings]
    return Samples([(trial.scenario, trial.scenario.seed)], figures, np.nan_to_num(loss), not score.official, warnings)

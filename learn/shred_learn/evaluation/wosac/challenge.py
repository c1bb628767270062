"""`eval wosac` as a whole: plays or reads each scene's rollouts, scores them, and adds them to a submission."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from shred_learn.evaluation.realism import RealismReport, SceneResult, Trial, played_trial, realism, score_trial
from shred_learn.evaluation.wosac import submission
from shred_learn.evaluation.wosac.score import ROLLOUTS
from shred_learn.evaluation.wosac.stored import Pair, Stored, pairs_of
from shred_learn.evaluation.wosac.submission import Entrant
from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.scenario.model import Controller, Goals, Scenario

if TYPE_CHECKING:
    from shred_learn.rollout.policy_handle import PolicyHandle

_NO_LEAKS = f"a submission needs {ROLLOUTS} rollouts that have not seen the log's future"


@dataclass(frozen=True)
class Challenge:
    """How scenes are scored, and whether they are submitted."""

    edition: int
    device: str
    path: Path | None = None  # of the submission
    entrant: Entrant = Entrant()  # noqa: RUF009 (it is frozen)


@dataclass(frozen=True)
class ChallengeReport:
    label: str
    edition: int
    realism: RealismReport

    @property
    def warnings(self) -> list[str]:
        return [f"{result.file}: {line}" for result in self.realism.scenes for line in result.warnings]

    def as_dict(self) -> dict[str, Any]:
        details = {name: getattr(self.realism, name) for name in ("intervals", "by_type", "scenes", "notes")}
        return self.realism.means | {"edition": self.edition, "policy": self.label} | details


@dataclass(frozen=True)
class _Scored:
    result: SceneResult
    entry: bytes  # for the submission, if there is one
    closed_loop: bool


def played_challenge(
    scenarios: Sequence[Scenario], handle: "PolicyHandle", rollouts: int, challenge: Challenge, batch: Batch
) -> ChallengeReport:
    leaks = handle.controller == Controller.LOG or any(scenario.goals == Goals.LOG for scenario in scenarios)
    if challenge.path:
        if leaks or rollouts != ROLLOUTS:
            raise InputError(_NO_LEAKS)
        challenge = replace(challenge, entrant=_described(challenge.entrant, handle))
    work = _work(partial(played_trial, handle=handle, rollouts=rollouts), challenge)
    label = f"{handle.label}, {'logged goals and signals' if leaks else 'map goals'}"
    return _report(label, batch.each(scenarios, work, Scenario.describe), challenge, batch)


def stored_challenge(
    scenarios: Sequence[Scenario], stored: Stored, challenge: Challenge, batch: Batch
) -> ChallengeReport:
    advance, batch.advance = batch.advance, lambda: None  # pairing is no progress
    pairs = pairs_of(scenarios, stored, batch)
    batch.advance = advance
    if isinstance(stored, Path):
        label, method = f"rollouts of {stored}", stored.absolute().name.partition(".")[0]
    else:
        label = method = ", ".join(dict.fromkeys(r.policy for r in stored))
    challenge = replace(challenge, entrant=replace(challenge.entrant, method=challenge.entrant.method or method))
    return _report(label, batch.each(pairs, _work(Pair.trial, challenge), Pair.describe), challenge, batch)


def _described(entrant: Entrant, handle: "PolicyHandle") -> Entrant:
    """With the name and the size of what drives, unless they are given."""
    size = handle.parameter_count()
    method = handle.label.removeprefix("model ") if handle.model or handle.planner or not handle.network else "SHRED"
    counted = "" if size is None else f"{max(round(size / 1000), size > 0):d}K"
    return replace(entrant, method=entrant.method or method, model_parameters=entrant.model_parameters or counted)


def _work(trial_of: Callable[[Any], Trial], challenge: Challenge) -> Callable[[Any], _Scored]:
    return partial(_scored, trial_of, challenge.edition, challenge.device, challenge.path is not None)


def _scored(trial_of: Callable[[Any], Trial], edition: int, device: str, submits: bool, item: Any) -> _Scored:
    trial = trial_of(item)
    if submits and trial.sees_future:
        raise InputError(_NO_LEAKS)
    entry = submission.entry_of(trial.scene, trial.poses) if submits else b""
    return _Scored(score_trial(trial, edition, torch.device(device)), entry, trial.closed_loop)


def _report(label: str, scenes: Iterable[_Scored], challenge: Challenge, batch: Batch) -> ChallengeReport:
    if challenge.path is None:
        return ChallengeReport(label, challenge.edition, realism([each.result for each in scenes], challenge.edition))
    results: dict[str, SceneResult] = {}
    with submission.Shards() as shards:
        closed_loop = True
        for scene in scenes:
            if first := results.get(scene.result.scenario_id):
                batch.skip(scene.result.file, f"a submission holds each scene once, and {first.file} is the same")
                continue
            shards.add(scene.entry)
            results[scene.result.scenario_id], closed_loop = scene.result, closed_loop and scene.closed_loop
        entrant = replace(challenge.entrant, closed_loop=challenge.entrant.closed_loop or closed_loop)
        shards.write(challenge.path, entrant)
    report = realism(list(results.values()), challenge.edition)
    report.notes.extend(entrant.shortcomings())
    return ChallengeReport(label, challenge.edition, report)

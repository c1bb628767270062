"""The Waymo Open Sim Agents Challenge from Python."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import msgspec

from shred_learn.baselines import policy_files
from shred_learn.evaluation.wosac.challenge import Challenge, ChallengeReport, played_challenge, stored_challenge
from shred_learn.evaluation.wosac.editions import EDITIONS
from shred_learn.evaluation.wosac.score import ROLLOUTS
from shred_learn.evaluation.wosac.stored import Stored
from shred_learn.evaluation.wosac.submission import Entrant
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.sharing import with_batch
from shred_sim.batch import Batch
from shred_sim.engine import runtime
from shred_sim.errors import InputError, unknown
from shred_sim.outputs import Inputs
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.document import Value
from shred_sim.scenario.forms import SWITCH
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import scenarios_in
from shred_studio.api import as_rollouts, given_path, one_or_many, warn_of

Source = Scenario | str | Path


def score_wosac(
    scenes: Sequence[Source] | Source,
    policy: str | Path | Callable[..., Any] | None = None,
    *,
    stored: str | Path | Rollouts | Sequence[Rollouts] | None = None,
    edition: int = 2024,
    rollouts: int = ROLLOUTS,
    seed: int | None = None,
    submission: str | Path | None = None,
    threads: int | None = 1,
    resume: bool = False,
    ranks: bool = False,
    **entrant: Any,
) -> dict[str, Any]:
    """What `shred-studio eval wosac --json` prints, for a policy, a traffic model or `stored` rollouts.

    `submission` also writes a .tar.gz, whose details are the remaining keywords: `account`, `method`, `authors` and
    the command's other options.
    """
    if stored is not None and policy is not None:
        raise InputError("stored rollouts are scored as they are, so they go with no policy")
    year = Value(edition, line=0).choice({str(year): year for year in EDITIONS}, "edition")
    given, path = _stored(stored), None if submission is None else given_path(submission)
    sources, challenge = one_or_many(scenes), Challenge(year, runtime.start().device.type, path, _entrant(entrant))

    def job(batch: Batch) -> tuple[ChallengeReport, Any]:
        scenarios = [each if seed is None else replace(each, seed=seed) for each in _listed(sources, batch)]
        if path:
            read = (
                [given]
                if isinstance(given, Path)
                else []
                if callable(policy) or not policy
                else policy_files(str(policy))
            )
            Inputs([*read, *(file for each in scenarios for file in each.input_files())]).check_output(path)
        if given is not None:
            return stored_challenge(scenarios, given, challenge, batch), batch.skipped
        return played_challenge(scenarios, open_policy(policy), rollouts, challenge, batch), batch.skipped

    report, skipped = with_batch(job, threads, resume, ranks)
    warn_of([*dict.fromkeys(report.warnings), *skipped], stacklevel=3)
    as_json = msgspec.json.encode(report.as_dict() | {"skipped": skipped}, enc_hook=lambda number: number.item())
    return dict(msgspec.json.decode(as_json))


def _listed(scenes: Sequence[Source], batch: Batch) -> list[Scenario]:
    found = []
    for given in scenes:
        found += [given] if isinstance(given, Scenario) else scenarios_in([str(given_path(given))], batch)
    if not found:
        raise InputError("there are no scenes to score")
    return found


def _stored(given: Any) -> Stored | None:
    if given is None or isinstance(given, str | os.PathLike):
        return None if given is None else given_path(given)
    return [as_rollouts(each) for each in one_or_many(given)]


def _entrant(keywords: dict[str, Any]) -> Entrant:
    defaults, read = {field.name: field.default for field in fields(Entrant)}, dict[str, Any]()
    for name, raw in keywords.items():
        if name not in defaults:
            raise InputError(unknown("keyword", name, [*(score_wosac.__kwdefaults__ or ()), *defaults]))
        value = Value(raw, name, line=0)
        if isinstance(defaults[name], tuple):
            read[name] = tuple(item.text() for item in (value.items() if value.is_list else [value]))
        else:
            read[name] = SWITCH.read(value) if isinstance(defaults[name], bool) else value.text()
    return Entrant(**read)

"""The Python functions that measure safety and manoeuvres, judge a scenario's checks, and compare two policies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from shred_learn.evaluation import manoeuvres as grouping
from shred_learn.evaluation.manoeuvres import Manoeuvres
from shred_learn.evaluation.safety import safety_table
from shred_learn.evaluation.safety.subjects import chosen_agents
from shred_learn.experiments.check import CheckReport, check_scenarios, scenarios_to_check
from shred_learn.experiments.measuring import Comparison, Playing, compare_safety
from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.sources import as_scenario, scenarios_in
from shred_sim.scenario.variation import with_parameters
from shred_sim.table import Table
from shred_studio.api import as_rollouts, given_path, one_or_many, played_on, warn_of

if TYPE_CHECKING:
    from shred_sim.engine.observations.planner import Planner

Source = Scenario | str | Path
Parameters = Mapping[str, float | tuple[float, float]]


def safety(scenario: Source, rollouts: Rollouts, agent: str | int | None = None) -> Table:
    """The safety figures of the ego, or of the agent of that name: an array for each, with an entry a rollout."""
    scenario = as_scenario(scenario)
    return safety_table(played_on(rollouts, scene_of(scenario)), scenario, None if agent is None else str(agent))


def manoeuvres(rollouts: Rollouts, agent: str | int = "ego") -> Manoeuvres:
    """That agent's futures, grouped by what it does. Of a region or flow, the first's."""
    if (scenario := as_rollouts(rollouts).scenario) is None:
        raise InputError("the scene of these rollouts was not found; load them with their scenario")
    if not (chosen := chosen_agents(rollouts, scenario, str(agent))).any():
        raise InputError(f"'{agent}' is in none of the rollouts")
    return grouping.manoeuvres(rollouts, int(chosen.argmax()), scene_of(scenario))


def check(
    scenarios: Source | Sequence[Source],
    policy: "str | Path | Planner | None" = None,
    rollouts: int | None = None,
    seconds: float | None = None,
    vary_start: bool = False,
    *,
    seed: int | None = None,
    parameters: Parameters | None = None,
    threads: int | None = 1,
    resume: bool = False,
    ranks: bool = False,
) -> CheckReport:
    """Plays scenarios, files or folders as `fan_out` does, and judges their `checks`. True if all hold."""
    from shred_learn.rollout.policy_handle import open_policy
    from shred_learn.sharing import with_batch

    sources, playing = _sources(scenarios), Playing(rollouts, seconds, vary_start)

    def job(batch: Batch) -> CheckReport:
        listed, unchecked = scenarios_to_check(sources, batch)
        played = [adjusted(scenario, seed, parameters) for scenario in listed]
        report = check_scenarios(played, open_policy(policy), playing, batch, unchecked)
        if not report.scenarios:
            raise batch.total_failure()
        return report

    report = with_batch(job, threads, resume, ranks)
    warn_of((f"{verdict.source}: {line}" for verdict in report.scenarios for line in verdict.warnings), stacklevel=3)
    warn_of((f"{source}: has no checks" for source in report.unchecked), stacklevel=3)
    warn_of((f"{each['source']}: {each['cause']}" for each in report.skipped), stacklevel=3)
    return report


def compare(
    scenarios: Source | Sequence[Source],
    first: "str | Path | Planner | None",
    second: "str | Path | Planner | None",
    rollouts: int | None = None,
    seconds: float | None = None,
    vary_start: bool = False,
    *,
    agent: str | int | None = None,
    seed: int | None = None,
    parameters: Parameters | None = None,
    threads: int | None = 1,
    resume: bool = False,
    ranks: bool = False,
) -> Comparison:
    """Two policies or planners on the same seeds: the safety figures of each, and the second's less the first's."""
    from shred_learn.evaluation.compare import on_equal_terms
    from shred_learn.rollout.policy_handle import open_policy
    from shred_learn.sharing import with_batch

    playing = Playing(rollouts, seconds, vary_start, None if agent is None else str(agent))
    listed = [each for s in _sources(scenarios) for each in ([s] if isinstance(s, Scenario) else scenarios_in([s]))]

    def job(batch: Batch) -> Comparison:
        handles = on_equal_terms([open_policy(first), open_policy(second)])
        return compare_safety([adjusted(each, seed, parameters) for each in listed], handles, playing, batch)

    comparison = with_batch(job, threads, resume, ranks)
    warn_of(comparison.warnings, stacklevel=3)
    return comparison


def _sources(given: Source | Sequence[Source]) -> list[Scenario | str]:
    sources = one_or_many(given)
    if not sources:
        raise InputError("expected at least one scenario, file or folder")
    return [source if isinstance(source, Scenario) else str(given_path(source)) for source in sources]


def adjusted(scenario: Scenario, seed: int | None, parameters: Parameters | None) -> Scenario:
    seeded = scenario if seed is None else replace(scenario, seed=seed)
    return with_parameters(seeded, {} if parameters is None else parameters)

"""Plays a scenario's fan-out at every point of a grid over its parameters."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from shred_learn.experiments.grids import read_grid
from shred_learn.experiments.results import Sweep
from shred_learn.experiments.trials import (
    BeforeStep,
    Version,
    carry_on,
    measured,
    play_versions,
    require_one_ego,
    warnings_of,
)
from shred_learn.rollout.fanout import DRAWS_AT_ONCE, episode, rollouts_at_once, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_sim.batch import Batch
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.variation import draw_values, resolved, with_parameters
from shred_sim.table import Table

_MOST_AT_ONCE = 1024  # rollouts; more are no quicker, and would leave other cores idle


def planned(scenario: Scenario, handle: PolicyHandle, grid: Mapping[str, object]) -> Sweep:
    """With no rows yet. A value that the scenario cannot take is refused here."""
    values = read_grid(scenario, grid, scenario.rollouts_or_default)
    require_one_ego(with_parameters(scenario, {name: (each[0], each[-1]) for name, each in values.items()}))
    return Sweep(scenario, values, handle.label, Table())


def pieces_of(plan: Sweep, most_at_once: int = _MOST_AT_ONCE) -> list[range]:
    """The rows that are played as one batch."""
    steps = steps_in(plan.scenario.seconds_or_default)
    fitting = min(rollouts_at_once(plan.trial(row).scenario, steps) for row in (0, plan.total - 1))
    size = min(fitting, most_at_once, DRAWS_AT_ONCE * plan.rollouts)
    return [range(first, min(first + size, plan.total)) for first in range(0, plan.total, size)]


def sweep(
    scenario: Scenario,
    handle: PolicyHandle,
    grid: Mapping[str, object],
    batch: Batch | None = None,
    before_step: BeforeStep = carry_on,
    report: Callable[[Sweep], None] = lambda so_far: None,
    most_at_once: int = _MOST_AT_ONCE,
) -> Sweep:
    """Rollout k has the same draws at every point, so that points differ by the parameters alone."""
    found = plan = planned(scenario, handle, grid)
    report(found)
    pieces = pieces_of(plan, most_at_once)
    for table, warnings in (batch or Batch()).map(pieces, partial(_played, plan, handle, before_step)):
        table = Table.stacked([found.table, table]) if found.table else table
        found = replace(found, table=table, warnings=[*dict.fromkeys([*found.warnings, *warnings])])
        report(found)
    return found


def _played(plan: Sweep, handle: PolicyHandle, before_step: BeforeStep, rows: range) -> tuple[Table, list[str]]:
    rollouts = play_versions(plan.scenario, list(_versions(plan, rows)), handle, before_step)
    table = measured(rollouts, plan.scenario)
    table |= {"seed": np.full(len(rows), plan.scenario.seed), "rollout": np.array(rows) % plan.rollouts}
    return table, warnings_of(rollouts, table)


def _versions(plan: Sweep, rows: range) -> Iterator[Version]:
    """One for each point, or for each row where other parameters are left to draw."""
    others = {name: ends for name, ends in plan.scenario.parameters.items() if name not in plan.grid}
    alike = 1 if any(ends.low < ends.high for ends in others.values()) else plan.rollouts
    for _, grouped in groupby(rows, lambda row: row // alike):
        first, *rest = grouped
        point, rollout = divmod(first, plan.rollouts)
        values = draw_values(others, episode(plan.scenario.seed, rollout).seed) | plan.points[point]
        in_order = {name: values[name] for name in plan.scenario.parameters}
        yield resolved(plan.scenario, in_order), range(rollout, rollout + 1 + len(rest))

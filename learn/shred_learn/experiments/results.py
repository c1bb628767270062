"""What sweeps and searches give. Needs neither torch nor Taichi."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shred_learn.evaluation.intervals import Estimate
from shred_learn.evaluation.safety.summary import MEANS, RATES, capped, estimate_of
from shred_learn.experiments.check import margins
from shred_learn.experiments.failures import Failure, distinct_failures
from shred_learn.experiments.grids import Grid
from shred_learn.experiments.search_space import Space
from shred_sim.errors import InputError, unknown
from shred_sim.scenario.checks import Checks
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.ranges import Range
from shred_sim.table import Table

SUMMARISED = ("failed", *RATES, *MEANS)


def summarised_figure(name: str) -> str:
    if name not in SUMMARISED:
        raise InputError(unknown("figure", name, SUMMARISED))
    return name


def or_collisions(checks: Checks) -> Checks:
    """What a rollout fails by: those checks, or for want of any a collision."""
    return checks or Checks(collisions=0)


def judged(table: Table) -> np.ndarray:
    """By row. The others neither pass nor fail."""
    return np.asarray(table["present"] & table.get("plausible", True))


def failing(checks: Checks, table: Table) -> np.ndarray:
    """By row."""
    broken = [margin < 0 for margin in margins(or_collisions(checks), table).values()]
    return np.asarray(np.any(broken, axis=0) & judged(table))


def tally(table: Table) -> str:
    """Rollouts that are not judged are counted apart, so that they do not read as passes."""
    counted = judged(table)
    apart = {"without the ego": ~table["present"], "not plausible": table["present"] & ~counted}
    others = "".join(f", besides {rows.sum()} {why}" for why, rows in apart.items() if rows.any())
    return f"{table['failed'].sum()} of {counted.sum()} rollouts fail{others}"


@dataclass(frozen=True)
class Trial:
    """That rollout of that scenario's fan-out."""

    scenario: Scenario
    rollout: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The table runs through the grid with the last parameter fastest, and has `rollouts` rows for each point."""

    scenario: Scenario  # with the seconds and rollouts that were played
    grid: Grid
    policy: str
    table: Table
    warnings: Sequence[str] = ()

    @cached_property
    def points(self) -> list[dict[str, float]]:
        return [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]

    @property
    def rollouts(self) -> int:
        """At each point."""
        return self.scenario.rollouts_or_default

    @property
    def total(self) -> int:
        return len(self.points) * self.rollouts

    def trial(self, row: int) -> Trial:
        point, rollout = divmod(row, self.rollouts)
        return Trial(at_point(self.scenario, self.points[point]), rollout)

    def by_point(self, figure: str) -> np.ndarray:
        """With an axis for each parameter and one for the rollouts. NaN in those unplayed or without the ego."""
        numbers = [name for name, column in self.table.items() if column.dtype.kind != "U"]
        if figure not in numbers:
            raise InputError(unknown("numeric column", figure, numbers))
        return self._on_grid(self.table[figure])

    def means(self, figure: str) -> np.ndarray:
        """With an axis for each parameter: the values of `estimates`, which are quick without their intervals."""
        name = summarised_figure(figure)
        values = self._on_grid(capped(self.table, name) if name in MEANS else self.table[name] > 0)
        return np.asarray(np.ma.masked_invalid(values).mean(axis=-1).filled(np.nan))

    def bands(self, figure: str) -> np.ndarray:
        """(points played, 2): the ends of each interval, or the value twice where it has none."""
        ends = np.array([(e.low, e.high) if e else (None, None) for e in self.estimates(figure)], float)
        return np.where(np.isnan(ends), self.means(figure).reshape(-1, 1)[: len(ends)], ends)

    def estimates(self, figure: str) -> list[Estimate | None]:
        """For each point, the share or mean with its interval."""
        columns = Table({name: self.table[name] for name in (summarised_figure(figure), "present")})
        firsts = range(0, self.table.row_count, self.rollouts)
        return [estimate_of(columns.take(slice(first, first + self.rollouts)), figure) for first in firsts]

    def _on_grid(self, column: np.ndarray) -> np.ndarray:
        values = np.full(self.total, np.nan)
        values[: len(column)] = np.where(self.table["present"], column, np.nan)
        return values.reshape(*map(len, self.grid.values()), self.rollouts)

    def __repr__(self) -> str:
        return f"<Sweep of {self.scenario.title} over {', '.join(self.grid)}: {self.table.row_count} rollouts>"


def at_point(scenario: Scenario, values: Mapping[str, float]) -> Scenario:
    return replace(scenario, parameters={**scenario.parameters, **{k: Range(v, v) for k, v in values.items()}})


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """The table has the rollouts in the order in which they were played."""

    space: Space
    budget: int
    policy: str
    table: Table
    points: np.ndarray  # by row, in the space
    warnings: Sequence[str] = ()

    @property
    def scenario(self) -> Scenario:
        """With the checks and seconds that were used."""
        return self.space.scenario

    @cached_property
    def failures(self) -> list[Failure]:
        """The distinct ones, the worst first."""
        if not self.table.row_count:
            return []
        shares = self.points[:, : len(self.space.parameters)]
        return distinct_failures(self.table, margins(self.scenario.checks, self.table), shares)

    @property
    def first_failure(self) -> int | None:
        """How many rollouts had been played when one had failed, with all of its generation."""
        if not self.failures:
            return None
        generation = self.table["generation"]
        return int((generation <= generation[self.table["failed"].argmax()]).sum())

    def trial(self, row: int) -> Trial:
        """Its scenario has one rollout, which is that row's."""
        return Trial(self.space.scenario_at(self.points[row], int(self.table["seed"][row])))

    def values(self, row: int) -> dict[str, float]:
        """Of the parameters that vary."""
        return self.space.values_at(self.points[row])

    def __repr__(self) -> str:
        found = f"{len(self.failures)} distinct failures in {self.table.row_count} rollouts"
        return f"<Search of {self.scenario.title}: {found}>"

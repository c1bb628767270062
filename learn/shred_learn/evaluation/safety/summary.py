"""Safety figures over many rollouts: rates and means with intervals, the worst values, and paired differences."""

from dataclasses import dataclass, replace

import numpy as np

from shred_learn.evaluation.intervals import Estimate, mean, paired_rate_difference, rate
from shred_learn.evaluation.safety.figures import FIGURES, safety_table
from shred_sim.records import Record
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.table import Table

RATES = ("collision", "at_fault", "offroad", "red_lights", "stop_signs", "goal")  # shares of rollouts that have any
FAR = {"min_ttc_s": 10.0, "min_gap_m": 10.0, "min_pet_s": 10.0}  # in a mean, more than this counts as this
_FEWEST_FOR_INTERVAL = 5
MEANS = ("impact_speed_mps", *FAR, "max_braking_mps2", "max_jerk_mps3", "progress_m", "max_speeding_mps")


@dataclass(frozen=True)
class SafetySummary(Record):
    rollouts: int  # that have the agent
    figures: dict[str, Estimate | None]
    worst: dict[str, float | None]  # None where there never is one


def has_ego(r: Rollouts, scenario: Scenario) -> bool:
    """Whether anyone is singled out, so that its figures are given unasked."""
    return bool(r.ego.any() or scenario.ego)


def safety_rows(r: Rollouts, scenario: Scenario, agent: str | None, **labels: np.ndarray) -> Table:
    """The safety figures, after the columns that name each rollout and what it drew."""
    drawn = {f"parameter_{name}": values for name, values in r.parameters.items()}
    return Table(labels | drawn | safety_table(r, scenario, agent))


def pooled(tables: list[tuple[str, Table]]) -> Table:
    """Each under its scenario's name. A parameter that a scenario lacks is NaN there."""
    names = dict.fromkeys(name for _, table in tables for name in table if name not in FIGURES) | FIGURES
    parts = [
        {"scenario": np.full(table.row_count, scenario)}
        | {name: table.get(name, np.full(table.row_count, np.nan)) for name in names}
        for scenario, table in tables
    ]
    return Table.stacked(list(map(Table, parts)))


def worst_of(table: Table, name: str) -> float | None:
    values = table[name][table["present"] & np.isfinite(table[name])]
    return (values.max() if FIGURES[name].higher_is_worse else values.min()).item() if len(values) else None


def estimate_of(table: Table, name: str) -> Estimate | None:
    """Over the rollouts that have the agent: the mean of one of `MEANS`, or else the share that has any."""
    present = table["present"]
    return _mean(capped(table, name)[present]) if name in MEANS else rate(table[name][present] > 0)


def summarise_safety(table: Table) -> SafetySummary:
    figures = {name: estimate_of(table, name) for name in (*RATES, *MEANS)}
    return SafetySummary(int(table["present"].sum()), figures, {name: worst_of(table, name) for name in MEANS})


def safety_differences(first: Table, second: Table) -> dict[str, Estimate | None]:
    """The second less the first, whose rows are of the same seeds."""
    both = first["present"] & second["present"]
    first, second = first.take(both), second.take(both)
    rates = {name: paired_rate_difference(first[name] > 0, second[name] > 0) for name in RATES}
    return rates | {name: _mean(capped(second, name) - capped(first, name)) for name in MEANS}


def capped(table: Table, name: str) -> np.ndarray:
    return np.asarray(np.minimum(table[name], FAR.get(name, np.inf)))


def _mean(values: np.ndarray) -> Estimate | None:
    """Too few values, or values that are all alike, do not say how far the next might differ."""
    found = mean(values)
    if found and (found.count < _FEWEST_FOR_INTERVAL or np.nanmin(values) == np.nanmax(values)):
        return replace(found, low=None, high=None)
    return found

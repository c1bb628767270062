"""Judges rollouts against a scenario's checks. Needs neither torch nor Taichi."""

import numpy as np

from shred_learn.evaluation.safety import FIGURES
from shred_sim.scenario.checks import Checks
from shred_sim.table import Table

_FIGURE_OF = {"max_impact_speed_mps": "impact_speed_mps", "min_progress_m": "progress_m"}  # the rest have its name


def figure_of(check: str) -> str:
    """The column of the safety table that a check judges."""
    return _FIGURE_OF.get(check, check)


def margins(checks: Checks, table: Table) -> dict[str, np.ndarray]:
    """For each check, by row: how far it is from failing, in the figure's unit. Negative exactly where it fails.

    It is infinite where the figure is, and NaN in a rollout without the ego, which cannot be judged.
    """
    found = {}
    for name, limit in checks.limits.items():
        values = table[figure_of(name)].astype(float)
        if name == "max_impact_speed_mps":
            values[~table["collision"]] = 0.0
        margin = limit - values if FIGURES[figure_of(name)].higher_is_worse else values - limit
        found[name] = np.where(table["present"], margin, np.nan)
    return found

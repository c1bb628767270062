"""Edits of a scenario's checks."""

from dataclasses import fields, replace

from shred_learn.evaluation.safety import FIGURES
from shred_learn.experiments.check import figure_of
from shred_sim.scenario.checks import Checks
from shred_sim.scenario.model import Scenario

CHECK_NAMES = tuple(field.name for field in fields(Checks))
_WORDING = {  # and the limit that a new one starts with
    "collisions": ("Collisions", 0),
    "at_fault_collisions": ("Collisions at fault", 0),
    "max_impact_speed_mps": ("Impact speed", 2.0),
    "min_ttc_s": ("Time to collision", 1.0),
    "min_gap_m": ("Gap", 0.5),
    "min_pet_s": ("Post-encroachment", 1.0),
    "max_braking_mps2": ("Braking", 4.0),
    "max_jerk_mps3": ("Jerk", 10.0),
    "min_progress_m": ("Progress", 10.0),
    "goal": ("Reaches its goal", True),
    "offroad": ("Keeps to the road", False),
    "red_lights": ("Red lights run", 0),
    "stop_signs": ("Stop signs run", 0),
    "max_speeding_mps": ("Over the limit", 1.0),
}


def label_of(check: str) -> str:
    return _WORDING[check][0]


def limit_format(check: str) -> str:
    """For a number field, such as "≥ %.4g s". Empty for a check that has no number."""
    figure, first = FIGURES[figure_of(check)], _WORDING[check][1]
    number = "%.4g" if isinstance(first, float) else "%.0f"
    return "" if isinstance(first, bool) else f"{'≤' if figure.higher_is_worse else '≥'} {number} {figure.unit}".strip()


def add_check(scenario: Scenario, check: str) -> Scenario:
    return _with(scenario, check, _WORDING[check][1])


def set_limit(scenario: Scenario, check: str, limit: float) -> Scenario:
    return _with(scenario, check, round(max(limit, 0), 3 if isinstance(_WORDING[check][1], float) else None))


def remove_check(scenario: Scenario, check: str) -> Scenario:
    return _with(scenario, check, None)


def _with(scenario: Scenario, check: str, limit: float | None) -> Scenario:
    return replace(scenario, checks=replace(scenario.checks, **{check: limit}))  # type: ignore[arg-type]

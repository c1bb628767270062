"""The table of safety figures, with a row for each rollout."""

from dataclasses import dataclass

import numpy as np

from shred_learn.evaluation.safety.closeness import closeness
from shred_learn.evaluation.safety.collisions import collisions
from shred_learn.evaluation.safety.conduct import conduct
from shred_learn.evaluation.safety.lanes import lanes_of
from shred_learn.evaluation.safety.subjects import STEPS_AT_ONCE, Subjects, agent_names, chosen_agents
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.table import Table

_DECIMALS = 3  # so that braking at 6 m/s² is not found to be 6.00002


@dataclass(frozen=True)
class Figure:
    label: str
    unit: str = ""
    higher_is_worse: bool = True


FIGURES = {
    "collision": Figure("Collision"),
    "collided_with": Figure("Collided with"),
    "collision_time_s": Figure("Time of collision", "s", False),
    "impact_speed_mps": Figure("Impact speed", "m/s"),
    "at_fault": Figure("At fault"),
    "min_ttc_s": Figure("Least time to collision", "s", False),
    "min_gap_m": Figure("Least gap", "m", False),
    "min_pet_s": Figure("Least post-encroachment time", "s", False),
    "max_braking_mps2": Figure("Hardest braking", "m/s²"),
    "max_jerk_mps3": Figure("Greatest jerk", "m/s³"),
    "progress_m": Figure("Progress", "m", False),
    "goal": Figure("Reached its goal", "", False),
    "offroad": Figure("Off-road"),
    "red_lights": Figure("Red lights run"),
    "stop_signs": Figure("Stop signs run"),
    "max_speeding_mps": Figure("Most over the limit", "m/s"),
    "collisions": Figure("Agents collided with"),
    "at_fault_collisions": Figure("Collisions at fault"),
    "max_impact_speed_mps": Figure("Greatest impact speed", "m/s"),
    "present": Figure("On the map", "", False),
}


def safety_table(rollouts: Rollouts, scenario: Scenario, agent: str | None = None) -> Table:
    """Of the ego, or the agent of that name. Of several agents, each figure is the worst.

    In a rollout in which it never appears, `present` is false and its measures are NaN.
    """
    r, count = rollouts, len(rollouts.valid)
    subjects = Subjects(*np.nonzero(r.appears & chosen_agents(r, scenario, agent)))
    near = closeness(r, subjects)
    hits = collisions(r, subjects, near.contacts, lanes_of(scene_of(scenario)))
    own = _conduct(r, scenario, subjects, hits)
    own |= {"min_ttc_s": near.min_ttc_s, "min_gap_m": near.min_gap_m, "min_pet_s": near.min_pet_s}
    own["max_impact_speed_mps"] = np.zeros(len(subjects))
    np.maximum.at(own["max_impact_speed_mps"], hits["subject"], hits["speed_mps"])
    columns = {name: _worst(values, subjects.rollout, count, FIGURES[name]) for name, values in own.items()}
    columns |= _collision_columns(hits, subjects.rollout[hits["subject"]], count, agent_names(r, scenario))
    columns["present"] = np.bincount(subjects.rollout, minlength=count) > 0
    return Table({name: _rounded(columns[name]) for name in FIGURES})


def _conduct(r: Rollouts, scenario: Scenario, subjects: Subjects, hits: Table) -> Table:
    hit_s, blamed_s = np.full((2, len(subjects)), np.inf)
    np.minimum.at(hit_s, hits["subject"], hits["time_s"])
    np.minimum.at(blamed_s, hits["subject"], np.where(hits["at_fault"], hits["time_s"], np.inf))
    at_once = max(1, STEPS_AT_ONCE // (r.steps + 1))
    parts = (slice(first, first + at_once) for first in range(0, max(len(subjects), 1), at_once))
    return Table.stacked([conduct(r, scenario, subjects[some], hit_s[some], blamed_s[some]) for some in parts])


def _worst(values: np.ndarray, rollout: np.ndarray, count: int, figure: Figure) -> np.ndarray:
    worst = np.full(count, np.nan if values.dtype.kind == "f" else 0, values.dtype)
    worst[rollout] = values
    (np.maximum if figure.higher_is_worse else np.minimum).at(worst, rollout, values)
    return worst


def _collision_columns(hits: Table, rollout: np.ndarray, count: int, names: list[str]) -> dict[str, np.ndarray]:
    """A rollout's collision is the first that is the subject's fault, or else the first."""
    order = np.lexsort([hits["time_s"], ~hits["at_fault"]])
    collided, first = np.unique(rollout[order], return_index=True)
    told, row = hits.take(order[first]), np.full(count, -1)
    row[collided] = np.arange(len(collided))
    return {
        "collision": row >= 0,
        "collided_with": np.array([*(names[other] for other in told["other"]), ""])[row],
        "collision_time_s": np.append(told["time_s"], np.nan)[row],
        "impact_speed_mps": np.append(told["speed_mps"], np.nan)[row],
        "at_fault": np.append(told["at_fault"], False)[row],
        "collisions": np.bincount(rollout, minlength=count),
        "at_fault_collisions": np.bincount(rollout[hits["at_fault"]], minlength=count),
    }


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.round(_DECIMALS) + 0.0 if values.dtype.kind == "f" else values  # with no negative zero

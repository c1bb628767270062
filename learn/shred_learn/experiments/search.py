"""Spends a budget of rollouts on finding where a scenario's checks fail, a generation at a time."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from shred_learn.evaluation.safety.subjects import chosen_agents
from shred_learn.experiments import search_guide as guide
from shred_learn.experiments.check import figure_of, margins
from shred_learn.experiments.failures import near_distance
from shred_learn.experiments.results import Search, or_collisions
from shred_learn.experiments.search_space import Space, space_of
from shred_learn.experiments.trials import BeforeStep, carry_on, measured, play_versions, require_one_ego, warnings_of
from shred_learn.rollout.fanout import episode, play, rollouts_at_once, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.events import CONTACTS
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import MAX_ROLLOUTS, Scenario
from shred_sim.scenario.variation import middles, resolved
from shred_sim.table import Table

_FIRST_GENERATION, _SMALLEST_GENERATION, _LARGEST_GENERATION = 8, 4, 1024
_GROWTH, _GROWTH_AFTER_A_FAILURE = 0.15, 0.5  # a generation, as a share of what has been played
_UNGUIDED_GENERATION = 32
_WORSENING_SHARE, _WORSENED = 0.3, 5  # of a generation, which goes to making so many of the failures worse
_MOST_AT_ONCE = 64  # rollouts, so that several cores can share a generation
_MOST_WARNINGS = 8  # later ones mostly repeat these with other numbers
_SEEDS = 10**9
_SOONEST_COLLISION_S = 1.0  # an earlier one with a moved agent is the search's doing
_COLLISION_CHECKS = ("collisions", "at_fault_collisions", "max_impact_speed_mps")
_NEAR_COLLISION = ("min_gap_m", "min_ttc_s", "min_pet_s")

Candidates = tuple[np.ndarray, np.ndarray]  # points of the space, and a seed for each


def search(
    scenario: Scenario,
    handle: PolicyHandle,
    budget: int,
    vary: Collection[str] = (),
    batch: Batch | None = None,
    before_step: BeforeStep = carry_on,
    report: Callable[[Search], None] = lambda so_far: None,
) -> Search:
    """It follows from the scenario's seed. `vary` may hold "styles" and "starts", of the other road users."""
    budget = Value(budget, "budget", line=0).integer()
    if not 1 <= budget <= MAX_ROLLOUTS:
        raise InputError(f"the budget must lie between 1 and {MAX_ROLLOUTS:,} rollouts")
    found, rng = _begun(scenario, handle, budget, vary), np.random.default_rng(scenario.seed)
    work = partial(_played, found.space, handle, before_step)
    at_once = min(rollouts_at_once(scenario, steps_in(scenario.seconds_or_default)), _MOST_AT_ONCE)
    report(found)
    while found.table.row_count < budget:
        points, seeds = _next_generation(found, rng)
        pieces = [(points[k : k + at_once], seeds[k : k + at_once]) for k in range(0, len(seeds), at_once)]
        found = _with_generation(found, points, list((batch or Batch()).map(pieces, work)))
        report(found)
    return found


def _begun(scenario: Scenario, handle: PolicyHandle, budget: int, vary: Collection[str]) -> Search:
    require_one_ego(scenario)
    start = play(resolved(scenario, middles(scenario.parameters)), handle, [episode(scenario.seed)], 0)
    scenario = replace(scenario, checks=or_collisions(scenario.checks), seconds=scenario.seconds_or_default, rollouts=1)
    space = space_of(scenario, vary, start, int(chosen_agents(start, scenario, None).argmax()))
    return Search(space, budget, handle.label, Table(), np.zeros((0, space.dimensions)), space.idle(vary))


def _next_generation(found: Search, rng: np.random.Generator) -> Candidates:
    """A variation of a played point keeps its seed, and with that whatever was unlucky in its draws."""
    played, count = found.table.row_count, _generation_size(found)
    worst = np.array([failure.row for failure in found.failures[:_WORSENED]], int)
    worsening = int(_WORSENING_SHARE * count) if len(worst) and found.space.dimensions else 0
    worse = guide.around(found.points, np.resize(worst, worsening), rng)
    new = guide.propose(found.points, _distances(found), count - worsening, partial(_is_new, found), rng)
    parents, seeds = np.concatenate([new.parents, worse.parents]), rng.integers(_SEEDS, size=count)
    if played:
        seeds = np.where(parents == guide.NO_PARENT, seeds, found.table["seed"][parents])
    return np.concatenate([new.points, worse.points]), seeds


def _generation_size(found: Search) -> int:
    """Small ones waste the fewest rollouts, and large ones the least time."""
    played, guided = found.table.row_count, found.space.dimensions > 0
    growth = _GROWTH if guided and not found.failures else _GROWTH_AFTER_A_FAILURE
    least = (_SMALLEST_GENERATION if played else _FIRST_GENERATION) if guided else _UNGUIDED_GENERATION
    return min(max(least, int(growth * played)), _LARGEST_GENERATION, found.budget - played)


def _distances(found: Search) -> np.ndarray:
    """(rows, measures): how far each rollout stayed from failing. A count or a flag does not say."""
    table, columns = found.table, []
    if not table.row_count:
        return np.zeros((0, 0))
    by_check = margins(found.scenario.checks, table)
    columns += [margin for name, margin in by_check.items() if table[figure_of(name)].dtype.kind == "f"]
    if any(name in by_check for name in _COLLISION_CHECKS):
        excused = table["collision"] & ~table["failed"]
        columns += [np.where(excused, np.inf, table[figure]) for figure in _NEAR_COLLISION]
    distances = np.reshape(columns, (len(columns), table.row_count)).T
    return np.where(table["plausible"][:, None] & ~np.isnan(distances), distances, np.inf)


def _is_new(found: Search, points: np.ndarray) -> np.ndarray:
    """Not near a known failure."""
    axes = slice(len(found.space.parameters) or None)
    known = found.points[found.table["failed"], axes]
    return np.asarray(cKDTree(known).query(points[:, axes])[0] > near_distance(known.shape[1]))


def _with_generation(found: Search, points: np.ndarray, pieces: list[tuple[Table, list[str]]]) -> Search:
    table = Table.stacked([table for table, _ in pieces])
    table["generation"] = np.full(len(points), found.table["generation"][-1] + 1 if found.table else 0)
    return replace(
        found,
        table=Table.stacked([found.table, table]) if found.table else table,
        points=np.concatenate([found.points, points]),
        warnings=[*dict.fromkeys([*found.warnings, *(line for _, lines in pieces for line in lines)])][:_MOST_WARNINGS],
    )


def _played(
    space: Space, handle: PolicyHandle, before_step: BeforeStep, candidates: Candidates
) -> tuple[Table, list[str]]:
    points, seeds = candidates
    versions = [(space.scenario_at(point, seed), range(1)) for point, seed in zip(points, seeds.tolist(), strict=True)]
    rollouts = play_versions(space.scenario, versions, handle, before_step)
    table = measured(rollouts, space.scenario)
    plausible = _plausible(space, rollouts, table)
    table |= {"failed": table["failed"] & plausible, "plausible": plausible, "seed": seeds}
    return table, warnings_of(rollouts, table)


def _plausible(space: Space, rollouts: Rollouts, table: Table) -> np.ndarray:
    """False where moving the others put one of them off the road, onto somebody, or right in the ego's way."""
    moved = np.isin(rollouts.group, [other.agent.name for other in space.moved if other.starts_clear])
    astray = ((rollouts.bad_start | rollouts.events[:, :, 0])[:, moved] & CONTACTS).any(axis=1)
    return np.asarray(~astray & ~(bool(space.moved) & (table["collision_time_s"] < _SOONEST_COLLISION_S)))

"""The driving test: many different starts on each map, and how each type fares."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shred_learn.evaluation.outcomes import Counts, Figures, count_outcomes, joined, summarise
from shred_learn.evaluation.safety.summary import SafetySummary, has_ego, pooled, safety_rows, summarise_safety
from shred_learn.rollout.fanout import play_seeds, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_sim.batch import Batch
from shred_sim.scenario.document import MAX_NUMBER
from shred_sim.scenario.model import Goals, Scenario, Start
from shred_sim.scenario.overlay import scene_of
from shred_sim.table import Table

SEEDS_PER_TEST = 10_000
_MOST_LISTED = 10
_STARTS_TO_A_PART = 128
_FAULTS = ("collision", "offroad", "red_light")

Replay = Callable[[Scenario, float], str]  # the command that plays a scenario's first rollout for so many seconds


@dataclass(frozen=True)
class Case:
    """One start. Where there is an ego, the counts are its own."""

    scene: str
    seed: int
    collided: int
    offroad: int
    red_light: int
    replay: str


@dataclass(frozen=True)
class Driven:
    """The starts of one scenario."""

    scenario: Scenario  # as played
    seeds: list[int]
    counts: Counts
    placed: np.ndarray  # by start
    requested: int
    start: str
    goals: str
    lights_guessed: bool
    caveats: list[str]
    safety: Table | None  # by start, where an agent is singled out

    def faults(self, names: Sequence[str] = _FAULTS) -> np.ndarray:
        """(starts, faults): of the ego, or without one of everybody."""
        group = "ego" if ("ego", "collision") in self.counts else "all"
        return np.column_stack([self.counts[group, name][0] for name in names])


@dataclass(frozen=True)
class DriveReport:
    policy: str
    start: str  # "mixed" if the scenes differ, and likewise the goals
    goals: str
    seconds: float
    starts: int
    requested: int
    placed: int
    least_placed: int
    lights_guessed: bool
    figures: Figures
    by_start: dict[str, Figures]  # each kind of start and goals apart
    scenes: dict[str, Figures]
    worst: list[Case]
    warnings: list[str]
    safety: SafetySummary | None  # over the scenes in which an agent is singled out
    table: Table  # its figures in each of their starts


def start_seeds(scenario: Scenario, count: int) -> list[int]:
    """The scenario's own seed S, so that a saved failure is among them, and then 10,000 S + 1, + 2 and so on."""
    return [scenario.seed, *((scenario.seed * SEEDS_PER_TEST + k) % MAX_NUMBER for k in range(1, count))]


def start_parts(starts: int) -> list[range]:
    """The starts of one scenario that a process plays together."""
    return [range(starts)[first : first + _STARTS_TO_A_PART] for first in range(0, starts, _STARTS_TO_A_PART)]


def drive(scenario: Scenario, starts: range, handle: PolicyHandle, seconds: float, agent: str | None = None) -> Driven:
    """Each start is the first rollout of its seed. A scene with no scenario is spawned, unless it is told otherwise."""
    if scenario.file is None and not (
        scenario.start or scenario.members or scenario.keep_populated or scenario.goals == Goals.LOG
    ):
        scenario = replace(scenario, start=Start.SPAWN)
    seeds, road = start_seeds(scenario, starts.stop)[starts.start :], scene_of(scenario).map
    counts, placed, requested, warnings = [], [], 0, dict[str, None]()
    safety = []
    for some, r in play_seeds(scenario, handle, seeds, steps_in(seconds)):
        if agent is not None or has_ego(r, scenario):
            safety.append(safety_rows(r, scenario, agent, seed=np.array(some)))
        counts.append(count_outcomes(r, road))
        placed.append(r.valid[:, :, 0].sum(axis=1))
        requested += int(r.requested.sum())
        warnings |= dict.fromkeys(r.caveats)
    return Driven(
        scenario,
        seeds,
        joined(counts),
        np.concatenate(placed),
        requested,
        r.start,
        r.goals,
        r.lights_guessed,
        [*warnings],
        Table.stacked(safety) if safety else None,
    )


def drive_test(
    scenarios: Sequence[Scenario],
    handle: PolicyHandle,
    starts: int,
    seconds: float,
    batch: Batch,
    replay: Replay,
    agent: str | None = None,
) -> DriveReport:
    work = partial(_with_figures, handle, seconds, agent)
    results = list(map(_whole, batch.each_in_parts(scenarios, start_parts(starts), work, Scenario.describe)))
    driven = [each for each, _ in results]
    kinds: dict[str, list[Counts]] = {}
    for each in driven:
        kinds.setdefault(f"{each.start} start, {each.goals} goals", []).append(each.counts)
    names, placed = _distinct([each.scenario.describe() for each in driven]), np.concatenate([d.placed for d in driven])
    table = pooled([(name, each.safety) for name, each in zip(names, driven, strict=True) if each.safety])
    return DriveReport(
        policy=handle.label,
        start=_common([each.start for each in driven]),
        goals=_common([each.goals for each in driven]),
        seconds=seconds,
        starts=starts,
        requested=sum(each.requested for each in driven),
        placed=int(placed.sum()),
        least_placed=int(placed.min()),
        lights_guessed=any(each.lights_guessed for each in driven),
        figures=summarise(joined([each.counts for each in driven])),
        by_start={kind: summarise(joined(counts)) for kind, counts in kinds.items()},
        scenes={name: figures for name, (_, figures) in zip(names, results, strict=True)},
        worst=_worst(driven, names, seconds, replay),
        warnings=[f"{name}: {line}" for name, each in zip(names, driven, strict=True) for line in each.caveats],
        safety=summarise_safety(table) if table else None,
        table=table,
    )


def _with_figures(
    handle: PolicyHandle, seconds: float, agent: str | None, scenario: Scenario, starts: range
) -> tuple[Driven, Figures]:
    driven = drive(scenario, starts, handle, seconds, agent)
    return driven, summarise(driven.counts)


def _whole(results: list[tuple[Driven, Figures]]) -> tuple[Driven, Figures]:
    if len(results) == 1:
        return results[0]
    parts = [part for part, _ in results]
    whole = replace(
        parts[-1],
        seeds=[seed for part in parts for seed in part.seeds],
        counts=joined([part.counts for part in parts]),
        placed=np.concatenate([part.placed for part in parts]),
        requested=sum(part.requested for part in parts),
        caveats=list(dict.fromkeys(line for part in parts for line in part.caveats)),
        safety=Table.stacked([part.safety for part in parts if part.safety]) or None,
    )
    return whole, summarise(whole.counts)


def _worst(driven: list[Driven], names: list[str], seconds: float, replay: Replay) -> list[Case]:
    starts = [
        (name, each.scenario, seed, faults)
        for name, each in zip(names, driven, strict=True)
        for seed, faults in zip(each.seeds, each.faults().astype(int).tolist(), strict=True)
        if any(faults)
    ]
    starts.sort(key=lambda start: (-start[3][0] - start[3][1], -start[3][0], -start[3][2]))
    return [
        Case(name, seed, collided, offroad, red_light, replay(replace(scenario, seed=seed), seconds))
        for name, scenario, seed, (collided, offroad, red_light) in starts[:_MOST_LISTED]
    ]


def _common(words: list[str]) -> str:
    return words[0] if len(set(words)) == 1 else "mixed"


def _distinct(names: list[str]) -> list[str]:
    seen, distinct = Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct

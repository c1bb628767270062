"""Plays the set-ups, and sets each figure beside its target and the human value."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from shred_learn.evaluation.intervals import Estimate
from shred_learn.evaluation.traffic import logs, open_road, parking, priority, stop_lines, towns, walking
from shred_learn.evaluation.traffic.setups import Estimates, Played, Row, Stage
from shred_sim.batch import Batch
from shred_sim.errors import InputError, unknown
from shred_sim.records import Record
from shred_sim.scenario.model import Scenario

SETUPS = {
    setup.name: setup
    for module in (open_road, stop_lines, priority, towns, walking, parking)
    for setup in module.SETUPS
}


@dataclass(frozen=True)
class Figure(Record):
    setup: str
    label: str
    unit: str
    measured: Estimate | None  # None: nothing happened that it could be taken from
    at_least: float | None  # the target
    at_most: float | None
    met: bool | None  # None: it has no target
    people: str


@dataclass(frozen=True)
class TrafficReport(Record):
    policy: str
    seed: int
    figures: dict[str, Figure]
    warnings: list[str]


def chosen_setups(only: Iterable[str], has_scenes: bool) -> list[str]:
    """In the table's order. With no names, all that can be played."""
    known, names = [*SETUPS, logs.NAME], [name.strip().lower().replace("_", "-") for name in only]
    for name in (name for name in names if name not in known):
        raise InputError(unknown("set-up", name, known))
    if logs.NAME in names and not has_scenes:
        raise InputError(f"the set-up '{logs.NAME}' needs logged scenes")
    names = names or list(SETUPS)
    return [name for name in known if name in names or (name == logs.NAME and has_scenes)]


def traffic_test(stage: Stage, names: Sequence[str], scenes: Sequence[Scenario], batch: Batch) -> TrafficReport:
    """`batch` advances after each set-up and each scene."""
    if stage.handle.planner:
        raise InputError("traffic is measured for a policy or a baseline; a planner drives only one car")
    figures: dict[str, Figure] = {}
    warnings: list[str] = []
    setups = [name for name in names if name != logs.NAME]
    playing = Batch(batch.advance) if stage.watch else batch  # whoever watches is in this process
    for name, (estimates, lines) in zip(setups, playing.map(setups, partial(_measured, stage)), strict=True):
        figures.update(_figures(name, SETUPS[name].rows, estimates))
        warnings += lines
    if logs.NAME in names:
        estimates, notes = logs.measure(stage, scenes, batch)
        figures.update(_figures(logs.NAME, logs.ROWS, estimates))
        warnings += notes
    return TrafficReport(stage.handle.label, stage.seed, figures, warnings)


def _measured(stage: Stage, name: str) -> tuple[Estimates, list[str]]:
    """A set-up's figures and warnings."""
    warnings: list[str] = []

    def watch(played: Played) -> None:
        warnings.extend(f"{played.scenario.name}: {line}" for line in played.rollouts.warnings)
        if stage.watch:
            stage.watch(played)

    return SETUPS[name].measure(replace(stage, watch=watch)), warnings


def _figures(setup: str, rows: Sequence[Row], estimates: Estimates) -> Iterator[tuple[str, Figure]]:
    for row in rows:
        measured = estimates.get(row.name)
        low, high = (end if math.isfinite(end) else None for end in (row.at_least, row.at_most))
        within = measured is not None and row.at_least <= measured.value <= row.at_most
        met = None if low is None and high is None else within
        yield row.name, Figure(setup, row.label, row.unit, measured, low, high, met, row.people)

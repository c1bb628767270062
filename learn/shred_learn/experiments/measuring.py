"""The safety figures of scenarios' fan-outs, played in parts that cores can share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from shred_learn.evaluation.intervals import Estimate
from shred_learn.evaluation.safety.summary import (
    SafetySummary,
    pooled,
    safety_differences,
    safety_rows,
    summarise_safety,
)
from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.records import Record
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import MAX_ROLLOUTS, MAX_SECONDS, Scenario
from shred_sim.scenario.variation import varies
from shred_sim.scene.model import DT_S
from shred_sim.table import Table

if TYPE_CHECKING:
    from shred_learn.rollout.policy_handle import PolicyHandle

_ROLLOUTS_AT_ONCE = 128


@dataclass(frozen=True)
class Playing:
    """How scenarios are fanned out. None is the scenario's own."""

    rollouts: int | None = None
    seconds: float | None = None
    vary_start: bool = False
    agent: str | None = None

    def __post_init__(self) -> None:
        for name, read, least, most in (
            ("rollouts", Value.integer, 1, MAX_ROLLOUTS),
            ("seconds", Value.number, DT_S, MAX_SECONDS),
        ):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, read(Value(given, name, line=0)))
                if not least <= getattr(self, name) <= most:
                    raise InputError(f"{name} must lie between {least} and {most:,}")

    def rollouts_of(self, scenario: Scenario) -> int:
        return self.rollouts or scenario.rollouts_or_default

    def seconds_of(self, scenario: Scenario) -> float:
        return self.seconds or scenario.seconds_or_default

    def applied(self, scenario: Scenario) -> Scenario:
        return replace(scenario, rollouts=self.rollouts_of(scenario), seconds=self.seconds_of(scenario))


@dataclass(frozen=True)
class Part:
    number: int  # of the scenario, among those given
    scenario: Scenario
    playing: Playing
    rollouts: range


@dataclass(frozen=True)
class Measured:
    number: int
    table: Table
    warnings: list[str]


def parts_of(scenarios: Sequence[Scenario], playing: Playing) -> list[Part]:
    return [
        Part(number, scenario, playing, range(playing.rollouts_of(scenario))[first : first + _ROLLOUTS_AT_ONCE])
        for number, scenario in enumerate(scenarios)
        for first in range(0, playing.rollouts_of(scenario), _ROLLOUTS_AT_ONCE)
    ]


def measure(part: Part, handle: "PolicyHandle") -> Measured:
    from shred_learn.experiments.trials import require_one_ego
    from shred_learn.rollout.fanout import episode, play, steps_in

    scenario, playing = part.scenario, part.playing
    if playing.agent is None and varies(scenario):
        require_one_ego(scenario)
    episodes = [episode(scenario.seed, k, playing.vary_start) for k in part.rollouts]
    r = play(scenario, handle, episodes, steps_in(playing.seconds_of(scenario)))
    return Measured(part.number, safety_rows(r, scenario, playing.agent, rollout=np.array(part.rollouts)), r.warnings)


@dataclass(frozen=True)
class Comparison(Record):
    """Of two policies on the same seeds. As a dict it lacks the tables, so that `json.dumps` takes it."""

    policies: list[str]
    safety: list[SafetySummary]
    differences: dict[str, Estimate | None]  # the second less the first
    warnings: list[str]
    tables: list[Table]

    def __post_init__(self) -> None:
        super().__post_init__()
        del self["tables"]


def compare_safety(
    scenarios: Sequence[Scenario], handles: Sequence["PolicyHandle"], playing: Playing, batch: Batch
) -> Comparison:
    """The two handles must be on equal terms."""
    parts, names = parts_of(scenarios, playing), [scenario.describe() for scenario in scenarios]
    measured = [list(batch.map(parts, partial(measure, handle=handle))) for handle in handles]
    tables = [pooled([(names[each.number], each.table) for each in own]) for own in measured]
    warnings = (f"{names[each.number]}: {line}" for own in measured for each in own for line in each.warnings)
    summaries, labels = list(map(summarise_safety, tables)), [handle.label for handle in handles]
    return Comparison(labels, summaries, safety_differences(*tables), list(dict.fromkeys(warnings)), tables)

"""Plays scenarios and judges them against their checks. Importing it needs neither torch nor Taichi."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shred_learn.evaluation.intervals import Estimate, rate
from shred_learn.evaluation.safety import FIGURES
from shred_learn.evaluation.safety.summary import SafetySummary, pooled, summarise_safety, worst_of
from shred_learn.experiments.measuring import Measured, Part, Playing, measure, parts_of
from shred_learn.user_code import place_of
from shred_sim.batch import Batch
from shred_sim.errors import InputError, describe
from shred_sim.records import Record
from shred_sim.scenario.checks import Checks
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import files_in, is_yaml, scenarios_in
from shred_sim.table import Table

if TYPE_CHECKING:
    from shred_learn.rollout.policy_handle import PolicyHandle

_FIGURE_OF = {"min_progress_m": "progress_m"}  # the rest have its name
_NO_CHECKS = "has no checks; add some, such as checks: {collisions: 0}"


def figure_of(check: str) -> str:
    """The column of the safety table that a check judges."""
    return _FIGURE_OF.get(check, check)


def margins(checks: Checks, table: Table) -> dict[str, np.ndarray]:
    """For each check, by row: how far it is from failing, in the figure's unit. Negative exactly where it fails.

    It is infinite where the figure is, and NaN in a rollout without the ego, which cannot be judged. So a
    check holds only where `margin >= 0`.
    """
    found = {}
    for name, limit in checks.limits.items():
        values = table[figure_of(name)].astype(float)
        margin = limit - values if FIGURES[figure_of(name)].higher_is_worse else values - limit
        found[name] = np.where(table["present"], margin, np.nan)
    return found


@dataclass(frozen=True)
class CheckResult(Record):
    check: str
    limit: float
    passed: bool
    worst: float | None  # of the figure; None where there never is one
    failure_rate: Estimate | None
    failing_rollouts: list[int]  # the worst first


@dataclass(frozen=True)
class Verdict(Record):
    """Of one scenario."""

    name: str
    source: str
    seed: int
    rollouts: int
    seconds: float
    passed: bool
    checks: list[CheckResult]
    safety: SafetySummary
    warnings: list[str]


@dataclass(frozen=True, repr=False)
class CheckReport(Record):
    """True only if it passed. As a dict it lacks the table, so that `json.dumps` takes it."""

    policy: str
    passed: bool  # every check holds, and nothing was skipped
    scenarios: list[Verdict]
    unchecked: list[str]  # scenarios in a folder that have no checks
    skipped: list[dict[str, str]]  # the `source` and `cause` of each that could not be judged
    table: Table

    def __post_init__(self) -> None:
        super().__post_init__()
        del self["table"]

    def __bool__(self) -> bool:
        return self.passed

    @property
    def tally(self) -> str:
        passed = sum(verdict.passed for verdict in self.scenarios)
        counts = [f"{passed} passed", f"{len(self.scenarios) - passed} failed"]
        counts += [f"{len({each['source'] for each in self.skipped})} could not be judged"] * bool(self.skipped)
        return ", ".join(counts + [f"{len(self.unchecked)} without checks"] * bool(self.unchecked))

    def __repr__(self) -> str:
        """A failed `assert` shows this, so it names what failed."""
        failed = (
            f"{verdict.name}: {result.check} fails in {len(result.failing_rollouts)} of {verdict.rollouts}"
            for verdict in self.scenarios
            for result in verdict.checks
            if not result.passed
        )
        return f"<Check of {self.policy}: {' · '.join([self.tally, *failed])}>"


def scenarios_to_check(sources: Sequence[Scenario | str | Path], batch: Batch) -> tuple[list[Scenario], list[str]]:
    """Those with checks, and the names of a folder's others. One without checks that is named itself is skipped.

    A folder's scene files are passed over, since they are its scenarios' maps.
    """
    given = [source for source in sources if isinstance(source, Scenario)]
    paths = [source for source in sources if not isinstance(source, Scenario)]
    folders, files = ([path for path in paths if Path(path).is_dir() == wanted] for wanted in (True, False))
    for folder in (folder for folder in folders if not any(map(is_yaml, files_in(folder)))):
        raise InputError(f"{folder}: the folder holds no scenario YAML")
    listed = scenarios_in([*files, *(file for folder in folders for file in files_in(folder) if is_yaml(file))], batch)
    named = {Path(file).resolve() for file in files}
    unchecked = [each for each in listed if not each.checks and each.file and each.file.resolve() not in named]
    checked, passed_over = [each for each in given + listed if each.checks], set(map(id, unchecked))
    for scenario in given + listed:
        if not scenario.checks and not (checked and id(scenario) in passed_over):
            batch.skip(scenario.describe(), _NO_CHECKS)
    if not checked:
        raise batch.total_failure() if batch.skipped else InputError("there is no scenario to check")
    return checked, [scenario.describe() for scenario in unchecked]


def check_scenarios(
    scenarios: Sequence[Scenario], handle: "PolicyHandle", playing: Playing, batch: Batch, unchecked: Sequence[str] = ()
) -> CheckReport:
    """A scenario that cannot be played to its end, also through a planner's error, is skipped and fails the whole."""
    parts, skipped_before = parts_of(scenarios, playing), len(batch.skipped)
    measured: dict[int, list[Measured]] = {}
    try:
        for each in batch.each(parts, partial(_measure, handle=handle), lambda part: part.scenario.describe()):
            measured.setdefault(each.number, []).append(each)
    except InputError:  # none could be played, which the report says
        if len(batch.skipped) == skipped_before:
            raise
    verdicts, tables = [], []
    for number, own in measured.items():
        scenario, table = scenarios[number], Table.stacked([each.table for each in own])
        if table.row_count == playing.rollouts_of(scenario):
            verdicts.append(_verdict(scenario, playing, table, [line for each in own for line in each.warnings]))
            tables.append((scenario.describe(), table))
    passed = not batch.skipped and len(verdicts) == len(scenarios) and all(verdict.passed for verdict in verdicts)
    return CheckReport(handle.label, passed, verdicts, [*unchecked], list(map(vars, batch.skipped)), pooled(tables))


def _measure(part: Part, handle: "PolicyHandle") -> Measured:
    try:
        measured = measure(part, handle)
    except (InputError, OSError) as error:
        raise InputError(describe(error)) from error
    except (Exception, SystemExit) as error:
        place = place_of(error, handle.users_module) or place_of(error)
        raise InputError(f"{describe(error)} (at {place})") from error
    if not measured.table["present"].all():
        absent = measured.table["rollout"][~measured.table["present"]]
        raise InputError("; ".join([f"the ego is not on the map in rollout {absent[0]}", *measured.warnings]))
    return measured


def _verdict(scenario: Scenario, playing: Playing, table: Table, warnings: list[str]) -> Verdict:
    results = []
    for name, margin in margins(scenario.checks, table).items():
        order = np.lexsort([-np.nan_to_num(table["impact_speed_mps"]), margin])
        fails, limit = ~(margin >= 0), scenario.checks.limits[name]
        failing = table["rollout"][order[fails[order]]].tolist()
        results.append(CheckResult(name, limit, not failing, worst_of(table, figure_of(name)), rate(fails), failing))
    return Verdict(
        name=scenario.title,
        source=scenario.describe(),
        seed=scenario.seed,
        rollouts=table.row_count,
        seconds=playing.seconds_of(scenario),
        passed=all(result.passed for result in results),
        checks=results,
        safety=summarise_safety(table),
        warnings=list(dict.fromkeys(warnings)),
    )

"""Sweeps and searches as the user sets them up, and the commands that do the same."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from shred_learn.baselines import names_planner
from shred_learn.experiments.grids import DEFAULT_COUNT, read_grid
from shred_learn.experiments.results import SUMMARISED, Search
from shred_sim.errors import InputError
from shred_sim.scenario.model import MAX_ROLLOUTS, Scenario, without_planner
from shred_sim.scenario.ranges import Range
from shred_sim.scenario.reader import read_scenario
from shred_sim.scenario.writer import save_scenario
from shred_studio.commands import command_line, policy_option
from shred_studio.editor.dispatcher import Dispatcher
from shred_studio.editor.editing import Editing
from shred_studio.editor.messages import SearchJob, StudyJob, SweepJob
from shred_studio.editor.options import PlayOptions
from shred_studio.editor.results import Study, StudyKind
from shred_studio.editor.training import Snapshot

MOST_VALUES = 100  # along one axis of a sweep
_REPORTS, _FEWEST_AT_ONCE = 20, 32  # a sweep's batches, whose end alone shows progress and is kept on cancelling


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    count: int = DEFAULT_COUNT

    @property
    def text(self) -> str:
        return f"{self.low:.12g}:{self.high:.12g}:{self.count}"


class Studies:
    """What the Test tab holds, kept apart from its widgets so that it survives a change of theme."""

    def __init__(self, editing: Editing, options: PlayOptions, dispatcher: Dispatcher) -> None:
        self._editing, self._options, self._dispatcher = editing, options, dispatcher
        self.kind: StudyKind = "sweep"
        self.rollouts, self.budget = 4, 200  # at each point of a sweep, and of a search
        self.vary: tuple[str, ...] = ()
        self.reset()

    def reset(self) -> None:
        self.seed: int | None = None  # of a search; None for the scenario's
        self._names: tuple[str, ...] = ()
        self._axes: dict[tuple[str, Range], Axis] = {}  # until the parameter's own range is edited
        self._command: tuple[object, str, Snapshot | None] = None, "", None

    @property
    def axes(self) -> list[Axis]:
        """Of the sweep: one or two, or none if the scenario has no parameters."""
        parameters = self._editing.document.scenario.parameters
        first = sorted(parameters, key=lambda name: parameters[name].low == parameters[name].high)[:1]
        names = [name for name in self._names if name in parameters] or first
        return [self._axes.get((name, parameters[name])) or _whole_range(name, parameters[name]) for name in names]

    def choose(self, place: int, name: str | None) -> None:
        """The sweep's first or second parameter."""
        names: list[str | None] = [axis.name for axis in self.axes]
        names[place : place + 1] = [name]
        self._names = tuple(filter(None, dict.fromkeys(names)))

    def set_axis(self, name: str, low: float, high: float, values: float) -> None:
        ends = self._editing.document.scenario.parameters[name]
        self._axes[name, ends] = Axis(name, low, high, _within(values, 2, MOST_VALUES))

    def set_rollouts(self, rollouts: float) -> None:
        self.rollouts = _within(rollouts, 1, MAX_ROLLOUTS)

    def set_budget(self, budget: float) -> None:
        self.budget = _within(budget, 1, MAX_ROLLOUTS)

    def set_seed(self, seed: float) -> None:
        self.seed = replace(self._editing.document.scenario, seed=max(round(seed), 0)).seed

    def set_varied(self, word: str, wanted: bool) -> None:
        self.vary = tuple(sorted({*self.vary, word} if wanted else set(self.vary) - {word}))

    @property
    def search_seed(self) -> int:
        return self._editing.document.scenario.seed if self.seed is None else self.seed

    @property
    def total(self) -> int:
        """Of rollouts."""
        return self.budget if self.kind == "search" else self.rollouts * math.prod(axis.count for axis in self.axes)

    def start(self) -> None:
        self._dispatcher.start_study(self.kind, Study(self._job(), self._dispatcher.basis, self.total))

    def command(self, figure: str = "") -> str:
        """It names the scenario's file if that holds the scenario, and otherwise a copy: see `write_copy`.

        `figure` is what a sweep is to plot, if the command can.
        """
        document, options, arguments = self._editing.document, self._options, self._arguments(figure)
        key = document.scenario, document.path, document.saved, options.policy, arguments
        if key != self._command[0]:
            folder = next(path for k in count(1) if not (path := Path("runs", f"{self.kind}-{k}").absolute()).exists())
            played = document.scenario if names_planner(options.policy) else without_planner(document.scenario)
            copy = None if _holds(document.path, played) else Snapshot(document, folder, played)
            words = [self.kind, copy.path if copy else document.path, *arguments, *policy_option(options.policy)]
            self._command = key, command_line([*words, *_outputs(self.kind, folder)]), copy
        return self._command[1]

    def write_copy(self) -> None:
        """Of the scenario, if the last command names one."""
        if copy := self._command[2]:
            copy.write()

    def save_failure(self, study: Study, row: int, path: Path) -> str:
        """Of a search. Gives the command that fails on it."""
        assert isinstance(study.found, Search)
        save_scenario(study.found.trial(row).scenario, path, b"")
        return command_line(["check", path.absolute(), *policy_option(study.job.policy)])

    def _arguments(self, figure: str) -> list[object]:
        if self.kind == "search":
            varied = [word for name in self.vary for word in ("--vary", name)]
            return ["--budget", self.budget, "--seed", self.search_seed, *varied]
        grid = [word for axis in self.axes for word in ("--grid", f"{axis.name}={axis.text}")]
        return [*grid, "--rollouts", self.rollouts, *["--figure", figure] * (figure in SUMMARISED)]

    def _job(self) -> StudyJob:
        scenario = replace(self._editing.document.scenario, seconds=self._options.seconds)
        if self.kind == "search":
            return SearchJob(replace(scenario, seed=self.search_seed), self._options.policy, self.budget, self.vary)
        for axis in (axis for axis in self.axes if axis.low >= axis.high):
            raise InputError(f"Not started: the range of {axis.name} must run from a low value to a higher one.")
        grid = {axis.name: axis.text for axis in self.axes}
        read_grid(scenario, grid, self.rollouts)  # so that a grid that is refused does not cost the last sweep
        at_once = max(_FEWEST_AT_ONCE, self.total // _REPORTS)
        return SweepJob(replace(scenario, rollouts=self.rollouts), self._options.policy, grid, at_once)


def _whole_range(name: str, ends: Range) -> Axis:
    """A parameter that is fixed gets a range from its value up."""
    return Axis(name, ends.low, ends.high if ends.low < ends.high else ends.low + max(abs(ends.low), 1.0))


def _outputs(kind: StudyKind, folder: Path) -> list[object]:
    if kind == "sweep":
        return ["-o", folder / "table.csv", "-o", folder / "plot.png"]
    return ["--table", folder / "table.csv", "-o", folder / "failures"]


def _within(number: float, least: int, most: int) -> int:
    return min(max(round(number), least), most)


def _holds(path: Path | None, scenario: Scenario) -> bool:
    with suppress(InputError, OSError):
        return path is not None and read_scenario(path) == scenario
    return False

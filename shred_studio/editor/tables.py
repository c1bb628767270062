"""The table under the map: whose rollouts it lists, whether they are still the scenario's, and what is plotted."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

from shred_learn.experiments.results import SUMMARISED, Search, Sweep
from shred_sim.errors import InputError
from shred_sim.scenario.checks import Checks
from shred_studio.editor.charts import HeatMap, Points, over_grid, scatter
from shred_studio.editor.dispatcher import Dispatcher
from shred_studio.editor.editing import Editing
from shred_studio.editor.messages import SearchJob
from shred_studio.editor.results import Results, Study, StudyKind
from shred_studio.editor.sheet import NUMBER, VERDICT, Sheet, Sorting
from shred_studio.editor.wording import counted

Source = Literal["fan-out"] | StudyKind
GRID = ""  # in place of the plot's x: a sweep's curve or heat map
T = TypeVar("T")


class Tables:
    def __init__(self, editing: Editing, results: Results, dispatcher: Dispatcher) -> None:
        self._editing, self._results, self._dispatcher = editing, results, dispatcher
        self.open = False
        self.dismissed = False  # by the user, so that it does not open by itself again
        self.sorting = Sorting()
        self._kept: dict[str, tuple[object, Any]] = {}
        self.reset()

    def reset(self) -> None:
        self.source: Source = "fan-out"
        self.wanted_agent: str | None = None
        self._axes: dict[Source, dict[str, str]] = {}  # as the user chose them

    def show(self, source: Source) -> None:
        self.source, self.open = source, True

    def toggle(self) -> None:
        self.open, self.dismissed = not self.open, self.open

    def offer(self) -> None:
        self.open = self.open or not self.dismissed

    @property
    def study(self) -> Study | None:
        return None if self.source == "fan-out" else self._results.studies.get(self.source)

    @property
    def agent(self) -> str | None:
        """Whose figures the fan-out's table has, for as long as it is there; None for the ego's."""
        fan, name = self._results.fan, self.wanted_agent
        return name if fan and (name in fan.source_id or name in fan.group) else None

    def outdated(self, study: Study) -> str:
        """Why it does not belong to what the window has now; empty if it does."""
        then, now = study.basis, self._dispatcher.basis
        judged_by = study.job.scenario.checks if isinstance(study.job, SearchJob) else None
        causes = {
            "the scenario has been edited": then.scenario != now.scenario,
            "the policy has changed": (then.policy, then.stamp) != (now.policy, now.stamp),
            "the length has changed": then.seconds != now.seconds,
            "the checks have changed": judged_by not in (None, self._editing.scenario.checks),
        }
        return next((f"Out of date: {cause}" for cause, holds in causes.items() if holds), "")

    @property
    def caveat(self) -> str:
        """Of the table that is shown."""
        if study := self.study:
            return self.outdated(study)
        is_old = self.source == "fan-out" and self._results.measured and not self._dispatcher.fanned
        return "Out of date: the scenario has been edited" if is_old else ""

    @property
    def extent(self) -> str:
        if study := self.study:
            return f"{study.extent}: {study.found.policy}" if study.found else ""
        fan = self._results.fan
        return f"{counted(len(fan.valid), 'rollout')}: {fan.policy}" if fan and self.sheet else ""

    @property
    def absence(self) -> str:
        """Why there is no table."""
        if study := self.study:
            return "Playing the first rollouts…" if study.state == "running" else "It ended before its first rollouts."
        if self.source != "fan-out":
            return f"There is no {self.source} yet. Start one in the Test tab."
        if measured := self._results.measured:
            return f"No figures: {measured.problem}. Or select an agent, and choose it above."
        return "Playing…" if self._dispatcher.worker.job or self._dispatcher.fanned else "F5 plays the rollouts."

    @property
    def sheet(self) -> Sheet | None:
        if study := self.study:
            return self.sheet_of(study)
        measured = self._results.measured if self.source == "fan-out" else None
        if measured is None or not measured.table:
            return None
        checks = self._editing.scenario.checks if self.agent is None else Checks()  # they are the ego's alone
        return self._keep("fan-out", (measured, checks), lambda: Sheet(measured.table, checks))

    def sheet_of(self, study: Study) -> Sheet | None:
        """A sweep is judged anew as the checks are edited. A search was guided by those that it had."""
        found, guided = study.found, isinstance(study.found, Search)
        if found is None or not found.table:
            return None
        checks = found.scenario.checks if guided or self.outdated(study) else self._editing.scenario.checks
        swept = tuple(found.grid) if isinstance(found, Sweep) else ()
        return self._keep(type(found).__name__, (found, checks), lambda: Sheet(found.table, checks, guided, swept))

    def choices(self, axis: str) -> dict[str, str]:
        """What the plot's "x" or "y" can be, by label. The first is the default."""
        if (sheet := self.sheet) is None:
            return {}
        figures = [name for name in sheet.figures if sheet.values(name).dtype.kind != "U"]
        sweep = self.study.found if self.study and isinstance(self.study.found, Sweep) else None
        if axis == "x":
            grid = {("Curve" if len(sweep.grid) == 1 else "Heat map"): GRID} if sweep else {}
            return grid | {sheet.column(name).title: name for name in (*sheet.drawn, NUMBER, *figures)}
        first = [name for name in figures if name in ("min_ttc_s", "min_gap_m")]
        names = [*[VERDICT] * (sweep is not None), *first, *figures, VERDICT, *sheet.drawn]
        on_grid = self.axis("x") == GRID
        return {sheet.column(name).title: name for name in names if name in SUMMARISED or not on_grid}

    def axis(self, axis: str) -> str:
        names, chosen = list(self.choices(axis).values()), self._axes.get(self.source, {}).get(axis)
        return chosen if chosen is not None and chosen in names else next(iter(names), NUMBER)

    def axis_title(self, axis: str, short: bool = False) -> str:
        """Of what is plotted along it. The `short` one is its column's heading."""
        name, sheet = self.axis(axis), self.sheet
        if short and sheet and name != GRID:
            return sheet.column(name).label
        return next((title for title, own in self.choices(axis).items() if own == name), "")

    def set_axis(self, axis: str, name: str) -> None:
        self._axes.setdefault(self.source, {})[axis] = name

    @property
    def swept_figure(self) -> str:
        """What the user chose to plot of a sweep, if anything."""
        return self._axes.get("sweep", {}).get("y", "")

    @property
    def chart(self) -> Points | HeatMap | None:
        if (sheet := self.sheet) is None:
            return None
        found = self.study and self.study.found

        def made() -> Points | HeatMap:
            x, y = self.axis("x"), self.axis("y")
            return over_grid(sheet, found, y) if isinstance(found, Sweep) and x == GRID else scatter(sheet, x, y)

        return self._keep("chart", (sheet, dict(self._axes.get(self.source, {}))), made)

    def save_csv(self, path: Path) -> None:
        """In the order shown, with the columns that the command line writes."""
        if (sheet := self.sheet) is None:
            raise InputError("there is no table to write yet")
        sheet.table.take(self.sorting.order(sheet)).save_csv(path)

    def _keep(self, name: str, key: object, make: Callable[[], T]) -> T:
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = key, make()
        kept: T = self._kept[name][1]
        return kept

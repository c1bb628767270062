"""A table of rollouts as the window shows it: its columns, its verdicts, its rates and its order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from shred_learn.evaluation.intervals import rate
from shred_learn.evaluation.safety import FIGURES
from shred_learn.experiments.check import figure_of, margins
from shred_learn.experiments.results import failing, judged, or_collisions
from shred_sim.scenario.checks import Checks
from shred_sim.scene.units import MPS_PER_KMH
from shred_sim.table import Table

NUMBER, VERDICT = "#", "failed"
_INFINITE = "none"  # of a time to collision, gap or post-encroachment time
_FIRST_FIGURES = ("collision", "min_ttc_s", "min_gap_m")  # before the parameters, which may fill the table's width
_RATES = {"collision": "Collision", "at_fault": "At fault", "offroad": "Off-road", "goal": "Goal"}
_SHORT_LABELS = {
    "collided_with": "With",
    "collision_time_s": "Hit at",
    "impact_speed_mps": "Impact",
    "max_impact_speed_mps": "Worst impact",
    "min_ttc_s": "TTC",
    "min_gap_m": "Gap",
    "min_pet_s": "PET",
    "max_braking_mps2": "Braking",
    "max_jerk_mps3": "Jerk",
    "goal": "Goal",
    "red_lights": "Red lights",
    "stop_signs": "Stop signs",
    "max_speeding_mps": "Speeding",
    "collisions": "Collisions",
    "at_fault_collisions": "Faults",
}
_OF_THE_FIRST_COLLISION = {
    "collisions": "collision",
    "at_fault_collisions": "at_fault",
    "max_impact_speed_mps": "impact_speed_mps",
}  # what says the same, while no rollout has several
_LONGEST_NAME = 18  # characters of a cell


@dataclass(frozen=True)
class Column:
    name: str
    label: str  # short, for its heading
    unit: str
    title: str  # in full
    is_number: bool


@dataclass(frozen=True)
class Rate:
    label: str
    value: str
    interval: str


class Sheet:
    """`checks` judge the rows; without any, a collision is a failure. A `guided` table is no fair sample."""

    def __init__(self, table: Table, checks: Checks, guided: bool = False, swept: Sequence[str] = ()) -> None:
        self.checks, self.guided, self.row_count, self._swept = checks, guided, table.row_count, swept
        self._broken = {figure_of(name): m < 0 for name, m in margins(or_collisions(checks), table).items()}
        self.judged, self.failed = judged(table), failing(checks, table)
        self.table = Table(table | {VERDICT: self.failed})

    @cached_property
    def drawn(self) -> list[str]:
        """The parameters that differ between rollouts, the swept ones first."""
        names = takewhile(lambda name: name not in FIGURES, self.table)
        return sorted((name for name in names if np.ptp(self.table[name]) > 0), key=lambda n: n not in self._swept)

    @cached_property
    def figures(self) -> list[str]:
        """Those that are checked come early."""
        names = (self._shown_as(name) for name in (*_FIRST_FIGURES, *self._broken, *FIGURES) if name != "present")
        return list(dict.fromkeys(names))

    @cached_property
    def columns(self) -> list[Column]:
        has_verdict = bool(self.checks) or not self.judged.all()
        names = [NUMBER, *[VERDICT] * has_verdict, *_FIRST_FIGURES, *self.drawn, *self.figures]
        return [self.column(name) for name in dict.fromkeys([*names, *["seed"] * self.guided])]

    def column(self, name: str) -> Column:
        is_number = self.values(name).dtype.kind in "fiu"
        if figure := FIGURES.get(name):
            title = figure.label + f", {figure.unit}" * bool(figure.unit)
            unit = "m/s (km/h)" if _is_speed(name) else figure.unit
            return Column(name, _SHORT_LABELS.get(name, figure.label), unit, title, is_number)
        own = {NUMBER: ("#", "Rollout"), VERDICT: ("Checks", "Failure"), "seed": ("Seed", "Seed")}
        parameter = f"${name.removeprefix('parameter_')}"  # a bare `gap` would read like the figure
        label, title = own.get(name, (parameter, name))
        return Column(name, label, "", title, is_number)

    def values(self, name: str) -> np.ndarray:
        return np.arange(1, self.row_count + 1) if name == NUMBER else self.table[name]

    def texts(self, row: int) -> list[str]:
        return [self.text(row, column.name) for column in self.columns]

    def text(self, row: int, name: str) -> str:
        if name == VERDICT:
            unjudged = "implausible" if self.table["present"][row] else "no ego"
            return unjudged if not self.judged[row] else "fail" if self.failed[row] else "pass"
        if name in FIGURES and not self.table["present"][row]:
            return "–"
        value = row + 1 if name == NUMBER else self.table[name][row].item()
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, str):
            return value if len(value) <= _LONGEST_NAME else value[: _LONGEST_NAME - 1] + "…"
        if not np.isfinite(value):
            return "–" if np.isnan(value) else _INFINITE
        if _is_speed(name):
            return f"{value:.2f} ({value / MPS_PER_KMH:.0f})"
        return f"{value:.{self._decimals.get(name, 2)}f}" if isinstance(value, float) else str(value)

    def widest(self, name: str) -> str:
        """About the longest of a column's texts, without formatting them all."""
        values = self.judged if name == VERDICT else self.values(name)
        if values.dtype.kind == "U":
            values = np.strings.str_len(values)
        sizes = np.where(np.isfinite(values), values, 0)
        return max((self.text(int(row), name) for row in (sizes.argmin(), sizes.argmax())), key=len)

    def is_alarming(self, row: int, name: str) -> bool:
        """The verdict of a failure, and the figures that cause it."""
        if not self.failed[row]:
            return False
        return name == VERDICT or name in map(self._shown_as, self.broken(row))

    def broken(self, row: int) -> list[str]:
        """The figures whose checks fail."""
        return [figure for figure, flags in self._broken.items() if flags[row]]

    @cached_property
    def rates(self) -> list[Rate]:
        """With 95% intervals, but not over a sweep, whose points share their draws. A guided table gives counts."""
        found = []
        for name, label in (({VERDICT: "Checks fail"} if self.checks else {}) | _RATES).items():
            flags = self.table[name][self.judged]
            if self.guided:
                found.append(Rate(label, f"{flags.sum():,}", ""))
            elif (share := rate(flags)) and share.low is not None and share.high is not None:
                interval = "" if self._swept else f"{_percent(share.low)}–{_percent(share.high)}"
                found.append(Rate(label, f"{_percent(share.value)}%", interval))
        return found

    def _shown_as(self, figure: str) -> str:
        return figure if self._has_several_collisions else _OF_THE_FIRST_COLLISION.get(figure, figure)

    @cached_property
    def _has_several_collisions(self) -> bool:
        return bool(self.table["collisions"].max() > 1)

    @cached_property
    def _decimals(self) -> dict[str, int]:
        """Enough for a parameter to show a hundredth of its range."""
        return {name: max(0, 2 - int(np.floor(np.log10(np.ptp(self.table[name]))))) for name in self.drawn}


def _is_speed(name: str) -> bool:
    return name in FIGURES and FIGURES[name].unit == "m/s"


def _percent(share: float) -> str:
    """A rare event is not rounded to none, nor a nearly certain one to all."""
    distance = 100 * min(share, 1 - share)
    decimals = 0 if distance == 0 or distance >= 10 else 1 - min(int(np.floor(np.log10(distance))), 0)
    return f"{100 * share:.{decimals}f}"


class Sorting:
    def __init__(self) -> None:
        self.key = NUMBER, False  # the column, and whether it descends
        self._kept: tuple[object, np.ndarray] = None, np.zeros(0, int)

    def toggle(self, name: str) -> None:
        """The first click on a figure puts the worst on top."""
        worst_is_high = name == VERDICT or (name in FIGURES and FIGURES[name].higher_is_worse)
        self.key = name, not self.key[1] if name == self.key[0] else worst_is_high

    def order(self, sheet: Sheet) -> np.ndarray:
        """Rows without the figure or a verdict come last either way, and equal ones keep their order."""
        if self._kept[0] != (sheet, self.key):
            name, descending = self.key if any(c.name == self.key[0] for c in sheet.columns) else (NUMBER, False)
            values = sheet.values(name)
            missing = values == "" if values.dtype.kind == "U" else np.isnan(values)
            if name == VERDICT or name in FIGURES:
                missing |= ~sheet.judged
            ranks = np.unique(values, return_inverse=True)[1]
            self._kept = (sheet, self.key), np.lexsort([-ranks if descending else ranks, missing])
        return self._kept[1]

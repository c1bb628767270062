"""What is plotted beside the table, and which rollout a click on it means."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.ticker import MaxNLocator

from shred_learn.evaluation.safety import FIGURES
from shred_learn.evaluation.safety.summary import FAR, MEANS
from shred_learn.experiments.results import Sweep
from shred_studio.editor.sheet import Sheet

Limits = tuple[float, float]
_MARGIN = 0.06  # around the data, as a share of its range
_ABOVE = 0.2  # from the highest finite value to where infinite ones are drawn
_REACH_PX = 14.0
_TICKS = 4


@dataclass(frozen=True)
class Scale:
    """Of an axis or of colours."""

    title: str
    limits: Limits
    infinite_at: float | None = None
    is_flag: bool = False
    ceiling: float = np.inf  # higher values are drawn with the infinite ones

    @staticmethod
    def of(title: str, values: np.ndarray, figure: str = "") -> "Scale":
        ceiling = FAR.get(figure, np.inf)  # a time of many minutes would flatten those that matter
        finite = values[values < ceiling].astype(float)
        low, high = (0.0, 1.0) if values.dtype == bool or not len(finite) else (finite.min(), finite.max())
        low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
        top = high + _ABOVE * (high - low) if (values >= ceiling).any() else None
        return Scale(title, (float(low), float(high if top is None else top)), top, values.dtype == bool, ceiling)

    @property
    def padded(self) -> Limits:
        low, high = self.limits
        return low - _MARGIN * (high - low), high + _MARGIN * (high - low)

    @property
    def ticks(self) -> tuple[tuple[str, float], ...]:
        """Where plain numbers would not do."""
        if self.is_flag:
            return ("no", 0.0), ("yes", 1.0)
        if self.infinite_at is None:
            return ()
        low, high = self.limits[0], self.infinite_at - _ABOVE * np.ptp(self.limits) / (1 + _ABOVE)
        marks = [mark for mark in MaxNLocator(_TICKS).tick_values(low, high) if low <= mark <= high]
        return *((f"{mark:.6g}", float(mark)) for mark in marks), (f"≥ {self.ceiling:g}", self.infinite_at)

    def placed(self, values: np.ndarray) -> np.ndarray:
        return np.where(values >= self.ceiling, self.limits[1], values).astype(float)


@dataclass(frozen=True, eq=False)
class Points:
    """A scatter, or a curve through a sweep's points with a band around it. Each stands for a row of the table."""

    x: Scale
    y: Scale
    xy: np.ndarray  # (n, 2)
    rows: np.ndarray
    failed: np.ndarray
    band: np.ndarray | None = None  # (n, 2): low and high

    def row_at(self, place: tuple[float, float], size_px: tuple[float, float]) -> int | None:
        px_per_unit = np.divide(size_px, [np.ptp(self.x.padded), np.ptp(self.y.padded)])
        distances = np.linalg.norm((self.xy - place) * px_per_unit, axis=1)
        if not len(distances) or distances.min() > _REACH_PX:
            return None
        return int(self.rows[np.lexsort([~self.failed, distances.round()])[0]])  # failures are drawn on top


@dataclass(frozen=True, eq=False)
class HeatMap:
    x: Scale
    y: Scale
    colour: Scale
    xy: np.ndarray  # (n, 2): the middles of the cells
    cell: np.ndarray  # its width and height
    badness: np.ndarray  # from 0 to 1 along the colours
    rows: np.ndarray
    failed: np.ndarray
    higher_is_worse: bool

    def row_at(self, place: tuple[float, float], size_px: tuple[float, float]) -> int | None:
        inside = (np.abs(self.xy - place) <= self.cell / 2).all(axis=1)
        return int(self.rows[inside.argmax()]) if inside.any() else None


def scatter(sheet: Sheet, x_name: str, y_name: str) -> Points:
    """Rollouts that are not judged, or to which a figure does not apply, are left out."""
    x = Scale.of(sheet.column(x_name).title, sheet.values(x_name), x_name)
    y = Scale.of("", sheet.values(y_name), y_name)
    xy = np.column_stack([x.placed(sheet.values(x_name)), y.placed(sheet.values(y_name))])
    rows = np.flatnonzero(sheet.judged & ~np.isnan(xy).any(axis=1))
    return Points(x, y, xy[rows], rows, sheet.failed[rows])


def over_grid(sheet: Sheet, sweep: Sweep, figure: str) -> Points | HeatMap:
    """At each point, the share or mean as the sheet's checks judge it, and on a curve its interval."""
    higher_is_worse = figure not in FIGURES or FIGURES[figure].higher_is_worse
    points, rows = _worst_rows(sheet, sweep.rollouts, figure, higher_is_worse)
    values = np.array([list(sweep.points[point].values()) for point in points]).reshape(-1, len(sweep.grid))
    sweep, failed = replace(sweep, table=sheet.table), sheet.failed[rows]
    levels = sweep.means(figure).reshape(-1, 1)[points]
    if len(sweep.grid) == 1:
        levels = np.hstack([levels, sweep.bands(figure)[points]])
    if figure in MEANS:
        level = Scale.of("Mean" + (f", capped at {FAR[figure]:g}" if figure in FAR else ""), levels)
    else:
        level, levels = Scale("% of rollouts", (0.0, 100.0)), 100 * levels
    if len(sweep.grid) == 1:
        ((name, axis),) = sweep.grid.items()
        xy = np.column_stack([values[:, 0], levels[:, 0]])
        return Points(Scale.of(name, np.array(axis)), level, xy, rows, failed, levels[:, 1:])
    cell = np.array([axis[1] - axis[0] for axis in sweep.grid.values()])
    x, y = (
        Scale(name, (axis[0] - side / 2, axis[-1] + side / 2))
        for (name, axis), side in zip(sweep.grid.items(), cell.tolist(), strict=True)
    )
    shares = (levels[:, 0] - level.limits[0]) / np.ptp(level.limits)
    return HeatMap(x, y, level, values, cell, shares if higher_is_worse else 1 - shares, rows, failed, higher_is_worse)


def _worst_rows(sheet: Sheet, per_point: int, figure: str, higher_is_worse: bool) -> tuple[np.ndarray, np.ndarray]:
    """The points that have the figure, and the worst row of each."""
    values, sign = sheet.values(figure), -1.0 if higher_is_worse else 1.0
    rows = np.flatnonzero(sheet.judged & ~np.isnan(values))
    gaps_m = sheet.values("min_gap_m")[rows]  # of rollouts that are equally bad, the closest call
    rows = rows[np.lexsort([gaps_m, sign * values[rows], ~sheet.failed[rows], rows // per_point])]
    points, first = np.unique(rows // per_point, return_index=True)
    return points, rows[first]

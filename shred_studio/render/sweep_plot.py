"""A sweep's figures against its parameters: curves for one, and heat maps for two."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from shred_learn.evaluation.safety import FIGURES
from shred_learn.evaluation.safety.summary import FAR, MEANS, capped
from shred_learn.experiments.results import Sweep, summarised_figure
from shred_sim.errors import InputError
from shred_sim.files import replacing

SUFFIXES = (".png", ".svg", ".pdf")
USUAL_FIGURES = ("failed", "min_ttc_s")
_PANEL_INCHES, _DPI, _MOST_ACROSS = (5.2, 3.9), 150, 3
_BLUE = "#0072B2"
_MOST_DOTS = 20_000  # more would hide the curve, and swell a vector file


def check_plottable(parameter_count: int, figures: Sequence[str]) -> None:
    if parameter_count > 2:
        raise InputError(f"a plot shows one or two parameters, and the grid has {parameter_count}; write a .csv table")
    if not figures:
        raise InputError("a plot needs at least one figure")
    for name in figures:
        summarised_figure(name)


def sweep_plot(found: Sweep, figures: Sequence[str] = USUAL_FIGURES) -> Figure:
    """With a panel for each figure."""
    check_plottable(len(found.grid), figures)
    across = min(len(figures), _MOST_ACROSS)
    down = -(-len(figures) // across)
    plot = Figure((_PANEL_INCHES[0] * across, _PANEL_INCHES[1] * down), layout="constrained")
    for place, name in enumerate(figures, 1):
        axes = plot.add_subplot(down, across, place)
        (_curve if len(found.grid) == 1 else _heat_map)(axes, found, name)
    each = f"{found.rollouts} rollout{'s' * (found.rollouts > 1)} a point" + ", 95% intervals" * (len(found.grid) == 1)
    title = f"{found.scenario.title}\n{found.policy}, seed {found.scenario.seed}, {each}"
    plot.suptitle(title, fontsize="medium", parse_math=False)
    return plot


def save_plot(plot: Figure, path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: cannot tell the format; end the name with {', '.join(SUFFIXES)}")
    with replacing(path) as draft:
        plot.savefig(draft, dpi=_DPI, format=path.suffix.lower()[1:])


def _label(name: str) -> str:
    if name not in MEANS:
        return f"{FIGURES[name].label if name in FIGURES else 'Breaks a check'}\nshare of rollouts"
    figure = FIGURES[name]
    return f"{figure.label} ({figure.unit})\nmean" + (f", capped at {FAR[name]:g}" if name in FAR else "")


def _curve(axes: Axes, found: Sweep, name: str) -> None:
    ((parameter, values),) = found.grid.items()
    if name not in MEANS:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif found.total <= _MOST_DOTS:
        axes.plot(np.repeat(values, found.rollouts), capped(found.table, name), ".", color="0.6", markersize=2)
    axes.fill_between(values, *found.bands(name).T, color=_BLUE, alpha=0.2, linewidth=0)
    axes.plot(values, found.means(name), marker="o", markersize=3.5, color=_BLUE)
    axes.update_datalim([(values[0], 0), (values[-1], 0)])
    axes.autoscale_view()
    axes.set(xlabel=parameter, ylabel=_label(name))
    axes.spines[["top", "right"]].set_visible(False)


def _heat_map(axes: Axes, found: Sweep, name: str) -> None:
    """Darker is worse, and grey has no value."""
    (across, xs), (up, ys) = found.grid.items()
    colours = "YlOrRd" if name not in FIGURES or FIGURES[name].higher_is_worse else "YlOrRd_r"
    mesh = axes.pcolormesh(_edges(xs), _edges(ys), found.means(name).T, cmap=colours)
    if name not in MEANS:
        mesh.set_clim(0, 1)
    axes.figure.colorbar(mesh, label=_label(name), format=None if name in MEANS else PercentFormatter(1))
    axes.set(xlabel=across, ylabel=up, facecolor="0.85")


def _edges(values: Sequence[float]) -> np.ndarray:
    """Of the cells, halfway between the values."""
    steps = np.diff(values) if len(values) > 1 else np.ones(1)
    return np.append(values[0] - steps[0] / 2, np.array(values) + np.append(steps, steps[-1])[: len(values)] / 2)

"""Charts of evaluation results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from shred_sim.files import replacing

if TYPE_CHECKING:
    from shred_learn.evaluation.crowd import CrowdRow


def crowd_plot(rows: Sequence["CrowdRow"], label: str, path: Path) -> None:
    figure = Figure((11, 3.4), layout="constrained")
    styles = {
        "played": (label, "#E69F00", "-"),
        "overlaid": ("overlaid independent rollouts", "#0072B2", "--"),
        "stationary": ("stationary", "#777777", ":"),
    }
    for axes, name in zip(figure.subplots(1, 3), rows[0].figures["played"], strict=True):
        for crowd, (title, colour, dashes) in styles.items():
            points = [(row.placed_density, e.value, e.low, e.high) for row in rows if (e := row.figures[crowd][name])]
            density, value, low, high = zip(*points, strict=True)
            axes.plot(density, value, dashes, marker="o", markersize=3, color=colour, label=title.replace("$", r"\$"))
            axes.fill_between(density, low, high, color=colour, alpha=0.2, linewidth=0)
        axes.set(xscale="log", xlabel="pedestrians per m² of footway", title=name.replace("_", " ").capitalize())
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)

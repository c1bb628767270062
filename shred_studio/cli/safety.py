"""The options and the output of commands that give an agent's safety figures."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_studio.cli.tables import cell, show

if TYPE_CHECKING:
    from shred_learn.evaluation.intervals import Estimate
    from shred_learn.evaluation.safety.summary import SafetySummary

AgentName = Annotated[
    str | None,
    typer.Option("--agent", metavar="NAME", help="Give the safety figures of this agent, track, region or flow."),
]
TablePath = Annotated[
    Path | None, typer.Option("--table", metavar="FILE.csv", help="Write the safety figures, a row for each rollout.")
]


def check_table_path(path: Path | None, inputs: Inputs, other_outputs: Iterable[Path] = ()) -> None:
    if path is not None:
        if path.suffix.lower() != ".csv":
            raise InputError(f"{path}: end the table's name with .csv")
        if path.resolve() in (other.resolve() for other in other_outputs):
            raise InputError(f"{path}: is named for two outputs")
        inputs.check_output(path)


def amount(name: str, value: float | None) -> str:
    """With the unit of the figure of that name."""
    from shred_learn.evaluation.safety import FIGURES

    return "none" if value is None else f"{value:g} {FIGURES[name].unit}".strip()


def summary_lines(agent: str | None, summary: "SafetySummary") -> list[str]:
    from shred_learn.evaluation.safety.summary import RATES

    if not summary.rollouts:
        return [f"{agent or 'the ego'} is not on the map"]
    rates = (f"{name} {cell(summary.figures[name], '.0%')}" for name in RATES)
    worst = (f"{name} {value:.4g}" for name, value in summary.worst.items() if value is not None)
    return [
        f"{agent or 'ego'}, share of {summary.rollouts} rollouts: {' · '.join(rates)}",
        f"worst: {' · '.join(worst)}",
    ]


def show_summary(agent: str | None, summary: "SafetySummary") -> None:
    rows = (
        (name, _cell(name, estimate), amount(name, summary.worst[name]) if name in summary.worst else "")
        for name, estimate in summary.figures.items()
    )
    show(f"Safety of {agent or 'the ego'}, in {summary.rollouts} rollouts", ["", "share or mean", "worst"], rows)


def show_differences(
    agent: str | None, summaries: list[tuple[str, "SafetySummary"]], differences: dict[str, "Estimate | None"]
) -> None:
    rows = (
        (name, *(_cell(name, summary.figures[name]) for _, summary in summaries), _cell(name, difference, "+"))
        for name, difference in differences.items()
    )
    show(f"Safety of {agent or 'the ego'}", ["", *(policy for policy, _ in summaries), "paired difference"], rows)


def _cell(name: str, estimate: "Estimate | None", sign: str = "") -> str:
    from shred_learn.evaluation.safety.summary import RATES

    return cell(estimate, sign + (".1%" if name in RATES else ".2f"))

"""`shred-studio sweep`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_studio.cli import batches, options
from shred_studio.cli.options import notes, out
from shred_studio.cli.tables import cell, show

if TYPE_CHECKING:
    from shred_learn.experiments.results import Sweep

_MOST_SHOWN = 100  # points


def sweep(
    file: options.File,
    grid: Annotated[
        list[str],
        typer.Option(
            metavar="NAME=LOW:HIGH:COUNT",
            help="Also NAME=A,B,C, or NAME alone for ten values over its range. Can be repeated.",
            show_default=False,
        ),
    ],
    outputs: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A .csv table, or a .png, .svg or .pdf plot. Can be repeated."),
    ] = None,
    figures: Annotated[
        list[str] | None,
        typer.Option(
            "--figure", metavar="NAME", help="What to show and plot. Can be repeated.", show_default="failed, min_ttc_s"
        ),
    ] = None,
    policy: options.PolicyName = None,
    rollouts: Annotated[
        int | None, typer.Option(min=1, help="At each point.", show_default="the scenario's, or 32")
    ] = None,
    seconds: options.FanSeconds = None,
    parameters: options.Parameters = None,
    seed: options.Seed = None,
    scene: options.SceneIndex = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Play a scenario at every point of a grid over its parameters, and give the ego's safety figures."""
    from shred_learn.experiments import sweep as sweeping
    from shred_learn.experiments.grids import read_grid
    from shred_learn.experiments.measuring import Playing
    from shred_learn.experiments.results import summarised_figure
    from shred_learn.rollout.job_size import agent_steps_of
    from shred_learn.rollout.policy_handle import open_policy
    from shred_sim.scenario.sources import open_scenario
    from shred_studio.render.sweep_plot import USUAL_FIGURES, check_plottable, save_plot, sweep_plot

    axes, shown = _axes(grid), [summarised_figure(name.strip().lower()) for name in figures or USUAL_FIGURES]
    scenario = options.adjusted(options.with_parameter_options(open_scenario(file, scene), parameters), seed)
    scenario = Playing(rollouts, seconds).applied(scenario)

    def agent_steps() -> float:
        values = read_grid(scenario, axes, scenario.rollouts_or_default).values()
        return math.prod(map(len, values)) * agent_steps_of(scenario)

    with batches.shared(device, threads, resume, policy, agent_steps=agent_steps) as batch:
        handle = open_policy(policy)
        tables, plots = _checked(outputs or [], batches.inputs_of([scenario], batch, policy))
        if plots:
            check_plottable(len(axes), shown)
        with options.counting_bar("Rollouts", sweeping.planned(scenario, handle, axes).total) as count:
            found = sweeping.sweep(scenario, handle, axes, batch, report=lambda so_far: count(so_far.table.row_count))
        batches.warn(found.warnings)
        for path in tables:
            found.table.save_csv(path)
        for path in plots:
            save_plot(sweep_plot(found, shown), path)
        if as_json:
            options.print_json(_as_json(found))
        else:
            _show(found, shown)
        for path in outputs or ():
            notes.print(f"Wrote {path}")


def _axes(grid: list[str]) -> dict[str, str | None]:
    axes: dict[str, str | None] = {}
    for option in grid:
        name, equals, values = option.partition("=")
        if (name := name.strip().removeprefix("$")) in axes:
            raise InputError(f"--grid names {name} twice")
        axes[name] = values if equals else None
    return axes


def _checked(outputs: list[Path], inputs: Inputs) -> tuple[list[Path], list[Path]]:
    """The tables and the plots."""
    from shred_studio.render.sweep_plot import SUFFIXES

    for path in outputs:
        if path.suffix.lower() not in (".csv", *SUFFIXES):
            raise InputError(f"{path}: cannot tell the format; end the name with .csv, {', '.join(SUFFIXES)}")
        inputs.check_output(path)
    plots = [path for path in outputs if path.suffix.lower() in SUFFIXES]
    return [path for path in outputs if path not in plots], plots


def _as_json(found: "Sweep") -> dict[str, Any]:
    from shred_learn.experiments.results import SUMMARISED

    figures = {name: found.estimates(name) for name in SUMMARISED}
    return {
        "scenario": found.scenario.title,
        "policy": found.policy,
        "seed": found.scenario.seed,
        "seconds": found.scenario.seconds_or_default,
        "rollouts": found.rollouts,
        "points": [
            {"parameters": point, "figures": {name: estimates[k] for name, estimates in figures.items()}}
            for k, point in enumerate(found.points)
        ],
        "warnings": found.warnings,
    }


def _show(found: "Sweep", figures: list[str]) -> None:
    from shred_learn.evaluation.safety.summary import MEANS
    from shred_learn.experiments.results import tally

    played = f"{len(found.points)} × {found.rollouts} rollouts of {found.scenario.seconds_or_default:g} s"
    title = f"{found.scenario.title} with {found.policy}, {played}: {tally(found.table)}"
    if len(found.points) > _MOST_SHOWN:
        out.print(f"{title}. That is too many points to list; -o and --json give them.")
        return
    columns = [[cell(e, ".2f" if name in MEANS else ".0%") for e in found.estimates(name)] for name in figures]
    rows = ([*(f"{v:g}" for v in point.values()), *cells] for point, *cells in zip(found.points, *columns, strict=True))
    show(title, [*found.grid, *figures], rows)

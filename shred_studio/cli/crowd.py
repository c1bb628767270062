"""`shred-studio eval crowd`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shred_sim.errors import InputError
from shred_studio.cli import batches, options
from shred_studio.cli.tables import cell, show, show_replays

if TYPE_CHECKING:
    from shred_learn.evaluation.crowd import CrowdRow


def crowd(
    files: options.Files = None,
    policy: options.PolicyName = None,
    densities: Annotated[
        list[float] | None,
        typer.Option("--density", min=1e-4, max=2, help="People per m² of footway. Can be repeated."),
    ] = None,
    rollouts: Annotated[int, typer.Option(min=2, max=1000, help="Independent rollouts at each density.")] = 8,
    seconds: Annotated[float, typer.Option(min=2, max=600)] = 20.0,
    plot: Annotated[
        Path | None, typer.Option("-o", "--plot", help="Also draw the curves, as .png, .svg or .pdf.")
    ] = None,
    seed: options.Seed = None,
    crop: options.Crop = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """How pedestrians group as they get denser. No FILE: builtin:crossroads."""
    from shred_learn.evaluation.crowd import DENSITIES, crowd_test
    from shred_learn.rollout.policy_handle import open_policy
    from shred_studio.commands import replay_command
    from shred_studio.render.plots import crowd_plot

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{plot}: end the name with .png, .svg or .pdf")
    with batches.shared(device, threads, resume, policy) as batch:
        listed = batches.listed(files or ["builtin:crossroads"], batch, crop=crop)
        scenarios = [options.adjusted(scenario, seed) for scenario in listed]
        if plot:
            batches.inputs_of(scenarios, batch, policy).check_output(plot)
        handle, levels = open_policy(policy), sorted(set(densities or DENSITIES))
        with batches.progress(batch, "Scenes", len(scenarios)):
            rows = crowd_test(
                scenarios, handle, levels, rollouts, seconds, batch, partial(replay_command, policy=policy)
            )
        batches.warn(line for row in rows for line in row.warnings)
        if as_json:
            options.print_json({"policy": handle.label, "densities": rows, "skipped": batch.skipped})
        else:
            _show(rows, handle.label)
        if plot:
            crowd_plot(rows, handle.label, plot)
        batches.finish(batch.skipped)


def _show(rows: list["CrowdRow"], label: str) -> None:
    for name in rows[0].figures["played"]:
        show(
            name.replace("_", " ").capitalize(),
            ["per m²", "people", label, "overlaid (reference)", "stationary (reference)"],
            (
                [f"{r.placed_density:.3f}", f"{r.pedestrians:.0f}", *(cell(f[name], ".3f") for f in r.figures.values())]
                for r in rows
            ),
        )
    show("Least grouped rollouts", ["per m²", "scene", "seed"], ((row.density, *row.least_grouped) for row in rows))
    show_replays(row.replay for row in rows)

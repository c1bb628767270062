"""`shred-studio train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from shred_sim.errors import InputError
from shred_studio.cli import batches, options
from shred_studio.cli.options import notes


def _steps(help: str, default: str | bool = False) -> Any:
    return typer.Option(min=1, max=1e18, metavar="STEPS", help=help, show_default=default)


def train(
    output: Annotated[Path, typer.Option("-o", "--output", help="The run folder.")],
    files: options.Files = None,
    preset: Annotated[
        str | None, typer.Option(help="laptop, traffic, paper or paper-small.", show_default="laptop")
    ] = None,
    steps: Annotated[float | None, _steps("Agent-steps over all ranks, such as 2e7.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Wall time, start-up included.", show_default="10")
    ] = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.DeviceOption = options.Device.AUTO,
    init: Annotated[str | None, typer.Option(help="Fine-tune this policy file or run folder, or 'bundled'.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in the folder, or start it if there is none.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in the folder.")] = False,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Can be repeated.")
    ] = None,
    network: Annotated[str | None, typer.Option(metavar="MODULE:CLASS", help="Train your own torch module.")] = None,
    rewards: Annotated[
        list[str] | None,
        typer.Option("--reward", metavar="MODULE:NAME=WEIGHT", help="Add a reward term of yours. Can be repeated."),
    ] = None,
    checkpoint_every: Annotated[float | None, _steps("Keep the policy at this interval, in checkpoints/.")] = None,
    held_out: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Scenes for the driving test as training goes. Can be repeated."),
    ] = None,
    evaluate_every: Annotated[float | None, _steps("Between those tests.", "a tenth of the budget")] = None,
) -> None:
    """Train by self-play, on the built-in training maps if no FILE is given. Ctrl-C saves and stops."""
    from shred_learn.training.report import Listener, progress_text
    from shred_learn.training.request import Request
    from shred_learn.training.run import train_as_requested

    request = Request(
        output=output,
        sources=files or (),
        preset=preset,
        steps=steps,
        minutes=minutes,
        seed=seed,
        init=init,
        resume=resume,
        overwrite=overwrite,
        settings=settings or (),
        network=network,
        rewards=[_term_and_weight(text) for text in rewards or ()],
        checkpoint_every=checkpoint_every,
        held_out=held_out or (),
        evaluate_every=evaluate_every,
        device=device,
        threads=threads,
    )
    result = train_as_requested(
        request, Listener(lambda line: notes.print(progress_text(line)), notes.print, notes.print)
    )
    if result.leads:
        options.out.print("Nothing to do: " * (not result.trained) + result.summary())
        batches.finish(result.skipped if result.trained else [])


def _term_and_weight(text: str) -> tuple[str, float]:
    name, equals, weight = text.partition("=")
    try:
        return name.strip(), float(weight) if equals else 1.0
    except ValueError:
        raise InputError(f"--reward needs MODULE:NAME or MODULE:NAME=WEIGHT, got '{text}'") from None

"""`shred-studio eval traffic`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shred_studio.cli import batches, options
from shred_studio.cli.tables import cell, show

if TYPE_CHECKING:
    from shred_learn.evaluation.traffic.report import Figure, TrafficReport

_FORMS = {"share": ".1%", "": ".3f", "km": ".0f"}
_VERDICTS = {True: "met", False: "MISSED", None: ""}


def traffic(
    files: Annotated[
        list[str] | None, typer.Argument(help="Logged scenes, or folders of them, for the rows that need a log.")
    ] = None,
    policy: options.PolicyName = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="Set-ups, as the table's first column names them. Can be repeated."),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=16, help="Multiplies each set-up's rollouts.")] = 1,
    pictures: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for each case's strip of frames and its scenario.")
    ] = None,
    seed: options.Seed = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Speed, junctions, jams, walking and parking beside the human values, on networks that training never sees."""
    from shred_learn.evaluation.traffic.report import chosen_setups, traffic_test
    from shred_learn.evaluation.traffic.setups import Stage
    from shred_learn.rollout.policy_handle import open_policy

    names = chosen_setups([name for given in only or () for name in given.replace(",", " ").split()], bool(files))
    with batches.shared(device, threads, resume, policy) as batch:
        scenes = batches.listed(files, batch) if files else []
        stage = Stage(open_policy(policy), seed or 0, repeats)
        if pictures:
            from shred_studio.export.strips import save_strip

            pictures.mkdir(parents=True, exist_ok=True)
            stage = replace(stage, watch=partial(save_strip, pictures))
        with batches.progress(batch, "Set-ups and scenes", len(names) + len(scenes) - bool(scenes)):
            report = traffic_test(stage, names, scenes, batch)
        batches.warn(report.warnings)
        if as_json:
            options.print_json(report | {"skipped": batch.skipped})
        else:
            _show(report)
        batches.finish(batch.skipped)


def _show(report: "TrafficReport") -> None:
    figures = list(report.figures.values())
    verdicts = [figure.met for figure in figures if figure.met is not None]
    show(
        f"Traffic of {report.policy}: {sum(verdicts)} of {len(verdicts)} targets met",
        ["set-up", "figure", "measured", "n", "target", "", "people"],
        (
            [
                f.setup,
                f.label,
                _measured(f),
                f.measured.count if f.measured else "",
                _target(f),
                _VERDICTS[f.met],
                f.people,
            ]
            for f in figures
        ),
    )


def _unit(figure: "Figure") -> str:
    return "" if figure.unit in ("share", "") else f" {figure.unit}"


def _measured(figure: "Figure") -> str:
    if figure.measured is None:
        return "not available"
    return cell(figure.measured, _FORMS.get(figure.unit, ".2f")) + _unit(figure)


def _target(figure: "Figure") -> str:
    form = ".0%" if figure.unit == "share" else "g"
    low, high = ("" if end is None else f"{end:{form}}" for end in (figure.at_least, figure.at_most))
    words = f"{low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"
    return words + _unit(figure) if low or high else ""

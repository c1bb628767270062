"""`shred-studio search`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shred_studio.cli import batches, options, safety
from shred_studio.cli.options import out

if TYPE_CHECKING:
    from shred_learn.experiments.results import Search


class Varied(StrEnum):
    STYLES = "styles"
    STARTS = "starts"


def search(
    file: options.File,
    folder: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Save each distinct failure there as a scenario."),
    ] = None,
    budget: Annotated[int, typer.Option(min=1, help="The most rollouts to play.")] = 200,
    vary: Annotated[
        list[Varied] | None,
        typer.Option(case_sensitive=False, help="Of the other road users, besides the parameters. Can be repeated."),
    ] = None,
    policy: options.PolicyName = None,
    seconds: options.FanSeconds = None,
    parameters: options.Parameters = None,
    seed: options.Seed = None,
    scene: options.SceneIndex = None,
    table: safety.TablePath = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the folder's earlier failures.")] = False,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Look for rollouts that break a scenario's `checks`, or without any for collisions, guided by near misses."""
    from shred_learn.experiments import search as searching
    from shred_learn.experiments.measuring import Playing
    from shred_learn.rollout.policy_handle import open_policy
    from shred_sim.scenario.sources import open_scenario
    from shred_studio.export.failures import earlier_failures, save_failures

    with batches.shared(device, threads, resume, policy) as batch:
        scenario = options.adjusted(options.with_parameter_options(open_scenario(file, scene), parameters), seed)
        scenario, inputs = Playing(seconds=seconds).applied(scenario), batches.inputs_of([scenario], batch, policy)
        safety.check_table_path(table, inputs)
        if folder:
            earlier_failures(folder, inputs, overwrite)
        handle, varied = open_policy(policy), [each.value for each in vary or ()]
        with options.counting_bar("Rollouts", budget) as count:
            found = searching.search(scenario, handle, budget, varied, batch, report=lambda s: count(s.table.row_count))
        batches.warn(found.warnings)
        files = save_failures(found, folder, overwrite) if folder else []
        if table:
            found.table.save_csv(table)
        if as_json:
            options.print_json(_as_json(found, files))
        else:
            _show(found, files, policy)


def _as_json(found: "Search", files: list[Path]) -> dict[str, Any]:
    from shred_learn.experiments.results import judged

    return {
        "scenario": found.scenario.title,
        "policy": found.policy,
        "seed": found.scenario.seed,
        "rollouts": found.table.row_count,
        "judged": int(judged(found.table).sum()),
        "first_failure": found.first_failure,
        "failures": [
            failure | {"parameters": found.values(failure.row), "file": str(files[k]) if files else None}
            for k, failure in enumerate(found.failures)
        ],
        "warnings": found.warnings,
    }


def _show(found: "Search", files: list[Path], policy: str | None) -> None:
    from shred_learn.experiments.results import tally
    from shred_studio.commands import command_line, policy_option

    out.print(f"{found.scenario.title} with {found.policy}: {tally(found.table)}")
    for number, failure in enumerate(found.failures, 1):
        values = ", ".join(f"{name} = {value:g}" for name, value in found.values(failure.row).items())
        out.print(f"{files[number - 1] if files else number}: the ego {failure}")
        alike = f"the worst of {failure.rollouts} alike" if failure.rollouts > 1 else "the only one"
        out.print(f"    {alike}" + f", with {values}" * bool(values))
    if files:
        replay = ["rollout", files[0], *policy_option(policy), "-o", files[0].with_suffix(".mp4")]
        out.print(f"Watch the worst:\n{command_line(replay)}")
    elif found.failures:
        out.print("Add -o FOLDER to save them as scenarios.")

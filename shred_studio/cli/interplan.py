"""`shred-studio eval interplan`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shred_sim.batch import Batch
from shred_studio.cli import batches, options
from shred_studio.cli.tables import cell, show, show_replays

if TYPE_CHECKING:
    from shred_learn.evaluation.interplan.cases import Case
    from shred_learn.evaluation.planning import PlanningReport
    from shred_sim.outputs import Inputs
    from shred_sim.scenario.model import Scenario

CaseCount = Annotated[int, typer.Option("--cases", help="The fixed set of 80, or the larger one of 335.")]
Export = Annotated[Path | None, typer.Option(help="Write each planning case into this folder as a scenario YAML.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Let --export replace files that hold something else.")]
_MOST_SHOWN = 8


def interplan(
    files: options.Files = None,
    policy: options.PolicyName = None,
    count: CaseCount = 80,
    repeats: Annotated[int, typer.Option(min=1, max=256, help="Rollouts of each case; their scores are averaged.")] = 1,
    export: Export = None,
    overwrite: Overwrite = False,
    seed: options.Seed = None,
    crop: options.Crop = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """interPlan-style planning cases, on three built-in roads or on the given maps.

    Not comparable with the leaderboard.
    """
    from shred_learn.evaluation.interplan.cases import SECONDS
    from shred_learn.evaluation.planning import chunks_of, planning_test
    from shred_learn.rollout.policy_handle import open_policy
    from shred_studio.commands import replay_command

    with batches.shared(device, threads, resume, policy) as batch:
        handle, cases = open_policy(policy), planning_cases(files, batch, count, seed, crop, export, overwrite)
        with batches.progress(batch, "Batches of cases", len(chunks_of(cases, repeats))):
            report = planning_test(cases, handle, repeats, batch)
        exported = {case.name: case.scenario for case in cases if export}
        replays = [
            replay_command(exported[c.name], SECONDS, policy, rollouts=repeats, options=["--pick", c.worst_rollout])
            for c in report.cases[: _MOST_SHOWN if export else 0]
        ]
        if as_json:
            options.print_json(vars(report) | {"replays": replays, "skipped": batch.skipped})
        else:
            _show(report, replays)
        batches.finish(batch.skipped)


def planning_cases(
    files: list[str] | None,
    batch: Batch,
    count: int,
    seed: int | None,
    crop: str | None,
    export: Path | None,
    overwrite: bool,
) -> list["Case"]:
    from shred_learn.evaluation.interplan.cases import MAPS
    from shred_learn.evaluation.planning import make_cases

    maps = batches.listed(files or MAPS, batch, crop=crop)
    cases = make_cases([scenario.map for scenario in maps], count, seed or 0, batch)
    if export is None:
        return cases
    scenarios = [replace(case.scenario, file=export.absolute() / f"{case.name}.yaml") for case in cases]
    _write_all(scenarios, batches.inputs_of(maps, batch), overwrite)
    return [replace(case, scenario=scenario) for case, scenario in zip(cases, scenarios, strict=True)]


def _write_all(scenarios: list["Scenario"], inputs: "Inputs", overwrite: bool) -> None:
    """Each to its file; or none, if one may not be written."""
    from shred_sim.files import write_whole
    from shred_sim.scenario.writer import dump_scenario

    contents = {s.file: dump_scenario(s, s.file.parent) for s in scenarios if s.file}
    for path, content in contents.items():
        inputs.check_fixed_side_file(path, content, overwrite)
    for path, content in contents.items():
        write_whole(path, content)


def _show(report: "PlanningReport", replays: list[str]) -> None:
    families = *report.families.items(), ("all", report.interval)
    show(
        f"interPlan-style score, not comparable with the leaderboard: {report.policy}; "
        f"{report.solved} of {len(report.cases)} cases solved",
        ["family", "cases", "score"],
        ((name, e.count if e else 0, cell(e, ".1f")) for name, e in families),
    )
    rows = []
    for case in report.cases[:_MOST_SHOWN]:
        lost = [f"{name} {value:.2g}" for name, value in (case.multipliers | case.parts).items() if value < 0.9]
        rows.append((case.name, case.seed, f"{case.score:.0f}", ", ".join(lost)))
    advice = "" if replays else ". With --export FOLDER, each gets a command that replays it."
    show(f"Worst cases{advice}", ["case", "seed", "score", "lost on"], rows)
    show_replays(replays)

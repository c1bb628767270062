"""`shred-studio eval compare`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shred_sim.errors import InputError
from shred_studio.cli import batches, interplan, options, safety, wosac
from shred_studio.cli.tables import cell, show, show_replays

if TYPE_CHECKING:
    from shred_learn.evaluation.compare import Contender
    from shred_sim.scenario.model import Scenario


class Test(StrEnum):
    DRIVE = "drive"
    INTERPLAN = "interplan"
    WOSAC = "wosac"


_NOT_FOR = {
    Test.DRIVE: ("count", "edition", "export", "overwrite"),
    Test.INTERPLAN: ("starts", "seconds", "edition", "start", "agents", "agent", "tracks", "window", "driving_side"),
    Test.WOSAC: ("starts", "seconds", "count", "start", "agent", "export", "overwrite"),
}


def compare(
    context: typer.Context,
    policies: Annotated[
        list[str], typer.Argument(help="Policy files, run folders, baselines or 'bundled'. The first is the reference.")
    ],
    files: Annotated[
        list[str] | None, typer.Option("--on", help="A scene, scenario or folder. Can be repeated.")
    ] = None,
    test: Annotated[Test, typer.Option(case_sensitive=False)] = Test.DRIVE,
    starts: options.Starts = 32,
    seconds: options.Seconds = 20.0,
    count: interplan.CaseCount = 80,
    export: interplan.Export = None,
    overwrite: interplan.Overwrite = False,
    edition: wosac.Edition = 2024,
    seed: options.Seed = None,
    start: options.StartOption = None,
    agents: options.Agents = None,
    agent: safety.AgentName = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    crop: options.Crop = None,
    driving_side: options.DrivingSide = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Run policies on identical starts and give paired differences from the first."""
    from shred_learn.evaluation import compare as paired
    from shred_learn.evaluation.interplan.cases import SECONDS
    from shred_learn.evaluation.planning import chunks_of
    from shred_learn.rollout.policy_handle import open_policy

    if len(policies) < 2 or (test == Test.WOSAC and not files):
        raise InputError("compare needs at least two policies, and for wosac some logged scenes after --on")
    with batches.shared(device, threads, resume, *policies) as batch:
        options.name_unused(context, _NOT_FOR[test], f"with --test {test}")
        handles = [open_policy(name) for name in policies]
        if test == Test.INTERPLAN:
            cases = interplan.planning_cases(files, batch, count, seed, crop, export, overwrite)
            with batches.progress(batch, "Batches of cases", len(handles) * len(chunks_of(cases))):
                by_scene = [[paired.planning_samples(cases, handle, batch) for handle in handles]]
        else:
            listed = batches.listed(files, batch, tracks, window, crop, driving_side)
            scenarios = [options.adjusted(scenario, seed, start, None, agents) for scenario in listed]
            with batches.progress(batch, "Scenes", len(scenarios)):
                if test == Test.DRIVE:
                    by_scene = paired.driving_by_scene(scenarios, handles, starts, seconds, agent, batch)
                else:
                    by_scene = paired.realism_by_scene(scenarios, handles, edition, batch)
        warnings = [line for of_scene in by_scene for samples in of_scene for line in samples.warnings]
        batches.warn(warnings)
        length_s = {Test.DRIVE: seconds, Test.INTERPLAN: SECONDS, Test.WOSAC: wosac.SECONDS}[test]
        first, *others = paired.compare(handles, by_scene, partial(_replay, test, policies, length_s, export))
        if as_json:
            report = {"test": test, "policies": [first, *others], "warnings": list(dict.fromkeys(warnings))}
            options.print_json(report | {"skipped": batch.skipped})
        for other in () if as_json else others:
            _show(test, first, other, agent)
        batches.finish(batch.skipped)


def _replay(test: Test, policies: list[str], seconds: float, export: Path | None, number: int, unit: "Scenario") -> str:
    from shred_studio.commands import replay_command

    if test == Test.INTERPLAN and export is None:
        return ""  # a case has no file until it is exported
    starts = ["--starts-like", policies[0]] if test == Test.DRIVE else []
    rollouts = wosac.ROLLOUTS if test == Test.WOSAC else 1
    return replay_command(unit, seconds, policies[number], rollouts=rollouts, options=starts)


def _show(test: Test, first: "Contender", other: "Contender", agent: str | None) -> None:
    rows = [
        (name, cell(first.figures[name], ".3f"), cell(other.figures[name], ".3f"), cell(difference, "+.3f"))
        for name, difference in other.differences.items()
        if difference
    ]
    show(f"{test}: {other.policy} against {first.policy}", ["", first.policy, other.policy, "paired difference"], rows)
    if first.safety and other.safety:
        safety.show_differences(
            agent, [(first.policy, first.safety), (other.policy, other.safety)], other.safety_differences
        )
    show("Where it falls furthest behind", [""], ([unit] for unit in other.worst))
    show_replays(other.replays)

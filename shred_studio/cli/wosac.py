"""`shred-studio eval wosac`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_studio.cli import batches, options
from shred_studio.cli.tables import cell, show

if TYPE_CHECKING:
    from shred_learn.evaluation.realism import RealismReport, SceneResult, Trial
    from shred_learn.evaluation.wosac.submission import Entry
    from shred_learn.rollout.policy_handle import PolicyHandle
    from shred_sim.scenario.model import Scenario

    Scorer = Callable[[Trial], SceneResult]

Edition = Annotated[
    int, typer.Option(min=2023, max=2025, help="Of the WOSAC metric. 2023 is unchecked against official code.")
]
ROLLOUTS, SECONDS = 32, 8.0  # the challenge's
_ENTRY = "Submission"


def wosac(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(help="Logged scenes, or folders of them.")],
    policy: options.PolicyName = None,
    rollouts_file: Annotated[
        Path | None, typer.Option(help="Score these rollouts: an .npz, a submission or a shard of one.")
    ] = None,
    edition: Edition = 2024,
    rollouts: Annotated[int, typer.Option(min=1, max=1024)] = ROLLOUTS,
    goals: options.GoalsOption = None,
    seed: options.Seed = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
    submission: Annotated[
        Path | None, typer.Option(help="Also write a challenge .tar.gz.", rich_help_panel=_ENTRY)
    ] = None,
    account: Annotated[
        str, typer.Option(help="The e-mail address registered with the challenge.", rich_help_panel=_ENTRY)
    ] = "",
    method: Annotated[str, typer.Option(help="A name for the method.", rich_help_panel=_ENTRY)] = "SHRED",
    authors: Annotated[
        list[str] | None, typer.Option("--author", help="Can be repeated.", rich_help_panel=_ENTRY)
    ] = None,
    affiliation: Annotated[str, typer.Option(rich_help_panel=_ENTRY)] = "",
    description: Annotated[str, typer.Option(rich_help_panel=_ENTRY)] = "",
) -> None:
    """Realism against the log, as the Waymo Open Sim Agents Challenge measures it.

    A few scenes are no leaderboard score.
    """
    import torch

    from shred_learn.evaluation.realism import realism, score_trial, stored_trials

    batch = Batch()
    scenarios = [options.adjusted(s, seed, None, goals) for s in batches.listed(files, batch, tracks, window)]
    leaks = any(scenario.goals == "log" for scenario in scenarios) or (policy or "").lower() == "log"
    if rollouts_file and (policy or submission):
        raise InputError("--rollouts-file scores given rollouts, so it goes with neither --policy nor --submission")
    if submission and (leaks or rollouts != ROLLOUTS):
        raise InputError("a submission needs 32 rollouts that have not seen the log's future")
    if device == options.Device.CUDA and not torch.cuda.is_available():
        raise InputError("cannot use CUDA: PyTorch finds no CUDA device")
    where = torch.device("cuda" if device != options.Device.CPU and torch.cuda.is_available() else "cpu")
    score = partial(score_trial, edition=edition, device=where)
    if rollouts_file:
        options.name_unused(context, ("rollouts", "goals", "seed"), "with --rollouts-file")
        torch.set_num_threads(threads or 1)
        label, trials = f"rollouts of {rollouts_file}", stored_trials(scenarios, rollouts_file, batch)
        with options.progress_bar("Scenes", len(scenarios)) as advance:
            results = list(batch.each(trials, partial(_then, score, advance), lambda trial: trial.scenario.describe()))
    else:
        from shred_learn.evaluation.wosac.submission import Entrant, writing
        from shred_learn.rollout.policy_handle import open_policy

        if submission:
            batches.inputs_of(scenarios, batch, policy).check_output(submission)
        options.start_backend(device, threads)
        handle = open_policy(policy)
        label = f"{handle.label}, {'logged goals and signals' if leaks else 'map goals'}"
        size = sum(p.numel() for p in handle.network.parameters()) if handle.network else 0
        entrant = Entrant(
            account, method, f"{round(size / 1000)}K", tuple(authors or ()), affiliation, description, True
        )
        with writing(submission, entrant) if submission else nullcontext() as add:
            results = _played(scenarios, handle, rollouts, score, batch, add)
    batches.warn(f"{result.file}: {line}" for result in results for line in result.warnings)
    report = realism(results, edition)
    report.notes.extend(["The challenge needs --account to accept the submission."] * bool(submission and not account))
    if as_json:
        details = {name: getattr(report, name) for name in ("intervals", "by_type", "scenes", "notes")}
        options.print_json(report.means | {"edition": edition, "policy": label} | details | {"skipped": batch.skipped})
    else:
        _show(report, f"WOSAC {edition} on {len(results)} local scenes, which is no leaderboard score: {label}")
    batches.finish(batch.skipped)


def _then(score: "Scorer", advance: Callable[[], None], trial: "Trial") -> "SceneResult":
    advance()
    return score(trial)


def _played(
    scenarios: list["Scenario"],
    handle: "PolicyHandle",
    rollouts: int,
    score: "Scorer",
    batch: Batch,
    submit: Callable[["Entry"], None] | None,
) -> list["SceneResult"]:
    from shred_learn.evaluation.realism import played_trial
    from shred_learn.evaluation.wosac.submission import entry_of

    def play(scenario: "Scenario") -> "SceneResult":
        trial = played_trial(scenario, handle, rollouts)
        result = score(trial)
        if submit:
            submit(entry_of(trial.scene, trial.poses))
        return result

    with batches.progress(batch, "Scenes", len(scenarios)):
        return list(batch.each(scenarios, play, lambda scenario: scenario.describe()))


def _show(report: "RealismReport", title: str) -> None:
    def number(value: float | None) -> str:
        return "-" if value is None or value != value else f"{value:.4f}"

    rows = [
        [name, cell(e, ".4f"), *(number(own.get(name)) for own in report.by_type.values())]
        for name, e in report.intervals.items()
    ]
    show(title, ["", "all", *report.by_type], rows)
    names = ("metametric", "min_average_displacement_error", "simulated_collision_rate", "simulated_offroad_rate")
    scenes = [
        [s.file, s.seed, *(number(s.score.figures.get(name)) for name in names)] for s in report.scenes if s.score
    ]
    show("Scenes, the worst first", ["scene", "seed", "meta-metric", "minADE", "collision", "off-road"], scenes[:12])
    for note in report.notes:
        options.out.print(note)

"""`shred-studio eval wosac`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shred_sim.errors import InputError
from shred_studio.cli import options
from shred_studio.cli.tables import cell, show

if TYPE_CHECKING:
    from shred_learn.evaluation.realism import RealismReport, Trial
    from shred_learn.evaluation.wosac.submission import Entry

Edition = Annotated[
    int, typer.Option(min=2023, max=2025, help="Of the WOSAC metric. 2023 is unchecked against official code.")
]
_ENTRY = "Submission"


def wosac(
    files: Annotated[list[str], typer.Argument(help="Logged scenes, or folders of them.")],
    policy: options.PolicyName = None,
    rollouts_file: Annotated[
        Path | None, typer.Option(help="Score these rollouts: an .npz, a submission or a shard of one.")
    ] = None,
    edition: Edition = 2024,
    rollouts: Annotated[int, typer.Option(min=1, max=1024)] = 32,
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

    from shred_learn.evaluation.realism import realism, stored_trials
    from shred_learn.evaluation.wosac.submission import Entrant, writing
    from shred_sim.scenario.sources import scenarios_in

    scenarios = [
        options.adjusted(options.narrowed(scenario, tracks, window, None), seed, None, goals)
        for scenario in scenarios_in(files)
    ]
    leaks = any(scenario.goals == "log" for scenario in scenarios) or (policy or "").lower() == "log"
    if rollouts_file and (policy or submission):
        raise InputError("--rollouts-file scores given rollouts, so it goes with neither --policy nor --submission")
    if submission and (leaks or rollouts != 32):
        raise InputError("a submission needs 32 rollouts that have not seen the log's future")
    if device == options.Device.CUDA and not torch.cuda.is_available():
        raise InputError("cannot use CUDA: PyTorch finds no CUDA device")
    with ExitStack() as stack:
        if rollouts_file:
            torch.set_num_threads(threads or 1)
            label, trials = f"rollouts of {rollouts_file}", stored_trials(scenarios, rollouts_file)
        else:
            from shred_learn.actor import load_actor
            from shred_learn.evaluation.compare import played_trials
            from shred_sim.engine import runtime

            runtime.start(device, threads)
            actor = load_actor(policy)
            label, trials = (
                f"{actor.label}, {'logged goals and signals' if leaks else 'map goals'}",
                played_trials(scenarios, actor, rollouts),
            )
            if submission:
                size = sum(p.numel() for p in actor.network.parameters()) if actor.network else 0
                entrant = Entrant(
                    account, method, f"{round(size / 1000)}K", tuple(authors or ()), affiliation, description, True
                )
                trials = _also_to(stack.enter_context(writing(submission, entrant)), trials)
        where = torch.device("cuda" if device != options.Device.CPU and torch.cuda.is_available() else "cpu")
        report = realism(trials, edition, where, stack.enter_context(options.progress_bar("Scenes", len(scenarios))))
    report.notes.extend(["The challenge needs --account to accept the submission."] * bool(submission and not account))
    if as_json:
        details = {name: getattr(report, name) for name in ("intervals", "by_type", "scenes", "notes")}
        return options.print_json(report.means | {"edition": edition, "policy": label} | details)
    _show(report, f"WOSAC {edition} on {len(scenarios)} local scenes, which is no leaderboard score: {label}")


def _also_to(add: Callable[["Entry"], None], trials: Iterable["Trial"]) -> Iterator["Trial"]:
    import numpy as np

    for scenario, scene, poses in trials:
        assert scene.log is not None
        ids = [scene.log.source_id[k] for k in scene.log.present]
        if not all(name.isdecimal() and int(name) < 2**31 for name in ids):
            raise InputError(f"{scenario.map}: a submission needs Waymo scenes, whose track ids are numbers")
        add((scene.id, np.array(ids, np.int64), poses))
        yield scenario, scene, poses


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

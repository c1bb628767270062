"""`shred-studio eval wosac`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_studio.cli import batches, options
from shred_studio.cli.tables import cell, show

if TYPE_CHECKING:
    from shred_learn.evaluation.realism import RealismReport

Edition = Annotated[
    int, typer.Option(min=2023, max=2025, help="Of the WOSAC metric. 2023 is unchecked against official code.")
]
ROLLOUTS, SECONDS = 32, 8.0  # the challenge's


def _of_entry(text: str, *names: str, **how: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Submission", **how)


def wosac(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(help="Logged scenes, or folders of them.")],
    policy: options.PolicyName = None,
    rollouts_file: Annotated[
        Path | None,
        typer.Option(help="Score these rollouts: an .npz, a folder of them, a submission or a shard of one."),
    ] = None,
    edition: Edition = 2024,
    rollouts: Annotated[int, typer.Option(min=1, max=1024)] = ROLLOUTS,
    goals: options.GoalsOption = None,
    seed: options.Seed = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
    submission: Annotated[Path | None, _of_entry("Also write a challenge .tar.gz.")] = None,
    account: Annotated[str, _of_entry("The e-mail address registered with the challenge.")] = "",
    method: Annotated[str, _of_entry("A name for the method.", show_default="SHRED, or the model's")] = "",
    authors: Annotated[list[str] | None, _of_entry("Can be repeated.", "--author")] = None,
    affiliation: Annotated[str, _of_entry("Of the authors.")] = "",
    description: Annotated[str, _of_entry("Of the method, in brief.")] = "",
    method_link: Annotated[str, _of_entry("To a paper or page about it.")] = "",
    model_parameters: Annotated[str, _of_entry("How many, such as 7M.", show_default="counted")] = "",
    public_models: Annotated[
        list[str] | None, _of_entry("One that it was pretrained from. Can be repeated.", "--public-model")
    ] = None,
    uses_lidar: Annotated[bool, _of_entry("It used the dataset's lidar.", "--uses-lidar")] = False,
    uses_camera: Annotated[bool, _of_entry("It used the dataset's cameras.", "--uses-camera")] = False,
    closed_loop: Annotated[
        bool, _of_entry("Rollouts from elsewhere were made in closed loop at 10 Hz.", "--closed-loop")
    ] = False,
) -> None:
    """Realism against the log, as the Waymo Open Sim Agents Challenge measures it.

    A few scenes are no leaderboard score.
    """
    from shred_learn.evaluation.wosac.challenge import Challenge, played_challenge, stored_challenge
    from shred_learn.evaluation.wosac.submission import Entrant
    from shred_learn.rollout.policy_handle import open_policy
    from shred_sim.engine import runtime

    if rollouts_file and policy:
        raise InputError("--rollouts-file scores given rollouts, so it does not go with --policy")
    entrant = Entrant(
        account, method, tuple(authors or ()), affiliation, description, method_link, model_parameters,
        tuple(public_models or ()), uses_lidar, uses_camera, closed_loop,
    )  # fmt: skip
    with batches.shared(device, threads, resume, policy) as batch:
        scenarios = [options.adjusted(s, seed, None, goals) for s in batches.listed(files, batch, tracks, window)]
        if submission:
            batches.inputs_of(scenarios, batch, policy).check_output(submission)
            Inputs([rollouts_file] if rollouts_file else []).check_output(submission)
        challenge = Challenge(edition, runtime.start().device.type, submission, entrant)
        with batches.progress(batch, "Scenes", len(scenarios)):
            if rollouts_file:
                options.name_unused(context, ("rollouts", "goals", "seed"), "with --rollouts-file")
                report = stored_challenge(scenarios, rollouts_file, challenge, batch)
            else:
                report = played_challenge(scenarios, open_policy(policy), rollouts, challenge, batch)
        batches.warn(report.warnings)
        if as_json:
            options.print_json(report.as_dict() | {"skipped": batch.skipped})
        else:
            scenes = f"{len(report.realism.scenes)} local scenes"
            _show(report.realism, f"WOSAC {edition} on {scenes}, which is no leaderboard score: {report.label}")
        batches.finish(batch.skipped)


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

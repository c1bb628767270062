"""`shred-studio eval drive`."""

from functools import partial
from typing import TYPE_CHECKING

from shred_studio.cli import batches, options, safety
from shred_studio.cli.tables import cell, show, show_replays

if TYPE_CHECKING:
    from shred_learn.evaluation.drive import DriveReport
    from shred_learn.evaluation.outcomes import Figures

_MOST_SHOWN = 5


def drive(
    files: options.Files = None,
    policy: options.PolicyName = None,
    starts: options.Starts = 32,
    seconds: options.Seconds = 20.0,
    seed: options.Seed = None,
    start: options.StartOption = None,
    goals: options.GoalsOption = None,
    agents: options.Agents = None,
    agent: safety.AgentName = None,
    table: safety.TablePath = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    crop: options.Crop = None,
    driving_side: options.DrivingSide = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """The driving test: collisions, goals, speeds and more by type. No FILE: the named built-in maps."""
    from shred_learn.evaluation.drive import drive_test
    from shred_learn.rollout.policy_handle import open_policy
    from shred_studio.commands import replay_command

    with batches.shared(device, threads, resume, policy) as batch:
        listed = batches.listed(files, batch, tracks, window, crop, driving_side)
        scenarios = [options.adjusted(scenario, seed, start, goals, agents) for scenario in listed]
        if table:
            safety.check_table_path(table, batches.inputs_of(scenarios, batch, policy))
        with batches.progress(batch, "Scenes", len(scenarios)):
            replay = partial(replay_command, policy=policy)
            report = drive_test(
                scenarios, open_policy(policy), starts, seconds, batch, replay, agent or ("ego" if table else None)
            )
        batches.warn(report.warnings)
        if as_json:
            options.print_json(
                {name: value for name, value in vars(report).items() if name != "table"} | {"skipped": batch.skipped}
            )
        else:
            _show(report, agent)
        if table:
            report.table.save_csv(table)
        batches.finish(batch.skipped)


def _show(report: "DriveReport", agent: str | None) -> None:
    options.out.print(
        f"Driving test: {report.policy}, {len(report.scenes)} scenes × {report.starts} starts × {report.seconds:g} s; "
        f"placed {report.placed} of {report.requested}" + "; some lights are guesses" * report.lights_guessed
    )
    has_ego = "ego" in report.figures
    for kind, figures in report.by_start.items():
        apart: Figures = {group: figures[group] for group in ("ego", "traffic") if group in figures}
        _show_figures(f"The ego, and the traffic without it: {kind}", apart)
        _show_figures(
            f"Everyone{', the ego included' * has_ego}: {kind}", {g: figures[g] for g in figures if g not in apart}
        )
    if report.safety:
        safety.show_summary(agent, report.safety)
    worst = report.worst[:_MOST_SHOWN]
    show(
        "The ego's worst starts" if has_ego else "Worst starts",
        ["scene", "seed", "collided", "off-road", "red light"],
        ((case.scene, case.seed, case.collided, case.offroad, case.red_light) for case in worst),
    )
    show_replays(case.replay for case in worst)


def _show_figures(title: str, figures: "Figures") -> None:
    names = dict.fromkeys(name for of_group in figures.values() for name in of_group)
    rows = [[name, *(cell(f.get(name), ".2f" if "mps" in name else ".1%") for f in figures.values())] for name in names]
    show(title, ["", *figures], (row for row in rows if set(row[1:]) != {"-"}))

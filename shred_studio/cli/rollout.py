"""`shred-studio rollout` and `figure`."""

import re
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_studio.cli import batches, options, pictures, rollout_report, safety
from shred_studio.cli.options import notes
from shred_studio.export.picture_options import FIGURE_DEFAULTS, OPTIONS, PictureOptions

if TYPE_CHECKING:
    from shred_learn.rollout.policy_handle import PolicyHandle
    from shred_sim.rollouts import Rollouts
    from shred_sim.scenario.model import Scenario
    from shred_studio.export.composing import Subject
    from shred_studio.render.picture import Painter


@pictures.taking_picture_options(PictureOptions())
def rollout(
    file: options.File,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "-o",
            "--output",
            help="A .npz, .csv, .png, .svg, .pdf, .mp4, .gif or .xosc. Can be repeated. "
            "With {name} in it, every scene of a folder or shard gets one.",
        ),
    ] = None,
    policy: options.PolicyName = None,
    rollouts: options.FanRollouts = None,
    seconds: options.FanSeconds = None,
    parameters: options.Parameters = None,
    seed: options.Seed = None,
    start: options.StartOption = None,
    goals: options.GoalsOption = None,
    agents: options.Agents = None,
    vary_start: options.VaryStart = False,
    traffic_only: Annotated[
        bool, typer.Option("--traffic-only", help="Leave out the scenario's regions, agents and flows.")
    ] = False,
    starts_like: Annotated[
        str | None, typer.Option(metavar="POLICY", help="Draw the start that this policy would get, as compare does.")
    ] = None,
    scene: options.SceneIndex = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    crop: options.Crop = None,
    driving_side: options.DrivingSide = None,
    before: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="An earlier fan-out, which pictures compare with this one.")
    ] = None,
    agent: safety.AgentName = None,
    table: safety.TablePath = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
    *,
    looks: pictures.Given,
) -> None:
    """Play a scenario's futures, write them as arrays, pictures or videos, and give the ego's safety figures."""
    from shred_learn.rollout.policy_handle import open_policy
    from shred_sim.rollout_files import on_scene
    from shred_sim.scenario.sources import open_scenario, scenarios_in
    from shred_studio.export.composing import Subject
    from shred_studio.export.outputs import check_output
    from shred_studio.stored import stored_rollouts

    wanted, outputs = PictureOptions().changed(looks, pictures.flag), outputs or []
    if not (outputs or table or as_json):
        raise typer.BadParameter("give -o and a file to write, or else --table or --json")
    batch, in_bulk = Batch(), scene is None and all("{name}" in str(path) for path in outputs)
    listed = scenarios_in([file], batch) if in_bulk else [open_scenario(file, scene)]
    if traffic_only:
        listed = [
            replace(scenario, ego=None, regions=(), agents=(), flows=(), keep_populated=False) for scenario in listed
        ]
    scenarios = [
        options.adjusted(options.narrowed(s, tracks, window, crop, driving_side), seed, start, goals, agents)
        for s in (options.with_parameter_options(scenario, parameters) for scenario in listed)
    ]
    fewest = rollouts or min((scenario.rollouts_or_default for scenario in scenarios), default=1)
    if wanted.pick is not None and wanted.pick >= fewest:
        raise InputError(f"--pick must be under the number of rollouts, {fewest}")
    paths = [[Path(str(path).replace("{name}", name)) for path in outputs] for name in _output_names(scenarios)]
    inputs = batches.inputs_of(scenarios, batch, policy, starts_like)
    for path in chain(*paths):
        check_output(path, inputs)
        Inputs([before] if before else []).check_output(path)
    safety.check_table_path(table, inputs, chain(*paths))
    earlier = stored_rollouts(before) if before else None
    _start_for(scenarios, rollouts, seconds, policy, device, threads)
    handle = open_policy(policy).starting_like(open_policy(starts_like)) if starts_like else open_policy(policy)

    def play(k: int) -> rollout_report.Told:
        how = {"rollouts": rollouts, "seconds": seconds, "vary_start": vary_start}
        painter, result = _played(scenarios[k], handle, len(scenarios) > 1, **how)
        subject = Subject.of(painter, scenarios[k], result, wanted, earlier and on_scene(earlier, painter.scene))
        written = _write(subject, paths[k])
        return rollout_report.told(scenarios[k], result, written, agent or ("ego" if table else None), wanted.pick)

    played = batch.each_here(range(len(scenarios)), play, lambda k: scenarios[k].describe())
    rollout_report.report(played, table, as_json, batch)
    batches.finish(batch.skipped)


def _start_for(
    scenarios: list["Scenario"],
    rollouts: int | None,
    seconds: float | None,
    policy: str | None,
    device: str,
    threads: int | None,
) -> None:
    from shred_learn.rollout.job_size import agent_steps_of, is_small, threads_for

    agent_steps = sum(agent_steps_of(scenario, rollouts, seconds) for scenario in scenarios)
    threads = threads or threads_for(scenarios, rollouts, seconds)
    options.start_backend(device, threads, lambda: is_small(agent_steps, 1, [policy]))


def _output_names(scenarios: list["Scenario"]) -> list[str]:
    """Each one's title; numbered by its place in its shard, and further where two would be the same."""
    taken, names = set(), []
    for scenario in scenarios:
        stem = re.sub(r"[^\w-]+", "-", scenario.title).strip("-") or "scene"
        first = 1 if scenario.file else scenario.map.index + 1
        name = next(name for k in count(first) if (name := f"{stem}.{k}" if k > 1 else stem).lower() not in taken)
        taken.add(name.lower())
        names.append(name)
    return names


def _played(
    scenario: "Scenario", handle: "PolicyHandle", one_of_many: bool, **how: Any
) -> tuple["Painter", "Rollouts"]:
    from shred_learn.rollout.fanout import fan_out
    from shred_sim.scenario.overlay import scene_of
    from shred_studio.render.picture import Painter

    scene = scene_of(scenario)
    result = fan_out(scenario, handle, scene=scene, **how)
    for line in result.warnings:
        notes.print(f"{scenario.describe()}: {line}" if one_of_many else line)
    return Painter(scene), result


def _write(subject: "Subject", paths: list[Path]) -> list[Path]:
    from shred_studio.export.outputs import left_out, write

    written = []
    for path in paths:
        with pictures.writing_bar(path) as progress:
            written += write(subject, path, progress)
    batches.warn(left_out(subject, written))
    return written


@pictures.taking_picture_options(
    FIGURE_DEFAULTS,
    [name for name in OPTIONS if name != "compare"],
    per_panel=True,
    about={"size": "Of one panel, in pixels.", "title": "Follows the letter, in place of the scenario's name."},
)
def figure(
    files: Annotated[list[str], typer.Argument(help="Scenarios, scenes or folders: one panel each.")],
    outputs: Annotated[
        list[Path], typer.Option("-o", "--output", help="A .png, .svg, .pdf, .mp4 or .gif. Can be repeated.")
    ],
    policy: options.PolicyName = None,
    rollouts: options.FanRollouts = None,
    seconds: options.FanSeconds = None,
    seed: options.Seed = None,
    goals: options.GoalsOption = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    *,
    looks: pictures.Given,
) -> None:
    """Several fan-outs side by side, lettered and with one key, as in the paper's first figure."""
    from shred_learn.rollout.policy_handle import open_policy
    from shred_studio.export.composing import Subject, figure_size
    from shred_studio.export.outputs import PICTURES, check_output, left_out, write_figure

    batch = Batch()
    scenarios = [options.adjusted(scenario, seed, None, goals) for scenario in batches.listed(files, batch)]
    wanted = pictures.for_each_panel(looks, FIGURE_DEFAULTS, len(scenarios))
    figure_size(wanted[0], sum(len(each.at) for each in wanted))
    for path in outputs:
        check_output(path, batches.inputs_of(scenarios, batch, policy), PICTURES)
    _start_for(scenarios, rollouts, seconds, policy, device, threads)
    handle = open_policy(policy)

    def play(k: int) -> Subject:
        painter, result = _played(scenarios[k], handle, True, rollouts=rollouts, seconds=seconds)
        return Subject.of(painter, scenarios[k], result, wanted[k])

    subjects = list(batch.each_here(range(len(scenarios)), play, lambda k: scenarios[k].describe()))
    for path in outputs:
        with pictures.writing_bar(path) as progress:
            write_figure(subjects, path, progress)
        options.out.print(f"Wrote {path}")
    batches.warn(left_out(subjects[0], outputs))
    batches.finish(batch.skipped)

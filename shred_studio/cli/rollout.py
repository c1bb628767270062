"""`shred-studio rollout`."""

import re
from dataclasses import replace
from enum import StrEnum
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shred_sim.batch import Batch
from shred_sim.errors import InputError, unknown
from shred_studio.cli import batches, options, rollout_report, safety
from shred_studio.cli.options import notes

if TYPE_CHECKING:
    from shred_learn.rollout.policy_handle import PolicyHandle
    from shred_sim.rollouts import Rollouts
    from shred_sim.scenario.model import Scenario
    from shred_studio.render.picture import Painter, Picture


class ThemeChoice(StrEnum):
    DARK = "dark"
    LIGHT = "light"


class Overlay(StrEnum):
    RIGHT_OF_WAY = "right-of-way"
    MAP_CHECK = "map-check"


Show = Annotated[list[Overlay] | None, typer.Option(case_sensitive=False, help="A layer to add. Can be repeated.")]
Size = Annotated[str, typer.Option(metavar="WxH", help="Size of pictures and videos in pixels.")]
ThemeOption = Annotated[ThemeChoice, typer.Option(case_sensitive=False)]


def overlays_of(show: list[Overlay] | None) -> frozenset[str]:
    return frozenset(layer.replace("-", " ") for layer in show or ())


def parse_size(size: str) -> tuple[int, int]:
    from shred_studio.export.outputs import check_size

    sides = re.fullmatch(r"\s*(\d{1,6})\s*[xX×,]\s*(\d{1,6})\s*", size)
    if not sides:
        raise InputError(f"--size needs a width and a height such as 1280x720, got '{size}'")
    check_size(int(sides[1]), int(sides[2]))
    return int(sides[1]), int(sides[2])


def rollout(
    file: options.File,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "-o",
            "--output",
            help="A .npz, .csv, .png, .svg, .mp4, .gif or .xosc. Can be repeated. "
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
    pick: Annotated[
        int | None, typer.Option(min=0, help="Show this rollout alone, from 0. An .xosc holds it, or else the first.")
    ] = None,
    follow: Annotated[str | None, typer.Option(help="Keep this track id, named agent or 'ego' at the centre.")] = None,
    agent: safety.AgentName = None,
    table: safety.TablePath = None,
    size: Size = "1280x960",
    theme: ThemeOption = ThemeChoice.DARK,
    show: Show = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Play a scenario's futures, write them as arrays, pictures or videos, and give the ego's safety figures."""
    from shred_learn.rollout.policy_handle import open_policy
    from shred_sim.scenario.sources import open_scenario, scenarios_in
    from shred_studio.export.outputs import check_output, left_out, write

    width, height = parse_size(size)
    outputs = outputs or []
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
    if pick is not None and pick >= fewest:
        raise InputError(f"--pick must be under the number of rollouts, {fewest}")
    paths = [[Path(str(path).replace("{name}", name)) for path in outputs] for name in _output_names(scenarios)]
    inputs = batches.inputs_of(scenarios, batch, policy, starts_like)
    for path in chain(*paths):
        check_output(path, inputs)
    safety.check_table_path(table, inputs, chain(*paths))
    options.start_backend(device, threads)
    handle = open_policy(policy).starting_like(open_policy(starts_like)) if starts_like else open_policy(policy)

    def play(k: int) -> rollout_report.Told:
        how = {"rollouts": rollouts, "seconds": seconds, "vary_start": vary_start}
        painter, picture, result = _played(scenarios[k], handle, (width, height), len(scenarios) > 1, **how)
        view, followed = picture.view, _find_agent(result, follow)
        view = view if followed is None else replace(view, scale=max(view.scale, height / 70))
        scale = max(0.8, width / 1400)
        picture = replace(picture, view=view, theme=theme, rollout=pick, follow=followed, text_scale=scale)
        picture = replace(picture, overlays=overlays_of(show))
        written = [file for path in paths[k] for file in write(painter, picture, path)]
        for line in left_out(picture, written):
            notes.print(line)
        return rollout_report.told(scenarios[k], result, written, agent or ("ego" if table else None), pick)

    played = batch.each_here(range(len(scenarios)), play, lambda k: scenarios[k].describe())
    rollout_report.report(played, table, as_json, batch)
    batches.finish(batch.skipped)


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
    scenario: "Scenario", handle: "PolicyHandle", size: tuple[int, int], one_of_many: bool, **how: Any
) -> tuple["Painter", "Picture", "Rollouts"]:
    from shred_learn.rollout.fanout import fan_out
    from shred_sim.scenario.overlay import scene_of
    from shred_studio.render.picture import Painter, Picture, action_view

    scene = scene_of(scenario)
    result = fan_out(scenario, handle, scene=scene, **how)
    for line in result.warnings:
        notes.print(f"{scenario.describe()}: {line}" if one_of_many else line)
    return Painter(scene), Picture(action_view(scene, result, *size), scenario, result), result


def _find_agent(rollouts: "Rollouts", name: str | None) -> int | None:
    known = {"ego": int(rollouts.ego.argmax())} if rollouts.ego.any() else {}
    known |= {key: k for k, keys in enumerate(zip(rollouts.source_id, rollouts.group, strict=True)) for key in keys}
    if name is not None and name not in known:
        raise InputError(unknown("agent", name, list(known)[:200]))
    return None if name is None else known[name]


def figure(
    files: Annotated[list[str], typer.Argument(help="Scenarios, scenes or folders: one panel each.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="A .png or .svg.")],
    columns: Annotated[int, typer.Option(min=1, max=16)] = 3,
    size: Annotated[str, typer.Option(metavar="WxH", help="Size of one panel in pixels.")] = "640x520",
    theme: ThemeOption = ThemeChoice.LIGHT,
    show: Show = None,
    policy: options.PolicyName = None,
    rollouts: options.FanRollouts = None,
    seconds: options.FanSeconds = None,
    seed: options.Seed = None,
    goals: options.GoalsOption = None,
    device: options.DeviceOption = options.Device.AUTO,
) -> None:
    """Several fan-outs side by side, as in the paper's first figure."""
    from shred_learn.rollout.policy_handle import open_policy
    from shred_studio.export.outputs import check_size
    from shred_studio.export.panels import save_panels

    if output.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{output}: end the name with .png or .svg")
    (width, height), batch = parse_size(size), Batch()
    scenarios = [options.adjusted(scenario, seed, None, goals) for scenario in batches.listed(files, batch)]
    batches.inputs_of(scenarios, batch, policy).check_output(output)
    columns = min(columns, len(scenarios))
    check_size(width * columns, height * -(-len(scenarios) // columns))
    options.start_backend(device, None)
    handle = open_policy(policy)

    def panel(scenario: "Scenario") -> tuple["Painter", "Picture"]:
        painter, picture, _ = _played(scenario, handle, (width, height), True, rollouts=rollouts, seconds=seconds)
        return painter, replace(picture, theme=theme, overlays=overlays_of(show))

    panels = list(batch.each_here(scenarios, panel, lambda scenario: scenario.describe()))
    save_panels(panels, min(columns, len(panels)), output)
    options.out.print(f"Wrote {output}")
    batches.finish(batch.skipped)

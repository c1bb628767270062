"""`shred-studio rollout`."""

import re
from collections import Counter
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shred_sim.errors import InputError, unknown
from shred_studio.cli import options
from shred_studio.cli.options import notes

if TYPE_CHECKING:
    from shred_sim.rollouts import Rollouts
    from shred_sim.scenario.model import Scenario
    from shred_sim.scene.model import Scene


class ThemeChoice(StrEnum):
    DARK = "dark"
    LIGHT = "light"


Size = Annotated[str, typer.Option(metavar="WxH", help="Size of pictures and videos in pixels.")]
ThemeOption = Annotated[ThemeChoice, typer.Option(case_sensitive=False)]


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
        list[Path],
        typer.Option(
            "-o",
            "--output",
            help="A .npz, .csv, .png, .svg, .mp4, .gif or .xosc. Can be repeated. "
            "With {name} in it, every scene of a folder or shard gets one.",
        ),
    ],
    policy: options.PolicyName = None,
    rollouts: Annotated[int, typer.Option(min=1, help="How many futures.")] = 32,
    seconds: options.Seconds = 8.0,
    seed: options.Seed = None,
    start: options.StartOption = None,
    goals: options.GoalsOption = None,
    agents: options.Agents = None,
    vary_start: Annotated[bool, typer.Option("--vary-start", help="Draw the start anew for each rollout too.")] = False,
    scene: options.SceneIndex = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    crop: options.Crop = None,
    pick: Annotated[
        int | None, typer.Option(min=0, help="Show this rollout alone, from 0. An .xosc holds it, or else the first.")
    ] = None,
    follow: Annotated[str | None, typer.Option(help="Keep this track id or named agent at the centre.")] = None,
    size: Size = "1280x960",
    theme: ThemeOption = ThemeChoice.DARK,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
) -> None:
    """Play a scenario's futures and write them as arrays, pictures or videos."""
    from shred_sim.scenario.sources import open_scenario, scenarios_in
    from shred_sim.scene.formats import read_scene
    from shred_studio.export.outputs import check_output, write
    from shred_studio.render.picture import Painter, Picture, action_view

    width, height = parse_size(size)
    for path in outputs:
        check_output(path)
    if pick is not None and pick >= rollouts:
        raise InputError(f"--pick must be under the number of rollouts, {rollouts}")
    in_bulk = scene is None and all("{name}" in str(path) for path in outputs)
    used: Counter[str] = Counter()
    for listed in scenarios_in([file]) if in_bulk else [open_scenario(file, scene)]:
        scenario = options.adjusted(options.narrowed(listed, tracks, window, crop), seed, start, goals, agents)
        loaded = read_scene(scenario.map)
        result = _played(
            scenario, loaded, policy, device, threads, rollouts=rollouts, seconds=seconds, vary_start=vary_start
        )
        view, followed = action_view(loaded, result, width, height), _find_agent(result, follow)
        view = view if followed is None else replace(view, scale=max(view.scale, height / 70))
        picture = Picture(
            view, scenario, result, theme=theme, rollout=pick, follow=followed, text_scale=max(0.8, width / 1400)
        )
        name = re.sub(r"[^\w-]+", "-", scenario.name).strip("-") or "scene"
        used[name.lower()] += 1
        name += f".{used[name.lower()]}" * (used[name.lower()] > 1)
        painter, paths = Painter(loaded), [Path(str(path).replace("{name}", name)) for path in outputs]
        for path in paths:
            write(painter, picture, path)
        placed, requested = (sum(getattr(p, field) for p in result.placements) for field in ("placed", "requested"))
        options.out.print(
            f"{result.caption} · placed {placed} of {requested} agents · wrote {', '.join(map(str, paths))}"
        )


def _played(
    scenario: "Scenario", scene: "Scene", policy: str | None, device: str, threads: int | None, **how: Any
) -> "Rollouts":
    from shred_learn.fanout import fan_out
    from shred_sim.engine import runtime

    runtime.start(device, threads)
    result = fan_out(scenario, policy, scene=scene, **how)
    for placement in result.placements:
        if placement.has_problem:
            notes.print(f"{placement.name}: {placement}")
    return result


def _find_agent(rollouts: "Rollouts", name: str | None) -> int | None:
    known = {key: k for k, keys in enumerate(zip(rollouts.source_id, rollouts.group, strict=True)) for key in keys}
    if name is not None and name not in known:
        raise InputError(unknown("agent", name, list(known)[:200]))
    return None if name is None else known[name]


def figure(
    files: Annotated[list[str], typer.Argument(help="Scenarios, scenes or folders: one panel each.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="A .png or .svg.")],
    columns: Annotated[int, typer.Option(min=1, max=16)] = 3,
    size: Annotated[str, typer.Option(metavar="WxH", help="Size of one panel in pixels.")] = "640x520",
    theme: ThemeOption = ThemeChoice.LIGHT,
    policy: options.PolicyName = None,
    rollouts: Annotated[int, typer.Option(min=1)] = 32,
    seconds: options.Seconds = 8.0,
    seed: options.Seed = None,
    goals: options.GoalsOption = None,
    device: options.DeviceOption = options.Device.AUTO,
) -> None:
    """Several fan-outs side by side, as in the paper's first figure."""
    from shred_sim.scenario.sources import scenarios_in
    from shred_sim.scene.formats import read_scene
    from shred_studio.export.outputs import check_size
    from shred_studio.export.panels import save_panels
    from shred_studio.render.picture import Painter, Picture, action_view

    (width, height), scenarios = (
        parse_size(size),
        [options.adjusted(listed, seed, None, goals) for listed in scenarios_in(files)],
    )
    if output.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{output}: end the name with .png or .svg")
    columns, panels = min(columns, len(scenarios)), []
    check_size(width * columns, height * -(-len(scenarios) // columns))
    for scenario in scenarios:
        scene = read_scene(scenario.map)
        result = _played(scenario, scene, policy, device, None, rollouts=rollouts, seconds=seconds)
        panels.append(
            (Painter(scene), Picture(action_view(scene, result, width, height), scenario, result, theme=theme))
        )
    save_panels(panels, columns, output)
    options.out.print(f"Wrote {output}")

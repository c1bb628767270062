"""`shred-studio rollout`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from shred_sim.errors import InputError
from shred_studio.cli import options
from shred_studio.cli.options import notes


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
        list[Path], typer.Option("-o", "--output", help="A .npz, .png, .svg, .mp4 or .gif. Can be repeated.")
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
    size: Size = "1280x960",
    theme: ThemeOption = ThemeChoice.DARK,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
) -> None:
    """Play a scenario's futures and write them as arrays, pictures or videos."""
    from shred_sim.scenario.sources import open_scenario
    from shred_sim.scene.formats import read_scene
    from shred_studio.export.outputs import check_output, write
    from shred_studio.render.picture import Painter, Picture, action_view

    width, height = parse_size(size)
    for path in outputs:
        check_output(path)
    scenario = options.adjusted(open_scenario(file, scene), seed, start, goals, agents)
    loaded = read_scene(scenario.map)

    from shred_learn.fanout import fan_out
    from shred_sim.engine import runtime

    runtime.start(device, threads)
    result = fan_out(scenario, policy, rollouts=rollouts, seconds=seconds, vary_start=vary_start, scene=loaded)
    for placement in result.placements:
        if placement.has_problem:
            notes.print(f"{placement.name}: {placement}")
    view = action_view(loaded, result, width, height)
    picture, painter = Picture(view, scenario, result, theme=theme, text_scale=max(0.8, width / 1400)), Painter(loaded)
    for path in outputs:
        write(painter, picture, path)
    placed, requested = (sum(getattr(p, name) for p in result.placements) for name in ("placed", "requested"))
    options.out.print(
        f"{result.caption} · placed {placed} of {requested} agents · wrote {', '.join(map(str, outputs))}"
    )

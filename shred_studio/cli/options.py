"""Options and output that several commands share."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer
from rich.console import Console
from rich.progress import Progress

from shred_sim.errors import InputError

if TYPE_CHECKING:
    from shred_sim.scenario.model import Scenario


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class StartChoice(StrEnum):
    LOG = "log"
    SPAWN = "spawn"


class GoalsChoice(StrEnum):
    MAP = "map"
    LOG = "log"


class SideChoice(StrEnum):
    LEFT = "left"
    RIGHT = "right"


File = Annotated[str, typer.Argument(help="A scenario YAML, a scene file or builtin:NAME.", show_default=False)]
Files = Annotated[
    list[str] | None,
    typer.Argument(help="Scenario or scene files, folders of them, or builtin:NAME.", show_default=False),
]
SceneIndex = Annotated[int | None, typer.Option("--scene", min=0, help="Which scene of a shard, from 0.")]
Tracks = Annotated[list[Path] | None, typer.Option("--tracks", help="A CSV of tracks for the map. Can be repeated.")]
Window = Annotated[str | None, typer.Option(metavar="START,END", help="The seconds of those tracks to use.")]
Crop = Annotated[
    str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="The part of a nuPlan map to use, in its metres.")
]
DrivingSide = Annotated[
    SideChoice | None,
    typer.Option(case_sensitive=False, help="Of an OpenStreetMap map.", show_default="by its tags, or its country"),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
PolicyName = Annotated[
    str | None,
    typer.Option(
        "--policy",
        help="A policy file, a run folder, paper-small, a baseline (stationary, constant-velocity, log, idm), "
        "or module:callable for your own planner or traffic model.",
        show_default="bundled",
    ),
]
Seed = Annotated[
    int | None, typer.Option(min=0, max=10**15, help="The same seed gives the same result.", show_default="0")
]
Seconds = Annotated[float, typer.Option(min=0.1, max=3600, help="Simulated time.")]
FanSeconds = Annotated[
    float | None, typer.Option(min=0.1, max=3600, help="Simulated time.", show_default="the scenario's, or 8")
]
FanRollouts = Annotated[int | None, typer.Option(min=1, help="How many futures.", show_default="the scenario's, or 32")]
Parameters = Annotated[
    list[str] | None,
    typer.Option(
        "--parameter", "-p", metavar="NAME=VALUE", help="Fix a parameter, or give it LOW:HIGH. Can be repeated."
    ),
]
VaryStart = Annotated[bool, typer.Option("--vary-start", help="Draw the start anew for each rollout too.")]
Starts = Annotated[int, typer.Option("--starts", "--rollouts", min=1, max=10_000, help="Different starts on each map.")]
StartOption = Annotated[
    StartChoice | None, typer.Option(case_sensitive=False, help="Start from the log's current step, or spawn.")
]
GoalsOption = Annotated[
    GoalsChoice | None, typer.Option(case_sensitive=False, help="Draw goals from the map, or use the log's future.")
]
Agents = Annotated[
    str | None, typer.Option(metavar="V,P,C", help="Vehicles, pedestrians and cyclists to spawn over the whole map.")
]
DeviceOption = Annotated[
    Device, typer.Option(case_sensitive=False, help="Where it runs. auto takes a GPU unless the job is small.")
]
Threads = Annotated[int | None, typer.Option(min=1, max=1024, help="CPU cores to use.")]
Resume = Annotated[
    bool, typer.Option("--resume", help="Go on from a killed run even with your own code, which must be unchanged.")
]

# Users' text is never markup.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, width=None if sys.stdout.isatty() else 160)
notes = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value, enc_hook=lambda number: number.item()), indent=1).decode())


def start_backend(device: str, threads: int | None, is_small: Callable[[], bool] = lambda: False) -> str:
    """Gives the device that it runs on."""
    from shred_sim.engine import runtime

    backend = runtime.start(device, threads, is_small)
    if backend.passed_over_gpu:
        notes.print(f"Using the CPU, although there is a GPU: {backend.note}")
    return backend.name


def name_unused(context: typer.Context, names: Sequence[str], when: str) -> None:
    """Tell the user of any of these options that they gave."""
    for option in context.command.params:
        source = context.get_parameter_source(option.name) if option.name in names else None
        if source and source.name == "COMMANDLINE":
            notes.print(f"{option.opts[0]} has no effect {when}")


def numbers(option: str, text: str, count: int) -> tuple[float, ...]:
    parts = re.split(r"\s*[,;:]\s*|\s+", text.strip())
    if len(parts) != count or not all(re.fullmatch(r"[-+]?\d*\.?\d+([eE][-+]?\d{1,2})?", part) for part in parts):
        raise InputError(f"{option} needs {count} numbers with commas between them, got '{text}'")
    return tuple(map(float, parts))


def narrowed(
    scenario: "Scenario",
    tracks: list[Path] | None,
    window: str | None,
    crop: str | None,
    driving_side: SideChoice | None,
) -> "Scenario":
    """The scenario with the command line's track files, time window, crop and driving side."""

    given: dict[str, Any] = {"tracks": tuple(str(path.absolute()) for path in tracks)} if tracks else {}
    given |= {"window_s": numbers("--window", window, 2)} if window else {}
    given |= {"crop": numbers("--crop", crop, 4)} if crop else {}
    given |= {"driving_side": driving_side.value} if driving_side else {}
    return replace(scenario, map=replace(scenario.map, **given))


def adjusted(
    scenario: "Scenario",
    seed: int | None,
    start: StartChoice | None = None,
    goals: GoalsChoice | None = None,
    agents: str | None = None,
) -> "Scenario":
    """The scenario with the command line's choices on top of its own."""
    traffic = scenario.traffic
    if agents is not None:
        counts = re.fullmatch(r"\s*(\d{1,9})[,; ]+(\d{1,9})[,; ]+(\d{1,9})\s*", agents)
        if not counts:
            raise InputError(f"--agents needs three whole numbers such as 20,8,4, got '{agents}'")
        traffic = int(counts[1]), int(counts[2]), int(counts[3])
    given: dict[str, Any] = {"seed": seed, "start": start, "goals": goals, "traffic": traffic}
    return replace(scenario, **{name: value for name, value in given.items() if value is not None})


def with_parameter_options(scenario: "Scenario", options: list[str] | None) -> "Scenario":
    from shred_sim.scenario.variation import with_parameters

    given = {}
    for option in options or ():
        name, equals, value = option.partition("=")
        if not equals:
            raise InputError(f"--parameter needs NAME=VALUE or NAME=LOW:HIGH, got '{option}'")
        given[name.strip().removeprefix("$")] = value.split(":") if ":" in value else value
    return with_parameters(scenario, given)


@contextmanager
def counting_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """It is told how many are done. On standard error; where that is no terminal, a line for every tenth of the way."""
    with Progress(console=notes, transient=True, disable=not notes.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)

        def reach(done: int) -> None:
            before = int(bar.tasks[0].completed)
            bar.update(task, completed=done)
            if not notes.is_terminal and total > 1 and 10 * done // total > 10 * before // total:
                notes.print(f"{label}: {done} of {total}")

        yield reach


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    """It is called after each."""
    with counting_bar(label, total) as reach:
        done = count(1)
        yield lambda: reach(next(done))

"""`shred-studio eval`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shred_sim.errors import InputError
from shred_studio.cli import options, wosac
from shred_studio.cli.tables import cell, show

app = typer.Typer(help="Score a policy or a baseline. Intervals are 95%.")
app.command("wosac")(wosac.wosac)

if TYPE_CHECKING:
    from shred_learn.evaluation.interplan.cases import Case
    from shred_sim.scenario.model import Scenario

Starts = Annotated[int, typer.Option("--starts", "--rollouts", min=1, max=10_000, help="Different starts on each map.")]
CaseCount = Annotated[int, typer.Option("--cases", help="The fixed set of 80, or the larger one of 335.")]


class Test(StrEnum):
    DRIVE = "drive"
    INTERPLAN = "interplan"
    WOSAC = "wosac"


def _scenarios(
    files: list[str] | None, tracks: list[Path] | None = None, window: str | None = None, crop: str | None = None
) -> list["Scenario"]:
    from shred_sim.scenario.sources import scenarios_in
    from shred_sim.scene.formats import BUILTIN, builtin_names

    listed = scenarios_in(files or [BUILTIN + name for name in builtin_names()])
    return [options.narrowed(scenario, tracks, window, crop) for scenario in listed]


def _cases(files: list[str] | None, count: int, seed: int | None, crop: str | None) -> list["Case"]:
    from shred_learn.evaluation.interplan.cases import MAPS
    from shred_learn.evaluation.planning import make_cases

    return make_cases([scenario.map for scenario in _scenarios(files or list(MAPS), crop=crop)], count, seed or 0)


@app.command()
def drive(
    files: options.Files = None,
    policy: options.PolicyName = None,
    starts: Starts = 32,
    seconds: options.Seconds = 20.0,
    seed: options.Seed = None,
    start: options.StartOption = None,
    goals: options.GoalsOption = None,
    agents: options.Agents = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    crop: options.Crop = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """The driving test: collisions, goals, speeds and more by type. No FILE: the named built-in maps."""
    from shred_learn.actor import load_actor
    from shred_learn.evaluation.drive import drive_test
    from shred_sim.engine import runtime

    scenarios = [
        options.adjusted(scenario, seed, start, goals, agents) for scenario in _scenarios(files, tracks, window, crop)
    ]
    runtime.start(device, threads)
    with options.progress_bar("Scenes", len(scenarios)) as advance:
        report = drive_test(scenarios, load_actor(policy), starts=starts, seconds=seconds, advance=advance)
    if as_json:
        return options.print_json(report)
    names = dict.fromkeys(name for figures in report.figures.values() for name in figures)
    rows = [
        [name, *(cell(f.get(name), ".2f" if "mps" in name else ".1%") for f in report.figures.values())]
        for name in names
    ]
    show(
        f"Driving test: {report.policy}, {len(scenarios)} scenes × {starts} starts × {seconds:g} s, "
        f"{report.start} start, "
        f"{report.goals} goals; placed {report.placed} of {report.requested}",
        ["", *report.figures],
        (row for row in rows if set(row[1:]) != {"-"}),
    )
    show(
        f"Worst starts. Replay one with: rollout SCENE --seed SEED --rollouts 1 --start {report.start} "
        f"--seconds {seconds:g}",
        ["scene", "seed", "collided", "off-road"],
        ((case.scene, case.seed, case.collided, case.offroad) for case in report.worst[:5]),
    )


@app.command()
def interplan(
    files: options.Files = None,
    policy: options.PolicyName = None,
    count: CaseCount = 80,
    repeats: Annotated[int, typer.Option(min=1, max=256, help="Rollouts of each case; their scores are averaged.")] = 1,
    export: Annotated[Path | None, typer.Option(help="Write each case into this folder as a scenario YAML.")] = None,
    seed: options.Seed = None,
    crop: options.Crop = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """interPlan-style planning cases, on three built-in roads or on the given maps.

    Not comparable with the leaderboard.
    """
    from shred_learn.actor import load_actor
    from shred_learn.evaluation.planning import planning_test
    from shred_sim.engine import runtime
    from shred_sim.scenario.writer import save_scenario

    runtime.start(device, threads)
    actor, cases = load_actor(policy), _cases(files, count, seed, crop)
    for case in cases if export else ():
        save_scenario(case.scenario, Path(export or "", f"{case.name}.yaml"))
    with options.progress_bar("Cases", len(cases)) as advance:
        report = planning_test(cases, actor, repeats, advance)
    if as_json:
        return options.print_json(report)
    rows = [
        (name, e.count if e else 0, cell(e, ".1f")) for name, e in (*report.families.items(), ("all", report.interval))
    ]
    title = (
        f"interPlan-style score, not comparable with the leaderboard: {report.policy}; "
        f"{report.solved} of {len(cases)} cases solved"
    )
    show(title, ["family", "cases", "score"], rows)
    lost = [
        (c, [f"{name} {value:.2g}" for name, value in (c.multipliers | c.parts).items() if value < 0.9])
        for c in report.cases[:8]
    ]
    show(
        "Worst cases. --export writes them as scenarios.",
        ["case", "seed", "score", "lost on"],
        ((c.name, c.seed, f"{c.score:.0f}", ", ".join(why)) for c, why in lost),
    )


@app.command()
def crowd(
    files: options.Files = None,
    policy: options.PolicyName = None,
    densities: Annotated[
        list[float] | None,
        typer.Option("--density", min=1e-4, max=2, help="People per m² of footway. Can be repeated."),
    ] = None,
    rollouts: Annotated[int, typer.Option(min=2, max=1000, help="Independent rollouts at each density.")] = 8,
    seconds: Annotated[float, typer.Option(min=2, max=600)] = 20.0,
    plot: Annotated[
        Path | None, typer.Option("-o", "--plot", help="Also draw the curves, as .png, .svg or .pdf.")
    ] = None,
    seed: options.Seed = None,
    crop: options.Crop = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """How pedestrians group as they get denser. No FILE: builtin:crossroads."""
    from shred_learn.actor import load_actor
    from shred_learn.evaluation.crowd import DENSITIES, FIGURES, crowd_test
    from shred_sim.engine import runtime
    from shred_studio.render.plots import crowd_plot

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{plot}: end the name with .png, .svg or .pdf")
    scenarios = [
        options.adjusted(scenario, seed) for scenario in _scenarios(files or ["builtin:crossroads"], crop=crop)
    ]
    runtime.start(device, threads)
    actor, levels = load_actor(policy), sorted(set(densities or DENSITIES))
    with options.progress_bar("Crowds", len(scenarios) * len(levels)) as advance:
        rows = crowd_test(scenarios, actor, levels, rollouts, seconds, advance)
    if plot:
        crowd_plot(rows, actor.label, plot)
    if as_json:
        return options.print_json({"policy": actor.label, "densities": rows})
    for name in FIGURES:
        table = (
            [
                f"{row.placed_density:.3f}",
                f"{row.pedestrians:.0f}",
                *(cell(f[name], ".3f") for f in row.figures.values()),
            ]
            for row in rows
        )
        show(
            name.replace("_", " ").capitalize(),
            ["per m²", "people", actor.label, "overlaid (reference)", "stationary (reference)"],
            table,
        )
    show("Least grouped rollouts", ["per m²", "scene", "seed"], ((row.density, *row.least_grouped) for row in rows))


@app.command()
def compare(
    policies: Annotated[
        list[str], typer.Argument(help="Policy files, run folders, baselines or 'bundled'. The first is the reference.")
    ],
    files: Annotated[
        list[str] | None, typer.Option("--on", help="A scene, scenario or folder. Can be repeated.")
    ] = None,
    test: Annotated[Test, typer.Option(case_sensitive=False)] = Test.DRIVE,
    starts: Starts = 32,
    seconds: options.Seconds = 20.0,
    count: CaseCount = 80,
    edition: wosac.Edition = 2024,
    seed: options.Seed = None,
    start: options.StartOption = None,
    agents: options.Agents = None,
    tracks: options.Tracks = None,
    window: options.Window = None,
    crop: options.Crop = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Run policies on identical starts and give paired differences from the first."""
    from shred_learn.actor import load_actor
    from shred_learn.evaluation import compare as paired
    from shred_sim.engine import runtime

    if len(policies) < 2 or (test == Test.WOSAC and not files):
        raise InputError("compare needs at least two policies, and for wosac some logged scenes after --on")
    runtime.start(device, threads)
    actors = [load_actor(name) for name in policies]
    cases = _cases(files, count, seed, crop) if test == Test.INTERPLAN else []
    scenarios = (
        []
        if cases
        else [
            options.adjusted(scenario, seed, start, None, agents)
            for scenario in _scenarios(files, tracks, window, crop)
        ]
    )
    with options.progress_bar("Runs", len(actors) * len(cases or scenarios)) as advance:
        if test == Test.DRIVE:
            same = [paired.with_same_starts(scenario, actors[0]) for scenario in scenarios]
            measure = partial(paired.driving_samples, same, starts=starts, seconds=seconds, advance=advance)
        elif test == Test.INTERPLAN:
            measure = partial(paired.planning_samples, cases, advance=advance)
        else:
            measure = partial(paired.realism_samples, scenarios, edition=edition, advance=advance)
        first, *others = paired.compare(actors, measure)
    if as_json:
        return options.print_json({"test": test, "policies": [first, *others]})
    for other in others:
        rows = [
            (name, cell(first.figures[name], ".3f"), cell(other.figures[name], ".3f"), cell(e, "+.3f"))
            for name, e in other.differences.items()
            if e
        ]
        show(
            f"{test}: {other.policy} against {first.policy}",
            ["", first.policy, other.policy, "paired difference"],
            rows,
        )
        show("Where it falls furthest behind", [""], ([unit] for unit in other.worst))

"""`shred-studio eval`."""

from typing import Annotated

import typer

from shred_studio.cli import options
from shred_studio.cli.tables import cell, show

app = typer.Typer(help="Score a policy or a baseline. Intervals are 95%.")


@app.command()
def drive(
    files: options.Files = None,
    policy: options.PolicyName = None,
    starts: Annotated[int, typer.Option("--starts", "--rollouts", min=1, max=10_000, help="Different starts on each map.")] = 32,
    seconds: options.Seconds = 20.0,
    seed: options.Seed = None,
    start: options.StartOption = None,
    goals: options.GoalsOption = None,
    agents: options.Agents = None,
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """The driving test: collisions, goals, speeds and more by type. No FILE: the named built-in maps."""
    from shred_learn.actor import load_actor
    from shred_learn.evaluation.drive import drive_test
    from shred_sim.engine import runtime
    from shred_sim.scenario.sources import scenarios_in
    from shred_sim.scene.formats import BUILTIN, builtin_names

    sources = files or [BUILTIN + name for name in builtin_names()]
    scenarios = [options.adjusted(scenario, seed, start, goals, agents) for scenario in scenarios_in(sources)]
    runtime.start(device, threads)
    with options.progress_bar("Scenes", len(scenarios)) as advance:
        report = drive_test(scenarios, load_actor(policy), starts=starts, seconds=seconds, advance=advance)
    if as_json:
        return options.print_json(report)
    names = dict.fromkeys(name for figures in report.figures.values() for name in figures)
    rows = [[name, *(cell(f.get(name), ".2f" if "mps" in name else ".1%") for f in report.figures.values())] for name in names]
    show(
        f"Driving test: {report.policy}, {len(scenarios)} scenes × {starts} starts × {seconds:g} s, {report.start} start, "
        f"{report.goals} goals; placed {report.placed} of {report.requested}",
        ["", *report.figures],
        (row for row in rows if set(row[1:]) != {"-"}),
    )
    show(
        f"Worst starts. Replay one with: rollout SCENE --seed SEED --rollouts 1 --start {report.start} --seconds {seconds:g}",
        ["scene", "seed", "collided", "off-road"],
        ((case.scene, case.seed, case.collided, case.offroad) for case in report.worst[:5]),
    )

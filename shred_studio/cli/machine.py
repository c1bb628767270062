"""`shred-studio bench` and `shred-studio doctor`."""

import os
import platform
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from shred_sim.errors import InputError
from shred_sim.extras import EXTRAS
from shred_studio.cli import options
from shred_studio.cli.options import notes, out
from shred_studio.cli.tables import show


def hardware() -> dict[str, Any]:
    import torch

    from shred_sim.engine import runtime

    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    names = [line.partition(":")[2].strip() for line in cpuinfo if line.startswith("model name")]
    gpu = torch.cuda.get_device_name() if runtime.start().name == "cuda" else None
    return {"processor": names[0] if names else platform.processor(), "cores": runtime.available_cores(), "gpu": gpu}


def bench(
    files: options.Files = None,
    seconds: Annotated[float, typer.Option(min=0.01, max=600, help="Length of each measurement.")] = 4.0,
    preset: Annotated[str, typer.Option(help="The preset whose training is timed.")] = "laptop",
    device: options.DeviceOption = options.Device.AUTO,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Measure the simulator, training, a fan-out and memory. No FILE: sixteen of the built-in training maps."""
    from shred_learn import speed
    from shred_learn.training import config
    from shred_sim.engine import runtime
    from shred_sim.scenario.model import Scenario
    from shred_sim.scenario.sources import scenarios_in
    from shred_sim.scene.formats import read_scene, training_maps

    scenarios = scenarios_in(files)[:16] if files else [Scenario(map=ref) for ref in training_maps()[:16]]
    options.start_backend(device, 1)
    scenes, trained = [read_scene(scenario.map) for scenario in scenarios], config.preset(preset)
    on_gpu = runtime.start(device, 1).name == "cuda"
    counts = [1] if on_gpu else sorted({1, threads or min(runtime.available_cores(), 4)})
    results: dict[str, Any] = {
        "backend": runtime.start().name,
        **hardware(),
        "physics_ticks_per_decision": 1,
        "simulator": {},
        "training": {},
    }
    results["fan_out_s"] = speed.fan_out_seconds()
    for count in counts:
        notes.print(f"Measuring with {count} thread{'s' * (count > 1)}…")
        results["training"][f"threads_{count}"] = speed.training_speed(trained, scenarios, device, count, 2 * seconds)
        results.setdefault("peak_memory_mb", speed.peak_memory_mb())
        runtime.start(device, count)
        for name in ("laptop", "paper"):
            sim = speed.spawned_simulator(scenes, config.preset(name).sim, 2048 if on_gpu else 64 * counts[-1])
            results["simulator"][f"{name}_threads_{count}"] = speed.simulator_speed(sim, seconds)
    if as_json:
        return options.print_json(results)
    out.print(
        f"{results['gpu'] or results['processor']}, {results['cores']} cores. An agent-step is one "
        "decision and one physics tick."
    )
    rows = [
        (name.replace("_", " "), f"{s.agent_steps_per_s:,.0f}", f"{s.live_agents:,.0f}")
        for name, s in results["simulator"].items()
    ]
    show("Simulator, with rewards, observations and respawns", ["observation", "agent-steps/s", "live agents"], rows)
    table = [
        (
            t.ranks,
            f"{t.agent_steps_per_s:,.0f}",
            *(f"{share:.0%}" for share in t.time_share.values()),
            f"{t.share_of_bare_network:.0%}",
        )
        for t in results["training"].values()
    ]
    show(
        f"Training, {preset} preset",
        ["ranks", "agent-steps/s", "simulation", "inference", "learning", "of the bare network"],
        table,
    )
    out.print(f"Warm fan-out, 32 rollouts × 64 agents × 8 s: {results['fan_out_s']:.2f} s")
    if results["peak_memory_mb"]:
        out.print(f"Peak memory of one training rank: {results['peak_memory_mb']:,.0f} MB")


def doctor(device: options.DeviceOption = options.Device.AUTO, as_json: options.Json = False) -> None:
    """Say what this machine can do, and check a GPU's kernels against the CPU's."""
    import numpy as np

    from shred_learn.training.trainer import uses_bfloat16
    from shred_sim.engine import runtime, selfcheck

    backend = runtime.start(device)
    report = {
        "backend": backend.name,
        "fallback": backend.note or None,
        **hardware(),
        "bfloat16": uses_bfloat16("auto", backend.device),
    }
    report |= {name: version(name) for name in ("shred-studio", "torch", "taichi")} | {
        "python": platform.python_version()
    }
    report["display"] = os.environ.get("DISPLAY") if platform.system() == "Linux" else "native"
    report["extras"] = {extra: find_spec(module) is not None for module, (extra, _) in EXTRAS.items()}
    trace = selfcheck.trace()
    problem = (
        ""
        if all(np.isfinite(values).all() for values in trace.values())
        else "a kernel gave a value that is not finite"
    )
    report["kernels"] = "run on the CPU; there is no GPU to compare"
    if backend.name != "cpu":
        runtime.start("cpu")
        problem, report["kernels"] = problem or selfcheck.disagreement(selfcheck.trace(), trace), "agree with the CPU's"
    report["kernels"] = problem or report["kernels"]
    if as_json:
        options.print_json(report)
    for name, value in () if as_json else report.items():
        out.print(f"{name:14}{'none' if value is None else value}")
    if problem:
        raise InputError(f"the {backend.name} kernels are wrong ({problem}); use --device cpu")

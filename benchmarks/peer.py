"""Our simulator against PufferLib 3.0.0's, on one core, on the same scenes, in turns within one run.

    python benchmarks/peer.py [--json] [GPUDRIVE_JSON ...]

The peer is built once in the user's cache folder. That needs Linux on x86-64, gcc and the Python headers.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from shred_learn.speed import simulator_speed, spawned_simulator
from shred_learn.training.config import preset
from shred_sim.engine import runtime
from shred_sim.scene.formats import read_scene

SAMPLES = Path(__file__).resolve().parents[2] / "shared/data/gpudrive"
AGENTS, ROUNDS, SECONDS = 1024, 5, 1.0
OBSERVATIONS = {
    "peer": "1,847 numbers: 63 cars within 50 m and a ready-made list of 200 road segments; vehicles only, no signals",
    "laptop": (
        "361 numbers: 6 ranked neighbours, route points, signals, right of way, lanes and edge probes; no segment list"
    ),
    "paper": "1,793 numbers: the 20 nearest agents, a ready-made list of 200 road segments and 16 stop lines",
}


def build_peer(home: Path) -> tuple[Path, Path]:
    """The peer's interpreter and source folder."""
    python, source = home / "venv/bin/python", home / "source"
    binding = source / "pufferlib/ocean/gpudrive/binding.so"
    if not binding.exists():
        _run(sys.executable, "-m", "venv", "--clear", home / "venv")
        _run(python, "-m", "pip", "install", "numpy<2", "gymnasium==0.29.1", "gym==0.23.1", "psutil")
        if not source.exists():
            _fetch(python, home, source)
        numpy_headers = _run(python, "-c", "import numpy; print(numpy.get_include())").strip()
        raylib = source / "raylib-5.5_linux_amd64"
        includes = [f"-I{folder}" for folder in (sysconfig.get_path("include"), numpy_headers, raylib / "include")]
        flags = ["-O2", "-flto", "-DNDEBUG", "-shared", "-fPIC"]  # the package's own level
        _run("gcc", *flags, *includes, binding.with_suffix(".c"), raylib / "lib/libraylib.a", "-lm", "-o", binding)
    return python, source


def _fetch(python: Path, home: Path, source: Path) -> None:
    """Its setup script downloads files, so it must not run.

    Without setuptools, pip unpacks the archive and gives up.
    """
    _run(python, "-m", "pip", "uninstall", "-y", "setuptools")
    with tempfile.TemporaryDirectory(dir=home) as folder:
        command = [
            str(python),
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--no-build-isolation",
            "--no-clean",
            "pufferlib==3.0.0",
        ]
        result = subprocess.run(
            command, cwd=folder, env=os.environ | {"TMPDIR": folder}, capture_output=True, text=True
        )
        unpacked = next(Path(folder).glob("*/*/pufferlib/ocean"), None)
        if unpacked is None:
            sys.exit(f"cannot get pufferlib 3.0.0: {result.stderr.strip()[-300:]}")
        unpacked.parents[1].rename(source)


def _run(*command: object, **options: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)  # type: ignore[call-overload]
    if result.returncode:
        sys.exit(f"{command[0]} failed: {result.stderr.strip()[-600:]}")
    return str(result.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "scenes", nargs="*", type=Path, default=sorted([*SAMPLES.glob("*.json"), *SAMPLES.glob("tl/*.json")])
    )
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not arguments.scenes:
        parser.error("name some GPUDrive JSON scenes")
    home = user_cache_path("shred-studio-peer", ensure_exists=True)
    python, source = build_peer(home)
    runtime.start("cpu", 1)
    scenes = [read_scene(str(path)) for path in arguments.scenes]
    ours = {name: spawned_simulator(scenes, preset(name).sim, AGENTS // 32) for name in ("laptop", "paper")}
    rates: dict[str, list[float]] = {name: [] for name in OBSERVATIONS}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            side = (
                Path(__file__).resolve().with_name("peer_side.py"),
                AGENTS,
                SECONDS,
                *(p.resolve() for p in arguments.scenes),
            )
            rates["peer"].append(
                float(_run(python, *side, cwd=folder, env=os.environ | {"PYTHONPATH": str(source)}).split()[-1])
            )
            for name, sim in ours.items():
                rates[name].append(simulator_speed(sim, SECONDS).agent_steps_per_cpu_s)
    medians = {name: round(statistics.median(values)) for name, values in rates.items()}
    in_turns = {name: [own / peer for own, peer in zip(rates[name], rates["peer"], strict=True)] for name in ours}
    ratios = {f"ratio_{name}": round(statistics.median(values), 2) for name, values in in_turns.items()}
    spreads = {name: (round(min(values), 2), round(max(values), 2)) for name, values in in_turns.items()}
    if arguments.json:
        details = {"lowest_and_highest_ratio": spreads, "agent_steps_per_cpu_s": medians, "observations": OBSERVATIONS}
        print(json.dumps(ratios | details, indent=1))
    for name, rate in () if arguments.json else medians.items():
        ratio = f"ratio_{name} {ratios[f'ratio_{name}']} {spreads[name]}" if name in ours else "PufferLib 3.0.0"
        print(f"{ratio:32}{rate:>10,} agent-steps per CPU-second. Observation: {OBSERVATIONS[name]}")


if __name__ == "__main__":
    main()

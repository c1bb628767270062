"""The paper's ablations at a small scale: python -m tools.claims SCENES -o runs/claims

Trains every variant with every seed, scores each on realism and planning, and prints a table. Finished work is kept, so
it can be stopped and started again. The logged-starts variant trains on the scenes that it is scored on.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

VARIANTS = {
    "full": (),
    "homogeneous-dynamics": ("homogeneous_dynamics",),
    "homogeneous-rewards": ("homogeneous_rewards",),
    "both": ("homogeneous_dynamics", "homogeneous_rewards"),
    "vehicles-only": ("scripted_pedestrians",),
    "logged-starts": ("logged_starts",),
}


def studio(*words: object) -> str:
    command = [sys.executable, "-m", "shred_studio", *map(str, words), "--threads", "1"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def scores(variant: str, seed: int, scenes: list[str], folder: Path, minutes: float) -> dict[str, Any]:
    run = folder / f"{variant}-{minutes:g}min-{seed}"
    kept = run / "scores.json"
    if not kept.exists():
        settings = [word for name in VARIANTS[variant] for word in ("--set", f"{name}=true")]
        sources = scenes if variant == "logged-starts" else []
        studio("train", *sources, "-o", run, "--resume", "--minutes", minutes, "--seed", seed, *settings)
        realism = json.loads(studio("eval", "wosac", *scenes, "--policy", run, "--json"))["metametric"]
        planning = json.loads(studio("eval", "interplan", "--policy", run, "--json"))["score"]
        kept.write_text(json.dumps({"realism": realism, "planning": planning}))
    return dict(json.loads(kept.read_text()))


def _spread(values: list[float], digits: int) -> str:
    return f"{statistics.mean(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", help="Waymo scenes that name their evaluated agents")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=10, help="of one core, for each run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="only this one; can be repeated")
    given = parser.parse_args()
    print("| Variant | WOSAC 2024 meta-metric | interPlan-style score |\n|---|---|---|")
    for variant in given.variant or VARIANTS:
        runs = [scores(variant, seed, given.scenes, given.output, given.minutes) for seed in range(given.seeds)]
        realism, planning = ([run[name] for run in runs] for name in ("realism", "planning"))
        print(f"| {variant} | {_spread(realism, 3)} | {_spread(planning, 1)} |", flush=True)
        if variant == "full":
            first = given.output / f"full-{given.minutes:g}min-0"
            studio("eval", "crowd", "--policy", first, "-o", given.output / "crowd.png")


if __name__ == "__main__":
    main()

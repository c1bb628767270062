"""The paper's ablations at a small scale: python -m tools.claims SCENES -o runs/claims

Trains every variant with every seed for equal steps, scores each on realism and planning, measures the full method's
crowds, and prints the tables. Finished work is kept, so it can be stopped and started again. The logged-starts variant
trains on the scenes that it is scored on.
"""

import argparse
import json
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean, mean
from typing import Any

import msgspec
import numpy as np
from scipy.stats import ttest_ind, ttest_rel

from shred_learn.training.config import preset, with_settings
from shred_learn.training.run import train
from shred_learn.training.run_folder import RunFolder
from shred_sim.files import replacing
from shred_sim.scenario.scene_keys import absolute
from shred_sim.scene.model import ROAD_USERS

VARIANTS = {
    "full": (),
    "homogeneous-dynamics": ("homogeneous_dynamics",),
    "homogeneous-rewards": ("homogeneous_rewards",),
    "both": ("homogeneous_dynamics", "homogeneous_rewards"),
    "vehicles-only": ("scripted_pedestrians",),
    "logged-starts": ("logged_starts",),
}
_LATE = 0.9  # of a run
Scores = dict[str, Any]


def evaluate(*words: object) -> Any:
    command = [sys.executable, "-m", "shred_studio", "eval", *map(str, words), "--threads", "1", "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)


def scores(variant: str, seed: int, scenes: list[str], folder: Path, preset_name: str, steps: int) -> Scores:
    run = folder / f"{preset_name}-{variant}-{steps}-{seed}"
    kept = run / "scores.json"
    if not kept.exists():
        config = with_settings(preset(preset_name), [f"{name}=true" for name in VARIANTS[variant]])
        sources = tuple(map(absolute, scenes)) if variant == "logged-starts" else ()
        config = msgspec.structs.replace(config, sources=sources, seed=seed, steps=steps)
        result = train(config, run, resume=True, device="cpu", threads=1, clock=time.process_time)
        assert not result.skipped, "every scene must be usable"
        if result.progress < 1:
            raise SystemExit(f"{run} was stopped; the same command goes on with it")
        found = {"training": {"steps": result.steps, "seconds": result.seconds}}
        found["realism"] = evaluate("wosac", *scenes, "--policy", run)
        found["planning"] = evaluate("interplan", "--policy", run)
        if variant == "full":
            found["crowd"] = evaluate("crowd", "--policy", run, "-o", run / "crowd.png")
        with replacing(kept) as draft:
            draft.write_text(json.dumps(found))
    return dict(json.loads(kept.read_text())) | {"goals": late_goals(RunFolder(run).read_metrics())}


def late_goals(metrics: list[Scores]) -> dict[str, float]:
    """The share of training episodes with a goal, for each type that learns. It shows whether a variant moves."""
    late = [line for line in metrics if line["progress"] >= _LATE]
    tallies = {kind.label: [line[kind.label] for line in late] for kind in ROAD_USERS if kind.label in late[0]}
    return {
        label: fmean([tally["goal"] for tally in found], [tally["episodes"] for tally in found])
        for label, found in tallies.items()
    }


def realism_by_scene(run: Scores) -> dict[str, float]:
    scored = (scene for scene in run["realism"]["scenes"] if scene["score"] and scene["score"]["official"])
    return {f"{scene['file']} {scene['scenario_id']}": scene["score"]["figures"]["metametric"] for scene in scored}


def planning_by_case(run: Scores) -> dict[str, float]:
    return {case["name"]: case["score"] for case in run["planning"]["cases"]}


def compared(values: np.ndarray, full: np.ndarray, digits: int) -> str:
    """Of (seeds, scenes): the difference of the means, and the half-widths of two 95% intervals. The first is paired
    over the scenes, and the second Welch's over the seeds. It is bold if both leave out zero.
    """
    tests = ttest_rel(values.mean(axis=0), full.mean(axis=0)), ttest_ind(values.mean(1), full.mean(1), equal_var=False)
    intervals = [test.confidence_interval() for test in tests]
    text = f"{values.mean() - full.mean():+.{digits}f}"
    text += "".join(f" ± {(high - low) / 2:.{digits}f}" for low, high in intervals)
    return f"**{text}**" if all(low * high > 0 for low, high in intervals) else text


def ablation_table(done: dict[str, list[Scores]]) -> str:
    less = "Less `full`, ± over {} ± over seeds"
    rows = [["Variant", "Agent-steps", "WOSAC 2024", less.format("scenes"), "interPlan-style", less.format("cases")]]
    rows[0].append("Goals in training, %")
    for variant, runs in done.items():
        rows.append([f"`{variant}`", f"{mean(run['training']['steps'] for run in runs) / 1e6:.0f}M"])
        for by_name, digits in ((realism_by_scene, 3), (planning_by_case, 1)):
            names = list(by_name(done["full"][0]))  # reports list the worst first, so their orders differ
            values, full = (
                np.array([[found[name] for name in names] for found in map(by_name, group)])
                for group in (runs, done["full"])
            )
            by_seed = values.mean(axis=1)
            rows[-1].append(f"{values.mean():.{digits}f} ({by_seed.min():.{digits}f} to {by_seed.max():.{digits}f})")
            rows[-1].append(compared(values, full, digits) if variant != "full" and min(values.shape) > 1 else "")
        goals = (mean(run["goals"][label] for run in runs) for label in runs[0]["goals"])
        rows[-1].append(", ".join(f"{100 * share:.0f}" for share in goals))
    return _markdown(rows)


def crowd_table(runs: list[Scores]) -> str:
    levels = list(zip(*(run["crowd"]["densities"] for run in runs), strict=True))
    rows = [["People per m²", *(f"{level[0]['density']:g}" for level in levels)]]
    for name in levels[0][0]["figures"]["played"]:
        for crowd in levels[0][0]["figures"]:
            means = (mean(seed["figures"][crowd][name]["value"] for seed in level) for level in levels)
            rows.append([f"`{name}`, {crowd}", *(f"{value:.2f}" for value in means)])
    return _markdown(rows)


def _markdown(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", help="Waymo scenes that name their evaluated agents")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--preset", default="paper-small", help="that every variant is a change of")
    parser.add_argument("--steps", type=float, default=3e7, help="agent-steps of each run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, one core each")
    given = parser.parse_args()
    with ProcessPoolExecutor(given.jobs, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = {
            (variant, seed): pool.submit(
                scores, variant, seed, given.scenes, given.output, given.preset, round(given.steps)
            )
            for seed in range(given.seeds)
            for variant in VARIANTS
        }
        done = {variant: [runs[variant, seed].result() for seed in range(given.seeds)] for variant in VARIANTS}
    print(ablation_table(done), crowd_table(done["full"]), sep="\n\n")


if __name__ == "__main__":
    main()

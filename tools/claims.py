"""The paper's ablations at a small scale: python -m tools.claims SCENES -o runs/claims

Trains every variant with every seed for equal steps, scores each on realism and planning, and prints the table of all
seeds that have scores. Finished work is kept, so it can be stopped and started again. The logged-starts variant trains
on the scenes that it is scored on.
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


def score(variant: str, seed: int, given: argparse.Namespace) -> None:
    name = f"{_prefix(variant, given)}{seed}"
    run, kept = given.output / name, given.scores / f"{name}.json"
    if kept.exists():
        return
    config = with_settings(preset(given.preset), [f"{switch}=true" for switch in VARIANTS[variant]])
    sources = tuple(map(absolute, given.scenes)) if variant == "logged-starts" else ()
    config = msgspec.structs.replace(config, sources=sources, seed=seed, steps=round(given.steps))
    result = train(config, run, resume=True, device="cpu", threads=1, clock=time.process_time)
    assert not result.skipped, "every scene must be usable"
    if result.progress < 1:
        raise SystemExit(f"{run} was stopped; the same command goes on with it")
    reports = evaluate("wosac", *given.scenes, "--policy", run), evaluate("interplan", "--policy", run)
    with replacing(kept) as draft:
        draft.write_text(json.dumps(scores_of(result.metrics, *reports)) + "\n")


def _prefix(variant: str, given: argparse.Namespace) -> str:
    return f"{given.preset}-{variant}-{round(given.steps)}-"


def scores_of(metrics: list[Scores], realism: Scores, planning: Scores) -> Scores:
    scored = (scene for scene in realism["scenes"] if scene["score"] and scene["score"]["official"])
    return {
        "training": {name: metrics[-1][name] for name in ("steps", "updates", "seconds")},
        "goals": late_goals(metrics),
        "realism": {
            f"{Path(scene['file']).name} {scene['scenario_id']}": round(scene["score"]["figures"]["metametric"], 5)
            for scene in scored
        },
        "planning": {case["name"]: round(case["score"], 3) for case in planning["cases"]},
    }


def late_goals(metrics: list[Scores]) -> dict[str, float]:
    """The share of training episodes with a goal, for each type that learns. It shows whether a variant moves."""
    late = [line for line in metrics if line["progress"] >= _LATE]
    tallies = {kind.label: [line[kind.label] for line in late if kind.label in line] for kind in ROAD_USERS}
    return {
        label: fmean([tally["goal"] or 0 for tally in found], [tally["episodes"] for tally in found])
        for label, found in tallies.items()
        if any(tally["episodes"] for tally in found)
    }


def compared(values: np.ndarray, full: np.ndarray, digits: int) -> str:
    """Of (seeds, scenes): the difference of the means, and the half-widths of two 95% intervals. The first is paired
    over the scenes, and the second, which needs two seeds, Welch's over the seeds. It is bold if both leave out zero.
    """
    tests = [ttest_rel(values.mean(axis=0), full.mean(axis=0))]
    if has_seeds := min(len(values), len(full)) > 1:
        tests.append(ttest_ind(values.mean(axis=1), full.mean(axis=1), equal_var=False))
    intervals = [test.confidence_interval() for test in tests]
    text = f"{values.mean() - full.mean():+.{digits}f}"
    text += "".join(f" ± {(high - low) / 2:.{digits}f}" for low, high in intervals)
    return f"**{text}**" if has_seeds and all(low * high > 0 for low, high in intervals) else text


def ablation_table(done: dict[str, list[Scores]]) -> str:
    less = "Less `full`, ± over {} ± over seeds"
    rows = [["Variant", "WOSAC 2024", less.format("scenes"), "interPlan-style", less.format("cases"), "Goals, %"]]
    for variant, runs in done.items():
        rows.append([f"`{variant}`"])
        for test, digits in (("realism", 3), ("planning", 1)):
            names = list(done["full"][0][test])  # reports list the worst first, so their orders differ
            values, full = (
                np.array([[run[test][name] for name in names] for run in group]) for group in (runs, done["full"])
            )
            by_seed = ", ".join(f"{value:.{digits}f}" for value in values.mean(axis=1))
            rows[-1].append(f"{values.mean():.{digits}f} ({by_seed})")
            rows[-1].append(compared(values, full, digits) if variant != "full" and len(names) > 1 else "")
        goals = (mean(run["goals"][label] for run in runs) for label in runs[0]["goals"])
        rows[-1].append(", ".join(f"{100 * share:.0f}" for share in goals))
    return _markdown(rows)


def _markdown(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", help="Waymo scenes that name their evaluated agents")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--scores", type=Path, help="the folder of each run's scores; by default, the output")
    parser.add_argument("--preset", default="paper-small", help="that every variant is a change of")
    parser.add_argument("--steps", type=float, default=3e7, help="agent-steps of each run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, one core each")
    given = parser.parse_args()
    given.scores = given.scores or given.output
    given.scores.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(given.jobs, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for job in [pool.submit(score, variant, seed, given) for seed in range(given.seeds) for variant in VARIANTS]:
            job.result()
    kept = {variant: sorted(given.scores.glob(f"{_prefix(variant, given)}*.json")) for variant in VARIANTS}
    print(ablation_table({variant: [json.loads(file.read_text()) for file in kept[variant]] for variant in kept}))


if __name__ == "__main__":
    main()

"""A sweep's rate against that of a fan-out of the same scenario and as many rollouts, with the bundled policy."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import shred_studio as shred
from shred_sim.engine import runtime

CATALOGUE = Path(__file__).parents[1] / "scenarios"
FILES = ("r157-style-cut-in", "ncap-style-pedestrian-hidden-child", "ncap-style-rear-end-braking")
TOTAL, REPEATS = 256, 3


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    runtime.start("cpu", 1)
    warnings.simplefilter("ignore", shred.ScenarioWarning)
    print(
        "| Scenario | Rollouts a point | Rollouts per CPU-second | Of a fan-out's | Of one with all parameters fixed |"
    )
    for file in FILES:
        scenario = shred.load(CATALOGUE / f"{file}.yaml")
        middles = {name: (ends.low + ends.high) / 2 for name, ends in scenario.parameters.items()}
        name, ends = next((name, ends) for name, ends in scenario.parameters.items() if ends.low < ends.high)
        for each in (32, 1):
            grid = {name: f"{ends.low}:{ends.high}:{TOTAL // each}"}
            fan_out, sweep = (partial(shred.fan_out, scenario, rollouts=TOTAL), partial(shred.sweep, scenario, grid))
            works: list[Callable[[], object]] = [partial(sweep, rollouts=each), fan_out]
            works += [partial(sweep, rollouts=each, parameters=middles), partial(fan_out, parameters=middles)]
            rounds = [[cpu_seconds(work) for work in works] for _ in range(REPEATS)]
            swept, fanned, swept_fixed, fanned_fixed = map(min, zip(*rounds, strict=True))
            shares = f"{fanned / swept:.0%} | {fanned_fixed / swept_fixed:.0%}"
            print(f"| {file} | {each} | {TOTAL / swept:.0f} | {shares} |", flush=True)


if __name__ == "__main__":
    main()

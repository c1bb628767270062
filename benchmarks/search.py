"""How many rollouts a search needs to find a rare failure, against drawing the parameters at random."""

import argparse
import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import shred_studio as shred
from shred_learn.evaluation.intervals import rate
from shred_learn.experiments.results import Search
from shred_learn.experiments.search import search
from shred_learn.experiments.trials import carry_on, measured, play_versions
from shred_learn.rollout.fanout import DRAWS_AT_ONCE
from shred_learn.rollout.policy_handle import PolicyHandle, open_policy
from shred_sim.engine import runtime
from shred_sim.scenario.checks import Checks
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.variation import with_parameters

OWN, CATALOGUE = Path(__file__).parent / "search_cases", Path(__file__).parents[1] / "scenarios"
NO_COLLISION = Checks(collisions=0)


@dataclass(frozen=True)
class Case:
    file: Path
    policy: str | None
    checks: Checks | None = None
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    def scenario(self) -> Scenario:
        scenario = with_parameters(shred.load(self.file), self.ranges)
        return replace(scenario, checks=self.checks or scenario.checks)


CUT_IN, ANYWHERE = CATALOGUE / "r157-style-cut-in.yaml", {"impact_percent": (0.0, 100.0)}
CASES = {
    "cut-in": Case(CUT_IN, None, NO_COLLISION, {"gap_m": (14, 60)}),
    "cut-in-idm": Case(CUT_IN, "idm", NO_COLLISION, {"gap_m": (14, 60)}),
    "cut-in-at-fault": Case(CUT_IN, None, Checks(at_fault_collisions=0), {"gap_m": (10, 60)}),
    "cut-out-near-miss": Case(CATALOGUE / "r157-style-cut-out.yaml", None, Checks(min_ttc_s=1.2)),
    "hidden-child-idm": Case(
        CATALOGUE / "ncap-style-pedestrian-hidden-child.yaml", "idm", NO_COLLISION, {"walker_kph": (3, 8.4), **ANYWHERE}
    ),
    "near-side": Case(
        CATALOGUE / "ncap-style-pedestrian-near-side.yaml", None, NO_COLLISION, {"walker_kph": (3, 7.7), **ANYWHERE}
    ),
    "runner": Case(OWN / "runner.yaml", None),
    "crossing-car-idm": Case(OWN / "crossing-car.yaml", "idm"),
}


class Found(Exception):
    """Ends a search at its first failure."""


def random_failures(scenario: Scenario, handle: PolicyHandle, count: int) -> np.ndarray:
    parts = (range(count)[first : first + DRAWS_AT_ONCE] for first in range(0, count, DRAWS_AT_ONCE))
    played = (play_versions(scenario, [(scenario, part)], handle, carry_on) for part in parts)
    return np.concatenate([measured(rollouts, scenario)["failed"] for rollouts in played])


def rollouts_to_failure(scenario: Scenario, handle: PolicyHandle, budget: int) -> float:
    """With all of the generation that holds it. Infinite if the budget runs out first."""
    needed = math.inf

    def watch(so_far: Search) -> None:
        nonlocal needed
        if so_far.first_failure:
            needed = so_far.first_failure
            raise Found

    with suppress(Found):
        search(scenario, handle, budget, report=watch)
    return needed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--random", type=int, default=8192, help="rollouts that measure how rare a failure is")
    parser.add_argument("--searches", type=int, default=15)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--budget", type=int, default=300)
    given = parser.parse_args()
    runtime.start("cpu", 1)
    print("| Case | Random draws that fail | Median to the first: random | Search (quartiles) | Times fewer |")
    gains = []
    for name in given.cases:
        scenario, handle = CASES[name].scenario(), open_policy(CASES[name].policy)
        failed = random_failures(scenario, handle, given.random)
        seeds = range(given.first_seed, given.first_seed + given.searches)
        needed = [rollouts_to_failure(replace(scenario, seed=seed), handle, given.budget) for seed in seeds]
        low, median, high = np.percentile(needed, [25, 50, 75], method="nearest")
        share = rate(failed)
        assert share and share.high
        by_chance = math.log(0.5) / math.log1p(-(share.value or share.high))  # with none seen, a lower bound
        gains.append(by_chance / median)
        searched = f"{median:.0f} ({low:.0f} to {high:.0f})"
        print(
            f"| {name} | {failed.sum()} of {len(failed):,} | {by_chance:.0f} | {searched} | {gains[-1]:.1f} |",
            flush=True,
        )
    print(f"Median: {np.median(gains):.1f} times fewer")


if __name__ == "__main__":
    main()

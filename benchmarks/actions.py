"""A fan-out with actions against the same without them, on one core: python benchmarks/actions.py"""

import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

import shred_studio as shred
from shred_sim.engine import runtime
from shred_sim.scenario.model import Agent, Controller, Region
from shred_sim.scenario.variation import drawn

ROLLOUTS, SECONDS, ROUNDS = 32, 8.0, 7
MOST_SLOWDOWN = 1.3
_CATALOGUE = Path(__file__).parents[1] / "scenarios"
M = TypeVar("M", Agent, Region)


def busy_junction() -> shred.Scenario:
    """Ten pedestrians and six cars that each watch somebody at every step, among 32 others."""
    scenario = replace(shred.load("builtin:boulevard"), name="Busy junction", traffic=(20, 8, 4))
    scenario = shred.add_agent(scenario, name="car", position=(-200, -3.65), speed_mps=12)
    dart = [{"when": {"ttc_s": 2, "to": "car"}, "speed": 2}, {"when": {"after_s": 1}, "controller": "policy"}]
    kerb = [(-140, -19), (-100, -19), (-100, -17), (-140, -17)]
    scenario = shred.add_region(scenario, name="kerb", type="pedestrian", count=10, polygon=kerb, actions=dart)
    cut_in = [{"when": {"gap_m": 15, "to": "car"}, "lane_change": "left"}, {"when": {"after_s": 1}, "speed": 0}]
    lane = [(-190, -8), (-90, -8), (-90, -6), (-190, -6)]
    return shred.add_region(scenario, name="lane", count=6, polygon=lane, actions=cut_in)


def without_actions(scenario: shred.Scenario) -> shred.Scenario:
    """The policy drives as many as before, and whom only the script drove keeps its velocity."""

    def plain(member: M) -> M:
        if member.controller != Controller.SCRIPT:
            return replace(member, actions=())
        handed_over = any(action.controller == Controller.POLICY for action in member.actions)
        return replace(
            member, actions=(), controller=Controller.POLICY if handed_over else Controller.CONSTANT_VELOCITY
        )

    return replace(scenario, regions=tuple(map(plain, scenario.regions)), agents=tuple(map(plain, scenario.agents)))


def cpu_seconds(scenario: shred.Scenario) -> float:
    started = time.process_time()
    shred.fan_out(scenario, rollouts=ROLLOUTS, seconds=SECONDS)
    return time.process_time() - started


def main() -> None:
    runtime.start("cpu", 1)
    warnings.simplefilter("ignore", shred.ScenarioWarning)
    cases = [
        shred.load(_CATALOGUE / f"{stem}.yaml") for stem in ("r157-style-cut-in", "ncap-style-pedestrian-near-side")
    ]
    cases += [replace(drawn(case, 0), name=f"{case.name}, one draw") for case in cases]
    print(f"{'CPU-seconds':46}{'without':>8}{'with':>8}")
    slowdowns = []
    for scenario in (*cases, busy_junction()):
        pair = without_actions(scenario), scenario
        plain, acted = np.median([[cpu_seconds(each) for each in pair] for _ in range(1 + ROUNDS)][1:], axis=0)
        slowdowns.append(acted / plain)
        print(f"{scenario.name:46}{plain:8.3f}{acted:8.3f}{acted / plain:7.2f}×")
    raise SystemExit(int(max(slowdowns) > MOST_SLOWDOWN))


if __name__ == "__main__":
    main()

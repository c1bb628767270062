"""What a set-up is, and the stage on which its cases are played."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shred_learn.evaluation.incidents import began
from shred_learn.evaluation.intervals import Estimate, ratio
from shred_learn.rollout.fanout import episode, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.errors import InputError
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Agent, Scenario
from shred_sim.scene.formats import BUILTIN, SceneRef
from shred_sim.scene.formats.kept import kept_scene
from shred_sim.scene.model import RoadMap

Estimates = dict[str, Estimate | None]
SHARE = "share"
CAR_LENGTH_M = 4.6
_CAR_SIZE = {"length_m": CAR_LENGTH_M, "width_m": 1.9}
_SEEDS_PER_RUN, _RUNS = 1000, 10**12  # a scenario's seed has at most 15 digits


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    unit: str = SHARE
    people: str = ""
    at_least: float = -math.inf  # the target
    at_most: float = math.inf


@dataclass(frozen=True)
class Framing:
    """Where to look: at so many metres round the origin or round the first agent, or else at the whole map."""

    width_m: float | None = None
    follows: bool = False


@dataclass(frozen=True)
class Played:
    scenario: Scenario  # with `vary_start`, its fan-out gives these rollouts again
    rollouts: Rollouts
    framing: Framing


@dataclass(frozen=True)
class Stage:
    handle: PolicyHandle
    seed: int = 0
    repeats: int = 1  # multiplies every number of rollouts
    watch: Callable[[Played], None] | None = None

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise InputError("the seed cannot be negative")

    def play(self, cases: Sequence[Scenario], rollouts: int, seconds: float, framing: Framing) -> list[Rollouts]:
        """All in one environment. Cases with the same `seed` draw alike for agents of the same name."""
        cases = [replace(case, seed=self.seed % _RUNS * _SEEDS_PER_RUN + case.seed) for case in cases]
        each = range(rollouts * self.repeats)
        episodes = [episode(case.seed, k, True, number) for number, case in enumerate(cases) for k in each]
        played = RolloutRunner(cases, self.handle, episodes, steps_in(seconds)).run()
        for case, r in zip(cases, played, strict=True):
            if self.watch:
                self.watch(Played(case, r, framing))
        return played


@dataclass(frozen=True)
class Setup:
    name: str
    measure: Callable[[Stage], Estimates]  # by the names of the rows
    rows: tuple[Row, ...]


def network(name: str) -> SceneRef:
    return SceneRef(f"{BUILTIN}evaluation/{name}")


def road_of(ref: SceneRef) -> RoadMap:
    return kept_scene(ref).map


def car(name: str, pose: Sequence[float], speed_mps: float = 0.0, **keys: Any) -> Agent:
    """Of a fixed size, at x, y and a heading in degrees. Its other ranges are the policy's own unless given."""
    keys["ranges"] = _CAR_SIZE | keys.get("ranges", {})
    return Agent(name=name, position=(pose[0], pose[1]), heading_deg=pose[2], speed_mps=speed_mps, **keys)


def share(flags: Sequence[np.ndarray]) -> Estimate | None:
    """Of independent trials, given case by case."""
    trials = np.concatenate(flags)
    return ratio(trials, np.ones(len(trials)), share=True)


def collides(r: Rollouts) -> np.ndarray:
    """(R, A)."""
    return np.asarray(began(r, Event.COLLISION).any(axis=2))

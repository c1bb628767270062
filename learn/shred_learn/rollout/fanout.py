"""Rollouts of one scenario. The command line, the window and the evaluations all come through here."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from shred_learn.rollout.policy_handle import PolicyHandle, open_policy
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.engine.environment import Episode
from shred_sim.engine.observations.planner import Planner
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import MAX_ROLLOUTS, MAX_SECONDS, Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.variation import varies
from shred_sim.scene.model import DT_S, Scene

_AGENT_STEPS_AT_ONCE = 4_000_000  # about 0.5 GB
DRAWS_AT_ONCE = 256  # of parameters; each has tables of its own
_SLOT_AS_STEPS = 80  # an agent's slot takes as much memory as recording it for so long
_TYPICAL_STAY_S = 30.0  # of traffic on a map


def episode(seed: int, rollout: int = 0, vary_start: bool = False, scenario: int = 0) -> Episode:
    """Rollout number `rollout` of a fan-out. It plays out the same whatever else is in the batch."""
    start_seed, own_seed = np.random.SeedSequence([seed, rollout]).generate_state(2).tolist()
    if rollout and not vary_start:
        start_seed = episode(seed).start_seed
    return Episode(start_seed, own_seed, scenario)


def steps_in(seconds: float) -> int:
    seconds = Value(seconds, "seconds", line=0).number()
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"seconds must lie between 0 and {MAX_SECONDS}")
    return round(seconds / DT_S)


def play(
    scenario: Scenario,
    handle: PolicyHandle,
    episodes: Sequence[Episode],
    steps: int,
    scene: Scene | None = None,
    before_step: Callable[[], None] = lambda: None,
) -> Rollouts:
    return RolloutRunner([scenario], handle, episodes, steps, [scene] if scene else None).run(before_step)[0]


def rollouts_at_once(scenario: Scenario, steps: int) -> int:
    """As many as fit in a modest memory."""
    scene = scene_of(scenario)
    arrivals = sum(flow.per_hour for flow in scenario.flows) / 3600 * steps * DT_S
    at_start = scenario.most_agents + (len(scene.log.present) if scene.log else 0)
    agents = max(1, at_start * (1 + scenario.keep_populated * steps * DT_S / _TYPICAL_STAY_S) + arrivals)
    at_once = max(1, int(_AGENT_STEPS_AT_ONCE / (agents * max(steps, _SLOT_AS_STEPS))))
    return min(at_once, DRAWS_AT_ONCE) if varies(scenario) else at_once


def play_seeds(
    scenario: Scenario,
    handle: PolicyHandle,
    seeds: Sequence[int],
    steps: int,
    most_at_once: int | None = None,
    before_step: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Sequence[int], Rollouts]]:
    """The first rollout of each seed, which a scenario saved with that seed plays again; as many at a time as fit."""
    scene, at_once = scene_of(scenario), min(rollouts_at_once(scenario, steps), most_at_once or len(seeds))
    for first in range(0, len(seeds), at_once):
        some = seeds[first : first + at_once]
        yield some, play(scenario, handle, [episode(seed) for seed in some], steps, scene, before_step)


def fan_out(
    scenario: Scenario,
    policy: str | Path | PolicyHandle | Planner | None = None,
    *,
    rollouts: int | None = None,
    seconds: float | None = None,
    vary_start: bool = False,
    scene: Scene | None = None,
) -> Rollouts:
    """Futures from one start. Goals, ranges and actions are drawn anew for each; with `vary_start`, the start too.

    Their number and length are by default the scenario's.
    """
    rollouts = Value(scenario.rollouts_or_default if rollouts is None else rollouts, "rollouts", line=0).integer()
    if not 1 <= rollouts <= MAX_ROLLOUTS:
        raise InputError(f"the number of rollouts must lie between 1 and {MAX_ROLLOUTS:,}")
    seconds = scenario.seconds_or_default if seconds is None else seconds
    episodes = [episode(scenario.seed, k, vary_start) for k in range(rollouts)]
    return play(scenario, open_policy(policy), episodes, steps_in(seconds), scene)

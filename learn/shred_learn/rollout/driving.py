"""Episodes of agents that a user's code drives, in many worlds at once: their rewards and how they end.

The Gymnasium and PettingZoo environments are views of this.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from shred_learn.rollout.closed_loop import ClosedLoop
from shred_learn.rollout.draws import WorldDraws
from shred_learn.rollout.externals import Externals
from shred_learn.rollout.fanout import episode
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_sim.engine.agent_types import COMMAND_ACCEL_MPS2
from shred_sim.engine.environment import Episode
from shred_sim.engine.observations.extras import Extras
from shred_sim.engine.observations.planner import Observation
from shred_sim.engine.starts import bad_starts
from shred_sim.errors import InputError
from shred_sim.events import CONTACTS, Event
from shred_sim.scenario.model import Controller, Scenario
from shred_sim.scene.geometry import dot, unit
from shred_sim.scene.model import Scene

PAY_PER_M, FAULT_COST = 0.1, 10.0
_FAULTS = CONTACTS | Event.RED_LIGHT
_ENDINGS = CONTACTS | Event.AUTHORED_GOAL
_BRAKE = (COMMAND_ACCEL_MPS2[0], 0.0)


@dataclass(frozen=True)
class Start:
    scenario: int
    seed: int  # its first rollout is played

    @property
    def episode(self) -> Episode:
        return episode(self.seed, scenario=self.scenario)


@dataclass(frozen=True)
class Transition:
    """For each external row; zeros where its episode was not running."""

    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    events: np.ndarray  # those that are new in this step


class DrivenWorlds:
    """`seen` and `running` have one row for each external agent, world by world."""

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        scenes: Sequence[Scene],
        handle: PolicyHandle,
        starts: Sequence[Start],
        steps: int,
    ) -> None:
        if handle.planner:
            raise InputError("here your own code is the planner; `policy` names who drives the traffic")
        self.handle, self._steps = replace(handle, ego=Controller.EXTERNAL), steps
        self._starts, self._draws = list(starts), WorldDraws(scenarios, scenes, self.handle, steps)
        self._build()
        count = self._externals.count
        self.running, self._age = np.zeros(count, bool), np.zeros(count, int)
        self._events, self._bad_start = np.zeros((2, count), np.int64)
        self._starts_astray: dict[int, bool] = {}  # by scenario
        self._policy_observation: Tensor | None = None
        self.seen: Observation = {}
        self._begin(range(len(starts)))

    def reset(self, starts: Mapping[int, Start]) -> None:
        """By world."""
        self._starts = [starts.get(world, start) for world, start in enumerate(self._starts)]
        if self._draws.reset(self.env, {world: start.episode for world, start in starts.items()}):
            self._loop.forget_the_departed()
        else:
            self._build()
        self._externals.note_scenarios(list(starts))
        self._begin(list(starts))

    def step(self, commands: np.ndarray) -> Transition:
        """(rows, 2). An agent whose episode has ended brakes to a halt and stays in the world."""
        before, was_running = self.seen, self.running
        self._loop.step(np.where(was_running[:, None], commands, _BRAKE), self._policy_observation)
        self.seen, _, events = self._externals.observe()
        self._policy_observation, self._age = None, self._age + 1
        events = events | self._bad_start
        new = (events & ~(self._events & _ENDINGS)) * was_running
        self._events, self._bad_start = events, np.zeros_like(events)
        terminated = (new & _ENDINGS) > 0
        truncated = (((events & Event.EXIT) > 0) | (self._age >= self._steps)) & was_running
        self.running = was_running & ~terminated & ~truncated
        reward = PAY_PER_M * _progress_m(before, self.seen) * was_running - FAULT_COST * ((new & _FAULTS) > 0)
        return Transition(reward, terminated, truncated, new)

    @property
    def extras(self) -> Extras:
        """What goes with `seen`."""
        return self._externals.extras

    def policy_observations(self) -> np.ndarray:
        """(rows, features): what the policy would observe in each one's place."""
        if self._policy_observation is None:
            self._policy_observation = self.env.observe()
        return np.array(self._policy_observation[self.env.external_rows].cpu().numpy())

    def _build(self) -> None:
        self.env = self._draws.environment([start.episode for start in self._starts])
        self._loop, self._externals = ClosedLoop(self.env, self.handle.network, self.handle.model), Externals(self.env)

    def _begin(self, worlds: Sequence[int]) -> None:
        self.seen, present, events = self._externals.observe(stepped=False)
        self._policy_observation, self.running, per_world = None, self.running.copy(), self._externals.per_world
        rows = (per_world * np.array(worlds)[:, None] + np.arange(per_world)).ravel()
        self.running[rows], self._age[rows], self._events[rows] = present[rows], 0, events[rows]
        self._bad_start[rows] = 0
        for world, own in zip(worlds, events[rows].reshape(len(worlds), -1).tolist(), strict=True):
            number = self.env.episodes[world].scenario
            drawn_anew = number != self._starts[world].scenario
            if drawn_anew or self._starts_astray.get(number, True) or any(flags & CONTACTS for flags in own):
                self._judge_start(world, number)

    def _judge_start(self, world: int, number: int) -> None:
        """A bad start counts in the first step. Being off the map shows in no event, but is the same for every seed."""
        scenario = self.env.scenarios[number]
        by_agent, _ = bad_starts(scenario, self.env.agents.read(world)[None])
        faults = by_agent[0, scenario.externals]
        rows = world * self._externals.per_world + np.arange(len(faults))
        self._bad_start[rows] = faults
        self._events[rows] &= ~self._bad_start[rows]
        self._starts_astray[number] = self._starts_astray.get(number, False) or bool(faults.any())


def _progress_m(before: Observation, after: Observation) -> np.ndarray:
    """Along the route as it was."""
    return dot(after["position"] - before["position"], unit(before["route"][:, 1] - before["route"][:, 0]))

"""Plays the worlds for one segment and keeps what happened.

Episodes start only between segments, so a segment holds one unbroken stretch of one agent. The LSTM can then run over
it in a single call, and a time limit bootstraps from the state that it cut short.
"""

import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shred_learn.policy.network import Policy, Spans
from shred_learn.rollout.closed_loop import ClosedLoop
from shred_learn.training.config import TrainConfig
from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.environment import Environment, Episode


@dataclass
class Batch:
    """T steps of N rows."""

    observation: Tensor  # (T + 1, N, numbers)
    first_lstm_state: Tensor  # (2, N, width)
    action: Tensor  # (T, N)
    log_prob: Tensor
    value: Tensor  # (T + 1, N), real scale
    reward: Tensor
    terminated: Tensor  # 1 where a crash ended the episode, so that nothing follows
    valid: Tensor  # 1 where the row acted
    spans: Spans


class Collector:
    def __init__(
        self,
        scenarios: list[CompiledScenario],
        worlds: int,
        config: TrainConfig,
        policy: Policy,
        rng: np.random.Generator,
        precision: torch.dtype,
    ) -> None:
        self._scenarios, self._config, self._rng = scenarios, config, rng
        self.env = Environment(scenarios, [self._episode() for _ in range(worlds)], config.sim, config.practice)
        self._loop = ClosedLoop(self.env, policy)
        looks, rows, device = config.ppo.segment_steps + 1, self.env.policy_rows, self.env.device
        self._ages = np.linspace(0, config.worlds.lifetime_steps, worlds, endpoint=False)  # so that they end in turn
        self._observation = torch.zeros(looks, rows, self.env.layout.width, dtype=precision, device=device)
        self._reward, self._terminated, self._valid = torch.zeros(3, looks, rows, device=device)
        self.simulation_s = self.inference_s = 0.0
        self.timed_exactly = False  # wait for the GPU around each part; for benchmarks only

    def collect(self, penalty_scale: float) -> Batch:
        env, output, steps, rows = self.env, self.env.output, self._config.ppo.segment_steps, self.env.policy_rows
        env.scale_penalties(penalty_scale)
        self._loop.forget_the_departed()
        first_lstm_state, decisions = self._loop.lstm_state.clone(), []
        for t in range(steps + 1):  # the last look is for its value alone
            started = self._clock()
            self._observation[t] = env.observe()[:rows]
            self._reward[t], self._terminated[t] = output.reward[:rows], output.terminated[:rows]
            self._valid[t] = output.valid[:rows]
            observed = self._clock()
            decisions.append(self._loop.decide(self._observation[t], remember=t < steps))
            decided = self._clock()
            if t < steps:
                env.step(decisions[-1].action)
            self.inference_s += decided - observed
            self.simulation_s += observed - started + self._clock() - decided
        return Batch(
            observation=self._observation,
            first_lstm_state=first_lstm_state,
            action=torch.stack([decision.action for decision in decisions[:-1]]).long(),
            log_prob=torch.stack([decision.log_prob for decision in decisions[:-1]]),
            value=torch.stack([decision.value for decision in decisions]),
            reward=self._reward[1:],
            terminated=self._terminated[1:],
            valid=self._valid[:-1],
            spans=env.row_spans,
        )

    def renew(self) -> None:
        """Start new episodes in the slots that need one, and move old worlds to other maps."""
        started = self._clock()
        self._ages += self._config.ppo.segment_steps
        old = np.flatnonzero(self._ages >= self._config.worlds.lifetime_steps)
        self._ages[old] = 0
        self.env.reset({int(world): self._episode() for world in old})
        self.simulation_s += self._clock() - started

    def _episode(self) -> Episode:
        number = int(self._rng.integers(len(self._scenarios)))
        x, y = self._rng.choice(self._scenarios[number].map.busy_places).tolist()
        low, high = sorted(self._config.worlds.focus_radius_m)
        start_seed, seed = self._rng.integers(2**30, size=2).tolist()
        return Episode(start_seed, seed, number, (x, y, self._rng.uniform(low, high)))

    def _clock(self) -> float:
        if self.timed_exactly and self.env.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

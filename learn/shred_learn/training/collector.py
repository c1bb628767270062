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
from shred_learn.training.own_rewards import OwnRewards
from shred_learn.training.replay import Replayed
from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.environment import Environment, Episode
from shred_sim.engine.quantities import Quantities


@dataclass
class Batch:
    """T steps of N rows."""

    observation: Tensor  # (T + 1, N, numbers)
    first_lstm_state: Tensor  # (parts, N, width)
    action: Tensor  # (T, N)
    log_prob: Tensor
    value: Tensor  # (T + 1, N), real scale
    reward: Tensor
    terminated: Tensor  # 1 where a crash ended the episode, so that nothing follows
    valid: Tensor  # 1 where the row acted
    spans: Spans


def mixed_precision(device: torch.device, precision: torch.dtype) -> torch.autocast:
    """A replayed CUDA graph would go on reading cached weights."""
    return torch.autocast(device.type, torch.bfloat16, precision == torch.bfloat16, cache_enabled=device.type == "cpu")


class Collector:
    def __init__(
        self,
        scenarios: list[CompiledScenario],
        worlds: int,
        config: TrainConfig,
        policy: Policy,
        rng: np.random.Generator,
        precision: torch.dtype,
        own_rewards: OwnRewards | None = None,
    ) -> None:
        self._scenarios, self._config, self._rng, self._own_rewards = scenarios, config, rng, own_rewards
        self._first_other_draw = np.cumsum([len(scenarios), *(len(scenario.other_draws) for scenario in scenarios)])
        every_draw = scenarios + [draw for scenario in scenarios for draw in scenario.other_draws]
        self.env = Environment(every_draw, [self._episode() for _ in range(worlds)], config.sim, config.practice)
        self._loop = ClosedLoop(self.env, policy)
        looks, rows, device = config.ppo.segment_steps + 1, self.env.policy_rows, self.env.device
        self._ages = np.linspace(0, config.worlds.lifetime_steps, worlds, endpoint=False)  # so that they end in turn
        self._observation = torch.zeros(looks, rows, self.env.layout.width, dtype=precision, device=device)
        self._reward, self._terminated, self._valid, self._log_prob, self._value = torch.zeros(
            5, looks, rows, device=device
        )
        self._action = torch.zeros(looks, rows, dtype=torch.long, device=device)
        self._first_lstm_state = self._loop.lstm_state.clone()
        self._mixed = mixed_precision(device, precision)
        self._decide = Replayed(lambda: self._loop.decide(self._seen), policy.can_be_replayed)
        self.simulation_s = self.inference_s = 0.0
        self.timed_exactly = False  # wait for the GPU around each part; for benchmarks only
        self.batch = Batch(
            observation=self._observation,
            first_lstm_state=self._first_lstm_state,
            action=self._action[:-1],
            log_prob=self._log_prob[:-1],
            value=self._value,
            reward=self._reward[1:],
            terminated=self._terminated[1:],
            valid=self._valid[:-1],
            spans=self.env.row_spans,
        )

    def collect(self, penalty_scale: float) -> Batch:
        """Fills `batch` anew."""
        self.env.scale_penalties(penalty_scale)
        self._loop.forget_the_departed()
        self._first_lstm_state.copy_(self._loop.lstm_state)
        with self._mixed:
            for t in range(self._config.ppo.segment_steps):
                action = self._look(t)
                started = self._clock()
                self._step(action)
                self.simulation_s += self._clock() - started
            reached = self._loop.lstm_state.clone()
            self._look(-1)  # for its value alone
        self._loop.lstm_state.copy_(reached)
        return self.batch

    def _step(self, action: Tensor) -> None:
        if self._own_rewards is None:
            return self.env.step(action)
        agents = Quantities(self.env)
        self.env.step(action)
        self._own_rewards.pay(agents)

    def _look(self, t: int) -> Tensor:
        """Observe and decide, and keep both."""
        output, rows, started = self.env.output, self.env.policy_rows, self._clock()
        self._seen = self.env.observe()[:rows]  # always the same memory
        self._observation[t], self._valid[t] = self._seen, output.valid[:rows]
        self._reward[t], self._terminated[t] = output.reward[:rows], output.terminated[:rows]
        observed = self._clock()
        decision = self._decide()
        self._action[t], self._log_prob[t], self._value[t] = decision.action, decision.log_prob, decision.value
        self.simulation_s += observed - started
        self.inference_s += self._clock() - observed
        return decision.action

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
        if draw := seed % (1 + len(self._scenarios[number].other_draws)):
            number = int(self._first_other_draw[number]) + draw - 1
        return Episode(start_seed, seed, number, (x, y, self._rng.uniform(low, high)))

    def _clock(self) -> float:
        if self.timed_exactly and self.env.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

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
from shred_learn.training.config import TrainConfig
from shred_sim.engine.layout import Agent, Feedback, NodeFlag, Tuning
from shred_sim.engine.prepare.graph import XY, flagged
from shred_sim.engine.prepare.stage import Stage
from shred_sim.engine.simulator import Episode, Simulator


@dataclass
class Batch:
    """T steps of N rows."""

    observation: Tensor  # (T + 1, N, numbers)
    first_memory: Tensor  # (2, N, width)
    action: Tensor  # (T, N)
    log_chance: Tensor
    value: Tensor  # (T + 1, N), real scale
    reward: Tensor
    ended: Tensor  # 1 where a crash ended the episode, so that nothing follows
    live: Tensor  # 1 where the row acted
    spans: Spans


class Collector:
    def __init__(
        self,
        stages: list[Stage],
        worlds: int,
        config: TrainConfig,
        policy: Policy,
        rng: np.random.Generator,
        precision: torch.dtype,
    ) -> None:
        self._stages, self._config, self._policy, self._rng = stages, config, policy, rng
        self._places = [_busy_places(stage) for stage in stages]
        self.sim = Simulator(stages, [self._episode() for _ in range(worlds)], config.sim, config.practice)
        steps, rows = config.ppo.segment_steps, len(self.sim.feedback)
        self._ages = np.linspace(0, config.worlds.lifetime_steps, worlds, endpoint=False)  # so that they end in turn
        self._memory = policy.blank_memory(rows)
        self._feedback = torch.zeros(steps + 1, rows, len(Feedback), device=self.sim.device)
        self._latest = self.sim.new_observation()  # stays in the cache; the copies are kept as the network takes them
        self._observation = self._latest.new_zeros(steps + 1, *self._latest.shape, dtype=precision)
        self.simulation_s = self.inference_s = 0.0
        self.timed_exactly = False  # wait for the GPU around each part; for benchmarks only

    def collect(self, penalty_scale: float) -> Batch:
        sim, steps = self.sim, self._config.ppo.segment_steps
        sim.tuning[Tuning.PENALTY_SCALE] = penalty_scale
        first_memory, taken = self._memory.clone(), []
        for t in range(steps + 1):
            started = self._clock()
            self._observation[t] = sim.observe(self._latest)
            self._feedback[t] = sim.feedback
            observed = self._clock()
            memory = self._memory if t < steps else self._memory.clone()  # the last look is for its value alone
            taken.append(self._policy.act(self._observation[t], memory, sim.feedback[:, Feedback.DICE], sim.row_spans))
            decided = self._clock()
            if t < steps:
                sim.step(taken[-1][0])
            self.inference_s += decided - observed
            self.simulation_s += observed - started + self._clock() - decided
        action, log_chance, value = (torch.stack(column) for column in zip(*taken, strict=True))
        reward, ended, live, _ = self._feedback.permute(2, 0, 1).contiguous()
        return Batch(
            self._observation,
            first_memory,
            action[:-1].long(),
            log_chance[:-1],
            value,
            reward[1:],
            ended[1:],
            live[:-1],
            sim.row_spans,
        )

    def renew(self) -> None:
        """Start new episodes in the slots that need one, and move old worlds to other maps."""
        started, sim = self._clock(), self.sim
        self._ages += self._config.ppo.segment_steps
        old = np.flatnonzero(self._ages >= self._config.worlds.lifetime_steps)
        self._ages[old] = 0
        sim.restart({int(world): self._episode() for world in old})
        row = sim.agents[:, Agent.ROW].long()
        goes_on = (sim.agents[:, Agent.ALIVE] > 0) & (sim.agents[:, Agent.AGE] > 0) & (row >= 0)
        keep = torch.zeros(len(sim.feedback), device=sim.device).index_add_(0, row.clamp_min(0), goes_on.float())
        self._memory *= keep[:, None]
        self.simulation_s += self._clock() - started

    def _episode(self) -> Episode:
        stage = int(self._rng.integers(len(self._stages)))
        x, y = self._rng.choice(self._places[stage])
        low, high = sorted(self._config.worlds.focus_radius_m)
        start_seed, seed = self._rng.integers(2**30, size=2).tolist()
        return Episode(start_seed, seed, stage, (x, y, self._rng.uniform(low, high)))

    def _clock(self) -> float:
        if self.timed_exactly and self.sim.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()


def _busy_places(stage: Stage) -> np.ndarray:
    """Where traffic should gather: at junctions and crosswalks, if the map has any."""
    nodes = stage.chart.nodes
    busy = flagged(nodes, NodeFlag.JUNCTION | NodeFlag.CROSSWALK)
    return np.asarray(nodes[busy if busy.any() else slice(None), XY])

"""Adds up what happens between two lines of `metrics.jsonl`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from shred_learn.training.collector import Batch
from shred_learn.training.ppo import DIAGNOSTICS
from shred_learn.training.process_group import ProcessGroup
from shred_sim.engine import statistics
from shred_sim.engine.environment import Environment
from shred_sim.events import Event
from shred_sim.rewards import TERMS
from shred_sim.scene.model import DT_S, ROAD_USERS

RATES = {"goal": Event.GOAL, "collision": Event.COLLISION, "offroad": Event.OFF_ROAD, "red_light": Event.RED_LIGHT}


class Metrics:
    """Stays on the device until it is read."""

    def __init__(self, device: torch.device, episode_steps: int, own_terms: Sequence[str] = ()) -> None:
        self._names = [*TERMS, *own_terms]
        self._steps_to_first_end = episode_steps
        self._events = list(RATES.values())
        self._episodes = torch.zeros(len(ROAD_USERS), 1 + len(RATES), device=device)
        self._under_way = torch.zeros_like(self._episodes)
        self._steps = torch.zeros(len(ROAD_USERS), device=device)
        self._speeds = torch.zeros(len(ROAD_USERS), 2, device=device)
        self._terms = torch.zeros(len(ROAD_USERS), len(self._names), device=device)
        self._learning = torch.zeros(len(DIAGNOSTICS) + 1, device=device)

    def add_segment(self, env: Environment, batch: Batch) -> None:
        """Call before the worlds are renewed."""
        self._steps_to_first_end -= len(batch.valid)
        self._terms[:, : len(TERMS)] += statistics.take_reward_sums(env)
        self._speeds += statistics.speed_sums(env)
        self._steps += torch.stack([batch.valid[:, span].sum() for span in batch.spans])

    def add_own_rewards(self, sums: Tensor) -> None:
        self._terms[:, len(TERMS) :] += sums

    def add_update(self, env: Environment, diagnostics: Tensor) -> None:
        """Call after the worlds are renewed."""
        self._episodes += statistics.finished_episodes(env, self._events)
        self._under_way.zero_()
        if self._steps_to_first_end > 0:  # only crashes have ended episodes so far, so the others count as they stand
            self._under_way += statistics.running_episodes(env, self._events)
        self._learning += torch.cat([diagnostics, diagnostics.new_ones(1)])

    def add_cut_short(self, env: Environment) -> None:
        """Call when all the worlds are given up for others."""
        self._episodes += statistics.running_episodes(env, self._events)
        self._under_way.zero_()

    def read(self, group: ProcessGroup) -> dict[str, Any]:
        """Shares of the episodes that ended, mean speeds, and each reward term per agent-second. Starts afresh."""
        sums = (self._episodes, self._steps, self._speeds, self._terms, self._learning)
        episodes = group.total(self._episodes + self._under_way).tolist()
        steps, speeds, terms, learning = (group.total(part.clone()).tolist() for part in sums[1:])
        for part in sums[1:] if self._steps_to_first_end > 0 else sums:
            part.zero_()
        line: dict[str, Any] = {name: total / learning[-1] for name, total in zip(DIAGNOSTICS, learning, strict=False)}
        for k, kind in enumerate(ROAD_USERS):
            if steps[k]:
                count, *counts = episodes[k]
                line[kind.label] = {
                    name: n / count if count else None for name, n in zip(RATES, counts, strict=True)
                } | {
                    "episodes": int(count),
                    "speed_mps": speeds[k][1] / max(speeds[k][0], 1),
                    "reward": {
                        name: total / (steps[k] * DT_S) for name, total in zip(self._names, terms[k], strict=True)
                    },
                }
        return line

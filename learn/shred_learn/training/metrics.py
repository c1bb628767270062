"""Adds up what happens between two lines of `metrics.jsonl`."""

from typing import Any

import torch
from torch import Tensor

from shred_learn.training.collector import Batch
from shred_learn.training.ppo import DIAGNOSTICS
from shred_learn.training.team import Team
from shred_sim.engine.layout import LEDGER, Agent, Event, Term
from shred_sim.engine.simulator import Simulator
from shred_sim.scene.model import ROAD_USERS

RATES = {"goal": Event.GOAL, "collision": Event.COLLISION, "offroad": Event.OFF_ROAD, "red_light": Event.RED_LIGHT}


class Tally:
    """Stays on the device until it is read."""

    def __init__(self, device: torch.device, episode_steps: int) -> None:
        self._steps_to_first_end = episode_steps
        self._kinds = torch.tensor([int(kind) for kind in ROAD_USERS], device=device)[:, None]
        self._flags = torch.tensor([int(flag) for flag in RATES.values()], device=device)
        self._episodes = torch.zeros(len(ROAD_USERS), 1 + len(RATES), device=device)
        self._under_way = torch.zeros_like(self._episodes)
        self._steps = torch.zeros(len(ROAD_USERS), device=device)
        self._speeds = torch.zeros(len(ROAD_USERS), 2, device=device)
        self._terms = torch.zeros(len(ROAD_USERS), len(Term), device=device)
        self._learning = torch.zeros(len(DIAGNOSTICS) + 1, device=device)

    def add_segment(self, sim: Simulator, batch: Batch) -> None:
        """Call before the worlds are renewed."""
        agents = sim.agents
        self._steps_to_first_end -= len(batch.live)
        driven = ((agents[:, Agent.TYPE] == self._kinds) & (agents[:, Agent.ROW] >= 0)).float()
        self._terms += driven @ agents[:, LEDGER:]
        agents[:, LEDGER:] = 0.0
        self._speeds += driven @ torch.stack(
            [agents[:, Agent.ALIVE], agents[:, Agent.ALIVE] * agents[:, Agent.SPEED].abs()], 1
        )
        self._steps += torch.stack([batch.live[:, span].sum() for span in batch.spans])

    def add_update(self, sim: Simulator, diagnostics: Tensor) -> None:
        """Call after the worlds are renewed."""
        self._episodes += self._outcomes(*sim.finished.T)
        self._under_way.zero_()
        if self._steps_to_first_end > 0:  # only crashes have ended episodes so far, so the others count as they stand
            self._under_way += self._playing(sim)
        self._learning += torch.cat([diagnostics, diagnostics.new_ones(1)])

    def add_cut_short(self, sim: Simulator) -> None:
        """Call when all the worlds are given up for others."""
        self._episodes += self._playing(sim)
        self._under_way.zero_()

    def _playing(self, sim: Simulator) -> Tensor:
        a = sim.agents
        playing = (a[:, Agent.ROW] >= 0) & (a[:, Agent.AGE] > 0) & (a[:, Agent.ALIVE] > 0)
        return self._outcomes(a[:, Agent.TYPE] * playing, a[:, Agent.HISTORY].int())

    def _outcomes(self, kind: Tensor, history: Tensor) -> Tensor:
        happened = torch.cat([torch.ones_like(history)[:, None], (history[:, None] & self._flags) > 0], dim=1)
        return (kind == self._kinds).float() @ happened.float()

    def read(self, team: Team) -> dict[str, Any]:
        """Shares of the episodes that ended, mean speeds, and each reward term per agent-second. Starts afresh."""
        sums = (self._episodes, self._steps, self._speeds, self._terms, self._learning)
        episodes = team.total(self._episodes + self._under_way).tolist()
        steps, speeds, terms, learning = (team.total(part.clone()).tolist() for part in sums[1:])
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
                    "reward": {term.name.lower(): 10 * terms[k][term] / steps[k] for term in Term},
                }
        return line

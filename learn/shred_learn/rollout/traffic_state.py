"""What a user's traffic model is given at each step."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

_WORD = 2**32


@dataclass(frozen=True, eq=False, repr=False)
class TrafficState:
    """W worlds with A places for agents each, over the last H steps of 0.1 s, of which the last is now.

    All is on the simulator's device, in SI units and in the source's frame. Places on the map are float64, since some
    maps lie millions of metres from their origin; other reals are float32. What is not valid holds zeros.
    """

    position: Tensor  # (W, A, H, 2), of the box's centre
    z: Tensor  # (W, A, H), likewise
    velocity: Tensor  # (W, A, H, 2): the log's, or that of the step which led there
    heading: Tensor  # (W, A, H)
    speed: Tensor  # (W, A, H), negative when reversing
    valid: Tensor  # (W, A, H)
    type: Tensor  # (W, A): 0 nobody, 1 vehicle, 2 pedestrian, 3 cyclist, 4 other
    length: Tensor  # (W, A)
    width: Tensor
    height: Tensor
    id: Tensor  # (W, A), -1 for nobody. It changes when a flow gives a place to a newcomer
    source_id: np.ndarray  # (W, A) strings, as in the rollouts
    controlled: Tensor  # (W, A): the model's answer moves these, and is ignored for the rest
    is_sdc: Tensor  # (W, A): the vehicle that recorded the log
    goal: Tensor  # (W, A, 2)
    has_goal: Tensor  # (W, A)
    step: Tensor  # (W,), 0 at an episode's start
    map: dict[str, Tensor]  # (W, rows, ...): the whole map, by the names that a planner has for it
    _key: Tensor = field(kw_only=True)  # (W, A), from the rollout's seed and the agent's identity

    def uniform(self, count: int, each_step: bool = True) -> Tensor:
        """(W, A, count) in (0, 1). An agent's draws depend on the rollout's seed and who it is, not on the batch.

        Without `each_step`, it gets the same ones throughout its life.
        """
        when = self.step[:, None] + 1 if each_step else torch.zeros_like(self.step[:, None])
        words = _mixed(_mixed(self._key % _WORD, when)[..., None], torch.arange(count, device=when.device))
        return ((words >> 9).float() + 0.5) / 2**23

    def normal(self, count: int, each_step: bool = True) -> Tensor:
        """The same draws as `uniform`, as standard normal ones."""
        return torch.special.ndtri(self.uniform(count, each_step))

    def __repr__(self) -> str:
        worlds, agents, steps = self.valid.shape
        return f"<TrafficState: {worlds} worlds, {agents} agents, {steps} steps of history>"


def _mixed(key: Tensor, n: Tensor) -> Tensor:
    """A 32-bit hash in 64-bit integers, with factors small enough for no product to overflow."""
    word = (key + (n + 1) * 0x61C88647) % _WORD
    for shift, factor in ((16, 0x21F0AAAD), (15, 0x735A2D97)):
        word = (word ^ (word >> shift)) * factor % _WORD
    return word ^ (word >> 15)

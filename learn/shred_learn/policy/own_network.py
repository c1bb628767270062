"""A policy around the user's network. Each type gets an instance of it, with our actor and value head on top."""

from typing import Any

import torch
from torch import Tensor, nn

from shred_learn.policy.card import NetworkSettings
from shred_learn.policy.consent import allowed_network
from shred_learn.policy.network import Head, Policy
from shred_learn.user_code import blaming
from shred_sim.engine.agent_types import ActionGrid
from shred_sim.engine.settings import SimSettings
from shred_sim.errors import InputError
from shred_sim.scene.model import ROAD_USERS

_TRIAL_ROWS = 3


def new_policy(sim: SimSettings, settings: NetworkSettings) -> Policy:
    return OwnPolicy(sim, settings) if settings.own else Policy(sim, settings)


class OwnPolicy(Policy):
    def _build(self) -> None:
        name = str(self.settings.own)
        network, heads = allowed_network(name), []
        for kind in ROAD_USERS:
            with blaming(f"the network {name}", network.__module__):
                heads.append(OwnHead(network(self.layout.names()), self.layout.width, self.sim.action_grid(kind)))
        self.heads, self._state_shape = nn.ModuleList(heads), (1, heads[0].state_size)

    def encode(self, observation: Tensor) -> Tensor:
        return observation.float()


class OwnHead(Head):
    def __init__(self, network: nn.Module, inputs: int, grid: ActionGrid) -> None:
        super().__init__()
        state_size: Any = getattr(network, "state_size", 0)
        if not isinstance(state_size, int) or state_size < 0:
            raise InputError(f"its state_size must be a whole number, not {state_size!r:.60}")
        self.network, self.state_size = _made_repeatable(network), state_size
        self._add_outputs(self._tried(inputs), grid)

    def step(self, features: Tensor, lstm_state: Tensor) -> tuple[Tensor, Tensor]:
        features = features.clone()  # the network may change its input, which is kept for learning
        if not self.state_size:
            return self._read_out(self.network(features))
        outputs, lstm_state[0] = self.network(features, lstm_state[0])
        return self._read_out(outputs)

    def forward(self, features: Tensor, lstm_state: Tensor) -> tuple[Tensor, Tensor]:
        if self.state_size:
            state, by_step = lstm_state[0], []
            for of_step in features:
                outputs, state = self.network(of_step.clone(), state)
                by_step.append(outputs)
            outputs = torch.cat(by_step)
        else:
            outputs = self.network(features.flatten(0, 1).clone())
        return self._read_out_segments(outputs, features.shape[:2])

    @torch.no_grad()
    def _tried(self, inputs: int) -> int:
        """The width of its output."""
        observation, state = torch.zeros(_TRIAL_ROWS, inputs), torch.zeros(_TRIAL_ROWS, self.state_size)
        outputs = self.network(observation, state) if self.state_size else self.network(observation)
        if self.state_size:
            if not (isinstance(outputs, tuple) and len(outputs) == 2 and _shape(outputs[1]) == _shape(state)):
                raise InputError(f"it must return its output and its next state, of shape (rows, {self.state_size})")
            outputs = outputs[0]
        if not isinstance(outputs, Tensor) or outputs.ndim != 2 or len(outputs) != _TRIAL_ROWS:
            raise InputError(f"for {_TRIAL_ROWS} rows it must return ({_TRIAL_ROWS}, any width), not {_shape(outputs)}")
        if outputs.dtype != torch.float32:
            raise InputError(f"its output must be of torch.float32, not {outputs.dtype}")
        if not outputs.isfinite().all():
            raise InputError("its output is not finite for an observation of zeros, which empty rows have")
        return outputs.shape[1]


def _shape(value: object) -> str:
    return str(tuple(value.shape)) if isinstance(value, Tensor) else f"a {type(value).__name__}"


def _made_repeatable(network: nn.Module) -> nn.Module:
    """PPO compares each action's probability with what it was when drawn, and no agent's action may depend on the rest
    of the batch. So there is neither dropout nor batch statistics.
    """
    for module in network.eval().modules():
        if isinstance(module, nn.RNNBase):  # cuDNN gives these no gradient in evaluation mode
            module.train().dropout = 0.0
    return network

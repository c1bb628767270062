"""A policy acting in an environment. Rollouts call `step`; training calls `decide`, and keeps what it gives."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from shred_learn.policy.network import Policy
from shred_learn.rollout.model_traffic import ModelTraffic, UserModel
from shred_sim.engine.environment import Environment


@dataclass(frozen=True)
class Decision:
    """For each of the policy's rows."""

    action: Tensor
    log_prob: Tensor
    value: Tensor


class ClosedLoop:
    """Without a network, or without rows for one, rules, planners and a user's model drive everybody."""

    def __init__(self, env: Environment, network: Policy | None, model: UserModel | None = None) -> None:
        self._traffic = ModelTraffic(env, model) if model and env.has_model else None
        self.env, self.network = env, network if env.policy_rows else None
        self.lstm_state = self.network.blank_lstm_state(env.policy_rows) if self.network else torch.zeros(2, 0, 0)
        self._span_ends = torch.tensor([0, *(span.stop for span in env.row_spans)], device=env.device)

    def forget_the_departed(self) -> None:
        """A row whose agent is new starts with a blank LSTM state. Call after the environment was reset."""
        if self.network:
            self.lstm_state *= 1.0 - self.env.output.first[: self.env.policy_rows, None]

    def decide(self, observation: Tensor) -> Decision:
        """For every row, valid or not, which needs no word from the device."""
        assert self.network is not None
        rows = self.env.policy_rows
        samples = self.env.output.uniform_sample[:rows]
        return Decision(*self.network.act(observation[:rows], self.lstm_state, samples, self.env.row_spans))

    def step(self, commands: np.ndarray | None = None, observation: Tensor | None = None) -> None:
        """`observation` saves taking it again."""
        actions = None
        if self.network:
            if self.env.has_actions:  # the policy may have just been handed somebody
                self.forget_the_departed()
            observation = self.env.observe() if observation is None else observation
            actions = self._act_where_valid(observation) if self.env.has_flows else self.decide(observation).action
        if self._traffic:
            self._traffic.act()
        self.env.step(actions, commands)

    def _act_where_valid(self, observation: Tensor) -> Tensor:
        """Most of a flow's slots are empty, and any may have a new agent."""
        assert self.network is not None
        output, actions = self.env.output, torch.zeros(self.env.policy_rows, dtype=torch.int32, device=self.env.device)
        rows = output.valid[: self.env.policy_rows].nonzero()[:, 0]
        if len(rows):
            spans = [slice(*ends) for ends in pairwise(torch.searchsorted(rows, self._span_ends).tolist())]
            lstm_state = self.lstm_state[:, rows] * (1.0 - output.first[rows, None])
            actions[rows] = self.network.act(observation[rows], lstm_state, output.uniform_sample[rows], spans)[0]
            self.lstm_state[:, rows] = lstm_state
        return actions

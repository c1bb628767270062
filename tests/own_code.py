"""Networks and reward terms as a user would write them."""

import torch
from torch import nn


class Plain(nn.Sequential):
    def __init__(self, features):
        super().__init__(nn.Linear(len(features), 16), nn.BatchNorm1d(16), nn.Dropout(0.5), nn.Tanh())


class InPlace(Plain):
    def forward(self, observation):
        return super().forward(observation.mul_(0.5))


class Double(Plain):
    def forward(self, observation):
        return super().forward(observation).double()


class Rooted(Plain):
    def forward(self, observation):
        return super().forward(observation.sqrt())


class Recurrent(nn.Module):
    state_size = 8

    def __init__(self, features):
        super().__init__()
        self.cell = nn.GRUCell(len(features), self.state_size)

    def forward(self, observation, state):
        state = self.cell(observation, state)
        return state, state


def vehicles(agents):
    return agents.is_vehicle


def speed(agents):
    return agents.speed_mps


def per_speed(agents):
    return 1 / torch.zeros_like(agents.speed_mps)

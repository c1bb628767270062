"""What training reports of an environment, summed by type. Everything stays on the device."""

from collections.abc import Sequence

import torch
from torch import Tensor

from shred_sim.engine.environment import Environment
from shred_sim.events import Event
from shred_sim.rewards import TERMS
from shred_sim.scene.model import ROAD_USERS


def take_reward_sums(env: Environment) -> Tensor:
    """(types, terms): what the agents have earned since this was last called."""
    agents = env.agents.columns
    sums = [getattr(agents.reward_sums, name) for name in TERMS]
    found = _by_type(_driven_type(env), sums)
    torch._foreach_zero_(sums)
    return found


def speed_sums(env: Environment) -> Tensor:
    """(types, 2): how many agents are present, and their speeds."""
    present, speed = env.agents.columns.life.present, env.agents.columns.kinematics.speed
    return _by_type(_driven_type(env), [present, present * speed.abs()])


def finished_episodes(env: Environment, events: Sequence[Event]) -> Tensor:
    """(types, 1 + events): how many the last `reset` ended, and in how many of them each event happened."""
    return _episodes(env.finished.columns.type, env.finished.columns.history, events)


def running_episodes(env: Environment, events: Sequence[Event]) -> Tensor:
    """The same of those under way."""
    life = env.agents.columns.life
    return _episodes(_driven_type(env) * life.present * (life.age > 0), life.history, events)


def _driven_type(env: Environment) -> Tensor:
    """0 for those without a row."""
    return env.agents.columns.body.type * (env.agents.columns.life.row >= 0)


def _episodes(kind: Tensor, history: Tensor, events: Sequence[Event]) -> Tensor:
    return _by_type(kind, [torch.ones_like(history), *((history & int(event)) > 0 for event in events)])


def _by_type(kind: Tensor, columns: list[Tensor]) -> Tensor:
    of_type = torch.stack([kind == int(each) for each in ROAD_USERS]).flatten(1).float()
    return of_type @ torch.stack([column.float() for column in columns], dim=-1).flatten(0, 1)

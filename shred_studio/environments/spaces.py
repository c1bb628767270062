"""What the environments observe and take, and where their seeds come from."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from shred_learn.rollout.driving import DrivenWorlds
from shred_sim.engine.agent_types import COMMAND_ACCEL_MPS2, COMMAND_TURN_RADPS, STEER_CAP_RAD
from shred_sim.engine.observations.extras import GROUPS, Seen
from shred_sim.engine.observations.planner import SHAPES
from shred_sim.errors import InputError
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import Scenario
from shred_sim.scene.model import AgentType

ObservationKind = Literal["named", "policy"]
_EPISODE_S = 20.0
_BOUND = 1e9
_RANDOM_SEEDS = 10**15  # so many that parallel environments do not meet


class Observer:
    """Named quantities in the scene's frame, or the policy's own features in the agent's."""

    def __init__(self, kind: ObservationKind, worlds: DrivenWorlds, include: Sequence[str] | str = ()) -> None:
        """`include` names the groups of extras that are to be part of the space."""
        self._named = Value(kind, line=0).choice({"named": True, "policy": False}, "observation")
        self._worlds, groups = worlds, Value(include, "include", line=0)
        listed = [item.choice(GROUPS, "group") for item in (groups.items() if groups.is_list else [groups])]
        self._included = {name: column for group in listed for name, column in group.items()}
        if self._included and not self._named:
            raise InputError("include adds to the named observation, so it does not go with observation='policy'")

    def space(self) -> spaces.Space[Any]:
        if self._named:
            columns = {name: (shape, float) for name, shape in SHAPES.items()} | self._included
            return spaces.Dict({name: _box(*column) for name, column in columns.items()})
        return spaces.Box(-_BOUND, _BOUND, (self._worlds.env.layout.width,), np.float32)

    def of_all(self) -> Any:
        """The caller may keep it, and change it."""
        if not self._named:
            return self._worlds.policy_observations()
        extras = self._worlds.extras
        listed = {name: values.copy() for name, values in self._worlds.seen.items()}
        return Seen(listed | {name: extras[name].copy() for name in self._included}, extras)

    def by_row(self) -> list[Any]:
        seen = self.of_all()
        if not self._named:
            return [*seen]
        rows = enumerate(zip(*seen.values(), strict=True))
        return [Seen(zip(seen, values, strict=True), self._worlds.extras, row) for row, values in rows]


def _box(shape: tuple[int, ...], dtype: Any) -> spaces.Box:
    low, high = (0, 1) if dtype is bool else (-_BOUND, _BOUND)
    return spaces.Box(low, high, shape, dtype)


def action_space(kind: AgentType) -> spaces.Box:
    turn = COMMAND_TURN_RADPS if kind == AgentType.PEDESTRIAN else STEER_CAP_RAD
    low, high = COMMAND_ACCEL_MPS2
    return spaces.Box(np.array([low, -turn], np.float32), np.array([high, turn], np.float32))


def episode_seconds(scenarios: Sequence[Scenario], given: float | None) -> float:
    """By default the longest that any of the scenarios asks for."""
    return max(scenario.seconds or _EPISODE_S for scenario in scenarios) if given is None else given


class SeedStream:
    """The seeds of one world's episodes. Those that are drawn follow from the last one given, or else from chance."""

    def __init__(self) -> None:
        self._generator = np.random.default_rng()

    def next(self, given: int | None = None) -> int:
        if given is None:
            return int(self._generator.integers(_RANDOM_SEEDS))
        seed = Value(given, "seed", line=0).integer()
        if seed < 0:
            raise InputError("the seed cannot be negative")
        self._generator = np.random.default_rng(seed)
        return seed

"""The agents of an environment that a user's code drives: their observations, and the commands that it gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shred_sim.engine.environment import Environment
from shred_sim.engine.observations.planner import Observation, Planner, observations_of
from shred_sim.errors import InputError


def as_command(action: Any) -> list[float]:
    """Acceleration in m/s², and a steering angle in radians, left positive; for a pedestrian, a turn rate in rad/s."""
    try:
        numbers = np.hstack([np.ravel(part) for part in action])
        acceleration, steering = np.asarray_chkfinite(numbers if numbers.dtype.kind in "fiu" else (), float).tolist()
    except (TypeError, ValueError):
        text = f"a planner must give two finite numbers, acceleration and steering, not {action!r:.60}"
        raise InputError(text) from None
    return [acceleration, steering]


class Externals:
    """Arrays here have one row for each external row of the environment: world by world, so many to a world."""

    def __init__(self, env: Environment) -> None:
        self._env, self.count = env, env.external_rows.stop - env.external_rows.start
        self.per_world = self.count // len(env.episodes)
        self._origins = np.array([scenario.map.frame.origin[:2] for scenario in env.scenarios])
        self._counts = np.array([len(scenario.externals) for scenario in env.scenarios])
        self.note_scenarios()

    def note_scenarios(self, numbers: Sequence[int] = ()) -> None:
        """Call when a world has changed its scenario. `numbers` has each world's, if not by its episode."""
        played = np.repeat(numbers or [episode.scenario for episode in self._env.episodes], self.per_world)
        self._origin = self._origins[played]
        self._in_use = np.arange(self.count) % max(self.per_world, 1) < self._counts[played]

    def observe(self) -> tuple[Observation, np.ndarray, np.ndarray]:
        """What each is told, whether it is present, and its events."""
        views = self._env.planner_views()
        return observations_of(views, self._origin), (views["present"] > 0) & self._in_use, views["events"]


class Planners:
    """Asks a planner for each external agent. A class is made once for each, so that it can keep state."""

    def __init__(self, env: Environment, planner: Planner) -> None:
        self._externals, self._planner = Externals(env), planner
        self._made: dict[int, Planner] = {}

    def commands(self) -> np.ndarray:
        seen, present, _ = self._externals.observe()
        commands = np.zeros((len(present), 2))
        for row in np.flatnonzero(present).tolist():
            if row not in self._made:
                self._made[row] = self._planner() if isinstance(self._planner, type) else self._planner
            commands[row] = as_command(self._made[row]({name: values[row] for name, values in seen.items()}))
        return commands

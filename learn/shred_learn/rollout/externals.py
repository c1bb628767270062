"""The agents of an environment that a user's code drives: their observations, and the commands that it gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from shred_learn.rollout.marks import BatchedPlanner, mark_of
from shred_sim.engine.environment import Environment
from shred_sim.engine.observations.extras import HISTORY, Extras, Seen
from shred_sim.engine.observations.planner import Observation, Planner, observations_of
from shred_sim.errors import InputError


def _off_torch(values: Any) -> Any:
    """NumPy takes no tensor that has a gradient, lies on a GPU or is of bfloat16."""
    return values.detach().cpu().double() if isinstance(values, Tensor) else values


def as_command(action: Any) -> list[float]:
    """Acceleration in m/s², and a steering angle in radians, left positive; for a pedestrian, a turn rate in rad/s."""
    try:
        numbers = np.hstack([np.ravel(_off_torch(part)) for part in action])
        acceleration, steering = np.asarray_chkfinite(numbers if numbers.dtype.kind in "fiu" else (), float).tolist()
    except (TypeError, ValueError):
        text = f"a planner must give two finite numbers, acceleration and steering, not {action!r:.60}"
        raise InputError(text) from None
    return [acceleration, steering]


def as_commands(actions: Any, present: np.ndarray) -> np.ndarray:
    """A batched planner's answer. The rows of those who are not present may hold anything."""
    wanted = f"a batched planner must give an array of shape ({len(present)}, 2), for acceleration and steering"
    try:
        commands = np.asarray(_off_torch(actions))
    except (TypeError, ValueError, RuntimeError):
        commands = np.asarray(None)
    # With two rows, a pair of columns would pass for a pair of rows.
    if commands.dtype.kind not in "fiu" or isinstance(actions, tuple):
        raise InputError(f"{wanted}, not {' '.join(repr(actions).split()):.60}")
    if commands.shape != (len(present), 2):
        raise InputError(f"{wanted}, not one of shape {commands.shape}")
    for row in np.flatnonzero(present & ~np.isfinite(commands).all(axis=1)):
        raise InputError(f"a batched planner must give finite numbers, not {commands[row].tolist()} in row {row}")
    return np.where(present[:, None], commands, 0.0)


class Externals:
    """Arrays here have one row for each external row of the environment: world by world, so many to a world."""

    extras: Extras  # of the last observation

    def __init__(self, env: Environment) -> None:
        self._env, self.count = env, env.external_rows.stop - env.external_rows.start
        self.per_world = self.count // len(env.episodes)
        self._world = np.repeat(np.arange(len(env.episodes)), self.per_world)
        self._scenario, self._origin = np.empty(self.count, object), np.zeros((self.count, 2))
        self.in_use = np.zeros(self.count, bool)  # a scenario with fewer external agents than another leaves rows over
        self._views: tuple[np.ndarray, ...] = ()
        self.note_scenarios(range(len(env.episodes)))

    def note_scenarios(self, worlds: Sequence[int]) -> None:
        """Call for worlds that have been reset."""
        for world in worlds:
            scenario, first = self._env.scenarios[self._env.episodes[world].scenario], world * self.per_world
            if self.per_world and scenario is not self._scenario[first]:
                rows = slice(first, first + self.per_world)
                self._scenario[rows], self._origin[rows] = scenario, scenario.map.frame.origin[:2]
                self.in_use[rows] = np.arange(self.per_world) < len(scenario.externals)

    def observe(self, stepped: bool = True) -> tuple[Observation, np.ndarray, np.ndarray]:
        """What each is told, whether it is present, and its events. Call once after each step, and after a reset."""
        views = self._env.planner_views()
        views["present"] *= self.in_use
        views["id"][~self.in_use] = views["others_id"][~self.in_use] = -1
        self._views = (*(self._views[1 - HISTORY :] if stepped else self._views[:-1]), views)
        self.extras = Extras(self._views, self._scenario.copy(), self._origin.copy(), self._world)
        return observations_of(views, self._origin), views["present"] > 0, views["events"]


class Planners:
    """Asks a planner for each external agent, or a batched one for all. A class is made once for each, or for all."""

    def __init__(self, env: Environment, planner: Planner) -> None:
        self._externals, self._planner = Externals(env), planner
        self._batched = isinstance(mark_of(planner), BatchedPlanner)
        self._made: dict[int, Planner] = {}

    def commands(self) -> np.ndarray:
        seen, present, _ = self._externals.observe()
        commands, extras = np.zeros((len(present), 2)), self._externals.extras
        if not self._batched:
            for row in np.flatnonzero(present).tolist():
                own = Seen({name: values[row] for name, values in seen.items()}, extras, row)
                commands[row] = as_command(self._planner_for(row)(own))
        elif present.any():
            rows = slice(None) if self._externals.in_use.all() else np.flatnonzero(self._externals.in_use)
            together = Seen({name: values[rows] for name, values in seen.items()}, extras, rows)
            commands[rows] = as_commands(self._planner_for(0)(together), present[rows])
        return commands

    def _planner_for(self, row: int) -> Planner:
        if row not in self._made:
            self._made[row] = self._planner() if isinstance(self._planner, type) else self._planner
        return self._made[row]

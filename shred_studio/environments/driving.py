"""One agent in one world, for Gymnasium."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_studio.environments.traffic import METADATA, TrafficEnv


class DrivingEnv(gymnasium.Env[Any, np.ndarray]):
    """One agent, `ego`: a name or track id; by default the scenario's external agent, or else its ego."""

    metadata = METADATA

    def __init__(
        self, scenario: Scenario | str | Path, ego: str | None = None, *, render_mode: str | None = None, **options: Any
    ) -> None:
        self.traffic = TrafficEnv(scenario, () if ego is None else [ego], render_mode=render_mode, **options)
        if len(self.traffic.possible_agents) != 1:
            raise InputError("DrivingEnv drives exactly one agent; use TrafficEnv for several")
        self._ego, self.render_mode = self.traffic.possible_agents[0], render_mode
        self.feature_names = self.traffic.feature_names
        self.observation_space, self.action_space = (
            self.traffic.observation_space(self._ego),
            self.traffic.action_space(self._ego),
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, infos = self.traffic.reset(seed)
        super().reset(seed=None if seed is None else self.traffic.episode_seed)
        if self._ego not in observations:
            raise InputError(f"'{self._ego}' could not be placed with this seed")
        return observations[self._ego], infos[self._ego]

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = (
            part[self._ego] for part in self.traffic.step({self._ego: action})
        )
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return self.traffic.render()

    def rollouts(self) -> Rollouts:
        return self.traffic.rollouts()

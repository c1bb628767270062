"""The scenes that a rank trains on. Only one pool of them is in memory; the next is prepared in another process."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor

import numpy as np

from shred_learn.training.config import TrainConfig
from shred_sim.engine.prepare.casting import practice_stage
from shred_sim.engine.prepare.chart import build_chart
from shred_sim.engine.prepare.stage import Stage
from shred_sim.processes import end_with_parent
from shred_sim.scenario.model import Scenario
from shred_sim.scene.formats import read_scene


def prepare(scenarios: Sequence[Scenario], config: TrainConfig) -> list[Stage]:
    stages = []
    for scenario in scenarios:
        scene = read_scene(scenario.map)
        chart = build_chart(scene, logged_lights=config.practice.logged_starts)
        stages.append(practice_stage(scenario, scene, chart, config.sim, config.practice, config.worlds.traffic))
    return stages


class ScenePool:
    def __init__(self, scenarios: Sequence[Scenario], config: TrainConfig, rng: np.random.Generator) -> None:
        self._scenarios, self._config, self._rng = list(scenarios), config, rng
        self._queue: list[Scenario] = []
        self._loader: ProcessPoolExecutor | None = None
        self._coming: Future[list[Stage]] | None = None

    def first(self) -> list[Stage]:
        if len(self._scenarios) <= self._config.worlds.pool:
            return prepare(self._scenarios, self._config)
        self._loader = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), end_with_parent)
        now = self._draw()
        self._coming = self._loader.submit(prepare, self._draw(), self._config)
        return prepare(now, self._config)

    def next_if_ready(self) -> list[Stage] | None:
        if self._loader is None or self._coming is None or not self._coming.done():
            return None
        stages = self._coming.result()
        self._coming = self._loader.submit(prepare, self._draw(), self._config)
        return stages

    def close(self) -> None:
        if self._loader:
            self._loader.shutdown(cancel_futures=True)

    def _draw(self) -> list[Scenario]:
        """The next pool's worth of a shuffled pass over all scenes."""
        size = self._config.worlds.pool
        if len(self._queue) < size:
            self._queue += [self._scenarios[k] for k in self._rng.permutation(len(self._scenarios))]
        drawn, self._queue = self._queue[:size], self._queue[size:]
        return drawn

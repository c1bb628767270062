"""The scenes that a rank trains on. Only one pool of them is in memory; the next is prepared in another process."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from shred_learn.training.config import TrainConfig
from shred_sim.batch import Batch
from shred_sim.engine.prepare.casting import practice_stage
from shred_sim.engine.prepare.chart import build_chart
from shred_sim.engine.prepare.stage import Stage
from shred_sim.engine.recorder import Recorder
from shred_sim.engine.simulator import Episode, Simulator
from shred_sim.errors import InputError, describe
from shred_sim.processes import end_with_parent
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Controller, Scenario
from shred_sim.scene.formats import read_scene


@dataclass
class Prepared:
    stages: list[Stage] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of the stages
    causes: dict[int, str] = field(default_factory=dict)  # by scene, for those that cannot be used


def prepare(scenarios: dict[int, Scenario], config: TrainConfig) -> Prepared:
    prepared = Prepared()
    for number, scenario in scenarios.items():
        try:
            stage = _stage(scenario, config)
        except Exception as error:  # whatever a file provokes must not end a run
            prepared.causes[number] = describe(error)
        else:
            prepared.stages.append(stage)
            prepared.names.append(scenario.describe())
    return prepared


def _stage(scenario: Scenario, config: TrainConfig) -> Stage:
    scene = read_scene(scenario.map)
    chart = build_chart(scene, logged_lights=config.practice.logged_starts)
    stage = practice_stage(scenario, scene, chart, config.sim, config.practice, config.worlds.traffic)
    if not any(role.controller == Controller.POLICY for role in stage.cast):
        raise InputError("there is nothing to train: no agent in it is driven by the policy")
    return stage


def _bad_starts(stage: Stage, config: TrainConfig) -> list[Remark]:
    """Only what was placed by hand can overlap or stand off the road."""
    if not any(role.hand_placed for role in stage.cast):
        return []
    return Recorder(Simulator([stage], [Episode(0, 0)], config.sim)).start_remarks


class ScenePool:
    """Scenes that cannot be used are left out for good, and listed in `batch`."""

    def __init__(self, scenarios: Sequence[Scenario], config: TrainConfig, rng: np.random.Generator) -> None:
        self.batch, self.warnings = Batch(), dict[str, None]()
        self._scenarios, self._config, self._rng = dict(enumerate(scenarios)), config, rng
        self._queue: list[int] = []
        self._loader: ProcessPoolExecutor | None = None
        self._coming: Future[Prepared] | None = None

    def first(self, own: range) -> list[Stage]:
        """Keeps to the scenes of those numbers, unless none of them can be used."""
        others = {k: self._scenarios.pop(k) for k in list(self._scenarios) if k not in own}
        stages: list[Stage] = []
        while not stages:
            if not self._scenarios:
                self._scenarios, others = others, {}
            if not self._scenarios:
                raise self.batch.total_failure()
            stages = self._take(prepare(self._draw(), self._config))
        if len(self._scenarios) > len(stages):
            self._order_next()
        return stages

    def next_if_ready(self) -> list[Stage]:
        """Empty while the present pool is to be kept."""
        if self._coming is None or not self._coming.done():
            return []
        try:
            stages = self._take(self._coming.result())
        except BrokenExecutor:
            self.batch.skip("a pool of scenes", "the process that was reading it was killed, perhaps for memory")
            self._loader, stages = None, []
        self._order_next()
        return stages

    def close(self) -> None:
        if self._loader:
            self._loader.shutdown(cancel_futures=True)

    def _order_next(self) -> None:
        self._loader = self._loader or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), end_with_parent)
        self._coming = self._loader.submit(prepare, self._draw(), self._config)

    def _take(self, prepared: Prepared) -> list[Stage]:
        for number, cause in prepared.causes.items():
            self.batch.skip(self._scenarios.pop(number).describe(), cause)
        for name, stage in zip(prepared.names, prepared.stages, strict=True):
            remarks = [*_bad_starts(stage, self._config), *stage.remarks]
            self.warnings |= dict.fromkeys(f"{name}: {remark}" for remark in remarks)
        return prepared.stages

    def _draw(self) -> dict[int, Scenario]:
        """The next pool's worth of a shuffled pass over all scenes."""
        size = self._config.worlds.pool
        if len(self._scenarios) <= size:
            return dict(self._scenarios)
        self._queue = [number for number in self._queue if number in self._scenarios]
        if len(self._queue) < size:
            waiting = set(self._queue)
            self._queue += self._rng.permutation([k for k in self._scenarios if k not in waiting]).tolist()
        drawn, self._queue = self._queue[:size], self._queue[size:]
        return {number: self._scenarios[number] for number in drawn}

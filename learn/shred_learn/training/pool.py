"""The scenes that a rank trains on. Only one pool of them is in memory; the next is prepared in another process."""

from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from shred_learn.training.config import TrainConfig
from shred_sim.batch import Batch
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.compile.training_population import compile_for_training
from shred_sim.engine.environment import Environment, Episode
from shred_sim.engine.starts import start_remarks
from shred_sim.errors import InputError, describe
from shred_sim.processes import SPAWN, end_with_parent
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import edited_scene
from shred_sim.scenario.variation import drawn, varies
from shred_sim.scene.formats import read_scene

_LEAST_CORES_TO_SHARE, _LEAST_SCENES_TO_SHARE, MOST_CORES = 4, 32, 12  # each process takes seconds to start
_DRAWS = 64  # of a scenario's parameters, among which its episodes choose


@dataclass
class Prepared:
    usable: list[CompiledScenario] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of those
    causes: dict[int, str] = field(default_factory=dict)  # by scene, for those that cannot be used


def prepare(scenarios: dict[int, Scenario], config: TrainConfig, cores: int = 1) -> Prepared:
    prepared, work = Prepared(), partial(_compile_or_cause, config=config)
    if cores < _LEAST_CORES_TO_SHARE or len(scenarios) < _LEAST_SCENES_TO_SHARE:
        results = list(map(work, scenarios.values()))
    else:
        with ProcessPoolExecutor(cores, SPAWN, end_with_parent) as workers:
            results = list(workers.map(work, scenarios.values()))
    for (number, scenario), result in zip(scenarios.items(), results, strict=True):
        if isinstance(result, str):
            prepared.causes[number] = result
        else:
            prepared.usable.append(result)
            prepared.names.append(scenario.describe())
    return prepared


def _compile_or_cause(scenario: Scenario, config: TrainConfig) -> CompiledScenario | str:
    try:
        return _compile(scenario, config)
    except Exception as error:  # whatever a file provokes must not end a run
        return describe(error)


def _compile(scenario: Scenario, config: TrainConfig) -> CompiledScenario:
    as_read, draws = read_scene(scenario.map), []
    compiled_map = cache(partial(compile_map, logged_lights=config.practice.logged_starts))
    for draw in (drawn(scenario, k) for k in range(_DRAWS if varies(scenario) else 1)):
        scene, traffic = edited_scene(as_read, draw), config.worlds.traffic
        draws.append(compile_for_training(draw, scene, compiled_map(scene), config.sim, config.practice, traffic))
    if not any(compiled.policy_slots for compiled in draws):
        raise InputError("there is nothing to train: no agent in it is driven by the policy")
    return replace(draws[0], other_draws=tuple(draws[1:]))


def _bad_starts(compiled: CompiledScenario, config: TrainConfig) -> list[Remark]:
    """Only what was placed by hand can overlap or stand off the road."""
    if not any(spec.hand_placed for spec in compiled.specs):
        return []
    return start_remarks(compiled, Environment([compiled], [Episode(0, 0)], config.sim).agents.read(0))


class ScenePool:
    """Scenes that cannot be used are left out for good, and listed in `batch`."""

    def __init__(self, scenarios: Sequence[Scenario], config: TrainConfig, rng: np.random.Generator) -> None:
        self.batch, self.warnings = Batch(), dict[str, None]()
        self._scenarios, self._config, self._rng = dict(enumerate(scenarios)), config, rng
        self._queue: list[int] = []
        self._loader: ProcessPoolExecutor | None = None
        self._coming: Future[Prepared] | None = None

    def first(self, own: range, cores: int = 1) -> list[CompiledScenario]:
        """Keeps to the scenes of those numbers, unless none of them can be used."""
        others = {k: self._scenarios.pop(k) for k in list(self._scenarios) if k not in own}
        usable: list[CompiledScenario] = []
        while not usable:
            if not self._scenarios:
                self._scenarios, others = others, {}
            if not self._scenarios:
                raise self.batch.total_failure()
            usable = self._take(prepare(self._draw(), self._config, cores))
        if len(self._scenarios) > len(usable):
            self._order_next()
        return usable

    def next_if_ready(self) -> list[CompiledScenario]:
        """Empty while the present pool is to be kept."""
        if self._coming is None or not self._coming.done():
            return []
        try:
            usable = self._take(self._coming.result())
        except BrokenExecutor:
            self.batch.skip("a pool of scenes", "the process that was reading it was killed, perhaps for memory")
            self._loader, usable = None, []
        self._order_next()
        return usable

    def close(self) -> None:
        if self._loader:
            self._loader.shutdown(cancel_futures=True)

    def _order_next(self) -> None:
        self._loader = self._loader or ProcessPoolExecutor(1, SPAWN, end_with_parent)
        self._coming = self._loader.submit(prepare, self._draw(), self._config)

    def _take(self, prepared: Prepared) -> list[CompiledScenario]:
        for number, cause in prepared.causes.items():
            self.batch.skip(self._scenarios.pop(number).describe(), cause)
        for name, compiled in zip(prepared.names, prepared.usable, strict=True):
            remarks = [*_bad_starts(compiled, self._config), *compiled.remarks]
            self.warnings |= dict.fromkeys(f"{name}: {remark}" for remark in remarks)
        return prepared.usable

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

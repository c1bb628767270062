"""Many worlds stepped together, each with its own scenario. Training and all rollouts run on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shred_sim.engine import runtime
from shred_sim.engine.compile.compiled_scenario import CompiledScenario, identity_of
from shred_sim.engine.device_tables import Table, words
from shred_sim.engine.kernel_config import action_inputs, kernel_config, parameter_scaling
from shred_sim.engine.kernels import flows, observe, observe_planner, scripted, spawning, step
from shred_sim.engine.kernels.access import agents_by_column
from shred_sim.engine.kernels.actions import firing, restarting
from shred_sim.engine.kernels.grid import cells_per_world
from shred_sim.engine.kernels.launch import Launcher
from shred_sim.engine.map_batch import MapBatch
from shred_sim.engine.observations.layout import layout_of
from shred_sim.engine.observations.planner import PlannerView
from shred_sim.engine.scenario_batch import ScenarioBatch
from shred_sim.engine.settings import SimSettings, TrainingRandomization
from shred_sim.engine.state import (
    FAR,
    ROUTE_POINTS,
    ActionInput,
    Agent,
    Command,
    FinishedEpisode,
    GridEntry,
    KernelConfig,
    ParameterScaling,
    Queue,
    RoutePoint,
    StepOutput,
    World,
)
from shred_sim.scene.model import DT_S

_SEEDS, _SHARE_STEPS = 2**31, 1000
_TRAINING_CLOCK_STEPS = 10_000
_SCENERY = ("road_items", "nearest_items")


@dataclass(frozen=True)
class Episode:
    """Everything that decides how a world plays out."""

    start_seed: int  # who is placed where, and their sizes
    seed: int  # their goals, ranges and actions, and who flows in
    scenario: int = 0  # its place in the environment's list
    focus: tuple[float, float, float] = (0.0, 0.0, FAR)  # x, y and radius, in the compiled map's frame


class Environment:
    """A learner needs `observe`, `step`, `reset`, `output` and `row_spans`, and knows agents only as rows.

    With `training`, episodes end and `reset` refills their slots. Without it nobody is removed, except at an exit.
    """

    def __init__(
        self,
        scenarios: Sequence[CompiledScenario],
        episodes: Sequence[Episode],
        settings: SimSettings,
        training: TrainingRandomization | None = None,
        maps: MapBatch | None = None,
    ) -> None:
        self.scenarios, self.episodes, self.settings = list(scenarios), list(episodes), settings
        self.device, self.layout, self._training = runtime.start().device, layout_of(settings), training is not None
        self._occlusion_share = training.occlusion_share if training else 0.0
        maps = maps or MapBatch(list(dict.fromkeys(scenario.map for scenario in scenarios)))
        self._batch = batch = ScenarioBatch(scenarios, maps, len(episodes))
        self.row_spans, self.external_rows = batch.row_spans, batch.external_rows  # see `ScenarioBatch`
        self.policy_rows, self.has_flows = self.external_rows.start, batch.entries_per_world > 0
        slots, rows = (len(episodes), batch.slots_per_world), self.external_rows.stop
        self.worlds, self.queues = Table(World, len(episodes)), Table(Queue, len(episodes), batch.entries_per_world)
        self.agents, self.finished = Table(Agent, *slots, by_column=agents_by_column()), Table(FinishedEpisode, *slots)
        self.routes = Table(RoutePoint, *slots, ROUTE_POINTS)
        self._output, self._actions = Table(StepOutput, rows), words(self.policy_rows)
        externals = rows - self.policy_rows
        self.commands = Table(Command, externals + batch.has_model * slots[0] * slots[1])
        self._views = Table(PlannerView, externals)
        self._observations = torch.zeros(max(rows, 1), self.layout.width, device=self.device)
        self.output = self._output.columns
        inputs = action_inputs(settings)
        sizes = {"slots_per_world": batch.slots_per_world, "entries_per_world": batch.entries_per_world}
        sizes |= {"actions_per_type": inputs.shape[1], "first_external_row": self.policy_rows}
        sizes |= {"world_count": len(episodes), "agent_count": len(episodes) * batch.slots_per_world}
        sizes |= {"first_model_command": externals}
        self._config = Table.of(KernelConfig, kernel_config(settings, training, **sizes))
        tables: dict[str, Table[Any]] = {
            "config": self._config,
            "action_inputs": Table.of(ActionInput, inputs),
            "scaling": Table.of(ParameterScaling, parameter_scaling(settings)),
            "worlds": self.worlds,
            "agents": self.agents,
            "routes": self.routes,
            "grid": Table(GridEntry, *slots),
            "queues": self.queues,
            "finished": self.finished,
            "commands": self.commands,
            "output": self._output,
            "planner_views": self._views,
        }
        self._launch = Launcher(
            {name: table.words for name, table in tables.items()}
            | maps.tensors
            | (maps.scenery if settings.observation != "laptop" else dict.fromkeys(_SCENERY, words(0)))
            | batch.tensors
            | {"cells": words(len(episodes) * cells_per_world(batch.slots_per_world)), "actions": self._actions}
            | {"observations": self._observations.view(-1)}
        )
        self.reset(dict(enumerate(episodes)))

    @property
    def has_actions(self) -> bool:
        """Or anybody whom the script drives."""
        return self._batch.has_actions

    @property
    def has_model(self) -> bool:
        """Whether a user's traffic model drives anybody."""
        return self._batch.has_model

    @property
    def nbytes(self) -> int:
        """Of all its tables, the maps' included."""
        return sum(tensor.nbytes for tensor in self._launch.tensors.values())

    def reset(self, episodes: Mapping[int, Episode]) -> None:
        """Start the given worlds afresh. In training, also refill the empty slots of the others."""
        if episodes:
            self.worlds.write(list(episodes), self._new_worlds(list(episodes.values())))
        for world, episode in episodes.items():
            self.episodes[world] = episode
        if self._training and self.has_actions:
            self._launch(restarting.restart_casts)
        self._launch(spawning.spawn)
        if self.has_flows and self._training:  # an episode may start only here, between segments
            self._launch(flows.admit, 0)
        self._launch(step.advance, 0)

    def has_room_for(self, scenario: CompiledScenario) -> bool:
        return self._batch.fits(scenario)

    def replace_scenarios(self, scenarios: Mapping[int, CompiledScenario]) -> None:
        """By their place in the list. Reset the worlds that play them before the next step."""
        for number, scenario in scenarios.items():
            self.scenarios[number] = scenario
            self._batch.put(number, scenario)
        self._launch = Launcher(self._launch.tensors | self._batch.tensors)

    def step(self, actions: Tensor | None = None, commands: np.ndarray | None = None) -> None:
        """Advance 0.1 s. `actions` has an integer for each of the policy's rows, and `commands` an acceleration and
        a steering for each external one. What is left out stays as it was.
        """
        if actions is not None:
            self._actions[: self.policy_rows].copy_(actions.view(self.policy_rows))
        if commands is not None:
            given = torch.as_tensor(commands, dtype=torch.float32)
            self.commands.columns.accel[: len(given)].copy_(given[:, 0])
            self.commands.columns.steering[: len(given)].copy_(given[:, 1])
        if self.has_actions:
            self._launch(firing.fire)
        if self._batch.has_scripted:
            self._launch(scripted.drive)
        if self.has_actions:
            self._launch(firing.move)
        if self.has_flows and not self._training:
            self._launch(flows.admit, 1)
        self._launch(step.advance, 1)

    def observe(self) -> Tensor:
        """(rows, features), which the next call overwrites. Rows that are not valid hold nothing of use."""
        self._launch(observe.observer(self.layout))
        return self._observations[: self.external_rows.stop]

    def planner_views(self) -> np.ndarray:
        """A `PlannerView` for each external row."""
        self._launch(observe_planner.observe)
        return self._views.read()

    def scale_penalties(self, share: float) -> None:
        self._config.columns.penalty_scale.fill_(share)

    def _new_worlds(self, episodes: list[Episode]) -> np.ndarray:
        worlds = self._batch.blank_worlds[[episode.scenario for episode in episodes]]
        worlds["unsettled"], worlds["clock"] = 1, [self._clock(episode) for episode in episodes]
        worlds["start_seed"] = [episode.start_seed % _SEEDS for episode in episodes]
        worlds["seed"] = [episode.seed % _SEEDS for episode in episodes]
        worlds["occlusion"] |= worlds["start_seed"] % _SHARE_STEPS < self._occlusion_share * _SHARE_STEPS
        focus = np.array([episode.focus for episode in episodes])
        worlds["focus"], worlds["focus_radius"] = focus[:, :2], focus[:, 2]
        return worlds

    def _clock(self, episode: Episode) -> int:
        scenario = self.scenarios[episode.scenario]
        if scenario.signal_time_s is not None:
            return round(scenario.signal_time_s / DT_S)
        seed = episode.start_seed if scenario.map.clock_shapes_start else episode.seed
        return identity_of("clock", seed) % (_TRAINING_CLOCK_STEPS if self._training else scenario.map.clock_steps)

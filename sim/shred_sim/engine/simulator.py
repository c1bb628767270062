"""Many worlds stepped together. All state is in torch tensors, which the kernels read and write in place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from shred_sim.engine import runtime
from shred_sim.engine.atlas import Atlas, stacked
from shred_sim.engine.kernels import paper_sight, scripted, sight, spawning, step
from shred_sim.engine.launch import launch
from shred_sim.engine.layout import (
    AGENT_COLUMNS,
    FAR,
    ROUTE_POINTS,
    SLOT_COLUMNS,
    Driver,
    Feedback,
    Route,
    Slot,
    Spot,
    Sweep,
    Target,
    Tuning,
    World,
)
from shred_sim.engine.observation import observation_shape, paper_scaling
from shred_sim.engine.prepare.stage import Stage
from shred_sim.engine.settings import Practice, SimSettings
from shred_sim.scene.model import DT_S, ROAD_USERS


@dataclass(frozen=True)
class Episode:
    """Everything that decides how a world plays out."""

    start_seed: int  # who is placed where, and their sizes
    seed: int  # their goals, ranges and actions
    stage: int = 0
    focus: tuple[float, float, float] = (0.0, 0.0, FAR)  # x, y and radius, in the chart's frame


class Simulator:
    """Worlds of slots. The slots that the policy drives are also rows: vehicles first, then pedestrians, then cyclists.

    With `practice`, episodes end and `restart` refills their slots. Without it nobody is removed,
    except at an exit of a spawned world.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        episodes: Sequence[Episode],
        settings: SimSettings,
        practice: Practice | None = None,
        atlas: Atlas | None = None,
    ) -> None:
        self.stages, self.settings = list(stages), settings
        self.device = runtime.start().device
        self.atlas = atlas or Atlas(list({id(stage.chart): stage.chart for stage in stages}.values()))
        self._chart_of = [self.atlas.charts.index(stage.chart) for stage in stages]
        self.world_count, self.slot_count = len(episodes), max(1, *(len(stage.slots) for stage in stages))
        self._upload_stages()
        rows, agents = self.row_spans[-1].stop, self.world_count * self.slot_count
        self.worlds = self._zeros(self.world_count, len(World) + 2 * self.slot_count + 4, dtype=torch.int32)
        self.agents = self._zeros(agents, AGENT_COLUMNS)
        self.feedback = self._zeros(max(rows, 1), len(Feedback))
        self.finished = self._zeros(agents, 2, dtype=torch.int32)
        self.routes = self._zeros(agents, ROUTE_POINTS, len(Route))
        self._sweep = self._zeros(self.world_count, self.slot_count, len(Sweep))
        self._no_actions = self._zeros(max(rows, 1), dtype=torch.int32)
        self.commands = self._zeros(agents, scripted.COMMAND_COLUMNS)  # for external agents
        self.tuning = self._tuning(practice)
        self._scaling = torch.from_numpy(paper_scaling(settings)).to(self.device)
        self._training = practice is not None
        self.restart(dict(enumerate(episodes)))

    @property
    def state(self) -> torch.Tensor:
        """(worlds, slots, columns), a view of the agent table; see `layout.Agent`."""
        return self.agents.view(self.world_count, self.slot_count, -1)

    def new_observation(self) -> torch.Tensor:
        return self._zeros(len(self.feedback), observation_shape(self.settings).width)

    def restart(self, episodes: dict[int, Episode]) -> None:
        """Start the given worlds afresh, and refill the empty slots of the others."""
        if episodes:
            rows = torch.tensor([self._world_row(episode) for episode in episodes.values()], dtype=torch.int32)
            self.worlds[list(episodes), : World.PRESENT] = rows.to(self.device)
        a = self.atlas
        launch(
            spawning.spawn,
            a.edges,
            a.tiles,
            a.index,
            a.field,
            self._slots,
            self._spots,
            self.tuning,
            self.worlds,
            self.agents,
            self.finished,
        )
        self._advance(self._no_actions, 0)

    def step(self, actions: torch.Tensor | None = None) -> None:
        """Advance 0.1 s. `actions` is int32, one for each row; the result is in `state` and `feedback`."""
        if actions is not None and (actions.shape != self._no_actions.shape or actions.device != self.agents.device):
            raise ValueError(f"expected {len(self._no_actions)} actions on {self.agents.device}")
        if self._has_scripted:
            a = self.atlas
            launch(
                scripted.drive,
                a.nodes,
                self._targets,
                self._guides,
                self._scripts,
                self.commands,
                self.worlds,
                self.agents,
                self.routes,
                self._sweep,
            )
        self._advance(self._no_actions if actions is None else actions, 1)

    def observe(self, out: torch.Tensor) -> torch.Tensor:
        """Write each present row's observation into `out`, which `new_observation` made."""
        if (
            out.shape != (len(self.feedback), observation_shape(self.settings).width)
            or out.device != self.agents.device
        ):
            raise ValueError("observe needs a tensor from new_observation")
        a = self.atlas
        if self.settings.observation == "laptop":
            launch(
                sight.observe,
                a.nodes,
                a.tiles,
                a.index,
                a.field,
                self.worlds,
                self.agents,
                self.routes,
                self._sweep,
                out,
            )
        else:
            tables = *a.scenery, self._scaling, a.tiles, a.index
            launch(paper_sight.observe, *tables, self.worlds, self.agents, self._sweep, out)
        return out

    def _advance(self, actions: torch.Tensor, moving: int) -> None:
        a = self.atlas
        self.feedback.zero_()
        launch(
            step.advance,
            *(a.nodes, a.edges, a.tiles, a.index, a.field, self._targets, self._guides, self.tuning, actions),
            *(self.worlds, self.agents, self.routes, self._sweep, self.feedback, moving),
        )

    def _zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def _world_row(self, episode: Episode) -> list[int]:
        stage = self.stages[episode.stage]
        chart = stage.chart
        clock = int(
            np.random.default_rng(episode.start_seed if chart.clock_shapes_start else episode.seed).integers(2**30)
        )
        clock = clock % (10_000 if self._training else chart.clock_steps)
        if stage.signal_time_s is not None:
            clock = round(stage.signal_time_s / DT_S)
        seeds = episode.start_seed % 2**30, episode.seed % 2**30
        return [
            0,
            episode.stage,
            *seeds,
            clock,
            *self.atlas.grids[self._chart_of[episode.stage]],
            *map(int, episode.focus),
        ]

    def _upload_stages(self) -> None:
        slots = np.zeros((len(self.stages), self.slot_count, SLOT_COLUMNS), np.float32)
        targets: list[np.ndarray] = []
        firsts = np.zeros(4, int)  # spots, targets, guides, scripts
        for k, stage in enumerate(self.stages):
            own = slots[k, : len(stage.slots)]
            own[:] = stage.slots
            own[:, [Slot.SPOTS, Slot.TARGETS, Slot.SCRIPT]] += firsts[[0, 1, 3]]
            own[:, Slot.NODES] = self.atlas.first_node[self._chart_of[k]]
            targets.append(stage.targets.copy())
            targets[-1][:, Target.GUIDE] += firsts[2]
            targets[-1][:, Target.THEN] += np.where(stage.targets[:, Target.THEN] >= 0, firsts[1], 0)
            firsts += len(stage.spots), len(stage.targets), len(stage.guides), len(stage.scripts)
        self.row_spans = self._assign_rows(slots)
        self._has_scripted = bool((slots[..., Slot.DRIVER] > Driver.STILL).any())
        self._slots = torch.from_numpy(slots).to(self.device)
        self._spots = stacked([stage.spots for stage in self.stages], len(Spot))
        self._targets = stacked(targets, len(Target))
        self._guides = _padded([guide for stage in self.stages for guide in stage.guides], (), np.int32).to(self.device)
        self._scripts = _padded([s for stage in self.stages for s in stage.scripts], (5,), np.float32).to(self.device)

    def _assign_rows(self, slots: np.ndarray) -> list[slice]:
        spans, first = [], 0
        slots[..., Slot.ROW] = -1
        for kind in ROAD_USERS:
            driven = (slots[..., Slot.TYPE] == kind) & (slots[..., Slot.DRIVER] == Driver.POLICY)
            stride = int(driven.sum(axis=1).max())
            slots[driven, Slot.ROW] = first + (driven.cumsum(axis=1) - 1)[driven]
            slots[driven, Slot.ROW_STRIDE] = stride
            spans.append(slice(first, first + stride * self.world_count))
            first = spans[-1].stop
        return spans

    def _tuning(self, practice: Practice | None) -> torch.Tensor:
        values = {
            Tuning.PENALTY_SCALE: 1.0,
            Tuning.REVERSE_MPS: self.settings.reverse_mps,
            Tuning.GOAL_MAX_SPEED: self.settings.goal_max_speed_mps,
            Tuning.SHAPING: self.settings.shaping,
            Tuning.HOMOGENEOUS_DYNAMICS: self.settings.homogeneous_dynamics,
            Tuning.LEAVE_AT_EXIT: not (practice or self.stages[0].from_log),
            Tuning.EPISODE_STEPS: FAR,
        }
        if practice:
            values[Tuning.TRAINING] = 1.0
            values |= {
                column: getattr(practice, column.name.lower()) for column in list(Tuning)[Tuning.EPISODE_STEPS :]
            }
        return torch.tensor([float(values.get(column, 0.0)) for column in Tuning], device=self.device)


def _padded(tables: list[np.ndarray], item_shape: tuple[int, ...], dtype: type) -> torch.Tensor:
    """Tables of unequal length as one array, each continued with its last item."""
    joined: np.ndarray = np.zeros((max(len(tables), 1), max(map(len, tables), default=1), *item_shape), dtype)
    for k, table in enumerate(tables):
        joined[k, : len(table)], joined[k, len(table) :] = table, table[-1]
    return torch.from_numpy(joined)

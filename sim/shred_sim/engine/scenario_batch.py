"""Compiled scenarios joined into one set of tables on the simulator's device."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from shred_sim.engine.action_tables import ActionRow
from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.device_tables import Shelf
from shred_sim.engine.map_batch import MapBatch
from shred_sim.engine.scenario_tables import RULED, Driver, Entry, ScriptStep, Slot, SpawnPose, Target
from shred_sim.engine.state import World
from shred_sim.scene.model import ROAD_USERS

# By the name that they have in kernels and in a compiled scenario. None stands for plain integers.
_RECORDS = {
    "poses": SpawnPose,
    "targets": Target,
    "scripts": ScriptStep,
    "entries": Entry,
    "costs": None,
    "authored_actions": ActionRow,
}


class ScenarioBatch:
    """Every world has as many slots as the largest scenario needs.

    Agents that are driven from outside the kernels also have a row: the policy's vehicles, pedestrians and cyclists,
    and then the external agents. Within each of those four spans, rows run world by world.
    """

    def __init__(self, scenarios: Sequence[CompiledScenario], maps: MapBatch, world_count: int) -> None:
        self.slots_per_world = max(1, *(len(scenario.slots) for scenario in scenarios))
        self.entries_per_world = max(len(scenario.entries) for scenario in scenarios)
        self.blank_worlds = World.zeros(len(scenarios))  # with what follows from the scenario filled in
        self.has_scripted, self.has_actions, self._maps = False, False, maps
        self.has_model = any(_has_model(scenario) for scenario in scenarios)
        self._strides = np.max([_with_rows(scenario.slots).sum(axis=1) for scenario in scenarios], axis=0)
        ends = (world_count * np.cumsum(self._strides)).tolist()
        self._spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        *self.row_spans, self.external_rows = self._spans
        self._shelves = {
            name: Shelf(record, [len(getattr(scenario, name)) for scenario in scenarios])
            for name, record in _RECORDS.items()
        } | {"slots": Shelf(Slot, [self.slots_per_world] * len(scenarios))}
        for number, scenario in enumerate(scenarios):
            self.put(number, scenario)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: shelf.words for name, shelf in self._shelves.items()}

    def fits(self, scenario: CompiledScenario) -> bool:
        """Whether it can take another's place."""
        has_room = len(scenario.slots) <= self.slots_per_world and len(scenario.entries) <= self.entries_per_world
        has_rows = (_with_rows(scenario.slots).sum(axis=1) <= self._strides).all()
        has_commands = self.has_model or not _has_model(scenario)
        return bool(has_room and has_rows and has_commands and scenario.map in self._maps.maps)

    def put(self, number: int, scenario: CompiledScenario) -> None:
        """The others' rows stay where they are, but `tensors` may be new ones."""
        tables = {name: getattr(scenario, name) for name in _RECORDS} | {"slots": Slot.zeros(self.slots_per_world)}
        first = {name: self._shelves[name].room_for(number, len(rows)) for name, rows in tables.items()}
        slots = tables["slots"][: len(scenario.slots)]
        slots[:], targets, entries = scenario.slots, scenario.targets.copy(), scenario.entries.copy()
        entries["pose"] += first["poses"]
        targets["costs"] += first["costs"]
        targets["then"][targets["then"] >= 0] += first["targets"]
        slots["first_pose"] += first["poses"]
        slots["first_target"] += first["targets"]
        slots["first_script_step"] += first["scripts"]
        slots["first_action"] += first["authored_actions"]
        actions = scenario.authored_actions.copy()
        actions["first_target"] += first["targets"]
        actions["first_point"] += first["scripts"]
        actions["when"]["first_corner"] += first["scripts"]
        self._assign_rows(tables["slots"])
        for name, rows in (tables | {"targets": targets, "entries": entries, "authored_actions": actions}).items():
            self._shelves[name].put(number, rows)
        self.has_scripted |= bool((slots["drivers"] & RULED).any())
        self.has_actions |= bool(len(actions) or (slots["driver"] == Driver.SCRIPT).any())
        world, maps = self.blank_worlds[number], self._maps
        world["first_slot"], world["side"] = first["slots"], scenario.map.frame.side
        world["first_entry"], world["entry_count"] = first["entries"], len(entries)
        world["occlusion"] = scenario.occlusion
        of_map = maps.maps.index(scenario.map)
        world["first_node"], world["first_square"] = maps.first_node[of_map], maps.first_square[of_map]
        world["rows"], world["columns"] = scenario.map.tiles.grid.shape

    def _assign_rows(self, slots: np.ndarray) -> None:
        slots["row"] = -1
        for chosen, span, stride in zip(_with_rows(slots), self._spans, self._strides, strict=True):
            slots["row"][chosen], slots["row_stride"][chosen] = span.start + np.arange(chosen.sum()), stride


def _has_model(scenario: CompiledScenario) -> bool:
    return bool((scenario.slots["drivers"] & (1 << Driver.MODEL)).any())


def _with_rows(slots: np.ndarray) -> np.ndarray:
    """(4, slots): which have a row in each span."""
    of_policy, external = (slots["drivers"] & (1 << driver) > 0 for driver in (Driver.POLICY, Driver.EXTERNAL))
    return np.array([*(of_policy & (slots["type"] == kind) for kind in ROAD_USERS), external])

"""Compiled scenarios joined into one set of tables on the simulator's device."""

from collections.abc import Sequence

import numpy as np

from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.device_tables import integers, words_of
from shred_sim.engine.map_batch import MapBatch
from shred_sim.engine.scenario_tables import Driver, Entry, ScriptStep, Slot, SpawnPose, Target
from shred_sim.engine.state import World
from shred_sim.engine.tables import Rows
from shred_sim.scene.model import ROAD_USERS


class ScenarioBatch:
    """Every world has as many slots as the largest scenario needs.

    Agents that are driven from outside the kernels also have a row: the policy's vehicles, pedestrians and cyclists,
    and then the external agents. Within each of those four spans, rows run world by world.
    """

    def __init__(self, scenarios: Sequence[CompiledScenario], maps: MapBatch, world_count: int) -> None:
        self.slots_per_world = max(1, *(len(scenario.slots) for scenario in scenarios))
        self.entries_per_world = max(len(scenario.entries) for scenario in scenarios)
        self.blank_worlds = World.zeros(len(scenarios))  # with what follows from the scenario filled in
        slots = Slot.zeros((len(scenarios), self.slots_per_world))
        poses, targets, scripts, entries = (Rows(record.zeros(0)) for record in (SpawnPose, Target, ScriptStep, Entry))
        costs = Rows(np.zeros(0, np.int32))
        for k, (scenario, world) in enumerate(zip(scenarios, self.blank_worlds, strict=True)):
            own_slots, own_targets = slots[k, : len(scenario.slots)], scenario.targets.copy()
            own_slots[:], own_entries = scenario.slots, scenario.entries.copy()
            own_entries["pose"] += poses.count
            own_targets["costs"] += costs.add(scenario.costs)
            own_targets["then"][own_targets["then"] >= 0] += targets.count
            own_slots["first_pose"] += poses.add(scenario.poses)
            own_slots["first_target"] += targets.add(own_targets)
            own_slots["first_script_step"] += scripts.add(scenario.scripts)
            world["first_slot"], world["side"] = k * self.slots_per_world, scenario.map.frame.side
            world["first_entry"], world["entry_count"] = entries.add(own_entries), len(own_entries)
            world["occlusion"] = scenario.occlusion
            number = maps.maps.index(scenario.map)
            world["first_node"], world["first_square"] = maps.first_node[number], maps.first_square[number]
            world["rows"], world["columns"] = scenario.map.tiles.grid.shape
        *self.row_spans, self.external_rows = _assign_rows(slots, world_count)
        self.has_scripted = bool((~np.isin(slots["driver"], (Driver.POLICY, Driver.STILL))).any())
        self.tensors = {
            "slots": words_of(Slot, slots),
            "poses": words_of(SpawnPose, poses.joined()),
            "targets": words_of(Target, targets.joined()),
            "scripts": words_of(ScriptStep, scripts.joined()),
            "entries": words_of(Entry, entries.joined()),
            "costs": integers(costs.joined()),
        }


def _assign_rows(slots: np.ndarray, world_count: int) -> list[slice]:
    of_policy = [(slots["type"] == kind) & (slots["driver"] == Driver.POLICY) for kind in ROAD_USERS]
    spans, first = [], 0
    slots["row"] = -1
    for chosen in (*of_policy, slots["driver"] == Driver.EXTERNAL):
        stride = int(chosen.sum(axis=1).max())
        slots["row"][chosen], slots["row_stride"][chosen] = first + (chosen.cumsum(axis=1) - 1)[chosen], stride
        spans.append(slice(first, first + stride * world_count))
        first = spans[-1].stop
    return spans

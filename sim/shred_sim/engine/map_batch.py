"""Compiled maps joined into one set of tables on the simulator's device, with their distance fields baked."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from shred_sim import progress
from shred_sim.engine import runtime
from shred_sim.engine.compile import graph
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.scenery import build_scenery
from shred_sim.engine.device_tables import integers, words_of
from shred_sim.engine.kernels.terrain import bake
from shred_sim.engine.map_tables import TILE_CELLS, TILE_LISTS, Conflict, Control, Edge, Node, RoadItem, Tile
from shred_sim.engine.tables import Rows


class MapBatch:
    """Read-only, so any number of environments can share one."""

    def __init__(self, maps: Sequence[CompiledMap]) -> None:
        large = any(progress.is_large(each.road) for each in maps)
        progress.report(progress.Stage.SURFACE, large)
        self.maps = list(maps)
        self.first_node: list[int] = []
        self.first_square: list[int] = []
        self._first_control: list[int] = []
        records = Node, Edge, Tile, Control, Conflict
        nodes, edges, tiles, controls, conflicts = (Rows(np.zeros(0, record.dtype_of(32))) for record in records)
        index = Rows(np.zeros(0, np.int32))
        for each in maps:
            self._first_control.append(controls.add(_control_table(each, index)))
            own = each.nodes.astype(Node.dtype_of(32))
            graph.renumber(own, nodes.count)
            own["control"][own["control"] >= 0] += self._first_control[-1]
            own_conflicts = each.conflicts.copy()
            for rows, column in ((own, "first_conflict"), (own, "end_conflict"), (own_conflicts, "twin")):
                rows[column] += conflicts.count
            conflicts.add(own_conflicts)
            self.first_node.append(nodes.add(own))
            first_edge, squares, table = edges.add(_edge_table(each)), each.tiles.grid.ravel(), each.tiles.table.copy()
            self.first_square.append(index.add(np.where(squares >= 0, squares + tiles.count, squares)))
            first_listed = index.add(
                each.tiles.lists + np.where(each.tiles.lists_nodes, self.first_node[-1], first_edge)
            )
            for name in TILE_LISTS:
                table[name] += first_listed
            tiles.add(table)
        crosswalks = np.unpackbits(np.concatenate([m.tiles.crosswalk for m in maps]), axis=-1, count=TILE_CELLS + 1)
        self.tensors = {
            "nodes": words_of(Node, nodes.joined()),
            "edges": words_of(Edge, edges.joined()),
            "tiles": words_of(Tile, tiles.joined()),
            "controls": words_of(Control, controls.joined()),
            "conflicts": words_of(Conflict, conflicts.joined()),
            "index": integers(index.joined()),
            "field": torch.from_numpy(crosswalks).to(runtime.start().device, torch.int16),
        }
        bake(*(self.tensors[name] for name in ("edges", "tiles", "index", "field")))
        progress.report(progress.Stage.KERNELS, large)

    @cached_property
    def scenery(self) -> dict[str, Tensor]:
        """For the paper's observation: road items, and the nearest ones to each quarter of each tile."""
        items, nearest = Rows(RoadItem.zeros(0)), []
        for each, first_control in zip(self.maps, self._first_control, strict=True):
            table, lists = build_scenery(each)
            table["control"] += first_control
            nearest.append(np.where(lists >= 0, lists + items.add(table), -1))
        return {"road_items": words_of(RoadItem, items.joined()), "nearest_items": integers(np.vstack(nearest))}


def _control_table(compiled_map: CompiledMap, index: Rows) -> np.ndarray:
    table = Control.zeros(len(compiled_map.controls))
    places: dict[int, int] = {}  # many signals share one array of states
    for name in ("opening", "cycle"):
        states = [getattr(schedule, name) for schedule in compiled_map.controls]
        places |= {key: index.add(steps) for key, steps in {id(steps): steps for steps in states}.items()}
        table[name], table[f"{name}_steps"] = [places[id(steps)] for steps in states], [len(steps) for steps in states]
    table["on_the_clock"] = [not schedule.fixed for schedule in compiled_map.controls]
    return table


def _edge_table(compiled_map: CompiledMap) -> np.ndarray:
    edges, table = compiled_map.edges, Edge.zeros(len(compiled_map.edges))
    table["start"], table["z"], table["along"] = (
        edges.start[:, :2],
        edges.middle[:, 2],
        (edges.end - edges.start)[:, :2],
    )
    table["inverse_length_squared"] = 1 / np.maximum((table["along"] ** 2).sum(axis=1), 1e-12)
    table["start_normal"], table["end_normal"] = edges.start_normal, edges.end_normal
    return table

"""Charts joined into one set of tensors on the simulator's device, with their distance fields baked."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from shred_sim.engine import runtime
from shred_sim.engine.kernels.terrain import bake
from shred_sim.engine.layout import TILE_CELLS, Control, Edge, Node, Tile
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.graph import LINKS
from shred_sim.engine.prepare.scenery import build_scenery
from shred_sim.errors import InputError

_EXACT_IN_FLOAT32 = 2**24


def stacked(tables: Sequence[np.ndarray], columns: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Tables joined on the device, with a spare last row: Taichi cannot take an empty array."""
    joined = np.concatenate([*tables, np.zeros((1, columns), np.int8)])
    return torch.from_numpy(joined).to(runtime.start().device, dtype).contiguous()


class Atlas:
    """Read-only, so any number of simulators can share one."""

    def __init__(self, charts: Sequence[Chart]) -> None:
        self.charts = list(charts)
        self.first_node = np.cumsum([0, *(len(chart.nodes) for chart in charts)])
        if self.first_node[-1] >= _EXACT_IN_FLOAT32:
            raise InputError("the maps together have too many lanes for one simulator; use fewer at a time")
        self._index: list[np.ndarray] = []
        self._used = 0
        self.control_places = [self._add_controls(chart) for chart in charts]
        first_edge = np.cumsum([0, *(len(chart.edges) for chart in charts)])
        first_tile = np.cumsum([0, *(len(chart.tiles.table) for chart in charts)])
        self.grids, tiles = [], []
        for k, chart in enumerate(charts):
            grid, table = chart.tiles.grid, chart.tiles.table.copy()
            self.grids.append((self._add(np.where(grid >= 0, grid + first_tile[k], grid)), *grid.shape[::-1]))
            lists = chart.tiles.lists + np.where(chart.tiles.lists_nodes, self.first_node[k], first_edge[k])
            table[:, Tile.EDGES :] += self._add(lists)
            tiles.append(table)
        device = runtime.start().device
        self.nodes = stacked([self._nodes(k) for k in range(len(charts))], len(Node))
        self.edges = stacked([_edge_table(chart) for chart in charts], len(Edge))
        self.tiles = stacked(tiles, len(Tile), torch.int32)[:-1]
        self.index = torch.from_numpy(np.concatenate(self._index)).to(device)
        self._index.clear()
        packed = np.concatenate([chart.tiles.crosswalk for chart in charts])
        self.field = torch.from_numpy(np.unpackbits(packed, axis=-1, count=TILE_CELLS + 1)).to(device, torch.int16)
        bake(self.edges, self.tiles, self.index, self.field)

    @cached_property
    def scenery(self) -> tuple[torch.Tensor, torch.Tensor]:
        """For the paper's observation: road items, and the nearest ones to each quarter of each tile."""
        items, nearest, first = [], [], 0
        for chart, controls in zip(self.charts, self.control_places, strict=True):
            table, lists = build_scenery(chart, controls)
            items.append(table)
            nearest.append(np.where(lists >= 0, lists + first, -1))
            first += len(table)
        return stacked(items, items[0].shape[1]), stacked(nearest, nearest[0].shape[1], torch.int32)

    def _add(self, values: np.ndarray) -> int:
        self._index.append(values.astype(np.int32).ravel())
        self._used += values.size
        return self._used - values.size

    def _add_controls(self, chart: Chart) -> np.ndarray:
        records = [(self._add(c.opening), len(c.opening), self._add(c.cycle), len(c.cycle)) for c in chart.controls]
        return np.asarray(self._add(np.array(records)) + len(Control) * np.arange(len(records)))

    def _nodes(self, k: int) -> np.ndarray:
        nodes = self.charts[k].nodes.astype(np.float32)
        nodes[:, LINKS] += np.where(nodes[:, LINKS] >= 0, self.first_node[k], 0)
        control = nodes[:, Node.CONTROL].astype(int)
        nodes[:, Node.CONTROL] = np.where(control >= 0, self.control_places[k][control], -1)
        return nodes


def _edge_table(chart: Chart) -> np.ndarray:
    edges = chart.edges
    along = (edges.end - edges.start)[:, :2]
    inverse = 1 / np.maximum((along**2).sum(axis=1), 1e-12)
    return np.column_stack(
        [edges.start[:, :2], edges.middle[:, 2], along, inverse, edges.start_normal, edges.end_normal]
    )

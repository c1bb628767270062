"""The spatial index: 16 m squares near the roads, one row a road level, listing the edges and nodes around them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim.engine.compile.graph import flagged, xyz
from shred_sim.engine.map_tables import (
    CELL_M,
    FIELD_RANGE_M,
    OFF_ROAD_TILE,
    ON_ROAD_TILE,
    TILE_CELLS,
    TILE_LISTS,
    TILE_M,
    NodeFlag,
    Tile,
)
from shred_sim.scene.edges import LEVEL_M, RoadEdges, level_cost

_HALF_DIAGONAL_M = TILE_M / np.sqrt(2)
_LOCATE_M = 10.0  # how far from a node an agent can be and still find it
_NO_CEILING_CM = 2**30


@dataclass(frozen=True, eq=False)
class Tiles:
    grid: np.ndarray  # (rows, columns): the square's lowest tile, or OFF_ROAD_TILE or ON_ROAD_TILE
    table: np.ndarray  # of `Tile`
    lists: np.ndarray  # edge and node numbers, which the table's spans point into
    lists_nodes: np.ndarray  # which entries of `lists` are nodes
    crosswalk: np.ndarray  # (tiles, 33, 5): bit-packed cells


def build_tiles(size_m: np.ndarray, nodes: np.ndarray, edges: RoadEdges, crosswalks: shapely.Geometry) -> Tiles:
    columns, rows = np.ceil(size_m / TILE_M).astype(int)
    points = np.concatenate([xyz(nodes), edges.middle])
    squares = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1).reshape(-1, 2)
    centres = (squares + 0.5) * TILE_M
    everything = cKDTree(points[:, :2])
    gap = everything.query(centres, p=np.inf, distance_upper_bound=4 * TILE_M)[0]
    used = gap < TILE_M / 2 + FIELD_RANGE_M
    grid = np.full(len(squares), OFF_ROAD_TILE if len(edges) else ON_ROAD_TILE)
    open_ground = np.flatnonzero(~used & np.isfinite(gap))
    heights = points[everything.query(centres[open_ground])[1], 2]
    grid[open_ground[edges.distance(np.column_stack([centres[open_ground], heights])) < 0]] = ON_ROAD_TILE

    walking = flagged(nodes, NodeFlag.WALK)
    is_line = (nodes["control"] >= 0) | flagged(nodes, NodeFlag.EXIT)
    node_tree = cKDTree(nodes["xy"])
    table: list[tuple[int, ...]] = []
    lists, kinds, count = [], [], 0
    for k in np.flatnonzero(used):
        grid[k] = len(table)
        around = points[everything.query_ball_point(centres[k], max(TILE_M / 2 + 4.0, gap[k] + 2.0), p=np.inf), 2]
        near = np.array(node_tree.query_ball_point(centres[k], _HALF_DIAGONAL_M + _LOCATE_M, return_sorted=True), int)
        for height, ceiling in _levels(around):
            parts = [*_edges_near(edges, centres[k], height), near[~walking[near]], near[walking[near]]]
            parts.append(near[is_line[near]])
            ends = count + np.cumsum([len(part) for part in parts])
            table.append((ceiling, round(height * 100), *squares[k], count, *ends))
            lists += parts
            kinds += [np.full(len(part), n >= 2) for n, part in enumerate(parts)]
            count = ends[-1]
    tiles = Tile.zeros(len(table))
    for name, column in zip(
        ("ceiling_cm", "height_cm", "column", "row", *TILE_LISTS), np.transpose(table), strict=True
    ):
        tiles[name] = column
    return Tiles(
        grid.reshape(rows, columns), tiles, np.concatenate(lists), np.concatenate(kinds), _paint(tiles, crosswalks)
    )


def _levels(heights: np.ndarray) -> list[tuple[float, int]]:
    """Each level's height in m and its ceiling in cm."""
    heights = np.sort(heights)
    groups = np.split(heights, np.flatnonzero(np.diff(heights) > LEVEL_M) + 1)
    ceilings = [round(50 * (low[-1] + high[0])) for low, high in pairwise(groups)]
    return [((g[0] + g[-1]) / 2, ceiling) for g, ceiling in zip(groups, [*ceilings, _NO_CEILING_CM], strict=True)]


def _edges_near(edges: RoadEdges, centre: np.ndarray, height: float) -> tuple[np.ndarray, np.ndarray]:
    """The edges that touch a square, and the others that can be the nearest to some point of it."""
    if not len(edges):
        return np.zeros(0, int), np.zeros(0, int)
    radius = edges.tree.query(centre)[0] + 2 * _HALF_DIAGONAL_M + 2.0
    near = np.array(edges.tree.query_ball_point(centre, radius, return_sorted=True))
    offset = np.abs(edges.middle[near, :2] - centre)
    cost = level_cost(edges.middle[near, 2] - height)
    outside = np.linalg.norm(np.maximum(offset - TILE_M / 2, 0), axis=1) + cost
    furthest = (np.linalg.norm(offset + TILE_M / 2, axis=1) + cost).min()
    return near[outside < 3.0], near[(outside >= 3.0) & (outside < furthest + 2.0)]


def _paint(tiles: np.ndarray, crosswalks: shapely.Geometry) -> np.ndarray:
    cells = np.zeros((len(tiles), TILE_CELLS + 1, TILE_CELLS + 1), bool)
    x, y = tiles["column"] * TILE_M, tiles["row"] * TILE_M
    across, up = np.meshgrid(*[np.arange(TILE_CELLS + 1) * CELL_M] * 2)
    for k in np.flatnonzero(shapely.intersects(crosswalks, shapely.box(x, y, x + TILE_M, y + TILE_M))):
        cells[k] = shapely.intersects_xy(crosswalks, x[k] + across, y[k] + up)
    return np.packbits(cells, axis=-1)

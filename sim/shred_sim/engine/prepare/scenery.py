"""Road segments and stop lines for the paper's observation, with the nearest ones listed for every 8 m square."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim.engine.layout import ROAD_SEGMENTS, ROAD_SIGNALS, TILE_M, Item, Node, Tile
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.graph import FORWARD, XYZ
from shred_sim.scene.geometry import unit

LANE, MARKING, EDGE, CROSSWALK = 0.25, 0.5, 0.75, 1.0
SIGNAL_RANGE_M = 100.0
_LANE_WIDTH_M, _LINE_WIDTH_M = 3.5, 0.1
_MARKING_HANDICAP_M = 20.0  # lanes and edges fill the slots first


def build_scenery(chart: Chart, control_places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The items (see `layout.Item`), and for each quarter tile its segments, then its stop lines, padded with -1."""
    road = chart.road
    lines = [(lane.points, LANE) for lane in road.lanes] + [(edge, EDGE) for edge in road.road_edges]
    lines += [(line.points, MARKING) for line in road.markings]
    lines += [(np.concatenate([ring, ring[:1]]), CROSSWALK) for ring in road.crosswalks]
    segments = np.concatenate([_segments(points, kind) for points, kind in lines if len(points) > 1])
    nodes = chart.nodes[chart.nodes[:, Node.CONTROL] >= 0]
    places = control_places[nodes[:, Node.CONTROL].astype(int)]
    stops = np.column_stack(
        [nodes[:, XYZ], nodes[:, FORWARD], nodes[:, Node.CONTROL] > 0, np.zeros(len(nodes)), places]
    )
    tiles = np.repeat(chart.tiles.table, 4, axis=0)
    quarter = np.tile([(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)], (len(chart.tiles.table), 1))
    centres = np.column_stack([(tiles[:, [Tile.COLUMN, Tile.ROW]] + quarter) * TILE_M, np.zeros(len(tiles))])
    handicap = np.where(segments[:, Item.KIND] == MARKING, _MARKING_HANDICAP_M, 0.0)
    near = cKDTree(np.column_stack([segments[:, :2], handicap])).query(centres, k=ROAD_SEGMENTS)[1]
    lit = cKDTree(stops[:, :2]).query(centres[:, :2], k=ROAD_SIGNALS, distance_upper_bound=SIGNAL_RANGE_M)[1]
    near.sort(axis=1)  # the encoder ignores order, and memory is read faster in sequence
    lists = np.where(near < len(segments), near, -1), np.where(lit < len(stops), lit + len(segments), -1)
    return np.concatenate([segments, stops]), np.concatenate(lists, axis=1)


def _segments(points: np.ndarray, kind: float) -> np.ndarray:
    xy = shapely.get_coordinates(shapely.LineString(points[:, :2]).simplify(0.2).segmentize(15.0))
    along = np.diff(xy, axis=0)
    table = np.zeros((len(along), len(Item)))
    table[:, :2], table[:, Item.COS : Item.SIN + 1] = (xy[:-1] + xy[1:]) / 2, unit(along)
    table[:, Item.KIND], table[:, Item.LENGTH] = kind, np.linalg.norm(along, axis=1)
    table[:, Item.WIDTH] = _LANE_WIDTH_M if kind == LANE else _LINE_WIDTH_M
    return table

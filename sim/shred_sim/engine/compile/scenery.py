"""Road segments and stop lines for the paper's observation, with the nearest ones listed for every 8 m square."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim.engine.compile.compiled_map import STOP_SIGNS, CompiledMap
from shred_sim.engine.map_tables import CROSSWALK, EDGE, LANE, MARKING, ROAD_SEGMENTS, ROAD_SIGNALS, TILE_M, RoadItem
from shred_sim.scene.geometry import unit, with_height

SIGNAL_RANGE_M = 100.0
_LANE_WIDTH_M, _LINE_WIDTH_M = 3.5, 0.1
_MARKING_HANDICAP_M = 20.0  # lanes and edges fill the slots first
_QUARTERS = np.array([(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)])


def build_scenery(compiled_map: CompiledMap) -> tuple[np.ndarray, np.ndarray]:
    """The `RoadItem`s, and for each quarter tile its segments, then its stop lines, padded with -1."""
    road = compiled_map.road
    lines = [(lane.points, LANE) for lane in road.lanes] + [(edge, EDGE) for edge in road.road_edges]
    lines += [(line.points, MARKING) for line in road.markings]
    lines += [(np.concatenate([ring, ring[:1]]), CROSSWALK) for ring in road.crosswalks]
    segments = np.concatenate([_segments(points, kind) for points, kind in lines if len(points) > 1])
    nodes = compiled_map.nodes[(compiled_map.nodes["control"] >= 0) & ~compiled_map.walking]
    stops = RoadItem.zeros(len(nodes))
    for name in ("xy", "z", "forward", "control"):
        stops[name] = nodes[name]
    stops["kind"] = nodes["control"] != STOP_SIGNS
    squares = np.column_stack([compiled_map.tiles.table["column"], compiled_map.tiles.table["row"]])
    centres = ((squares[:, None] + _QUARTERS) * TILE_M).reshape(-1, 2)
    handicap = np.where(segments["kind"] == MARKING, _MARKING_HANDICAP_M, 0.0)
    near = cKDTree(np.column_stack([segments["xy"], handicap])).query(with_height(centres), k=ROAD_SEGMENTS)[1]
    lit = cKDTree(stops["xy"]).query(centres, k=ROAD_SIGNALS, distance_upper_bound=SIGNAL_RANGE_M)[1]
    near.sort(axis=1)  # the encoder ignores order, and memory is read faster in sequence
    lists = np.where(near < len(segments), near, -1), np.where(lit < len(stops), lit + len(segments), -1)
    return np.concatenate([segments, stops]), np.concatenate(lists, axis=1)


def _segments(points: np.ndarray, kind: float) -> np.ndarray:
    xy = shapely.get_coordinates(shapely.LineString(points[:, :2]).simplify(0.2).segmentize(15.0))
    along = np.diff(xy, axis=0)
    table = RoadItem.zeros(len(along))
    table["xy"], table["forward"], table["kind"] = (xy[:-1] + xy[1:]) / 2, unit(along), kind
    table["size"][:, 0] = lengths_m = np.linalg.norm(along, axis=1)
    if points.shape[1] > 2:
        points_m = np.append(0.0, np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1).cumsum())
        table["z"] = np.interp(lengths_m.cumsum() - lengths_m / 2, points_m, points[:, 2])
    table["size"][:, 1] = _LANE_WIDTH_M if kind == LANE else _LINE_WIDTH_M
    return table

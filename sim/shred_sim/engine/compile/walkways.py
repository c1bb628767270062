"""The pedestrians' graph: lines beside the road edges, joined by crosswalks. A node is one direction of one link."""

from itertools import pairwise

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim.engine.compile import graph
from shred_sim.engine.compile.graph import xyz
from shred_sim.engine.map_tables import NODE_SPACING_M, Node, NodeFlag
from shred_sim.scene.edges import LEVEL_M, RoadEdges
from shred_sim.scene.geometry import dot, resample, runs_of, unit, with_height
from shred_sim.scene.model import RoadMap

KERB_OFFSET_M = 1.6
_MIN_OFFSET_M = 1.1  # narrower islands are not walked along
_JOIN_M = 4.5
_CROSSWALK_JOIN_M = 7.0


class _Network:
    def __init__(self) -> None:
        self.points: list[np.ndarray] = []
        self.line: list[int] = []
        self.links: dict[tuple[int, int], bool] = {}  # True on a crossing
        self.ends: list[int] = []

    def add_line(self, points: np.ndarray, crossing: bool) -> tuple[int, int]:
        first = len(self.points)
        self.points += list(points)
        self.line += [first] * len(points)
        for a, b in pairwise(range(first, len(self.points))):
            self.link(a, b, crossing)
        return first, len(self.points) - 1

    def link(self, a: int, b: int, crossing: bool) -> None:
        self.links[a, b] = self.links[b, a] = crossing


def walk_nodes(road: RoadMap, edges: RoadEdges, lanes: np.ndarray) -> np.ndarray:
    network = _Network()
    ends = [end for line in _kerb_lines(road, edges, lanes) for end in network.add_line(line, False)]
    _join_ends(network, ends, edges)
    _add_crossings(network, road, edges, lanes)
    return _direct(network)


def _kerb_lines(road: RoadMap, edges: RoadEdges, lanes: np.ndarray) -> list[np.ndarray]:
    if not len(edges):
        return []
    merged = shapely.line_merge(
        shapely.MultiLineString([e[:, :2] for e in road.road_edges if len(e) > 1]), directed=True
    )
    curves = []
    for edge in shapely.get_parts(merged):
        beside = shapely.get_parts(shapely.line_merge(edge.simplify(0.05).offset_curve(-KERB_OFFSET_M)))
        curves += [resample(shapely.get_coordinates(part), NODE_SPACING_M) for part in beside if part.length > 3]
    lines = [with_height(xy, edges.middle[edges.tree.query(xy)[1], 2]) for xy in curves]
    lane_tree = cKDTree(xyz(lanes))
    pavement = shapely.union_all(shapely.make_valid(np.array(road.pavements, object))).buffer(0.5)
    shapely.prepare(pavement)
    safe, town, paved = [], [], []
    for line in lines:
        distance, loose = edges.probe(line)
        gap, lane = lane_tree.query(line)
        safe.append((distance > _MIN_OFFSET_M) & ~loose & (gap > 2.2))
        town.append(safe[-1] & ~graph.flagged(lanes[lane], NodeFlag.FREEWAY))
        paved.append(safe[-1] & shapely.contains_xy(pavement, line[:, :2]))
    for masks in (paved, town, safe):
        kept = [line[run] for line, mask in zip(lines, masks, strict=True) for run in runs_of(mask)]
        if kept := [line for line in kept if len(line) > 2]:
            return [line[:-1] if np.allclose(line[0], line[-1]) else line for line in kept]
    return []


def _join_ends(network: _Network, ends: list[int], edges: RoadEdges) -> None:
    """Close rings, and bridge small gaps that stay off the road."""
    if not ends:
        return
    points = np.array(network.points)
    tree = cKDTree(points)
    joined: set[int] = set()
    for end in ends:
        near = [k for k in tree.query_ball_point(points[end], _JOIN_M) if _apart(network, end, k)]
        near = [k for k, d in zip(near, edges.distance((points[near] + points[end]) / 2), strict=True) if d > 0.3]
        if near and end not in joined:
            other = min(near, key=lambda k: float(np.linalg.norm(points[k] - points[end])) - 2.0 * (k in ends))
            network.link(end, other, False)
            joined |= {end, other}


def _apart(network: _Network, a: int, b: int) -> bool:
    return network.line[a] != network.line[b] or abs(a - b) > 3


def _add_crossings(network: _Network, road: RoadMap, edges: RoadEdges, lanes: np.ndarray) -> None:
    kerb_points = len(network.points)
    axes = [_trim(axis, edges) for ring in road.crosswalks if (axis := _crossing_axis(ring, lanes)) is not None]
    ends = [end for axis in axes for end in network.add_line(resample(axis, NODE_SPACING_M), True)]
    points = np.array(network.points)
    for end in ends:
        for options in (
            np.arange(kerb_points),
            np.array([k for k in ends if network.line[k] != network.line[end]], int),
        ):
            gaps = np.linalg.norm(points[options] - points[end], axis=1)
            if gaps.min(initial=np.inf) < _CROSSWALK_JOIN_M:
                network.link(end, int(options[gaps.argmin()]), True)
                break


def _trim(axis: np.ndarray, edges: RoadEdges) -> np.ndarray:
    """Mapped crosswalks often overshoot the kerb, and a route would double back there."""
    points = resample(axis, 0.5)
    on_road = np.flatnonzero(edges.distance(points) < 0.0)
    return points[on_road[[0, -1]]] if len(on_road) > 2 else axis


def _crossing_axis(ring: np.ndarray, lanes: np.ndarray) -> np.ndarray | None:
    """The line along which a crosswalk is walked: its long axis, or across the lanes if it is nearly square."""
    area = shapely.MultiPoint(ring[:, :2]).convex_hull
    if area.area < 1.0:
        return None
    corners = np.array(area.minimum_rotated_rectangle.exterior.coords)[:4]
    sides = sorted((corners[1] - corners[0], corners[2] - corners[1]), key=lambda side: -float(np.linalg.norm(side)))
    through = lanes[shapely.contains_xy(area.buffer(1.0), lanes["xy"])]
    if len(through) and np.linalg.norm(sides[0]) < 1.8 * np.linalg.norm(sides[1]):
        sides.sort(key=lambda side: float(np.abs(dot(through["forward"], unit(side))).mean()))
    centre, half = np.array(area.centroid.coords[0]), sides[0] / 2
    inside = shapely.get_coordinates(shapely.LineString([centre - 2 * half, centre + 2 * half]).intersection(area))
    height = ring[:, 2].mean()
    level = through["z"][np.abs(through["z"] - height) < LEVEL_M]
    return with_height(inside[[0, -1]], level.mean() if len(level) else height)


def _direct(network: _Network) -> np.ndarray:
    if not network.links:
        return Node.zeros(0)
    points, pairs = np.array(network.points), np.array(list(network.links))
    forward = unit(points[pairs[:, 1], :2] - points[pairs[:, 0], :2])
    nodes = graph.blank_nodes(points[pairs[:, 0]], forward)
    nodes["flags"] = np.where(list(network.links.values()), NodeFlag.WALK | NodeFlag.CROSSWALK, NodeFlag.WALK)
    nodes["limit_mps"] = 3.0
    leaving: dict[int, list[int]] = {}
    for k, start in enumerate(pairs[:, 0].tolist()):
        leaving.setdefault(start, []).append(k)
    for k, (start, end) in enumerate(pairs.tolist()):
        onward = [j for j in leaving[end] if pairs[j, 1] != start]
        if len(onward) == 1:
            nodes["successors"][k, 0] = onward[0]
        else:
            graph.set_successors(nodes, k, onward or leaving[end], forward)
            nodes["room_m"][k] = graph.ANY_LENGTH_M if onward else 0.0  # the way ends here: turn round
    graph.spread_fit(nodes)
    return nodes

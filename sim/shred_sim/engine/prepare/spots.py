"""Where agents may be spawned: tables of poses (see `layout.Spot`) from which the spawn kernel draws."""

import numpy as np
import shapely
from scipy.spatial import cKDTree
from shapely.geometry.base import BaseGeometry

from shred_sim.engine.layout import VEHICLE_ROOM_M, Node, NodeFlag, Spot
from shred_sim.engine.prepare import graph
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.graph import ANY_LENGTH_M, FORWARD, XY, XYZ, flagged
from shred_sim.scene.edges import LEVEL_M, level_cost
from shred_sim.scene.geometry import heading_of, leftward, with_height
from shred_sim.scene.model import AgentType

EXIT_CLEARANCE_M = 30.0
_CYCLIST_ROOM_M = 1.9
_SHARP_BEND_MPS = 4.5
_MOST_GRID_POINTS = 20_000


def usable(chart: Chart, kind: AgentType) -> np.ndarray:
    """Which nodes a type may travel on."""
    if kind == AgentType.PEDESTRIAN:
        return chart.walking
    room = _CYCLIST_ROOM_M if kind == AgentType.CYCLIST else VEHICLE_ROOM_M
    return np.asarray(~chart.walking & (chart.nodes[:, Node.ROOM] >= room))


def map_spots(chart: Chart, kind: AgentType) -> np.ndarray:
    """Starts over the whole map. A node that stands several times is that much more likely."""
    nodes, weight = chart.nodes, usable(chart, kind).astype(int)
    start, end, metres = graph.steps(nodes)
    if kind == AgentType.PEDESTRIAN:
        crosswalk = flagged(nodes, NodeFlag.CROSSWALK)
        to_cross = graph.cost_to_reach(len(nodes), start, end, metres, np.flatnonzero(crosswalk & chart.walking))
        # People near a crosswalk are mostly on their way to it.
        weight = _prefer(weight * np.where((to_cross < 30.0) & ~crosswalk, 3, 1), nodes[:, Node.FIT] > 1.0)
        return _at_nodes(chart, np.repeat(np.arange(len(nodes)), weight), kind)
    to_exit = graph.cost_to_reach(len(nodes), start, end, metres, np.flatnonzero(flagged(nodes, NodeFlag.EXIT)))
    weight = _prefer(weight, to_exit > EXIT_CLEARANCE_M + 2.0)
    weight = _prefer(weight, ~flagged(nodes, NodeFlag.JUNCTION | NodeFlag.CROSSWALK))
    bike = flagged(nodes, NodeFlag.BIKE)
    if kind == AgentType.CYCLIST:
        weight = _prefer(weight, ~flagged(nodes, NodeFlag.FREEWAY))
        weight = _prefer(weight, (nodes[:, Node.RIGHT] < 0) | bike) * np.where(bike, 2, 1)
    weight = _prefer(weight, (nodes[:, Node.FIT] > 4.0) | bike)
    return _at_nodes(chart, np.repeat(np.arange(len(nodes)), weight), kind)


def region_spots(chart: Chart, area: BaseGeometry, kind: AgentType, level_m: float | None = None) -> np.ndarray:
    """Starts inside an area: on its lanes if it covers any that the type may use, otherwise anywhere in it."""
    shapely.prepare(area)
    open_to = np.flatnonzero(usable(chart, kind))
    if kind in (AgentType.VEHICLE, AgentType.CYCLIST):
        spots = np.repeat(_at_nodes(chart, open_to, kind), 4, axis=0)
        along = np.tile(np.arange(4) / 4, len(open_to)) * spots[:, Spot.SLIDE]
        spots[:, :2] += along[:, None] * np.repeat(chart.nodes[open_to][:, FORWARD], 4, axis=0)
        spots[:, Spot.SLIDE] = 0.0
        spots = spots[shapely.contains_xy(area, spots[:, :2])]
        if len(spots):
            apart_m = np.zeros(len(spots)) if level_m is None else np.abs(spots[:, Spot.Z] - level_m)
            return np.asarray(spots[apart_m < apart_m.min() + LEVEL_M])
    return free_spots(chart, points_in(area), kind, level_m)


def points_in(area: BaseGeometry) -> np.ndarray:
    """An even grid of points inside an area, 0.3 m apart unless that would make too many."""
    found = [np.zeros((0, 2))]
    spacing = max(0.3, np.sqrt(shapely.area(shapely.envelope(shapely.get_parts(area))).sum() / _MOST_GRID_POINTS))
    for part in (part for part in shapely.get_parts(area) if not part.is_empty):
        left, low, right, high = part.bounds
        axes = [
            np.linspace(a, b, 2 * max(1, round((b - a) / spacing)) + 1)[1::2] for a, b in ((left, right), (low, high))
        ]
        grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
        inside = grid[shapely.contains_xy(part, grid)]
        found.append(inside if len(inside) else shapely.get_coordinates(part.representative_point()))
    return np.concatenate(found)


def free_spots(chart: Chart, xy: np.ndarray, kind: AgentType, level_m: float | None = None) -> np.ndarray:
    """Starts at given points, facing along the nearest lane or footway, on its level or on the given one."""
    spots = np.zeros((len(xy), len(Spot)))
    if len(xy):
        nodes = chart.nodes[nodes_for(chart, kind)]
        off_level = np.zeros(len(nodes)) if level_m is None else level_cost(nodes[:, Node.Z] - level_m)
        tree = cKDTree(np.column_stack([nodes[:, XY], off_level]))
        near = nodes[tree.query(with_height(xy))[1]]
        spots[:, :2], spots[:, Spot.Z] = xy, chart.ground(xy, near[:, Node.Z])
        spots[:, Spot.HEADING], spots[:, Spot.FIT] = heading_of(near[:, FORWARD]), ANY_LENGTH_M
        spots[:, Spot.SPEED] = np.minimum(near[:, Node.START_SPEED], 3.0)
    return spots


def nodes_for(chart: Chart, kind: AgentType) -> np.ndarray:
    """The nodes that a type may use, or all if the map has none for it."""
    return np.flatnonzero(_prefer(np.ones(len(chart.nodes), int), usable(chart, kind)))


def parking_spots(chart: Chart) -> np.ndarray:
    """Along the kerb where it leaves the lane free, and nose-in where there are bays."""
    nodes = chart.nodes[_plain_road(chart) & (chart.nodes[:, Node.RIGHT] < 0)]
    clear = nodes[:, Node.CLEAR_RIGHT]
    kerb = nodes[(clear > np.where(flagged(nodes, NodeFlag.BIKE), 2.7, 3.2)) & (clear < 5.5)]
    bays = nodes[(clear > 6.3) & (clear < 7.9)]
    return np.concatenate(
        [
            _beside(kerb, 1.35 - kerb[:, Node.CLEAR_RIGHT], 0.0),
            _beside(bays, 2.7 - bays[:, Node.CLEAR_RIGHT], np.pi / 2),
        ]
    )


def blocking_spots(chart: Chart) -> np.ndarray:
    """In a lane, from its centre to its kerb and a little askew, where there is room to pass."""
    rng = np.random.default_rng(0)
    nodes = chart.nodes[_plain_road(chart) & (chart.nodes[:, Node.CLEAR_LEFT] > 4.2)]
    offset = rng.uniform(-2.2, 0.4, len(nodes)).clip(1.2 - nodes[:, Node.CLEAR_RIGHT])
    return _beside(nodes, offset, rng.normal(0, 0.25, len(nodes)) * (rng.random(len(nodes)) < 0.3))


def _plain_road(chart: Chart) -> np.ndarray:
    """Lanes away from junctions, crosswalks and bends too sharp to pass anything in."""
    sharp = chart.nodes[:, Node.BEND] < _SHARP_BEND_MPS
    busy = (flagged(chart.nodes, NodeFlag.JUNCTION | NodeFlag.CROSSWALK) | sharp) & ~chart.walking
    near = np.zeros(len(chart.nodes), bool)
    for neighbours in chart.node_tree.query_ball_point(chart.nodes[busy][:, XY], 14.0):
        near[neighbours] = True
    return np.asarray(~chart.walking & ~near)


def _beside(nodes: np.ndarray, left_m: np.ndarray, turn_rad: np.ndarray | float) -> np.ndarray:
    spots = np.zeros((len(nodes), len(Spot)))
    spots[:, :3] = nodes[:, XYZ]
    spots[:, :2] += left_m[:, None] * leftward(nodes[:, FORWARD])
    spots[:, Spot.HEADING], spots[:, Spot.FIT] = heading_of(nodes[:, FORWARD]) + turn_rad, ANY_LENGTH_M
    return spots


def _at_nodes(chart: Chart, numbers: np.ndarray, kind: AgentType) -> np.ndarray:
    nodes = chart.nodes[numbers]
    left_m = np.zeros(len(nodes))
    if kind == AgentType.PEDESTRIAN:
        left_m -= 0.5
    elif kind == AgentType.CYCLIST:
        left_m -= np.clip(nodes[:, Node.CLEAR_RIGHT] - 1.0, 0.0, 0.9) * ~flagged(nodes, NodeFlag.BIKE)
    spots = _beside(nodes, left_m, 0.0)
    following = nodes[:, Node.NEXT].astype(int)
    spots[:, Spot.SLIDE] = np.linalg.norm(chart.nodes[following][:, XY] - nodes[:, XY], axis=1) * (following >= 0)
    spots[:, Spot.SPEED] = nodes[:, Node.START_SPEED]
    if kind == AgentType.VEHICLE:
        spots[:, Spot.FIT] = nodes[:, Node.FIT]
    return spots


def _prefer(weight: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Keep only the wanted nodes, unless that leaves none."""
    return weight * wanted if (weight * wanted).any() else weight

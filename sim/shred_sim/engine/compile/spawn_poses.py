"""Where agents may be spawned: tables of `SpawnPose` from which the spawn kernel draws."""

from functools import lru_cache

import numpy as np
import shapely
from scipy.spatial import cKDTree
from shapely.geometry.base import BaseGeometry

from shred_sim.engine.agent_types import TRAITS
from shred_sim.engine.compile import graph
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.graph import ANY_LENGTH_M, flagged
from shred_sim.engine.map_tables import LEFT, NODE_SPACING_M, RIGHT, NodeFlag
from shred_sim.engine.scenario_tables import SpawnPose
from shred_sim.engine.tables import joined
from shred_sim.scene.edges import LEVEL_M, level_cost
from shred_sim.scene.geometry import heading_of, leftward, with_height
from shred_sim.scene.model import AgentType

EXIT_CLEARANCE_M = 30.0
OFF_MAP_M = 100.0  # from every lane and footway; logs hold agents in car parks nearly as far off
_SHARP_BEND_MPS = 4.5
_NEAR_CROSSWALK_M = 30.0
_MOST_GRID_POINTS = 20_000
_NODES_AT_ONCE = 4096


def usable(compiled_map: CompiledMap, kind: AgentType) -> np.ndarray:
    """Which nodes a type may travel on."""
    if kind == AgentType.PEDESTRIAN:
        return compiled_map.walking
    room = TRAITS.get(kind, TRAITS[AgentType.VEHICLE]).least_room_m
    return np.asarray(~compiled_map.walking & (compiled_map.nodes["room_m"] >= room))


@lru_cache(maxsize=12)
def map_poses(compiled_map: CompiledMap, kind: AgentType) -> np.ndarray:
    """Starts over the whole map. A node that stands several times is that much more likely."""
    nodes, weight = compiled_map.nodes, usable(compiled_map, kind).astype(int)
    if kind == AgentType.PEDESTRIAN:
        crosswalk = flagged(nodes, NodeFlag.CROSSWALK)
        to_cross = graph.metres_to(nodes, crosswalk & compiled_map.walking, _NEAR_CROSSWALK_M)
        # People near a crosswalk are mostly on their way to it.
        weight = _prefer(weight * np.where((to_cross < _NEAR_CROSSWALK_M) & ~crosswalk, 3, 1), nodes["fit_m"] > 1.0)
        return _weighted(compiled_map, weight, kind)
    to_exit = graph.metres_to(nodes, flagged(nodes, NodeFlag.EXIT))
    weight = _prefer(weight, ~flagged(nodes, NodeFlag.TRAPPED))
    weight = _prefer(weight, to_exit > 2 * NODE_SPACING_M)  # on a tiny map: at least not gone from the start
    weight = _prefer(weight, to_exit > EXIT_CLEARANCE_M + 2.0)
    weight = _prefer(weight, ~flagged(nodes, NodeFlag.JUNCTION | NodeFlag.CROSSWALK))
    bike = flagged(nodes, NodeFlag.BIKE)
    if kind == AgentType.CYCLIST:
        weight = _prefer(weight, ~flagged(nodes, NodeFlag.FREEWAY))
        weight = _prefer(weight, (nodes["beside"][:, RIGHT] < 0) | bike) * np.where(bike, 2, 1)
    weight = _prefer(weight, (nodes["fit_m"] > 4.0) | bike)
    return _weighted(compiled_map, weight, kind)


def _weighted(compiled_map: CompiledMap, weight: np.ndarray, kind: AgentType) -> np.ndarray:
    used = np.flatnonzero(weight)
    return np.repeat(at_nodes(compiled_map, used, kind), weight[used])


def region_poses(
    compiled_map: CompiledMap, area: BaseGeometry, kind: AgentType, level_m: float | None = None
) -> np.ndarray:
    """Starts inside an area: on its lanes if it covers any that the type may use, otherwise anywhere in it."""
    shapely.prepare(area)
    open_to = np.flatnonzero(usable(compiled_map, kind))
    if kind in (AgentType.VEHICLE, AgentType.CYCLIST):
        poses = np.repeat(at_nodes(compiled_map, open_to, kind), 4, axis=0)
        along = np.tile(np.arange(4) / 4, len(open_to)) * poses["slide_m"]
        poses["xy"] += along[:, None] * np.repeat(compiled_map.nodes[open_to]["forward"], 4, axis=0)
        poses["slide_m"] = 0.0
        poses = poses[shapely.contains_xy(area, poses["xy"])]
        if len(poses):
            apart_m = np.zeros(len(poses)) if level_m is None else np.abs(poses["z"] - level_m)
            return np.asarray(poses[apart_m < apart_m.min() + LEVEL_M])
    return free_poses(compiled_map, points_in(area), kind, level_m)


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


def free_poses(compiled_map: CompiledMap, xy: np.ndarray, kind: AgentType, level_m: float | None = None) -> np.ndarray:
    """Starts at given points, facing along the nearest lane or footway, on its level or on the given one."""
    poses = SpawnPose.zeros(len(xy))
    if len(xy):
        numbers, places = places_for(compiled_map, kind)
        off_level = np.zeros(len(places)) if level_m is None else level_cost(places[:, 2] - level_m)
        if len(xy) == 1:  # not worth a tree
            nearest = (np.square(places[:, :2] - xy).sum(axis=1) + np.square(off_level)).argmin(keepdims=True)
        else:
            nearest = cKDTree(with_height(places, off_level)).query(with_height(xy))[1]
        near = compiled_map.nodes[numbers[nearest]]
        poses["xy"], poses["z"] = xy, compiled_map.ground(xy, near["z"])
        poses["heading"], poses["fit_m"] = heading_of(near["forward"]), ANY_LENGTH_M
        poses["speed"] = np.minimum(near["start_mps"], 3.0)
    return poses


def nodes_for(compiled_map: CompiledMap, kind: AgentType) -> np.ndarray:
    """The nodes that a type may use, or all if the map has none for it."""
    return np.flatnonzero(_prefer(np.ones(len(compiled_map.nodes), int), usable(compiled_map, kind)))


@lru_cache(maxsize=12)
def places_for(compiled_map: CompiledMap, kind: AgentType) -> tuple[np.ndarray, np.ndarray]:
    """Those nodes' numbers, and their x, y and z. Every draw of a scenario asks for them."""
    numbers = nodes_for(compiled_map, kind)
    return numbers, with_height(compiled_map.nodes["xy"][numbers], compiled_map.nodes["z"][numbers])


def parking_poses(compiled_map: CompiledMap) -> np.ndarray:
    """Along the kerb where it leaves the lane free, and nose-in where there are bays."""
    nodes = compiled_map.nodes[_plain_road(compiled_map) & (compiled_map.nodes["beside"][:, RIGHT] < 0)]
    clear = nodes["clear_m"][:, RIGHT]
    kerb = nodes[(clear > np.where(flagged(nodes, NodeFlag.BIKE), 2.7, 3.2)) & (clear < 5.5)]
    bays = nodes[(clear > 6.3) & (clear < 7.9)]
    return np.concatenate(
        [
            _beside(kerb, 1.35 - kerb["clear_m"][:, RIGHT], 0.0),
            _beside(bays, 2.7 - bays["clear_m"][:, RIGHT], np.pi / 2),
        ]
    )


def bay_poses(compiled_map: CompiledMap) -> np.ndarray:
    bays = compiled_map.road.parking_bays
    poses, centres = SpawnPose.zeros(len(bays)), np.reshape([bay.centre for bay in bays], (-1, 3))
    poses["xy"], poses["z"] = centres[:, :2], centres[:, 2]
    poses["heading"], poses["fit_m"] = [bay.heading for bay in bays], ANY_LENGTH_M
    return poses


def blocking_poses(compiled_map: CompiledMap) -> np.ndarray:
    """In a lane, from its centre to its kerb and a little askew, where there is room to pass."""
    rng = np.random.default_rng(0)
    nodes = compiled_map.nodes[_plain_road(compiled_map) & (compiled_map.nodes["clear_m"][:, LEFT] > 4.2)]
    offset = rng.uniform(-2.2, 0.4, len(nodes)).clip(1.2 - nodes["clear_m"][:, RIGHT])
    return _beside(nodes, offset, rng.normal(0, 0.25, len(nodes)) * (rng.random(len(nodes)) < 0.3))


def _plain_road(compiled_map: CompiledMap) -> np.ndarray:
    """Lanes away from junctions, crosswalks and bends too sharp to pass anything in."""
    sharp = compiled_map.nodes["bend_mps"] < _SHARP_BEND_MPS
    busy = (flagged(compiled_map.nodes, NodeFlag.JUNCTION | NodeFlag.CROSSWALK) | sharp) & ~compiled_map.walking
    near = np.zeros(len(compiled_map.nodes), bool)
    for neighbours in compiled_map.node_tree.query_ball_point(compiled_map.nodes[busy]["xy"], 14.0):
        near[neighbours] = True
    return np.asarray(~compiled_map.walking & ~near)


def _beside(nodes: np.ndarray, left_m: np.ndarray, turn_rad: np.ndarray | float) -> np.ndarray:
    poses = SpawnPose.zeros(len(nodes))
    poses["xy"], poses["z"] = nodes["xy"], nodes["z"]
    poses["xy"] += left_m[:, None] * leftward(nodes["forward"])
    poses["heading"], poses["fit_m"] = heading_of(nodes["forward"]) + turn_rad, ANY_LENGTH_M
    return poses


def at_nodes(compiled_map: CompiledMap, numbers: np.ndarray, kind: AgentType) -> np.ndarray:
    """A few at a time, since every column is a pass through their rows, which then stay in the processor's cache."""
    parts = np.array_split(numbers, len(numbers) // _NODES_AT_ONCE + 1)
    return joined([_at_few_nodes(compiled_map, part, kind) for part in parts])


def _at_few_nodes(compiled_map: CompiledMap, numbers: np.ndarray, kind: AgentType) -> np.ndarray:
    nodes = compiled_map.nodes.take(numbers)
    left_m = np.zeros(len(nodes))
    if kind == AgentType.PEDESTRIAN:
        left_m -= 0.5
    elif kind == AgentType.CYCLIST:
        left_m -= np.clip(nodes["clear_m"][:, RIGHT] - 1.0, 0.0, 0.9) * ~flagged(nodes, NodeFlag.BIKE)
    poses = _beside(nodes, left_m, 0.0)
    following = nodes["successors"][:, 0]
    poses["slide_m"] = np.linalg.norm(compiled_map.nodes["xy"][following] - nodes["xy"], axis=1) * (following >= 0)
    poses["speed"] = nodes["start_mps"]
    if kind == AgentType.VEHICLE:
        poses["fit_m"] = nodes["fit_m"]
    return poses


def _prefer(weight: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Keep only the wanted nodes, unless that leaves none."""
    return weight * wanted if (weight * wanted).any() else weight

"""A map as the kernels need it: nodes, edges, stop lines and the spatial index, in a frame of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim import progress
from shred_sim.engine.compile import graph
from shred_sim.engine.compile.bays import mark_bays
from shred_sim.engine.compile.driveways import mark_driveways
from shred_sim.engine.compile.graph import xyz
from shred_sim.engine.compile.junctions import Paths, attach_walk_lights, conflict_table
from shred_sim.engine.compile.lanes import lane_nodes, spread_start_speed
from shred_sim.engine.compile.tiles import Tiles, build_tiles
from shred_sim.engine.compile.walkways import walk_nodes
from shred_sim.engine.compile.zones import edges_round_closures
from shred_sim.engine.map_tables import BORDER_M, NodeFlag
from shred_sim.engine.tables import joined
from shred_sim.garbage import collected_later
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.lights import Schedule, clock_steps, signal_schedules
from shred_sim.scene.model import Light, RoadMap, Scene, Zone
from shred_sim.scene.point_index import tree_of
from shred_sim.scene.polylines import Polylines, ranks_within
from shred_sim.scene.right_of_way import right_of_way
from shred_sim.scene.sides import driving_side
from shred_sim.scene.stop_lines import SIGN_AT_START_M
from shred_sim.scene.walk_lights import walk_schedules

STOP_SIGNS = 0  # the control that they all share
_JUNCTION_NODES = 15  # after a signal


@dataclass(frozen=True, eq=False)
class Frame:
    """Moves a map near the origin, for float32, and mirrors one with left-hand traffic, so one policy serves both."""

    origin: np.ndarray  # (3,)
    side: float  # +1 right-hand traffic, -1 left-hand

    def into(self, points: np.ndarray) -> np.ndarray:
        n = np.shape(points)[-1]
        return np.asarray((points - self.origin[:n]) * np.array([1.0, self.side, 1.0])[:n])

    def height(self, elevation_m: float | None) -> float | None:
        return None if elevation_m is None else elevation_m - float(self.origin[2])

    def out_of(self, points: np.ndarray) -> np.ndarray:
        n = np.shape(points)[-1]
        return np.asarray(points * np.array([1.0, self.side, 1.0])[:n] + self.origin[:n])


@dataclass(frozen=True, eq=False)
class CompiledMap:
    frame: Frame
    road: RoadMap  # in the frame, without its signals: they are the controls
    nodes: np.ndarray  # of `Node`: lanes, then footways
    conflicts: np.ndarray  # of `Conflict`
    edges: RoadEdges
    tiles: Tiles
    controls: list[Schedule]
    clock_steps: int
    clock_shapes_start: bool
    logged_lights: bool  # its signals play the log's future

    @cached_property
    def walking(self) -> np.ndarray:
        return graph.flagged(self.nodes, NodeFlag.WALK)

    @cached_property
    def node_tree(self) -> cKDTree:
        return tree_of(self.nodes["xy"])

    @cached_property
    def busy_places(self) -> np.ndarray:
        """(n, 2): where traffic should gather in training. Junctions and crosswalks, if the map has any."""
        busy = graph.flagged(self.nodes, NodeFlag.JUNCTION | NodeFlag.CROSSWALK)
        return np.asarray(self.nodes["xy"][busy if busy.any() else slice(None)])

    def ground(self, xy: np.ndarray, near_z: np.ndarray | None = None) -> np.ndarray:
        """Height of the map under each point; on the level nearest to `near_z`, where that is given."""
        gaps, near = self.node_tree.query(xy, k=min(16, len(self.nodes)))
        gaps, heights = gaps.reshape(len(xy), -1), self.nodes["z"][near.reshape(len(xy), -1)]
        if near_z is not None:
            gaps = gaps + 3.0 * np.maximum(np.abs(heights - near_z[:, None]) - 2.0, 0)
        return np.asarray(heights[np.arange(len(xy)), gaps.argmin(axis=1)])


@collected_later()
def compile_map(scene: Scene, logged_lights: bool = False) -> CompiledMap:
    large = progress.is_large(scene.map)
    progress.report(progress.Stage.LANES, large)
    frame, size_m = _frame(scene.map)
    road = _reframe(scene.map, frame)
    kerbs, crosswalks = RoadEdges(road.road_edges), road.crosswalk_areas
    edges = RoadEdges(edges_round_closures(road)) if road.closures else kerbs
    lanes, owner = lane_nodes(road, kerbs, edges, crosswalks, cropped=scene.log is not None)
    progress.report(progress.Stage.SIGNALS, large)
    schedules = signal_schedules(scene, logged_lights)
    lines = frame.into(np.reshape([signal.stop_point for signal, _ in schedules], (-1, 3)))
    lights = [(signal.lane, line, schedule) for (signal, schedule), line in zip(schedules, lines, strict=True)]
    controls = _attach_controls(lanes, owner, road, lights)
    spread_start_speed(lanes)
    mark_bays(lanes, road.parking_bays)
    mark_driveways(lanes, road.grounds)
    progress.report(progress.Stage.FOOTWAYS, large)
    walks = walk_nodes(road, kerbs, lanes)
    graph.renumber(walks, len(lanes))
    walks["start_mps"] = walks["limit_mps"]
    nodes = joined([lanes, walks])
    progress.report(progress.Stage.INDEX, large)
    tiles = build_tiles(size_m, nodes, edges, crosswalks)
    progress.report(progress.Stage.RIGHT_OF_WAY, large)
    rules = right_of_way(road, 1.0, schedules)
    paths = Paths(nodes, owner, rules)
    conflicts = conflict_table(nodes, paths, rules)
    attach_walk_lights(nodes, paths, walk_schedules(scene, schedules), controls)
    return CompiledMap(frame, road, nodes, conflicts, edges, tiles, controls, *clock_steps(scene), logged_lights)


def in_own_frame(road: RoadMap) -> tuple[Frame, RoadMap]:
    frame = _frame(road)[0]
    return frame, _reframe(road, frame)


def _frame(road: RoadMap) -> tuple[Frame, np.ndarray]:
    side, margin = driving_side(road), 2 * BORDER_M
    low, high = np.floor(road.bounds[0]) - margin, np.ceil(road.bounds[1]) + margin
    height = np.floor(np.concatenate([lane.points for lane in road.lanes])[:, 2].min())
    return Frame(np.array([low[0], low[1] if side > 0 else high[1], height]), side), high - low


def _reframe(road: RoadMap, frame: Frame) -> RoadMap:
    step = int(frame.side)

    def into(lines: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
        together = Polylines.of(lines)
        return tuple(Polylines(frame.into(together.points), together.counts).split())

    def moved(zones: Sequence[Zone]) -> tuple[Zone, ...]:
        return tuple(replace(zone, area=shapely.transform(zone.area, frame.into)) for zone in zones)

    lanes = zip(road.lanes, into([lane.points for lane in road.lanes]), strict=True)
    markings = zip(road.markings, into([line.points for line in road.markings]), strict=True)
    return replace(
        road,
        lanes=tuple(
            replace(a, points=points) if step > 0 else replace(a, points=points, left=a.right, right=a.left)
            for a, points in lanes
        ),
        road_edges=tuple(edge[::step] for edge in into(road.road_edges)),
        markings=tuple(replace(line, points=points) for line, points in markings),
        crosswalks=into(road.crosswalks),
        pavements=tuple(shapely.transform(np.array(road.pavements, object), frame.into)),
        signals=(),
        stop_signs=tuple(replace(s, position=frame.into(s.position)) for s in road.stop_signs),
        give_way_signs=tuple(replace(s, position=frame.into(s.position)) for s in road.give_way_signs),
        junctions=into(road.junctions),
        parking_bays=tuple(
            replace(b, centre=frame.into(b.centre), heading=step * b.heading) for b in road.parking_bays
        ),
        grounds=tuple(replace(ground, ring=frame.into(ground.ring)) for ground in road.grounds),
        closures=moved(road.closures),
        speed_zones=moved(road.speed_zones),
        driving_side=1,
        priority_from=step * road.priority_from,
    )


def _attach_controls(
    nodes: np.ndarray, owner: np.ndarray, road: RoadMap, lights: list[tuple[int, np.ndarray, Schedule]]
) -> list[Schedule]:
    """Mark the nodes that are stop lines. Returns the schedule of each control."""
    controls = [Schedule(np.zeros(0, int), np.array([Light.FLASHING_RED]))]
    lines = [(lane, sign.position, STOP_SIGNS) for sign in road.stop_signs for lane in sign.lanes]
    for lane, point, schedule in lights:
        if np.count_nonzero(schedule.cycle) or np.count_nonzero(schedule.opening):
            lines.append((lane, point, len(controls)))
            controls.append(schedule)
    lanes, control = (np.array([line[k] for line in lines], int) for k in (0, 2))
    points = np.reshape([point for _, point, _ in lines], (-1, 3))
    at_entry = np.array([not sign.mid_block for sign in road.stop_signs for _ in sign.lanes], bool)
    node = line_nodes(nodes, owner, lanes, points, is_sign=np.pad(at_entry, (0, len(lines) - len(at_entry))))
    nodes["control"][node[node >= 0]] = control[node >= 0]
    lit = node[(node >= 0) & (control != STOP_SIGNS), None]
    after = np.minimum(lit + np.arange(_JUNCTION_NODES), len(nodes) - 1)
    graph.add_flag(nodes, after[owner[after] == owner[lit]], NodeFlag.JUNCTION)
    return controls


def line_nodes(
    nodes: np.ndarray, owner: np.ndarray, lanes: np.ndarray, points: np.ndarray, is_sign: np.ndarray
) -> np.ndarray:
    """The node of each lane at which the line of its sign or signal lies; -1 on a lane that has no nodes."""
    first = np.searchsorted(owner, lanes)
    counts = np.searchsorted(owner, lanes, "right") - first
    line, rank = np.repeat(np.arange(len(lanes)), counts), ranks_within(counts)
    node = first[line] + rank
    gaps = np.linalg.norm(xyz(nodes)[node] - points[line], axis=1)
    gaps[is_sign[line] & (rank == 0) & (gaps < SIGN_AT_START_M)] = -1.0
    found = np.full(len(lanes), -1)
    found[counts > 0] = node[np.lexsort((gaps, line))[rank == 0]]
    return found

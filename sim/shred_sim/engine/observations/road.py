"""The map as a user's planner or traffic model is told it: arrays of fixed shapes, in the source's frame."""

from collections.abc import Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.compile.zones import CLOSED_WITHIN_M, edges_round_closures, points_in_zone
from shred_sim.scene.conflicts import LaneLines
from shred_sim.scene.geometry import heading_of
from shred_sim.scene.lights import Schedule, ScheduleTable, signal_schedules
from shred_sim.scene.model import Light, RoadMap, Scene, Signal
from shred_sim.scene.point_index import tree_of
from shred_sim.scene.polylines import Polylines, ranks_within
from shred_sim.scene.speed_limits import USUAL_LIMIT_MPS
from shred_sim.scene.stop_lines import sign_lines, signal_lines
from shred_sim.scene.walk_lights import walk_schedules

Arrays = dict[str, np.ndarray]

POINTS, SPACING_M = 11, 2.0  # of a piece of lane or edge; its points are no further apart
CORNERS, SUCCESSORS = 8, 8
GIVE_WAY = 5  # a signal's state, after those of `Light`
NEAREST = {"lanes": 128, "edges": 64, "crosswalks": 16, "signals": 32}  # how many of each a planner is told
# Of one row. Each name starts with the kind of thing that its rows are.
COLUMNS: dict[str, tuple[tuple[int, ...], type]] = {
    "lanes": ((POINTS, 2), float),
    "lanes_z": ((POINTS,), float),
    "lanes_speed_limit": ((POINTS,), float),
    "lanes_closed": ((POINTS,), bool),
    "lanes_type": ((), int),
    "lanes_id": ((), int),
    "lanes_successors": ((SUCCESSORS,), int),
    "lanes_left": ((), int),
    "lanes_right": ((), int),
    "lanes_valid": ((), bool),
    "edges": ((POINTS, 2), float),
    "edges_z": ((POINTS,), float),
    "edges_valid": ((), bool),
    "crosswalks": ((CORNERS, 2), float),
    "crosswalks_state": ((), int),
    "crosswalks_valid": ((), bool),
    "signals": ((2,), float),
    "signals_heading": ((), float),
    "signals_lane": ((), int),
    "signals_state": ((), int),
    "signals_valid": ((), bool),
}
STATES = ("signals_state", "crosswalks_state")  # the columns that change
_NAME_LANES = ("lanes_id", "lanes_successors", "lanes_left", "lanes_right", "signals_lane")
_TOLERANCE_M = 0.05  # by which an edge or a crosswalk is simplified
_BESIDE_M = 8.0  # a neighbouring lane that is further from a piece's middle does not run beside it there


def kind_of(column: str) -> str:
    return column.partition("_")[0]


def padding(column: str, *rows: int) -> np.ndarray:
    shape, dtype = COLUMNS[column]
    return np.full((*rows, *shape), -1 if column in _NAME_LANES else 0, dtype)


class RoadArrays:
    """`columns` holds the whole map but for its states, which `states` gives. It keeps nothing of the scene."""

    def __init__(self, scene: Scene, logged_lights: bool) -> None:
        road, lights = scene.map, signal_schedules(scene, logged_lights)
        pieces = _LanePieces(road)
        lights_on_lanes = [(signal, schedule) for signal, schedule in lights if pieces.counts[signal.lane]]
        signals, of_signals = _signals(road, pieces, lights_on_lanes)
        areas, of_walks = road.crosswalk_areas, walk_schedules(scene, lights)
        drawn = np.flatnonzero(shapely.area(areas) > 0)
        self.columns = pieces.columns() | _edges(road) | signals | {"crosswalks": _corners(areas[drawn])}
        self.columns |= {f"{kind}_valid": np.ones(len(self.columns[kind]), bool) for kind in NEAREST}
        self._schedules = {
            "signals_state": ScheduleTable(of_signals),
            "crosswalks_state": ScheduleTable([of_walks.get(k, _always(Light.UNKNOWN)) for k in drawn.tolist()]),
        }

    def states(self, step: np.ndarray, clock: np.ndarray) -> Arrays:
        """(worlds, rows) for worlds at those steps, with those signal clocks."""
        rows = {name: np.arange(len(self.columns[kind_of(name)])) for name in self._schedules}
        return {name: table.at(rows[name], step[:, None], clock[:, None]) for name, table in self._schedules.items()}

    def around(self, kind: str, xy: np.ndarray, step: np.ndarray, clock: np.ndarray) -> Arrays:
        """For each of some agents, the rows of one kind whose middles are nearest, the nearest first."""
        count = min(NEAREST[kind], len(self.columns[kind]))
        rows = self._trees[kind].query(xy, range(1, count + 1))[1] if count else np.zeros((len(xy), 0), int)
        found = {name: values.take(rows, axis=0) for name, values in self.columns.items() if kind_of(name) == kind}
        if table := self._schedules.get(f"{kind}_state"):
            found[f"{kind}_state"] = table.at(rows, step[:, None], clock[:, None])
        return found

    @cached_property
    def _trees(self) -> dict[str, cKDTree]:
        points = {kind: self.columns[kind] for kind in NEAREST}
        return {kind: tree_of(own.mean(axis=1) if own.ndim == 3 else own) for kind, own in points.items()}


_kept: WeakKeyDictionary[CompiledMap, RoadArrays] = WeakKeyDictionary()


def road_arrays(scenario: CompiledScenario) -> RoadArrays:
    """Made when first asked for, and kept as long as the compiled map."""
    if scenario.map not in _kept:
        assert scenario.scene is not None
        _kept[scenario.map] = RoadArrays(scenario.scene, scenario.map.logged_lights)
    return _kept[scenario.map]


class _LanePieces:
    """Each lane in equal pieces. One that has no length has none."""

    def __init__(self, road: RoadMap) -> None:
        self._road, self.lines = road, LaneLines(road.lanes)
        self.counts = np.ceil(self.lines.lengths_m / ((POINTS - 1) * SPACING_M)).astype(int)
        self._first = np.cumsum(self.counts) - self.counts
        self._piece_m = self.lines.lengths_m / np.maximum(self.counts, 1)
        self._lane = np.repeat(np.arange(len(road.lanes)), self.counts)
        along = (ranks_within(self.counts)[:, None] + np.linspace(0, 1, POINTS)) * self._piece_m[self._lane, None]
        self._points = self.lines.at(self._lane[:, None], along)

    def at(self, lanes: np.ndarray, metres: np.ndarray) -> np.ndarray:
        """The piece so far along each of those lanes."""
        rank = np.minimum((metres / self._piece_m[lanes]).astype(int), self.counts[lanes] - 1)
        return np.asarray(self._first[lanes] + rank)

    def columns(self) -> Arrays:
        lanes, xy = self._road.lanes, self._points[..., :2].reshape(-1, 2)
        owner = np.repeat(self._lane, POINTS)
        limit_mps = np.array([lane.speed_limit_mps or USUAL_LIMIT_MPS[lane.kind] for lane in lanes], float)[owner]
        closed = np.zeros(len(owner), bool)
        for zone in self._road.speed_zones:
            limit_mps[points_in_zone(xy, owner, zone, 0.0)] = zone.limit_mps
        for zone in self._road.closures:
            closed[points_in_zone(xy, owner, zone, CLOSED_WITHIN_M)] = True
        return {
            "lanes": xy.reshape(-1, POINTS, 2),
            "lanes_z": self._points[..., 2].copy(),
            "lanes_speed_limit": limit_mps.reshape(-1, POINTS),
            "lanes_closed": closed.reshape(-1, POINTS),
            "lanes_type": np.array([lane.kind for lane in lanes], int)[self._lane],
            "lanes_id": np.arange(len(self._lane)),
            "lanes_successors": self._successors(),
            "lanes_left": self._beside([lane.left for lane in lanes]),
            "lanes_right": self._beside([lane.right for lane in lanes]),
        }

    def _successors(self) -> np.ndarray:
        successors = padding("lanes_successors", len(self._lane))
        successors[:, 0] = np.arange(len(self._lane)) + 1
        for lane in np.flatnonzero(self.counts).tolist():
            following = self._first[self._lanes_after(lane)][:SUCCESSORS]
            last = successors[self._first[lane] + self.counts[lane] - 1]
            last[0], last[: len(following)] = -1, following
        return successors

    def _lanes_after(self, lane: int) -> list[int]:
        """Through any that have no length."""
        reached = list(dict.fromkeys(self._road.lanes[lane].successors))
        for other in reached:
            if not self.counts[other]:
                reached += [further for further in self._road.lanes[other].successors if further not in reached]
        return [other for other in reached if self.counts[other]]

    def _beside(self, neighbours: Sequence[tuple[int, ...]]) -> np.ndarray:
        """The piece that is abreast of each one's middle, on the nearest of its lane's neighbours."""
        pairs = [(k, other) for k, lane in enumerate(self._lane.tolist()) for other in neighbours[lane]]
        piece, lane = np.array([pair for pair in pairs if self.counts[pair[1]]], int).reshape(-1, 2).T
        middles, shapes = shapely.points(self._points[piece, POINTS // 2, :2]), self.lines.shapes[lane]
        gaps, abreast = shapely.distance(shapes, middles), self.at(lane, shapely.line_locate_point(shapes, middles))
        furthest_first = np.argsort(-gaps)
        near = furthest_first[gaps[furthest_first] < _BESIDE_M]
        beside = np.full(len(self._lane), -1)
        beside[piece[near]] = abreast[near]
        return beside


def _edges(road: RoadMap) -> Arrays:
    """They keep their corners. The last piece of each repeats its last point."""
    whole = Polylines.of(edges_round_closures(road))
    if not len(whole):
        return {name: padding(name, 0) for name in ("edges", "edges_z")}
    shapes = shapely.linestrings(whole.points, indices=whole.owner)[whole.lengths_m > 0]
    lines = Polylines.of_geometries(shapely.segmentize(shapely.simplify(shapes, _TOLERANCE_M), SPACING_M), True)
    counts = np.ceil((lines.counts - 1) / (POINTS - 1)).astype(int)
    line = np.repeat(np.arange(len(lines)), counts)
    rows = (lines.first[line] + (POINTS - 1) * ranks_within(counts))[:, None] + np.arange(POINTS)
    points = lines.points[np.minimum(rows, lines.last[line, None])]
    return {"edges": points[..., :2].copy(), "edges_z": points[..., 2].copy()}


def _corners(areas: np.ndarray) -> np.ndarray:
    """Anticlockwise. One that has fewer repeats its last."""
    corners = padding("crosswalks", len(areas))
    for own, area in zip(corners, areas, strict=True):
        tolerance_m = _TOLERANCE_M
        while len((outline := area.simplify(tolerance_m).exterior).coords) - 1 > CORNERS:
            tolerance_m *= 2
        ring = np.array(outline.coords)[:: 1 if outline.is_ccw else -1, :2]
        own[:] = ring[np.minimum(np.arange(CORNERS), len(ring) - 2)]
    return corners


def _signals(
    road: RoadMap, pieces: _LanePieces, lights: list[tuple[Signal, Schedule]]
) -> tuple[Arrays, list[Schedule]]:
    """A row for the line of each light and sign on each of its lanes."""
    lines, schedules = [signal_lines([signal for signal, _ in lights], pieces.lines)], [own for _, own in lights]
    for signs, state in ((road.stop_signs, Light.FLASHING_RED), (road.give_way_signs, GIVE_WAY)):
        lanes, metres = sign_lines(signs, pieces.lines)
        real = pieces.counts[lanes] > 0
        lines.append((lanes[real], metres[real]))
        schedules += [_always(state)] * int(real.sum())
    lanes, metres = (np.concatenate(part) for part in zip(*lines, strict=True))
    return {
        "signals": pieces.lines.at(lanes, metres)[:, :2].copy(),
        "signals_heading": heading_of(pieces.lines.forward(lanes, metres)),
        "signals_lane": pieces.at(lanes, metres),
    }, schedules


def _always(state: int) -> Schedule:
    return Schedule(np.zeros(0, int), np.array([state]))

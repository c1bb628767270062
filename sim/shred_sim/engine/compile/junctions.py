"""Right of way on the graph: the table of conflicts, the nodes that lead through them, and pedestrians' stop lines.

A path is a lane, or one direction of a crosswalk. Its conflicts are consecutive rows, in the order of meeting.
"""

import numpy as np
import shapely

from shred_sim.engine.compile import graph
from shred_sim.engine.map_tables import NODE_SPACING_M, Conflict, ConflictFlag, NodeFlag
from shred_sim.scene.geometry import cross, dot, leftward
from shred_sim.scene.lights import Schedule
from shred_sim.scene.right_of_way import RightOfWay

_LANE_REACH_M = 1.9  # a pedestrian is in a lane's way within this of its centre
_WALKER_SPREAD_M = 0.3  # and may be this far outside the crosswalk
_SHALLOWEST_SIN, _ALONG_AXIS_COS = 0.4, 0.97


class Paths:
    """Which path each node is on, or -1, and how far along. The two directions of each crosswalk follow the lanes."""

    def __init__(self, nodes: np.ndarray, owner: np.ndarray, rules: RightOfWay) -> None:
        self.lane_count, areas = len(rules.road.lanes), rules.road.crosswalk_areas
        self.number, self.along_m = np.full(len(nodes), -1), np.zeros(len(nodes))
        run = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(nodes["xy"][: len(owner)], axis=0), axis=1)))
        self.number[: len(owner)], self.along_m[: len(owner)] = owner, run - run[np.searchsorted(owner, owner)]

        walks = np.flatnonzero(graph.flagged(nodes, NodeFlag.WALK) & graph.flagged(nodes, NodeFlag.CROSSWALK))
        middles = shapely.points(nodes["xy"][walks] + 0.5 * NODE_SPACING_M * nodes["forward"][walks])
        found, crosswalk = shapely.STRtree(areas).query(middles, "intersects")
        walks, self.centres = walks[found], np.zeros((len(areas), 2))
        self.centres[crosswalk] = shapely.get_coordinates(shapely.centroid(areas[crosswalk]))
        offset = nodes["xy"][walks] - self.centres[crosswalk]
        farthest_first = np.argsort(-np.linalg.norm(offset, axis=1))
        self.axes = np.zeros((len(areas), 2))  # zero for one that nobody walks
        self.axes[crosswalk[farthest_first]] = nodes["forward"][walks[farthest_first]]
        cos = dot(nodes["forward"][walks], self.axes[crosswalk])
        on_axis = np.abs(cos) > _ALONG_AXIS_COS
        self.number[walks[on_axis]] = self.of_crosswalk(crosswalk, cos < 0)[on_axis]
        self.along_m[walks[on_axis]] = (np.sign(cos) * dot(offset, self.axes[crosswalk]))[on_axis]

    def of_crosswalk(self, crosswalk: np.ndarray, backwards: np.ndarray | bool) -> np.ndarray:
        return np.asarray(self.lane_count + 2 * crosswalk + backwards)


def conflict_table(nodes: np.ndarray, paths: Paths, rules: RightOfWay) -> np.ndarray:
    """Also tells the nodes of each path about its conflicts."""
    parts = [_between_lanes(rules), *(_on_crosswalks(paths, rules, backwards) for backwards in (False, True))]
    rows, path = (np.concatenate(column).ravel() for column in zip(*parts, strict=True))
    order = np.lexsort((rows["enter_m"], path))
    rows["twin"] = np.argsort(order)[np.arange(len(rows)) ^ 1]
    rows, path = rows[order], path[order]
    rows["path"] = np.unique(path, return_inverse=True)[1]
    first, end = np.searchsorted(path, paths.number), np.searchsorted(path, paths.number, "right")
    nodes["first_conflict"], nodes["end_conflict"], nodes["path_m"] = first, end, paths.along_m
    graph.add_flag(nodes, end > first, NodeFlag.CONFLICTS)
    return rows


def attach_walk_lights(nodes: np.ndarray, paths: Paths, lights: dict[int, Schedule], controls: list[Schedule]) -> None:
    """The line of each is the first node of either direction. Their schedules are added to `controls`."""
    walks = np.flatnonzero(paths.number >= paths.lane_count)
    walks = walks[np.lexsort((paths.along_m[walks], paths.number[walks]))]
    numbers = {crosswalk: len(controls) + k for k, crosswalk in enumerate(lights)}
    controls += lights.values()
    for node in walks[np.diff(paths.number[walks], prepend=-1) != 0]:
        nodes["control"][node] = numbers.get((paths.number[node] - paths.lane_count) // 2, -1)


def _pairs(spans_m: np.ndarray, flags: np.ndarray | int, equal: np.ndarray | bool) -> np.ndarray:
    """(n, 2) rows, the one with priority first."""
    rows = Conflict.zeros(spans_m.shape[:2])
    rows["enter_m"], rows["leave_m"] = spans_m[..., 0], spans_m[..., 1]
    rows["flags"], rows["gives_way"] = np.reshape(flags, (-1, 1)), np.where(np.reshape(equal, (-1, 1)), 0, (-1, 1))
    return rows


def _between_lanes(rules: RightOfWay) -> tuple[np.ndarray, np.ndarray]:
    flags = rules.conflicts.merges * ConflictFlag.MERGE + rules.signalled * ConflictFlag.SIGNALLED
    return _pairs(rules.conflicts.spans_m, flags, rules.equal), rules.conflicts.lanes


def _on_crosswalks(paths: Paths, rules: RightOfWay, backwards: bool) -> tuple[np.ndarray, np.ndarray]:
    crossings = rules.crossings
    axes, lanes = paths.axes[crossings.crosswalks] * (-1 if backwards else 1), crossings.lanes
    forward = rules.lines.forward(lanes, crossings.spans_m.mean(axis=1))
    sin = cross(forward, axes)
    across = np.abs(sin) > _SHALLOWEST_SIN
    sin[~across] = 1.0
    middle_m = dot(crossings.points[:, :2] - paths.centres[crossings.crosswalks], leftward(forward)) / sin
    walked = middle_m[:, None] + _LANE_REACH_M / np.abs(sin[:, None]) * (-1, 1)
    spans = np.stack([walked, crossings.spans_m + _WALKER_SPREAD_M * np.array([-1, 1])], axis=1)
    numbers = np.stack([paths.of_crosswalk(crossings.crosswalks, backwards), lanes], axis=1)
    return _pairs(spans[across], ConflictFlag.CROSSWALK, False), numbers[across]

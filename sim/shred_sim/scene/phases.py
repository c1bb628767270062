"""Programmes for signals that have none: phases whose paths do not cross, starting from the current state."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim.scene.conflicts import components
from shred_sim.scene.geometry import arc_lengths, dot, unit
from shred_sim.scene.model import Light, Programme, RoadMap, Signal

GREEN_S, YELLOW_S, CLEAR_S = 22.0, 3.0, 1.0
LIT = (Light.RED, Light.YELLOW, Light.GREEN)
CROSSING_COS = 0.7  # approaches at a greater angle than this to one line cross each other
_JUNCTION_SPAN_M, _SAME_APPROACH_COS = 45.0, 0.8


def derive_programmes(
    road: RoadMap, signals: Sequence[Signal], now: Sequence[Light], unseen: set[int], observed: bool
) -> dict[int, Programme]:
    """A programme for each signal that shows red, yellow or green now. Those that are green go first.

    An `unseen` one gets no phase of its own for turning: it shares the green of the approach opposite.
    """
    lit = [i for i, light in enumerate(now) if light in LIT]
    lit = sorted((i for i in lit if len(road.lanes[signals[i].lane].points)), key=lambda i: signals[i].lane)
    if not lit:
        return {}
    junction = junction_numbers(np.array([signals[i].stop_point[:2] for i in lit]))
    order, programmes = np.argsort(junction, kind="stable"), {}
    for members in np.split(np.array(lit)[order], np.flatnonzero(np.diff(junction[order])) + 1):
        paths = [path_through(road, signals[i].lane) for i in members]
        forks = np.array([len(road.lanes[signals[i].lane].successors) > 1 for i in members])
        conflict, same_approach = _relations(paths, np.array([i in unseen for i in members]), forks)
        phases = _phases(list(range(len(members))), [now[i] for i in members], conflict, same_approach)
        phases = phases[1:] if not observed and len(phases) > 2 else phases  # nothing was seen, so none need wait
        for k, signal in enumerate(members.tolist()):
            slots = [k in phase for phase in phases]
            programmes[signal] = tuple(step for n in range(len(phases)) for step in _steps(slots, n))
    return programmes


def junction_numbers(stops: np.ndarray) -> np.ndarray:
    """For each of these stop points, a number that those of one junction share."""
    first, second = cKDTree(stops).query_pairs(_JUNCTION_SPAN_M, output_type="ndarray").T
    return components(len(stops), first, second, "weak")


def _relations(paths: list[np.ndarray], guessed: np.ndarray, forks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the paths of one junction: which pairs may not have green together, and which come from one approach."""
    entry = unit(np.array([path[1] - path[0] for path in paths]))
    lines = np.array([shapely.LineString(path) for path in paths])
    cos = dot(entry[:, None], entry)
    conflict = (shapely.distance(lines[:, None], lines) < 1.0) & (cos <= _SAME_APPROACH_COS)
    by_angle = guessed | (forks & ~conflict.any(axis=1))  # a path that ends at a fork before the junction meets nothing
    return np.where(by_angle[:, None] | by_angle, np.abs(cos) < CROSSING_COS, conflict), cos > _SAME_APPROACH_COS


def path_through(road: RoadMap, lane: int) -> np.ndarray:
    """The way through the junction: the signal's lane, carried on while it is short and does not fork."""
    points = road.lanes[lane].points
    for _ in range(4):
        if arc_lengths(points)[-1] > 15.0 or len(road.lanes[lane].successors) != 1:
            break
        lane = road.lanes[lane].successors[0]
        points = np.concatenate([points, road.lanes[lane].points[1:]])
    return points[:, :2] if len(points) > 1 else points[[0, 0], :2]  # a crop can leave one point of a lane


def _phases(members: list[int], now: list[Light], conflict: np.ndarray, same_approach: np.ndarray) -> list[list[int]]:
    phases = [[k for k in members if now[k] == Light.GREEN]]
    waiting = sorted((k for k in members if now[k] != Light.GREEN), key=lambda k: now[k] == Light.YELLOW)
    while waiting:
        phase: list[int] = []
        # Whole approaches first, since one lane often feeds several movements; then any movement that still fits.
        groups = [[j for j in waiting if same_approach[k, j]] for k in waiting] + [[k] for k in members]
        for group in groups:
            if not conflict[np.ix_(group, phase + group)].any():
                phase += [k for k in group if k not in phase]
        phases.append(phase if waiting[0] in phase else waiting[:1])
        waiting = [k for k in waiting if k not in phases[-1]]
    return phases if len(phases) > 1 else [*phases, []]


def _steps(green_in: list[bool], phase: int) -> Programme:
    if not green_in[phase]:
        return ((Light.RED, GREEN_S + YELLOW_S + CLEAR_S),)
    if green_in[(phase + 1) % len(green_in)]:
        return ((Light.GREEN, GREEN_S + YELLOW_S + CLEAR_S),)
    return (Light.GREEN, GREEN_S), (Light.YELLOW, YELLOW_S), (Light.RED, CLEAR_S)

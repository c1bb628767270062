"""What pedestrian signals show: their own programme, or else what the lights of the lanes across them allow."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely.ops import substring

from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import arc_lengths, dot, unit
from shred_sim.scene.lights import Schedule, cycle_of
from shred_sim.scene.model import DERIVED_PROGRAMMES, DT_S, LONGEST_CYCLE_S, Light, RoadMap, Scene, Signal
from shred_sim.scene.phases import CROSSING_COS

CLEARING_MPS = 1.5  # the green ends in time for whoever has just set off to get across at this pace,
_LEAST_GREEN_S = 5.0  # but it lasts this long if it can
_OVERSHOOT_M = 6.0  # a crosswalk this far beyond a path's end still belongs to its junction
_NARROWEST_JUNCTION_M, _WIDEST_JUNCTION_M = 15.0, 45.0
_LEAST_PATH_M = 0.1
_BEYOND_KERB_M = 0.8  # where a light stands


def walk_schedules(scene: Scene, lanes: Sequence[tuple[Signal, Schedule]]) -> dict[int, Schedule]:
    """By crosswalk. `lanes` is what `signal_schedules` gives. A crosswalk that is not listed has no signal."""
    road, known_steps = scene.map, 0 if DERIVED_PROGRAMMES in scene.derived else np.inf
    found = {
        signal.crosswalk: Schedule(
            np.zeros(0, int),
            cycle_of(signal.programme),
            np.inf if signal.authored else known_steps,
            fixed=signal.authored,
        )
        for signal in road.pedestrian_signals
        if signal.programme
    }
    if len(found) == len(road.crosswalks):
        return found
    lit = [(signal, schedule) for signal, schedule in lanes if (schedule.cycle == Light.GREEN).any()]
    if not lit:
        return found
    areas = road.crosswalk_areas
    for crosswalk, across in driven_straight_over(road, areas, [signal for signal, _ in lit]).items():
        if crosswalk not in found:
            length_m = 2 * float(shapely.minimum_bounding_radius(areas[crosswalk]))
            schedule = _between_greens([lit[k][1] for k in across], length_m)
            if (schedule.cycle == Light.GREEN).any():
                found[crosswalk] = schedule
    return found


def driven_straight_over(road: RoadMap, areas: np.ndarray, signals: Sequence[Signal]) -> dict[int, list[int]]:
    """By crosswalk, the signals whose traffic crosses it before any turn. Those who have turned give way instead."""
    tree, across, lit = shapely.STRtree(areas), defaultdict(list), {signal.lane for signal in signals}
    for k, signal in enumerate(signals):
        crossed = {c for path in paths_from(road, signal, lit) for c in _straight_ahead(path, tree)}
        for crosswalk in sorted(crossed):
            if abs(road.crosswalks[crosswalk][:, 2].mean() - signal.stop_point[2]) < LEVEL_M:
                across[crosswalk].append(k)
    return across


def _straight_ahead(path: np.ndarray, crosswalks: shapely.STRtree) -> Iterator[int]:
    entry = unit(path[1] - path[0])
    line = shapely.LineString([*path, path[-1] + _OVERSHOOT_M * unit(path[-1] - path[-2])])
    for crosswalk in crosswalks.query(line, "intersects").tolist():
        inside = shapely.get_coordinates(line.intersection(crosswalks.geometries[crosswalk]))
        if dot(unit(inside[-1] - inside[0]), entry) > CROSSING_COS:
            yield crosswalk


def paths_from(road: RoadMap, signal: Signal, lit: set[int]) -> Iterator[np.ndarray]:
    """Each way from its line through the junction, which may lie beyond a fork. It ends at the next light."""
    own = road.lanes[signal.lane].points[:, :2]
    if len(own) < 2 or not (line := shapely.LineString(own)).length:
        return
    start_m = min(line.project(shapely.Point(signal.stop_point[:2])), line.length - _LEAST_PATH_M)
    first = shapely.get_coordinates(substring(line, max(start_m, 0.0), line.length))
    waiting, seen = [(signal.lane, first, line.length - start_m, False)], set(lit)
    while waiting:
        lane, path, inside_m, forked = waiting.pop()
        onward = road.lanes[lane].successors
        set_back = len(onward) > 1 and not forked and inside_m < _WIDEST_JUNCTION_M
        following = [j for j in onward if j not in seen] if set_back or inside_m < _NARROWEST_JUNCTION_M else []
        if not following:
            yield path
        for j in following:
            seen.add(j)
            more = _head(road.lanes[j].points[:, :2])
            more_m = float(arc_lengths(more)[-1]) + (0.0 if set_back else inside_m)
            waiting.append((j, np.concatenate([path, more[1:]]), more_m, forked or set_back))


def _head(points: np.ndarray) -> np.ndarray:
    """As much of a lane as a junction can hold."""
    if len(points) < 2:
        return points
    return shapely.get_coordinates(substring(shapely.LineString(points), 0.0, _WIDEST_JUNCTION_M))


def _between_greens(traffic: list[Schedule], length_m: float) -> Schedule:
    steps = math.lcm(*(len(schedule.cycle) for schedule in traffic))
    if steps * DT_S > LONGEST_CYCLE_S:  # the lights do not keep in step
        return Schedule(np.zeros(0, int), np.array([Light.UNKNOWN]))
    cycle = walk_cycle([np.resize(schedule.cycle, steps) for schedule in traffic], length_m)
    opening = [
        Light.RED if any(schedule.at(step, 0) in (Light.GREEN, Light.YELLOW) for schedule in traffic) else Light.GREEN
        for step in range(max(len(schedule.opening) for schedule in traffic))
    ]
    return Schedule(np.array(opening, int), cycle, 0, traffic[0].logged, traffic[0].fixed)


def walk_cycle(traffic: Sequence[np.ndarray], length_m: float) -> np.ndarray:
    """Green while all those cycles, which have one length, are red, until it is time to clear the crosswalk."""
    free = np.all([cycle == Light.RED for cycle in traffic], axis=0)
    if free.all():
        return np.full(len(free), Light.GREEN)
    busy, now = np.flatnonzero(np.tile(~free, 3)), np.arange(len(free)) + len(free)
    following = np.searchsorted(busy, now)
    in_time = busy[following] - now > length_m / CLEARING_MPS / DT_S
    just_begun = now - busy[following - 1] <= _LEAST_GREEN_S / DT_S
    return np.where(free & (in_time | just_begun), Light.GREEN, Light.RED)


def beyond_ends(areas: np.ndarray) -> np.ndarray:
    """(2n, 2): a little past both ends of each crosswalk's long axis."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(areas)).reshape(-1, 5, 2)
    sides = np.diff(corners[:, :3], axis=1)
    long = sides[np.arange(len(areas)), np.linalg.norm(sides, axis=-1).argmax(axis=1)]
    centre, reach = corners[:, :4].mean(axis=1), long / 2 + _BEYOND_KERB_M * unit(long)
    return np.stack([centre - reach, centre + reach], axis=1).reshape(-1, 2)

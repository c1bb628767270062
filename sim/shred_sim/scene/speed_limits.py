"""A speed limit for each lane that has none: from the lanes linked to it, else from its road's shape and traffic.

Nothing after a log's current step is read. `benchmarks/speed_limits.py` measures the guesses against known limits.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import cross, dot, unit
from shred_sim.scene.model import AgentType, GroundKind, Lane, LaneKind, Log, RoadMap, Scene
from shred_sim.scene.polylines import Polylines
from shred_sim.scene.runs import SPACING_M, Runs, runs_of_lanes

DERIVED_LIMITS = "speed limits"  # in `Scene.derived`
USUAL_LIMIT_MPS = {
    LaneKind.FREEWAY: 29.0,
    LaneKind.STREET: 11.2,
    LaneKind.UNDEFINED: 11.2,
    LaneKind.BIKE: 8.0,
    LaneKind.ACCESS: 4.5,
}
# Fitted to Waymo's maps.
_SECOND_LANE_MPS, _THIRD_LANE_MPS = 5.1, 3.8  # added to a street's limit
_AISLE_MPS, _LONGEST_AISLE_M = 6.7, 180.0
# Our own choices.
_STRETCH_M = 100.0  # each way along a road, over which its shape is averaged
_OPEN_ROAD_MPS, _LEAST_OPEN_ROAD_M = 19.4, 500.0
_LEAST_MOTORWAY_M = 500.0  # of all lanes that run one way together
_AISLE_RADIUS_M = 100.0
_BEND_ACCEL_MPS2 = 2.0
_JUNCTION_REACH_M = 15.0
_LONGEST_LINK_M = 60.0  # a shorter run only joins others
_LONGEST_GAP_M = 300.0  # between two limits, over which the first holds
_SLOW_ZONE_SHARE = 0.9  # of the usual limit
_MOST_ABREAST = 5
_LIMIT_PER_FASTEST, _HIGHEST_GUESS_MPS, _FASTEST_REAL_MPS = 0.9, 36.1, 60.0
_LEAST_SIGHTINGS = 3


def with_speed_limits(scene: Scene) -> Scene:
    """Every lane has a limit, and those that were worked out are marked so."""
    lanes = scene.map.lanes
    if not all(lane.speed_limit_mps for lane in lanes):
        lanes = tuple(
            lane if lane.speed_limit_mps else replace(lane, speed_limit_mps=limit, limit_guessed=True)
            for lane, limit in zip(lanes, _limits_mps(scene.map, scene.log).tolist(), strict=True)
        )
        scene = replace(scene, map=replace(scene.map, lanes=lanes))
    kinds = {lane.kind for lane in lanes if lane.limit_guessed}
    name = f"bike lanes' {DERIVED_LIMITS}" if kinds == {LaneKind.BIKE} else DERIVED_LIMITS
    return replace(scene, derived=(*scene.derived, name)) if kinds and name not in scene.derived else scene


def _limits_mps(road: RoadMap, log: Log | None) -> np.ndarray:
    """By lane, the given limit or else a guess."""
    given = np.array([lane.speed_limit_mps for lane in road.lanes])
    limits = np.where(given > 0, given, [USUAL_LIMIT_MPS[lane.kind] for lane in road.lanes])
    driven = [k for k, lane in enumerate(road.lanes) if lane.kind != LaneKind.BIKE]
    if given[driven].all():
        return limits
    with_length = [k for k in driven if np.diff(road.lanes[k].points[:, :2], axis=0).any()]
    if not with_length:
        return limits
    runs = runs_of_lanes(road.lanes, with_length)
    by_shape, open_road = _by_shape(road, runs)
    guess = np.maximum(by_shape, _by_traffic(log, runs))
    linked = _by_linked_lanes(given[runs.lane], runs, guess, limits[runs.lane], open_road)
    sums, metres = (
        np.bincount(runs.lane, values * runs.length_m, len(given)) for values in (np.where(linked, linked, guess), 1.0)
    )
    limits[with_length] = np.where(given, given, (sums / np.maximum(metres, 1e-12)).round(2))[with_length]
    short = set(runs.lane[(runs.total(runs.length_m) < _LONGEST_LINK_M) & (linked == 0)].tolist()) - runs.turns
    joining = runs.turns | set(driven).difference(with_length)
    _join(limits, road.lanes, {k for k in short if not given[k]}, {k for k in joining if not given[k]})
    return limits


def _join(limits: np.ndarray, lanes: Sequence[Lane], short: set[int], turns: set[int]) -> None:
    """Raise short runs to the lanes that they link, and give each turn the highest limit that it links."""
    linked = defaultdict(list)
    for k, lane in enumerate(lanes):
        for j in lane.successors:
            if LaneKind.BIKE not in (lane.kind, lanes[j].kind):
                linked[k].append(j)
                linked[j].append(k)
    for k in sorted(short):
        limits[k] = max(limits[j] for j in (k, *linked[k]) if j not in turns and lanes[j].kind == lanes[k].kind)
    while reached := [k for k in turns if not turns.issuperset(linked[k])]:
        limits[reached] = [max(limits[j] for j in linked[k] if j not in turns) for k in reached]
        turns = turns.difference(reached)


def _by_linked_lanes(
    given: np.ndarray, runs: Runs, guess: np.ndarray, usual: np.ndarray, open_road: np.ndarray
) -> np.ndarray:
    """By point, a limit that is given beside it or along its run, or 0.

    A slow zone may have ended, so before a run's first limit, after its last and in a long gap, at least the usual
    limit holds. Where a limit is slower than usual, or covers the lesser part of an open road, the guess does.
    """
    limits, index = given.copy(), np.arange(len(given))
    for _ in range(_MOST_ABREAST):
        beside = runs.highest_beside(limits)
        mostly = np.bincount(runs.lane, np.where(beside > 0, 1, -1))[runs.lane] >= 0
        limits = np.where(limits > 0, limits, beside * (mostly | (beside >= guess)))
    last = np.maximum.accumulate(np.where(limits > 0, index, 0))
    coming = np.minimum.accumulate(np.where(limits > 0, index, index[-1])[::-1])[::-1]
    before, after = (limits[source] * (runs.run[source] == runs.run) for source in (last, coming))
    nearest = np.where(before > 0, before, after)
    bridged = (before > 0) & (after > 0) & ((coming - last) * SPACING_M < _LONGEST_GAP_M)
    is_zone = (nearest < _SLOW_ZONE_SHARE * usual) | (open_road & (runs.total(np.where(limits > 0, 1, -1)) < 0))
    outside = np.maximum(nearest, np.where(is_zone, guess, np.minimum(guess, usual)))
    return np.select([bridged, nearest > 0], [before, outside])


def _by_shape(road: RoadMap, runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    """By point: faster with more lanes and on open road, and slower in a car park. And which is open road."""
    two, three = (runs.around(runs.lanes_abreast >= count, _STRETCH_M) for count in (2, 3))
    limits = USUAL_LIMIT_MPS[LaneKind.STREET] + _SECOND_LANE_MPS * two + _THIRD_LANE_MPS * three
    open_road_mps = _open_road_mps(road, runs, several_lanes=two > 0.5)
    limits = np.maximum(limits, open_road_mps)
    limits[_in_aisle(road, runs) & (two < 0.5)] = _AISLE_MPS
    for kind in (LaneKind.FREEWAY, LaneKind.ACCESS):
        limits[runs.kind == kind] = USUAL_LIMIT_MPS[kind]
    return limits, open_road_mps > 0


def _open_road_mps(road: RoadMap, runs: Runs, several_lanes: np.ndarray) -> np.ndarray:
    """Far from any junction, crosswalk, sign, driveway or bike lane, what the road and its bends allow. Elsewhere 0."""
    lines = [lane.points for k, lane in enumerate(road.lanes) if k in runs.turns or lane.kind == LaneKind.BIKE]
    lines += [*road.crosswalks, *_driveways(road)]
    lines += [sign.position[None] for sign in road.stop_signs] + [signal.stop_point[None] for signal in road.signals]
    in_town = runs.around(runs.crossed | _near(runs, lines, _JUNCTION_REACH_M), _LEAST_OPEN_ROAD_M / 2) > 0
    length_m, divided = runs.total(runs.length_m), runs.around(runs.oncoming >= 0, _STRETCH_M) < 0.1
    lanes_m = runs.total(runs.length_m * runs.lanes_abreast)
    limits = np.select(
        [in_town, several_lanes & divided & (lanes_m > _LEAST_MOTORWAY_M), length_m > _LEAST_OPEN_ROAD_M],
        [0.0, USUAL_LIMIT_MPS[LaneKind.FREEWAY], _OPEN_ROAD_MPS],
    )
    return np.asarray(
        np.minimum(limits, np.sqrt(_BEND_ACCEL_MPS2 / runs.around(runs.curvature, _STRETCH_M).clip(1e-6)))
    )


def _in_aisle(road: RoadMap, runs: Runs) -> np.ndarray:
    """In a car park, or on a short run with neither paint nor driveways, where the map has paint and longer runs.

    On a map that shows no driveways, a side street looks the same, so the run must also wind or be full of turns.
    """
    parks = [shapely.Polygon(g.ring[:, :2]) for g in road.grounds if g.kind == GroundKind.PARKING and len(g.ring) > 2]
    inside = np.zeros(len(runs.run), bool)
    if parks:
        inside[shapely.STRtree(parks).query(shapely.points(runs.points[:, :2]), "within")[0]] = True
    length_m = runs.total(runs.length_m)
    if not road.markings or length_m.max() < _LONGEST_AISLE_M:
        return inside
    painted = _near(runs, [line.points for line in road.markings], 3.0)
    bare = runs.around(painted | _near(runs, _driveways(road), 6.0), _STRETCH_M) < 0.25
    if not _driveways(road):
        at_turns = _near(runs, [road.lanes[k].points for k in runs.turns], _JUNCTION_REACH_M)
        winding = runs.around(runs.curvature, _STRETCH_M) > 1 / _AISLE_RADIUS_M
        bare &= winding | (runs.around(at_turns, _STRETCH_M) > 0.5)
    return np.asarray(inside | (bare & (length_m < _LONGEST_AISLE_M)))


def _driveways(road: RoadMap) -> list[np.ndarray]:
    return [ground.ring for ground in road.grounds if ground.kind == GroundKind.DRIVEWAY and not ground.derived]


def _near(runs: Runs, lines: Sequence[np.ndarray], reach_m: float) -> np.ndarray:
    """By point, whether one of the lines passes within reach on its level."""
    points = Polylines.of([line for line in lines if len(line)]).resampled(2.0).points
    stretch = np.array([1, 1, reach_m / (2 * LEVEL_M)])
    return np.asarray(cKDTree(points * stretch).query(runs.points * stretch, distance_upper_bound=reach_m)[0] < reach_m)


def _by_traffic(log: Log | None, runs: Runs) -> np.ndarray:
    """By point, a little under the speed of the fastest vehicle in the history, on its run or one beside that."""
    fastest = np.zeros(len(runs.run))
    if log is None:
        return fastest
    position, velocity = _vehicles_so_far(log)
    near = cKDTree(runs.points[:, :2]).query(position[:, :2], k=list(range(1, min(8, len(fastest)) + 1)))[1]
    offset, forward = position[:, None] - runs.points[near], runs.forward[near]
    fits = (np.abs(cross(forward, offset)) < 2.5) & (np.abs(dot(forward, offset)) < 4.0)
    fits &= (dot(forward, unit(velocity)[:, None]) > 0.9) & (np.abs(offset[..., 2]) < 2 * LEVEL_M)
    by_run, matched = np.zeros(runs.run[-1] + 1), fits.any(axis=1)
    own = near[np.arange(len(near)), fits.argmax(axis=1)]
    np.maximum.at(by_run, runs.run[own[matched]], np.linalg.norm(velocity[matched], axis=1))
    fastest = by_run[runs.run]
    for _ in range(_MOST_ABREAST):
        fastest = np.maximum(fastest, runs.highest_beside(fastest))
    return np.minimum(_LIMIT_PER_FASTEST * fastest, _HIGHEST_GUESS_MPS)


def _vehicles_so_far(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """Each vehicle's position and velocity at the step of its median speed, which a tracker's glitch does not move."""
    seen = log.valid[:, : log.current_step + 1]
    tracks = np.flatnonzero(
        (log.type == AgentType.VEHICLE) & (seen.sum(axis=1) >= min(_LEAST_SIGHTINGS, seen.shape[1]))
    )
    speeds = np.where(seen[tracks], np.linalg.norm(log.velocity[tracks, : log.current_step + 1], axis=-1), np.inf)
    steps = np.argsort(speeds, axis=1)[np.arange(len(tracks)), (seen[tracks].sum(axis=1) - 1) // 2]
    real = speeds[np.arange(len(tracks)), steps] < _FASTEST_REAL_MPS
    return log.position[tracks, steps][real], log.velocity[tracks, steps][real]

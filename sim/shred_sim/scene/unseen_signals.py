"""Signals that a log did not see. The recording vehicle mostly sees those of its own approach alone."""

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from shapely.ops import substring

from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import arc_lengths, cross, direction, dot, unit
from shred_sim.scene.model import AgentType, LaneKind, Light, Log, RoadMap, Signal
from shred_sim.scene.phases import CROSSING_COS, LIT

_LONGEST_M = 80.0  # of a lane through a junction
_REACH_M = 60.0  # from a signal that was seen, to the other stop lines of its junction
_MOVING_MPS, _STANDING_MPS, _BRAKING_MPS2 = 2.5, 0.5, 3.0


def complete_signals(road: RoadMap, log: Log) -> tuple[tuple[Signal, ...], list[Light]]:
    """The map's signals, then one for each further lane into their junctions, and what all show at the current step.

    A state that was not seen is guessed from the seen ones and from the vehicles at the line. The future is not read.
    """
    signals = list(road.signals)
    now = [_last_seen(states[: log.current_step + 1]) for states in log.lights]
    seen = {
        s.lane: light
        for s, light in zip(signals, now, strict=True)
        if light in LIT and not s.programme and len(road.lanes[s.lane].points) > 1
    }
    if not seen:
        return road.signals, now
    known = {s.lane for s, light in zip(signals, now, strict=True) if light != Light.UNKNOWN or s.programme}
    guessed = _guess(road, log, seen, [lane for lane in _junction_lanes(road, list(seen)) if lane not in known])
    now = [guessed.get(s.lane, light) for s, light in zip(signals, now, strict=True)]
    for lane in sorted(guessed.keys() - {s.lane for s in signals}):
        signals.append(Signal(lane, road.lanes[lane].points[0]))
        now.append(guessed[lane])
    return tuple(signals), now


def _last_seen(states: np.ndarray) -> Light:
    """Detections flicker, so one from the last second stands."""
    return next((Light(state) for state in states[:-12:-1] if state), Light.UNKNOWN)


def _entries(road: RoadMap, lanes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Where each lane starts, and in which direction."""
    first = np.array([road.lanes[lane].points[:2] for lane in lanes]).reshape(-1, 2, 3)
    return first[:, 0], unit(first[:, 1, :2] - first[:, 0, :2])


def approach_numbers(starts: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """A label for each lane, shared by those that start abreast."""
    offset = starts[:, None] - starts
    abreast = (np.abs(dot(offset, forward)) < 4.0) & (np.abs(cross(forward, offset)) < 5.5)
    abreast &= (dot(forward[:, None], forward) > 0.8) & (np.abs(offset[..., 2]) < LEVEL_M)
    return np.asarray(connected_components(abreast, directed=False)[1])


def _junction_lanes(road: RoadMap, lit: list[int]) -> list[int]:
    """The lanes that cross a lit one, or cross those, and the lanes that start abreast of any of them."""
    lit_starts, signed = _entries(road, lit)[0], {lane for sign in road.stop_signs for lane in sign.lanes}
    lanes = lit + [
        k
        for k, lane in enumerate(road.lanes)
        if k not in lit and k not in signed and lane.kind != LaneKind.FREEWAY and len(lane.points) > 1
        if np.linalg.norm((lit_starts - lane.points[0]) * (1, 1, _REACH_M / LEVEL_M), axis=1).min() < _REACH_M
        if arc_lengths(lane.points)[-1] < _LONGEST_M
    ]
    lines = np.array([shapely.LineString(road.lanes[k].points[:, :2]) for k in lanes])
    middles = np.array([substring(line, 0.15, 0.85, normalized=True) for line in lines])
    crossing, approach = shapely.crosses(middles[:, None], lines), approach_numbers(*_entries(road, lanes))
    crossing &= crossing.T  # lanes that fork or merge meet only near their ends
    inside = np.arange(len(lanes)) < len(lit)
    for _ in range(2):
        inside = np.isin(approach, approach[inside | crossing[inside].any(axis=0)])
    found = [lane for lane, kept in zip(lanes, inside, strict=True) if kept]
    onward = {k for lane in found for k in road.lanes[lane].successors}
    return [lane for lane in found if lane not in onward]


def _guess(road: RoadMap, log: Log, seen: dict[int, Light], unseen: list[int]) -> dict[int, Light]:
    """An approach that no green crosses is green if its traffic is going, or if the seen way straight on along its
    road is green, or, where none was seen, if nobody waits at it.
    """
    lanes = [*seen, *unseen]
    starts, forward = _entries(road, lanes)
    approach, is_seen = approach_numbers(starts, forward), np.arange(len(lanes)) < len(seen)
    near = np.linalg.norm(starts[:, None] - starts, axis=-1) < _REACH_M
    across = np.abs(dot(forward[:, None], forward)) < CROSSING_COS
    straight = (
        dot(unit(np.array([road.lanes[lane].points[-1] for lane in lanes])[:, :2] - starts[:, :2]), forward) > 0.9
    )
    going, waiting = _traffic(log, starts, forward)
    state = np.array([*seen.values(), *[Light.RED] * len(unseen)])
    for label in sorted(set(approach[~is_seen].tolist()), key=lambda label: not going[approach == label].any()):
        own = approach == label
        in_line = is_seen & straight & (own if (own & is_seen & straight).any() else (near & ~across)[own].any(axis=0))
        crossed = (state[(near & across)[own].any(axis=0)] != Light.RED).any()
        likely = (state[in_line] == Light.GREEN).any() if in_line.any() else not waiting[own].any()
        if not crossed and (likely or (going[own].any() and not (own & is_seen).any())):
            state[own & ~is_seen] = Light.GREEN
    return {lane: Light(light) for lane, light in zip(unseen, state[~is_seen], strict=True)}


def _traffic(log: Log, starts: np.ndarray, forward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each stop line: is a vehicle just past it or too fast to stop for it, and does one stand at it?"""
    tracks = log.present[log.type[log.present] == AgentType.VEHICLE]
    offset = log.position[tracks, log.current_step][:, None] - starts
    speed = np.linalg.norm(log.velocity[tracks, log.current_step], axis=1)[:, None]
    past = dot(offset, forward)
    in_lane = (np.abs(cross(forward, offset)) < 1.8) & (np.abs(offset[..., 2]) < 2 * LEVEL_M)
    in_lane &= dot(direction(log.heading[tracks, log.current_step])[:, None], forward) > 0.9
    going = (speed > _MOVING_MPS) & (past > -(speed**2) / (2 * _BRAKING_MPS2)) & (past < 2 * speed)
    waiting = (speed < _STANDING_MPS) & (past > -8.0) & (past < 2.0)
    return (in_lane & going).any(axis=0), (in_lane & waiting).any(axis=0)

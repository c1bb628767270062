"""What Waymo's enumerations mean, for every container of Waymo scenes."""

from collections.abc import Iterable, Mapping

import numpy as np

from shred_sim.scene.model import LaneKind, Light, Marking, Signal

LIGHTS = {
    "unknown": Light.UNKNOWN,
    "arrow_stop": Light.RED,
    "arrow_caution": Light.YELLOW,
    "arrow_go": Light.GREEN,
    "stop": Light.RED,
    "caution": Light.YELLOW,
    "go": Light.GREEN,
    "flashing_stop": Light.FLASHING_RED,
    "flashing_caution": Light.UNKNOWN,
}  # in the order of the enumeration

Sighting = tuple[str, int, Light, tuple[float, float, float]]  # lane id, step, state, stop point


def lane_kind(code: int) -> LaneKind:
    return LaneKind(code) if 0 <= code <= LaneKind.BIKE else LaneKind.UNDEFINED


def marking(code: int, points: np.ndarray) -> Marking:
    return Marking(points, broken=code in (1, 4, 5), yellow=code >= 4)


def collect_signals(
    sightings: Iterable[Sighting], lane_index: Mapping[str, int], steps: int, current_step: int
) -> tuple[tuple[Signal, ...], np.ndarray, np.ndarray, int]:
    """Signals, their states (S, T), their stop points (S, T, 2), and how many name a lane that is absent."""
    by_lane: dict[str, dict[int, tuple[Light, tuple[float, float, float]]]] = {}
    for lane, step, light, point in sightings:
        if 0 <= step < steps:
            by_lane.setdefault(lane, {})[step] = light, point
    known = sorted((lane for lane in by_lane if lane in lane_index), key=lane_index.__getitem__)
    states, points = np.zeros((len(known), steps), np.int8), np.zeros((len(known), steps, 2))
    signals = []
    for row, lane in enumerate(known):
        seen = by_lane[lane]
        for step, (light, point) in seen.items():
            states[row, step], points[row, step] = light, point[:2]
        latest = max((step for step in seen if step <= current_step), default=min(seen))
        signals.append(Signal(lane_index[lane], np.array(seen[latest][1])))
    return tuple(signals), states, points, len(by_lane) - len(known)

"""interPlan's closed-loop score for one drive. docs/evaluation.md gives the formula."""

from dataclasses import dataclass

import numpy as np
import scipy

from shred_learn.evaluation.interplan.cases import OBSTACLE_FAMILIES, Case
from shred_learn.evaluation.safety.fault import BEHIND_DEG, STOPPED_MPS, drove_into
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.geometry import box_corners, box_gaps, cross, direction, dot, wrap
from shred_sim.scene.model import DT_S, AgentType

LANE_WIDTH_M = 3.5  # where a corridor has no second lane to measure it by


@dataclass(frozen=True, eq=False)
class Drive:
    """A agents over T steps, the start included. Agent 0 is the ego."""

    type: np.ndarray  # (A,)
    length: np.ndarray
    width: np.ndarray
    xy: np.ndarray  # (A, T, 2)
    heading: np.ndarray  # (A, T)
    speed: np.ndarray
    valid: np.ndarray

    def boxes(self, agents: int | slice, ahead_s: float = 0.0) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        xy = self.xy[agents] + ahead_s * self.speed[agents][..., None] * direction(self.heading[agents])
        return xy, self.heading[agents], self.length[agents, None], self.width[agents, None]


@dataclass(frozen=True)
class Score:
    total: float  # 0 to 1
    multipliers: dict[str, float]
    parts: dict[str, float]


def score_drive(case: Case, drive: Drive, edges: RoadEdges, ground_m: float = 0.0) -> Score:
    road = case.corridor
    along, offset = road.locate(drive.xy[0])
    travelled = along[-1] - along[0]
    progress = 0.0 if travelled < -2.0 else min(1.0, max(travelled, 2.0) / max(case.reference_m, 2.0))
    in_one_lane = _in_one_lane(case, drive)
    corners = box_corners(*drive.boxes(0)).reshape(-1, 2)
    multipliers = {
        "collision": _collision(drive, in_one_lane),
        "drivable_area": float(
            edges.distance(np.column_stack([corners, np.full(len(corners), ground_m)])).max() <= 0.3
        ),
        "making_progress": float(progress >= 0.2),
    }
    parts = {
        "progress": progress,
        "ttc": _time_to_collision(drive, in_one_lane),
        "lane_goal": _lane_goal(case, float(offset[-1])),
        "speed": max(0.0, 1.0 - float(np.maximum(drive.speed[0] - road.limit_mps, 0).mean()) / 2.23),
        "comfort": _comfort(drive),
    }
    weights = {"progress": 5, "ttc": 5, "lane_goal": 4, "speed": 4, "comfort": 2}
    if case.family in OBSTACLE_FAMILIES:
        multipliers["obstacle_passed"] = float(progress >= case.obstacle_m / case.reference_m)
    if case.family in OBSTACLE_FAMILIES and case.family != "jaywalker":  # these may need the oncoming lane
        parts["direction"], weights["direction"] = _direction(case, along, offset), 1
    else:
        multipliers["direction"] = _direction(case, along, offset)
    weighted = sum(weights[name] * value for name, value in parts.items()) / sum(weights.values())
    return Score(float(np.prod(list(multipliers.values())) * weighted), multipliers, parts)


def _centres(case: Case) -> np.ndarray:
    road = case.corridor
    return np.array([*road.lanes, *(() if road.oncoming is None else (road.oncoming,))])


def _in_one_lane(case: Case, drive: Drive) -> np.ndarray:
    centres = _centres(case)
    half = (np.diff(centres).min() if len(centres) > 1 else LANE_WIDTH_M) / 2
    offsets = case.corridor.locate(box_corners(*drive.boxes(0)).reshape(-1, 2))[1].reshape(-1, 4)
    return np.asarray((np.abs(offsets[..., None] - centres) <= half).all(axis=1).any(axis=1))


def _bearing_deg(drive: Drive) -> np.ndarray:
    """(A - 1, T): how far off the ego's heading each other agent lies."""
    offset, forward = drive.xy[1:] - drive.xy[0], direction(drive.heading[0])
    return np.degrees(np.abs(np.arctan2(cross(forward, offset), dot(forward, offset))))


def _touching(drive: Drive, ahead_s: float = 0.0) -> np.ndarray:
    return np.asarray((box_gaps(drive.boxes(0, ahead_s), drive.boxes(slice(1, None), ahead_s)) < 0) & drive.valid[1:])


def _collision(drive: Drive, in_one_lane: np.ndarray) -> float:
    """Each party counts once, at its first contact."""
    touching, bearing = _touching(drive), _bearing_deg(drive)
    xy, heading, length, width = drive.boxes(0)
    bumper = xy + length / 2 * direction(heading), heading, np.zeros(1), width
    at_front = box_gaps(bumper, drive.boxes(slice(1, None))) < 0
    blamed = []
    for other in np.flatnonzero(touching.any(axis=1)):
        t = touching[other].argmax()
        if drove_into(
            drive.speed[0, t], drive.speed[1 + other, t], bearing[other, t], at_front[other, t], ~in_one_lane[t]
        ):
            blamed.append(drive.type[1 + other])
    return 0.0 if any(kind != AgentType.OTHER for kind in blamed) else max(0.0, 1.0 - 0.5 * len(blamed))


def _time_to_collision(drive: Drive, in_one_lane: np.ndarray) -> float:
    bearing = _bearing_deg(drive)
    crossing = np.abs(np.sin(drive.heading[1:] - drive.heading[0])) > 0.5
    counts = (bearing < 30) | ((bearing <= BEHIND_DEG) & (crossing | ~in_one_lane))
    counts &= (np.abs(drive.speed[0]) >= STOPPED_MPS) & ~np.logical_or.accumulate(_touching(drive), axis=1)
    return float(not any((_touching(drive, ahead_s) & counts).any() for ahead_s in np.arange(0.1, 0.95, 0.1)))


def _lane_goal(case: Case, last_offset_m: float) -> float:
    centres = _centres(case)
    first, last, goal = (int(np.abs(centres - offset).argmin()) for offset in (0.0, last_offset_m, case.goal_lane))
    return max(0.0, 1.0 - abs(goal - last) / abs(goal - first)) if goal != first else 1.0 if last == goal else 0.5


def _direction(case: Case, along: np.ndarray, offset: np.ndarray) -> float:
    road = case.corridor
    wrong_side = (
        np.zeros(len(offset), bool) if road.oncoming is None else offset > (max(road.lanes) + road.oncoming) / 2
    )
    against = np.diff(along) * np.where(wrong_side[1:], 1.0, -1.0)
    worst = np.convolve(against, np.ones(round(1 / DT_S))).max() if len(against) else 0.0
    return 1.0 if worst < 2.0 else 0.5 if worst <= 6.0 else 0.0


def _comfort(drive: Drive) -> float:
    speed = drive.speed[0]
    if len(speed) < 17:
        return 1.0
    yaw = np.concatenate([[0.0], np.cumsum(wrap(np.diff(drive.heading[0])))])
    forward = scipy.signal.savgol_filter(np.gradient(speed, DT_S), 8, 2)
    lateral = scipy.signal.savgol_filter(speed * np.gradient(yaw, DT_S), 8, 2)

    def peak(series: np.ndarray, window: int, derivative: int) -> float:
        return float(np.abs(scipy.signal.savgol_filter(series, window, max(2, derivative + 1), derivative, DT_S)).max())

    within = [-4.05 <= forward.min() <= forward.max() <= 2.40, np.abs(lateral).max() < 4.89, peak(yaw, 5, 1) < 0.95]
    return float(
        all(
            [
                *within,
                peak(yaw, 5, 2) < 1.93,
                peak(forward, 15, 1) < 4.13,
                peak(np.hypot(forward, lateral), 15, 1) < 8.37,
            ]
        )
    )

"""The published kind of observation in few slots: the ego, and the nearest agents, road segments and stop lines.

It holds no route. A small network learns slowly from raw coordinates, so each item also says how near it is, and
distances are squeezed so that the first metres count most. `kernels.observe_paper_small` chooses and measures them.
"""

from typing import Any

from shred_sim.engine.observations import paper
from shred_sim.engine.observations.laptop import Feature
from shred_sim.formulas import Number, flag, maximum, minimum, soft, sqrt
from shred_sim.scene.model import AgentType

SLOTS = {"others": 8, "edges": 10, "lanes": 6, "signals": 2}
FAR_M, HORIZON_S = 20.0, 4.0
_NEAR_M, _SPEED_MPS, _SLOW_MPS, _LENGTH_M, _WIDTH_M = 3.0, 10.0, 3.0, 5.0, 2.0  # what reads as 1, or as half
_ACCEL_MPS2, _STEER_RAD, _ROLLED_M = 2.5, 0.4, 10.0
_VARIED = (
    *("throttle", "steering", "acceleration", "top_speed", "speed_limit_mps", "centre_bias_m"),
    *("collision_weight", "offroad_weight", "comfort_weight", "speeding_weight", "road_incursion_weight"),
    *("lane_align_weight", "velocity_align_weight", "lane_centre_weight", "reverse_weight", "edge_preference_weight"),
)


def _length(v: Any) -> Number:
    return sqrt(v.x**2 + v.y**2)


def _nearness(metres: Number, half_at_m: float = _NEAR_M) -> Number:
    return half_at_m / (half_at_m + maximum(metres, 0.0))


def _squeezed(metres: Number, half_at_m: float) -> Number:
    return 2.0 * soft(metres / half_at_m)


EGO: dict[str, Feature] = {
    **{name: paper.EGO[name] for name in ("is_vehicle", "is_pedestrian", "is_cyclist", "goal_masked", "no_goal")},
    "goal_ahead": lambda o: paper.sees_goal(o) * _squeezed(o.goal.x, FAR_M),
    "goal_left": lambda o: paper.sees_goal(o) * _squeezed(o.goal.y, _NEAR_M),
    "goal_cos": lambda o: paper.sees_goal(o) * o.goal.x / (_length(o.goal) + 0.5),
    "goal_sin": lambda o: paper.sees_goal(o) * 2.0 * o.goal.y / (_length(o.goal) + 0.5),
    "goal_nearness": lambda o: paper.sees_goal(o) * 3.0 * _nearness(_length(o.goal)),
    "speed": lambda o: o.agent.kinematics.speed / _SPEED_MPS,
    "slow_speed": lambda o: _squeezed(o.agent.kinematics.speed, _SLOW_MPS),
    "accel": lambda o: o.agent.kinematics.accel / _ACCEL_MPS2,
    "lateral_accel": lambda o: o.agent.kinematics.lateral_accel / _ACCEL_MPS2,
    "steer": lambda o: _squeezed(o.agent.kinematics.steer, _STEER_RAD / 2),
    "length": lambda o: o.agent.body.size.x / _LENGTH_M,
    "width": lambda o: o.agent.body.size.y / _WIDTH_M,
    "colliding": paper.EGO["colliding"],
    "just_stopped": lambda o: 1.0 - minimum(o.agent.conduct.rolled_m / _ROLLED_M, 1.0),
    **{name: paper.EGO[name] for name in _VARIED},
}

OTHERS: dict[str, Feature] = {
    "present": lambda o: 1.0,
    "ahead": lambda o: _squeezed(o.offset.x, FAR_M),
    "left": lambda o: _squeezed(o.offset.y, FAR_M),
    "close_ahead": lambda o: _squeezed(o.offset.x, _NEAR_M),
    "close_left": lambda o: _squeezed(o.offset.y, _NEAR_M),
    "nearness": lambda o: 3.0 * _nearness(o.gap_m),
    "heading_cos": lambda o: o.turn.x,
    "heading_sin": lambda o: o.turn.y,
    "speed": lambda o: _squeezed(o.other.kinematics.speed, _SPEED_MPS / 2),
    "closing_ahead": lambda o: _squeezed(o.closing.x, _SPEED_MPS / 2),
    "closing_left": lambda o: _squeezed(o.closing.y, _SPEED_MPS / 2),
    "approach_time": lambda o: o.approach_s / HORIZON_S,
    "approach_nearness": lambda o: 3.0 * _nearness(o.approach_gap_m, 1.0) * _nearness(o.approach_s, HORIZON_S / 2),
    "length": lambda o: o.other.body.size.x / _LENGTH_M,
    "width": lambda o: o.other.body.size.y / _WIDTH_M,
    "is_pedestrian": lambda o: flag(o.other.body.type == AgentType.PEDESTRIAN),
}

# `point` is the segment's nearest to the agent, and `aside_m` how far the agent is to the left of its line.
EDGES: dict[str, Feature] = {
    "present": lambda o: 1.0,
    "nearness": lambda o: 3.0 * _nearness(_length(o.point)),
    "ahead": lambda o: _squeezed(o.point.x, 2 * _NEAR_M),
    "left": lambda o: _squeezed(o.point.y, _NEAR_M),
    "middle_ahead": lambda o: _squeezed(o.offset.x, FAR_M),
    "middle_left": lambda o: _squeezed(o.offset.y, FAR_M),
    "heading_cos": lambda o: o.turn.x,
    "heading_sin": lambda o: 2.0 * o.turn.y,
    "aside": lambda o: _squeezed(o.aside_m, _NEAR_M / 2),
    "length": lambda o: o.item.size.x / FAR_M,
}

LANES = EDGES  # lane centres, or for a pedestrian the sides of crosswalks

SIGNALS: dict[str, Feature] = {
    "present": lambda o: 1.0,
    "ahead": lambda o: _squeezed(o.offset.x, FAR_M),
    "left": lambda o: _squeezed(o.offset.y, _NEAR_M),
    "nearness": lambda o: 3.0 * _nearness(o.offset.x - 0.5 * o.agent.body.size.x),
    "heading_sin": lambda o: o.turn.y,
    **{name: paper.SIGNALS[name] for name in ("is_signal", "red", "yellow", "green")},
    "passed": lambda o: flag(o.offset.x < 0.0),
}

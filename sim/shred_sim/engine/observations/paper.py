"""The published observation: the ego, 20 agents, 200 road segments and 16 stop lines, all in the ego's frame.

Its features are declared as `laptop`'s are, from what `kernels.observe_paper` has measured.
"""

import math
from typing import Any

from shred_sim.engine.observations.laptop import Feature
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.events import Event
from shred_sim.formulas import Number, clamp, flag, has
from shred_sim.scene.model import AgentType, Light

NEIGHBOURS = 20
RANGE_M = 50.0  # within which others are seen; positions are divided by it
_GOAL_M, _SPEED_MPS, _WIDTH_M, _LENGTH_M, _SEGMENT_M = 200.0, 100.0, 15.0, 30.0, 100.0  # what reads as 1
_ACCEL_MPS2, _LATERAL_MPS2 = 5.0, 4.0
_HALF_LINE_M = 1.75
_MOST_SCALED = 9.0  # bounds what a value far outside its range reads
_PARAMETERS = (
    *("throttle", "steering", "acceleration", "top_speed", "speed_limit_mps", "centre_bias_m"),
    *("collision_weight", "offroad_weight", "comfort_weight", "headway_weight", "red_light_weight"),
    *("stop_line_weight", "speeding_weight", "road_incursion_weight", "route_weight"),
    *("progress_weight", "goal_weight", "lane_align_weight", "velocity_align_weight", "lane_centre_weight"),
    *("velocity_weight", "reverse_weight", "survival_weight", "edge_preference_weight"),
)


def _scaled(name: str) -> Feature:
    def feature(o: Any) -> Number:
        value = getattr(o.scaling.factor, name) * getattr(o.agent.parameters, name) + getattr(o.scaling.offset, name)
        return clamp(value, -_MOST_SCALED, _MOST_SCALED)

    return feature


def sees_goal(o: Any) -> Number:
    return flag((o.agent.goal.mode == GoalMode.MAP) | (o.agent.goal.mode == GoalMode.AUTHORED))


EGO: dict[str, Feature] = {
    "is_vehicle": lambda o: flag(o.agent.body.type == AgentType.VEHICLE),
    "is_pedestrian": lambda o: flag(o.agent.body.type == AgentType.PEDESTRIAN),
    "is_cyclist": lambda o: flag(o.agent.body.type == AgentType.CYCLIST),
    "goal_ahead": lambda o: o.goal.x * (sees_goal(o) / _GOAL_M),
    "goal_left": lambda o: o.goal.y * (sees_goal(o) / _GOAL_M),
    "goal_masked": lambda o: flag(o.agent.goal.mode == GoalMode.MASKED),
    "no_goal": lambda o: flag(o.agent.goal.mode == GoalMode.NONE),
    "speed": lambda o: o.agent.kinematics.speed / _SPEED_MPS,
    "width": lambda o: o.agent.body.size.y / _WIDTH_M,
    "length": lambda o: o.agent.body.size.x / _LENGTH_M,
    "colliding": lambda o: flag(has(o.agent.life.events, Event.COLLISION)),
    "steer": lambda o: o.agent.kinematics.steer / math.pi,
    "accel": lambda o: o.agent.kinematics.accel / _ACCEL_MPS2,
    "lateral_accel": lambda o: o.agent.kinematics.lateral_accel / _LATERAL_MPS2,
    "stop_sign": lambda o: flag(o.agent.navigation.light == Light.FLASHING_RED),
    "has_stopped": lambda o: o.agent.navigation.has_stopped,
    "over_stop_line": lambda o: flag(has(o.agent.life.events, Event.STOP_LINE)),
    **{name: _scaled(name) for name in _PARAMETERS},
}

OTHERS: dict[str, Feature] = {
    "ahead": lambda o: o.offset.x / RANGE_M,
    "left": lambda o: o.offset.y / RANGE_M,
    "width": lambda o: o.other.body.size.y / _WIDTH_M,
    "length": lambda o: o.other.body.size.x / _LENGTH_M,
    "heading_cos": lambda o: o.turn.x,
    "heading_sin": lambda o: o.turn.y,
    "speed": lambda o: o.other.kinematics.speed / _SPEED_MPS,
    "type": lambda o: o.other.body.type / 4.0,
}

SEGMENTS: dict[str, Feature] = {
    "ahead": lambda o: o.offset.x / RANGE_M,
    "left": lambda o: o.offset.y / RANGE_M,
    "length": lambda o: o.item.size.x / _SEGMENT_M,
    "width": lambda o: o.item.size.y / _SEGMENT_M,
    "heading_cos": lambda o: o.turn.x,
    "heading_sin": lambda o: o.turn.y,
    "kind": lambda o: o.item.kind,
}

SIGNALS: dict[str, Feature] = {
    "is_signal": lambda o: 2.0 * o.item.kind - 1.0,
    "ahead": lambda o: o.offset.x / RANGE_M,
    "left": lambda o: o.offset.y / RANGE_M,
    "above": lambda o: o.height / RANGE_M,
    "red": lambda o: flag((o.light == Light.RED) | (o.light == Light.FLASHING_RED)),
    "yellow": lambda o: flag(o.light == Light.YELLOW),
    "green": lambda o: flag(o.light == Light.GREEN),
    "unknown": lambda o: flag(o.light == Light.UNKNOWN),
    "left_end_ahead": lambda o: (o.offset.x - _HALF_LINE_M * o.turn.y) / RANGE_M,
    "left_end_left": lambda o: (o.offset.y + _HALF_LINE_M * o.turn.x) / RANGE_M,
    "right_end_ahead": lambda o: (o.offset.x + _HALF_LINE_M * o.turn.y) / RANGE_M,
    "right_end_left": lambda o: (o.offset.y - _HALF_LINE_M * o.turn.x) / RANGE_M,
}

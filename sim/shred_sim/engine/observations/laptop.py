"""The laptop observation: few numbers, with the geometry already worked out.

A feature is a name and a formula (see `shred_sim.formulas`) of what `kernels.observe_laptop` has measured. A new policy
observes all that are listed here; a policy file keeps the names that it was trained with. So add features freely, but
never change what a name means. Scales bring typical values to about ±1, and `nearness` is large for what is close.
"""

from collections.abc import Callable
from typing import Any

from shred_sim.engine.agent_types import STANDSTILL_GAP_M
from shred_sim.engine.map_tables import LEFT, NODE_SPACING_M, RIGHT, NodeFlag
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR, OWN, Manoeuvre
from shred_sim.formulas import Number, Only, clamp, flag, has, maximum, minimum, soft, where
from shred_sim.scene.model import AgentType, Light

Feature = Callable[[Any], Number]

PATH_POINTS = (1.5, 3.5, 7.0, 13.0, 24.0)  # ahead on the route, in points: about 3, 7, 14, 26 and 48 m
EDGE_PROBES = tuple(
    f"edge_{place}_{side}" for place in ("corner", "near", "far", "aside") for side in ("left", "right")
)
BEARING_SCALE, BEARING_SOFTENING_M = (1.5, 2.0), 4.0
# Points of its own box, in half lengths and half widths, from which the nearest other box is measured.
OUTLINE = ((1, 0), (-1, 0), *((ahead, side) for side in (1, -1) for ahead in (1, 0.5, 0, -0.5, -1)))
_TYPICAL_WEIGHTS = {
    "collision_weight": 7.0,
    "offroad_weight": 6.0,
    "comfort_weight": 0.01,
    "headway_weight": 0.5,
    "red_light_weight": 4.5,
    "stop_line_weight": 1.0,
    "speeding_weight": 2.0,
    "road_incursion_weight": 1.0,
    "route_weight": 0.06,
}


def _nearness(metres: Number, scale: float, half_at_m: float, least_m: float = 0.0) -> Number:
    return scale / (half_at_m + maximum(metres, least_m))


def _only(condition: Feature, features: dict[str, Feature]) -> dict[str, Feature]:
    """They are 0 unless it holds."""
    return {name: Only(condition, feature) for name, feature in features.items()}


def _gain(name: str) -> Feature:
    return lambda o: getattr(o.agent.parameters, name) - 1.0


def _weight(name: str, typical: float) -> Feature:
    """0 at the typical value, and within ±2 for any other."""

    def feature(o: Any) -> Number:
        ratio = getattr(o.agent.parameters, name) / typical
        return 2.0 * (ratio - 1.0) / (ratio + 1.0)

    return feature


def _speed(o: Any) -> Number:
    return o.agent.kinematics.speed


def _goal_scale(o: Any) -> Number:
    """Keeps the goal's direction and bounds its distance."""
    seen = (o.agent.goal.mode == GoalMode.MAP) | (o.agent.goal.mode == GoalMode.AUTHORED)
    return flag(seen) / maximum(o.goal_distance + 20.0, o.goal_distance / 0.75)


def _speed_deficit(o: Any) -> Number:
    desired = o.agent.navigation.desired_speed
    return 2.0 * soft((desired - _speed(o)) / (0.2 * desired + 0.3))


def _shows(light: Light) -> Feature:
    return lambda o: flag(o.agent.navigation.light == light)


def _path_point(number: int, points: float) -> dict[str, Feature]:
    straight_m = NODE_SPACING_M * points

    def arc(o: Any) -> Number:
        """The lateral acceleration of an arc through the point, less the present one."""
        x, y = o.path[number].x / straight_m, o.path[number].y / straight_m
        needed = _speed(o) ** 2 * y / (points * maximum(x * x + y * y, 0.25))
        return 2.0 * soft(0.5 * (needed - o.agent.kinematics.lateral_accel))

    return {
        f"path_{number}_ahead": lambda o: o.path[number].x / straight_m - 1.0,
        f"path_{number}_left": lambda o: 2.0 * soft(2.0 * o.path[number].y / straight_m),
        f"path_{number}_arc": arc,
    }


def _edge_probe(k: int) -> Feature:
    return lambda o: 2.0 * soft(o.edge_probes[k]) + 1.0


def _clearance(k: int) -> Feature:
    return lambda o: _nearness(o.clearances[k], 1.0, 0.5)


def _braking(o: Any, gap: Number, speed_there: Number = 0.0) -> Number:
    """That it needs to be down to a speed within a gap."""
    excess = maximum(_speed(o) ** 2 - maximum(speed_there, 0.0) ** 2, 0.0)
    return 3.0 * soft(excess / (4.0 * maximum(gap, 0.0) + 0.5))


def _corridor(lane: str, c: int) -> dict[str, Feature]:
    def ahead(o: Any) -> tuple[Number, Number]:
        return o.agent.lanes.gap_ahead[c], o.agent.lanes.speed_ahead[c]

    def behind(o: Any) -> tuple[Number, Number]:
        return o.agent.lanes.gap_behind[c], o.agent.lanes.speed_behind[c]

    def of(end: Callable[[Any], tuple[Number, Number]], name: str) -> dict[str, Feature]:
        features: dict[str, Feature] = {
            f"{name}_nearness": lambda o: _nearness(end(o)[0], 6.0, 4.0, -1.0),
            f"{name}_time": lambda o: _nearness(end(o)[0] / (abs(_speed(o)) + 3.0), 3.0, 1.5),
            f"{name}_speed": lambda o: 2.0 * soft(0.2 * (end(o)[1] - _speed(o))),
        }
        return _only(lambda o: end(o)[0] < FAR, features)

    braking = {f"{lane}_ahead_braking": lambda o: _braking(o, ahead(o)[0] - STANDSTILL_GAP_M, ahead(o)[1])}
    braking[f"{lane}_lane_offer"] = lambda o: (
        2.0 * soft(0.2 * (o.agent.lanes.offer_mps[c] - o.agent.navigation.desired_speed))
    )
    return of(ahead, f"{lane}_ahead") | braking | of(behind, f"{lane}_behind")


def _arc_miss(o: Any) -> Number:
    return 4.0 * soft(3.0 * o.agent.navigation.arc_miss_m)


def _time_gap_excess(o: Any) -> Number:
    wanted_m = STANDSTILL_GAP_M + o.agent.parameters.time_gap_s * _speed(o)
    return 2.0 * soft((o.agent.lanes.gap_ahead[OWN] - wanted_m) / (2.0 + 0.4 * abs(_speed(o)))) - 2.0


_BODY: dict[str, Feature] = {
    "speed": lambda o: 0.1 * _speed(o),
    "creeping_speed": lambda o: 2.0 * soft(_speed(o)) - 1.0,
    "accel": lambda o: 0.4 * o.agent.kinematics.accel,
    "lateral_accel": lambda o: clamp(0.5 * o.agent.kinematics.lateral_accel, -3.0, 3.0),
    "steer": lambda o: 3.0 * o.agent.kinematics.steer,
    "length": lambda o: 0.3 * o.agent.body.size.x - 1.0,
    "width": lambda o: o.agent.body.size.y - 1.5,
    "is_pedestrian": lambda o: flag(o.agent.body.type == AgentType.PEDESTRIAN),
    "is_cyclist": lambda o: flag(o.agent.body.type == AgentType.CYCLIST),
    "standing_time": lambda o: soft(0.25 * o.agent.kinematics.standing_s),
    **{name: _gain(name) for name in ("throttle", "steering", "acceleration", "top_speed")},
    **{name: _weight(name, typical) for name, typical in _TYPICAL_WEIGHTS.items()},
    "goal_masked": lambda o: flag(o.agent.goal.mode == GoalMode.MASKED),
    "no_goal": lambda o: 1.0 - flag(o.routed),
}

_ROUTE: dict[str, Feature] = {
    "goal_ahead": lambda o: o.goal.x * _goal_scale(o),
    "goal_left": lambda o: o.goal.y * _goal_scale(o),
    "desired_speed": lambda o: 0.1 * o.agent.navigation.desired_speed,
    "speed_deficit": _speed_deficit,
    "bend_speed_margin": lambda o: 2.0 * soft(0.3 * minimum(o.agent.navigation.bend_speed - _speed(o), 8.0)),
    "route_offset": lambda o: 2.0 * soft(o.agent.navigation.offset),
    "route_angle_sin": lambda o: 2.0 * soft(4.0 * o.agent.navigation.alignment.y),
    "route_angle_cos": lambda o: o.agent.navigation.alignment.x - 1.0,
    "route_drift": lambda o: 2.0 * soft(0.5 * _speed(o) * o.agent.navigation.alignment.y),
    "crosswalk_nearness": lambda o: _nearness(o.agent.navigation.crosswalk_s - o.agent.navigation.at_s, 10.0, 10.0),
    "red_light": _shows(Light.RED),
    "yellow_light": _shows(Light.YELLOW),
    "green_light": _shows(Light.GREEN),
    "stop_sign": _shows(Light.FLASHING_RED),
    "stop_line_nearness": lambda o: (1.0 - _shows(Light.UNKNOWN)(o)) * _nearness(o.line_gap, 10.0, 10.0, -3.0),
    "yellow_braking": lambda o: _shows(Light.YELLOW)(o) * 2.0 * soft(_speed(o) ** 2 / (6.0 * maximum(o.line_gap, 0.3))),
    "halt_nearness": lambda o: _nearness(o.halt_gap, 6.0, 3.0),
    "halt_braking": lambda o: 3.0 * soft(_speed(o) ** 2 / (4.0 * o.halt_gap + 0.5)),
    **{name: f for k, points in enumerate(PATH_POINTS, 1) for name, f in _path_point(k, points).items()},
}

_LANE: dict[str, Feature] = {
    "has_lane_left": lambda o: flag(o.node.beside[LEFT] >= 0),
    "has_lane_right": lambda o: flag(o.node.beside[RIGHT] >= 0),
    "oncoming_left": lambda o: flag(has(o.node.flags, NodeFlag.ONCOMING)),
    "in_junction": lambda o: flag(has(o.node.flags, NodeFlag.JUNCTION)),
    "clear_left": lambda o: 0.15 * o.node.clear_m[LEFT],
    "clear_right": lambda o: 0.15 * o.node.clear_m[RIGHT],
}

_SURFACE: dict[str, Feature] = {
    "edge_distance": lambda o: soft(o.edge_distance),
    "on_crosswalk": lambda o: o.agent.conduct.on_crosswalk,
    "off_graph": lambda o: flag(o.agent.navigation.node < 0),
}

_LEADER: dict[str, Feature] = {
    "leader_nearness": lambda o: _nearness(o.leader_gap, 10.0, 5.0),
    "leader_closing_speed": lambda o: 2.0 * soft(0.3 * o.leader_closing),
    "leader_braking": lambda o: 3.0 * soft(0.4 * o.leader_braking),
    "leader_inert": lambda o: flag(o.leader_inert),
    "leader_overlap": lambda o: 2.0 * soft(o.leader_overlap),
}

_BLOCKAGE: dict[str, Feature] = {
    "blocked": lambda o: 1.0,
    "blockage_nearness": lambda o: _nearness(o.agent.perception.first_gap, 10.0, 5.0),
    "blockage_end": lambda o: 0.04 * o.agent.perception.far_end,
    "way_round_left": lambda o: 2.0 * soft(o.agent.perception.way_round.x - o.agent.navigation.offset),
    "way_round_right": lambda o: 2.0 * soft(o.agent.perception.way_round.y - o.agent.navigation.offset),
    "room_left": lambda o: soft(2.0 * o.agent.perception.room.x),
    "room_right": lambda o: soft(2.0 * o.agent.perception.room.y),
    "in_line_nearness": lambda o: _nearness(o.agent.perception.gap_in_line, 10.0, 5.0),
}

_STYLE: dict[str, Feature] = {
    "time_gap_s": lambda o: o.agent.parameters.time_gap_s - 1.3,
    "accepted_gap_s": lambda o: 0.5 * o.agent.parameters.accepted_gap_s - 0.6,
    "speed_factor": lambda o: 2.0 * (o.agent.parameters.speed_factor - 1.0),
    "lane_change_weight": _weight("lane_change_weight", 0.08),
    "pausing": lambda o: flag(o.agent.goal.pause_s > 0.0),
    "stalled_time": lambda o: soft(0.1 * o.agent.conduct.stalled_s),
    "can_reverse": lambda o: flag(o.reverse_mps > 0.0),
    "occlusion": lambda o: o.occlusion,
}

_TRAFFIC: dict[str, Feature] = {
    **{name: f for c, lane in enumerate(("left", "right", "own")) for name, f in _corridor(lane, c).items()},
    "time_gap_excess": _time_gap_excess,
    "far_leader_accel": lambda o: 2.0 * soft(0.5 * o.agent.lanes.leader_accel),
    "far_leader_inert": lambda o: o.agent.lanes.leader_inert,
    "better_lane_side": lambda o: o.agent.lanes.better_side,
    "cutting_in": lambda o: 2.0 * o.agent.lanes.cut_in,
    "disregards_line": lambda o: flag(o.intrudes | (o.agent.navigation.disregards != 0)),
    "among_conflicts": lambda o: o.agent.junction.inside,
    "conflict_nearness": lambda o: _nearness(o.agent.junction.conflict_gap, 8.0, 6.0, -2.0),
    "junction_nearness": lambda o: _nearness(o.agent.junction.entry_gap, 8.0, 6.0),
    "room_beyond": lambda o: soft(0.2 * o.agent.junction.room_beyond_m) - 1.0,
    "give_way_nearness": lambda o: _nearness(o.agent.junction.yield_gap, 8.0, 6.0),
    "time_to_spare": lambda o: soft(o.agent.junction.spare_s) - 1.0,
    "wait_nearness": lambda o: _nearness(o.agent.junction.wait_gap, 6.0, 3.0, -1.0),
    "wait_braking": lambda o: _braking(o, o.agent.junction.wait_gap),
    "body_nearness": lambda o: _nearness(o.agent.junction.clear_m, 8.0, 3.0),
    "body_braking": lambda o: _braking(o, o.agent.junction.clear_m),
    "swing_nearness": lambda o: flag(o.agent.swing.last > 0) * _nearness(o.agent.swing.wait_gap, 8.0, 6.0, -2.0),
    "backs_up": lambda o: 3.0 * o.agent.standoff.backs_up,
    "backing_up_speed": lambda o: o.agent.standoff.backs_up * clamp(2.0 * _speed(o), -3.0, 3.0),
    "intruding": lambda o: 2.0 * o.agent.junction.intrusion,
}

_LANE_CHOICE: dict[str, Feature] = {
    "lane_offset": lambda o: 0.5 * o.lane_offset,
    "lane_ending": lambda o: _nearness(o.node.fit_m, 4.0, 0.5),
    "left_lane_ending": lambda o: _nearness(o.fit_beside.x, 4.0, 0.5),
    "right_lane_ending": lambda o: _nearness(o.fit_beside.y, 4.0, 0.5),
    "left_lane_saves": lambda o: o.saved_beside.x,
    "right_lane_saves": lambda o: o.saved_beside.y,
}

_JOINING: dict[str, Feature] = {
    "joining": lambda o: 1.0,
    "far_route_offset": lambda o: 0.3 * o.agent.navigation.offset,
    "far_route_angle_sin": lambda o: o.agent.navigation.alignment.y,
    "backs_out": lambda o: 2.0 * flag(o.agent.navigation.backs_from != 0),
    "backing_arc_miss": _arc_miss,
    "slow_speed": lambda o: clamp(0.6 * _speed(o), -2.0, 2.0),
}

_PARKING: dict[str, Feature] = {
    "parking": lambda o: 2.0,
    "parking_speed": lambda o: 3.0 * soft(_speed(o) - 1.0),
}

_CLEARANCE: dict[str, Feature] = {
    **{f"clearance_{k}": _clearance(k) for k in range(len(OUTLINE))},
    "edge_rear_left": lambda o: 2.0 * soft(o.rear_edges.x) + 1.0,
    "edge_rear_right": lambda o: 2.0 * soft(o.rear_edges.y) + 1.0,
}

EGO: dict[str, Feature] = {
    **_BODY,
    **_only(lambda o: o.routed, _ROUTE),
    **{name: _edge_probe(k) for k, name in enumerate(EDGE_PROBES)},
    **_only(lambda o: o.in_lane, _LANE),
    **_SURFACE,
    **_only(lambda o: o.has_leader, _LEADER),
    **_only(lambda o: o.agent.perception.blocked, _BLOCKAGE),
    **_STYLE,
    **_only(lambda o: o.routed & o.traffic_sense, _TRAFFIC),
    **_only(lambda o: o.in_lane, _LANE_CHOICE),
    **_only(lambda o: o.routed & (o.agent.route.manoeuvre != Manoeuvre.JOINING), {"arc_miss": _arc_miss}),
    **_only(lambda o: o.routed & (o.agent.route.manoeuvre == Manoeuvre.JOINING), _JOINING),
    **_only(lambda o: o.routed & (o.agent.route.manoeuvre == Manoeuvre.PARKING), _PARKING),
    **_only(lambda o: o.close_quarters, _CLEARANCE),
}

# Of each of the most relevant others: first in the agent's own frame, then against its route.
OTHERS: dict[str, Feature] = {
    "present": lambda o: 1.0,
    "bearing_ahead": lambda o: BEARING_SCALE[0] * o.offset.x / (o.distance + BEARING_SOFTENING_M),
    "bearing_left": lambda o: BEARING_SCALE[1] * o.offset.y / (o.distance + BEARING_SOFTENING_M),
    "heading_cos": lambda o: o.turn.x,
    "heading_sin": lambda o: o.turn.y,
    "speed": lambda o: 0.1 * o.other.kinematics.speed,
    "relative_speed_ahead": lambda o: 2.0 * soft(0.2 * o.closing.x),
    "relative_speed_left": lambda o: 2.0 * soft(0.3 * o.closing.y),
    "accel": lambda o: soft(0.5 * o.other.kinematics.accel),
    "yaw_rate": lambda o: 2.0 * soft(3.0 * o.other.kinematics.lateral_accel / maximum(o.other.kinematics.speed, 1.0)),
    "length": lambda o: 0.2 * o.other.body.size.x,
    "is_pedestrian": lambda o: flag(o.other.body.type == AgentType.PEDESTRIAN),
    "inert": lambda o: flag(o.inert),
    "standing_time": lambda o: where(o.inert, 0.0, soft(0.25 * o.other.kinematics.standing_s)),
    "nearness": lambda o: _nearness(o.gap, 4.0, 2.0, -0.5),
    "time_to_closest": lambda o: 0.3 * o.approach_s,
    "closest_nearness": lambda o: _nearness(o.closest_gap, 2.0, 1.0),
    "along_route": lambda o: 2.0 * soft(0.08 * o.along),
    "left_of_route": lambda o: 2.0 * soft(0.3 * o.left),
    "in_line": lambda o: _nearness(o.aside, 2.0, 1.0),
    "speed_across_route": lambda o: 2.0 * soft(0.5 * o.other.kinematics.speed * o.course.y),
    "course_cos": lambda o: o.course.x,
    "braking_needed": lambda o: flag(o.along > 0.0) * 2.0 * soft(0.3 * o.braking),
    "in_line_soon": lambda o: _nearness(o.aside_soon, 2.0, 1.0),
    "width": lambda o: o.other.body.size.y - 1.5,
    "near_ahead": lambda o: 2.0 * soft(0.2 * o.offset.x),
    "near_left": lambda o: 2.0 * soft(0.3 * o.offset.y),
    "route_unknown": lambda o: flag(o.route_unknown),
    **_only(
        lambda o: o.meets,
        {
            "gives_way_to_it": lambda o: o.gives_way,
            "conflict_nearness": lambda o: _nearness(o.conflict_gap, 8.0, 6.0, -2.0),
            "its_conflict_nearness": lambda o: _nearness(o.its_conflict_gap, 8.0, 6.0, -2.0),
            "time_to_spare": lambda o: soft(o.spare_s) - 1.0,
        },
    ),
}

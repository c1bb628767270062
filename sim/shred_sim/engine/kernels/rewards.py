"""Measures a step for the terms in `shred_sim.rewards`, and adds them up."""

from typing import Any

from shred_sim.engine.agent_types import BEND_SPEED_FACTOR, STANDSTILL_GAP_M
from shred_sim.engine.kernels.access import assign, evaluated, measured, while_compiling
from shred_sim.engine.kernels.common import PEDESTRIAN, Flag, Static, flag, paid_as, to_frame, trait, vec2
from shred_sim.engine.kernels.lane_choice import signalled_without_room
from shred_sim.engine.kernels.priority import intrudes
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.stop_lines import halt_gap
from shred_sim.engine.map_tables import LEFT, RIGHT
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import OWN, Manoeuvre, Replan
from shred_sim.rewards import TERMS


@while_compiling
def _sum_of_terms(agent: Any, step: Any) -> Any:
    amounts = {
        name: evaluated(term.earned(agent, step, *(getattr(agent.parameters, w.name) for w in term.weights)))
        for name, term in TERMS.items()
    }
    for name, amount in amounts.items():
        assign(getattr(agent.reward_sums, name), getattr(agent.reward_sums, name) + amount)
    return sum(amounts.values())


@ti.func
def _lane_offset(s: Static, node: Static, p: vec2) -> float:
    """From the nearest of the route's lane and its two neighbours."""
    offset = from_node(node, p).y
    beside = node.beside[ti.select(offset > 0.0, LEFT, RIGHT)]
    if beside >= 0:
        other = to_frame(p - s.nodes[beside].xy, node.forward).y
        offset = ti.select(ti.abs(other) < ti.abs(offset), other, offset)
    return offset


@ti.func
def reward(s: Static, agent: Static, events: int, hit_pedestrian: Flag, crowding: float) -> float:
    kinematics, kind, routed = agent.kinematics, agent.body.type, agent.goal.mode != GoalMode.NONE
    in_lane = kind != PEDESTRIAN and routed and agent.navigation.node >= 0
    lane_offset, lane_cos, lane_angle = 0.0, 0.0, 0.0
    if in_lane:
        node = s.nodes[agent.navigation.node]
        along = to_frame(kinematics.forward, node.forward)
        lane_offset, lane_cos, lane_angle = _lane_offset(s, node, kinematics.xy), along.x, ti.atan2(along.y, along.x)
    paid = paid_as(s, agent)
    comfort_shares = ti.Vector(
        [
            ti.abs(kinematics.accel) / trait(paid, "comfortable_accel_mps2"),
            ti.abs(kinematics.lateral_accel) / trait(paid, "comfortable_lateral_mps2"),
            ti.abs(kinematics.jerk) / trait(paid, "comfortable_jerk_mps3"),
            ti.abs(kinematics.lateral_jerk) / trait(paid, "comfortable_lateral_jerk_mps3"),
        ]
    )
    step = measured(
        events=events,
        hit_pedestrian=hit_pedestrian and not s.config.paid_as_vehicles,
        crowding=crowding,
        on_roadway=kind == PEDESTRIAN and agent.conduct.edge_distance < 0.0 and not agent.conduct.on_crosswalk,
        routed=routed,
        halt_gap_m=halt_gap(agent),
        detour_m=flag(s.config.shaping and not agent.junction.waits_to_pass)
        * agent.perception.detour,  # as it was when the action was chosen
        in_lane=in_lane,
        lane_offset_m=lane_offset,
        lane_cos=lane_cos,
        lane_angle_rad=lane_angle,
        shares_of_comfort_limits=comfort_shares,
        type_speed_cap_mps=trait(paid, "speed_cap_mps"),
        penalty_scale=s.config.penalty_scale,
        traffic_sense=s.config.traffic_sense != 0,
        changed_lane=agent.route.replan == Replan.LANE or agent.route.signal != 0,
        signalled_without_room=signalled_without_room(agent),
        joining=routed and agent.route.manoeuvre == Manoeuvre.JOINING,
        intrudes=intrudes(agent),
        leader_gap_m=agent.lanes.gap_ahead[OWN],
        leader_speed_mps=agent.lanes.speed_ahead[OWN],
        parking=routed and agent.route.manoeuvre == Manoeuvre.PARKING,
        standstill_gap_m=STANDSTILL_GAP_M,
        bend_speed_mps=BEND_SPEED_FACTOR * ti.min(agent.parameters.speed_factor, 1.0) * agent.navigation.bend_speed,
        shaping=s.config.shaping != 0,
    )
    return _sum_of_terms(agent, step)

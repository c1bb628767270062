"""Choosing a lane: what each offers, and moving the route to the one that a vehicle signals for or drives into."""

from shred_sim.engine.agent_types import STANDSTILL_GAP_M
from shred_sim.engine.kernels.common import VEHICLE, Flag, Static, clamp, has
from shred_sim.engine.kernels.parking import wants_pose
from shred_sim.engine.kernels.routes import cost_to_go, open_to
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.stop_lines import halt_gap
from shred_sim.engine.map_tables import LEFT, RIGHT, NodeFlag
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import LANE_CHANGE_COST_M
from shred_sim.engine.state import CORRIDORS, OWN, Manoeuvre, Replan

_LEFT_ROUTE_M, _NEARER_LANE_M, _SETTLED_M = 1.2, 0.3, 0.8
_MOST_LANE_CHANGES = 3  # that another lane may add to the way to an authored goal
_OFFER_S, _WORTH_MPS, _WORTH_SHARE, _NO_CHANGING_M, _SPARE_FIT_M = 8.0, 1.5, 0.1, 25.0, 3.0
_COURTEOUS_GAP_S, _COURTEOUS_MPS2 = 0.6, 2.0


@ti.func
def _is_open(s: Static, world: Static, agent: Static, beside: int) -> Flag:
    target, is_open = agent.goal.target, False
    if beside >= 0 and agent.route.manoeuvre == Manoeuvre.NONE and agent.route.turn_off_s == 0.0:
        is_open = open_to(agent, s.nodes[beside]) and not wants_pose(agent)
        if target >= 0:
            detour_cm = cost_to_go(s, world, target, beside) - cost_to_go(s, world, target, agent.navigation.node)
            is_open = is_open and detour_cm < 100 * _MOST_LANE_CHANGES * LANE_CHANGE_COST_M
    return is_open


@ti.func
def _is_settled(agent: Static, node: Static) -> Flag:
    return ti.abs(from_node(node, agent.kinematics.xy).y) < _SETTLED_M and not has(node.flags, NodeFlag.JUNCTION)


@ti.func
def follow_choice(s: Static, world: Static, agent: Static) -> None:
    """The route starts anew on the lane beside, if the agent signals for it or has left its route for it."""
    navigation, signal, p = agent.navigation, agent.route.signal, agent.kinematics.xy
    strayed = ti.abs(navigation.offset) > _LEFT_ROUTE_M
    if navigation.node >= 0 and (strayed or signal != 0):
        node = s.nodes[navigation.node]
        beside = node.beside[ti.select(ti.select(strayed, navigation.offset, signal) > 0.0, LEFT, RIGHT)]
        if _is_open(s, world, agent, beside):
            nearer = ti.abs(from_node(s.nodes[beside], p).y) < ti.abs(from_node(node, p).y) - _NEARER_LANE_M
            if ti.select(strayed, nearer, _is_settled(agent, node)):
                agent.route.replan, agent.route.head_node = Replan.LANE, beside


@ti.func
def room_taken(agent: Static, corridor: int) -> float:
    """From 0 to 1: how much the agent would take of the room that whoever follows in a corridor needs."""
    speed = ti.max(agent.lanes.speed_behind[corridor], 0.0)
    closing = ti.max(speed - agent.kinematics.speed * agent.navigation.alignment.x, 0.0)
    needed_m = STANDSTILL_GAP_M + _COURTEOUS_GAP_S * speed + closing * closing / (2 * _COURTEOUS_MPS2)
    return clamp(1.0 - agent.lanes.gap_behind[corridor] / needed_m, 0.0, 1.0)


@ti.func
def _has_room(agent: Static, side: int) -> Flag:
    needed_m = STANDSTILL_GAP_M + _COURTEOUS_GAP_S * agent.kinematics.speed
    return room_taken(agent, side) == 0.0 and agent.lanes.gap_ahead[side] > needed_m


@ti.func
def signalled_without_room(agent: Static) -> Flag:
    return agent.route.signal != 0 and not _has_room(agent, ti.select(agent.route.signal > 0, LEFT, RIGHT))


@ti.func
def compare_lanes(s: Static, world: Static, agent: Static) -> None:
    lanes, navigation = agent.lanes, agent.navigation
    for c in ti.static(range(CORRIDORS)):
        speed = ti.max(lanes.speed_ahead[c], 0.0)
        excess_m = lanes.gap_ahead[c] - STANDSTILL_GAP_M - agent.parameters.time_gap_s * speed
        lanes.offer_mps[c] = clamp(speed + excess_m / _OFFER_S, 0.0, navigation.desired_speed)
    best = lanes.offer_mps[OWN] + ti.max(_WORTH_MPS, _WORTH_SHARE * navigation.desired_speed)
    free_m = ti.min(halt_gap(agent), agent.junction.entry_gap)
    if navigation.node >= 0 and agent.body.type == VEHICLE and free_m > _NO_CHANGING_M:
        node = s.nodes[navigation.node]
        if has(node.flags, NodeFlag.CLOSING):  # any lane with room is better
            best = -1.0
        for side in range(2):
            beside = node.beside[side]
            if lanes.offer_mps[side] > best and _has_room(agent, side) and _is_open(s, world, agent, beside):
                if _is_settled(agent, node) and s.nodes[beside].fit_m > agent.body.size.x + _SPARE_FIT_M:
                    best, lanes.better_side = lanes.offer_mps[side] + _WORTH_MPS, 1 - 2 * side
                    lanes.better_by_mps = lanes.offer_mps[side] - lanes.offer_mps[OWN]

"""How an agent takes up from its logged history: the motion under way, its temper, its lane, and whether it waits."""

from shred_sim.engine.agent_types import STEER_CAP_RAD, WHEELBASE_SHARE
from shred_sim.engine.kernels.common import VEHICLE, Static, Stream, clamp, direction, from_frame, mix, uniform
from shred_sim.engine.kernels.pauses import perhaps_pause
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.map_tables import NODE_SPACING_M, SUCCESSORS
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR
from shred_sim.scene.model import DT_S

LATEST_PULLING_OUT_S = 4.0
_OWN_TEMPER = 0.25  # how far a driver's departs from the rollout's, on a scale from 0 to 1

# What it costs to take a lane for the one that it is on, in metres.
_NEAREST_M, _FARTHEST_M, _LENGTHWISE_COST = 0.2, 2.4, 4.0  # to the node ahead
_FORESEEN_M, _MISS_COST, _MOST_MISS_M = 8.0, 0.5, 4.0
_TELLING_MPS = 3.0
_FASTEST_BEND_FACTOR, _COST_PER_MPS = 1.5, 0.3
_DOUBT_M, _DOUBT_OFF_ROAD_M = 0.4, 2.5  # a lane that costs this much more is e times less likely


@ti.func
def _temper(world: Static, agent: Static) -> float:
    """Uniform from 0, for the calmest, to 1. It is much the same for all in a rollout, as in traffic that flows freely
    or hesitates. Drawn apart, each file of cars would go at the pace of its slowest.
    """
    own = _OWN_TEMPER * (2.0 * uniform(agent.life.key, Stream.TEMPER) - 1.0)
    return 1.0 - ti.abs(1.0 - ti.abs(uniform(mix(world.seed, Stream.TEMPER), 0) + own))


@ti.func
def _take_style(agent: Static, slot: Static, temper: float) -> None:
    own, low, high = agent.parameters, slot.low, slot.high
    own.speed_factor = ti.math.mix(low.speed_factor, high.speed_factor, temper)
    own.acceleration = ti.math.mix(low.acceleration, high.acceleration, temper)
    own.rolling_stop_mps = ti.math.mix(low.rolling_stop_mps, high.rolling_stop_mps, temper)
    own.time_gap_s = ti.math.mix(high.time_gap_s, low.time_gap_s, temper)
    own.accepted_gap_s = ti.math.mix(high.accepted_gap_s, low.accepted_gap_s, temper)


@ti.func
def _join_party(world: Static, agent: Static, slot: Static, party: int) -> None:
    """Those who were walking together take the same turns and pauses, and change their pace alike."""
    key, own, low, high = mix(mix(world.seed, Stream.PARTNER), party), agent.parameters, slot.low, slot.high
    agent.life.party_key = key
    own.speed_limit_mps = ti.math.mix(low.speed_limit_mps, high.speed_limit_mps, uniform(key, Stream.TEMPER))


@ti.func
def take_up(s: Static, world: Static, agent: Static, slot: Static) -> None:
    pose, own, start = s.poses[slot.first_pose], agent.kinematics, agent.baseline
    start.from_history, start.start_accel, start.start_curvature = 1, pose.accel, pose.curvature
    own.accel, start.has_stood = pose.accel, pose.has_stood
    if pose.has_stood:
        agent.conduct.rolled_m = 0.0
    if pose.party:
        _join_party(world, agent, slot, pose.party)
    patience = uniform(agent.life.party_key, Stream.PAUSE)
    if agent.body.type == VEHICLE:
        steer = ti.atan2(WHEELBASE_SHARE * agent.body.size.x * pose.curvature, 1.0)
        own.steer, own.lateral_accel = clamp(steer, -STEER_CAP_RAD, STEER_CAP_RAD), pose.curvature * own.speed**2
        patience = _temper(world, agent)
        _take_style(agent, slot, patience)
    if agent.goal.mode == GoalMode.MAP:
        perhaps_pause(agent, patience, pose.pause_chance)
    elif uniform(agent.life.key, Stream.PULL_OUT) < pose.pull_out_chance:
        agent.goal.pulls_out_at = 1 + int(uniform(agent.life.key, Stream.PAUSE) * LATEST_PULLING_OUT_S / DT_S)


@ti.func
def perhaps_pull_out(agent: Static) -> None:
    if agent.life.age == agent.goal.pulls_out_at:
        agent.goal.mode, agent.conduct.stalled_s, agent.kinematics.standing_s = GoalMode.MAP, 0.0, 0.0


@ti.func
def arc_cost(s: Static, agent: Static, first: int) -> float:
    """How badly the best way on from a node agrees with the arc that the agent is on, and with its speed."""
    own, number, bend_mps = agent.kinematics, first, s.nodes[first].bend_mps
    p = own.xy + from_frame(_FORESEEN_M * direction(0.5 * _FORESEEN_M * agent.baseline.start_curvature), own.forward)
    for _ in range(int(_FORESEEN_M / NODE_SPACING_M)):
        node, nearest = s.nodes[number], FAR
        for k in range(ti.select(from_node(node, p).x > 0.5 * NODE_SPACING_M, SUCCESSORS, 0)):
            if node.successors[k] >= 0:
                aside_m = ti.abs(from_node(s.nodes[node.successors[k]], p).y)
                if aside_m < nearest:
                    nearest, number = aside_m, node.successors[k]
        bend_mps = ti.min(bend_mps, s.nodes[number].bend_mps)
    miss_m = ti.min(ti.abs(from_node(s.nodes[number], p).y), _MOST_MISS_M)
    miss_m *= ti.min(own.speed / _TELLING_MPS, 1.0)  # one who waits to turn has yet to steer
    return _MISS_COST * miss_m + _COST_PER_MPS * ti.max(own.speed - _FASTEST_BEND_FACTOR * bend_mps, 0.0)


@ti.func
def drawn_lane_cost(s: Static, agent: Static, number: int, off_road: int, draw: float) -> float:
    """Where lanes fork or overlap it may be on any of them, and from off the road it may turn either way.

    With the Gumbel term, taking the cheapest node is a weighted draw.
    """
    local = from_node(s.nodes[number], agent.kinematics.xy)
    beyond_m = ti.max(local.x + _NEAREST_M, -local.x - _FARTHEST_M, 0.0)
    doubt_m = ti.select(off_road, _DOUBT_OFF_ROAD_M, _DOUBT_M) * ti.log(1e-6 - ti.log(draw + 1e-7))
    return _LENGTHWISE_COST * beyond_m + ti.abs(local.y) + arc_cost(s, agent, number) + doubt_m

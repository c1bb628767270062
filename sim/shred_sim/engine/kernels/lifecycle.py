"""What every new agent goes through, however it comes: its draws, the test for room, and setting off."""

from shred_sim.engine.kernels.access import clear, index_of, reals_of
from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Static,
    Stream,
    box_gap,
    manoeuvres,
    mix,
    paid_as,
    set_motion,
    to_frame,
    type_speed_cap_mps,
    uniform,
    vec2,
)
from shred_sim.engine.kernels.log_starts import take_up
from shred_sim.engine.kernels.routes import STROLLING_MPS
from shred_sim.engine.kernels.rules import STOPPED_MPS
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode, Parameters, Placing
from shred_sim.engine.state import FAR, Agent, Replan
from shred_sim.scene.edges import LEVEL_M

BRAKING_MPS2 = 3.0  # with which newcomers must be able to stop for others, and others for them
_MARGIN_M, _LENGTHWISE_MARGIN_M, _GENEROUS_MARGIN_M = 0.1, 0.4, 1.0
_PARALLEL_COS = 0.995
_CONVERGING_M, _CONVERGING_SHARE = (
    4.0,
    0.7,
)  # of the run-out: how far apart those must be whom a bend may bring together
_LANELESS_MPS = 11.0  # what a vehicle wants until it has a lane


@ti.func
def vacate(s: Static, agent: Static, slot: int) -> None:
    if agent.life.row >= 0:
        clear(s.output[agent.life.row])
    for word in range(Agent.width):
        reals_of(agent)[word] = 0.0
    agent.life.slot, agent.life.row, agent.life.grid_place = slot, -1, -1
    agent.body.type, agent.body.driver = s.slots[slot].type, s.slots[slot].driver


@ti.func
def draw_parameters(s: Static, agent: Static, start_key: int, key: int) -> None:
    """Sizes and the start speed follow from `start_key`, and all else from `key`."""
    slot, parameters = s.slots[agent.life.slot], agent.parameters
    agent.life.key, agent.life.party_key = key, key
    for k in range(Parameters.width):
        low, high = reals_of(slot.low)[k], reals_of(slot.high)[k]
        if slot.widened and uniform(mix(key, Stream.WIDE), s.config.parameter_streams[k]) < s.config.wide_share:
            widest = s.scaling[agent.body.type - VEHICLE]
            low, high = reals_of(widest.least)[k], reals_of(widest.most)[k]
        share = uniform(ti.select(s.config.parameter_of_start[k], start_key, key), s.config.parameter_streams[k])
        reals_of(parameters)[k] = low + (high - low) * share
    agent.body.size = vec2(parameters.length_m, parameters.width_m)
    if uniform(start_key, Stream.TRUCK) < parameters.truck_share:
        agent.body.size = vec2(parameters.truck_length_m, parameters.truck_width_m)
    agent.body.speed_cap = type_speed_cap_mps(s, agent) * parameters.top_speed


@ti.func
def life_key(seed: int, identity: int) -> int:
    return mix(mix(seed, Stream.LIFE), identity)


@ti.func
def run_out(speed: float, other_speed_along: float, reaction_s: float) -> float:
    """Room that an agent needs ahead to react and to brake to the other's speed."""
    return reaction_s * speed + ti.max(speed * speed - ti.max(other_speed_along, 0.0) ** 2, 0.0) / (2 * BRAKING_MPS2)


@ti.func
def conflicts(s: Static, agent: Static, first: int, end: int, reaction_s: float, generous: Flag, ignored: int) -> Flag:
    """Whether an agent would overlap anyone in those rows, or either would be unable to stop for the other."""
    own, walking, found = agent.kinematics, agent.body.type == PEDESTRIAN, False
    lengthwise = ti.select(walking, _MARGIN_M, ti.select(generous, _GENEROUS_MARGIN_M, _LENGTHWISE_MARGIN_M))
    half = 0.5 * agent.body.size + vec2(lengthwise, _MARGIN_M)
    p, z, forward, speed = own.xy, own.z, own.forward, own.speed
    own_reach = half.sum() + ti.abs(run_out(speed, 0.0, reaction_s)) + _CONVERGING_M
    for j in range(first, end):
        other = s.agents[j]
        other_speed = ti.max(other.kinematics.speed, 0.0)
        reach = own_reach + 0.5 * other.body.size.sum() + run_out(other_speed, 0.0, reaction_s)
        if (other.kinematics.xy - p).norm_sqr() > reach * reach:
            continue
        if other.life.present and j != ignored and ti.abs(other.kinematics.z - z) < LEVEL_M:
            offset, turn = to_frame(other.kinematics.xy - p, forward), to_frame(other.kinematics.forward, forward)
            mine = run_out(speed, other_speed * turn.x, reaction_s)
            theirs = run_out(other_speed, speed * turn.x, reaction_s)
            # Each box is stretched forward by its run-out.
            between = offset - vec2(0.5 * mine, 0.0) + 0.5 * theirs * turn
            other_half = 0.5 * (other.body.size + vec2(theirs, 0.0))
            found = box_gap(between, turn, half + vec2(0.5 * mine, 0.0), other_half) < 0.0
            if generous and not walking and other.body.type != PEDESTRIAN and 0.0 < turn.x < _PARALLEL_COS:
                found = found or offset.norm() < _CONVERGING_M + _CONVERGING_SHARE * ti.max(mine, theirs)
            if found:
                break
    return found


@ti.func
def _first_goal(s: Static, agent: Static, slot: Static) -> None:
    goal, key = agent.goal, agent.life.key
    goal.mode, goal.target = slot.goal_mode, -1
    goal.rests, goal.resting_xy = slot.rests and slot.goal_mode != GoalMode.AUTHORED, agent.kinematics.xy
    if goal.mode == GoalMode.AUTHORED:
        goal.target = slot.first_target + int(uniform(key, Stream.TARGET) * slot.target_count)
    elif goal.mode == GoalMode.MAP and uniform(key, Stream.MASKED) < s.config.masked_share:
        goal.mode = GoalMode.MASKED
    elif goal.mode == GoalMode.MAP and uniform(key, Stream.NO_GOAL) < s.config.no_goal_share:
        goal.mode = GoalMode.NONE
        set_motion(agent, agent.kinematics.heading, 0.0)


@ti.func
def set_off(s: Static, world: Static, agent: Static) -> None:
    """Make an agent present, once it has its parameters and its pose."""
    slot, navigation, route, speed = s.slots[agent.life.slot], agent.navigation, agent.route, agent.kinematics.speed
    agent.life.present, agent.baseline.start_speed = 1, speed
    agent.life.row = ti.select(slot.row >= 0, slot.row + index_of(world) * slot.row_stride, -1)
    navigation.desired_speed = ti.min(agent.parameters.speed_limit_mps, agent.body.speed_cap)
    if paid_as(s, agent) == VEHICLE:
        navigation.desired_speed = ti.min(navigation.desired_speed, _LANELESS_MPS)
    navigation.node, navigation.control_s = -1, FAR
    route.replan, route.end_s, route.exit_s = Replan.NEW, FAR, FAR
    route.placed_moving = slot.placing == Placing.EXACT and ti.abs(speed) > STROLLING_MPS
    route.hidden = uniform(agent.life.key, Stream.HIDDEN_ROUTE) < s.config.hidden_route_share
    agent.conduct.rolled_m, agent.conduct.open_line = ti.select(ti.abs(speed) < STOPPED_MPS, 0.0, FAR), -1
    agent.goal.halt_gap_m = FAR
    _first_goal(s, agent, slot)
    if slot.placing == Placing.EXACT and manoeuvres(s, agent):
        if s.poses[slot.first_pose].from_history:
            take_up(s, world, agent, slot)

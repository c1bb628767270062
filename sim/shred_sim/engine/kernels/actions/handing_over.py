"""Changing who drives an agent, its goal and its ranges, while it is under way."""

from shred_sim.engine.action_tables import Deed, Way
from shred_sim.engine.kernels.access import reals_of
from shred_sim.engine.kernels.actions.ways import has_route, way_of
from shred_sim.engine.kernels.common import VEHICLE, Static, Stream, mix, to_frame, type_speed_cap_mps, uniform
from shred_sim.engine.kernels.navigation import survey
from shred_sim.engine.kernels.routes import STROLLING_MPS, route_point
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver, GoalMode, Parameters
from shred_sim.engine.state import FAR, Manoeuvre, Replan
from shred_sim.scenario.actions.motions import DEFAULT_RATE_MPS2
from shred_sim.scene.model import Light

_ANOTHER_LANE_M = 1.8


@ti.func
def _drop_route(agent: Static) -> None:
    """It keeps its goal, if it has one, for when it has a route again."""
    if agent.goal.mode != GoalMode.NONE:
        agent.script.keeps_goal, agent.goal.mode = 1, GoalMode.NONE
    agent.navigation.node, agent.navigation.light, agent.navigation.halts = -1, Light.UNKNOWN, 0


@ti.func
def _resume_goal(agent: Static) -> None:
    if agent.script.keeps_goal:
        agent.goal.mode = ti.select(agent.goal.target >= 0, GoalMode.AUTHORED, GoalMode.MAP)
        agent.script.keeps_goal, agent.route.replan = 0, Replan.NEW


@ti.func
def _forget_waiting(agent: Static) -> None:
    goal = agent.goal
    goal.pause_s, goal.halt_s, goal.halt_gap_m, goal.pulls_out_at = 0.0, 0.0, FAR, 0
    agent.conduct.stalled_s, agent.kinematics.standing_s, agent.route.signal = 0.0, 0.0, 0


@ti.func
def keep_goal(agent: Static, first_target: int, target_count: int) -> None:
    """With no targets, it is to take map goals."""
    share = uniform(mix(agent.life.key, Stream.TARGET), agent.script.fired)
    agent.goal.target = ti.select(target_count > 0, first_target + int(share * target_count), -1)
    agent.script.keeps_goal = 1


@ti.func
def start_path(s: Static, agent: Static, first: int, end: int) -> None:
    script, own, p = agent.script, agent.kinematics, s.scripts[first].xy
    script.way, script.cursor, script.path_end, script.paced_point = Way.PATH, first, end, end
    script.passed, script.leg, script.course = own.xy, own.forward, own.heading
    if (p - own.xy).norm() > 0.0:
        script.leg = (p - own.xy).normalized()
    script.offset, script.change_per_step, script.crosses = 0.0, 0.0, 0


@ti.func
def hold_motion(s: Static, agent: Static) -> None:
    """Set the script to keep the present speed and way. For one who is replayed, that is the logged way."""
    script, slot = agent.script, s.slots[agent.life.slot]
    script.way, script.pace = Way.UNDECIDED, Deed.NONE
    script.to_speed, script.rate = ti.max(agent.kinematics.speed, 0.0), DEFAULT_RATE_MPS2
    if agent.body.driver == Driver.LOG:
        first = slot.first_script_step + ti.min(agent.life.age + 1, slot.script_steps - 1)
        start_path(s, agent, first, slot.first_script_step + slot.script_steps)


@ti.func
def take_over(s: Static, agent: Static) -> None:
    if agent.body.driver != Driver.SCRIPT:
        hold_motion(s, agent)
        if agent.route.manoeuvre != Manoeuvre.NONE:
            agent.route.manoeuvre, agent.route.replan = Manoeuvre.NONE, Replan.NEW
        _forget_waiting(agent)
    agent.body.driver, agent.script.hands_over = Driver.SCRIPT, 0


@ti.func
def choose_way(s: Static, world: Static, agent: Static) -> None:
    """Its lane, where it is in that lane; or off the lanes, its heading."""
    script = agent.script
    way, cursor, passed, leg = way_of(s, world, agent)
    script.way, script.cursor, script.passed, script.leg = way, cursor, passed, leg
    script.offset, script.course = to_frame(agent.kinematics.xy - passed, leg).y, agent.kinematics.heading
    script.change_per_step, script.crosses, script.paced_point = 0.0, 0, script.path_end


@ti.func
def match_route(s: Static, agent: Static) -> None:
    """On a lane, a route along that tells others where it is going. Elsewhere they go by its motion."""
    script = agent.script
    if script.way != Way.LANE:
        _drop_route(agent)
    elif script.cursor >= 0:
        elsewhere = script.keeps_goal != 0 or agent.route.replan != Replan.NO
        if has_route(agent) and agent.navigation.node >= 0:
            aside_m = from_node(s.nodes[script.cursor], s.nodes[agent.navigation.node].xy).y
            elsewhere = elsewhere or ti.abs(aside_m) > _ANOTHER_LANE_M
        if elsewhere:
            _resume_goal(agent)
            agent.route.replan, agent.route.head_node = Replan.LANE, script.cursor


@ti.func
def hand_over(agent: Static) -> None:
    """After the script's last step. The route is made anew before the next driver first looks at it."""
    driver, speed = agent.script.next_driver, agent.kinematics.speed
    agent.body.driver, agent.script.hands_over, agent.life.driven_from = driver, 0, agent.life.age + 1
    agent.script.pace, agent.baseline.lane_offset = Deed.NONE, 0.0
    _forget_waiting(agent)
    if driver == Driver.STILL or driver == Driver.CONSTANT_VELOCITY:  # a baseline in the policy's place
        agent.baseline.start_speed, agent.baseline.triggered = speed, 1
        _drop_route(agent)
    else:
        _resume_goal(agent)
        agent.route.replan, agent.route.placed_moving = Replan.NEW, speed > STROLLING_MPS


@ti.func
def change_goal(agent: Static, action: Static) -> None:
    driver = agent.body.driver
    _drop_route(agent)
    _forget_waiting(agent)
    agent.script.keeps_goal, agent.goal.target, agent.goal.rests = 0, -1, 0
    if action.goal_mode != GoalMode.NONE:
        keep_goal(agent, action.first_target, action.target_count)
    if driver == Driver.POLICY or driver == Driver.IDM or driver == Driver.EXTERNAL or driver == Driver.MODEL:
        _resume_goal(agent)


@ti.func
def change_ranges(s: Static, world: Static, agent: Static, action: Static) -> None:
    """It keeps its place within each range, so one who was slow for the old range is slow for the new one."""
    parameters, navigation, old_factor = agent.parameters, agent.navigation, agent.parameters.speed_factor + 0.0
    for k in range(Parameters.width):
        low, high = reals_of(action.low)[k], reals_of(action.high)[k]
        if low <= high:
            reals_of(parameters)[k] = low + (high - low) * uniform(agent.life.key, s.config.parameter_streams[k])
    agent.body.speed_cap = type_speed_cap_mps(s, agent) * parameters.top_speed
    own_limit = ti.min(parameters.speed_limit_mps, agent.body.speed_cap)
    navigation.desired_speed = ti.min(own_limit, ti.select(agent.body.type == VEHICLE, navigation.desired_speed, FAR))
    if has_route(agent):
        for k in range(navigation.cursor, agent.route.head + 1):
            point = route_point(s, agent, k)
            if point.node >= 0:
                if ti.abs(point.limit_mps - old_factor * s.nodes[point.node].limit_mps) < 1e-3:
                    point.limit_mps = parameters.speed_factor * s.nodes[point.node].limit_mps
        has_stopped = navigation.has_stopped + 0
        navigation.control_s = FAR  # so that it decides anew whether to heed the next line
        survey(s, world, agent)
        navigation.has_stopped = has_stopped

"""Following a route: where the agent is on it, and the stop lines, bends and crosswalks ahead."""

from shred_sim.engine.kernels.common import PEDESTRIAN, VEHICLE, Static, clamp, has, to_frame, vec2
from shred_sim.engine.kernels.goals import check_goal, draw_goal
from shred_sim.engine.kernels.route_growth import extend
from shred_sim.engine.kernels.routes import plan, route_point
from shred_sim.engine.kernels.rules import STOP_ZONE_M, STOPPED_MPS
from shred_sim.engine.kernels.terrain import light_at
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR, Growth, Replan
from shred_sim.events import Event
from shred_sim.scene.model import DT_S, Light

LOST_M = 6.0  # further than this from its route, an agent is given a new one
BEND_BRAKING_MPS2, BEND_LEAD_M = 1.5, 3.0  # it is to be down to a bend's speed this far before it
HALT_SHORT_M = 1.0  # of a stop line
_POINTS_AHEAD = 56  # for a vehicle, or whoever's goals are further than half of that reaches
_NEAR_GOALS_M = 45.0
_SURVEYED_POINTS, _SURVEYED_POINTS_PER_MPS = 16, 1.5
_FASTEST_BEND_MPS = 30.0
_WALKER_CORNER_M = 0.7  # a pedestrian turns for the next point this early
_SHORTEST_LEG_M = 0.05
_STEEPEST_GRADE = 0.3


@ti.func
def _on_leg(s: Static, agent: Static, k: int, p: vec2):
    """The direction of the route from its k-th point, a point in that frame, and the distance to the next."""
    start = route_point(s, agent, k).xy
    along = route_point(s, agent, k + 1).xy - start
    length = ti.max(along.norm(), 1e-4)
    return along / length, to_frame(p - start, along / length), length


@ti.func
def _follow(s: Static, agent: Static) -> None:
    """Move the cursor up to the agent and measure its place on the route."""
    navigation, kinematics, cursor = agent.navigation, agent.kinematics, agent.navigation.cursor
    corner_m = ti.select(agent.body.type == PEDESTRIAN, _WALKER_CORNER_M, 0.0)
    forward, local, length = _on_leg(s, agent, cursor, kinematics.xy)
    while cursor + 1 < agent.route.head and (local.x >= length - corner_m or length <= _SHORTEST_LEG_M):
        cursor += 1
        forward, local, length = _on_leg(s, agent, cursor, kinematics.xy)
    passed, fraction = route_point(s, agent, cursor), clamp(local.x / length, 0.0, 1.0)
    navigation.cursor, navigation.fraction, navigation.node = cursor, fraction, passed.node
    navigation.at_s, navigation.offset = passed.at_s + local.x, local.y
    navigation.alignment = to_frame(kinematics.forward, forward)
    z = passed.z + fraction * (route_point(s, agent, cursor + 1).z - passed.z)
    climb = _STEEPEST_GRADE * ti.abs(kinematics.speed) * DT_S
    kinematics.z += clamp(z - kinematics.z, -climb, climb)
    if ti.abs(local.y) > LOST_M or local.x < -LOST_M:
        agent.route.replan = Replan.NEW


@ti.func
def _survey(s: Static, agent: Static) -> None:
    """Note the next stop line and crosswalk, the speed that the bends ahead allow, and the desired speed here."""
    navigation, parameters = agent.navigation, agent.parameters
    control, control_s, crosswalk_s = -1, FAR, FAR
    bend_squared, limit_squared = _FASTEST_BEND_MPS**2, FAR
    reach = _SURVEYED_POINTS + int(_SURVEYED_POINTS_PER_MPS * agent.kinematics.speed)
    last = ti.min(navigation.cursor + reach, agent.route.head)
    for back in range(last - navigation.cursor):
        point = route_point(s, agent, last - back)
        braked = 2 * BEND_BRAKING_MPS2 * ti.max(point.at_s - navigation.at_s - BEND_LEAD_M, 0.0)
        bend_squared = ti.min(bend_squared, point.bend_mps**2 + braked)
        limit_squared = ti.min(limit_squared, point.limit_mps**2 + braked)
        if point.control >= 0:
            control, control_s = point.control, point.at_s
        crosswalk_s = ti.select(has(point.flags, NodeFlag.CROSSWALK), point.at_s, crosswalk_s)
    if control_s != navigation.control_s:
        navigation.has_stopped = 0
    navigation.control, navigation.control_s, navigation.crosswalk_s = control, control_s, crosswalk_s
    navigation.bend_speed = ti.sqrt(bend_squared)
    if navigation.node >= 0 and agent.body.type == VEHICLE:
        by_lane = parameters.speed_factor * s.nodes[navigation.node].limit_mps
        own = ti.min(parameters.speed_limit_mps, agent.body.speed_cap)
        navigation.desired_speed = ti.min(own, by_lane, ti.sqrt(limit_squared))


@ti.func
def line_gap(agent: Static) -> float:
    """From its front to the next stop line."""
    return agent.navigation.control_s - agent.navigation.at_s - 0.5 * agent.body.size.x


@ti.func
def halt_gap(agent: Static) -> float:
    """Until it should be at rest: at a red light, a stop sign that it has yet to obey, or its route's end."""
    gap = FAR
    if agent.navigation.light == Light.RED or agent.navigation.light == Light.FLASHING_RED:
        gap = line_gap(agent) - HALT_SHORT_M
    return ti.min(gap, agent.route.end_s - agent.navigation.at_s)


@ti.func
def _see_light(s: Static, world: Static, agent: Static, tick: int) -> None:
    navigation, light = agent.navigation, int(Light.UNKNOWN)
    if navigation.control >= 0:
        light = light_at(s, world, navigation.control, tick)
        if line_gap(agent) < STOP_ZONE_M and agent.kinematics.speed < STOPPED_MPS:
            navigation.has_stopped = 1
        if light == Light.FLASHING_RED and navigation.has_stopped:
            light = Light.UNKNOWN
    navigation.light = light


@ti.func
def navigate(s: Static, world: Static, agent: Static, tick: int) -> None:
    route, navigation = agent.route, agent.navigation
    fresh, cursor = route.replan != Replan.NO, navigation.cursor
    if fresh:
        plan(s, world, agent)
    far_goals = s.slots[agent.life.slot].high.goal_distance_m > _NEAR_GOALS_M
    ahead = ti.select(agent.body.type == VEHICLE or far_goals, _POINTS_AHEAD, _POINTS_AHEAD // 2)
    while route.head - navigation.cursor < ahead and route.growth != Growth.ENDED:
        extend(s, world, agent)
    _follow(s, agent)
    if not fresh:
        check_goal(s, agent)
    if agent.goal.at_s == -FAR:
        draw_goal(s, agent)
    if fresh or navigation.cursor != cursor:
        _survey(s, agent)
    _see_light(s, world, agent, tick)
    if navigation.at_s >= route.exit_s:
        agent.life.events |= Event.EXIT
        route.replan = Replan.NO

"""Following a route: where the agent is on it, and the stop lines, bends and crosswalks ahead."""

from shred_sim.engine.kernels.access import index_of
from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    Static,
    clamp,
    has,
    has_traffic_sense,
    manoeuvres,
    model_command,
    paid_as,
    to_frame,
    vec2,
)
from shred_sim.engine.kernels.dynamics import is_stuck
from shred_sim.engine.kernels.goals import check_goal, draw_goal
from shred_sim.engine.kernels.joining import follow_joining
from shred_sim.engine.kernels.lane_choice import follow_choice
from shred_sim.engine.kernels.parking import begin_parking, follow_parking
from shred_sim.engine.kernels.priority import list_passages
from shred_sim.engine.kernels.route_growth import extend
from shred_sim.engine.kernels.routes import NO_LIMIT_MPS, plan, route_point
from shred_sim.engine.kernels.stop_lines import meet_line, see_light
from shred_sim.engine.kernels.swing import follow_swing
from shred_sim.engine.kernels.way_in import arc_miss_m
from shred_sim.engine.map_tables import NODE_SPACING_M, NodeFlag
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver, GoalMode
from shred_sim.engine.state import FAR, Growth, Manoeuvre, Replan
from shred_sim.events import Event
from shred_sim.scene.model import DT_S, Light

LOST_M = 6.0  # further than this from its route, an agent is given a new one
BEND_BRAKING_MPS2, BEND_LEAD_M = 1.5, 3.0  # it is to be down to a bend's speed this far before it
_LOST_IN_MANOEUVRE_M = 20.0
_STRANDED_S, _STRANDED_M = 3.0, 3.0  # as is one who has stalled this far from it, such as beyond a missed turn
_GIVING_UP_S = 5.0
_PARTED_M, _CATCHING_UP_PER_M, _MOST_CATCHING_UP = 15.0, 0.3, 0.35
_POINTS_AHEAD = 56  # for a vehicle, or whoever's goals are further than half of that reaches
_NEAR_GOALS_M = 45.0
_SURVEYED_POINTS, _SURVEYED_POINTS_PER_MPS = 16, 1.5
_FASTEST_BEND_MPS = 30.0
_WALKER_CORNER_M = 0.7  # a pedestrian turns for the next point this early
_SHORTEST_LEG_M = 0.05
_CRAWLING_MPS = 4.0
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
    if agent.body.driver == Driver.MODEL:
        climb = ti.select(model_command(s, agent).has_height, 0.0, climb)
    kinematics.z += clamp(z - kinematics.z, -climb, climb)
    lost_m = ti.select(agent.route.manoeuvre == Manoeuvre.NONE, LOST_M, _LOST_IN_MANOEUVRE_M)
    if agent.conduct.stalled_s > _STRANDED_S and agent.body.type == VEHICLE and manoeuvres(s, agent):
        passes = agent.route.manoeuvre != Manoeuvre.NONE or agent.perception.blocked
        lost_m = ti.select(passes, lost_m, _STRANDED_M)
    if ti.abs(local.y) > lost_m or local.x < -lost_m:
        agent.route.replan = Replan.NEW


@ti.func
def survey(s: Static, world: Static, agent: Static) -> None:
    """Note the next stop line and crosswalk, the speed that the bends ahead allow, and the desired speed here."""
    navigation, parameters = agent.navigation, agent.parameters
    control, control_point, control_s, crosswalk_s = -1, -1, FAR, FAR
    bend_squared, limit_squared = ti.select(s.config.traffic_sense, NO_LIMIT_MPS, _FASTEST_BEND_MPS) ** 2, FAR
    reach = _SURVEYED_POINTS + int(_SURVEYED_POINTS_PER_MPS * agent.kinematics.speed)
    last = ti.min(navigation.cursor + reach, agent.route.head)
    for back in range(last - navigation.cursor):
        point = route_point(s, agent, last - back)
        braked = 2 * BEND_BRAKING_MPS2 * ti.max(point.at_s - navigation.at_s - BEND_LEAD_M, 0.0)
        bend_squared = ti.min(bend_squared, point.bend_mps**2 + braked)
        limit_squared = ti.min(limit_squared, point.limit_mps**2 + braked)
        if point.control >= 0:
            control, control_point, control_s = point.control, last - back, point.at_s
        crosswalk_s = ti.select(has(point.flags, NodeFlag.CROSSWALK), point.at_s, crosswalk_s)
    if control_s != navigation.control_s:
        passed = navigation.control >= 0 and navigation.at_s > navigation.control_s - NODE_SPACING_M
        if passed and agent.body.type == PEDESTRIAN and navigation.light == Light.RED:
            agent.life.events |= Event.RED_LIGHT  # a pedestrian has no line but the one on their route
        meet_line(s, world, agent, control_point)
    navigation.control, navigation.control_s, navigation.crosswalk_s = control, control_s, crosswalk_s
    navigation.bend_speed = ti.sqrt(bend_squared)
    if navigation.node >= 0 and paid_as(s, agent) == VEHICLE:
        by_lane = parameters.speed_factor * s.nodes[navigation.node].limit_mps
        own = ti.min(parameters.speed_limit_mps, agent.body.speed_cap)
        navigation.desired_speed = ti.min(own, by_lane, ti.sqrt(limit_squared))
    elif agent.route.manoeuvre == Manoeuvre.PARKING:
        navigation.desired_speed = ti.min(navigation.desired_speed, ti.sqrt(limit_squared))


@ti.func
def _keep_pace(s: Static, agent: Static) -> None:
    """A companion who has fallen behind, as on the outside of a corner, wants to walk a little faster."""
    partner, change = s.agents[index_of(agent) - 1].life, 0.0
    if partner.grid_place >= 0 and partner.party_key == agent.life.party_key:
        offset = to_frame(s.grid[partner.grid_place].xy - agent.kinematics.xy, agent.kinematics.forward)
        if offset.norm() < _PARTED_M:
            change = clamp(_CATCHING_UP_PER_M * offset.x, -_MOST_CATCHING_UP, _MOST_CATCHING_UP)
    agent.navigation.desired_speed = ti.min((1.0 + change) * agent.parameters.speed_limit_mps, agent.body.speed_cap)


@ti.func
def _slow_arc_miss_m(s: Static, agent: Static) -> float:
    """It fades with speed, and is 0 for one who has to leave its route to get round something."""
    miss_m, share = 0.0, 1.0 - agent.kinematics.speed / _CRAWLING_MPS
    if 0.0 < share <= 1.0 and not (agent.perception.blocked or agent.lanes.leader_inert or is_stuck(agent)):
        miss_m = share * arc_miss_m(s, agent)
    return miss_m


@ti.func
def _give_up_crossing(s: Static, agent: Static) -> None:
    """A pedestrian who finds no way round a queue turns back, since standing in the other lane stops that too."""
    in_road = agent.body.type == PEDESTRIAN and agent.conduct.edge_distance < 0.0 and agent.perception.blocked
    if in_road and agent.conduct.released_s > _GIVING_UP_S and agent.goal.mode == GoalMode.MAP and manoeuvres(s, agent):
        agent.route.replan, agent.conduct.released_s = Replan.BACK, 0.0


@ti.func
def navigate(s: Static, world: Static, agent: Static, tick: int) -> None:
    route, navigation = agent.route, agent.navigation
    _give_up_crossing(s, agent)
    fresh, cursor = route.replan != Replan.NO, navigation.cursor
    if fresh:
        plan(s, world, agent)
    far_goals = s.slots[agent.life.slot].high.goal_distance_m > _NEAR_GOALS_M
    ahead = ti.select(agent.body.type == VEHICLE or far_goals, _POINTS_AHEAD, _POINTS_AHEAD // 2)
    while route.head - navigation.cursor < ahead and route.growth != Growth.ENDED:
        extend(s, world, agent)
    if manoeuvres(s, agent):
        begin_parking(s, agent)
    _follow(s, agent)
    if route.manoeuvre == Manoeuvre.JOINING:
        follow_joining(s, agent, fresh)
    elif route.manoeuvre == Manoeuvre.PARKING:
        follow_parking(s, world, agent)
    elif agent.body.type == VEHICLE and manoeuvres(s, agent):
        navigation.arc_miss_m = _slow_arc_miss_m(s, agent)
    if not fresh:
        check_goal(s, agent)
    if agent.goal.at_s == -FAR:
        draw_goal(s, world, agent)
    if fresh or navigation.cursor != cursor:
        survey(s, world, agent)
        if s.config.traffic_sense:
            list_passages(s, agent)
    if s.config.traffic_sense:
        follow_swing(s, agent, fresh)
    see_light(s, world, agent, tick)
    if agent.life.follows_partner and not fresh and not s.config.paid_as_vehicles:
        _keep_pace(s, agent)
    if agent.body.type == VEHICLE and has_traffic_sense(s, agent):
        follow_choice(s, world, agent)
    if navigation.at_s >= route.exit_s and route.manoeuvre != Manoeuvre.JOINING:
        agent.life.events |= Event.EXIT
        route.replan = Replan.NO

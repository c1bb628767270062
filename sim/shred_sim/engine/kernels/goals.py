"""Drawing map goals along a route, and noticing that a goal was reached or missed."""

from shred_sim.engine.kernels.common import PEDESTRIAN, Flag, Static, Stream, manoeuvres, mix, uniform, vec2
from shred_sim.engine.kernels.own_ways import room_to_cross_m
from shred_sim.engine.kernels.parking import choose_bay, is_parked, wants_pose
from shred_sim.engine.kernels.pauses import count_down_pause, perhaps_pause
from shred_sim.engine.kernels.routes import route_point
from shred_sim.engine.map_tables import NODE_SPACING_M
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import THEN_MAP, THEN_STOP, Driver, GoalMode
from shred_sim.engine.state import FAR, Growth, Replan
from shred_sim.events import Event
from shred_sim.scene.model import DT_S

GOAL_RADIUS_M = 2.0
WALK_S = 60.0  # a pedestrian from a flow goes indoors at the first map goal after this long
_PASSED_M = GOAL_RADIUS_M + 1.0  # beyond a goal, along the route
_CROSSING_M = 14.0  # to the goal of a straight route, at which a new route is sought
_SAME_PLACE_M = 0.01
_DISTANCE_DRAW, _STOP_DRAW, _JAYWALK_DRAW, _HOP_DRAWS = range(4)
_PARKING_DRAW, _PAUSE_DRAW, _BACK_DRAW = -1, -2, -3
_TURNS_BACK_SHARE = 0.25  # of pedestrians' pauses


@ti.func
def _goal_key(agent: Static) -> int:
    return mix(mix(agent.life.party_key, Stream.GOAL), agent.goal.drawn)


@ti.func
def _is_off_graph(agent: Static) -> Flag:
    return agent.route.growth == Growth.STRAIGHT and agent.route.exit_s == FAR


@ti.func
def _end_of_walk(s: Static, first: int, metres: float, key: int) -> vec2:
    """Where a random walk over the graph gets to."""
    number = first
    for hop in range(int(metres / NODE_SPACING_M)):
        node = s.nodes[number]
        option = node.successors[int(2 * uniform(key, _HOP_DRAWS + hop))]
        option = ti.select(option >= 0, option, node.successors[0])
        number = ti.select(option >= 0, option, number)
    return s.nodes[number].xy


@ti.func
def draw_goal(s: Static, world: Static, agent: Static) -> None:
    """A map goal: a point of the route, or for a masked agent a point of a walk of its own, which the route ignores."""
    goal, route, here_s, slot = agent.goal, agent.route, agent.navigation.at_s, s.slots[agent.life.slot]
    goal.drawn += 1
    key, least = _goal_key(agent), slot.low.goal_distance_m
    wanted_s = here_s + least + uniform(key, _DISTANCE_DRAW) * (slot.high.goal_distance_m - least)
    if _is_off_graph(agent):
        room_m = room_to_cross_m(s, world, agent)
        wanted_s, least = here_s + ti.min(_CROSSING_M, room_m), ti.min(least, room_m)
    k, limit_s = agent.navigation.cursor + 1, ti.min(route.exit_s, route.end_s)
    while k < route.head:
        point = route_point(s, agent, k)
        far_enough = point.at_s >= wanted_s and (point.xy - agent.kinematics.xy).norm() >= least
        if far_enough or point.at_s >= limit_s - _SAME_PLACE_M:
            break
        k += 1
    goal.xy, goal.at_s = route_point(s, agent, k).xy, route_point(s, agent, k).at_s
    if goal.mode == GoalMode.MASKED and agent.navigation.node >= 0 and goal.at_s < limit_s:
        goal.xy = _end_of_walk(s, agent.navigation.node, goal.at_s - here_s, key)
    elif uniform(key, _STOP_DRAW) < s.config.stop_share and goal.at_s < limit_s:
        route.end_s = goal.at_s
    elif manoeuvres(s, agent) and agent.life.age > 0 and uniform(key, _PARKING_DRAW) < agent.parameters.parking_chance:
        choose_bay(s, world, agent, key)
    if route.end_s < here_s + _PASSED_M:
        goal.mode = GoalMode.NONE


@ti.func
def _walks_in_a_flow(agent: Static) -> Flag:
    """Footways have no exits, so these leave at a goal."""
    return agent.body.type == PEDESTRIAN and agent.life.number > 0


@ti.func
def _reach_target(s: Static, agent: Static) -> None:
    then = s.targets[agent.goal.target].then
    agent.goal.target = ti.max(then, -1)
    if then < 0:
        agent.life.events |= Event.AUTHORED_GOAL
        agent.goal.mode = ti.select(then == THEN_STOP, GoalMode.NONE, GoalMode.MAP)
    if then == THEN_MAP and _walks_in_a_flow(agent):
        agent.life.events |= Event.EXIT


@ti.func
def _leave_map_goal(s: Static, agent: Static) -> None:
    goal, route = agent.goal, agent.route
    off_the_road = agent.conduct.edge_distance > 0.0
    if _walks_in_a_flow(agent) and agent.life.age * DT_S > WALK_S and off_the_road:
        agent.life.events |= Event.EXIT
    if manoeuvres(s, agent) and (off_the_road or agent.body.type != PEDESTRIAN):
        perhaps_pause(agent, uniform(_goal_key(agent), _PAUSE_DRAW), agent.parameters.pause_chance)
    if goal.at_s >= route.end_s - _SAME_PLACE_M:
        goal.mode = GoalMode.NONE
    elif goal.at_s >= route.exit_s - _SAME_PLACE_M:
        goal.at_s = FAR
    elif goal.pause_s > 0.0 and not s.config.training and uniform(_goal_key(agent), _BACK_DRAW) < _TURNS_BACK_SHARE:
        route.replan = Replan.BACK
    elif _is_off_graph(agent):
        route.replan = Replan.NEW
    elif agent.body.type == PEDESTRIAN and uniform(_goal_key(agent), _JAYWALK_DRAW) < s.config.jaywalk_share:
        route.replan = Replan.JAYWALK
    else:
        goal.at_s = -FAR


@ti.func
def check_goal(s: Static, agent: Static) -> None:
    goal, here_s, authored = agent.goal, agent.navigation.at_s, agent.goal.target >= 0
    near = (goal.xy - agent.kinematics.xy).norm_sqr() < GOAL_RADIUS_M**2
    arrived = near and (authored or ti.abs(agent.kinematics.speed) < s.config.goal_max_speed_mps)
    missed = here_s > goal.at_s + _PASSED_M
    if here_s >= agent.route.exit_s - GOAL_RADIUS_M and not authored:  # an exit is a goal, taken at speed
        arrived, missed = goal.at_s < FAR, False
    if wants_pose(agent):
        arrived, missed = is_parked(agent), False
    count_down_pause(agent)
    if arrived and (authored or agent.body.driver != Driver.SCRIPT):  # a script only passes its map goals
        agent.life.events |= Event.GOAL
        if authored:
            _reach_target(s, agent)
    if arrived or missed:
        if authored:
            agent.route.replan = Replan.NEW
        else:
            _leave_map_goal(s, agent)

"""Making routes. Each agent has a ring of points that grows at its far end, by chance or down a cost-to-go."""

from typing import Any

from shred_sim.engine.kernels.access import index_of, while_compiling
from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Static,
    Stream,
    clamp,
    flag,
    leftward,
    manoeuvres,
    mix,
    to_frame,
    trait,
    uniform,
    vec2,
)
from shred_sim.engine.kernels.log_starts import drawn_lane_cost
from shred_sim.engine.kernels.own_ways import CROSSING_COS, arrives_after_m, goes_own_way
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.terrain import distance_at, tile_at
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import LANE_CHANGE_COST_M, OFF_PATH_COST, UNREACHABLE, GoalMode
from shred_sim.engine.state import FAR, ROUTE_POINTS, Growth, Manoeuvre, Replan
from shred_sim.events import Event
from shred_sim.scene.edges import LEVEL_M

NO_LIMIT_MPS = 99.0
STROLLING_MPS = 0.5  # whoever starts off the graph and slower than this is taken to be waiting

# The first node of a route is the cheapest within this cost. Costs are in metres.
_MOST_LOCATING_COST = 14.0
_BEST_AHEAD_M, _BEHIND_M, _BEHIND_COST = 1.3, 0.2, 4.0
_OPPOSED_COST = 12.0  # of facing against it; half as much for facing across it
_TIE_BREAK_COST = 0.2
_MISFIT_COST_PER_M, _MOST_MISFIT_M = 0.3, 3.0
_COST_PER_CM_TO_GO, _MOST_COST_TO_GO = 2e-4, 2.0

_KEPT_OFFSET_COS, _KEPT_OFFSET_M = 0.8, 5.0  # within these, a route starts at the agent's own offset, and eases back
_ROAD_PROBE_M = 3.0
_MOST_JOINING_COST, _WRONG_WAY_COST = 26.0, 3.0  # the second: for one who could turn either way into a road
_PULLING_OUT_M, _PULLING_OUT_MPS = 1.8, 1.5  # a vehicle that starts further aside and slower has to join its lane
_FAR_LANE_CHANCE, _FAR_LANE_COST, _ACROSS_SIN = 0.4, 5.0, 0.95  # from a square bay, some back out into the far lane
_OWN_CHOICE_M, _OWN_CHOICE_S = 10.0, 4.0
_OWN_WAY_DRAW, _LANE_DRAWS = 1 << 29, 1 << 30  # clear of the draws that a route makes at its points


@while_compiling
def route_point(s: Any, agent: Any, k: Any) -> Any:
    return s.routes[index_of(agent) * ROUTE_POINTS + (k & (ROUTE_POINTS - 1))]


@ti.func
def between_points(s: Static, agent: Static, place: float) -> vec2:
    """On the route, at a point's number and a fraction of the way to the next. Past its end, the end."""
    start = route_point(s, agent, ti.min(int(place), agent.route.head)).xy
    end = route_point(s, agent, ti.min(int(place) + 1, agent.route.head)).xy
    return start + (place - int(place)) * (end - start)


@ti.func
def route_key(agent: Static) -> int:
    """Choices are keyed by their place on the route, not by time, so an agent that is held up still makes them."""
    return mix(mix(agent.life.party_key, Stream.ROUTE), agent.route.plans)


@ti.func
def cost_to_go(s: Static, world: Static, target: int, node: int) -> int:
    """Centimetres from a node to an authored goal."""
    return s.costs[s.targets[target].costs + node - world.first_node]


@ti.func
def lane_changes_saved(s: Static, world: Static, target: int, node: int, beside: int) -> float:
    """From -1 to 1, on the way to an authored goal, by being in the lane beside."""
    nearer_cm = cost_to_go(s, world, target, node) - cost_to_go(s, world, target, beside)
    return clamp(0.01 * nearer_cm / LANE_CHANGE_COST_M, -1.0, 1.0)


@ti.func
def open_to(agent: Static, node: Static) -> Flag:
    return node.room_m >= trait(agent.body.type, "least_room_m")


@ti.func
def _can_join(s: Static, agent: Static) -> Flag:
    return agent.body.type == VEHICLE and manoeuvres(s, agent)


@ti.func
def _next_on_lane(s: Static, first: int, p: vec2) -> int:
    """The first node from that one on that lies ahead of a point."""
    number = first
    for _ in range(5):
        if from_node(s.nodes[number], p).x > -_BEHIND_M and s.nodes[number].successors[0] >= 0:
            number = s.nodes[number].successors[0]
    return number


@ti.func
def _way_out(agent: Static) -> vec2:
    return ti.select(agent.route.replan == Replan.BACK, -1.0, 1.0) * agent.kinematics.forward


@ti.func
def _first_node(s: Static, world: Static, agent: Static) -> int:
    """The node to head for first; -1 if none is near, or if a pedestrian does better to walk straight to the goal."""
    kind, target, key = agent.body.type, agent.goal.target, route_key(agent)
    p, z, forward = agent.kinematics.xy, agent.kinematics.z, _way_out(agent)
    logged = agent.baseline.from_history and agent.route.plans == 1 and kind != PEDESTRIAN and target < 0
    off_road = logged and distance_at(s, world, p, z) > 0.0
    walks_to_target = kind == PEDESTRIAN and target >= 0
    best, found = ti.select(_can_join(s, agent), _MOST_JOINING_COST, _MOST_LOCATING_COST), -1
    if walks_to_target:
        best = OFF_PATH_COST * (s.targets[target].xy - p).norm() - 1.0
    takes_far_lane = _can_join(s, agent) and target < 0 and uniform(key, Stream.BAY) < _FAR_LANE_CHANCE
    takes_far_lane = takes_far_lane and agent.life.age == 0 and agent.kinematics.speed < STROLLING_MPS
    tile = tile_at(s, world, p, z)
    if tile >= 0:
        lists = s.tiles[tile]
        first = ti.select(kind == PEDESTRIAN, lists.walks, lists.lanes)
        for k in range(first, ti.select(kind == PEDESTRIAN, lists.lines, lists.walks)):
            number = s.index[k]
            node = s.nodes[number]
            offset = to_frame(node.xy - p, forward)
            cost = (offset - vec2(_BEST_AHEAD_M, 0.0)).norm() + ti.select(offset.x < _BEHIND_M, _BEHIND_COST, 0.0)
            if logged:
                cost = drawn_lane_cost(
                    s, agent, number, off_road, uniform(key, _LANE_DRAWS + number - world.first_node)
                )
            if walks_to_target:
                cost = OFF_PATH_COST * offset.norm() + 0.01 * cost_to_go(s, world, target, number)
            elif cost < best:
                cost += 0.5 * _OPPOSED_COST * (1.0 - forward.dot(node.forward))
                cost += _TIE_BREAK_COST * uniform(key, -1 - (number - world.first_node))
                if kind == VEHICLE and not logged:
                    cost += _MISFIT_COST_PER_M * clamp(agent.body.size.x - node.fit_m, 0.0, _MOST_MISFIT_M)
                if takes_far_lane and to_frame(forward, node.forward).y < -_ACROSS_SIN:
                    cost += _FAR_LANE_COST
                if target >= 0:
                    cost += ti.min(_COST_PER_CM_TO_GO * cost_to_go(s, world, target, number), _MOST_COST_TO_GO)
                    if _can_join(s, agent) and cost_to_go(s, world, target, number) >= UNREACHABLE:
                        cost += _WRONG_WAY_COST * flag(ti.abs(forward.dot(node.forward)) < CROSSING_COS)
            if cost < best and ti.abs(node.z - z) < LEVEL_M and open_to(agent, node):
                best, found = cost, number
    return found


@ti.func
def _towards_road(s: Static, world: Static, agent: Static, footway: vec2) -> vec2:
    """Straight across the road from a footway."""
    left, lean = leftward(footway), 0.0
    for side in range(2):
        sign = 1.0 - 2.0 * side
        lean -= sign * distance_at(s, world, agent.kinematics.xy + sign * _ROAD_PROBE_M * left, agent.kinematics.z)
    return ti.select(lean > 0.0, 1.0, -1.0) * left


@ti.func
def set_route_point(point: Static, xy: vec2, z: float, at_s: float, node: int) -> None:
    point.xy, point.z, point.at_s, point.node = xy, z, at_s, node
    point.control, point.flags, point.bend_mps, point.limit_mps = -1, 0, NO_LIMIT_MPS, NO_LIMIT_MPS


@ti.func
def plan(s: Static, world: Static, agent: Static) -> None:
    """Start a new route at the agent's own position, or for one who has to join a lane, on that lane."""
    route, goal = agent.route, agent.goal
    p, forward = agent.kinematics.xy + 0.0, _way_out(agent)
    jaywalk = route.replan == Replan.JAYWALK
    route.plans += 1
    node, growth, shift = -1, int(Growth.ALONG_NODES), 0.0
    route.manoeuvre, route.own_choice_s = Manoeuvre.NONE, 0.0
    if route.replan == Replan.LANE:
        node = _next_on_lane(s, route.head_node, p)
        route.own_choice_s = _OWN_CHOICE_M + _OWN_CHOICE_S * agent.kinematics.speed
    else:
        node = _first_node(s, world, agent)
    if goal.target >= 0 and agent.body.type != PEDESTRIAN:
        if node < 0 or cost_to_go(s, world, goal.target, ti.max(node, world.first_node)) >= UNREACHABLE:
            agent.life.events |= Event.UNREACHABLE
            goal.target, goal.mode = -1, GoalMode.MAP
    if node >= 0 and goal.target < 0:
        if goes_own_way(s, world, agent, s.nodes[node], uniform(route_key(agent), _OWN_WAY_DRAW)):
            node = -1
    if node >= 0 and not jaywalk:
        lateral = from_node(s.nodes[node], p).y
        in_line = forward.dot(s.nodes[node].forward) > _KEPT_OFFSET_COS and ti.abs(lateral) < _KEPT_OFFSET_M
        pulls_out = ti.abs(lateral) > _PULLING_OUT_M and agent.kinematics.speed < _PULLING_OUT_MPS
        if _can_join(s, agent) and route.replan != Replan.LANE and (pulls_out or not in_line):
            route.manoeuvre, forward = Manoeuvre.JOINING, s.nodes[node].forward
            p = s.nodes[node].xy - forward
        elif in_line:
            shift = lateral
    elif goal.target >= 0:
        growth = Growth.TO_TARGET
    else:
        growth = Growth.STRAIGHT
        if jaywalk and node >= 0:
            forward = _towards_road(s, world, agent, s.nodes[node].forward)
        elif agent.kinematics.speed < STROLLING_MPS:
            goal.mode = GoalMode.NONE
    for k in range(-1, 1):  # the point before the first gives a straight route its direction
        set_route_point(
            route_point(s, agent, k), p + k * forward, agent.kinematics.z, 0.0, ti.select(jaywalk, -1, node)
        )
    agent.navigation.cursor, agent.navigation.at_s, agent.navigation.control = 0, 0.0, -1
    route.replan, route.head, route.growth, route.shift = Replan.NO, 0, growth, shift
    route.head_node, route.head_target = node, goal.target
    route.end_s, route.exit_s, route.last_target_s, route.turn_off_s = FAR, FAR, FAR, 0.0
    if growth == Growth.STRAIGHT and agent.body.type == VEHICLE and agent.baseline.from_history and agent.life.age == 0:
        route.end_s = arrives_after_m(agent, uniform(route_key(agent), _OWN_WAY_DRAW))
    goal.at_s, goal.forward, goal.trying_s = -FAR, vec2(0.0), 0.0
    agent.navigation.intrudes_until_s, agent.navigation.on_red_until_s = -FAR, -FAR
    if goal.target >= 0:
        goal.xy, goal.at_s = s.targets[goal.target].xy, FAR
        goal.forward = s.targets[goal.target].forward * _can_join(s, agent)
        goal.rests, goal.resting_xy = s.slots[agent.life.slot].rests, goal.xy

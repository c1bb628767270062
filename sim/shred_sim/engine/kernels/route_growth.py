"""Adding points to a route: which lane, which branch, and how far from the lane's centre."""

from shred_sim.engine.kernels.common import (
    CYCLIST,
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Static,
    clamp,
    has,
    has_traffic_sense,
    leftward,
    manoeuvres,
    mix,
    uniform,
)
from shred_sim.engine.kernels.driveways import extend_into_driveway, turns_off
from shred_sim.engine.kernels.routes import NO_LIMIT_MPS, cost_to_go, open_to, route_key, route_point, set_route_point
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.map_tables import NODE_SPACING_M, RIGHT, SUCCESSORS, NodeFlag
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import LANE_CHANGE_COST_M, OFF_PATH_COST, THEN_STOP, Driver, GoalMode, Placing
from shred_sim.engine.state import Growth

LANE_CHANGE_CHANCE, TRAINING_LANE_CHANGE_CHANCE = 0.004, 0.015  # per node and side, for a vehicle with a map goal
_SETTLED_M = 1.2  # no lane change begins until the last is this nearly done
_URGENT_M, _IDM_URGENT_M = 70.0, 25.0  # this near an authored goal, a lane change towards it waits no longer
_WORTH_CHANGING_CM = 0.7 * 100 * LANE_CHANGE_COST_M
_CYCLIST_FIT_M, _CYCLIST_BRANCH_FIT_M, _WALKER_FIT_M = 2.0, 2.05, 1.0
_LOGGED_FIT_SHARE = 0.8  # of its length: logged boxes are generous, and their drivers do take the tight turns
_SPARE_FIT_M = 1.0  # a vehicle with less to spare moves to a lane that has this much more

# How much likelier each kind of branch is to be taken.
STRAIGHT_APPEAL, BIKE_LANE_APPEAL, CROSSWALK_APPEAL, U_TURN_APPEAL = 1.5, 3.0, 5.0, 0.1
_APPEAL_PER_MPS, _TOO_FAST_APPEAL, _TURNING_MPS, _TURN_BRAKING_MPS2 = 0.6, 5.0, 7.0, 1.5
_USUAL_SHARE, _START_TELLS_M, _TREND_S = 0.8, 120.0, 3.0
_U_TURN_COS = -0.5
_MISFIT_SCORE_PER_M = -1000.0

SIDEWAYS_MPS = 1.8  # a route that cuts across lanes to an authored goal asks for no more than this
_KERB_GAP_M, _MOST_KERBWARD_M = 1.0, 0.9  # how a cyclist keeps to the side of a traffic lane
_EASING_MPS = 1.3  # sideways at the speed limit, back towards the preferred offset,
_LEAST_EASING_M, _MOST_EASING_M, _WALKER_EASING_M, _STEEPEST_M = 0.1, 0.4, 0.6, 1.2  # within these bounds for each node
_BY_CLOSURE_EASING = 0.15  # or beside a closure, by this share of what is left
_TURN_OFF_M, _TURN_OFF_PER_M = 6.0, 4.0  # before a goal that is beside its lane
_DEAD_END_GAP_M = 1.5
_SAME_CHOICES_M = 150.0
_DRIVEWAY_DRAW, _LANE_DRAWS, _BRANCH_DRAWS = -1, 0, 2


@ti.func
def _nearer_to_target(s: Static, world: Static, agent: Static, number: int, beside: int, early: Flag) -> Flag:
    target, ahead = agent.route.head_target, s.nodes[number].successors[0]
    here, there = cost_to_go(s, world, target, number), cost_to_go(s, world, target, beside)
    urgent = there < 100 * ti.select(agent.body.driver == Driver.IDM, _IDM_URGENT_M, _URGENT_M)
    lane_leads_away = cost_to_go(s, world, target, ti.select(ahead < 0, number, ahead)) >= here
    return there < here - _WORTH_CHANGING_CM and (early or urgent or lane_leads_away)


@ti.func
def _change_lane(s: Static, world: Static, agent: Static, number: int, key: int, at_s: float) -> int:
    """The node abreast from which the route should go on: a neighbour's, or this one."""
    node, length, chosen = s.nodes[number], agent.body.size.x, number
    settled = ti.abs(agent.route.shift) < _SETTLED_M and not has(node.flags, NodeFlag.JUNCTION)
    early = settled and agent.body.driver != Driver.IDM  # IDM picks its own moment, unless the lane runs out
    early = early and at_s >= agent.route.own_choice_s
    chance = ti.select(s.config.training, TRAINING_LANE_CHANGE_CHANCE, LANE_CHANGE_CHANCE)
    if has_traffic_sense(s, agent):  # it chooses its lane itself; in town it may still want another for a later turn
        chance = ti.select(has(node.flags, NodeFlag.FREEWAY), 0.0, LANE_CHANGE_CHANCE)
    for side in range(2):
        if node.beside[side] >= 0 and agent.body.driver != Driver.SCRIPT:
            other, wanted = s.nodes[node.beside[side]], False
            if agent.route.head_target >= 0:
                wanted = _nearer_to_target(s, world, agent, number, node.beside[side], early)
            elif agent.body.type == CYCLIST:
                wanted = settled and side == RIGHT and other.fit_m > _CYCLIST_FIT_M
            elif settled:
                by_chance = early and agent.goal.mode == GoalMode.MAP and uniform(key, _LANE_DRAWS + side) < chance
                for_room = node.fit_m < length + _SPARE_FIT_M and other.fit_m > node.fit_m + _SPARE_FIT_M
                wanted = for_room or (by_chance and other.fit_m > length + 2 * _SPARE_FIT_M)
            if has(node.flags, NodeFlag.MUST_LEAVE) and (settled or has(node.flags, NodeFlag.BY_CLOSURE)):
                wanted = agent.route.head_target < 0 or _nearer_to_target(
                    s, world, agent, number, node.beside[side], True
                )
            if wanted and open_to(agent, other):
                chosen = node.beside[side]
    return chosen


@ti.func
def _straight_appeal(s: Static, agent: Static, node: Static, at_s: float) -> float:
    """Few turn off a fast road, and hardly anybody who starts too fast for the turn. Training needs more turns."""
    appeal = STRAIGHT_APPEAL
    if agent.body.type == VEHICLE and has_traffic_sense(s, agent) and not s.config.training:
        speed, start = _USUAL_SHARE * node.limit_mps, agent.baseline
        if agent.route.plans == 1 and at_s < _START_TELLS_M and s.slots[agent.life.slot].placing == Placing.EXACT:
            speed = ti.max(start.start_speed + _TREND_S * ti.min(start.start_accel, 0.0), 0.0)
            braking = (speed * speed - _TURNING_MPS**2) / (2 * ti.max(at_s, NODE_SPACING_M))
            appeal *= _TOO_FAST_APPEAL ** clamp(braking / _TURN_BRAKING_MPS2, 0.0, 3.0)
        appeal *= 1.0 + _APPEAL_PER_MPS * ti.max(speed - _TURNING_MPS, 0.0)
    return appeal


@ti.func
def _appeal(agent: Static, node: Static, option: Static, straight_appeal: float) -> float:
    appeal = straight_appeal
    if agent.body.type == CYCLIST and has(option.flags, NodeFlag.BIKE):
        appeal *= BIKE_LANE_APPEAL
    if agent.body.type == PEDESTRIAN and has(option.flags, NodeFlag.CROSSWALK):
        appeal = CROSSWALK_APPEAL
    if option.forward.dot(node.forward) < _U_TURN_COS:
        appeal *= U_TURN_APPEAL
    return appeal


@ti.func
def _branch(s: Static, world: Static, agent: Static, node: Static, key: int, at_s: float) -> int:
    """The successor to take, or -1. The best score wins; log(u) / weight makes that a weighted draw."""
    kind, target = agent.body.type, agent.route.head_target
    need_m = ti.select(kind == CYCLIST, _CYCLIST_BRANCH_FIT_M, _WALKER_FIT_M)
    if kind == VEHICLE:
        need_m = ti.select(agent.baseline.from_history, _LOGGED_FIT_SHARE, 1.0) * agent.body.size.x
    chosen, best = -1, -1e30
    for k in range(SUCCESSORS):
        if node.successors[k] < 0:
            break
        option, score = s.nodes[node.successors[k]], 0.0
        if node.successors[1] >= 0:
            score = _MISFIT_SCORE_PER_M * ti.max(need_m - option.fit_m, 0.0)
            if target >= 0:
                score = -float(cost_to_go(s, world, target, node.successors[k]))
            elif agent.goal.mode == GoalMode.MASKED or agent.body.driver == Driver.SCRIPT:
                score -= k
            else:
                score += ti.log(uniform(key, _BRANCH_DRAWS + k) + 1e-7) / _appeal(
                    agent, node, option, ti.select(k == 0, _straight_appeal(s, agent, node, at_s), 1.0)
                )
        if score > best and open_to(agent, option):
            chosen, best = node.successors[k], score
    return chosen


@ti.func
def _eased_shift(s: Static, world: Static, agent: Static, number: int) -> float:
    """One node's step from the present offset towards the preferred one, or towards that of an authored goal."""
    node, kind, target, now = s.nodes[number], agent.body.type, agent.route.head_target, agent.route.shift
    wanted = agent.parameters.centre_bias_m
    if kind == CYCLIST and not has(node.flags, NodeFlag.BIKE):
        wanted -= clamp(node.clear_m[RIGHT] - _KERB_GAP_M, 0.0, _MOST_KERBWARD_M)
    most = clamp(_EASING_MPS * NODE_SPACING_M / ti.max(node.limit_mps, 1.0), _LEAST_EASING_M, _MOST_EASING_M)
    if has(node.flags, NodeFlag.BY_CLOSURE):
        most = ti.max(most, _BY_CLOSURE_EASING * ti.abs(wanted - now))
    if kind == PEDESTRIAN:
        most = _WALKER_EASING_M
    elif target >= 0:
        offset, left_m = s.targets[target].offset_m, 0.01 * cost_to_go(s, world, target, number)
        if left_m < _TURN_OFF_M + _TURN_OFF_PER_M * ti.abs(offset):
            wanted = offset
        easing_m = ti.max(0.8 * left_m - 2 * NODE_SPACING_M, 1.0)  # so that it is done a little before the goal
        most = clamp(NODE_SPACING_M * ti.abs(wanted - now) / easing_m, most, _STEEPEST_M)
    return now + clamp(wanted - now, -most, most)


@ti.func
def _pass_target(s: Static, agent: Static, at_s: float) -> None:
    """The route has reached an authored goal. From here it grows towards what follows that."""
    route = agent.route
    then = s.targets[route.head_target].then
    if route.head_target == agent.goal.target:
        agent.goal.at_s = at_s
    if then < 0:
        route.last_target_s = at_s
    if then == THEN_STOP:
        route.end_s = at_s
    route.head_target = ti.max(then, -1)


@ti.func
def _go_on_from(s: Static, world: Static, agent: Static, number: int, at_s: float) -> None:
    """The route has reached a node. Choose the next."""
    route, node = agent.route, s.nodes[number]
    key = mix(route_key(agent), route.head)
    if agent.body.type == PEDESTRIAN and manoeuvres(s, agent):  # companions' routes need not start at one node
        key = mix(mix(route_key(agent), number - world.first_node), int(at_s / _SAME_CHOICES_M))
    abreast, end_s = _change_lane(s, world, agent, number, key, at_s), at_s
    if route.head_target >= 0:
        cost, to_target = cost_to_go(s, world, route.head_target, abreast), s.targets[route.head_target].xy - node.xy
        if agent.body.type == PEDESTRIAN:
            if cost >= 100.0 * OFF_PATH_COST * to_target.norm() - 5.0:  # to within 5 cm, the footway saves nothing
                route.growth = Growth.TO_TARGET
        elif cost == 0:
            end_s += to_target.dot(node.forward)
            _pass_target(s, agent, end_s)
    route.head_node = _branch(s, world, agent, s.nodes[abreast], key, at_s)
    route.shift += from_node(s.nodes[abreast], node.xy).y
    if turns_off(s, world, agent, node, at_s, uniform(key, _DRIVEWAY_DRAW)):
        route.growth, route.head_node, route.turn_off_s = Growth.INTO_DRIVEWAY, number, at_s
    elif route.head_node < 0 and has(node.flags, NodeFlag.EXIT):
        route.growth, route.exit_s = Growth.STRAIGHT, end_s
    elif route.head_node < 0:
        route.growth = Growth.ENDED
        route.end_s = ti.min(route.end_s, end_s - 0.5 * agent.body.size.x - _DEAD_END_GAP_M)


@ti.func
def _extend_onward(s: Static, world: Static, agent: Static) -> None:
    route, growth = agent.route, agent.route.growth
    last = route_point(s, agent, route.head)
    onward = (last.xy - route_point(s, agent, route.head - 1).xy).normalized(1e-6)
    aim, z, number, limit_mps = last.xy + NODE_SPACING_M * onward, last.z, -1, NO_LIMIT_MPS
    if growth == Growth.TO_TARGET:
        aim = s.targets[route.head_target].xy
    elif growth == Growth.ALONG_NODES:
        number = route.head_node
        if route.head > 0:
            shift = _eased_shift(s, world, agent, number)
            if route.head_target >= 0 and agent.body.type != PEDESTRIAN and agent.body.driver == Driver.POLICY:
                limit_mps = SIDEWAYS_MPS * NODE_SPACING_M / (ti.abs(shift - route.shift) + 0.03)
            route.shift = shift
        aim, z = s.nodes[number].xy + route.shift * leftward(s.nodes[number].forward), s.nodes[number].z
    step = (aim - last.xy).norm()
    arrived = step < 2.0 * NODE_SPACING_M
    if not arrived:
        aim, step, number = last.xy + (aim - last.xy) * (NODE_SPACING_M / step), NODE_SPACING_M, -1
    route.head += 1
    point = route_point(s, agent, route.head)
    set_route_point(point, aim, z, last.at_s + step, number)
    point.limit_mps = limit_mps
    if arrived and growth == Growth.TO_TARGET:
        route.growth = Growth.STRAIGHT
        _pass_target(s, agent, point.at_s)
    if number >= 0:
        node = s.nodes[number]
        point.control, point.flags, point.bend_mps = node.control, node.flags, node.bend_mps
        if agent.body.type == PEDESTRIAN and agent.body.driver == Driver.POLICY and not s.config.traffic_sense:
            point.control = -1
        if agent.body.type == VEHICLE and has_traffic_sense(s, agent):
            point.limit_mps = ti.min(limit_mps, agent.parameters.speed_factor * node.limit_mps)
        _go_on_from(s, world, agent, number, point.at_s)


@ti.func
def extend(s: Static, world: Static, agent: Static) -> None:
    """Add one point to the route."""
    if agent.route.growth == Growth.INTO_DRIVEWAY:
        extend_into_driveway(s, agent)
    else:
        _extend_onward(s, world, agent)

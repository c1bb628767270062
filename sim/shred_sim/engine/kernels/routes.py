"""Making routes. Each agent has a ring of points that grows at its far end, by chance or down a guide."""

from shred_sim.engine.kernels.common import (
    CYCLIST,
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Key,
    P,
    Static,
    clamp,
    has,
    mix,
    pair,
    raise_event,
    to_frame,
    uniform,
    vec2,
)
from shred_sim.engine.kernels.terrain import surface, tile_at
from shred_sim.engine.layout import (
    FAR,
    LANE_CHANGE_COST_M,
    NODE_SPACING_M,
    OFF_PATH_COST,
    ROUTE_POINTS,
    SUCCESSORS,
    THEN_STOP,
    UNREACHABLE,
    VEHICLE_ROOM_M,
    Agent,
    Aim,
    Driver,
    Event,
    Heading,
    Node,
    NodeFlag,
    Route,
    Target,
    Tile,
    Tuning,
)
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M

RING = ROUTE_POINTS - 1
LANE_CHANGE_CHANCE, PRACTICE_LANE_CHANGE_CHANCE = 0.004, 0.015  # per node and side, for a vehicle with a map goal
CROSSWALK_APPEAL = 5.0  # how much likelier a pedestrian is to take a crosswalk than to pass it
_URGENT_M, _IDM_URGENT_M = 70.0, 25.0  # this near an authored goal, a lane change towards it waits no longer
SIDEWAYS_MPS = 1.8  # a route that cuts across lanes to an authored goal asks for no more than this
_LOCATE_LIMIT = 14.0


@ti.func
def point(s: Static, i: int, k: int) -> vec2:
    return vec2(s.routes[i, k & RING, Route.X], s.routes[i, k & RING, Route.Y])


@ti.func
def guide_cost(s: Static, i: int, target: int, node: int) -> int:
    """Centimetres from a node to an authored goal."""
    return s.guides[int(s.targets[target, Target.GUIDE]), node - int(s.agents[i, Agent.NODES])]


@ti.func
def _open_to(s: Static, kind: int, node: int) -> Flag:
    return s.nodes[node, Node.ROOM] >= ti.select(kind == VEHICLE, VEHICLE_ROOM_M, ti.select(kind == CYCLIST, 1.9, 0.0))


@ti.func
def _locate(s: Static, w: int, i: int, key: Key) -> int:
    """The node to head for first, or -1 if none is near, or if a pedestrian does better to walk straight to the
    goal.
    """
    a = ti.static(s.agents)
    kind, target = int(a[i, Agent.TYPE]), int(a[i, Agent.TARGET])
    p, forward = pair(a, i, Agent.X), pair(a, i, Agent.COS)
    guided_walk = kind == PEDESTRIAN and target >= 0
    best, found = _LOCATE_LIMIT, -1
    if guided_walk:
        best = OFF_PATH_COST * (pair(s.targets, target, Target.X) - p).norm() - 1.0
    tile = tile_at(s, w, p, a[i, Agent.Z])
    if tile >= 0:
        first = ti.select(kind == PEDESTRIAN, Tile.WALKS, Tile.LANES)
        for k in range(s.tiles[tile, first], s.tiles[tile, first + 1]):
            node = s.index[k]
            offset = to_frame(pair(s.nodes, node, Node.X) - p, forward)
            cost = (offset - vec2(1.3, 0.0)).norm() + ti.select(offset.x < 0.2, 4.0, 0.0)
            if guided_walk:
                cost = OFF_PATH_COST * offset.norm() + 0.01 * guide_cost(s, i, target, node)
            elif cost < best:
                cost += 6.0 * (1.0 - forward.dot(pair(s.nodes, node, Node.COS))) + 0.2 * uniform(key, node)
                if kind == VEHICLE:
                    cost += 0.3 * clamp(a[i, Agent.LENGTH] - s.nodes[node, Node.FIT], 0.0, 3.0)
                if target >= 0:
                    cost += ti.min(2e-4 * guide_cost(s, i, target, node), 2.0)
            if cost < best and ti.abs(s.nodes[node, Node.Z] - a[i, Agent.Z]) < LEVEL_M and _open_to(s, kind, node):
                best, found = cost, node
    return found


@ti.func
def plan(s: Static, w: int, i: int, key: Key, jaywalk: Flag) -> None:
    """Start a new route at the agent's own position."""
    a = ti.static(s.agents)
    p, forward = pair(a, i, Agent.X), pair(a, i, Agent.COS)
    walking, target = int(a[i, Agent.TYPE]) == PEDESTRIAN, int(a[i, Agent.TARGET])
    node, mode, shift = _locate(s, w, i, key), Heading.ALONG_NODES, 0.0
    if target >= 0 and not walking:
        if node < 0 or guide_cost(s, i, target, ti.max(node, int(a[i, Agent.NODES]))) >= UNREACHABLE:
            raise_event(s, i, Event.UNREACHABLE)
            target, a[i, Agent.AIM] = -1, Aim.MAP
    if node >= 0 and target < 0:
        lane = pair(s.nodes, node, Node.COS)
        askew, aside = forward.dot(lane), ti.abs(to_frame(p - pair(s.nodes, node, Node.X), lane).y)
        crossing = int(a[i, Agent.TYPE]) == CYCLIST and a[i, Agent.SPEED] > 1.0 and askew < 0.5
        strolling = walking and a[i, Agent.AGE] == 0 and a[i, Agent.STROLLING] > 0
        if crossing or (strolling and (askew < 0.85 or aside > 2.0)):  # they are going where no lane or footway does
            node = -1
    if node >= 0 and not jaywalk:
        lane = pair(s.nodes, node, Node.COS)
        lateral = to_frame(p - pair(s.nodes, node, Node.X), lane).y
        if forward.dot(lane) > 0.8 and ti.abs(lateral) < 5.0:
            shift = lateral
    elif target >= 0:
        mode = Heading.TO_TARGET
    else:
        mode = Heading.STRAIGHT
        if jaywalk and node >= 0:
            forward = _towards_road(s, w, i, pair(s.nodes, node, Node.COS))
        elif a[i, Agent.SPEED] < 0.5:
            a[i, Agent.AIM] = Aim.NONE
    for k in range(2):  # the point before the first gives a straight route its direction
        slot = (k - 1) & RING
        s.routes[i, slot, Route.X], s.routes[i, slot, Route.Y] = p + (k - 1) * forward
        s.routes[i, slot, Route.Z], s.routes[i, slot, Route.S] = a[i, Agent.Z], 0.0
        s.routes[i, slot, Route.NODE], s.routes[i, slot, Route.CONTROL] = ti.select(jaywalk, -1, node), -1
        s.routes[i, slot, Route.BEND], s.routes[i, slot, Route.PACE], s.routes[i, slot, Route.FLAGS] = 99.0, 99.0, 0
    a[i, Agent.CURSOR], a[i, Agent.HEAD], a[i, Agent.S], a[i, Agent.REPLAN] = 0, 0, 0.0, 0
    a[i, Agent.HEAD_MODE], a[i, Agent.HEAD_NODE], a[i, Agent.SHIFT] = mode, node, shift
    a[i, Agent.TARGET], a[i, Agent.HEAD_TARGET], a[i, Agent.CONTROL] = target, target, -1
    a[i, Agent.END_S], a[i, Agent.EXIT_S], a[i, Agent.GOAL_S] = FAR, FAR, ti.select(target >= 0, FAR, -FAR)
    a[i, Agent.LAST_TARGET_S] = FAR
    if target >= 0:
        a[i, Agent.GOAL_X], a[i, Agent.GOAL_Y] = pair(s.targets, target, Target.X)


@ti.func
def _towards_road(s: Static, w: int, i: int, along: vec2) -> vec2:
    """Straight across the road from a footway."""
    p, left = pair(s.agents, i, Agent.X), vec2(-along.y, along.x)
    lean = 0.0
    for side in range(2):
        probe = p + (3.0 - 6.0 * side) * left
        lean += (2 * side - 1) * surface(s, tile_at(s, w, probe, s.agents[i, Agent.Z]), probe).x
    return ti.select(lean > 0.0, 1.0, -1.0) * left


@ti.func
def _change_lane(s: Static, i: int, node: int, key: Key) -> int:
    """The node abreast from which the route should go on: a neighbour's, or this one."""
    a = ti.static(s.agents)
    kind, target, length = int(a[i, Agent.TYPE]), int(a[i, Agent.HEAD_TARGET]), a[i, Agent.LENGTH]
    chosen, fit = node, s.nodes[node, Node.FIT]
    settled = ti.abs(a[i, Agent.SHIFT]) < 1.2 and not has(s.nodes[node, Node.FLAGS], NodeFlag.JUNCTION)
    chance = ti.select(s.tuning[Tuning.TRAINING] > 0, PRACTICE_LANE_CHANGE_CHANCE, LANE_CHANGE_CHANCE)
    early = settled and int(a[i, Agent.DRIVER]) != Driver.IDM  # IDM picks its own moment, unless the lane runs out
    urgent_cm = 100 * ti.select(int(a[i, Agent.DRIVER]) == Driver.IDM, _IDM_URGENT_M, _URGENT_M)
    for side in range(2):
        beside = int(s.nodes[node, Node.LEFT + side])
        if beside >= 0 and _open_to(s, kind, beside):
            wanted = False
            if target >= 0:
                here, ahead = guide_cost(s, i, target, node), int(s.nodes[node, Node.NEXT])
                there = guide_cost(s, i, target, beside)
                last_chance = there < urgent_cm or guide_cost(s, i, target, ti.select(ahead < 0, node, ahead)) >= here
                wanted = there < here - 70 * LANE_CHANGE_COST_M and (early or last_chance)
            elif kind == CYCLIST:
                wanted = settled and side == 1 and s.nodes[beside, Node.FIT] > 2.0
            elif settled:
                room = s.nodes[beside, Node.FIT]
                by_chance = early and int(a[i, Agent.AIM]) == Aim.MAP and uniform(key, 1 + side) < chance
                wanted = (by_chance and room > length + 2.0) or (fit < length + 1.0 and room > fit + 1.0)
            if wanted:
                chosen = beside
    return chosen


@ti.func
def _branch(s: Static, i: int, node: int, key: Key) -> int:
    """The successor to take, or -1. The best score wins; for map goals it is a weighted draw."""
    a = ti.static(s.agents)
    kind, target = int(a[i, Agent.TYPE]), int(a[i, Agent.HEAD_TARGET])
    need = ti.select(kind == VEHICLE, a[i, Agent.LENGTH], ti.select(kind == CYCLIST, 2.05, 1.0))
    chosen, best = -1, -1e30
    for k in range(SUCCESSORS):
        option = int(s.nodes[node, Node.NEXT + k])
        if option < 0:
            break
        score = 0.0
        if s.nodes[node, Node.NEXT + 1] >= 0:
            flags = s.nodes[option, Node.FLAGS]
            score = -1000.0 * ti.max(need - s.nodes[option, Node.FIT], 0.0)
            if target >= 0:
                score = -float(guide_cost(s, i, target, option))
            elif int(a[i, Agent.AIM]) == Aim.MASKED:
                score -= k
            else:
                weight = ti.select(k == 0, 1.5, 1.0) * ti.select(
                    kind == CYCLIST and has(flags, NodeFlag.BIKE), 3.0, 1.0
                )
                if kind == PEDESTRIAN and has(flags, NodeFlag.CROSSWALK):
                    weight = CROSSWALK_APPEAL
                if pair(s.nodes, option, Node.COS).dot(pair(s.nodes, node, Node.COS)) < -0.5:
                    weight *= 0.1
                score += ti.log(uniform(key, 8 + k) + 1e-7) / weight
        if score > best and _open_to(s, kind, option):
            chosen, best = option, score
    return chosen


@ti.func
def _wanted_shift(s: Static, i: int, node: int) -> float:
    a = ti.static(s.agents)
    kind, target, shift = int(a[i, Agent.TYPE]), int(a[i, Agent.HEAD_TARGET]), a[i, P.centre_bias_m]
    if kind == CYCLIST and not has(s.nodes[node, Node.FLAGS], NodeFlag.BIKE):
        shift -= clamp(s.nodes[node, Node.CLEAR_RIGHT] - 1.0, 0.0, 0.9)
    rate = ti.select(kind == PEDESTRIAN, 0.6, clamp(2.6 / ti.max(s.nodes[node, Node.LIMIT], 1.0), 0.1, 0.4))
    if target >= 0 and kind != PEDESTRIAN:
        offset, left_m = s.targets[target, Target.OFFSET], 0.01 * guide_cost(s, i, target, node)
        if left_m < 6.0 + 4.0 * ti.abs(offset):
            shift = offset
        rate = clamp(NODE_SPACING_M * ti.abs(shift - a[i, Agent.SHIFT]) / ti.max(0.8 * left_m - 4.0, 1.0), rate, 1.2)
    return a[i, Agent.SHIFT] + clamp(shift - a[i, Agent.SHIFT], -rate, rate)


@ti.func
def _pass_target(s: Static, i: int, at_s: float) -> None:
    """The route has reached an authored goal. From here it grows towards what follows that."""
    a = ti.static(s.agents)
    target = int(a[i, Agent.HEAD_TARGET])
    then = int(s.targets[target, Target.THEN])
    if target == int(a[i, Agent.TARGET]):
        a[i, Agent.GOAL_S] = at_s
    if then < 0:
        a[i, Agent.LAST_TARGET_S] = at_s
    if then == THEN_STOP:
        a[i, Agent.END_S] = at_s
    a[i, Agent.HEAD_TARGET] = ti.max(then, -1)


@ti.func
def extend(s: Static, i: int, route_key: Key) -> None:
    """Add one point to the route."""
    a = ti.static(s.agents)
    head, mode, target = int(a[i, Agent.HEAD]), int(a[i, Agent.HEAD_MODE]), int(a[i, Agent.HEAD_TARGET])
    walking, key = int(a[i, Agent.TYPE]) == PEDESTRIAN, mix(route_key, head)
    last, z = point(s, i, head), s.routes[i, head & RING, Route.Z]
    pace, node, aim = 99.0, -1, last + NODE_SPACING_M * (last - point(s, i, head - 1)).normalized(1e-6)
    if mode == Heading.TO_TARGET:
        aim = pair(s.targets, target, Target.X)
    elif mode == Heading.ALONG_NODES:
        node = int(a[i, Agent.HEAD_NODE])
        if head > 0:
            shift = _wanted_shift(s, i, node)
            if target >= 0 and not walking and int(a[i, Agent.DRIVER]) == Driver.POLICY:
                pace = SIDEWAYS_MPS * NODE_SPACING_M / (ti.abs(shift - a[i, Agent.SHIFT]) + 0.03)
            a[i, Agent.SHIFT] = shift
        aim = pair(s.nodes, node, Node.X) + a[i, Agent.SHIFT] * vec2(-s.nodes[node, Node.SIN], s.nodes[node, Node.COS])
        z = s.nodes[node, Node.Z]
    step = (aim - last).norm()
    arrived = step < 2.0 * NODE_SPACING_M
    if not arrived:
        aim, step, node = last + (aim - last) * (NODE_SPACING_M / step), NODE_SPACING_M, -1
    at_s = s.routes[i, head & RING, Route.S] + step
    slot = (head + 1) & RING
    s.routes[i, slot, Route.X], s.routes[i, slot, Route.Y] = aim
    s.routes[i, slot, Route.Z], s.routes[i, slot, Route.S], s.routes[i, slot, Route.NODE] = z, at_s, node
    s.routes[i, slot, Route.CONTROL], s.routes[i, slot, Route.BEND], s.routes[i, slot, Route.FLAGS] = -1, 99.0, 0
    s.routes[i, slot, Route.PACE], a[i, Agent.HEAD] = pace, head + 1
    reached = arrived and mode == Heading.TO_TARGET
    if reached:
        a[i, Agent.HEAD_MODE] = Heading.STRAIGHT
    source = node
    if node >= 0:
        source = _change_lane(s, i, node, key)
    if node >= 0 and target >= 0:
        cost, offset = guide_cost(s, i, target, source), pair(s.targets, target, Target.X) - pair(s.nodes, node, Node.X)
        if walking:
            if cost >= 100.0 * OFF_PATH_COST * offset.norm() - 5.0:
                a[i, Agent.HEAD_MODE] = Heading.TO_TARGET
        elif cost == 0:
            reached, at_s = True, at_s + offset.dot(pair(s.nodes, node, Node.COS))
    if reached:
        _pass_target(s, i, at_s)
    if node >= 0:
        flags = s.nodes[node, Node.FLAGS]
        s.routes[i, slot, Route.CONTROL], s.routes[i, slot, Route.FLAGS] = s.nodes[node, Node.CONTROL], flags
        s.routes[i, slot, Route.BEND] = s.nodes[node, Node.BEND]
        following = _branch(s, i, source, key)
        a[i, Agent.SHIFT] += to_frame(
            pair(s.nodes, node, Node.X) - pair(s.nodes, source, Node.X), pair(s.nodes, source, Node.COS)
        ).y
        a[i, Agent.HEAD_NODE] = following
        if following < 0 and has(flags, NodeFlag.EXIT):
            a[i, Agent.HEAD_MODE], a[i, Agent.EXIT_S] = Heading.STRAIGHT, at_s
        elif following < 0:
            a[i, Agent.HEAD_MODE] = Heading.ENDED
            a[i, Agent.END_S] = ti.min(a[i, Agent.END_S], at_s - 0.5 * a[i, Agent.LENGTH] - 1.5)

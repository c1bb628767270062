"""Following a route: where the agent is on it, its goals, and the stop lines, bends and crosswalks ahead."""

from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    Key,
    P,
    Static,
    clamp,
    has,
    pair,
    raise_event,
    to_frame,
    uniform,
    vec2,
)
from shred_sim.engine.kernels.routes import RING, extend, plan, point
from shred_sim.engine.kernels.rules import STOP_ZONE_M, STOPPED_MPS
from shred_sim.engine.kernels.terrain import light_at
from shred_sim.engine.layout import (
    FAR,
    GOAL_RADIUS_M,
    NODE_SPACING_M,
    ROUTE_AHEAD,
    THEN_STOP,
    Agent,
    Aim,
    Event,
    Heading,
    Node,
    NodeFlag,
    Route,
    Target,
    Tuning,
    World,
)
from shred_sim.engine.runtime import ti
from shred_sim.scene.model import DT_S, Light

LOST_M = 6.0  # further than this from its route, an agent is given a new one
BEND_BRAKING_MPS2 = 1.5
REPLAN_NEW, REPLAN_JAYWALK = 1, 2
_CROSSING_M = 14.0


@ti.func
def _on_leg(s: Static, i: int, k: int, p: vec2):
    """The direction of the route from its k-th point, a point in that frame, and the distance to the next."""
    start = point(s, i, k)
    along = point(s, i, k + 1) - start
    length = ti.max(along.norm(), 1e-4)
    return along / length, to_frame(p - start, along / length), length


@ti.func
def _follow(s: Static, i: int) -> None:
    """Move the cursor up to the agent and measure its place on the route."""
    a = ti.static(s.agents)
    p, cursor, head = pair(a, i, Agent.X), int(a[i, Agent.CURSOR]), int(a[i, Agent.HEAD])
    cut_corner = ti.select(int(a[i, Agent.TYPE]) == PEDESTRIAN, 0.7, 0.0)
    forward, local, length = _on_leg(s, i, cursor, p)
    while cursor + 1 < head and (local.x >= length - cut_corner or length <= 0.05):
        cursor += 1
        forward, local, length = _on_leg(s, i, cursor, p)
    fraction = clamp(local.x / length, 0.0, 1.0)
    a[i, Agent.CURSOR], a[i, Agent.FRACTION] = cursor, fraction
    a[i, Agent.S] = s.routes[i, cursor & RING, Route.S] + local.x
    a[i, Agent.OFFSET], a[i, Agent.NODE] = local.y, s.routes[i, cursor & RING, Route.NODE]
    a[i, Agent.ALIGN_COS], a[i, Agent.ALIGN_SIN] = to_frame(pair(a, i, Agent.COS), forward)
    z = s.routes[i, cursor & RING, Route.Z]
    z += fraction * (s.routes[i, (cursor + 1) & RING, Route.Z] - z)
    climb = 0.3 * ti.abs(a[i, Agent.SPEED]) * DT_S
    a[i, Agent.Z] += clamp(z - a[i, Agent.Z], -climb, climb)
    if ti.abs(local.y) > LOST_M or local.x < -LOST_M:
        a[i, Agent.REPLAN] = REPLAN_NEW


@ti.func
def _survey(s: Static, i: int) -> None:
    """Note the next stop line and crosswalk, the speed that the bends ahead allow, and the wanted speed here."""
    a = ti.static(s.agents)
    cursor, here = int(a[i, Agent.CURSOR]), a[i, Agent.S]
    control, control_s, crosswalk_s, bend_squared, pace_squared = -1.0, FAR, FAR, 900.0, FAR
    last = ti.min(cursor + 16 + int(1.5 * a[i, Agent.SPEED]), int(a[i, Agent.HEAD]))
    for back in range(last - cursor):
        k = (last - back) & RING
        at_s = s.routes[i, k, Route.S]
        braked = 2 * BEND_BRAKING_MPS2 * ti.max(at_s - here - 3.0, 0.0)
        bend_squared = ti.min(bend_squared, s.routes[i, k, Route.BEND] ** 2 + braked)
        pace_squared = ti.min(pace_squared, s.routes[i, k, Route.PACE] ** 2 + braked)
        if s.routes[i, k, Route.CONTROL] >= 0:
            control, control_s = s.routes[i, k, Route.CONTROL], at_s
        crosswalk_s = ti.select(has(s.routes[i, k, Route.FLAGS], NodeFlag.CROSSWALK), at_s, crosswalk_s)
    if control_s != a[i, Agent.CONTROL_S]:
        a[i, Agent.HAS_STOPPED] = 0
    a[i, Agent.CONTROL], a[i, Agent.CONTROL_S], a[i, Agent.CROSSWALK_S] = control, control_s, crosswalk_s
    a[i, Agent.BEND_SPEED] = ti.sqrt(bend_squared)
    node = int(a[i, Agent.NODE])
    if node >= 0 and int(a[i, Agent.TYPE]) == VEHICLE:
        pace = ti.min(a[i, P.speed_limit_mps], a[i, P.speed_factor] * s.nodes[node, Node.LIMIT], a[i, Agent.SPEED_CAP])
        a[i, Agent.PACE] = ti.min(pace, ti.sqrt(pace_squared))


@ti.func
def _see_light(s: Static, w: int, i: int, tick: int) -> None:
    a = ti.static(s.agents)
    light = int(Light.UNKNOWN)
    if a[i, Agent.CONTROL] >= 0:
        light = light_at(s, w, int(a[i, Agent.CONTROL]), tick)
        gap = a[i, Agent.CONTROL_S] - a[i, Agent.S] - 0.5 * a[i, Agent.LENGTH]
        if gap < STOP_ZONE_M and a[i, Agent.SPEED] < STOPPED_MPS:
            a[i, Agent.HAS_STOPPED] = 1
        if light == Light.FLASHING_RED and a[i, Agent.HAS_STOPPED] > 0:
            light = Light.UNKNOWN
    a[i, Agent.LIGHT] = light


@ti.func
def _draw_goal(s: Static, i: int, key: Key) -> None:
    """A map goal: a point of the route, or for a masked agent a point of a walk of its own, which the route ignores."""
    a = ti.static(s.agents)
    p, k, head = pair(a, i, Agent.X), int(a[i, Agent.CURSOR]) + 1, int(a[i, Agent.HEAD])
    least = a[i, Agent.GOAL_LEAST]
    wanted_s = a[i, Agent.S] + least + uniform(key, 20) * (a[i, Agent.GOAL_MOST] - least)
    if int(a[i, Agent.HEAD_MODE]) == Heading.STRAIGHT and a[i, Agent.EXIT_S] == FAR:
        wanted_s = a[i, Agent.S] + _CROSSING_M
    limit_s = ti.min(a[i, Agent.EXIT_S], a[i, Agent.END_S])
    while k < head and s.routes[i, k & RING, Route.S] < limit_s - 0.01:
        if s.routes[i, k & RING, Route.S] >= wanted_s and (point(s, i, k) - p).norm() >= least:
            break
        k += 1
    goal, goal_s = point(s, i, k), s.routes[i, k & RING, Route.S]
    if int(a[i, Agent.AIM]) == Aim.MASKED and a[i, Agent.NODE] >= 0 and goal_s < limit_s:
        node = int(a[i, Agent.NODE])
        for hop in range(int((goal_s - a[i, Agent.S]) / NODE_SPACING_M)):
            option = int(s.nodes[node, Node.NEXT + int(2 * uniform(key, 100 + hop))])
            option = ti.select(option >= 0, option, int(s.nodes[node, Node.NEXT]))
            node = ti.select(option >= 0, option, node)
        goal = pair(s.nodes, node, Node.X)
    elif uniform(key, 21) < s.tuning[Tuning.STOP_SHARE] and goal_s < limit_s:
        a[i, Agent.END_S] = goal_s
    if a[i, Agent.END_S] < a[i, Agent.S] + GOAL_RADIUS_M + 1.0:
        a[i, Agent.AIM] = Aim.NONE
    a[i, Agent.GOAL_X], a[i, Agent.GOAL_Y], a[i, Agent.GOAL_S] = goal.x, goal.y, goal_s


@ti.func
def _check_goal(s: Static, i: int, key: Key) -> None:
    a = ti.static(s.agents)
    target = int(a[i, Agent.TARGET])
    near = (pair(a, i, Agent.GOAL_X) - pair(a, i, Agent.X)).norm_sqr() < GOAL_RADIUS_M**2
    arrived = near and (target >= 0 or ti.abs(a[i, Agent.SPEED]) < s.tuning[Tuning.GOAL_MAX_SPEED])
    missed = a[i, Agent.S] > a[i, Agent.GOAL_S] + GOAL_RADIUS_M + 1.0
    if a[i, Agent.S] >= a[i, Agent.EXIT_S] - GOAL_RADIUS_M and target < 0:  # an exit is a goal, taken at speed
        arrived, missed = a[i, Agent.GOAL_S] < FAR, False
    if arrived:
        raise_event(s, i, Event.GOAL)
    if target >= 0:
        if arrived:
            then = int(s.targets[target, Target.THEN])
            a[i, Agent.TARGET] = ti.max(then, -1)
            if then < 0:
                raise_event(s, i, Event.AUTHORED_GOAL)
                a[i, Agent.AIM] = ti.select(then == THEN_STOP, Aim.NONE, Aim.MAP)
        if arrived or missed:
            a[i, Agent.REPLAN] = REPLAN_NEW
    elif arrived or missed:
        if a[i, Agent.GOAL_S] >= a[i, Agent.END_S] - 0.01:
            a[i, Agent.AIM] = Aim.NONE
        elif a[i, Agent.GOAL_S] >= a[i, Agent.EXIT_S] - 0.01:
            a[i, Agent.GOAL_S] = FAR
        elif int(a[i, Agent.HEAD_MODE]) == Heading.STRAIGHT and a[i, Agent.EXIT_S] == FAR:
            a[i, Agent.REPLAN] = REPLAN_NEW
        elif int(a[i, Agent.TYPE]) == PEDESTRIAN and uniform(key, 22) < s.tuning[Tuning.JAYWALK_SHARE]:
            a[i, Agent.REPLAN] = REPLAN_JAYWALK
        else:
            a[i, Agent.GOAL_S] = -FAR


@ti.func
def navigate(s: Static, w: int, i: int, key: Key, moved: int) -> None:
    a = ti.static(s.agents)
    fresh, cursor = a[i, Agent.REPLAN] > 0, a[i, Agent.CURSOR]
    if fresh:
        plan(s, w, i, key, a[i, Agent.REPLAN] == REPLAN_JAYWALK)
    ahead = ti.select(int(a[i, Agent.TYPE]) == VEHICLE or a[i, Agent.GOAL_MOST] > 45.0, ROUTE_AHEAD, ROUTE_AHEAD // 2)
    while a[i, Agent.HEAD] - a[i, Agent.CURSOR] < ahead and int(a[i, Agent.HEAD_MODE]) != Heading.ENDED:
        extend(s, i, key)
    _follow(s, i)
    if not fresh:
        _check_goal(s, i, key)
    if a[i, Agent.GOAL_S] == -FAR:
        _draw_goal(s, i, key)
    if fresh or a[i, Agent.CURSOR] != cursor:
        _survey(s, i)
    _see_light(s, w, i, s.worlds[w, World.TICK] + moved)
    if a[i, Agent.S] >= a[i, Agent.EXIT_S]:
        raise_event(s, i, Event.EXIT)
        a[i, Agent.REPLAN] = 0

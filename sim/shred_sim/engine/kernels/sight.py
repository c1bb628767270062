"""The laptop observation: few numbers, with the geometry already worked out. docs/method.md lists them."""

from shred_sim.engine.kernels.common import (
    spread, CYCLIST,
    PEDESTRIAN,
    bundle,
    Field,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    P,
    Static,
    box_gap,
    clamp,
    extent,
    from_frame,
    half_size,
    has,
    pair,
    to_frame,
    vec2,
)
from shred_sim.engine.kernels.contacts import NOBODY, PLACE_BITS, agent_at, rank, swept, window
from shred_sim.engine.kernels.rewards import halt_gap
from shred_sim.engine.kernels.routes import point
from shred_sim.engine.kernels.terrain import surface, tile_at
from shred_sim.engine.layout import Agent, Aim, Event, Node, NodeFlag, Sweep, World
from shred_sim.engine.observation import LAPTOP_EGO, LAPTOP_OTHER, MOST_NEIGHBOURS
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import Light

AHEAD = (1.5, 3.5, 7.0, 13.0, 24.0)  # route points: about 3, 7, 14, 26 and 48 m
LEGS, _PATH = len(AHEAD), (0.0, *AHEAD)
HORIZON_S = 3.0
_BODY, _AIM, _ROAD, _LEADER = 0, 23, 58, 75  # where each group of the ego's numbers starts


@ti.func
def _put(s: Static, row, first, values):
    for n in ti.static(range(values.n)):
        s.out[row, first + n] = values[n]


@ti.func
def _flag(condition):
    return ti.select(condition, 1.0, 0.0)


@ti.func
def _soft(x):
    """Linear near zero and bounded by ±1."""
    return x / (1.0 + ti.abs(x))


@ti.func
def _see_self(s: Static, i, row):
    a = ti.static(s.agents)
    speed, kind = a[i, Agent.SPEED], int(a[i, Agent.TYPE])
    _put(s, row, _BODY, ti.Vector([
        speed * 0.1, 2.0 * _soft(speed) - 1.0, a[i, Agent.ACCEL] * 0.4, clamp(a[i, Agent.LATERAL_ACCEL] * 0.5, -3.0, 3.0),
        a[i, Agent.STEER] * 3.0, a[i, Agent.LENGTH] * 0.3 - 1.0, a[i, Agent.WIDTH] - 1.5,
        _flag(kind == PEDESTRIAN), _flag(kind == CYCLIST), _soft(a[i, Agent.STANDING] * 0.25),
        a[i, P.throttle] - 1.0, a[i, P.steering] - 1.0, a[i, P.acceleration] - 1.0, a[i, P.top_speed] - 1.0,
    ]))  # fmt: skip
    weights = ti.Vector([
        a[i, P.collision_weight] / 7, a[i, P.offroad_weight] / 6, a[i, P.comfort_weight] / 0.01,
        a[i, P.headway_weight] / 0.5, a[i, P.red_light_weight] / 4.5, a[i, P.stop_line_weight],
        a[i, P.speeding_weight] / 2, a[i, P.road_incursion_weight], a[i, P.route_weight] / 0.06,
    ])  # fmt: skip
    _put(s, row, _BODY + 14, 2.0 * (weights - 1.0) / (weights + 1.0))


@ti.func
def _path(s: Static, i):
    """The agent's own place on its route and five points ahead, in its frame. Without a route: straight ahead."""
    a = ti.static(s.agents)
    path = ti.Matrix.zero(ti.f32, LEGS + 1, 2)
    p, forward, head = pair(a, i, Agent.X), pair(a, i, Agent.COS), int(a[i, Agent.HEAD])
    for n, ahead in ti.static(enumerate(_PATH)):
        local = vec2(2.0 * ahead, 0.0)
        if int(a[i, Agent.AIM]) != Aim.NONE:
            place = a[i, Agent.CURSOR] + a[i, Agent.FRACTION] + ahead
            start, end = point(s, i, ti.min(int(place), head)), point(s, i, ti.min(int(place) + 1, head))
            local = to_frame(start + (place - int(place)) * (end - start) - p, forward)
        path[n, 0], path[n, 1] = local
    return path


@ti.func
def _see_aim(s: Static, i, row, path):
    a = ti.static(s.agents)
    aim, speed, pace, here = int(a[i, Agent.AIM]), a[i, Agent.SPEED], a[i, Agent.PACE], a[i, Agent.S]
    routed, light = _flag(aim != Aim.NONE), int(a[i, Agent.LIGHT])
    goal = to_frame(pair(a, i, Agent.GOAL_X) - pair(a, i, Agent.X), pair(a, i, Agent.COS))
    goal *= _flag(aim == Aim.MAP or aim == Aim.AUTHORED) / (goal.norm() + 20.0)
    line = ti.max(a[i, Agent.CONTROL_S] - here - 0.5 * a[i, Agent.LENGTH], -3.0)
    halt = ti.max(halt_gap(s, i), 0.0)
    s.out[row, _AIM], s.out[row, _AIM + 1] = _flag(aim == Aim.MASKED), 1.0 - routed
    _put(s, row, _AIM + 2, routed * ti.Vector([
        goal.x, goal.y, pace * 0.1, 2.0 * _soft((pace - speed) / (0.2 * pace + 0.3)),
        2.0 * _soft(ti.min(a[i, Agent.BEND_SPEED] - speed, 8.0) * 0.3),
        2.0 * _soft(a[i, Agent.OFFSET]), 2.0 * _soft(4.0 * a[i, Agent.ALIGN_SIN]), a[i, Agent.ALIGN_COS] - 1.0,
        2.0 * _soft(0.5 * speed * a[i, Agent.ALIGN_SIN]), 10.0 / (10.0 + ti.max(a[i, Agent.CROSSWALK_S] - here, 0.0)),
    ]))  # fmt: skip
    _put(s, row, _AIM + 12, routed * ti.Vector([
        _flag(light == Light.RED), _flag(light == Light.YELLOW), _flag(light == Light.GREEN),
        _flag(light == Light.FLASHING_RED), _flag(light != Light.UNKNOWN) * 10.0 / (10.0 + line),
        _flag(light == Light.YELLOW) * 2.0 * _soft(speed * speed / (6.0 * ti.max(line, 0.3))),
        6.0 / (3.0 + halt), 3.0 * _soft(speed * speed / (4.0 * halt + 0.5)),
    ]))  # fmt: skip
    for n in ti.static(range(1, LEGS + 1)):
        target = vec2(path[n, 0], path[n, 1]) / (2.0 * AHEAD[n - 1])
        # The lateral acceleration of an arc through the point, less the present one.
        arc = speed * speed * target.y / (AHEAD[n - 1] * ti.max(target.norm_sqr(), 0.25)) - a[i, Agent.LATERAL_ACCEL]
        _put(s, row, _AIM + 17 + 3 * n, routed * ti.Vector([target.x - 1.0, 2.0 * _soft(2.0 * target.y), 2.0 * _soft(0.5 * arc)]))


@ti.func
def _see_road(s: Static, w, i, row):
    """The road edge around the box and along its present arc, and the lanes beside it."""
    a = ti.static(s.agents)
    p, forward, half, speed = pair(a, i, Agent.X), pair(a, i, Agent.COS), half_size(s, i), a[i, Agent.SPEED]
    curvature = clamp(a[i, Agent.LATERAL_ACCEL] / ti.max(speed * speed, 1.0), -0.15, 0.15)
    mapped = not has(a[i, Agent.EVENTS], Event.EXIT)
    for n in range(8):
        side, stage = 1.0 - 2.0 * (n & 1), n >> 1
        reach = ti.select(stage == 3, 0.0, stage * (1.5 + 0.5 * speed))
        local = vec2(half.x + reach, side * (half.y + ti.select(stage == 3, 2.5, 0.0)) + 0.5 * curvature * reach * (reach + 2.0 * half.x))
        probe = p + from_frame(local, forward)
        distance = -1.5
        if mapped and a[i, Agent.S] + local.x < a[i, Agent.EXIT_S] + 2.0:
            distance = surface(s, tile_at(s, w, probe, a[i, Agent.Z]), probe).x
        s.out[row, _ROAD + n] = 2.0 * _soft(distance) + 1.0
    lanes = ti.Vector([0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    node = int(a[i, Agent.NODE])
    if node >= 0 and int(a[i, Agent.AIM]) != Aim.NONE:
        flags = s.nodes[node, Node.FLAGS]
        lanes = ti.Vector([
            _flag(s.nodes[node, Node.LEFT] >= 0), _flag(s.nodes[node, Node.RIGHT] >= 0), _flag(has(flags, NodeFlag.ONCOMING)),
            _flag(has(flags, NodeFlag.JUNCTION)), s.nodes[node, Node.CLEAR_LEFT] * 0.15, s.nodes[node, Node.CLEAR_RIGHT] * 0.15,
        ])  # fmt: skip
    _put(s, row, _ROAD + 8, lanes)
    edge = ti.select(mapped, a[i, Agent.EDGE_DISTANCE], -2.5)
    _put(s, row, _ROAD + 14, ti.Vector([_soft(edge), a[i, Agent.ON_CROSSWALK], _flag(node < 0)]))


@ti.func
def _most_relevant(s: Static, w, k, i):
    """Neighbours ranked by how near they are now and how near they will come, within 40 m or 4 s."""
    a = ti.static(s.agents)
    p, velocity, forward = pair(a, i, Agent.X), pair(a, i, Agent.VX), pair(a, i, Agent.COS)
    speed = ti.abs(a[i, Agent.SPEED])
    centre, reach = p + 1.5 * velocity, ti.max(40.0, 2.5 * speed)
    intent = velocity + forward * ti.max(ti.min(a[i, Agent.PACE], 3.0) - speed, 0.0)  # someone standing means to go
    best = ti.Vector([NOBODY] * MOST_NEIGHBOURS)
    low, high = window(s, w, k, centre, reach)
    for n in range(low, high):
        offset, closing = swept(s, w, n, Sweep.X) - p, swept(s, w, n, Sweep.VX) - intent
        time = clamp(-offset.dot(closing) / (closing.norm_sqr() + 0.01), 0.0, HORIZON_S)
        ahead = offset.dot(forward)
        score = (offset + time * closing).norm() + 0.3 * offset.norm() - 0.5 * ti.min(ahead, 0.0) - 0.5 * s.sweep[w, n, Sweep.RADIUS]
        seen = n != k and (offset + p - centre).norm_sqr() < reach * reach and ti.abs(s.sweep[w, n, Sweep.Z] - a[i, Agent.Z]) < LEVEL_M + 0.1 * ti.abs(ahead)
        rank(best, ti.select(seen, score + 16.0, 1e30), n)
    return best


@ti.func
def _on_path(path, offset):
    """A point's distance along the path and to its left, and the path's direction there."""
    nearest, along, left, forward, start_s = 1e12, 0.0, 0.0, vec2(1.0, 0.0), 0.0
    for n in ti.static(range(LEGS)):
        local = to_frame(offset - vec2(path[n, 0], path[n, 1]), vec2(path[n, 2], path[n, 3]))
        beyond = local.x - clamp(local.x, -100.0 if n == 0 else 0.0, 100.0 if n == LEGS - 1 else path[n, 4])
        miss = beyond * beyond + local.y * local.y
        if miss < nearest:
            nearest, along, left, forward = miss, start_s + local.x, local.y, vec2(path[n, 2], path[n, 3])
        start_s += path[n, 4]
    return along, ti.select(left < 0.0, -1.0, 1.0) * ti.sqrt(nearest), forward


@ti.func
def _see_others(s: Static, w, k, i, row, points):
    a = ti.static(s.agents)
    p, forward, half, speed = pair(a, i, Agent.X), pair(a, i, Agent.COS), half_size(s, i), a[i, Agent.SPEED]
    path = ti.Matrix.zero(ti.f32, LEGS, 5)  # each leg's start, direction and length
    for n in ti.static(range(LEGS)):
        leg = vec2(points[n + 1, 0] - points[n, 0] + 1e-3, points[n + 1, 1] - points[n, 1])
        length = leg.norm() + 1e-6
        path[n, :] = ti.Vector([points[n, 0], points[n, 1], leg.x / length, leg.y / length, length])
    own_left = ti.select(int(a[i, Agent.AIM]) == Aim.NONE, 0.0, a[i, Agent.OFFSET])
    best, leader, leader_gap = _most_relevant(s, w, k, i), ti.Vector([0.0] * 5), 1e9
    for n in range((s.out.shape[1] - LAPTOP_EGO) // LAPTOP_OTHER):
        values = ti.Vector([0.0] * LAPTOP_OTHER)
        if best[n] < ti.bit_cast(1e29, ti.i32):
            j = agent_at(s, w, best[n] & (2**PLACE_BITS - 1))
            offset, turn = to_frame(pair(a, j, Agent.X) - p, forward), to_frame(pair(a, j, Agent.COS), forward)
            other_half, other_speed, kind = half_size(s, j), a[j, Agent.SPEED], int(a[j, Agent.TYPE])
            closing = other_speed * turn - vec2(speed, 0.0)
            time = clamp(-offset.dot(closing) / (closing.norm_sqr() + 0.01), 0.0, HORIZON_S + 1.0)
            gap, miss = box_gap(offset, turn, half, other_half), box_gap(offset + time * closing, turn, half, other_half)
            along, left, tangent = _on_path(path, offset)
            course = to_frame(turn, tangent)
            size = extent(other_half, course) + half
            ahead, aside = ti.abs(along) - size.x, ti.abs(left - own_left) - size.y
            braking = ti.max(speed * speed - ti.max(other_speed * course.x, 0.0) ** 2, 0.0) / (2.0 * ti.max(ahead - 1.0, 0.2))
            inert, bearing = _flag(int(a[j, Agent.AIM]) == Aim.NONE and ti.abs(other_speed) < 0.3), offset / (offset.norm() + 4.0)
            values = ti.Vector([
                1.0, 1.5 * bearing.x, 2.0 * bearing.y, turn.x, turn.y, other_speed * 0.1,
                2.0 * _soft(0.2 * closing.x), 2.0 * _soft(0.3 * closing.y), _soft(0.5 * a[j, Agent.ACCEL]),
                2.0 * _soft(3.0 * a[j, Agent.LATERAL_ACCEL] / ti.max(other_speed, 1.0)), other_half.x * 0.4,
                _flag(kind == PEDESTRIAN), inert, _soft(0.25 * a[j, Agent.STANDING]) * (1.0 - inert),
                4.0 / (2.0 + ti.max(gap, 0.0)), time * 0.3, 2.0 / (1.0 + ti.max(miss, 0.0)),
                2.0 * _soft(0.08 * along), 2.0 * _soft(0.3 * left), 2.0 / (1.0 + ti.max(aside, 0.0)),
                2.0 * _soft(0.5 * other_speed * course.y), course.x, 2.0 * _soft(0.3 * braking) * _flag(along > 0.0),
                2.0 / (1.0 + ti.max(ti.abs(left + 1.5 * other_speed * course.y - own_left) - size.y, 0.0)),
            ])  # fmt: skip
            if along > 0.0 and aside < 0.3 and ahead < leader_gap:
                leader_gap = ahead
                leader = ti.Vector([
                    10.0 / (5.0 + ti.max(ahead, 0.0)), 2.0 * _soft(0.3 * (speed - other_speed * course.x)),
                    3.0 * _soft(0.4 * braking), inert, inert * _soft(left + size.y - own_left),
                ])  # fmt: skip
        _put(s, row, LAPTOP_EGO + n * LAPTOP_OTHER, values)
    _put(s, row, _LEADER, leader)


@ti.kernel
def observe(
    nodes: Floats2, tiles: Ints2, index: Ints1, field: Field, worlds: Ints2, agents: Floats2, routes: Floats3,
    sweep: Floats3, out: Floats2,
):  # fmt: skip
    """Rows of absent agents keep what they held."""
    s = ti.static(
        bundle(nodes=nodes, tiles=tiles, index=index, field=field, worlds=worlds, agents=agents, routes=routes,
               sweep=sweep, out=out)
    )  # fmt: skip
    spread(128)
    for place in range(agents.shape[0]):
        w = place // sweep.shape[1]
        k = place - w * sweep.shape[1]
        if k < worlds[w, World.PRESENT]:
            i = agent_at(s, w, k)
            row = int(agents[i, Agent.ROW])
            if row >= 0:
                path = _path(s, i)
                _see_self(s, i, row)
                _see_aim(s, i, row, path)
                _see_road(s, w, i, row)
                _see_others(s, w, k, i, row, path)

"""The laptop observation: few numbers, with the geometry already worked out. docs/method.md lists them."""

from shred_sim.engine.kernels.common import (
    CYCLIST,
    PEDESTRIAN,
    Field,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    P,
    Static,
    bundle,
    clamp,
    flag,
    from_frame,
    half_size,
    has,
    pair,
    put,
    soft,
    spread,
    to_frame,
    vec2,
)
from shred_sim.engine.kernels.neighbours import LEGS, see_others
from shred_sim.engine.kernels.rewards import halt_gap
from shred_sim.engine.kernels.routes import point
from shred_sim.engine.kernels.terrain import surface, tile_at
from shred_sim.engine.layout import Agent, Aim, Event, Node, NodeFlag
from shred_sim.engine.observation import AHEAD, AIM, BODY, ROAD
from shred_sim.engine.runtime import ti
from shred_sim.scene.model import Light

_PATH = (0.0, *AHEAD)


@ti.func
def _see_self(s: Static, i: int, row: int) -> None:
    a = ti.static(s.agents)
    speed, kind = a[i, Agent.SPEED], int(a[i, Agent.TYPE])
    put(s, row, BODY, ti.Vector([
        speed * 0.1, 2.0 * soft(speed) - 1.0, a[i, Agent.ACCEL] * 0.4,
        clamp(a[i, Agent.LATERAL_ACCEL] * 0.5, -3.0, 3.0),
        a[i, Agent.STEER] * 3.0, a[i, Agent.LENGTH] * 0.3 - 1.0, a[i, Agent.WIDTH] - 1.5,
        flag(kind == PEDESTRIAN), flag(kind == CYCLIST), soft(a[i, Agent.STANDING] * 0.25),
        a[i, P.throttle] - 1.0, a[i, P.steering] - 1.0, a[i, P.acceleration] - 1.0, a[i, P.top_speed] - 1.0,
    ]))  # fmt: skip
    weights = ti.Vector([
        a[i, P.collision_weight] / 7, a[i, P.offroad_weight] / 6, a[i, P.comfort_weight] / 0.01,
        a[i, P.headway_weight] / 0.5, a[i, P.red_light_weight] / 4.5, a[i, P.stop_line_weight],
        a[i, P.speeding_weight] / 2, a[i, P.road_incursion_weight], a[i, P.route_weight] / 0.06,
    ])  # fmt: skip
    put(s, row, BODY + 14, 2.0 * (weights - 1.0) / (weights + 1.0))


@ti.func
def _path(s: Static, i: int):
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
def _see_aim(s: Static, i: int, row: int, path: Static) -> None:
    a = ti.static(s.agents)
    aim, speed, pace, here = int(a[i, Agent.AIM]), a[i, Agent.SPEED], a[i, Agent.PACE], a[i, Agent.S]
    routed, light = flag(aim != Aim.NONE), int(a[i, Agent.LIGHT])
    goal = to_frame(pair(a, i, Agent.GOAL_X) - pair(a, i, Agent.X), pair(a, i, Agent.COS))
    goal *= flag(aim == Aim.MAP or aim == Aim.AUTHORED) / ti.max(goal.norm() + 20.0, goal.norm() / 0.75)
    line = ti.max(a[i, Agent.CONTROL_S] - here - 0.5 * a[i, Agent.LENGTH], -3.0)
    halt = ti.max(halt_gap(s, i), 0.0)
    s.out[row, AIM], s.out[row, AIM + 1] = flag(aim == Aim.MASKED), 1.0 - routed
    put(s, row, AIM + 2, routed * ti.Vector([
        goal.x, goal.y, pace * 0.1, 2.0 * soft((pace - speed) / (0.2 * pace + 0.3)),
        2.0 * soft(ti.min(a[i, Agent.BEND_SPEED] - speed, 8.0) * 0.3),
        2.0 * soft(a[i, Agent.OFFSET]), 2.0 * soft(4.0 * a[i, Agent.ALIGN_SIN]), a[i, Agent.ALIGN_COS] - 1.0,
        2.0 * soft(0.5 * speed * a[i, Agent.ALIGN_SIN]), 10.0 / (10.0 + ti.max(a[i, Agent.CROSSWALK_S] - here, 0.0)),
    ]))  # fmt: skip
    put(s, row, AIM + 12, routed * ti.Vector([
        flag(light == Light.RED), flag(light == Light.YELLOW), flag(light == Light.GREEN),
        flag(light == Light.FLASHING_RED), flag(light != Light.UNKNOWN) * 10.0 / (10.0 + line),
        flag(light == Light.YELLOW) * 2.0 * soft(speed * speed / (6.0 * ti.max(line, 0.3))),
        6.0 / (3.0 + halt), 3.0 * soft(speed * speed / (4.0 * halt + 0.5)),
    ]))  # fmt: skip
    for n in ti.static(range(1, LEGS + 1)):
        target = vec2(path[n, 0], path[n, 1]) / (2.0 * AHEAD[n - 1])
        # The lateral acceleration of an arc through the point, less the present one.
        arc = speed * speed * target.y / (AHEAD[n - 1] * ti.max(target.norm_sqr(), 0.25)) - a[i, Agent.LATERAL_ACCEL]
        put(
            s,
            row,
            AIM + 17 + 3 * n,
            routed * ti.Vector([target.x - 1.0, 2.0 * soft(2.0 * target.y), 2.0 * soft(0.5 * arc)]),
        )


@ti.func
def _see_road(s: Static, w: int, i: int, row: int) -> None:
    """The road edge around the box and along its present arc, and the lanes beside it."""
    a = ti.static(s.agents)
    p, forward, half, speed = pair(a, i, Agent.X), pair(a, i, Agent.COS), half_size(s, i), a[i, Agent.SPEED]
    curvature = clamp(a[i, Agent.LATERAL_ACCEL] / ti.max(speed * speed, 1.0), -0.15, 0.15)
    mapped = not has(a[i, Agent.EVENTS], Event.EXIT)
    for n in range(8):
        side, stage = 1.0 - 2.0 * (n & 1), n >> 1
        reach = ti.select(stage == 3, 0.0, stage * (1.5 + 0.5 * speed))
        local = vec2(
            half.x + reach,
            side * (half.y + ti.select(stage == 3, 2.5, 0.0)) + 0.5 * curvature * reach * (reach + 2.0 * half.x),
        )
        probe = p + from_frame(local, forward)
        distance = -1.5
        if mapped and a[i, Agent.S] + local.x < a[i, Agent.EXIT_S] + 2.0:
            distance = surface(s, tile_at(s, w, probe, a[i, Agent.Z]), probe).x
        s.out[row, ROAD + n] = 2.0 * soft(distance) + 1.0
    lanes = ti.Vector([0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    node = int(a[i, Agent.NODE])
    if node >= 0 and int(a[i, Agent.AIM]) != Aim.NONE:
        flags = s.nodes[node, Node.FLAGS]
        lanes = ti.Vector([
            flag(s.nodes[node, Node.LEFT] >= 0), flag(s.nodes[node, Node.RIGHT] >= 0),
            flag(has(flags, NodeFlag.ONCOMING)),
            flag(has(flags, NodeFlag.JUNCTION)), s.nodes[node, Node.CLEAR_LEFT] * 0.15,
            s.nodes[node, Node.CLEAR_RIGHT] * 0.15,
        ])  # fmt: skip
    put(s, row, ROAD + 8, lanes)
    edge = ti.select(mapped, a[i, Agent.EDGE_DISTANCE], -2.5)
    put(s, row, ROAD + 14, ti.Vector([soft(edge), a[i, Agent.ON_CROSSWALK], flag(node < 0)]))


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
    for i in range(agents.shape[0]):
        w, k, row = i // sweep.shape[1], int(agents[i, Agent.PLACE]), int(agents[i, Agent.ROW])
        if k >= 0 and row >= 0:
            path = _path(s, i)
            _see_self(s, i, row)
            _see_aim(s, i, row, path)
            _see_road(s, w, i, row)
            see_others(s, w, k, i, row, path)

"""Other agents in the laptop observation: which matter most, and where they are relative to the ego and its route."""

from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    Static,
    box_gap,
    clamp,
    extent,
    flag,
    half_size,
    pair,
    put,
    soft,
    to_frame,
    vec2,
)
from shred_sim.engine.kernels.contacts import (
    NOBODY,
    PLACE_MASK,
    agent_at,
    cell_start,
    cells_near,
    rank,
    search_key,
    swept,
)
from shred_sim.engine.layout import FAR, Agent, Aim, Node, Sweep
from shred_sim.engine.observation import AHEAD, BLOCKAGE, LAPTOP_EGO, LAPTOP_OTHER, LEADER, MOST_NEIGHBOURS
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M

LEGS = len(AHEAD)
HORIZON_S = 3.0
OBSTACLES, LISTED_OBSTACLES = 6, 2  # how many are summed up, and how many may also take a neighbour's place


@ti.func
def _most_relevant(s: Static, w: int, k: int, i: int):
    """Agents and obstacles, each ranked by how near they are now and how near they will come."""
    a = ti.static(s.agents)
    p, velocity, forward = pair(a, i, Agent.X), pair(a, i, Agent.VX), pair(a, i, Agent.COS)
    speed, z = ti.abs(a[i, Agent.SPEED]), a[i, Agent.Z]
    reach = ti.max(ti.select(a[i, Agent.DETOUR] != 0.0, 65.0, 32.0), 2.5 * speed)
    if int(a[i, Agent.TYPE]) == PEDESTRIAN:
        reach = 40.0
    centre = p + forward * ti.select(int(a[i, Agent.TYPE]) == PEDESTRIAN, 0.0, 0.4 * reach)
    intent = velocity + forward * ti.max(ti.min(a[i, Agent.PACE], 3.0) - speed, 0.0)  # someone standing means to go
    best, obstacles = ti.Vector([NOBODY] * MOST_NEIGHBOURS), ti.Vector([NOBODY] * OBSTACLES)
    low, high = cells_near(s, w, centre, reach)
    for band in range(low.y, high.y + 1):
        for n in range(cell_start(s, w, band, low.x), cell_start(s, w, band, high.x + 1)):
            if (swept(s, w, n, Sweep.X) - centre).norm_sqr() < reach * reach and n != k:
                offset, closing = swept(s, w, n, Sweep.X) - p, swept(s, w, n, Sweep.VX) - intent
                time = clamp(-offset.dot(closing) / (closing.norm_sqr() + 0.01), 0.0, HORIZON_S)
                ahead = offset.dot(forward)
                score = (offset + time * closing).norm() + 0.3 * offset.norm() - 0.5 * ti.min(ahead, 0.0)
                key = search_key(score + 16.0 - 0.5 * s.sweep[w, n, Sweep.RADIUS], n)
                if ti.abs(s.sweep[w, n, Sweep.Z] - z) < LEVEL_M + 0.1 * ti.abs(ahead):
                    if s.sweep[w, n, Sweep.INERT] > 0:
                        rank(obstacles, key)
                    else:
                        rank(best, key)
    for n in ti.static(range(LISTED_OBSTACLES)):
        rank(best, obstacles[n])
    return best, obstacles


@ti.func
def _legs(points: Static):
    """Each leg's start, direction and length."""
    legs = ti.Matrix.zero(ti.f32, LEGS, 5)
    for n in ti.static(range(LEGS)):
        leg = vec2(points[n + 1, 0] - points[n, 0] + 1e-3, points[n + 1, 1] - points[n, 1])
        length = leg.norm() + 1e-6
        legs[n, :] = ti.Vector([points[n, 0], points[n, 1], leg.x / length, leg.y / length, length])
    return legs


@ti.func
def _on_path(legs: Static, offset: vec2):
    """A point's distance along the path and to its left, and the path's direction there."""
    nearest, along, left, forward, start_s = 1e12, 0.0, 0.0, vec2(1.0, 0.0), 0.0
    for n in ti.static(range(LEGS)):
        local = to_frame(offset - vec2(legs[n, 0], legs[n, 1]), vec2(legs[n, 2], legs[n, 3]))
        beyond = local.x - clamp(local.x, -100.0 if n == 0 else 0.0, 100.0 if n == LEGS - 1 else legs[n, 4])
        miss = beyond * beyond + local.y * local.y
        if miss < nearest:
            nearest, along, left, forward = miss, start_s + local.x, local.y, vec2(legs[n, 2], legs[n, 3])
        start_s += legs[n, 4]
    return along, ti.select(left < 0.0, -1.0, 1.0) * ti.sqrt(nearest), forward


@ti.func
def _see_blockage(s: Static, w: int, i: int, row: int, legs: Static, obstacles: Static) -> None:
    """How far to either side of the route the obstacles on it reach, and how much road is left beyond them.

    Also notes the nearer way round for the reward, which pays for taking it. Nothing steers the agent there.
    """
    a = ti.static(s.agents)
    p, forward, half, own = pair(a, i, Agent.X), pair(a, i, Agent.COS), half_size(s, i), a[i, Agent.OFFSET]
    values, detour, in_line, node = ti.Vector([0.0] * 8), 0.0, FAR, int(a[i, Agent.NODE])
    if obstacles[0] != NOBODY and int(a[i, Agent.AIM]) != Aim.NONE:
        sight_m, margin = 4.0 * half.x + 8.0 + 2.0 * a[i, Agent.SPEED], 0.25 + 0.25 * half.y
        spans, first, last = ti.Matrix.zero(ti.f32, OBSTACLES, 4), FAR, 0.0  # right, left, gap ahead, far end
        for n in range(OBSTACLES):
            if obstacles[n] != NOBODY:
                j = agent_at(s, w, obstacles[n] & PLACE_MASK)
                along, left, tangent = _on_path(legs, to_frame(pair(a, j, Agent.X) - p, forward))
                size = extent(half_size(s, j), to_frame(to_frame(pair(a, j, Agent.COS), forward), tangent)) + half
                if -size.x < along < sight_m + size.x:
                    spans[n, 0], spans[n, 1] = left - size.y - margin, left + size.y + margin
                    spans[n, 2], spans[n, 3] = along - size.x, along + size.x
        round_right, round_left = 0.0, 0.0
        for _ in range(3):  # one obstacle may stand in the way round another
            for n in range(OBSTACLES):
                if spans[n, 0] < round_left and spans[n, 1] > round_right:
                    round_right, round_left = ti.min(round_right, spans[n, 0]), ti.max(round_left, spans[n, 1])
                    first, last = ti.min(first, spans[n, 2]), ti.max(last, spans[n, 3])
                    if spans[n, 0] + margin < own + 3.0 * a[i, Agent.ALIGN_SIN] < spans[n, 1] - margin:
                        in_line = ti.min(in_line, spans[n, 2])
        if first < FAR:
            room, oncoming = vec2(1.0, 1.0), 0.0
            if node >= 0 and int(a[i, Agent.TYPE]) != PEDESTRIAN:
                room = pair(s.nodes, node, Node.CLEAR_LEFT) - vec2(round_left, -round_right) - half.y
                oncoming = flag(s.nodes[node, Node.LEFT] < 0 and round_left > 1.0)
            effort = vec2(ti.abs(round_left - own) + oncoming, ti.abs(round_right - own)) + 100.0 * ti.max(-room, 0.0)
            detour = ti.select(
                ti.min(effort.x, effort.y) > 50.0, 1e-3, ti.select(effort.x < effort.y, round_left, round_right)
            )
            values = ti.Vector([
                1.0, 10.0 / (5.0 + ti.max(first, 0.0)), last * 0.04, 2.0 * soft(round_left - own),
                2.0 * soft(round_right - own),
                soft(2.0 * room.x), soft(2.0 * room.y), 10.0 / (5.0 + ti.max(in_line, 0.0)),
            ])  # fmt: skip
    a[i, Agent.DETOUR], a[i, Agent.BLOCKED_GAP] = detour, in_line
    put(s, row, BLOCKAGE, values)


@ti.func
def see_others(s: Static, w: int, k: int, i: int, row: int, points: Static) -> None:
    a = ti.static(s.agents)
    p, forward, half, speed = pair(a, i, Agent.X), pair(a, i, Agent.COS), half_size(s, i), a[i, Agent.SPEED]
    own_left = ti.select(int(a[i, Agent.AIM]) == Aim.NONE, 0.0, a[i, Agent.OFFSET])
    legs, leader, leader_gap = _legs(points), ti.Vector([0.0] * 5), FAR
    best, obstacles = _most_relevant(s, w, k, i)
    for n in range((s.out.shape[1] - LAPTOP_EGO) // LAPTOP_OTHER):
        values = ti.Vector([0.0] * LAPTOP_OTHER)
        if best[n] != NOBODY:
            j, inert = agent_at(s, w, best[n] & PLACE_MASK), s.sweep[w, best[n] & PLACE_MASK, Sweep.INERT]
            offset, turn = to_frame(pair(a, j, Agent.X) - p, forward), to_frame(pair(a, j, Agent.COS), forward)
            other_half, other_speed = half_size(s, j), a[j, Agent.SPEED]
            closing = other_speed * turn - vec2(speed, 0.0)
            time = clamp(-offset.dot(closing) / (closing.norm_sqr() + 0.01), 0.0, HORIZON_S + 1.0)
            gap, miss = (
                box_gap(offset, turn, half, other_half),
                box_gap(offset + time * closing, turn, half, other_half),
            )
            along, left, tangent = _on_path(legs, offset)
            course = to_frame(turn, tangent)
            size = extent(other_half, course) + half
            ahead, aside = ti.abs(along) - size.x, ti.abs(left - own_left) - size.y
            braking = ti.max(speed * speed - ti.max(other_speed * course.x, 0.0) ** 2, 0.0) / (
                2.0 * ti.max(ahead - 1.0, 0.2)
            )
            bearing = offset / (offset.norm() + 4.0)
            values = ti.Vector([
                1.0, 1.5 * bearing.x, 2.0 * bearing.y, turn.x, turn.y, other_speed * 0.1,
                2.0 * soft(0.2 * closing.x), 2.0 * soft(0.3 * closing.y), soft(0.5 * a[j, Agent.ACCEL]),
                2.0 * soft(3.0 * a[j, Agent.LATERAL_ACCEL] / ti.max(other_speed, 1.0)), other_half.x * 0.4,
                flag(int(a[j, Agent.TYPE]) == PEDESTRIAN), inert, soft(0.25 * a[j, Agent.STANDING]) * (1.0 - inert),
                4.0 / (2.0 + ti.max(gap, -0.5)), time * 0.3, 2.0 / (1.0 + ti.max(miss, 0.0)),
                2.0 * soft(0.08 * along), 2.0 * soft(0.3 * left), 2.0 / (1.0 + ti.max(aside, 0.0)),
                2.0 * soft(0.5 * other_speed * course.y), course.x, 2.0 * soft(0.3 * braking) * flag(along > 0.0),
                2.0 / (1.0 + ti.max(ti.abs(left + 1.5 * other_speed * course.y - own_left) - size.y, 0.0)),
            ])  # fmt: skip
            if along > 0.0 and aside < 0.3 and ahead < leader_gap:
                leader_gap = ahead
                leader = ti.Vector([
                    10.0 / (5.0 + ti.max(ahead, 0.0)), 2.0 * soft(0.3 * (speed - other_speed * course.x)),
                    3.0 * soft(0.4 * braking), inert, 2.0 * soft(aside - 0.3),
                ])  # fmt: skip
        put(s, row, LAPTOP_EGO + n * LAPTOP_OTHER, values)
    put(s, row, LEADER, leader)
    _see_blockage(s, w, i, row, legs, obstacles)

"""The rule-based baseline: IDM along the route and MOBIL across lanes, with interPlan's values."""

from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    P,
    Static,
    clamp,
    extent,
    half_size,
    has,
    mix,
    pair,
    to_frame,
    uniform,
    vec2,
    vec4,
)
from shred_sim.engine.kernels.contacts import agent_at, cell_start, cells_near
from shred_sim.engine.kernels.rewards import halt_gap
from shred_sim.engine.kernels.routes import RING, guide_cost, point
from shred_sim.engine.layout import FAR, LANE_CHANGE_COST_M, Agent, Aim, Node, NodeFlag, Route, World
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import DT_S, Light

HEADWAY_S, GAP_M, ACCEL_MPS2, BRAKING_MPS2 = 1.5, 1.0, 1.0, 2.0
POLITENESS, THRESHOLD_MPS2, SAFE_BRAKING_MPS2 = 0.5, 0.2, 2.0
FORESIGHT_S = 3.0  # how far ahead a cautious driver extends others' motion
GOAL_BIAS_MPS2 = 1.0  # what MOBIL gains by changing towards the lane of an authored goal
_LOOK_POINTS = 30


@ti.func
def idm(speed: float, wanted: float, gap: float, leader_speed: float) -> float:
    spacing = GAP_M + ti.max(
        speed * HEADWAY_S + speed * (speed - leader_speed) / (2 * (ACCEL_MPS2 * BRAKING_MPS2) ** 0.5), 0.0
    )
    return ACCEL_MPS2 * (1.0 - (speed / ti.max(wanted, 0.1)) ** 4 - (spacing / ti.max(gap, 0.05)) ** 2)


@ti.func
def _project(s: Static, i: int, q: vec2):
    """A point's distance along the route from the agent, its offset to the left, and the route's direction there."""
    a = ti.static(s.agents)
    cursor = int(a[i, Agent.CURSOR])
    nearest, k = 1e12, cursor
    for n in range(cursor, ti.min(cursor + _LOOK_POINTS, int(a[i, Agent.HEAD]))):
        miss = (point(s, i, n) - q).norm_sqr()
        if miss < nearest:
            nearest, k = miss, n
    tangent = (point(s, i, k + 1) - point(s, i, k)).normalized(1e-6)
    local = to_frame(q - point(s, i, k), tangent)
    return s.routes[i, k & RING, Route.S] + local.x - a[i, Agent.S], local.y, tangent


@ti.func
def decide(s: Static, w: int, k: int, i: int) -> vec2:
    """The acceleration, and the offset from the route to steer for: 0, the present one, or a neighbouring lane's."""
    a = ti.static(s.agents)
    speed, half, own, kind = a[i, Agent.SPEED], half_size(s, i), a[i, Agent.OFFSET], int(a[i, Agent.TYPE])
    result = vec2(-BRAKING_MPS2, 0.0)
    if int(a[i, Agent.AIM]) != Aim.NONE:
        wanted = ti.select(kind == PEDESTRIAN, a[i, Agent.PACE], ti.min(a[i, Agent.PACE], a[i, Agent.BEND_SPEED]))
        cautious = (
            uniform(mix(mix(s.worlds[w, World.SEED] + 3, i - w * s.sweep.shape[1]), s.worlds[w, World.TICK]), 0)
            < a[i, P.caution]
        )
        node = int(a[i, Agent.NODE])
        # Three corridors: the one being driven in, and the lanes to its left and right.
        centres, allowed = ti.Vector([a[i, Agent.DETOUR], 0.0, 0.0]), ti.Vector([1, 0, 0])
        bias, target = ti.Vector([0.0] * 3), int(a[i, Agent.TARGET])
        if node >= 0 and kind == VEHICLE and a[i, P.lane_changes] > 0.5 and centres[0] == 0.0 and ti.abs(own) < 0.5:
            for side in ti.static(range(2)):
                beside = int(s.nodes[node, Node.LEFT + side])
                if beside >= 0 and not has(s.nodes[node, Node.FLAGS], NodeFlag.JUNCTION):
                    centres[1 + side] = to_frame(
                        pair(s.nodes, beside, Node.X) - pair(s.nodes, node, Node.X), pair(s.nodes, node, Node.COS)
                    ).y
                    allowed[1 + side] = int(s.nodes[beside, Node.FIT] > 2.0 * half.x + 1.0)
                    if target >= 0:
                        nearer = (
                            0.01
                            * (guide_cost(s, i, target, node) - guide_cost(s, i, target, beside))
                            / LANE_CHANGE_COST_M
                        )
                        bias[1 + side] = GOAL_BIAS_MPS2 * clamp(nearer, -1.0, 1.0)
        free = idm(speed, wanted, FAR, 0.0)
        ahead, behind = ti.Vector([free] * 3), ti.Vector([0.0] * 3)  # own acceleration; what the follower loses
        low, high = cells_near(s, w, pair(a, i, Agent.X), 60.0)
        for band in range(low.y, high.y + 1):
            for n in range(cell_start(s, w, band, low.x), cell_start(s, w, band, high.x + 1)):
                j = agent_at(s, w, n)
                offset = pair(a, j, Agent.X) - pair(a, i, Agent.X)
                if (
                    n != k
                    and kind != PEDESTRIAN
                    and offset.norm() < 60.0
                    and ti.abs(a[j, Agent.Z] - a[i, Agent.Z]) < LEVEL_M + 2.0
                ):
                    along, left, tangent = _project(s, i, pair(a, j, Agent.X))
                    course = to_frame(pair(a, j, Agent.COS), tangent)
                    size, velocity = extent(half_size(s, j), course) + half, a[j, Agent.SPEED] * course
                    later = left + ti.select(cautious, FORESIGHT_S * velocity.y, 0.0)
                    for c in ti.static(range(3)):
                        span = vec2(
                            ti.min(centres[c], own if c == 0 else centres[c]),
                            ti.max(centres[c], own if c == 0 else centres[c]),
                        )
                        if ti.min(left, later) - size.y < span.y + 0.1 and ti.max(left, later) + size.y > span.x - 0.1:
                            if along > 0.0:
                                ahead[c] = ti.min(ahead[c], idm(speed, wanted, along - size.x, ti.max(velocity.x, 0.0)))
                            elif velocity.x > 0.5 or -along < size.x:
                                behind[c] = ti.min(behind[c], idm(velocity.x, FAR, -along - size.x, speed) - ACCEL_MPS2)
        best, result = THRESHOLD_MPS2, vec2(ahead[0], centres[0])
        for c in ti.static(range(1, 3)):
            gain = ahead[c] - ahead[0] + POLITENESS * (behind[c] - behind[0]) + bias[c]
            if (
                allowed[c]
                and gain > best
                and behind[c] > -SAFE_BRAKING_MPS2
                and ahead[c] > ti.min(ahead[0], -SAFE_BRAKING_MPS2)
            ):
                best, result.y = gain, centres[c]
        halt = halt_gap(s, i)
        line = a[i, Agent.CONTROL_S] - a[i, Agent.S] - half.x - 1.0
        if int(a[i, Agent.LIGHT]) == Light.YELLOW and speed * speed < 2 * BRAKING_MPS2 * line:
            halt = ti.min(halt, line)
        result.x = clamp(ti.min(result.x, idm(speed, wanted, halt + GAP_M, 0.0)), -a[i, P.braking_mps2], ACCEL_MPS2)
    return result


@ti.func
def glide(s: Static, i: int, decision: vec2) -> vec4:
    """The next pose: pure pursuit of the route, shifted sideways by the detour."""
    a = ti.static(s.agents)
    speed, heading, p = ti.max(a[i, Agent.SPEED] + decision.x * DT_S, 0.0), a[i, Agent.HEADING], pair(a, i, Agent.X)
    a[i, Agent.DETOUR] = decision.y
    if decision.y != 0.0 and ti.abs(a[i, Agent.OFFSET] - decision.y) < 0.4:  # in the new lane, it takes a new route
        a[i, Agent.DETOUR], a[i, Agent.REPLAN] = 0.0, 1
    if int(a[i, Agent.AIM]) != Aim.NONE:
        walking = int(a[i, Agent.TYPE]) == PEDESTRIAN
        changing = ti.min(ti.abs(a[i, Agent.OFFSET] - decision.y), 2.0)
        place = (
            a[i, Agent.CURSOR] + a[i, Agent.FRACTION] + ti.select(walking, 0.6, 1.2 + (0.2 + 0.35 * changing) * speed)
        )
        k = ti.min(int(place), int(a[i, Agent.HEAD]) - 1)
        leg = point(s, i, k + 1) - point(s, i, k)
        aim = point(s, i, k) + (place - k) * leg + decision.y * vec2(-leg.y, leg.x).normalized(1e-6)
        local = to_frame(aim - p, pair(a, i, Agent.COS))
        turn = clamp(2.0 * local.y / ti.max(local.norm_sqr(), 1.0), -0.3, 0.3) * speed * DT_S
        heading += ti.select(walking, clamp(ti.atan2(local.y, local.x), -0.3, 0.3), turn)
    p += 0.5 * (speed + ti.max(a[i, Agent.SPEED], 0.0)) * DT_S * vec2(ti.cos(heading), ti.sin(heading))
    return vec4(p.x, p.y, heading, speed)

"""What a step earns. Lane terms have Gigaflow's forms; progress, route and headway are ours (see docs/method.md)."""

from shred_sim.engine.kernels.common import (
    CYCLIST,
    PEDESTRIAN,
    VEHICLE,
    Flag,
    P,
    Static,
    clamp,
    has,
    pair,
    to_frame,
    vec2,
    vec4,
)
from shred_sim.engine.kernels.dynamics import base_speed_cap
from shred_sim.engine.layout import FAR, LEDGER, Agent, Aim, Event, Node, Term, Tuning
from shred_sim.engine.runtime import ti
from shred_sim.scene.model import DT_S, Light

HALT_BRAKING_MPS2 = 2.0
LANE_WIDTH_M = 3.5
PULL_OUT_S_PER_M = 0.6  # a metre towards the passing line pays as much as this long at the wanted speed


@ti.func
def halt_gap(s: Static, i: int) -> float:
    """Metres until the agent should be at rest: at a red light, a stop sign that it has yet to obey, or its
    route's end.
    """
    a = ti.static(s.agents)
    light, gap = int(a[i, Agent.LIGHT]), FAR
    if light == Light.RED or light == Light.FLASHING_RED:
        gap = a[i, Agent.CONTROL_S] - a[i, Agent.S] - 0.5 * a[i, Agent.LENGTH] - 1.0
    return ti.min(gap, a[i, Agent.END_S] - a[i, Agent.S])


@ti.func
def _pay(s: Static, i: int, term: int, amount: float) -> float:
    s.agents[i, LEDGER + term] += amount
    return amount


@ti.func
def _discomfort(s: Static, i: int) -> float:
    """How many of the type's four limits are exceeded; with shaping, plus a cost that grows with acceleration."""
    a = ti.static(s.agents)
    kind = int(a[i, Agent.TYPE])
    motion = ti.abs(vec4(a[i, Agent.ACCEL], a[i, Agent.LATERAL_ACCEL], a[i, Agent.JERK], a[i, Agent.LATERAL_JERK]))
    limits = vec4(3.0, 3.0, 5.0, 5.0)
    if kind == PEDESTRIAN:
        limits = vec4(1.5, 1.0, 12.0, 5.0)
    elif kind == CYCLIST:
        limits = vec4(3.0, 1.5, 40.0, 18.0)
    share = motion / limits
    graded = 1.5 * (ti.min(share[0], 2.0) ** 2 + share[1] ** 2) + 0.1 * ti.min(share[2] + 2.0 * share[3], 3.0)
    return ti.cast(share > 1.001, ti.f32).sum() + s.tuning[Tuning.SHAPING] * graded


@ti.func
def _lane_terms(s: Static, i: int) -> float:
    """Measured against the nearest of the route's lane and its two neighbours."""
    a = ti.static(s.agents)
    node, speed, p = int(a[i, Agent.NODE]), a[i, Agent.SPEED], pair(a, i, Agent.X)
    lane = pair(s.nodes, node, Node.COS)
    offset = to_frame(p - pair(s.nodes, node, Node.X), lane).y
    beside = int(s.nodes[node, ti.select(offset > 0.0, Node.LEFT, Node.RIGHT)])
    if beside >= 0:
        other = to_frame(p - pair(s.nodes, beside, Node.X), lane).y
        offset = ti.select(ti.abs(other) < ti.abs(offset), other, offset)
    along = to_frame(pair(a, i, Agent.COS), lane)
    error = ti.abs(offset - a[i, P.centre_bias_m])
    align = ti.min(along.x, 0.0) + a[i, P.velocity_align_weight] * ti.min(speed * along.x, 0.0)
    align += 0.0025 * (1.0 - ti.abs(ti.atan2(along.y, along.x)) / (0.5 * ti.math.pi))
    centre = ti.select(along.x > 0.5, error, 0.0) - 0.05 * ti.exp(0.5 - error)
    total = _pay(s, i, Term.LANE_ALIGN, a[i, P.lane_align_weight] * DT_S * align)
    total += _pay(s, i, Term.LANE_CENTRE, -a[i, P.lane_centre_weight] * DT_S * centre)
    moving = ti.select(ti.abs(speed) > 2.5, ti.max(along.x, 0.0), 0.0)
    total += _pay(s, i, Term.VELOCITY, a[i, P.velocity_weight] * DT_S * moving)
    kerbward = clamp(-offset / LANE_WIDTH_M, -1.0, 1.0)
    return total + _pay(s, i, Term.EDGE_PREFERENCE, a[i, P.edge_preference_weight] * DT_S * kerbward)


@ti.func
def _pace_terms(s: Static, i: int) -> float:
    a = ti.static(s.agents)
    speed, pace, kind = a[i, Agent.SPEED], a[i, Agent.PACE], int(a[i, Agent.TYPE])
    allowed, progress, astray = pace, 0.0, 0.0
    if int(a[i, Agent.AIM]) == Aim.NONE:
        allowed = 0.0
        progress = 1.0 - ti.min(ti.abs(speed) / 0.2, 1.0)
    else:
        if s.tuning[Tuning.SHAPING] > 0:
            allowed = ti.min(pace, ti.sqrt(2 * HALT_BRAKING_MPS2 * ti.max(halt_gap(s, i), 0.0)))
        progress = ti.min(speed * a[i, Agent.ALIGN_COS], allowed) / pace
        offset, detour = a[i, Agent.OFFSET], s.tuning[Tuning.SHAPING] * a[i, Agent.DETOUR]
        astray = ti.abs(offset - clamp(offset, ti.min(detour, 0.0), ti.max(detour, 0.0)))
        astray = ti.max(astray - ti.select(kind == PEDESTRIAN, 0.15, 0.0), 0.0)
        if detour != 0.0:
            # Closing up on an obstacle is no progress, since nobody can back away from it. Moving out beside it is.
            progress *= clamp((a[i, Agent.BLOCKED_GAP] - 2.0 * a[i, Agent.LENGTH]) / 4.0 + 1.0, 0.0, 1.0)
            progress += PULL_OUT_S_PER_M * speed * a[i, Agent.ALIGN_SIN] * clamp(2.0 * (detour - offset), -1.0, 1.0)
    total = _pay(s, i, Term.PROGRESS, a[i, P.progress_weight] * DT_S * progress)
    total += _pay(s, i, Term.ROUTE, -a[i, P.route_weight] * DT_S * 2.0 * astray / (1.0 + astray))
    return total + _pay(
        s, i, Term.SPEEDING, -a[i, P.speeding_weight] * DT_S * ti.max(speed - allowed, 0.0) / base_speed_cap(kind)
    )


@ti.func
def reward(s: Static, i: int, events: int, hit_pedestrian: Flag, crowding: float, on_roadway: Flag) -> float:
    """`events` holds a collision or off-road flag only in the step in which it begins."""
    a = ti.static(s.agents)
    kind, speed, scale = int(a[i, Agent.TYPE]), ti.abs(a[i, Agent.SPEED]), s.tuning[Tuning.PENALTY_SCALE]
    total = _pace_terms(s, i)
    if events != 0:
        doubled = ti.select(hit_pedestrian and kind == VEHICLE, 2.0, 1.0)
        costs = scale * vec2(doubled * (a[i, P.collision_weight] + 0.1 * speed), a[i, P.red_light_weight] + 0.1 * speed)
        total += _pay(s, i, Term.GOAL, ti.select(has(events, Event.GOAL), a[i, P.goal_weight], 0.0))
        total += _pay(s, i, Term.COLLISION, ti.select(has(events, Event.COLLISION), -costs.x, 0.0))
        total += _pay(s, i, Term.OFFROAD, ti.select(has(events, Event.OFF_ROAD), -scale * a[i, P.offroad_weight], 0.0))
        total += _pay(s, i, Term.RED_LIGHT, ti.select(has(events, Event.RED_LIGHT), -costs.y, 0.0))
        total += _pay(
            s, i, Term.STOP_LINE, ti.select(has(events, Event.STOP_LINE), -scale * a[i, P.stop_line_weight], 0.0)
        )
    total += _pay(s, i, Term.COMFORT, -scale * a[i, P.comfort_weight] * _discomfort(s, i))
    total += _pay(s, i, Term.HEADWAY, -a[i, P.headway_weight] * DT_S * crowding)
    total += _pay(s, i, Term.REVERSE, ti.select(a[i, Agent.SPEED] < 0.0, -a[i, P.reverse_weight] * DT_S, 0.0))
    total += _pay(s, i, Term.SURVIVAL, a[i, P.survival_weight])
    routed = int(a[i, Agent.AIM]) != Aim.NONE
    if kind == PEDESTRIAN:
        excused = s.tuning[Tuning.SHAPING] > 0 and (
            not routed or (a[i, Agent.NODE] < 0 and ti.abs(a[i, Agent.OFFSET]) < 1.5)
        )
        total += _pay(
            s, i, Term.ROAD_INCURSION, ti.select(on_roadway and not excused, -a[i, P.road_incursion_weight] * DT_S, 0.0)
        )
    elif routed and a[i, Agent.NODE] >= 0:
        total += _lane_terms(s, i)
    return total

"""Timing an agent to reach a point just as another does. Each step it plans anew from the other's present speed."""

from shred_sim.engine.action_tables import Deed
from shred_sim.engine.kernels.actions.driving import end_deed
from shred_sim.engine.kernels.actions.triggers import action_of, is_on_map
from shred_sim.engine.kernels.actions.ways import along_way
from shred_sim.engine.kernels.common import Flag, Static, clamp, extent, first_agent, leftward, to_frame, vec2
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR, STANDING_MPS
from shred_sim.scene.model import DT_S

OFF_THE_WAY_M = 6.0  # a point that is further from an agent's way than this is not on it
GIVEN_WAY_S, GIVEN_WAY_M = 2.0, 8.0  # both have stood this long, with the agent this near the point
_MISSED_M, _MISSED_S = 1.0, 0.3
_DETOUR, _SPARE_M = 2.0, 50.0  # how much further than as the crow flies a way is followed
_CROSSING_SIN = 0.2
_LONGEST_S, _HALVINGS = 1e4, 14


@ti.func
def _approach(s: Static, world: Static, agent: Static, p: vec2, short_m: float):
    """`along_way`, for a point that is to lie so far ahead of the agent's centre. On a bend it has then yet to turn."""
    reach_m = _DETOUR * (p - agent.kinematics.xy).norm() + _SPARE_M
    along, left, tangent, place = 0.0, 0.0, vec2(0.0), p
    for _ in range(ti.select(short_m > 0.0, 2, 1)):
        place = p - short_m * tangent
        along, left, tangent = along_way(s, world, agent, place, reach_m)
    rest = to_frame(p - place, tangent)
    return along + rest.x, left + rest.y, tangent


@ti.func
def _to_go(s: Static, world: Static, agent: Static, other: Static, meeting: Static):
    """How far the agent and the other have to go, and how far from the way of each its point lies."""
    own_m, own_left, own_tangent = _approach(s, world, agent, meeting.xy, 0.0)
    p = ti.select(meeting.has_other_xy, meeting.other_xy, meeting.xy - own_left * leftward(own_tangent))
    front_m = ti.select(meeting.has_impact, 0.5 * other.body.size.x, 0.0)
    other_m, left, tangent = _approach(s, world, other, p, front_m)
    if ti.abs(left) > OFF_THE_WAY_M or other_m > 0.5 * FAR:
        other_m = (p - other.kinematics.xy).norm()
    elif meeting.has_impact:
        course, further_m = to_frame(own_tangent, tangent), 0.0
        if ti.abs(course.y) > _CROSSING_SIN:
            further_m = meeting.impact * other.body.size.y / ti.abs(course.y) - left / course.y
        own_m += further_m
        other_m += further_m * course.x - front_m - extent(0.5 * agent.body.size, course).x
    return vec2(own_m, other_m), ti.abs(vec2(own_left, left))


@ti.func
def _covered_m(speed: float, final: float, rate: float, seconds: float) -> float:
    """By one who changes to the final speed at once, and keeps it."""
    changing_s = ti.min(ti.abs(final - speed) / rate, seconds)
    reached = speed + clamp(final - speed, -rate * seconds, rate * seconds)
    return 0.5 * (speed + reached) * changing_s + final * (seconds - changing_s)


@ti.func
def _timely_speed(agent: Static, action: Static, to_go_m: float, seconds: float) -> float:
    """After this step: the speed from which it would arrive on time, or the nearest to that which it can reach."""
    speed, step = ti.max(agent.kinematics.speed, 0.0), action.rate * DT_S
    least, most = ti.max(speed - step, 0.0), ti.min(speed + step, ti.max(agent.body.speed_cap, action.speed, speed))
    low, high = least, most
    for _ in range(_HALVINGS):
        middle = 0.5 * (low + high)
        later_m = _covered_m(middle, ti.select(action.speed > 0.0, action.speed, middle), action.rate, seconds - DT_S)
        if 0.5 * (speed + middle) * DT_S + later_m < to_go_m:
            low = middle
        else:
            high = middle
    return ti.select(high == most, most, low)


@ti.func
def _is_given_way(agent: Static, other: Static, to_go_m: float) -> Flag:
    """Else each would wait for the other for ever."""
    both_stand = ti.min(agent.kinematics.standing_s, other.kinematics.standing_s) >= GIVEN_WAY_S
    return both_stand and agent.script.fastest > STANDING_MPS and to_go_m < GIVEN_WAY_M


@ti.func
def time_meeting(s: Static, world: Static, agent: Static) -> None:
    """Sets the speed for this step. It reads the other's way and motion, and writes neither of its own."""
    script, action, speed = agent.script, action_of(s, agent, agent.script.meeting), agent.kinematics.speed
    other = s.agents[first_agent(s, world) + ti.max(action.meeting.other, 0)]
    to_go, aside = _to_go(s, world, agent, other, action.meeting)
    seconds = ti.min(to_go.y / ti.max(other.kinematics.speed, 1e-3), _LONGEST_S)
    lost = aside.x > OFF_THE_WAY_M or to_go.x >= 0.5 * FAR or action.meeting.other < 0 or not is_on_map(other)
    script.fastest = ti.max(script.fastest, speed)
    if not script.committed:
        script.to_speed = ti.select(action.speed > 0.0, action.speed, speed)
        if _is_given_way(agent, other, to_go.x):
            script.committed, script.to_speed = 1, ti.select(action.speed > 0.0, action.speed, script.fastest)
        elif to_go.x < action.meeting.steady_m and script.fastest > 0.0 and action.meeting.steady_m > 0.0:
            script.committed = 1
    if to_go.x <= DT_S * speed or (not script.committed and (lost or seconds <= DT_S)):
        late = to_go.x > _MISSED_M + _MISSED_S * speed or to_go.x < -_MISSED_M
        early = to_go.y > _MISSED_M + _MISSED_S * other.kinematics.speed
        if not script.committed and (lost or late or early or aside.y > OFF_THE_WAY_M):
            script.failed |= 1 << script.meeting
        script.pace = Deed.NONE
        end_deed(agent, Deed.MEET)
    elif not script.committed:
        script.to_speed = _timely_speed(agent, action, to_go.x, seconds)

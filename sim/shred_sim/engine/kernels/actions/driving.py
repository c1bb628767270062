"""How the script moves an agent: at exactly the speed asked, by pure pursuit of its way, and sideways by a cosine."""

import math

from shred_sim.engine.action_tables import NO_SPEED, Deed, Way
from shred_sim.engine.agent_types import STEER_CAP_RAD, WHEELBASE_SHARE
from shred_sim.engine.kernels.actions.ways import SHORTEST_LEG_M, aim_point, ground_z, is_wheeled, pass_points
from shred_sim.engine.kernels.common import VEHICLE, Static, clamp, direction, from_frame, to_frame, vec2
from shred_sim.engine.kernels.dynamics import along_arc, displace_by_speed
from shred_sim.engine.kernels.routes import open_to
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.map_tables import NODE_SPACING_M
from shred_sim.engine.runtime import ti
from shred_sim.scenario.actions.motions import DEFAULT_RATE_MPS2
from shred_sim.scene.model import DT_S

_LOOK_S, _VEHICLE_LOOK_M, _CYCLIST_LOOK_M, _WALKER_LOOK_STEPS = 0.3, 2.5, 1.5, 1.2
_VEHICLE_CURVATURE, _CYCLIST_CURVATURE = 0.3, 0.7  # the most, in 1/m
_MOST_SIDEWAYS = 0.6  # of its speed; a slow lane change takes longer
_REACHED_M, _STOPPED_AT_M = 0.01, 0.5
_STEEPEST_GRADE = 0.3
_ROUNDING = 1e-4


@ti.func
def end_deed(agent: Static, deed: int) -> None:
    """With this step. `after_s` counts from then, if it was the last action's."""
    if agent.script.awaited == deed:
        agent.script.awaited, agent.script.ended_at = Deed.NONE, agent.life.age + 1


@ti.func
def look_ahead_m(agent: Static) -> float:
    speed, least_m = agent.kinematics.speed, ti.select(agent.body.type == VEHICLE, _VEHICLE_LOOK_M, _CYCLIST_LOOK_M)
    on_foot = ti.max(SHORTEST_LEG_M, _WALKER_LOOK_STEPS * DT_S * speed)
    return ti.select(is_wheeled(agent), ti.max(least_m, _LOOK_S * speed), on_foot)


@ti.func
def _to_paced_point_m(s: Static, agent: Static) -> float:
    script = agent.script
    ahead = s.scripts[ti.select(script.cursor >= 0, script.cursor, script.path_end - 1)]
    return s.scripts[script.paced_point].at_m - ahead.at_m + (ahead.xy - agent.kinematics.xy).dot(script.leg)


@ti.func
def _pass_paced_points(s: Static, agent: Static) -> None:
    """It keeps the speed of the last one."""
    script = agent.script
    while script.paced_point < script.path_end:
        wanted = s.scripts[script.paced_point].speed
        if wanted != NO_SPEED:
            stopped_there = wanted == 0.0 and agent.kinematics.speed == 0.0
            if script.cursor >= 0 and _to_paced_point_m(s, agent) > ti.select(stopped_there, _STOPPED_AT_M, _REACHED_M):
                break
            script.to_speed = wanted
            if script.paced_point == script.path_end - 1:
                script.cursor = -1
        script.paced_point += 1


@ti.func
def _speed_on_path(s: Static, agent: Static, speed: float, kept: float) -> float:
    """For the next point's speed it speeds up at once and brakes late, at the default rate or as hard as it must."""
    wanted, left_m = s.scripts[agent.script.paced_point].speed, ti.max(_to_paced_point_m(s, agent), _REACHED_M)
    rate = ti.max(DEFAULT_RATE_MPS2, ti.abs(wanted**2 - speed**2) / (2.0 * left_m))
    step = rate * DT_S
    braked = 0.5 * (ti.sqrt(ti.max(step**2 + 4.0 * (wanted**2 + 2.0 * rate * left_m - step * speed), 0.0)) - step)
    return ti.select(wanted >= speed and wanted > 0.0, ti.min(wanted, speed + step), clamp(braked, wanted, kept))


@ti.func
def _next_speed(s: Static, agent: Static, speed: float) -> float:
    script = agent.script
    step = script.rate * DT_S
    reaches = ti.abs(script.to_speed - speed) <= step + _ROUNDING
    new = ti.select(reaches, script.to_speed, speed + ti.select(script.to_speed > speed, step, -step))
    if script.pace == Deed.PATH and script.paced_point < script.path_end:
        new = _speed_on_path(s, agent, speed, ti.max(new, ti.min(speed, s.scripts[script.paced_point].speed)))
    elif script.pace == Deed.SPEED and reaches:
        end_deed(agent, Deed.SPEED)
    return new


@ti.func
def _cross_to_next_lane(s: Static, agent: Static) -> None:
    """From here on, its offsets are from the lane that it is changing to."""
    script, node = agent.script, s.nodes[agent.script.cursor]
    beside = node.beside[script.side]
    if beside >= 0:
        if open_to(agent, s.nodes[beside]):
            between_m = from_node(s.nodes[beside], node.xy).y
            script.offset, script.from_offset = script.offset + between_m, script.from_offset + between_m
            script.cursor, script.leg, script.crosses = beside, s.nodes[beside].forward, 0
            script.passed = s.nodes[beside].xy - NODE_SPACING_M * script.leg
            script.to_offset = ti.select(script.change_per_step > 0.0, 0.0, script.offset)


@ti.func
def _offset_at(script: Static, changed: float) -> float:
    return script.from_offset + (script.to_offset - script.from_offset) * 0.5 * (1.0 - ti.cos(math.pi * changed))


@ti.func
def _step_aside(agent: Static, distance: float, speed: float):
    """How far a lane change takes it to the left in this step, and its speed that way at the end."""
    script, aside_m, sideways = agent.script, 0.0, 0.0
    if script.change_per_step > 0.0 and distance > 0.0:
        wanted_m = _offset_at(script, ti.min(script.changed + script.change_per_step, 1.0)) - script.offset
        per_step = script.change_per_step * ti.min(1.0, _MOST_SIDEWAYS * distance / (ti.abs(wanted_m) + 1e-9))
        script.changed = ti.select(script.changed + per_step > 1.0 - _ROUNDING, 1.0, script.changed + per_step)
        aside_m = clamp(_offset_at(script, script.changed) - script.offset, -distance, distance)
        slope = 0.5 * math.pi * (script.to_offset - script.from_offset) * ti.sin(math.pi * script.changed)
        sideways = clamp(slope * per_step / DT_S, -_MOST_SIDEWAYS * speed, _MOST_SIDEWAYS * speed)
        if script.changed == 1.0:
            script.change_per_step, sideways = 0.0, 0.0
            end_deed(agent, Deed.LANE_CHANGE)
    return aside_m, sideways


@ti.func
def _pursue(s: Static, agent: Static, distance: float):
    """The shift, in the frame of its course, and the turn of that course. One on foot turns on the spot."""
    aim = to_frame(aim_point(s, agent, look_ahead_m(agent)) - agent.kinematics.xy, direction(agent.script.course))
    turn = ti.select(distance > 0.0 and agent.script.way != Way.HEADING, ti.atan2(aim.y, aim.x), 0.0)
    shift = distance * direction(turn)
    if is_wheeled(agent) and agent.script.way != Way.HEADING:
        most = ti.select(agent.body.type == VEHICLE, _VEHICLE_CURVATURE, _CYCLIST_CURVATURE)
        curvature = ti.select(aim.x > 0.0, 2.0 * aim.y / aim.norm_sqr(), ti.select(aim.y < 0.0, -most, most))
        turn = distance * clamp(curvature, -most, most)
        shift = along_arc(distance, turn)
    return shift, turn


@ti.func
def follow_way(s: Static, agent: Static) -> None:
    """Bring the script's cursor up to where the agent is."""
    script = agent.script
    if script.way == Way.LANE and script.crosses and script.cursor >= 0:
        _cross_to_next_lane(s, agent)
    pass_points(s, agent, look_ahead_m(agent))
    if script.way == Way.PATH:
        if script.pace == Deed.PATH:
            _pass_paced_points(s, agent)
        if script.cursor < 0:
            script.way = Way.UNDECIDED
            end_deed(agent, Deed.PATH)


@ti.func
def _climb(s: Static, world: Static, agent: Static, distance: float) -> None:
    """Evenly, towards the next node of its lane or else the nearest."""
    own, z, left_m = agent.kinematics, 0.0, NODE_SPACING_M
    if agent.script.way == Way.LANE and agent.script.cursor >= 0:
        node = s.nodes[agent.script.cursor]
        z, left_m = node.z, (node.xy - own.xy).dot(agent.script.leg)
    else:
        z = ground_z(s, world, agent)
    own.z += distance * clamp((z - own.z) / (ti.max(left_m, 0.0) + distance), -_STEEPEST_GRADE, _STEEPEST_GRADE)


@ti.func
def move_by_script(s: Static, world: Static, agent: Static) -> None:
    own, script, old_speed = agent.kinematics, agent.script, ti.max(agent.kinematics.speed, 0.0)
    speed = _next_speed(s, agent, old_speed)
    distance = 0.5 * (old_speed + speed) * DT_S
    aside_m, sideways = _step_aside(agent, distance, speed)
    shift, bend = _pursue(s, agent, ti.sqrt(ti.max(distance**2 - aside_m**2, 0.0)))
    shift = to_frame(from_frame(shift + vec2(0.0, aside_m), direction(script.course)), own.forward)
    script.course, script.offset = script.course + bend, script.offset + aside_m
    turn = ti.select(speed > 0.0, script.course + ti.asin(sideways / ti.max(speed, 1e-6)) - own.heading, 0.0)
    if is_wheeled(agent) and distance > 0.0:
        steer = ti.atan2(WHEELBASE_SHARE * agent.body.size.x * turn, distance)
        own.steer = clamp(steer, -STEER_CAP_RAD, STEER_CAP_RAD)
    displace_by_speed(agent, shift, turn, speed)
    if distance > 0.0:
        _climb(s, world, agent, distance)

"""How each type moves in 0.1 s. The forms are SHRED's (appendix A); the vehicle's numbers are Gigaflow's."""

from shred_sim.engine.actions import CYCLIST_GRID, PEDESTRIAN_GRID, VEHICLE_GRID
from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    P,
    Static,
    clamp,
    from_frame,
    pair,
    set_motion,
    vec2,
)
from shred_sim.engine.layout import Agent, Tuning
from shred_sim.engine.runtime import ti
from shred_sim.scenario.parameters import SPEED_CAP_MPS
from shred_sim.scene.model import DT_S, ROAD_USERS

WHEELBASE_SHARE = 0.6
STEER_CAP_RAD, STEER_RATE_RADPS = 0.55, 0.6
BRAKING_CAP_MPS2, LATERAL_CAP_MPS2 = 5.0, 4.0
VEHICLE_ACCEL_MPS2, CYCLIST_ACCEL_MPS2 = 2.5, 2.0
_VEHICLE_CAP, _PEDESTRIAN_CAP, _CYCLIST_CAP = (SPEED_CAP_MPS[kind] for kind in ROAD_USERS)
_RESIDUE = 0.005  # what rounding leaves of a zero must not decide whether the next input counts


@ti.func
def base_speed_cap(kind: int) -> float:
    return ti.select(kind == VEHICLE, _VEHICLE_CAP, ti.select(kind == PEDESTRIAN, _PEDESTRIAN_CAP, _CYCLIST_CAP))


@ti.func
def _decode(grid: Static, action: int) -> vec2:
    """The (longitudinal, lateral) input of an action."""
    columns = ti.static(len(grid.lateral))
    row = int((action + 0.5) * (1.0 / columns))
    inputs = vec2(0.0, 0.0)
    for k, value in ti.static(enumerate(grid.longitudinal)):
        inputs.x = ti.select(row == k, value, inputs.x)
    for k, value in ti.static(enumerate(grid.lateral)):
        inputs.y = ti.select(action - row * columns == k, value, inputs.y)
    return inputs


@ti.func
def _no_flip(old: float, new: float) -> float:
    """A value that would change sign within a step becomes 0, so that a car can stand, cruise and go straight."""
    return ti.select(old * new < 0.0 and ti.abs(old) > _RESIDUE, 0.0, new)


@ti.func
def _store(
    s: Static, i: int, shift: vec2, heading: float, speed: float, accel: float, lateral_accel: float, steer: float
) -> None:
    a = ti.static(s.agents)
    a[i, Agent.X] += shift.x
    a[i, Agent.Y] += shift.y
    a[i, Agent.JERK] = (accel - a[i, Agent.ACCEL]) / DT_S
    a[i, Agent.LATERAL_JERK] = (lateral_accel - a[i, Agent.LATERAL_ACCEL]) / DT_S
    a[i, Agent.ACCEL], a[i, Agent.LATERAL_ACCEL], a[i, Agent.STEER] = accel, lateral_accel, steer
    set_motion(s, i, heading, speed)


@ti.func
def move(s: Static, i: int, action: int) -> None:
    a = ti.static(s.agents)
    kind, speed = int(a[i, Agent.TYPE]), a[i, Agent.SPEED]
    cap = ti.max(a[i, Agent.SPEED_CAP], speed)  # whoever started above it has to brake down to it
    heading, forward = a[i, Agent.HEADING], pair(a, i, Agent.COS)
    wheelbase = WHEELBASE_SHARE * a[i, Agent.LENGTH]
    gains = vec2(a[i, P.throttle], a[i, P.steering])
    shift, turn, new_speed, accel, lateral, steer = vec2(0.0, 0.0), 0.0, 0.0, 0.0, 0.0, 0.0
    if kind == VEHICLE or s.tuning[Tuning.HOMOGENEOUS_DYNAMICS] > 0:
        jerk = gains * _decode(VEHICLE_GRID, action)
        old, old_lateral = a[i, Agent.ACCEL], a[i, Agent.LATERAL_ACCEL]
        accel = clamp(_no_flip(old, old + jerk.x * DT_S), -BRAKING_CAP_MPS2, VEHICLE_ACCEL_MPS2 * a[i, P.acceleration])
        lateral = clamp(_no_flip(old_lateral, old_lateral + jerk.y * DT_S), -LATERAL_CAP_MPS2, LATERAL_CAP_MPS2)
        reverse = s.tuning[Tuning.REVERSE_MPS]
        new_speed = clamp(_no_flip(speed, speed + 0.5 * (old + accel) * DT_S), -reverse, cap)
        if new_speed <= 0.0 and reverse == 0.0:
            accel = ti.max(accel, 0.0)  # brakes that hold a standing car store no acceleration
        wanted = ti.atan2(wheelbase * lateral, ti.max(new_speed * new_speed, 1e-5))
        slew = clamp(wanted - a[i, Agent.STEER], -STEER_RATE_RADPS * DT_S, STEER_RATE_RADPS * DT_S)
        steer = clamp(a[i, Agent.STEER] + slew, -STEER_CAP_RAD, STEER_CAP_RAD)
        curvature = ti.tan(steer) / wheelbase
        lateral = new_speed * new_speed * curvature
        distance = 0.5 * (speed + new_speed) * DT_S
        turn = distance * curvature
        # sin(t)/t and (1 - cos t)/t as series, which stay exact in float32 as the arc becomes a line
        squared = turn * turn
        shift = distance * vec2(1.0 - squared / 6 * (1.0 - squared / 20), turn * (0.5 - squared / 24))
    elif kind == PEDESTRIAN:
        if action < PEDESTRIAN_GRID.size - 1:  # the last action is STOP
            inputs = gains * _decode(PEDESTRIAN_GRID, action)
            push = ti.min(inputs.x, PEDESTRIAN_GRID.longitudinal[-1] * a[i, P.acceleration])
            new_speed, turn = clamp(speed + push * DT_S, 0.0, cap), inputs.y * DT_S
        shift = new_speed * DT_S * vec2(ti.cos(turn), ti.sin(turn))
        accel, lateral = (new_speed - speed) / DT_S, new_speed * turn / DT_S
    else:
        inputs = gains * _decode(CYCLIST_GRID, action)
        new_speed = clamp(speed + ti.min(inputs.x, CYCLIST_ACCEL_MPS2 * a[i, P.acceleration]) * DT_S, 0.0, cap)
        most = LATERAL_CAP_MPS2 * wheelbase / ti.max(new_speed * new_speed, 1e-5)
        tangent = clamp(ti.tan(inputs.y), -most, most)
        slip = vec2(1.0, 0.5 * tangent).normalized()
        shift, turn, steer = (
            new_speed * DT_S * slip,
            new_speed * slip.x * tangent / wheelbase * DT_S,
            ti.atan2(tangent, 1.0),
        )
        accel, lateral = (new_speed - speed) / DT_S, new_speed * turn / DT_S
    _store(s, i, from_frame(shift, forward), heading + turn, new_speed, accel, lateral, steer)

"""How each type moves in 0.1 s. The forms are SHRED's (appendix A); the vehicle's numbers are Gigaflow's."""

from shred_sim.engine.agent_types import COMMAND_ACCEL_MPS2, COMMAND_TURN_RADPS, STEER_CAP_RAD, TRAITS, WHEELBASE_SHARE
from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Static,
    clamp,
    direction,
    from_frame,
    set_motion,
    vec2,
)
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import Manoeuvre
from shred_sim.scene.model import DT_S

STEER_RATE_RADPS = 0.6
LATERAL_CAP_MPS2 = 4.0
_STUCK_S, _UP_AGAINST_M = 8.0, 2.5
_VEHICLE_ACCEL_MPS2, _PEDESTRIAN_ACCEL_MPS2, _CYCLIST_ACCEL_MPS2 = (t.accel_cap_mps2 for t in TRAITS.values())
_RESIDUE = 0.005  # what rounding leaves of a zero must not decide whether the next input counts
_LEAST_SPEED_SQUARED = 1e-5


@ti.func
def _no_flip(old: float, new: float) -> float:
    """A value that would change sign within a step becomes 0, so that a car can stand, cruise and go straight."""
    return ti.select(old * new < 0.0 and ti.abs(old) > _RESIDUE, 0.0, new)


@ti.func
def along_arc(distance: float, turn: float) -> vec2:
    """sin(t)/t and (1 - cos t)/t as series, which stay exact in float32 as the arc becomes a line."""
    squared = turn * turn
    return distance * vec2(1.0 - squared / 6 * (1.0 - squared / 20), turn * (0.5 - squared / 24))


@ti.func
def _speed_cap(agent: Static) -> float:
    """Whoever started above their cap has to brake down to it."""
    return ti.max(agent.body.speed_cap, agent.kinematics.speed)


@ti.func
def _displace(agent: Static, shift: vec2, turn: float, speed: float, accel: float, lateral_accel: float) -> None:
    """`shift` is in the agent's own frame."""
    kinematics = agent.kinematics
    kinematics.xy += from_frame(shift, kinematics.forward)
    kinematics.jerk = (accel - kinematics.accel) / DT_S
    kinematics.lateral_jerk = (lateral_accel - kinematics.lateral_accel) / DT_S
    kinematics.accel, kinematics.lateral_accel = accel, lateral_accel
    set_motion(agent, kinematics.heading + turn, speed)


@ti.func
def displace_by_speed(agent: Static, shift: vec2, turn: float, speed: float) -> None:
    _displace(agent, shift, turn, speed, (speed - agent.kinematics.speed) / DT_S, speed * turn / DT_S)


@ti.func
def is_stuck(agent: Static) -> Flag:
    """Up against somebody who is across its way, and not merely in a queue."""
    return agent.junction.clear_m < _UP_AGAINST_M and agent.conduct.stalled_s > _STUCK_S


@ti.func
def reverse_mps(s: Static, agent: Static) -> float:
    """With `manoeuvres`, brakes hold a car that has no reason to back up, as they would in a forward gear."""
    has_reason = agent.route.manoeuvre != Manoeuvre.NONE or agent.perception.blocked or is_stuck(agent)
    has_reason = has_reason or agent.standoff.backs_up
    in_gear = agent.kinematics.speed < 0.0 or (has_reason and agent.goal.mode != GoalMode.NONE)
    return ti.select(in_gear or not s.config.manoeuvres, s.config.reverse_mps, 0.0)


@ti.func
def _move_vehicle(s: Static, agent: Static, jerk: vec2) -> None:
    """A kinematic bicycle driven by jerk."""
    old, wheelbase, backwards_mps = agent.kinematics, WHEELBASE_SHARE * agent.body.size.x, reverse_mps(s, agent)
    accel = _no_flip(old.accel, old.accel + jerk.x * DT_S)
    accel = clamp(accel, -s.config.braking_cap_mps2, _VEHICLE_ACCEL_MPS2 * agent.parameters.acceleration)
    lateral = _no_flip(old.lateral_accel, old.lateral_accel + jerk.y * DT_S)
    lateral = clamp(lateral, -LATERAL_CAP_MPS2, LATERAL_CAP_MPS2)
    speed = _no_flip(old.speed, old.speed + 0.5 * (old.accel + accel) * DT_S)
    speed = clamp(speed, -backwards_mps, _speed_cap(agent))
    if speed <= 0.0 and backwards_mps == 0.0:
        accel = ti.max(accel, 0.0)  # brakes that hold a standing car store no acceleration
    elif speed == 0.0 and old.speed != 0.0 and s.config.manoeuvres:
        accel = 0.0
    wanted_steer = ti.atan2(wheelbase * lateral, ti.max(speed * speed, _LEAST_SPEED_SQUARED))
    slew = clamp(wanted_steer - old.steer, -STEER_RATE_RADPS * DT_S, STEER_RATE_RADPS * DT_S)
    steer = clamp(old.steer + slew, -STEER_CAP_RAD, STEER_CAP_RAD)
    curvature, distance = ti.tan(steer) / wheelbase, 0.5 * (old.speed + speed) * DT_S
    turn = distance * curvature
    agent.kinematics.steer = steer
    _displace(agent, along_arc(distance, turn), turn, speed, accel, speed * speed * curvature)


@ti.func
def _move_pedestrian(agent: Static, accel: float, turn_rate: float, stop: Flag) -> None:
    """A unicycle, which can stop dead."""
    speed, turn = 0.0, 0.0
    if not stop:
        push = ti.min(accel, _PEDESTRIAN_ACCEL_MPS2 * agent.parameters.acceleration)
        speed, turn = clamp(agent.kinematics.speed + push * DT_S, 0.0, _speed_cap(agent)), turn_rate * DT_S
    displace_by_speed(agent, speed * DT_S * direction(turn), turn, speed)


@ti.func
def _move_cyclist(agent: Static, accel: float, steer: float) -> None:
    """A kinematic bicycle about its centre, whose steering is held to the lateral cap."""
    wheelbase = WHEELBASE_SHARE * agent.body.size.x
    push = ti.min(accel, _CYCLIST_ACCEL_MPS2 * agent.parameters.acceleration)
    speed = clamp(agent.kinematics.speed + push * DT_S, 0.0, _speed_cap(agent))
    most = LATERAL_CAP_MPS2 * wheelbase / ti.max(speed * speed, _LEAST_SPEED_SQUARED)
    tangent = clamp(ti.tan(steer), -most, most)
    slip = vec2(1.0, 0.5 * tangent).normalized()
    agent.kinematics.steer = ti.atan2(tangent, 1.0)
    displace_by_speed(agent, speed * DT_S * slip, speed * slip.x * tangent / wheelbase * DT_S, speed)


@ti.func
def move_by_action(s: Static, agent: Static, action: int) -> None:
    kind, count = agent.body.type, s.config.actions_per_type
    chosen = s.action_inputs[(kind - VEHICLE) * count + clamp(action, 0, count - 1)]
    inputs = vec2(agent.parameters.throttle * chosen.longitudinal, agent.parameters.steering * chosen.lateral)
    agent.route.signal = chosen.signal * s.config.traffic_sense
    if kind == VEHICLE or s.config.homogeneous_dynamics:
        _move_vehicle(s, agent, inputs)
    elif kind == PEDESTRIAN:
        _move_pedestrian(agent, inputs.x, inputs.y, chosen.stop != 0)
    else:
        _move_cyclist(agent, inputs.x, inputs.y)


@ti.func
def move_by_command(world: Static, agent: Static, command: Static) -> None:
    """An external agent follows the same arc as a vehicle, but takes its acceleration and steering at once."""
    old_speed = ti.max(agent.kinematics.speed, 0.0)
    accel = clamp(command.accel, COMMAND_ACCEL_MPS2[0], COMMAND_ACCEL_MPS2[1])
    speed = ti.max(agent.kinematics.speed + accel * DT_S, 0.0)
    distance, steering = 0.5 * (old_speed + speed) * DT_S, world.side * command.steering
    turn = distance * ti.tan(clamp(steering, -STEER_CAP_RAD, STEER_CAP_RAD)) / (WHEELBASE_SHARE * agent.body.size.x)
    if agent.body.type == PEDESTRIAN:
        turn = clamp(steering, -COMMAND_TURN_RADPS, COMMAND_TURN_RADPS) * DT_S
    displace_by_speed(agent, along_arc(distance, turn), turn, speed)

"""Agents that the policy does not drive. Each is a labelled baseline or an author's choice, never a stand-in."""

from shred_sim.engine.kernels.access import parallel
from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    Static,
    direction,
    first_agent,
    has,
    model_command,
    set_motion,
    vec2,
    world_of,
)
from shred_sim.engine.kernels.dynamics import move_by_command
from shred_sim.engine.kernels.idm import decide, next_pose
from shred_sim.engine.kernels.launch import kernel
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import RULED, Driver
from shred_sim.engine.state import STANDING_MPS
from shred_sim.scene.model import DT_S


@ti.func
def _jump(agent: Static, p: vec2, heading: float, speed: float) -> None:
    kinematics = agent.kinematics
    turn = heading - kinematics.heading
    kinematics.accel = (speed - kinematics.speed) / DT_S
    kinematics.lateral_accel = speed * ti.atan2(ti.sin(turn), ti.cos(turn)) / DT_S
    kinematics.xy = p
    set_motion(agent, heading, speed)


@ti.func
def _await_vehicle(s: Static, world: Static, agent: Static) -> None:
    triggered, first = agent.parameters.trigger_m == 0.0, first_agent(s, world)
    for place in range(first, ti.select(triggered, first, first + world.grid.present)):
        other = s.agents[s.grid[place].agent]
        near = (other.kinematics.xy - agent.kinematics.xy).norm() < agent.parameters.trigger_m
        moving_vehicle = other.body.type == VEHICLE and other.kinematics.speed > STANDING_MPS
        triggered = triggered or (near and moving_vehicle and place != agent.life.grid_place)
    agent.baseline.triggered = triggered


@ti.func
def _move_by_model(world: Static, agent: Static, command: Static) -> None:
    """A pose's speed is that of the step to it, and negative for a vehicle or cyclist that has gone backwards."""
    if command.has_pose:
        step = command.xy - agent.kinematics.xy
        backs = step.dot(direction(command.heading)) < 0.0 and agent.body.type != PEDESTRIAN
        _jump(agent, command.xy, command.heading, ti.select(backs, -1.0, 1.0) * step.norm() / DT_S)
        if command.has_height:
            agent.kinematics.z = command.z
    else:
        move_by_command(world, agent, command)


@ti.func
def _move(s: Static, world: Static, agent: Static) -> None:
    driver, own = agent.body.driver, agent.kinematics
    if driver == Driver.EXTERNAL:
        move_by_command(world, agent, s.commands[agent.life.row - s.config.first_external_row])
    elif driver == Driver.MODEL:
        _move_by_model(world, agent, model_command(s, agent))
    else:
        speed = ti.select(agent.baseline.triggered, agent.baseline.start_speed, 0.0)
        p, heading = own.xy + DT_S * speed * own.forward, own.heading
        if driver == Driver.LOG:
            slot = s.slots[agent.life.slot]
            step = s.scripts[slot.first_script_step + ti.min(agent.life.age + 1, slot.script_steps - 1)]
            p, heading, speed, own.z = step.xy, step.heading, step.speed, step.z
        elif driver == Driver.IDM:
            p, heading, speed = next_pose(s, agent)
        _jump(agent, p, heading, speed)


@kernel
def drive(s: Static, _: int):
    """Everyone decides from the same instant; then all move."""
    parallel(128)
    for i in range(s.config.agent_count):
        agent = s.agents[i]
        if agent.life.present:
            if agent.body.driver == Driver.IDM:
                decide(s, world_of(s, i), agent)
            elif agent.body.driver == Driver.CONSTANT_VELOCITY and not agent.baseline.triggered:
                _await_vehicle(s, world_of(s, i), agent)
    parallel(128)
    for i in range(s.config.agent_count):
        agent = s.agents[i]
        if agent.life.present and has(1 << agent.body.driver, RULED):
            _move(s, world_of(s, i), agent)

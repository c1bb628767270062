"""Agents that flow in. They arrive as a Poisson process, wait in order, and enter when there is a safe gap."""

from typing import Any

from shred_sim.engine.kernels.access import clear, index_of, parallel, while_compiling
from shred_sim.engine.kernels.common import (
    VEHICLE,
    Flag,
    Static,
    Stream,
    agent_range,
    first_agent,
    mix,
    set_motion,
    to_frame,
    uniform,
    vec2,
)
from shred_sim.engine.kernels.launch import kernel
from shred_sim.engine.kernels.lifecycle import conflicts, draw_parameters, life_key, run_out, set_off, vacate
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import DT_S

TIME_GAP_S = 1.2  # that a newcomer leaves to the one ahead, and is left by the one behind
_SPEEDS_TRIED = 4  # from its own down to that of the traffic ahead
_IN_LINE_M = 2.0
_LOOK_BEYOND_M = 12.0  # the run-out is between bumpers, and this covers the two bodies


@while_compiling
def _queue(s: Any, world: Any, k: Any) -> Any:
    return s.queues[index_of(world) * s.config.entries_per_world + k]


@ti.func
def _until_arrival_s(world: Static, entry: Static, number: int) -> float:
    share = uniform(mix(mix(world.seed, Stream.ARRIVAL), entry.identity), number)
    return -ti.log(1.0 - share) / entry.per_second


@ti.func
def open_queues(s: Static, world: Static) -> None:
    for k in range(world.entry_count):
        queue = _queue(s, world, k)
        clear(queue)
        queue.next_arrival_s = _until_arrival_s(world, s.entries[world.first_entry + k], 0)


@ti.func
def _empty_slot(s: Static, world: Static, entry: Static) -> int:
    """Its number in the world, or -1."""
    found = -1
    for k in range(entry.first_slot, entry.first_slot + entry.slot_count):
        if not s.agents[first_agent(s, world) + k].life.present:
            found = k
            break
    return found


@ti.func
def _entry_speed(s: Static, agent: Static, pose: Static) -> float:
    """What it wants, as far as the place allows; or what its author asks."""
    parameters = agent.parameters
    speed = ti.min(pose.speed, parameters.speed_limit_mps, agent.body.speed_cap)
    if agent.body.type == VEHICLE and agent.body.driver != Driver.CONSTANT_VELOCITY:
        speed = ti.min(speed, parameters.speed_factor * pose.speed)
    return ti.select(s.slots[agent.life.slot].speed_asked, parameters.start_speed_mps, speed)


@ti.func
def _slowest_ahead(s: Static, world: Static, agent: Static) -> float:
    """The least speed in its line, as far as it would need to stop; or its own."""
    own, slowest = agent.kinematics, agent.kinematics.speed
    reach = run_out(own.speed, 0.0, TIME_GAP_S) + _LOOK_BEYOND_M
    first, end = agent_range(s, world)
    for j in range(first, end):
        if s.agents[j].life.present:
            other = s.agents[j].kinematics
            offset = to_frame(other.xy - own.xy, own.forward)
            if 0.0 < offset.x < reach and ti.abs(offset.y) < _IN_LINE_M and ti.abs(other.z - own.z) < LEVEL_M:
                slowest = ti.min(slowest, ti.max(other.speed * other.forward.dot(own.forward), 0.0))
    return slowest


@ti.func
def _finds_gap(s: Static, world: Static, agent: Static, pose: Static) -> Flag:
    """Puts the agent at the entry, as fast as is safe. It slows no further than the traffic ahead makes it."""
    if agent.body.size.x > pose.fit_m:  # a truck that has no way onward comes as a car
        agent.body.size = vec2(agent.parameters.length_m, agent.parameters.width_m)
    agent.kinematics.xy, agent.kinematics.z = pose.xy, pose.z
    set_motion(agent, pose.heading, _entry_speed(s, agent, pose))
    fastest, slowest, found = agent.kinematics.speed, _slowest_ahead(s, world, agent), False
    keeps_speed = agent.body.driver == Driver.CONSTANT_VELOCITY or slowest == fastest
    first, end = agent_range(s, world)
    for k in range(ti.select(keeps_speed, 1, _SPEEDS_TRIED)):
        agent.kinematics.speed = fastest + (slowest - fastest) * k / (_SPEEDS_TRIED - 1)
        found = not conflicts(s, agent, first, end, TIME_GAP_S, False, -1)
        if found:
            break
    return found


@ti.func
def _let_in(s: Static, world: Static, k: int, age: int) -> None:
    """The first who waits at an entry."""
    entry, queue = s.entries[world.first_entry + k], _queue(s, world, k)
    place = _empty_slot(s, world, entry)
    if place < 0:
        queue.out_of_slots = 1
    else:
        agent, number = s.agents[first_agent(s, world) + place], queue.entered + 1
        key = life_key(world.seed, mix(entry.identity, number))
        vacate(s, agent, world.first_slot + place)
        draw_parameters(s, agent, key, key)
        if _finds_gap(s, world, agent, s.poses[entry.pose]):
            agent.life.entry, agent.life.number, agent.life.age = k, number, age
            set_off(s, world, agent)
            queue.entered = number


@kernel
def admit(s: Static, steps: int):
    """Call before `advance`, with the same `steps`. Newcomers appear in it, and move from the step after."""
    parallel(4)
    for w in range(s.config.world_count):
        world = s.worlds[w]
        for k in range(world.entry_count):
            queue = _queue(s, world, k)
            while queue.next_arrival_s < (world.tick + steps) * DT_S:
                queue.arrived += 1
                queue.next_arrival_s += _until_arrival_s(world, s.entries[world.first_entry + k], queue.arrived)
            if queue.arrived > queue.entered:
                _let_in(s, world, k, -steps)
            queue.longest = ti.max(queue.longest, queue.arrived - queue.entered)
            queue.waited_steps += queue.arrived - queue.entered

"""One step of every world, in one launch: move and navigate, sort into the grid, then judge and perceive."""

from typing import Any

from shred_sim.engine.agent_types import STANDSTILL_GAP_M
from shred_sim.engine.kernels.access import clear, on_cpu, parallel
from shred_sim.engine.kernels.collisions import find_collisions
from shred_sim.engine.kernels.common import (
    CYCLIST,
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Static,
    Stream,
    agent_range,
    has,
    this_steps_uniform,
    world_of,
)
from shred_sim.engine.kernels.driveways import beyond_driveway_m, in_driveway
from shred_sim.engine.kernels.dynamics import move_by_action
from shred_sim.engine.kernels.grid import enter_in_grid, find_cell, lay_out, sort_by_cell
from shred_sim.engine.kernels.launch import apart, kernel
from shred_sim.engine.kernels.log_starts import perhaps_pull_out
from shred_sim.engine.kernels.navigation import navigate
from shred_sim.engine.kernels.perception import perceive
from shred_sim.engine.kernels.priority import AT_ITS_LINE_M
from shred_sim.engine.kernels.rewards import reward
from shred_sim.engine.kernels.rules import judge_rules
from shred_sim.engine.kernels.terrain import FIELD_ERROR_M, box_off_road, surface, tile_at
from shred_sim.engine.kernels.traffic import TRAFFIC_STAGES
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver, GoalMode
from shred_sim.engine.state import FAR, OWN, STANDING_MPS
from shred_sim.events import CONTACTS, Event
from shred_sim.scene.model import DT_S

_UNDER_WAY_MPS, _WALKING_MPS = 1.5, 0.5
_QUEUED_SHORT_M = 4.0  # one who stands no further than this before a conflict may be the very one that it meets there


@ti.func
def _keep_for_others(agent: Static) -> None:
    lanes, has_looked = agent.lanes, agent.life.row >= 0 and agent.life.age > 0
    queues = has_looked and ti.abs(lanes.speed_ahead[OWN]) < STANDING_MPS and not lanes.leader_inert
    agent.navigation.last_wait_gap = ti.select(has_looked, agent.junction.wait_gap, FAR)
    agent.navigation.last_queue_gap = ti.select(queues, lanes.gap_ahead[OWN] + _QUEUED_SHORT_M, FAR)


@ti.func
def _note_stalling(agent: Static) -> None:
    """Creeping on does not end a stall, and waiting for a light is none."""
    speed, conduct = ti.abs(agent.kinematics.speed), agent.conduct
    if speed > ti.select(agent.body.type == PEDESTRIAN, _WALKING_MPS, _UNDER_WAY_MPS) or agent.navigation.halts:
        conduct.stalled_s = 0.0
    elif speed < STANDING_MPS:
        conduct.stalled_s += DT_S
    is_free = ti.min(agent.navigation.last_wait_gap, agent.lanes.gap_ahead[OWN] - STANDSTILL_GAP_M) > AT_ITS_LINE_M
    conduct.released_s = ti.select(is_free and conduct.stalled_s > 0.0, conduct.released_s + DT_S, 0.0)


@ti.func
def _act(s: Static, world: Static, agent: Static, steps: int) -> None:
    """One who is about to enter does not move yet. Those driven by a rule or a planner have moved already."""
    life, kinematics = agent.life, agent.kinematics
    if steps:
        life.events = 0
    if life.row >= 0:
        clear(s.output[life.row])
    if life.present:
        life.age += steps
        _keep_for_others(agent)
        moves = steps and life.age > 0
        if moves:
            if agent.body.driver == Driver.POLICY and life.age > life.driven_from:
                move_by_action(s, agent, s.actions[life.row])
            elif agent.body.driver == Driver.STILL:
                kinematics.speed = 0.0
            standing = ti.abs(kinematics.speed) < STANDING_MPS
            kinematics.standing_s = ti.select(standing, kinematics.standing_s + DT_S, 0.0)
            _note_stalling(agent)
            perhaps_pull_out(agent)
        if agent.goal.mode != GoalMode.NONE and (moves or life.age == 0):
            navigate(s, world, agent, world.tick + steps)


@ti.func
def _is_off_road(s: Static, world: Static, agent: Static) -> Flag:
    kinematics, half, off = agent.kinematics, 0.5 * agent.body.size, False
    if agent.body.type == VEHICLE or agent.body.type == CYCLIST:
        if agent.conduct.edge_distance > -half.norm() - FIELD_ERROR_M and not in_driveway(s, agent):
            off = box_off_road(s, world, kinematics.xy, kinematics.z, kinematics.forward, half)
    return off


@ti.func
def _judge(s: Static, world: Static, agent: Static, steps: int) -> None:
    life, conduct, p = agent.life, agent.conduct, agent.kinematics.xy
    moved = steps and life.age > 0
    overlaps, hit_pedestrian, crowding = find_collisions(s, world, agent)
    events = (life.events & ~CONTACTS) | ti.select(overlaps, Event.COLLISION, 0)
    tile = tile_at(s, world, p, agent.kinematics.z)
    conduct.edge_distance, conduct.on_crosswalk = surface(s, tile, p)
    conduct.edge_distance = ti.min(conduct.edge_distance, beyond_driveway_m(s, agent, p))
    if moved:
        events |= judge_rules(s, world, agent, tile) | (life.history & Event.EXIT)
    if not has(events, Event.EXIT):
        events |= ti.select(_is_off_road(s, world, agent), Event.OFF_ROAD, 0)
    begun = events & ~life.contacts
    conduct.last_xy, life.events, life.contacts = p, events, events & CONTACTS
    terminated = False
    if moved:
        life.history |= begun
        goes_on = agent.body.driver == Driver.STILL or (agent.body.type == PEDESTRIAN and s.config.pedestrians_go_on)
        terminated = s.config.crash_ends_episode and has(begun, CONTACTS) and not goes_on
        if terminated or (has(events, Event.EXIT) and s.slots[life.slot].leaves_at_exit and not s.config.training):
            life.present = 0
    if life.row >= 0:
        output = s.output[life.row]
        acts = agent.body.driver == Driver.POLICY or life.row >= s.config.first_external_row
        output.terminated, output.valid, output.first = terminated, life.present and acts, life.age == life.driven_from
        output.uniform_sample = this_steps_uniform(agent, Stream.ACTION)
        if moved:
            output.reward = reward(s, agent, begun, hit_pedestrian, crowding)
            agent.perception.looks_far = agent.perception.detour != 0.0


@ti.func
def _perceive(s: Static, world: Static, agent: Static, _: int) -> None:
    if s.config.perceives and agent.life.row >= 0:
        perceive(s, world, agent)


def _with_traffic_sense(stage: Any) -> Any:
    @ti.func
    def run(s: Static, world: Static, agent: Static, _: int) -> None:
        if s.config.traffic_sense and agent.life.row >= 0:
            stage(s, world, agent)

    return run


# What is done for each agent in the grid, in this order. None of it reads what any of it writes of another agent.
_STAGES = (*map(_with_traffic_sense, TRAFFIC_STAGES), _judge, _perceive)


def _for_a_world(stage: Any, needs_grid: bool = True) -> Any:
    """Its argument is twice the world's number, plus the steps."""

    def run(s: Static, both: int) -> None:
        world = s.worlds[both >> 1]
        first, end = agent_range(s, world)
        for i in range(first, end):
            if not needs_grid or s.agents[i].life.grid_place >= 0:
                stage(s, world, s.agents[i], both & 1)

    return apart(run)


_ACT_IN_WORLD, _STAGES_IN_WORLD = _for_a_world(_act, needs_grid=False), tuple(map(_for_a_world, _STAGES))


@kernel
def advance(s: Static, steps: int):
    """With `steps` 0 no time passes, and only worlds with new agents are touched: those get routes and contacts."""
    if ti.static(on_cpu()):  # a world at a time, while its agents are in the cache
        parallel(4)
        for w in range(s.config.world_count):
            world = s.worlds[w]
            if steps or world.unsettled:
                _ACT_IN_WORLD(s, 2 * w + steps)
                world.tick, world.unsettled = world.tick + steps, 0
                lay_out(s, world)
                first, end = agent_range(s, world)
                for i in range(first, end):
                    find_cell(s, world, s.agents[i])
                sort_by_cell(s, world)
                for i in range(first, end):
                    if s.agents[i].life.grid_place >= 0:
                        enter_in_grid(s, s.agents[i])
                for stage in ti.static(_STAGES_IN_WORLD):  # and a stage at a time, while its code is
                    stage(s, 2 * w + steps)
    else:
        for i in range(s.config.agent_count):
            if steps or world_of(s, i).unsettled:
                _act(s, world_of(s, i), s.agents[i], steps)
        for w in range(s.config.world_count):
            if steps or s.worlds[w].unsettled:
                s.worlds[w].tick += steps
                lay_out(s, s.worlds[w])
        for i in range(s.config.agent_count):
            if steps or world_of(s, i).unsettled:
                find_cell(s, world_of(s, i), s.agents[i])
        for w in range(s.config.world_count):
            if steps or s.worlds[w].unsettled:
                sort_by_cell(s, s.worlds[w])
        for i in range(s.config.agent_count):
            if (steps or world_of(s, i).unsettled) and s.agents[i].life.grid_place >= 0:
                enter_in_grid(s, s.agents[i])
        for i in range(s.config.agent_count):
            if (steps or world_of(s, i).unsettled) and s.agents[i].life.grid_place >= 0:
                for stage in ti.static(_STAGES):
                    stage(s, world_of(s, i), s.agents[i], steps)
        for w in range(s.config.world_count):
            s.worlds[w].unsettled = 0

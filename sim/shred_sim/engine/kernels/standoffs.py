"""Two vehicles that stand in each other's way. One is to back up until the other can get by, and to wait until it has.

The policy observes that and the reward pays for it; nothing moves the agent.
"""

from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Static,
    Stream,
    extent,
    this_steps_uniform,
    to_frame,
)
from shred_sim.engine.kernels.priority import SHORT_M
from shred_sim.engine.kernels.sweep import clear_of_m
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR, MOST_NEIGHBOURS, Manoeuvre
from shred_sim.scene.model import DT_S

_STALLED_S, _NEAR_M = 3.0, 4.0  # both have stood so long, and would touch the other within so far
_LONGEST_S, _TURN_S = 12.0, 25.0  # the shorter one tries first; after the second of these times, they take turns
_ROOM_M, _ROOM_BEHIND_M = 0.4, 0.8
_PRACTICE_PER_S, _PRACTICE_S, _PRACTICE_BACKING_S = 0.04, 5.0, 3.0  # standoffs are too rare to be learned from


@ti.func
def _has_room_behind(s: Static, agent: Static) -> Flag:
    own, has_room = agent.kinematics, True
    for n in range(MOST_NEIGHBOURS):
        if agent.perception.neighbours[n] >= 0:
            other = s.agents[agent.perception.neighbours[n]]
            place = to_frame(other.kinematics.xy - own.xy, own.forward)
            size = 0.5 * agent.body.size + extent(
                0.5 * other.body.size, to_frame(other.kinematics.forward, own.forward)
            )
            if -size.x - _ROOM_BEHIND_M < place.x < -0.5 * agent.body.size.x and ti.abs(place.y) < size.y:
                has_room = has_room and other.life.grid_place < 0
    return has_room


@ti.func
def _is_to_make_room(s: Static, world: Static, agent: Static, other: Static, blocker: Static) -> Flag:
    """For another whose way it blocks, while its own is blocked by that one, or by a third who waits for that one."""
    stalled_s, is_to = ti.min(agent.conduct.stalled_s, other.conduct.stalled_s, blocker.conduct.stalled_s), False
    faces_it = (other.kinematics.xy - agent.kinematics.xy).dot(agent.kinematics.forward) > 0.0
    if stalled_s > _STALLED_S and faces_it and other.body.type == VEHICLE and other.goal.mode != GoalMode.NONE:
        swapped = stalled_s > _TURN_S and int(world.tick * DT_S / _TURN_S) % 2 == 1
        longer_by_m = other.body.size.x - agent.body.size.x
        is_shorter = longer_by_m > 0.0 or (longer_by_m == 0.0 and agent.life.key < other.life.key)
        if blocker.body.type == PEDESTRIAN or is_shorter != swapped:
            is_to = clear_of_m(s, other, agent, 0.0) < _NEAR_M + agent.body.size.x
    return is_to


@ti.func
def _begin(s: Static, world: Static, agent: Static) -> None:
    standoff, junction = agent.standoff, agent.junction
    if junction.clear_m < _NEAR_M and agent.conduct.stalled_s > _STALLED_S:
        for n in range(MOST_NEIGHBOURS):
            row = agent.perception.neighbours[n]
            if row >= 0 and standoff.left_s == 0.0 and s.agents[ti.max(row, 0)].life.grid_place >= 0:
                if _is_to_make_room(s, world, agent, s.agents[row], s.agents[junction.in_the_way]):
                    standoff.other, standoff.its_key, standoff.left_s = row, s.agents[row].life.key, _LONGEST_S
    elif s.config.training and agent.kinematics.standing_s > 1.0:
        if this_steps_uniform(agent, Stream.STANDOFF) < _PRACTICE_PER_S * DT_S:
            standoff.other, standoff.left_s = -1, _PRACTICE_S


@ti.func
def make_room(s: Static, world: Static, agent: Static) -> None:
    standoff, own = agent.standoff, agent.kinematics
    standoff.left_s, standoff.backs_up = ti.max(standoff.left_s - DT_S, 0.0), 0
    if standoff.left_s == 0.0 and agent.route.manoeuvre == Manoeuvre.NONE:
        _begin(s, world, agent)
    if standoff.left_s > 0.0:
        in_its_way = standoff.left_s > _PRACTICE_S - _PRACTICE_BACKING_S
        if standoff.other >= 0:
            other = s.agents[standoff.other]
            is_there = other.life.grid_place >= 0 and other.life.key == standoff.its_key
            is_ahead = is_there and (other.kinematics.xy - own.xy).dot(own.forward) > 0.0
            in_its_way = is_ahead and other.conduct.stalled_s > 0.0
            if in_its_way:
                in_its_way = clear_of_m(s, other, agent, _ROOM_M) < FAR
            standoff.left_s = ti.select(is_ahead, standoff.left_s, 0.0)
        standoff.backs_up = in_its_way and _has_room_behind(s, agent)
        agent.junction.wait_gap, agent.junction.waits_for_somebody = -SHORT_M, 1

"""A step of the actions. `fire` comes before anybody moves, and `move` after the rules have seen where all were."""

import math

from shred_sim.engine.action_tables import Deed, Way
from shred_sim.engine.kernels.access import parallel
from shred_sim.engine.kernels.actions import handing_over
from shred_sim.engine.kernels.actions.driving import follow_way, move_by_script
from shred_sim.engine.kernels.actions.meeting import time_meeting
from shred_sim.engine.kernels.actions.triggers import action_of, count_due, is_on_map
from shred_sim.engine.kernels.actions.ways import first_ahead, lane_behind, way_after
from shred_sim.engine.kernels.common import Flag, Static, world_of
from shred_sim.engine.kernels.launch import kernel
from shred_sim.engine.kernels.routes import open_to
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver
from shred_sim.scenario.actions.motions import DEFAULT_RATE_MPS2
from shred_sim.scene.model import DT_S

_LANE_SOUGHT_NODES = 10  # lanes have no neighbours within a junction, nor just where they part


@ti.func
def _to_next_lane_m(s: Static, world: Static, agent: Static, side: int) -> float:
    """To the left, from centre to centre; 0 if there is no lane on that side."""
    number, between_m = agent.script.cursor + 0, 0.0
    if agent.script.way != Way.LANE:
        number = lane_behind(s, world, agent)
    for _ in range(_LANE_SOUGHT_NODES):
        if number >= 0 and between_m == 0.0:
            beside = s.nodes[number].beside[side]
            if beside >= 0:
                if open_to(agent, s.nodes[beside]):
                    between_m = -from_node(s.nodes[beside], s.nodes[number].xy).y
            number = way_after(s, agent, Way.LANE, number)
    return between_m


@ti.func
def _begin_lane_change(s: Static, world: Static, agent: Static, action: Static) -> Flag:
    script, between_m = agent.script, _to_next_lane_m(s, world, agent, action.side)
    if between_m != 0.0:
        if script.way != Way.LANE:
            script.way = Way.UNDECIDED
            handing_over.choose_way(s, world, agent)
        script.from_offset, script.to_offset, script.changed = script.offset, between_m, 0.0
        by_peak_s = 0.5 * math.pi * ti.abs(between_m - script.offset) / ti.max(action.rate, 1e-3)
        script.change_per_step = DT_S / ti.max(ti.select(action.seconds > 0.0, action.seconds, by_peak_s), DT_S)
        script.crosses, script.side = 1, action.side
    return between_m != 0.0


@ti.func
def _begin_motion(s: Static, world: Static, agent: Static, action: Static) -> Flag:
    script, begun = agent.script, True
    if action.deed == Deed.LANE_CHANGE:
        begun = _begin_lane_change(s, world, agent, action)
    elif action.deed == Deed.PATH:
        first, end = action.first_point, action.first_point + action.point_count
        handing_over.start_path(s, agent, first_ahead(s, agent, first, end), end)
        if action.sets_speed:
            script.pace, script.paced_point = Deed.PATH, first
            script.to_speed, script.rate = ti.max(agent.kinematics.speed, 0.0), DEFAULT_RATE_MPS2
    else:
        script.pace, script.to_speed, script.rate = action.deed, action.speed, action.rate
        if action.seconds > 0.0:
            script.rate = ti.abs(action.speed - agent.kinematics.speed) / action.seconds
        script.meeting, script.committed, script.fastest = script.fired, 0, 0.0
    return begun


@ti.func
def _fire(s: Static, world: Static, agent: Static, action: Static) -> None:
    script, driver = agent.script, agent.body.driver + 0
    script.awaited, script.ended_at = Deed.NONE, agent.life.age
    if action.deed == Deed.GOAL:
        handing_over.change_goal(agent, action)
    elif action.deed == Deed.RANGES:
        handing_over.change_ranges(s, world, agent, action)
    elif action.deed != Deed.CONTROLLER or action.driver != driver or script.hands_over:
        handing_over.take_over(s, agent)
        if action.deed == Deed.CONTROLLER:
            script.hands_over, script.next_driver = action.driver != Driver.SCRIPT, action.driver
        elif _begin_motion(s, world, agent, action):
            script.awaited = action.deed
        else:  # whoever was driving goes on
            script.failed |= 1 << script.fired
            agent.body.driver = driver
    script.fired += 1


@ti.func
def _act(s: Static, world: Static, agent: Static) -> None:
    script, slot = agent.script, s.slots[agent.life.slot]
    if agent.life.age == 0:
        if slot.keeps_goal:
            handing_over.keep_goal(agent, slot.first_target, slot.target_count)
        if agent.body.driver == Driver.SCRIPT:
            handing_over.hold_motion(s, agent)
    for _ in range(script.due):
        _fire(s, world, agent, action_of(s, agent, script.fired))
    script.due = 0
    if agent.body.driver == Driver.SCRIPT:
        if script.way == Way.UNDECIDED:
            handing_over.choose_way(s, world, agent)
        handing_over.match_route(s, agent)


@ti.func
def _has_script(s: Static, agent: Static) -> Flag:
    return agent.life.present and (agent.body.driver == Driver.SCRIPT or s.slots[agent.life.slot].action_count > 0)


@kernel
def fire(s: Static, _: int):
    """All triggers are judged on the same instant, then all fire, and then those who meet somebody are timed."""
    parallel(128)
    for i in range(s.config.agent_count):
        if _has_script(s, s.agents[i]) and is_on_map(s.agents[i]):
            count_due(s, world_of(s, i), s.agents[i])
    parallel(128)
    for i in range(s.config.agent_count):
        if _has_script(s, s.agents[i]):
            _act(s, world_of(s, i), s.agents[i])
    parallel(128)
    for i in range(s.config.agent_count):
        if s.agents[i].life.present and s.agents[i].script.pace == Deed.MEET:
            time_meeting(s, world_of(s, i), s.agents[i])


@kernel
def move(s: Static, _: int):
    parallel(128)
    for i in range(s.config.agent_count):
        agent = s.agents[i]
        agent.script.drove = agent.life.present and agent.body.driver == Driver.SCRIPT
        if agent.script.drove:
            for moved in range(2):
                follow_way(s, agent)
                if not moved:
                    move_by_script(s, world_of(s, i), agent)
            if agent.script.hands_over:
                handing_over.hand_over(agent)

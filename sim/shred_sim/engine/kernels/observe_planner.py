"""Fills the `PlannerView` of each external agent. It changes no state."""

from shred_sim.engine.kernels.access import index_of, parallel
from shred_sim.engine.kernels.common import Static, agent_range, clamp, vec2, world_of
from shred_sim.engine.kernels.grid import empty_ranking, ranked_agent, ranking_of
from shred_sim.engine.kernels.launch import kernel
from shred_sim.engine.kernels.routes import route_point
from shred_sim.engine.kernels.sight import rank_if_seen
from shred_sim.engine.kernels.stop_lines import line_gap
from shred_sim.engine.observations.planner import FIRST_FLOW_ID, NO_LINE_M, OTHERS, ROUTE_POINTS_AHEAD, ROUTE_SPACING_M
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.scene.model import Light


@ti.func
def _unmirrored(world: Static, p: vec2) -> vec2:
    return vec2(p.x, world.side * p.y)


@ti.func
def _source_heading(s: Static, world: Static, agent: Static) -> float:
    return world.side * agent.kinematics.heading + s.slots[agent.life.slot].heading_offset


@ti.func
def _id_of(world: Static, agent: Static) -> int:
    life = agent.life
    of_flow = FIRST_FLOW_ID + (life.number - 1) * world.entry_count + life.entry
    return ti.select(life.number > 0, of_flow, life.slot - world.first_slot)


@ti.func
def _see_others(s: Static, world: Static, agent: Static, view: Static) -> None:
    nearest = empty_ranking(OTHERS)
    first, end = agent_range(s, world)
    for j in range(first, end):
        if s.agents[j].life.present and j != index_of(agent):
            ranking = ranking_of((s.agents[j].kinematics.xy - agent.kinematics.xy).norm_sqr(), j)
            rank_if_seen(s, world, agent, nearest, ranking)
    for n in range(OTHERS):
        p, size, heading, speed, kind, its_id = vec2(0.0, 0.0), vec2(0.0, 0.0), 0.0, 0.0, 0, -1
        if ranked_agent(nearest[n]) >= 0:
            other = s.agents[ranked_agent(nearest[n])]
            p, size, kind = _unmirrored(world, other.kinematics.xy), other.body.size, other.body.type
            heading, speed, its_id = _source_heading(s, world, other), other.kinematics.speed, _id_of(world, other)
        view.others_position[2 * n], view.others_position[2 * n + 1] = p
        view.others_length[n], view.others_width[n] = size
        view.others_heading[n], view.others_speed[n], view.others_type[n] = heading, speed, kind
        view.others_id[n] = its_id


@ti.func
def _see_route(s: Static, world: Static, agent: Static, view: Static) -> None:
    """Without a route, every point and the goal are where the agent is."""
    routed, k = agent.goal.mode != GoalMode.NONE and agent.route.head > 0, agent.navigation.cursor
    for n in range(ROUTE_POINTS_AHEAD):
        p, at_s = agent.kinematics.xy, agent.navigation.at_s + n * ROUTE_SPACING_M
        if routed:
            while k + 1 < agent.route.head and route_point(s, agent, k + 1).at_s < at_s:
                k += 1
            start, end = route_point(s, agent, k), route_point(s, agent, k + 1)
            share = clamp((at_s - start.at_s) / ti.max(end.at_s - start.at_s, 1e-6), 0.0, 1.0)
            p = start.xy + share * (end.xy - start.xy)
        view.route[2 * n], view.route[2 * n + 1] = _unmirrored(world, p)
    goal = ti.select(routed, agent.goal.xy, agent.kinematics.xy)
    view.goal = _unmirrored(world, ti.select(agent.goal.rests, agent.goal.resting_xy, goal))
    light = ti.select(routed, agent.navigation.light, Light.UNKNOWN)
    view.light, view.stop_line_distance = light, ti.select(light != Light.UNKNOWN, line_gap(agent), NO_LINE_M)


@kernel
def observe(s: Static, _: int):
    parallel(128)
    for i in range(s.config.agent_count):
        agent = s.agents[i]
        if s.slots[agent.life.slot].row >= s.config.first_external_row:
            world, slot = world_of(s, i), s.slots[agent.life.slot]
            view = s.planner_views[slot.row + index_of(world) * slot.row_stride - s.config.first_external_row]
            view.present, view.events, view.tick = agent.life.present, agent.life.events, world.tick
            view.id, view.clock, view.z = _id_of(world, agent), world.clock, agent.kinematics.z
            view.position, view.heading = _unmirrored(world, agent.kinematics.xy), _source_heading(s, world, agent)
            view.speed, view.speed_limit = agent.kinematics.speed, agent.navigation.desired_speed
            view.length, view.breadth = agent.body.size
            if agent.navigation.node >= 0:
                view.speed_limit = s.nodes[agent.navigation.node].limit_mps
            _see_route(s, world, agent, view)
            _see_others(s, world, agent, view)

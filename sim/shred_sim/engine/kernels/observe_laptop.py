"""Measures what the features of `observations.laptop` are made from, and writes them. It changes no state."""

from shred_sim.engine.kernels.access import measured, write_features
from shred_sim.engine.kernels.common import Flag, Static, box_gap, clamp, extent, from_frame, has, to_frame, vec2
from shred_sim.engine.kernels.driveways import own_distance_at
from shred_sim.engine.kernels.dynamics import reverse_mps
from shred_sim.engine.kernels.perception import HORIZON_S, closest_approach_s, legs_of, on_path, path_ahead
from shred_sim.engine.kernels.priority import intrudes, meeting
from shred_sim.engine.kernels.routes import lane_changes_saved
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.search import finds, on_level, search
from shred_sim.engine.kernels.stop_lines import halt_gap, line_gap
from shred_sim.engine.observations.laptop import EDGE_PROBES, OUTLINE
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR, Manoeuvre
from shred_sim.events import Event
from shred_sim.scene.edges import LEVEL_M

_PROBES, _OUTLINE_POINTS = len(EDGE_PROBES), len(OUTLINE)
_CLEARANCE_M = 4.0
_PROBE_STEP_M, _PROBE_STEP_S, _PROBE_ASIDE_M = 1.5, 0.5, 2.5
_MOST_CURVATURE = 0.15
_PAST_EXIT_M = 2.0
_UNMAPPED_PROBE_M, _UNMAPPED_CENTRE_M = -1.5, -2.5  # past an exit the road reads as going on
_IN_LINE_M = 0.3  # whoever is no further to the side can be the leader
_STOP_SHORT_M, _LEAST_BRAKING_ROOM_M = 1.0, 0.2
_DRIFT_S = 1.5


@ti.func
def _edge_probes(s: Static, world: Static, agent: Static):
    """Beyond the road edge: at the front corners, at two places along the present arc, and well to each side."""
    own, half = agent.kinematics, 0.5 * agent.body.size
    curvature = clamp(own.lateral_accel / ti.max(own.speed * own.speed, 1.0), -_MOST_CURVATURE, _MOST_CURVATURE)
    probes = ti.Vector([_UNMAPPED_PROBE_M] * _PROBES)
    for n in range(_PROBES):
        side, stage = 1.0 - 2.0 * (n & 1), n >> 1
        is_aside = stage == _PROBES // 2 - 1
        reach = ti.select(is_aside, 0.0, stage * (_PROBE_STEP_M + _PROBE_STEP_S * own.speed))
        bend = 0.5 * curvature * reach * (reach + 2.0 * half.x)
        local = vec2(half.x + reach, side * (half.y + ti.select(is_aside, _PROBE_ASIDE_M, 0.0)) + bend)
        before_exit = agent.navigation.at_s + local.x < agent.route.exit_s + _PAST_EXIT_M
        if before_exit and not has(agent.life.events, Event.EXIT):
            probes[n] = own_distance_at(s, world, agent, own.xy + from_frame(local, own.forward))
    return probes


@ti.func
def _clearances(s: Static, world: Static, agent: Static, wanted: Flag):
    """From points of its outline to the nearest other box, and how far its rear corners are beyond the road edge."""
    own, half = agent.kinematics, 0.5 * agent.body.size
    clearances, rear_edges = ti.Vector([FAR] * _OUTLINE_POINTS), vec2(0.0)
    if wanted:
        near = search(s, world, agent, own.xy, half.x + _CLEARANCE_M + world.grid.largest_radius)
        while finds(s, near, on_level, own.z, LEVEL_M):
            other = s.agents[s.grid[near.place].agent]
            its = other.kinematics
            centre, turn = to_frame(own.xy - its.xy, its.forward), to_frame(own.forward, its.forward)
            for k, spot in ti.static(enumerate(OUTLINE)):
                beyond = ti.abs(centre + from_frame(half * vec2(spot[0], spot[1]), turn)) - 0.5 * other.body.size
                clearances[k] = ti.min(clearances[k], ti.max(beyond, 0.0).norm())
        for side in range(2):
            corner = own.xy + from_frame(half * vec2(-1.0, 1.0 - 2.0 * side), own.forward)
            rear_edges[side] = own_distance_at(s, world, agent, corner)
    return clearances, rear_edges


@ti.func
def _lanes_beside(s: Static, world: Static, agent: Static):
    """To the left and right: the longest vehicle that has a way onward, and lane changes saved to an authored goal."""
    fit, saved, number, target = vec2(FAR), vec2(0.0), agent.navigation.node, agent.goal.target
    if number >= 0:
        for side in ti.static(range(2)):
            beside = s.nodes[number].beside[side]
            if beside >= 0:
                fit[side] = s.nodes[beside].fit_m
                if target >= 0:
                    saved[side] = lane_changes_saved(s, world, target, number, beside)
    return fit, saved


@ti.func
def _see_others(s: Static, agent: Static, path: Static, block: Static, first: int):
    """Returns what is measured of the leader, the nearest of them who is in line; its gap is FAR if there is none."""
    p, forward, speed, half = (
        agent.kinematics.xy,
        agent.kinematics.forward,
        agent.kinematics.speed,
        0.5 * agent.body.size,
    )
    own_left = ti.select(agent.goal.mode == GoalMode.NONE, 0.0, agent.navigation.offset)
    legs = legs_of(path)
    leader_gap, leader_closing, leader_braking, leader_inert, leader_overlap = FAR, 0.0, 0.0, 0, 0.0
    for n in range(block.items):
        if agent.perception.neighbours[n] < 0:
            for k in ti.static(range(block.numbers)):
                s.observations[first + n * block.numbers + k] = 0.0
        else:
            other = s.agents[agent.perception.neighbours[n]]
            inert = s.grid[other.life.grid_place].inert
            other_half, other_speed = 0.5 * other.body.size, other.kinematics.speed
            offset, turn = to_frame(other.kinematics.xy - p, forward), to_frame(other.kinematics.forward, forward)
            closing = other_speed * turn - vec2(speed, 0.0)
            approach_s = closest_approach_s(offset, closing, HORIZON_S + 1.0)
            along, left, tangent = on_path(legs, offset)
            course = to_frame(turn, tangent)
            size, on_route = extent(other_half, course) + half, other_speed * course
            ahead, aside = ti.abs(along) - size.x, ti.abs(left - own_left) - size.y
            excess = ti.max(speed * speed - ti.max(on_route.x, 0.0) ** 2, 0.0)
            braking = excess / (2.0 * ti.max(ahead - _STOP_SHORT_M, _LEAST_BRAKING_ROOM_M))
            conflict, gives_way, conflict_gap, its_conflict_gap, spare_s = meeting(s, agent, other)
            seen = measured(
                other=other,
                meets=conflict >= 0,
                gives_way=gives_way,
                conflict_gap=conflict_gap,
                its_conflict_gap=its_conflict_gap,
                spare_s=spare_s,
                inert=inert,
                route_unknown=not inert and (other.goal.mode == GoalMode.NONE or other.route.hidden != 0),
                offset=offset,
                distance=offset.norm(),
                turn=turn,
                closing=closing,
                gap=box_gap(offset, turn, half, other_half),
                approach_s=approach_s,
                closest_gap=box_gap(offset + approach_s * closing, turn, half, other_half),
                along=along,
                left=left,
                aside=aside,
                aside_soon=ti.abs(left + _DRIFT_S * on_route.y - own_left) - size.y,
                course=course,
                braking=braking,
            )
            write_features(s.observations, first + n * block.numbers, block.features, seen)
            beside_its_bay = inert and agent.route.manoeuvre == Manoeuvre.PARKING
            if along > 0.0 and aside < _IN_LINE_M and ahead < leader_gap and not beside_its_bay:
                leader_gap, leader_closing, leader_braking = ahead, speed - on_route.x, braking
                leader_inert, leader_overlap = inert, aside - _IN_LINE_M
    return leader_gap, leader_closing, leader_braking, leader_inert, leader_overlap


@ti.func
def observe_agent(s: Static, world: Static, agent: Static, layout: Static) -> None:
    first, path = agent.life.row * layout.width, path_ahead(s, agent)
    gap, closing, braking, inert, overlap = _see_others(s, agent, path, layout.others, first + layout.others.offset)
    routed, goal = agent.goal.mode != GoalMode.NONE, agent.goal.xy - agent.kinematics.xy
    manoeuvring = routed and agent.route.manoeuvre != Manoeuvre.NONE
    close_quarters = manoeuvring or agent.perception.blocked or agent.kinematics.speed < 0.0 or agent.standoff.backs_up
    clearances, rear_edges = _clearances(s, world, agent, close_quarters and s.config.manoeuvres)
    fit_beside, saved_beside = _lanes_beside(s, world, agent)
    seen = measured(
        agent=agent,
        occlusion=world.occlusion,
        traffic_sense=s.config.traffic_sense != 0,
        intrudes=intrudes(agent),
        reverse_mps=reverse_mps(s, agent),
        close_quarters=close_quarters,
        clearances=clearances,
        rear_edges=rear_edges,
        lane_offset=from_node(s.nodes[ti.max(agent.navigation.node, 0)], agent.kinematics.xy).y,
        fit_beside=fit_beside,
        saved_beside=saved_beside,
        routed=routed,
        goal=to_frame(goal, agent.kinematics.forward),
        goal_distance=goal.norm(),
        line_gap=line_gap(agent),
        halt_gap=ti.max(halt_gap(agent), 0.0),
        path=path,
        edge_probes=_edge_probes(s, world, agent),
        edge_distance=ti.select(has(agent.life.events, Event.EXIT), _UNMAPPED_CENTRE_M, agent.conduct.edge_distance),
        in_lane=routed and agent.navigation.node >= 0,
        node=s.nodes[ti.max(agent.navigation.node, 0)],
        has_leader=gap < FAR,
        leader_gap=gap,
        leader_closing=closing,
        leader_braking=braking,
        leader_inert=inert,
        leader_overlap=overlap,
    )
    write_features(s.observations, first, layout.ego.features, seen)

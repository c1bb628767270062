"""Which other agents matter most to an agent, and whether obstacles block its route."""

from shred_sim.engine.kernels.access import assign_if
from shred_sim.engine.kernels.common import PEDESTRIAN, Static, clamp, extent, flag, to_frame, vec2
from shred_sim.engine.kernels.grid import empty_ranking, rank, ranked_agent, ranking_of
from shred_sim.engine.kernels.routes import between_points
from shred_sim.engine.kernels.search import finds, on_level, search
from shred_sim.engine.kernels.sight import rank_if_seen
from shred_sim.engine.map_tables import LEFT, NODE_SPACING_M, RIGHT
from shred_sim.engine.observations.laptop import PATH_POINTS
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR, MOST_NEIGHBOURS, Manoeuvre
from shred_sim.scene.edges import LEVEL_M

LEGS, _FROM_HERE = len(PATH_POINTS), (0.0, *PATH_POINTS)
HORIZON_S = 3.0
SEEN_GRADE = 0.1  # the further off somebody is, the more they may differ in height
_REACH_M, _BLOCKED_REACH_M, _WALKER_REACH_M, _REACH_S = 32.0, 65.0, 40.0, 2.5
_FORWARD_SHARE = 0.4  # of the reach, by which the circle that is searched lies ahead
_INTENDED_MPS = 3.0  # someone standing means to go
# An agent's score is how near it will come, plus these for each metre. The lowest matter most.
_PER_M_AWAY, _PER_M_BEHIND, _PER_M_OF_RADIUS = 0.3, 0.5, -0.5
_KEEP_POSITIVE = 16.0

OBSTACLES, LISTED_OBSTACLES = 6, 2  # how many are summed up, and how many may also take a neighbour's place
_SIGHT_M, _SIGHT_LENGTHS, _SIGHT_S = 8.0, 2.0, 2.0
_MARGIN_M, _MARGIN_PER_HALF_WIDTH = 0.25, 0.25
_HEADING_FOR_M = 3.0  # ahead, where it is asked whether the agent is still in line with an obstacle
_CHAINED = 3  # one obstacle may stand in the way round another
_EFFORT_PER_M_OFF_ROAD, _MOST_EFFORT = 100.0, 50.0
_NO_WAY_ROUND_M = 1e-3  # a detour that says "blocked" and asks for no move
_ENDLESS_M = 100.0


@ti.func
def closest_approach_s(offset: vec2, closing: vec2, horizon_s: float) -> float:
    return clamp(-offset.dot(closing) / (closing.norm_sqr() + 0.01), 0.0, horizon_s)


@ti.func
def path_ahead(s: Static, agent: Static):
    """The agent's own place on its route and the points ahead, in its frame. Without a route: straight ahead."""
    path = ti.Matrix.zero(ti.f32, LEGS + 1, 2)
    for n, points in ti.static(enumerate(_FROM_HERE)):
        local = vec2(NODE_SPACING_M * points, 0.0)
        if agent.goal.mode != GoalMode.NONE:
            place = agent.navigation.cursor + agent.navigation.fraction + points
            local = to_frame(between_points(s, agent, place) - agent.kinematics.xy, agent.kinematics.forward)
        path[n, 0], path[n, 1] = local
    return path


@ti.func
def legs_of(path: Static):
    """Each leg's start, direction and length."""
    legs = ti.Matrix.zero(ti.f32, LEGS, 5)
    for n in ti.static(range(LEGS)):
        leg = vec2(path[n + 1, 0] - path[n, 0] + 1e-3, path[n + 1, 1] - path[n, 1])  # never of no length
        length = leg.norm() + 1e-6
        legs[n, :] = ti.Vector([path[n, 0], path[n, 1], leg.x / length, leg.y / length, length])
    return legs


@ti.func
def on_path(legs: Static, offset: vec2):
    """A point's distance along the path and to its left, and the path's direction there."""
    nearest, along, left, tangent, start_s = 1e12, 0.0, 0.0, vec2(1.0, 0.0), 0.0
    for n in ti.static(range(LEGS)):
        start, forward, length = vec2(legs[n, 0], legs[n, 1]), vec2(legs[n, 2], legs[n, 3]), legs[n, 4]
        local = to_frame(offset - start, forward)
        beyond = local.x - clamp(local.x, -_ENDLESS_M if n == 0 else 0.0, _ENDLESS_M if n == LEGS - 1 else length)
        miss = beyond * beyond + local.y * local.y
        assign_if(miss < nearest, (nearest, miss), (along, start_s + local.x), (left, local.y), (tangent, forward))
        start_s += length
    return along, ti.select(left < 0.0, -1.0, 1.0) * ti.sqrt(nearest), tangent


@ti.func
def _most_relevant(s: Static, world: Static, agent: Static):
    """Agents and obstacles, each ranked by how near they are now and how near they will come."""
    p, z, forward = agent.kinematics.xy, agent.kinematics.z, agent.kinematics.forward
    speed = ti.abs(agent.kinematics.speed)
    reach = ti.max(ti.select(agent.perception.looks_far, _BLOCKED_REACH_M, _REACH_M), _REACH_S * speed)
    centre = p + _FORWARD_SHARE * reach * forward
    if agent.body.type == PEDESTRIAN:
        reach, centre = _WALKER_REACH_M, p
    setting_off = ti.max(ti.min(agent.navigation.desired_speed, _INTENDED_MPS) - speed, 0.0)
    intent = (agent.kinematics.speed + setting_off) * forward
    walks_round_queues = int(agent.body.type == PEDESTRIAN and s.config.traffic_sense != 0)
    agents, obstacles = empty_ranking(MOST_NEIGHBOURS), empty_ranking(OBSTACLES)
    near = search(s, world, agent, centre, reach)
    while finds(s, near):
        entry = s.grid[near.place]
        offset, closing = entry.xy - p, entry.velocity - intent
        ahead = offset.dot(forward)
        miss = (offset + closest_approach_s(offset, closing, HORIZON_S) * closing).norm()
        score = miss + _PER_M_AWAY * offset.norm() + _PER_M_BEHIND * ti.max(-ahead, 0.0)
        ranking = ranking_of(score + _PER_M_OF_RADIUS * entry.radius + _KEEP_POSITIVE, entry.agent)
        if on_level(entry, z, LEVEL_M + SEEN_GRADE * ti.abs(ahead)):
            if entry.inert | (walks_round_queues & entry.stands_in_road):
                rank_if_seen(s, world, agent, obstacles, ranking)
            else:
                rank_if_seen(s, world, agent, agents, ranking)
    for n in ti.static(range(LISTED_OBSTACLES)):
        rank(agents, obstacles[n])
    return agents, obstacles


@ti.func
def _spans(s: Static, agent: Static, obstacles: Static, margin: float):
    """For each obstacle in sight, the offsets from the route that it closes to the agent's centre, right and left,
    and the distances along the route at which it begins and ends.
    """
    p, forward, half = agent.kinematics.xy, agent.kinematics.forward, 0.5 * agent.body.size
    sight_m = _SIGHT_M + _SIGHT_LENGTHS * agent.body.size.x + _SIGHT_S * agent.kinematics.speed
    path = path_ahead(s, agent)
    legs, spans = legs_of(path), ti.Matrix.zero(ti.f32, OBSTACLES, 4)
    for n in range(OBSTACLES):
        if ranked_agent(obstacles[n]) >= 0:
            other = s.agents[ranked_agent(obstacles[n])]
            along, left, tangent = on_path(legs, to_frame(other.kinematics.xy - p, forward))
            course = to_frame(to_frame(other.kinematics.forward, forward), tangent)
            size = extent(0.5 * other.body.size, course) + half
            if -size.x < along < sight_m + size.x:
                spans[n, 0], spans[n, 1] = left - size.y - margin, left + size.y + margin
                spans[n, 2], spans[n, 3] = along - size.x, along + size.x
    return spans


@ti.func
def _choose_detour(s: Static, agent: Static, left: float, right: float) -> None:
    """The reward pays for taking the easier way round. Nothing steers the agent there."""
    room, oncoming, own = vec2(1.0, 1.0), 0.0, agent.navigation.offset
    if agent.navigation.node >= 0 and agent.body.type != PEDESTRIAN:
        node = s.nodes[agent.navigation.node]
        room = vec2(node.clear_m[LEFT] - left, node.clear_m[RIGHT] + right) - 0.5 * agent.body.size.y
        oncoming = flag(node.beside[LEFT] < 0 and left > 1.0)
    effort = vec2(ti.abs(left - own) + oncoming, ti.abs(right - own)) + _EFFORT_PER_M_OFF_ROAD * ti.max(-room, 0.0)
    easier = ti.select(effort.x < effort.y, left, right)
    agent.perception.way_round, agent.perception.room = vec2(left, right), room
    agent.perception.detour = ti.select(effort.min() > _MOST_EFFORT, _NO_WAY_ROUND_M, easier)


@ti.func
def _find_blockage(s: Static, agent: Static, obstacles: Static) -> None:
    margin = _MARGIN_M + _MARGIN_PER_HALF_WIDTH * 0.5 * agent.body.size.y
    heading_for = agent.navigation.offset + _HEADING_FOR_M * agent.navigation.alignment.y
    spans = _spans(s, agent, obstacles, margin)
    right, left, first_gap, far_end, gap_in_line = 0.0, 0.0, FAR, 0.0, FAR
    for _ in range(_CHAINED):
        for n in range(OBSTACLES):
            its_right, its_left, begins, ends = spans[n, 0], spans[n, 1], spans[n, 2], spans[n, 3]
            if its_right < left and its_left > right:
                right, left = ti.min(right, its_right), ti.max(left, its_left)
                first_gap, far_end = ti.min(first_gap, begins), ti.max(far_end, ends)
                if its_right + margin < heading_for < its_left - margin:
                    gap_in_line = ti.min(gap_in_line, begins)
    if first_gap < FAR:
        perception = agent.perception
        perception.blocked, perception.gap_in_line = 1, gap_in_line
        perception.first_gap, perception.far_end = first_gap, far_end
        _choose_detour(s, agent, left, right)


@ti.func
def perceive(s: Static, world: Static, agent: Static) -> None:
    agents, obstacles = _most_relevant(s, world, agent)
    for n in ti.static(range(MOST_NEIGHBOURS)):
        agent.perception.neighbours[n] = ranked_agent(agents[n])
    agent.perception.blocked, agent.perception.detour = 0, 0.0
    on_its_way = agent.goal.mode != GoalMode.NONE and agent.route.manoeuvre != Manoeuvre.PARKING
    if ranked_agent(obstacles[0]) >= 0 and on_its_way:
        _find_blockage(s, agent, obstacles)

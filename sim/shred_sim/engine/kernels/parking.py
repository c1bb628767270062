"""Parking: choosing a bay, and when it is reached or given up. Nothing here steers."""

from shred_sim.engine.kernels.access import index_of
from shred_sim.engine.kernels.common import Flag, Static, Stream, first_agent, has, mix, to_frame, uniform, vec2
from shred_sim.engine.kernels.routes import route_point
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.way_in import arc_miss_m, lay_way_in
from shred_sim.engine.map_tables import LEFT, NODE_SPACING_M, PARALLEL_COS, RIGHT, NodeFlag
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import Manoeuvre, Replan
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import DT_S

PARKING_FROM_M, _NEXT_TO_M = 22.0, 8.0  # before the bay, along the route
PARKED_ALONG_M, PARKED_ASIDE_M, PARKED_COS, PARKED_MPS = 0.6, 0.45, 0.985, 0.8
GIVE_UP_S = 40.0  # on a bay that it chose itself
_TAKEN_M, _NEXT_DOOR_M = 1.7, 3.4  # from a bay's axis to a car in it, and to one in the next bay
_IN_ROW_M, _LEAST_CAR_RADIUS_M, _TAKEN = 1.2, 1.0, -100
_COMPANY_APPEAL, _RUN_IN_POINTS = 0.5, 5
_LOOK_EVERY = 10  # steps


@ti.func
def wants_pose(agent: Static) -> Flag:
    return agent.goal.forward.norm_sqr() > 0.0


@ti.func
def is_parked(agent: Static) -> Flag:
    goal, own = agent.goal, agent.kinematics
    place, turn = to_frame(own.xy - goal.xy, goal.forward), to_frame(own.forward, goal.forward)
    in_place = ti.abs(place.x) < PARKED_ALONG_M and ti.abs(place.y) < PARKED_ASIDE_M
    return in_place and turn.x > PARKED_COS and ti.abs(own.speed) < PARKED_MPS


@ti.func
def _cars_beside(s: Static, world: Static, agent: Static, bay: vec2, forward: vec2) -> int:
    """How many stand in the bays next to one, as of the last step; negative if it is taken."""
    count, first = 0, first_agent(s, world)
    for place in range(first, first + world.grid.present):
        entry = s.grid[place]
        local = ti.abs(to_frame(entry.xy - bay, forward))
        is_car = entry.radius > _LEAST_CAR_RADIUS_M and ti.abs(entry.z - agent.kinematics.z) < LEVEL_M
        if entry.agent != index_of(agent) and is_car and local.x < entry.radius + _IN_ROW_M:
            count += ti.select(local.y < _TAKEN_M, _TAKEN, int(local.y < _NEXT_DOOR_M and entry.inert))
    return count


@ti.func
def _has_run_in(s: Static, world: Static, agent: Static, k: int) -> Flag:
    """A bay along the kerb, by the route's k-th point, is driven into forwards. So the kerb behind must be free."""
    node, before = s.nodes[route_point(s, agent, k).node], route_point(s, agent, k - _RUN_IN_POINTS).node
    free = before >= 0
    if free:
        aside_m = from_node(node, node.bay_xy).y
        free = s.nodes[before].clear_m[ti.select(aside_m > 0.0, LEFT, RIGHT)] > ti.abs(aside_m)
        behind = node.bay_xy - _RUN_IN_POINTS * NODE_SPACING_M * node.bay_forward
        free = free and _cars_beside(s, world, agent, 0.5 * (behind + node.bay_xy), node.bay_forward) >= 0
        free = free and _cars_beside(s, world, agent, behind, node.bay_forward) >= 0
    return free


@ti.func
def choose_bay(s: Static, world: Static, agent: Static, key: int) -> None:
    """Make a free bay along the route its goal, if there is one. People park near others."""
    goal, best = agent.goal, 0.0
    for k in range(agent.navigation.cursor + 1, agent.route.head):
        point = route_point(s, agent, k)
        if has(point.flags, NodeFlag.BAY) and agent.navigation.at_s + PARKING_FROM_M < point.at_s < agent.route.end_s:
            node = s.nodes[point.node]
            company = _cars_beside(s, world, agent, node.bay_xy, node.bay_forward)
            if node.bay_forward.dot(node.forward) > PARALLEL_COS:
                company = ti.select(_has_run_in(s, world, agent, k), company, _TAKEN)
            appeal = uniform(mix(key, Stream.BAY), k) + _COMPANY_APPEAL * company
            if appeal > best:
                best, goal.xy, goal.forward, goal.at_s = appeal, node.bay_xy, node.bay_forward, point.at_s
    if wants_pose(agent):
        agent.route.end_s = goal.at_s


@ti.func
def begin_parking(s: Static, agent: Static) -> None:
    """One who has yet to join the lane does so first, unless the pose is too near for that."""
    route, near_m = agent.route, ti.select(agent.route.manoeuvre == Manoeuvre.JOINING, _NEXT_TO_M, PARKING_FROM_M)
    if wants_pose(agent) and route.manoeuvre != Manoeuvre.PARKING and agent.goal.at_s - agent.navigation.at_s < near_m:
        route.manoeuvre = Manoeuvre.PARKING
        lay_way_in(s, agent)


@ti.func
def follow_parking(s: Static, world: Static, agent: Static) -> None:
    goal = agent.goal
    goal.trying_s, agent.navigation.arc_miss_m = goal.trying_s + DT_S, arc_miss_m(s, agent)
    if goal.target < 0 and agent.life.age % _LOOK_EVERY == 0:
        if goal.trying_s > GIVE_UP_S or _cars_beside(s, world, agent, goal.xy, goal.forward) < 0:
            agent.route.replan = Replan.NEW

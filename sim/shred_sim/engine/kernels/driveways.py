"""The last part of a route that turns off into a driveway: a quarter circle to the kerb side, and straight on."""

from shred_sim.engine.kernels.common import VEHICLE, Flag, Static, agent_range, from_frame, manoeuvres, vec2
from shred_sim.engine.kernels.routes import route_point, set_route_point
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.terrain import distance_at
from shred_sim.engine.map_tables import DRIVEWAY_RADIUS_M, NODE_SPACING_M
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR, STANDING_MPS, Growth
from shred_sim.scene.edges import LEVEL_M

_TURNING_MPS, _BRAKING_MPS2 = 3.0, 1.5
_LONGEST_M, _ROOM_M = 6.0, 2.2  # of a vehicle that fits, and from the driveway's axis to anybody who stands in its way
_HALF_WIDTH_M = 2.8  # of the way in
_IN_LANE_M = 1.0  # a route that is further left is still changing lane
_ARC_M = 0.5 * ti.math.pi * DRIVEWAY_RADIUS_M


@ti.func
def _is_taken(s: Static, world: Static, node: Static) -> Flag:
    """By a vehicle that stands in it, or before its mouth.

    The others are moving in this same phase, so they are taken from the grid. Those who are not in it yet do not move.
    """
    taken = False
    first, end = agent_range(s, world)
    for j in range(first, end):
        other = s.agents[j]
        if other.life.present and other.body.type == VEHICLE:
            xy, z, speed = vec2(0.0), 0.0, 0.0
            if other.life.grid_place >= 0:
                entry = s.grid[other.life.grid_place]
                xy, z, speed = entry.xy, entry.z, entry.velocity.norm()
            else:
                xy, z, speed = other.kinematics.xy, other.kinematics.z, ti.abs(other.kinematics.speed)
            local, reach = from_node(node, xy), 0.5 * other.body.size.x
            in_line = ti.abs(local.x - DRIVEWAY_RADIUS_M) < _ROOM_M and 1.0 < -local.y < node.driveway_m + reach
            taken = taken or (in_line and speed < STANDING_MPS and ti.abs(z - node.z) < LEVEL_M)
    return taken


@ti.func
def turns_off(s: Static, world: Static, agent: Static, node: Static, at_s: float, draw: float) -> Flag:
    """Whether its route leaves the lane at a node. Training has no driveways to turn into."""
    turns = False
    if node.driveway_m > 0.0 and draw < agent.parameters.driveway_chance and not s.config.training:
        free = agent.goal.mode == GoalMode.MAP and agent.route.head_target < 0 and agent.route.end_s == FAR
        ahead_m = at_s - agent.navigation.at_s
        can_slow = agent.kinematics.speed**2 - _TURNING_MPS**2 < 2 * _BRAKING_MPS2 * ahead_m
        fits = agent.body.size.x < _LONGEST_M and agent.route.shift < _IN_LANE_M
        if free and can_slow and fits and manoeuvres(s, agent):
            turns = not _is_taken(s, world, node)
    return turns


@ti.func
def extend_into_driveway(s: Static, agent: Static) -> None:
    """At its end the agent leaves the map, or comes to rest if it is one of those who never leave."""
    route = agent.route
    node, at_s = s.nodes[route.head_node], route_point(s, agent, route.head).at_s + NODE_SPACING_M
    run_m = at_s - route.turn_off_s
    angle = ti.min(run_m, _ARC_M) / DRIVEWAY_RADIUS_M
    local = DRIVEWAY_RADIUS_M * vec2(ti.sin(angle), ti.cos(angle) - 1.0) - vec2(0.0, ti.max(run_m - _ARC_M, 0.0))
    route.head += 1
    point = route_point(s, agent, route.head)
    set_route_point(point, node.xy + from_frame(local, node.forward), node.z, at_s, -1)
    point.bend_mps, point.limit_mps = _TURNING_MPS, _TURNING_MPS
    beyond_m = -local.y - node.driveway_m
    if beyond_m > 0.0:
        route.growth, last_s = Growth.ENDED, at_s - beyond_m - 0.5 * agent.body.size.x
        if s.slots[agent.life.slot].leaves_at_exit:
            route.exit_s = last_s
        else:
            route.end_s = last_s


@ti.func
def beyond_driveway_m(s: Static, agent: Static, p: vec2) -> float:
    """From the side of the way into the driveway that its route takes, which is road for it. Negative inside."""
    beyond_m = FAR
    if agent.route.turn_off_s > 0.0:
        local = from_node(s.nodes[agent.route.head_node], p) + vec2(0.0, DRIVEWAY_RADIUS_M)  # from the arc's centre
        if local.x > 0.0:
            beyond_m = ti.abs(vec2(local.x, ti.max(local.y, 0.0)).norm() - DRIVEWAY_RADIUS_M) - _HALF_WIDTH_M
    return beyond_m


@ti.func
def in_driveway(s: Static, agent: Static) -> Flag:
    """Its front crosses the kerb before its centre has begun the turn."""
    own, half = agent.kinematics, 0.5 * agent.body.size
    front = own.xy + half.x * own.forward
    return ti.min(beyond_driveway_m(s, agent, own.xy), beyond_driveway_m(s, agent, front)) < -half.y


@ti.func
def own_distance_at(s: Static, world: Static, agent: Static, p: vec2) -> float:
    """Metres beyond the edge of where this agent may drive."""
    return ti.min(distance_at(s, world, p, agent.kinematics.z), beyond_driveway_m(s, agent, p))

"""The end of a route that leads to a pose, such as a parking bay: swinging out, an arc, and straight in."""

from shred_sim.engine.agent_types import WHEELBASE_SHARE
from shred_sim.engine.kernels.common import Static, clamp, direction, from_frame, leftward, to_frame, vec2
from shred_sim.engine.kernels.perception import path_ahead
from shred_sim.engine.kernels.routes import route_point, set_route_point
from shred_sim.engine.map_tables import LEFT, NODE_SPACING_M, RIGHT
from shred_sim.engine.observations.laptop import PATH_POINTS
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR, Growth

PARKING_MPS = 1.5
PURSUIT_M = NODE_SPACING_M * PATH_POINTS[0]
RADIUS_PER_LENGTH = 1.12  # a little wider than full lock
STRAIGHT_IN_PER_LENGTH = 0.5  # at least, so that the front does not sweep the next bay
_NOSE_IN_SIN = 0.35  # a pose at less of an angle to the lane is reached by moving over alone
_LEAST_SWING_M, _SWING_PER_M = 4.0, 2.5  # along the lane, and more for each metre across it
_POINTS_BEYOND = 2
_KERB_GAP_M = 0.3


@ti.func
def _swing_out(s: Static, agent: Static, until_s: float, left: vec2, aside_m: float) -> int:
    """Move the route's points aside, more and more. Returns the first that is not well before `until_s`."""
    swing_m = ti.min(_LEAST_SWING_M + _SWING_PER_M * ti.abs(aside_m), until_s - agent.navigation.at_s)
    k = agent.navigation.cursor
    while k < agent.route.head and route_point(s, agent, k).at_s < until_s - 0.5 * NODE_SPACING_M:
        point = route_point(s, agent, k)
        shift = aside_m * ti.math.smoothstep(until_s - ti.max(swing_m, 1.0), until_s, point.at_s)
        if point.node >= 0:
            clear_m = s.nodes[point.node].clear_m[ti.select(aside_m > 0.0, LEFT, RIGHT)]
            most = ti.max(clear_m - 0.5 * agent.body.size.y - _KERB_GAP_M, 0.0)
            shift = clamp(shift, -most, most)
        point.xy += shift * left
        k += 1
    return k


@ti.func
def _before_pose(agent: Static, metres: float, straight_m: float, radius_m: float, turn_rad: float) -> vec2:
    """The place on the way in, so many metres before its end."""
    angle = ti.min(ti.max(metres - straight_m, 0.0) / radius_m, ti.abs(turn_rad))
    back, side = direction(angle), ti.select(turn_rad > 0.0, 1.0, -1.0)
    local = vec2(-ti.min(metres, straight_m) - radius_m * back.y, side * radius_m * (1.0 - back.x))
    return agent.goal.xy + from_frame(local, agent.goal.forward)


@ti.func
def lay_way_in(s: Static, agent: Static) -> None:
    """The route runs along the lane to abreast of the pose. Make it end in the pose instead."""
    goal, route, abreast = agent.goal, agent.route, agent.navigation.cursor
    while abreast + 1 < route.head and route_point(s, agent, abreast + 1).at_s < goal.at_s:
        abreast += 1
    on_lane = route_point(s, agent, abreast)
    along, z = (route_point(s, agent, abreast + 1).xy - on_lane.xy).normalized(1e-6), on_lane.z + 0.0
    turn, place = to_frame(goal.forward, along), to_frame(goal.xy - on_lane.xy, along)
    turn_rad, radius_m = ti.atan2(turn.y, turn.x), RADIUS_PER_LENGTH * agent.body.size.x
    straight_m = STRAIGHT_IN_PER_LENGTH * agent.body.size.x
    if ti.abs(turn.y) > _NOSE_IN_SIN:
        straight_m = ti.max(straight_m, place.y / turn.y - radius_m * (1.0 - turn.x) / ti.abs(turn.y))
    length_m = straight_m + radius_m * ti.abs(turn_rad)
    start = to_frame(_before_pose(agent, length_m, straight_m, radius_m, turn_rad) - on_lane.xy, along)
    start_s, legs = on_lane.at_s + start.x, int(ti.ceil(length_m / NODE_SPACING_M))
    first = _swing_out(s, agent, start_s, leftward(along), start.y)
    for n in range(legs + _POINTS_BEYOND + 1):
        point, gone_m = route_point(s, agent, first + n), length_m * n / legs
        xy = _before_pose(agent, length_m - gone_m, straight_m, radius_m, turn_rad)
        set_route_point(point, xy, z, start_s + gone_m, -1)
        point.limit_mps = PARKING_MPS
    route.head, route.growth, route.exit_s = first + legs + _POINTS_BEYOND, Growth.ENDED, FAR
    goal.at_s = route.end_s = start_s + length_m


@ti.func
def steered_curvature(agent: Static) -> float:
    return ti.tan(agent.kinematics.steer) / (WHEELBASE_SHARE * agent.body.size.x)


@ti.func
def arc_miss_m(s: Static, agent: Static) -> float:
    """How far its route, `PURSUIT_M` on, lies to the left of the arc that it is steering."""
    path = path_ahead(s, agent)
    ahead = vec2(path[1, 0], path[1, 1])
    return ahead.y - 0.5 * steered_curvature(agent) * ahead.norm_sqr()

"""The traffic along a route: who is next ahead and behind in the agent's own lane and in those beside it."""

from shred_sim.engine.agent_types import STANDSTILL_GAP_M
from shred_sim.engine.kernels.access import assign_if
from shred_sim.engine.kernels.common import PEDESTRIAN, VEHICLE, Flag, Static, clamp, extent, to_frame, vec2
from shred_sim.engine.kernels.lane_choice import compare_lanes, room_taken
from shred_sim.engine.kernels.perception import SEEN_GRADE, legs_of, on_path, path_ahead
from shred_sim.engine.kernels.priority import heed_oncoming, heed_others, survey_junction
from shred_sim.engine.kernels.routes import route_point
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.search import finds, on_level, search
from shred_sim.engine.kernels.sight import sees
from shred_sim.engine.kernels.standoffs import make_room
from shred_sim.engine.kernels.sweep import heed_bodies
from shred_sim.engine.kernels.swing import heed_swings
from shred_sim.engine.map_tables import NODE_SPACING_M
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver, GoalMode
from shred_sim.engine.state import CORRIDORS, FAR, OWN, Manoeuvre
from shred_sim.scene.edges import LEVEL_M

_LEAST_SIGHT_M, _PASSING_SIGHT_M, _SIGHT_S, _REAR_SHARE = 60.0, 130.0, 5.0, 0.6
_LANE_M, _BAND_M, _BAND_PER_M = 3.5, 8.0, 0.1  # nobody outside this band about the route is looked at more closely
_IN_LINE_M, _CLEARLY_IN_LINE_M = 0.2, -0.4  # room to the side; the second for oncoming traffic
_WITH_COS, _FORESIGHT_S = 0.5, 3.0
_QUEUEING_MPS, _QUEUEING_MPS2, _QUEUE_BRAKING_MPS2, _QUEUE_REACH_M = 2.0, 0.3, 1.5, 10.0
_CHANGING_MPS, _IN_LANE_M, _FOLLOWING_MPS = 0.3, 1.2, 1.0


@ti.func
def _on_route(s: Static, agent: Static, p: vec2, guess_m: float):
    """As `on_path`, but exactly, from a guess of the distance."""
    navigation = agent.navigation
    k = ti.min(navigation.cursor + int(navigation.fraction + guess_m / NODE_SPACING_M), agent.route.head - 1)
    point = route_point(s, agent, k)
    tangent = (route_point(s, agent, k + 1).xy - point.xy).normalized(1e-6)
    local = to_frame(p - point.xy, tangent)
    return point.at_s + local.x - navigation.at_s, local.y, tangent


@ti.func
def _corridors(s: Static, agent: Static):
    """Each one's offset from the route, and the agent's speed across its lane. One who is joining looks at the lane."""
    own, drift_mps = ti.select(agent.route.manoeuvre == Manoeuvre.JOINING, 0.0, agent.navigation.offset), 0.0
    centres = ti.Vector([_LANE_M, -_LANE_M, own])
    if agent.navigation.node >= 0:
        node = s.nodes[agent.navigation.node]
        lane = agent.navigation.offset - from_node(node, agent.kinematics.xy).y
        drift_mps = agent.kinematics.speed * to_frame(agent.kinematics.forward, node.forward).y
        for side in ti.static(range(2)):
            if node.beside[side] >= 0:
                centres[side] = from_node(node, s.nodes[node.beside[side]].xy).y
            centres[side] += lane
    return centres, drift_mps


@ti.func
def _cut_in(agent: Static, drift_mps: float) -> float:
    lanes, navigation = agent.lanes, agent.navigation
    entering = ti.abs(drift_mps) > _CHANGING_MPS
    if agent.route.manoeuvre == Manoeuvre.JOINING:
        entering = ti.abs(navigation.offset) - extent(0.5 * agent.body.size, navigation.alignment).y < _IN_LANE_M
    return ti.select(entering and lanes.speed_behind[OWN] > _FOLLOWING_MPS, room_taken(agent, OWN), 0.0)


@ti.func
def _note(s: Static, world: Static, agent: Static, entry: Static, centres: Static, place: vec2, tangent: vec2):
    """Keep another if it is seen, and the nearest in a corridor. `place` is along the route and to its left.

    Returns where the queue that it ends will stand, if that is beyond the junction's entry, and else the room that it
    will take in such a queue.
    """
    lanes, junction, other, ahead = agent.lanes, agent.junction, s.agents[entry.agent], place.x > 0.0
    turn, velocity = to_frame(entry.forward, tangent), to_frame(entry.velocity, tangent)
    size = extent(0.5 * other.body.size, turn) + 0.5 * agent.body.size
    gap, reach = ti.abs(place.x) - size.x, size.y + ti.select(turn.x < -_WITH_COS, _CLEARLY_IN_LINE_M, _IN_LINE_M)
    crossed = place.y + velocity.y * ti.min(ti.max(gap, 0.0) / ti.max(agent.kinematics.speed, 1.0), _FORESIGHT_S)
    # Of one who crosses with no route to tell where to, it is taken that they will go on.
    unannounced = other.body.driver != Driver.POLICY or other.route.hidden or other.navigation.node < 0
    crosses = unannounced and not entry.meets and ahead and ti.abs(turn.x) < _WITH_COS
    until = ti.select(crosses, crossed, place.y)
    within = ti.abs(clamp(centres, ti.min(place.y, until), ti.max(place.y, until)) - centres) < reach
    tail_gap, room_m, counts = FAR, 0.0, within.any()
    if counts:
        counts = sees(s, world, agent, other)
    if counts:
        for c in ti.static(range(CORRIDORS)):
            stays = (turn.x > _WITH_COS) | (ti.abs(crossed - centres[c]) < size.y + _LANE_M)
            follows = within[c] & (not ahead) & (gap < lanes.gap_behind[c])
            leads = within[c] & ahead & (gap < lanes.gap_ahead[c]) & stays
            assign_if(follows, (lanes.gap_behind[c], gap), (lanes.speed_behind[c], velocity.x))
            assign_if(leads, (lanes.gap_ahead[c], gap), (lanes.speed_ahead[c], velocity.x))
            if ti.static(c == OWN):
                accel = other.kinematics.accel * turn.x
                assign_if(leads, (lanes.leader_accel, accel), (lanes.leader_inert, entry.inert))
        in_file = ahead and ti.abs(place.y - centres[OWN]) < reach and turn.x > _WITH_COS
        if in_file and not entry.inert and other.body.type != PEDESTRIAN:
            if velocity.x < _QUEUEING_MPS and other.kinematics.accel < _QUEUEING_MPS2 and gap > junction.entry_gap:
                tail_gap = gap + velocity.x**2 / (2 * _QUEUE_BRAKING_MPS2)
            elif gap < junction.exit_gap + _QUEUE_REACH_M:
                room_m = other.body.size.x + STANDSTILL_GAP_M
    return tail_gap, room_m


@ti.func
def _is_along(entry: Static, agent: Static, legs: Static, course: vec2, sight_m: float) -> Flag:
    """Within a band about the route: ahead, or behind and going the same way."""
    own = agent.kinematics
    along, left, _ = on_path(legs, to_frame(entry.xy - own.xy, own.forward))
    in_band = (ti.abs(left) < _BAND_M + _BAND_PER_M * ti.abs(along)) & (along > -_REAR_SHARE * sight_m)
    parks = agent.route.manoeuvre == Manoeuvre.PARKING  # the way into a bay leads close by those who stand beside it
    counts = (entry.gone == 0) & ((entry.inert == 0) | (not parks))
    ahead_or_following = (along > 0.0) | (entry.forward.dot(course) > _WITH_COS)
    return in_band & counts & ahead_or_following & on_level(entry, own.z, LEVEL_M + 0.5 * SEEN_GRADE * ti.abs(along))


@ti.func
def _look_along(s: Static, world: Static, agent: Static) -> None:
    p, forward = agent.kinematics.xy, agent.kinematics.forward
    path = path_ahead(s, agent)
    legs, course = legs_of(path), _on_route(s, agent, p, 0.0)[2]
    centres, drift_mps = _corridors(s, agent)
    least_m = ti.select(agent.perception.blocked, _PASSING_SIGHT_M, _LEAST_SIGHT_M)
    sight_m = ti.max(least_m, _SIGHT_S * ti.max(agent.kinematics.speed, agent.navigation.desired_speed))
    queue_gap, taken_m = FAR, agent.body.size.x + STANDSTILL_GAP_M
    near = search(s, world, agent, p, sight_m)
    while finds(s, near, _is_along, agent, legs, course, sight_m):
        entry = s.grid[near.place]
        along, left, tangent = on_path(legs, to_frame(entry.xy - p, forward))[0], 0.0, entry.forward
        if along > 0.0:
            along, left, tangent = _on_route(s, agent, entry.xy, along)
        elif tangent.dot(course) > _WITH_COS:  # no route is kept behind, so take the road for an arc
            left = agent.navigation.offset + to_frame(entry.xy - p, (tangent + course).normalized()).y
        else:
            continue
        tail_gap, room_m = _note(s, world, agent, entry, centres, vec2(along, left), tangent)
        queue_gap, taken_m = ti.min(queue_gap, tail_gap), taken_m + room_m
    agent.junction.room_beyond_m = ti.select(queue_gap < FAR, queue_gap - taken_m - agent.junction.exit_gap, FAR)
    agent.lanes.cut_in = _cut_in(agent, drift_mps)
    compare_lanes(s, world, agent)


@ti.func
def _read_lanes(s: Static, world: Static, agent: Static) -> None:
    lanes, routed = agent.lanes, agent.goal.mode != GoalMode.NONE
    for c in ti.static(range(CORRIDORS)):
        lanes.gap_ahead[c], lanes.speed_ahead[c], lanes.gap_behind[c], lanes.speed_behind[c] = FAR, 0.0, FAR, 0.0
    lanes.leader_accel, lanes.leader_inert, lanes.cut_in, agent.junction.room_beyond_m = 0.0, 0, 0.0, FAR
    lanes.better_side, lanes.better_by_mps = 0, 0.0
    if not routed:
        agent.passages.count = 0
    survey_junction(s, agent)
    if routed and agent.body.type != PEDESTRIAN:
        _look_along(s, world, agent)


@ti.func
def _heed_large_and_slow(s: Static, world: Static, agent: Static) -> None:
    routed = agent.goal.mode != GoalMode.NONE
    if routed and agent.body.type != PEDESTRIAN and world.grid.swinging > 0:
        heed_swings(s, world, agent)
    heed_oncoming(agent)
    heed_bodies(s, agent)
    if routed and agent.body.type == VEHICLE and s.config.manoeuvres and agent.life.age > 0:
        make_room(s, world, agent)
    else:
        agent.standoff.left_s, agent.standoff.backs_up = 0.0, 0


TRAFFIC_STAGES = _read_lanes, heed_others, _heed_large_and_slow

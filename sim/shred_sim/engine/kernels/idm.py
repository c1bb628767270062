"""The rule-based baseline: IDM along the route and MOBIL across lanes, with interPlan's values."""

from shred_sim.engine.compile.graph import FIT_PER_M
from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Static,
    Stream,
    clamp,
    direction,
    extent,
    has,
    leftward,
    this_steps_uniform,
    to_frame,
    vec2,
)
from shred_sim.engine.kernels.routes import lane_changes_saved, route_point
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.search import finds, on_level, search
from shred_sim.engine.kernels.stop_lines import HALT_SHORT_M, halt_gap, line_gap
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR, Replan
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import DT_S, Light

HEADWAY_S, GAP_M, ACCEL_MPS2, BRAKING_MPS2 = 1.5, 1.0, 1.0, 2.0
POLITENESS, THRESHOLD_MPS2, SAFE_BRAKING_MPS2 = 0.5, 0.2, 2.0
FORESIGHT_S = 3.0  # how far ahead a cautious driver extends others' motion
GOAL_BIAS_MPS2 = 1.0  # what MOBIL gains by changing towards the lane of an authored goal
_CLOSURE_BIAS_MPS2, _CHANGING_S = 2.5, 3.0  # and by leaving a lane that is closed ahead, which takes this long
_CORRIDORS = 3  # the one being driven in, and the lanes to its left and right
_SIGHT_M, _SIGHT_POINTS, _SIGHT_HEIGHT_M = 60.0, 30, LEVEL_M + 2.0
_ASIDE_M = 0.1
_FOLLOWING_MPS = 0.5
_SETTLED_M, _CHANGED_M, _SPARE_FIT_M = 0.5, 0.4, 1.0
# Pure pursuit looks this many route points ahead, and further with speed and for each metre of lane change left.
_PURSUED, _PURSUED_PER_MPS, _PURSUED_PER_MPS_M, _WALKER_PURSUED = 1.2, 0.2, 0.35, 0.6
_MOST_CHANGING_M, _MOST_CURVATURE, _WALKER_TURN_RAD = 2.0, 0.3, 0.3


@ti.func
def idm(speed: float, desired: float, gap: float, leader_speed: float) -> float:
    closing_m = speed * (speed - leader_speed) / (2 * (ACCEL_MPS2 * BRAKING_MPS2) ** 0.5)
    spacing = GAP_M + ti.max(speed * HEADWAY_S + closing_m, 0.0)
    return ACCEL_MPS2 * (1.0 - (speed / ti.max(desired, 0.1)) ** 4 - (spacing / ti.max(gap, 0.05)) ** 2)


@ti.func
def _project(s: Static, agent: Static, p: vec2):
    """A point's distance along the route from the agent, its offset to the left, and the route's direction there."""
    cursor = agent.navigation.cursor
    nearest, k = 1e12, cursor
    for n in range(cursor, ti.min(cursor + _SIGHT_POINTS, agent.route.head)):
        miss = (route_point(s, agent, n).xy - p).norm_sqr()
        if miss < nearest:
            nearest, k = miss, n
    point = route_point(s, agent, k)
    tangent = (route_point(s, agent, k + 1).xy - point.xy).normalized(1e-6)
    local = to_frame(p - point.xy, tangent)
    return point.at_s + local.x - agent.navigation.at_s, local.y, tangent


@ti.func
def _corridors(s: Static, world: Static, agent: Static):
    """Each one's offset from the route, whether it may be taken, and what it gains towards an authored goal."""
    navigation, target = agent.navigation, agent.goal.target
    centres = ti.Vector([agent.baseline.lane_offset, 0.0, 0.0])
    allowed, bias = ti.Vector([1, 0, 0]), ti.Vector([0.0] * _CORRIDORS)
    settled = centres[0] == 0.0 and ti.abs(navigation.offset) < _SETTLED_M
    if navigation.node >= 0 and agent.body.type == VEHICLE and agent.parameters.lane_changes > 0.5 and settled:
        node = s.nodes[navigation.node]
        for side in ti.static(range(2)):
            beside = node.beside[side]
            if beside >= 0 and not has(node.flags, NodeFlag.JUNCTION):
                centres[1 + side] = from_node(node, s.nodes[beside].xy).y
                allowed[1 + side] = int(s.nodes[beside].fit_m > agent.body.size.x + _SPARE_FIT_M)
                if has(node.flags, NodeFlag.CLOSING):  # not just before its route changes lane too
                    to_spare_m = node.fit_m - agent.body.size.x - _SPARE_FIT_M
                    allowed[1 + side] *= int(to_spare_m > FIT_PER_M * _CHANGING_S * agent.kinematics.speed)
                    bias[1 + side] = _CLOSURE_BIAS_MPS2
                elif target >= 0:
                    bias[1 + side] = GOAL_BIAS_MPS2 * lane_changes_saved(s, world, target, navigation.node, beside)
    return centres, allowed, bias


@ti.func
def _accelerations(s: Static, world: Static, agent: Static, centres: Static, desired: float, cautious: Flag):
    """For each corridor: the agent's own acceleration there, and what its follower there would lose."""
    own, speed, offset = agent.kinematics, agent.kinematics.speed, agent.navigation.offset
    ahead, behind = ti.Vector([idm(speed, desired, FAR, 0.0)] * _CORRIDORS), ti.Vector([0.0] * _CORRIDORS)
    if agent.body.type != PEDESTRIAN:
        near = search(s, world, agent, own.xy, _SIGHT_M)
        while finds(s, near, on_level, own.z, _SIGHT_HEIGHT_M):
            entry = s.grid[near.place]
            other = s.agents[entry.agent]
            along, left, tangent = _project(s, agent, entry.xy)
            course = to_frame(other.kinematics.forward, tangent)
            size = extent(0.5 * other.body.size, course) + 0.5 * agent.body.size
            velocity = other.kinematics.speed * course
            later = left + ti.select(cautious, FORESIGHT_S * velocity.y, 0.0)
            its_right, its_left = ti.min(left, later) - size.y, ti.max(left, later) + size.y
            for c in ti.static(range(_CORRIDORS)):
                coming_from = offset if c == 0 else centres[c]
                right, leftmost = ti.min(centres[c], coming_from), ti.max(centres[c], coming_from)
                if its_right < leftmost + _ASIDE_M and its_left > right - _ASIDE_M:
                    if along > 0.0:
                        ahead[c] = ti.min(ahead[c], idm(speed, desired, along - size.x, ti.max(velocity.x, 0.0)))
                    elif velocity.x > _FOLLOWING_MPS or -along < size.x:
                        behind[c] = ti.min(behind[c], idm(velocity.x, FAR, -along - size.x, speed) - ACCEL_MPS2)
    return ahead, behind


@ti.func
def decide(s: Static, world: Static, agent: Static) -> None:
    """The acceleration, and the offset from the route to steer for: 0, the present one, or a neighbouring lane's."""
    navigation, speed = agent.navigation, agent.kinematics.speed
    accel, lane_offset = -BRAKING_MPS2, 0.0
    if agent.goal.mode != GoalMode.NONE:
        desired = navigation.desired_speed
        if agent.body.type != PEDESTRIAN:
            desired = ti.min(desired, navigation.bend_speed)
        cautious = this_steps_uniform(agent, Stream.CAUTION) < agent.parameters.caution
        centres, allowed, bias = _corridors(s, world, agent)
        ahead, behind = _accelerations(s, world, agent, centres, desired, cautious)
        best, lane_offset = THRESHOLD_MPS2, centres[0]
        for c in ti.static(range(1, _CORRIDORS)):
            gain = ahead[c] - ahead[0] + POLITENESS * (behind[c] - behind[0]) + bias[c]
            safe = behind[c] > -SAFE_BRAKING_MPS2 and ahead[c] > ti.min(ahead[0], -SAFE_BRAKING_MPS2)
            if allowed[c] and safe and gain > best:
                best, lane_offset = gain, centres[c]
        halt, line = halt_gap(agent), line_gap(agent) - HALT_SHORT_M
        if navigation.light == Light.YELLOW and speed * speed < 2 * BRAKING_MPS2 * line:
            halt = ti.min(halt, line)
        accel = ti.min(ahead[0], idm(speed, desired, halt + GAP_M, 0.0))
        accel = clamp(accel, -agent.parameters.braking_mps2, ACCEL_MPS2)
    agent.baseline.accel, agent.baseline.lane_offset = accel, lane_offset


@ti.func
def _pursuit_turn(s: Static, agent: Static, lane_offset: float, speed: float) -> float:
    navigation, walking = agent.navigation, agent.body.type == PEDESTRIAN
    changing_m = ti.min(ti.abs(navigation.offset - lane_offset), _MOST_CHANGING_M)
    points = ti.select(
        walking, _WALKER_PURSUED, _PURSUED + (_PURSUED_PER_MPS + _PURSUED_PER_MPS_M * changing_m) * speed
    )
    place = navigation.cursor + navigation.fraction + points
    k = ti.min(int(place), agent.route.head - 1)
    start = route_point(s, agent, k).xy
    leg = route_point(s, agent, k + 1).xy - start
    aim = start + (place - k) * leg + lane_offset * leftward(leg).normalized(1e-6)
    local = to_frame(aim - agent.kinematics.xy, agent.kinematics.forward)
    curvature = clamp(2.0 * local.y / ti.max(local.norm_sqr(), 1.0), -_MOST_CURVATURE, _MOST_CURVATURE)
    on_foot = clamp(ti.atan2(local.y, local.x), -_WALKER_TURN_RAD, _WALKER_TURN_RAD)
    return ti.select(walking, on_foot, curvature * speed * DT_S)


@ti.func
def next_pose(s: Static, agent: Static):
    """Position, heading and speed: pure pursuit of the route, shifted sideways to the lane that was decided on."""
    own, lane_offset = agent.kinematics, agent.baseline.lane_offset
    speed, heading = ti.max(own.speed + agent.baseline.accel * DT_S, 0.0), own.heading
    if lane_offset != 0.0 and ti.abs(agent.navigation.offset - lane_offset) < _CHANGED_M:
        agent.baseline.lane_offset, agent.route.replan = 0.0, Replan.NEW
    if agent.goal.mode != GoalMode.NONE:
        heading += _pursuit_turn(s, agent, lane_offset, speed)
    return own.xy + 0.5 * (speed + ti.max(own.speed, 0.0)) * DT_S * direction(heading), heading, speed

"""The way ahead of an agent: its lane, its path or its heading, as a line that can be followed and measured along."""

from shred_sim.engine.action_tables import ON_LANE_COS, ON_LANE_M, Way
from shred_sim.engine.kernels.access import index_of
from shred_sim.engine.kernels.common import CYCLIST, VEHICLE, Flag, Static, clamp, leftward, to_frame, vec2, world_of
from shred_sim.engine.kernels.routes import cost_to_go, open_to, route_point
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.terrain import tile_at
from shred_sim.engine.map_tables import NODE_SPACING_M, SUCCESSORS
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver, GoalMode
from shred_sim.engine.state import FAR, Replan
from shred_sim.scene.edges import LEVEL_M

SHORTEST_LEG_M = 0.3  # nearer points are passed over, such as those of a logged agent that stands
_LENGTHWISE_M, _LENGTHWISE_COST, _ASKEW_COST, _OFF_ROUTE_COST = 2.0, 3.0, 10.0, 0.3
_SHARP_COS = -0.2
_MOST_LEGS = 2000


@ti.func
def is_wheeled(agent: Static) -> Flag:
    return agent.body.type == VEHICLE or agent.body.type == CYCLIST


@ti.func
def has_route(agent: Static) -> Flag:
    """One that is about to be made anew does not count."""
    return agent.goal.mode != GoalMode.NONE and agent.route.head > 0 and agent.route.replan == Replan.NO


@ti.func
def lane_behind(s: Static, world: Static, agent: Static) -> int:
    """The last node passed of the lane that it is going along; -1 if it is on none."""
    own, best, found = agent.kinematics, FAR, -1
    tile = tile_at(s, world, own.xy, own.z)
    if tile >= 0 and is_wheeled(agent):
        for k in range(s.tiles[tile].lanes, s.tiles[tile].walks):
            node = s.nodes[s.index[k]]
            local, cos = from_node(node, own.xy), own.forward.dot(node.forward)
            beyond_m = ti.max(-local.x, local.x - NODE_SPACING_M, 0.0)
            cost = ti.abs(local.y) + _LENGTHWISE_COST * beyond_m + _ASKEW_COST * (1.0 - cos)
            cost += ti.select(s.index[k] == agent.navigation.node, 0.0, _OFF_ROUTE_COST)
            near = ti.abs(local.y) < ON_LANE_M and beyond_m < _LENGTHWISE_M and ti.abs(node.z - own.z) < LEVEL_M
            if cost < best and near and cos > ON_LANE_COS and open_to(agent, node):
                best, found = cost, s.index[k]
    return found


@ti.func
def ground_z(s: Static, world: Static, agent: Static) -> float:
    """The height of the nearest node on its level."""
    own, nearest, z = agent.kinematics, FAR, agent.kinematics.z
    tile = tile_at(s, world, own.xy, own.z)
    if tile >= 0:
        for k in range(s.tiles[tile].lanes, s.tiles[tile].lines):
            node = s.nodes[s.index[k]]
            if (node.xy - own.xy).norm_sqr() < nearest and ti.abs(node.z - own.z) < LEVEL_M:
                nearest, z = (node.xy - own.xy).norm_sqr(), node.z
    return z


@ti.func
def way_point(s: Static, way: int, k: int) -> vec2:
    p = vec2(0.0)
    if way == Way.PATH:
        p = s.scripts[k].xy
    else:
        p = s.nodes[k].xy
    return p


@ti.func
def _branch_taken(s: Static, agent: Static, node: Static) -> int:
    """The one on its route. Where it has none yet, the one towards its goal, or else the straightest."""
    taken, world, target = node.successors[0] + 0, world_of(s, index_of(agent)), agent.goal.target
    for option in range(1, ti.select(target >= 0, SUCCESSORS, 1)):
        if node.successors[option] >= 0:
            if cost_to_go(s, world, target, node.successors[option]) < cost_to_go(s, world, target, taken):
                taken = node.successors[option]
    for back in range(ti.select(has_route(agent), agent.route.head - agent.navigation.cursor, 0)):
        for option in range(SUCCESSORS):
            if 0 <= node.successors[option] == route_point(s, agent, agent.route.head - back).node:
                taken = node.successors[option]
    return taken


@ti.func
def way_after(s: Static, agent: Static, way: int, k: int) -> int:
    """The next point, or -1."""
    following = ti.select(k + 1 < agent.script.path_end, k + 1, -1)
    if way == Way.LANE:
        following = s.nodes[k].successors[0]
        if s.nodes[k].successors[1] >= 0:
            following = _branch_taken(s, agent, s.nodes[k])
    return following


@ti.func
def leg_from(s: Static, agent: Static, node: int):
    """The next node, and the direction to it."""
    cursor, leg = way_after(s, agent, Way.LANE, node), s.nodes[node].forward + 0.0
    if cursor >= 0:
        if (s.nodes[cursor].xy - s.nodes[node].xy).norm() >= SHORTEST_LEG_M:
            leg = (s.nodes[cursor].xy - s.nodes[node].xy).normalized()
    return cursor, leg


@ti.func
def way_of(s: Static, world: Static, agent: Static):
    """Whoever drives it: the kind of its way, the next point, and the start and direction of the present leg."""
    script = agent.script
    way, cursor, passed, leg = script.way + 0, script.cursor + 0, script.passed + 0.0, script.leg + 0.0
    if agent.body.driver != Driver.SCRIPT or way == Way.UNDECIDED:
        node = lane_behind(s, world, agent)
        way, cursor, passed, leg = int(Way.HEADING), -1, agent.kinematics.xy + 0.0, agent.kinematics.forward + 0.0
        if node >= 0:
            way, passed = Way.LANE, s.nodes[node].xy
            cursor, leg = leg_from(s, agent, node)
    return way, cursor, passed, leg


@ti.func
def along_way(s: Static, world: Static, agent: Static, p: vec2, reach_m: float):
    """Where the agent will be nearest to a point: how far it has to go, how far to its left the point then lies, and
    its direction there. The first is negative for a point behind it, and FAR for one out of reach.
    """
    way, cursor, passed, leg = way_of(s, world, agent)
    own = to_frame(agent.kinematics.xy - passed, leg)
    start, gone_m = passed + own.x * leg, 0.0
    nearest, along, left, tangent = FAR, FAR, 0.0, leg
    for k in range(_MOST_LEGS):
        length, end = FAR, start
        if cursor >= 0:
            end = way_point(s, way, cursor)
            length = ti.select(k == 0, ti.max((end - start).dot(leg), 0.0), (end - start).norm())
            if k > 0 and length >= SHORTEST_LEG_M:
                leg = (end - start) / length
        if k == 0 or length >= SHORTEST_LEG_M:
            local = to_frame(p - start, leg)
            foot = clamp(local.x, ti.select(k == 0, -FAR, 0.0), length)
            miss = vec2(local.x - ti.max(foot, 0.0), local.y).norm()
            if miss < nearest:
                nearest, along, left, tangent = miss, gone_m + foot, local.y - own.y, leg
            start, gone_m = end, gone_m + length
        if cursor < 0 or gone_m > reach_m + NODE_SPACING_M:
            break
        cursor = way_after(s, agent, way, cursor)
    return ti.select(along > reach_m, FAR, along), left, tangent


@ti.func
def first_ahead(s: Static, agent: Static, first: int, end: int) -> int:
    """Of a path's points, the one to head for. One who is already on its way along the path does not go back."""
    own, found = agent.kinematics, first
    if (s.scripts[first].xy - own.xy).dot(own.forward) < 0.0:
        for k in range(first + 1, end):
            leg = s.scripts[k].xy - s.scripts[k - 1].xy
            local = to_frame(own.xy - s.scripts[k - 1].xy, leg.normalized(1e-9))
            beside = -SHORTEST_LEG_M < local.x < leg.norm() and ti.abs(local.y) < ON_LANE_M
            if found == first and beside and own.forward.dot(leg) > ON_LANE_COS * leg.norm():
                found = k
    return found


@ti.func
def pass_points(s: Static, agent: Static, look_m: float) -> None:
    """Move the script's cursor beyond the points that it has passed, or whose corners it has cut."""
    script = agent.script
    for _ in range(_MOST_LEGS):
        if script.cursor < 0:
            break
        p, following = way_point(s, script.way, script.cursor), way_after(s, agent, script.way, script.cursor)
        ahead, onward = p - agent.kinematics.xy, script.leg + 0.0
        short = (p - script.passed).norm() < SHORTEST_LEG_M
        start = ti.select(short, script.passed, p)
        if following >= 0:
            if (way_point(s, script.way, following) - start).norm() >= SHORTEST_LEG_M:
                onward = (way_point(s, script.way, following) - start).normalized()
        cut = ahead.norm() < look_m and ahead.dot(script.leg + onward) < 0.0
        spare_m = ti.select(onward.dot(script.leg) < _SHARP_COS, 0.6 * look_m, 0.0)  # it turns back short of that one
        if not (short or cut or ahead.dot(script.leg) <= spare_m):
            break
        script.cursor, script.passed, script.leg = following, start, onward


@ti.func
def aim_point(s: Static, agent: Static, look_m: float) -> vec2:
    """So far along the script's way, at its offset."""
    script, left_m = agent.script, look_m
    cursor, leg = script.cursor + 0, script.leg + 0.0
    p = script.passed + (agent.kinematics.xy - script.passed).dot(leg) * leg
    for k in range(_MOST_LEGS):
        if cursor < 0:
            break
        step = way_point(s, script.way, cursor) - p
        if k == 0 or step.norm() >= SHORTEST_LEG_M:
            leg = ti.select(k == 0, leg, step.normalized(1e-9))
            if step.dot(leg) >= left_m:
                break
            p, left_m = p + step, left_m - step.dot(leg)
        cursor = way_after(s, agent, script.way, cursor)
    return p + left_m * leg + script.offset * leftward(leg)

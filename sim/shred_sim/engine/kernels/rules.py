"""Stop lines and the map's end, judged from where an agent is and was, whoever drives it and whatever its route.

Several movements can start at one line and have different lights. Then the verdict waits until the agent has gone far
enough to show which movement it makes.
"""

from shred_sim.engine.kernels.common import CYCLIST, VEHICLE, Flag, Static, has, to_frame, vec2
from shred_sim.engine.kernels.terrain import light_at, tile_at
from shred_sim.engine.map_tables import BORDER_M, TILE_M, NodeFlag
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR
from shred_sim.events import Event
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import Light

STOPPED_MPS, STOP_ZONE_M = 1.0, 5.0  # a stop sign is obeyed by being this slow, with the bumper this near the line
_LINE_REACH_M = 2.5  # to either side of its lane's centre
_FACING_COS = 0.5  # a line counts for those who head within 60° of its lane
_SAME_WAY_COS = 0.9
_ABREAST_M = 1.05  # a little over half the nodes' spacing, so that every lane beside a line has a node this near
_SAME_PLACE_M = 0.9  # lanes this near each other at a line are movements from one lane
_NEARER_M = 0.5  # by which another lane must be nearer than the line's own to be taken for the agent's
SHOWN_M, _SHOWN_NODES = 12.0, 10  # past the line, where the movement is told; and how far its lane is followed


@ti.func
def from_node(node: Static, p: vec2) -> vec2:
    """A point as (ahead, left) of a node."""
    return to_frame(p - node.xy, node.forward)


@ti.func
def _abreast(agent: Static, line: Static, node: Static, least_cos: float) -> Flag:
    """Whether a node is on a lane that passes the line's place in its direction, and that the agent could be using."""
    same_way = node.forward.dot(line.forward) > least_cos
    same_level = ti.abs(node.z - line.z) < LEVEL_M
    for_bikes = has(node.flags, NodeFlag.BIKE) and agent.body.type == VEHICLE
    return same_way and same_level and not for_bikes and ti.abs(from_node(line, node.xy).x) < _ABREAST_M


@ti.func
def _same_place(line: Static, node: Static) -> Flag:
    return ti.abs(from_node(line, node.xy).y) < _SAME_PLACE_M


@ti.func
def _verdict(s: Static, world: Static, agent: Static, node: Static, tick: int, stopped: Flag) -> int:
    """The event of passing a node in a step."""
    event = 0
    if node.control >= 0:
        light = light_at(s, world, node.control, tick)
        if light == Light.RED and stopped and agent.navigation.at_s < agent.navigation.on_red_until_s:
            light = Light.FLASHING_RED
        if light == Light.RED:
            event = Event.RED_LIGHT
        elif light == Light.FLASHING_RED and not stopped:
            event = Event.STOP_LINE
    elif has(node.flags, NodeFlag.EXIT) and agent.goal.mode == GoalMode.NONE:
        event = Event.EXIT  # those with a route leave where it ends
    return event


@ti.func
def _standing_at(s: Static, world: Static, agent: Static, line: Static, verdict: int, tick: int, stopped: Flag):
    """Whether the line is that of the agent's own lane, and whether another movement from there is judged otherwise."""
    p, own, disputed = agent.kinematics.xy, True, False
    tile = s.tiles[tile_at(s, world, line.xy, line.z)]
    for k in range(tile.lanes, tile.walks):
        node = s.nodes[s.index[k]]
        if _abreast(agent, line, node, _FACING_COS):
            parallel = node.forward.dot(line.forward) > _SAME_WAY_COS
            followed = agent.kinematics.forward.dot(node.forward - line.forward) > 0.0  # such as one that merges
            if _same_place(line, node):
                disputed = disputed or (parallel and _verdict(s, world, agent, node, tick, stopped) != verdict)
            elif (parallel or followed) and ti.abs(from_node(node, p).y) < ti.abs(from_node(line, p).y) - _NEARER_M:
                own = False
    return own, disputed


@ti.func
def _movement_made(s: Static, world: Static, agent: Static, line_number: int) -> int:
    """Of the lanes that start at a line, the one that passes nearest to where the agent now is."""
    line, made, nearest = s.nodes[line_number], line_number, FAR
    tile = s.tiles[tile_at(s, world, line.xy, line.z)]
    for k in range(tile.lanes, tile.walks):
        start = s.nodes[s.index[k]]
        if _abreast(agent, line, start, _SAME_WAY_COS) and _same_place(line, start):
            number, miss = s.index[k], FAR
            for _ in range(_SHOWN_NODES):
                node = s.nodes[number]
                local = from_node(node, agent.kinematics.xy)
                miss = ti.min(miss, vec2(ti.max(ti.abs(local.x) - _ABREAST_M, 0.0), local.y).norm())
                number = ti.select(node.successors[0] >= 0, node.successors[0], number)
            miss += ti.select(start.control >= 0, 0.0, _NEARER_M)  # it may be the line's own lane
            if miss < nearest:
                made, nearest = s.index[k], miss
    return made


@ti.func
def _pass_line(s: Static, world: Static, agent: Static, number: int) -> int:
    """A red light is run when the centre passes its line. Nosing over it is the lesser fault."""
    line, conduct, nose = s.nodes[number], agent.conduct, 0.5 * agent.body.size.x
    now, before = from_node(line, agent.kinematics.xy), from_node(line, conduct.last_xy)
    passed, nosed = before.x < 0.0 <= now.x, before.x < -nose <= now.x
    events = 0
    if (passed or nosed) and ti.abs(now.y) < _LINE_REACH_M and ti.abs(line.z - agent.kinematics.z) < LEVEL_M:
        tick = world.tick - 1  # the light is the one that the agent last saw
        stopped = conduct.rolled_m < STOP_ZONE_M + nose + now.x
        verdict = _verdict(s, world, agent, line, tick, stopped)
        if verdict != 0:
            own, disputed = _standing_at(s, world, agent, line, verdict, tick, stopped)
            if own and not disputed:
                events = ti.select(passed, verdict, 0)
                events |= ti.select(nosed and verdict == Event.RED_LIGHT, Event.STOP_LINE, 0)
            elif own and passed:
                conduct.open_line, conduct.open_tick, conduct.open_stopped = number, tick, stopped
    return events


@ti.func
def _on_map(world: Static, p: vec2) -> Flag:
    size = TILE_M * vec2(world.columns, world.rows)
    return ti.min(p, size - p).min() > BORDER_M


@ti.func
def judge_rules(s: Static, world: Static, agent: Static, tile: int) -> int:
    """The events of the step just made. `tile` is the one under the agent."""
    p, conduct = agent.kinematics.xy, agent.conduct
    events = ti.select(_on_map(world, conduct.last_xy) and not _on_map(world, p), Event.EXIT, 0)
    if agent.body.type == VEHICLE or agent.body.type == CYCLIST:
        conduct.rolled_m += (p - conduct.last_xy).norm()
        if ti.abs(agent.kinematics.speed) < STOPPED_MPS:
            conduct.rolled_m = 0.0
        if conduct.open_line >= 0:
            if (p - s.nodes[conduct.open_line].xy).norm() > SHOWN_M:
                made = s.nodes[_movement_made(s, world, agent, conduct.open_line)]
                events |= _verdict(s, world, agent, made, conduct.open_tick, conduct.open_stopped != 0)
                conduct.open_line = -1
        if tile >= 0:
            for k in range(s.tiles[tile].lines, s.tiles[tile].end):
                if agent.kinematics.forward.dot(s.nodes[s.index[k]].forward) > _FACING_COS:
                    events |= _pass_line(s, world, agent, s.index[k])
    return events

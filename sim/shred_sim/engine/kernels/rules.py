"""Stop lines and the map's end, judged from where an agent is and was, whoever drives it and whatever its route.

Several movements can start at one line and have different lights. Then the verdict waits until the agent has gone far
enough to show which movement it makes.
"""

from shred_sim.engine.kernels.common import CYCLIST, VEHICLE, Flag, Static, has, pair, to_frame, vec2
from shred_sim.engine.kernels.terrain import light_at, tile_at
from shred_sim.engine.layout import BORDER_M, FAR, TILE_M, Agent, Aim, Event, Node, NodeFlag, Tile, World
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import Light

STOPPED_MPS, STOP_ZONE_M = 1.0, 5.0  # a stop sign is obeyed by being this slow, with the bumper this near the line
_LINE_REACH_M = 2.5  # to either side of its lane's centre
_SAME_WAY_COS = 0.9
_ABREAST_M = 1.05  # a little over half the nodes' spacing, so that every lane beside a line has a node this near
_SAME_PLACE_M = 0.9  # lanes this near each other at a line are movements from one lane
_NEARER_M = 0.5  # by which another lane must be nearer than the line's own to be taken for the agent's
_SHOWN_M, _SHOWN_NODES = 12.0, 10  # past the line, where the movement is told; and how far its lane is followed


@ti.func
def _from_node(s: Static, node: int, p: vec2) -> vec2:
    """A point as (ahead, left) of a node."""
    return to_frame(p - pair(s.nodes, node, Node.X), pair(s.nodes, node, Node.COS))


@ti.func
def _abreast(s: Static, i: int, line: int, node: int) -> Flag:
    """Whether a node is on a lane that passes the line's place in its direction, and that the agent could be using."""
    same_way = pair(s.nodes, node, Node.COS).dot(pair(s.nodes, line, Node.COS)) > _SAME_WAY_COS
    same_level = ti.abs(s.nodes[node, Node.Z] - s.nodes[line, Node.Z]) < LEVEL_M
    for_bikes = has(s.nodes[node, Node.FLAGS], NodeFlag.BIKE) and int(s.agents[i, Agent.TYPE]) == VEHICLE
    return (
        same_way
        and same_level
        and not for_bikes
        and ti.abs(_from_node(s, line, pair(s.nodes, node, Node.X)).x) < _ABREAST_M
    )


@ti.func
def _same_place(s: Static, line: int, node: int) -> Flag:
    return ti.abs(_from_node(s, line, pair(s.nodes, node, Node.X)).y) < _SAME_PLACE_M


@ti.func
def _lanes_near(s: Static, w: int, line: int):
    """The span of the index table that lists the lane nodes around a line."""
    tile = tile_at(s, w, pair(s.nodes, line, Node.X), s.nodes[line, Node.Z])
    return s.tiles[tile, Tile.LANES], s.tiles[tile, Tile.WALKS]


@ti.func
def _verdict(s: Static, w: int, i: int, node: int, tick: int, stopped: Flag) -> int:
    """The event of passing a node in a step."""
    event, control = 0, int(s.nodes[node, Node.CONTROL])
    if control >= 0:
        light = light_at(s, w, control, tick)
        if light == Light.RED:
            event = Event.RED_LIGHT
        elif light == Light.FLASHING_RED and not stopped:
            event = Event.STOP_LINE
    elif has(s.nodes[node, Node.FLAGS], NodeFlag.EXIT) and int(s.agents[i, Agent.AIM]) == Aim.NONE:
        event = Event.EXIT  # those with a route leave where it ends
    return event


@ti.func
def _standing_at(s: Static, w: int, i: int, line: int, tick: int, stopped: Flag):
    """Whether the line is that of the agent's own lane, and whether another movement from there is judged otherwise."""
    p, verdict = pair(s.agents, i, Agent.X), _verdict(s, w, i, line, tick, stopped)
    own, disputed = True, False
    first, last = _lanes_near(s, w, line)
    for k in range(first, last):
        node = s.index[k]
        if _abreast(s, i, line, node):
            if _same_place(s, line, node):
                disputed = disputed or _verdict(s, w, i, node, tick, stopped) != verdict
            elif ti.abs(_from_node(s, node, p).y) < ti.abs(_from_node(s, line, p).y) - _NEARER_M:
                own = False
    return own, disputed


@ti.func
def _movement_made(s: Static, w: int, i: int, line: int) -> int:
    """Of the lanes that start at a line, the one that passes nearest to where the agent now is."""
    p, made, nearest = pair(s.agents, i, Agent.X), line, FAR
    first, last = _lanes_near(s, w, line)
    for k in range(first, last):
        start = s.index[k]
        if _abreast(s, i, line, start) and _same_place(s, line, start):
            node, miss = start, FAR
            for _ in range(_SHOWN_NODES):
                local = _from_node(s, node, p)
                miss = ti.min(miss, vec2(ti.max(ti.abs(local.x) - _ABREAST_M, 0.0), local.y).norm())
                node = ti.select(s.nodes[node, Node.NEXT] >= 0, int(s.nodes[node, Node.NEXT]), node)
            miss += ti.select(s.nodes[start, Node.CONTROL] >= 0, 0.0, _NEARER_M)  # it may be the line's own lane
            if miss < nearest:
                made, nearest = start, miss
    return made


@ti.func
def _pass_line(s: Static, w: int, i: int, line: int) -> int:
    """A red light is run when the centre passes its line. Nosing over it is the lesser fault."""
    a = ti.static(s.agents)
    now, before = _from_node(s, line, pair(a, i, Agent.X)), _from_node(s, line, pair(a, i, Agent.LAST_X))
    nose = 0.5 * a[i, Agent.LENGTH]
    passed, nosed = before.x < 0.0 <= now.x, before.x < -nose <= now.x
    events = 0
    if (passed or nosed) and ti.abs(now.y) < _LINE_REACH_M and ti.abs(s.nodes[line, Node.Z] - a[i, Agent.Z]) < LEVEL_M:
        tick = s.worlds[w, World.TICK] - 1  # the light is the one that the agent last saw
        stopped = a[i, Agent.ROLLED_M] < STOP_ZONE_M + nose + now.x
        verdict = _verdict(s, w, i, line, tick, stopped)
        if verdict != 0:
            own, disputed = _standing_at(s, w, i, line, tick, stopped)
            if own and not disputed:
                events = ti.select(passed, verdict, 0)
                events |= ti.select(nosed and verdict == Event.RED_LIGHT, Event.STOP_LINE, 0)
            elif own and passed:
                a[i, Agent.OPEN_LINE], a[i, Agent.OPEN_TICK], a[i, Agent.OPEN_STOPPED] = line, tick, stopped
    return events


@ti.func
def _on_map(s: Static, w: int, p: vec2) -> Flag:
    size = TILE_M * vec2(s.worlds[w, World.COLUMNS], s.worlds[w, World.ROWS])
    return ti.min(p, size - p).min() > BORDER_M


@ti.func
def judge_rules(s: Static, w: int, i: int, tile: int) -> int:
    """The events of the step just made. `tile` is the one under the agent."""
    a = ti.static(s.agents)
    p, before, kind = pair(a, i, Agent.X), pair(a, i, Agent.LAST_X), int(a[i, Agent.TYPE])
    events = ti.select(_on_map(s, w, before) and not _on_map(s, w, p), Event.EXIT, 0)
    if kind == VEHICLE or kind == CYCLIST:
        a[i, Agent.ROLLED_M] += (p - before).norm()
        if ti.abs(a[i, Agent.SPEED]) < STOPPED_MPS:
            a[i, Agent.ROLLED_M] = 0.0
        line = int(a[i, Agent.OPEN_LINE])
        if line >= 0:
            if (p - pair(s.nodes, line, Node.X)).norm() > _SHOWN_M:
                made = _movement_made(s, w, i, line)
                events |= _verdict(s, w, i, made, int(a[i, Agent.OPEN_TICK]), a[i, Agent.OPEN_STOPPED] > 0)
                a[i, Agent.OPEN_LINE] = -1
        if tile >= 0:
            for k in range(s.tiles[tile, Tile.LINES], s.tiles[tile, Tile.END]):
                if pair(a, i, Agent.COS).dot(pair(s.nodes, s.index[k], Node.COS)) > 0.5:
                    events |= _pass_line(s, w, i, s.index[k])
    return events

"""Whether an action's trigger holds. This reads other agents, and writes nothing that they read."""

from typing import Any

from shred_sim.engine.action_tables import ANY_CHANGE, Deed, Way, When
from shred_sim.engine.kernels.access import index_of, while_compiling
from shred_sim.engine.kernels.actions.ways import along_way, has_route, is_wheeled, way_after, way_of
from shred_sim.engine.kernels.common import Flag, Static, extent, first_agent, has, to_frame, vec2
from shred_sim.engine.kernels.terrain import light_at
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR
from shred_sim.events import Event
from shred_sim.scene.model import DT_S, Light

BESIDE_ROAD_M = 30.0  # further from a road than this, one has no gap to those on it
_ROUND_A_BEND_M = 60.0  # the road is followed this much further than a gap asks, lest it comes back nearer
_LIGHT_NODES = 100
_ROUNDING = 2e-3  # in metres or seconds


@while_compiling
def action_of(s: Any, agent: Any, number: Any) -> Any:
    return s.authored_actions[s.slots[agent.life.slot].first_action + number]


@ti.func
def is_on_map(agent: Static) -> Flag:
    return agent.life.present != 0 and not has(agent.life.history, Event.EXIT)


@ti.func
def _gap(s: Static, world: Static, agent: Static, other: Static, reach_m: float):
    """Bumper to bumper along the other's way, or else along the agent's, and the speed at which that closes."""
    gap, closing = FAR, 0.0
    reach = reach_m + 0.5 * (agent.body.size.norm() + other.body.size.norm())
    within_reach = (other.kinematics.xy - agent.kinematics.xy).norm() < reach + BESIDE_ROAD_M
    for k in range(ti.select(within_reach, 2, 0)):
        rear = s.agents[ti.select(k == 0, index_of(other), index_of(agent))]
        front = s.agents[ti.select(k == 0, index_of(agent), index_of(other))]
        if gap == FAR and (is_wheeled(rear) or not is_wheeled(front)):
            along, left, tangent = along_way(s, world, rear, front.kinematics.xy, reach + _ROUND_A_BEND_M)
            course = to_frame(front.kinematics.forward, tangent)
            bodies_m = 0.5 * rear.body.size.x + extent(0.5 * front.body.size, course).x
            if -bodies_m < along < FAR and ti.abs(left) < BESIDE_ROAD_M:
                gap, closing = along - bodies_m, rear.kinematics.speed - front.kinematics.speed * course.x
                closing = ti.select(along < 0.0 and is_wheeled(front), -closing, closing)
    return gap, closing


@ti.func
def _is_inside(s: Static, when: Static, p: vec2) -> Flag:
    """By the number of edges that a ray from the point crosses."""
    crossings = 0
    for k in range(when.first_corner, when.first_corner + when.corner_count - 1):
        a, b = s.scripts[k].xy - p, s.scripts[k + 1].xy - p
        if (a.y > 0.0) != (b.y > 0.0) and (a.x * b.y - a.y * b.x > 0.0) == (b.y > 0.0):
            crossings += 1
    return crossings % 2 == 1


@ti.func
def _holds_for(s: Static, world: Static, agent: Static, when: Static, other: Static) -> Flag:
    holds, own, its = False, agent.kinematics, other.kinematics
    if when.kind == When.ENTERS:
        holds = _is_inside(s, when, its.xy)
    elif index_of(other) != index_of(agent):
        if when.kind == When.DISTANCE_M:
            holds = (its.xy - own.xy).norm() <= when.value + _ROUNDING
        else:
            timed = when.kind == When.TTC_S
            fastest = ti.abs(own.speed) + ti.abs(its.speed)
            gap, closing = _gap(s, world, agent, other, when.value * ti.select(timed, fastest, 1.0))
            holds = gap <= when.value * ti.select(timed, closing, 1.0) + _ROUNDING and (closing > 0.0 or not timed)
    return holds


@ti.func
def _watched_control(s: Static, world: Static, agent: Static, when: Static) -> int:
    """An agent's own light is the next along its lane or its route; -1 if there is none."""
    control = -1
    if when.line >= 0:
        control = s.nodes[world.first_node + when.line].control
    if when.own_light:
        way, cursor, _passed, _leg = way_of(s, world, agent)
        if way == Way.LANE:
            control = -1
            for _ in range(_LIGHT_NODES):
                if cursor >= 0 and control < 0:
                    control, cursor = s.nodes[cursor].control, way_after(s, agent, way, cursor)
        elif has_route(agent):
            control = agent.navigation.control
    return control


@ti.func
def _light_shows(s: Static, world: Static, agent: Static, when: Static) -> Flag:
    script, control, light = agent.script, _watched_control(s, world, agent, when), int(Light.UNKNOWN)
    if control >= 0:
        light = light_at(s, world, control, world.tick)
    changed = control == script.seen_control and script.seen_light != Light.UNKNOWN and light != script.seen_light
    script.seen_control, script.seen_light = control, light
    return ti.select(when.light == ANY_CHANGE, changed, light == when.light)


@ti.func
def _holds(s: Static, world: Static, agent: Static, when: Static, since_end_s: float) -> Flag:
    holds = when.kind == When.AT_ONCE
    if when.kind == When.TIME_S or when.kind == When.AFTER_S:
        holds = ti.select(when.kind == When.TIME_S, agent.life.age * DT_S, since_end_s) >= when.value - _ROUNDING
    elif when.kind == When.LIGHT:
        holds = _light_shows(s, world, agent, when)
    elif not holds:
        first = ti.select(when.first_watched < 0, index_of(agent), first_agent(s, world) + when.first_watched)
        for i in range(first, first + when.watched_count):
            if not holds and is_on_map(s.agents[i]):
                holds = _holds_for(s, world, agent, when, s.agents[i])
    return holds


@ti.func
def count_due(s: Static, world: Static, agent: Static) -> None:
    """An action waits from when the one before it fires, so several may fire in one step."""
    script = agent.script
    since_end_s = ti.select(script.awaited == Deed.NONE, (agent.life.age - script.ended_at) * DT_S, -FAR)
    for number in range(script.fired, s.slots[agent.life.slot].action_count):
        action = action_of(s, agent, number)
        if not _holds(s, world, agent, action.when, since_end_s):
            break
        script.due, script.seen_light = script.due + 1, Light.UNKNOWN
        since_end_s = ti.select(action.deed > Deed.MEET, 0.0, -FAR)

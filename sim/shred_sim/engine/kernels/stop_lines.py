"""The next stop line on a route: what it shows, and whether the agent is to halt at it."""

from shred_sim.engine.kernels.common import Flag, Static, Stream, has_traffic_sense, mix, to_frame, uniform
from shred_sim.engine.kernels.routes import route_point
from shred_sim.engine.kernels.rules import SHOWN_M, STOP_ZONE_M, STOPPED_MPS
from shred_sim.engine.kernels.terrain import light_at
from shred_sim.engine.map_tables import NODE_SPACING_M
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR
from shred_sim.scene.model import Light

HALT_SHORT_M = 1.0  # of a stop line
YELLOW_BRAKING_MPS2 = 3.0  # whoever can stop with this as the light turns yellow is to stop
_FULL_STOP_MPS = 0.08
_APPROACH_POINTS, _TURN_POINTS, _TURN_SIN = 4, 12, 0.6
_JUNCTION_M = 40.0  # beyond a line that it has disregarded, an agent gives way to everybody


@ti.func
def line_gap(agent: Static) -> float:
    """From its front to the next stop line."""
    return agent.navigation.control_s - agent.navigation.at_s - 0.5 * agent.body.size.x


@ti.func
def halt_gap(agent: Static) -> float:
    """Until it should be at rest: at a red light, a stop sign that it has yet to obey, a pause, or its route's end."""
    gap = ti.select(agent.navigation.halts, line_gap(agent) - HALT_SHORT_M, FAR)
    return ti.min(gap, agent.route.end_s - agent.navigation.at_s, agent.goal.halt_gap_m)


@ti.func
def _turns_to_kerb_side(s: Static, agent: Static, k: int) -> Flag:
    """Just after its route's k-th point."""
    beyond = ti.min(k + _TURN_POINTS, agent.route.head)
    before = (route_point(s, agent, k).xy - route_point(s, agent, ti.max(k - _APPROACH_POINTS, 0)).xy).normalized(1e-6)
    after = (route_point(s, agent, beyond).xy - route_point(s, agent, beyond - 1).xy).normalized(1e-6)
    return to_frame(after, before).y < -_TURN_SIN


@ti.func
def meet_line(s: Static, world: Static, agent: Static, k: int) -> None:
    """The line at its route's k-th point has become the next; -1 for none. What it will do there is drawn once."""
    node = ti.select(k >= 0, route_point(s, agent, k).node, -1)
    chance = uniform(mix(agent.life.party_key, Stream.RULE_BREAKING), node - world.first_node)
    agent.navigation.turns_on_red = 0
    if has_traffic_sense(s, agent) and node >= 0 and 1.0 - chance < agent.parameters.turn_on_red_chance:
        agent.navigation.turns_on_red = _turns_to_kerb_side(s, agent, k)
    agent.navigation.has_stopped, agent.navigation.halts = 0, 0
    agent.navigation.disregards = has_traffic_sense(s, agent) and node >= 0 and chance < agent.parameters.rule_breaking


@ti.func
def see_light(s: Static, world: Static, agent: Static, tick: int) -> None:
    navigation, speed, light, halts = agent.navigation, agent.kinematics.speed, int(Light.UNKNOWN), False
    if navigation.control >= 0:
        light, gap, sense = light_at(s, world, navigation.control, tick), line_gap(agent), has_traffic_sense(s, agent)
        slow_mps = ti.select(sense, ti.max(agent.parameters.rolling_stop_mps, _FULL_STOP_MPS), STOPPED_MPS)
        on_red = light == Light.RED and navigation.turns_on_red
        slow_mps = ti.select(on_red, ti.min(slow_mps, STOPPED_MPS), slow_mps)
        if gap < STOP_ZONE_M and (speed < slow_mps or agent.baseline.has_stood):
            navigation.has_stopped = 1
        if on_red:
            light, navigation.on_red_until_s = Light.FLASHING_RED, navigation.control_s + SHOWN_M + NODE_SPACING_M
        if light == Light.FLASHING_RED and navigation.has_stopped:
            light = Light.UNKNOWN
        halts = light == Light.RED or light == Light.FLASHING_RED
        if (halts and navigation.disregards) or (on_red and not halts):
            navigation.intrudes_until_s = navigation.control_s + _JUNCTION_M
        elif (navigation.disregards or navigation.turns_on_red) and navigation.intrudes_until_s > navigation.control_s:
            navigation.intrudes_until_s = -FAR
        could_stop = speed * speed < 2 * YELLOW_BRAKING_MPS2 * (gap + 0.5) or navigation.halts != 0
        halts = halts or (sense and light == Light.YELLOW and could_stop)
        if light != Light.UNKNOWN and gap < STOP_ZONE_M:
            navigation.at_line_tick = tick
    agent.baseline.has_stood = 0
    navigation.light, navigation.halts = light, halts and not navigation.disregards

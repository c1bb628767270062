"""The next stop line on a route: what it shows, and whether the agent is to halt at it."""

from shred_sim.engine.kernels.common import Static, Stream, has_traffic_sense, mix, uniform
from shred_sim.engine.kernels.rules import STOP_ZONE_M, STOPPED_MPS
from shred_sim.engine.kernels.terrain import light_at
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR
from shred_sim.scene.model import Light

HALT_SHORT_M = 1.0  # of a stop line
YELLOW_BRAKING_MPS2 = 3.0  # whoever can stop with this as the light turns yellow is to stop
_FULL_STOP_MPS = 0.08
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
def meet_line(s: Static, world: Static, agent: Static, node: int) -> None:
    """Another line has become the next. Whether the agent will disregard it is drawn once for each line."""
    chance = uniform(mix(agent.life.party_key, Stream.RULE_BREAKING), node - world.first_node)
    agent.navigation.has_stopped, agent.navigation.halts = 0, 0
    agent.navigation.disregards = has_traffic_sense(s, agent) and node >= 0 and chance < agent.parameters.rule_breaking


@ti.func
def see_light(s: Static, world: Static, agent: Static, tick: int) -> None:
    navigation, speed, light, halts = agent.navigation, agent.kinematics.speed, int(Light.UNKNOWN), False
    if navigation.control >= 0:
        light, gap, sense = light_at(s, world, navigation.control, tick), line_gap(agent), has_traffic_sense(s, agent)
        slow_mps = ti.select(sense, ti.max(agent.parameters.rolling_stop_mps, _FULL_STOP_MPS), STOPPED_MPS)
        if gap < STOP_ZONE_M and (speed < slow_mps or agent.baseline.has_stood):
            navigation.has_stopped = 1
        if light == Light.FLASHING_RED and navigation.has_stopped:
            light = Light.UNKNOWN
        halts = light == Light.RED or light == Light.FLASHING_RED
        if halts and navigation.disregards:
            navigation.intrudes_until_s = navigation.control_s + _JUNCTION_M
        elif navigation.disregards and navigation.intrudes_until_s > navigation.control_s:
            navigation.intrudes_until_s = -FAR
        could_stop = speed * speed < 2 * YELLOW_BRAKING_MPS2 * (gap + 0.5) or navigation.halts != 0
        halts = halts or (sense and light == Light.YELLOW and could_stop)
        if light != Light.UNKNOWN and gap < STOP_ZONE_M:
            navigation.at_line_tick = tick
    agent.baseline.has_stood = 0
    navigation.light, navigation.halts = light, halts and not navigation.disregards

"""Overlapping boxes, and how closely an agent follows whatever is ahead of it."""

from shred_sim.engine.kernels.common import PEDESTRIAN, Flag, Static, box_gap, extent, to_frame, vec2
from shred_sim.engine.kernels.search import finds, on_level, search
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M

HEADWAY_S, HEADWAY_M = 1.0, 2.0  # the way ahead is this long; at rest, no more than half the agent's length
_TIME_GAPS = 1.5  # with traffic sense, it is this many of the agent's own instead, and crowding grows as a square
_ASIDE_M = 0.25  # crowding fades over this much room to the side
_SEARCH_MARGIN_M = 0.3
_LEAST_CURVING_MPS = 2.0  # below this, lateral acceleration says little about the path


@ti.func
def _crowding(agent: Static, other_half: vec2, offset: vec2, turn: vec2, headway: float) -> float:
    """From 0 to 1, along the arc that the agent is on. Whoever stands crowds nobody."""
    speed = ti.max(agent.kinematics.speed, 0.0)
    curvature = agent.kinematics.lateral_accel / ti.max(speed, _LEAST_CURVING_MPS) ** 2
    off_arc = vec2(offset.x, offset.y - 0.5 * offset.x**2 * curvature)
    gap = ti.abs(off_arc) - 0.5 * agent.body.size - extent(other_half, turn)
    crowding = 0.0
    if offset.x > 0.0 and gap.y < _ASIDE_M:
        closeness = ti.max(1.0 - ti.max(gap.x, 0.0) / headway, 0.0)
        crowding = closeness * ti.min(1.0 - gap.y / _ASIDE_M, 1.0) * ti.min(speed, 1.0)
    return crowding


@ti.func
def _reaches_into(entry: Static, centre: vec2, radius: float, z: float) -> Flag:
    return ((entry.xy - centre).norm_sqr() < (radius + entry.radius) ** 2) & on_level(entry, z, LEVEL_M)


@ti.func
def find_collisions(s: Static, world: Static, agent: Static):
    """Whether the agent overlaps anyone, whether that is a pedestrian, and how crowded its way ahead is."""
    p, z, forward, half = agent.kinematics.xy, agent.kinematics.z, agent.kinematics.forward, 0.5 * agent.body.size
    follows = s.config.traffic_sense and agent.body.type != PEDESTRIAN
    headway_s = ti.select(follows, _TIME_GAPS * agent.parameters.time_gap_s, HEADWAY_S)
    headway = headway_s * ti.max(agent.kinematics.speed, 0.0) + ti.min(HEADWAY_M, half.x)
    centre = p + 0.5 * headway * forward
    radius = s.grid[agent.life.grid_place].radius + 0.5 * headway + _SEARCH_MARGIN_M
    overlaps, with_pedestrian, crowding = False, False, 0.0
    near = search(s, world, agent, centre, radius + world.grid.largest_radius)
    while finds(s, near, _reaches_into, centre, radius, z):
        entry = s.grid[near.place]
        other = s.agents[entry.agent]
        offset, turn = to_frame(entry.xy - p, forward), to_frame(other.kinematics.forward, forward)
        other_half = 0.5 * other.body.size
        if box_gap(offset, turn, half, other_half) < 0.0 and not entry.gone:
            overlaps = True
            with_pedestrian = with_pedestrian or other.body.type == PEDESTRIAN
        crowding = ti.max(crowding, _crowding(agent, other_half, offset, turn, headway))
    return overlaps, with_pedestrian, ti.select(follows, crowding * crowding, crowding)

"""Measures what the features of `observations.paper` are made from, and writes them. It changes no state."""

from shred_sim.engine.kernels.access import measured, write_features
from shred_sim.engine.kernels.common import VEHICLE, Static, to_frame, vec2
from shred_sim.engine.kernels.grid import empty_ranking, ranked_agent, ranking_of
from shred_sim.engine.kernels.perception import SEEN_GRADE
from shred_sim.engine.kernels.search import finds, on_level, search
from shred_sim.engine.kernels.sight import rank_if_seen
from shred_sim.engine.kernels.terrain import light_at, tile_at
from shred_sim.engine.map_tables import ROAD_SEGMENTS, ROAD_SIGNALS, TILE_M
from shred_sim.engine.observations.paper import RANGE_M
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M


@ti.func
def write_nothing(s: Static, block: Static, first: int) -> None:
    for k in ti.static(range(block.numbers)):
        s.observations[first + k] = 0.0


@ti.func
def nearest_others(s: Static, world: Static, agent: Static, centre: vec2, count: Static):
    """Of those that it sees, ranked by their distance from a point."""
    p, z = agent.kinematics.xy, agent.kinematics.z
    nearest = empty_ranking(count)
    near = search(s, world, agent, p, RANGE_M)
    while finds(s, near):
        entry = s.grid[near.place]
        if on_level(entry, z, LEVEL_M + SEEN_GRADE * (entry.xy - p).norm()):
            rank_if_seen(s, world, agent, nearest, ranking_of((entry.xy - centre).norm_sqr(), entry.agent))
    return nearest


@ti.func
def road_list(s: Static, world: Static, agent: Static) -> int:
    """Where the segments and then the stop lines of the agent's quarter tile are listed; negative far from any road."""
    p = agent.kinematics.xy
    tile, half = tile_at(s, world, p, agent.kinematics.z), ti.cast(p * (2 / TILE_M), ti.i32) & 1
    return (4 * tile + 2 * half.y + half.x) * (ROAD_SEGMENTS + ROAD_SIGNALS)


@ti.func
def see_itself(s: Static, agent: Static, block: Static, first: int) -> None:
    goal = to_frame(agent.goal.xy - agent.kinematics.xy, agent.kinematics.forward)
    seen = measured(agent=agent, goal=goal, scaling=s.scaling[agent.body.type - VEHICLE])
    write_features(s.observations, first, block.features, seen)


@ti.func
def _see_others(s: Static, world: Static, agent: Static, block: Static, first: int) -> None:
    p, forward = agent.kinematics.xy, agent.kinematics.forward
    nearest = nearest_others(s, world, agent, p, block.items)
    for n in range(block.items):
        if ranked_agent(nearest[n]) < 0:
            write_nothing(s, block, first + n * block.numbers)
        else:
            other = s.agents[ranked_agent(nearest[n])]
            offset, turn = to_frame(other.kinematics.xy - p, forward), to_frame(other.kinematics.forward, forward)
            seen = measured(other=other, offset=offset, turn=turn)
            write_features(s.observations, first + n * block.numbers, block.features, seen)


@ti.func
def _see_road(s: Static, world: Static, agent: Static, block: Static, first: int, listed_from: Static) -> None:
    """Segments or stop lines, from the list of the quarter tile that the agent is in."""
    p, z, forward = agent.kinematics.xy, agent.kinematics.z, agent.kinematics.forward
    start = road_list(s, world, agent)
    listed = ti.max(start, 0) + listed_from
    for n in range(block.items):
        if s.nearest_items[listed + n] < 0 or start < 0:
            write_nothing(s, block, first + n * block.numbers)
        else:
            item, light = s.road_items[s.nearest_items[listed + n]], 0
            if ti.static(listed_from == ROAD_SEGMENTS):
                light = light_at(s, world, item.control, world.tick)
            offset, turn = to_frame(item.xy - p, forward), to_frame(item.forward, forward)
            seen = measured(item=item, offset=offset, turn=turn, height=item.z - z, light=light)
            write_features(s.observations, first + n * block.numbers, block.features, seen)


@ti.func
def observe_agent(s: Static, world: Static, agent: Static, layout: Static) -> None:
    first = agent.life.row * layout.width
    see_itself(s, agent, layout.ego, first)
    segments, signals = ti.static(layout.blocks["segments"], layout.blocks["signals"])
    _see_others(s, world, agent, layout.others, first + layout.others.offset)
    _see_road(s, world, agent, segments, first + segments.offset, 0)
    _see_road(s, world, agent, signals, first + signals.offset, ROAD_SEGMENTS)

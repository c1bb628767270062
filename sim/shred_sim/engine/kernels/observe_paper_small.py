"""Chooses what `observations.paper_small` shows among the published observation's items, and writes it.

Slots are few, so they go to what is nearest to a point ahead of the agent. It reads no route and changes no state.
"""

from shred_sim.engine.kernels.access import measured, write_features
from shred_sim.engine.kernels.common import PEDESTRIAN, Flag, Static, box_gap, clamp, to_frame, vec2
from shred_sim.engine.kernels.grid import empty_ranking, rank, ranked_agent, ranking_of
from shred_sim.engine.kernels.observe_paper import nearest_others, road_list, see_itself, write_nothing
from shred_sim.engine.kernels.perception import SEEN_GRADE, closest_approach_s
from shred_sim.engine.kernels.terrain import light_at
from shred_sim.engine.map_tables import CROSSWALK, EDGE, LANE, ROAD_SEGMENTS, ROAD_SIGNALS
from shred_sim.engine.observations.paper_small import HORIZON_S
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M

_LOOK_AHEAD_S = 1.0  # the point is this far ahead at the agent's speed, from its front
_FACING_COS = 0.5  # lanes and stop lines that point further from the agent's heading come last, or are left out
_ACROSS_M2 = 12.0**2
_ASIDE_FACTOR = 4.0  # a stop line to the side ranks like one this many times as far ahead


@ti.func
def _point_ahead(agent: Static) -> vec2:
    own = agent.kinematics
    return own.xy + (0.5 * agent.body.size.x + _LOOK_AHEAD_S * own.speed) * own.forward


@ti.func
def _nearest_point(item: Static, p: vec2) -> vec2:
    half_m = 0.5 * item.size.x
    return item.xy + clamp((p - item.xy).dot(item.forward), -half_m, half_m) * item.forward


@ti.func
def _on_level(item: Static, p: vec2, z: float) -> Flag:
    return ti.abs(item.z - z) < LEVEL_M + SEEN_GRADE * ti.abs(item.xy - p).sum()


@ti.func
def _see_others(s: Static, world: Static, agent: Static, block: Static, first: int) -> None:
    p, forward, half = agent.kinematics.xy, agent.kinematics.forward, 0.5 * agent.body.size
    nearest = nearest_others(s, world, agent, _point_ahead(agent), block.items)
    for n in range(block.items):
        if ranked_agent(nearest[n]) < 0:
            write_nothing(s, block, first + n * block.numbers)
        else:
            other = s.agents[ranked_agent(nearest[n])]
            offset, turn = to_frame(other.kinematics.xy - p, forward), to_frame(other.kinematics.forward, forward)
            closing, other_half = (
                other.kinematics.speed * turn - vec2(agent.kinematics.speed, 0.0),
                0.5 * other.body.size,
            )
            approach_s = closest_approach_s(offset, closing, HORIZON_S)
            seen = measured(
                other=other,
                offset=offset,
                turn=turn,
                closing=closing,
                gap_m=box_gap(offset, turn, half, other_half),
                approach_s=approach_s,
                approach_gap_m=box_gap(offset + approach_s * closing, turn, half, other_half),
            )
            write_features(s.observations, first + n * block.numbers, block.features, seen)


@ti.func
def _write_items(s: Static, world: Static, agent: Static, nearest: Static, block: Static, first: int, lit: Static):
    p, forward = agent.kinematics.xy, agent.kinematics.forward
    for n in range(block.items):
        if ranked_agent(nearest[n]) < 0:
            write_nothing(s, block, first + n * block.numbers)
        else:
            item, light = s.road_items[ranked_agent(nearest[n])], 0
            if ti.static(lit):
                light = light_at(s, world, item.control, world.tick)
            seen = measured(
                agent=agent,
                item=item,
                offset=to_frame(item.xy - p, forward),
                turn=to_frame(item.forward, forward),
                point=to_frame(_nearest_point(item, p) - p, forward),
                aside_m=to_frame(p - item.xy, item.forward).y,
                light=light,
            )
            write_features(s.observations, first + n * block.numbers, block.features, seen)


@ti.func
def _offer(best: Static, score: float, number: int) -> None:
    ranking = ranking_of(score, number)
    if ranking < best[best.n - 1]:
        rank(best, ranking)


@ti.func
def _nearest_segments(s: Static, agent: Static, listed: int, edge_slots: Static, lane_slots: Static):
    edges, lanes = empty_ranking(edge_slots), empty_ranking(lane_slots)
    p, z, forward, centre = agent.kinematics.xy, agent.kinematics.z, agent.kinematics.forward, _point_ahead(agent)
    own_kind = ti.select(agent.body.type == PEDESTRIAN, CROSSWALK, LANE)
    for k in range(ti.select(listed < 0, 0, ROAD_SEGMENTS)):
        number = s.nearest_items[listed + k]
        if number >= 0:
            item = s.road_items[number]
            if (item.kind == EDGE or item.kind == own_kind) and _on_level(item, p, z):
                squared = (_nearest_point(item, centre) - centre).norm_sqr()
                if item.kind == EDGE:
                    _offer(edges, squared, number)
                else:
                    across = own_kind == LANE and item.forward.dot(forward) < _FACING_COS
                    _offer(lanes, squared + ti.select(across, _ACROSS_M2, 0.0), number)
    return edges, lanes


@ti.func
def _nearest_lines(s: Static, agent: Static, listed: int, slots: Static):
    """Those that it faces and has not left behind."""
    lines, own = empty_ranking(slots), agent.kinematics
    for k in range(ti.select(listed < 0, 0, ROAD_SIGNALS)):
        number = s.nearest_items[listed + ROAD_SEGMENTS + k]
        if number >= 0:
            item = s.road_items[number]
            offset = to_frame(item.xy - own.xy, item.forward)
            faces = item.forward.dot(own.forward) > _FACING_COS and offset.x > -0.5 * agent.body.size.x
            if faces and _on_level(item, own.xy, own.z):
                _offer(lines, ti.abs(offset.x) + _ASIDE_FACTOR * ti.abs(offset.y), number)
    return lines


@ti.func
def observe_agent(s: Static, world: Static, agent: Static, layout: Static) -> None:
    first, listed = agent.life.row * layout.width, road_list(s, world, agent)
    edges, lanes, signals = ti.static(layout.blocks["edges"], layout.blocks["lanes"], layout.blocks["signals"])
    see_itself(s, agent, layout.ego, first)
    _see_others(s, world, agent, layout.others, first + layout.others.offset)
    nearest_edges, nearest_lanes = _nearest_segments(s, agent, listed, edges.items, lanes.items)
    nearest_lines = _nearest_lines(s, agent, listed, signals.items)
    _write_items(s, world, agent, nearest_edges, edges, first + edges.offset, False)
    _write_items(s, world, agent, nearest_lanes, lanes, first + lanes.offset, False)
    _write_items(s, world, agent, nearest_lines, signals, first + signals.offset, True)

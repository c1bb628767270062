"""Slow traffic that is bodily in the way at a junction or tight bend, such as a car that waits too far out.

Right of way knows only where lanes meet. This follows the agent's own box along its route.
"""

from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    Static,
    box_gap,
    clamp,
    direction,
    from_frame,
    leftward,
    to_frame,
    vec2,
)
from shred_sim.engine.kernels.dynamics import is_stuck
from shred_sim.engine.kernels.priority import SHORT_M, is_committed, travel
from shred_sim.engine.kernels.routes import between_points, route_point
from shred_sim.engine.map_tables import NODE_SPACING_M
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR, MOST_NEIGHBOURS

_NEAR_JUNCTION_M, _REACH_M, _STEP_M = 25.0, 30.0, 1.0
_SLOW_MPS, _SAME_WAY_COS = 4.0, 0.7
_TIGHT_BEND_MPS = 7.0
_FORESIGHT_S, _WALKER_FORESIGHT_S = 2.5, 1.0
_MARGIN_M, _EASING_M = 0.12, 6.0  # round its box, and over which it is taken to get back onto its route


@ti.func
def _on_route(s: Static, agent: Static, metres: float) -> vec2:
    place = ti.max(agent.navigation.cursor + agent.navigation.fraction + metres / NODE_SPACING_M, 0.0)
    return between_points(s, agent, place)


@ti.func
def _own_pose(s: Static, agent: Static, metres: float):
    behind, ahead = _on_route(s, agent, metres - _STEP_M), _on_route(s, agent, metres + _STEP_M)
    left_over = ti.max(1.0 - metres / _EASING_M, 0.0)
    tangent = (ahead - behind).normalized(1e-6)
    forward = from_frame(ti.math.mix(vec2(1.0, 0.0), agent.navigation.alignment, left_over).normalized(1e-6), tangent)
    return _on_route(s, agent, metres) + left_over * agent.navigation.offset * leftward(tangent), forward


@ti.func
def _its_pose(other: Static, seconds: float):
    """On its present arc, and no further than where it is to wait."""
    own = other.kinematics
    foresight_s = ti.select(other.body.type == PEDESTRIAN, _WALKER_FORESIGHT_S, _FORESIGHT_S)
    metres = clamp(own.speed * ti.min(seconds, foresight_s), 0.0, ti.max(other.navigation.last_wait_gap, 0.0) + SHORT_M)
    turn = metres * own.lateral_accel / ti.max(own.speed * own.speed, 0.01)
    half_turn = direction(0.5 * turn)
    chord = from_frame(half_turn, own.forward)
    return own.xy + metres * chord, from_frame(half_turn, chord)


@ti.func
def clear_of_m(s: Static, agent: Static, other: Static, room_m: float) -> float:
    """How far it can go before it has less than so much room from the other; FAR if it gets by."""
    half, its_half, clear_m = 0.5 * agent.body.size + _MARGIN_M, 0.5 * other.body.size, FAR
    metres, route_m = _STEP_M, route_point(s, agent, agent.route.head).at_s - agent.navigation.at_s
    while metres < ti.min(route_m, _REACH_M) and clear_m == FAR:
        p, forward = _own_pose(s, agent, metres)
        its_p, its_forward = _its_pose(other, travel(agent, metres)[0])
        gap = box_gap(to_frame(its_p - p, forward), to_frame(its_forward, forward), half, its_half)
        if gap < room_m:
            clear_m = metres - _STEP_M
        metres += ti.max(0.6 * gap, 0.5 * _STEP_M)
    return clear_m


@ti.func
def heed_bodies(s: Static, agent: Static) -> None:
    """It is to wait short of them, and if it still can, before the junction: driving up to them would box them in.
    Once it is stuck up against one, it is left to edge round them.
    """
    junction, own, clear_m = agent.junction, agent.kinematics, FAR
    close_quarters = junction.conflict_gap < _NEAR_JUNCTION_M or agent.navigation.bend_speed < _TIGHT_BEND_MPS
    if close_quarters and agent.body.type != PEDESTRIAN and agent.life.age > 0:
        for n in range(MOST_NEIGHBOURS):
            if agent.perception.neighbours[n] >= 0:
                other = s.agents[agent.perception.neighbours[n]]
                place = to_frame(other.kinematics.xy - own.xy, own.forward)
                if other.life.grid_place >= 0 and ti.abs(other.kinematics.speed) < _SLOW_MPS and place.x > 0.0:
                    in_file = other.kinematics.forward.dot(_own_pose(s, agent, place.norm())[1]) > _SAME_WAY_COS
                    if not (in_file or s.grid[other.life.grid_place].inert):
                        its_m = clear_of_m(s, agent, other, 0.0)
                        if its_m < clear_m:
                            clear_m, junction.in_the_way = its_m, agent.perception.neighbours[n]
    junction.clear_m = clear_m
    if clear_m < FAR and not is_stuck(agent):
        before = junction.entry_gap < clear_m < junction.exit_gap and not is_committed(agent, junction.entry_gap)
        junction.wait_gap = ti.min(junction.wait_gap, ti.select(before, junction.entry_gap, clear_m) - SHORT_M)
        junction.waits_for_somebody = 1

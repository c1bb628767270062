"""Joining a lane from a bay, a kerb or a verge. Nothing here steers: it measures how that goes, for the reward."""

from shred_sim.engine.kernels.common import Flag, Static, clamp, to_frame
from shred_sim.engine.kernels.way_in import PURSUIT_M, RADIUS_PER_LENGTH, STRAIGHT_IN_PER_LENGTH, steered_curvature
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import MOST_NEIGHBOURS, Manoeuvre
from shred_sim.scene.model import DT_S

_JOINED_M, _JOINED_COS = 1.0, 0.9
_EASY_RAD = 0.5  # from this angle to its lane, it can drive on forwards
_M_PER_RAD, _M_PER_STEEP_RAD = 1.5, 6.0  # what turning adds to the way, and turning from a steeper angle
_NOSE_IN_SIN, _FORWARDS_MPS = 0.6, 0.1


@ti.func
def _plan_backing(agent: Static) -> None:
    """From nose in, the way out is the way in reversed: straight back, and then an arc."""
    navigation, length = agent.navigation, agent.body.size.x
    side, turn = ti.select(navigation.offset > 0.0, 1, -1), navigation.alignment
    navigation.backs_from = ti.select(side * turn.y > _NOSE_IN_SIN, side, 0)
    clear_m = ti.abs(navigation.offset) - STRAIGHT_IN_PER_LENGTH * length * ti.abs(turn.y)
    navigation.turns_at_m = ti.min(clear_m, RADIUS_PER_LENGTH * length * (1.0 - turn.x))


@ti.func
def _room_lacking_m(s: Static, agent: Static) -> float:
    """To turn out past an obstacle straight ahead, as last seen. It fades as the agent points past it."""
    lacking, own = 0.0, agent.kinematics
    for n in range(ti.select(agent.life.age > 0, MOST_NEIGHBOURS, 0)):
        other = s.agents[ti.max(agent.perception.neighbours[n], 0)]
        if agent.perception.neighbours[n] >= 0 and other.life.grid_place >= 0:
            entry = s.grid[other.life.grid_place]
            place, reach = to_frame(entry.xy - own.xy, own.forward), 0.5 * (agent.body.size + other.body.size)
            if place.x > reach.x and entry.inert:
                in_line = clamp(2.0 * (1.0 - ti.abs(place.y) / reach.y), 0.0, 1.0)
                lacking = ti.max(lacking, in_line * (agent.body.size.x - (place.x - reach.x)))
    return lacking


@ti.func
def follow_joining(s: Static, agent: Static, fresh: Flag) -> None:
    navigation = agent.navigation
    if fresh:
        _plan_backing(agent)
    angle = ti.abs(ti.atan2(navigation.alignment.y, navigation.alignment.x))
    to_go = ti.abs(navigation.offset) + _M_PER_RAD * angle + _M_PER_STEEP_RAD * ti.max(angle - _EASY_RAD, 0.0)
    to_go += _room_lacking_m(s, agent)
    unmeasured = fresh or agent.life.age <= 1  # it has seen nobody before its first step
    navigation.gain_mps, navigation.to_go = ti.select(unmeasured, 0.0, (navigation.to_go - to_go) / DT_S), to_go
    navigation.backs_from, navigation.arc_miss_m = ti.select(angle > _EASY_RAD, navigation.backs_from, 0), 0.0
    if navigation.backs_from != 0:
        turns = navigation.backs_from * navigation.offset < navigation.turns_at_m
        lock = ti.select(agent.kinematics.speed < _FORWARDS_MPS, navigation.backs_from, -navigation.backs_from)
        wanted = ti.select(turns, lock / agent.body.size.x, 0.0)
        navigation.arc_miss_m = 0.5 * PURSUIT_M**2 * (wanted - steered_curvature(agent))
    if ti.abs(navigation.offset) < _JOINED_M and navigation.alignment.x > _JOINED_COS:
        agent.route.manoeuvre = Manoeuvre.NONE

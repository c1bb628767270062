"""Those who start out where no lane or footway leads, and go straight on."""

from shred_sim.engine.kernels.common import CYCLIST, PEDESTRIAN, VEHICLE, Flag, Static, manoeuvres, to_frame
from shred_sim.engine.kernels.rules import from_node
from shred_sim.engine.kernels.terrain import distance_at
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR

CROSSING_COS, _CROSSING_MPS = 0.5, 1.0  # a cyclist who rides this far across the lanes goes straight on
_STROLLING_COS, _STROLLING_ASIDE_M = 0.85, 2.0  # and so does a placed pedestrian this far from following a footway
_FOOTWAY_NEAR_M, _JOINS_FOOTWAY_CHANCE = 5.0, 0.3  # though a logged one may turn into it
_KERB_SIGHT_M, _TURNING_ROOM_M, _LEAST_RUN_M = 24, 7.0, 4.0
_ARRIVING_M, _SHORTEST_ARRIVAL_S, _LONGEST_ARRIVAL_S = 4.0, 3.0, 9.0


@ti.func
def room_to_cross_m(s: Static, world: Static, agent: Static) -> float:
    """How far a cyclist can ride straight on and still turn before the kerb. Others can go any distance."""
    own, room_m, on_road = agent.kinematics, FAR, False
    if agent.body.type == CYCLIST and manoeuvres(s, agent) and not s.config.training:
        for metres in range(_KERB_SIGHT_M):
            beyond = distance_at(s, world, own.xy + metres * own.forward, own.z) > 0.0
            if on_road and beyond:
                room_m = ti.min(room_m, metres - _TURNING_ROOM_M)
            on_road = on_road or not beyond
    return room_m


@ti.func
def goes_own_way(s: Static, world: Static, agent: Static, node: Static, draw: float) -> Flag:
    """Rather than along the nearest node's lane or footway. A vehicle does so if it is logged leaving the road."""
    own, kind, found = agent.kinematics, agent.body.type, False
    turn, left_m = to_frame(own.forward, node.forward), from_node(node, own.xy).y
    starts_moving = agent.life.age == 0 and agent.route.placed_moving
    if kind == CYCLIST and own.speed > _CROSSING_MPS and turn.x < CROSSING_COS:
        found = room_to_cross_m(s, world, agent) > _LEAST_RUN_M
    elif kind == PEDESTRIAN and starts_moving:
        joins = agent.baseline.from_history and (node.xy - own.xy).norm() < _FOOTWAY_NEAR_M
        found = turn.x < _STROLLING_COS or ti.abs(left_m) > _STROLLING_ASIDE_M
        found = found and not (joins and draw < _JOINS_FOOTWAY_CHANCE)
    elif kind == VEHICLE and starts_moving and agent.baseline.from_history:
        nose = own.xy + 0.5 * agent.body.size.x * own.forward
        found = turn.y * ti.select(left_m > 0.0, 1.0, -1.0) > CROSSING_COS and distance_at(s, world, nose, own.z) > 0.0
    return found


@ti.func
def arrives_after_m(agent: Static, draw: float) -> float:
    """Where a logged vehicle that goes its own way, as into a yard or across a car park, comes to rest."""
    return _ARRIVING_M + agent.kinematics.speed * ti.math.mix(_SHORTEST_ARRIVAL_S, _LONGEST_ARRIVAL_S, draw)

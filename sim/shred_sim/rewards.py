"""What a step earns. A term is one function here, with the range from which its weight is drawn.

The weight then is a range of scenarios, presets and the window, and the term's sum is in the training metrics.
A function takes the agent's state (`engine.state.Agent`), what `kernels.rewards` measured of the step, and its
weights; see `formulas` for what it may do with them. Lane terms have Gigaflow's forms; progress, route and traffic
terms are ours (see docs/method.md).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shred_sim.events import Event
from shred_sim.formulas import Number, clamp, exp, flag, has, maximum, minimum, soft, sqrt, where
from shred_sim.scenario.ranges import VEHICLES, WALKERS, WHEELED, Default, Parameter, Range
from shred_sim.scene.model import DT_S, AgentType

COST_PER_MPS = 0.1  # added to the weight of a collision or a red light
HALT_BRAKING_MPS2 = 2.0  # with shaping, the allowed speed falls towards a halt as if braking this hard
WAITING_SHARE = 0.6  # of the pay for progress, for speed that a line, a leader or somebody's priority denies it
MANOEUVRING_MPS, CREEPING_MPS = 2.5, 1.0
BACKING_MPS, BACKING_FORESIGHT_S = 0.7, 0.5
MOST_MISS_M = 2.0
PARKING_CARE = 2.5  # being off the way into or out of a bay costs this many times as much
CATCHING_UP_S, CATCHING_UP_MPS2, COASTING_MPS2 = 2.0, 1.4, 0.3
FORESIGHT_S, AMPLE_SPARE_S, CLOSE_QUARTERS_M = 1.0, 3.0, 10.0
BEND_URGENCY = 2.0  # on speed that is too much for a bend, unless it is braking
FROZEN_S, MOST_URGENCY, CREEPING_ROOM_M = 4.0, 3.0, 2.5
CREEP_FACTOR = 10.0  # on speed where none is allowed, so that a queue stands still
USUAL_COLLISION_WEIGHT, NO_ROOM_COST = 7.5, 0.5
BRISK_COMFORT_WEIGHT, GENTLENESS = 0.004, (0.6, 1.1)
FULL_GAIN_MPS = 2.0  # getting nearer to the lane that it is joining at this rate pays as much as the wanted speed
GAP_PULL_M, GAP_PULL_PER_M, GAP_PULL_PER_S = 10.0, 0.015, 0.25  # without it, a wrong gap barely counts at speed
FULL_WORTH_SHARE = 0.4  # of the wanted speed, gained by changing lane
BLOCKING_AFTER_S = 1.0
STANDSTILL_MPS = 0.2  # an agent with no goal earns nothing from this speed on
PULL_OUT_S_PER_M = 0.6  # a metre towards the passing line pays as much as this long at the desired speed
CLOSING_UP_M = 4.0  # over which progress fades, from two lengths behind an obstacle
WALKING_SLACK_M = 0.15  # a pedestrian may be this far off the route for nothing
CROSSING_SLACK_M = 1.5  # with shaping, how near a route that crosses the road a pedestrian is excused
LANE_WIDTH_M = 3.5
MOVING_MPS = 2.5
FACING_COS = 0.5  # within 60° of the lane
_TRAINED = {  # wider ranges, for the weights that a policy observes
    "collision_weight": (3, 12),
    "offroad_weight": (2, 8),
    "comfort_weight": (0.0005, 0.03),
    "headway_weight": (0.05, 0.8),
    "red_light_weight": (1.5, 6),
    "stop_line_weight": (0.2, 1.5),
    "speeding_weight": (0.4, 4),
    "road_incursion_weight": (0, 2),
    "route_weight": (0.01, 0.12),
    "lane_change_weight": (0, 1),
}


@dataclass(frozen=True)
class Term:
    earned: Callable[..., Number]
    weights: tuple[Parameter, ...]


TERMS: dict[str, Term] = {}


def term(*weights: Parameter) -> Callable[[Callable[..., Number]], None]:
    return lambda earned: TERMS.update({earned.__name__: Term(earned, weights)})


def weight(
    name: str, unit: str, defaults: tuple[Default, Default, Default], help: str, types: Any = tuple(AgentType)
) -> Parameter:
    """`defaults` are for vehicles, pedestrians and cyclists."""
    trained = {kind: Range(*_TRAINED[name]) for kind in types if name in _TRAINED}
    return Parameter(name, "rewards", unit, (0.0, 100.0), *defaults, help, types=types, trained=trained)


def _penalty(step: Any, event: Event, cost: Number) -> Number:
    """`step.events` holds a collision or off-road flag only in the step in which it begins."""
    return where(has(step.events, event), -step.penalty_scale * cost, 0.0)


def _obeys(step: Any) -> Number:
    """A line that its `rule_breaking` has it disregard costs nothing."""
    return 1.0 - flag(step.intrudes)


def _free_speed(agent: Any, step: Any) -> Number:
    """What it wants on an empty road."""
    desired = agent.navigation.desired_speed
    corners = step.traffic_sense & (agent.body.type != AgentType.PEDESTRIAN)
    return where(corners, minimum(desired, maximum(step.bend_speed_mps, MANOEUVRING_MPS)), desired)


def _drives_with_sense(agent: Any, step: Any) -> Number:
    return step.traffic_sense & (agent.body.type == AgentType.VEHICLE)


def _gentleness(agent: Any, step: Any) -> Number:
    """A factor on how hard a vehicle is to brake and speed up. Comfort's own cost hardly shows beside those terms."""
    factor = sqrt(sqrt(BRISK_COMFORT_WEIGHT / maximum(agent.parameters.comfort_weight, 1e-6)))
    return where(_drives_with_sense(agent, step), clamp(factor, *GENTLENESS), 1.0)


def _following_speed(agent: Any, step: Any) -> Number:
    """The speed from which it can match its leader's braking after its own time gap (Krauss's form). Behind a leader
    at a steady speed, this is that speed just where the gap is the wanted one.
    """
    time_gap_s, leader = agent.parameters.time_gap_s, maximum(step.leader_speed_mps, 0.0)
    lag, gap_m = HALT_BRAKING_MPS2 * time_gap_s, step.leader_gap_m - step.standstill_gap_m
    room, excess_m = 2 * HALT_BRAKING_MPS2 * gap_m, gap_m - time_gap_s * leader
    pull = clamp(excess_m, -GAP_PULL_M, GAP_PULL_M) * minimum(GAP_PULL_PER_M * leader, GAP_PULL_PER_S)
    return maximum(sqrt(maximum(lag**2 + leader**2 + room, 0.0)) - lag + pull, 0.0)


def _halting_speed(agent: Any, step: Any, further_m: Number = 0.0) -> Number:
    gap_m = where(step.traffic_sense, minimum(step.halt_gap_m, agent.junction.wait_gap), step.halt_gap_m)
    return sqrt(2 * HALT_BRAKING_MPS2 * _gentleness(agent, step) * maximum(gap_m - further_m, 0.0))


def _allowed_speed(agent: Any, step: Any) -> Number:
    """Up to this, speed is paid; beyond it, it costs."""
    held = _halting_speed(agent, step)
    held = where(step.traffic_sense, minimum(held, _following_speed(agent, step)), held)
    allowed = where(step.shaping, minimum(_free_speed(agent, step), held), _free_speed(agent, step))
    joining = MANOEUVRING_MPS * (1.0 + 2.0 * maximum(agent.navigation.alignment.x, 0.0) ** 2)
    allowed = where(step.joining, joining, allowed)
    return where(step.routed & (agent.goal.pause_s <= 0.0), allowed, 0.0)


@term(
    weight(
        "collision_weight",
        "",
        ((5, 10), (3, 5), (4, 8)),
        "Cost of a collision. It doubles for a vehicle that hits a pedestrian.",
    )
)
def collision(agent: Any, step: Any, weight: Number) -> Number:
    factor = where(step.hit_pedestrian & (agent.body.type == AgentType.VEHICLE), 2.0, 1.0)
    return _penalty(step, Event.COLLISION, factor * (weight + COST_PER_MPS * abs(agent.kinematics.speed)))


@term(weight("offroad_weight", "", ((3.5, 6), 0, (3, 4)), "Cost of leaving the road.", WHEELED))
def offroad(agent: Any, step: Any, weight: Number) -> Number:
    return _penalty(step, Event.OFF_ROAD, weight)


@term(
    weight(
        "comfort_weight",
        "",
        ((0.002, 0.009), (0.0005, 0.002), (0.001, 0.003)),
        "Cost per step of hard acceleration, braking, cornering and jerk. A higher one also lowers the braking and "
        "speeding up that a vehicle is paid for.",
    )
)
def comfort(agent: Any, step: Any, weight: Number) -> Number:
    """How many of the type's four limits are exceeded; with shaping, plus a cost that grows from zero."""
    accel, lateral, jerk, lateral_jerk = shares = step.shares_of_comfort_limits
    exceeded = sum(flag(share > 1.001) for share in shares)  # an input at its limit may be rounded over it
    graded = 1.5 * (minimum(accel, 2.0) ** 2 + lateral**2) + 0.1 * minimum(jerk + 2.0 * lateral_jerk, 3.0)
    return -step.penalty_scale * weight * (exceeded + flag(step.shaping) * graded)


@term(
    weight(
        "headway_weight",
        "/s",
        ((0.2, 0.4), (0.05, 0.12), (0.16, 0.32)),
        "Cost of closing up on whatever is straight ahead.",
    )
)
def headway(agent: Any, step: Any, weight: Number) -> Number:
    """With traffic sense it stands for the risk of a collision, and so grows with what one costs."""
    risk = where(step.parking, 0.0, agent.parameters.collision_weight / USUAL_COLLISION_WEIGHT)
    return -weight * DT_S * step.crowding * where(_drives_with_sense(agent, step), risk, 1.0)


@term(weight("red_light_weight", "", ((2.5, 4), (1.5, 2), (2, 3.5)), "Cost of running a red light."))
def red_light(agent: Any, step: Any, weight: Number) -> Number:
    return _penalty(step, Event.RED_LIGHT, weight + COST_PER_MPS * abs(agent.kinematics.speed)) * _obeys(step)


@term(
    weight(
        "stop_line_weight",
        "",
        ((0.6, 1.2), 0, (0.4, 0.8)),
        "Cost of not stopping at a stop sign, or of nosing over the line at a red light.",
        WHEELED,
    )
)
def stop_line(agent: Any, step: Any, weight: Number) -> Number:
    return _penalty(step, Event.STOP_LINE, weight) * _obeys(step)


@term(
    weight("speeding_weight", "/s", ((1.4, 2.4), (0.4, 0.8), (0.4, 0.8)), "Cost of going faster than the wanted speed.")
)
def speeding(agent: Any, step: Any, weight: Number) -> Number:
    """With traffic sense, a vehicle is also charged for braking too late for a halt or a bend."""
    own = agent.kinematics
    speed = where(step.joining | step.parking, abs(own.speed), own.speed)
    soon = own.speed + FORESIGHT_S * own.accel
    late = soon - _halting_speed(agent, step, 0.5 * FORESIGHT_S * maximum(own.speed + soon, 0.0))
    over_mps = own.speed - maximum(step.bend_speed_mps, MANOEUVRING_MPS)
    late = maximum(late, minimum(BEND_URGENCY * over_mps, over_mps + FORESIGHT_S * (own.accel + HALT_BRAKING_MPS2)))
    foresees = _drives_with_sense(agent, step) & step.routed
    allowed = _allowed_speed(agent, step)
    creeping = where(allowed > 0.0, 0.0, clamp(CREEP_FACTOR * own.speed, 0.0, 1.0))
    excess = maximum(speed - allowed, 0.0) + flag(foresees) * (maximum(late, 0.0) + creeping)
    return -weight * DT_S * excess / step.type_speed_cap_mps


@term(
    weight(
        "road_incursion_weight",
        "/s",
        (0, (0.5, 1), 0),
        "A pedestrian's cost of being on the roadway outside a crosswalk.",
        WALKERS,
    )
)
def road_incursion(agent: Any, step: Any, weight: Number) -> Number:
    crossing_as_routed = (agent.navigation.node < 0) & (abs(agent.navigation.offset) < CROSSING_SLACK_M)
    excused = flag(step.shaping) * where(step.routed, flag(crossing_as_routed), 1.0)
    return -weight * DT_S * flag(step.on_roadway) * (1.0 - excused)


@term(weight("route_weight", "/s", ((0.04, 0.08), (0.04, 0.08), (0.04, 0.08)), "Cost of being off the route's line."))
def route(agent: Any, step: Any, weight: Number) -> Number:
    """Between the route and the line on which it passes an obstacle is free. In or out of a bay, and at a walking pace,
    it counts where a vehicle is steering for: that shows at once, and its place only when it is too late.
    """
    offset, miss = agent.navigation.offset, minimum(abs(agent.navigation.arc_miss_m), MOST_MISS_M)
    astray = abs(offset - clamp(offset, minimum(step.detour_m, 0.0), maximum(step.detour_m, 0.0)))
    astray = maximum(astray - WALKING_SLACK_M * flag(agent.body.type == AgentType.PEDESTRIAN), 0.0)
    cost = where(step.parking | step.joining, PARKING_CARE * miss, soft(astray) + miss)
    return -weight * DT_S * flag(step.routed) * 2.0 * cost


@term(
    weight(
        "progress_weight",
        "/s",
        (0.2, 0.2, 0.2),
        "Pay for moving along the route at the wanted speed, for waiting where it must, and for standing with no goal.",
    )
)
def progress(agent: Any, step: Any, weight: Number) -> Number:
    speed, navigation = agent.kinematics.speed, agent.navigation
    free, allowed = _free_speed(agent, step), _allowed_speed(agent, step)
    along = minimum(speed * navigation.alignment.x, allowed) / free
    has_cause = (agent.lanes.leader_inert == 0) | (agent.junction.waits_to_pass != 0)
    waiting = flag(step.traffic_sense & has_cause) * WAITING_SHARE * (1.0 - allowed / free)
    # Closing up on an obstacle is no progress. Moving out beside it is.
    room = clamp((agent.perception.gap_in_line - 2.0 * agent.body.size.x) / CLOSING_UP_M + 1.0, 0.0, 1.0)
    towards_detour = clamp(2.0 * (step.detour_m - navigation.offset), -1.0, 1.0)
    passing = along * room + PULL_OUT_S_PER_M * speed * navigation.alignment.y * towards_detour
    standing = 1.0 - minimum(abs(speed) / STANDSTILL_MPS, 1.0)
    going = where(step.detour_m != 0.0, passing, along) + waiting
    going = where(agent.standoff.left_s > 0.0, WAITING_SHARE, going)
    going = where(step.joining, minimum(navigation.gain_mps / FULL_GAIN_MPS, 1.0), going)
    return weight * DT_S * where(step.routed & (agent.goal.pause_s <= 0.0), going, standing)


@term(
    weight(
        "give_way_weight",
        "/s",
        ((0.6, 1.2), (0.4, 0.8), (0.6, 1.2)),
        "Cost of getting in the way of somebody with priority.",
    )
)
def give_way(agent: Any, step: Any, weight: Number) -> Number:
    """At a conflict, or by moving over in front of them."""
    return -step.penalty_scale * weight * DT_S * maximum(agent.junction.intrusion, agent.lanes.cut_in)


def _urgency(agent: Any, step: Any) -> Number:
    """Among others at a junction, hurrying a driver only makes it scrape them. But one who stands with nothing to wait
    for holds everybody up, which is the worse the longer it lasts.
    """
    junction, stalled_s = agent.junction, agent.conduct.stalled_s
    unhindered = (junction.spare_s > AMPLE_SPARE_S) | (junction.conflict_gap > CLOSE_QUARTERS_M)
    has_room = unhindered & (junction.clear_m > CLOSE_QUARTERS_M)
    could_go = (_allowed_speed(agent, step) > MANOEUVRING_MPS) & (junction.clear_m > CREEPING_ROOM_M)
    frozen = could_go & (stalled_s > FROZEN_S) & (flag(step.joining) == 0.0)
    urgency = where(frozen, minimum(stalled_s / FROZEN_S, MOST_URGENCY), flag(has_room))
    return urgency * flag(agent.standoff.left_s == 0.0)


@term(weight("dawdling_weight", "/s", (0.15, 0, 0), "Cost of not speeding up when it may go faster.", VEHICLES))
def dawdling(agent: Any, step: Any, weight: Number) -> Number:
    """Pay for progress alone hardly tells 90% of the allowed speed from 100%, or one time gap from another."""
    own = agent.kinematics
    most = CATCHING_UP_MPS2 * agent.parameters.acceleration * _gentleness(agent, step)
    due = minimum((_allowed_speed(agent, step) - own.speed) / CATCHING_UP_S, most)
    shortfall = maximum(due - maximum(own.accel, -COASTING_MPS2), 0.0)
    # Where there is no allowed speed to keep up with, standing must not be the way to escape this.
    stuck = (agent.lanes.leader_inert != 0) & (step.leader_gap_m < minimum(step.halt_gap_m, agent.junction.wait_gap))
    gain_mps = where(step.joining, agent.navigation.gain_mps, maximum(own.speed, 0.0))
    shortfall = where(step.joining | stuck, clamp(1.0 - gain_mps / CREEPING_MPS, 0.0, 2.0), shortfall)
    return -weight * DT_S * shortfall * _urgency(agent, step) * flag(step.traffic_sense & step.routed)


@term(weight("making_room_weight", "/s", (0.4, 0, 0), "Cost of not backing up for one whom it has boxed in.", VEHICLES))
def making_room(agent: Any, step: Any, weight: Number) -> Number:
    """By the speed that it will soon have. Once there is room, it is to stand."""
    own = agent.kinematics
    miss_mps = abs(own.speed + BACKING_FORESIGHT_S * own.accel + BACKING_MPS * agent.standoff.backs_up)
    return -weight * DT_S * flag(agent.standoff.left_s > 0.0) * minimum(miss_mps, 2.0)


@term(weight("overtaking_weight", "/s", (0.3, 0, 0), "Cost of staying in a lane when the next offers more.", VEHICLES))
def overtaking(agent: Any, step: Any, weight: Number) -> Number:
    worth = agent.lanes.better_by_mps / (FULL_WORTH_SHARE * agent.navigation.desired_speed)
    return -weight * DT_S * minimum(worth, 1.0)


@term(weight("blocking_weight", "/s", (0.12, 0, 0.12), "Cost of standing in a junction, except to give way.", WHEELED))
def blocking(agent: Any, step: Any, weight: Number) -> Number:
    stands = (agent.kinematics.standing_s > BLOCKING_AFTER_S) & (agent.junction.waits_for_somebody == 0)
    return -weight * DT_S * flag(stands & (agent.junction.inside != 0))


@term(weight("lane_change_weight", "", ((0.02, 0.16), 0, 0), "Cost of choosing another lane.", VEHICLES))
def lane_change(agent: Any, step: Any, weight: Number) -> Number:
    return -weight * flag(step.changed_lane) - NO_ROOM_COST * flag(step.signalled_without_room)


@term(weight("goal_weight", "", (0.04, 0.02, 0.04), "Pay for reaching a goal."))
def goal(agent: Any, step: Any, weight: Number) -> Number:
    return weight * flag(has(step.events, Event.GOAL))


@term(
    weight("lane_align_weight", "/s", (0.0125, 0, 0.0125), "Pay for pointing along the lane.", WHEELED),
    weight(
        "velocity_align_weight",
        "×",
        (0.5, 0, 0.5),
        "The part of lane alignment that charges speed against the lane's direction.",
        WHEELED,
    ),
)
def lane_align(agent: Any, step: Any, weight: Number, velocity_share: Number) -> Number:
    against = minimum(step.lane_cos, 0.0) + velocity_share * minimum(agent.kinematics.speed * step.lane_cos, 0.0)
    pointing = 0.0025 * (1.0 - abs(step.lane_angle_rad) / (0.5 * math.pi))
    return weight * DT_S * flag(step.in_lane) * (against + pointing)


@term(weight("lane_centre_weight", "/s", (0.004, 0, 0), "Cost of being off the lane's centre.", WHEELED))
def lane_centre(agent: Any, step: Any, weight: Number) -> Number:
    error = abs(step.lane_offset_m - agent.parameters.centre_bias_m)
    cost = where(step.lane_cos > FACING_COS, error, 0.0) - 0.05 * exp(0.5 - error)
    return -weight * DT_S * flag(step.in_lane) * cost


@term(weight("velocity_weight", "/s", (0.0025, 0, 0), "Pay for moving along the lane.", WHEELED))
def velocity(agent: Any, step: Any, weight: Number) -> Number:
    moving = step.in_lane & (abs(agent.kinematics.speed) > MOVING_MPS)
    return weight * DT_S * flag(moving) * maximum(step.lane_cos, 0.0)


@term(weight("reverse_weight", "/s", (0.01, 0, 0), "Cost of reversing."))
def reverse(agent: Any, step: Any, weight: Number) -> Number:
    return -weight * DT_S * flag(agent.kinematics.speed < 0.0)


@term(weight("survival_weight", "", (2.5e-5, 0, 0), "Pay for each step."))
def survival(agent: Any, step: Any, weight: Number) -> Number:
    return weight


@term(
    weight(
        "edge_preference_weight",
        "/s",
        (0, 0, 0.01),
        "A cyclist's pay for keeping to the kerb side of the lane.",
        WHEELED,
    )
)
def edge_preference(agent: Any, step: Any, weight: Number) -> Number:
    return weight * DT_S * flag(step.in_lane) * clamp(-step.lane_offset_m / LANE_WIDTH_M, -1.0, 1.0)

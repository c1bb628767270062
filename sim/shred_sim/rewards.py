"""What a step earns. A term is one function here, with the range from which its weight is drawn.

The weight then is a range of scenarios, presets and the window, and the term's sum is in the training metrics.
A function takes the agent's state (`engine.state.Agent`), what `kernels.rewards` measured of the step, and its
weights; see `formulas` for what it may do with them. Lane terms have Gigaflow's forms; progress, route and headway are
ours (see docs/method.md).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shred_sim.events import Event
from shred_sim.formulas import Number, clamp, exp, flag, has, maximum, minimum, sqrt, where
from shred_sim.scenario.ranges import WALKERS, WHEELED, Default, Parameter
from shred_sim.scene.model import DT_S, AgentType

COST_PER_MPS = 0.1  # added to the weight of a collision or a red light
HALT_BRAKING_MPS2 = 2.0  # with shaping, the allowed speed falls towards a halt as if braking this hard
STANDSTILL_MPS = 0.2  # an agent with no goal earns nothing from this speed on
PULL_OUT_S_PER_M = 0.6  # a metre towards the passing line pays as much as this long at the desired speed
CLOSING_UP_M = 4.0  # over which progress fades, from two lengths behind an obstacle
WALKING_SLACK_M = 0.15  # a pedestrian may be this far off the route for nothing
CROSSING_SLACK_M = 1.5  # with shaping, how near a route that crosses the road a pedestrian is excused
LANE_WIDTH_M = 3.5
MOVING_MPS = 2.5
FACING_COS = 0.5  # within 60° of the lane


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
    return Parameter(name, "rewards", unit, (0.0, 100.0), *defaults, help, types=types)


def _penalty(step: Any, event: Event, cost: Number) -> Number:
    """`step.events` holds a collision or off-road flag only in the step in which it begins."""
    return where(has(step.events, event), -step.penalty_scale * cost, 0.0)


def _allowed_speed(agent: Any, step: Any) -> Number:
    desired = agent.navigation.desired_speed
    braked = minimum(desired, sqrt(2 * HALT_BRAKING_MPS2 * maximum(step.halt_gap_m, 0.0)))
    return where(step.routed, where(step.shaping, braked, desired), 0.0)


@term(
    weight(
        "collision_weight",
        "",
        ((4, 10), (3, 7), (4, 10)),
        "Cost of a collision. It doubles for a vehicle that hits a pedestrian.",
    )
)
def collision(agent: Any, step: Any, weight: Number) -> Number:
    factor = where(step.hit_pedestrian & (agent.body.type == AgentType.VEHICLE), 2.0, 1.0)
    return _penalty(step, Event.COLLISION, factor * (weight + COST_PER_MPS * abs(agent.kinematics.speed)))


@term(weight("offroad_weight", "", ((4, 8), 0, (3, 6)), "Cost of leaving the road.", WHEELED))
def offroad(agent: Any, step: Any, weight: Number) -> Number:
    return _penalty(step, Event.OFF_ROAD, weight)


@term(
    weight(
        "comfort_weight",
        "",
        ((0.002, 0.02), (0.0005, 0.003), (0.001, 0.006)),
        "Cost per step of hard acceleration, braking, cornering and jerk.",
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
        ((0.2, 0.8), (0.1, 0.4), (0.2, 0.8)),
        "Cost of closing up on whatever is straight ahead.",
    )
)
def headway(agent: Any, step: Any, weight: Number) -> Number:
    return -weight * DT_S * step.crowding


@term(weight("red_light_weight", "", ((3, 6), 0, (3, 6)), "Cost of running a red light.", WHEELED))
def red_light(agent: Any, step: Any, weight: Number) -> Number:
    return _penalty(step, Event.RED_LIGHT, weight + COST_PER_MPS * abs(agent.kinematics.speed))


@term(
    weight(
        "stop_line_weight",
        "",
        ((0.5, 1.5), 0, (0.2, 1.0)),
        "Cost of not stopping at a stop sign, or of nosing over the line at a red light.",
        WHEELED,
    )
)
def stop_line(agent: Any, step: Any, weight: Number) -> Number:
    return _penalty(step, Event.STOP_LINE, weight)


@term(weight("speeding_weight", "/s", ((2, 4), (0.5, 2), (0.5, 2)), "Cost of going faster than the wanted speed."))
def speeding(agent: Any, step: Any, weight: Number) -> Number:
    excess = maximum(agent.kinematics.speed - _allowed_speed(agent, step), 0.0)
    return -weight * DT_S * excess / step.type_speed_cap_mps


@term(
    weight(
        "road_incursion_weight",
        "/s",
        (0, (0.5, 2), 0),
        "A pedestrian's cost of being on the roadway outside a crosswalk.",
        WALKERS,
    )
)
def road_incursion(agent: Any, step: Any, weight: Number) -> Number:
    crossing_as_routed = (agent.navigation.node < 0) & (abs(agent.navigation.offset) < CROSSING_SLACK_M)
    excused = flag(step.shaping) * where(step.routed, flag(crossing_as_routed), 1.0)
    return -weight * DT_S * flag(step.on_roadway) * (1.0 - excused)


@term(weight("route_weight", "/s", ((0.04, 0.08), (0.02, 0.05), (0.04, 0.08)), "Cost of being off the route's line."))
def route(agent: Any, step: Any, weight: Number) -> Number:
    """Anywhere between the route and the line on which it passes an obstacle is free."""
    offset = agent.navigation.offset
    astray = abs(offset - clamp(offset, minimum(step.detour_m, 0.0), maximum(step.detour_m, 0.0)))
    astray = maximum(astray - WALKING_SLACK_M * flag(agent.body.type == AgentType.PEDESTRIAN), 0.0)
    return -weight * DT_S * flag(step.routed) * 2.0 * astray / (1.0 + astray)


@term(
    weight(
        "progress_weight",
        "/s",
        (0.2, 0.2, 0.2),
        "Pay for moving along the route at the wanted speed, or for standing when there is no goal.",
    )
)
def progress(agent: Any, step: Any, weight: Number) -> Number:
    speed, navigation = agent.kinematics.speed, agent.navigation
    along = minimum(speed * navigation.alignment.x, _allowed_speed(agent, step)) / navigation.desired_speed
    # Closing up on an obstacle is no progress, since nobody can back away from it. Moving out beside it is.
    room = clamp((agent.perception.gap_in_line - 2.0 * agent.body.size.x) / CLOSING_UP_M + 1.0, 0.0, 1.0)
    towards_detour = clamp(2.0 * (step.detour_m - navigation.offset), -1.0, 1.0)
    passing = along * room + PULL_OUT_S_PER_M * speed * navigation.alignment.y * towards_detour
    standing = 1.0 - minimum(abs(speed) / STANDSTILL_MPS, 1.0)
    return weight * DT_S * where(step.routed, where(step.detour_m != 0.0, passing, along), standing)


@term(weight("goal_weight", "", (0.2, 0.1, 0.2), "Pay for reaching a goal."))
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


@term(weight("reverse_weight", "/s", (0.004, 0, 0), "Cost of reversing."))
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

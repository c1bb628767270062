"""Every per-agent parameter, declared once for the YAML, the window, the kernels and the reference page."""

from functools import cache

from shred_sim.errors import InputError, unknown
from shred_sim.rewards import TERMS
from shred_sim.scenario.ranges import VEHICLES, WALKERS, WHEELED, Parameter, Range, Ranges
from shred_sim.scene.model import ROAD_USERS, AgentType

_GAIN, _WIDE, _NARROW = (0.1, 3.0), (0.5, 1.5), (0.7, 1.3)
_POLICY, _PACED, _ROUTED, _IDM = ("policy",), ("policy", "idm"), ("policy", "idm", "external", "model"), ("idm",)
SPEED_CAP_MPS = {AgentType.VEHICLE: 20.0, AgentType.PEDESTRIAN: 3.0, AgentType.CYCLIST: 10.0, AgentType.OTHER: 10.0}


def _trained(*by_type: tuple[float, float] | None) -> dict[AgentType, Range]:
    return {kind: Range(*ends) for kind, ends in zip(ROAD_USERS, by_type, strict=False) if ends}


# The defaults are the laptop preset's; presets/paper.yaml holds the published ones where they differ.
# fmt: off
PARAMETERS = {p.name: p for p in (
    Parameter("speed_limit_mps", "speed", "m/s", (0.1, 60), 45, (1.05, 1.7), (3.5, 6.5),
              "The fastest this agent wants to go.", _PACED, trained=_trained(None, (0.4, 2.8), (2, 9))),
    Parameter("speed_factor", "speed", "×", _GAIN, (0.8, 1.2), 1, 1,
              "A vehicle's wanted speed as a share of its lane's limit.", _PACED, VEHICLES, _trained((0.25, 1.7))),
    Parameter("start_speed_mps", "speed", "m/s", (0, 60), (0, 35), (0, 1.5), (0, 5),
              "Speed at the start. A spawned agent's is lowered to what the place and the traffic allow; left at "
              "its default, also to the lower ends of speed_limit_mps and top_speed."),
    Parameter("time_gap_s", "style", "s", (0.3, 5), (0.7, 1.7), 1, (0.6, 1.2),
              "The gap that it keeps when following: 2 m, and this long at its speed.", _POLICY, WHEELED,
              _trained((0.3, 3.2)), "traffic_sense"),
    Parameter("accepted_gap_s", "style", "s", (0, 6), (0.7, 1.8), (0.5, 1.5), (0.7, 1.8),
              "When it gives way: the time that it wants between clearing the other's path and their arrival.",
              trained=_trained((0, 4)), needs="traffic_sense"),
    Parameter("rule_breaking", "style", "", (0, 1), 0, 0.11, 0.05,
              "Chance that it disregards a red light or stop sign. It then gives way to whoever is crossing.",
              trained=_trained((0, 0.8), (0, 1), (0, 1)), needs="traffic_sense"),
    Parameter("rolling_stop_mps", "style", "m/s", (0, 4), 0, 0, 0,
              "The speed down to which it slows for a stop sign before it goes on. From 1 m/s that breaks the rule.",
              _POLICY, VEHICLES, needs="traffic_sense"),
    Parameter("turn_on_red_chance", "style", "", (0, 1), 0, 0, 0,
              "Chance that it takes a red light for a stop sign when it turns to the kerb side, as most of the US "
              "allows. It then gives way to everybody, and runs no red.", _POLICY, VEHICLES, _trained((0, 1)),
              "traffic_sense"),
    Parameter("throttle", "dynamics", "×", _GAIN, _NARROW, 1, _NARROW, "Gain on the longitudinal input.",
              trained=_trained(_WIDE)),
    Parameter("steering", "dynamics", "×", _GAIN, _NARROW, (0.5, 1.2), _NARROW, "Gain on the lateral input.",
              trained=_trained(_WIDE)),
    Parameter("acceleration", "dynamics", "×", _GAIN, (0.5, 1.1), 1, (0.4, 0.9),
              "Scales the cap on forward acceleration: 2.5 m/s² for vehicles, 1.5 for pedestrians, 2 for cyclists.",
              trained=_trained((0.25, 1.6), None, (0.3, 1.3))),
    Parameter("top_speed", "dynamics", "×", _GAIN, 2.25, 1, (0.9, 1.3),
              "Scales the hard speed cap: 20 m/s for vehicles, 3 for pedestrians, 10 for cyclists. Left at "
              "its default, it is raised to allow a given or logged start speed.", _PACED,
              trained=_trained((0.4, 3), None, (0.7, 1.3))),
    Parameter("length_m", "size", "m", (0.1, 30), (4.0, 5.3), (0.6, 1.0), (1.6, 2.0), "Box length.",
              trained=_trained((2.2, 6), (0.3, 1.2))),
    Parameter("width_m", "size", "m", (0.1, 10), (1.8, 2.2), (0.6, 1.0), (0.6, 0.9), "Box width.",
              trained=_trained((1.2, 2.4), (0.3, 1.2))),
    Parameter("truck_share", "size", "", (0, 1), 0.1, 0, 0,
              "Chance of taking the truck size. Setting a length or width makes it 0 unless it is set too. "
              "Training widens it agent by agent, so has no worlds of trucks alone.",
              trained=_trained((0, 1))),
    Parameter("truck_length_m", "size", "m", (0.1, 30), (6.0, 9.0), 6, 6, "Box length of a truck."),
    Parameter("truck_width_m", "size", "m", (0.1, 10), (2.2, 2.6), 2.2, 2.2, "Box width of a truck."),
    Parameter("goal_distance_m", "goals", "m", (3, 100), (20, 60), (5, 20), (15, 40),
              "Distance along the route to each map goal. The lower end also holds as the crow flies.", _ROUTED),
    Parameter("centre_bias_m", "goals", "m", (-2, 2), (-0.15, 0.15), (-0.7, -0.45), (-0.1, 0.1),
              "Preferred offset from the centre of the lane or footway; positive is away from the kerb-side.",
              _ROUTED),
    Parameter("parking_chance", "goals", "", (0, 1), 0.02, 0, 0,
              "Chance, at each map goal, that it makes for a free parking bay on its way and stays there.", _POLICY,
              VEHICLES, _trained((0, 0.5)), "manoeuvres"),
    Parameter("driveway_chance", "goals", "", (0, 1), 0.003, 0, 0,
              "Chance that it turns into each free driveway on its kerb side. There it leaves the map, or after a log "
              "start comes to rest.", _POLICY, VEHICLES, needs="manoeuvres"),
    Parameter("pause_chance", "goals", "", (0, 1), 0, 0.07, 0,
              "Chance, at each map goal, that it stops for 1 to 15 s. A pedestrian does so only off the road.",
              trained=_trained((0, 0.08), None, (0, 0.1)), needs="manoeuvres"),
    Parameter("company_chance", "goals", "", (0, 1), 0, 0.7, 0,
              "Chance that two of a map's pedestrians start side by side, with one route and pace.", _PACED, WALKERS),
    *(weight for term in TERMS.values() for weight in term.weights),
    Parameter("caution", "scripted", "", (0, 1), 1, 1, 1,
              "Chance, each step, that an IDM agent reacts to where others will be in 3 s and not only "
              "to where they are.", _IDM, WHEELED),
    Parameter("lane_changes", "scripted", "", (0, 1), 1, 0, 0, "1 lets an IDM vehicle overtake by MOBIL.", _IDM,
              VEHICLES),
    Parameter("trigger_m", "scripted", "m", (0, 500), 0, 0, 0,
              "A constant-velocity agent waits until a moving vehicle is this near. 0 sets off at once.",
              ("constant-velocity",)),
    Parameter("braking_mps2", "scripted", "m/s²", (0.5, 10), 5, 3, 3, "The hardest that an IDM agent brakes.",
              _IDM),
)}
# fmt: on


def parameter(name: str) -> Parameter:
    if name not in PARAMETERS:
        raise InputError(unknown("range", name, PARAMETERS))
    return PARAMETERS[name]


@cache
def _declared(kind: AgentType) -> dict[str, Range]:
    return {name: p.default(kind) for name, p in PARAMETERS.items()}


def resolve(kind: AgentType, defaults: Ranges, *authored: Ranges) -> dict[str, Range]:
    """Every range of one agent: the declared ones, under the policy's own, under each authored layer in turn."""
    ranges = _declared(kind) | dict(defaults)
    for layer in authored:
        ranges |= {name: values for name, values in layered(layer).items() if kind in PARAMETERS[name].types}
    return ranges


def layered(authored: Ranges) -> dict[str, Range]:
    """With what the ranges imply: whoever sets a size wants no trucks, unless they say so."""
    sized = "length_m" in authored or "width_m" in authored
    return ({"truck_share": Range(0, 0)} if sized else {}) | dict(authored)

"""Every per-agent parameter, declared once for the YAML, the window, the kernels and the reference page."""

from shred_sim.errors import InputError, unknown
from shred_sim.rewards import TERMS
from shred_sim.scenario.ranges import VEHICLES, WHEELED, Parameter, Range, Ranges
from shred_sim.scene.model import AgentType

_GAIN, _WIDE, _NARROW = (0.1, 3.0), (0.5, 1.5), (0.7, 1.3)
_PACED, _ROUTED, _IDM = ("policy", "idm"), ("policy", "idm", "external"), ("idm",)
SPEED_CAP_MPS = {AgentType.VEHICLE: 20.0, AgentType.PEDESTRIAN: 3.0, AgentType.CYCLIST: 10.0, AgentType.OTHER: 10.0}

# The defaults are the laptop preset's; presets/paper.yaml holds the published ones where they differ.
# fmt: off
PARAMETERS = {p.name: p for p in (
    Parameter("speed_limit_mps", "speed", "m/s", (0.1, 60), 35, (1.0, 1.8), (3.5, 6.5),
              "The fastest this agent wants to go.", _PACED),
    Parameter("speed_factor", "speed", "×", _GAIN, (0.8, 1.15), 1, 1,
              "A vehicle's wanted speed as a share of its lane's limit.", _PACED, VEHICLES),
    Parameter("start_speed_mps", "speed", "m/s", (0, 60), (0, 25), (0, 1.5), (0, 5),
              "Speed at the start. A spawned agent's is lowered to what the place and the traffic allow; left at "
              "its default, also to the lower ends of speed_limit_mps and top_speed."),
    Parameter("throttle", "dynamics", "×", _GAIN, _WIDE, 1, _NARROW, "Gain on the longitudinal input."),
    Parameter("steering", "dynamics", "×", _GAIN, _WIDE, 1, _NARROW, "Gain on the lateral input."),
    Parameter("acceleration", "dynamics", "×", _GAIN, _WIDE, 1, _NARROW, "Scales the cap on forward acceleration."),
    Parameter("top_speed", "dynamics", "×", _GAIN, _WIDE, 1, _NARROW,
              "Scales the hard speed cap: 20 m/s for vehicles, 3 for pedestrians, 10 for cyclists. Left at "
              "its default, it is raised to allow a given or logged start speed.", _PACED),
    Parameter("length_m", "size", "m", (0.1, 30), (4.0, 5.3), (0.6, 1.0), (1.6, 2.0), "Box length."),
    Parameter("width_m", "size", "m", (0.1, 10), (1.8, 2.2), (0.6, 1.0), (0.6, 0.9), "Box width."),
    Parameter("truck_share", "size", "", (0, 1), 0.1, 0, 0,
              "Chance of taking the truck size. Setting a length or width makes it 0 unless it is set too."),
    Parameter("truck_length_m", "size", "m", (0.1, 30), (6.0, 9.0), 6, 6, "Box length of a truck."),
    Parameter("truck_width_m", "size", "m", (0.1, 10), (2.2, 2.6), 2.2, 2.2, "Box width of a truck."),
    Parameter("goal_distance_m", "goals", "m", (3, 100), (20, 60), (5, 20), (15, 40),
              "Distance along the route to each map goal. The lower end also holds as the crow flies.", _ROUTED),
    Parameter("centre_bias_m", "goals", "m", (-2, 2), (-0.15, 0.15), (-0.7, -0.45), (-0.1, 0.1),
              "Preferred offset from the centre of the lane or footway; positive is away from the kerb-side.",
              _ROUTED),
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


def resolve(kind: AgentType, defaults: Ranges, *authored: Ranges) -> dict[str, Range]:
    """Every range of one agent: the declared ones, under the policy's own, under each authored layer in turn."""
    ranges = {name: p.default(kind) for name, p in PARAMETERS.items()} | dict(defaults)
    for layer in authored:
        ranges |= {name: values for name, values in layered(layer).items() if kind in PARAMETERS[name].types}
    return ranges


def layered(authored: Ranges) -> dict[str, Range]:
    """With what the ranges imply: whoever sets a size wants no trucks, unless they say so."""
    sized = "length_m" in authored or "width_m" in authored
    return ({"truck_share": Range(0, 0)} if sized else {}) | dict(authored)

"""What a user's code is told of the agent that it drives: by name, in SI units and in the source file's frame."""

from collections.abc import Callable, Sequence

import numpy as np

from shred_sim.engine.tables import Record, point, real, whole
from shred_sim.scene.model import DT_S

Observation = dict[str, np.ndarray]
Planner = Callable[[Observation], Sequence[float] | np.ndarray]

OTHERS = 32
ROUTE_POINTS_AHEAD, ROUTE_SPACING_M = 25, 2.0
NO_LINE_M = 1000.0
# An agent's id is its slot. Flows reuse theirs, so their agents count on from here, by their number and then entry.
FIRST_FLOW_ID = 1_000_000


class PlannerView(Record):
    """As the kernel writes it: positions are unmirrored, but still from the compiled map's origin."""

    present = whole()
    events = whole()
    tick = whole()
    clock = whole()
    id = whole()
    position = point()
    z = real()
    heading = real()
    speed = real()
    length = real()
    breadth = real()
    speed_limit = real()
    light = real()
    stop_line_distance = real()
    goal = point()
    route = real(2 * ROUTE_POINTS_AHEAD)
    others_position = real(2 * OTHERS)
    others_heading = real(OTHERS)
    others_speed = real(OTHERS)
    others_length = real(OTHERS)
    others_width = real(OTHERS)
    others_type = real(OTHERS)
    others_id = whole(OTHERS)


_NUMBERS = ("heading", "speed", "length", "speed_limit", "light", "stop_line_distance")
_OF_OTHERS = tuple(f"others_{name}" for name in ("heading", "speed", "length", "width", "type"))
SHAPES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("time", "width", *_NUMBERS), (1,)),
    **dict.fromkeys(("position", "goal"), (2,)),
    "route": (ROUTE_POINTS_AHEAD, 2),
    "others_position": (OTHERS, 2),
    **dict.fromkeys(_OF_OTHERS, (OTHERS,)),
}


def observations_of(views: np.ndarray, origin: np.ndarray) -> Observation:
    """Views (n,) and their maps' origins (n, 2) as arrays (n, *SHAPES), in float64."""
    count = len(views)
    seen = {name: views[name].astype(float).reshape(count, *SHAPES[name]) for name in (*_NUMBERS, *_OF_OTHERS)}
    seen["time"], seen["width"] = views["tick"][:, None] * DT_S, views["breadth"][:, None].astype(float)
    seen["position"], seen["goal"] = views["position"] + origin, views["goal"] + origin
    # As complex numbers, points are moved in one pass over contiguous memory.
    shift = (origin[:, 0] + 1j * origin[:, 1])[:, None]
    route = views["route"].view(np.complex64) + shift
    others = (views["others_position"].view(np.complex64) + shift) * (seen["others_type"] > 0)
    seen["route"] = route.view(float).reshape(count, *SHAPES["route"])
    seen["others_position"] = others.view(float).reshape(count, *SHAPES["others_position"])
    return seen

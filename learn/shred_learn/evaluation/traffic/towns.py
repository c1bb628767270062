"""Five minutes of dense traffic in towns that nobody can leave."""

from collections.abc import Sequence

import numpy as np

from shred_learn.evaluation.incidents import began
from shred_learn.evaluation.intervals import Estimate, ratio
from shred_learn.evaluation.traffic.measures import has_stood
from shred_learn.evaluation.traffic.setups import Estimates, Framing, Row, Setup, Stage, collides, network
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scene.model import DT_S, AgentType

CARS = {"village": 40, "grid": 70, "city": 100}
STOOD_S = 90.0
_SECONDS, _CARS_PER_WALKER = 300.0, 3
_STAYING = {AgentType.VEHICLE: {"driveway_chance": Range(0, 0), "parking_chance": Range(0, 0)}}


def totals(r: Rollouts) -> dict[str, np.ndarray]:
    """Over the cars of each rollout."""
    there = r.valid & (r.type == AgentType.VEHICLE)[:, None]
    by_car = {
        "cars": there[..., 0],
        "stood": has_stood(r.speed, STOOD_S) & there[..., -1],
        "collided": collides(r) & there[..., 0],
        "off_road": began(r, Event.OFF_ROAD).any(axis=2) & there[..., 0],
        "metres": (np.abs(r.speed) * there)[..., 1:].sum(axis=2, dtype=float) * DT_S,
        "seconds": there[..., 1:].sum(axis=2) * DT_S,
    }
    return {name: values.sum(axis=1) for name, values in by_car.items()}


def pooled(towns: Sequence[dict[str, np.ndarray]]) -> Estimates:
    """If no car collides, the distance per car that does is given as the whole distance, which it exceeds."""
    every = {name: np.concatenate([town[name] for town in towns]) for name in towns[0]}
    km, collided = float(every["metres"].sum()) / 1000, int(every["collided"].sum())
    return {
        **{f"town_{name}": ratio(every[name], every["cars"], share=True) for name in ("stood", "collided", "off_road")},
        "town_km_per_collided": Estimate(km / max(collided, 1), None, None, collided),
        "town_km": Estimate(km, None, None, len(every["cars"])),
        "town_speed": ratio(every["metres"], every["seconds"]),
    }


def _measure(stage: Stage) -> Estimates:
    found = {}
    for name, cars in CARS.items():  # one at a time, since every world of a batch costs as much as its largest
        case = Scenario(name=name, map=network(name), traffic=(cars, cars // _CARS_PER_WALKER, 0), ranges=_STAYING)
        found[name] = totals(*stage.play([case], 4, _SECONDS, Framing()))
    each = {f"{name}_stood": ratio(town["stood"], town["cars"], share=True) for name, town in found.items()}
    return pooled(list(found.values())) | each


SETUPS = (
    Setup(
        "towns",
        _measure,
        (
            Row("town_stood", "Cars that have stood for 90 s, after 5 minutes", at_most=0.01),
            *(Row(f"{name}_stood", f"In the {name}") for name in CARS),
            Row("town_km_per_collided", "Distance per car that collides", "km", at_least=300),
            Row("town_km", "Distance driven", "km"),
            Row("town_collided", "Cars that collide"),
            Row("town_off_road", "Cars that cross a road edge"),
            Row("town_speed", "Mean speed", "m/s"),
        ),
    ),
)

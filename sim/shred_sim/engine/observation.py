"""The shape of an observation: one flat row of the ego's numbers, then sets of items padded with zeros."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from shred_sim.engine.layout import PAPER_NEIGHBOURS, ROAD_SEGMENTS, ROAD_SIGNALS
from shred_sim.engine.settings import SimSettings, range_table
from shred_sim.scene.model import ROAD_USERS, AgentType

LAPTOP_EGO, LAPTOP_OTHER, MOST_NEIGHBOURS = 88, 24, 8
BODY, AIM, ROAD, LEADER, BLOCKAGE = 0, 23, 58, 75, 80  # where each group of the laptop ego's numbers starts
AHEAD = (1.5, 3.5, 7.0, 13.0, 24.0)  # its route points, in nodes: about 3, 7, 14, 26 and 48 m
PAPER_EGO, PAPER_OTHER, PAPER_SEGMENT, PAPER_SIGNAL = 41, 8, 7, 12
_SHARED_WEIGHTS = (
    *("collision_weight", "offroad_weight", "comfort_weight", "headway_weight", "red_light_weight"),
    *("stop_line_weight", "speeding_weight", "road_incursion_weight", "route_weight"),
)
_LAPTOP_PARAMETERS = ("speed_limit_mps", "speed_factor", *_SHARED_WEIGHTS)  # the first two as the wanted speed
PAPER_PARAMETERS = (
    *("throttle", "steering", "acceleration", "top_speed"),
    *("speed_limit_mps", "centre_bias_m"),
    *_SHARED_WEIGHTS,
    *("progress_weight", "goal_weight", "lane_align_weight", "velocity_align_weight", "lane_centre_weight"),
    *("velocity_weight", "reverse_weight", "survival_weight", "edge_preference_weight"),
)


@dataclass(frozen=True)
class ObservationShape:
    ego: int
    sets: tuple[tuple[int, int], ...]  # (items, numbers per item)

    @property
    def width(self) -> int:
        return self.ego + sum(items * numbers for items, numbers in self.sets)


def observation_shape(settings: SimSettings) -> ObservationShape:
    if settings.observation == "laptop":
        return ObservationShape(LAPTOP_EGO, ((settings.neighbours, LAPTOP_OTHER),))
    sets = ((PAPER_NEIGHBOURS, PAPER_OTHER), (ROAD_SEGMENTS, PAPER_SEGMENT), (ROAD_SIGNALS, PAPER_SIGNAL))
    return ObservationShape(PAPER_EGO, sets)


def observed_parameters(settings: SimSettings, kind: AgentType) -> list[str]:
    """The weights and wanted speeds whose drawn values a policy can tell apart."""
    if settings.observation == "laptop":
        return list(_LAPTOP_PARAMETERS)
    ranges = settings.observed(kind)
    return [name for name in PAPER_PARAMETERS if ranges[name].low < ranges[name].high]


def paper_scaling(settings: SimSettings) -> np.ndarray:
    """(types, parameters, 2): the factor and offset that map each range to [-1, 1], and a fixed value to 0."""
    table = np.zeros((len(ROAD_USERS), len(PAPER_PARAMETERS), 2), np.float32)
    for row, kind in enumerate(ROAD_USERS):
        ranges = settings.observed(kind)
        for column, name in enumerate(PAPER_PARAMETERS):
            low, high = ranges[name].low, ranges[name].high
            if low < high:
                table[row, column] = 2 / (high - low), -(high + low) / (high - low)
    return table


def with_pinned_scaling(settings: SimSettings) -> SimSettings:
    """Settings whose observation keeps its meaning when their ranges, or the declared defaults, are changed."""
    if settings.observation != "paper":
        return settings
    observed = {kind: {name: settings.observed(kind)[name] for name in PAPER_PARAMETERS} for kind in ROAD_USERS}
    return structs.replace(settings, observed_ranges=range_table(observed))


def readable(row: np.ndarray, settings: SimSettings) -> tuple[dict[str, str], np.ndarray, np.ndarray]:
    """One observation for people: some of its readings, and its route points and neighbours in the ego's frame."""
    shape = observation_shape(settings)
    count, numbers = shape.sets[0]
    others = row[shape.ego : shape.ego + count * numbers].reshape(count, numbers)
    others = others[others.any(axis=1)]
    readings = {"Agents seen": str(len(others))}
    if settings.observation == "paper":
        return readings, np.zeros((0, 2)), others[:, :2] / 0.02
    bearing = others[:, 1:3] / (1.5, 2.0)
    neighbours = 4.0 * bearing / (1.0 - np.linalg.norm(bearing, axis=1, keepdims=True))
    if row[AIM + 1]:
        return readings | {"Goal": "none: it is to stay"}, np.zeros((0, 2)), neighbours
    points = row[AIM + 20 : AIM + 35].reshape(-1, 3)
    route = np.column_stack([points[:, 0] + 1.0, _unsoft(points[:, 1] / 2) / 2]) * 2.0 * np.array(AHEAD)[:, None]
    readings |= {
        "Wanted speed": f"{row[AIM + 4] * 10:.1f} m/s",
        "Off its route": f"{abs(_unsoft(row[AIM + 7] / 2)):.1f} m",
    }
    for name, seen in zip(("Red light", "Yellow light", "Green light", "Stop sign"), row[AIM + 12 :], strict=False):
        if seen:
            readings[name] = f"{10 / row[AIM + 16] - 10:.0f} m ahead"
    if row[AIM + 11] > 0.1:
        readings["Crosswalk"] = f"{10 / row[AIM + 11] - 10:.0f} m ahead"
    if row[LEADER]:
        readings["Gap to the one ahead"] = f"{10 / row[LEADER] - 5:.1f} m"
    return readings, route, neighbours


def _unsoft(y: np.ndarray) -> np.ndarray:
    return y / (1.0 - np.abs(y))

"""An observation for people."""

import numpy as np

from shred_sim.engine.map_tables import NODE_SPACING_M
from shred_sim.engine.observations import laptop, paper, paper_small
from shred_sim.engine.observations.layout import Layout
from shred_sim.formulas import Number

_LIGHTS = {
    "red_light": "Red light",
    "yellow_light": "Yellow light",
    "green_light": "Green light",
    "stop_sign": "Stop sign",
}
_NO_POINTS = np.zeros((0, 2))


def readable(row: np.ndarray, layout: Layout) -> tuple[dict[str, str], np.ndarray, np.ndarray]:
    """Some of its readings, and its route points and neighbours in the ego's frame: the features, undone."""
    block = layout.others
    table = row[block.offset : block.offset + block.items * block.numbers].reshape(block.items, block.numbers)
    table = table[table.any(axis=1)]
    ego, others = dict(zip(layout.ego.names, row, strict=False)), dict(zip(block.names, table.T, strict=True))
    readings = {"Agents seen": str(len(table))}
    try:
        if layout.kind == "paper":
            return readings, _NO_POINTS, np.column_stack([others["ahead"], others["left"]]) * paper.RANGE_M
        if layout.kind == "paper-small":
            squeezed = np.column_stack([others["ahead"], others["left"]])
            return readings, _NO_POINTS, _unsoft(squeezed / 2) * paper_small.FAR_M
        if ego["no_goal"]:
            return readings | {"Goal": "none: it is to stay"}, _NO_POINTS, _neighbours(others)
        return readings | _readings(ego), _path(ego), _neighbours(others)
    except KeyError:  # the policy was trained without one of them
        return readings, _NO_POINTS, _NO_POINTS


def _neighbours(others: dict[str, np.ndarray]) -> np.ndarray:
    bearing = np.column_stack([others["bearing_ahead"], others["bearing_left"]]) / laptop.BEARING_SCALE
    return np.asarray(laptop.BEARING_SOFTENING_M * bearing / (1.0 - np.linalg.norm(bearing, axis=1, keepdims=True)))


def _path(ego: dict[str, float]) -> np.ndarray:
    numbers = range(1, len(laptop.PATH_POINTS) + 1)
    shares = [(ego[f"path_{k}_ahead"] + 1.0, _unsoft(ego[f"path_{k}_left"] / 2) / 2) for k in numbers]
    return np.array(shares) * NODE_SPACING_M * np.array(laptop.PATH_POINTS)[:, None]


def _readings(ego: dict[str, float]) -> dict[str, str]:
    readings = {
        "Wanted speed": f"{ego['desired_speed'] * 10:.1f} m/s",
        "Off its route": f"{abs(_unsoft(ego['route_offset'] / 2)):.1f} m",
    }
    for name in filter(ego.__getitem__, _LIGHTS):
        readings[_LIGHTS[name]] = f"{10 / ego['stop_line_nearness'] - 10:.0f} m ahead"
    if ego["crosswalk_nearness"] > 0.1:
        readings["Crosswalk"] = f"{10 / ego['crosswalk_nearness'] - 10:.0f} m ahead"
    if ego["leader_nearness"]:
        readings["Gap to the one ahead"] = f"{10 / ego['leader_nearness'] - 5:.1f} m"
    return readings


def _unsoft(y: Number) -> Number:
    return y / (1.0 - abs(y))

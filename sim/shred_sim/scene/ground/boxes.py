"""Cars and bays as rows of one array."""

from collections.abc import Sequence

import numpy as np
import shapely

from shred_sim.scene.geometry import box_corners
from shred_sim.scene.model import DT_S, AgentType, Log, ParkingBay

BOX = np.dtype([("xy", float, 2), ("heading", float), ("length_m", float), ("width_m", float)])
PARALLEL_M, NOSE_IN_M = (5.5, 2.0), (4.8, 2.4)  # the length and width of a bay
_STANDING_MPS = 0.5
_CAR_LENGTHS_M, _CAR_WIDTHS_M = (2.5, 7.0), (1.2, 2.8)
_LEAST_SIGHTINGS = 3


def boxes(xy: np.ndarray, heading: np.ndarray, length_m: np.ndarray | float, width_m: np.ndarray | float) -> np.ndarray:
    rows = np.zeros(len(xy), BOX)
    rows["xy"], rows["heading"], rows["length_m"], rows["width_m"] = xy[:, :2], heading, length_m, width_m
    return rows


def boxes_of(bays: Sequence[ParkingBay]) -> np.ndarray:
    return np.array([(bay.centre[:2], bay.heading, bay.length_m, bay.width_m) for bay in bays], BOX)


def corners(rows: np.ndarray, margin_m: float = 0.0) -> np.ndarray:
    return box_corners(rows["xy"], rows["heading"], rows["length_m"] + 2 * margin_m, rows["width_m"] + 2 * margin_m)


def areas(rows: np.ndarray, margin_m: float = 0.0) -> np.ndarray:
    return np.asarray(shapely.polygons(corners(rows, margin_m)))


def standing_cars(log: Log | None) -> tuple[np.ndarray, np.ndarray]:
    """The vehicles of a car's size that have stood whenever seen up to the current step, and their ground's height."""
    if log is None:
        return np.zeros(0, BOX), np.zeros(0)
    now, tracks = log.current_step, log.present[log.type[log.present] == AgentType.VEHICLE]
    seen, xy = log.valid[tracks, : now + 1], log.position[tracks, : now + 1, :2]
    cars = boxes(xy[:, now], log.heading[tracks, now], *log.size[tracks, now, :2].T)
    moved_m = (np.linalg.norm(xy - xy[:, now:], axis=-1) * seen).max(axis=1)
    sightings = seen.sum(axis=1)
    standing = (moved_m <= _STANDING_MPS * DT_S * sightings) & (sightings >= min(_LEAST_SIGHTINGS, now + 1))
    standing &= np.linalg.norm(log.velocity[tracks, now], axis=1) < _STANDING_MPS
    is_car = between(cars["length_m"], _CAR_LENGTHS_M) & between(cars["width_m"], _CAR_WIDTHS_M)
    ground_m = log.position[tracks, now, 2] - log.size[tracks, now, 2] / 2
    return cars[standing & is_car], ground_m[standing & is_car]


def between(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])

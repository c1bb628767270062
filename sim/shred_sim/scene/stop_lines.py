"""Where on its lanes the line of each sign or signal lies."""

from collections.abc import Sequence

import numpy as np
import shapely

from shred_sim.scene.conflicts import LaneLines
from shred_sim.scene.model import Sign, Signal

SIGN_AT_START_M = 12.0  # see `Sign`


def sign_lines(signs: Sequence[Sign], lines: LaneLines) -> tuple[np.ndarray, np.ndarray]:
    """Each line's lane, and the metres along it."""
    lanes = np.array([lane for sign in signs for lane in sign.lanes], int)
    points = np.reshape([sign.position for sign in signs for _ in sign.lanes], (-1, 3))
    at_start = np.linalg.norm(lines.at(lanes, 0.0) - points, axis=1) < SIGN_AT_START_M
    at_start &= np.array([not sign.mid_block for sign in signs for _ in sign.lanes], bool)
    return lanes, np.where(at_start, 0.0, _abreast(lanes, points, lines))


def signal_lines(signals: Sequence[Signal], lines: LaneLines) -> tuple[np.ndarray, np.ndarray]:
    lanes = np.array([signal.lane for signal in signals], int)
    return lanes, _abreast(lanes, np.reshape([signal.stop_point for signal in signals], (-1, 3)), lines)


def _abreast(lanes: np.ndarray, points: np.ndarray, lines: LaneLines) -> np.ndarray:
    return np.asarray(np.nan_to_num(shapely.line_locate_point(lines.shapes[lanes], shapely.points(points[:, :2]))))

"""Who sees whom in a rollout, by the rule that `engine/kernels/sight.py` applies while it is played. NumPy only."""

import numpy as np

from shred_sim.rollouts import Rollouts
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import box_gaps, direction, heading_of

LEAST_HIDING_RADIUS_M = 1.3  # half a box's diagonal: more than a cyclist's, less than the smallest car's


def blockers(r: Rollouts, rollout: int, viewer: int, step: int) -> np.ndarray:
    """The rows of those who hide what is behind them: large boxes on the viewer's level."""
    now = rollout, slice(None), step
    return _blockers(r.position[now][:, 2], r.length[rollout], r.width[rollout], r.valid[now], viewer)


def hidden_from(r: Rollouts, rollout: int, viewer: int, step: int) -> np.ndarray:
    now = rollout, slice(None), step
    return hidden_among(r.position[now], r.heading[now], r.length[rollout], r.width[rollout], r.valid[now], viewer)


def hidden_among(
    position: np.ndarray, heading: np.ndarray, length: np.ndarray, width: np.ndarray, valid: np.ndarray, viewer: int
) -> np.ndarray:
    """The rows of those whose rear, middle and front are all out of sight from the viewer's centre."""
    xy, between = position[:, :2] - position[viewer, :2], _blockers(position[:, 2], length, width, valid, viewer)
    others = np.flatnonzero(valid & (np.arange(len(xy)) != viewer))
    half = direction(heading[others]) * length[others, None] / 2
    ends = (xy[others] + np.array([-1, 0, 1])[:, None, None] * half)[:, :, None]  # (3, others, 1, 2)
    rays = ends / 2, heading_of(ends), np.linalg.norm(ends, axis=-1), np.zeros(1)
    struck = box_gaps(rays, (xy[between], heading[between], length[between], width[between])) < 0
    return np.asarray(others[(struck & (others[:, None] != between)).any(axis=2).all(axis=0)])


def _blockers(z: np.ndarray, length: np.ndarray, width: np.ndarray, valid: np.ndarray, viewer: int) -> np.ndarray:
    hides = np.hypot(length, width) / 2 > LEAST_HIDING_RADIUS_M
    return np.flatnonzero(hides & valid & (np.abs(z - z[viewer]) < LEVEL_M) & (np.arange(len(z)) != viewer))

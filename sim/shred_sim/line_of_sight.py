"""Who sees whom in a rollout, by the rule that `engine/kernels/sight.py` applies while it is played. NumPy only."""

import numpy as np

from shred_sim.rollouts import Rollouts
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import box_gaps, direction, heading_of

LEAST_HIDING_RADIUS_M = 1.3  # half a box's diagonal: more than a cyclist's, less than the smallest car's


def blockers(r: Rollouts, rollout: int, viewer: int, step: int) -> np.ndarray:
    """The rows of those who hide what is behind them: large boxes on the viewer's level."""
    z = r.position[rollout, :, step, 2]
    hides = np.hypot(r.length[rollout], r.width[rollout]) / 2 > LEAST_HIDING_RADIUS_M
    hides &= r.valid[rollout, :, step] & (np.abs(z - z[viewer]) < LEVEL_M) & (np.arange(len(z)) != viewer)
    return np.flatnonzero(hides)


def hidden_from(r: Rollouts, rollout: int, viewer: int, step: int) -> np.ndarray:
    """The rows of those whose rear, middle and front are all out of sight from the viewer's centre."""
    xy, heading = r.position[rollout, :, step, :2] - r.position[rollout, viewer, step, :2], r.heading[rollout, :, step]
    length, width, between = r.length[rollout], r.width[rollout], blockers(r, rollout, viewer, step)
    others = np.flatnonzero(r.valid[rollout, :, step] & (np.arange(len(xy)) != viewer))
    half = direction(heading[others]) * length[others, None] / 2
    ends = (xy[others] + np.array([-1, 0, 1])[:, None, None] * half)[:, :, None]  # (3, others, 1, 2)
    rays = ends / 2, heading_of(ends), np.linalg.norm(ends, axis=-1), np.zeros(1)
    struck = box_gaps(rays, (xy[between], heading[between], length[between], width[between])) < 0
    return np.asarray(others[(struck & (others[:, None] != between)).any(axis=2).all(axis=0)])

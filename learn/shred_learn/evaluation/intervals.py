"""Figures with 95% intervals."""

from dataclasses import dataclass

import numpy as np

from shred_sim.records import Record

_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate(Record):
    value: float
    low: float | None  # None where a single start, case or scene gives no interval
    high: float | None
    count: int  # of agents, cases or scenes behind it


def ratio(top: np.ndarray, bottom: np.ndarray, share: bool = False) -> Estimate | None:
    """sum(top) / sum(bottom) over independent units, such as starts, with a bootstrap interval over the units.

    A `share` counts agents, and its interval is at least Wilson's, so that seeing no failure does not claim certainty.
    """
    top, bottom = np.asarray(top, float)[np.asarray(bottom) > 0], np.asarray(bottom, float)[np.asarray(bottom) > 0]
    if not len(top):
        return None
    rng, total = np.random.default_rng(0), bottom.sum()
    draws = (rng.integers(len(top), size=len(top)) for _ in range(_RESAMPLES))
    low, high = np.percentile([top[rows].sum() / bottom[rows].sum() for rows in draws], [2.5, 97.5])
    value = top.sum() / total
    if share:
        z = 1.96
        spread = z * np.sqrt(value * (1 - value) / total + (z / 2 / total) ** 2)
        ends = (value + z * z / 2 / total + np.array([-spread, spread])) / (1 + z * z / total)
        low, high = max(0.0, min(low, ends[0])), min(1.0, max(high, ends[1]))
    elif len(top) == 1:
        return Estimate(float(value), None, None, 1)
    return Estimate(float(value), float(low), float(high), int(total) if share else len(top))


def mean(values: np.ndarray | list[float]) -> Estimate | None:
    """The mean of the finite values."""
    kept = np.asarray(values, float)
    return ratio(np.nan_to_num(kept), np.isfinite(kept))


def paired_difference(first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]) -> Estimate | None:
    """The second ratio less the first. Both are over the same units, which the bootstrap draws together."""
    sums = np.array([*first, *second], float).T
    if not sums[:, 1].any() or not sums[:, 3].any():
        return None
    rng, counted = np.random.default_rng(0), (sums[:, [1, 3]] > 0).any(axis=1).sum()
    totals = np.array(
        [sums.sum(axis=0), *(sums[rng.integers(len(sums), size=len(sums))].sum(axis=0) for _ in range(_RESAMPLES))]
    )
    totals = totals[(totals[:, [1, 3]] > 0).all(axis=1)]
    differences = totals[:, 2] / totals[:, 3] - totals[:, 0] / totals[:, 1]
    low, high = np.percentile(differences, [2.5, 97.5]).tolist() if counted > 1 else (None, None)
    return Estimate(float(differences[0]), low, high, len(sums))

"""Figures with 95% intervals."""

from dataclasses import dataclass

import numpy as np
import scipy

from shred_sim.records import Record

_RESAMPLES = 1000
_MOST_UNITS = 4096  # that are resampled one by one
_Z = 1.96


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
    (tops, bottoms), total = _resampled(top, bottom), bottom.sum()
    low, high = np.percentile(tops / bottoms, [2.5, 97.5])
    value = top.sum() / total
    if share:
        ends = _wilson(value, total)
        low, high = max(0.0, min(low, ends[0])), min(1.0, max(high, ends[1]))
    elif len(top) == 1:
        return Estimate(float(value), None, None, 1)
    return Estimate(float(value), float(low), float(high), int(total) if share else len(top))


def _resampled(*columns: np.ndarray) -> np.ndarray:
    """(columns, resamples): sums over units drawn with replacement.

    Very many units are first dealt at random into groups, whose sums vary in all as much as the units do.
    """
    rng, count = np.random.default_rng(0), len(columns[0])
    if count > _MOST_UNITS:
        group = rng.permutation(count) % _MOST_UNITS
        columns, count = tuple(np.bincount(group, column) for column in columns), _MOST_UNITS
    draws = rng.integers(count, size=(_RESAMPLES, count))
    return np.array([column[draws].sum(axis=1) for column in columns])


def _wilson(share: float, count: float) -> np.ndarray:
    spread = _Z * np.sqrt(share * (1 - share) / count + (_Z / 2 / count) ** 2)
    return np.asarray((share + _Z**2 / 2 / count + np.array([-spread, spread])) / (1 + _Z**2 / count))


def rate(flags: np.ndarray) -> Estimate | None:
    """The share of independent trials, with Wilson's interval."""
    if not len(flags):
        return None
    share = float(np.mean(flags))
    low, high = _wilson(share, len(flags)).clip(0, 1).tolist()
    return Estimate(share, low if share > 0 else 0.0, high if share < 1 else 1.0, len(flags))


def paired_rate_difference(first: np.ndarray, second: np.ndarray) -> Estimate | None:
    """The second's share less the first's, over the same trials. The interval has a width even if no pair differs."""
    if not len(first):
        return None
    gained, lost, pairs = int((second & ~first).sum()), int((first & ~second).sum()), len(first)
    return Estimate((gained - lost) / pairs, *_tango(gained, lost, pairs), pairs)


def _tango(gained: float, lost: float, pairs: float) -> tuple[float, float]:
    """Tango's score interval (1998), which is to paired shares what Wilson's is to one."""

    def upper_end(gained: float, lost: float) -> float:
        def excess(difference: float) -> float:
            linear = difference * (2 * pairs - gained + lost) - gained - lost
            root = np.sqrt(max(linear**2 + 8 * pairs * lost * difference * (1 - difference), 0))
            variance = (root - linear) / (2 * pairs) + difference * (1 - difference)
            return float(pairs * difference - gained + lost - _Z * np.sqrt(pairs * max(variance, 0)))

        seen = (gained - lost) / pairs
        return 1.0 if seen >= 1 else float(scipy.optimize.brentq(excess, seen + 1e-9, 1.0))

    return -upper_end(lost, gained), upper_end(gained, lost)


def mean(values: np.ndarray | list[float]) -> Estimate | None:
    """The mean of the finite values."""
    kept = np.asarray(values, float)
    return ratio(np.nan_to_num(kept), np.isfinite(kept))


def paired_difference(
    first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray], share: bool = False
) -> Estimate | None:
    """The second ratio less the first. Both are over the same units, which the bootstrap draws together.

    For a `share` of agents the interval is at least Tango's, so that seeing no difference does not claim certainty.
    """
    sums = np.array([*first, *second], float).T
    if not sums[:, 1].any() or not sums[:, 3].any():
        return None
    counted = (sums[:, [1, 3]] > 0).any(axis=1).sum()
    totals = np.vstack([sums.sum(axis=0), _resampled(*sums.T).T])
    totals = totals[(totals[:, [1, 3]] > 0).all(axis=1)]
    differences = totals[:, 2] / totals[:, 3] - totals[:, 0] / totals[:, 1]
    low, high = np.percentile(differences, [2.5, 97.5]).tolist() if counted > 1 else (None, None)
    if share and low is not None and high is not None:
        low, high = _widened(low, high, float(differences[0]), sums)
    return Estimate(float(differences[0]), low, high, len(sums))


def _widened(low: float, high: float, difference: float, sums: np.ndarray) -> tuple[float, float]:
    change, agents = sums[:, 2] - sums[:, 0], np.maximum(sums[:, 1], sums[:, 3]).sum()
    ends = np.array(_tango(change.clip(0).sum(), (-change).clip(0).sum(), agents)) - change.sum() / agents + difference
    return max(-1.0, min(low, float(ends[0]))), min(1.0, max(high, float(ends[1])))

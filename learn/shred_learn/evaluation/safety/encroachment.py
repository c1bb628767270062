"""Post-encroachment time: the least time between two agents' covering the same ground.

Each track is cut into stretches, with a box round each. Stretches that overlap are compared step by step, those nearest
in time first, until no others can give less.
"""

import numpy as np

from shred_learn.evaluation.safety.boxes import Boxes, as_complex, least_near, overlap_times, separation_m
from shred_learn.evaluation.safety.subjects import Pairs, on_one_level
from shred_sim.scene.model import DT_S

LONGEST_PET_STEPS = 100
_STRETCH = 8  # steps


def track_length(steps: int) -> int:
    """Whole stretches, and the step at which the last one ends."""
    return (steps // _STRETCH + 1) * _STRETCH + 1


def lower_pet(least_s: np.ndarray, pairs: Pairs) -> None:
    pairs = pairs[_in_one_area(pairs)]
    own, other = _stretches(pairs.own), _stretches(pairs.other)
    count, own_radius, other_radius = own.centre.shape[1], own.radius_m, other.radius_m
    least = np.minimum(least_s / DT_S, LONGEST_PET_STEPS)
    found = [np.zeros((4, 0))]
    for lag in sorted(range(1 - count, count), key=abs):
        # An estimate may be a step too high, until the subject's own time is refined.
        rows = np.flatnonzero((abs(lag) - 1) * _STRETCH <= least[pairs.subject] + 1)
        if not len(rows):
            break
        early, late = slice(max(-lag, 0), count - max(lag, 0)), slice(max(lag, 0), count - max(-lag, 0))
        apart_m = np.abs(own.centre[rows, early] - other.centre[rows, late])
        row, stretch = np.nonzero(apart_m < own_radius[rows, early] + other_radius[rows, late])
        row, stretch = rows[row], stretch + early.start
        if len(row) and (overlap := separation_m(own[row, stretch], other[row, stretch + lag]) < 0).any():
            found.append(_encroachments(pairs, row[overlap], stretch[overlap], lag, least))
            np.minimum.at(least, pairs.subject[found[-1][0].astype(int)], found[-1][3])
    _refine(least_s, pairs, np.hstack(found), least)


def _in_one_area(pairs: Pairs) -> np.ndarray:
    meet, (own, other) = np.ones(len(pairs), bool), (pairs.own.centre, pairs.other.centre)
    for first, second in ((own.real, other.real), (own.imag, other.imag)):
        apart_m = np.maximum(first.min(axis=1) - second.max(axis=1), second.min(axis=1) - first.max(axis=1))
        meet &= apart_m < pairs.radii_m[:, 0]
    return meet


def _stretches(tracks: Boxes) -> Boxes:
    steps = np.arange(0, tracks.centre.shape[1] - 1, _STRETCH) + np.arange(_STRETCH + 1)[:, None]
    poses, middle = tracks[:, steps], tracks[:, steps[_STRETCH // 2]]
    centre = (poses.centre[:, 0] + poses.centre[:, -1]) / 2
    forward = middle.forward[:, None]
    offset, (along, across) = (poses.centre - centre[:, None]) * forward.conj(), poses.extent(forward)
    half = as_complex((np.abs(offset.real) + along).max(axis=1), (np.abs(offset.imag) + across).max(axis=1))
    return Boxes(centre, middle.forward, half, middle.speed_mps, middle.z_m)


def _encroachments(pairs: Pairs, row: np.ndarray, stretch: np.ndarray, lag: int, least: np.ndarray) -> np.ndarray:
    """(4, N): the pair, the subject's step, the other's step, and the steps between their covering the same ground."""
    own, other = (steps.ravel() for steps in np.indices((_STRETCH, _STRETCH)))
    other = other + lag * _STRETCH
    entry, within = np.nonzero(np.abs(other + 0.5 - own) <= least[pairs.subject[row], None] + 1.5)
    row, own, other = row[entry], stretch[entry] * _STRETCH + own[within], stretch[entry] * _STRETCH + other[within]
    first, centres = row * pairs.own.centre.shape[1], pairs.other.centre
    start, end = centres.take(first + other), centres.take(first + other + 1)
    apart_m = np.abs((start + end) / 2 - pairs.own.centre.take(first + own)) - np.abs(end - start) / 2
    near = (apart_m < pairs.radii_m.take(row)) & _is_there(pairs.own_steps, row, own)
    row, own, other = row[near], own[near], other[near]
    apart = _steps_apart(pairs, row, pairs.own.take(first[near] + own), own, other)
    return np.stack([row, own, other, apart])[:, np.isfinite(apart)]


def _is_there(spans: np.ndarray, row: np.ndarray, step: np.ndarray) -> np.ndarray:
    return np.asarray((spans[:, 0].take(row) <= step) & (step <= spans[:, 1].take(row)))


def _steps_apart(pairs: Pairs, row: np.ndarray, own: Boxes, own_time: np.ndarray, step: np.ndarray) -> np.ndarray:
    """From `own_time` to the nearest moment within the other's step at which it covers some of the subject's box."""
    count = pairs.other.centre.shape[1]
    flat = row * count + np.clip(step, 0, count - 2)
    other = pairs.other.take(flat)
    enters, leaves = overlap_times(own, other, pairs.other.centre.take(flat + 1) - other.centre)
    enters, leaves = np.maximum(enters, 0), np.minimum(leaves, step < pairs.other_steps[:, 1].take(row))
    covers = (enters <= leaves) & on_one_level(own, other) & _is_there(pairs.other_steps, row, step)
    return np.where(covers, np.maximum(np.maximum(step + enters - own_time, own_time - step - leaves), 0), np.inf)


def _refine(least_s: np.ndarray, pairs: Pairs, found: np.ndarray, least: np.ndarray) -> None:
    """Lets the subject move between its steps too, near the best that was found for each pair."""
    found = found[:, found[3] <= least[pairs.subject[found[0].astype(int)]] + 1]
    found = found[:, found[3].argsort(kind="stable")]
    row, own, other = found[:3, np.unique(found[0], return_index=True)[1]].astype(int)
    rows, steps = row[:, None, None], other[:, None, None] + np.arange(-1, 2)

    def apart_at(times: np.ndarray) -> np.ndarray:
        every_row, own_time, step = np.broadcast_arrays(rows, times[..., None], steps)
        boxes = pairs.own.at(rows, times[..., None])[..., [0] * steps.shape[-1]]
        return np.asarray(_steps_apart(pairs, every_row, boxes, own_time, step).min(axis=-1))

    if len(row):
        apart = least_near(apart_at, own, *pairs.own_steps[row].T)
        np.minimum.at(least_s, pairs.subject[row], np.where(apart <= LONGEST_PET_STEPS, apart * DT_S, np.inf))

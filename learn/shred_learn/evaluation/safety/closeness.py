"""How near each subject came to the others: contacts, gaps and times to collision."""

from dataclasses import dataclass

import numpy as np

from shred_learn.evaluation.safety.boxes import distance_m, least_near, overlap_times, separation_m
from shred_learn.evaluation.safety.encroachment import LONGEST_PET_STEPS, lower_pet, track_length
from shred_learn.evaluation.safety.subjects import Pairs, Subjects, pairs_of
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S

LONGEST_TTC_S = 3600.0  # beyond this, rounding decides whether two speeds differ
_TOUCHING_M = 0.005  # allows for rounding, where the simulator has flagged both


@dataclass(frozen=True)
class Closeness:
    contacts: np.ndarray  # (N, 3): the subject, the other agent, and the first step at which they overlap
    min_ttc_s: np.ndarray  # by subject
    min_gap_m: np.ndarray
    min_pet_s: np.ndarray


def closeness(r: Rollouts, subjects: Subjects) -> Closeness:
    """The figures are 0 with a collision. They leave out anyone who overlaps the subject as a log starts."""
    contacts, least = [np.zeros((0, 3), int)], np.full((3, len(subjects)), np.inf)
    ttc_s, gap_m, pet_s = least
    for pairs in pairs_of(r, subjects, track_length(r.steps), LONGEST_PET_STEPS):
        touching = _touching(r, subjects, pairs)
        begun = touching & ~np.pad(touching[:, :-1], ((0, 0), (1, 0)))
        rollout, agent = subjects.rollout[pairs.subject], subjects.agent[pairs.subject]
        begun[:, 0] &= (r.bad_start[rollout, agent] & r.bad_start[rollout, pairs.other_agent] & Event.COLLISION) > 0
        collide = begun.any(axis=1)
        contacts.append(np.column_stack([pairs.subject, pairs.other_agent, begun.argmax(axis=1)])[collide])
        least[:, pairs.subject[collide]] = 0.0
        if len(pairs := pairs[~touching[:, 0] & (least[:, pairs.subject] > 0).any(axis=0)]):
            _lower_ttc(ttc_s, pairs)
            _lower_gap(gap_m, pairs)
            lower_pet(pet_s, pairs)
    return Closeness(np.concatenate(contacts), ttc_s, gap_m, pet_s)


def closeness_by_step(r: Rollouts, subjects: Subjects) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's gap and time to collision, (subjects, 1 + T). They are infinite where there is nobody to meet."""
    gap_m, ttc_s = np.full((2, len(subjects), r.steps + 1), np.inf)
    for pairs in pairs_of(r, subjects, r.steps + 1, 0):
        if len(pairs := pairs[~_touching(r, subjects, pairs)[:, 0]]):
            flat, times_s = _times_to_collision(pairs)
            np.minimum.at(ttc_s, (pairs.subject[flat // (r.steps + 1)], flat % (r.steps + 1)), times_s)
            np.minimum.at(gap_m, pairs.subject, pairs.least_gap_m + pairs.radii_m)  # the centres are no nearer
            near = row, step = np.nonzero(pairs.least_gap_m < gap_m[pairs.subject])
            np.minimum.at(gap_m, (pairs.subject[row], step), distance_m(pairs.own[near], pairs.other[near]))
    return gap_m, ttc_s


def _touching(r: Rollouts, subjects: Subjects, pairs: Pairs) -> np.ndarray:
    """The simulator says who collides, and the boxes say with whom."""
    touching = pairs.least_gap_m < _TOUCHING_M
    row, step = np.nonzero(touching)
    near, own = (row, step), subjects[pairs.subject[row]]
    flags = r.events[own.rollout, own.agent, step] & r.events[own.rollout, pairs.other_agent[row], step]
    touching[near] = (flags & Event.COLLISION) > 0
    flagged = np.flatnonzero(touching)
    touching.flat[flagged] = separation_m(pairs.own.take(flagged), pairs.other.take(flagged)) < _TOUCHING_M
    return touching


def _lower_ttc(least_s: np.ndarray, pairs: Pairs) -> None:
    flat, times_s = _times_to_collision(pairs)
    np.minimum.at(least_s, pairs.subject[flat // pairs.offset.shape[1]], times_s)


def _times_to_collision(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """Where in the tracks there is one, and what it is. Boxes are looked at only where their circles would meet."""
    velocity = pairs.other.velocity - pairs.own.velocity
    course = pairs.offset * velocity.conj()
    meet = (course.real < 0) & (np.abs(course.imag) <= pairs.radii_m * np.abs(velocity))
    near = np.flatnonzero((meet & np.isfinite(pairs.least_gap_m)) | (pairs.least_gap_m < 0))
    enters_s, leaves_s = overlap_times(pairs.own.take(near), pairs.other.take(near), velocity.take(near))
    hit = (enters_s <= leaves_s) & (leaves_s > 0) & (enters_s < LONGEST_TTC_S)
    return near[hit], np.maximum(enters_s[hit], 0).astype(float)


def _lower_gap(least_m: np.ndarray, pairs: Pairs) -> None:
    """Where each pair's centres are nearest; at all steps that could beat that; and between steps near the best."""
    bounds, rows = pairs.least_gap_m, np.arange(len(pairs))
    nearest = rows, bounds.argmin(axis=1)
    probes = np.where(np.isfinite(bounds[nearest]), distance_m(pairs.own[nearest], pairs.other[nearest]), np.inf)
    np.minimum.at(least_m, pairs.subject, probes)
    one_step_m = DT_S * (np.abs(pairs.own.speed_mps) + np.abs(pairs.other.speed_mps)).max(axis=1)
    near, gaps = np.flatnonzero(bounds < (least_m[pairs.subject] + one_step_m)[:, None]), np.full(bounds.shape, np.inf)
    gaps.flat[near] = distance_m(pairs.own.take(near), pairs.other.take(near))
    np.minimum.at(least_m, pairs.subject, gaps.min(axis=1))
    rows = np.flatnonzero(gaps.min(axis=1) < least_m[pairs.subject] + one_step_m)
    first, last = pairs.shared_steps

    def gap_at(times: np.ndarray) -> np.ndarray:
        return distance_m(pairs.own.at(rows[:, None], times), pairs.other.at(rows[:, None], times))

    np.minimum.at(least_m, pairs.subject[rows], least_near(gap_at, gaps[rows].argmin(axis=1), first[rows], last[rows]))

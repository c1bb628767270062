"""Whom a replay follows, and when things were at their worst for it."""

from collections.abc import Collection, Sequence

import numpy as np

from shred_learn.evaluation.incidents import began
from shred_learn.evaluation.safety.boxes import distance_m, overlap_times, tracks_of
from shred_learn.evaluation.safety.subjects import on_one_level
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts

_EVENTS = (Event.COLLISION, Event.OFF_ROAD, Event.RED_LIGHT)  # the gravest first
_PRESSING_TTC_S = 5.0


def worst_moment(r: Rollouts, rollout: int, subjects: Sequence[int], broken: Collection[str]) -> tuple[int, int] | None:
    """An agent's row and a step; None if no subject appears. `broken` has the figures whose checks fail."""
    rows = np.array([row for row in subjects if r.appears[rollout, row]], int)
    if not len(rows):
        return None
    for event in _EVENTS:
        steps, which = np.nonzero(began(r, event, (np.full(len(rows), rollout), rows)).T)
        if len(steps):
            return int(rows[which[0]]), int(steps[0]) + 1
    row = int(rows[0])
    badness = _badness(r, rollout, row)
    pressing = ["min_ttc_s"] if badness["min_ttc_s"].max() > -_PRESSING_TTC_S else []
    for figure in (*broken, *pressing, "min_gap_m", "max_braking_mps2"):
        if figure in badness and np.isfinite(badness[figure].max()):
            return row, int(badness[figure].argmax())
    return row, int(r.first_step[rollout, row])


def _badness(r: Rollouts, rollout: int, row: int) -> dict[str, np.ndarray]:
    """For each figure, by step: the higher the worse."""
    agents, steps, there = np.arange(len(r.type)), np.arange(r.steps + 1), r.valid[rollout, row]
    each = np.full(len(agents), rollout)
    origin = np.tile(r.position[rollout, row, r.first_step[rollout, row]], (len(agents), 1))
    others = tracks_of(r, each, agents, steps, origin)
    own = others[np.full(len(agents), row)]
    together = r.valid[rollout] & there & (agents != row)[:, None] & on_one_level(own, others)
    enters_s, leaves_s = overlap_times(own, others, others.velocity - own.velocity)
    speed = np.abs(own.speed_mps[0])
    slowing = -np.diff(speed, prepend=speed[0])
    return {
        "min_ttc_s": -np.where(together & (enters_s <= leaves_s) & (leaves_s > 0), enters_s, np.inf).min(axis=0),
        "min_gap_m": -np.where(together, distance_m(own, others), np.inf).min(axis=0),
        "max_braking_mps2": np.where(there, slowing, -np.inf),
        "max_jerk_mps3": np.where(there, np.abs(np.diff(slowing, prepend=0)), -np.inf),
    }

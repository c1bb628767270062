"""The moment, the speed and the fault of each contact."""

from dataclasses import replace

import numpy as np

from shred_learn.evaluation.safety.boxes import Boxes, separation_m, tracks_of
from shred_learn.evaluation.safety.conduct import ran_red_light, ran_stop_sign
from shred_learn.evaluation.safety.fault import RUN_UP_STEPS, Party, at_fault
from shred_learn.evaluation.safety.lanes import Lanes
from shred_learn.evaluation.safety.subjects import Subjects
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S
from shred_sim.table import Table

_AT_ONCE = 1000
_PARTS = 10  # of the step in which two come to overlap
# Running a line counts from 5 s before. Where movements share a line, the verdict comes a little way past it.
_LINE_STEPS = np.arange(-50, 11)


def collisions(r: Rollouts, subjects: Subjects, contacts: np.ndarray, lanes: Lanes) -> Table:
    """A row for each contact, which is a subject, another agent and a step."""
    subject, other, step = contacts.T
    time_s, speed_mps, fault = np.zeros(len(step)), np.zeros(len(step)), np.zeros(len(step), bool)
    for some in (slice(first, first + _AT_ONCE) for first in range(0, len(step), _AT_ONCE)):
        own = subjects[subject[some]]
        parties = own, Subjects(own.rollout, other[some])
        time_s[some], speed_mps[some], fault[some] = _impacts(r, parties, step[some], lanes)
    return Table(subject=subject, other=other, time_s=time_s, speed_mps=speed_mps, at_fault=fault)


def _impacts(
    r: Rollouts, parties: tuple[Subjects, Subjects], step: np.ndarray, lanes: Lanes
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whoever is put on the map on top of another is not at fault."""
    origin, steps = parties[0].starts(r), step[:, None] + np.arange(-RUN_UP_STEPS, 1)
    tracks = [tracks_of(r, party.rollout, party.agent, steps, origin) for party in parties]
    placed = step == np.maximum(*(r.first_step[party.rollout, party.agent] for party in parties))
    share = np.where(placed, 1.0, _share_before_contact(*tracks))
    own, other = (_party(r, who, track, share, step, origin, lanes) for who, track in zip(parties, tracks, strict=True))
    return (
        (step - 1 + share) * DT_S,
        np.abs(own.impact.velocity - other.impact.velocity),
        at_fault(own, other) & ~placed,
    )


def _share_before_contact(own: Boxes, other: Boxes) -> np.ndarray:
    """Of the tracks' last step."""
    rows = np.arange(len(own.centre))
    times = np.broadcast_to(np.linspace(RUN_UP_STEPS - 1, RUN_UP_STEPS, _PARTS + 1), (len(rows), _PARTS + 1))
    gaps_m = separation_m(own.at(rows[:, None], times), other.at(rows[:, None], times))
    gaps_m[:, -1] = np.minimum(gaps_m[:, -1], 0)
    part = (gaps_m[:, 1:] <= 0).argmax(axis=1)
    before_m, after_m = np.maximum(gaps_m[rows, part], 1e-9), gaps_m[rows, part + 1]
    return np.asarray((part + before_m / (before_m - after_m)) / _PARTS)


def _party(
    r: Rollouts, who: Subjects, track: Boxes, share: np.ndarray, step: np.ndarray, origin: np.ndarray, lanes: Lanes
) -> Party:
    rows, moment = np.arange(len(who)), RUN_UP_STEPS - 1 + share
    gear = np.where(track.at(rows, moment).speed_mps < 0, np.float32(-1), np.float32(1))[:, None]
    track = replace(track, forward=gear * track.forward, speed_mps=gear * track.speed_mps)
    around = who.rollout[:, None], who.agent[:, None], np.clip(step[:, None] + _LINE_STEPS, 0, r.steps)
    events = r.events[around]
    ran_line = (ran_red_light(events) | ran_stop_sign(events, r.light[around])).any(axis=1)
    return Party(r.type[who.agent], track[:, :-1], track.at(rows, moment), origin, ran_line, lanes)

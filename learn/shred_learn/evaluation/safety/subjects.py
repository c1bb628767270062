"""Whose figures are wanted, and each of them paired with everyone else."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from shred_learn.evaluation.incidents import SAME_LEVEL_M
from shred_learn.evaluation.safety.boxes import Boxes, tracks_of
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.compile.logged import is_parked, logged_agents, logged_ego
from shred_sim.engine.compile.population import default_ego
from shred_sim.errors import InputError, unknown
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario, Start
from shred_sim.scenario.overlay import scene_of

STEPS_AT_ONCE = 100_000  # summed over tracks; this bounds the memory
_MOST_SUGGESTED = 200


@dataclass(frozen=True)
class Subjects:
    """One entry for each chosen agent in each rollout in which it appears."""

    rollout: np.ndarray
    agent: np.ndarray

    def __len__(self) -> int:
        return len(self.agent)

    def __getitem__(self, where: np.ndarray | slice) -> "Subjects":
        return Subjects(self.rollout[where], self.agent[where])

    def starts(self, r: Rollouts) -> np.ndarray:
        return np.asarray(r.position[self.rollout, self.agent, r.first_step[self.rollout, self.agent]])


def chosen_agents(r: Rollouts, scenario: Scenario, name: str | None) -> np.ndarray:
    """(A,) flags. A name is an agent's, a track's, one of a group such as "crowd #2", or a whole region's or flow's."""
    if name is not None:
        chosen = np.array([name in names for names in zip(r.source_id, r.group, strict=True)], bool)
        if chosen.any() or name in (member.name for member in scenario.members):
            return chosen
        if name != "ego":
            raise InputError(unknown("agent", name, [*dict.fromkeys(r.group + r.source_id)][:_MOST_SUGGESTED]))
    if r.ego.any():
        return r.ego
    members = np.array(r.group, object) == (scenario.ego or planners_choice(scenario, r.start))
    return np.asarray(members & (members.cumsum() == 1))


def planners_choice(scenario: Scenario, start: str) -> str:
    of_the_log, scene = None, scene_of(scenario)
    if start == Start.LOG and (log := scene.log):
        compiled = cache(lambda: compile_map(scene, False))
        of_the_log = logged_ego(log, logged_agents(scenario, log), lambda track: is_parked(compiled(), log, track))
    if name := default_ego(scenario, of_the_log, start == Start.LOG):
        return name
    raise InputError("the scenario has no ego, and no vehicle that could be it; set 'ego', or name an agent")


def agent_names(r: Rollouts, scenario: Scenario) -> list[str]:
    """As `chosen_agents` takes them."""
    placed = {agent.name for agent in scenario.agents if agent.track is None}
    return [group if group in placed else source_id for source_id, group in zip(r.source_id, r.group, strict=True)]


@dataclass(frozen=True)
class Pairs:
    """P pairs of a subject and another agent of its rollout. Tracks are (P, steps)."""

    subject: np.ndarray
    other_agent: np.ndarray
    own: Boxes
    other: Boxes
    own_steps: np.ndarray  # (P, 2): the first and the last on the map
    other_steps: np.ndarray

    def __len__(self) -> int:
        return len(self.subject)

    def __getitem__(self, rows: np.ndarray) -> "Pairs":
        parts = (self.subject, self.other_agent, self.own, self.other, self.own_steps, self.other_steps)
        return self if rows.all() else Pairs(*(part[rows] for part in parts))  # type: ignore[arg-type]

    @cached_property
    def offset(self) -> np.ndarray:
        return np.asarray(self.other.centre - self.own.centre)

    @cached_property
    def least_gap_m(self) -> np.ndarray:
        """Between the circles round the boxes; infinite while either is absent, or they are on different levels."""
        (first, last), steps = self.shared_steps, np.arange(self.offset.shape[1])
        together = (first[:, None] <= steps) & (steps <= last[:, None]) & on_one_level(self.own, self.other)
        return np.where(together, np.abs(self.offset) - self.radii_m, np.inf)

    @cached_property
    def radii_m(self) -> np.ndarray:
        """(P, 1)"""
        return np.asarray(self.own[:, :1].radius_m + self.other[:, :1].radius_m)

    @property
    def shared_steps(self) -> tuple[np.ndarray, np.ndarray]:
        (own_first, own_last), (other_first, other_last) = self.own_steps.T, self.other_steps.T
        return np.maximum(own_first, other_first), np.minimum(own_last, other_last)


def on_one_level(first: Boxes, second: Boxes) -> np.ndarray:
    return np.asarray(np.abs(first.z_m - second.z_m) < SAME_LEVEL_M)


def pairs_of(r: Rollouts, subjects: Subjects, steps: int, apart_steps: int) -> Iterator[Pairs]:
    """A few at a time, with tracks of that length: those who are on the map within `apart_steps` of each other."""
    agents, at_once, times = len(r.type), max(1, STEPS_AT_ONCE // steps), np.arange(steps)
    spans, origins = np.stack([r.first_step, r.last_step], axis=-1), subjects.starts(r)
    subjects_at_once = max(1, STEPS_AT_ONCE // max(agents, 1))
    for start in range(0, len(subjects), subjects_at_once):
        some = subjects[start : start + subjects_at_once]
        own, others = spans[some.rollout, some.agent, None], spans[some.rollout]
        meet = (others[..., 0] <= own[..., 1] + apart_steps) & (own[..., 0] <= others[..., 1] + apart_steps)
        found = np.argwhere(meet & r.appears[some.rollout] & (np.arange(agents) != some.agent[:, None]))
        for first in range(0, len(found), at_once):
            subject, other = (found[first : first + at_once] + np.array([start, 0])).T
            (each, row), rollout = np.unique(subject, return_inverse=True), subjects.rollout[subject]
            yield Pairs(
                subject,
                other,
                tracks_of(r, subjects.rollout[each], subjects.agent[each], times, origins[each])[row],
                tracks_of(r, rollout, other, times, origins[subject]),
                spans[rollout, subjects.agent[subject]],
                spans[rollout, other],
            )

"""The collisions, near misses, off-road moments and red lights in some rollouts. Needs neither torch nor Taichi."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from shred_sim.events import Event
from shred_sim.records import Record
from shred_sim.rollouts import Rollouts
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import box_gaps, direction

NEAR_MISS_M, NEAR_MISS_MPS = 0.5, 2.0  # boxes this close, at this relative speed or more
SAME_LEVEL_M = LEVEL_M + 1.0  # between the centres of boxes, whose heights differ
KINDS = ("collision", "off-road", "red light", "near miss")


@dataclass(frozen=True)
class Incident(Record):
    kind: str
    rollout: int
    step: int
    agents: tuple[int, ...]


def began(r: Rollouts, event: Event, whose: tuple[np.ndarray, ...] = ()) -> np.ndarray:
    """(R, A, T): steps at which an event sets in; or (N, T), for `whose` rollouts and agents.

    An overlap or off-road place that a log's start already had is not new. A bad start counts in the first step.
    """
    flags = (r.events[whose] & event) > 0
    begun = flags[..., 1:] & ~flags[..., :-1] if event in (Event.COLLISION, Event.OFF_ROAD) else flags[..., 1:]
    begun[..., :1] |= (r.bad_start[whose][..., None] & event) > 0
    return np.asarray(begun)


def find_incidents(r: Rollouts, near_misses: bool = True) -> list[Incident]:
    """The first of each kind for each agent or pair in each rollout, the gravest kinds first."""
    found: dict[tuple[str, int, tuple[int, ...]], int] = {}
    for kind, event in zip(KINDS, (Event.COLLISION, Event.OFF_ROAD, Event.RED_LIGHT), strict=False):
        flags = began(r, event)
        for rollout, agent in np.argwhere(flags.any(axis=2)).tolist():
            step = int(flags[rollout, agent].argmax()) + 1
            step *= not r.bad_start[rollout, agent] & event
            agents = (agent, _struck(r, rollout, agent, step)) if event == Event.COLLISION else (agent,)
            found.setdefault((kind, rollout, tuple(sorted(agents))), step)
    for rollout, step, a, b in _near_misses(r) if near_misses else ():
        if ("collision", rollout, (a, b)) not in found:
            found.setdefault(("near miss", rollout, (a, b)), step)
    incidents = [Incident(kind, rollout, step, agents) for (kind, rollout, agents), step in found.items()]
    return sorted(incidents, key=lambda incident: (KINDS.index(incident.kind), incident.rollout, incident.step))


def _gaps(
    r: Rollouts, rollout: np.ndarray | int, step: np.ndarray | int, a: np.ndarray | int, b: np.ndarray
) -> np.ndarray:
    boxes = [
        (r.position[rollout, k, step, :2], r.heading[rollout, k, step], r.length[rollout, k], r.width[rollout, k])
        for k in (a, b)
    ]
    level = np.abs(r.position[rollout, a, step, 2] - r.position[rollout, b, step, 2]) < SAME_LEVEL_M
    return np.where(level, box_gaps(*boxes), np.inf)


def _struck(r: Rollouts, rollout: int, agent: int, step: int) -> int:
    others = np.flatnonzero(((r.events[rollout, :, step] & Event.COLLISION) > 0) & (np.arange(len(r.type)) != agent))
    return int(others[_gaps(r, rollout, step, agent, others).argmin()]) if len(others) else agent


def _near_misses(r: Rollouts) -> list[list[int]]:
    """Rows of rollout, step and two agents, among those that move at some time."""
    active = r.valid & (np.abs(r.speed).max(axis=2, keepdims=True) > 0.5)
    active[:, :, ::2] = False
    rollout, agent, step = np.nonzero(active)
    if not len(agent):
        return []
    apart = np.column_stack([r.position[rollout, agent, step, :2], 100.0 * rollout, 100.0 * step])
    i, j = cKDTree(apart).query_pairs(7.0, output_type="ndarray").T
    velocity = r.speed[rollout, agent, step, None] * direction(r.heading[rollout, agent, step])
    fast = np.linalg.norm(velocity[i] - velocity[j], axis=1) >= NEAR_MISS_MPS
    rows = np.column_stack([rollout[i], step[i], agent[i], agent[j]])[fast]
    gaps = _gaps(r, rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3])
    return sorted(rows[(gaps >= 0) & (gaps < NEAR_MISS_M)].tolist())

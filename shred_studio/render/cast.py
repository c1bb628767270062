"""Who a picture shows and how prominently, and where they are at a moment between steps."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shred_learn.evaluation.safety.subjects import chosen_agents
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scene.geometry import wrap
from shred_sim.scene.model import AgentType, Log

if TYPE_CHECKING:
    from shred_studio.render.picture import Picture

_MOVING_M = 0.7


@dataclass(frozen=True, eq=False)
class Cast:
    """Of one fan-out. Its flags are (A,) unless they say otherwise."""

    rollouts: Rollouts
    log: Log | None

    @cached_property
    def moves(self) -> np.ndarray:
        """(R, A): it ends away from its start, or has come back there."""
        r = self.rollouts
        steps = np.stack([r.first_step, (r.first_step + r.last_step) // 2, r.last_step], axis=-1)
        places = np.take_along_axis(r.position, steps[..., None], axis=2)
        return np.asarray(np.ptp(places[..., :2], axis=2).max(axis=-1) > _MOVING_M)

    @cached_property
    def parked(self) -> np.ndarray:
        """Not one who only waits, nor one who has just been placed and not yet played."""
        r = self.rollouts
        stays = ~self.moves.any(axis=0) & ~r.has_goal.any(axis=0) & (np.abs(r.speed[:, :, 0]).max(axis=0) < 0.5)
        return np.asarray(stays & (r.type == AgentType.VEHICLE) & ((r.track >= 0) | (r.steps > 0)) & ~r.ego)

    @cached_property
    def ego(self) -> np.ndarray:
        """Whose figures are given, whether named or not. Finding that in a log that names no recorder is too slow."""
        r = self.rollouts
        if r.scenario and r.steps and not (self.log and self.log.ego is None):
            with suppress(InputError):  # there may be none
                return chosen_agents(r, r.scenario, None)
        return r.ego

    @cached_property
    def recorder(self) -> np.ndarray:
        """The vehicle that recorded the log."""
        track = self.log.ego if self.log else None
        return np.asarray(self.rollouts.track == track, bool)

    def shown(self, p: "Picture") -> np.ndarray:
        """(R, A): those whom the picture's types and rollout include."""
        r = self.rollouts
        shown = r.appears & np.isin(r.type, [kind for kind in AgentType if kind.label not in p.hidden])
        return np.asarray(shown if p.rollout is None else shown & (np.arange(len(shown)) == p.rollout)[:, None])

    def selected(self, p: "Picture") -> np.ndarray:
        """Everybody, unless the picture is of one agent's futures."""
        if p.agent is None or p.rollouts is None:
            return np.ones(len(self.rollouts.type), bool)
        return np.array(self.rollouts.source_id) == p.rollouts.source_id[p.agent]

    def picked(self, p: "Picture") -> np.ndarray:
        return np.array([p.picked is None or name in p.picked for name in self.rollouts.source_id], bool)


def poses_at(
    position: np.ndarray, heading: np.ndarray, valid: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The xy, heading and validity of tracks whose steps are their last axis, but for the position's coordinates."""
    before = int(step)
    xy, angle, there = position[..., before, :2], heading[..., before], valid[..., before]
    if step == before or before + 1 == valid.shape[-1]:
        return xy, angle, there
    share = (step - before) * valid[..., before + 1]
    moved, turned = position[..., before + 1, :2] - xy, wrap(heading[..., before + 1] - angle)
    return xy + share[..., None] * moved, angle + share * turned, there

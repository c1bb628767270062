"""Whether a collision was an agent's fault. docs/safety.md states the rule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shred_learn.evaluation.safety.boxes import Boxes, separation_m
from shred_learn.evaluation.safety.lanes import Lanes
from shred_sim.scene.model import DT_S, AgentType

STOPPED_MPS = 0.05
BEHIND_DEG = 150.0  # further off the heading than this
RUN_UP_STEPS = 30  # before a collision, in which the parties' moves are looked at
REACTION_S, BRAKING_MPS2 = 0.35, 6.0  # what UN R157 expects of an automated car when another cuts in
_AT_BUMPER_M = 0.05
_SAME_WAY_COS = np.cos(np.radians(30))
_OUT_OF_LANE_M = 1.0  # from the middle of the lane
_PATH_MARGIN_M = 0.5
_LANE_EVERY = 5  # steps of the run-up
_AFTERWARDS_STEPS = 80  # enough to stop from 45 m/s


def drove_into(
    own_mps: np.ndarray, other_mps: np.ndarray, bearing_deg: np.ndarray, at_front: np.ndarray, astray: np.ndarray
) -> np.ndarray:
    """nuPlan's rule. One who moves is at fault for hitting whoever stands, and, unless the other comes from behind,
    for any contact at its front or while it is out of its lane."""
    not_behind = (bearing_deg <= BEHIND_DEG) & (at_front | astray)
    return np.asarray((np.abs(own_mps) >= STOPPED_MPS) & ((np.abs(other_mps) < STOPPED_MPS) | not_behind))


@dataclass(frozen=True)
class Party:
    """One side of N collisions. Boxes face the way in which they were going at the impact."""

    type: np.ndarray
    run_up: Boxes  # (N, RUN_UP_STEPS), up to the step before the impact
    impact: Boxes
    origin: np.ndarray  # (N, 3) of the boxes, on the map
    ran_line: np.ndarray  # a red light or a stop sign
    lanes: Lanes

    @cached_property
    def _on_lanes(self) -> tuple[np.ndarray, np.ndarray]:
        """Some positions through the run-up, the last at the impact, and their places on the lanes."""
        boxes = self.run_up[:, ::_LANE_EVERY], self.impact[:, None]
        centre, z, forward = (np.hstack([getattr(b, name) for b in boxes]) for name in ("centre", "z_m", "forward"))
        position = np.stack([centre.real, centre.imag, z], axis=-1) + self.origin[:, None]
        return position, self.lanes.places(position, forward)

    @property
    def latest_places(self) -> np.ndarray:
        """(N, 3): through the last second."""
        return self._on_lanes[1][:, -3:]

    @property
    def left_lane(self) -> np.ndarray:
        position, places = self._on_lanes
        return np.asarray((self.lanes.off_centre_m(places, position) > _OUT_OF_LANE_M).any(axis=1))


def at_fault(own: Party, other: Party) -> np.ndarray:
    ahead = own.impact.local(other.impact.centre - own.impact.centre)
    bumper = own.impact.centre + own.impact.forward * own.impact.half.real
    at_front = separation_m(replace(own.impact, centre=bumper, half=1j * own.impact.half.imag), other.impact)
    at_front = at_front < _AT_BUMPER_M
    same_way = own.impact.local(other.impact.forward).real > _SAME_WAY_COS
    walks, other_walks = own.type == AgentType.PEDESTRIAN, other.type == AgentType.PEDESTRIAN
    vulnerable = ~walks & (other_walks | ((other.type == AgentType.CYCLIST) & (own.type == AgentType.VEHICLE)))
    intruder = _intruder(own, other) * ~(walks | other_walks)
    astray = vulnerable | (~walks & (own.left_lane | (~same_way & (intruder >= 0))))
    speeds = own.impact.speed_mps, other.impact.speed_mps
    blamed = drove_into(*speeds, np.abs(np.angle(ahead, deg=True)), at_front, astray)
    moves, other_moves = (np.abs(speed) >= STOPPED_MPS for speed in speeds)
    blamed &= ~(walks & ~other_walks & other_moves)
    excusable = np.flatnonzero((intruder < 0) & blamed & ~(vulnerable & at_front))
    blamed[excusable] = _could_stop(own.run_up[excusable], other.run_up[excusable])
    intruding = np.flatnonzero((intruder > 0) & ~blamed)
    blamed[intruding] = (moves & ~same_way)[intruding] | ~_could_stop(other.run_up[intruding], own.run_up[intruding])
    return blamed


def _intruder(own: Party, other: Party) -> np.ndarray:
    """1 where it is the agent itself, -1 where it is the other, and 0 where no rule tells them apart."""
    by_line, by_lane = own.ran_line.astype(int) - other.ran_line, own.left_lane.astype(int) - other.left_lane
    by_priority = own.lanes.gives_way(own.latest_places[:, :, None], other.latest_places[:, None]).sum(axis=(1, 2))
    return np.sign(np.select([by_line != 0, by_priority != 0], [by_line, by_priority], by_lane))


def _could_stop(own: Boxes, other: Boxes) -> np.ndarray:
    """Whether braking from when the other came into its path would have kept it clear. So it would, if the other was
    there throughout the run-up."""
    rows = np.arange(len(own.centre))[:, None]
    abreast = own[rows, np.abs(other.centre[:, :, None] - own.centre[:, None]).argmin(axis=2)]
    aside_m = np.abs(abreast.local(other.centre - abreast.centre).imag) - other.extent(abreast.forward)[1]
    outside = aside_m > own.half.imag + _PATH_MARGIN_M
    entry = np.minimum(RUN_UP_STEPS - outside[:, ::-1].argmax(axis=1), RUN_UP_STEPS - 1)[:, None]
    start, entering, later = own[rows, entry], other[rows, entry], np.arange(1, _AFTERWARDS_STEPS + 1)
    gap_m = start.local(entering.centre - start.centre).real - start.half.real - entering.extent(start.forward)[0]
    other_mps = start.local(other.velocity[rows, np.minimum(entry + later, RUN_UP_STEPS - 1)]).real
    own_mps = np.clip(start.speed_mps - BRAKING_MPS2 * ((later - 0.5) * DT_S - REACTION_S), 0, np.abs(start.speed_mps))
    gaps_m = gap_m + DT_S * np.cumsum(other_mps - own_mps, axis=1)
    return np.asarray(~outside.any(axis=1) | (gaps_m > 0).all(axis=1))

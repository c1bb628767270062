"""Groups an agent's futures by what it does in them. Needs neither torch nor Taichi."""

from dataclasses import dataclass

import numpy as np

from shred_learn.evaluation.safety.lanes import Lanes, lanes_of
from shred_sim.rollouts import Rollouts
from shred_sim.scene.geometry import cross, direction, dot, heading_of, wrap
from shred_sim.scene.model import DT_S, AgentType, Scene

_WAITING_M = {AgentType.PEDESTRIAN: 1.0}  # one who gets less far has waited
_USUAL_WAITING_M, _STANDING_MPS = 2.0, 0.3
_TURN_RAD, _ABOUT_RAD = np.radians(30), np.radians(140)
_LANE_CHANGE_M, _OFF_LANES_M = 2.0, 3.0
_COMMITTED_M = 10.0  # into a junction, by when a turn would show
_EVERY = 2  # steps


@dataclass(frozen=True)
class Manoeuvre:
    name: str
    rollouts: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name} {len(self.rollouts)}"


@dataclass(frozen=True)
class Manoeuvres:
    groups: tuple[Manoeuvre, ...]  # the commonest first
    logged: str | None  # what the agent does in the log, over the same time; no group need have it

    def __str__(self) -> str:
        return ", ".join(map(str, self.groups))


def manoeuvres(r: Rollouts, row: int, scene: Scene) -> Manoeuvres:
    """Of the rollouts in which the agent appears."""
    kind, lanes, found = AgentType(r.type[row]), lanes_of(scene), dict[str, list[int]]()
    for rollout in np.flatnonzero(r.appears[:, row]).tolist():
        steps = np.flatnonzero(r.valid[rollout, row])
        name = _named(r.position[rollout, row], r.heading[rollout, row], steps, kind, lanes)
        found.setdefault(name, []).append(rollout)
    groups = sorted((Manoeuvre(name, tuple(own)) for name, own in found.items()), key=lambda g: -len(g.rollouts))
    logged, log, track = None, scene.log, int(r.track[row])
    if log and track >= 0:
        steps = log.current_step + np.flatnonzero(log.valid[track, log.current_step :][: r.steps + 1])
        if len(steps) > 1 and steps[-1] - log.current_step >= r.steps / 2:  # a glimpse does not say
            logged = _named(log.position[track], log.heading[track], steps, kind, lanes)
    return Manoeuvres(tuple(groups), logged)


def _named(position: np.ndarray, heading: np.ndarray, steps: np.ndarray, kind: AgentType, lanes: Lanes) -> str:
    steps = np.unique(np.append(steps[::_EVERY], steps[-1]))
    position, heading = position[steps], np.unwrap(heading[steps])
    offsets, moves = position[:, :2] - position[0, :2], np.diff(position[:, :2], axis=0)
    if np.linalg.norm(offsets, axis=1).max() < _WAITING_M.get(kind, _USUAL_WAITING_M):
        return "waits"
    stands = np.linalg.norm(moves[-1]) < _STANDING_MPS * DT_S * (steps[-1] - steps[-2])
    if kind == AgentType.PEDESTRIAN:
        bearing = float(wrap(heading_of(offsets[-1]) - heading[0]))
        return _turn(bearing, "turns back") or ("stops" if stands else "straight")
    if dot(moves, direction(heading[:-1])).sum() < 0:
        return "reverses"
    places = lanes.places(position, np.exp(1j * heading))
    in_junction, off_lanes = lanes.in_junction(places), lanes.off_centre_m(places, position) > _OFF_LANES_M
    if turn := _turn(_turned_rad(heading, in_junction | off_lanes)):
        return turn
    if off_lanes[-1] and not off_lanes.all():
        return "leaves the lanes"
    forward, along_lane = lanes.forward(places), ~(in_junction[:-1] | in_junction[1:] | off_lanes[1:])
    aside_m = cross((forward[:-1] + forward[1:]) / 2, moves)[along_lane].sum()
    if abs(aside_m) > _LANE_CHANGE_M:
        return "changes left" if aside_m > 0 else "changes right"
    inside_m = np.linalg.norm(moves, axis=1)[in_junction[:-1]].sum()
    if in_junction[-1] and inside_m < _COMMITTED_M:
        return "stops" if stands else "enters junction"
    return "stops" if stands and not inside_m else "straight"


def _turned_rad(heading: np.ndarray, has_choice: np.ndarray) -> float:
    """From the first place with a choice of ways to the last, so that following a bend is no turn."""
    steps = np.flatnonzero(has_choice)
    return float(heading[min(steps[-1] + 1, len(heading) - 1)] - heading[max(steps[0] - 1, 0)]) if len(steps) else 0.0


def _turn(angle_rad: float, about: str = "U-turn") -> str:
    if abs(angle_rad) < _TURN_RAD:
        return ""
    return about if abs(angle_rad) > _ABOUT_RAD else "left" if angle_rad > 0 else "right"

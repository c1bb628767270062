"""How each subject itself drove: its braking, its progress, and the rules that it broke."""

import numpy as np
import scipy

from shred_learn.evaluation.incidents import began
from shred_learn.evaluation.safety.boxes import as_complex, tracks_of
from shred_learn.evaluation.safety.lanes import Lanes, lanes_of
from shred_learn.evaluation.safety.subjects import Subjects
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Goals, Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.variation import expressions_in, resolved
from shred_sim.scene.model import DT_S, AgentType, Light
from shred_sim.table import Table

_NOSE_TO_CENTRE_STEPS = 20  # at most, between the two passing a line


def ran_red_light(events: np.ndarray) -> np.ndarray:
    return np.asarray((events & Event.RED_LIGHT) > 0)


def ran_stop_sign(events: np.ndarray, light: np.ndarray) -> np.ndarray:
    """By step. The same event also marks a nose that passes a red light."""
    half = _NOSE_TO_CENTRE_STEPS // 2
    runs_red = scipy.ndimage.maximum_filter1d(ran_red_light(events), 2 * half + 1, origin=-half, mode="constant")
    faced_red = np.pad(light[:, :-1] == Light.RED, ((0, 0), (1, 0)))
    return np.asarray(((events & Event.STOP_LINE) > 0) & ~runs_red & ~faced_red)


def conduct(r: Rollouts, scenario: Scenario, subjects: Subjects, hit_s: np.ndarray, blamed_s: np.ndarray) -> Table:
    """Braking and jerk count until a subject's first collision, at `hit_s`, and progress until one at fault."""
    own = subjects.rollout, subjects.agent
    tracks = tracks_of(r, *own, np.arange(r.steps + 1), subjects.starts(r))
    valid, speed, events = r.valid[own], tracks.speed_mps.astype(float), r.events[own]
    stepped, starts_s = valid[:, 1:] & valid[:, :-1], DT_S * np.arange(r.steps)
    unharmed = stepped & (starts_s < hit_s[:, None])
    gear = np.sign(speed[:, :-1])
    accel = np.diff(speed) / DT_S
    jerk = np.abs(np.diff(accel)) / DT_S * (unharmed[:, 1:] & unharmed[:, :-1])
    credited = np.clip((blamed_s[:, None] - starts_s) / DT_S, 0, 1)
    moved_m = np.abs(np.diff(tracks.centre)) * np.where(speed[:, 1:] + speed[:, :-1] < 0, -1, 1)
    arrival = np.where(_has_authored_goal(r, scenario), Event.AUTHORED_GOAL, Event.GOAL)[subjects.agent, None]
    return Table(
        max_braking_mps2=(-gear * accel * unharmed).max(axis=1, initial=0),
        max_jerk_mps3=jerk.max(axis=1, initial=0),
        progress_m=(moved_m * stepped * credited).sum(axis=1),
        goal=(((events[:, 1:] & arrival) > 0) & (credited == 1)).any(axis=1),
        offroad=np.asarray(began(r, Event.OFF_ROAD, own).any(axis=1)),
        red_lights=_times(ran_red_light(events)),
        stop_signs=_times(ran_stop_sign(events, r.light[own])),
        max_speeding_mps=_speeding_by_map(r, scenario, subjects),
    )


def _times(flags: np.ndarray) -> np.ndarray:
    """Lines of several movements at one place may be passed a step apart."""
    return np.asarray((flags[:, 1:] & ~flags[:, :-1]).sum(axis=1))


def _has_authored_goal(r: Rollouts, scenario: Scenario) -> np.ndarray:
    authored = {member.name for member in scenario.members if member.goal.is_authored}
    return np.array([group in authored for group in r.group], bool) | ((r.track >= 0) & (scenario.goals == Goals.LOG))


def _speeding_by_map(r: Rollouts, scenario: Scenario, subjects: Subjects) -> np.ndarray:
    """Where parameters edit the map, each rollout has its own."""
    if next(expressions_in(scenario.map_edits), None) is None:
        return _speeding(r, subjects, lanes_of(scene_of(scenario)))
    found = np.zeros(len(subjects))
    for rollout in np.unique(subjects.rollout):
        played = resolved(scenario, {name: float(values[rollout]) for name, values in r.parameters.items()})
        own = subjects.rollout == rollout
        found[own] = _speeding(r, subjects[own], lanes_of(scene_of(played)))
    return found


def _speeding(r: Rollouts, subjects: Subjects, lanes: Lanes) -> np.ndarray:
    """Lanes are looked up only at the steps that can give the most."""
    own = subjects.rollout, subjects.agent
    speed = np.abs(r.speed[own]) * r.valid[own] * (r.type[subjects.agent, None] != AgentType.PEDESTRIAN)
    most = np.maximum(speed.max(axis=1) - lanes.highest_limit_mps, 0).astype(float)
    row, step = np.nonzero(speed - lanes.lowest_limit_mps > most[:, None])
    if len(row):
        at = subjects.rollout[row], subjects.agent[row], step
        places = lanes.places(r.position[at], as_complex(np.cos(r.heading[at]), np.sin(r.heading[at])))
        np.maximum.at(most, row, speed[row, step] - lanes.limits_mps(places))
    return np.asarray(most)

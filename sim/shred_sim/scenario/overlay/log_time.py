"""A scene whose log has another current step."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from shred_sim.errors import InputError
from shred_sim.scene.lights import cycle_of, programme_of
from shred_sim.scene.model import DT_S, Log, PedestrianSignal, RoadMap, Scene, Signal

AnySignal = TypeVar("AnySignal", Signal, PedestrianSignal)


def step_of(scene: Scene, log_time_s: float) -> int:
    if scene.log is None:
        raise InputError(f"log_time_s: scene {scene.id} has no log")
    step = round(log_time_s / DT_S)
    if step >= scene.log.steps:
        raise InputError(f"log_time_s: {log_time_s:g} s is after the log's end, at {(scene.log.steps - 1) * DT_S:g} s")
    return step


def at_step(scene: Scene, step: int) -> Scene:
    """It has no evaluated agents: the source names them for its own current step, and the WOSAC score with them."""
    assert scene.log is not None
    later = step - scene.log.current_step
    if not later:
        return scene
    log = replace(scene.log, current_step=step, evaluated=())
    if later < 0 and scene.with_history:  # what was worked out from the history has seen too much
        scene = scene.with_history(log)
    road = scene.map
    signals = tuple(_advanced(_as_last_seen(road, log, k), later) for k in range(len(road.signals)))
    walk_signals = tuple(_advanced(signal, later) for signal in road.pedestrian_signals)
    if signals or walk_signals:
        road = replace(road, signals=signals, pedestrian_signals=walk_signals)
    return replace(scene, map=road, log=log)


def _advanced(signal: AnySignal, steps: int) -> AnySignal:
    """The programmes of a scene with a log start at its current step."""
    return replace(signal, programme=programme_of(cycle_of(signal.programme), steps)) if signal.programme else signal


def _as_last_seen(road: RoadMap, log: Log, number: int) -> Signal:
    """A logged stop line may move. One that is yet to be seen is where its lane starts."""
    signal, seen = road.signals[number], np.flatnonzero(log.light_points[number].any(axis=1))
    if not len(seen) or not len(lane := road.lanes[signal.lane].points):
        return signal
    if seen[0] > log.current_step:
        return replace(signal, stop_point=lane[0])
    xy = log.light_points[number, seen[seen <= log.current_step][-1]]
    return replace(signal, stop_point=np.append(xy, signal.stop_point[2]))

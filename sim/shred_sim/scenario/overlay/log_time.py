"""A scene whose log has another current step."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from shred_sim.errors import InputError
from shred_sim.scenario.actions.references import error_at
from shred_sim.scenario.expressions import Expression
from shred_sim.scenario.forms import LocatedNumber
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.variation import drawn_as, extremes, middles
from shred_sim.scene.lights import cycle_of, programme_of
from shred_sim.scene.model import DT_S, Log, PedestrianSignal, RoadMap, Scene, Signal

AnySignal = TypeVar("AnySignal", Signal, PedestrianSignal)


def step_of(scene: Scene, scenario: Scenario) -> int:
    """Of its `log_time_s`. Where parameters stand there, the ends of their ranges must lie within the log too."""
    time_s = scenario.log_time_s
    assert time_s is not None
    if scene.log is None:
        raise _error(scenario, f"scene {scene.id} has no log")
    times_s = {"": time_s}
    if isinstance(time_s, Expression) and time_s.names:
        tried = (*extremes(scenario), middles(scenario.parameters))
        times_s = {f"{drawn_as(time_s, values)}: ": time_s.at(values) for values in tried}
    for drawn, tried_s in times_s.items():
        if round(tried_s / DT_S) >= scene.log.steps:
            end_s = (scene.log.steps - 1) * DT_S
            raise _error(scenario, f"{drawn}{tried_s:g} s is after the log's end, at {end_s:g} s")
    return round(time_s / DT_S)


def _error(scenario: Scenario, cause: str) -> InputError:
    time_s = scenario.log_time_s
    return error_at(scenario, time_s.line if isinstance(time_s, Expression | LocatedNumber) else 0, "log_time_s", cause)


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

"""The keys with which the lights go on from a moment of a rollout."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Goals, Scenario
from shred_sim.scenario.overlay import before_signals
from shred_sim.scenario.overlay.phase_table import phase_table
from shred_sim.scenario.overlay.retiming import Timing, timings
from shred_sim.scenario.signals import SignalEdit
from shred_sim.scene.fitted_phases import common_steps
from shred_sim.scene.junction_lights import Junction, lights_of
from shred_sim.scene.lights import Schedule, signal_schedules
from shred_sim.scene.model import DT_S, Scene
from shred_sim.scene.walk_lights import walk_schedules


def signals_at(
    scenario: Scenario, scene: Scene, r: Rollouts, rollout: int, step: int
) -> tuple[tuple[SignalEdit, ...], float | None]:
    """`signals` and `signal_time_s`. A junction that opened with what a log saw is written out: no clock has it."""
    plain, clock = before_signals(scene, scenario), int(r.signal_clock[rollout])
    retimed, signals, on_the_clock = timings(plain, scenario.signals)[0], list[SignalEdit](), list[np.ndarray]()
    lanes = signal_schedules(plain, r.goals == Goals.LOG)
    walks = walk_schedules(plain, lanes)
    for junction in lights_of(plain).junctions:
        played = _played(junction, [schedule for _, schedule in lanes], walks)
        if timing := retimed.get(junction):
            start_s = (scenario.signal_time_s or 0.0) if timing.start_s is None else timing.start_s
            start_s = _seconds(round(start_s / DT_S) + step, list(timing.cycles.values()))
            first, *others = (edit for edit, _ in timing.edits)
            signals += [replace(first, start_s=start_s), *(replace(e, start_s=None) for e in others if e.programme)]
        elif any(schedule.opening.any() for schedule in played):
            steps = range(step, step + max(len(schedule.cycle) for schedule in played))
            cycles = {k: np.array([schedule.at(n, clock) for n in steps]) for k, schedule in enumerate(played)}
            signals += phase_table(Timing(junction), cycles).as_signals(0.0)
        else:
            on_the_clock += [schedule.cycle for schedule in played if np.ptp(schedule.cycle)]
    return tuple(signals), _seconds(clock + step, on_the_clock) if on_the_clock else None


def _played(junction: Junction, lanes: Sequence[Schedule], walks: dict[int, Schedule]) -> list[Schedule]:
    """Where a log's own lights are played, those that it did not see are off."""
    off = Schedule(np.zeros(0, int), np.zeros(1, int))
    of_lanes = [lanes[light.number] if light.number < len(lanes) else off for light in junction.lanes]
    return of_lanes + [walks.get(light.crosswalk, off) for light in junction.walks]


def _seconds(steps: int, cycles: list[np.ndarray]) -> float:
    """Less any whole rounds that all the cycles have made."""
    period = common_steps(cycles)
    return round((steps if any(period % len(cycle) for cycle in cycles) else steps % period) * DT_S, 1)

"""What each signal shows at each step of a rollout. The simulator and the pictures both read it from here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shred_sim.scene.model import DERIVED_PROGRAMMES, DT_S, Light, Programme, Scene, Signal
from shred_sim.scene.phases import GREEN_S, derive_programmes
from shred_sim.scene.unseen_signals import complete_signals

_YELLOW_LEFT_STEPS = 20


@dataclass(frozen=True, eq=False)
class Schedule:
    """States a step apart: first the opening, then the cycle, which runs on the world's signal clock."""

    opening: np.ndarray
    cycle: np.ndarray
    known_steps: float = np.inf  # what it shows from then on is a guess
    logged: bool = False  # the opening is the log's future
    fixed: bool = False  # the cycle starts with the rollout, whatever the clock

    def at(self, step: int, clock: int) -> Light:
        clock = 0 if self.fixed else clock
        return Light(self.opening[step] if step < len(self.opening) else self.cycle[(step + clock) % len(self.cycle)])


class ScheduleTable:
    """Looks up many schedules at many steps at once."""

    def __init__(self, schedules: Sequence[Schedule]) -> None:
        parts = [part for schedule in schedules for part in (schedule.opening, schedule.cycle)]
        steps = np.array([len(part) for part in parts], int)
        self._states = np.concatenate([np.zeros(0), *parts]).astype(np.int8)
        self._steps, self._starts = steps.reshape(-1, 2).T, (np.cumsum(steps) - steps).reshape(-1, 2).T
        self._on_the_clock = np.array([not schedule.fixed for schedule in schedules], bool)

    def at(self, rows: np.ndarray, step: np.ndarray, clock: np.ndarray) -> np.ndarray:
        """As `Schedule.at`. The three broadcast."""
        (opening, cycle), (opening_steps, cycle_steps) = self._starts[:, rows], self._steps[:, rows]
        in_cycle = cycle + (step + clock * self._on_the_clock[rows]) % cycle_steps
        return np.asarray(self._states[np.where(step < opening_steps, opening + step, in_cycle)])


@lru_cache(maxsize=256)
def cycle_of(programme: Programme) -> np.ndarray:
    """Rounds the times at which it changes, so that signals with one cycle keep in step. They share the result."""
    lights, seconds = zip(*programme, strict=True)
    ends = np.round(np.cumsum(seconds) / DT_S + 1e-6).astype(int)
    return np.repeat(lights, np.diff(ends, prepend=0)) if ends[-1] else np.array(lights[:1])


def programme_of(cycle: np.ndarray, first_step: int = 0) -> Programme:
    """The shortest that runs this cycle from that step on."""
    cycle = np.roll(cycle, -first_step)
    starts = np.flatnonzero(np.diff(cycle, prepend=-1))
    lengths = np.diff(starts, append=len(cycle))
    return tuple((Light(cycle[k]), round(n * DT_S, 1)) for k, n in zip(starts, lengths.tolist(), strict=True))


def green_together(first: bytes, second: bytes) -> bool:
    """Of two cycles, a byte a step that says whether it is green.

    Cycles of different lengths drift, and in time pair all steps that agree modulo their common divisor.
    """
    if not (first and second):
        return False
    period = math.gcd(len(first), len(second))
    a, b = (np.frombuffer(green, bool).reshape(-1, period).any(axis=0) for green in (first, second))
    return bool((a & b).any())


def any_guessed(schedules: Iterable[Schedule], steps: int) -> bool:
    """Whether a light that is shown within so many steps is a guess, or is in a guessed phase."""
    return any(steps >= schedule.known_steps and schedule.cycle.any() for schedule in schedules)


def signal_schedules(scene: Scene, logged: bool = False) -> list[tuple[Signal, Schedule]]:
    """The map's signals, then those that its log missed. Unless `logged`, nothing after the current step is read."""
    log, signals = scene.log, scene.map.signals
    now = [Light(state) for state in log.lights[:, log.current_step]] if log else [Light.RED] * len(signals)
    unseen = {k for k, light in enumerate(now) if light == Light.UNKNOWN}
    if log and not logged:
        signals, now = complete_signals(scene.map, log)
        unseen |= set(range(len(scene.map.signals), len(signals)))
    free = [Light.UNKNOWN if signal.programme else light for signal, light in zip(signals, now, strict=True)]
    derived = derive_programmes(scene.map, signals, free, unseen, observed=log is not None)
    found = []
    for k, signal in enumerate(signals):
        cycle = cycle_of(signal.programme or derived.get(k) or ((now[k], DT_S),))
        if signal.authored:
            found.append((signal, Schedule(np.zeros(0, int), cycle, fixed=True)))
            continue
        opening = np.full(_YELLOW_LEFT_STEPS if now[k] == Light.YELLOW else 0, Light.YELLOW)
        given = bool(signal.programme) and DERIVED_PROGRAMMES not in scene.derived
        known_steps = np.inf if given else int(log is not None and k not in unseen)
        if log and logged:
            opening = log.lights[k, log.current_step :]
            known_steps = np.inf if given else len(opening)
        found.append((signal, Schedule(opening, cycle, known_steps, log is not None and logged)))
    return found


def guesses(scene: Scene) -> dict[str, int]:
    """How many lights the log did not see, and how many get phases that the map does not give."""
    lit = [(signal.light, schedule.known_steps) for signal, schedule in signal_schedules(scene) if schedule.cycle.any()]
    lights = {
        "lights": {light for light, known_steps in lit if known_steps == 0 and scene.log},
        "signal_programmes": {light for light, known_steps in lit if known_steps < np.inf},
    }
    return {name: len(own) for name, own in lights.items() if own}


def clock_steps(scene: Scene) -> tuple[int, bool]:
    """How far the signal clock may be advanced, and whether that changes what the signals show at the start."""
    on_the_clock = (signal for signal in scene.map.signals if signal.programme and not signal.authored)
    cycles = [sum(seconds for _, seconds in signal.programme) for signal in on_the_clock]
    if cycles and scene.log:  # the programmes start at the log's current step
        return 1, True
    return (max(1, round(max(cycles) / DT_S)), True) if cycles else (round((GREEN_S - 2.0) / DT_S), False)

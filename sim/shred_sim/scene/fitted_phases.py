"""What a junction's other lights show, once some of them have been given new cycles.

Cycles are arrays of states a step apart, by the light's number in its junction.
"""

import math
from collections.abc import Mapping

import numpy as np
import scipy

from shred_sim.scene.geometry import runs_of
from shred_sim.scene.junction_lights import Junction, WalkLight
from shred_sim.scene.lights import green_together
from shred_sim.scene.model import DT_S, LONGEST_CYCLE_S, Light
from shred_sim.scene.phases import CLEAR_S, YELLOW_S
from shred_sim.scene.walk_lights import CLEARING_MPS, walk_cycle

Cycles = Mapping[int, np.ndarray]

_CLEAR_STEPS, _YELLOW_STEPS, _LEAST_GREEN_STEPS = (round(seconds / DT_S) for seconds in (CLEAR_S, YELLOW_S, 2.0))


def conflicting_greens(junction: Junction, cycles: Cycles) -> list[tuple[int, int]]:
    greens = {light: (cycle == Light.GREEN).tobytes() for light, cycle in cycles.items()}
    pairs = [(a, b) for a, b in np.argwhere(np.triu(junction.conflicts)).tolist() if a in greens and b in greens]
    together = {both: green_together(*both) for both in {(greens[a], greens[b]) for a, b in pairs}}
    return [(a, b) for a, b in pairs if together[greens[a], greens[b]]]


def fitted_cycles(junction: Junction, given: Cycles, leading: Cycles) -> dict[int, np.ndarray]:
    """The others keep their own cycles if none then conflicts with a given one.

    Otherwise those that ran in step with a `leading` one still do, and the rest share the time that is left.
    """
    own = {k: light.schedule.cycle for k, light in enumerate(junction.lights)}
    if not any((a in given) != (b in given) for a, b in conflicting_greens(junction, own | dict(given))):
        return own | dict(given)
    cycles, lane_count = dict(given), len(junction.lanes)
    for leader, cycle in leading.items():
        same_users = range(lane_count) if leader < lane_count else range(lane_count, len(own))
        in_step = {k: cycle for k in same_users if k not in cycles and np.array_equal(own[k], own[leader])}
        if in_step and not any(in_step.keys() & pair for pair in conflicting_greens(junction, cycles | in_step)):
            cycles |= in_step
    steps = common_steps([cycle for cycle in given.values() if np.ptp(cycle)] or [max(own.values(), key=len)])
    groups: dict[bytes, list[int]] = {}
    for k in sorted(range(lane_count), key=lambda k: (own[k] == Light.GREEN).argmax()):
        if k not in cycles and (own[k] == Light.GREEN).any():
            groups.setdefault(own[k].tobytes(), []).append(k)
    waiting = sorted(groups.values(), key=lambda group: not junction.conflicts[np.ix_(group, list(cycles))].any())
    while waiting:
        group, *waiting = waiting
        cycles |= dict.fromkeys(group, _share(junction, cycles, group, waiting, steps))
    cycles = {k: own[k] for k in range(lane_count)} | cycles
    for k, walk in enumerate(junction.walks, lane_count):
        traffic = [np.resize(cycles[j], steps) for j in np.flatnonzero(junction.conflicts[k]).tolist()]
        cycles.setdefault(k, walk_cycle(traffic, walk.length_m) if traffic else own[k])
    return cycles


def common_steps(cycles: list[np.ndarray]) -> int:
    """After which they all repeat; or the longest one's, if that is too long to wait for."""
    steps = math.lcm(*map(len, cycles))
    return steps if steps * DT_S <= LONGEST_CYCLE_S else max(map(len, cycles))


def _free(junction: Junction, cycles: Cycles, group: list[int], steps: int) -> np.ndarray:
    """The steps at which all whom the group would meet have red, and have had the time to clear its way."""
    free = np.ones(steps, bool)
    for other in (k for k in cycles if junction.conflicts[k, group].any()):
        light, busy = junction.lights[other], np.isin(np.resize(cycles[other], steps), (Light.GREEN, Light.YELLOW))
        after = round(light.length_m / CLEARING_MPS / DT_S) if isinstance(light, WalkLight) else _CLEAR_STEPS
        size = after + 1 + _CLEAR_STEPS
        free &= ~scipy.ndimage.maximum_filter1d(busy, size, mode="wrap", origin=after - size // 2)
    return free


def _share(junction: Junction, cycles: Cycles, group: list[int], later: list[list[int]], steps: int) -> np.ndarray:
    """Of each free stretch it takes the first part, and leaves equal ones to those that have no other time."""
    free, least = _free(junction, cycles, group, steps), _LEAST_GREEN_STEPS + _YELLOW_STEPS
    rivals = [
        _free(junction, cycles, other, steps) for other in later if junction.conflicts[np.ix_(group, other)].any()
    ]
    parts = 1 + sum(np.count_nonzero(theirs & free) >= least > np.count_nonzero(theirs & ~free) for theirs in rivals)
    if free.all() and parts == 1:
        return np.full(steps, Light.GREEN)
    first_busy, cycle = int(free.argmin()), np.full(steps, Light.RED)
    for run in runs_of(np.roll(free, -first_busy)):
        end = run.start + (run.stop - run.start - (parts - 1 + free.all()) * _CLEAR_STEPS) // parts
        if end - run.start >= least:
            cycle[run.start : end - _YELLOW_STEPS], cycle[end - _YELLOW_STEPS : end] = Light.GREEN, Light.YELLOW
    return np.roll(cycle, first_busy)

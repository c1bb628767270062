"""Applies a scenario's `signals`. Every light of a junction that one of them names then runs from a fixed start."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from shred_sim.scenario.signals import SignalEdit
from shred_sim.scene.fitted_phases import conflicting_greens, fitted_cycles
from shred_sim.scene.geometry import heading_of
from shred_sim.scene.junction_lights import Junction, LaneLight, lights_of
from shred_sim.scene.lights import cycle_of, green_together, programme_of
from shred_sim.scene.model import DT_S, AgentType, Light, Log, PedestrianSignal, Scene

REACH_M = 30.0  # from `at` to its light
_COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
_MOST_NAMED = 2  # conflicts of a junction

Remarks = list[tuple[str, str]]  # an edit's label, and what is to be said of it


@dataclass
class Timing:
    """A junction as its edits leave it, before it is advanced to its start."""

    junction: Junction
    edits: list[tuple[SignalEdit, list[int]]] = field(default_factory=list)  # each with the lights that it names

    @property
    def start_s(self) -> float | None:
        return next((edit.start_s for edit, _ in self.edits if edit.start_s is not None), None)

    @cached_property
    def programmed(self) -> dict[int, SignalEdit]:
        """By light. One for a turn outranks one for its whole approach, and a later one an earlier."""
        in_order = sorted(self.edits, key=lambda entry: entry[0].turn is not None)
        return {k: edit for edit, lights in in_order if edit.programme for k in lights}

    @cached_property
    def cycles(self) -> dict[int, np.ndarray]:
        given = {k: cycle_of(edit.programme) for k, edit in self.programmed.items()}
        return fitted_cycles(self.junction, given, {k: given[k] for k in given if not self.programmed[k].turn})

    def name_of(self, light: int) -> str:
        """Its approach or crosswalk, by the side of the junction that it is on. North is +y."""
        own, centre = self.junction.lights[light], np.mean([each.point for each in self.junction.lights], axis=0)
        bearing = heading_of(-own.forward if isinstance(own, LaneLight) else own.point - centre)
        side = _COMPASS[round(float(bearing) / (2 * np.pi) * len(_COMPASS)) % len(_COMPASS)]
        return f"{side} approach" if isinstance(own, LaneLight) else f"{side} crosswalk"

    @cached_property
    def conflicting(self) -> list[tuple[int, int]]:
        """Pairs of lights whose greens conflict, but for those that do on the map itself."""
        own = {k: light.schedule.cycle for k, light in enumerate(self.junction.lights)}
        known = set(conflicting_greens(self.junction, own))
        return [pair for pair in conflicting_greens(self.junction, self.cycles) if pair not in known]

    def conflicts(self) -> list[str]:
        """Those in words."""
        found: dict[tuple[str, str], str] = {}
        for a, b in self.conflicting:
            first, second = self.cycles[a] == Light.GREEN, self.cycles[b] == Light.GREEN
            when = f"at times, since their cycles last {len(first) * DT_S:g} and {len(second) * DT_S:g} s"
            if len(first) == len(second) or first.all() or second.all():
                both = np.logical_and(*(np.resize(green, max(len(first), len(second))) for green in (first, second)))
                when = f"{both.argmax() * DT_S:g} s into the cycle"
            found.setdefault((self.name_of(a), self.name_of(b)), when)
        return [f"the {a} and the {b} are both green {when}" for (a, b), when in found.items()]


def timings(scene: Scene, edits: Sequence[SignalEdit]) -> tuple[dict[Junction, Timing], Remarks]:
    """Also what is to be said of the edits that name no light."""
    found: dict[Junction, Timing] = {}
    remarks = []
    for edit in edits:
        if (nearest := lights_of(scene).nearest(np.array(edit.at, float), edit.users, REACH_M)) is None:
            whose = {None: "", AgentType.PEDESTRIAN: "pedestrians' "}.get(edit.users, "traffic ")
            remarks.append((edit.label, f"it has no effect: no {whose}light is within {REACH_M:g} m"))
        elif lights := nearest[0].alike(nearest[1], edit.turn):
            found.setdefault(nearest[0], Timing(nearest[0])).edits.append((edit, lights))
        else:
            remarks.append((edit.label, f"it has no effect: this approach has no light of its own for '{edit.turn}'"))
    return found, remarks


def with_signals(scene: Scene, edits: Sequence[SignalEdit], start_s: float) -> Scene:
    """`start_s` is for the junctions whose edits give none."""
    road, (by_junction, remarks) = scene.map, timings(scene, edits)
    signals, walk_signals = dict(enumerate(road.signals)), {s.crosswalk: s for s in road.pedestrian_signals}
    priorities = dict.fromkeys(road.priorities)
    for junction, timing in by_junction.items():
        start = round((start_s if timing.start_s is None else timing.start_s) / DT_S)
        for k, light in enumerate(junction.lights):
            programme = programme_of(timing.cycles[k], start)
            if isinstance(light, LaneLight):
                signals[light.number] = replace(light.signal, programme=programme, authored=True)
            else:
                before = walk_signals.get(light.crosswalk, PedestrianSignal(light.crosswalk))
                walk_signals[light.crosswalk] = replace(before, programme=programme, authored=True)
        for turning, across in _joining_on_green(timing):
            priorities.pop((turning, across), None)
            priorities[across, turning] = None
        remarks += _remarks_on(timing)
    lights = {"signals": tuple(signals.values()), "pedestrian_signals": tuple(walk_signals.values())}
    road = replace(road, **lights, priorities=tuple(priorities))  # type: ignore[arg-type]
    log = scene.log and _with_unseen(scene.log, len(signals))
    return replace(scene, map=road, log=log, edit_remarks=(*scene.edit_remarks, *remarks))


def _joining_on_green(timing: Timing) -> Iterator[tuple[int, int]]:
    """Pairs of lanes: a turn to the kerb's side, and the traffic across that has green with it and goes first."""
    for pair in np.argwhere(timing.junction.joining).tolist():
        if green_together(*((timing.cycles[k] == Light.GREEN).tobytes() for k in pair)):
            yield timing.junction.lanes[pair[0]].signal.lane, timing.junction.lanes[pair[1]].signal.lane


def _with_unseen(log: Log, signal_count: int) -> Log:
    """Lights that were guessed are now the map's, and the log has a row for each of those."""
    more = signal_count - len(log.lights)
    lights, points = np.pad(log.lights, ((0, more), (0, 0))), np.pad(log.light_points, ((0, more), (0, 0), (0, 0)))
    return replace(log, lights=lights, light_points=points)


def _remarks_on(timing: Timing) -> Remarks:
    first, conflicts, remarks = timing.edits[0][0].label, timing.conflicts(), []
    if conflicts:
        more = [f"and {len(conflicts) - _MOST_NAMED} more"] * (len(conflicts) > _MOST_NAMED)
        remarks.append((first, "conflicting greens: " + "; ".join(conflicts[:_MOST_NAMED] + more)))
    for edit, _ in timing.edits:
        if edit.programme and not any(edit is other for other in timing.programmed.values()):
            remarks.append((edit.label, "its programme has no effect: another entry sets the same lights"))
        if edit.start_s not in (None, timing.start_s):
            remarks.append((edit.label, f"start_s has no effect: its junction starts at {timing.start_s:g} s"))
    steady = any(not np.ptp(timing.cycles[k]) and not edit.turn for k, edit in timing.programmed.items())
    if not steady:  # a steady green is meant to shut the others out
        had_green = (k for k, light in enumerate(timing.junction.lights) if Light.GREEN in light.schedule.cycle)
        starved = (k for k in had_green if k not in timing.programmed and Light.GREEN not in timing.cycles[k])
        if names := list(dict.fromkeys(map(timing.name_of, starved))):
            remarks.append((first, f"it leaves no time for a green at the {' or the '.join(names)}"))
    return remarks

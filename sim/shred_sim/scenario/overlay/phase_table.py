"""A junction's lights as a table, a row to a light and a column to a phase, and the `signals` that say the same."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from shred_sim.scenario.forms import Point
from shred_sim.scenario.overlay.retiming import Timing
from shred_sim.scenario.signals import MAX_PHASES, SignalEdit
from shred_sim.scene.fitted_phases import common_steps
from shred_sim.scene.junction_lights import Turn
from shred_sim.scene.model import DT_S, AgentType, Light


@dataclass(frozen=True)
class Row:
    """An approach, one turn from it, or a crosswalk."""

    name: str
    lights: tuple[int, ...]  # their numbers in the junction
    at: Point
    turn: Turn | None = None
    for_walkers: bool = False


@dataclass(frozen=True)
class Phase:
    seconds: float
    states: tuple[Light, ...]  # by row


@dataclass(frozen=True)
class PhaseTable:
    rows: tuple[Row, ...]
    phases: tuple[Phase, ...]

    @property
    def cycle_s(self) -> float:
        return round(sum(phase.seconds for phase in self.phases), 1)

    def with_phases(self, number: int, *phases: Phase) -> "PhaseTable":
        """In place of the one of that number."""
        return replace(self, phases=(*self.phases[:number], *phases, *self.phases[number + 1 :]))

    def with_state(self, number: int, row: int, light: Light) -> "PhaseTable":
        phase = self.phases[number]
        return self.with_phases(number, replace(phase, states=(*phase.states[:row], light, *phase.states[row + 1 :])))

    def as_signals(self, start_s: float | None) -> tuple[SignalEdit, ...]:
        """The first has the start. It also keeps apart the phases between which no light changes."""
        signals = []
        for k, row in enumerate(self.rows):
            programme: list[tuple[Light, float]] = []
            for number, phase in enumerate(self.phases):
                before = self.phases[number - 1].states
                goes_on = number > 0 and before[k] == phase.states[k] and (k > 0 or before != phase.states)
                programme.append((phase.states[k], round(phase.seconds + (programme.pop()[1] if goes_on else 0), 1)))
            kind, start = AgentType.PEDESTRIAN if row.for_walkers else None, None if k else start_s
            signals.append(SignalEdit(at=row.at, type=kind, turn=row.turn, programme=tuple(programme), start_s=start))
        return tuple(signals)


def phase_table(timing: Timing, cycles: Mapping[int, np.ndarray], by_turn: bool = False) -> PhaseTable:
    """An approach whose turns show different things has a row for each, and with `by_turn` every approach has."""
    rows = _rows(timing, cycles, by_turn)
    shown = [cycles[row.lights[0]] for row in rows]
    changing = [cycle for cycle in shown if np.ptp(cycle)] or [max(shown, key=len)]
    written = [np.cumsum([seconds for _, seconds in edit.programme or ()]) for edit in timing.programmed.values()]
    for steps in (common_steps(changing), max(map(len, changing))):
        states = np.array([np.resize(cycle, steps) for cycle in shown])
        starts = {0, *(1 + np.flatnonzero(np.diff(states).any(axis=0))).tolist()}
        if len(starts) <= MAX_PHASES:
            break
    ends = (np.round(ends_s / DT_S + 1e-6).astype(int).tolist() for ends_s in written)
    firsts = sorted(starts.union(*(own for own in ends if own[-1] == steps)) - {steps})
    return PhaseTable(
        tuple(rows),
        tuple(
            Phase(round((end - first) * DT_S, 1), tuple(map(Light, states[:, first].tolist())))
            for first, end in zip(firsts, [*firsts[1:], steps], strict=True)
        ),
    )


def _rows(timing: Timing, cycles: Mapping[int, np.ndarray], by_turn: bool) -> list[Row]:
    junction, rows = timing.junction, list[Row]()

    def row_of(lights: list[int], turn: Turn | None = None) -> Row:
        x, y = junction.lights[lights[0]].point.round(2).tolist()
        return Row(timing.name_of(lights[0]), tuple(lights), (x, y), turn, lights[0] >= len(junction.lanes))

    for first in np.sort(np.unique(junction.approaches, return_index=True)[1]).tolist():
        lights, turns = junction.alike(first), [turn for turn in Turn if junction.alike(first, turn)]
        differ = any(not np.array_equal(cycles[k], cycles[first]) for k in lights)
        apart = len(turns) > 1 and (by_turn or differ)
        rows += [row_of(junction.alike(first, turn), turn) for turn in turns] if apart else [row_of(lights)]
    return rows + [row_of([k]) for k in range(len(junction.lanes), len(junction.lights))]

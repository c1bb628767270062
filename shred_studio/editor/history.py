"""Undo and redo."""

from shred_sim.scenario.model import Scenario

MOST_STEPS = 500


class History:
    def __init__(self, scenario: Scenario) -> None:
        self.present = scenario
        self._past: list[tuple[str, Scenario]] = []
        self._future: list[tuple[str, Scenario]] = []
        self._gesture: object = None

    @property
    def undo_label(self) -> str | None:
        return self._past[-1][0] if self._past else None

    @property
    def redo_label(self) -> str | None:
        return self._future[-1][0] if self._future else None

    def commit(self, label: str, scenario: Scenario, gesture: object = None) -> None:
        """Commits that name the same gesture make one step, until `end_gesture`."""
        if scenario == self.present:
            return
        if gesture is None or gesture != self._gesture:
            self._past = [*self._past[1 - MOST_STEPS :], (label, self.present)]
        self.present, self._gesture, self._future = scenario, gesture, []

    def end_gesture(self) -> None:
        self._gesture = None

    def undo(self) -> None:
        self._move(self._past, self._future)

    def redo(self) -> None:
        self._move(self._future, self._past)

    def _move(self, source: list[tuple[str, Scenario]], sink: list[tuple[str, Scenario]]) -> None:
        if source:
            label, scenario = source.pop()
            sink.append((label, self.present))
            self.present, self._gesture = scenario, None

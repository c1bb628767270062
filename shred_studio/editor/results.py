"""What the worker has sent back: the fan-out and its verdicts, sweeps and searches, and a replay of one of theirs."""

from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from shred_learn.evaluation.incidents import Incident
from shred_learn.experiments.results import Search, Sweep
from shred_sim.rollouts import Placement, Remark, Rollouts
from shred_sim.scene.model import AgentType
from shred_studio.editor.messages import Job, Judged, Measured, Replayed, Sight, StudyJob
from shred_studio.editor.wording import counted

StudyKind = Literal["sweep", "search"]


@dataclass(eq=False)
class Study:
    """A sweep or a search."""

    job: StudyJob
    basis: Job  # the fan-out's job when it began, which tells whether it still belongs to the scenario
    total: int  # rollouts
    found: Sweep | Search | None = None
    state: Literal["running", "done", "cancelled", "failed"] = "running"
    error: str = ""

    @property
    def played(self) -> int:
        return self.found.table.row_count if self.found else 0

    @property
    def extent(self) -> str:
        """How much of it there is."""
        if self.state == "done":
            return counted(self.played, "rollout")
        cut_short = {"cancelled": ", then cancelled", "failed": ", then it failed"}.get(self.state, " so far")
        return f"{self.played:,} of {counted(self.total, 'rollout')}{cut_short}"

    @property
    def summary(self) -> str:
        if not isinstance(self.found, Search):
            return f"Played {self.extent}."
        count = len(self.found.failures)
        found = counted(count, "distinct failure") if count else "No failure"
        return f"{found} in {self.extent}."


@dataclass(eq=False)
class Replay:
    """One rollout of a study. Once it has been played, it is shown in the fan-out's place."""

    job: Job
    study: Study
    row: int
    title: str
    played: Replayed | None = None


class Results:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.fan: Rollouts | None = None
        self.whole: Rollouts | None = None  # the newest that is more than a preview
        self.previous: Rollouts | None = None  # the whole one before that
        self.verdicts: WeakKeyDictionary[Rollouts, Judged] = WeakKeyDictionary()
        self.measured: Measured | None = None
        self.sight: Sight | None = None
        self.pinned: Rollouts | None = None  # an earlier fan-out, kept for comparison
        self.studies: dict[StudyKind, Study] = {}
        self.replay: Replay | None = None

    @property
    def rollouts(self) -> Rollouts | None:
        """Those that are shown."""
        return self.replay.played.rollouts if self.replay and self.replay.played else self.fan

    @property
    def judged(self) -> Judged | None:
        return self.verdicts.get(self.fan) if self.fan else None

    @property
    def last_judged(self) -> Judged | None:
        """Until a new fan-out has been judged, the verdict on the one before."""
        return next((self.verdicts[r] for r in (self.whole, self.previous) if r and r in self.verdicts), None)

    @property
    def ego(self) -> str | None:
        """Its source id."""
        if played := self.replay and self.replay.played:
            return next((played.rollouts.source_id[row] for row in played.subjects), None)
        return self.last_judged.ego if self.last_judged else None

    def incidents_of(self, rollouts: Rollouts | None) -> tuple[Incident, ...] | None:
        """None until they have been looked for."""
        if (played := self.replay and self.replay.played) and played.rollouts is rollouts:
            return played.incidents
        return self.verdicts[rollouts].incidents if rollouts and rollouts in self.verdicts else None

    @property
    def compared(self) -> Rollouts | None:
        """What changes are counted from."""
        return self.previous if self.pinned is None else self.pinned

    @property
    def running(self) -> Study | None:
        return next((study for study in self.studies.values() if study.state == "running"), None)

    @property
    def steps(self) -> int:
        """0 while there is no more than a preview of the start."""
        return self.rollouts.steps if self.rollouts else 0

    def adopt(self, rollouts: Rollouts) -> None:
        self.fan, self.measured, self.sight = rollouts, None, None
        if rollouts.steps:
            self.previous, self.whole = self.whole, rollouts

    def starts_like(self, preview: Rollouts) -> bool:
        """Whether the fan-out has the same agents in the same places, so that the preview would show nothing new."""
        fan, count = self.fan, len(preview.source_id)
        if fan is None or fan.source_id[:count] != preview.source_id or fan.valid[0, count:, 0].any():
            return False
        old, new = (
            np.column_stack(
                [r.valid[0, :count, 0], r.position[0, :count, 0], r.heading[0, :count, 0], r.length[0, :count]]
            )
            for r in (fan, preview)
        )
        return np.array_equal(old, new)

    def pin(self) -> None:
        self.pinned = self.fan

    def unpin(self) -> None:
        self.pinned = None

    def placement(self, name: str) -> Placement | None:
        placements = self.rollouts.placements if self.rollouts else ()
        return next((placement for placement in placements if placement.name == name), None)

    def remarks(self, owner: str | AgentType | None) -> list[Remark]:
        remarks = self.rollouts.remarks if self.rollouts else ()
        return [remark for remark in remarks if remark.owner == owner]

    def entry_height_m(self, name: str) -> float | None:
        """Where the named member's first agent appears. One from a flow may do so late, and not in every rollout."""
        if self.rollouts is None:
            return None
        rows = [row for row, group in enumerate(self.rollouts.group) if group == name]
        heights_m = self.rollouts.position[..., 2][:, rows][self.rollouts.valid[:, rows]]
        return float(heights_m[0]) if len(heights_m) else None

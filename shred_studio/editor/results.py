"""What the worker has sent back: the fan-out and its verdicts, sweeps and searches, and a replay of one of theirs."""

from dataclasses import dataclass
from typing import Literal

from shred_learn.experiments.results import Search, Sweep
from shred_sim.rollouts import Placement, Remark, Rollouts
from shred_sim.scene.model import AgentType
from shred_studio.editor.messages import Job, Judged, Measured, Replayed, Sight, StudyJob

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
            return f"{self.played:,} rollouts"
        cut_short = {"cancelled": ", then cancelled", "failed": ", then it failed"}.get(self.state, " so far")
        return f"{self.played:,} of {self.total:,} rollouts{cut_short}"

    @property
    def summary(self) -> str:
        if not isinstance(self.found, Search):
            return f"Played {self.extent}."
        count = len(self.found.failures)
        found = f"{count} distinct failure{'s' * (count > 1)}" if count else "No failure"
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
        self.judged: Judged | None = None
        self.measured: Measured | None = None
        self.sight: Sight | None = None
        self.pinned: Rollouts | None = None  # an earlier fan-out, kept for comparison
        self.pinned_figures: dict[str, str] = {}
        self.studies: dict[StudyKind, Study] = {}
        self.replay: Replay | None = None

    @property
    def rollouts(self) -> Rollouts | None:
        """Those that are shown."""
        return self.replay.played.rollouts if self.replay and self.replay.played else self.fan

    @property
    def running(self) -> Study | None:
        return next((study for study in self.studies.values() if study.state == "running"), None)

    @property
    def steps(self) -> int:
        """0 while there is no more than a preview of the start."""
        return self.rollouts.steps if self.rollouts else 0

    def adopt(self, rollouts: Rollouts) -> None:
        self.fan, self.judged, self.measured, self.sight = rollouts, None, None, None

    def pin(self) -> None:
        self.pinned = self.fan
        self.pinned_figures = self.judged.figures if self.judged else {}

    def unpin(self) -> None:
        self.pinned, self.pinned_figures = None, {}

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

"""What the worker has sent back: the fan-out, its verdicts and the hits of a search."""

from shred_sim.rollouts import Placement, Remark, Rollouts
from shred_sim.scene.model import AgentType
from shred_studio.editor.messages import Hit, Judged, Sight


class Results:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.rollouts: Rollouts | None = None
        self.judged: Judged | None = None
        self.sight: Sight | None = None
        self.pinned: Rollouts | None = None  # an earlier fan-out, kept for comparison
        self.pinned_figures: dict[str, str] = {}
        self.hits: list[Hit] = []
        self.searched = 0  # seeds

    @property
    def steps(self) -> int:
        """0 while there is no more than a preview of the start."""
        return self.rollouts.steps if self.rollouts else 0

    def adopt(self, rollouts: Rollouts) -> None:
        self.rollouts, self.judged, self.sight = rollouts, None, None

    def pin(self) -> None:
        self.pinned = self.rollouts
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

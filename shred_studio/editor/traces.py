"""One agent's speed, gap and time to collision at every step of every rollout."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shred_learn.evaluation.safety.closeness import closeness_by_step
from shred_learn.evaluation.safety.subjects import Subjects
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S
from shred_studio.editor.figures import Figure
from shred_studio.editor.wording import counted, speed_text

_LEAST_TOP_MPS, _WIDEST_GAP_M, _LONGEST_TTC_S = 2.0, 50.0, 10.0  # of the plots' scales


@dataclass(frozen=True, eq=False)
class Trace:
    label: str
    meaning: str
    unit: str
    values: np.ndarray  # (R, 1 + T): NaN while the agent is absent, and infinite where there is nobody to meet
    top: float  # the least that a plot's scale should reach
    summary: str  # what `figure` is of them all
    figure: Figure | None

    def text_at(self, rollout: int, step: int) -> str:
        """Empty where it has no value."""
        value = self.values[rollout, step] if 0 <= step < self.values.shape[1] else np.nan
        return self.text_of(float(value)) if np.isfinite(value) else ""

    def spread_text(self, step: int) -> str:
        """Of the rollouts that have a value at the step."""
        values = self.values[:, step] if 0 <= step < self.values.shape[1] else np.zeros(0)
        if not len(values := values[np.isfinite(values)]):
            return ""
        ends = " to ".join(dict.fromkeys(self.text_of(end) for end in (values.min(), values.max())))
        return f"{self.label} at {step * DT_S:.1f} s: {ends}, in {counted(len(values), 'rollout')}"

    def text_of(self, value: float) -> str:
        return speed_text(value) if self.unit == "m/s" else f"{value:.1f} {self.unit}"


@lru_cache(maxsize=4)
def traces_of(r: Rollouts, source_id: str | None) -> tuple[Trace, ...]:
    """The speed comes first. Empty for one who is in none of the rollouts."""
    if source_id not in r.source_id or not r.appears[:, row := r.source_id.index(source_id)].any():
        return ()
    rollouts = np.flatnonzero(r.appears[:, row])
    speed, gap, ttc = values = np.full((3, len(r.valid), r.steps + 1), np.nan)
    speed[:] = np.abs(r.speed[:, row])
    gap[rollouts], ttc[rollouts] = closeness_by_step(r, Subjects(rollouts, np.full(len(rollouts), row)))
    values[:, ~r.valid[:, row]] = np.nan
    top_mps, mean = max(float(np.nanmax(speed)), _LEAST_TOP_MPS), Figure(float(np.nanmean(speed)), " m/s")
    top_m = float(max(np.nanmax(gap.clip(max=_WIDEST_GAP_M)), 1))
    of_ttc = "Time to collision: until it would hit somebody, if all kept their speed and heading."
    return (
        Trace("Speed", "Its speed in each rollout.", "m/s", speed, top_mps, "mean", mean),
        Trace("Gap", "From its outline to the nearest other agent's.", "m", gap, top_m, "least", _least(gap, " m")),
        Trace("TTC", of_ttc, "s", ttc, _LONGEST_TTC_S, "least", _least(ttc, " s")),
    )


def _least(values: np.ndarray, unit: str) -> Figure | None:
    least = float(np.nanmin(values))
    return Figure(least, unit, better=1) if np.isfinite(least) else None

"""The few figures that sum a fan-out up, and how they changed from another's."""

from dataclasses import dataclass

import numpy as np

from shred_learn.evaluation.incidents import began
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import ROAD_USERS


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str = ""  # with its space, if it takes one
    decimals: int = 1
    better: int = 0  # 1 if more is, -1 if less is

    def __str__(self) -> str:
        return f"{self.value:.{self.decimals}f}{self.unit}"

    def change_from(self, other: "Figure | None") -> float:
        """Between the two as they are shown."""
        if other is None or not np.isfinite([self.value, other.value]).all():
            return 0.0
        return round(self.value, self.decimals) - round(other.value, self.decimals)

    def change_text(self, other: "Figure | None") -> str:
        change = self.change_from(other)
        return f"{'+' if change > 0 else '−'}{abs(change):.{self.decimals}f}" if change else ""

    def change_tone(self, other: "Figure | None") -> str:
        """One of the window's colours."""
        return {1: "bright", -1: "warning", 0: "faint"}[int(np.sign(self.change_from(other))) * self.better]


def traffic_figures(r: Rollouts) -> dict[str, Figure]:
    placed, figures = r.appears & ~r.obstacle, {}
    groups = {"Ego": placed & r.ego, "Traffic": placed & ~r.ego} if r.ego.any() else {"Agents": placed}
    for group, among in groups.items():
        for name, event in (("colliding", Event.COLLISION), ("off-road", Event.OFF_ROAD)):
            share = (began(r, event).any(axis=2) & among).sum() / max(among.sum(), 1)
            figures[f"{group} {name}"] = Figure(100 * float(share), "%", better=-1)
    for kind in ROAD_USERS:
        if len(speeds := np.abs(r.speed)[r.valid & (r.has_goal & (r.type == kind))[..., None]]):
            figures[f"{kind.label.capitalize()} speed"] = Figure(float(speeds.mean()), " m/s")
    return figures


def log_figures(scores: dict[str, float]) -> dict[str, Figure]:
    """From `headline_figures`."""
    figures = {
        "ADE": Figure(scores["average_displacement_error"], " m", 2, -1),
        "minADE": Figure(scores["min_average_displacement_error"], " m", 2, -1),
    }
    return figures | ({"WOSAC realism": Figure(scores["metametric"], "", 3, 1)} if "metametric" in scores else {})

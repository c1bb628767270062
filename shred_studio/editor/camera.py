"""Which part of the map is shown, and with which layers."""

from dataclasses import replace

import numpy as np

from shred_sim.scenario.model import Point
from shred_studio.editor.editing import Editing
from shred_studio.editor.results import Results
from shred_studio.render.picture import action_view
from shred_studio.render.view import View

_CLOSE_UP_PX_PER_M = 12.0


class Camera:
    def __init__(self, editing: Editing, results: Results) -> None:
        self._editing, self._results = editing, results
        self.view = View(0, 0, 1, 800, 600)
        self.framed = False  # until the first fan-out, or the user, has set the view
        self.followed: str | None = None  # the source id of the agent that is kept in the middle
        self.hidden = frozenset({"lane centres"})  # layers, and labels of types
        self.overlays: frozenset[str] = frozenset()

    def fit(self, whole_map: bool = False) -> None:
        self.followed = None
        rollouts = None if whole_map else self._results.rollouts
        self.view = action_view(self._editing.document.scene, rollouts, self.view.width, self.view.height)

    def close_in_on(self, x: float, y: float) -> None:
        self.view = replace(self.view, x=x, y=y, scale=max(self.view.scale, _CLOSE_UP_PX_PER_M))

    def follow(self, rollout: int, step: int) -> None:
        r = self._results.rollouts
        if r is not None and self.followed in r.source_id:
            row = r.source_id.index(self.followed)
            if r.valid[rollout, row, step]:
                x, y = r.position[rollout, row, step, :2].tolist()
                self.view = replace(self.view, x=x, y=y)

    def set_shown(self, layer: str, shown: bool) -> None:
        self.hidden = self.hidden - {layer} if shown else self.hidden | {layer}

    def toggle_overlay(self, name: str) -> None:
        self.overlays ^= {name}

    def pixels_between(self, a: Point | np.ndarray, b: Point | np.ndarray) -> float:
        return float(np.linalg.norm(np.subtract(a, b))) * self.view.scale

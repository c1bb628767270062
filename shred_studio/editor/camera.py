"""Which part of the map is shown, and with which layers."""

from dataclasses import replace

import numpy as np

from shred_sim.scenario.model import Point
from shred_studio.editor.editing import Editing
from shred_studio.editor.results import Results
from shred_studio.render.cast import poses_at
from shred_studio.render.picture import TRAILS, action_view
from shred_studio.render.view import View

ZOOM_STEP = 1.5
_CLOSE_UP_PX_PER_M = 12.0
_STACKING_GAIN = 1.25  # in scale, for which panes are stacked and not side by side


class Camera:
    def __init__(self, editing: Editing, results: Results) -> None:
        self._editing, self._results = editing, results
        self.view = View(0, 0, 1, 800, 600)
        self.framed = False  # until the first fan-out, or the user, has set the view
        self._fitted: tuple[tuple[float, ...], bool] = (), False  # where the last fit put it, and whether of the map
        self.followed: str | None = None  # the source id of the agent that is kept in the middle
        self.hidden = frozenset({"lane centres"})  # layers, and labels of types
        self.overlays: frozenset[str] = frozenset()
        self.trails, self.labels = TRAILS[0], False

    def fit(self, whole_map: bool = False) -> None:
        self.followed = None
        rollouts = None if whole_map else self._results.rollouts
        self.view = action_view(self._editing.document.scene, rollouts, self.view.width, self.view.height)
        self._fitted = (self.view.x, self.view.y, self.view.scale), whole_map

    def refit(self) -> None:
        """After a change of size, unless the user has moved the view since it was fitted."""
        place, whole_map = self._fitted
        if not self.framed or place == (self.view.x, self.view.y, self.view.scale):
            self.fit(whole_map)

    def frame(self, points: np.ndarray) -> None:
        self.view, self.followed, self.framed = View.fitting(points, self.view.width, self.view.height), None, True

    def zoom(self, factor: float) -> None:
        self.view, self.framed = self.view.zoomed(factor, self.view.width / 2, self.view.height / 2), True

    def grid_for(self, panes: int, width: int, height: int) -> tuple[int, int]:
        """The columns and rows that show the traffic largest: a motorway's panes are stacked."""

        def merit(grid: tuple[int, int]) -> float:
            view = action_view(
                self._editing.document.scene, self._results.rollouts, width // grid[0], height // grid[1]
            )
            return view.scale / (_STACKING_GAIN if grid[1] > 1 else 1.0)

        return max([(panes, 1), (1, panes), *[(2, 2)] * (panes > 2)], key=merit) if panes > 1 else (1, 1)

    def close_in_on(self, x: float, y: float) -> None:
        self.view, self.framed = replace(self.view, x=x, y=y, scale=max(self.view.scale, _CLOSE_UP_PX_PER_M)), True

    def follow(self, rollout: int, step: float) -> None:
        r = self._results.rollouts
        if r is not None and self.followed in r.source_id:
            who = rollout, r.source_id.index(self.followed)
            xy, _, there = poses_at(r.position[who], r.heading[who], r.valid[who], min(max(step, 0), r.steps))
            if there:
                self.view = replace(self.view, x=float(xy[0]), y=float(xy[1]))

    def set_shown(self, layer: str, shown: bool) -> None:
        self.hidden = self.hidden - {layer} if shown else self.hidden | {layer}

    def toggle_overlay(self, name: str) -> None:
        self.overlays ^= {name}

    def toggle_labels(self) -> None:
        self.labels = not self.labels

    def next_trails(self) -> None:
        self.trails = TRAILS[(TRAILS.index(self.trails) + 1) % len(TRAILS)]

    def pixels_between(self, a: Point | np.ndarray, b: Point | np.ndarray) -> float:
        return float(np.linalg.norm(np.subtract(a, b))) * self.view.scale

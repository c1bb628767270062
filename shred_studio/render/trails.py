"""The paths of a fan-out, and the marks that show how far along them its agents get."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from shred_sim.scene.geometry import direction, runs_of
from shred_sim.scene.model import DT_S, AgentType
from shred_studio.render.canvas import Canvas
from shred_studio.render.cast import Cast
from shred_studio.render.pieces import discs
from shred_studio.render.theme import THEMES, Colour, Theme, blend

if TYPE_CHECKING:
    from shred_studio.render.picture import Picture

TRAILS = ("type", "speed", "time", "density")
BOTTOM_TO_TOP = (AgentType.VEHICLE, AgentType.CYCLIST, AgentType.PEDESTRIAN)
_PLAIN_TRAIL_STEPS, _FAINTEST_TRAIL_SHARE = 200, 0.15  # longer trails fade, or they would hide those who drive on them
_RECEDED = 0.18  # of the usual opacity
_SHADES = 10
_MOST_MARKED, _MOST_TIME_MARKS = 3, 4  # with more moving agents, only the ego gets time marks
_MARK_EVERY_S = (1, 2, 5, 10, 20, 60, 120, 300, 900)
_END_M, _LEAST_END_PX, _END_PX = 0.35, 1.0, 2.7  # radii
_WHITE = (255, 255, 255)
_LEAST_TICK_PX = 3.5


@cache
def shades(theme_name: str) -> list[Colour]:
    """From least to most. The most stands out the most against the theme's road."""
    from matplotlib import colormaps

    ends = (0.3, 0.97) if theme_name == "dark" else (0.82, 0.0)
    return [tuple(row) for row in colormaps["plasma"](np.linspace(*ends, _SHADES), bytes=True)[:, :3].tolist()]


def top_speed_mps(cast: Cast, p: "Picture") -> float:
    """Where the colours of speed end."""
    return max(float(np.ceil(np.abs(r.speed).max(initial=1))) for r in (cast.rollouts, *p.shared_with))


def top_step(cast: Cast, p: "Picture") -> int:
    """Where the colours of time end."""
    return max(1, *(r.steps for r in (cast.rollouts, *p.shared_with)))


@dataclass(frozen=True, eq=False)
class Trails:
    """Of one fan-out in one picture. Flags are (R, A)."""

    cast: Cast
    picture: "Picture"
    rollouts_in_front: tuple[int, ...] | None = None  # the rest recede

    @cached_property
    def steps(self) -> np.ndarray:
        """(R, A, n): those at which each path has a point. One who is not there stays at its first or last place."""
        r = self.cast.rollouts
        times = np.unique(np.append(np.arange(0, r.steps, 3 if self.picture.view.scale > 9 else 5), r.steps))
        return np.asarray(np.clip(times, r.first_step[..., None], r.last_step[..., None]))

    @cached_property
    def points(self) -> np.ndarray:
        return self.picture.view.to_pixels(np.take_along_axis(self.cast.rollouts.position, self.steps[..., None], 2))

    @cached_property
    def drawn(self) -> np.ndarray:
        p, low, high = self.picture, self.points.min(axis=2), self.points.max(axis=2)
        in_view = (high > 0).all(axis=-1) & (low < (p.view.width, p.view.height)).all(axis=-1)
        return np.asarray(in_view & self.cast.moves & self.cast.shown(p) & self.cast.selected(p))

    @cached_property
    def in_front(self) -> np.ndarray:
        numbers = np.arange(len(self.drawn))
        wanted = np.isin(numbers, numbers if self.rollouts_in_front is None else self.rollouts_in_front)
        return np.asarray(self.drawn & self.cast.picked(self.picture) & wanted[:, None])

    @property
    def _few(self) -> bool:
        return self.picture.rollout is not None or len(self.drawn) < 4

    @property
    def _theme(self) -> Theme:
        return THEMES[self.picture.theme]

    @property
    def _opacity(self) -> float:
        p, r = self.picture, self.cast.rollouts
        if p.agent is not None:
            return 0.9 if self._few else 0.45
        opacity = 0.9 if self._few else float(np.clip(1.3 / np.sqrt(len(self.drawn)), 0.08, 0.6))
        return opacity * float(np.clip(_PLAIN_TRAIL_STEPS / max(r.steps, 1), _FAINTEST_TRAIL_SHARE, 1))

    def draw(self, canvas: Canvas) -> None:
        p, r = self.picture, self.cast.rollouts
        width = (1.8 if self._few else 1.3) * p.text_scale
        for which, opacity in ((self.drawn & ~self.in_front, _RECEDED * self._opacity), (self.in_front, self._opacity)):
            if p.trails == "type":
                for kind in BOTTOM_TO_TOP:
                    canvas.lines(self._lines(which & (r.type == kind)), self._theme.of(kind), width, opacity)
            else:
                self._draw_shaded(canvas, which, width, min(1.0, 1.8 * opacity))

    def draw_pinned(self, canvas: Canvas) -> None:
        """Wider than those that are drawn over them, so that they show even where nothing changed."""
        scale, colour = self.picture.text_scale, self._theme.pinned
        canvas.lines(self._lines(self.in_front), colour, 3.6 * scale, 0.75 * self._opacity)
        if "spread" not in self.picture.hidden:
            canvas.polygons(discs(self._ends(self.in_front), 3.0 * scale), colour, 0.8)

    def draw_spread(self, canvas: Canvas) -> list[tuple[np.ndarray, str]]:
        """A dot where each path ends, and ticks at round times. Gives the ticks' labels and where they belong."""
        p, r, theme = self.picture, self.cast.rollouts, self._theme
        moving = self.in_front.any(axis=0)
        few = moving.sum() <= _MOST_MARKED
        marked = moving if few else moving & self.cast.ego & ("ego" not in p.hidden)
        labels = [label for row in np.flatnonzero(marked).tolist() for label in self._draw_ticks(canvas, row)]
        largest = _END_PX if few else float(np.clip(_END_M * p.view.scale, _LEAST_END_PX, 0.8 * _END_PX))
        for kind in BOTTOM_TO_TOP:
            radius = largest * p.text_scale * (0.65 if kind == AgentType.PEDESTRIAN or p.trails != "type" else 1.0)
            colour = blend(theme.of(kind), _WHITE, 0.2) if p.trails == "type" else theme.ink
            ends = self._ends(self.in_front & (r.type == kind))
            canvas.polygons(discs(ends, radius + 0.6 * p.text_scale), theme.road, 0.6)
            canvas.polygons(discs(ends, radius), colour, 0.9)
        return labels if few and marked.sum() == 1 else []

    def _lines(self, which: np.ndarray) -> list[np.ndarray]:
        moved = np.diff(self.steps[which], prepend=-1) > 0
        return [points[own] for points, own in zip(self.points[which], moved, strict=True)]

    def _ends(self, which: np.ndarray) -> np.ndarray:
        """Not of those who have left the map."""
        return np.asarray(self.points[which & self.cast.rollouts.valid[:, :, -1], -1])

    def _draw_shaded(self, canvas: Canvas, which: np.ndarray, width: float, opacity: float) -> None:
        r, points, steps = self.cast.rollouts, self.points[which], self.steps[which]
        if self.picture.trails == "speed":
            share = np.abs(np.take_along_axis(r.speed[which], steps, axis=1)) / top_speed_mps(self.cast, self.picture)
        else:
            share = steps / top_step(self.cast, self.picture)
        shade = np.minimum(((share[:, 1:] + share[:, :-1]) / 2 * _SHADES).astype(int), _SHADES - 1)
        shade = np.pad(np.where(np.diff(steps) > 0, shade, -1), ((0, 0), (0, 1)), constant_values=-1).ravel()
        points = points.reshape(-1, 2)
        for number, colour in enumerate(shades(self.picture.theme)):
            canvas.lines((points[run.start : run.stop + 1] for run in runs_of(shade == number)), colour, width, opacity)

    def _draw_ticks(self, canvas: Canvas, row: int) -> list[tuple[np.ndarray, str]]:
        p, r, labels = self.picture, self.cast.rollouts, []
        every_s = next((s for s in _MARK_EVERY_S if r.steps * DT_S / s <= _MOST_TIME_MARKS + 1e-6), _MARK_EVERY_S[-1])
        reach = max(_LEAST_TICK_PX * p.text_scale, p.view.scale * r.width[:, row].max() / 2)
        colour = blend(self._theme.of(r.type[row]), self._theme.ink, 0.55)
        for step in range(round(every_s / DT_S), r.steps, round(every_s / DT_S)):
            there = self.in_front[:, row] & r.valid[:, row, step]
            centres = p.view.to_pixels(r.position[there, row, step])
            rightward = direction(np.pi / 2 - r.heading[there, row, step])  # a picture's y runs downwards
            ticks = np.stack([centres - reach * rightward, centres + reach * rightward], axis=1)
            canvas.lines(ticks, colour, 1.1 * p.text_scale, 0.9 if self._few else 0.5)
            if there.any():
                k = typical(centres)
                labels.append((centres[k] + (reach + 14 * p.text_scale) * rightward[k], f"{step * DT_S:g} s"))
        return labels


def typical(points: np.ndarray) -> int:
    """Which of them is nearest to their median."""
    return int(np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin())

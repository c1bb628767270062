"""Layers that explain a map and are drawn only when asked for: its right of way, and what its check has found."""

from functools import cached_property

import numpy as np

from shred_sim.checks import Finding, check_scene
from shred_sim.scene.geometry import leftward
from shred_sim.scene.lights import signal_schedules
from shred_sim.scene.model import Scene
from shred_sim.scene.right_of_way import Reason, RightOfWay, right_of_way
from shred_sim.scene.sides import driving_side
from shred_studio.render.canvas import Canvas
from shred_studio.render.legend import KeyRow, line_row, on_road
from shred_studio.render.pieces import LEAST_DETAIL_PX_PER_M, Pieces, closed, disc, in_view
from shred_studio.render.theme import FINDING, GIVES_WAY, HAS_PRIORITY, JUNCTION, Theme
from shred_studio.render.view import View

RIGHT_OF_WAY, MAP_CHECK = OVERLAYS = ("right of way", "map check")
_ARM_M, _ARM_GAP_M = 1.6, 0.45  # at a conflict, the lane with priority runs through it, and the other stops short
_ARMS_PX_PER_M = 3.0
_MARKER_PX = 7.0
_KEY_TOOTH = np.array([(8.0, -4.0), (8.0, 4.0), (-8.0, 0.0)])
_CONFLICT_REACH_PX = 6.0  # of the pointer


class Overlays:
    """Nothing is worked out until it is needed."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    @cached_property
    def right_of_way(self) -> RightOfWay:
        return right_of_way(self._scene.map, driving_side(self._scene.map), signal_schedules(self._scene))

    @cached_property
    def findings(self) -> list[Finding]:
        return check_scene(self._scene, self.right_of_way)

    @cached_property
    def _places(self) -> np.ndarray:
        return np.reshape([(finding.x, finding.y) for finding in self.findings], (-1, 2))

    @cached_property
    def _junctions(self) -> Pieces:
        return Pieces(self.right_of_way.junctions)

    def draw(self, canvas: Canvas, view: View, theme: Theme, shown: frozenset[str], scale: float) -> None:
        if RIGHT_OF_WAY in shown:
            _draw_junctions(canvas, self._junctions.within(view))
            if view.scale >= LEAST_DETAIL_PX_PER_M:
                self._draw_conflicts(canvas, view, theme)
        if MAP_CHECK in shown:
            for centre in view.to_pixels(self._places[in_view(view, self._places, self._places)]):
                _draw_marker(canvas, theme, centre, scale)

    def key_rows(self, theme: Theme, shown: frozenset[str]) -> list[KeyRow]:
        rows: list[KeyRow] = []
        if RIGHT_OF_WAY in shown:
            rows.append(("Junction area", lambda c, at, scale: _draw_junctions(c, [disc(at, 8 * scale, 6)])))
            rows.append(line_row("Has priority", HAS_PRIORITY))
            rows.append(("Gives way", lambda c, at, scale: c.polygons([at + scale * _KEY_TOOTH], GIVES_WAY, 0.9)))
            rows.append(on_road(line_row("Neither has", theme.marking), theme))
            rows.append(("Priority as read", lambda c, at, scale: _draw_points(c, theme, at[None], 3.5 * scale, False)))
            rows.append(("Priority derived", lambda c, at, scale: _draw_points(c, theme, at[None], 3.5 * scale, True)))
        if MAP_CHECK in shown:
            label = f"Map check: {len(self.findings) or 'nothing'} found"
            rows.append((label, lambda c, at, scale: _draw_marker(c, theme, at, scale)))
        return rows

    def describe(self, view: View, pixel: np.ndarray, shown: frozenset[str], scale: float) -> list[str]:
        """What is drawn under a pixel."""
        lines = []
        if MAP_CHECK in shown:
            near = np.linalg.norm(view.to_pixels(self._places) - pixel, axis=1) < 1.3 * _MARKER_PX * scale
            lines += [str(self.findings[k]) for k in np.flatnonzero(near).tolist()]
        if RIGHT_OF_WAY in shown and not lines and view.scale >= _ARMS_PX_PER_M:
            gaps = np.linalg.norm(view.to_pixels(self.right_of_way.conflicts.points) - pixel, axis=1)
            lines += [self._conflict_text(k) for k in np.flatnonzero(gaps < _CONFLICT_REACH_PX * scale).tolist()]
        return lines

    def _conflict_text(self, k: int) -> str:
        found = self.right_of_way
        first, second = (found.road.lanes[lane].id for lane in found.conflicts.lanes[k])
        who = f"lanes {first} and {second} are equal" if found.equal[k] else f"lane {second} gives way to lane {first}"
        return f"{who} ({f'derived: {Reason(found.reasons[k]).label}' if found.derived[k] else 'as read'})"

    def _draw_conflicts(self, canvas: Canvas, view: View, theme: Theme) -> None:
        found, points = self.right_of_way, self.right_of_way.conflicts.points[:, :2]
        seen = in_view(view, points, points, _ARM_M)
        points, equal, derived = points[seen], found.equal[seen], found.derived[seen]
        if view.scale >= _ARMS_PX_PER_M:
            forward = found.lines.forward(found.conflicts.lanes[seen], found.conflicts.spans_m[seen].mean(axis=-1))
            first, second, width = forward[:, 0], forward[:, 1], max(1.0, 0.12 * view.scale)
            through = view.to_pixels(np.stack([points - _ARM_M * first, points + _ARM_M / 2 * first], axis=1))
            short = view.to_pixels(np.stack([points - _ARM_M * second, points - _ARM_GAP_M * second], axis=1))
            canvas.lines([*through[equal], *short[equal]], theme.marking, width, 0.8)
            canvas.lines(through[~equal], HAS_PRIORITY, width)
            base, side = points - _ARM_GAP_M * second, 0.3 * leftward(second)
            teeth = np.stack([base + side, base - side, points - _ARM_M * second], axis=1)
            canvas.polygons(view.to_pixels(teeth[~equal]), GIVES_WAY, 0.9)
        for hollow in (True, False):
            _draw_points(canvas, theme, view.to_pixels(points[derived == hollow]), max(1.0, 0.22 * view.scale), hollow)


def _draw_junctions(canvas: Canvas, rings: list[np.ndarray]) -> None:
    canvas.polygons(rings, JUNCTION, 0.16, JUNCTION)


def _draw_points(canvas: Canvas, theme: Theme, centres: np.ndarray, radius: float, hollow: bool) -> None:
    """As for lights, what the source does not say is hollow."""
    rings = centres[:, None] + disc(np.zeros(2), radius, 10)
    if hollow:
        canvas.lines(map(closed, rings), theme.ink, max(0.6, 0.3 * radius))
    else:
        canvas.polygons(rings, theme.ink)


def _draw_marker(canvas: Canvas, theme: Theme, centre: np.ndarray, scale: float) -> None:
    """An exclamation mark in a disc."""
    canvas.polygons([disc(centre, _MARKER_PX * scale)], FINDING, 0.95, theme.ground)
    strokes = np.array([[(0, -0.62), (0, 0.15)], [(0, 0.35), (0, 0.62)]])
    canvas.lines(centre + _MARKER_PX * scale * strokes, (255, 255, 255), 1.9 * scale)

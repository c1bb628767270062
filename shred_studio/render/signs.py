"""Stop and give-way signs, and the lines of signs and signals across the lanes."""

import numpy as np

from shred_sim.scene.conflicts import LaneLines
from shred_sim.scene.geometry import leftward
from shred_sim.scene.lane_index import lane_index
from shred_sim.scene.model import RoadMap
from shred_sim.scene.stop_lines import sign_lines, signal_lines
from shred_studio.render.canvas import Canvas
from shred_studio.render.legend import KeyRow, on_road
from shred_studio.render.pieces import Pieces, disc, in_view
from shred_studio.render.theme import ALERT, Theme
from shred_studio.render.view import View

# Metres ahead and to the left of the middle of the line.
_STOP_BAR = np.array([[(0.0, -1.5), (0.0, 1.5), (-0.4, 1.5), (-0.4, -1.5)]])
_TEETH = np.array([[(0.0, left - 0.3), (0.0, left + 0.3), (-0.8, left)] for left in (-1.2, -0.4, 0.4, 1.2)])
_SIGN_TRIANGLE = np.array([(-1.0, -0.7), (1.0, -0.7), (0.0, 1.0)])  # in pixels, so it stands on its tip
_KEY_BAR = (_STOP_BAR + np.array([0.2, 0.0])) * (10.0, 5.0)
_KEY_TEETH = (_TEETH[..., ::-1] + (0.0, 0.4)) * (7.0, -9.0)
_TEETH_PX_PER_M = 4.0  # from here on, a give-way line can be seen without its sign


class SignArt:
    def __init__(self, road: RoadMap) -> None:
        lines = lane_index(road.lanes)
        self._paint = Pieces(
            [
                *_across(lines, *sign_lines(road.stop_signs, lines), _STOP_BAR),
                *_across(lines, *signal_lines(road.signals, lines), _STOP_BAR),
                *_across(lines, *sign_lines(road.give_way_signs, lines), _TEETH),
            ]
        )
        self._has_stop_lines = bool(road.stop_signs or road.signals)
        self._stops, self._give_ways = (
            np.reshape([sign.position for sign in signs], (-1, 3)) for signs in (road.stop_signs, road.give_way_signs)
        )

    def draw(self, canvas: Canvas, view: View, theme: Theme) -> None:
        canvas.polygons(self._paint.within(view), theme.marking)
        stops, give_ways = (view.to_pixels(at[in_view(view, at, at)]) for at in (self._stops, self._give_ways))
        radius = max(2.5, 0.55 * view.scale)
        _draw_stops(canvas, theme, stops, radius)
        if view.scale < _TEETH_PX_PER_M:
            _draw_give_ways(canvas, theme, give_ways, radius)

    def key_rows(self, view: View, theme: Theme) -> list[KeyRow]:
        """Of the kinds that the map has."""
        stop: KeyRow = "Stop sign", lambda c, at, scale: _draw_stops(c, theme, at[None], 6 * scale)
        sign: KeyRow = "Give-way sign", lambda c, at, scale: _draw_give_ways(c, theme, at[None], 6 * scale)
        line: KeyRow = "Give-way line", lambda c, at, scale: c.polygons(at + scale * _KEY_TEETH, theme.marking)
        bar: KeyRow = "Stop line", lambda c, at, scale: c.polygons(at + scale * _KEY_BAR, theme.marking)
        rows = [on_road(bar, theme)] * self._has_stop_lines + [stop] * bool(len(self._stops))
        return rows + [sign if view.scale < _TEETH_PX_PER_M else on_road(line, theme)] * bool(len(self._give_ways))


def _draw_stops(canvas: Canvas, theme: Theme, centres: np.ndarray, radius: float) -> None:
    canvas.polygons([disc(centre, radius, 8) for centre in centres], ALERT, 0.75, theme.marking)


def _draw_give_ways(canvas: Canvas, theme: Theme, centres: np.ndarray, radius: float) -> None:
    canvas.polygons(centres[:, None] + radius * _SIGN_TRIANGLE, theme.marking, 0.9, ALERT)


def _across(lines: LaneLines, lanes: np.ndarray, metres: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The shapes at each line. The ways that fork there share one, square to the straightest of them."""
    points, forward = lines.at(lanes, metres)[:, :2], lines.forward(lanes, metres)
    order = np.argsort(-(forward * lines.forward(lanes, metres + 5.0)).sum(axis=1), kind="stable")
    once = order[np.unique(points[order].round(1), axis=0, return_index=True)[1]]
    points, forward = points[once, None, None], forward[once, None, None]
    placed = points + shapes[..., :1] * forward + shapes[..., 1:] * leftward(forward)
    return np.asarray(placed.reshape(-1, *shapes.shape[1:]))

"""Signals in their states: a bar on each lane's stop line, and a square at each end of a crosswalk."""

from collections import defaultdict

import numpy as np

from shred_sim.scene.geometry import dot, leftward, unit
from shred_sim.scene.lights import Schedule, signal_schedules
from shred_sim.scene.model import Light, Scene
from shred_sim.scene.walk_lights import beyond_ends, walk_schedules
from shred_studio.render import legend
from shred_studio.render.canvas import Canvas
from shred_studio.render.pieces import LEAST_DETAIL_PX_PER_M, closed, disc, in_view
from shred_studio.render.theme import LIGHT_COLOURS, Colour, Theme
from shred_studio.render.view import View

_WALK_LIGHT_M, _LEAST_WALK_LIGHT_PX = 0.6, 2.5  # from its middle to a corner


class LightArt:
    def __init__(self, scene: Scene, logged: bool) -> None:
        road, lights = scene.map, signal_schedules(scene, logged)
        drawn = [(signal, schedule) for signal, schedule in lights if len(road.lanes[signal.lane].points) > 1]
        self._lanes = [schedule for _, schedule in drawn]
        ways = np.reshape([road.lanes[signal.lane].points[[0, 1, -1], :2] for signal, _ in drawn], (-1, 3, 2))
        left = leftward(unit(ways[:, 1] - ways[:, 0]))
        turn = np.clip(1.6 * dot(left, unit(ways[:, 2] - ways[:, 0])), -1, 1)  # each movement gets its part of the line
        stops = np.reshape([signal.stop_point[:2] for signal, _ in drawn], (-1, 1, 2))
        self._bars = stops + left[:, None] * (0.95 * turn[:, None, None] + np.array([[-0.5], [0.5]]))
        areas = road.crosswalk_areas
        walks = {k: schedule for k, schedule in walk_schedules(scene, lights).items() if areas[k].area > 0}
        self._walks = [schedule for schedule in walks.values() for _ in range(2)]
        self._posts = beyond_ends(areas[list(walks)])

    @property
    def schedules(self) -> list[Schedule]:
        return self._lanes + self._walks

    def key_rows(self, theme: Theme) -> list[legend.KeyRow]:
        """Of the kinds that the map has, besides guessed traffic lights."""

        def walk_row(guessed: bool) -> legend.KeyRow:
            green, label = LIGHT_COLOURS[Light.GREEN], "Guessed pedestrian light" if guessed else "Pedestrian light"
            return label, lambda c, at, scale: _draw_squares(c, theme, [at], 6 * scale, green, guessed)

        known = any(schedule.known_steps > 0 and schedule.cycle.any() for schedule in self._lanes)
        walks = sorted({schedule.known_steps == 0 for schedule in self._walks})
        return [legend.light_row("Traffic light", False)] * known + [walk_row(guessed) for guessed in walks]

    def draw(self, canvas: Canvas, view: View, theme: Theme, step: int, clock: int) -> None:
        if view.scale < LEAST_DETAIL_PX_PER_M:
            return
        for k in in_view(view, self._bars[:, 0], self._bars[:, 0], 1.0).tolist():
            if colour := LIGHT_COLOURS.get(self._lanes[k].at(step, clock)):
                guessed = step >= self._lanes[k].known_steps
                legend.draw_light(canvas, view.to_pixels(self._bars[k]), colour, max(2.5, 0.5 * view.scale), guessed)
        squares: dict[tuple[Colour, bool], list[np.ndarray]] = defaultdict(list)
        radius = max(_LEAST_WALK_LIGHT_PX, _WALK_LIGHT_M * view.scale)
        for k in in_view(view, self._posts, self._posts, 1.0).tolist():
            if colour := LIGHT_COLOURS.get(self._walks[k].at(step, clock)):
                guessed = step >= self._walks[k].known_steps
                squares[colour, guessed].append(view.to_pixels(self._posts[k]))
        for (colour, guessed), centres in squares.items():
            _draw_squares(canvas, theme, centres, radius, colour, guessed)


def _draw_squares(
    canvas: Canvas, theme: Theme, centres: list[np.ndarray], radius: float, colour: Colour, guessed: bool
) -> None:
    rings = [disc(centre, radius, 4) for centre in centres]
    if guessed:
        canvas.lines(map(closed, rings), colour, max(1.0, 0.25 * radius))
    else:
        canvas.polygons(rings, colour, 1.0, theme.ground)

"""The markers of authored goals, and the routes to them."""

import numpy as np

from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scene.geometry import direction
from shred_studio.render.canvas import Canvas
from shred_studio.render.pieces import disc
from shred_studio.render.theme import ALERT, Theme
from shred_studio.render.view import View


def draw_goals(
    canvas: Canvas, view: View, scenario: Scenario, r: Rollouts | None, isolated: int | None, theme: Theme, size: float
) -> None:
    lost = {placement.name for placement in r.placements if placement.unreachable} if r else set()
    named = {member.name for member in scenario.members}
    for agent, route in r.routes.items() if r else ():
        if r and r.group[agent] in named and (not r.steps or agent == isolated):
            canvas.lines([view.to_pixels(route)], theme.of(r.type[agent]), 1.4 * size, 0.6)
    for member in scenario.members:
        colour = ALERT if member.name in lost else theme.of(member.type)
        if member.goal.heading_deg is not None:
            ahead = direction(np.radians(-member.goal.heading_deg))  # a picture's y runs downwards
            nose = view.to_pixels(np.array(member.goal.points[-1])) + 16 * size * ahead
            barbs = nose - 6 * size * direction(np.radians(np.array([35, -35]) - member.goal.heading_deg))
            canvas.lines(
                [np.array([nose - 9 * size * ahead, nose]), np.array([barbs[0], nose, barbs[1]])], colour, 1.6 * size
            )
        for point in view.to_pixels(np.array(member.goal.points).reshape(-1, 2)):
            canvas.polygons([disc(point, 7.5 * size)], theme.ground, 0.7, colour)
            canvas.polygons([disc(point, 4.0 * size, 4 if member.goal.stop else 16)], colour)
            if member.name in lost:
                canvas.text(point[0] + 11 * size, point[1], "unreachable", ALERT, 12 * size)

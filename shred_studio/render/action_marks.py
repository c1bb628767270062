"""Actions on the map: their paths, goals and meeting points, the names of zones, and where each one fired."""

import numpy as np

from shred_sim.rollouts import Rollouts
from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.actions.references import actions_of
from shred_sim.scenario.model import Scenario
from shred_sim.scene.geometry import direction, resample
from shred_sim.scene.model import DT_S
from shred_studio.render.canvas import Canvas, text_width
from shred_studio.render.pieces import disc
from shred_studio.render.theme import Colour, Theme
from shred_studio.render.view import View

_DASH_PX, _POINT_PX, _RING_PX, _TEXT_PX, _PIN_PX = 5.0, 3.5, 7.0, 11.0, 15.0
_CROSS = np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
_MOST_PINS, _MOST_DASHES = 12, 2000


def draw_actions(canvas: Canvas, view: View, scenario: Scenario, theme: Theme, scale: float) -> None:
    for owned in actions_of(scenario):
        _draw_points(canvas, view, owned.action, theme.of(owned.owner.type), theme, scale)
    entered = {owned.action.when.enters for owned in actions_of(scenario) if owned.action.when}
    for zone in (region for region in scenario.regions if region.name in entered):
        left, _, _, top = zone.area.bounds
        x, y = view.to_pixels(np.array([left, top]))
        canvas.text(x, y - 0.8 * _TEXT_PX * scale, zone.name, theme.ink, _TEXT_PX * scale)


def _draw_points(canvas: Canvas, view: View, action: Action, colour: Colour, theme: Theme, scale: float) -> None:
    path = view.to_pixels(np.array([point[:2] for point in action.path or ()]).reshape(-1, 2))
    if len(path) > 1:
        dashes = resample(path, max(_DASH_PX * scale, np.ptp(path) / _MOST_DASHES))
        canvas.lines(dashes[: len(dashes) // 2 * 2].reshape(-1, 2, 2), theme.ink, 1.4 * scale, 0.9)
    canvas.polygons([disc(point, _POINT_PX * scale) for point in path], colour, 1.0, theme.ink)
    meeting = [action.meet.point, action.meet.other_point] if action.meet else []
    rings = [*meeting, *(action.goal.points if action.goal else ()), action.when and action.when.at]
    for point in filter(None, rings):
        centre = view.to_pixels(np.array(point))
        canvas.polygons([disc(centre, _RING_PX * scale)], theme.ground, 0.6, colour)
        if point in meeting:
            canvas.lines(centre + _POINT_PX * scale * _CROSS, colour, 1.6 * scale)


def draw_firings(canvas: Canvas, view: View, r: Rollouts, rollout: int, step: int, theme: Theme, scale: float) -> None:
    """A pin with its number, where the agent was when each action fired, once it has."""
    fired = [(a, round(a.fired_s[rollout] / DT_S)) for a in r.actions if a.fired_s[rollout] <= step * DT_S + DT_S / 2]
    stacked: dict[tuple[int, int], int] = {}
    for report, at in fired if len(fired) <= _MOST_PINS and step else ():
        foot, colour = view.to_pixels(r.position[rollout, report.agent, at]), theme.of(r.type[report.agent])
        spot = round(foot[0] / _RING_PX), round(foot[1] / _RING_PX)
        stacked[spot] = stacked.get(spot, 0) + 1
        rightward = direction(np.pi / 2 - r.heading[rollout, report.agent, at])  # a picture's y runs downwards
        head, text = foot + _PIN_PX * scale * (stacked[spot] + 0.5) * rightward, str(report.number)
        canvas.lines([np.array([foot, head])] * (stacked[spot] == 1), colour, scale)
        canvas.polygons([disc(head, _RING_PX * scale)], theme.ground, 1.0, colour)
        canvas.text(head[0] - text_width(text, _TEXT_PX * scale) / 2, head[1], text, theme.ink, _TEXT_PX * scale)

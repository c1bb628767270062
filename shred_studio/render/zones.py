"""Closures, hatched and lined with cones, and speed zones with their signs."""

import numpy as np
import shapely

from shred_sim.scene.geometry import polygons_of, resample, rings_of
from shred_sim.scene.model import RoadMap
from shred_sim.scene.polylines import Polylines
from shred_sim.scene.units import MPS_PER_KMH
from shred_studio.render.canvas import Canvas, text_width
from shred_studio.render.pieces import Pieces, disc, in_view
from shred_studio.render.theme import ALERT, ROADWORKS, Theme
from shred_studio.render.view import View

_HATCH_M, _CONE_SPACING_M, _CONE_RADIUS_M = 2.5, 4.0, 0.28
_MOST_HATCHES = 4000
_CONES_PX_PER_M = 3.0
_SIGN_RADIUS_PX, _SIGN_RIM_PX, _SIGN_TEXT_PX = 11.0, 2.5, 11.0
_SIGN_FACE, _SIGN_INK = (245, 245, 245), (20, 20, 20)


class ZoneArt:
    def __init__(self, road: RoadMap) -> None:
        self._closed = [rings_of(part) for zone in road.closures for part in polygons_of(zone.area)]
        self._hatches = Pieces([line for zone in road.closures for line in _hatches(zone.area)])
        cones = [resample(ring, _CONE_SPACING_M) for rings in self._closed for ring in rings]
        self._cones = np.concatenate([np.zeros((0, 2)), *cones])
        self._slow = [(shapely.get_coordinates(zone.area), zone.limit_mps) for zone in road.speed_zones]

    def draw(self, canvas: Canvas, view: View, theme: Theme) -> None:
        for ring, _ in self._slow:
            canvas.polygons([view.to_pixels(ring)], ALERT, 0.08)
            canvas.lines([view.to_pixels(ring)], ALERT, 1.0, 0.6)
        closed = [[view.to_pixels(ring) for ring in rings] for rings in self._closed]
        canvas.shapes(closed, theme.pavement, 0.85)
        canvas.lines(self._hatches.within(view), ROADWORKS, max(0.8, 0.2 * view.scale), 0.55)
        canvas.lines((ring for rings in closed for ring in rings), ROADWORKS, max(1.0, 0.12 * view.scale))
        if view.scale > _CONES_PX_PER_M:
            centres = view.to_pixels(self._cones[in_view(view, self._cones, self._cones)])
            canvas.polygons([disc(centre, max(1.8, _CONE_RADIUS_M * view.scale), 8) for centre in centres], ROADWORKS)
        for ring, limit_mps in self._slow:  # in km/h, as on the road
            centre, text = view.to_pixels(ring[0]), f"{limit_mps / MPS_PER_KMH:.0f}"
            canvas.polygons([disc(centre, _SIGN_RADIUS_PX, 24)], ALERT)
            canvas.polygons([disc(centre, _SIGN_RADIUS_PX - _SIGN_RIM_PX, 24)], _SIGN_FACE)
            canvas.text(centre[0] - text_width(text, _SIGN_TEXT_PX) / 2, centre[1], text, _SIGN_INK, _SIGN_TEXT_PX)


def _hatches(area: shapely.Geometry) -> list[np.ndarray]:
    left, low, right, high = area.bounds
    height = high - low
    starts = np.arange(left - height, right, max(_HATCH_M, (right - left + height) / _MOST_HATCHES))
    lines = shapely.linestrings([[(x, low), (x + height, high)] for x in starts])
    parts = shapely.get_parts(shapely.intersection(lines, area))
    return Polylines.of_geometries(parts[shapely.length(parts) > 0]).split()

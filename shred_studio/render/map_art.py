"""A map as shapes to draw, worked out once."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import Delaunay, QhullError, cKDTree

from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.geometry import arc_lengths, leftward, points_at, polygons_of, resample, rings_of, unit
from shred_sim.scene.model import LaneKind, RoadMap
from shred_studio.render.canvas import Canvas, Shape
from shred_studio.render.theme import ALERT, Theme
from shred_studio.render.view import View


class Pieces:
    """Polylines with their bounding boxes, so that those out of view cost nothing."""

    def __init__(self, lines: Sequence[np.ndarray]) -> None:
        self._lines = [line[:, :2] for line in lines if len(line) > 1]
        self._boxes = np.array([(*line.min(axis=0), *line.max(axis=0)) for line in self._lines]).reshape(-1, 4)
        self._points = np.concatenate([np.zeros((0, 2)), *self._lines])
        self._ends = np.cumsum([0, *map(len, self._lines)]).tolist()

    def within(self, view: View) -> list[np.ndarray]:
        (left, top), (right, bottom) = view.to_world(-9, -9), view.to_world(view.width + 9, view.height + 9)
        seen = (self._boxes[:, :2] < (right, top)).all(axis=1) & (self._boxes[:, 2:] > (left, bottom)).all(axis=1)
        pixels = view.to_pixels(self._points)
        return [pixels[self._ends[k] : self._ends[k + 1]] for k in np.flatnonzero(seen)]


class MapArt:
    def __init__(self, road: RoadMap) -> None:
        self.road = road
        lanes = [lane for lane in road.lanes if len(lane.points) > 1 and arc_lengths(lane.points)[-1] > 0]
        surface = _surface(road, [lane.points for lane in lanes])
        pavement = shapely.MultiPolygon(road.pavements) if road.pavements else surface.buffer(3.0, quad_segs=3)
        self._surface, self._pavement = _shapes(surface), _shapes(pavement)
        self._kerbs = Pieces([_thinned(edge) for edge in road.road_edges if len(edge) > 1])
        centres = [_thinned(lane.points) for lane in lanes]
        paths = [shapely.LineString(line) for line in centres]
        in_junctions = set(shapely.STRtree(paths).query(paths, "crosses")[0].tolist())
        self._bike_lanes = Pieces(
            [centres[k] for k, lane in enumerate(lanes) if lane.kind == LaneKind.BIKE and k not in in_junctions]
        )
        self._centres = Pieces(centres)
        self._arrows = Pieces([arrow for lane in lanes for arrow in _arrows(lane.points)])
        self._stripes = Pieces([stripe for ring in road.crosswalks for stripe in _stripes(ring)])
        lines = [line for line in road.markings if len(line.points) > 1]
        self._markings = [
            Pieces(
                [
                    part
                    for m in lines
                    if m.yellow == yellow
                    for part in (_dashes(m.points) if m.broken else [_thinned(m.points)])
                ]
            )
            for yellow in (False, True)
        ]

    def draw(self, canvas: Canvas, view: View, theme: Theme, markings: bool = True, lanes: bool = False) -> None:
        for shapes, colour in ((self._pavement, theme.pavement), (self._surface, theme.road)):
            canvas.shapes(([view.to_pixels(ring) for ring in shape] for shape in shapes), colour)
        canvas.lines(self._bike_lanes.within(view), theme.bike_lane, 1.5 * view.scale)
        thin = max(0.6, 0.13 * view.scale)
        if markings:
            canvas.polygons(self._stripes.within(view), theme.marking, 0.5)
            for pieces, colour in zip(self._markings, (theme.marking, theme.yellow_marking), strict=True):
                canvas.lines(pieces.within(view), colour, thin, 0.8)
            if view.scale > 2.0:
                canvas.lines(self._arrows.within(view), theme.marking, 1.3 * thin, 0.45)
        if lanes:
            canvas.lines(self._centres.within(view), theme.kerb, 0.8, 0.7)
        canvas.lines(self._kerbs.within(view), theme.kerb, max(0.9, 0.18 * view.scale))
        signs = [disc(view.to_pixels(sign.position), max(2.5, 0.55 * view.scale), 8) for sign in self.road.stop_signs]
        canvas.polygons(signs if markings else [], ALERT, 0.75, theme.marking)


def disc(centre: np.ndarray, radius: float, corners: int = 16) -> np.ndarray:
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    return np.asarray(centre + radius * np.column_stack([np.cos(angles), np.sin(angles)]))


def _shapes(area: shapely.Geometry) -> list[Shape]:
    return [rings_of(polygon) for polygon in polygons_of(shapely.simplify(area, 0.03))]


def _thinned(points: np.ndarray) -> np.ndarray:
    return np.asarray(shapely.get_coordinates(shapely.LineString(points[:, :2]).simplify(0.03)))


def _surface(road: RoadMap, lanes: list[np.ndarray]) -> shapely.Geometry:
    """Edges are often open polylines, so triangulate them and keep the triangles that lie on the road side."""
    strips = [
        shapely.LineString(_thinned(line)).buffer(0.9 if road.road_edges else 1.9, cap_style="flat") for line in lanes
    ]
    edges = RoadEdges(road.road_edges)
    points = np.unique(np.concatenate([edges.start, edges.middle, edges.end]), axis=0)
    try:
        triangles = points[Delaunay(points[:, :2] - points[0, :2]).simplices]
    except (QhullError, IndexError):  # no edges, or all in one line
        return shapely.union_all(strips)
    centres = triangles.mean(axis=1)
    distance, loose = edges.probe(centres)
    to_lane = cKDTree(np.concatenate([resample(line, 2.0) for line in lanes])[:, :2]).query(centres[:, :2])[0]
    longest = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=-1).max(axis=1)
    kept = (distance < 0) & np.where(to_lane < 4.0, longest < 90, ~loose & (longest < 45))
    return shapely.union_all([shapely.union_all(shapely.buffer(shapely.polygons(triangles[kept, :, :2]), 0)), *strips])


def _dashes(points: np.ndarray) -> list[np.ndarray]:
    starts = np.arange(1.0, arc_lengths(points)[-1] - 2.0, 7.0)
    return list(np.stack([points_at(points, starts), points_at(points, starts + 2.5)], axis=1))


def _arrows(points: np.ndarray) -> list[np.ndarray]:
    length = arc_lengths(points)[-1]
    places = np.arange(length - 9.0, 14.0, -35.0) if length > 32 else np.zeros(0)
    tips = points_at(points, places)[:, :2]
    forward = unit(tips - points_at(points, places - 1.0)[:, :2])
    side = 0.45 * leftward(forward)
    return list(np.stack([tips - 0.8 * forward + side, tips, tips - 0.8 * forward - side], axis=1))


def _stripes(ring: np.ndarray) -> list[np.ndarray]:
    area = shapely.MultiPoint(ring[:, :2]).convex_hull
    if not 0.5 < area.area < 5000:
        return []
    corners = np.array(area.minimum_rotated_rectangle.exterior.coords)[:4]
    long, short = sorted(
        (corners[1] - corners[0], corners[3] - corners[0]), key=lambda side: -float(np.linalg.norm(side))
    )
    starts = corners[0] + np.arange(0.25, np.linalg.norm(long) - 0.4, 1.1)[:, None] * unit(long)
    bars = shapely.polygons(starts[:, None] + np.array([0 * long, 0.55 * unit(long), 0.55 * unit(long) + short, short]))
    return [rings_of(part)[0] for bar in shapely.intersection(bars, area) for part in polygons_of(bar)]

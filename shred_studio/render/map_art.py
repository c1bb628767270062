"""A map as shapes to draw, worked out once."""

from copy import copy

import numpy as np
import shapely
from scipy.spatial import Delaunay, QhullError, cKDTree

from shred_sim.progress import LARGE_MAP_LANES
from shred_sim.scene.edges import LEVEL_M, RoadEdges
from shred_sim.scene.geometry import (
    arc_lengths,
    leftward,
    points_at,
    polygons_of,
    rings_of,
    unit,
    with_height,
)
from shred_sim.scene.ground.boxes import boxes_of, corners
from shred_sim.scene.model import GroundKind, LaneKind, RoadMap
from shred_sim.scene.polylines import Polylines
from shred_studio.render.canvas import Canvas, Shape
from shred_studio.render.pieces import LEAST_DETAIL_PX_PER_M, Details, Pieces, in_view
from shred_studio.render.signs import SignArt
from shred_studio.render.theme import Theme
from shred_studio.render.view import View
from shred_studio.render.zones import ZoneArt

_LANE_WIDTH_M = 3.6


class _Areas:
    """Polygons with holes."""

    def __init__(self, polygons: list[shapely.Polygon]) -> None:
        self._polygons = shapely.orient_polygons(shapely.simplify(np.array(polygons, object), 0.03))
        self._bounds = shapely.bounds(self._polygons).reshape(-1, 4)
        self._rings: dict[int, Shape] = {}

    def within(self, view: View) -> list[Shape]:
        seen = in_view(view, self._bounds[:, :2], self._bounds[:, 2:]).tolist()
        self._rings |= {k: rings_of(self._polygons[k]) for k in seen if k not in self._rings}
        return [[view.to_pixels(ring) for ring in self._rings[k]] for k in seen]


class MapArt:
    def __init__(self, road: RoadMap) -> None:
        lanes = [lane for lane in road.lanes if len(lane.points) > 1]
        lines = Polylines.of([lane.points for lane in lanes])
        for_bikes = np.array([lane.kind == LaneKind.BIKE for lane in lanes])[lines.lengths_m > 0]
        lines = lines.picked(lines.lengths_m > 0)
        paths = shapely.simplify(lines.linestrings(), 0.03)
        self._centres = Pieces(Polylines.of_geometries(paths).split())
        # Triangulating a whole town would take minutes, so there the road is its lanes and junctions.
        self._is_sketched = len(lanes) > LARGE_MAP_LANES
        surface = shapely.Polygon() if self._is_sketched else _surface(road, lines, paths)
        self._surface, self._junctions = _Areas(polygons_of(surface)), Pieces(road.junctions)
        self._pavement = _Areas(list(road.pavements) or polygons_of(surface.buffer(3.0, quad_segs=3)))
        self._kerbs = Pieces(_thinned(list(road.road_edges)))
        bike_paths = paths[for_bikes]
        between_junctions = np.delete(bike_paths, shapely.STRtree(paths).query(bike_paths, "crosses")[0])
        self._bike_lanes = Pieces(Polylines.of_geometries(between_junctions).split())
        self._arrows = Details(lines.split(), _arrows)
        self._markings = [
            (
                Pieces(_thinned([m.points for m in road.markings if m.yellow == yellow and not m.broken])),
                Details([m.points for m in road.markings if m.yellow == yellow and m.broken], _dashes),
            )
            for yellow in (False, True)
        ]
        self._furnish(road)

    def edited(self, road: RoadMap) -> "MapArt":
        """Of the same map with other edits, which leave its surface and markings as they are."""
        art = copy(self)
        art._furnish(road)
        return art

    def _furnish(self, road: RoadMap) -> None:
        self.road, self._stripes, self._zones = road, Details(road.crosswalks, _stripes), ZoneArt(road)
        self._grounds = [Pieces([g.ring for g in road.grounds if g.kind == kind]) for kind in GroundKind]
        self._bays, self._derived_bays = (Pieces(_bay_outlines(road, derived)) for derived in (False, True))
        self.signs = SignArt(road)

    def draw(self, canvas: Canvas, view: View, theme: Theme, markings: bool = True, lanes: bool = False) -> None:
        canvas.shapes(self._pavement.within(view), theme.pavement)
        canvas.shapes(self._surface.within(view), theme.road)
        for grounds, colour in zip(self._grounds, theme.grounds, strict=True):
            canvas.polygons(grounds.within(view), colour)
        if self._is_sketched:
            canvas.polygons(self._junctions.within(view), theme.road)
            canvas.lines(self._centres.within(view, _LANE_WIDTH_M), theme.road, _LANE_WIDTH_M * view.scale)
        canvas.lines(self._bike_lanes.within(view), theme.bike_lane, 1.5 * view.scale)
        markings = markings and view.scale >= LEAST_DETAIL_PX_PER_M
        if markings:
            self._draw_markings(canvas, view, theme)
        if lanes:
            canvas.lines(self._centres.within(view), theme.kerb, 0.8, 0.7)
        canvas.lines(self._kerbs.within(view), theme.kerb, max(0.9, 0.18 * view.scale))
        self._zones.draw(canvas, view, theme)
        if markings:
            self.signs.draw(canvas, view, theme)

    def _draw_markings(self, canvas: Canvas, view: View, theme: Theme) -> None:
        thin = max(0.6, 0.13 * view.scale)
        canvas.polygons(self._stripes.within(view), theme.marking, 0.5)
        for (solid, broken), colour in zip(self._markings, (theme.marking, theme.yellow_marking), strict=True):
            canvas.lines(solid.within(view) + broken.within(view), colour, thin, 0.8)
        canvas.lines(self._bays.within(view), theme.marking, 0.8 * thin, 0.7)
        canvas.lines(self._derived_bays.within(view), theme.marking, 0.8 * thin, 0.35)
        if view.scale > 2.0:
            canvas.lines(self._arrows.within(view), theme.marking, 1.3 * thin, 0.45)


def _thinned(lines: list[np.ndarray]) -> list[np.ndarray]:
    paths = Polylines.of([line for line in lines if len(line) > 1]).linestrings()
    return Polylines.of_geometries(shapely.simplify(paths, 0.03)).split()


def _bay_outlines(road: RoadMap, derived: bool) -> list[np.ndarray]:
    return list(corners(boxes_of([bay for bay in road.parking_bays if bay.derived == derived]))[:, [0, 1, 2, 3, 0]])


def _surface(road: RoadMap, lanes: Polylines, paths: np.ndarray) -> shapely.Geometry:
    """Edges are often open polylines, so triangulate them and keep the triangles that lie on the road side."""
    strips = shapely.buffer(paths, 0.9 if road.road_edges else 1.9, cap_style="flat")
    edges = RoadEdges(road.road_edges)
    points = np.unique(np.concatenate([edges.start, edges.middle, edges.end]), axis=0)
    try:
        triangles = points[Delaunay(points[:, :2] - points[0, :2]).simplices]
    except (QhullError, IndexError):  # no edges, or all in one line
        return shapely.union_all(strips)
    centres = triangles.mean(axis=1)
    distance, loose = edges.probe(centres)
    under_bridge = np.flatnonzero(np.ptp(triangles[..., 2], axis=1) > LEVEL_M)  # the road on either level will do
    for level in (np.min, np.max):
        on_level = edges.distance(with_height(centres[under_bridge], level(triangles[under_bridge, :, 2], axis=1)))
        distance[under_bridge] = np.minimum(distance[under_bridge], on_level)
    to_lane = cKDTree(lanes.resampled(2.0).points[:, :2]).query(centres[:, :2])[0]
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

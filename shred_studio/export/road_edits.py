"""A scene's map edits, added to the OpenDRIVE file of its roads."""

import itertools
import xml.etree.ElementTree as ET
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_sim.scene.formats.opendrive.lanes import stated_limit_mps
from shred_sim.scene.formats.opendrive.records import SAME_S_M, identifier, value
from shred_sim.scene.formats.opendrive.roads import DRIVEN, Road, Strip, read_roads
from shred_sim.scene.formats.parsing import parse_xml
from shred_sim.scene.geometry import direction, dot, leftward, polygons_of, resample, tangents, with_height
from shred_sim.scene.lane_index import lane_index
from shred_sim.scene.model import Lane, RoadMap, Scene, Sign, Zone

_SAME_LANE_M = 2.0  # a converted map's lane lies this near to the one that was played
_SAME_WAY_COS = 0.7
_BEFORE_LINE_M = 0.5  # the lanes that a sign is for are sought here, so that they are not yet the junction's
_POST_ASIDE_M, _POST_HEIGHT_M, _BARRIER_HEIGHT_M = 0.5, 2.0, 1.0
_STOP_SIGN = {"country": "DE", "type": "206", "subtype": "-1"}
_FOLLOWERS = {  # the standard fixes the order of elements
    "objects": ("signals", "surface", "railroad", "userData"),
    "object": ("objectReference", "tunnel", "bridge", "userData"),
    "signals": ("surface", "railroad", "userData"),
    "signal": ("signalReference", "userData"),
    "speed": ("access", "height", "rule", "userData"),
}


def with_edits(opendrive: bytes, scene: Scene) -> bytes:
    """Without edits, the very same bytes."""
    edited, before = scene.map, (scene.unedited or scene).map
    crosswalks, signs = edited.crosswalks[len(before.crosswalks) :], edited.stop_signs[len(before.stop_signs) :]
    if not (crosswalks or signs or edited.closures or edited.speed_zones):
        return opendrive
    roads = _Roads(parse_xml(opendrive), edited)
    for ring in crosswalks:
        roads.add_object(ring, "crosswalk", "crosswalk", 0.0)
    for zone in edited.closures:
        for piece in polygons_of(zone.area):
            z = lane_index(edited.lanes).heights_at(np.array(zone.lanes), piece).min()
            ring = with_height(shapely.get_coordinates(piece.exterior)[:-1], z)
            roads.add_object(ring, "obstacle", "closure", _BARRIER_HEIGHT_M)
    for sign in signs:
        roads.add_stop_sign(sign)
    roads.limit_speeds(edited.speed_zones)
    ET.indent(roads.root)
    return bytes(ET.tostring(roads.root, "utf-8", xml_declaration=True))


class _Roads:
    """The file, and the samples of its lanes' centre lines, by which a place on the played map is found in it."""

    def __init__(self, root: ET.Element, played: RoadMap) -> None:
        self.root, self._played = root, played
        strips = [
            strip for road in read_roads(root, Counter()).values() for strip in road.strips if strip.use in DRIVEN
        ]
        self._samples = [(strip, k) for strip in strips for k in range(len(strip.s))]
        self._centres = cKDTree(np.concatenate([_centre(strip) for strip in strips]))
        taken = {identifier(element) for tag in ("object", "signal") for element in root.iter(tag)}
        self._free_ids = (name for name in map(str, itertools.count(1)) if name not in taken)

    def add_object(self, ring: np.ndarray, kind: str, name: str, height_m: float) -> None:
        strip, k = self._samples[self._centres.query(ring.mean(axis=0))[1]]
        s, t = strip.s[k], (strip.inner[k] + strip.outer[k]) / 2
        offsets, along = ring[:, :2] - strip.road.point(s, t)[:2], _along(strip.road, s)
        place = {"s": s, "t": t, "zOffset": 0.0, "hdg": 0.0, "orientation": "none", "height": height_m}
        entry = _insert(
            _list_of(strip.road, "objects"), "object", id=next(self._free_ids), type=kind, name=name, **place
        )
        outline = _insert(entry, "outline")
        for u, v in zip(dot(offsets, along), dot(offsets, leftward(along)), strict=True):
            _insert(outline, "cornerLocal", u=u, v=v, z=0.0, height=height_m)

    def add_stop_sign(self, sign: Sign) -> None:
        """One for each road and direction, beside the outermost of its lanes."""
        signed = defaultdict(list)
        for strip, way in dict.fromkeys(filter(None, (self._approach(sign, lane) for lane in sign.lanes))):
            signed[strip.road, way].append(strip)
        for (road, way), strips in signed.items():
            outermost = max(strips, key=lambda strip: abs(strip.id))
            s = _abreast_s(outermost, sign.position)
            t = np.interp(s, outermost.s, outermost.outer) + np.sign(outermost.id) * _POST_ASIDE_M
            place = {"s": s, "t": t, "zOffset": _POST_HEIGHT_M, "orientation": "+" if way > 0 else "-", "dynamic": "no"}
            post = _insert(_list_of(road, "signals"), "signal", id=next(self._free_ids), **place, **_STOP_SIGN)
            for lane_id in sorted({strip.id for strip in strips}):
                _insert(post, "validity", fromLane=lane_id, toLane=lane_id)

    def _approach(self, sign: Sign, lane: int) -> tuple[Strip, int] | None:
        """The strip and direction by which that lane's traffic comes to the sign's line."""
        lanes, number = lane_index(self._played.lanes), np.array(lane)
        along_m = lanes.shapes[lane].project(shapely.Point(sign.position)) if sign.mid_block else 0.0
        forward = lanes.forward(number, along_m)[:2]
        point = lanes.at(number, along_m) - np.append(_BEFORE_LINE_M * forward, 0.0)
        found = []
        for near in self._centres.query_ball_point(point, 2 * _SAME_LANE_M):
            strip, k = self._samples[near]
            offset = self._centres.data[near, :2] - point[:2]
            ways = (way for way in strip.ways if way * dot(_along(strip.road, strip.s[k]), forward) > _SAME_WAY_COS)
            if abs(dot(offset, leftward(forward))) < _SAME_LANE_M:
                in_junction = bool(strip.road.junction) and not sign.mid_block
                found += [((in_junction, np.linalg.norm(offset)), strip, way) for way in ways]
        return min(found, key=lambda each: each[0])[1:] if found else None

    def limit_speeds(self, zones: Sequence[Zone]) -> None:
        """Of zones that overlap, the later one holds."""
        limits_mps: dict[Strip, np.ndarray] = {}
        for zone in zones:
            inside = np.flatnonzero(shapely.contains_xy(zone.area, *self._centres.data[:, :2].T))
            lanes = cKDTree(np.concatenate([resample(self._played.lanes[lane].points, 1.0) for lane in zone.lanes]))
            for near in inside[lanes.query(self._centres.data[inside])[0] < _SAME_LANE_M]:
                strip, k = self._samples[near]
                limits_mps.setdefault(strip, np.zeros(len(strip.s)))[k] = zone.limit_mps
        for strip, own in limits_mps.items():
            self._write_limits(strip, own)

    def _write_limits(self, strip: Strip, zones_mps: np.ndarray) -> None:
        """A record holds to the lane's end, so after a zone the old limit is written out: the file's, or as played."""
        first, centre = int(np.flatnonzero(zones_mps)[0]), _centre(strip)
        limits_mps = [
            zones_mps[k] or stated_limit_mps(strip, strip.s[k]) or self._played_lane(centre[k]).speed_limit_mps
            for k in range(first, len(strip.s))
        ]
        for record in strip.element.findall("speed"):
            if strip.origin + value(record, "sOffset", 0.0) > strip.s[first] - SAME_S_M:
                strip.element.remove(record)
        for s, limit_mps, last_mps in zip(strip.s[first:], limits_mps, [None, *limits_mps], strict=False):
            if limit_mps != last_mps:
                _insert(strip.element, "speed", sOffset=s - strip.origin, max=float(limit_mps), unit="m/s")

    def _played_lane(self, point: np.ndarray) -> Lane:
        return self._played.lanes[int(lane_index(self._played.lanes).tree.nearest(shapely.Point(point)))]


def _centre(strip: Strip) -> np.ndarray:
    return np.asarray(np.mean(strip.borders, axis=0))


def _along(road: Road, s: float) -> np.ndarray:
    return direction(road.line.heading(np.array(s)))


def _abreast_s(strip: Strip, point: np.ndarray) -> float:
    centre = _centre(strip)[:, :2]
    k = np.linalg.norm(centre - point[:2], axis=1).argmin()
    return float(np.clip(strip.s[k] + dot(point[:2] - centre[k], tangents(centre)[k]), strip.s[0], strip.s[-1]))


def _list_of(road: Road, tag: str) -> ET.Element:
    found = road.element.find(tag)
    return _insert(road.element, tag) if found is None else found


def _insert(parent: ET.Element, tag: str, **attributes: object) -> ET.Element:
    texts = {name: f"{given:.4f}" if isinstance(given, float) else str(given) for name, given in attributes.items()}
    element = ET.Element(tag, texts)
    later = (k for k, child in enumerate(parent) if child.tag in _FOLLOWERS.get(tag, ()))
    parent.insert(next(later, len(parent)), element)
    return element

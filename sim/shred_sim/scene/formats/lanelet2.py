"""Lanelet2 maps in OpenStreetMap's XML."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from shred_sim.errors import InputError
from shred_sim.extras import require
from shred_sim.scene.formats.lanelets import between, ring_of, road_from_areas, united
from shred_sim.scene.formats.parsing import check_extent, expecting, number
from shred_sim.scene.formats.tables import read_table
from shred_sim.scene.geometry import polygons_of, rings_of
from shred_sim.scene.model import Lane, LaneKind, Marking, RoadMap, Scene, Signal, StopSign

META_FILE = "meta_data.csv"  # TAF-BW's: names the origin of its tracks
_EARTH_RADIUS_M = 6378137.0
_KINDS = {"highway": LaneKind.FREEWAY, "bicycle_lane": LaneKind.BIKE, "bikelane": LaneKind.BIKE}
_WALKED = ("walkway", "shared_walkway", "stairs")


def tags(element: Element) -> dict[str, str]:
    return {tag.get("k", "").strip().lower(): tag.get("v", "").strip().lower() for tag in element.findall("tag")}


def is_lanelet2(root: Element) -> bool:
    return any(tags(relation).get("type") == "lanelet" for relation in root.findall("relation"))


def _members(relation: Element, role: str) -> list[str]:
    return [member.get("ref", "") for member in relation.findall("member") if member.get("role", "").lower() == role]


@dataclass
class _Osm:
    points: dict[str, np.ndarray]
    ways: dict[str, list[str]]
    relations: dict[str, Element]

    def line(self, nodes: list[str]) -> np.ndarray:
        return np.array([self.points[node] for node in nodes]).reshape(-1, 3)

    def borders(self, lanelet: Element) -> tuple[list[str], list[str]]:
        """Left and right node ids in driving order, which the ways' own order need not be."""
        left, right = (self.ways[_members(lanelet, side)[0]] for side in ("left", "right"))
        a, b = self.line(left)[[0, -1]], self.line(right)[[0, -1]]
        if np.linalg.norm(a - b, axis=1).sum() > np.linalg.norm(a - b[::-1], axis=1).sum():
            right = right[::-1]
        backwards = shapely.LinearRing(ring_of(self.line(left), self.line(right))[:, :2]).is_ccw
        return (left[::-1], right[::-1]) if backwards else (left, right)

    def areas(self, subtypes: tuple[str, ...]) -> list[np.ndarray]:
        chosen = [
            r
            for r in self.relations.values()
            if tags(r).get("type") == "multipolygon" and tags(r).get("subtype") in subtypes
        ]
        outlines = (
            [self.line(self.ways[w])[:, :2] for w in _members(r, "outer") if len(self.ways.get(w, ())) > 1]
            for r in chosen
        )
        return [
            rings_of(part)[0]
            for lines in outlines
            for part in polygons_of(shapely.polygonize([shapely.LineString(line) for line in lines]))
        ]


def read(path: Path, root: Element) -> Scene:
    with expecting("Lanelet2 map"):
        nodes, ways, relations = (
            [e for e in root.findall(tag) if e.get("action") != "delete"] for tag in ("node", "way", "relation")
        )
        points, frame = _project(nodes, path.with_name(META_FILE))
        check_extent(points)
        osm = _Osm(
            dict(zip((node.attrib["id"] for node in nodes), points, strict=True)),
            {way.attrib["id"]: [nd.attrib["ref"] for nd in way.findall("nd")] for way in ways},
            {relation.attrib["id"]: relation for relation in relations},
        )
        road, dropped = _road(osm)
        styles = [(osm.ways[way.attrib["id"]], tags(way)) for way in ways]
        lines = [
            Marking(osm.line(n), t.get("subtype") == "dashed", t.get("color") == "yellow")
            for n, t in styles
            if t.get("type") in ("line_thin", "line_thick")
        ]
        dropped["crossing_markings"] = (
            0
            if road.crosswalks
            else sum(t.get("type", "").startswith(("zebra", "pedestrian_marking")) for _, t in styles)
        )
        derived = (f"coordinates ({frame})", "lane links", "lane neighbours", "road edges")
        return Scene(path.stem, replace(road, markings=tuple(lines)), None, dict(+dropped), derived)


def _project(nodes: list[Element], meta: Path) -> tuple[np.ndarray, str]:
    """Metres in the frame that the map's tracks use, and that frame's name."""
    own = [tags(node) for node in nodes]
    z = [number(t.get("ele", "0")) for t in own]
    if all("local_x" in t for t in own):
        return np.column_stack(
            [[number(t["local_x"]) for t in own], [number(t["local_y"]) for t in own], z]
        ), "the nodes' local_x and local_y"
    lat, lon = (np.array([number(node.get(axis)) for node in nodes]) for axis in ("lat", "lon"))
    if not (np.abs(lat).max() < 85 and np.abs(lon).max() <= 180):
        raise InputError("a node's latitude or longitude is out of range")
    if meta.is_file():
        table = read_table(meta, ("originlat", "originlon"))
        lat, lon = (
            np.radians(np.append(axis, table.numbers(name)[0]))
            for axis, name in ((lat, "originlat"), (lon, "originlon"))
        )
        xy = _EARTH_RADIUS_M * np.cos(lat[-1]) * np.column_stack([lon, np.log(np.tan(np.pi / 4 + lat / 2))])
        return np.column_stack([xy[:-1] - xy[-1], z]), f"Mercator about the origin in {META_FILE}"
    made_up = max(np.abs(lat).max(), np.abs(lon).max()) < 0.5  # INTERACTION and SinD place their sites near 0°, 0°
    zone = 31 if made_up else int((lon.mean() + 180) // 6) % 60 + 1
    utm = require("pyproj").Proj(proj="utm", zone=zone, ellps="WGS84", south=not made_up and lat.mean() < 0)
    xy = np.column_stack(utm(lon, lat)) - (utm(0.0, 0.0) if made_up else 0.0)
    return np.column_stack([xy, z]), "UTM about 0°, 0°" if made_up else f"UTM zone {zone}"


def _speed_mps(texts: list[str]) -> float:
    found = next(
        filter(None, (re.fullmatch(r"(?:de274[-_])?(\d+(?:[.,]\d+)?) ?(mph|km/?h|m/?s|mps)?", text) for text in texts)),
        None,
    )
    return number(found[1]) * {"mph": 0.44704, "mps": 1, "m/s": 1, "ms": 1}.get(found[2], 1 / 3.6) if found else 0.0


def _road(osm: _Osm) -> tuple[RoadMap, Counter[str]]:
    rings, crosswalks, pavements = osm.areas(("parking", "freespace")), list[np.ndarray](), osm.areas(_WALKED)
    lanes, ends, dropped = [], [], Counter[str]()
    for name, lanelet in ((name, r) for name, r in osm.relations.items() if tags(r).get("type") == "lanelet"):
        own, (left, right) = tags(lanelet), osm.borders(lanelet)
        subtype, ring = own.get("subtype", "road"), ring_of(osm.line(left), osm.line(right))
        if subtype == "rail":
            dropped["railways"] += 1
            continue
        (crosswalks if subtype == "crosswalk" else pavements if subtype in _WALKED else rings).append(ring)
        rules = [tags(osm.relations[ref]) for ref in _members(lanelet, "regulatory_element") if ref in osm.relations]
        limit = _speed_mps(
            [own.get("speed_limit", ""), own.get("maxspeed", ""), *(rule.get("sign_type", "") for rule in rules)]
        )
        two_way = own.get("one_way") in ("no", "false")
        for a, b in (
            () if subtype in ("crosswalk", *_WALKED) else ((left, right), (right[::-1], left[::-1]))[: 1 + two_way]
        ):
            lanes.append(
                Lane(
                    name,
                    _KINDS.get(subtype, LaneKind.STREET),
                    between(osm.line(a), osm.line(b), 0.75 if two_way else 0.5),
                    limit,
                )
            )
            ends.append(((a[0], b[0]), (a[-1], b[-1])))
    starting: dict[tuple[str, str], list[int]] = {}
    for k, (start, _) in enumerate(ends):
        starting.setdefault(start, []).append(k)
    lanes = [replace(lane, successors=tuple(starting.get(end, ()))) for lane, (_, end) in zip(lanes, ends, strict=True)]
    road = road_from_areas(lanes, united(rings), united(pavements))
    return replace(
        road, crosswalks=tuple(crosswalks), signals=_signals(osm, lanes), stop_signs=_stop_signs(osm, lanes)
    ), dropped


def _signals(osm: _Osm, lanes: list[Lane]) -> tuple[Signal, ...]:
    signals = {
        successor: Signal(successor, lane.points[-1], id=ref)
        for lane in lanes
        for ref in _members(osm.relations[lane.id], "regulatory_element")
        if ref in osm.relations and tags(osm.relations[ref]).get("subtype") == "traffic_light"
        for successor in lane.successors
    }
    for ref, rule in osm.relations.items():  # some maps tie a light to its stop line alone
        if tags(rule).get("subtype") == "traffic_light" and all(signal.id != ref for signal in signals.values()):
            for stop_line in (shapely.LineString(osm.line(osm.ways[way])) for way in _members(rule, "ref_line")):
                for lane in (lane for lane in lanes if stop_line.dwithin(shapely.Point(lane.points[-1]), 2.0)):
                    signals |= {successor: Signal(successor, lane.points[-1], id=ref) for successor in lane.successors}
    return tuple(signals.values())


def _stop_signs(osm: _Osm, lanes: list[Lane]) -> tuple[StopSign, ...]:
    stopping = {
        ref for r in osm.relations.values() if tags(r).get("subtype") == "all_way_stop" for ref in _members(r, "yield")
    }
    return tuple(StopSign(lane.points[-1], lane.successors) for lane in lanes if lane.id in stopping)

"""Lanelet2 maps in OpenStreetMap's XML, with Autoware's extensions."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from shapely import Polygon

from shred_sim.errors import InputError
from shred_sim.scene.formats.lanelet2.areas import (
    bay_grounds,
    painted_crossings,
    read_areas,
    read_bays,
    read_junctions,
    unkerbed_gaps,
)
from shred_sim.scene.formats.lanelet2.osm import Osm, live, tags
from shred_sim.scene.formats.lanelet2.projection import META_FILE, project
from shred_sim.scene.formats.lanelet2.rules import Rules
from shred_sim.scene.formats.lanelet2.tagging import read_lanelet
from shred_sim.scene.formats.lanelets.controls import Controls
from shred_sim.scene.formats.lanelets.countries import priority_in, side_in
from shred_sim.scene.formats.lanelets.crossings import FOOTWAY_CROSSINGS, footway_crossings
from shred_sim.scene.formats.lanelets.links import MENDED, link_corners, mend_links, remove_stubs
from shred_sim.scene.formats.lanelets.network import Network
from shred_sim.scene.formats.lanelets.surfaces import DROPPED_USES, Area, Lanelet, Use, side_shown
from shred_sim.scene.formats.osm import place
from shred_sim.scene.formats.parsing import check_extent, expecting, number
from shred_sim.scene.model import DERIVED_EDGES, Marking, RoadMap, Scene

__all__ = ["META_FILE", "is_lanelet2", "read"]


def is_lanelet2(root: Element) -> bool:
    return any(tags(relation).get("type") == "lanelet" for relation in root.findall("relation"))


def read(path: Path, root: Element) -> Scene:
    with expecting("Lanelet2 map"):
        nodes = live(root, "node")
        points, frame = project(nodes, path.with_name(META_FILE))
        check_extent(points)
        check_extent(points[:, 1:])  # heights too
        osm = Osm(root, dict(zip((node.attrib["id"] for node in nodes), points, strict=True)))
        found = [read_lanelet(osm, relation) for relation in osm.relations_of_type("lanelet")]
        lanelets = [lanelet for lanelet in found if lanelet]
        dropped = Counter(DROPPED_USES[lanelet.use] for lanelet in lanelets if lanelet.use in DROPPED_USES)
        dropped["broken_lanelets"] = len(found) - len(lanelets)
        side, of_side = _driving_side(osm, lanelets, nodes[0])
        road, of_road = _road(osm, lanelets, side, dropped)
        road = replace(road, priority_from=_priority_from(osm, side, nodes[0]))
    derived = (f"coordinates ({frame})", "lane links", "lane neighbours", DERIVED_EDGES, *of_side, *of_road)
    return Scene(path.stem, road, None, dict(+dropped), derived)


def _driving_side(osm: Osm, lanelets: list[Lanelet], node: Element) -> tuple[int, tuple[str, ...]]:
    """As the lanes show or the region says, and what was derived for it.

    Editors put maps at any place, so the place is asked only for two-way lanelets, whose shape says nothing.
    """
    side = side_shown(lanelets) or side_in(_region(osm))
    if side or not any(lanelet.two_way and lanelet.is_lane for lanelet in lanelets):
        return side, ()
    with suppress(InputError, ValueError):  # without the extra that knows the countries, or without degrees
        return place.driving_side(None, [], _degrees(node))
    return 1, ("driving side (right, for want of a region or place)",)


def _priority_from(osm: Osm, side: int, node: Element) -> int:
    """By the region, or else the place."""
    if country := _region(osm):
        return priority_in(country)
    with suppress(InputError, ValueError):
        return place.priority_from(side, _degrees(node))
    return 1


def _region(osm: Osm) -> str:
    """The country that most lanelets name, if any."""
    regions = Counter(lanelet.tags.get("region", "").partition("-")[0] for lanelet in osm.relations_of_type("lanelet"))
    return next((country for country, _ in regions.most_common() if side_in(country)), "")


def _degrees(node: Element) -> np.ndarray:
    degrees = np.array([[number(node.get("lon")), number(node.get("lat"))]])
    if not (np.abs(degrees) <= (180, 90)).all():
        raise ValueError("no place on Earth")
    return degrees


def _road(osm: Osm, lanelets: list[Lanelet], side: int, dropped: Counter[str]) -> tuple[RoadMap, list[str]]:
    network = Network(lanelets, side)
    for piece, successor in link_corners(network.pieces):
        piece.link_to(successor)
    mended = mend_links(network)
    dropped["stub_lanes"] = remove_stubs(network)
    controls = Controls(network, dropped)
    Rules(osm, lanelets, controls).apply()
    areas = _lanelet_areas(osm, lanelets, network) + read_areas(osm, dropped)
    bays, painted = read_bays(osm, areas, network), painted_crossings(osm, areas, dropped)
    gaps, walked = unkerbed_gaps(osm, areas), footway_crossings(lanelets, network)
    road = replace(
        controls.road(areas + painted + walked + gaps + bay_grounds(bays, areas)),
        markings=_markings(osm),
        junctions=read_junctions(osm),
        parking_bays=bays,
        driving_side=side,
    )
    dropped["signals_without_a_lane"] = _unused_lights(osm, road)
    derived = {
        MENDED: mended,
        "crosswalks, from their painted sides": painted,
        FOOTWAY_CROSSINGS: walked,
        "road between lanelets": gaps,
    }
    return road, [name for name, found in derived.items() if found]


def _lanelet_areas(osm: Osm, lanelets: list[Lanelet], network: Network) -> list[Area]:
    """Autoware may give a crosswalk a more exact outline than its lanelet's."""
    exact = {
        ref: Polygon(line)
        for rule in osm.relations_of_type("regulatory_element")
        for line in osm.lines(rule, "crosswalk_polygon")
        for ref in rule.members("refers")
        if len(line) > 2
    }
    return [(network.use_of(a), exact.get(a.id, a.outline) if a.use == Use.CROSSWALK else a.outline) for a in lanelets]


def _markings(osm: Osm) -> tuple[Marking, ...]:
    return tuple(
        Marking(way.points, way.tags.get("subtype") == "dashed", way.tags.get("color") == "yellow")
        for way in osm.ways_of_type("line_thin", "line_thick")
    )


def _unused_lights(osm: Osm, road: RoadMap) -> int:
    """Elements that govern nothing, and lights that belong to no element."""
    rules = [rule for rule in osm.relations_of_type("regulatory_element") if rule.subtype == "traffic_light"]
    used = {signal.id for signal in road.signals} | {signal.id for signal in road.pedestrian_signals}
    named = {way for rule in rules for way in osm.ways_in(rule, "refers")}
    return sum(rule.id not in used for rule in rules) + len(set(osm.ways_of_type("traffic_light")) - named)

"""OpenDRIVE maps, 1.4 to 1.8. Coordinates stay as the file has them: its projection and offset are not applied."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from shred_sim.errors import InputError
from shred_sim.scene.formats.lanelets import ring_of
from shred_sim.scene.formats.opendrive import crossings, lanes, priority, surfaces, tapers
from shred_sim.scene.formats.opendrive.car_parks import ends_in_car_parks
from shred_sim.scene.formats.opendrive.levels import outline_levels
from shred_sim.scene.formats.opendrive.links import contacts, side_contacts
from shred_sim.scene.formats.opendrive.network import Network
from shred_sim.scene.formats.opendrive.objects import Objects, read_objects, set_parking_lanes_aside
from shred_sim.scene.formats.opendrive.posts import Post, read_posts
from shred_sim.scene.formats.opendrive.records import value, word
from shred_sim.scene.formats.opendrive.roads import DRIVEN, KNOWN_TYPES, RESERVED_TYPES, Road, Use, read_roads
from shred_sim.scene.formats.opendrive.signals import read_signals
from shred_sim.scene.formats.opendrive.speed_signs import apply_speed_signs
from shred_sim.scene.formats.opendrive.stop_lines import LINED, cut_at_lines, find_halts
from shred_sim.scene.formats.parsing import expecting, load_xml
from shred_sim.scene.formats.sign_codes import Meaning
from shred_sim.scene.model import (
    DERIVED_EDGES,
    DERIVED_PROGRAMMES,
    GiveWaySign,
    Ground,
    GroundKind,
    RoadMap,
    Scene,
    StopSign,
)


def read(path: Path) -> Scene:
    return from_xml(load_xml(path), path.stem)


def from_xml(root: Element, name: str) -> Scene:
    with expecting("OpenDRIVE map"):
        reading = _Reading(root)
        objects, posts = read_objects(reading.roads, reading.dropped), read_posts(reading.roads, reading.dropped)
        set_parking_lanes_aside(objects)
        road = reading.lanes_and_rules(reading.lane_graph(), posts, objects)
        road = reading.with_surfaces(road, posts, objects)
    return Scene(name, road, None, dict(+reading.dropped), tuple(reading.derived))


def _any_set(parent: Element, path: str, *names: str) -> bool:
    return any(value(record, name, 0.0) for record in parent.iterfind(path) for name in names)


class _Reading:
    def __init__(self, root: Element) -> None:
        self.root, self.dropped, self.derived = root, Counter[str](), [DERIVED_EDGES]
        self.roads: dict[str, Road] = read_roads(root, self.dropped)
        self.dropped["temporary_lane_layouts"] += len(root.findall("road/lanes[@layer='temporary']"))
        self.dropped["lateral_shapes"] += sum(
            _any_set(road.element, "lateralProfile/shape", *"abcd") for road in self.roads.values()
        )
        self.dropped["junction_boundaries"] += len(root.findall("junction/boundary"))
        for strip in (strip for road in self.roads.values() for strip in road.strips):
            reserved = word(strip.element, "type") in RESERVED_TYPES or strip.element.find("access") is not None
            self.dropped["lane_restrictions"] += reserved and strip.use == Use.CARS
            if (kind := word(strip.element, "type")) not in KNOWN_TYPES:
                self.dropped["lanes_under_road_works" if kind == "roadworks" else "lanes_of_other_types"] += 1
            self.dropped["railways"] += strip.use == Use.RAILS
            self.dropped["raised_lanes"] += strip.use in DRIVEN and _any_set(strip.element, "height", "inner", "outer")

    def lane_graph(self) -> Network:
        network = lanes.build_network(self.roads, contacts(self.root, self.roads, self.dropped), self.dropped)
        lanes.link_from_the_side(network, side_contacts(self.roads))
        self._note("lane links", lanes.link_by_position(network, self.dropped))
        tapers.remove_closed_stretches(network, self.dropped)
        attached = tapers.attach_loose_ends(network)
        tapers.remove_stranded_connections(network, self.roads, self.dropped)
        self._note("merges of lanes that end or begin", tapers.attach_loose_ends(network) or attached)
        network.bridge_slivers()
        tapers.close_seams(network)
        network.join_chains()
        if not list(network):
            raise InputError("the map has no lanes for cars or bicycles")
        return network

    def lanes_and_rules(self, network: Network, posts: list[Post], objects: Objects) -> RoadMap:
        apply_speed_signs(network, posts, self.dropped)
        lanes.carry_rules_into_junctions(network)
        halts = find_halts(network, posts, objects.stop_lines)
        placed = {halt.post for halt in halts if halt.movements or halt.post.meaning != Meaning.PRIORITY}
        self.dropped["signs_and_lights_without_a_lane"] += sum(p.meaning in LINED and p not in placed for p in posts)
        halts = priority.without_overruled_stops(halts, self.dropped)
        starting = cut_at_lines(network, halts)
        index = {course: i for i, course in enumerate(network)}
        pairs = priority.read_priorities(self.root, self.roads, network, halts, self.dropped)
        side = sum(course.road.driving_side * course.length_m for course in network if not course.road.junction)
        road = RoadMap(
            lanes=lanes.to_lanes(network, index),
            signals=read_signals(self.root, starting, index),
            stop_signs=priority.read_signs(StopSign, starting, index),
            give_way_signs=priority.read_signs(GiveWaySign, starting, index),
            priorities=tuple((index[high], index[low]) for high, low in pairs),
            driving_side=-1 if side < 0 else 1,
        )
        self._note(DERIVED_PROGRAMMES, bool(road.signals))
        self._note("speed limits", any(lane.limit_guessed for lane in road.lanes))
        return road

    def with_surfaces(self, road: RoadMap, posts: list[Post], objects: Objects) -> RoadMap:
        paths = crossings.crossing_roads(self.root, self.roads)
        roads = [each for each in self.roads.values() if each not in paths]
        crosswalks = objects.crosswalks + [
            ring_of(*band)
            for path in self.roads.values()
            if path in paths
            for band in surfaces.bands(path, (Use.WALKING, *DRIVEN))
        ]
        crosswalks += crossings.crosswalks_at(posts, Meaning.CROSSWALK, crosswalks)
        implied = crossings.crosswalks_at(posts, Meaning.PEDESTRIAN_LIGHT, crosswalks)
        self._note("crosswalks between pedestrian lights", bool(implied))
        grounds = (*surfaces.grounds(roads), *(Ground(GroundKind.PARKING, ring) for ring in objects.car_parks))
        parking = objects.parking + [ground.ring for ground in grounds if ground.kind == GroundKind.PARKING]
        dead_ends = ends_in_car_parks(road.lanes, parking)
        return replace(
            road,
            road_edges=tuple(
                outline_levels(
                    surfaces.paved_tiles(roads) + objects.parking, road.lanes, surfaces.island_test(roads), dead_ends
                )
            ),
            markings=surfaces.markings(roads, self.dropped),
            crosswalks=(*crosswalks, *implied),
            pavements=surfaces.pavements(roads),
            junctions=tuple(surfaces.junction_areas(roads)),
            pedestrian_signals=crossings.read_pedestrian_signals(posts, crosswalks + implied, self.dropped),
            parking_bays=tuple(objects.bays),
            grounds=grounds,
        )

    def _note(self, what: str, derived: bool) -> None:
        if derived:
            self.derived.append(what)

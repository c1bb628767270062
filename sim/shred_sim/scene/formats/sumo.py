"""SUMO road networks (.net.xml)."""

from collections import Counter, defaultdict
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from shred_sim import progress
from shred_sim.scene.derive import outline_road
from shred_sim.scene.formats.parsing import expecting, load_xml
from shred_sim.scene.formats.sumo_network import RAILS_AND_WATER, Edge, Junction, Net, NetLane, parse_network
from shred_sim.scene.formats.sumo_rules import Rules
from shred_sim.scene.formats.sumo_signals import Controllers, light_id, read_controllers
from shred_sim.scene.formats.sumo_surfaces import areas, lines_of, outlines, surfaces
from shred_sim.scene.geometry import leftward, with_height
from shred_sim.scene.model import Ground, GroundKind, Lane, LaneKind, Marking, PedestrianSignal, RoadMap, Scene
from shred_sim.scene.polylines import Polylines

CAR_WIDTH_M = 1.8  # a narrower shoulder is only a margin
_FREEWAY_MPS = 22.0
_SHORTEST_MARKING_M = 2.0
_UNUSED_ELEMENTS = {
    "stopOffset": "stop_line_offsets",
    "restriction": "limits_by_vehicle_class",
    "neigh": "lanes_for_overtaking_against_traffic",
    "WAUT": "signal_timetables",
}
_UNUSED_JUNCTIONS = {"rail_crossing": "level_crossings", "rail_signal": "rail_signals"}


def read(path: Path) -> Scene:
    road, drivable, dropped = read_network(path)
    road = replace(road, road_edges=tuple(outline_road(drivable, road.lanes)))
    return Scene(path.name.split(".")[0], road, None, dropped, ("road edges", "markings"))


def read_network(path: Path) -> tuple[RoadMap, BaseGeometry, dict[str, int]]:
    """The map without road edges, the drivable area that gives them, and what was left out."""
    root = load_xml(path)
    with expecting("SUMO network"):
        dropped = _unread(root)
        net, controllers, side = parse_network(root), read_controllers(root, dropped), _driving_side(root)
        del root  # which takes ten times the file's size
        return *_convert(net, controllers, side, dropped, paved=True), dict(+dropped)


def read_layout(root: Element) -> RoadMap:
    """The map without road edges and pavements, which take long."""
    with expecting("SUMO network"):
        controllers = read_controllers(root, Counter())
        return _convert(parse_network(root), controllers, _driving_side(root), Counter(), paved=False)[0]


def _driving_side(root: Element) -> int:
    return -1 if root.get("lefthand", "").lower() in ("true", "1", "yes", "on", "x") else 1


def _unread(root: Element) -> Counter[str]:
    tags = Counter(map(attrgetter("tag"), root.iter()))
    dropped = Counter({name: tags[tag] for tag, name in _UNUSED_ELEMENTS.items()})
    lanes, kinds = root.iter("lane"), [junction.attrib["type"] for junction in root.findall("junction")]
    dropped["lane_change_bans"] = sum("changeLeft" in lane.attrib or "changeRight" in lane.attrib for lane in lanes)
    dropped.update(_UNUSED_JUNCTIONS[kind] for kind in kinds if kind in _UNUSED_JUNCTIONS)
    return dropped


def _convert(
    net: Net, controllers: Controllers, side: int, dropped: Counter[str], paved: bool
) -> tuple[RoadMap, BaseGeometry]:
    groups: dict[str, list[NetLane]] = defaultdict(list)
    for lane in net.lanes:
        groups[_role(lane)].append(lane)
    driven = groups["road"]
    index = {lane.id: i for i, lane in enumerate(driven)}
    approaches = _approaches(driven)
    lanes = tuple(_lane(lane, approaches.get(lane.id, lane.edge), index, side) for lane in driven)
    RoadMap(lanes)  # check the geometry before working on it
    rules = Rules(index, controllers, dropped)
    for node in net.junctions:
        rules.add(node)
    crosswalks, pedestrian_signals = _crossings(groups, controllers, dropped)
    node_areas = areas([node.shape for node in net.junctions])
    progress.report(progress.Stage.OUTLINE, paved and len(lanes) > progress.LARGE_MAP_LANES)
    drivable, pavements = surfaces(node_areas, groups) if paved else (shapely.Polygon(), ())
    dropped.update(_unused(groups))
    shoulders = [lane for lane in groups["shoulder"] if lane.width_m >= CAR_WIDTH_M]
    road = RoadMap(
        lanes=lanes,
        markings=_markings(driven, index, side),
        crosswalks=crosswalks,
        pavements=pavements,
        signals=tuple(rules.signals),
        stop_signs=tuple(rules.stop_signs),
        give_way_signs=tuple(rules.give_way_signs),
        priorities=tuple(rules.priorities),
        junctions=_junction_rings(net.junctions, node_areas, index),
        pedestrian_signals=pedestrian_signals,
        grounds=tuple(Ground(GroundKind.OTHER, ring) for rings in outlines(shoulders) for ring in rings),
        driving_side=side,
    )
    return road, drivable


def _crossings(
    groups: dict[str, list[NetLane]], controllers: Controllers, dropped: Counter[str]
) -> tuple[tuple[np.ndarray, ...], tuple[PedestrianSignal, ...]]:
    """A crossing's light, or its priority, is on the link that leads onto it."""
    entries = {link.target: link for corner in groups["walkingarea"] for link in corner.links}
    rings: list[np.ndarray] = []
    signals = []
    for lane, own in zip(groups["crossing"], outlines(groups["crossing"]), strict=True):
        link = entries.get(lane)
        programme = controllers.programme(link) if link else ()
        dropped["priority_of_cars_at_crossings"] += bool(link and not programme and link.state == "m")
        for ring in own:
            if link and programme:
                signals.append(PedestrianSignal(len(rings), programme, light_id(link)))
            rings.append(ring)
    return tuple(rings), tuple(signals)


def _unused(groups: dict[str, list[NetLane]]) -> dict[str, int]:
    inside = [lane for lane in groups["road"] + groups["crossing"] if lane.edge.function]
    streets = [lane for lane in groups["road"] if not lane.edge.function]
    return {
        "railways_and_waterways": sum(not lane.edge.function for lane in groups["other"]),
        "signals_inside_junctions": sum(bool(link.controller) for lane in inside for link in lane.links),
        "bus_lane_restrictions": sum("bus" in lane.users and "passenger" not in lane.users for lane in streets),
    }


def _role(lane: NetLane) -> str:
    function = lane.edge.function
    if function in ("crossing", "walkingarea"):
        return function
    if not lane.users.isdisjoint(("passenger", "bus", "bicycle")):
        return "road"
    if "pedestrian" in lane.users:
        return "footway"
    return "other" if lane.users & RAILS_AND_WATER else "shoulder"


def _is_junction(node: Junction, index: dict[str, int]) -> bool:
    """Three roads or more meet there. SUMO also has a node at every bend, crossing and change of width."""
    roads = [edge for edge in node.incoming + node.outgoing if any(lane.id in index for lane in edge.lanes)]
    ends = {end for edge in roads for end in (edge.start, edge.end)} - {node}
    return len(ends) > 2


def _junction_rings(nodes: list[Junction], node_areas: np.ndarray, index: dict[str, int]) -> tuple[np.ndarray, ...]:
    """Round the largest part of each junction's area."""
    picked = np.flatnonzero(np.array([_is_junction(node, index) for node in nodes]) & ~shapely.is_empty(node_areas))
    parts, owner = shapely.get_parts(node_areas[picked], return_index=True)
    largest = np.lexsort((-shapely.area(parts), owner))[np.diff(owner, prepend=-1) > 0]
    rings = Polylines.of_geometries(shapely.get_exterior_ring(shapely.orient_polygons(parts[largest])))
    return tuple(with_height(ring[:-1], nodes[k].z) for k, ring in zip(picked.tolist(), rings.split(), strict=True))


def _is_bike_lane(lane: NetLane) -> bool:
    return lane.users.isdisjoint(("passenger", "bus"))


def _beside(lane: NetLane, step: int, index: dict[str, int]) -> tuple[int, ...]:
    """The lane `step` places further from the kerb on the same stretch of road."""
    siblings, place = lane.edge.lanes, lane.place + step
    if lane.edge.function or not 0 <= place < len(siblings) or siblings[place].id not in index:
        return ()
    return (index[siblings[place].id],)


def _approaches(driven: list[NetLane]) -> dict[str, Edge]:
    """The edge from which each internal lane is reached. A turn that waits midway has two internal lanes."""
    links = [link for lane in driven for link in lane.links if link.via]
    first = {link.via: link.source.edge for link in links if not link.source.edge.function}
    return {link.via: first.get(link.source.id, link.source.edge) for link in links}


def _lane(lane: NetLane, road: Edge, index: dict[str, int], side: int) -> Lane:
    """`road` is the lane's edge or, inside a junction, the edge that leads to it."""
    speed, roads = lane.speed_mps, [road]
    if lane.edge.function:  # SUMO lowers the limit through turns; road users choose that speed themselves
        speed = max([speed, *(link.target.speed_mps for link in lane.links)])
        roads += [link.target.edge for link in lane.links]
    if _is_bike_lane(lane):
        kind = LaneKind.BIKE
    elif any("highway.service" in edge.type.split("|") for edge in roads):
        kind = LaneKind.ACCESS
    else:
        kind = LaneKind.FREEWAY if speed > _FREEWAY_MPS else LaneKind.STREET
    successors = tuple(index[link.next_id] for link in lane.links if link.next_id in index)
    left, right = _beside(lane, side, index), _beside(lane, -side, index)
    return Lane(lane.id, kind, lane.points, speed, successors, left, right, road.priority)


def _markings(driven: list[NetLane], index: dict[str, int], side: int) -> tuple[Marking, ...]:
    """The line on each lane's side away from the kerb, where another lane lies there."""
    lanes = [lane for lane in driven if not lane.edge.function and (_beside(lane, 1, index) or _is_two_way(lane.edge))]
    lines = lines_of(lanes)
    aside_m = side * np.array([lane.width_m for lane in lanes])[lines.owner, None] / 2
    moved = Polylines(lines.points + with_height(leftward(lines.tangents()) * aside_m), lines.counts)
    return tuple(
        Marking(points, broken=not _is_bike_lane(lane)) if _beside(lane, 1, index) else Marking(points, yellow=True)
        for lane, points, length_m in zip(lanes, moved.split(), lines.lengths_m, strict=True)
        if length_m >= _SHORTEST_MARKING_M
    )


def _is_two_way(edge: Edge) -> bool:
    return any(back.end is edge.start for back in edge.end.outgoing)

"""SUMO road networks (.net.xml)."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.sax import SAXException

import numpy as np
import shapely
import sumolib
from shapely.geometry.base import BaseGeometry

from shred_sim.errors import InputError
from shred_sim.scene.derive import outline_road
from shred_sim.scene.formats.parsing import MAX_FILE_MB, check_extent, expecting
from shred_sim.scene.geometry import arc_lengths, cross, leftward, polygons_of, tangents, with_height
from shred_sim.scene.model import Lane, LaneKind, Light, Marking, RoadMap, Scene, Signal, StopSign

_FREEWAY_MPS = 22.0
_LIGHTS = {"r": Light.RED, "u": Light.RED, "y": Light.YELLOW, "g": Light.GREEN, "s": Light.FLASHING_RED}


def read(path: Path) -> Scene:
    road, drivable, dropped = read_network(path)
    road = replace(road, road_edges=tuple(outline_road(drivable, road.lanes)))
    return Scene(path.name.split(".")[0], road, None, dropped, ("road edges", "markings"))


def read_network(path: Path) -> tuple[RoadMap, BaseGeometry, dict[str, int]]:
    """The map without road edges, the drivable area that gives them, and what was left out."""
    if path.stat().st_size > MAX_FILE_MB * 2**20:
        raise InputError(f"larger than the {MAX_FILE_MB} MB limit for this kind of file")
    options = {"withInternal": True, "withPedestrianConnections": True, "withPrograms": True, "lxml": False}
    try:
        with expecting("SUMO network"):  # sumolib does not validate
            net = sumolib.net.readNet(str(path.resolve()), **options)
            shapes = [lane.getShape() for edge in net.getEdges() for lane in edge.getLanes()]
            check_extent(
                *(
                    np.array(shape).reshape(-1, 2)
                    for shape in shapes + [node.getShape() or [] for node in net.getNodes()]
                )
            )
            return _convert(net)
    except SAXException as error:
        raise InputError(f"the XML is damaged or truncated: {str(error).split(path.name)[-1].lstrip(':')}") from None


def _convert(net: Any) -> tuple[RoadMap, BaseGeometry, dict[str, int]]:
    groups: dict[str, list[Any]] = defaultdict(list)
    for lane in (lane for edge in net.getEdges() for lane in edge.getLanes()):
        groups[_role(lane)].append(lane)
    driven = groups["road"]
    index = {lane.getID(): i for i, lane in enumerate(driven)}
    inward = _inward(net)
    lanes = tuple(_lane(lane, index, inward) for lane in driven)
    RoadMap(lanes)  # check the geometry before working on it
    signals, stop_signs = _controls(net, driven, index)
    corners = [_area(lane.getShape()) for lane in groups["walkingarea"]]
    pavement = shapely.union_all([*corners, *map(_strip, groups["footway"])]).buffer(0.05).buffer(-0.05)
    junctions = shapely.union_all([_area(node.getShape() or []) for node in net.getNodes()])
    drivable = shapely.union_all(
        [*map(_strip, driven + groups["shoulder"]), junctions.difference(pavement).buffer(-0.3).buffer(0.3)]
    )
    drivable = drivable.buffer(0.4, join_style="mitre").buffer(-0.4, join_style="mitre").simplify(0.02)
    road = RoadMap(
        lanes=lanes,
        markings=tuple(line for lane in driven for line in _markings(lane, index, inward)),
        crosswalks=tuple(
            with_height(np.array(area.exterior.coords)[:-1], lane.getShape3D()[0][2])
            for lane in groups["crossing"]
            for area in polygons_of(_strip(lane))
        ),
        pavements=tuple(polygons_of(pavement.difference(drivable).simplify(0.02))),
        signals=signals,
        stop_signs=stop_signs,
    )
    return road, drivable, dict(+Counter(railways_and_waterways=len(groups["other"])))


def _role(lane: Any) -> str:
    function = str(lane.getEdge().getFunction())
    if function in ("crossing", "walkingarea"):
        return function
    if any(lane.allows(kind) for kind in ("passenger", "bus", "bicycle")):
        return "road"
    if lane.allows("pedestrian"):
        return "footway"
    return "other" if any(map(lane.allows, ("tram", "rail", "rail_urban", "ship"))) else "shoulder"


def _strip(lane: Any) -> BaseGeometry:
    return shapely.LineString(lane.getShape()).buffer(min(lane.getWidth(), 100.0) / 2, cap_style="flat")


def _area(ring: list[tuple[float, float]]) -> BaseGeometry:
    return shapely.Polygon(ring).buffer(0) if len(ring) > 2 else shapely.Polygon()


def _is_bike_lane(lane: Any) -> bool:
    return not (lane.allows("passenger") or lane.allows("bus"))


def _next_id(connection: Any) -> str:
    return str(connection.getViaLaneID() or connection.getToLane().getID())


def _beside(lane: Any, step: int, index: dict[str, int]) -> tuple[int, ...]:
    """The lane `step` places further from the kerb on the same stretch of road."""
    siblings, place = lane.getEdge().getLanes(), lane.getIndex() + step
    if lane.getEdge().isSpecial() or not 0 <= place < len(siblings) or siblings[place].getID() not in index:
        return ()
    return (index[siblings[place].getID()],)


def _inward(net: Any) -> float:
    """+1 if higher lane indices lie to the left, as in right-hand traffic, and -1 otherwise."""
    votes = 0.0
    for edge in net.getEdges(withInternal=False):
        kerb = np.array(edge.getLanes()[0].getShape())
        opposite = [back for back in edge.getToNode().getOutgoing() if back.getToNode() is edge.getFromNode()]
        inner = opposite[0].getLanes()[0].getShape()[-1] if opposite else edge.getLanes()[-1].getShape()[0]
        votes += np.sign(cross(kerb[1] - kerb[0], inner - kerb[0]))
    return -1.0 if votes < 0 else 1.0


def _lane(lane: Any, index: dict[str, int], inward: float) -> Lane:
    speed = lane.getSpeed()
    if lane.getEdge().isSpecial():  # SUMO lowers the limit through turns; road users choose that speed themselves
        speed = max([speed, *(c.getToLane().getSpeed() for c in lane.getOutgoing())])
    kind = LaneKind.BIKE if _is_bike_lane(lane) else LaneKind.FREEWAY if speed > _FREEWAY_MPS else LaneKind.STREET
    successors = tuple(index[name] for name in map(_next_id, lane.getOutgoing()) if name in index)
    inner, outer = _beside(lane, 1, index), _beside(lane, -1, index)
    left, right = (inner, outer) if inward > 0 else (outer, inner)
    return Lane(lane.getID(), kind, np.array(lane.getShape3D(), float), speed, successors, left, right)


def _markings(lane: Any, index: dict[str, int], inward: float) -> list[Marking]:
    """The line on a lane's side away from the kerb."""
    points = np.array(lane.getShape3D(), float)
    if lane.getEdge().isSpecial() or arc_lengths(points)[-1] < 2.0:
        return []
    points[:, :2] += leftward(tangents(points)) * inward * lane.getWidth() / 2
    if _beside(lane, 1, index):
        return [Marking(points, broken=not _is_bike_lane(lane))]
    edge = lane.getEdge()
    two_way = any(back.getToNode() is edge.getFromNode() for back in edge.getToNode().getOutgoing())
    return [Marking(points, yellow=True)] if two_way else []


def _controls(net: Any, driven: list[Any], index: dict[str, int]) -> tuple[tuple[Signal, ...], tuple[StopSign, ...]]:
    signals, stop_signs = [], []
    for lane in (lane for lane in driven if not lane.getEdge().isSpecial()):
        stop_point = np.array(lane.getShape3D()[-1], float)
        links = [link for link in lane.getOutgoing() if _next_id(link) in index]
        for link in (link for link in links if link.getTLSID()):
            for programme in list(net.getTLS(link.getTLSID()).getPrograms().values())[:1]:
                phases = [
                    (_LIGHTS.get(phase.state[link.getTLLinkIndex()].lower(), Light.UNKNOWN), float(phase.duration))
                    for phase in programme.getPhases()
                ]
                signals.append(
                    Signal(
                        index[_next_id(link)], stop_point, tuple(phases), f"{link.getTLSID()} {link.getTLLinkIndex()}"
                    )
                )
        stopping = tuple(index[_next_id(link)] for link in links if link.getState() in ("s", "w"))
        if stopping:
            stop_signs.append(StopSign(stop_point, stopping))
    return tuple(signals), tuple(stop_signs)

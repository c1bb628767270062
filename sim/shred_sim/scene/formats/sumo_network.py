"""A .net.xml file's junctions, edges, lanes and links as plain objects, with all their shapes parsed at once."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, repeat
from xml.etree.ElementTree import Element

import numpy as np

from shred_sim.scene.formats.parsing import check_extent
from shred_sim.scene.polylines import Polylines

USUAL_LANE_WIDTH_M = 3.2
RAILS_AND_WATER = frozenset({"tram", "rail", "rail_urban", "ship"})
_USERS = RAILS_AND_WATER | {"passenger", "bus", "bicycle", "pedestrian"}  # the vehicle classes that matter here
_INSIDE_JUNCTIONS = ("internal", "crossing", "walkingarea")


@dataclass(eq=False, slots=True)
class Junction:
    id: str
    z: float
    shape: np.ndarray  # (n, 3)
    approaches: list[str]  # lanes, in the order of the requests
    responses: dict[int, str]  # by request: a bit for each other request, the first last, set where it must wait
    incoming: list["Edge"] = field(default_factory=list)  # without the edges inside it
    outgoing: list["Edge"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Edge:
    id: str
    function: str  # empty, unless it lies inside a junction
    start: Junction
    end: Junction
    priority: int
    type: str
    lanes: list["NetLane"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class NetLane:
    id: str
    edge: Edge
    place: int  # from the kerb
    speed_mps: float
    width_m: float
    users: frozenset[str]
    points: np.ndarray  # (n, 3)
    links: list["Link"] = field(default_factory=list)  # that leave it


@dataclass(eq=False, slots=True)
class Link:
    source: NetLane
    target: NetLane
    via: str  # its first internal lane, where the network has those
    state: str
    controller: str
    light: int  # its place in the controller's states

    @property
    def next_id(self) -> str:
        return self.via or self.target.id


@dataclass(frozen=True)
class Net:
    junctions: list[Junction]
    edges: list[Edge]
    lanes: list[NetLane]


def parse_network(root: Element) -> Net:
    """Connectors, which stand for the traffic of a district, are left out."""
    junctions = _junctions([each for each in root.findall("junction") if not each.attrib["id"].startswith(":")])
    elements = [each for each in root.findall("edge") if each.get("function") != "connector"]
    edges = [_edge(each.attrib, junctions) for each in elements]
    rows = [(edge, lane.attrib) for edge, each in zip(edges, elements, strict=True) for lane in each.findall("lane")]
    shapes = parse_shapes([lane.get("shape", "") for _, lane in rows])
    lanes = [_lane(edge, lane, points) for (edge, lane), points in zip(rows, shapes, strict=True)]
    check_extent(np.concatenate([np.zeros((0, 3)), *shapes, *(junction.shape for junction in junctions.values())]))
    connectors = {each.attrib["id"] for each in root.findall("edge") if each.get("function") == "connector"}
    lanes_of = {edge.id: edge.lanes for edge in edges}
    for link in (each.attrib for each in root.findall("connection")):
        if link["from"] not in connectors and link["to"] not in connectors:
            _link(link, lanes_of)
    return Net(list(dict.fromkeys(end for edge in edges for end in (edge.start, edge.end))), edges, lanes)


def parse_shapes(texts: list[str]) -> list[np.ndarray]:
    """Each text holds points, as x,y or x,y,z, between spaces."""
    shapes = [text.split() for text in texts]
    points = list(chain.from_iterable(shapes))
    sizes = np.fromiter(map(str.count, points, repeat(",")), int, len(points)) + 1
    if (odd := (sizes < 2) | (sizes > 3)).any():
        raise ValueError(f"a shape's point needs two or three numbers: {points[odd.argmax()]}")
    xyz = np.zeros((len(points), 3))
    xyz[np.arange(3) < sizes[:, None]] = list(map(float, ",".join(points).split(","))) if points else []
    return Polylines(xyz, np.array([len(shape) for shape in shapes], int)).split()


def _junctions(elements: list[Element]) -> dict[str, Junction]:
    found = {}
    for element, shape in zip(elements, parse_shapes([each.get("shape", "") for each in elements]), strict=True):
        name, approaches = element.attrib["id"], element.attrib["incLanes"].split()
        responses = {int(each.attrib["index"]): each.attrib["response"] for each in element.findall("request")}
        found[name] = Junction(name, float(element.get("z", 0)), shape, approaches, responses)
    return found


def _edge(row: dict[str, str], junctions: dict[str, Junction]) -> Edge:
    name, priority, road_type = row["id"], int(row.get("priority", -1)), row.get("type", "")
    if row.get("function") in _INSIDE_JUNCTIONS:
        junction = junctions[name[1:].rpartition("_")[0]]
        return Edge(name, row["function"], junction, junction, priority, road_type)
    edge = Edge(name, "", junctions[row["from"]], junctions[row["to"]], priority, road_type)
    edge.start.outgoing.append(edge)
    edge.end.incoming.append(edge)
    return edge


def _lane(edge: Edge, row: dict[str, str], points: np.ndarray) -> NetLane:
    width_m, users = float(row.get("width", USUAL_LANE_WIDTH_M)), _users(row.get("allow", ""), row.get("disallow", ""))
    edge.lanes.append(NetLane(row["id"], edge, len(edge.lanes), float(row["speed"]), width_m, users, points))
    return edge.lanes[-1]


@lru_cache(256)
def _users(allowed: str, banned: str) -> frozenset[str]:
    """Where a lane has both lists, `sumo` goes by the first."""
    named = (allowed or banned).split()
    users = _USERS if "all" in named else _USERS.intersection(named)
    return users if allowed else _USERS - users


def _link(row: dict[str, str], lanes_of: dict[str, list[NetLane]]) -> None:
    source, target = lanes_of[row["from"]][int(row["fromLane"])], lanes_of[row["to"]][int(row["toLane"])]
    controller = row.get("tl", "")
    light = int(row["linkIndex"]) if controller else -1
    source.links.append(Link(source, target, row.get("via", ""), row["state"], controller, light))

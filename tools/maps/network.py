"""Describe streets and junctions, and have SUMO's netconvert build the network."""

import subprocess
import tempfile
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import shapely
import sumo
from shapely.geometry.base import BaseGeometry

from shred_sim.scene.derive import outline_road
from shred_sim.scene.formats.sumo import read_network
from shred_sim.scene.geometry import leftward, polygons_of, tangents
from shred_sim.scene.model import RoadMap

Point = tuple[float, float]
Built = tuple[RoadMap, bytes]  # with the SUMO network that it came from


@dataclass(frozen=True)
class Profile:
    """A street's cross-section, the same on both sides."""

    lanes: int = 1
    width_m: float = 3.4
    speed_mps: float = 11.2
    bike_lane: bool = False
    shoulder_m: float = 0.0  # paved, for parking
    pavement_m: float = 3.2
    median_m: float = 0.0
    one_way: bool = False
    priority: int = 1


@dataclass
class Plan:
    nodes: dict[str, tuple[Point, dict[str, str]]] = field(default_factory=dict)
    streets: list[tuple[str, str, Profile, list[Point]]] = field(default_factory=list)
    connections: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    options: list[str] = field(default_factory=list)

    def node(self, name: str, x: float, y: float, kind: str = "priority", radius_m: float = 6.0) -> str:
        self.nodes[name] = (x, y), {"type": kind, "radius": f"{radius_m:.1f}"}
        return name

    def street(self, start: str, end: str, profile: Profile, via: list[Point] | None = None) -> None:
        self.streets.append((start, end, profile, via or []))

    def crossing(self, node: str, towards: str, width_m: float = 3.5) -> None:
        edges = f"{node}_{towards} {towards}_{node}"
        self.connections.append(("crossing", {"node": node, "edges": edges, "width": str(width_m)}))


def run_tool(name: str, *arguments: str) -> None:
    subprocess.run([Path(sumo.SUMO_HOME, "bin", name), *arguments], check=True, capture_output=True)


def build(plan: Plan) -> tuple[RoadMap, BaseGeometry, bytes]:
    """The plan's map without road edges, its drivable area, and the SUMO network."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: str(Path(folder, f"{name}.xml")) for name in ("node", "edge", "connection", "net")}
        for name, tree in (("node", _nodes(plan)), ("edge", _edges(plan)), ("connection", _connections(plan))):
            ET.ElementTree(tree).write(paths[name])
        run_tool(
            "netconvert",
            *(f"--{name}-files={paths[name]}" for name in ("node", "edge", "connection")),
            f"--output-file={paths['net']}",
            "--offset.disable-normalization",
            "--no-turnarounds",
            "--walkingareas",
            "--junctions.internal-link-detail=12",
            "--junctions.corner-detail=10",
            "--tls.yellow.time=3",
            "--tls.allred.time=1",
            "--tls.crossing-clearance.time=1",
            *plan.options,
        )
        road, drivable, _ = read_network(Path(paths["net"]))
        return road, drivable, ET.tostring(ET.parse(paths["net"]).getroot())  # without the header's date and paths


def finish(road: RoadMap, drivable: BaseGeometry, network: bytes) -> Built:
    pavements = shapely.union_all(road.pavements).difference(drivable).simplify(0.02)
    kept = tuple(area for area in polygons_of(pavements) if area.area > 1.0)
    return replace(road, road_edges=tuple(outline_road(drivable, road.lanes)), pavements=kept), network


def _nodes(plan: Plan) -> ET.Element:
    root = ET.Element("nodes")
    for name, ((x, y), attributes) in plan.nodes.items():
        ET.SubElement(root, "node", {"id": name, "x": f"{x:.2f}", "y": f"{y:.2f}", **attributes})
    return root


def _edges(plan: Plan) -> ET.Element:
    root = ET.Element("edges")
    for start, end, profile, via in plan.streets:
        line = np.array([plan.nodes[start][0], *via, plan.nodes[end][0]])
        _edge(root, start, end, profile, line)
        if not profile.one_way:
            _edge(root, end, start, profile, line[::-1])
    return root


def _edge(root: ET.Element, start: str, end: str, profile: Profile, line: np.ndarray) -> None:
    lanes = [{"allow": "pedestrian", "width": profile.pavement_m}] * bool(profile.pavement_m)
    lanes += [{"disallow": "all", "width": profile.shoulder_m}] * bool(profile.shoulder_m)
    lanes += [{"allow": "bicycle", "width": 1.7}] * profile.bike_lane
    lanes += [
        {"allow": "passenger" if profile.bike_lane else "passenger bicycle", "width": profile.width_m}
    ] * profile.lanes
    shape = line - leftward(tangents(line)) * profile.median_m / 2
    edge = ET.SubElement(root, "edge", {"id": f"{start}_{end}", "from": start, "to": end, "numLanes": str(len(lanes))})
    edge.attrib |= {"speed": str(profile.speed_mps), "priority": str(profile.priority)}
    edge.set("shape", " ".join(f"{x:.2f},{y:.2f}" for x, y in shape))
    for index, lane in enumerate(lanes):
        ET.SubElement(edge, "lane", {"index": str(index)} | {key: str(value) for key, value in lane.items()})


def _connections(plan: Plan) -> ET.Element:
    root = ET.Element("connections")
    for tag, attributes in plan.connections:
        ET.SubElement(root, tag, attributes)
    return root

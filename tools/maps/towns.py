"""Town streets: open layouts from SUMO's netgenerate, and closed grids in which traffic circulates and can jam."""

import tempfile
import xml.etree.ElementTree as ET
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import shapely
from numpy.random import Generator
from shapely.geometry.base import BaseGeometry

from shred_sim.scene.geometry import direction, polygons_of, resample
from shred_sim.scene.model import LaneKind, RoadMap
from tools.maps.kerbside import with_driveways, with_kerbside_bays, with_parking_strips
from tools.maps.network import Built, Plan, Point, Profile, bend, build, finish, run_tool, with_pavements
from tools.maps.signals import time_signals

Places = dict[str, Point]
Streets = dict[tuple[str, str], Profile]

_CONTROLS = ("traffic_light", "priority", "priority_stop", "allway_stop", "right_before_left")
_CHANCES = {  # of each control, at a junction
    "mixed": (0.3, 0.25, 0.15, 0.15, 0.15),
    "signalled": (0.8, 0.1, 0.1, 0.0, 0.0),
    "quiet": (0.0, 0.35, 0.2, 0.2, 0.25),
}
_SPUR_M = 3.6  # paved strips that are narrower than this lead nowhere
_CORNER_CHORDS = 16
_CLEARANCE_M, _FARTHEST_KERB_M = 1.2, 4.7  # from a lane's centre
_BIKE_SAVING_M = 0.6  # a bike lane needs so much less
_OPEN_END_M = 20.0  # a lay-by that is nearer to the map's border could close the street
_ZEBRA_BLOCK_M = 75.0  # shorter blocks have no crossing in their middle


def town(rng: Generator, variant: int) -> Built:
    places, links = _layout(rng, rng.uniform(60, 115), irregular=variant % 2 == 1)
    main, side = _profile(rng, lanes=2 if variant % 4 == 0 else 1, priority=2), _profile(rng, lanes=1, priority=1)
    plan = _plan(rng, places, _by_direction(places, links, main, side), "mixed", curved=0.45)
    return _furnish(rng, plan, driveways_per_km=5, rough=True)


def grid(rng: Generator, variant: int) -> Built:
    """No street leaves it. The ring round it has one cross-section, so that no lane ends at a corner."""
    counts = ((3, 3), (4, 3), (4, 4), (4, 3), (3, 3))[variant % 5]
    blocks_m = ((55, 80), (90, 170), (60, 130))[variant % 3]
    xs, ys = (np.cumsum([0, *rng.uniform(*blocks_m, count - 1)]) for count in counts)
    cells = list(product(range(len(xs)), range(len(ys))))
    places = {f"{i}x{j}": (xs[i] + rng.uniform(-4, 4), ys[j] + rng.uniform(-4, 4)) for i, j in cells}
    ring = _profile(rng, lanes=2 if variant % 3 == 1 else 1, priority=int(rng.integers(2, 4)))
    rows, columns = _profile(rng, lanes=int(rng.integers(1, ring.lanes + 1)), priority=3), _profile(rng, 1, priority=1)
    streets = {(f"{i - 1}x{j}", f"{i}x{j}"): rows if 0 < j < len(ys) - 1 else ring for i, j in cells if i}
    streets |= {(f"{i}x{j - 1}", f"{i}x{j}"): columns if 0 < i < len(xs) - 1 else ring for i, j in cells if j}
    plan = _plan(rng, places, streets, ("mixed", "signalled", "mixed", "quiet")[variant % 4], curved=0.15)
    return _furnish(rng, plan, driveways_per_km=2, rough=False)


def street(rng: Generator, variant: int) -> Built:
    """Homes and shops: parking along the kerbs, and many driveways."""
    places, links = _layout(rng, rng.uniform(80, 120), irregular=variant % 3 == 2)
    main, side = (
        Profile(1, rng.uniform(2.9, 3.6), rng.choice([8.3, 8.9, 11.2]), shoulder_m=rng.uniform(2.2, 2.6), priority=k)
        for k in (2, 1)
    )
    side = replace(side, shoulder_m=0.3) if variant % 2 else side
    plan = _plan(rng, places, _by_direction(places, links, main, side), "quiet", curved=0.3)
    return _furnish(rng, plan, driveways_per_km=22, rough=False)


def narrow(rng: Generator, variant: int) -> Built:
    places, links = _layout(rng, rng.uniform(50, 90), irregular=variant % 2 == 1)
    main, side = (
        Profile(1, rng.uniform(2.45, 3.0), rng.choice([6.7, 8.9, 11.2]), shoulder_m=rng.choice([0.3, 0.8, 1.8, 2.3]))
        for _ in range(2)
    )
    plan = _plan(rng, places, _by_direction(places, links, main, side), "quiet", curved=0.45)
    return _furnish(rng, plan, driveways_per_km=5, rough=True)


def road(rng: Generator, variant: int) -> Built:
    """One winding street of one to three lanes each way. With one, it goes round corners."""
    if variant % 3 == 0:
        return _round_corners(rng)
    plan, ends = Plan(), ((0.0, 0.0), (rng.uniform(400, 600), 0.0))
    via = bend(*ends, rng.uniform(10, 45), rng.choice([1, 2, 3]), 110)
    plan.street(plan.node("a", *ends[0]), plan.node("b", *ends[1]), _profile(rng, 1 + variant % 3, priority=1), via)
    return _furnish(rng, plan, driveways_per_km=5, rough=True)


def _round_corners(rng: Generator) -> Built:
    """Bends in which a lorry's corners swing over the other lane."""
    points, heading = [np.zeros(2)], 0.0
    for side in (1, 0, -1, 0) * 3:
        points.append(points[-1] + rng.uniform(20, 45) * direction(heading))
        turn, radius_m = side * np.radians(rng.uniform(65, 95)) - heading, rng.uniform(8, 20)
        for turned in (np.arange(_CORNER_CHORDS) + 0.5) / _CORNER_CHORDS * turn:
            points.append(points[-1] + radius_m * abs(turn) / _CORNER_CHORDS * direction(heading + turned))
        heading += turn
    points.append(points[-1] + 40 * direction(heading))
    line, plan = resample(np.array(points), 2.0), Plan()
    profile = Profile(1, rng.uniform(3.0, 3.4), rng.choice([11.2, 13.9]))
    plan.street(plan.node("a", *line[0]), plan.node("b", *line[-1]), profile, [(x, y) for x, y in line[1:-1]])
    return _furnish(rng, plan, driveways_per_km=0, rough=False)


def _furnish(rng: Generator, plan: Plan, driveways_per_km: float, rough: bool) -> Built:
    """`driveways_per_km` is how many places are tried along each kerb."""
    roads, drivable, network = build(plan)
    drivable = drivable.intersection(_around_lanes(roads, _FARTHEST_KERB_M))  # SUMO's corners can bulge
    drivable = _tidy(_roughen(rng, drivable, roads) if rough else drivable, roads)
    roads = with_parking_strips(roads, drivable)
    roads, drivable = with_driveways(rng, roads, drivable, network, driveways_per_km)
    roads = with_kerbside_bays(rng, roads, drivable, network)
    return finish(with_pavements(roads, drivable), drivable, network)


def _tidy(drivable: BaseGeometry, roads: RoadMap) -> BaseGeometry:
    """Without the spurs that SUMO's corners leave, and with room for a car on every lane."""
    smooth = max(polygons_of(drivable.buffer(-_SPUR_M / 2).buffer(_SPUR_M / 2)), key=lambda part: part.area)
    return smooth.union(_around_lanes(roads, _CLEARANCE_M)).buffer(0.1).buffer(-0.1).simplify(0.02)


def _around_lanes(roads: RoadMap, reach_m: float) -> BaseGeometry:
    lines = [shapely.LineString(lane.points[:, :2]) for lane in roads.lanes]
    narrowing_m = [_BIKE_SAVING_M * (lane.kind == LaneKind.BIKE) for lane in roads.lanes]
    strips = shapely.buffer(lines, reach_m - np.array(narrowing_m), cap_style="flat")
    return shapely.union_all(strips).buffer(0.5).buffer(-0.5)


def _layout(rng: Generator, block_m: float, irregular: bool) -> tuple[Places, list[tuple[str, str]]]:
    if irregular:
        shape = ["--rand", f"--rand.iterations={rng.integers(9, 14)}", "--rand.min-angle=65", "--rand.connectivity=0.8"]
        shape += [f"--rand.min-distance={block_m:.0f}", f"--rand.max-distance={1.5 * block_m:.0f}"]
    else:
        shape = ["--grid", f"--grid.x-number={rng.integers(2, 4)}", "--grid.y-number=2", f"--grid.length={block_m:.0f}"]
        shape += [f"--grid.attach-length={rng.uniform(70, 110):.0f}", f"--perturb-x={block_m / 9:.0f}", "--perturb-y=8"]
    with tempfile.TemporaryDirectory() as folder:
        prefix = str(Path(folder, "plain"))
        run_tool("netgenerate", *shape, f"--seed={rng.integers(10**6)}", f"--plain-output-prefix={prefix}")
        nodes = [node.attrib for node in ET.parse(f"{prefix}.nod.xml").iter("node")]
        edges = [edge.attrib for edge in ET.parse(f"{prefix}.edg.xml").iter("edge")]
    places = {node["id"]: (float(node["x"]), float(node["y"])) for node in nodes}
    return places, sorted({(min(e["from"], e["to"]), max(e["from"], e["to"])) for e in edges})


def _profile(rng: Generator, lanes: int, priority: int) -> Profile:
    return Profile(
        lanes,
        width_m=rng.uniform(2.9, 3.9),
        speed_mps=rng.choice([11.2, 13.4, 13.9, 15.6] if lanes > 1 else [8.3, 11.2, 11.2, 13.4, 13.9]),
        bike_lane=rng.random() < 0.2,
        shoulder_m=rng.choice([0.0, 0.4, 0.4, 2.2, 2.6]),
        median_m=rng.choice([0.0, 0.0, 1.2, 4.0]) if lanes > 1 else 0.0,
        priority=priority,
    )


def _by_direction(places: Places, links: list[tuple[str, str]], main: Profile, side: Profile) -> Streets:
    """The main streets run from west to east."""
    spans = {(a, b): np.abs(np.subtract(places[b], places[a])) for a, b in links}
    return {link: main if dx > dy else side for link, (dx, dy) in spans.items()}


def _plan(rng: Generator, places: Places, streets: Streets, controls: str, curved: float) -> Plan:
    """`curved` is the share of streets that bend."""
    plan, degree = Plan(), Counter(name for link in streets for name in link)
    time_signals(rng, plan, longest_green_s=rng.uniform(22, 40))
    for name, (x, y) in places.items():
        control = str(rng.choice(_CONTROLS, p=_CHANCES[controls])) if degree[name] > 2 else "priority"
        if control == "right_before_left" and any(name in link and streets[link].lanes > 1 for link in streets):
            control = "traffic_light"
        plan.node(name, x, y, control, rng.uniform(4.5, 9) if degree[name] > 2 else rng.uniform(7, 12))
    for (a, b), profile in streets.items():
        length_m, waves = np.linalg.norm(np.subtract(places[b], places[a])), rng.choice([1, 1, 2])
        via = bend(places[a], places[b], rng.uniform(-0.1, 0.1) * length_m / waves * (rng.random() < curved), waves)
        blocks = [(a, b, via)]
        if length_m > _ZEBRA_BLOCK_M and profile.lanes == 1 and rng.random() < 0.2:
            middle = int(rng.integers(8, len(via) - 8))
            zebra = plan.node(f"{a}z{b}", *via[middle], radius_m=0.5)
            blocks = [(a, zebra, via[:middle]), (zebra, b, via[middle + 1 :])]
            plan.crossing(zebra, b, rng.uniform(3.0, 4.5))
        for start, end, points in blocks:
            plan.street(start, end, profile, points)
        for node, towards in ((a, blocks[0][1]), (b, blocks[-1][0])):
            if degree[node] > 2 and rng.random() < (0.95 if plan.nodes[node][1]["type"] == "traffic_light" else 0.6):
                plan.crossing(node, towards, rng.uniform(2.5, 4.5))
    return plan


def _roughen(rng: Generator, drivable: BaseGeometry, roads: RoadMap) -> BaseGeometry:
    """Add lay-bys, and kerbs that jut into the road as they do on real maps."""
    outline = drivable.boundary
    spots = shapely.get_coordinates(outline.interpolate(rng.uniform(0, outline.length, 16)))
    bays = [shapely.LineString([p, p + direction(rng.uniform(0, 6.3)) * 5]).buffer(2.5) for p in spots[:6]]
    exits = shapely.MultiPoint([lane.points[-1, :2] for lane in roads.lanes if not lane.successors])
    bays = [bay for bay in bays if not bay.dwithin(exits, _OPEN_END_M)]
    juts = shapely.union_all([shapely.Point(p).buffer(rng.uniform(3, 8)) for p in spots[6:]])
    narrowed = drivable.difference(juts.difference(drivable.buffer(-rng.uniform(0.3, 0.8))))
    return shapely.union_all([narrowed, *bays]).buffer(-0.5).buffer(0.5).simplify(0.02)

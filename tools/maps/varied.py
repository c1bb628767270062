"""The training maps: street layouts from SUMO's netgenerate with drawn cross-sections, curves and kerb faults."""

import tempfile
import xml.etree.ElementTree as ET
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from numpy.random import Generator
from shapely.geometry.base import BaseGeometry

from shred_sim.scene.geometry import direction
from tools.maps import named
from tools.maps.network import Built, Plan, Point, Profile, build, finish, run_tool

KINDS = ("town",) * 4 + ("arterial",) * 3 + ("narrow",) * 2 + ("road",) * 3 + ("roundabout", "lot", "lot", "motorway")


def training_map(number: int) -> tuple[str, Built]:
    rng, kind = np.random.default_rng(number), KINDS[number % len(KINDS)]
    if kind == "lot":
        aisle = Profile(width_m=rng.uniform(2.6, 3.5), speed_mps=rng.choice([4.5, 6.7]))
        return kind, named.lot(int(rng.integers(3, 6)), rng.uniform(60, 110), aisle)
    if kind == "motorway":
        road, drivable, network = build(
            named.merge_plan(int(rng.integers(2, 5)), rng.uniform(22, 31), rng.uniform(130, 220))
        )
        return kind, finish(road, drivable.buffer(rng.uniform(0.2, 1.2), join_style="mitre"), network)
    if kind == "roundabout":
        arms, lanes = int(rng.integers(3, 6)), int(rng.choice([1, 1, 2]))
        angles = [360 * k / arms + rng.uniform(-10, 10) for k in range(arms)]
        arm = Profile(lanes, rng.uniform(3.3, 4.0), rng.choice([8.9, 11.2, 13.4]))
        plan = named.roundabout_plan(rng.uniform(13, 20) + 2 * arms * (lanes - 1), angles, arm, lanes)
    elif kind == "road":
        plan, ends = Plan(), ((0.0, 0.0), (rng.uniform(350, 500), 0.0))
        profile = replace(
            _profile(rng, "town", False), lanes=1 + number % 3, speed_mps=rng.choice([8.9, 11.2, 13.4, 15.6])
        )
        via = named.bend(*ends, rng.uniform(5, 45), rng.choice([1, 2, 3]), 70)
        plan.street(plan.node("a", *ends[0]), plan.node("b", *ends[1]), profile, via)
    else:
        plan = _streets(rng, kind)
    road, drivable, network = build(plan)
    drivable = _roughen(rng, drivable)
    return kind, finish(replace(road, pavements=(drivable.buffer(3.4),)), drivable, network)


def _layout(rng: Generator, kind: str) -> tuple[dict[str, Point], list[tuple[str, str]]]:
    block = rng.uniform(85, 130) if kind == "arterial" else rng.uniform(50, 90)
    if kind != "arterial" and rng.random() < 0.5:
        shape = ["--rand", f"--rand.iterations={rng.integers(6, 10)}", "--rand.min-angle=60", "--rand.connectivity=0.6"]
        shape += [f"--rand.min-distance={block:.0f}", f"--rand.max-distance={1.5 * block:.0f}"]
    else:
        columns, rows = (rng.integers(1, 3), 1) if kind == "arterial" else (rng.integers(2, 4), rng.integers(1, 3))
        shape = ["--grid", f"--grid.x-number={columns}", f"--grid.y-number={rows}", f"--grid.length={block:.0f}"]
        shape += [f"--grid.attach-length={rng.uniform(90, 130):.0f}", f"--perturb-x={block / 9:.0f}", "--perturb-y=8"]
    with tempfile.TemporaryDirectory() as folder:
        prefix = str(Path(folder, "plain"))
        run_tool("netgenerate", *shape, f"--seed={rng.integers(10**6)}", f"--plain-output-prefix={prefix}")
        nodes = [node.attrib for node in ET.parse(f"{prefix}.nod.xml").iter("node")]
        edges = [edge.attrib for edge in ET.parse(f"{prefix}.edg.xml").iter("edge")]
    places = {node["id"]: (float(node["x"]), float(node["y"])) for node in nodes}
    return places, sorted({(min(e["from"], e["to"]), max(e["from"], e["to"])) for e in edges})


def _profile(rng: Generator, kind: str, major: bool) -> Profile:
    if kind == "narrow":
        width = rng.uniform(2.45, 3.0)
        return Profile(1, width, rng.choice([6.7, 8.9, 11.2]), shoulder_m=rng.choice([0.3, 0.8, 1.8, 2.3]))
    lanes = int(rng.choice([2, 3, 4]) if kind == "arterial" else rng.choice([1, 2])) if major else 1
    if kind == "arterial" and not major:
        lanes = int(rng.integers(1, 4))
    return Profile(
        lanes,
        width_m=rng.uniform(2.9, 3.9),
        speed_mps=rng.choice([13.4, 15.6, 17.9, 20.1] if lanes > 1 else [6.7, 11.2, 11.2, 13.4]),
        bike_lane=rng.random() < 0.3,
        shoulder_m=rng.choice([0.0, 0.4, 2.2, 2.6]),
        median_m=rng.choice([0.0, 0.0, 1.2, 4.0]) if lanes > 1 else 0.0,
        priority=1 + major,
    )


def _streets(rng: Generator, kind: str) -> Plan:
    places, links = _layout(rng, kind)
    degree = Counter(name for link in links for name in link)
    plan = Plan(
        options=[f"--tls.green.time={rng.integers(7, 15)}", "--tls.left-green.time=4", "--tls.crossing-min.time=2"]
    )
    if rng.random() < 0.5:
        plan.options.append("--tls.layout=incoming" if rng.random() < 0.3 else "--tls.minor-left.max-speed=5")
    controls = ["traffic_light", "priority", "priority_stop", "allway_stop"]
    chances = {"arterial": [0.7, 0.2, 0.1, 0], "town": [0.25, 0.45, 0.15, 0.15], "narrow": [0, 0.6, 0.2, 0.2]}[kind]
    for name, (x, y) in places.items():
        control = str(rng.choice(controls, p=chances)) if degree[name] > 2 else "priority"
        plan.node(name, x, y, control, rng.uniform(3.5, 9))
    profiles = {major: _profile(rng, kind, major) for major in (False, True)}
    for a, b in links:
        dx, dy = np.subtract(places[b], places[a])
        major = bool(abs(dx) > abs(dy))
        if not major and min(degree[a], degree[b]) == 1 and max(degree[a], degree[b]) == 4 and rng.random() < 0.25:
            degree.subtract((a, b))  # leave a T-junction
            del plan.nodes[a if degree[a] == 0 else b]
            continue
        bulge = rng.uniform(-0.13, 0.13) * np.hypot(dx, dy) * (rng.random() < 0.45)
        waves = rng.choice([1, 1, 2])
        plan.street(a, b, profiles[major], named.bend(places[a], places[b], bulge / waves, waves))
    for a, b, _, _ in plan.streets:
        for node, other in ((a, b), (b, a)):
            if degree[node] > 1 and rng.random() < (0.75 if degree[node] > 2 else 0.3):
                plan.crossing(node, other, rng.uniform(2.5, 4.5))
    return plan


def _roughen(rng: Generator, drivable: BaseGeometry) -> BaseGeometry:
    """Add lay-bys, and kerbs that jut into the road as they do on real maps."""
    outline = drivable.boundary
    spots = shapely.get_coordinates(outline.interpolate(rng.uniform(0, outline.length, 16)))
    bays = [shapely.LineString([p, p + direction(rng.uniform(0, 6.3)) * 5]).buffer(2.5) for p in spots[:6]]
    juts = shapely.union_all([shapely.Point(p).buffer(rng.uniform(3, 8)) for p in spots[6:]])
    narrowed = drivable.difference(juts.difference(drivable.buffer(-rng.uniform(0.3, 0.8))))
    return shapely.union_all([narrowed, *bays]).buffer(-0.5).buffer(0.5).simplify(0.02)

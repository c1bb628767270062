"""From strips to the lane graph, and from that to the map's lanes."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

from shred_sim.scene.derive import link_lanes
from shred_sim.scene.formats.opendrive.links import START, Tip
from shred_sim.scene.formats.opendrive.network import (
    AHEAD,
    BEHIND,
    SHORTEST_M,
    Course,
    Network,
    Rules,
    link,
    unlink_pair,
)
from shred_sim.scene.formats.opendrive.records import speed_mps, stretches, value, word
from shred_sim.scene.formats.opendrive.roads import DRIVEN, Road, Strip, Use, samples
from shred_sim.scene.geometry import direction, dot
from shred_sim.scene.model import Lane, LaneKind
from shred_sim.scene.units import MPS_PER_KMH

_UNLIMITED_MPS = 130 * MPS_PER_KMH  # the speed advised on German motorways without a limit
_USUAL_MPS = {"lowspeed": 30 * MPS_PER_KMH}  # by road type: the standard likens it to a 30 km/h zone
_FREEWAY_MPS = 22.0
_FASTEST_STREET_MPS = 28.0
_ASIDE_M = 1.0
_WIDEST_GAP_M = 8.0  # between linked lanes: a link may skip sideways, but not across the map
_USUAL_ROAD = (LaneKind.STREET, 2)
_ROAD_TYPES = {  # the kind of its lanes, and its rank
    "motorway": (LaneKind.FREEWAY, 5),
    "townexpressway": (LaneKind.FREEWAY, 4),
    "townarterial": (LaneKind.STREET, 3),
    "townlocal": (LaneKind.STREET, 1),
    "lowspeed": (LaneKind.STREET, 1),
    "townprivate": (LaneKind.ACCESS, 0),
    "townplaystreet": (LaneKind.ACCESS, 0),
    "bicycle": (LaneKind.BIKE, 0),
}


def build_network(roads: dict[str, Road], contacts: list[tuple[Tip, Tip]], dropped: Counter[str]) -> Network:
    network, chains = Network(), {}
    for strip in (strip for road in roads.values() for strip in road.strips if strip.use in DRIVEN):
        for way in strip.ways:
            chains[strip, way] = [network.add(course) for course in _courses(strip, way)]
            for course, onward in pairwise(chains[strip, way]):
                link(course, onward)
    apart = set()
    for (strip, end), (other, other_end) in (*contacts, *(pair[::-1] for pair in contacts)):
        if (strip, end) in chains and (other, -other_end) in chains:
            course, onward = chains[strip, end][-1], chains[other, -other_end][0]
            if np.linalg.norm(course.points[-1] - onward.points[0]) < _WIDEST_GAP_M:
                link(course, onward)
            else:
                apart.add((course, onward))
    dropped["links_between_lanes_that_do_not_meet"] += len(apart)
    network.join_chains()
    network.bridge_slivers()
    return network


def link_from_the_side(network: Network, contacts: Iterable[tuple[Tip, Strip, float]]) -> None:
    for (strip, end), met, s in contacts:
        for course in (course for course in network.on(strip.road) if strip in course.strips):
            toward = end * course.way
            hosts = [host for host in network.on(met.road) if met in host.strips and host.covers(host.way * s)]
            if hosts and abs(course.way * course.tip(toward)[4] - strip.s[0 if end == START else -1]) < SHORTEST_M:
                for other in network.cut(hosts[0], hosts[0].way * s, toward):
                    link(course, other, toward)


def link_by_position(network: Network, dropped: Counter[str]) -> bool:
    """Link ends that meet none of their successors to the lanes that start there. Returns whether there were any."""
    courses, found = list(network), False
    lanes = link_lanes([Lane("", course.rules.kind, course.points) for course in courses])
    for course, lane in zip(courses, lanes, strict=True):
        for j in () if course.meets_any(AHEAD, _ASIDE_M) else lane.successors:
            link(course, courses[j])
            found = True
    for course in (course for course in courses if course.meets_any(AHEAD, _ASIDE_M)):
        for onward in list(course.links[AHEAD]):  # a link across, between lanes that each have a way straight on
            if course.gap_m(onward, AHEAD) > _ASIDE_M and onward.meets_any(BEHIND, _ASIDE_M):
                unlink_pair(course, onward)
                dropped["links_between_lanes_that_do_not_meet"] += 1
    network.join_chains()
    return found


def carry_rules_into_junctions(network: Network) -> None:
    """Connecting roads seldom have records of their own, and then keep the rules of the road that leads to them."""
    waiting = [course for course in network if not course.road.junction]
    seen = set(waiting)
    for course in waiting:
        for onward in (onward for onward in course.links[AHEAD] if onward not in seen):
            if onward.use == course.use:
                own = onward.rules if onward.road.element.find("type") is not None else course.rules
                onward.rules = replace(own, limit_mps=onward.rules.limit_mps or course.rules.limit_mps)
            seen.add(onward)
            waiting.append(onward)


def to_lanes(network: Network, index: dict[Course, int]) -> tuple[Lane, ...]:
    lanes, names = [], Counter[str]()
    for course in index:
        strip, rules = course.strips[0], course.rules
        name = f"{course.road.id}/{strip.section}/{strip.id}"
        names[name] += 1
        left, right = (tuple(index[other] for other in _beside(network, course, side)) for side in (1, -1))
        unlimited = math.isinf(rules.limit_mps)
        lane = Lane(
            id=name if names[name] == 1 else f"{name}/{names[name]}",
            kind=_kind(course),
            points=course.points.copy(),
            speed_limit_mps=_UNLIMITED_MPS if unlimited else rules.limit_mps or rules.usual_mps,
            successors=tuple(index[onward] for onward in course.links[AHEAD]),
            left=left,
            right=right,
            rank=rules.rank,
            limit_guessed=unlimited or (not rules.limit_mps and rules.usual_mps > 0),
        )
        lanes.append(lane)
    return tuple(lanes)


def _courses(strip: Strip, way: int) -> list[Course]:
    """One for each stretch that has the same rules, in driving order."""
    courses, abreast = [], strip.road.sections[strip.section].values()
    has_hard_shoulder = any(word(other.element, "type") == "stop" for other in abreast)
    untyped = _ROAD_TYPES["motorway"] if has_hard_shoulder else _USUAL_ROAD
    for low, high, road_type in stretches(strip.road.element.iterfind("type"), "s", strip.s[0], strip.s[-1]):
        kind, rank = untyped if road_type is None else _ROAD_TYPES.get(word(road_type, "type"), _USUAL_ROAD)
        road_limit_mps = _limit_mps(None if road_type is None else road_type.find("speed"))
        usual_mps = 0.0 if road_type is None else _USUAL_MPS.get(word(road_type, "type"), 0.0)
        for start, end, speed in stretches(strip.element.iterfind("speed"), "sOffset", low, high, strip.origin):
            limit_mps = _limit_mps(speed) or road_limit_mps
            rules = Rules(LaneKind.BIKE if strip.use == Use.BIKES else kind, limit_mps, rank, usual_mps)
            courses.append(Course([strip], way, rules, _table(strip, samples(start, end), way)))
    return courses[::way]


def stated_limit_mps(strip: Strip, s: float) -> float:
    """By the lane's records or else its road's; 0 where they give no number."""
    speed = stretches(strip.element.iterfind("speed"), "sOffset", s, s, strip.origin)[0][2]
    road_type = stretches(strip.road.element.iterfind("type"), "s", s, s)[0][2]
    limit_mps = _limit_mps(speed) or _limit_mps(None if road_type is None else road_type.find("speed"))
    return limit_mps if math.isfinite(limit_mps) else 0.0


def _limit_mps(speed: Element | None) -> float:
    if speed is None or word(speed, "max") in ("undefined", ""):
        return 0.0
    if word(speed, "max") == "no limit":
        return math.inf
    return max(0.0, speed_mps(value(speed, "max"), word(speed, "unit") or "m/s"))


def _table(strip: Strip, s: np.ndarray, way: int) -> np.ndarray:
    points = strip.road.at(s, np.interp(s, strip.s, (strip.inner + strip.outer) / 2))
    # Inside a kink, or a bend that is tighter than the lane's offset, the centre line doubles back.
    steps = dot(np.diff(points, axis=0), direction(strip.road.line.heading((s[:-1] + s[1:]) / 2)))
    progress = np.concatenate([[0.0], np.cumsum(steps)])
    kept = (progress >= np.maximum.accumulate(progress)) & (progress < progress[-1])
    kept[[0, -1]] = True
    return np.column_stack([points, np.interp(s, strip.s, strip.width), way * s])[kept][::way]


def _kind(course: Course) -> LaneKind:
    """Whatever its type, a road is a freeway if it is very fast, or fast with no pavement or bike lane."""
    if course.rules.kind != LaneKind.STREET or course.rules.limit_mps <= _FREEWAY_MPS:
        return course.rules.kind
    around = [course, *(course.links[AHEAD] + course.links[BEHIND] if course.road.junction else ())]
    sections = [other.road.sections[strip.section] for other in around for strip in other.strips]
    shared = any(strip.use in (Use.WALKING, Use.BIKES) for section in sections for strip in section.values())
    return LaneKind.STREET if shared and course.rules.limit_mps < _FASTEST_STREET_MPS else LaneKind.FREEWAY


def _beside(network: Network, course: Course, side: int) -> list[Course]:
    """Those to the left (+1) or right that run the same way. Nobody changes lanes in a junction."""
    if course.road.junction:
        return []
    adjoining = {next_strip(strip, side * course.way) for strip in course.strips}
    return [
        other
        for other in network.on(course.road)
        if other.way == course.way
        and other is not course
        and not adjoining.isdisjoint(other.strips)
        and min(other.stations[-1], course.stations[-1]) - max(other.stations[0], course.stations[0]) > SHORTEST_M
    ]


def next_strip(strip: Strip, side: int) -> Strip | None:
    """The next toward higher (+1) or lower `t` that is a lane, or more than a painted line."""
    section = strip.road.sections[strip.section]
    beyond = sorted((i for i in section if side * (i - strip.id) > 0), key=lambda i: side * i)
    narrowest_m = {use: SHORTEST_M if use in DRIVEN else 1.0 for use in Use}
    return next((section[i] for i in beyond if section[i].widest_m > narrowest_m[section[i].use]), None)

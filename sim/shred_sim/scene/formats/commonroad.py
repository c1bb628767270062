"""CommonRoad XML, versions 2018b and 2020a."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from shred_sim.scene.formats.lanelets import between, ring_of, road_from_areas, united
from shred_sim.scene.formats.parsing import expecting, load_xml, number
from shred_sim.scene.formats.tracks import HISTORY_STEPS, Track, build_log
from shred_sim.scene.geometry import cross, direction, unit
from shred_sim.scene.model import DT_S, AgentType, Lane, LaneKind, Light, Marking, RoadMap, Scene, Signal, StopSign

_VEHICLES = ("car", "truck", "bus", "motorcycle", "priorityvehicle", "parkedvehicle", "taxi", "train")
_TYPES = dict.fromkeys(_VEHICLES, AgentType.VEHICLE) | {
    "pedestrian": AgentType.PEDESTRIAN,
    "bicycle": AgentType.CYCLIST,
}
_COLOURS = {"red": Light.RED, "redyellow": Light.RED, "yellow": Light.YELLOW, "green": Light.GREEN}
_NO_LIMIT_MPS = 100.0
_LIMIT_SIGNS, _STOP_SIGNS = ("274", "274.1", "r2-1", "r301", "b14"), ("206", "r1-1", "r2", "ab4")


def read(path: Path) -> Scene:
    root = load_xml(path)
    with expecting("CommonRoad scenario"):
        step_s = number(root.get("timeStepSize", "0.1"))
        obstacles = [child for child in root if child.tag in ("obstacle", "dynamicObstacle", "staticObstacle")]
        tracks = [_track(obstacle, step_s) for obstacle in obstacles]
        start_s = min((track.times_s[0] for track in tracks), default=0.0)
        end_s = max((track.times_s[-1] for track in tracks), default=0.0)
        road = _road(root, step_s, min(start_s + HISTORY_STEPS * DT_S, end_s))
        log, derived = build_log(tracks, road)
    dropped = Counter(
        planning_problems=len(root.findall("planningProblem")),
        buildings_and_phantoms=len(root.findall("environmentObstacle") + root.findall("phantomObstacle")),
        signals_without_a_lane=len(root.findall("trafficLight")) - len({signal.id for signal in road.signals}),
    )
    return Scene(
        root.get("benchmarkID", path.stem), road, log, dict(+dropped), ("road edges", "lane neighbours", *derived)
    )


def _word(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip().lower()


def _points(parent: Element) -> np.ndarray:
    rows = [
        (number(p.findtext("x")), number(p.findtext("y")), number(p.findtext("z", "0")))
        for p in parent.findall("point")
    ]
    return np.array(rows).reshape(-1, 3)


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    if found is None:
        raise KeyError(f"<{tag}> in <{parent.tag} {parent.get('id', '')}>")
    return found


def _road(root: Element, step_s: float, now_s: float) -> RoadMap:
    signs = {sign.get("id"): sign.findall("trafficSignElement") for sign in root.findall("trafficSign")}
    rings, crosswalks, pavements = (list[np.ndarray]() for _ in range(3))
    driven, markings = [], []
    for lanelet in root.findall("lanelet"):
        kinds = {(kind.text or "").strip().lower() for kind in lanelet.findall("laneletType")}
        bounds = [_child(lanelet, side) for side in ("leftBound", "rightBound")]
        left, right = map(_points, bounds)
        (crosswalks if "crosswalk" in kinds else pavements if "sidewalk" in kinds else rings).append(
            ring_of(left, right)
        )
        if not kinds & {"crosswalk", "sidewalk", "border", "restricted", "shoulder", "parking"}:
            driven.append((lanelet, kinds, between(left, right)))
            styles = [_word(bound, "lineMarking") for bound in bounds]
            markings += [
                Marking(line, "dashed" in s)
                for line, s in zip((left, right), styles, strict=True)
                if "dashed" in s or "solid" in s
            ]
    index = {lanelet.get("id"): k for k, (lanelet, _, _) in enumerate(driven)}
    lanes, stop_signs = [], []
    for lanelet, kinds, centre in driven:
        own = [element for ref in lanelet.iter("trafficSignRef") for element in signs.get(ref.get("ref"), ())]
        limits = [e.findtext("additionalValue") for e in own if _word(e, "trafficSignID") in _LIMIT_SIGNS] + [
            lanelet.findtext("speedLimit")
        ]
        kind = (
            LaneKind.BIKE
            if "bicyclelane" in kinds
            else LaneKind.FREEWAY
            if kinds & {"highway", "interstate"}
            else LaneKind.STREET
        )
        limit = number(next(filter(None, limits), "0"))
        successors = tuple(index[s.get("ref")] for s in lanelet.findall("successor") if s.get("ref") in index)
        lanes.append(Lane(lanelet.get("id", ""), kind, centre, limit if 0 < limit < _NO_LIMIT_MPS else 0.0, successors))
        if any(_word(e, "trafficSignID") in _STOP_SIGNS for e in own) and lanelet.find(".//trafficLightRef") is None:
            stop_signs.append(StopSign(centre[-1], successors))
    lights = {light.get("id"): light for light in root.findall("trafficLight")}
    signals = {
        signal.lane: signal
        for (lanelet, _, _), lane in zip(driven, lanes, strict=True)
        for ref in lanelet.iter("trafficLightRef")
        if ref.get("ref") in lights
        for signal in _signals(lights[ref.get("ref")], lane, lanes, step_s, now_s)
    }
    road = road_from_areas(lanes, united(rings), united(pavements))
    return replace(
        road,
        markings=tuple(markings),
        crosswalks=tuple(crosswalks),
        signals=tuple(signals.values()),
        stop_signs=tuple(stop_signs),
    )


def _signals(light: Element, lane: Lane, lanes: list[Lane], step_s: float, now_s: float) -> list[Signal]:
    """One for each way on that the light's direction covers, with the cycle turned to start at the current step."""
    phases = [
        (_COLOURS.get(_word(e, "color"), Light.UNKNOWN), number(e.findtext("duration")) * step_s)
        for e in light.iter("cycleElement")
    ]
    total, programme = sum(seconds for _, seconds in phases), []
    if total > 0 and _word(light, "active") != "false":
        into = (now_s - number(light.findtext("cycle/timeOffset", "0")) * step_s) % total
        ends = np.cumsum([seconds for _, seconds in phases])
        k = min(int(np.searchsorted(ends, into, side="right")), len(phases) - 1)
        programme = [
            (phases[k][0], ends[k] - into),
            *phases[k + 1 :],
            *phases[:k],
            (phases[k][0], into - ends[k] + phases[k][1]),
        ]
    covers, found = _word(light, "direction") or "all", []
    for successor in lane.successors:
        points = lanes[successor].points[:, :2]
        turn = cross(unit(points[1] - points[0]), unit(points[-1] - points[-2]))
        if covers == "all" or ("left" if turn > 0.35 else "right" if turn < -0.35 else "straight") in covers:
            found.append(
                Signal(
                    successor,
                    lane.points[-1],
                    tuple((c, float(s)) for c, s in programme if s > 1e-6),
                    light.get("id", ""),
                )
            )
    return found


def _value(state: Element, tag: str) -> float | None:
    """An exact value, or the middle of an interval."""
    ends = [number(end.text) for end in state.findall(f"{tag}/*")]
    return sum(ends) / len(ends) if ends else None


def _position(state: Element) -> np.ndarray:
    position = _child(state, "position")
    places = [*position.iter("point"), *position.iter("center")]
    return np.array([(number(p.findtext("x")), number(p.findtext("y"))) for p in places] or [(np.nan, np.nan)]).mean(
        axis=0
    )


def _track(obstacle: Element, step_s: float) -> Track:
    states = [_child(obstacle, "initialState"), *obstacle.findall("trajectory/state")]
    time, heading, speed = (
        np.array([_value(state, tag) for state in states], float) for tag in ("time", "orientation", "velocity")
    )
    shape, size = _child(obstacle, "shape"), None
    if shape.find("rectangle") is not None:
        size = number(shape.findtext("rectangle/length")), number(shape.findtext("rectangle/width"))
    elif shape.find("circle") is not None:
        size = (2 * number(shape.findtext("circle/radius")),) * 2
    elif shape.find("polygon") is not None:
        size = tuple(np.ptp(_points(_child(shape, "polygon")), axis=0)[:2])
    static = obstacle.tag == "staticObstacle" or _word(obstacle, "role") == "static"
    known = not np.isnan(heading).any()
    velocity = speed[:, None] * direction(heading) if known and not np.isnan(speed).any() else None
    kind, xy = _TYPES.get(_word(obstacle, "type"), AgentType.OTHER), np.array([_position(state) for state in states])
    return Track(obstacle.get("id", ""), kind, time * step_s, xy, heading if known else None, velocity, size, static)

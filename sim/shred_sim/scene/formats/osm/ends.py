"""Where lanes end or begin. Only the map's border is left open: elsewhere they merge, turn round or are closed."""

from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from shred_sim.scene.formats.osm.network import Network, Stretch, pose, split, strip
from shred_sim.scene.formats.osm.roads import CLASSES
from shred_sim.scene.geometry import cross, direction, dot, leftward, with_height
from shred_sim.scene.model import LaneKind

_TURN_RADIUS_M = {LaneKind.STREET: 6.5, LaneKind.ACCESS: 6.0, LaneKind.BIKE: 2.5}
_SWEEP_M = {LaneKind.STREET: 2.6, LaneKind.ACCESS: 2.6, LaneKind.BIKE: 1.0}  # paved beside the turning path
_TAPER_M = 25.0
_BORDER_M = 25.0
_INSIDE_BOUNDS_M = 5.0
_LOOKOUT_M, _LOOKOUT_WIDTH_M = (30.0, 400.0), 14.0
_BEARINGS_RAD = np.linspace(0.0, 2 * np.pi, 10)
_TURNING_PLACES = ("turning_circle", "turning_loop")

Pose = tuple[np.ndarray, np.ndarray]  # a place, and the direction out of the lane


@dataclass
class Ends:
    open: list[Pose] = field(default_factory=list)
    closed: list[tuple[Pose, float]] = field(default_factory=list)  # and the lane's width
    turning_circles: dict[str, np.ndarray] = field(default_factory=dict)  # (n, 3) rings, by junction


class _Border:
    """An extract holds whole ways, so its border is ragged, and most files do not say where it is."""

    def __init__(self, network: Network, downloaded: shapely.Geometry) -> None:
        self._network, self._downloaded = network, downloaded
        self._inside = downloaded.buffer(-_INSIDE_BOUNDS_M)
        self._town = shapely.multipoints([network.xy[node] for node in network.arms]).convex_hull.buffer(-_BORDER_M)
        junctions = [network.xy[node] for node, arms in network.arms.items() if len(arms) > 2]
        self._core = shapely.MultiPoint(junctions).convex_hull

    def holds(self, stretch: Stretch, junction: str, end: Pose) -> bool:
        network, node = self._network, int(junction) if junction.lstrip("-").isdigit() else None
        tags = network.extract.node_tags.get(node, {}) if node is not None else {}
        if tags.get("noexit") == "yes" or tags.get("highway") in _TURNING_PLACES:
            return False
        if stretch.roads[0].class_name == "motorway" or node in network.extract.cuts:
            return True
        through_road = stretch.roads[0].rank >= CLASSES["tertiary_link"].rank
        if through_road and stretch.roads[0].one_way and node is not None and self._meets_no_road(node):
            return True  # its traffic must go somewhere, so the extract lacks the next way
        if self._is_surrounded(end[0]):
            return False
        if stretch.roads[0].kind == LaneKind.FREEWAY:
            return True
        if network.lanes_near(strip(*end, _LOOKOUT_M, _LOOKOUT_WIDTH_M), 0.0):
            return False
        inside = self._inside if not self._downloaded.is_empty else self._core if through_road else self._town
        return not shapely.contains_xy(inside, *end[0][:2])

    def _meets_no_road(self, node: int) -> bool:
        """Or only one-way roads that end there too, or that begin there too."""
        arms = [arm for arm in self._network.arms.get(node, []) if arm.road.kind != LaneKind.BIKE]
        return {arm.road.one_way * arm.along for arm in arms} in ({1}, {-1})

    def _is_surrounded(self, place: np.ndarray) -> bool:
        """Whether roads lie in every direction."""
        rays = place[:2] + np.array(_LOOKOUT_M)[:, None] * direction(_BEARINGS_RAD)[:, None]
        return all(
            self._network.lanes_near(sector, 0.0) for sector in shapely.polygons(np.hstack([rays[:-1], rays[1:, ::-1]]))
        )


def settle_ends(network: Network, downloaded: shapely.Geometry) -> Ends:
    """Adds lanes, and changes the ends of some. `downloaded` is the area that the file says it covers, if any."""
    ends, border, lanes = Ends(), _Border(network, downloaded), network.lanes
    for stretch in network.stretches:
        _merge_ending_lanes(network, stretch)
    at_border = set()
    for stretch in network.stretches:
        inner = stretch.lanes[-1]
        if not _goes_on(network, inner):
            if border.holds(stretch, stretch.end, _end(network, inner)):
                at_border.add(stretch.end)
            elif not _turn_round(network, stretch, ends):
                _lead_on(network, stretch)
    reached = {j for lane in lanes for j in lane.successors}
    for stretch in network.stretches:
        if reached.isdisjoint(stretch.lanes):
            start = _start(network, stretch.lanes[-1])
            is_open = stretch.start in at_border or (
                not network.opposite(stretch) and border.holds(stretch, stretch.start, start)
            )
            _note(network, ends, {k: _start(network, k) for k in stretch.lanes}, is_open)
        stopping = [k for k in stretch.lanes if not lanes[k].successors]
        if len(stopping) == len(stretch.lanes):
            _note(network, ends, {k: _end(network, k) for k in stopping}, stretch.end in at_border)
    return ends


def _note(network: Network, ends: Ends, poses: dict[int, Pose], is_open: bool) -> None:
    if is_open:
        ends.open += poses.values()
    else:
        ends.closed += [(end, network.widths_m[k]) for k, end in poses.items()]


def _end(network: Network, lane: int) -> Pose:
    return pose(network.lanes[lane].points, network.length_m(lane))


def _start(network: Network, lane: int) -> Pose:
    place, forward = pose(network.lanes[lane].points, 0.0)
    return place, -forward


def _goes_on(network: Network, lane: int) -> bool:
    """For its own traffic: a street that goes on as a cycleway does not."""
    lanes = network.lanes
    return any(lanes[lane].kind == LaneKind.BIKE or lanes[j].kind != LaneKind.BIKE for j in lanes[lane].successors)


def _merge_ending_lanes(network: Network, stretch: Stretch) -> None:
    """A lane that ends beside one that goes on bends into it."""
    onward = [k for k in stretch.lanes if _goes_on(network, k)]
    for k in (k for k in stretch.lanes if k not in onward):
        lane = network.lanes[k]
        usable = [j for j in onward if lane.kind == LaneKind.BIKE or network.lanes[j].kind != LaneKind.BIKE]
        if usable:
            other = min(usable, key=lambda j: abs(j - k))
            at_m = max(network.length_m(k) - _TAPER_M * abs(other - k), 0.0)
            taper = _curve(pose(lane.points, at_m), _end(network, other))
            points = np.r_[split(lane.points, at_m)[0][:-1], taper]
            network.lanes[k] = replace(lane, points=points, successors=network.lanes[other].successors)


def _curve(start: Pose, end: Pose) -> np.ndarray:
    from scipy.interpolate import CubicHermiteSpline  # slow to import, and few maps need it

    span_m = np.linalg.norm(end[0] - start[0])
    slopes = np.c_[np.array([start[1], end[1]]) * span_m, np.full(2, end[0][2] - start[0][2])]
    return np.asarray(CubicHermiteSpline([0, 1], [start[0], end[0]], slopes)(np.linspace(0, 1, 12)))


def _link(network: Network, lane: int, onto: int, points: np.ndarray, name: str) -> None:
    before = network.lanes[lane]
    network.lanes[lane] = replace(before, successors=(*before.successors, len(network.lanes)))
    network.lanes.append(
        replace(before, id=f":{before.id}_{name}", points=points, successors=(onto,), left=(), right=())
    )
    network.widths_m.append(network.widths_m[lane])


def _lead_on(network: Network, stretch: Stretch) -> None:
    """Where turn restrictions leave no way out of a junction, the road that they allow is not in the extract."""
    lane, back = stretch.lanes[-1], network.opposite(stretch)
    end, for_bikes = _end(network, lane), network.lanes[lane].kind == LaneKind.BIKE
    others = [other.lanes[-1] for other in network.leaving[stretch.end] if other is not back]
    starts = {
        k: pose(network.lanes[k].points, 0.0) for k in others if for_bikes or network.lanes[k].kind != LaneKind.BIKE
    }
    onto = max(starts, key=lambda k: float(dot(starts[k][1], end[1])), default=None)
    if onto is not None and dot(starts[onto][1], end[1]) > -0.5:
        _link(network, lane, onto, _curve(end, starts[onto]), "onward")
        _merge_ending_lanes(network, stretch)
        network.dropped["turn_restrictions"] += 1


def _turn_round(network: Network, stretch: Stretch, ends: Ends) -> bool:
    """On a turning circle beyond the end, if there is room for one. A private drive gets none."""
    back, lane = network.opposite(stretch), stretch.lanes[-1]
    kind = network.lanes[lane].kind
    if (
        not back
        or kind not in _TURN_RADIUS_M
        or (network.lanes[back.lanes[-1]].kind == LaneKind.BIKE) != (kind == LaneKind.BIKE)
    ):
        return False
    if stretch.roads[0].way.tags.get("service") == "driveway":
        return False
    (place, forward), target = _end(network, lane), network.lanes[back.lanes[-1]].points[0]
    path = _loop(place, forward, target, _TURN_RADIUS_M[kind])
    circle = shapely.MultiPoint(path[:, :2]).convex_hull.buffer(_SWEEP_M[kind], quad_segs=3)
    in_the_way = set(network.lanes_near(circle, 2.0)) - {*stretch.lanes, *back.lanes}
    if any(kind == LaneKind.BIKE or network.lanes[k].kind != LaneKind.BIKE for k in in_the_way):
        return False
    _link(network, lane, back.lanes[-1], path, "turn")
    _merge_ending_lanes(network, stretch)
    ends.turning_circles[stretch.end] = with_height(shapely.get_coordinates(circle)[:-1], place[2])
    return True


def _loop(start: np.ndarray, forward: np.ndarray, end: np.ndarray, radius_m: float) -> np.ndarray:
    """Three arcs of one radius: out to the kerb's side, round, and back in."""
    across_m = float(cross(forward, end - start))
    half_m = min(abs(across_m) / 2, radius_m)
    swing_rad = np.arccos((radius_m + half_m) / (2 * radius_m))
    out = np.linspace(0.0, swing_rad, 6)
    first = radius_m * np.c_[np.sin(out), np.cos(out) - 1] - [0.0, half_m]
    round_rad = np.linspace(-np.pi / 2 - swing_rad, np.pi / 2 + swing_rad, 28)[1:-1]
    middle = radius_m * direction(round_rad) + [2 * radius_m * np.sin(swing_rad), 0.0]
    local = np.r_[first, middle, first[::-1] * [1, -1]] + [0.0, half_m]
    path = with_height(start[:2] + local @ np.array([forward, np.copysign(1, across_m) * leftward(forward)]), start[2])
    return np.asarray(path + np.linspace(0, 1, len(path))[:, None] * (end - path[-1]))

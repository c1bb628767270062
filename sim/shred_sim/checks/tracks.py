"""Logged tracks that do not fit their map, or their own headings. Each is judged by most of its steps, not by one."""

from collections.abc import Iterator

import numpy as np
import shapely

from shred_sim.checks.findings import Finding, FindingKind
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.geometry import heading_of, wrap
from shred_sim.scene.model import DT_S, AgentType, Log, RoadMap, Scene
from shred_sim.scene.point_index import inside_any, tree_of
from shred_sim.scene.polylines import Polylines

_STRIDE_STEPS = 5  # motion is measured over this many, so that a box's jitter does not count
_MOVING_MPS = 2.0
_LEAST_STEPS = 5
_OFF_ROAD_M = 1.0  # of a vehicle's centre beyond the road's edge
_OFF_LANES_M = 10.0  # the same from the lanes, where no edge tells
_OFF_MAP_M = 100.0
_AT_ODDS_RAD = np.radians(45.0)


def track_findings(scene: Scene) -> Iterator[Finding]:
    log = scene.log
    if log is None:
        return
    ahead = np.minimum(np.arange(log.steps) + _STRIDE_STEPS, log.steps - 1)
    motion = (log.position[:, ahead] - log.position)[..., :2]
    moving = log.valid & log.valid[:, ahead] & (np.linalg.norm(motion, axis=-1) > _MOVING_MPS * _STRIDE_STEPS * DT_S)
    to_lane_m, beyond_m = _places(scene.map, log)

    lost = _mostly(to_lane_m > _OFF_MAP_M, log.valid, 1)
    yield from _findings(log, lost, to_lane_m, FindingKind.TRACK_OFF_ROAD, "lies {:,.0f} m from the nearest lane")
    driving = moving & ((log.type == AgentType.VEHICLE) & ~lost.any(axis=1))[:, None]
    off_road = _mostly(beyond_m > _OFF_ROAD_M, driving, _LEAST_STEPS)
    yield from _findings(log, off_road, beyond_m, FindingKind.TRACK_OFF_ROAD, "drives {:,.0f} m off the road")
    askew = np.abs(wrap(heading_of(motion) - log.heading))
    riding = moving & np.isin(log.type, (AgentType.VEHICLE, AgentType.CYCLIST))[:, None]
    at_odds = _mostly(askew > _AT_ODDS_RAD, riding, _LEAST_STEPS)
    text = "points {:.0f}° away from where it goes"
    yield from _findings(log, at_odds, np.degrees(askew), FindingKind.TRACK_HEADING, text)


def _places(road: RoadMap, log: Log) -> tuple[np.ndarray, np.ndarray]:
    """(A, T) each: metres to the nearest lane, and beyond the ground on which cars may drive."""
    points = log.position[log.valid]
    lanes = Polylines.of([lane.points for lane in road.lanes if len(lane.points)]).resampled(2.0).points
    gap_m, edges = tree_of(lanes[:, :2]).query(points[:, :2])[0], RoadEdges(road.road_edges)
    distance, loose = edges.probe(points)
    distance = np.where(loose | (not len(edges)), np.where(gap_m > _OFF_LANES_M, gap_m, 0.0), distance)
    mapped = [ground.ring for ground in road.grounds if len(ground.ring) > 2 and not ground.derived]
    grounds = [shapely.Polygon(ring[:, :2]).buffer(_OFF_ROAD_M) for ring in mapped]
    distance[inside_any(grounds, points)] = 0.0
    to_lane_m, beyond_m = np.zeros((2, *log.valid.shape))
    to_lane_m[log.valid], beyond_m[log.valid] = gap_m, distance
    return to_lane_m, beyond_m


def _mostly(faulty: np.ndarray, judged: np.ndarray, least_steps: int) -> np.ndarray:
    """The faulty steps of the tracks in which they are over half of those judged."""
    counts = (faulty & judged).sum(axis=1)
    return np.asarray(faulty & judged & ((counts >= least_steps) & (2 * counts > judged.sum(axis=1)))[:, None])


def _findings(log: Log, steps: np.ndarray, size: np.ndarray, kind: FindingKind, text: str) -> Iterator[Finding]:
    """One for each track with such steps, at the step whose fault is of the median size."""
    for track in np.flatnonzero(steps.any(axis=1)):
        own = np.flatnonzero(steps[track])
        step, name = own[np.argsort(size[track, own])[len(own) // 2]], log.source_id[track]
        said = f"{AgentType(log.type[track]).label} {name} {text.format(size[track, step])}"
        yield Finding.at(log.position[track, step], kind, name, said)

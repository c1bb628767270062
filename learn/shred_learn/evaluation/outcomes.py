"""What happened to whom in some rollouts, as counts. docs/evaluation.md defines the figures."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import cKDTree

from shred_learn.evaluation.incidents import began
from shred_learn.evaluation.intervals import Estimate, ratio
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scene.geometry import cross, direction, dot
from shred_sim.scene.model import DT_S, ROAD_USERS, AgentType, Light, RoadMap

STANDING_MPS, STALL_S = 0.3, 10.0
CROSSWALK_NEAR_M, CROSSING_M = 25.0, 4.0
_STALL_EVERY = 5  # steps between looks
_QUEUE_M, _QUEUE_ASIDE_M, _QUEUE_LINKS = 18.0, 2.5, 12
_PEDESTRIAN_M, _PEDESTRIAN_ASIDE_M = 15.0, 8.0
NOT_SHARES = ("mean_speed_mps", "roadway_time")
_EVENTS = {
    "collision": Event.COLLISION,
    "offroad": Event.OFF_ROAD,
    "red_light": Event.RED_LIGHT,
    "goal": Event.GOAL,
    "exit": Event.EXIT,
}

Counts = dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]  # (group, figure): a numerator and denominator a rollout
Figures = dict[str, dict[str, Estimate | None]]


def joined(counts: Sequence[Counts]) -> Counts:
    """One after another. Where some lack a figure, they count nobody for it."""
    nobody = [(np.zeros(len(next(iter(part.values()))[0])),) * 2 for part in counts]
    found: Counts = {}
    for key in dict.fromkeys(key for part in counts for key in part):
        tops, bottoms = zip(*(part.get(key, none) for part, none in zip(counts, nobody, strict=True)), strict=True)
        found[key] = np.concatenate(tops), np.concatenate(bottoms)
    return found


def summarise(counts: Counts) -> Figures:
    figures: Figures = {}
    for (group, name), (top, bottom) in counts.items():
        figures.setdefault(group, {})[name] = ratio(top, bottom, share=name not in NOT_SHARES)
    return figures


def count_outcomes(r: Rollouts, road: RoadMap) -> Counts:
    """For all agents and for each type; where there is an ego, also for it and for the traffic without it.

    Whoever a script moved is counted apart, and as the ego if it is that.
    """
    scripted = r.scripted.any(axis=2)
    judged = r.appears & (((r.type != AgentType.OTHER) & ~r.obstacle) | r.ego)
    xy = r.position[..., :2]
    stepped, first_xy = r.valid[:, :, 1:] & r.valid[:, :, :-1], _first_xy(r)
    travelled, furthest = np.zeros(stepped.shape, np.float32), np.zeros(judged.shape)
    for k in range(len(xy)):  # a rollout at a time, since flows make long ones large
        travelled[k] = np.linalg.norm(np.diff(xy[k], axis=1), axis=-1) * stepped[k]
        furthest[k] = (np.linalg.norm(xy[k] - first_xy[k, :, None], axis=-1) * r.valid[k]).max(axis=1)
    happened = {name: began(r, event).any(axis=2) for name, event in _EVENTS.items()} | {"never_moved": furthest < 5.0}
    counts: Counts = {}

    def add(group: str, name: str, top: np.ndarray | np.bool, among: np.ndarray, bottom: np.ndarray | int = 1) -> None:
        counts[group, name] = (top * among).sum(axis=1), (bottom * among).sum(axis=1)

    groups = {"ego": judged & r.ego, "traffic": judged & ~r.ego} if r.ego.any() else {}
    groups |= {"all": judged} | {kind.label: judged & (r.type == kind) for kind in ROAD_USERS}
    groups = {group: among if group == "ego" else among & ~scripted for group, among in groups.items()}
    groups |= {"scripted": judged & scripted} if scripted.any() else {}
    for group, among in groups.items():
        for name, flags in happened.items():
            if group != "pedestrian" or name not in ("offroad", "red_light", "exit"):
                add(group, name, flags, among)
        add(group, "mean_speed_mps", travelled.sum(axis=2, dtype=float), among, stepped.sum(axis=2) * DT_S)
    walkers, vehicles = groups["pedestrian"], groups["vehicle"]
    on_road = (r.edge_distance < 0) & r.valid
    on_crosswalk, near_crosswalk = _crosswalk_use(r, road)
    stalled = _stalled(r, vehicles & r.has_goal, on_road)
    for group in (group for group in ("ego", "traffic", "vehicle") if group in groups):
        add(group, "stalled", stalled, groups[group] & vehicles & r.has_goal & (not r.partial))
    add("pedestrian", "roadway_time", (on_road & ~on_crosswalk).sum(axis=2), walkers, r.valid.sum(axis=2))
    crossed = (travelled * (on_road & on_crosswalk)[:, :, 1:]).sum(axis=2) >= CROSSING_M
    add("pedestrian", "crossed", crossed, walkers & near_crosswalk)
    add("all", "moving_collision", happened["collision"], groups["all"] & (furthest > 1.0))
    add(
        "vehicle", "parked_stayed", furthest <= 1.0, vehicles & ~r.has_goal & np.isin(r.controller, ("policy", "model"))
    )
    return counts


def _first_xy(r: Rollouts) -> np.ndarray:
    return np.take_along_axis(r.position, r.first_step[..., None, None], axis=2)[:, :, 0, :2]


def _crosswalk_use(r: Rollouts, road: RoadMap) -> tuple[np.ndarray, np.ndarray]:
    rings = [shapely.Polygon(ring[:, :2]) for ring in road.crosswalks if len(ring) > 2]
    area = shapely.union_all(shapely.make_valid(np.array(rings, object)))
    shapely.prepare(area)
    walkers = r.type == AgentType.PEDESTRIAN
    inside, near = np.zeros(r.valid.shape, bool), np.zeros(r.valid.shape[:2], bool)
    walking = r.valid & walkers[:, None]
    inside[walking] = shapely.intersects_xy(area, r.position[walking][:, :2])
    near[:, walkers] = shapely.dwithin(area, shapely.points(_first_xy(r)[:, walkers]), CROSSWALK_NEAR_M)
    return inside, near


def _stalled(r: Rollouts, among: np.ndarray, on_road: np.ndarray) -> np.ndarray:
    """Stood for 10 s on end with no red light ahead, no pedestrian on the road ahead, and no queue behind either."""
    standing = ((np.abs(r.speed) < STANDING_MPS) & r.valid & among[..., None])[:, :, ::_STALL_EVERY]
    standing &= _for_long(standing)[..., None]  # the others need no excuse
    for rollout, look in np.argwhere(standing.any(axis=1)):
        standing[rollout, :, look] &= ~_excused(r, rollout, look * _STALL_EVERY, on_road)
    return _for_long(standing)


def _for_long(standing: np.ndarray) -> np.ndarray:
    run, longest = np.zeros((2, *standing.shape[:2]))
    for look in np.moveaxis(standing, 2, 0):
        run = (run + _STALL_EVERY * DT_S) * look
        longest = np.maximum(longest, run)
    return np.asarray(longest > STALL_S)


def _excused(r: Rollouts, rollout: int, step: int, on_road: np.ndarray) -> np.ndarray:
    """Who has reason to stand. Only near pairs are looked at, so memory does not grow with the agents' square."""
    xy, there = r.position[rollout, :, step, :2], np.flatnonzero(r.valid[rollout, :, step])
    pairs = there[cKDTree(xy[there]).query_pairs(np.hypot(_QUEUE_M, _QUEUE_ASIDE_M), output_type="ndarray")]
    agent, other = np.concatenate([pairs, pairs[:, ::-1]]).T
    offset, forward = xy[other] - xy[agent], direction(r.heading[rollout, :, step])[agent]
    ahead, aside = dot(offset, forward), np.abs(cross(forward, offset))
    crossing = on_road[rollout, other, step] & (r.type[other] == AgentType.PEDESTRIAN)
    excused = np.asarray(r.light[rollout, :, step] == Light.RED)
    excused[agent[crossing & (ahead > 0) & (ahead < _PEDESTRIAN_M) & (aside < _PEDESTRIAN_ASIDE_M)]] = True
    follows = (ahead > 0) & (ahead < _QUEUE_M) & (aside < _QUEUE_ASIDE_M)
    follower, leader = agent[follows], other[follows]
    for _ in range(_QUEUE_LINKS):
        excused[follower[excused[leader]]] = True
    return excused

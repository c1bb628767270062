"""The driving test: many different starts on each map, and how each type fares.

docs/evaluation.md defines the figures.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from shred_learn.actor import Actor
from shred_learn.evaluation.incidents import began
from shred_learn.evaluation.intervals import Estimate, ratio
from shred_learn.fanout import Play, episode, steps_in
from shred_sim.engine.layout import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario, Start
from shred_sim.scene.geometry import cross, direction, dot
from shred_sim.scene.model import DT_S, ROAD_USERS, AgentType, Light, RoadMap

STANDING_MPS, STALL_S = 0.3, 10.0
CROSSWALK_NEAR_M, CROSSING_M = 25.0, 4.0
SEEDS_PER_TEST = 10_000
_NOT_SHARES = ("mean_speed_mps", "roadway_time")

Counts = dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]  # (type, figure) to a numerator and denominator per start
Figures = dict[str, dict[str, Estimate | None]]


@dataclass(frozen=True)
class Case:
    scene: str
    seed: int  # `rollout --seed SEED --rollouts 1`, with the test's start and seconds, plays it again
    collided: int
    offroad: int


@dataclass(frozen=True)
class DriveReport:
    policy: str
    start: str
    goals: str
    seconds: float
    starts: int
    requested: int
    placed: int
    least_placed: int
    figures: Figures
    scenes: dict[str, Figures]
    worst: list[Case]


def start_seeds(scenario: Scenario, count: int) -> list[int]:
    return [scenario.seed * SEEDS_PER_TEST + k for k in range(count)]


def drive_test(
    scenarios: Sequence[Scenario],
    actor: Actor,
    *,
    starts: int = 32,
    seconds: float = 20.0,
    advance: Callable[[], None] = lambda: None,
    counts: list[Counts] | None = None,
) -> DriveReport:
    """A scenario that names no start is spawned. Start k of seed S is the first rollout of seed 10,000 S + k.

    `counts`, if given, receives each scene's figures start by start.
    """
    scenes: dict[str, Figures] = {}
    cases, placed, requested = [], [], 0
    counts = [] if counts is None else counts
    for scenario in scenarios:
        seeds = start_seeds(scenario, starts)
        play = Play(replace(scenario, start=scenario.start or Start.SPAWN), actor, [episode(seed) for seed in seeds])
        requested += play.recorder.requested()
        rollouts = play.run(steps_in(seconds))
        counts.append(count_outcomes(rollouts, play.scene.map))
        name = str(scenario.map) if str(scenario.map) not in scenes else f"{scenario.map} ({len(scenes)})"
        scenes[name] = summarise(counts[-1:])
        placed.append(rollouts.valid[:, :, 0].sum(axis=1))
        crashes, strays = counts[-1]["all", "collision"][0], counts[-1]["vehicle", "offroad"][0]
        cases += [Case(name, *map(int, row)) for row in zip(seeds, crashes, strays, strict=True) if any(row[1:])]
        advance()
    worst = sorted(cases, key=lambda case: -case.collided - case.offroad)[:10]
    every = np.concatenate(placed)
    return DriveReport(
        actor.label,
        rollouts.start,
        rollouts.goals,
        seconds,
        starts,
        requested,
        int(every.sum()),
        int(every.min()),
        summarise(counts),
        scenes,
        worst,
    )


def summarise(counts: Sequence[Counts]) -> Figures:
    figures: Figures = {}
    for kind, name in counts[0]:
        top, bottom = (np.concatenate([scene[kind, name][side] for scene in counts]) for side in range(2))
        figures.setdefault(kind, {})[name] = ratio(top, bottom, share=name not in _NOT_SHARES)
    return figures


def count_outcomes(r: Rollouts, road: RoadMap) -> Counts:
    judged = r.valid[:, :, 0] & (r.type != AgentType.OTHER) & ~r.obstacle
    xy = r.position[..., :2]
    travelled = np.linalg.norm(np.diff(xy, axis=2), axis=-1) * r.valid[:, :, 1:]
    furthest = (np.linalg.norm(xy - xy[:, :, :1], axis=-1) * r.valid).max(axis=2)
    happened = {
        name: began(r, event).any(axis=2)
        for name, event in (
            ("collision", Event.COLLISION),
            ("offroad", Event.OFF_ROAD),
            ("red_light", Event.RED_LIGHT),
            ("goal", Event.GOAL),
            ("exit", Event.EXIT),
        )
    } | {"never_moved": furthest < 5.0}
    counts: Counts = {}

    def add(kind: str, name: str, top: np.ndarray | np.bool, among: np.ndarray, bottom: np.ndarray | int = 1) -> None:
        counts[kind, name] = (top * among).sum(axis=1), (bottom * among).sum(axis=1)

    for label, among in (("all", judged), *((kind.label, judged & (r.type == kind)) for kind in ROAD_USERS)):
        for name, flags in happened.items():
            if label != "pedestrian" or name not in ("offroad", "red_light", "exit"):
                add(label, name, flags, among)
        add(label, "mean_speed_mps", travelled.sum(axis=2), among, r.valid[:, :, 1:].sum(axis=2) * DT_S)
    walkers, vehicles = judged & (r.type == AgentType.PEDESTRIAN), judged & (r.type == AgentType.VEHICLE)
    on_road = (r.edge_distance < 0) & r.valid
    on_crosswalk, near_crosswalk = _crosswalk_use(r, road)
    add("vehicle", "stalled", _stalled(r, on_road), vehicles & r.has_goal)
    add("pedestrian", "roadway_time", (on_road & ~on_crosswalk).sum(axis=2), walkers, r.valid.sum(axis=2))
    add(
        "pedestrian",
        "crossed",
        (travelled * (on_road & on_crosswalk)[:, :, 1:]).sum(axis=2) >= CROSSING_M,
        walkers & near_crosswalk,
    )
    add("all", "moving_collision", happened["collision"], judged & (furthest > 1.0))
    add("vehicle", "parked_stayed", furthest <= 1.0, vehicles & ~r.has_goal & (np.array(r.controller) == "policy"))
    return counts


def _crosswalk_use(r: Rollouts, road: RoadMap) -> tuple[np.ndarray, np.ndarray]:
    rings = [shapely.Polygon(ring[:, :2]) for ring in road.crosswalks if len(ring) > 2]
    area = shapely.union_all(shapely.make_valid(np.array(rings, object)))
    shapely.prepare(area)
    walkers = r.type == AgentType.PEDESTRIAN
    inside, near = np.zeros(r.valid.shape, bool), np.zeros(r.valid.shape[:2], bool)
    xy = r.position[:, walkers]
    inside[:, walkers] = shapely.intersects_xy(area, xy[..., 0], xy[..., 1])
    near[:, walkers] = shapely.dwithin(area, shapely.points(xy[:, :, 0, :2]), CROSSWALK_NEAR_M)
    return inside, near


def _stalled(r: Rollouts, on_road: np.ndarray) -> np.ndarray:
    """Stood for 10 s on end with no red light ahead, no pedestrian on the road ahead, and no queue behind either."""
    every = 5  # steps
    standing = ((np.abs(r.speed) < STANDING_MPS) & r.valid)[:, :, ::every]
    run, longest = np.zeros((2, *r.valid.shape[:2]))
    for k in range(standing.shape[2]):
        t = k * every
        offset, forward = (
            r.position[:, None, :, t, :2] - r.position[:, :, None, t, :2],
            direction(r.heading[:, :, None, t]),
        )
        ahead, aside = dot(offset, forward), np.abs(cross(forward, offset))
        crossing = on_road[:, None, :, t] & (r.type == AgentType.PEDESTRIAN)
        excused = (r.light[:, :, t] == Light.RED) | (crossing & (ahead > 0) & (ahead < 15) & (aside < 8)).any(axis=2)
        follows = (ahead > 0) & (ahead < 18) & (aside < 2.5) & r.valid[:, None, :, t]
        for _ in range(12):
            excused |= (follows & excused[:, None]).any(axis=2)
        run = (run + every * DT_S) * (standing[:, :, k] & ~excused)
        longest = np.maximum(longest, run)
    return np.asarray(longest > STALL_S)

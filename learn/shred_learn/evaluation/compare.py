"""Several policies on identical starts, each set against the first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shred_learn.actor import Actor
from shred_learn.evaluation.drive import Counts, drive_test, start_seeds
from shred_learn.evaluation.interplan.cases import FAMILIES, Case
from shred_learn.evaluation.intervals import Estimate, paired_difference, ratio
from shred_learn.evaluation.planning import planning_test
from shred_learn.evaluation.realism import Trial, logged_poses, realism
from shred_learn.fanout import fan_out
from shred_sim.engine import runtime
from shred_sim.errors import InputError
from shred_sim.scenario.model import Scenario, Start
from shred_sim.scenario.parameters import resolve
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import ROAD_USERS

Advance = Callable[[], None]
_START_RANGES = (
    "speed_limit_mps",
    "start_speed_mps",
    "top_speed",
    "length_m",
    "width_m",
    "truck_share",
    "truck_length_m",
    "truck_width_m",
)


@dataclass(frozen=True)
class Samples:
    """One policy's figures, each a numerator and a denominator for every unit: a start, a case or a scene."""

    units: list[str]
    figures: dict[str, tuple[np.ndarray, np.ndarray]]
    loss: np.ndarray  # by unit; higher is worse


@dataclass(frozen=True)
class Contender:
    policy: str
    figures: dict[str, Estimate | None]
    differences: dict[str, Estimate | None]  # this policy less the first
    worst: list[str]  # the units in which it falls furthest behind the first


def compare(actors: Sequence[Actor], measure: Callable[[Actor], Samples]) -> list[Contender]:
    samples = [measure(actor) for actor in actors]
    first, contenders = samples[0], []
    for actor, own in zip(actors, samples, strict=True):
        shared = [name for name in own.figures if name in first.figures and own is not first]
        behind = own.loss - first.loss
        contenders.append(
            Contender(
                actor.label,
                {name: ratio(*pair) for name, pair in own.figures.items()},
                {name: paired_difference(first.figures[name], own.figures[name]) for name in shared},
                [own.units[k] for k in np.argsort(-behind, kind="stable")[:5] if behind[k] > 0],
            )
        )
    return contenders


def with_same_starts(scenario: Scenario, actor: Actor) -> Scenario:
    """Spell out one policy's defaults for the ranges that shape a start, so that every policy gets that start."""
    ranges = dict(scenario.ranges)
    for kind in ROAD_USERS:
        resolved = resolve(kind, actor.settings.default_ranges(kind), ranges.get(kind, {}))
        ranges[kind] = {**ranges.get(kind, {}), **{name: resolved[name] for name in _START_RANGES}}
    return replace(scenario, ranges=ranges)


def driving_samples(
    scenarios: Sequence[Scenario], actor: Actor, starts: int, seconds: float, advance: Advance
) -> Samples:
    counts: list[Counts] = []
    drive_test(scenarios, actor, starts=starts, seconds=seconds, advance=advance, counts=counts)
    figures = {
        f"{kind} {name}": (
            np.concatenate([c[kind, name][0] for c in counts]),
            np.concatenate([c[kind, name][1] for c in counts]),
        )
        for kind, name in counts[0]
    }
    units = [f"{scenario.map}, seed {seed}" for scenario in scenarios for seed in start_seeds(scenario, starts)]
    return Samples(units, figures, figures["all collision"][0] + figures["all offroad"][0])


def planning_samples(cases: Sequence[Case], actor: Actor, advance: Advance) -> Samples:
    results = sorted(planning_test(cases, actor, advance=advance).cases, key=lambda result: result.name)
    scores = np.array([result.score for result in results])
    among = {"score": np.ones(len(results))} | {f: np.array([r.family == f for r in results], float) for f in FAMILIES}
    return Samples(
        [f"{r.name}, seed {r.seed}" for r in results],
        {name: (scores * mask, mask) for name, mask in among.items()},
        -scores,
    )


def played_trials(scenarios: Sequence[Scenario], actor: Actor, rollouts: int = 32) -> Iterator[Trial]:
    for scenario in scenarios:
        scene = read_scene(scenario.map)
        yield (
            scenario,
            scene,
            logged_poses(scene, fan_out(replace(scenario, start=Start.LOG), actor, rollouts=rollouts, scene=scene)),
        )


def realism_samples(scenarios: Sequence[Scenario], actor: Actor, edition: int, advance: Advance) -> Samples:
    report = realism(played_trials(scenarios, actor), edition, runtime.start().device, advance)
    scenes = sorted(((s.file, s.seed, s.score) for s in report.scenes if s.score), key=lambda scene: scene[:2])
    if not scenes:
        raise InputError("none of the scenes has a logged future to compare with")
    official = any(score.official for _, _, score in scenes)
    values = {
        name: np.array([s.figures.get(name, np.nan) if s.official == official else np.nan for _, _, s in scenes])
        for name in report.means
    }
    loss = -values["metametric"] if official else values["average_displacement_error"]
    figures = {name: (np.nan_to_num(column), np.isfinite(column)) for name, column in values.items()}
    return Samples([f"{file}, seed {seed}" for file, seed, _ in scenes], figures, np.nan_to_num(loss))

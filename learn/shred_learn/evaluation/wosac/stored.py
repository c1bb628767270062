"""Stored rollouts, paired with their scenes: .npz files, a folder of them, a submission, or `Rollouts` in memory."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from shred_learn.evaluation.realism import Trial, sees_future
from shred_learn.evaluation.wosac import submission
from shred_learn.evaluation.wosac.score import FUTURE, is_official
from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.rollout_files import read_labels, read_poses
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scene.formats.kept import kept_scene
from shred_sim.scene.model import Scene

Stored = Path | Sequence[Rollouts]


@dataclass(frozen=True)
class Futures:
    """Of one scene, in any order of agents."""

    source: str
    ids: Sequence[str]
    poses: np.ndarray  # (rollouts, agents, steps, 4)
    sees_future: bool = False
    played_here: bool = False  # and so in closed loop


@dataclass(frozen=True)
class Pair:
    scenario: Scenario
    futures: Futures | str  # or why there are none

    def describe(self) -> str:
        return self.scenario.describe()

    def trial(self) -> Trial:
        if isinstance(self.futures, str):
            raise InputError(self.futures)
        scene, futures = scene_of(self.scenario), self.futures
        warnings = ["these rollouts have seen the log's future"] * futures.sees_future
        poses = _in_log_order(scene, futures)
        return Trial(self.scenario, scene, poses, warnings, futures.sees_future, futures.played_here)


@dataclass(frozen=True)
class _Candidate:
    """Rollouts that have not been read yet."""

    source: str
    names: tuple[str, ...]  # that its scene may have: the id that it holds, or else the file's and its folder's
    read: Callable[[], Futures]


def pairs_of(scenarios: Sequence[Scenario], stored: Stored, batch: Batch) -> Iterator[Pair]:
    """One for each scenario that can be read. Rollouts are read only as they are needed."""
    if not isinstance(stored, Path):
        candidates = [_in_memory(number, r) for number, r in enumerate(stored)]
    elif stored.is_dir():
        candidates = _in_folder(stored, batch)
    elif stored.suffix.lower() == ".npz" or zipfile.is_zipfile(stored):
        if len(scenarios) == 1:
            return iter([Pair(scenarios[0], _read_file(stored))])
        candidates = [_in_file(stored)]
    else:
        return _from_submission(_with_ids(scenarios, batch), stored)
    return _matched(_with_ids(scenarios, batch), candidates, str(stored) if isinstance(stored, Path) else "the list")


def _with_ids(scenarios: Sequence[Scenario], batch: Batch) -> list[tuple[str, Scenario]]:
    return list(batch.each(scenarios, _with_id, Scenario.describe))


def _with_id(scenario: Scenario) -> tuple[str, Scenario]:
    return kept_scene(scenario.map).id, scenario


def _matched(scenes: Iterable[tuple[str, Scenario]], candidates: Iterable[_Candidate], where: str) -> Iterator[Pair]:
    by_name: dict[str, list[_Candidate]] = {}
    for candidate in candidates:
        for name in set(map(_plain, candidate.names)):
            by_name.setdefault(name, []).append(candidate)
    for scene_id, scenario in scenes:
        found = by_name.get(_plain(scene_id)) or by_name.get(_plain(scenario.title), [])
        # Scenarios on one scene share its id, and are told apart by the names that `rollout` gives its files.
        found = [each for each in found if _plain(Path(each.source).stem) == _plain(scenario.title)] or found
        if len(found) > 1:
            yield Pair(scenario, f"both {found[0].source} and {found[1].source} hold rollouts for scene {scene_id}")
        elif not found:
            yield Pair(scenario, f"{where} has no rollouts for scene {scene_id}")
        else:
            try:
                futures: Futures | str = found[0].read()
            except InputError as error:
                futures = str(error)
            yield Pair(scenario, futures)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).strip("-").lower()


def _from_submission(scenes: Iterable[tuple[str, Scenario]], path: Path) -> Iterator[Pair]:
    waiting: dict[str, list[Scenario]] = {}
    for scene_id, scenario in scenes:
        waiting.setdefault(scene_id, []).append(scenario)
    for scene_id, ids, poses in submission.read(path):
        for scenario in waiting.pop(scene_id, ()):
            yield Pair(scenario, Futures(str(path), list(map(str, ids.tolist())), poses))
    for scene_id, scenarios in waiting.items():
        yield from (Pair(scenario, f"{path}: has no rollouts for scene {scene_id}") for scenario in scenarios)


def _in_folder(folder: Path, batch: Batch) -> list[_Candidate]:
    paths = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() == ".npz" and path.name[0] != "."]
    if not paths:
        raise InputError(f"{folder}: holds no .npz files")
    return list(batch.each_here(paths, _in_file))


def _in_file(path: Path) -> _Candidate:
    scene_id = read_labels(path).get("scene_id")
    return _Candidate(
        str(path), (scene_id[0],) if scene_id else (path.stem, path.parent.name), partial(_read_file, path)
    )


def _read_file(path: Path) -> Futures:
    (ids, poses), labels = read_poses(path), read_labels(path)
    names = labels["source_id"] if len(labels.get("source_id", ())) == len(ids) else list(map(str, ids.tolist()))
    leaks = sees_future("".join(labels.get("goals", ())), labels.get("controller", ()))
    return Futures(str(path), names, poses, leaks, played_here="controller" in labels)


def _in_memory(number: int, r: Rollouts) -> _Candidate:
    def read() -> Futures:
        poses = np.concatenate([r.position, r.heading[..., None]], axis=-1)[:, :, 1:]
        return Futures(f"rollouts[{number}]", r.source_id, poses, sees_future(r.goals, r.controller), played_here=True)

    return _Candidate(f"rollouts[{number}]", (r.scene_id,), read)


def _in_log_order(scene: Scene, futures: Futures) -> np.ndarray:
    source, poses = futures.source, futures.poses
    if scene.log is None:
        raise InputError(f"scene {scene.id} has no log to compare with")
    place, wanted = {name: n for n, name in enumerate(futures.ids)}, [scene.log.source_id[k] for k in scene.log.present]
    if odd := sorted(place.keys() ^ set(wanted)):
        raise InputError(
            f"{source}: must hold exactly the agents of scene {scene.id} at its current step, but "
            f"{'has' if odd[0] in place else 'lacks'} {odd[0]}"
        )
    if len(place) != len(futures.ids) or not poses.size:
        raise InputError(f"{source}: holds an agent twice, or no rollouts")
    if is_official(scene.log) and poses.shape[2] != FUTURE:
        raise InputError(f"{source}: has {poses.shape[2]} steps, but the metric needs {FUTURE}")
    return poses[:, [place[name] for name in wanted]]

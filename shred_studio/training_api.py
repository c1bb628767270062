"""`shred.train`: the `train` command, for Python's values."""

import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from shred_learn.policy.consent import Network
from shred_learn.training.own_rewards import RewardTerm
from shred_learn.training.report import Line, Listener, TrainingResult, progress_text
from shred_learn.training.request import Request
from shred_learn.training.run import train_as_requested
from shred_sim.errors import InputError, describe
from shred_sim.files import write_whole
from shred_sim.outputs import side_file
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import scenarios_in
from shred_sim.scenario.writer import dump_scenario
from shred_studio.api import given_path, one_or_many, warn_of

PathName = str | os.PathLike[str]
Scenes = Iterable[Scenario | PathName] | Scenario | PathName | None
_MOST_THREADS = 1024
_KEYWORDS = {"resume": "resume=True", "overwrite": "overwrite=True", "set": "settings", "reward": "rewards"} | {
    option: option.replace("-", "_") for option in ("init", "minutes", "steps", "network", "held-out", "evaluate-every")
}


def train(
    scenes: Scenes = None,
    *,
    output: PathName,
    preset: str | None = None,
    steps: float | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    init: PathName | None = None,
    resume: bool = False,
    overwrite: bool = False,
    settings: Mapping[str, Any] | Sequence[str] | None = None,
    network: Network | str | None = None,
    rewards: Mapping[RewardTerm | str, float] | None = None,
    checkpoint_every: float | None = None,
    held_out: Scenes = None,
    evaluate_every: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    on_metrics: Callable[[Line], None] | None = None,
    quiet: bool = False,
) -> TrainingResult:
    """Train by self-play into the run folder `output`, on the built-in training maps if no scenes are given.

    The keywords are the command's options; see docs/own-training.md. `rewards` gives each of your terms its weight.
    `on_metrics` is called with each line of the metrics. The result can be given wherever a policy is.
    """
    folder = given_path(output).absolute()
    numbers = {
        "steps": steps,
        "minutes": minutes,
        "checkpoint_every": checkpoint_every,
        "evaluate_every": evaluate_every,
    }
    checked: dict[str, Any] = {name: _positive(value, name) for name, value in numbers.items()}
    request = Request(
        output=folder,
        preset=None if preset is None else str(preset),
        seed=None if seed is None else Value(seed, "seed", line=0).integer(),
        init=None if init is None else str(given_path(init)),
        resume=resume,
        overwrite=overwrite,
        settings=_assignments(settings),
        network=network,
        rewards=_terms_and_weights(rewards),
        device=Value(str(device), line=0).choice({name: name for name in ("auto", "cpu", "cuda")}, "device"),
        threads=_thread_count(threads),
        **checked,
    )
    listener = _listener(on_metrics, quiet)
    try:
        request = replace(request, sources=_sources(scenes, folder), held_out=_sources(held_out, folder))
        result = train_as_requested(request, listener)
    except (InputError, OSError) as error:
        raise InputError(_in_keywords(describe(error))) from error.__cause__
    if result.leads:
        listener.note(_in_keywords(result.summary()))
    return result


def _positive(value: object, name: str) -> float | None:
    number = None if value is None else Value(value, name, line=0).number()
    if number is not None and number <= 0:
        raise InputError(f"{name} must be above zero, not {number:g}")
    return number


def _thread_count(threads: object) -> int | None:
    count = None if threads is None else Value(threads, "threads", line=0).integer()
    if count is not None and not 1 <= count <= _MOST_THREADS:
        raise InputError(f"threads must lie between 1 and {_MOST_THREADS}")
    return count


def _assignments(settings: object) -> list[str]:
    """As `--set` takes them."""
    if isinstance(settings, Mapping):
        return [f"{key}={json.dumps(value, default=_plain)}" for key, value in settings.items()]
    return [] if settings is None else [str(each) for each in one_or_many(settings)]


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _terms_and_weights(rewards: object) -> list[tuple[object, float]]:
    if not isinstance(rewards, Mapping | None):
        raise InputError(f"rewards gives each term its weight, as in {{my_term: 0.5}}, not {rewards!r:.60}")
    return [(term, Value(weight, "a term's weight", line=0).number()) for term, weight in (rewards or {}).items()]


def _sources(scenes: Scenes, folder: Path) -> list[str]:
    """A run is resumed from files, so a scenario that is not simply a file's is written into the run folder."""
    if scenes is None:
        return []
    if not (listed := one_or_many(scenes)):
        raise InputError("the list of scenes is empty")
    held_by, sources = cache(_held_by), []
    for each in listed:
        if not isinstance(each, Scenario):
            given_path(each)
            sources.append(os.fspath(each))
        elif held_by(source := str(each.file or each.map.source)) == [each]:
            sources.append(source)
        else:
            sources.append(str(_snapshot(each, folder / "scenarios")))
    return sources


def _held_by(source: str) -> list[Scenario]:
    try:
        return scenarios_in([source])
    except (InputError, OSError):  # a scenario may outlive its file
        return []


def _snapshot(scenario: Scenario, folder: Path) -> Path:
    """Named by its content, so that the same scenario is the same file when the run is resumed."""
    content = dump_scenario(scenario, folder)
    path = side_file(folder / f"{zlib.crc32(content):08x}.yaml", content)
    write_whole(path, content)
    return path


def _listener(on_metrics: Callable[[Line], None] | None, quiet: bool) -> Listener:
    def note(text: str) -> None:
        if not quiet:
            print(text, file=sys.stderr)

    def line(figures: Line) -> None:
        note(progress_text(figures))
        if on_metrics:
            on_metrics(figures)

    return Listener(line, note, lambda text: warn_of([text], stacklevel=1))


def _in_keywords(message: str) -> str:
    """The messages name the command's options."""
    return re.sub(r"(?<!\S)--([a-z-]+)", lambda option: _KEYWORDS.get(option[1], option[0]), message)

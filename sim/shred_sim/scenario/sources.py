"""What a command's FILE arguments stand for."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.scenario.model import UNTITLED, Scenario
from shred_sim.scenario.reader import read_scenario
from shred_sim.scenario.scene_keys import absolute, with_scene_keys
from shred_sim.scene.formats import BUILTIN, SceneRef, check_exists, files_of, scenes_in

YAML_SUFFIXES = (".yaml", ".yml")
COPIES_SUFFIX = "_files"  # of the folder in which `convert` keeps a scenario's scene
_IN_FOLDERS = (*YAML_SUFFIXES, ".json", ".xml", ".osm", ".xodr", ".pkl", ".gpkg", ".shredmap")
_NOT_SCENES = ("dataset_summary.pkl", "dataset_mapping.pkl", "config.yaml")
_FORMAT_ENDING = re.compile(r"(\.net)?\.(json|xml|osm|xodr|pkl|gpkg|shredmap|parquet|tfrecord)$", re.IGNORECASE)
_COPIES_FOLDER = re.compile(rf".*{COPIES_SUFFIX}(-\d+)?")


def is_yaml(source: str | Path) -> bool:
    return str(source).lower().endswith(YAML_SUFFIXES)


def open_scenario(source: str | Path, scene: int | None = None) -> Scenario:
    """A scenario YAML, or a scene with nothing authored on it. `scene` picks one of a shard."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected a file or builtin:NAME, got {source!r:.60}")
    path = Path(source).expanduser()
    if path.is_dir():
        files = files_in(path)
        if len(files) > 1:
            raise InputError(f"{source}: the folder holds {len(files)} scene files; name one")
        return open_scenario(files[0], scene)
    if is_yaml(source):
        scenario = read_scenario(path)
    else:
        name = _FORMAT_ENDING.sub("", Path(str(source).removeprefix(BUILTIN)).name)
        scenario = Scenario(map=SceneRef(absolute(source)), name=name or UNTITLED)
    return replace(scenario, map=with_scene_keys(scenario.map, {"scene": scene}))


def as_scenario(given: Scenario | str | Path) -> Scenario:
    return given if isinstance(given, Scenario) else open_scenario(given)


def scenarios_in(sources: Sequence[str | Path], batch: Batch | None = None) -> list[Scenario]:
    """Every scenario and scene in some files and folders, each once. No scene is read yet.

    A name that leads nowhere is refused. A bad file is left to the batch, or refused if there is none.
    """
    for source in sources:
        check_exists(source)
    files = {os.path.realpath(file): file for source in sources for file in files_in(source)}.values()
    listed = batch.each(files, _scenarios_of) if batch else map(_scenarios_of, files)
    return [scenario for of_file in listed for scenario in of_file]


def _scenarios_of(file: str) -> list[Scenario]:
    first = open_scenario(file)
    return [first] if is_yaml(file) else [replace(first, map=ref) for ref in scenes_in(first.map.source)]


def files_in(source: str | Path) -> list[str]:
    """The source itself, or the scene and scenario files at any depth of a folder."""
    if not Path(source).is_dir():
        return [str(source)]
    paths = sorted(p for p in Path(source).rglob("*") if p.is_file() and not p.name.startswith("."))
    paths = [p for p in paths if p.name.lower().endswith(_IN_FOLDERS) or ".tfrecord" in p.name.lower()]
    paths = [p for p in paths if p.name not in _NOT_SCENES]  # an Argoverse 2 scene is found by its map
    copies = _copies(paths)
    if not paths:
        raise InputError(f"{source}: the folder holds no scene or scenario files")
    return [str(path) for path in paths if path not in copies]


def _copies(paths: list[Path]) -> set[Path]:
    """The files that `convert` copied for one of the scenarios among them. They are part of it, not further scenes."""
    suspects = [path for path in paths if _COPIES_FOLDER.fullmatch(path.parent.name)]
    used: set[Path] = set()
    for path in filter(is_yaml, paths) if suspects else ():
        with suppress(InputError):  # it is reported when its turn comes
            used |= {file.resolve() for file in files_of(read_scenario(path).map)}
    return {path for path in suspects if path.resolve() in used}

"""What a command's FILE arguments stand for."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.files import read_limited
from shred_sim.scenario.document import MAX_FILE_MB
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.reader import read_scenario
from shred_sim.scenario.scene_keys import absolute, with_scene_keys
from shred_sim.scene.formats import SceneRef, check_exists, scenes_in

YAML_SUFFIXES = (".yaml", ".yml")
COPIES_SUFFIX = "_files"  # of the folder in which `convert` keeps a scenario's scene
_XML_SUFFIXES = tuple(kind + packing for kind in (".xml", ".osm", ".xodr") for packing in ("", ".gz", ".bz2"))
_IN_FOLDERS = (*YAML_SUFFIXES, *_XML_SUFFIXES, ".json", ".pbf", ".pkl", ".gpkg", ".shredmap")
_NOT_SCENES = ("dataset_summary.pkl", "dataset_mapping.pkl")
_RUN_CONFIG, _RUN_FILES = "config.yaml", ("metrics.jsonl", "policy.safetensors")
_COPIES_FOLDER = re.compile(rf"(.*){COPIES_SUFFIX}(-\d+)?")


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
    scenario = read_scenario(path) if is_yaml(source) else Scenario(map=SceneRef(absolute(source)))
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
    listed = batch.each_here(files, _scenarios_of) if batch else map(_scenarios_of, files)
    return [scenario for of_file in listed for scenario in of_file]


def _scenarios_of(file: str) -> list[Scenario]:
    first = open_scenario(file)
    return [first] if is_yaml(file) else [replace(first, map=ref) for ref in scenes_in(first.map.source)]


def files_in(source: str | Path) -> list[str]:
    """The source itself, or the scene and scenario files at any depth of a folder."""
    if not Path(source).is_dir():
        return [str(source)]
    paths = sorted(p for p in Path(source).rglob("*") if not p.is_dir() and not p.name.startswith("."))
    paths = [p for p in paths if is_scene_name(p.name)]
    paths = [p for p in paths if not _is_copy(p) and not _is_run_config(p)]
    if not paths:
        raise InputError(f"{source}: the folder holds no scene or scenario files")
    return [str(path) for path in paths]


def is_scene_name(name: str) -> bool:
    """Whether a file so named is taken for a scenario or scene. An Argoverse 2 scene is found by its map."""
    return (name.lower().endswith(_IN_FOLDERS) or ".tfrecord" in name.lower()) and name not in _NOT_SCENES


def _is_copy(path: Path) -> bool:
    """Whether `convert` copied it for a scenario beside its folder. It is part of that, and no further scene."""
    match = _COPIES_FOLDER.fullmatch(path.parent.name)
    return match is not None and any(path.parent.with_name(match[1] + end).is_file() for end in YAML_SUFFIXES)


def _is_run_config(path: Path) -> bool:
    return path.name == _RUN_CONFIG and any(path.with_name(name).exists() for name in _RUN_FILES)


def files_mentioned(path: Path) -> list[Path]:
    """The files that a scenario which cannot be read seems to name."""
    if not is_yaml(path) or not os.path.isfile(path):
        return []
    with suppress(InputError, OSError):
        words = re.split(r"""[\[\],"'\r\n]|: |- """, read_limited(path, MAX_FILE_MB).decode(errors="replace"))
        return [path.parent / word.strip() for word in words if os.path.isfile(path.parent / word.strip())]
    return []

"""What a command's FILE arguments stand for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from shred_sim.errors import InputError
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.reader import read_scenario
from shred_sim.scene.formats import BUILTIN, SceneRef, scenes_in

YAML_SUFFIXES = (".yaml", ".yml")
_IN_FOLDERS = (*YAML_SUFFIXES, ".json", ".xml", ".osm", ".xodr", ".pkl", ".gpkg", ".shredmap")
_NOT_SCENES = ("dataset_summary.pkl", "dataset_mapping.pkl", "config.yaml")


def absolute(source: str | Path) -> str:
    return str(source) if str(source).lower().startswith(BUILTIN) else str(Path(source).expanduser().absolute())


def is_yaml(source: str | Path) -> bool:
    return str(source).lower().endswith(YAML_SUFFIXES)


def open_scenario(source: str | Path, scene: int | None = None) -> Scenario:
    """A scenario YAML, or a scene with nothing authored on it. `scene` picks one of a shard."""
    if is_yaml(source):
        scenario = read_scenario(Path(source))
        return scenario if scene is None else replace(scenario, map=replace(scenario.map, index=scene))
    if Path(source).is_dir():
        files = files_in(source)
        if len(files) > 1:
            raise InputError(f"{source}: the folder holds {len(files)} scene files; name one")
        return open_scenario(files[0], scene)
    name = Path(str(source).removeprefix(BUILTIN)).name.split(".")[0]
    return Scenario(map=SceneRef(absolute(source), scene or 0), name=name or "Untitled")


def scenarios_in(sources: Sequence[str | Path]) -> list[Scenario]:
    """Every scenario and scene in some files and folders. No scene is read yet."""
    found = []
    for source in (file for given in sources for file in files_in(given)):
        first = open_scenario(source)
        found += [first] if is_yaml(source) else [replace(first, map=ref) for ref in scenes_in(first.map.source)]
    return found


def files_in(source: str | Path) -> list[str]:
    """The source itself, or the scene and scenario files at any depth of a folder."""
    if not Path(source).is_dir():
        return [str(source)]
    paths = sorted(p for p in Path(source).rglob("*") if p.is_file() and not p.name.startswith("."))
    paths = [p for p in paths if p.name.lower().endswith(_IN_FOLDERS) or ".tfrecord" in p.name.lower()]
    files = [str(p) for p in paths if p.name not in _NOT_SCENES]  # an Argoverse 2 scene is found by its map
    if not files:
        raise InputError(f"{source}: the folder holds no scene or scenario files")
    return files

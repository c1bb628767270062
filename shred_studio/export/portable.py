"""A scenario with a copy of its scene beside it."""

import shutil
from dataclasses import replace
from pathlib import Path

from shred_sim.files import replacing
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.writer import save_scenario
from shred_sim.scene.formats import BUILTIN, SceneRef, argoverse, container, lanelet2, native, read_scene, tfrecord
from shred_sim.scene.formats.parsing import load_json
from shred_sim.scene.model import Scene


def save_portable(scenario: Scenario, path: Path, original: bytes = b"") -> list[Path]:
    """Returns what has to be moved."""
    ref, folder = scenario.map, path.absolute().with_name(f"{path.stem}_files")
    scene = read_scene(ref)
    tracks = tuple(str(_copy(Path(track), folder / f"tracks-{k}")) for k, track in enumerate(ref.tracks, 1))
    moved = ref if ref.source.lower().startswith(BUILTIN) else _copy_scene(ref, scene, folder)
    start = scenario.starts_from(scene.log is not None)
    save_scenario(
        replace(scenario, map=replace(moved, tracks=tracks, window_s=ref.window_s), start=start), path, original
    )
    return [path, *[folder] * folder.exists()]


def _copy(source: Path, folder: Path) -> Path:
    with replacing(folder / source.name) as draft:
        shutil.copyfile(source, draft)
    return folder / source.name


def _copy_scene(ref: SceneRef, scene: Scene, folder: Path) -> SceneRef:
    """Of a shard or a city, only the part that is used."""
    source = Path(ref.source)
    kind = container(source)
    if kind == "tfrecord":
        record = tfrecord.read_record(source, tfrecord.offsets(source)[ref.index])
        with replacing(folder / "scene.tfrecord") as draft:
            draft.write_bytes(tfrecord.frame(record))
        return SceneRef(str(folder / "scene.tfrecord"))
    if kind == "sqlite":
        native.write(folder / f"map{native.SUFFIX}", scene.id, scene.map)
        return SceneRef(str(folder / f"map{native.SUFFIX}"))
    files = [source, *(meta for meta in [source.with_name(lanelet2.META_FILE)] if kind == "osm" and meta.exists())]
    if kind == "parquet" or (kind == "json" and "lane_segments" in load_json(source)):
        files = [file for file in argoverse.files_of(source) if file]
    copies = [_copy(file, folder) for file in files]
    return SceneRef(str(copies[0]))

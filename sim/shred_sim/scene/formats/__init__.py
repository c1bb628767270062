"""Scene readers, one a format, chosen by a file's content."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from shred_sim import progress
from shred_sim.errors import InputError, unknown
from shred_sim.files import asset
from shred_sim.garbage import collected_later
from shred_sim.scene.formats import (
    argoverse,
    commonroad,
    gpudrive,
    lanelet2,
    native,
    netconvert,
    nuplan,
    opendrive,
    osm,
    scenarionet,
    sumo,
    tfrecord,
    waymo,
)
from shred_sim.scene.formats.osm.extract import is_pbf, xml_of_pbf
from shred_sim.scene.formats.osm.place import SIDES
from shred_sim.scene.formats.parsing import (
    ZIP_START,
    is_packed,
    load_json,
    parse_xml,
    read_unpacked,
    unpacked_head,
    xml_root,
)
from shred_sim.scene.formats.track_tables import is_track_table, read_log, track_files
from shred_sim.scene.ground import with_ground
from shred_sim.scene.ground.parking_lanes import with_parking_lanes_as_ground
from shred_sim.scene.model import Log, Scene
from shred_sim.scene.speed_limits import with_speed_limits

BUILTIN = "builtin:"
_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte order marks and white space
_OSM_KINDS = ("osm", "pbf")
_OUR_OWN = "gzip"
_WITH_SURVEYED_KERBS = ("tfrecord", "json", "parquet", "pickle")
_GEOJSON_TYPES = ("featurecollection", "feature", "geometrycollection")
_HAS_ITS_SIDE = "only a plain OpenStreetMap map takes a driving side; this one says which way each lane runs"
_UNKNOWN = (
    "not a Waymo, GPUDrive, Nocturne, Argoverse 2, ScenarioNet, CommonRoad, Lanelet2, OpenDRIVE, OpenStreetMap, "
    "SUMO or nuPlan scene"
)


@dataclass(frozen=True)
class SceneRef:
    """Where a scene is, a file or `builtin:NAME`, and which part of it is meant."""

    source: str
    index: int = 0  # in a file that holds several
    tracks: tuple[str, ...] = ()  # CSV files that give a map its log
    window_s: tuple[float, float] | None = None  # of those tracks, on their own clock
    crop: tuple[float, float, float, float] | None = None  # of a nuPlan map: two corners, in its metres
    driving_side: str | None = None  # of an OpenStreetMap map: "left" or "right", whatever its tags and country

    def __post_init__(self) -> None:
        if self.driving_side not in (None, *SIDES):
            raise InputError(unknown("driving side", self.driving_side, SIDES))
        if self.window_s is not None and not (self.tracks and self.window_s[0] < self.window_s[1]):
            raise InputError("a time window needs track files, and a start that is before its end")
        if self.crop is not None and not (self.crop[0] < self.crop[2] and self.crop[1] < self.crop[3]):
            raise InputError("a crop is its lower corner and then its upper: X0, Y0, X1, Y1")

    def __str__(self) -> str:
        return f"{self.source} (scene {self.index})" if self.index else self.source


def builtin_names() -> list[str]:
    return sorted(path.stem for path in asset("maps").glob(f"*{native.SUFFIX}"))


def training_maps() -> list[SceneRef]:
    paths = sorted(asset("maps", "training").glob(f"*{native.SUFFIX}"))
    return [SceneRef(f"{BUILTIN}training/{path.stem}") for path in paths]


def is_builtin(source: str | Path) -> bool:
    return str(source).lower().startswith(BUILTIN)


def path_of(source: str) -> Path:
    return _builtin_path(source[len(BUILTIN) :]) if is_builtin(source) else Path(source)


def check_exists(source: str | Path) -> None:
    with _naming(str(source)):
        path_of(str(source)).expanduser().stat()


def files_of(ref: SceneRef) -> list[Path]:
    """The user's files that reading a scene may open."""
    tracks, path = [file for track in ref.tracks for file in track_files(Path(track))], Path(ref.source)
    if is_builtin(ref.source):
        return tracks
    return [path, *tracks, path.parent / lanelet2.META_FILE, *argoverse.other_files(path)]


def scenes_in(source: str) -> list[SceneRef]:
    """Every scene of a file, without reading them. A shard's damaged end is one more, which cannot be read."""
    whole, damage = count_scenes(source)
    return [SceneRef(source, index) for index in range(whole + bool(damage))]


def count_scenes(source: str) -> tuple[int, str]:
    """How many whole scenes a file holds, and what is wrong after them, if anything."""
    with _naming(source):
        path = path_of(source)
        offsets, damage = tfrecord.index(path) if container(path) == "tfrecord" else ([0], "")
        return len(offsets), damage


def container(path: Path) -> str:
    """What a file's first bytes say that it is. For XML, packed or not, that is the name of its root."""
    if path.is_dir():
        return "parquet"
    with path.open("rb") as file:
        head = file.read(4096)
    if tfrecord.is_tfrecord(head):
        return "tfrecord"
    if is_pbf(head):
        return "pbf"
    if is_packed(path):
        head = unpacked_head(path)
        if head.lstrip(_BEFORE_TEXT).startswith(b"<"):
            return xml_root(path)
        if head.lstrip(_BEFORE_TEXT).startswith(b"{") or not is_track_table(head):
            return _OUR_OWN
    if head.startswith(ZIP_START) and path.suffix.lower() == ".npz":
        raise InputError("this is no scene; stored rollouts are opened by shred.load_rollouts")
    if head.startswith(ZIP_START):
        raise InputError("this is a zip archive; unpack it and open the map that it holds")
    text = head.lstrip(_BEFORE_TEXT)
    for start, kind in (
        (b"\x80", "pickle"),
        (b"PAR1", "parquet"),
        (b"SQLite format", "sqlite"),
        (b"{", "json"),
        (b"<", ""),
    ):
        if text.startswith(start):
            return kind or xml_root(path)
    if is_track_table(head):
        raise InputError("these are tracks; open their map and name this file with --tracks")
    raise InputError(_UNKNOWN if head else "the file is empty")


def read_scene(ref: SceneRef | str) -> Scene:
    ref = SceneRef(ref) if isinstance(ref, str) else ref
    with _naming(ref.source), collected_later():
        path = path_of(ref.source)
        kind = container(path)
        scene = _read(path, kind, ref)
        if ref.tracks:
            if scene.log:
                raise InputError("the scene has a log of its own, so it takes no track files")
            log, derived = read_log(list(map(Path, ref.tracks)), scene.map, ref.window_s)
            scene = replace(scene, log=log, derived=scene.derived + derived)
        return _completed(scene, kind, scene.log)


def _completed(as_read: Scene, kind: str, log: Log | None) -> Scene:
    """With the speed limits and ground that the source lacks, which the log's history helps to work out."""
    scene = replace(as_read, log=log)
    if log:  # it keeps a map of its own, to which nobody adds cached properties while another thread pickles it
        scene = replace(scene, with_history=partial(_completed, replace(as_read, map=copy(as_read.map)), kind))
    if kind == _OUR_OWN:
        return with_speed_limits(scene)
    scene = with_speed_limits(with_parking_lanes_as_ground(scene))
    return with_ground(scene, kerbs_surveyed=kind in _WITH_SURVEYED_KERBS)


def _read(path: Path, kind: str, ref: SceneRef) -> Scene:
    offsets, damage = tfrecord.index(path) if kind == "tfrecord" else ([0], "")
    if not 0 <= ref.index < len(offsets):
        raise InputError(damage or f"no scene {ref.index}; the file holds scenes 0 to {len(offsets) - 1}")
    progress.report(progress.Stage.READING, len(offsets) == 1 and path.stat().st_size > progress.LARGE_FILE_BYTES)
    if ref.crop and kind != "sqlite":
        raise InputError("only a nuPlan map takes a crop")
    if ref.driving_side and kind not in _OSM_KINDS:
        raise InputError(_HAS_ITS_SIDE)
    readers: dict[str, Callable[[Path], Scene]] = {
        "tfrecord": partial(waymo.read, offset=offsets[ref.index]),
        "json": _read_json,
        "parquet": argoverse.read,
        "pickle": scenarionet.read,
        "commonroad": commonroad.read,
        **dict.fromkeys(_OSM_KINDS, partial(_read_osm, driving_side=ref.driving_side)),
        "opendrive": opendrive.read,
        "net": sumo.read,
        "sqlite": partial(nuplan.read, crop=ref.crop),
        _OUR_OWN: native.read,
    }
    if kind not in readers:
        raise InputError(f"{_UNKNOWN}: its root is <{kind[:40]}>")
    return readers[kind](path)


def _read_json(path: Path) -> Scene:
    content = load_json(path)
    if "elements" in content or str(content.get("type")).lower() in _GEOJSON_TYPES:
        kind = "Overpass JSON" if "elements" in content else "GeoJSON"
        raise InputError(
            f"{kind} is not read; export the roads as OpenStreetMap XML (.osm), in Overpass with [out:xml]"
        )
    return argoverse.read(path) if "lane_segments" in content else gpudrive.read(path, content)


def _read_osm(path: Path, driving_side: str | None) -> Scene:
    content = _osm_xml(path)
    root = parse_xml(content)
    if not lanelet2.is_lanelet2(root):
        return osm.read(re.sub(r"(?i)\.osm$", "", path.stem), content, root, driving_side)
    if driving_side:
        raise InputError(_HAS_ITS_SIDE)
    return lanelet2.read(path, root)


def _osm_xml(path: Path) -> bytes:
    return xml_of_pbf(path) if container(path) == "pbf" else read_unpacked(path)


def to_opendrive(ref: SceneRef) -> bytes | None:
    """A scene's roads in the same frame, if its format can be converted."""
    with _naming(ref.source):
        path = path_of(ref.source)
        path = path.with_suffix(".net.xml.gz") if is_builtin(ref.source) else path
        kind = container(path) if path.exists() else ""
        if kind in _OSM_KINDS:
            content = _osm_xml(path)
            root = parse_xml(content)
            return None if lanelet2.is_lanelet2(root) else osm.to_opendrive(content, root, ref.driving_side)
        if kind == "net":
            return netconvert.network_to_opendrive(read_unpacked(path))
        return read_unpacked(path) if kind == "opendrive" else None


def _builtin_path(name: str) -> Path:
    name = name.strip().lower()
    names = builtin_names()
    in_folders = (f"{path.parent.name}/{path.stem}" for path in asset("maps").glob(f"*/*{native.SUFFIX}"))
    if name not in names and name not in in_folders:
        hint = "".join(f"did you mean {close}? " for close in get_close_matches(name, names, 1))
        raise InputError(f"no built-in map '{name}'; {hint}The built-in maps are {', '.join(names)}")
    return asset("maps", name + native.SUFFIX)


@contextmanager
def _naming(source: str) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {str(error).removeprefix(f'{source}: ')}") from None
    except OSError as error:
        raise InputError(f"{error.filename or source}: {error.strerror or error}") from None

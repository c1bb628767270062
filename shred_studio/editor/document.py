"""The open scenario: its history, its file, and a copy of unsaved work that outlives a crash."""

import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from shred_sim.errors import InputError
from shred_sim.files import home, replacing
from shred_sim.scenario.model import DEFAULT_TRAFFIC, Scenario, Start
from shred_sim.scenario.overlay import edited_scene
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.sources import is_yaml
from shred_sim.scenario.writer import dump_scenario, save_scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.formats.kept import stamped
from shred_sim.scene.model import LaneKind, Scene
from shred_studio.editor.history import History


class Document:
    def __init__(
        self, scenario: Scenario, scene: Scene, path: Path | None = None, original: bytes | None = None
    ) -> None:
        self.unedited_scene, self.path, self.original = scene, path, original
        self._edited = scenario, edited_scene(scene, scenario)
        self.scene_source = stamped(scenario.map)
        self.history = History(scenario)
        self.saved: Scenario | None = scenario

    @staticmethod
    def open(scenario: Scenario, source: str, as_copy: bool = False) -> "Document":
        """`scenario` is what `source` holds. A copy is not saved back to it."""
        scene = read_scene(scenario.map)
        if (
            not scenario.members
        ):  # spell out what is implied, so that the first stroke adds to it and does not replace it
            start = scenario.starts_from(scene.log is not None)
            scenario = replace(
                scenario,
                start=start,
                traffic=scenario.traffic or (_first_traffic(scene) if start == Start.SPAWN else None),
            )
        if not is_yaml(source):
            return Document(scenario, scene)
        return Document(scenario, scene, None if as_copy else Path(source).absolute(), Path(source).read_bytes())

    @property
    def scenario(self) -> Scenario:
        return self.history.present

    @property
    def scene(self) -> Scene:
        """With the scenario's edits."""
        if self._edited[0] is not self.scenario:
            self._edited = self.scenario, edited_scene(self.unedited_scene, self.scenario)
        return self._edited[1]

    @property
    def modified(self) -> bool:
        return self.scenario != self.saved

    @property
    def changed_on_disk(self) -> bool:
        return self.path is not None and self.path.is_file() and self.path.read_bytes() != self.original

    def save(self, path: Path) -> None:
        self.original = save_scenario(self.scenario, path, self.original or b"")
        self.path, self.saved = path.absolute(), self.scenario


def _first_traffic(scene: Scene) -> tuple[int, int, int]:
    """For a map that is opened by itself. Nobody walks or cycles where most lanes are a motorway's."""
    motorway = 2 * sum(lane.kind == LaneKind.FREEWAY for lane in scene.map.lanes) > len(scene.map.lanes)
    return (DEFAULT_TRAFFIC[0], 0, 0) if motorway else DEFAULT_TRAFFIC


class _Copy(msgspec.Struct):
    scenario: bytes
    folder: str
    path: str
    original: bytes | None


class Recovery:
    """Each window holds a lock on its own copy, so a copy whose lock is free was left by a crash."""

    def __init__(self) -> None:
        self._file = home() / "recovery" / f"{uuid.uuid4().hex}.json"
        self._lock = FileLock(self._file.with_suffix(".lock"))
        self._kept: Scenario | None = None

    def keep(self, document: Document) -> None:
        wanted = document.scenario if document.modified else None
        if wanted is self._kept:
            return
        self._kept = wanted
        if wanted is None:
            return self._file.unlink(missing_ok=True)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.is_locked:
            self._lock.acquire()
        copy = _Copy(dump_scenario(wanted, home()), str(home()), str(document.path or ""), document.original)
        with replacing(self._file) as draft:
            draft.write_bytes(msgspec.json.encode(copy))

    def close(self) -> None:
        self._lock.release()
        discard(self._file)


def abandoned() -> list[Path]:
    found = []
    for file in sorted((home() / "recovery").glob("[!.]*.json"), key=lambda file: -file.stat().st_mtime):
        with suppress(Timeout), FileLock(file.with_suffix(".lock"), timeout=0):
            found.append(file)
    return found


def recover(file: Path) -> Document:
    try:
        copy = msgspec.json.decode(file.read_bytes(), type=_Copy)
    except msgspec.MsgspecError as error:
        raise InputError(f"{file}: the recovery copy is damaged ({error})") from None
    scenario = parse_scenario(copy.scenario, Path(copy.folder))
    document = Document(scenario, read_scene(scenario.map), Path(copy.path) if copy.path else None, copy.original)
    document.saved = None
    return document


def discard(file: Path) -> None:
    for path in (file, file.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()

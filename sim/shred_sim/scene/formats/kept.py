"""The last few scenes, kept for as long as their files stay as they are."""

from functools import lru_cache

from shred_sim.scene.formats import SceneRef, files_of, read_scene
from shred_sim.scene.model import Scene

_SCENES_KEPT = 4

Stamped = tuple[SceneRef, object]  # with the state of its files
_handed_over: dict[Stamped, Scene] = {}


def kept_scene(ref: SceneRef) -> Scene:
    """Callers share it, so none may change it."""
    return _read(stamped(ref))


def stamped(ref: SceneRef) -> Stamped:
    stats = [path.stat() for path in files_of(ref) if path.is_file()]
    return ref, tuple((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats)


def hand_over(source: Stamped, scene: Scene) -> None:
    """Another process has read it, so this one need not, unless its files have changed since."""
    _handed_over.clear()
    _handed_over[source] = scene


@lru_cache(maxsize=_SCENES_KEPT)
def _read(source: Stamped) -> Scene:
    return _handed_over.pop(source, None) or read_scene(source[0])

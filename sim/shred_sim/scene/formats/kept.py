"""The last few scenes, kept for as long as their files stay as they are."""

from functools import lru_cache

from shred_sim.scene.formats import SceneRef, files_of, read_scene
from shred_sim.scene.model import Scene

_SCENES_KEPT = 4


def kept_scene(ref: SceneRef) -> Scene:
    """Callers share it, so none may change it."""
    stats = [path.stat() for path in files_of(ref) if path.is_file()]
    return _read(ref, tuple((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats))


@lru_cache(maxsize=_SCENES_KEPT)
def _read(ref: SceneRef, stamps: object) -> Scene:
    return read_scene(ref)

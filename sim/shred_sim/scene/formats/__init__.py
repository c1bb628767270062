"""Scene readers, one a format, chosen by a file's content."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from shred_sim.errors import InputError
from shred_sim.files import asset
from shred_sim.scene.formats import gpudrive, native, sumo, tfrecord, waymo
from shred_sim.scene.model import Scene

BUILTIN = "builtin:"
_KNOWN = "a Waymo Scenario TFRecord, GPUDrive or Nocturne JSON, a SUMO network or a Shred Studio map"


@dataclass(frozen=True)
class SceneRef:
    """Where a scene is: a file or `builtin:NAME`, and its place in a file that holds several."""

    source: str
    index: int = 0

    def __str__(self) -> str:
        return f"{self.source} (scene {self.index})" if self.index else self.source


def builtin_names() -> list[str]:
    return sorted(path.stem for path in asset("maps").glob(f"*{native.SUFFIX}"))


def training_maps() -> list[SceneRef]:
    paths = sorted(asset("maps", "training").glob(f"*{native.SUFFIX}"))
    return [SceneRef(f"{BUILTIN}training/{path.stem}") for path in paths]


def scenes_in(source: str) -> list[SceneRef]:
    """Every scene of a file, without reading them."""
    return [SceneRef(source, index) for index in range(len(_loaders(source)))]


def read_scene(ref: SceneRef | str) -> Scene:
    ref = SceneRef(ref) if isinstance(ref, str) else ref
    loaders = _loaders(ref.source)
    if not 0 <= ref.index < len(loaders):
        raise InputError(f"{ref.source}: no scene {ref.index}; the file holds scenes 0 to {len(loaders) - 1}")
    with _naming(ref.source):
        return loaders[ref.index]()


def _loaders(source: str) -> list[Callable[[], Scene]]:
    path = _builtin_path(source[len(BUILTIN) :]) if source.lower().startswith(BUILTIN) else Path(source)
    with _naming(source):
        with path.open("rb") as file:
            head = file.read(4096)
        if tfrecord.is_tfrecord(head):
            return [partial(waymo.read, path, offset) for offset in tfrecord.offsets(path)]
        first = head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
        readers = {b"\x1f": native.read, b"{": gpudrive.read, b"<": sumo.read}
        if first not in readers:
            raise InputError(f"not {_KNOWN}" if head else "the file is empty")
        return [partial(readers[first], path)]


def _builtin_path(name: str) -> Path:
    name = name.strip().lower()
    names = builtin_names()
    if name not in names and SceneRef(BUILTIN + name) not in training_maps():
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
        raise InputError(f"{source}: {error.strerror or error}") from None

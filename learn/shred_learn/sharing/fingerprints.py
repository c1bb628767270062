"""What a result depends on, as a hash that is the same in the next run exactly if nothing of that has changed."""

import hashlib
import pickle
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

import shred_learn
import shred_sim
from shred_learn.sharing.user_sources import sources_of
from shred_sim.batch import Lasting
from shred_sim.scene.formats import SceneRef, path_of
from shred_sim.scene.formats.kept import stamped

_LIBRARIES = ("msgspec", "numpy", "scipy", "shapely", "taichi", "torch")
_KNOWN_CODE = {"shred_sim", "shred_learn", "shred_studio", *_LIBRARIES, *sys.stdlib_module_names}
_PLAIN = {str, int, float, bool, bytes, tuple, list, dict, type(None)}


@cache
def product_version() -> bytes:
    """Of the source itself, which changes more often than its number."""
    digest = hashlib.sha256(repr([sys.version, *map(version, _LIBRARIES)]).encode())
    for package in (shred_sim, shred_learn):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


class Fingerprints:
    """A value is hashed by its pickle, with stand-ins for whatever that spells by chance or leaves out."""

    def __init__(self) -> None:
        self.met_users_code = False  # which can read anything, so that equal fingerprints prove nothing
        self._lasting: dict[Lasting, bytes] = {}
        self._sources: dict[str, bytes] = {}

    def of(self, value: object) -> bytes:
        digest = hashlib.sha256()
        pickler = _Pickler(SimpleNamespace(write=digest.update), self)
        pickler.fast = True  # no memo: it tells which equal parts happen to be one object
        pickler.dump(value)
        return digest.digest()

    def stand_in(self, value: Any) -> bytes | None:
        if type(value) in _PLAIN:
            return None
        if isinstance(value, Lasting):
            if value not in self._lasting:
                self._lasting[value] = self.of((type(value), vars(value)))
            return self._lasting[value]
        parts = self._parts(value)
        return None if parts is None else self.of((type(value).__name__, parts))

    def _parts(self, value: Any) -> object:
        match value:
            case set() | frozenset():
                return sorted(map(self.of, value))
            case SceneRef():
                file = path_of(value.source).stat() if path_of(value.source).exists() else None
                return repr(value), stamped(value)[1], file and (file.st_size, file.st_mtime_ns)
            case torch.Tensor():
                raw = value.detach().cpu().contiguous().reshape(-1).view(torch.uint8)
                return str(value.dtype), list(value.shape), raw.numpy().tobytes()
            case np.ndarray() if not value.dtype.hasobject:
                return str(value.dtype), value.shape, value.tobytes()
            case CodeType():
                return value.co_code, value.co_consts, value.co_names
            case ModuleType():
                return value.__name__, self._source(value.__name__)
            case FunctionType() if self._is_users(value) or "<" in value.__qualname__:
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                return self._named(value), value.__code__, value.__defaults__, value.__kwdefaults__, cells
            case MethodType():
                return value.__func__, value.__self__
            case _ if callable(value) and hasattr(value, "__qualname__") and self._is_users(value):
                return self._named(value)  # a class, or a function that is compiled or wrapped
        return None

    def _is_users(self, code: Any) -> bool:
        return str(getattr(code, "__module__", None) or "builtins").partition(".")[0] not in _KNOWN_CODE

    def _named(self, code: Any) -> tuple[str, str, bytes]:
        return code.__module__, code.__qualname__, self._source(str(code.__module__))

    def _source(self, module: str) -> bytes:
        if module.partition(".")[0] in _KNOWN_CODE:
            return b""
        self.met_users_code = True
        if module not in self._sources:
            self._sources[module] = self.of(sources_of(module, _KNOWN_CODE))
        return self._sources[module]


class _Pickler(pickle.Pickler):
    def __init__(self, file: Any, fingerprints: Fingerprints) -> None:
        super().__init__(file)
        self._fingerprints = fingerprints

    def persistent_id(self, value: Any) -> bytes | None:
        return self._fingerprints.stand_in(value)

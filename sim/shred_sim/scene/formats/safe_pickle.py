"""Reads a pickle of plain data and arrays. It resolves no real class or function, so the file cannot run code."""

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np

from shred_sim.errors import InputError


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[bfiuU]\d{1,3}", code):
            raise InputError(f"the pickle holds an array of type {code[:20]}, which is not plain numbers or text")
        self.code, self.order = code, "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = ">" if state[1] == ">" else "="

    def values(self, content: bytes) -> np.ndarray:
        return np.frombuffer(content, np.dtype(self.order + self.code))


class Array:
    """Stands in for an ndarray; `np.asarray` gives the real one."""

    def __init__(self, *_: object) -> None:
        self.values = np.zeros(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        *_, shape, dtype, fortran, content = state
        self.values = dtype.values(content).reshape(shape, order="F" if fortran else "C")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.values, dtype)


def _from_buffer(content: bytes, dtype: _Dtype, shape: tuple[int, ...], order: str) -> Array:
    array = Array()
    array.__setstate__((shape, dtype, order == "F", content))
    return array


def _stand_ins() -> dict[tuple[str, str], Any]:
    """Made afresh for each file, since a pickle can set attributes on whatever it is handed."""
    return {
        ("numpy", "dtype"): lambda *arguments: _Dtype(*arguments),
        ("numpy", "ndarray"): lambda *_: Array(),
        ("numpy.core.multiarray", "_reconstruct"): lambda *_: Array(),
        ("numpy.core.multiarray", "scalar"): lambda dtype, content: dtype.values(content)[0].item(),
        ("numpy.core.numeric", "_frombuffer"): lambda *arguments: _from_buffer(*arguments),
        ("collections", "defaultdict"): lambda *_: {},
        ("collections", "OrderedDict"): lambda *_: {},
        ("_codecs", "encode"): lambda text, _: text.encode("latin-1"),
        ("builtins", "int"): lambda *_: 0,  # only ever a defaultdict's factory
        ("builtins", "set"): lambda items=(): list(items),
    }


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in = _stand_ins().get(
            (module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins"), name)
        )
        if stand_in is None:
            raise InputError(f"the pickle asks for {module[:60]}.{name[:60]}, which is not plain data; it was not run")
        return stand_in


def loads(content: bytes) -> Any:
    try:
        for opcode, argument, _ in pickletools.genops(content):  # the unpickler would allocate whatever these claim
            if (opcode.name.endswith("PUT") or opcode.name == "FRAME") and argument > len(content):  # type: ignore[operator]
                raise ValueError("a length is out of range")
        return _Unpickler(io.BytesIO(content)).load()
    except (pickle.UnpicklingError, EOFError, ValueError) as error:
        raise InputError(f"the pickle is damaged or truncated: {str(error)[:120]}") from None

"""The constants and functions that a kernel is traced from, as they are in memory. They may have been changed at run
time, or loaded from files that were edited since.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from itertools import chain
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PACKAGE = "shred_sim."
_LIBRARIES = {*sys.stdlib_module_names, "msgspec", "numpy", "scipy", "shapely", "taichi", "torch"}
_PLAIN, _NAMED = (str, int, float, bytes, Enum, type(None)), (ModuleType, FunctionType, type)


class ForeignCodeError(Exception):
    """A function from outside the package is among them, and nobody knows what that depends on."""


def described(*modules: str) -> str:
    """Of these modules and all of the package's that they draw on, whichever others are loaded."""
    words: list[object] = []
    waiting: list[Any] = [sys.modules[name] for name in modules]
    seen: dict[int, Any] = {}  # which keeps them, so that no id is used again
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN):
            words.append(value)
        elif isinstance(value, _NAMED) and id(value) in seen:
            words.append(value.__name__)
        else:
            seen[id(value)] = value
            words.append((value if isinstance(value, _NAMED) else type(value)).__name__)
            waiting += _parts(value)
    return repr(words)


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, CodeType):
        return value.co_firstlineno, value.co_code, " ".join(value.co_names), *value.co_consts
    if isinstance(value, ModuleType):
        return _constants_and_code(value) if value.__name__.startswith(_PACKAGE) else ()
    if isinstance(value, type):
        return [sys.modules.get(value.__module__)]
    if callable(value) and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if isinstance(value, FunctionType):
        if value.__module__.startswith(_PACKAGE):
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__, value.__defaults__, closure, sys.modules[value.__module__]
        if value.__module__.partition(".")[0] not in _LIBRARIES:
            raise ForeignCodeError(value.__module__)
    if isinstance(value, Mapping):
        return chain(*value.items())
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return [getattr(value, name) for name in getattr(value, "__match_args__", ())]  # of dataclasses and structs


def _constants_and_code(module: ModuleType) -> Iterator[Any]:
    is_package = hasattr(module, "__path__")  # whose modules come and go
    for name, value in vars(module).items():
        if name.isupper() or callable(value) or (isinstance(value, ModuleType) and not is_package):
            yield from (name, value)

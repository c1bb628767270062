"""Packages that only some formats need."""

from importlib import import_module
from typing import Any

from shred_sim.errors import InputError

EXTRAS = {"sumo": ("sumo", "eclipse-sumo"), "pyarrow": ("argoverse", "pyarrow"), "pyproj": ("geo", "pyproj")}
EXTRAS |= {name: ("sumo", name) for name in ("osmium", "tzdata", "tzfpy")}


def require(module: str) -> Any:
    extra, package = EXTRAS[module.partition(".")[0]]
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise InputError(f"this needs the '{extra}' extra; install it with: pip install {package}") from None

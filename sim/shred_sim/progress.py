"""How far slow work, such as a large map's set-up, has got. Whoever faces the user listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shred_sim.scene.model import RoadMap

Listener = Callable[[str, float], object]  # what is being done, and the share that is done already
LARGE_FILE_BYTES = 5 * 2**20
LARGE_MAP_LANES = 5000
LARGE_EXTRACT_NODES = 1500  # on its roads. A small OpenStreetMap file can make a large map

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Stage(Enum):
    READING = "Reading the map", 0.0
    STREETS = "Laying out its streets", 0.02
    OUTLINE = "Outlining its roads", 0.15
    DRAWING = "Drawing it", 0.3
    HANDING_OVER = "Handing it to the simulator", 0.35
    LANES = "Laying out its lanes", 0.38
    CHECKING = "Checking the map", 0.5
    SIGNALS = "Setting its signals", 0.53
    FOOTWAYS = "Laying out its footways", 0.54
    INDEX = "Indexing it", 0.63
    RIGHT_OF_WAY = "Working out its right of way", 0.69
    SURFACE = "Measuring its surface", 0.8
    KERNELS = "Loading the simulator", 0.92


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def is_large(road: "RoadMap") -> bool:
    return len(road.lanes) > LARGE_MAP_LANES


def report(stage: Stage, large: bool) -> None:
    """Small maps are set up before anybody could read of it."""
    if large:
        tell(*stage.value)


def tell(doing: str, share: float) -> None:
    if listener := _listener.get():
        listener(doing, share)

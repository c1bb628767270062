"""The key `map_edits`: closures, crosswalks, speed zones and stop signs. `overlay` gives them their effect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from shred_sim.errors import InputError
from shred_sim.scenario import forms
from shred_sim.scenario.areas import simple_polygon
from shred_sim.scenario.document import Value
from shred_sim.scenario.forms import POINT, Point
from shred_sim.scenario.keys import Form, key, list_schema, records_of, settle

MAX_MAP_EDITS = 256
SPEED_LIMITS_MPS = (0.5, 60.0)
CROSSWALK_LENGTHS_M = (2.0, 100.0)


class EditKind(StrEnum):
    CLOSURE = "closure"
    CROSSWALK = "crosswalk"
    SPEED_ZONE = "speed zone"
    STOP_SIGN = "stop sign"


_PLACES = {  # the field that says where each kind is
    EditKind.CLOSURE: "close",
    EditKind.CROSSWALK: "crosswalk",
    EditKind.SPEED_ZONE: "polygon",
    EditKind.STOP_SIGN: "stop_sign",
}


def _read_corners(value: Value) -> tuple[Point, ...]:
    corners = tuple(map(POINT.read, value.items()))
    with value.blamed():
        simple_polygon((corners,))
    return corners


def _write_points(points: Sequence[Point]) -> list[Any]:
    return [POINT.write(point) for point in points]


_CORNERS = Form(_read_corners, _write_points, list_schema(POINT.schema, 3))
_ENDS = Form(lambda value: value.pair(POINT.read, "[[x, y], [x, y]]"), _write_points, list_schema(POINT.schema, 2, 2))


@dataclass(frozen=True, kw_only=True)
class MapEdit:
    close: tuple[Point, ...] | None = key(_CORNERS, None, "Closes the lanes whose centre lines this polygon covers.")
    crosswalk: tuple[Point, Point] | None = key(_ENDS, None, "Adds a crosswalk from one kerb to the other.")
    speed_limit_mps: float | None = key(forms.NUMBER, None, "The limit of the lanes inside 'polygon'.")
    polygon: tuple[Point, ...] | None = key(_CORNERS, None)
    stop_sign: Point | None = key(POINT, None, "Adds a stop sign for the nearest lane and those beside it.")
    elevation_m: float | None = key(
        forms.NUMBER, None, "Where roads lie above one another, the height of the one meant."
    )
    line: int = field(default=0, compare=False)  # of the file that it was read from

    def __post_init__(self) -> None:
        settle(self)
        if (self.speed_limit_mps is None) != (self.polygon is None):
            raise InputError("a speed zone needs both 'speed_limit_mps' and 'polygon'")
        if sum(getattr(self, name) is not None for name in _PLACES.values()) != 1:
            raise InputError("a map edit has exactly one of 'close', 'crosswalk', 'speed_limit_mps' and 'stop_sign'")
        if self.speed_limit_mps is not None and not SPEED_LIMITS_MPS[0] <= self.speed_limit_mps <= SPEED_LIMITS_MPS[1]:
            raise InputError("speed_limit_mps must lie between {:g} and {:g}".format(*SPEED_LIMITS_MPS))
        if self.crosswalk and not CROSSWALK_LENGTHS_M[0] <= math.dist(*self.crosswalk) <= CROSSWALK_LENGTHS_M[1]:
            raise InputError("a crosswalk's ends must be between {:g} and {:g} m apart".format(*CROSSWALK_LENGTHS_M))

    @property
    def kind(self) -> EditKind:
        return next(kind for kind, name in _PLACES.items() if getattr(self, name) is not None)

    @property
    def points(self) -> tuple[Point, ...]:
        """Its corners, its ends or its place."""
        return (self.stop_sign,) if self.stop_sign else self.close or self.crosswalk or self.polygon or ()

    def with_points(self, points: Sequence[Point]) -> "MapEdit":
        place: dict[str, Any] = {_PLACES[self.kind]: points[0] if self.stop_sign else tuple(points)}
        return replace(self, **place)

    @property
    def label(self) -> str:
        """As warnings and the window name it."""
        return place_label(self.kind, self.points[0])


def place_label(what: str, point: Point) -> str:
    return f"{what} at ({round(point[0], 1) + 0.0:.12g}, {round(point[1], 1) + 0.0:.12g})"


MAP_EDITS = records_of(MapEdit, MAX_MAP_EDITS)

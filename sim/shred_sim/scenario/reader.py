"""Reads scenario YAML. docs/scenarios.md describes the format."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import shapely
from shapely import MultiPolygon, Polygon

from shred_sim.errors import InputError
from shred_sim.files import read_limited
from shred_sim.scenario.document import MAX_FILE_MB, Value, load, word
from shred_sim.scenario.model import Agent, Controller, Goal, GoalKind, Goals, Point, Region, Scenario, Start
from shred_sim.scenario.parameters import PARAMETERS, Range
from shred_sim.scene.formats import BUILTIN, SceneRef
from shred_sim.scene.geometry import polygons_of
from shred_sim.scene.model import ROAD_USERS, AgentType

VERSION = 1
TYPES = {kind.label: kind for kind in AgentType} | {"obstacle": AgentType.OTHER}
SCENARIO_KEYS = (
    "version",
    "name",
    "map",
    "scene",
    "tracks",
    "window_s",
    "crop",
    "start",
    "goals",
    "seed",
    "signal_time_s",
    "traffic",
    "regions",
    "agents",
    "ranges",
)
_MEMBER_KEYS = ("name", "type", "controller", "goal", "ranges")
REGION_KEYS = (*_MEMBER_KEYS, "count", "polygon", "holes", "polygons")
AGENT_KEYS = (*_MEMBER_KEYS, "position", "heading_deg", "speed_mps", "track", "removed")
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Fields = dict[str, Value]


def read_scenario(path: Path) -> Scenario:
    try:
        return parse_scenario(read_limited(path, MAX_FILE_MB), path.absolute().parent)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def parse_scenario(content: bytes, folder: Path) -> Scenario:
    """Paths in the document are relative to `folder`."""
    return from_document(load(content), folder)


def from_document(document: Any, folder: Path) -> Scenario:
    root = Value(document)
    if document is None:
        raise InputError("the file is empty")
    _check_version(root)
    fields = root.fields(SCENARIO_KEYS)
    if "map" not in fields:
        raise root.error("a scenario needs a 'map': a scene file or builtin:NAME")
    readers: dict[str, Callable[[Value], Any]] = {
        "name": Value.text,
        "start": lambda v: v.choice({s.value: s for s in Start}, "start"),
        "goals": lambda v: v.choice({g.value: g for g in Goals}, "goals"),
        "seed": Value.integer,
        "signal_time_s": Value.number,
        "traffic": _traffic,
        "regions": lambda v: tuple(read_region(item, k) for k, item in enumerate(v.items(), 1)),
        "agents": lambda v: tuple(read_agent(item, k) for k, item in enumerate(v.items(), 1)),
        "ranges": lambda v: {TYPES[name]: _ranges(item) for name, item in v.fields(TYPES, "type").items()},
    }
    return Scenario(map=_scene_ref(fields, folder), **_read(fields, readers))


def _scene_ref(fields: Fields, folder: Path) -> SceneRef:
    def path(value: Value) -> str:
        text = value.text().strip()
        if "\0" in text:
            raise value.error("not a path")
        relative = os.path.expanduser(text.replace("\\", "/"))
        return text if text.lower().startswith(BUILTIN) else os.path.normpath(folder.resolve() / relative)

    readers: dict[str, Callable[[Value], Any]] = {
        "tracks": lambda v: tuple(map(path, v.items() if isinstance(v.raw, list) else [v])),
        "window_s": lambda v: v.pair(Value.number, "[start, end]"),
        "crop": lambda v: sum(v.pair(_point, "[[x0, y0], [x1, y1]]"), ()),
    }
    with fields["map"].blamed():
        return SceneRef(
            path(fields["map"]), fields["scene"].integer() if "scene" in fields else 0, **_read(fields, readers)
        )


def _check_version(root: Value) -> None:
    """Before anything else, since a newer file may have keys that this version does not know."""
    given = [raw for key, raw in root.raw.items() if word(key) == "version"] if isinstance(root.raw, dict) else []
    version = Value(given[0], "version").integer() if given else VERSION
    if version > VERSION:
        raise InputError(f"scenario version {version} is newer than this Shred Studio reads ({VERSION}); upgrade it")
    if version < 1:
        raise InputError(f"there is no scenario version {version}")


def _read(fields: Fields, readers: dict[str, Callable[[Value], Any]]) -> dict[str, Any]:
    return {name: read(fields[name]) for name, read in readers.items() if name in fields}


def _traffic(value: Value) -> tuple[int, ...]:
    counts = value.fields(tuple(kind.label for kind in ROAD_USERS), "type")
    return tuple(counts[kind.label].integer() if kind.label in counts else 0 for kind in ROAD_USERS)


def _point(value: Value) -> Point:
    return value.pair(Value.number, "[x, y]")


def _ranges(value: Value) -> dict[str, Range]:
    ranges = {}
    for name, item in value.fields(PARAMETERS, "range").items():
        with item.blamed():
            ranges[name] = PARAMETERS[name].check(Range(*item.pair(Value.number, "[low, high] or one number", True)))
    return ranges


def _goal(value: Value) -> Goal:
    if not isinstance(value.raw, dict):
        if isinstance(value.raw, list):
            return Goal.at(*_point(value))
        return Goal(value.choice({"map": GoalKind.MAP, "none": GoalKind.NONE}, "goal"))
    fields = value.fields(("point", "waypoints", "region", "then"))
    stop = fields.pop("then").choice({"map": False, "stop": True}, "'then'") if "then" in fields else False
    if len(fields) != 1:
        raise value.error("a goal has exactly one of 'point', 'waypoints' and 'region'")
    with value.blamed():
        if "point" in fields:
            return Goal.at(*_point(fields["point"]), stop=stop)
        if "region" in fields:
            return Goal(GoalKind.REGION, region=fields["region"].text(), stop=stop)
        return Goal(GoalKind.WAYPOINTS, tuple(map(_point, fields["waypoints"].items())), stop=stop)


_MEMBER: dict[str, Callable[[Value], Any]] = {
    "name": Value.text,
    "type": lambda v: v.choice(TYPES, "type"),
    "controller": lambda v: v.choice({c.value: c for c in Controller}, "controller"),
    "goal": _goal,
    "ranges": _ranges,
}


def read_agent(value: Value, number: int) -> Agent:
    own: dict[str, Callable[[Value], Any]] = {
        "position": _point,
        "heading_deg": Value.number,
        "speed_mps": Value.number,
        "track": Value.text,
        "removed": lambda v: v.choice(_SWITCH, "value"),
    }
    with value.blamed():
        given = _read(value.fields(AGENT_KEYS), _MEMBER | own)
        given.setdefault("name", f"track {given['track']}" if "track" in given else f"agent {number}")
        return Agent(**given)


def read_region(value: Value, number: int) -> Region:
    fields = value.fields(REGION_KEYS)
    if ("polygon" in fields) == ("polygons" in fields) or {"holes", "polygons"} <= fields.keys():
        raise value.error("a region needs either 'polygon' (with any 'holes') or 'polygons'")
    parts = (
        [item.fields(("polygon", "holes")) for item in fields["polygons"].items()] if "polygons" in fields else [fields]
    )
    if any("polygon" not in part for part in parts):
        raise fields["polygons"].error("each entry needs a 'polygon'")
    area = MultiPolygon([_polygon(part) for part in parts])
    if not area.is_valid:  # its parts overlap
        area = MultiPolygon(polygons_of(shapely.union_all(area.geoms)))
    count = {"count": lambda v: v.pair(Value.integer, "[least, most] or one number", True)}
    with value.blamed():
        return Region(**{"name": f"region {number}", "area": area} | _read(fields, _MEMBER | count))


def _polygon(fields: Fields) -> Polygon:
    outlines = [fields["polygon"], *(fields["holes"].items() if "holes" in fields else [])]
    rings = [[_point(corner) for corner in outline.items()] for outline in outlines]
    for outline, ring in zip(outlines, rings, strict=True):
        if len(set(ring)) < 3:
            raise outline.error("a polygon needs at least three different corners")
    polygon = Polygon(rings[0], rings[1:])
    if not polygon.is_valid:
        reason = (
            shapely.is_valid_reason(polygon).replace("Self-intersection", "it crosses itself").replace("[", " at [")
        )
        raise outlines[0].error(f"not a simple polygon: {reason}")
    return polygon

"""The keys that say which scene a scenario plays on, and how it is read."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from shred_sim.scenario.document import Value
from shred_sim.scenario.forms import POINT, TEXT, WHOLE_NUMBER, constant
from shred_sim.scenario.keys import Entries, Form, Spread, Tree, about, list_schema
from shred_sim.scene.formats import BUILTIN, SceneRef, builtin_names, is_builtin
from shred_sim.scene.formats.osm.place import SIDES


def absolute(source: str | Path) -> str:
    return str(source) if is_builtin(source) else str(Path(source).expanduser().absolute())


def _read_path(value: Value) -> str:
    text = value.text()
    if "\0" in text or not isinstance(value.raw, str | os.PathLike | int):
        raise value.error("not a path")
    if value.folder is None or is_builtin(text.strip()):
        return absolute(text if value.folder is None else text.strip())
    return os.path.normpath(value.folder.resolve() / os.path.expanduser(text.strip().replace("\\", "/")))


def _read_crop(value: Value) -> tuple[float, ...]:
    if value.is_list and len(value.items()) == 4:
        return tuple(item.number() for item in value.items())
    return sum(value.pair(POINT.read, "[[x0, y0], [x1, y1]]"), ())


_PATH = Form(
    _read_path,
    lambda source: source if is_builtin(source) else Path(source),  # the writer makes a Path relative
    TEXT.schema | {"examples": [BUILTIN + name for name in builtin_names()]},
)
_PATHS = Form(
    lambda value: tuple(map(_read_path, value.items() if value.is_list else [value])),
    lambda sources: [Path(source) for source in sources],
    {"anyOf": [TEXT.schema, list_schema(TEXT.schema)]},
)
_WINDOW = replace(POINT, read=lambda value: value.pair(Value.number, "[start, end]"))
_CROP = Form(_read_crop, lambda crop: [POINT.write(crop[:2]), POINT.write(crop[2:])], list_schema(POINT.schema, 2, 2))
_SIDE = Form(lambda value: value.choice({name: name for name in SIDES}, "driving side"), str, {"enum": list(SIDES)})

# Each key's field of a SceneRef, form and description.
_KEYS = {
    "map": ("source", _PATH, "A scene file, relative to this one."),
    "scene": ("index", WHOLE_NUMBER, "Which scene of a shard."),
    "tracks": ("tracks", _PATHS, "CSV files that give the map its log."),
    "window_s": ("window_s", _WINDOW, "The seconds of those tracks to use."),
    "crop": ("crop", _CROP, "Two corners of the part of a nuPlan map to use."),
    "driving_side": ("driving_side", _SIDE, "Of an OpenStreetMap map, whatever its tags and country."),
}


def _arguments(entries: Entries) -> dict[str, Any]:
    return {field: constant(form).read(entries[name]) for name, (field, form, _) in _KEYS.items() if name in entries}


def _gather(owner: Value, entries: Entries) -> SceneRef:
    if "map" not in entries:
        raise owner.error("a scenario needs a 'map': a scene file or builtin:NAME")
    with entries["map"].blamed():
        return SceneRef(**_arguments(entries))


def _read(value: Value) -> SceneRef:
    """A reference, or the name of a scene."""
    if not isinstance(value.raw, SceneRef):
        return SceneRef(_read_path(value))
    return with_scene_keys(value.raw, {name: getattr(value.raw, field) for name, (field, *_) in _KEYS.items()})


def with_scene_keys(ref: SceneRef, given: Mapping[str, Any]) -> SceneRef:
    """The reference with some keys changed. Those given as None stay as they are."""
    return replace(ref, **_arguments(Value(given, line=0).fields(_KEYS)))


def _write(ref: SceneRef) -> Tree:
    return {name: form.write(value) for name, (field, form, _) in _KEYS.items() if (value := getattr(ref, field))}


SCENE = Spread(_read, _gather, _write, {name: about(text, form.schema) for name, (_, form, text) in _KEYS.items()})

"""The JSON Schema of scenario YAML, in its usual spelling. The reader is more lenient about case and numbers."""

from typing import Any

from shred_sim.scenario.model import MAX_AGENTS, MAX_WAYPOINTS, Controller, Goals, Start
from shred_sim.scenario.parameters import PARAMETERS
from shred_sim.scenario.reader import TYPES, VERSION
from shred_sim.scene.formats import BUILTIN, builtin_names
from shred_sim.scene.model import ROAD_USERS

Schema = dict[str, Any]
_NUMBER, _TEXT = {"type": "number"}, {"type": "string"}


def _object(properties: Schema, *required: str) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False, "required": list(required)}


def _list(item: Schema, least: int = 0, most: int | None = None) -> Schema:
    return {"type": "array", "items": item, "minItems": least} | ({"maxItems": most} if most else {})


def _one_or_two(item: Schema) -> Schema:
    return {"anyOf": [item, _list(item, 2, 2)]}


def _about(text: str, schema: Schema) -> Schema:
    return {"description": text} | schema


def scenario_schema() -> Schema:
    point, ranges, count = (
        _list(_NUMBER, 2, 2),
        {"$ref": "#/definitions/ranges"},
        {"type": "integer", "minimum": 0, "maximum": MAX_AGENTS},
    )
    shape = {"polygon": _list(point, 3), "holes": _list(_list(point, 3))}
    goal = _object(
        {
            "point": point,
            "waypoints": _list(point, 1, MAX_WAYPOINTS),
            "region": _TEXT,
            "then": {"enum": ["map", "stop"]},
        }
    )
    member = {
        "name": _TEXT,
        "type": {"enum": list(TYPES)},
        "controller": {"enum": list(Controller)},
        "goal": {"anyOf": [{"enum": ["map", "none"]}, point, goal]},
        "ranges": ranges,
    }
    pose = {"position": point, "heading_deg": _about("Anticlockwise from +x.", _NUMBER), "speed_mps": _NUMBER}
    logged = {
        "track": _about("The id of the logged agent to change.", {"type": ["string", "integer"]}),
        "removed": {"type": "boolean"},
    }
    properties = {
        "version": {"const": VERSION},
        "name": _TEXT,
        "map": _about(
            "A scene file, relative to this one.", _TEXT | {"examples": [BUILTIN + name for name in builtin_names()]}
        ),
        "scene": _about("Which scene of a shard.", {"type": "integer", "minimum": 0}),
        "tracks": _about("CSV files that give the map its log.", {"anyOf": [_TEXT, _list(_TEXT)]}),
        "window_s": _about("The seconds of those tracks to use.", point),
        "crop": _about("Two corners of the part of a nuPlan map to use.", _list(point, 2, 2)),
        "start": {"enum": list(Start)},
        "goals": _about("'log' lets rollouts see the log's future.", {"enum": list(Goals)}),
        "seed": {"type": "integer", "minimum": 0},
        "signal_time_s": _about("Where in their cycle the signals start.", _NUMBER),
        "traffic": _about("Agents spawned over the whole map.", _object({kind.label: count for kind in ROAD_USERS})),
        "regions": _list(
            _object(member | shape | {"count": _one_or_two(count), "polygons": _list(_object(shape, "polygon"))})
        ),
        "agents": _list(_object(member | pose | logged)),
        "ranges": _object(dict.fromkeys(TYPES, ranges)),
    }
    declared = {
        p.name: _about(
            f"{p.help} {p.unit}".strip(), _one_or_two(_NUMBER | {"minimum": p.bounds[0], "maximum": p.bounds[1]})
        )
        for p in PARAMETERS.values()
    }
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Shred Studio scenario"}
    return header | _object(properties, "map") | {"definitions": {"ranges": _object(declared)}}

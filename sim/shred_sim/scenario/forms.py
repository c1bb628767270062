"""The forms of simple values: numbers, words, points, counts and ranges."""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Any

from shred_sim.scenario.document import Value
from shred_sim.scenario.expressions import ARITHMETIC, Expression
from shred_sim.scenario.keys import Form, Schema, about, list_schema, mapping_schema
from shred_sim.scenario.parameters import PARAMETERS, Range, Ranges
from shred_sim.scene.model import ROAD_USERS, AgentType

Point = tuple[float, float]

MAX_AGENTS = 4096
TYPES = {kind.label: kind for kind in AgentType} | {"obstacle": AgentType.OTHER}
_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_EXPRESSION_PATTERN = rf"\$|{ARITHMETIC.pattern}"
_HEADCOUNT = {"type": ["integer", "string"], "pattern": _EXPRESSION_PATTERN, "minimum": 0, "maximum": MAX_AGENTS}


class LocatedNumber(float):
    """Keeps its line, for a check that has to wait until the scene is read."""

    line = 0


def _read_located(value: Value) -> float:
    number = value.raw if isinstance(value.raw, LocatedNumber) else value.number()
    if value.line and not isinstance(number, Expression):
        number = LocatedNumber(number)
        number.line = value.line
    return number


def _shortest(number: float) -> float | str:
    if isinstance(number, Expression):
        return number.text
    return int(number) if float(number).is_integer() else float(number)


def _span(low: float, high: float) -> Any:
    return _shortest(low) if low == high else [_shortest(low), _shortest(high)]


def one_or_two(item: Schema) -> Schema:
    return {"anyOf": [item, list_schema(item, 2, 2)]}


def choice(options: Mapping[str, Any] | type[StrEnum], what: str) -> Form:
    """One of some words. Of several that mean the same, the first is written."""
    by_word = options if isinstance(options, Mapping) else {option.value: option for option in options}
    kind = type(next(iter(by_word.values())))

    def read(value: Value) -> Any:
        return value.raw if type(value.raw) is kind else value.choice(by_word, what)

    def write(chosen: Any) -> str:
        return next(word for word, option in by_word.items() if option == chosen)

    return Form(read, write, {"enum": list(by_word)})


def constant(form: Form) -> Form:
    """For what all rollouts share, so that no parameter can stand there."""
    return replace(form, read=lambda value: form.read(replace(value, parameters=None)))


def read_range(value: Value) -> Range:
    if isinstance(value.raw, Range):
        return value.raw
    with value.blamed():
        return Range(*value.pair(Value.number, "[low, high] or one number", single=True))


def _read_range(value: Value, name: str) -> Range:
    with value.blamed():
        return PARAMETERS[name].check(read_range(value))


def _read_ranges(value: Value) -> Ranges:
    return {name: _read_range(item, name) for name, item in value.fields(PARAMETERS, "range").items()}


def _write_ranges(ranges: Ranges) -> dict[str, Any]:
    return {name: _span(values.low, values.high) for name, values in ranges.items()}


def _read_ranges_by_type(value: Value) -> dict[AgentType, Ranges]:
    by_type = {TYPES[name]: _read_ranges(item) for name, item in value.fields(TYPES, "type").items()}
    return {kind: ranges for kind, ranges in by_type.items() if ranges}


def _read_traffic(value: Value) -> tuple[int, ...]:
    if value.is_list and len(value.items()) == len(ROAD_USERS):
        return tuple(item.integer() for item in value.items())
    counts = value.fields(tuple(kind.label for kind in ROAD_USERS), "type")
    return tuple(counts[kind.label].integer() if kind.label in counts else 0 for kind in ROAD_USERS)


def _write_track(track: str) -> int | str:
    return int(track) if track.isdecimal() and track == str(int(track)) else track


TEXT = Form(Value.text, str, {"type": "string"})
NUMBER = Form(Value.number, _shortest, {"type": ["number", "string"], "pattern": _EXPRESSION_PATTERN})
LOCATED_NUMBER = replace(NUMBER, read=_read_located)
CONSTANT_NUMBER = constant(replace(NUMBER, schema={"type": "number"}))
WHOLE_NUMBER = constant(Form(Value.integer, int, {"type": "integer", "minimum": 0}))
SWITCH = Form(lambda value: value.choice(_SWITCH_WORDS, "value"), bool, {"type": "boolean"})
TYPE = choice(TYPES, "type")
TRACK = Form(Value.text, _write_track, {"type": ["string", "integer"]})
POINT = Form(
    lambda value: value.pair(Value.number, "[x, y]"),
    lambda point: [_shortest(number) for number in point],
    list_schema(NUMBER.schema, 2, 2),
)
COUNT = Form(
    lambda value: value.pair(Value.integer, "[least, most] or one number", single=True),
    lambda count: _span(*count),
    one_or_two(_HEADCOUNT),
)
TRAFFIC = Form(
    _read_traffic,
    lambda counts: {kind.label: _shortest(count) for kind, count in zip(ROAD_USERS, counts, strict=True)},
    mapping_schema({kind.label: _HEADCOUNT for kind in ROAD_USERS}),
)
RANGES = Form(_read_ranges, _write_ranges, {"$ref": "#/definitions/ranges"})
RANGES_BY_TYPE = Form(
    _read_ranges_by_type,
    lambda by_type: {kind.label: _write_ranges(ranges) for kind, ranges in by_type.items()},
    mapping_schema(dict.fromkeys(TYPES, RANGES.schema)),
)
RANGES_DEFINITION = mapping_schema(
    {
        p.name: about(
            f"{p.help} {p.unit}".strip(), one_or_two(NUMBER.schema | {"minimum": p.bounds[0], "maximum": p.bounds[1]})
        )
        for p in PARAMETERS.values()
    }
)

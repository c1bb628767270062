"""Declaring a field of a scenario as a key. Its reading, writing, schema and plain Python forms follow from that."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from typing import Any

from shred_sim.scenario.document import Value
from shred_sim.scenario.expressions import Values

Schema = dict[str, Any]
Tree = dict[str, Any]  # plain values, as YAML holds them
Entries = dict[str, Value]


@dataclass(frozen=True)
class Form:
    """One kind of value. `read` takes it as YAML or Python spells it, and also as the model holds it."""

    read: Callable[[Value], Any]
    write: Callable[[Any], Any]
    schema: Schema


@dataclass(frozen=True)
class Spread:
    """A value that takes several keys of its owner's mapping, as a region's area takes `polygon` and `holes`."""

    read: Callable[[Value], Any]  # given in Python as one value
    gather: Callable[[Value, Entries], Any]  # from the owner and its entries
    write: Callable[[Any], Tree]  # None takes out a key that an earlier field wrote
    schemas: dict[str, Schema]


@dataclass(frozen=True)
class _Key:
    form: Form | Spread
    about: str
    always: bool
    late: bool
    spelled: str


def key(
    form: Form | Spread,
    default: Any = MISSING,
    about: str = "",
    *,
    always: bool = False,
    late: bool = False,
    spelled: str = "",
) -> Any:
    """A dataclass field. It is written where it is not the default, or `always`; `late` ones after the others.

    `spelled` is the key's name in a document, if Python does not allow that for a field.
    """
    metadata = {"key": _Key(form, about, always, late, spelled)}
    if default == {}:
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def _declared(owner: Any) -> list[tuple[str, _Key, Any]]:
    """Each key's name, declaration and default, in the order in which they are written."""
    found = [(f.name, f.metadata["key"], _default(f)) for f in fields(owner) if "key" in f.metadata]
    return sorted(found, key=lambda entry: entry[1].late)


def _default(declared: Field[Any]) -> Any:
    return declared.default if declared.default_factory is MISSING else declared.default_factory()


def settle(record: Any, parameters: Values | None = None) -> None:
    """Call first in `__post_init__`: turns strings, dicts and NumPy values into what the fields hold."""
    for name, declared, default in _declared(record.__class__):
        given = getattr(record, name)
        if given is not default:
            settled = declared.form.read(Value(given, name, 0, None, parameters)) if given is not None else default
            if settled is MISSING:
                raise Value(given, name, line=0).error("needs a value")
            object.__setattr__(record, name, settled)


@cache
def key_schemas(owner: Any) -> dict[str, Schema]:
    schemas: dict[str, Schema] = {}
    for name, declared, _ in _declared(owner):
        if isinstance(declared.form, Spread):
            schemas |= declared.form.schemas
        else:
            schemas[declared.spelled or name] = about(declared.about, declared.form.schema)
    return schemas


def read_keys(owner: type, value: Value, also: tuple[str, ...] = ()) -> dict[str, Any]:
    """The owner's arguments from a mapping. Keys named in `also` are allowed, and left to the caller."""
    entries = value.fields((*also, *key_schemas(owner)))
    arguments = {}
    for name, declared, _ in _declared(owner):
        if isinstance(declared.form, Spread):
            arguments[name] = declared.form.gather(value, entries)
        elif (entry := entries.get(declared.spelled or name)) is not None:
            arguments[name] = declared.form.read(entry)
    return arguments


def write_keys(record: Any) -> Tree:
    tree: Tree = {}
    for name, declared, default in _declared(record.__class__):
        value = getattr(record, name)
        if isinstance(declared.form, Spread):
            tree |= declared.form.write(value)
        elif declared.always or value != default:
            tree[declared.spelled or name] = declared.form.write(value)
    return {name: value for name, value in tree.items() if value is not None}


def records_of(owner: type, most: int) -> Form:
    """A list of records whose fields are keys, and the `line` of the file that each was read from."""

    def read_one(value: Value) -> Any:
        with value.blamed():
            return value.raw if isinstance(value.raw, owner) else owner(**read_keys(owner, value), line=value.line)

    def read(value: Value) -> tuple[Any, ...]:
        if len(items := value.items()) > most:
            raise value.error(f"more than the limit of {most} entries")
        return tuple(map(read_one, items))

    schema = list_schema(mapping_schema(key_schemas(owner)), 0, most)
    return Form(read, lambda records: [write_keys(record) for record in records], schema)


def about(text: str, schema: Schema) -> Schema:
    return {"description": text} | schema if text else schema


def mapping_schema(properties: Mapping[str, Schema], *required: str) -> Schema:
    return {"type": "object", "properties": dict(properties), "additionalProperties": False, "required": list(required)}


def list_schema(item: Schema, least: int = 0, most: int | None = None) -> Schema:
    return {"type": "array", "items": item, "minItems": least} | ({"maxItems": most} if most else {})

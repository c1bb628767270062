"""What the parts of an action share: their form as a mapping of keys, and the checks of their values."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, replace
from typing import Any

from shred_sim.errors import InputError
from shred_sim.scenario.document import Value
from shred_sim.scenario.keys import Form, key_schemas, mapping_schema, read_keys, write_keys


def record_form(kind: Any, short: str = "") -> Form:
    """A record as a mapping of its keys. A single value stands for the key named `short`."""
    required = [each.name for each in fields(kind) if each.default is MISSING]

    def read(value: Value) -> Any:
        if isinstance(value.raw, kind):
            return value.raw
        if short and not isinstance(value.raw, Mapping):
            value = replace(value, raw={short: value.raw})
        with value.blamed():
            given = read_keys(kind, value)
            for name in (name for name in required if name not in given):
                raise InputError(f"needs '{name}'")
            return kind(**given)

    schema = mapping_schema(key_schemas(kind), *required)
    return Form(read, write_keys, {"anyOf": [schema, key_schemas(kind)[short]]} if short else schema)


def given(record: Any, names: tuple[str, ...]) -> list[str]:
    """Those of the fields that have a value."""
    return [name for name in names if getattr(record, name) is not None]


def check_between(record: Any, name: str, low: float, high: float) -> None:
    value = getattr(record, name)
    if value is not None and not low <= value <= high:
        raise InputError(f"{name} must lie between {low:g} and {high:g}")


def check_not_both(record: Any, first: str, second: str) -> None:
    if len(given(record, (first, second))) > 1:
        raise InputError(f"give {first} or {second}, not both")

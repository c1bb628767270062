"""A scenario's named parameters: their key, their draws, and the scenario that follows from given values.

Until values are given, each expression counts as what it is in the middle of every parameter's range.
"""

import itertools
import operator
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from shred_sim.errors import InputError, unknown
from shred_sim.scenario import forms
from shred_sim.scenario.document import Value
from shred_sim.scenario.expressions import NAME, Expression, Values
from shred_sim.scenario.keys import Form
from shred_sim.scenario.ranges import Range, Ranges

if TYPE_CHECKING:
    from shred_sim.scenario.model import Scenario

MAX_PARAMETERS = 64
_MOST_TRIED_TOGETHER = 4  # parameters whose ends are tried in every combination


_Kind = Enum("_Kind", "PLAIN EXPRESSION TUPLE MAPPING RECORD")  # of a value, by how it can hold expressions


def _read(value: Value) -> dict[str, Range]:
    parameters = {}
    for name, entry in value.entries():
        if not NAME.fullmatch(str(name)):
            raise entry.error("a parameter's name has letters, digits and _ alone, and starts with no digit")
        if entry.raw is None:
            raise entry.error("expected [low, high] or one number")
        parameters[str(name)] = forms.read_range(entry)
    if len(parameters) > MAX_PARAMETERS:
        raise value.error(f"more than the limit of {MAX_PARAMETERS} parameters")
    return parameters


PARAMETER_RANGES = forms.constant(
    Form(
        _read,
        forms.RANGES.write,
        {
            "type": "object",
            "propertyNames": {"pattern": f"^{NAME.pattern}$"},
            "additionalProperties": forms.one_or_two({"type": "number"}),
        },
    )
)


def read_parameters(given: object) -> Ranges:
    parameters: Ranges = PARAMETER_RANGES.read(Value(given, "parameters", line=0))
    return parameters


def middles(parameters: Ranges) -> dict[str, float]:
    return {name: (ends.low + ends.high) / 2 for name, ends in parameters.items()}


def varies(scenario: "Scenario") -> bool:
    return any(ends.low < ends.high for ends in scenario.parameters.values())


def draw_values(parameters: Ranges, seed: int) -> dict[str, float]:
    """Uniform. Each depends on the seed and its own name alone."""
    return {
        name: np.random.default_rng([seed, zlib.crc32(name.encode())]).uniform(ends.low, ends.high)
        if ends.low < ends.high
        else float(ends.low)
        for name, ends in parameters.items()
    }


def drawn(scenario: "Scenario", seed: int) -> "Scenario":
    return resolved(scenario, draw_values(scenario.parameters, seed))


def resolved(scenario: "Scenario", values: Values) -> "Scenario":
    """With plain numbers for its expressions, and every parameter fixed at its value."""
    if scenario.parameters == _fixed(values) and next(expressions_in(scenario), None) is None:
        return scenario
    try:
        return _resolved(scenario, values, lambda expression: expression.at(values))
    except InputError as error:
        culprit = _culprit(scenario, values, str(error))
        place = f"line {culprit.line}: " * bool(culprit.line)
        raise InputError(f"{place}{drawn_as(culprit, values)}: {error}") from None


def drawn_as(expression: Expression, values: Values) -> str:
    """For a message: "$gap + 2 with gap = 8"."""
    return f"{expression.text} with " + " and ".join(f"{name} = {values[name]:g}" for name in expression.names)


def with_parameters(scenario: "Scenario", given: object) -> "Scenario":
    """With other values or ranges for some of the parameters that it has."""
    changed = read_parameters(given)
    for name in (name for name in changed if name not in scenario.parameters):
        raise InputError(unknown("parameter", name, scenario.parameters))
    return with_ranges(scenario, changed) if changed else scenario


def with_ranges(scenario: "Scenario", changed: Ranges) -> "Scenario":
    """With those parameters added or changed."""
    parameters = {**scenario.parameters, **changed}
    resolved(scenario, middles(parameters))  # so that a value out of bounds is named with its line
    return replace(scenario, parameters=parameters)


def extremes(scenario: "Scenario") -> list[dict[str, float]]:
    """Values at the ends of the ranges: in every combination within an expression, and across them if they are few."""
    ends = {name: (r.low, r.high) for name, r in scenario.parameters.items() if r.low < r.high}
    if not ends:
        return []
    groups = [tuple(name for name in expression.names if name in ends) for expression in expressions_in(scenario)]
    groups.append(tuple(dict.fromkeys(itertools.chain(*groups))))
    middle, found = middles(scenario.parameters), {}
    for names in filter(None, dict.fromkeys(group[:_MOST_TRIED_TOGETHER] for group in groups)):
        for corner in itertools.product(*(ends[name] for name in names)):
            values = middle | dict(zip(names, corner, strict=True))
            found[tuple(values.values())] = values
    return list(found.values())


def follow_parameters(scenario: "Scenario") -> None:
    """Call in `__post_init__`: brings the expressions up to date with the parameters, which may have been replaced."""
    middle = middles(scenario.parameters)

    def updated(expression: Expression) -> Expression:
        fresh = expression.of(expression.text, middle, expression.line)
        return expression if fresh == expression else fresh

    for name, value in changed_fields(scenario, updated).items():
        object.__setattr__(scenario, name, value)


def check_extremes(scenario: "Scenario") -> None:
    for values in extremes(scenario):
        resolved(scenario, values)


def expressions_in(value: Any) -> Iterator[Expression]:
    """At any depth of records, tuples and mappings."""
    kind = _kind_of(value.__class__)
    if kind is _Kind.EXPRESSION:
        yield value
    elif kind is _Kind.RECORD and hasattr(type(value), "expressions"):
        yield from value.expressions
    elif kind is not _Kind.PLAIN:
        items = value if kind is _Kind.TUPLE else (value if kind is _Kind.MAPPING else field_values(value)).values()
        for item in items:
            if _kind_of(item.__class__) is not _Kind.PLAIN:
                yield from expressions_in(item)


@cache
def _kind_of(held: type) -> _Kind:
    """By type, since every rollout that draws asks this of each of the scenario's values."""
    bases = {Expression: _Kind.EXPRESSION, tuple: _Kind.TUPLE, Mapping: _Kind.MAPPING}
    other = _Kind.RECORD if is_dataclass(held) else _Kind.PLAIN
    return next((kind for base, kind in bases.items() if issubclass(held, base)), other)


@cache
def _field_names(record: type) -> list[str]:
    return [field.name for field in fields(record) if field.init]


def field_values(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _field_names(record.__class__)}


def changed_fields(record: Any, change: Callable[[Expression], Any]) -> dict[str, Any]:
    """The fields that differ once each expression in them is changed. Records within are made, and checked, anew."""
    both = ((name, value, _changed(value, change)) for name, value in field_values(record).items())
    return {name: after for name, before, after in both if after is not before}


def _changed(value: Any, change: Callable[[Expression], Any]) -> Any:
    kind = _kind_of(value.__class__)
    if kind is _Kind.EXPRESSION:
        return change(value)
    if kind is _Kind.PLAIN or (kind is _Kind.RECORD and next(expressions_in(value), None) is None):
        return value
    if kind is not _Kind.RECORD:
        before = list(value.values() if kind is _Kind.MAPPING else value)
        after = [_changed(item, change) for item in before]
        if all(map(operator.is_, before, after)):
            return value
        return dict(zip(value, after, strict=True)) if kind is _Kind.MAPPING else tuple(after)
    if not (changes := changed_fields(value, change)):
        return value
    if "corners" in changes:  # of a region, whose area follows them
        changes["area"] = changes["corners"].area
    return replace(value, **changes)


def _fixed(values: Values) -> dict[str, Range]:
    return {name: Range(value, value) for name, value in values.items()}


def _resolved(scenario: "Scenario", values: Values, change: Callable[[Expression], float]) -> "Scenario":
    return replace(scenario, parameters=_fixed(values), **changed_fields(scenario, change))


def _culprit(scenario: "Scenario", values: Values, complaint: str) -> Expression:
    """The first expression that causes the complaint, when they take their values one after another."""
    expressions, middle, moved = list(expressions_in(scenario)), middles(scenario.parameters), set()
    for expression in expressions:
        moved.add(id(expression))
        try:
            _resolved(scenario, values, lambda each: each.at(values if id(each) in moved else middle))
        except InputError as error:
            if str(error) == complaint:
                return expression
    return expressions[-1]

"""Edits of a scenario's named parameters, and what is typed where a number stands."""

from dataclasses import replace
from itertools import count
from typing import Any

from shred_sim.errors import InputError
from shred_sim.scenario.document import Value
from shred_sim.scenario.expressions import ARITHMETIC, Expression, Values, evaluate
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.ranges import Range
from shred_sim.scenario.variation import changed_fields, middles, read_parameters, with_ranges

_FIRST_RANGE = Range(10, 20)


def typed_number(text: str, parameters: Values | None) -> float:
    """A number, an expression, or a plain sum such as `40 / 3.6`, which is worked out."""
    is_sum = "$" not in text and ARITHMETIC.search(text)
    return round(evaluate(text, {}), 4) if is_sum else Value(text, line=0, parameters=parameters).number()


def whole(number: float) -> Any:
    """For a count. An expression is rounded when it is drawn."""
    return number if isinstance(number, Expression) else round(number)


def add_parameter(scenario: Scenario) -> Scenario:
    name = next(name for number in count(1) if (name := f"p{number}") not in scenario.parameters)
    return set_parameter(scenario, name, _FIRST_RANGE)


def set_parameter(scenario: Scenario, name: str, values: Range) -> Scenario:
    return with_ranges(scenario, {name: values})


def rename_parameter(scenario: Scenario, old: str, new: str) -> Scenario:
    """In every expression too."""
    if new != old and new in scenario.parameters:
        raise InputError(f"there is a parameter named '{new}' already")
    parameters = read_parameters({new if name == old else name: ends for name, ends in scenario.parameters.items()})
    changes = changed_fields(scenario, lambda each: each.of(each.renamed(old, new), middles(parameters)))
    return replace(scenario, parameters=parameters, **changes)


def remove_parameter(scenario: Scenario, name: str) -> Scenario:
    """The middle of its range takes its place in every expression."""
    middle = middles(scenario.parameters)

    def without(expression: Expression) -> float | Expression:
        if expression.names == [name]:
            return round(expression.at(middle), 6)
        return expression.of(expression.with_value(name, middle[name]), middle)

    others = {other: ends for other, ends in scenario.parameters.items() if other != name}
    return replace(scenario, parameters=others, **changed_fields(scenario, without))

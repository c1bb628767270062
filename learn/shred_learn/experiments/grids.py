"""The values at which a sweep fixes some of a scenario's parameters."""

import math
import re
from collections.abc import Iterable, Mapping

import numpy as np

from shred_sim.errors import InputError, unknown
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import MAX_ROLLOUTS, Scenario

Grid = dict[str, tuple[float, ...]]
DEFAULT_COUNT = 10
_FORMS = "LOW:HIGH:COUNT or a list of values, such as 8:30:12 or 8,10,20"


def read_grid(scenario: Scenario, given: Mapping[str, object], rollouts: int) -> Grid:
    """Each is text as `--grid` takes it, a list of values, or None for the parameter's own range."""
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"a sweep needs a grid: for at least one parameter, {_FORMS}")
    if not scenario.parameters:
        raise InputError(f"{scenario.describe()}: has no parameters to sweep; declare some under 'parameters'")
    for name in (name for name in given if name not in scenario.parameters):
        raise InputError(unknown("parameter", name, scenario.parameters))
    grid = {name: _values(scenario, name, entry) for name, entry in given.items()}
    if (total := math.prod(map(len, grid.values())) * rollouts) > MAX_ROLLOUTS:
        raise InputError(f"the sweep would play {total:,} rollouts, and the limit is {MAX_ROLLOUTS:,}")
    return grid


def _values(scenario: Scenario, name: str, given: object) -> tuple[float, ...]:
    ends = scenario.parameters[name]
    if given is None:
        given = f"{ends.low}:{ends.high}:{DEFAULT_COUNT if ends.low < ends.high else 1}"
    if isinstance(given, str) and ":" in given:
        return tuple(sorted(set(_evenly_spaced(name, given))))
    if isinstance(given, str):
        values = _listed(name, given)
    else:
        values = [Value(each, name, line=0).number() for each in (given if isinstance(given, Iterable) else [given])]
    if not values:
        raise InputError(f"the grid of {name} is empty; give {_FORMS}")
    if len(values) == 3 and values[0] < values[1] > values[2] >= 2 and values[2].is_integer():
        spaced = ":".join(f"{value:g}" for value in values)
        raise InputError(f"the grid of {name} could be three values or '{spaced}'; write that, or list them in order")
    return tuple(sorted(set(values)))


def _listed(name: str, text: str) -> list[float]:
    """Between semicolons, a comma is a decimal one."""
    separator = next((mark for mark in ";," if mark in text), None)
    if separator == "," and re.search(r"\d,0\d", text):
        raise InputError(f"the grid of {name} has a comma within a number, in '{text}'; commas part its values")
    try:
        return [Value(part.strip(), name, line=0).number() for part in text.split(separator) if part.strip()]
    except InputError:
        raise InputError(f"the grid of {name} needs {_FORMS}, got '{text}'") from None


def _evenly_spaced(name: str, text: str) -> list[float]:
    parts = [Value(part.strip(), name, line=0) for part in text.split(":")]
    if len(parts) != 3:
        raise InputError(f"the grid of {name} needs {_FORMS}, got '{text}'")
    low, high, count = parts[0].number(), parts[1].number(), parts[2].integer()
    if not (low < high and 2 <= count <= MAX_ROLLOUTS) and (low, count) != (high, 1):
        raise InputError(
            f"the grid of {name} needs LOW under HIGH and a COUNT from 2 to {MAX_ROLLOUTS:,}, got '{text}'"
        )
    return [float(f"{value:.12g}") for value in np.linspace(low, high, count)]

"""Strict YAML with line numbers: loading within limits, and typed access that names the place of every mistake."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import yaml
from ruamel.yaml import YAML, YAMLError

from shred_sim.errors import InputError, unknown
from shred_sim.scenario.expressions import (
    ARITHMETIC,
    MAX_NUMBER,
    Expression,
    RealExpression,
    Values,
    WholeExpression,
    evaluate,
)

MAX_FILE_MB = 2
MAX_DEPTH = 12
MAX_VALUES = 60_000
FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DASHED_RANGE = re.compile(r"[\d.]+-[\d.]+")

T = TypeVar("T")
E = TypeVar("E", bound=Expression)


class LocatedError(InputError):
    """An error that already names its line."""


class KeyedError(InputError):
    """A scenario's complaint about one of its own keys, to which the reader adds the line."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(key, cause)
        self.key, self.cause = key, cause

    def __str__(self) -> str:
        return f"{self.key}: {self.cause}"


def round_trip() -> YAML:
    dialect = YAML()
    dialect.preserve_quotes, dialect.width = True, 4096  # folding would rewrite lines that were not edited
    dialect.indent(mapping=2, sequence=4, offset=2)
    return dialect


def load(content: bytes) -> Any:
    """The document with its comments and line numbers."""
    try:
        _check_limits(content)
        return round_trip().load(content.replace(b"\r\n", b"\n"))
    except (yaml.YAMLError, YAMLError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or str(error)
        hint = " (look for a tab, or a ``` fence, on that line)" if "start any token" in problem else ""
        raise InputError(
            f"{f'line {mark.line + 1}: ' if mark else ''}{' '.join(problem.split())[:200]}{hint}"
        ) from None
    except (ValueError, TypeError, AssertionError, LookupError) as error:  # such as a date that does not exist
        raise InputError(f"cannot read a value: {error}") from None


@dataclass
class _Extent:
    """Of a value, with its aliases written out."""

    anchor: str | None = None
    values: int = 1
    depth: int = 0


def _check_limits(content: bytes) -> None:
    """An alias counts as all that it stands for, since a few lines of them can stand for millions of values."""
    open_ones, anchored, total = [_Extent()], dict[str, _Extent](), 0
    for event in yaml.parse(content, FAST_LOADER):
        line = f"line {event.start_mark.line + 1}" if event.start_mark else "the file"
        finished = None
        if isinstance(event, yaml.CollectionStartEvent):
            open_ones.append(_Extent(event.anchor, depth=1))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            finished = open_ones.pop()
        elif isinstance(event, yaml.ScalarEvent):
            finished, total = _Extent(event.anchor), total + 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored or any(event.anchor == outer.anchor for outer in open_ones):
                raise InputError(f"{line}: *{event.anchor} names no finished value with the anchor &{event.anchor}")
            finished = anchored[event.anchor]
            total += finished.values
        if finished:
            open_ones[-1].values += finished.values
            open_ones[-1].depth = max(open_ones[-1].depth, finished.depth + 1)
            anchored |= {finished.anchor: finished} if finished.anchor else {}
        if len(open_ones) - 1 + (finished.depth if finished else 0) > MAX_DEPTH:
            raise InputError(f"{line}: nested deeper than the limit of {MAX_DEPTH}")
        if total > MAX_VALUES:
            raise InputError(f"more than the limit of {MAX_VALUES} values, counting what aliases stand for")


def word(text: object) -> str:
    """Keys and choices ignore letter case, and take a space or hyphen for an underscore."""
    return re.sub(r"[\s-]+", "_", str(text.name if isinstance(text, IntEnum) else text).strip().lower())


@dataclass(frozen=True)
class Value:
    """Something that a user wrote, in YAML or in Python."""

    raw: Any
    path: str = ""
    line: int = 1  # 0 for values that come from no file
    folder: Path | None = None  # of that file
    parameters: Values | None = None  # what `$name` counts as; None where no parameter may stand

    @property
    def is_list(self) -> bool:
        return isinstance(self.raw, list | tuple) or (isinstance(self.raw, np.ndarray) and self.raw.ndim > 0)

    def error(self, message: str) -> LocatedError:
        return LocatedError(": ".join(filter(None, (f"line {self.line}" if self.line else "", self.path, message))))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Place the model's own complaints here."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            raise self.error(str(error)) from None

    def fields(self, valid: Mapping[str, object] | tuple[str, ...], what: str = "key") -> dict[str, "Value"]:
        """The mapping's entries that have a value."""
        found: dict[str, Value] = {}
        for key, entry in self.entries():
            name = word(key)
            if name not in valid:
                raise replace(self, line=entry.line).error(unknown(what, key, valid))
            if name in found:
                raise replace(self, line=entry.line).error(f"'{name}' is given twice")
            found[name] = entry
        return {name: value for name, value in found.items() if value.raw is not None}

    def entries(self) -> Iterator[tuple[object, "Value"]]:
        """All of the mapping's, with their keys as they are spelled."""
        if not isinstance(self.raw, Mapping):
            raise self.error("expected 'key: value' pairs")
        lines = getattr(getattr(self.raw, "lc", None), "data", None) or {}
        for key, raw in self.raw.items():
            line = lines[key][0] + 1 if key in lines else self.line
            yield key, Value(raw, f"{self.path}.{word(key)}".lstrip("."), line, self.folder, self.parameters)

    def items(self) -> list["Value"]:
        if not self.is_list:
            raise self.error("expected a list")
        lines = getattr(getattr(self.raw, "lc", None), "data", None) or {}
        return [
            Value(raw, f"{self.path}[{k}]", lines[k][0] + 1 if k in lines else self.line, self.folder, self.parameters)
            for k, raw in enumerate(self.raw)
            if raw is not None
        ]

    def text(self) -> str:
        if self.is_list or isinstance(self.raw, Mapping):
            raise self.error("expected text")
        return str(self.raw)

    def choice(self, options: Mapping[str, T], what: str) -> T:
        by_word = {word(name): option for name, option in options.items()}
        if word(self.text()) not in by_word:
            raise self.error(unknown(what, self.raw, options))
        return by_word[word(self.raw)]

    def number(self) -> float:
        if self._is_expression:
            return self._expression(RealExpression)
        if self._is_arithmetic:
            with self.blamed():
                return evaluate(self._formula(), {})
        spelled = "?" if self.is_list or isinstance(self.raw, Mapping) else str(self.raw).strip().replace("−", "-")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", spelled):
            raise self.error(f"'{spelled}' could have a decimal comma or a thousands separator; write it with a point")
        try:
            value = float(spelled.replace(",", "."))
        except ValueError:
            raise self.error(f"expected a number, got '{str(self.raw)[:40]}'") from None
        if not math.isfinite(value) or abs(value) > MAX_NUMBER:
            raise self.error(f"expected a finite number of at most 15 digits, got {spelled[:40]}")
        return value

    def integer(self) -> int:
        if self._is_expression:
            return self._expression(WholeExpression)
        if not self.number().is_integer():
            raise self.error(f"expected a whole number, got {self.raw}")
        return int(self.number())

    @property
    def _is_expression(self) -> bool:
        """Where no parameter may stand, arithmetic gives a plain number."""
        has_name = isinstance(self.raw, str) and "$" in self.raw
        return isinstance(self.raw, Expression) or has_name or (self._is_arithmetic and self.parameters is not None)

    @property
    def _is_arithmetic(self) -> bool:
        return isinstance(self.raw, str) and bool(ARITHMETIC.search(self.raw.replace("−", "-")))

    def _formula(self) -> str:
        text = " ".join(self.raw.replace("−", "-").split())
        if _DASHED_RANGE.fullmatch(text):
            low, high = text[:40].partition("-")[::2]
            raise self.error(
                f"'{low}-{high}' could be a range or a difference; write [{low}, {high}] or {low} - {high}"
            )
        return text

    def _expression(self, kind: type[E]) -> E:
        if isinstance(self.raw, Expression):
            return self.raw if isinstance(self.raw, kind) else kind.spelled(self.raw.text, self.raw, self.raw.line)
        if self.parameters is None:
            raise self.error("a parameter cannot stand here; write a number")
        with self.blamed():
            return kind.of(self._formula(), self.parameters, self.line)

    def pair(self, read: Callable[["Value"], T], form: str, single: bool = False) -> tuple[T, T]:
        """Two numbers; with `single`, one number stands for both."""
        items = [self] * 2 if single and not self.is_list else self.items()
        if len(items) != 2:
            hint = " (in brackets, a comma separates numbers: write decimals with a point)" if len(items) > 2 else ""
            raise self.error(f"expected {form}, got {len(items)} values{hint}")
        return read(items[0]), read(items[1])

"""Strict YAML with line numbers: loading within limits, and typed access that names the place of every mistake."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import yaml
from ruamel.yaml import YAML, YAMLError

from shred_sim.errors import InputError, unknown

MAX_FILE_MB = 2
MAX_DEPTH = 12
MAX_VALUES = 60_000
FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

T = TypeVar("T")


class LocatedError(InputError):
    """An error that already names its line."""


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


def _check_limits(content: bytes) -> None:
    depth = 0
    for count, event in enumerate(yaml.parse(content, FAST_LOADER)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = f"line {event.start_mark.line + 1}" if event.start_mark else "the file"
        if isinstance(event, yaml.AliasEvent):
            raise InputError(f"{line}: aliases such as *{event.anchor} are not supported; write the value out")
        if depth > MAX_DEPTH:
            raise InputError(f"{line}: nested deeper than the limit of {MAX_DEPTH}")
        if count > MAX_VALUES:
            raise InputError(f"more than the limit of {MAX_VALUES} values")


def word(text: object) -> str:
    """Keys and choices ignore letter case, and take a space or hyphen for an underscore."""
    return re.sub(r"[\s-]+", "_", str(text).strip().lower())


@dataclass(frozen=True)
class Value:
    raw: Any
    path: str = ""
    line: int = 1  # 0 for values that come from no file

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
        if not isinstance(self.raw, Mapping):
            raise self.error("expected 'key: value' pairs")
        found: dict[str, Value] = {}
        for key, raw in self.raw.items():
            name, places = word(key), getattr(self.raw, "lc", None)
            line = places.data[key][0] + 1 if places and key in (places.data or {}) else self.line
            if name not in valid:
                raise Value(raw, self.path, line).error(unknown(what, key, valid))
            if name in found:
                raise Value(raw, self.path, line).error(f"'{name}' is given twice")
            found[name] = Value(raw, f"{self.path}.{name}".lstrip("."), line)
        return {name: value for name, value in found.items() if value.raw is not None}

    def items(self) -> list["Value"]:
        if not isinstance(self.raw, list):
            raise self.error("expected a list")
        lines = getattr(getattr(self.raw, "lc", None), "data", None) or {}
        return [
            Value(raw, f"{self.path}[{k}]", lines[k][0] + 1 if k in lines else self.line)
            for k, raw in enumerate(self.raw)
            if raw is not None
        ]

    def text(self) -> str:
        if isinstance(self.raw, Mapping | list):
            raise self.error("expected text")
        return str(self.raw)

    def choice(self, options: Mapping[str, T], what: str) -> T:
        by_word = {word(name): option for name, option in options.items()}
        if word(self.text()) not in by_word:
            raise self.error(unknown(what, self.raw, options))
        return by_word[word(self.raw)]

    def number(self) -> float:
        spelled = "?" if isinstance(self.raw, bool | Mapping | list) else str(self.raw).strip().replace("−", "-")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", spelled):
            raise self.error(f"'{spelled}' could have a decimal comma or a thousands separator; write it with a point")
        try:
            value = float(spelled.replace(",", "."))
        except ValueError:
            raise self.error(f"expected a number, got '{str(self.raw)[:40]}'") from None
        if not math.isfinite(value) or abs(value) > 1e15:
            raise self.error(f"expected a finite number of at most 15 digits, got {spelled[:40]}")
        return value

    def integer(self) -> int:
        if not self.number().is_integer():
            raise self.error(f"expected a whole number, got {self.raw}")
        return int(self.number())

    def pair(self, read: Callable[["Value"], T], form: str, single: bool = False) -> tuple[T, T]:
        """Two numbers; with `single`, one number stands for both."""
        items = [self] * 2 if single and not isinstance(self.raw, list) else self.items()
        if len(items) != 2:
            hint = " (in brackets, a comma separates numbers: write decimals with a point)" if len(items) > 2 else ""
            raise self.error(f"expected {form}, got {len(items)} values{hint}")
        return read(items[0]), read(items[1])

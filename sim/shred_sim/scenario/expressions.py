"""Numbers that are worked out, such as `50 / 3.6`, `$gap` or `5 * $speed / 3.6 + 4`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Self

from shred_sim.errors import InputError, unknown

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
ARITHMETIC = re.compile(r"[\d).]\s*[-+*/]|\(")  # is found in no plain number
MAX_CHARACTERS = 200
MAX_NUMBER = 10**15  # whole numbers up to this are exact as floats
_USE = re.compile(rf"\$({NAME.pattern})")
_ADDED_CONSTANT = re.compile(r"(.*[\w)]) ([+-]) (\d+\.?\d*)")
_MARK = "parameter_"  # stands for the $ while Python parses, so that `$in` or `$min` is a name like any other
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {"abs": abs, "min": min, "max": max, "sqrt": math.sqrt}
_ALLOWED = f"use numbers with a decimal point, $name, + - * / ** ( ) and {', '.join(_FUNCTIONS)}"

Values = Mapping[str, float]  # by the parameter's name


class Expression:
    """A number that remembers how it was written. It equals only another that is written alike."""

    text: str
    line: int  # of its file, or 0

    @classmethod
    def of(cls, text: str, values: Values, line: int = 0) -> Self:
        return cls.spelled(text, evaluate(text, values), line)

    @classmethod
    def spelled(cls, text: str, value: Any, line: int = 0) -> Self:
        number: Any = cls(cls.plain(value))  # type: ignore[call-arg]
        number.text, number.line = text, line
        return number

    @staticmethod
    def plain(value: float) -> float:
        return value

    def at(self, values: Values) -> float:
        return self.plain(evaluate(self.text, values))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(_USE.findall(self.text)))

    def renamed(self, old: str, new: str) -> str:
        return self._with(old, f"${new}")

    def with_value(self, name: str, value: float) -> str:
        return self._with(name, f"({value:.10g})" if value < 0 else f"{value:.10g}")

    def shifted(self, by: float) -> "RealExpression":
        """With a constant added, or added to the one that it ends in."""
        ending = _ADDED_CONSTANT.fullmatch(self.text)
        stem, added = (ending[1], float(ending[2] + ending[3])) if ending else (self.text, 0.0)
        added = round(added + by, 6)
        text = stem + f" {'+' if added > 0 else '-'} {abs(added):.15g}" * bool(added)
        return RealExpression.spelled(text, self + by)  # type: ignore[operator]

    def _with(self, name: str, instead: str) -> str:
        return _USE.sub(lambda use: instead if use[1] == name else use[0], self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self.text == other.text and bool(super().__eq__(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.text)


class RealExpression(Expression, float):
    pass


class WholeExpression(Expression, int):
    """Where a count stands. It is rounded to the nearest."""

    @staticmethod
    def plain(value: float) -> int:
        return math.floor(value + 0.5)


def evaluate(text: str, values: Values) -> float:
    try:
        result = _value(_parsed(text), values)
    except ZeroDivisionError:
        raise InputError(f"'{text}' divides by zero") from None
    except (ArithmeticError, ValueError):
        result = math.nan
    except (SyntaxError, TypeError):
        raise InputError(f"cannot work out '{text}': {_ALLOWED}") from None
    if not abs(result) <= MAX_NUMBER:
        raise InputError(f"'{text}' gives no finite number of at most 15 digits")
    return result


@lru_cache(maxsize=4096)
def _parsed(text: str) -> ast.expr:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"an expression may have {MAX_CHARACTERS} characters")
    if "#" in text or "\0" in text or _MARK in _USE.sub("", text):
        raise SyntaxError
    return ast.parse(_USE.sub(rf" {_MARK}\1", text).strip(), mode="eval").body


def _value(node: ast.expr, values: Values) -> float:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return float(number)
        case ast.Name(id=marked) if marked.startswith(_MARK):
            if (name := marked.removeprefix(_MARK)) not in values:
                raise InputError(unknown("parameter", name, values))
            return values[name]
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left, values), _value(right, values))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand, values))
        case ast.Call(ast.Name(id=function), arguments, []) if function in _FUNCTIONS:
            return _FUNCTIONS[function](*(_value(argument, values) for argument in arguments))
    raise SyntaxError

"""Arithmetic for reward terms and observation features.

Those are plain Python functions, which a kernel calls once, as it is compiled, with Taichi expressions for numbers.
So they cannot branch on a number: use `where` for `if`, and `&` and `|` for `and` and `or`. Taichi is imported only
then, which lets the window read their names without it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Number = Any


def _taichi() -> Any:
    from shred_sim.engine.runtime import ti

    return ti


def where(condition: Number, then: Number, otherwise: Number) -> Number:
    return _taichi().select(condition, then, otherwise)


def flag(condition: Number) -> Number:
    """1.0 or 0.0."""
    return where(condition, 1.0, 0.0)


def has(flags: Number, mask: int) -> Number:
    return (flags & int(mask)) != 0


def maximum(a: Number, b: Number) -> Number:
    return _taichi().max(a, b)


def minimum(a: Number, b: Number) -> Number:
    return _taichi().min(a, b)


def clamp(x: Number, low: Number, high: Number) -> Number:
    return minimum(maximum(x, low), high)


def sqrt(x: Number) -> Number:
    return _taichi().sqrt(x)


def exp(x: Number) -> Number:
    return _taichi().exp(x)


def soft(x: Number) -> Number:
    """Linear near zero and bounded by ±1."""
    return x / (1.0 + abs(x))


@dataclass(frozen=True)
class Only:
    """A formula that is 0, and is not worked out, unless a condition holds."""

    condition: Callable[[Any], Number]
    formula: Callable[[Any], Number]

    def __call__(self, measured: Any) -> Number:
        return where(self.condition(measured), self.formula(measured), 0.0)

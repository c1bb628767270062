"""Named columns in kernels: after `agent = s.agents[i]`, `agent.kinematics.speed` can be read and assigned.

All of this runs while a kernel is compiled and leaves plain loads and stores. A name that is bound to a row cannot be
bound to another; keep the index in a variable instead. This uses the inside of Taichi 1.7.4, whose version is pinned.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import partial
from itertools import groupby
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

from shred_sim.engine.runtime import start, ti
from shred_sim.engine.tables import Column, R, Record

_impl, _Expr = ti.lang.impl, ti.lang.expr.Expr
MOST_CPU_WORDS = 2**30  # in one table
Static: Any = ti.template()  # passed by reference, or fixed at compile time
Flag: Any = ti.u1
XY = namedtuple("XY", "x y")
F = TypeVar("F", bound=Callable[..., Any])


def while_compiling(function: F) -> F:
    """Marks plain Python that a kernel calls, so that Taichi does not warn of it."""
    function._is_wrapped_kernel = False  # type: ignore[attr-defined]
    return function


def on_cpu() -> bool:
    return start().name == "cpu"


def on_one_thread() -> bool:
    return on_cpu() and start().threads == 1


def agents_by_column() -> bool:
    """A CPU thread takes one agent at a time, so a row should lie together. A GPU's threads take neighbouring agents
    at once, so a column should.
    """
    return not on_cpu()


def _start(word: Any) -> Any:
    """A row's first word. Once the compiler knows that nothing can overflow, a column is a fixed offset from it."""
    return _impl.expr_init(word & (MOST_CPU_WORDS - 1) if on_cpu() else word)


def _element(array: Any, index: Any) -> Any:
    return _impl.subscript(None, array, index)


class _Assignable(_Expr):  # type: ignore[misc, valid-type]
    def _augassign(self, value: Any, operator: str) -> None:
        """Not atomic, unlike Taichi's own: no two threads write one row."""
        method = {"Add": "__add__", "Sub": "__sub__", "Mult": "__mul__", "BitOr": "__or__"}[operator]
        self._assign(getattr(self, method)(value))


class _Number(_Assignable):
    def __init__(self, word: Any, is_real: bool) -> None:
        super().__init__(ti.bit_cast(word, ti.f32) if is_real else word)
        self._word, self._is_real = word, is_real

    def _assign(self, value: Any) -> None:
        value = _Expr(value)
        self._word._assign(ti.bit_cast(ti.cast(value, ti.f32), ti.i32) if self._is_real else value)


class _Point(_Assignable):
    def __init__(self, x: _Number, y: _Number) -> None:
        super().__init__([x, y])
        self.x, self.y = x, y

    def _assign(self, value: Any) -> None:
        value = _impl.expr_init(value)
        self.x._assign(_element(value, 0))
        self.y._assign(_element(value, 1))


class _Numbers:
    """Several words of a row, which a kernel may index with a variable."""

    _data_oriented = True

    def __init__(self, row: "_Row", first: int, is_real: bool) -> None:
        self._row, self._first, self._is_real = row, first, is_real

    def __getitem__(self, k: Any) -> _Number:
        return _Number(self._row.word(self._first + k), self._is_real)


class _Row:
    def __init__(self, words: Any, width: int, index: Any, by_column: bool) -> None:
        self.index = index if isinstance(index, int) else _impl.expr_init(index)
        self._words, self._by_column = words, by_column
        if by_column:
            self._row_count = _impl.expr_init(words.shape[0] // width)
        else:
            self._first = index * width if isinstance(index, int) else _start(self.index * width)

    def word(self, k: Any) -> Any:
        return _element(self._words, self.index + k * self._row_count if self._by_column else self._first + k)

    def column(self, word: int, column: Column) -> Any:
        numbers = _Numbers(self, word, column.is_real)
        if column.is_point:
            return _Point(numbers[0], numbers[1])
        return numbers if column.count else numbers[0]


class Rows(Generic[R]):
    """A table, as a kernel sees it."""

    def __init__(self, record: type[R], words: Any, by_column: bool = False) -> None:
        self._record, self._words, self._by_column = record, words, by_column

    def __getitem__(self, index: Any) -> R:
        return self._record(_Row(self._words, self._record.width, index, self._by_column))


@while_compiling
def index_of(row: Any) -> Any:
    return row.storage.index


@while_compiling
def reals_of(group: Any) -> Any:
    """A record of reals, by position."""
    return _Numbers(group.storage, group.first_word, is_real=True)


@while_compiling
def clear(row: Record) -> None:
    for k in range(row.width):
        _Numbers(row.storage, row.first_word, is_real=False)[k]._assign(0)  # type: ignore[arg-type]


@while_compiling
def measured(**values: Any) -> Any:
    """Values by name, for the plain Python of `formulas`. A vector of two gets `.x` and `.y`; others become lists."""

    def plain(value: Any) -> Any:
        if not (isinstance(value, _Expr) and value.is_tensor()):
            return value
        count, *inner = value.get_shape()
        if inner:
            return [XY(*(_impl.subscript(None, value, k, axis) for axis in range(2))) for k in range(count)]
        parts = [_element(value, k) for k in range(count)]
        return XY(*parts) if count == 2 else parts

    return SimpleNamespace(_data_oriented=True, **{name: plain(value) for name, value in values.items()})


@while_compiling
def write_features(out: Any, first: Any, features: tuple[Callable[[Any], Any], ...], seen: Any) -> None:
    """Consecutive ones with one condition are skipped together."""
    first = _start(first)
    for condition, group in groupby(enumerate(features), lambda item: getattr(item[1], "condition", None)):
        formulas = {k: getattr(feature, "formula", feature) for k, feature in group}
        write = while_compiling(partial(_write_all, out, first, formulas, seen))
        if condition is None:
            write()
        else:
            zeros = dict.fromkeys(formulas, lambda _: 0.0)
            _branch(_Expr(condition(seen)) != 0, write, while_compiling(partial(_write_all, out, first, zeros, seen)))


def _write_all(out: Any, first: Any, formulas: dict[int, Callable[[Any], Any]], seen: Any) -> None:
    """All are worked out before any is stored, since the compiler must assume that a store changes the state."""
    values = {k: evaluated(ti.cast(_Expr(formula(seen)), ti.f32)) for k, formula in formulas.items()}
    for k, value in values.items():
        _element(out, first + k)._assign(value)


@ti.func
def _branch(condition: Flag, then: Static, otherwise: Static) -> None:
    if condition:
        then()
    else:
        otherwise()


@while_compiling
def evaluated(value: Any) -> Any:
    """Computed once, here, however often it is used."""
    return _impl.expr_init(value)


@while_compiling
def assign(column: Any, value: Any) -> None:
    column._assign(value)


@while_compiling
def assign_if(condition: Any, *assignments: tuple[Any, Any]) -> None:
    """Each (variable, value), without a branch. That is quicker where the condition is hard to predict."""
    condition = evaluated(condition)
    for variable, value in assignments:
        variable._assign(ti.select(condition, value, variable))


@while_compiling
def parallel(block: int) -> None:
    """Configure the next loop. With one CPU thread it runs in the caller: waking a worker costs about 60 µs."""
    if on_cpu():
        ti.loop_config(**({"serialize": True} if on_one_thread() else {"block_dim": block}))

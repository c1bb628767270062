"""Tables with named, typed columns. One declaration serves NumPy, PyTorch and the kernels.

A `Record` class declares a row. Compiling fills NumPy arrays of its `dtype`. A `Table` holds rows on the simulator's
device as 32-bit words, and shows each column as a tensor. `kernels.access` gives kernels the same names.
No code depends on the order of the columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, cast

import numpy as np


class Storage(Protocol):
    def column(self, word: int, column: "Column") -> Any:
        """The column that starts at that word of a row."""


@dataclass
class Column:
    is_real: bool
    count: int = 0  # 0 for a single number
    is_point: bool = False
    word: int = 0  # its first, within its record

    @property
    def width(self) -> int:
        return max(self.count, 1)

    def dtype(self, bits: int) -> np.dtype[Any]:
        number = np.dtype(f"{'float' if self.is_real else 'int'}{bits}")
        return np.dtype((number, (self.count,))) if self.count else number

    def __get__(self, record: "Record", owner: type) -> Any:
        return record.storage.column(record.first_word + self.word, self)


def real(count: int = 0) -> Column:
    return Column(True, count)


def whole(count: int = 0) -> Column:
    """Integers: indices, counts, flags and members of an enum."""
    return Column(False, count)


def point() -> Column:
    """Two reals, which kernels take as one vector."""
    return Column(True, 2, is_point=True)


R = TypeVar("R", bound="Record")


@dataclass
class Group(Generic[R]):
    """A record within a record."""

    record: type[R]
    word: int = 0

    @property
    def width(self) -> int:
        return self.record.width

    def dtype(self, bits: int) -> np.dtype[Any]:
        return self.record.dtype_of(bits)

    def __get__(self, record: "Record", owner: type) -> R:
        return self.record(record.storage, record.first_word + self.word)


class Record:
    """An instance is a view: of whole columns in Python, and of one row in a kernel."""

    width: ClassVar[int]  # in words
    dtype: ClassVar[np.dtype[Any]]  # in 64 bits, for compiling
    declared: ClassVar[dict[str, "Column | Group[Any]"]]
    _data_oriented = True  # lets Taichi bind a name to an instance

    def __init__(self, storage: Storage, first_word: int = 0) -> None:
        self.storage, self.first_word = storage, first_word

    def __init_subclass__(cls) -> None:
        cls.declared = {name: column for name, column in vars(cls).items() if isinstance(column, Column | Group)}
        assert not cls.declared.keys() & {"width", "dtype", "declared", "storage", "first_word", "zeros"}
        cls.width = 0
        for column in cls.declared.values():
            column.word, cls.width = cls.width, cls.width + column.width
        cls.dtype = cls.dtype_of(64)

    @classmethod
    @cache
    def dtype_of(cls, bits: int) -> np.dtype[Any]:
        return np.dtype([(name, column.dtype(bits)) for name, column in cls.declared.items()])

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...]) -> np.ndarray:
        return np.zeros(shape, cls.dtype)

    @classmethod
    def words_of(cls, path: str) -> tuple[range, np.dtype[Any]]:
        """Where in a row a column such as "kinematics.xy" lies, and its type there."""
        name, _, rest = path.partition(".")
        column = cls.declared[name]
        words, dtype = range(column.width), column.dtype(32)
        if isinstance(column, Group) and rest:
            words, dtype = column.record.words_of(rest)
        return range(column.word + words.start, column.word + words.stop), dtype

    @classmethod
    def with_columns(cls, name: str, columns: Mapping[str, Column]) -> type[Self]:
        """A record whose columns follow from a declaration elsewhere."""
        return cast(type[Self], type(name, (cls,), dict(columns)))


class Rows:
    """A table that is made a part at a time."""

    def __init__(self, empty: np.ndarray) -> None:
        self._parts, self.count = [empty], 0

    def add(self, rows: np.ndarray) -> int:
        """Returns where they start."""
        self._parts.append(rows)
        self.count += len(rows)
        return self.count - len(rows)

    def joined(self) -> np.ndarray:
        return joined(self._parts)


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Of the first part's type. Records are copied as bytes, in a fifth of the time that NumPy takes by columns."""
    dtype = parts[0].dtype
    if not dtype.names:
        return np.concatenate(parts, dtype=dtype)
    return np.concatenate([part.astype(dtype, copy=False).view(f"V{dtype.itemsize}") for part in parts]).view(dtype)

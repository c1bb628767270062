"""Records on the simulator's device."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor

from shred_sim.engine import runtime
from shred_sim.engine.tables import Column, R, Record


class Table(Generic[R]):
    """Rows of one record, of any shape. Kernels index them as if flattened.

    Normally a row's words lie together. With `by_column`, each column's do.
    """

    def __init__(self, record: type[R], *shape: int, by_column: bool = False) -> None:
        self.record, count = record, math.prod(shape)
        self.words = words(max(count, 1) * record.width)
        used = self.words[: count * record.width]
        self._rows = used.view(record.width, *shape).movedim(0, -1) if by_column else used.view(*shape, record.width)
        self._views: dict[tuple[int, int], Tensor] = {}
        self.columns = record(self)

    @classmethod
    def of(cls, record: type[R], rows: np.ndarray) -> "Table[R]":
        """From an array of `record.dtype`."""
        table = cls(record, *rows.shape)
        table.write(slice(None), rows)
        return table

    def column(self, word: int, column: Column) -> Tensor:
        """A view, with the table's shape and then the column's."""
        if (word, column.count) not in self._views:
            typed = self._rows.view(torch.float32) if column.is_real else self._rows
            self._views[word, column.count] = typed[..., slice(word, word + column.count) if column.count else word]
        return self._views[word, column.count]

    def write(self, index: slice | list[int], rows: np.ndarray) -> None:
        packed = np.ascontiguousarray(rows.astype(self.record.dtype_of(32))[..., None])
        self._rows[index] = torch.from_numpy(packed.view(np.int32)).to(self.words.device)

    def read(self, index: Any = slice(None)) -> np.ndarray:
        """A copy of some rows, as a structured array."""
        return as_records(self._rows[index], self.record.dtype_of(32))

    def picker(self, columns: Mapping[str, str]) -> "Picker":
        found = {name: self.record.words_of(path) for name, path in columns.items()}
        picked = torch.tensor([word for span, _ in found.values() for word in span], device=self.words.device)
        return Picker(self._rows, picked, np.dtype([(name, dtype) for name, (_, dtype) in found.items()]))


class Shelf:
    """A table for kernels to read, in parts. One part can be replaced while the others stay where they are."""

    def __init__(self, record: type[Record] | None, sizes: Sequence[int]) -> None:
        """Without a record it holds integers."""
        self._record, self._width = record, record.width if record else 1
        self._sizes, self._starts = list(sizes), [0, *accumulate(sizes)]
        self.words = words(max(sum(sizes), 1) * self._width)

    def room_for(self, part: int, count: int) -> int:
        """The part's first row. One that outgrows its room moves to the end, with room to spare."""
        if count > self._sizes[part]:
            self._starts[part], self._sizes[part] = len(self.words) // self._width, 2 * count
            self.words = torch.cat([self.words, words(2 * count * self._width)])
        return self._starts[part]

    def put(self, part: int, rows: np.ndarray) -> None:
        if len(rows):
            start = self.room_for(part, len(rows)) * self._width
            packed = words_of(self._record, rows) if self._record else integers(rows)
            self.words[start : start + len(packed)] = packed


class Picker:
    """Copies a few columns of a table in one operation. The copies stay on the device until `as_records`."""

    def __init__(self, rows: Tensor, picked: Tensor, dtype: np.dtype[Any]) -> None:
        self._rows, self._picked, self.dtype = rows, picked, dtype

    def pick(self) -> Tensor:
        return self._rows.index_select(-1, self._picked)


def as_records(rows: Tensor, dtype: np.dtype[Any]) -> np.ndarray:
    """Words (..., width) as a structured array (...) of its own."""
    return np.array(rows.cpu().numpy(), order="C").view(dtype)[..., 0]


def words(count: int) -> Tensor:
    """Zeros. There is at least one, since Taichi cannot take an empty array."""
    return torch.zeros(max(count, 1), dtype=torch.int32, device=runtime.start().device)


def integers(values: np.ndarray) -> Tensor:
    """Flattened, on the device."""
    return _on_device(values.astype(np.int32))


def words_of(record: type[R], rows: np.ndarray) -> Tensor:
    """For kernels alone to read. On the CPU, rows that are in 32 bits already are not copied."""
    return _on_device(rows.astype(record.dtype_of(32), copy=False)) if rows.size else words(record.width)


def _on_device(rows: np.ndarray) -> Tensor:
    return torch.from_numpy(rows.ravel().view(np.int32)).to(runtime.start().device) if rows.size else words(1)

"""Results with a row for each rollout. Imports neither torch nor Taichi."""

import csv
import html
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shred_sim.files import replacing

_ROWS_SHOWN = 20  # in a notebook


def as_text_cell(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")) else cell


class Table(dict[str, np.ndarray]):
    """Columns of one length, by name, so `pandas.DataFrame` takes it. NaN stands for a figure that does not apply."""

    @classmethod
    def stacked(cls, parts: Sequence["Table"]) -> "Table":
        """One below another. All have the first one's columns."""
        return cls({name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())})

    @property
    def row_count(self) -> int:
        return len(next(iter(self.values()), ()))

    def take(self, rows: np.ndarray | Sequence[int] | slice) -> "Table":
        return Table({name: column[rows] for name, column in self.items()})

    def row(self, number: int) -> dict[str, Any]:
        return next(self.take([number]).rows())

    def rows(self) -> Iterator[dict[str, Any]]:
        """As plain Python values."""
        for cells in zip(*(column.tolist() for column in self.values()), strict=True):
            yield dict(zip(self, cells, strict=True))

    def save_csv(self, path: str | Path) -> None:
        """Flags are 0 or 1, and a figure that does not apply is left empty."""
        with replacing(Path(path)) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(self), *(map(_csv_cell, row.values()) for row in self.rows())])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[Any]) -> str:
            texts = (f"{cell:.4g}" if isinstance(cell, float) else html.escape(str(cell)) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        body = "".join(line("td", row.values()) for row in self.take(slice(_ROWS_SHOWN)).rows())
        return f"<table>{line('th', self)}{body}</table><p>{self.row_count} rows</p>"


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text_cell(value)
    return "" if value != value else int(value) if isinstance(value, bool) else value

"""CSV files as people save them: any of the usual separators, a title above the header, and either decimal mark."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shred_sim.errors import InputError
from shred_sim.files import read_limited
from shred_sim.scene.formats.parsing import MAX_FILE_MB

_SEPARATORS = ",;\t|"
_TITLE_LINES = 30
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_TIDY = str.maketrans({"−": "-", **dict.fromkeys(" \u00a0\u202f'’")})


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    lines: list[int]
    rows: list[list[str]]
    decimal: str

    def texts(self, column: str) -> list[str]:
        k = self.header.index(column)
        return [row[k].strip() for row in self.rows]

    def numbers(self, column: str, optional: bool = False) -> np.ndarray:
        """An optional column may be absent or have empty cells, which give NaN."""
        texts = self.texts(column) if column in self.header else [""] * len(self.rows)
        values, grouping = np.full(len(texts), np.nan), "." if self.decimal == "," else ","
        for k, text in enumerate(texts):
            whole, _, fraction = text.translate(_TIDY).partition(self.decimal)
            plain = whole.replace(grouping, "") if _GROUPED[grouping].fullmatch(whole) else whole
            if optional and text.lower() in ("", "nan", "na", "n/a"):
                continue
            try:
                values[k] = float("?" if grouping in plain else f"{plain}.{fraction}" if fraction else plain)
            except ValueError:
                values[k] = np.nan
            if not np.isfinite(values[k]):
                raise InputError(
                    f"{self.name}, line {self.lines[k]}: {column} must be a finite number, not '{text[:30]}'"
                )
        return values


def read_table(path: Path, needed: tuple[str, ...]) -> Table:
    """The header is the first line that names every needed column."""
    lines = io.StringIO(read_limited(path, MAX_FILE_MB).decode("utf-8-sig", "replace"), newline=None).readlines()
    if lines and "\0" in lines[0]:
        raise InputError(f"{path.name}: not UTF-8 text; save it as 'CSV UTF-8'")
    try:
        for top, separator in (
            (top, separator) for top in range(min(_TITLE_LINES, len(lines))) for separator in _SEPARATORS
        ):
            reader = csv.reader(lines[top:], delimiter=separator, skipinitialspace=True)
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in next(reader, [])]
            if set(needed) <= set(header):
                numbered = [(top + reader.line_num, row) for row in reader if "".join(row).strip()]
                return _table(path.name, header, numbered)
    except csv.Error as error:
        raise InputError(f"{path.name}: not a valid CSV file: {error}") from None
    raise InputError(f"{path.name}: no header names the columns {', '.join(needed)}")


def _table(name: str, header: list[str], numbered: list[tuple[int, list[str]]]) -> Table:
    width = max(k for k, column in enumerate(header, 1) if column)
    if twice := [column for column in header if column and header.count(column) > 1]:
        raise InputError(f"{name}: two columns are named {twice[0]}")
    for line, row in numbered:
        if len(row) < width or "".join(row[len(header) :]).strip():
            raise InputError(f"{name}, line {line}: has {len(row)} values for {width} columns")
    doubtful = None
    for line, cell in ((line, cell.translate(_TIDY).strip()) for line, row in numbered for cell in row):
        marks = [mark for mark in cell if mark in ".,"]
        if marks and _NUMBER.fullmatch(cell):
            if not _GROUPED[marks[-1]].fullmatch(cell):  # this one can only be a decimal mark
                decimal = marks[-1]
                break
            doubtful = doubtful or ("," in marks and (line, cell))
    else:
        if doubtful:
            raise InputError(
                f"{name}, line {doubtful[0]}: '{doubtful[1]}' could have a decimal comma or a thousands "
                "separator; save the numbers with a decimal point"
            )
        decimal = "."
    return Table(name, header, [line for line, _ in numbered], [row for _, row in numbered], decimal)

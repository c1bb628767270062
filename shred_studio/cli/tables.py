"""Readable tables of figures with intervals."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from shred_studio.cli.options import out

if TYPE_CHECKING:
    from shred_learn.evaluation.intervals import Estimate


def cell(estimate: "Estimate | None", form: str = ".1%") -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:{form}} [{estimate.low:{form}}, {estimate.high:{form}}]".replace("%,", ",").replace(
        "%]", "]"
    )


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(item)) for item in row))
    if table.row_count:
        out.print(title)
        out.print(table, soft_wrap=False)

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
    if estimate.low is None or estimate.high is None:
        return f"{estimate.value:{form}}"
    low, high = (f"{end:{form}}".removesuffix("%") for end in (estimate.low, estimate.high))
    return f"{estimate.value:{form}} [{low}, {high}]"


def show_replays(commands: Iterable[str]) -> None:
    """A line each, so that it can be copied whole."""
    if lines := list(filter(None, commands)):
        out.print("\n".join(["Replay them, in that order:", *lines, ""]))


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(item)) for item in row))
    if table.row_count:
        out.print(title)
        out.print(table, soft_wrap=False)

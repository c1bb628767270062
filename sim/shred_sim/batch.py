"""Work over many files, in which a bad one costs only its own result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from shred_sim.errors import InputError, describe

Item = TypeVar("Item")
Result = TypeVar("Result")
_ENDS_BATCH = "ends_batch"


@contextmanager
def not_the_files_fault() -> Iterator[None]:
    """An error in here ends any batch. Figures from only the scenes that a planner survives would flatter it."""
    try:
        yield
    except Exception as error:
        setattr(error, _ENDS_BATCH, True)
        raise


@dataclass(frozen=True)
class Skipped:
    source: str
    cause: str

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class Batch:
    def __init__(self, advance: Callable[[], None] = lambda: None) -> None:
        self.skipped: list[Skipped] = []
        self.advance = advance  # called after each item

    def each(
        self, items: Iterable[Item], work: Callable[[Item], Result], name: Callable[[Item], str] = str
    ) -> Iterator[Result]:
        """The results of the items that work. If none does, the first one's error is raised."""
        first_error, worked = None, False
        for item in items:
            try:
                result = work(item)
            except Exception as error:  # whatever a file provokes, foreseen or not
                if getattr(error, _ENDS_BATCH, False):
                    raise
                first_error = first_error or error
                self.skip(name(item), describe(error))
            else:
                worked = True
                yield result
            self.advance()
        if first_error and not worked:
            unforeseen = not isinstance(first_error, InputError)  # which needs its traceback
            raise first_error if unforeseen or len(self.skipped) == 1 else self.total_failure()

    def skip(self, source: str, cause: str) -> None:
        """A cause that starts with the file's name loses that part."""
        named, _, rest = cause.partition(": ")
        entry = Skipped(source, rest if rest and source.startswith(named) else cause)
        if entry not in self.skipped:
            self.skipped.append(entry)

    def total_failure(self) -> InputError:
        listed = "; ".join(map(str, self.skipped[:3])) + "; …" * (len(self.skipped) > 3)
        return InputError(
            listed if len(self.skipped) == 1 else f"none of {len(self.skipped)} inputs can be used: {listed}"
        )

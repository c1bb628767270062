"""Work over many files, in which a bad one costs only its own result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import Any, TypeVar

from shred_sim.errors import InputError, describe

Item = TypeVar("Item")
Part = TypeVar("Part")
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


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of an item whose work raised an error."""

    error: Exception

    @property
    def ends_batch(self) -> bool:
        return getattr(self.error, _ENDS_BATCH, False)


class Lasting:
    """A large part of some work, such as a policy, that is pickled once however many calls use it."""


Outcomes = Callable[[Iterable[Any], Callable[[Any], Any]], Iterator[tuple[Any, Any]]]


def attempt(work: Callable[[Item], Result], item: Item) -> Result | Failure:
    try:
        return work(item)
    except Exception as error:  # whatever a file provokes, foreseen or not
        return Failure(error)


def in_turn(items: Iterable[Item], work: Callable[[Item], Result]) -> Iterator[tuple[Item, Result | Failure]]:
    return ((item, attempt(work, item)) for item in items)


def _on_part(work: Callable[[Item, Part], Result], item_and_part: tuple[Item, Part]) -> Result:
    return work(*item_and_part)


def _whole(parts: Iterable[tuple[Any, Any]]) -> list[Any] | Failure:
    outcomes = []
    for _, outcome in parts:
        if isinstance(outcome, Failure) and outcome.ends_batch:
            return outcome
        outcomes.append(outcome)
    return next((outcome for outcome in outcomes if isinstance(outcome, Failure)), outcomes)


class Batch:
    """By itself it works in this process. One from `shred_learn.sharing` also uses others, and resumes.

    So `work` has no effect but its result, and reads no files but the scenes that its arguments name.
    """

    def __init__(self, advance: Callable[[], None] = lambda: None, outcomes: Outcomes = in_turn) -> None:
        self.advance, self._outcomes = advance, outcomes  # `advance` is called after each item
        self._skipped: dict[Skipped, None] = {}

    @property
    def skipped(self) -> list[Skipped]:
        return list(self._skipped)

    def map(self, items: Iterable[Item], work: Callable[[Item], Result]) -> Iterator[Result]:
        """Every item's result, in order. The first error ends it."""
        for _, outcome in self._outcomes(items, work):
            if isinstance(outcome, Failure):
                raise outcome.error
            yield outcome
            self.advance()

    def each(
        self, items: Iterable[Item], work: Callable[[Item], Result], name: Callable[[Item], str] = str
    ) -> Iterator[Result]:
        """The results of the items that work, in order. If none does, the first one's error is raised."""
        return self._sparing(self._outcomes(items, work), name)

    def each_in_parts(
        self,
        items: Sequence[Item],
        parts: Sequence[Part],
        work: Callable[[Item, Part], Result],
        name: Callable[[Item], str] = str,
    ) -> Iterator[list[Result]]:
        """Like `each`, so that processes can share even one item. It works only if all its parts do."""
        outcomes = self._outcomes(list(product(items, parts)), partial(_on_part, work))
        wholes = ((item, _whole(islice(outcomes, len(parts)))) for item in items)
        return self._sparing(wholes, name)

    def each_here(
        self, items: Iterable[Item], work: Callable[[Item], Result], name: Callable[[Item], str] = str
    ) -> Iterator[Result]:
        """The same in this process and never from an earlier run, so that `work` may read and write what it likes."""
        return self._sparing(in_turn(items, work), name)

    def _sparing(self, outcomes: Iterator[tuple[Item, Any]], name: Callable[[Item], str]) -> Iterator[Any]:
        first_error, worked = None, False
        for item, outcome in outcomes:
            if not isinstance(outcome, Failure):
                worked = True
                yield outcome
            elif outcome.ends_batch:
                raise outcome.error
            else:
                first_error = first_error or outcome.error
                self.skip(name(item), describe(outcome.error))
            self.advance()
        if first_error and not worked:
            unforeseen = not isinstance(first_error, InputError)  # which needs its traceback
            raise first_error if unforeseen or len(self.skipped) == 1 else self.total_failure()

    def skip(self, source: str, cause: str) -> None:
        """A cause that starts with the file's name loses that part."""
        named, _, rest = cause.partition(": ")
        self._skipped[Skipped(source, rest if rest and source.startswith(named) else cause)] = None

    def total_failure(self) -> InputError:
        listed = "; ".join(map(str, self.skipped[:3])) + "; …" * (len(self.skipped) > 3)
        return InputError(
            listed if len(self.skipped) == 1 else f"none of {len(self.skipped)} inputs can be used: {listed}"
        )

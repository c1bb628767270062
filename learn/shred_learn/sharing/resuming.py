"""Which of an earlier run's results may be used again."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from operator import length_hint

from shred_learn.sharing.board import Task
from shred_learn.sharing.fingerprints import Fingerprints, product_version
from shred_learn.sharing.journal import Journal, run_name
from shred_sim.errors import describe
from shred_sim.files import home

FOLDER = "unfinished"
_NAMING_TASKS = 8


class Resumer:
    """A result's key covers its work, its item, the device and the product.

    Each function that does work has a journal, which is named by its first tasks and their count.
    """

    def __init__(self, device: str, trust_code: bool, note: Callable[[str], None]) -> None:
        self._device, self._trust_code, self._note = device, trust_code, note
        self._fingerprints = Fingerprints()
        self._journals: dict[str, Journal] = {}

    def tasks(self, items: Iterable[object], work: object) -> Iterator[Task]:
        """Those whose result is in the journal are done already."""
        function, count = getattr(getattr(work, "func", work), "__qualname__", ""), length_hint(items)
        work_key = self._key((product_version(), self._device, work))
        keyed = ((Task(item), work_key and self._key((work_key, item))) for item in items)
        first = list(islice(keyed, _NAMING_TASKS))
        if function not in self._journals and (keys := [key for _, key in first if key]):
            self._journals[function] = Journal(home() / FOLDER, run_name(count, keys), self._note)
        for task, key in chain(first, keyed):
            if key and (journal := self._journals.get(function)):
                task.keep = partial(journal.put, key)
                if stored := self._stored(journal, key):
                    task.outcome, task.done = pickle.loads(stored), True
            yield task

    def tell_how_to_go_on(self) -> None:
        if any(journal.has_results() for journal in self._journals.values()):
            how = " with --resume" * (self._fingerprints.met_users_code and not self._trust_code)
            self._note(f"Stopped. Run the same again{how} to go on from the results so far.")

    def close(self, finished: bool) -> None:
        for journal in self._journals.values():
            journal.close(finished)

    def _stored(self, journal: Journal, key: bytes) -> bytes | None:
        if journal.inherited and self._fingerprints.met_users_code and not self._trust_code:
            journal.disown()
            self._note("Starting anew, since your code may have changed. --resume goes on from a stopped run.")
        if stored := journal.get(key):
            self._note(f"Going on from a stopped run, which left {journal.inherited} of its results.")
        return stored

    def _key(self, value: object) -> bytes | None:
        try:
            return self._fingerprints.of(value)
        except Exception as error:  # a user's object may refuse to be pickled in any way
            self._note(f"This run cannot be resumed, since its work cannot be recognised again ({describe(error)}).")
            return None

"""The process that runs the job: it works through the items itself, and takes on helpers once they would pay."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from operator import length_hint
from typing import Any

from shred_learn.sharing.board import Board, Task
from shred_learn.sharing.helpers import Helpers
from shred_learn.sharing.machine import usable_cores
from shred_learn.sharing.parcels import Packer, pack_outcome
from shred_learn.sharing.ranks import Ranks
from shred_learn.sharing.resuming import Resumer
from shred_sim.batch import Batch, Failure, attempt
from shred_sim.errors import describe

HELPER_START_S = 6.0  # about what it takes to import everything and load the kernels
_ITEMS_AHEAD = 16  # for each process: so many items and results are in memory at most

Note = Callable[[str], None]


@contextmanager
def leading(
    device: str, threads: int | None, ranks: Ranks | None, note: Note, *, journal: bool, trust_code: bool
) -> Iterator[Batch]:
    """The journal outlives the block only if that fails. `trust_code` resumes even work with a user's code."""
    note = _once(note)
    cores = threads or (1 if device == "cuda" else usable_cores())
    resumer = Resumer(device, trust_code, note) if journal else None
    leader, finished = Leader(device, cores, ranks, resumer, note), False
    try:
        yield Batch(outcomes=leader.outcomes)
        finished = True
    except KeyboardInterrupt:
        if resumer:
            resumer.tell_how_to_go_on()
        raise
    finally:
        leader.helpers.close()
        if resumer:
            resumer.close(finished)


def _once(note: Note) -> Note:
    said: set[str] = set()

    def say(line: str) -> None:
        if line not in said:
            said.add(line)
            note(line)

    return say


class Pace:
    """How long the leader's own items take, from which follows how many helpers would earn their start."""

    def __init__(self) -> None:
        self.calls = 0
        self.unposted = 0  # items that are not on the board yet; negative if their number is unknown
        self._items, self._spent_s, self._first_s = 0, 0.0, 0.0
        self._since: float | None = None

    @contextmanager
    def working(self) -> Iterator[None]:
        self._since = began = time.monotonic()
        yield
        self._since, self._items, self._spent_s = None, self._items + 1, self._spent_s + time.monotonic() - began
        self._first_s = self._first_s or self._spent_s

    def helpers_for(self, open_tasks: int) -> int:
        since = self._since
        running_s = 0.0 if since is None else time.monotonic() - since
        spent_s = self._spent_s + running_s
        if spent_s < HELPER_START_S:
            return 0
        item_s = max(running_s, (self._spent_s - self._first_s) / max(1, self._items - 1))  # the first loads kernels
        open_ended = self.calls > 1 or self.unposted < 0  # like a search, which may well go on as long again
        ahead_s = (open_tasks - 1 + max(0, self.unposted)) * item_s + spent_s * open_ended
        return min(open_tasks - 1, int(ahead_s / HELPER_START_S))


class Leader:
    def __init__(self, device: str, cores: int, ranks: Ranks | None, resumer: Resumer | None, note: Note) -> None:
        self._board, self._pace, self._packer = Board(), Pace(), Packer()
        self._resumer, self._note = resumer, note
        self._processes = len(ranks.lines) + 1 if ranks else cores
        self.helpers = Helpers(self._board, device, self._deliver, note)
        for line in ranks.lines if ranks else ():
            self.helpers.add_rank(line.rank, line)
        if not ranks and cores > 1:
            self.helpers.start_when(lambda: min(cores - 1, self._pace.helpers_for(self._board.open_tasks)))

    def outcomes(self, items: Iterable[Any], work: Callable[[Any], Any]) -> Iterator[tuple[Any, Any]]:
        self._pace.calls += 1
        coming, tasks = self._tasks(items, work), deque[Task]()
        try:
            while True:
                tasks.extend(islice(coming, _ITEMS_AHEAD * self._processes - len(tasks)))
                if not tasks:
                    return
                while own := self._board.for_leader(tasks):
                    self._do(own, work)
                first = tasks.popleft()
                yield first.item, first.outcome
        finally:
            for task in tasks:  # nobody wants them any more
                self._board.settle(task, None)

    def _tasks(self, items: Iterable[Any], work: Callable[[Any], Any]) -> Iterator[Task]:
        packed_work = self._packed(work) if self._processes > 1 else None
        self._pace.unposted = length_hint(items)
        for task in self._resumer.tasks(items, work) if self._resumer else map(Task, items):
            self._pace.unposted -= 1
            if not task.done and packed_work and (packed_item := self._packed(task.item)):
                task.parcel = packed_work, packed_item
                self._board.offer(task)
            yield task
        self._pace.unposted = 0

    def _packed(self, value: object) -> bytes | None:
        try:
            return self._packer.pack(value)
        except Exception as error:  # a user's object may refuse to be pickled in any way
            self._note(f"Working in one process, since the work cannot be sent to others ({describe(error)}).")
            return None

    def _do(self, task: Task, work: Callable[[Any], Any]) -> None:
        with self._pace.working():
            outcome = attempt(work, task.item)
        if task.keep and not isinstance(outcome, Failure):
            task.keep(pack_outcome(outcome))
        self._board.settle(task, outcome)

    def _deliver(self, task: Task, packed: bytes) -> None:
        """From a helper. A failure is not kept, since its cause may have passed by the next run."""
        outcome = pickle.loads(packed)
        if task.keep and not isinstance(outcome, Failure):
            task.keep(packed)
        self._board.settle(task, outcome)

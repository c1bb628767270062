"""The items that wait for a process, shared between the leader's own work and the threads that feed its helpers."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

_WARMING_UP_S = 4.0  # a helper's first item takes about this much longer, since it loads the kernels
_NAP_S = 0.2  # Ctrl-C does not interrupt a wait on Windows


@dataclass(eq=False)
class Task:
    item: Any
    keep: Callable[[bytes], None] | None = None  # puts its pickled result in the journal
    parcel: tuple[bytes, bytes] | None = None  # the work and the item, pickled; without it the task stays here
    taken: bool = False
    overtake_until: float = 0.0  # till then, the leader would be done with it before the helper that has it
    done: bool = False
    outcome: Any = None


class Board:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._offered: deque[Task] = deque()
        self._open: set[Task] = set()  # those that a helper could do, and that are not done
        self._closed = False

    @property
    def open_tasks(self) -> int:
        return len(self._open)

    def offer(self, task: Task) -> None:
        """A new task, or one that a helper has lost."""
        with self._changed:
            if not task.done:
                task.taken = False
                self._offered.append(task)
                self._open.add(task)
                self._changed.notify_all()

    def for_helper(self, cold: bool) -> Task | None:
        """Waits for a task. None when the board has closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._has_offer())
            if self._closed:
                return None
            task = self._offered.popleft()
            task.taken, task.overtake_until = True, time.monotonic() + _WARMING_UP_S if cold else 0.0
            return task

    def for_leader(self, tasks: Sequence[Task]) -> Task | None:
        """One of these that nobody has, or that it would finish sooner. None as soon as the first of them is done."""
        with self._changed:
            while not tasks[0].done:
                free = (task for task in tasks if not task.done and not task.taken)
                slow = (task for task in tasks if not task.done and time.monotonic() < task.overtake_until)
                if task := next(free, None) or next(slow, None):
                    task.taken, task.overtake_until = True, 0.0
                    self._has_offer()
                    return task
                self._changed.wait(_NAP_S)
            return None

    def settle(self, task: Task, outcome: Any) -> None:
        """The first outcome counts."""
        with self._changed:
            if not task.done:
                task.outcome, task.parcel, task.taken, task.done = outcome, None, True, True
                self._open.discard(task)
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _has_offer(self) -> bool:
        while self._offered and self._offered[0].taken:
            self._offered.popleft()
        return bool(self._offered)

"""The leader's side of its helpers. A thread for each hands it tasks from the board."""

import sys
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from shred_learn.sharing.board import Board, Task
from shred_learn.sharing.machine import room_for_processes
from shred_learn.sharing.serving import Line, Order, serve_parent
from shred_sim.processes import SPAWN

_LOOK_EVERY_S = 0.25


class Helpers:
    def __init__(
        self, board: Board, device: str, deliver: Callable[[Task, bytes], None], note: Callable[[str], None]
    ) -> None:
        self._board, self._device, self._deliver, self._note = board, device, deliver, note
        self._processes: list[BaseProcess] = []
        self._warm: set[Line] = set()  # those that have done an item, and so have about the memory that they need
        self._threads: list[threading.Thread] = []
        self._closing, self._starting = threading.Event(), threading.Lock()

    def add_rank(self, rank: int, line: Line) -> None:
        self._in_thread(lambda: self._feed(line, f"rank {rank}", may_overtake=False))

    def start_when(self, wanted: Callable[[], int]) -> None:
        """Keeps asking how many processes are wanted, even while the leader is deep in an item. None is replaced."""

        def watch() -> None:
            while not self._closing.wait(_LOOK_EVERY_S):
                if (missing := wanted() - len(self._processes)) > 0:
                    growing = len(self._processes) - len(self._warm)
                    for _ in range(min(missing, room_for_processes() - growing)):
                        self._start_process()

        self._in_thread(watch)

    def close(self) -> None:
        """Its own processes are killed. Ranks finish the item that they have."""
        with self._starting:
            self._closing.set()
        self._board.close()
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()
        for thread in self._threads:
            thread.join(_LOOK_EVERY_S if self._processes else None)  # a planner's own child may hold a pipe open

    def _start_process(self) -> None:
        with self._starting:
            if self._closing.is_set():
                return
            ours, theirs = SPAWN.Pipe()
            with theirs:
                process = SPAWN.Process(target=serve_parent, args=(theirs,))
                process.start()
            self._processes.append(process)
            self._in_thread(lambda: self._feed(ours, f"helper process {process.pid}", may_overtake=True))

    def _in_thread(self, target: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=target, daemon=True))
        self._threads[-1].start()

    def _feed(self, line: Line, name: str, may_overtake: bool) -> None:
        task, last_work = None, None
        try:
            line.send(self._device)
            line.recv()
            while task := self._board.for_helper(cold=may_overtake and line not in self._warm):
                if parcel := task.parcel:
                    work, item = parcel
                    line.send(Order(None if work == last_work else work, item, sys.path))
                    self._deliver(task, line.recv())
                    last_work = work
                    self._warm.add(line)
            line.send(None)
        except Exception as error:  # whatever it was, the leader must not wait for this task
            self._warm.add(line)
            if task:
                self._board.offer(task)
            if not self._closing.is_set():
                cause = "it ended, perhaps for lack of memory" if isinstance(error, EOFError | OSError) else repr(error)
                self._note(f"Going on without {name}: {cause}. The others take over its work.")

"""The window's handle on its worker process. Only the newest job and study count: other replies are dropped."""

import multiprocessing
import queue
import threading
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from typing import Any

from shred_sim.processes import end_with_parent
from shred_studio.editor.messages import Cancel, Done, Ended, Failed, Job, Ready, Reply, Request, StudyJob


def _run(jobs: Connection, replies: Connection) -> None:
    end_with_parent()
    from shred_studio.editor.serving import serve

    with suppress(EOFError, BrokenPipeError):
        serve(jobs, replies)


class Worker:
    def __init__(self) -> None:
        self.job: Job | None = None  # the one being worked on
        self._numbers, self._mourned = count(1), False
        self._job_number = self._study_number = 0
        self._start()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def submit(self, job: Job) -> None:
        self._job_number, self.job = self._send(job), job

    def study(self, request: StudyJob | Cancel) -> None:
        """A sweep or search goes on between the jobs, until the next or a `Cancel`."""
        self._study_number = self._send(request)

    def replies(self) -> list[Reply]:
        found: list[Reply] = []
        while not self._inbox.empty():
            number, reply = self._inbox.get()
            if number in (self._job_number, self._study_number) or isinstance(reply, Ready):
                found.append(reply)
                self.job = None if isinstance(reply, Done) else self.job
        if not self._mourned and not self._process.is_alive():
            code = self._process.exitcode or 0
            how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
            self._mourned, self.job = True, None
            found.append(Ended(f"The simulator process {how}."))
            found.append(Failed(f"The simulator process {how}. The next edit or fan-out starts a new one."))
        return found

    def close(self) -> None:
        """Let it end by itself if it can, since that is when Taichi stores its compiled kernels."""
        self._outbox.put(None)
        self._process.join(5)
        self._process.kill()
        self._process.join()

    def _send(self, request: Request) -> int:
        if not self._process.is_alive():
            self._start()
        self._outbox.put((number := next(self._numbers), request))
        return number

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        (their_jobs, jobs), (replies, their_replies) = context.Pipe(False), context.Pipe(False)
        self._process = context.Process(target=_run, args=(their_jobs, their_replies), daemon=True)
        self._process.start()
        their_jobs.close()
        their_replies.close()
        self._mourned = False
        self._inbox: queue.SimpleQueue[tuple[int, Reply]] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[tuple[int, Request] | None] = queue.SimpleQueue()
        # A full pipe blocks, so neither direction may be served by the window's own thread.
        for source, sink in ((self._outbox.get, jobs.send), (replies.recv, self._inbox.put)):
            threading.Thread(target=_pump, args=(source, sink), daemon=True).start()


def _pump(source: Any, sink: Any) -> None:
    with suppress(EOFError, OSError):
        while True:
            sink(source())

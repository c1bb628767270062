"""The worker's loop. It runs in a process of its own, the only one of the window's that loads torch and Taichi.

A sweep or search runs in the background: between its steps, the worker does whatever job the window has asked for.
"""

import traceback
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

from shred_learn.baselines import names_planner
from shred_learn.experiments.results import Search, Sweep
from shred_sim import progress
from shred_sim.engine import runtime
from shred_sim.errors import InputError, describe
from shred_sim.scene.formats.kept import hand_over
from shred_studio.editor.jobs import JOBS, run_study
from shred_studio.editor.messages import Cancel, Done, Ended, Failed, Found, Job, Ready, Status, StudyJob


class _Superseded(BaseException):
    """A newer request is waiting. Nothing on the way may take this for an error."""


class _Closed(BaseException):
    """The window has gone."""


def serve(requests: Connection, replies: Connection) -> None:
    backend = runtime.start()
    replies.send((0, Ready(backend.name.upper() + f" ({backend.note})" * backend.passed_over_gpu)))
    with suppress(_Closed):
        Server(requests, replies).run()


class Server:
    def __init__(self, requests: Connection, replies: Connection) -> None:
        self._requests, self._replies = requests, replies
        self._job: tuple[int, Job] | None = None  # the newest of each that is waiting, with its number
        self._study: tuple[int, StudyJob | Cancel] | None = None

    def run(self) -> None:
        while True:
            self._requests.poll(None)
            self.work_off()

    def work_off(self) -> None:
        """Until no request is waiting."""
        self._do_jobs()
        while self._study:
            (number, study), self._study = self._study, None
            if not isinstance(study, Cancel):
                with suppress(_Superseded):
                    self._do_study(number, study)
            self._do_jobs()

    def _collect(self) -> None:
        while self._requests.poll():
            if (numbered := self._requests.recv()) is None:
                raise _Closed
            if not isinstance(request := numbered[1], Job):
                self._study = numbered
                continue
            if request.scene:
                hand_over(*request.scene)
            self._job = numbered

    def _do_jobs(self) -> None:
        self._collect()
        while self._job:
            (number, job), self._job = self._job, None
            with suppress(_Superseded):
                self._do_job(number, job)
            self._collect()

    def _do_job(self, number: int, job: Job) -> None:
        def check() -> None:
            self._collect()
            if self._job:
                raise _Superseded

        try:
            with progress.listening(partial(self._tell, number)):
                for reply in JOBS[job.kind](job, check):
                    self._replies.send((number, reply))
        except Exception as error:  # the window must hear of it, and editing goes on
            self._replies.send((number, Failed(_cause(error))))
        self._replies.send((number, Done()))

    def _do_study(self, number: int, study: StudyJob) -> None:
        def pause(for_jobs: bool) -> None:
            self._do_jobs() if for_jobs else self._collect()
            if self._study:
                raise _Superseded

        def report(found: Sweep | Search) -> None:
            if isinstance(found, Search):
                _ = found.failures  # worked out here, and sent along
            self._replies.send((number, Found(found)))
            pause(for_jobs=True)

        try:
            # The user's own code may keep state from step to step, so other jobs wait for the end of its batch.
            run_study(study, partial(pause, for_jobs=not names_planner(study.policy)), report)
            self._replies.send((number, Ended()))
        except Exception as error:
            self._replies.send((number, Ended(_cause(error))))

    def _tell(self, number: int, doing: str, share: float) -> None:
        self._replies.send((number, Status.of_stage(doing, share)))


def _cause(error: Exception) -> str:
    if not isinstance(error, InputError):
        traceback.print_exception(error)
    return describe(error)

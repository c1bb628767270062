"""Work that the window must wait for, such as reading a large map, during which it goes on drawing."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from threading import Event, Thread
from typing import TypeVar

from shred_sim import progress
from shred_sim.errors import InputError
from shred_studio.editor.messages import Status

_FRAME_S = 0.15
_UNANNOUNCED_S = 1.0  # work that reports no progress is taken to be quick for this long

T = TypeVar("T")


class _Abandoned(BaseException):
    """Nothing on the way may take this for an error."""


def wait_for(
    work: Callable[[], T], draw: Callable[[Status], object], cancellable: bool = False, doing: str = "Opening…"
) -> T:
    """`work` runs on another thread, so it may not touch widgets. Clicks and keys wait until it is done.

    `draw` says whether the user has cancelled. Work that changes nothing is `cancellable`, and ends at its next stage.
    """
    began, stages, result, abandoned = time.monotonic(), list[Status](), Future[T](), Event()

    def hear(stage: str, share: float) -> None:
        if abandoned.is_set():
            raise _Abandoned
        stages.append(Status.of_stage(stage, share))

    def reporting() -> None:
        try:
            with progress.listening(hear):
                result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    Thread(target=reporting, daemon=True).start()  # a pool's would keep the window from closing
    while not wait([result], _FRAME_S).done:
        is_slow = stages or time.monotonic() - began > _UNANNOUNCED_S
        status = replace(stages[-1] if stages else Status(doing), cancellable=cancellable)
        if is_slow and draw(status) and cancellable:
            abandoned.set()
            raise InputError("Not opened: it was cancelled.")
    return result.result()

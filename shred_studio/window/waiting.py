"""Work that the window must wait for, such as reading a large map, during which it goes on drawing."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from shred_sim import progress
from shred_studio.editor.messages import Status

_FRAME_S = 0.25
_UNANNOUNCED_S = 1.0  # work that reports no progress is taken to be quick for this long
_UNEXPLAINED = Status("Opening…")

T = TypeVar("T")


def wait_for(work: Callable[[], T], draw: Callable[[Status], None]) -> T:
    """`work` runs on another thread, so it may not touch widgets. Clicks and keys wait until it is done."""
    began, stages = time.monotonic(), list[Status]()

    def reporting() -> T:
        with progress.listening(lambda *stage: stages.append(Status.of_stage(*stage))):
            return work()

    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(reporting)
        while not wait([result], _FRAME_S).done:
            if stages or time.monotonic() - began > _UNANNOUNCED_S:
                draw(stages[-1] if stages else _UNEXPLAINED)
        return result.result()

"""Helper processes."""

import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType


class _ProcessWithoutMain(SpawnProcess):
    def start(self) -> None:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = main


class _ContextWithoutMain(SpawnContext):
    Process = _ProcessWithoutMain


# Python's own `spawn` runs the user's script again in every child. This one does not, so a script needs no `__main__`
# guard. What the script or a notebook defines has to be sent by value, with cloudpickle.
SPAWN = _ContextWithoutMain()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def end_with_parent() -> None:
    """Call in a spawned child: it then leaves Ctrl-C to its parent, and cannot outlive one that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

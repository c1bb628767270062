"""Helper processes."""

import multiprocessing
import os
import signal
import threading


def end_with_parent() -> None:
    """Call in a spawned child: it then leaves Ctrl-C to its parent, and cannot outlive one that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

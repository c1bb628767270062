"""Work for tests/test_sharing.py, in a module that other processes can import. It marks the current folder."""

import os
import time
from pathlib import Path


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def marks():
    """(process, item) for everything that was begun."""
    return [tuple(map(int, path.name.split("-")[1:])) for path in Path().glob("mark-*")]


def meet(item, processes):
    """Waits until so many have had an item, so that who takes part does not depend on timing."""
    Path(f"mark-{os.getpid()}-{item}").touch()
    wait_for(lambda: len(dict(marks())) >= processes)


class Planner:
    """Its item is its first speed. MEET is how many processes to wait for, and HANG the speeds that never end."""

    def __init__(self):
        self.begun = False

    def __call__(self, seen):
        if not self.begun:
            self.begun, speed = True, round(float(seen["speed"][0]))
            meet(speed, int(os.environ.get("MEET", 1)))
            wait_for(lambda: str(speed) not in os.environ.get("HANG", ""))
        return 1.0, 0.01

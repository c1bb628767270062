"""Work for tests/test_sharing.py, in a module that other processes can import."""

import os
import time
from pathlib import Path


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def meeting(folder, leader, in_helper, item):
    """The leader waits until a helper has had an item, so that the helper's part does not depend on timing."""
    if os.getpid() == leader:
        wait_for(Path(folder, "helped").exists)
        return item * item
    Path(folder, "helped").write_text(str(os.getpid()))
    return in_helper(item)

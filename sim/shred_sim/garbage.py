"""Python's collector of cycles looks through all objects again and again while millions of them are being made."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_PARTIAL_PER_FULL_COLLECTION = 100  # Python's own 10 make several while torch is imported


def spare_imported_objects() -> None:
    """For a process of our own: they live until it ends, and need not be taken apart then."""
    gc.set_threshold(*gc.get_threshold()[:2], _PARTIAL_PER_FULL_COLLECTION)
    atexit.register(gc.freeze)


@contextmanager
def collected_later() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

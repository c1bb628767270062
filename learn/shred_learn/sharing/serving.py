"""A helper's side: it does the items that come down its line. Importing this loads nothing heavy."""

import os
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from shred_sim.batch import attempt
from shred_sim.processes import end_with_parent


class Line(Protocol):
    """To one other process. Raises EOFError or OSError once that has gone."""

    def send(self, message: Any, /) -> None: ...

    def recv(self) -> Any: ...


@dataclass(frozen=True)
class Order:
    work: bytes | None  # None: as before
    item: bytes
    import_path: list[str]  # on which the user's planner was found


def serve(line: Line) -> None:
    """Is told the device and says when it is ready; then answers each `Order` with its outcome, until None comes."""
    from shred_learn.sharing.parcels import pack_outcome
    from shred_sim.engine import runtime

    runtime.start(line.recv(), 1)
    line.send(None)
    while order := line.recv():
        sys.path.extend([place for place in order.import_path if place not in sys.path])
        if order.work:
            work = pickle.loads(order.work)
        outcome = attempt(work, pickle.loads(order.item))
        sys.stdout.flush()  # what a planner printed; a helper is killed at the end
        line.send(pack_outcome(outcome))


def serve_parent(line: Line) -> None:
    end_with_parent()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with suppress(EOFError, ConnectionError):
        serve(line)
    os._exit(0)

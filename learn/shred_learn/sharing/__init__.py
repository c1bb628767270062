"""Shares a batch's work among cores and ranks, and goes on where a killed run stopped.

One process, the leader, runs the job. It posts the items on a `board`, from which it and its `helpers` take them. Those
are processes of its own or the other `ranks` of torchrun. Results go into a `journal`, under their `fingerprints`.
"""

import warnings
from collections.abc import Callable
from typing import TypeVar

from shred_sim.batch import Batch
from shred_sim.errors import InputError

Result = TypeVar("Result")


def with_batch(
    job: Callable[[Batch], Result], threads: int | None = 1, resume: bool = False, ranks: bool = False
) -> Result:
    """For Python callers, who pass these three keywords on. With `ranks`, rank 0 runs `job` and all get its result."""
    from shred_learn.sharing.leader import leading
    from shred_learn.sharing.ranks import join_ranks
    from shred_sim.engine import runtime

    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise InputError(f"threads must be a whole number from 1, or None for every core, not {threads!r:.60}")
    group = join_ranks() if ranks else None
    if group and not group.leads:
        group.serve()
        return group.told()
    device = runtime.start().name
    if group is None and threads == 1 and not resume:
        return job(Batch())
    result: list[Result] = []
    try:
        with leading(device, threads, group, warnings.warn, journal=resume, trust_code=resume) as batch:
            result.append(job(batch))
    finally:
        if group:
            group.tell(result)
    return result[0]

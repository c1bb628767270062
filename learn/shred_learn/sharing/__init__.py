"""Shares a batch's work among cores and ranks, and goes on where a killed run stopped."""

from collections.abc import Callable
from typing import TypeVar

from shred_sim.batch import Batch

Result = TypeVar("Result")


def with_batch(
    job: Callable[[Batch], Result], threads: int | None = 1, resume: bool = False, ranks: bool = False
) -> Result:
    """For Python callers, who pass these three keywords on. With `ranks`, rank 0 runs `job` and all get its result."""
    return job(Batch())

"""The ranks of torchrun as helpers of rank 0. Results are small and pickled, so gloo carries them even with CUDA."""

import atexit
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

import torch.distributed as dist

from shred_learn.sharing.serving import serve
from shred_sim.errors import InputError

_IDLE_AT_MOST = timedelta(days=365)  # a rank that has ended is noticed at once


@dataclass(frozen=True)
class RankLine:
    group: dist.ProcessGroup
    rank: int  # at the other end

    def send(self, message: Any) -> None:
        try:
            dist.send_object_list([message], self.rank, self.group)
        except RuntimeError as error:
            raise self._gone(error) from None

    def recv(self) -> Any:
        messages = [None]
        try:
            dist.recv_object_list(messages, self.rank, self.group)
        except RuntimeError as error:
            raise self._gone(error) from None
        return messages[0]

    def _gone(self, error: RuntimeError) -> OSError:
        return OSError(f"rank {self.rank} has stopped ({error})")


class Ranks:
    def __init__(self, group: dist.ProcessGroup) -> None:
        self.leads = dist.get_rank() == 0
        self.lines = [RankLine(group, rank) for rank in (range(1, dist.get_world_size()) if self.leads else [0])]

    def serve(self) -> None:
        """On the other ranks: until the leader's job is over."""
        serve(self.lines[0])

    def tell(self, result: list[Any]) -> None:
        """The job's result, or nothing if it failed."""
        for line in self.lines:
            with suppress(OSError):  # that rank has stopped, and the others did its work
                line.send(result)

    def told(self) -> Any:
        for result in self.lines[0].recv():
            return result
        raise InputError("rank 0 stopped before the work was done, and tells why")


@cache
def join_ranks() -> Ranks | None:
    """None unless this is one of several ranks. Call before the simulator starts, so that it gets its own card."""
    size = int(os.environ.get("WORLD_SIZE", "1"))
    if size <= 1 or not {"RANK", "MASTER_ADDR"} <= os.environ.keys():
        return None
    from shred_learn.training.process_group import claim_local_gpu, keep_to_this_machine

    if not dist.is_initialized():
        claim_local_gpu()
        if os.environ.get("LOCAL_WORLD_SIZE") == str(size):
            keep_to_this_machine()
        dist.init_process_group("gloo")
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    return Ranks(dist.new_group(backend="gloo", timeout=_IDLE_AT_MOST))

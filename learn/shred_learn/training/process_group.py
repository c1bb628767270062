"""The ranks of a run. They share gradients and statistics; alone, every call here does nothing."""

import os
import pickle
import socket
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TypeVar

import cloudpickle
import torch
import torch.distributed as dist

# Imported before any group exists, because its default arguments would keep one alive; an optimiser imports it anyway.
# gloo's threads would then outlive `destroy_process_group`, and abort Python by freeing a tensor while it shuts down.
import torch.distributed.nn.functional
from torch import Tensor, nn

from shred_sim.engine import runtime
from shred_sim.errors import InputError, describe
from shred_sim.processes import SPAWN, end_with_parent

MOST_LOCAL_RANKS = 4  # unless --threads asks for more; each needs about 0.7 GB

Item = TypeVar("Item")


class ProcessGroup:
    def __init__(self, size: int = 1, rank: int = 0) -> None:
        self.size, self.rank = size, rank

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def total(self, tensor: Tensor) -> Tensor:
        """Sum in place over the ranks."""
        if self.size > 1:
            with _in_step():
                dist.all_reduce(tensor)
        return tensor

    def attempt(self, work: Callable[[], object]) -> None:
        """Do some work on every rank. If any of them finds bad input, all of them raise its error."""
        problems, cause = [], None
        try:
            work()
        except (InputError, OSError) as error:
            problems, cause = [describe(error)], error.__cause__  # such as an error in the user's code
        for problem in self.gathered(problems):
            raise InputError(problem) from cause

    def gathered(self, own: list[Item]) -> list[Item]:
        """Every rank's items, each once."""
        return list(dict.fromkeys(item for items in self.by_rank(own) for item in items))

    def by_rank(self, own: Item) -> list[Item]:
        found = [own] * self.size
        if self.size > 1:
            with _in_step():
                dist.all_gather_object(found, own)
        return found

    def sum_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        """A rank with no agent of some type adds zeros for that type's weights."""
        if self.size > 1:
            listed = list(parameters)
            flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).ravel() for p in listed])
            for parameter, part in zip(listed, self.total(flat).split([p.numel() for p in listed]), strict=True):
                parameter.grad = part.view_as(parameter)


@contextmanager
def _in_step() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError(f"another training process has stopped; go on with --resume ({error})") from None


@contextmanager
def assemble(device: str, threads: int | None, helper: Callable[[ProcessGroup], object]) -> Iterator[ProcessGroup]:
    """Start the simulator's back end and join or form the group.

    Under torchrun the ranks exist already. Otherwise each CPU core gets a rank of its own, since one process with
    several threads scales badly on so small a network; the further ranks run `helper`.
    """
    with ExitStack() as stack:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            claim_local_gpu()
            backend = runtime.start(device, threads or 1)
            dist.init_process_group("nccl" if backend.name == "cuda" else "gloo")
        else:
            size = threads or min(runtime.available_cores(), MOST_LOCAL_RANKS)
            if runtime.start(device, 1).name != "cpu" or size == 1:
                yield ProcessGroup()
                return
            meeting = Path(stack.enter_context(tempfile.TemporaryDirectory()), "ranks").as_uri()
            packed = _packed(helper)
            for rank in range(1, size):
                process = SPAWN.Process(target=_help, args=(meeting, size, rank, packed))
                process.start()
                stack.push(partial(_dismiss, process))
            _join(meeting, size, 0)
        stack.callback(dist.destroy_process_group)
        yield ProcessGroup(dist.get_world_size(), dist.get_rank())
        _part()


def _packed(helper: Callable[[ProcessGroup], object]) -> bytes:
    """With whatever the user's script or notebook defines for it."""
    try:
        return bytes(cloudpickle.dumps(helper))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"your code cannot be sent to the other processes ({error}); move it to a module, or use one thread"
        ) from None


def _part() -> None:
    """So that no rank closes its connections while another still reads from them."""
    with suppress(RuntimeError):  # the others have gone already
        dist.barrier()


def _dismiss(process: BaseProcess, failure: object, *_: object) -> None:
    process.join(0 if failure else 30)
    process.kill()
    process.join()


def keep_to_this_machine() -> None:
    """Nothing outside this machine has any business with ranks that are all on it."""
    loopback = [name for _, name in socket.if_nameindex() if name in ("lo", "lo0")]
    if loopback:
        os.environ["GLOO_SOCKET_IFNAME"] = loopback[0]


def _join(meeting: str, size: int, rank: int) -> None:
    keep_to_this_machine()
    dist.init_process_group("gloo", meeting, world_size=size, rank=rank)


def _help(meeting: str, size: int, rank: int, packed_helper: bytes) -> None:
    end_with_parent()
    runtime.start("cpu", 1)
    _join(meeting, size, rank)
    with suppress(InputError):  # the leader reports it
        pickle.loads(packed_helper)(ProcessGroup(size, rank))
        _part()
    dist.destroy_process_group()
    os._exit(0)


def claim_local_gpu() -> None:
    """Taichi always uses the first visible GPU, so each rank must see its own alone, before CUDA starts."""
    if int(os.environ.get("LOCAL_WORLD_SIZE", "1")) > 1:
        rank, visible = int(os.environ["LOCAL_RANK"]), os.environ.get("CUDA_VISIBLE_DEVICES")
        names = visible.split(",") if visible is not None else [str(rank)]
        os.environ["CUDA_VISIBLE_DEVICES"] = names[rank % len(names)]

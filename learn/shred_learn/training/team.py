"""The ranks of a run. Under torchrun they share gradients and statistics; alone, every call here does nothing."""

import os
from collections.abc import Iterable

import torch
import torch.distributed as dist
from torch import Tensor, nn


class Team:
    def __init__(self, device: torch.device) -> None:
        self.size, self.rank = int(os.environ.get("WORLD_SIZE", "1")), int(os.environ.get("RANK", "0"))
        if self.size > 1 and not dist.is_initialized():
            dist.init_process_group("nccl" if device.type == "cuda" else "gloo")

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def total(self, tensor: Tensor) -> Tensor:
        """Sum in place over the ranks."""
        if self.size > 1:
            dist.all_reduce(tensor)
        return tensor

    def from_leader(self, value: object) -> object:
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box, 0)
        return box[0]

    def sum_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        """A rank with no agent of some type adds zeros for that type's weights."""
        if self.size > 1:
            listed = list(parameters)
            flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).ravel() for p in listed])
            for parameter, part in zip(listed, self.total(flat).split([p.numel() for p in listed]), strict=True):
                parameter.grad = part.view_as(parameter)

    def close(self) -> None:
        if self.size > 1:
            dist.destroy_process_group()


def claim_local_gpu() -> None:
    """Taichi always uses the first visible GPU, so each rank must see its own alone. Call before CUDA starts."""
    if int(os.environ.get("LOCAL_WORLD_SIZE", "1")) > 1 and not torch.cuda.is_initialized():
        rank = int(os.environ["LOCAL_RANK"])
        visible = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
        if "CUDA_VISIBLE_DEVICES" not in os.environ or len(visible) > 1:
            os.environ["CUDA_VISIBLE_DEVICES"] = visible[rank % len(visible)] if visible else str(rank)

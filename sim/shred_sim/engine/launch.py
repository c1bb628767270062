"""Launch a kernel on tensors without Taichi's per-call inspection, which costs about 25 µs an argument.

This does what `Kernel.launch_kernel` of Taichi 1.7.4 does for tensors and integers; hence the pinned version.
"""

from typing import Any

from torch import Tensor

from shred_sim.engine import runtime
from shred_sim.engine.runtime import ti

_compiled: dict[Any, tuple[Any, Any, Any, list[Any]]] = {}


def launch(kernel: Any, *arguments: Tensor | int) -> None:
    program = ti.lang.impl.get_runtime().prog
    if kernel not in _compiled or _compiled[kernel][0] is not program:
        source = kernel._primal
        built = source.compiled_kernels[source.ensure_compiled(*arguments)]
        code = program.compile_kernel(program.config(), program.get_device_caps(), built)
        _compiled[kernel] = program, built, code, [_kind(argument) for argument in arguments]
        if any(isinstance(a, Tensor) and a.device.type != runtime.start().device.type for a in arguments):
            raise ValueError(f"{kernel.__name__} needs tensors on the simulator's device")
    _, built, code, kinds = _compiled[kernel]
    context = built.make_launch_context()
    for place, (argument, kind) in enumerate(zip(arguments, kinds, strict=True)):
        if _kind(argument) != kind:
            raise ValueError(f"argument {place} of {kernel.__name__} must have type, axes, CUDA and contiguity {kind}")
        if isinstance(argument, Tensor):
            context.set_arg_external_array_with_shape((place,), argument.data_ptr(), argument.nbytes, argument.shape, 0)
        else:
            context.set_arg_int((place,), argument)
    program.launch_kernel(code, context)


def _kind(argument: Tensor | int) -> object:
    if isinstance(argument, Tensor):
        return argument.dtype, argument.ndim, argument.is_cuda, argument.is_contiguous()
    return int

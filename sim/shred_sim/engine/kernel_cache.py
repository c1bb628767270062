"""Finds a compiled kernel in Taichi's cache without tracing it, which would take seconds at every start.

Taichi names a cached kernel by a hash of its traced body, and keeps the first name that it works out for a kernel. So
it is asked for the kernel while the body is still only a fingerprint of our source, and a call that cannot be compiled.
If it has that name, the body is not needed. If not, compiling fails; the call is then emptied and the body added, and
that is stored under the same name. This uses the inside of Taichi 1.7.4, whose version is pinned.
"""

import hashlib
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import shred_sim
from shred_sim.engine.kernels.access import while_compiling
from shred_sim.engine.runtime import start, ti

_impl, _core = ti.lang.impl, ti._lib.core
_call_numbers = count(2**30)  # clear of those of Taichi's own functions


def _read_source() -> bytes:
    return b"\0".join(path.read_bytes() for path in sorted(Path(shred_sim.__file__).parent.rglob("*.py")))


_AS_IMPORTED = hashlib.sha256(_read_source())


@while_compiling
def is_cached(variant: str) -> bool:
    """Call first in a kernel that is being traced, and trace the rest only if it is false. Off the CPU it always is.

    `variant` has to tell apart all kernels that this package's source can give.
    """
    if start().name != "cpu":
        return False
    program, kernel = _impl.get_runtime().prog, _impl.get_runtime().compiling_callable
    fingerprint = _AS_IMPORTED.copy()
    fingerprint.update(variant.encode())
    for word in np.frombuffer(fingerprint.digest(), np.int32).tolist():
        _impl.expr_init(word)
    call = program.create_function(_core.FunctionKey("placeholder", next(_call_numbers), 0))
    call.set_function_body(lambda: _branch_on_a_real_number(call))
    kernel.ast_builder().insert_func_call(call, _impl.make_expr_group(), _core.DebugInfo(""))
    try:
        program.compile_kernel(program.config(), program.get_device_caps(), kernel)
    except _core.TaichiTypeError:
        call.set_function_body(lambda: None)
        return False
    return True


def _branch_on_a_real_number(function: Any) -> None:
    function.ast_builder().begin_frontend_if(ti.lang.expr.Expr(0.5).ptr, _core.DebugInfo(""))

"""Finds a compiled kernel in Taichi's cache without tracing it, which would take seconds at every start.

Taichi names a cached kernel by a hash of its traced body, and keeps the first name that it works out for a kernel. So
it is asked for the kernel while the body is still only a fingerprint of our code, and a call that cannot be compiled.
If it has that name, the body is not needed. If not, compiling fails; the call is then emptied and the body added, and
that is stored under the same name. This uses the inside of Taichi 1.7.4, whose version is pinned.
"""

import hashlib
import linecache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import shred_sim
from shred_sim.engine.kernels.access import while_compiling
from shred_sim.engine.loaded_code import ForeignCodeError, described
from shred_sim.engine.runtime import start, ti

_impl, _core = ti.lang.impl, ti._lib.core
_call_numbers = count(2**30)  # clear of those of Taichi's own functions


def _read_source() -> dict[str, str]:
    return {str(path): path.read_text("utf-8") for path in sorted(Path(shred_sim.__file__).parent.rglob("*.py"))}


_as_imported = _read_source()


@while_compiling
def is_cached(variant: str, *modules: str) -> bool:
    """Call first in a kernel that is being traced, and trace the rest only if it is false. Off the CPU it always is.

    `variant` has to tell apart all kernels that `modules` can give.
    """
    if start().name != "cpu":
        return False
    try:
        loaded = described(*modules)
    except ForeignCodeError:
        return False
    program, kernel, source = _impl.get_runtime().prog, _impl.get_runtime().compiling_callable, _read_source()
    fingerprint = hashlib.sha256("\0".join([variant, loaded, *_as_imported.values(), *source.values()]).encode())
    for word in np.frombuffer(fingerprint.digest(), np.int32).tolist():
        _impl.expr_init(word)
    call = program.create_function(_core.FunctionKey("placeholder", next(_call_numbers), 0))
    call.set_function_body(lambda: _branch_on_a_real_number(call))
    kernel.ast_builder().insert_func_call(call, _impl.make_expr_group(), _core.DebugInfo(""))
    try:
        program.compile_kernel(program.config(), program.get_device_caps(), kernel)
    except _core.TaichiTypeError:
        call.set_function_body(lambda: None)
        _trace_from(source)
        return False
    return True


def _trace_from(source: dict[str, str]) -> None:
    """Taichi reads a function's text only as it traces it, and by then the file may have been edited."""
    ti.lang.kernel_impl.getsourcelines.cache_clear()
    for path, text in source.items():
        linecache.cache[path] = len(text), None, text.splitlines(keepends=True), path  # with no time, it is kept


def _branch_on_a_real_number(function: Any) -> None:
    function.ast_builder().begin_frontend_if(ti.lang.expr.Expr(0.5).ptr, _core.DebugInfo(""))

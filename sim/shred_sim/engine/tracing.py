"""Taichi spends over half of the time in which it traces a kernel on its text.

It looks a function's source up again at each call, typesets an error message for each node of its tree, and searches
all modules to tell a function from a method. This uses the inside of Taichi 1.7.4, whose version is pinned.
"""

import ast
import inspect
import linecache
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

_CLASS_STATEMENT = re.compile(r"@(\w+\.)?data_oriented|class ")


@contextmanager
def frames_read_quickly() -> Iterator[None]:
    """For Taichi's import. Its own decorators ask for frames of the import system, whose file it cannot find."""
    usual = inspect.getframeinfo

    def getframeinfo(frame: Any, context: int = 1) -> inspect.Traceback:
        name = frame.f_code.co_filename if inspect.isframe(frame) else ""
        return inspect.Traceback(name, 0, "", None, None) if name.startswith("<frozen") else usual(frame, context)

    inspect.getframeinfo = getframeinfo
    try:
        yield
    finally:
        inspect.getframeinfo = usual


def trace_quickly(ti: Any) -> None:
    tracer = ti.lang.kernel_impl
    tracer.getsourcefile, tracer.getsourcelines = cache(tracer.getsourcefile), cache(tracer.getsourcelines)
    tracer.textwrap = SimpleNamespace(fill=cache(textwrap.fill), dedent=cache(textwrap.dedent))
    tracer._inside_class = _inside_class
    # Without this, a function that a real function calls is traced into the kernel instead.
    tracer.Kernel.ast_builder = lambda _: ti.lang.impl.get_runtime().compiling_callable.ast_builder()
    ti.lang.ast.ASTTransformerContext.get_pos_info = _position


def _position(context: Any, node: ast.stmt | ast.expr) -> str:
    place = f'File "{context.file}", line {node.lineno + context.lineno_offset}, in {context.func.func.__name__}'
    return f"{place}:\n{context.src[node.lineno - 1]}\n"


def _inside_class(level_of_class_stackframe: int) -> bool:
    try:
        frame = sys._getframe(level_of_class_stackframe)
    except ValueError:  # the top of a script
        return False
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip()
    return _CLASS_STATEMENT.match(line) is not None

"""The user's own functions and classes, named as `module:name`."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from operator import attrgetter
from typing import Any

from shred_sim.errors import InputError

NAME_PATTERN = r"^\w[\w.]*:\w[\w.]*\Z"


def imported(name: str, what: str) -> Any:
    """From Python's path, and then from the current folder."""
    if not re.match(NAME_PATTERN, name):
        raise InputError(f"name the {what} as module:name, such as mine:thing for `thing` in mine.py, not '{name}'")
    module, _, attribute = name.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = attrgetter(attribute)(import_module(module))
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(f"cannot load the {what} {name}: {error}") from None
    if not callable(found):
        raise InputError(f"the {what} {name} is not callable")
    return found


@contextmanager
def blaming(what: str, module: str) -> Iterator[None]:
    """An error in the user's code becomes one line, which names the last place in their module that it passed."""
    try:
        yield
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__") == module]
        where = f" at {own[-1][0].f_code.co_filename}:{own[-1][1]}" if own else ""
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{what} failed{where}: {cause}") from error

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


def misnamed(name: str, what: str) -> InputError:
    return InputError(f"name the {what} as module:name, such as mine:thing for `thing` in mine.py, not '{name}'")


def imported(name: str, what: str) -> Any:
    """From Python's path, and then from the current folder."""
    if not re.match(NAME_PATTERN, name):
        raise misnamed(name, what)
    module, _, attribute = name.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = attrgetter(attribute)(import_module(module))
    except (ImportError, AttributeError, SyntaxError) as error:
        if module.endswith(".py"):
            raise misnamed(name, what) from None
        raise InputError(f"cannot load the {what} {name}: {error}") from None
    if not callable(found):
        raise InputError(f"the {what} {name} is not callable")
    return found


def place_of(error: BaseException, module: str | None = None) -> str | None:
    """The last file and line that it passed, in that module or in any."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [(frame, line) for frame, line in frames if module in (None, frame.f_globals.get("__name__"))]
    return f"{own[-1][0].f_code.co_filename}:{own[-1][1]}" if own else None


@contextmanager
def blaming(what: str, module: str) -> Iterator[None]:
    """An error in the user's code becomes one line, which names the last place in their module that it passed."""
    try:
        yield
    except Exception as error:
        where = f" at {place}" if (place := place_of(error, module)) else ""
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{what} failed{where}: {cause}") from error

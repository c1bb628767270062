"""The one exception and the one warning that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file, option or setting cannot be used. The message is one line and names the cause."""


class ScenarioWarning(UserWarning):
    """A scenario plays, but not as its author may expect."""


def describe(error: BaseException) -> str:
    """Any error as one line."""
    if isinstance(error, InputError):
        text = str(error)
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = str(error) if isinstance(error, OSError) else f"unexpected {type(error).__name__}: {error}"
    return " ".join(text.split())


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """The message for a word that is not one of the valid ones."""
    options = list(valid)
    if close := get_close_matches(str(name), options, 1, 0.5):
        return f"unknown {what} '{name}'; did you mean '{close[0]}'?"
    return f"unknown {what} '{name}'; " + (f"use {', '.join(options)}" if options else "there is none")

"""The one exception that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file, option or setting cannot be used. The message is one line and names the cause."""


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """The message for a word that is not one of the valid ones."""
    close = get_close_matches(str(name), list(valid), 1, 0.5)
    return f"unknown {what} '{name}'; " + (f"did you mean '{close[0]}'?" if close else f"use {', '.join(valid)}")

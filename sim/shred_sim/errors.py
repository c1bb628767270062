"""The one exception that users are meant to read."""


class InputError(Exception):
    """A file, option or setting cannot be used. The message is one line and names the cause."""

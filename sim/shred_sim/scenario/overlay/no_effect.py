"""How a map edit says that it touches nothing."""


class NoEffect(Exception):
    """An edit changes nothing, for the cause given."""

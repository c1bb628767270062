"""Results that read as attributes and as plain data alike."""

from dataclasses import fields
from typing import Any


class Record(dict[str, Any]):
    """The base of a frozen dataclass that is also the dict of its fields, so that `json.dumps` takes it."""

    def __post_init__(self: Any) -> None:
        self.update({field.name: getattr(self, field.name) for field in fields(self)})

"""What the status bar has to say."""

import time
from dataclasses import dataclass

from shred_studio.editor.messages import Status

_NOTE_S = 8.0


@dataclass
class Notices:
    status: Status
    error: str = ""  # shown in place of the status
    _note: tuple[str, float] = ("", 0.0)  # and until when it is shown

    @property
    def shown(self) -> Status:
        text, until = self._note
        return Status(text) if time.monotonic() < until else self.status

    def note(self, text: str) -> None:
        """Of an edit. It stays a while, although the fan-out that follows has a status of its own."""
        self._note = text, time.monotonic() + _NOTE_S

    def end_progress(self) -> None:
        """Clear a status that speaks of work under way, and keep one that reports a result."""
        if self.status.text.endswith("…") or self.status.progress is not None:
            self.status = Status("")

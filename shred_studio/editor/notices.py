"""What the status bar has to say."""

from dataclasses import dataclass

from shred_studio.editor.messages import Status


@dataclass
class Notices:
    status: Status
    error: str = ""  # shown in place of the status

    def end_progress(self) -> None:
        """Clear a status that speaks of work under way, and keep one that reports a result."""
        if self.status.text.endswith("…") or self.status.progress is not None:
            self.status = Status("")

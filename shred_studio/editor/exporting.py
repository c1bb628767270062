"""Writes one file in the background, so that the window stays live while a video is made."""

from concurrent.futures import CancelledError, wait
from pathlib import Path

from shred_sim.errors import InputError
from shred_sim.scene.model import Scene
from shred_studio.editor.export_draft import KEPT, ExportDraft
from shred_studio.editor.messages import Status
from shred_studio.editor.notices import Notices
from shred_studio.export.outputs import PICTURES
from shred_studio.render.picture import Picture


class Export:
    def __init__(self, draft: ExportDraft, path: Path) -> None:
        self.path, self.progress, self.cancelled = path, 0.0, False
        self.warnings = draft.write(path, self._advance)

    @property
    def cancellable(self) -> bool:
        return self.path.suffix.lower() in PICTURES

    def _advance(self, share: float) -> None:
        if self.cancelled:
            raise CancelledError
        self.progress = share


class Exporter:
    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._last: ExportDraft | None = None
        self.running: Export | None = None

    def draft(self, scene: Scene, shown: Picture, step: float, suffix: str) -> ExportDraft:
        """Of what is on screen, with the size and texts of the last one, unless those were refused."""
        if self.running:
            raise InputError(f"{self.running.path.name} is still being written")
        given = self._last.given if self._last and not self._last.problem else {}
        self._last = ExportDraft(scene, shown, step, suffix, {name: given[name] for name in KEPT if name in given})
        return self._last

    def start(self, draft: ExportDraft, path: Path) -> None:
        self.running = Export(draft, path)

    def cancel(self) -> None:
        """A video stops at its next frame, and a still once it is drawn, and a file of that name stays as it was."""
        if self.running:
            self.running.cancelled = True

    def finish(self) -> None:
        """Before the program ends."""
        if self.running:
            wait([self.running.warnings])

    def poll(self) -> None:
        """Report an export that has ended, or raise what stopped it."""
        if self.running and self.running.warnings.done():
            export, self.running = self.running, None
            try:
                self._notices.status = Status(". ".join([f"Wrote {export.path}", *export.warnings.result()]))
            except CancelledError:
                self._notices.status = Status(f"{export.path.name} was not written.")

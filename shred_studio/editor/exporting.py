"""Writes one file in the background, so that the window stays live while a video is made."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from shred_sim.scene.model import Scene
from shred_studio.editor.messages import Status
from shred_studio.editor.notices import Notices
from shred_studio.export.outputs import left_out, write
from shred_studio.render.picture import Painter, Picture


class Export:
    def __init__(self, scene: Scene, picture: Picture, path: Path, step: int) -> None:
        self.path, self.picture, self.progress = path, picture, 0.0
        pool = ThreadPoolExecutor(1)
        self.result: Future[list[Path]] = pool.submit(lambda: write(Painter(scene), picture, path, step, self._advance))
        pool.shutdown(wait=False)

    def _advance(self, share: float) -> None:
        self.progress = share


class Exporter:
    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self.running: Export | None = None

    def start(self, scene: Scene, shown: Picture, step: int, path: Path, size: tuple[int, int], follow: bool) -> None:
        """Write what is on screen at another size, in pixels. With `follow`, the isolated agent stays in the middle."""
        view = shown.view.resized(*size)
        picture = replace(
            shown,
            view=view,
            follow=shown.agent if follow else None,
            text_scale=shown.text_scale * view.scale / shown.view.scale,
        )
        self.running = Export(scene, picture, path, step)

    def poll(self) -> None:
        """Report an export that has ended, or raise what stopped it."""
        if self.running and self.running.result.done():
            export, self.running = self.running, None
            lacking = left_out(export.picture, export.result.result())
            self._notices.status = Status(". ".join([f"Wrote {export.path}", *lacking]))

"""Writes one file in the background, so that the window stays live while a video is made."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from shred_sim.scene.model import Scene
from shred_studio.export.outputs import write
from shred_studio.render.picture import Painter, Picture


class Export:
    def __init__(self, scene: Scene, picture: Picture, path: Path, step: int) -> None:
        self.path, self.progress = path, 0.0
        pool = ThreadPoolExecutor(1)
        self.result: Future[list[Path]] = pool.submit(lambda: write(Painter(scene), picture, path, step, self._advance))
        pool.shutdown(wait=False)

    def _advance(self, share: float) -> None:
        self.progress = share

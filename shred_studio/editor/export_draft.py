"""What the export dialog holds: a copy of what is on screen, the options for it, and their preview."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from PIL import Image

from shred_sim.errors import InputError
from shred_sim.scene.model import DT_S, Scene
from shred_studio.export.composing import Subject, single_page
from shred_studio.export.media import Progress, frame_steps
from shred_studio.export.outputs import VIDEOS, left_out, write
from shred_studio.export.picture_options import BAND_PARTS, OPTIONS, PictureOptions
from shred_studio.render.overlays import OVERLAYS
from shred_studio.render.picture import Painter, Picture

_USUAL_SIZE, _GIF_SIZE = (1920, 1080), (960, 540)
_LARGEST_PREVIEW_PX = 2000  # a larger picture is laid out at this size, which looks the same
_OFF_UNLESS_SHOWN = Picture.hidden | set(OVERLAYS)
_ONLY_FOR_STILLS, _ONLY_FOR_VIDEOS = ("at", "columns"), ("clip", "fps")
KEPT = "size", "title", "caption", "text_scale", "fps"  # for the next export; the rest follows the screen


def as_on_screen(shown: Picture, step: float) -> dict[str, object]:
    view, r = shown.view, shown.rollouts
    selected = r.source_id[shown.agent] if r and shown.agent is not None else None
    return {
        "at": f"{step * DT_S:.1f}",
        "view": (*view.to_world(0, view.height), *view.to_world(view.width, 0)),
        "select": selected,
        "manoeuvre": selected and shown.manoeuvre,
        "pick": shown.rollout,
        "trails": shown.trails,
        "labels": shown.labels,
        "show": shown.overlays | (Picture.hidden - shown.hidden),
        "hide": shown.hidden - Picture.hidden - {"legend"} | set(BAND_PARTS if "legend" in shown.hidden else ()),
        "theme": shown.theme,
    }


class ExportDraft:
    """Its one thread draws previews and writes the file, so the window stays live."""

    def __init__(self, scene: Scene, shown: Picture, step: float, suffix: str, kept: dict[str, object]) -> None:
        self._scene, self.shown, self.suffix = scene, shown, suffix
        self.on_screen = as_on_screen(shown, step)
        self.given = self.on_screen | kept  # as typed, so perhaps wrong
        self.aspect: float | None = self.size[0] / self.size[1]  # while it is locked
        self.previewed_s = step * DT_S  # of a video
        self.preview: Image.Image | None = None
        self.problem = ""
        self._thread = ThreadPoolExecutor(1)
        self._drawing: Future[Image.Image] | None = None
        self._drawn: object = None

    @property
    def is_video(self) -> bool:
        return self.suffix in VIDEOS

    @property
    def seconds(self) -> float:
        return self.shown.rollouts.steps * DT_S if self.shown.rollouts else 0.0

    @property
    def size(self) -> tuple[int, int]:
        return self.given.get("size") or (_GIF_SIZE if self.suffix == ".gif" else _USUAL_SIZE)  # type: ignore[return-value]

    @property
    def unused(self) -> tuple[str, ...]:
        """The options that this format has no use for."""
        return _ONLY_FOR_STILLS if self.is_video else _ONLY_FOR_VIDEOS

    @property
    def options(self) -> PictureOptions:
        given = {name: value for name, value in self.given.items() if name not in self.unused} | {"size": self.size}
        return PictureOptions().changed(given, lambda name: OPTIONS[name]["label"])

    def set(self, name: str, value: object) -> None:
        self.given[name] = None if value == "" else value

    def set_size(self, size: tuple[int, int]) -> None:
        self.given["size"], self.aspect = size, self.aspect and size[0] / size[1]

    def set_width(self, width: int) -> None:
        self.given["size"] = width, round(width / self.aspect) if self.aspect else self.size[1]

    def set_height(self, height: int) -> None:
        self.given["size"] = round(height * self.aspect) if self.aspect else self.size[0], height

    def toggle_lock(self) -> None:
        self.aspect = None if self.aspect or min(self.size) <= 0 else self.size[0] / self.size[1]

    def shows(self, layer: str) -> bool:
        return layer in self._layers("show") if layer in _OFF_UNLESS_SHOWN else layer not in self._layers("hide")

    def toggle_layer(self, layer: str) -> None:
        name = "show" if layer in _OFF_UNLESS_SHOWN else "hide"
        self.given[name] = self._layers(name) ^ {layer}

    def keep_up(self, room: tuple[int, int]) -> bool:
        """Call once a frame. Says whether there is a new preview, which fits that room, or a new problem."""
        if self._drawing and self._drawing.done():
            drawing, self._drawing = self._drawing, None
            try:
                self.preview, self.problem = drawing.result(), ""
            except InputError as error:
                self.problem = str(error)
            return True
        wanted = dict(self.given), self.suffix, self.previewed_s
        if self._drawing is None and wanted != self._drawn:
            self._drawn = wanted
            try:
                self._drawing = self._thread.submit(self._draw, self.options, self.is_video, self.previewed_s, room)
            except InputError as error:
                self.problem = str(error)
                return True
        return False

    def write(self, path: Path, progress: Progress) -> Future[list[str]]:
        """The result is the warnings."""
        shown, options = self._compared, self.options

        def work() -> list[str]:
            subject = Subject(self._painter, shown, options)
            return left_out(subject, write(subject, path, progress))

        return self._thread.submit(work)

    @property
    def _compared(self) -> Picture:
        return self.shown if self.given.get("compare") else replace(self.shown, pinned=None)

    def _layers(self, name: str) -> frozenset[str]:
        return self.given[name]  # type: ignore[return-value]

    @cached_property
    def _painter(self) -> Painter:
        """Not the window's, which keeps what it drew last."""
        return Painter(self._scene)

    def _draw(self, options: PictureOptions, moving: bool, time_s: float, room: tuple[int, int]) -> Image.Image:
        share = min(1.0, _LARGEST_PREVIEW_PX / max(options.size))
        size = round(share * options.size[0]), round(share * options.size[1])
        subject = Subject(self._painter, self._compared, replace(options, size=size))
        step = None
        if moving:
            step = min(frame_steps(*subject.clip_steps(), options.fps), key=lambda step: abs(step * DT_S - time_s))
        image = single_page(subject, moving).image(step)
        share = min(room[0] / image.width, room[1] / image.height)
        fitting = max(1, int(share * image.width)), max(1, int(share * image.height))
        return image.resize(fitting, Image.Resampling.LANCZOS)

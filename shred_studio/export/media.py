"""Pictures and videos. Each carries the scenario, seed and policy that made it."""

import xml.etree.ElementTree as ET
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import imageio.v2 as imageio
import numpy as np
from PIL.PngImagePlugin import PngInfo

from shred_sim.errors import InputError
from shred_sim.files import replacing
from shred_sim.scene.model import DT_S
from shred_studio.render.picture import Painter, Picture

Progress = Callable[[float], None]
_GIF_FILTER = "split[a][b];[a]palettegen=stats_mode=full[p];[b][p]paletteuse=dither=none:diff_mode=rectangle"


def provenance(picture: Picture) -> str:
    return f"{picture.rollouts.caption}\n{picture.rollouts.scenario_yaml}" if picture.rollouts else ""


def save_png(painter: Painter, picture: Picture, path: Path, step: int = 0) -> None:
    info = PngInfo()
    info.add_itxt("Description", provenance(picture))
    with replacing(path) as draft:
        painter.image(picture, step).save(draft, "PNG", pnginfo=info)


def save_svg(painter: Painter, picture: Picture, path: Path, step: int = 0) -> None:
    with replacing(path) as draft:
        ET.ElementTree(painter.svg(picture, step, provenance(picture)).root).write(draft, "utf-8", xml_declaration=True)


def save_video(painter: Painter, picture: Picture, path: Path, progress: Progress = lambda _: None) -> None:
    """MP4 or GIF, by the path's ending, in real time."""
    assert picture.rollouts is not None
    view, frames = picture.view, picture.rollouts.steps + 1
    picture = replace(
        picture, view=replace(view, width=view.width // 2 * 2, height=view.height // 2 * 2)
    )  # H.264 needs it
    options: dict[str, Any]
    if path.suffix.lower() == ".gif":
        options = {
            "codec": "gif",
            "pixelformat": "pal8",
            "output_params": ["-vf", _GIF_FILTER, "-loop", "0", "-f", "gif"],
        }
    else:
        comment = "comment=" + provenance(picture)[:20_000].replace("\0", "")
        options = {
            "output_params": [
                "-crf",
                "19",
                "-preset",
                "veryfast",
                "-movflags",
                "+faststart",
                "-metadata",
                comment,
                "-f",
                "mp4",
            ]
        }
    with replacing(path) as draft:
        video = draft.with_suffix(".mp4")  # imageio picks its plug-in by the ending; ffmpeg is told the real format
        try:
            with imageio.get_writer(
                video, fps=1 / DT_S, macro_block_size=2, quality=None, ffmpeg_log_level="error", **options
            ) as writer:
                for step in range(frames):
                    writer.append_data(np.asarray(painter.image(picture, step)))
                    progress((step + 1) / frames)
            if not video.exists() or not video.stat().st_size:
                raise InputError(f"{path}: ffmpeg wrote no video")
            video.replace(draft)
        except BaseException:
            video.unlink(missing_ok=True)
            raise

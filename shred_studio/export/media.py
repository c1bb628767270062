"""Pages as stills and videos. Each but a GIF carries the scenario, seed and policy that made it."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from shred_sim.errors import InputError
from shred_sim.files import replacing
from shred_sim.scene.model import DT_S
from shred_studio.render.canvas import SvgCanvas
from shred_studio.render.page import Page

Progress = Callable[[float], None]
MAX_GIF_FPS = 50  # browsers slow down a faster one
_PALETTE_FRAMES = 5
_MAX_COMMENT_LENGTH = 20_000  # it is given on a command line
_BT709 = "scale=out_color_matrix=bt709,format=yuv420p,setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709"
_MP4 = ("-vf", _BT709, "-c:v", "libx264", "-crf", "19", "-preset", "veryfast", "-movflags", "+faststart", "-f", "mp4")
# The palette comes from samples that are sent first. Made from the whole video, it would keep every frame in memory.
_GIF_FILTER = (
    f"split[a][b];[a]trim=end_frame={_PALETTE_FRAMES},palettegen[palette];"
    f"[b]trim=start_frame={_PALETTE_FRAMES},setpts=PTS-STARTPTS[film];"
    "[film][palette]paletteuse=dither=none:diff_mode=rectangle"
)
_GIF = ("-vf", _GIF_FILTER, "-loop", "0", "-f", "gif")


def provenance(page: Page) -> str:
    return "\n".join(f"{r.caption}\n{r.scenario_yaml}" for r in page.played)


def save_still(page: Page, path: Path, progress: Progress = lambda _: None) -> None:
    """PNG, SVG or PDF, by the path's ending."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".png":
            info = PngInfo()
            info.add_itxt("Description", provenance(page))
            page.image().save(draft, "PNG", pnginfo=info)
        elif path.suffix.lower() == ".svg":
            page.draw(svg := SvgCanvas(*page.size, page.theme.panel, provenance(page)))
            svg.save(draft)
        else:
            from shred_studio.render.pdf_canvas import PdfCanvas  # matplotlib is slow to import

            page.draw(pdf := PdfCanvas(*page.size, page.theme.panel, provenance(page)))
            pdf.save(draft)
        progress(1.0)  # the last chance to cancel


def frame_steps(first: float, last: float, fps: float) -> list[float]:
    """Of the frames of a video in real time. The last one shows the last step."""
    intervals = int(np.ceil(round((last - first) * DT_S * fps, 6)))
    return [min(round(first + frame / (fps * DT_S), 6), last) for frame in range(intervals + 1)]


def save_video(page: Page, path: Path, clip: tuple[float, float], fps: int, progress: Progress) -> None:
    """MP4 or GIF, by the path's ending. `clip` is in steps."""
    if path.suffix.lower() == ".gif":
        fps, how = min(fps, MAX_GIF_FPS), list(_GIF)
        steps = [*np.linspace(*clip, _PALETTE_FRAMES).tolist(), *frame_steps(*clip, fps)]
    else:
        how = [*_MP4, "-metadata", "comment=" + provenance(page)[:_MAX_COMMENT_LENGTH].replace("\0", "")]
        steps = frame_steps(*clip, fps)

    def frames() -> Iterator[Image.Image]:
        for done, step in enumerate(steps, 1):
            yield page.image(step)
            progress(done / len(steps))

    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*page.size), "-r", str(fps), "-i", "-"]
    with replacing(path) as draft:
        if complaint := _encode(frames(), [*raw, *how, f"file:{draft}"]):
            raise InputError(f"{path}: cannot be written: {complaint}")


def _encode(frames: Iterable[Image.Image], arguments: list[str]) -> str:
    """Gives ffmpeg's complaint, if it fails. imageio's writer would ignore its exit status."""
    from imageio_ffmpeg import get_ffmpeg_exe  # which a headless machine may lack

    with tempfile.TemporaryFile() as log:
        command = [get_ffmpeg_exe(), "-v", "error", "-y", *arguments]
        with suppress(BrokenPipeError), subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as ffmpeg:
            assert ffmpeg.stdin is not None
            _send(frames, ffmpeg.stdin)
        log.seek(0)
        cause = re.split(r"\] |: ", log.readline().decode(errors="replace"))[-1].strip()
        return (cause or "ffmpeg failed") if ffmpeg.wait() else ""


def _send(frames: Iterable[Image.Image], pipe: IO[bytes]) -> None:
    """Each is drawn while ffmpeg takes the one before."""
    with ThreadPoolExecutor(1) as sender:
        sent = sender.submit(pipe.write, b"")
        for frame in frames:
            sent.result()
            sent = sender.submit(pipe.write, frame.tobytes())
        sent.result()

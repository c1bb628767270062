"""Small pictures for the start screen. Those of the examples and built-in maps ship with the package, and that of a
user's file is drawn when they leave it, so the start screen never reads a scene.
"""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image

from shred_sim.files import asset, home, replacing
from shred_studio.render.picture import Painter, Picture

SIZE = 400, 240
_LEFT_OUT = frozenset({"legend", "lane centres", "manoeuvres", "incidents", "line of sight"})
_QUALITY = 82


def shipped(kind: str, name: str, theme: str) -> Path:
    """`kind` is "example" or "map". `python -m tools.thumbnails` makes them."""
    return asset("thumbnails", f"{kind}-{name}-{theme}.webp")


def of_recent(source: str) -> Path:
    return home() / "thumbnails" / f"{hashlib.sha256(source.encode(errors='replace')).hexdigest()[:24]}.webp"


def write(painter: Painter, picture: Picture, path: Path, step: int = 0) -> None:
    """The middle of the picture, at the thumbnail's shape."""
    view = picture.view
    scale = view.scale * max(SIZE[0] / view.width, SIZE[1] / view.height)
    view = replace(view, scale=scale, width=SIZE[0], height=SIZE[1])
    plain = Picture(view, picture.scenario, picture.rollouts, theme=picture.theme, hidden=_LEFT_OUT)
    with replacing(path) as draft:
        painter.image(plain, step).save(draft, quality=_QUALITY)


def keep(painter: Painter, picture: Picture, source: str, recent: list[str]) -> None:
    """Those of files that are no longer recent go. None of this is worth interrupting anyone for."""
    with suppress(OSError):
        write(painter, picture, path := of_recent(source))
        for old in set(path.parent.glob("[!.]*.webp")) - set(map(of_recent, recent)):
            old.unlink()


def read(path: Path, size: tuple[int, int]) -> Image.Image | None:
    with suppress(OSError), Image.open(path) as image:
        return image.convert("RGBA").resize(size, Image.Resampling.LANCZOS)
    return None

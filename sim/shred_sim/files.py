"""File plumbing shared by every reader and writer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from shred_sim.errors import InputError


def asset(*parts: str) -> Path:
    """Path of a file that ships with the package."""
    return Path(str(files("shred_assets"))).joinpath(*parts)


def read_limited(path: Path, limit_mb: int) -> bytes:
    """The whole file, unless it is over the limit."""
    if path.stat().st_size > limit_mb * 2**20:
        raise InputError(f"{path}: larger than the {limit_mb} MB limit for this kind of file")
    return path.read_bytes()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block succeeds, so no reader sees half a file."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

"""File plumbing shared by every reader and writer."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from platformdirs import user_state_path

from shred_sim.errors import InputError

_MOVE_TRIES, _MOVE_PAUSE_S = 20, 0.1


def asset(*parts: str) -> Path:
    """Path of a file that ships with the package."""
    return Path(str(files("shred_assets"))).joinpath(*parts)


def home() -> Path:
    """Where the user's preferences and unfinished work are kept."""
    return Path(os.environ.get("SHRED_STUDIO_HOME") or user_state_path("shred-studio"))


def changed_at(path: Path) -> int:
    """In nanoseconds; 0 if there is no such file."""
    try:
        return path.stat().st_mtime_ns
    except (FileNotFoundError, NotADirectoryError):
        return 0


def read_limited(path: Path, limit_mb: int) -> bytes:
    """The whole file, unless it is over the limit."""
    if path.stat().st_size > limit_mb * 2**20:
        raise InputError(f"{path}: larger than the {limit_mb} MB limit for this kind of file")
    return path.read_bytes()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file when the system refuses it, as on a full disk."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block succeeds, so no reader sees half a file."""
    with writing(path):
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.stem}.{os.getpid()}.part{target.suffix}")
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            _move(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def _move(draft: Path, target: Path) -> None:
    """Windows refuses while another process is reading the target, as the window does with a run's files."""
    for _ in range(_MOVE_TRIES - 1):
        with suppress(PermissionError):
            os.replace(draft, target)
            return
        time.sleep(_MOVE_PAUSE_S)
    os.replace(draft, target)

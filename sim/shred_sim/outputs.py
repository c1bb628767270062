"""The one place that decides whether a path may be written.

An output that the user named may replace any file but an input. A side file, whose name is ours, replaces nothing.
"""

import filecmp
import os
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from shred_sim.errors import InputError

Content = bytes | Path  # the bytes themselves, or a file that holds them


class Inputs:
    """The files that some work reads, known by what they are and not by how their paths are spelled."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._identities = {_identity(path) for path in set(paths)} - {None}

    def check_output(self, path: Path) -> None:
        """Call before the work begins, so that none is lost to a path that cannot be written."""
        if _identity(path) in self._identities:
            raise InputError(f"{path} is an input, which no output may replace; choose another name")
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is {'a folder' if path.is_dir() else 'not a plain file'}")
        nearest = next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())
        if not path.exists() and not nearest.is_dir():
            raise InputError(f"{path}: cannot be written, since {nearest} is not a folder")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"{path}: cannot be written, since {nearest} is read-only")

    def check_fixed_side_file(self, path: Path, content: Content, overwrite: bool) -> None:
        """For a side file that cannot take another name."""
        self.check_output(path)
        if not (overwrite or _is_free_for(path, content)):
            raise InputError(f"{path} exists and holds something else; add --overwrite to replace it")


def side_file(wanted: Path, content: Content) -> Path:
    """The first of NAME, NAME-2, NAME-3 and so on that is free or holds this very content."""
    return next(path for path in _numbered(wanted, wanted.suffix) if _is_free_for(path, content))


def side_folder(wanted: Path, contents: Mapping[str, Content]) -> Path:
    """The same for a folder of files, by their paths in it. Readers look at a file's neighbours, so none is added."""

    def holds_the_same(folder: Path) -> bool:
        present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
        return present == contents.keys() and all(_is_free_for(folder / name, contents[name]) for name in present)

    return next(folder for folder in _numbered(wanted, "") if not os.path.lexists(folder) or holds_the_same(folder))


def _numbered(path: Path, ending: str) -> Iterable[Path]:
    yield path
    yield from (path.with_name(f"{path.name.removesuffix(ending)}-{number}{ending}") for number in count(2))


def _is_free_for(path: Path, content: Content) -> bool:
    if not path.is_file():
        return not os.path.lexists(path)
    if isinstance(content, Path):
        return filecmp.cmp(path, content, shallow=False)
    return path.stat().st_size == len(content) and path.read_bytes() == content


def _identity(path: Path) -> tuple[int, int] | None:
    """Equal for links, and for other letter case where the file system ignores that."""
    try:
        status = path.resolve().stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino

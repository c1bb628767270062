"""What the file chooser lists."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from shred_sim.scenario.sources import YAML_SUFFIXES, is_scene_name


@dataclass(frozen=True)
class FileKind:
    label: str
    matches: Callable[[str], bool]  # of a file's name

    @staticmethod
    def ending(noun: str, *suffixes: str) -> "FileKind":
        return FileKind(f"{noun} ({', '.join(suffixes)})", lambda name: name.lower().endswith(suffixes))


ANY = FileKind("All files", lambda _: True)
OPENABLE = FileKind("Scenarios, scenes and maps", is_scene_name)
SCENARIOS = FileKind.ending("Scenarios", *YAML_SUFFIXES)
TABLES = FileKind.ending("Tables", ".csv")
POLICIES = FileKind.ending("Policies", ".safetensors")


@dataclass(frozen=True)
class Entry:
    name: str
    is_folder: bool


def entries_of(folder: Path) -> list[Entry]:
    """Folders first, and nothing hidden."""
    with os.scandir(folder) as found:
        entries = [Entry(entry.name, os.path.isdir(entry)) for entry in found if not entry.name.startswith(".")]
    return sorted(entries, key=lambda entry: (not entry.is_folder, entry.name.lower()))


def filtered(entries: list[Entry], kind: FileKind, search: str) -> list[Entry]:
    """Folders stay, whatever the kind. A name must hold each word of the search."""
    words = search.lower().split()
    return [
        entry
        for entry in entries
        if (entry.is_folder or kind.matches(entry.name)) and all(word in entry.name.lower() for word in words)
    ]

"""TensorBoard's event file, written at once, so that a failure shows where it happens and not in a thread."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary

from shred_sim.files import writing
from shred_sim.scene.formats.tfrecord import frame


class Board:
    def __init__(self, folder: Path, first_step: int) -> None:
        """TensorBoard drops what earlier files hold from `first_step` on."""
        self._path = folder / f"events.out.tfevents.{time.time_ns()}.{os.getpid()}"
        self._append(Event(wall_time=time.time(), file_version="brain.Event:2"))
        self._append(Event(wall_time=time.time(), step=first_step, session_log=SessionLog(status=SessionLog.START)))

    def add(self, line: dict[str, Any]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in _flattened(line)]
        self._append(Event(wall_time=time.time(), step=line["steps"], summary=Summary(value=values)))

    def _append(self, event: Event) -> None:
        with writing(self._path), self._path.open("ab") as file:
            file.write(frame(event.SerializeToString()))


def _flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}/")
        elif isinstance(value, int | float):
            yield prefix + name, value

"""A training run as the window sees it: the same command that a user would type, and its folder."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from shred_learn.training.run_folder import RunFolder
from shred_sim.files import write_whole
from shred_sim.outputs import side_file
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.writer import dump_scenario
from shred_studio.commands import command_line
from shred_studio.editor.document import Document


@dataclass(frozen=True)
class TrainRequest:
    folder: Path
    sources: tuple[str, ...] = ()
    minutes: float = 10.0
    init: str | None = None
    resume: bool = False
    overwrite: bool = False

    def arguments(self) -> list[str]:
        run = ["-o", str(self.folder.absolute()), "--minutes", f"{self.minutes:g}"]
        if self.resume:
            return ["train", *run, "--resume"]
        return [
            "train",
            *self.sources,
            *run,
            *(["--init", self.init] if self.init else []),
            *["--overwrite"] * self.overwrite,
        ]

    def command(self) -> str:
        return command_line(self.arguments())


class Snapshot:
    """The scenario that a command works on, as a file in its folder that replaces no other."""

    def __init__(self, document: Document, folder: Path, scenario: Scenario | None = None) -> None:
        self.of = scenario or document.scenario, folder
        self._content = dump_scenario(self.of[0], folder, document.original)
        self.path = side_file(folder / "scenario.yaml", self._content)

    def write(self) -> None:
        self.path = side_file(self.path.with_name("scenario.yaml"), self._content)
        write_whole(self.path, self._content)


class TrainingRun:
    """Follows a folder, whether this window started the run or not."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.error = RunFolder(folder), ""
        self.lines: list[dict[str, Any]] = []
        self.stopping = False
        self._process: subprocess.Popen[bytes] | None = None
        self._output: IO[bytes] | None = None
        self._seen: object = None

    @property
    def running(self) -> bool:
        return self._process is not None

    @property
    def checkpoint_time(self) -> int:
        return self.folder.policy.stat().st_mtime_ns if self.folder.policy.exists() else 0

    def start(self, request: TrainRequest, threads: int) -> None:
        self._output, self.error, self.stopping = tempfile.TemporaryFile(), "", False  # noqa: SIM115
        command = [sys.executable, "-P", "-m", "shred_studio", *request.arguments(), "--threads", str(threads)]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=self._output, stderr=self._output)

    def stop(self, wait_s: float = 0.0) -> None:
        """Ask it to save and end."""
        self.stopping = self.running
        self.poll()
        if self._process and wait_s:
            try:
                self._process.wait(wait_s)
            except subprocess.TimeoutExpired:  # still starting, so there is nothing to save
                self._process.kill()
                self._process.wait()

    def poll(self) -> bool:
        """Whether there are new figures."""
        if self._process and self._output and (code := self._process.poll()) is not None:
            self._output.seek(0)
            last = self._output.read().decode(errors="replace").strip().rpartition("\n")[2]
            cause = f"Skipped {last.strip()}" if last.startswith("  ") else last.removeprefix("shred-studio: ")
            self.error = "" if code == 0 else cause if code > 0 else f"killed by signal {-code}"
            self._output.close()
            self._process, self.stopping = None, False
        if self.stopping and self.folder.path.is_dir():
            self.folder.stop_request.touch()
        stamp = self.folder.metrics.stat().st_mtime_ns if self.folder.metrics.exists() else None
        if stamp == self._seen:
            return False
        self._seen = stamp
        self.lines = self.folder.read_metrics()
        return True

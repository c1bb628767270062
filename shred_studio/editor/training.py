"""A training run as the window sees it: the same command that a user would type, and its folder."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from shred_learn.policy.card import policy_path
from shred_learn.training.report import Line
from shred_learn.training.run_folder import RunFolder
from shred_sim.files import changed_at, write_whole
from shred_sim.outputs import side_file
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.writer import dump_scenario
from shred_studio.commands import command_line
from shred_studio.editor.document import Document
from shred_studio.editor.wording import counted, steps_text


@dataclass(frozen=True)
class TrainRequest:
    folder: Path
    sources: tuple[str, ...] = ()
    minutes: float = 10.0
    init: str | None = None
    resume: bool = False
    overwrite: bool = False
    checkpoint_every: int | None = None  # steps

    def arguments(self) -> list[str]:
        run = ["-o", str(self.folder.absolute()), "--minutes", f"{self.minutes:g}"]
        if self.resume:
            return ["train", *run, "--resume"]
        return [
            "train",
            *self.sources,
            *run,
            *(["--init", self.init] if self.init else []),
            *(["--checkpoint-every", str(self.checkpoint_every)] if self.checkpoint_every else []),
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


@dataclass(frozen=True)
class RunState:
    text: str
    share: float = 0.0  # of the budget
    spent: str = ""  # that share, in words
    failed: bool = False


class TrainingRun:
    """Follows a folder, whether this window started the run or not."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.error = RunFolder(folder), ""
        self.request: TrainRequest | None = None  # if this window started it
        self.lines: list[Line] = []
        self.checkpoints: dict[int, str] = {}  # by steps, from the policy that it started with; not the newest
        self.checkpoint_time = self.checkpoint_steps = 0  # of the newest, if there is one
        self.stopping = False
        self._process: subprocess.Popen[bytes] | None = None
        self._output: IO[bytes] | None = None
        self._seen: object = None
        self._old_config: int | None = None  # its time, until the process has set up and written its own
        self._old_steps = 0  # before it was resumed
        self._spent = 0.0, 0.0  # seconds of the budget, and when that was known
        self._told_s = 0.0  # the run's clock starts a little after its process, and the bar must not go back

    @property
    def running(self) -> bool:
        return self._process is not None

    @property
    def starting(self) -> bool:
        return self.running and self._old_config is not None

    @property
    def finished(self) -> bool:
        return bool(self.lines) and self.lines[-1]["progress"] >= 1

    def start(self, request: TrainRequest, threads: int) -> None:
        self.request, self._old_config = request, changed_at(self.folder.config)
        self.poll()
        self._old_steps, spent_s = (self.lines[-1]["steps"], self.lines[-1]["seconds"]) if self.lines else (0, 0.0)
        self._output, self._spent = tempfile.TemporaryFile(), (spent_s, time.monotonic())  # noqa: SIM115
        command = [sys.executable, "-P", "-m", "shred_studio", *request.arguments(), "--threads", str(threads)]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=self._output, stderr=self._output)

    def stop(self, wait_s: float = 0.0) -> None:
        """Ask it to save and end. While it is starting, there is nothing to save."""
        self.stopping = self.running
        self.poll()
        if self._process and self.starting:
            self._process.terminate()
        if self._process and wait_s:
            try:
                self._process.wait(wait_s)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()

    def poll(self) -> None:
        code = self._process.poll() if self._process else None  # first, so that its last figures are read
        if self._old_config is not None and changed_at(self.folder.config) not in (self._old_config, 0):
            self._old_config = None
        if code is not None:
            self._end(code)
        if self.stopping and not self.starting:
            self.folder.stop_request.touch()
        if self._old_config is not None and self.request and not self.request.resume:
            return  # whatever the folder holds is of the run that this one replaces
        if (stamps := (changed_at(self.folder.metrics), changed_at(self.folder.policy))) != self._seen:
            self._seen = stamps
            self._read()
        if stamps[1] != self.checkpoint_time:  # it is saved straight after a line
            self.checkpoint_time, self.checkpoint_steps = stamps[1], self.lines[-1]["steps"] if self.lines else 0

    def state(self) -> RunState:
        last = self.lines[-1] if self.lines else None
        if self.running and self.request:
            budget_s = 60 * self.request.minutes
            spent_s = self._told_s = min(
                max(self._spent[0] + time.monotonic() - self._spent[1], self._told_s), budget_s
            )
            return RunState(self._doing(), spent_s / budget_s, f"{_clock(spent_s)} of {_clock(budget_s)}")
        share = min(last["progress"], 1.0) if last else 0.0
        if self.error:
            return RunState(self.error, share, failed=True)
        if last is None:
            return RunState("Stopped before it had trained." if self.request else "This run has no figures yet.")
        done = f"{steps_text(last['steps'])} in {_clock(last['seconds'])}"
        if self.finished or self.request:
            text = f"{'Finished' if self.finished else 'Stopped'} after {done}."
        else:
            age_s = max(time.time() - changed_at(self.folder.metrics) / 1e9, 0.0)
            text = f"Not started from here: {done}, last heard of {_age_text(age_s)} ago."
        return RunState(text, share, f"{share:.0%} of its budget")

    def _doing(self) -> str:
        if self.stopping:
            return "Stopping…" if self.starting else "Saving after this update, then stopping…"
        if self.starting:
            return "Starting the simulator and preparing the maps. This counts as part of the time."
        if not self.lines or (last := self.lines[-1])["steps"] <= self._old_steps:
            return "Playing the first update. The very first run compiles the simulator for it."
        return f"Training: {steps_text(last['steps'])}, at {round(last['steps_per_s'], -2):,} a second."

    def _read(self) -> None:
        known, self.lines = self.lines[-1:], self.folder.read_metrics()
        if not self.lines:
            return
        if self.running and not self.starting and self.lines[-1:] != known:
            self._spent = self.lines[-1]["seconds"], time.monotonic()
            self._old_steps = min(self._old_steps, self.lines[-1]["steps"])  # a killed run goes back to its last save
        init, steps = self.folder.read_config().init, self.lines[-1]["steps"]
        kept = {at: str(path) for at, path in self.folder.checkpoints().items() if at < steps}
        self.checkpoints = ({0: init} if init and policy_path(init).is_file() else {}) | kept

    def _end(self, code: int) -> None:
        assert self._output is not None
        self._output.seek(0)
        last = self._output.read().decode(errors="replace").strip().rpartition("\n")[2]
        cause = f"Skipped {last.strip()}" if last.startswith("  ") else last.removeprefix("shred-studio: ")
        as_asked = code == 0 or (self.stopping and self.starting)
        self.error = "" if as_asked else cause if code > 0 else f"killed by signal {-code}"
        self._output.close()
        self._process, self.stopping = None, False


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}" if minutes >= 60 else f"{minutes}:{rest:02d}"


def _age_text(age_s: float) -> str:
    units = {"day": 86400, "hour": 3600, "minute": 60}
    unit, unit_s = next((pair for pair in units.items() if age_s >= pair[1]), ("second", 1))
    return counted(int(age_s // unit_s), unit)

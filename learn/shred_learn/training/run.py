"""A whole run: its folder, budget, logs and checkpoints, and stopping and resuming it."""

import io
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from shred_learn.policy.card import PolicyCard, policy_path, read_card
from shred_learn.policy.checkpoint import check_same_meaning, load_weights, save_policy
from shred_learn.training.board import Board
from shred_learn.training.config import TrainConfig
from shred_learn.training.process_group import ProcessGroup, assemble
from shred_learn.training.run_folder import RunFolder
from shred_learn.training.trainer import Trainer
from shred_sim.batch import Batch, Skipped
from shred_sim.engine import runtime
from shred_sim.errors import InputError
from shred_sim.files import write_whole
from shred_sim.outputs import Inputs
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import scenarios_in
from shred_sim.scene.formats import training_maps

LOG_EVERY_S = 3.0
Line = dict[str, Any]


@dataclass(frozen=True)
class Result:
    steps: int
    seconds: float
    progress: float
    trained: bool  # False if the budget was spent already
    skipped: list[Skipped]


@dataclass(frozen=True)
class Listener:
    """Hears from the leading rank."""

    line: Callable[[Line], None] = lambda _: None  # each line of the metrics
    note: Callable[[str], None] = lambda _: None


def train(
    config: TrainConfig,
    path: Path,
    *,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
    listener: Listener | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> Result | None:
    """Train until the budget is spent or a stop is asked for. The leading rank gets the result.

    Minutes are counted on `clock`. With `time.process_time` they are CPU minutes, which other work does not eat into.
    """
    began, batch, folder = clock(), Batch(), RunFolder(path)
    scenarios = scenarios_in(config.sources, batch) if config.sources else [Scenario(map=m) for m in training_maps()]
    inputs = [file for scenario in scenarios for file in scenario.input_files()]
    inputs += [policy_path(config.init)] if config.init and not (resume and folder.state.exists()) else []
    protected = Inputs(inputs)
    for file in (folder.policy, folder.config, folder.metrics, folder.state):
        protected.check_output(file)
    work = partial(_train_rank, config, scenarios, batch.skipped, folder, resume, overwrite)
    with assemble(device, threads, work) as group:
        return work(group, lambda: clock() - began, listener if group.leads else None)


def _train_rank(
    config: TrainConfig,
    scenarios: list[Scenario],
    unlisted: list[Skipped],
    folder: RunFolder,
    resume: bool,
    overwrite: bool,
    group: ProcessGroup,
    elapsed: Callable[[], float] = time.perf_counter,
    listener: Listener | None = None,
) -> Result | None:
    with ExitStack() as stack:
        group.attempt(lambda: _claim(folder, stack, resume, overwrite) if group.leads else None)
        run = _Run(Trainer(config, scenarios, group), folder, elapsed, listener or Listener(), unlisted)
        group.attempt(lambda: run.load(resume))
        trained = run.progress() < 1.0
        if trained:
            stack.callback(run.trainer.close)
            group.attempt(run.trainer.start_worlds)
            group.attempt(lambda: run.open(resume) if group.leads else None)
            run.loop(stack.enter_context(_stop_signals()))
        return Result(run.trainer.steps, run.seconds, run.progress(), trained, run.skipped) if group.leads else None


def _claim(folder: RunFolder, stack: ExitStack, resume: bool, overwrite: bool) -> None:
    if folder.files() and not (resume or overwrite):
        raise InputError(
            f"{folder.path} already holds a run; add --resume to go on with it or --overwrite to replace it"
        )
    if resume and folder.files() and not folder.config.exists():
        raise InputError(f"{folder.path} has {folder.files()[0].name} but no config.yaml, so it is no run to resume")
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        stack.enter_context(FileLock(folder.lock, timeout=0))
    except Timeout:
        raise InputError(f"{folder.path} is in use by another training process") from None
    folder.stop_request.unlink(missing_ok=True)


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM ask for a stop after the present update."""
    asked = threading.Event()
    names = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {name: signal.signal(name, lambda *_: asked.set()) for name in names}
    try:
        yield asked
    finally:
        for name, handler in before.items():
            signal.signal(name, handler)


class _Run:
    def __init__(
        self,
        trainer: Trainer,
        folder: RunFolder,
        elapsed: Callable[[], float],
        listener: Listener,
        skipped: list[Skipped],
    ) -> None:
        self.trainer, self.folder, self.config, self.group = trainer, folder, trainer.config, trainer.group
        self.seconds, self._elapsed = 0.0, elapsed
        self._inherited = (0, 0.0)  # the steps and seconds behind the initial weights
        self._board: Board | None = None
        self.skipped, self._listener, self._told = skipped, listener, set[str]()

    def progress(self) -> float:
        return self.config.progress(self.trainer.steps, self.seconds)

    def load(self, resume: bool) -> None:
        if resume and self.folder.state.exists():
            try:
                state = torch.load(self.folder.state, self.trainer.device, weights_only=True)
                self.trainer.restore(state)
                self.seconds, self._inherited = state["seconds"], state["inherited"]
            except Exception as error:  # torch raises many types for a damaged file, and documents none
                raise InputError(
                    f"{self.folder.state}: cannot resume from it ({str(error).splitlines()[0][:120]})"
                ) from None
        elif resume and self.folder.policy.exists():
            raise InputError(f"{self.folder.path} has no resume.pt; start a new run from its policy with --init")
        elif self.config.init:
            path = policy_path(self.config.init)
            card = read_card(path)
            check_same_meaning(path, card.sim, self.config.sim)
            load_weights(self.trainer.policy, path)
            self._inherited = card.steps, card.seconds

    def open(self, resume: bool) -> None:
        """Nothing is replaced until here, when the scenes and settings have proved usable."""
        for path in () if resume else self.folder.files():
            path.unlink()
        self.folder.write_config(self.config)
        self.folder.rewind_metrics(self.trainer.steps)
        self._board = Board(self.folder.path, self.trainer.steps + 1)
        self._listener.note(self._announcement())

    def loop(self, asked: threading.Event) -> None:
        trainer, done, saved_s = self.trainer, False, -float("inf")
        earlier_s = self.seconds
        logged = trainer.steps, earlier_s + self._elapsed()
        while not done:
            trainer.train_once(self.progress())
            stop = asked.is_set() or (self.group.leads and self.folder.stop_request.exists())
            mine = [(earlier_s + self._elapsed()) * self.group.leads, stop]
            self.seconds, stops = self.group.total(
                torch.tensor(mine, dtype=torch.float64, device=trainer.device)
            ).tolist()
            done = stops > 0 or self.progress() >= 1.0
            saving = done or self.seconds - saved_s >= self.config.save_every_s
            if saving or self.seconds - logged[1] >= LOG_EVERY_S:
                line = self._line(*logged)
                logged = trainer.steps, self.seconds
                self._tell_of_scenes()
                self._log(line)
            if saving:
                saved_s = self.seconds
                self._save()

    def _line(self, steps_before: int, seconds_before: float) -> Line:
        span_s, progress = max(self.seconds - seconds_before, 1e-9), self.progress()
        rate = (self.trainer.steps - steps_before) / span_s
        left = [(self.config.steps - self.trainer.steps) / max(rate, 1e-9)] if self.config.steps else []
        by_time = self.config.progress(0, self.seconds)
        left += [self.seconds * (1 / by_time - 1)] if by_time else []
        return {
            "steps": self.trainer.steps,
            "updates": self.trainer.updates,
            "seconds": round(self.seconds, 2),
            "progress": progress,
            "steps_per_s": round(rate),
            "seconds_left": round(max(0.0, min(left)), 1),
        } | self.trainer.metrics.read(self.group)

    def _log(self, line: Line) -> None:
        if self._board is not None:
            self.folder.append_metrics(line)
            self._board.add(line)
            self._listener.line(line)

    def _tell_of_scenes(self) -> None:
        pool = self.trainer.pool
        self.skipped = self.group.gathered(self.skipped + pool.batch.skipped)
        for text in (*(f"Skipping {entry}" for entry in self.skipped), *self.group.gathered(list(pool.warnings))):
            if text not in self._told:
                self._told.add(text)
                self._listener.note(text)

    def _save(self) -> None:
        if self.group.leads:
            state = io.BytesIO()  # given a path, torch reports a full disk without its cause
            torch.save(self.trainer.state() | {"seconds": self.seconds, "inherited": self._inherited}, state)
            write_whole(self.folder.state, state.getvalue())
            steps, seconds = self._inherited[0] + self.trainer.steps, self._inherited[1] + self.seconds
            card = PolicyCard(self.config.sim, self.config.network, self.config.preset, steps, round(seconds, 1))
            save_policy(self.folder.policy, self.trainer.policy, card)

    def _announcement(self) -> str:
        backend, trainer = runtime.start(), self.trainer
        where = torch.cuda.get_device_name() if backend.name == "cuda" else "the CPU"
        why = f" ({backend.note})" if backend.note else ""
        steps = self.group.size * trainer.collector.env.policy_rows * self.config.ppo.segment_steps
        ranks = f"{self.group.size} process{'es' * (self.group.size > 1)}"
        precision = "bfloat16" if trainer.bfloat16 else "float32"
        return f"Training on {where}{why}: {ranks}, {precision}, up to {steps:,} steps an update"

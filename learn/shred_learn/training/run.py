"""A whole run: its folder, budget, logs and checkpoints, and stopping and resuming it."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from shred_learn.policy.card import PolicyCard, policy_path, read_card
from shred_learn.policy.checkpoint import load_weights, save_policy
from shred_learn.training.config import TrainConfig
from shred_learn.training.run_folder import RunFolder
from shred_learn.training.team import Team, assemble
from shred_learn.training.trainer import Trainer
from shred_sim.errors import InputError
from shred_sim.files import replacing
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import scenarios_in
from shred_sim.scene.formats import training_maps

LOG_EVERY_S = 3.0
Line = dict[str, Any]


def train(
    config: TrainConfig,
    path: Path,
    *,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
    report: Callable[[Line], None] | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> Line | None:
    """Train until the budget is spent or a stop is asked for. The leading rank gets the steps, seconds and progress.

    Minutes are counted on `clock`. With `time.process_time` they are CPU minutes, which other work does not eat into.
    """
    began = clock()
    scenarios = scenarios_in(config.sources) if config.sources else [Scenario(map=ref) for ref in training_maps()]
    work = partial(_train_rank, config, scenarios, RunFolder(path), resume, overwrite)
    with assemble(device, threads, work) as team:
        return work(team, lambda: clock() - began, report)


def _train_rank(
    config: TrainConfig,
    scenarios: list[Scenario],
    folder: RunFolder,
    resume: bool,
    overwrite: bool,
    team: Team,
    elapsed: Callable[[], float] = time.perf_counter,
    report: Callable[[Line], None] | None = None,
) -> Line | None:
    with ExitStack() as stack:
        team.attempt(lambda: _claim(folder, stack, resume or overwrite) if team.leads else None)
        run = _Run(Trainer(config, scenarios, team), folder, elapsed)
        team.attempt(lambda: run.load(resume))
        if run.progress() < 1.0:
            stack.callback(run.trainer.close)
            team.attempt(run.trainer.start_worlds)
            team.attempt(lambda: run.open(resume, stack) if team.leads else None)
            run.loop(stack.enter_context(_stop_signals()), report)
        return {"steps": run.trainer.steps, "seconds": run.seconds, "progress": run.progress()} if team.leads else None


def _claim(folder: RunFolder, stack: ExitStack, may_exist: bool) -> None:
    if folder.files() and not may_exist:
        raise InputError(
            f"{folder.path} already holds a run; add --resume to go on with it or --overwrite to replace it"
        )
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
    def __init__(self, trainer: Trainer, folder: RunFolder, elapsed: Callable[[], float]) -> None:
        self.trainer, self.folder, self.config, self.team = trainer, folder, trainer.config, trainer.team
        self.seconds, self._elapsed = 0.0, elapsed
        self._inherited = (0, 0.0)  # the steps and seconds behind the initial weights
        self._board: SummaryWriter | None = None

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
            load_weights(self.trainer.policy, path)
            self._inherited = card.steps, card.seconds

    def open(self, resume: bool, stack: ExitStack) -> None:
        """Nothing is replaced until here, when the scenes and settings have proved usable."""
        for path in () if resume else self.folder.files():
            path.unlink()
        self.folder.write_config(self.config)
        self.folder.rewind_metrics(self.trainer.steps)
        self._board = stack.enter_context(
            SummaryWriter(self.folder.path, purge_step=self.trainer.steps + 1, flush_secs=10)
        )

    def loop(self, asked: threading.Event, report: Callable[[Line], None] | None) -> None:
        trainer, done, saved_s = self.trainer, False, -float("inf")
        earlier_s = self.seconds
        logged = trainer.steps, earlier_s + self._elapsed()
        while not done:
            trainer.train_once(self.progress())
            stop = asked.is_set() or (self.team.leads and self.folder.stop_request.exists())
            mine = [(earlier_s + self._elapsed()) * self.team.leads, stop]
            self.seconds, stops = self.team.total(
                torch.tensor(mine, dtype=torch.float64, device=trainer.device)
            ).tolist()
            done = stops > 0 or self.progress() >= 1.0
            saving = done or self.seconds - saved_s >= self.config.save_every_s
            if saving or self.seconds - logged[1] >= LOG_EVERY_S:
                line = self._line(*logged)
                logged = trainer.steps, self.seconds
                self._log(line, report)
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
        } | self.trainer.tally.read(self.team)

    def _log(self, line: Line, report: Callable[[Line], None] | None) -> None:
        if self._board is not None:
            self.folder.append_metrics(line)
            for name, value in _flattened(line):
                self._board.add_scalar(name, value, line["steps"])
            if report:
                report(line)

    def _save(self) -> None:
        if self.team.leads:
            with replacing(self.folder.state) as draft:
                torch.save(self.trainer.state() | {"seconds": self.seconds, "inherited": self._inherited}, draft)
            steps, seconds = self._inherited[0] + self.trainer.steps, self._inherited[1] + self.seconds
            card = PolicyCard(self.config.sim, self.config.network, self.config.preset, steps, round(seconds, 1))
            save_policy(self.folder.policy, self.trainer.policy, card)


def _flattened(tree: Line, prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}/")
        elif value is not None:
            yield prefix + name, value

"""A whole run, from what was asked for: its scenes, its folder and its ranks."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from shred_learn.policy.card import policy_path
from shred_learn.policy.consent import allow_network
from shred_learn.training.config import TrainConfig
from shred_learn.training.held_out import check_held_out
from shred_learn.training.own_code import OwnCode, named_terms, network_of
from shred_learn.training.process_group import ProcessGroup, assemble
from shred_learn.training.report import Listener, TrainingResult
from shred_learn.training.request import Request, config_for
from shred_learn.training.run_folder import RunFolder
from shred_learn.training.run_loop import RunLoop
from shred_learn.training.trainer import Trainer
from shred_sim.batch import Batch, Skipped
from shred_sim.errors import InputError
from shred_sim.outputs import Inputs
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import scenarios_in
from shred_sim.scene.formats import training_maps


@dataclass(frozen=True)
class _Scenes:
    training: list[Scenario]
    held_out: list[Scenario]
    skipped: list[Skipped]  # files that could not even be listed
    warnings: list[str]


def train_as_requested(request: Request, listener: Listener) -> TrainingResult:
    """The command and `shred.train` are both this."""
    if request.resume and request.overwrite:
        raise InputError("--resume and --overwrite exclude each other")
    folder = RunFolder(request.output)
    stored = folder.read_config() if request.resume and folder.config.exists() else None
    terms = named_terms([term for term, _ in request.rewards])
    weights = {name: weight for name, (_, weight) in zip(terms, request.rewards, strict=True)}
    config = config_for(request, stored, None if request.network is None else allow_network(request.network), weights)
    result = train(
        config,
        request.output,
        resume=request.resume,
        overwrite=request.overwrite,
        device=request.device,
        threads=request.threads,
        listener=listener,
        code=OwnCode(network_of(config, request.output if stored else request.init), terms),
    )
    if stored and not result.trained and (stored.steps, stored.minutes) != (config.steps, config.minutes):
        raise InputError(result.summary())
    return result


def train(
    config: TrainConfig,
    path: Path,
    *,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
    listener: Listener | None = None,
    code: OwnCode | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> TrainingResult:
    """Train until the budget is spent or a stop is asked for.

    Minutes are counted on `clock`. With `time.process_time` they are CPU minutes, which other work does not eat into.
    """
    began, folder, scenes = clock(), RunFolder(path), _scenes_of(config)
    inputs = [file for scenario in (*scenes.training, *scenes.held_out) for file in scenario.input_files()]
    inputs += [policy_path(config.init)] if config.init and not (resume and folder.state.exists()) else []
    protected = Inputs(inputs)
    for file in (folder.policy, folder.config, folder.metrics, folder.state, *folder.checkpoints().values()):
        protected.check_output(file)
    if config.checkpoint_every:
        protected.check_output(folder.checkpoint(0))
    work = partial(_train_rank, config, code or OwnCode(), scenes, folder, resume, overwrite)
    with assemble(device, threads, work) as group:
        return work(group, lambda: clock() - began, listener if group.leads else None)


def _scenes_of(config: TrainConfig) -> _Scenes:
    batch = Batch()
    training = scenarios_in(config.sources, batch) if config.sources else [Scenario(map=m) for m in training_maps()]
    held_out = scenarios_in(config.held_out.scenes, batch) if config.held_out.scenes else []
    return _Scenes(training, held_out, batch.skipped, check_held_out(held_out, training))


def _train_rank(
    config: TrainConfig,
    code: OwnCode,
    scenes: _Scenes,
    folder: RunFolder,
    resume: bool,
    overwrite: bool,
    group: ProcessGroup,
    elapsed: Callable[[], float] = time.perf_counter,
    listener: Listener | None = None,
) -> TrainingResult:
    listener = listener or Listener()
    if code.network:
        allow_network(code.network)
    with ExitStack() as stack:
        group.attempt(lambda: _claim(folder, stack, resume, overwrite) if group.leads else None)
        for warning in scenes.warnings:
            listener.warning(warning)
        trainer = Trainer(config, scenes.training, group, code.terms)
        run = RunLoop(trainer, folder, elapsed, listener, scenes.skipped, scenes.held_out)
        group.attempt(lambda: run.load(resume))
        trained = run.progress() < 1.0
        if trained:
            stack.callback(trainer.close)
            group.attempt(trainer.start_worlds)
            group.attempt(run.try_held_out)
            group.attempt(lambda: run.open(resume) if group.leads else None)
            run.loop(stack.enter_context(_stop_signals()))
        return TrainingResult(
            folder.path, trainer.steps, run.seconds, run.progress(), trained, run.skipped, group.leads
        )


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

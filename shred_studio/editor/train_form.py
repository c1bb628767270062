"""What the Train tab holds and does: the next run's settings, the run that is shown, and its checkpoints."""

import os
import time
from enum import Enum
from itertools import count
from pathlib import Path

import numpy as np

from shred_learn.baselines import policy_files
from shred_learn.training.run_folder import RunFolder
from shred_learn.training.sizing import ASSUMED_CARD_STEPS_PER_S
from shred_sim.errors import InputError
from shred_studio.editor.session import Session
from shred_studio.editor.training import Snapshot, TrainingRun, TrainRequest
from shred_studio.editor.wording import steps_text

_POLL_S = 0.5
_CHECKPOINTS_IN_A_RUN, _ASSUMED_CPU_STEPS_PER_S = 10, 4e4
_MOST_THREADS = 4


class Source(Enum):
    SCENARIO = "This scenario"
    MAPS = "Built-in training maps"
    FILES = "A file or folder"


class TrainForm:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.folder = _free_folder()
        self.on, self.files, self.fine_tune, self.minutes = Source.SCENARIO, "", True, 5.0
        self.curve, self.preview = "goal", False
        self.run: TrainingRun | None = None
        self._previewed: tuple[str, str | None] | None = None  # the run's policy, and the user's that it stands in for
        self._snapshot: Snapshot | None = None
        self._polled_at = 0.0

    @property
    def path(self) -> Path:
        return Path(os.path.abspath(os.path.expanduser(self.folder)))

    @property
    def running(self) -> bool:
        return self.run is not None and self.run.running

    @property
    def occupied(self) -> bool:
        return bool(RunFolder(self.path).files())

    @property
    def resumable(self) -> bool:
        run = self.run
        if run is None or run.running or not run.lines:
            return False
        return run.lines[-1]["seconds"] < 60 * self.minutes and run.folder.state.exists()

    @property
    def comparable(self) -> list[int]:
        """The steps of the checkpoints that can be played beside the newest."""
        return list(self.run.checkpoints) if self.run and self.run.checkpoint_time else []

    def command_request(self) -> TrainRequest:
        """That of the run under way, or else what Start would ask for."""
        return self.run.request if self.run and self.run.request and self.running else self._request()

    def write_snapshot(self) -> None:
        if self.on == Source.SCENARIO:
            self._current_snapshot().write()

    def start(self, overwrite: bool = False) -> None:
        self._request()  # refuses before anything is written
        self.write_snapshot()
        self._launch(self._request(overwrite))

    def resume(self, folder: Path | None = None) -> None:
        """The run that is shown, unless another is given."""
        folder = folder or (self.run.folder.path if self.run else self.path)
        self._launch(TrainRequest(folder, minutes=self.minutes, resume=True))

    def stop(self) -> None:
        if self.run:
            self.run.stop()

    def open(self, path: Path) -> None:
        run = TrainingRun(path if path.is_dir() else path.parent)
        self.minutes = run.folder.read_config().minutes or self.minutes
        self._show(run)

    def set_preview(self, wanted: bool) -> None:
        self.preview = wanted
        if not wanted:
            self.show_checkpoints([])
        self._follow_policy()

    def show_checkpoints(self, steps: list[int]) -> None:
        policies = self.run.checkpoints if self.run else {}
        self._session.checkpoints.show({at: policies[at] for at in steps})
        if steps:
            self.set_preview(True)

    def spread_checkpoints(self, most: int) -> None:
        """Evenly over the run, from its start."""
        known = self.comparable
        places = np.linspace(0, len(known), min(most, len(known)), endpoint=False).astype(int)
        self.show_checkpoints([known[k] for k in places])

    def follow(self) -> None:
        """Call once a frame."""
        if self.run and time.monotonic() - self._polled_at > _POLL_S:
            self._polled_at, was_running = time.monotonic(), self.running
            self.run.poll()
            if was_running and not self.running and self.occupied:
                self.folder = _free_folder()
            self._follow_policy()

    def _follow_policy(self) -> None:
        options, run = self._session.options, self.run
        if self._previewed and options.policy != self._previewed[0]:  # the user has chosen another
            self._previewed, self.preview = None, False
            self.show_checkpoints([])
        own = self._own_policy()
        if self.preview and run and run.checkpoint_time:
            newest = str(run.folder.path), run.checkpoint_time
            if newest != (options.policy, options.policy_stamp) or self._previewed is None:
                options.use_policy(*newest)
                self._previewed = newest[0], own
                self._session.comparison.newest_title = steps_text(run.checkpoint_steps)
        elif self._previewed:
            self._previewed = None
            options.use_policy(own)

    def _own_policy(self) -> str | None:
        """The user's choice, whichever checkpoint stands in for it."""
        policy = self._session.options.policy
        return self._previewed[1] if self._previewed and self._previewed[0] == policy else policy

    def _request(self, overwrite: bool = False) -> TrainRequest:
        if not self.folder.strip():
            raise InputError("Name a run folder.")
        if self.on == Source.FILES and not self.files.strip():
            raise InputError("Give the path of a file or folder to train on.")
        own = self._own_policy()
        files = policy_files(own) if own and self.fine_tune else []
        if any(file.resolve().is_relative_to(self.path.resolve()) for file in files):
            raise InputError(f"The current policy is in {self.folder}, which a run would replace. Name another folder.")
        sources: tuple[str, ...] = (os.path.abspath(os.path.expanduser(self.files)),) * (self.on == Source.FILES)
        if self.on == Source.SCENARIO:
            sources = (str(self._current_snapshot().path),)
        init = (own if files else "bundled") if self.fine_tune else None
        on_card = self._session.dispatcher.backend.startswith("CUDA")
        steps = 60 * self.minutes * (ASSUMED_CARD_STEPS_PER_S if on_card else _ASSUMED_CPU_STEPS_PER_S)
        every = round(float(f"{steps / _CHECKPOINTS_IN_A_RUN:.1g}"))
        return TrainRequest(self.path, sources, self.minutes, init, overwrite=overwrite, checkpoint_every=every)

    def _current_snapshot(self) -> Snapshot:
        document = self._session.editing.document
        if self._snapshot is None or self._snapshot.of != (document.scenario, self.path):
            self._snapshot = Snapshot(document, self.path)
        return self._snapshot

    def _launch(self, request: TrainRequest) -> None:
        run = TrainingRun(request.folder)
        run.start(request, threads=min(max(1, (os.cpu_count() or 2) - 1), _MOST_THREADS))  # one is left for fan-outs
        self._show(run)

    def _show(self, run: TrainingRun) -> None:
        self.run = run
        run.poll()
        self.show_checkpoints([])
        self._follow_policy()


def _free_folder() -> str:
    return next(str(path) for k in count(1) if not (path := Path("runs", f"run-{k}")).exists())

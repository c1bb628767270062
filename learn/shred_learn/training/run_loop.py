"""One rank's way through a run: loading, updating, and when to log, save, keep and evaluate."""

import io
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch

from shred_learn.policy.card import PolicyCard, policy_path, read_card
from shred_learn.policy.checkpoint import check_same_meaning, load_weights, save_policy
from shred_learn.training.board import Board
from shred_learn.training.held_out import HeldOutTest
from shred_learn.training.report import Line, Listener
from shred_learn.training.run_folder import RunFolder
from shred_learn.training.trainer import Trainer
from shred_sim.batch import Batch, Skipped
from shred_sim.engine import runtime
from shred_sim.errors import InputError
from shred_sim.files import write_whole
from shred_sim.scenario.model import Scenario

LOG_EVERY_S = 3.0
_TESTS_IN_A_RUN = 10  # on held-out scenes, unless an interval is given


class RunLoop:
    def __init__(
        self,
        trainer: Trainer,
        folder: RunFolder,
        elapsed: Callable[[], float],
        listener: Listener,
        skipped: list[Skipped],
        held_out: Sequence[Scenario],
    ) -> None:
        self.trainer, self.folder, self.config, self.group = trainer, folder, trainer.config, trainer.group
        self.seconds, self._elapsed = 0.0, elapsed
        self._clock_offset_s = 0.0  # what the run had spent before it was resumed, less the time of held-out tests
        self._test = HeldOutTest(held_out, self.config.held_out, trainer.policy, self.group)
        self._checksums = trainer.own_rewards.checksums() if trainer.own_rewards else {}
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
            self._clock_offset_s = self.seconds
            for name, checksum in state.get("reward_checksums", {}).items():
                if self._checksums.get(name, checksum) != checksum:
                    self._listener.warning(f"The source of the reward term {name} has changed since the run was saved")
        elif resume and self.folder.policy.exists():
            raise InputError(f"{self.folder.path} has no resume.pt; start a new run from its policy with --init")
        elif self.config.init:
            path = policy_path(self.config.init)
            card = read_card(path)
            check_same_meaning(path, card.sim, self.config.sim)
            load_weights(self.trainer.policy, path)
            self._inherited = card.steps, card.seconds

    def try_held_out(self) -> None:
        batch = Batch()
        with self._off_the_clock():
            self._test.keep_usable(batch)
        self.skipped = self.skipped + batch.skipped

    def open(self, resume: bool) -> None:
        """Nothing is replaced until here, when the scenes and settings have proved usable."""
        for path in () if resume else self.folder.files():
            path.unlink()
        self.folder.write_config(self.config)
        self.folder.rewind(self.trainer.steps)
        self._board = Board(self.folder.path, self.trainer.steps + 1)
        self._listener.note(self._announcement())

    def loop(self, asked: threading.Event) -> None:
        trainer, done, saved_s = self.trainer, False, -float("inf")
        logged = trainer.steps, self._now_s()

        def stopping() -> bool:
            return asked.is_set() or (self.group.leads and self.folder.stop_request.exists())

        while not done:
            before = trainer.steps, self.progress()
            trainer.train_once(self.progress())
            mine = [self._now_s() * self.group.leads, stopping()]
            self.seconds, stops = self.group.total(
                torch.tensor(mine, dtype=torch.float64, device=trainer.device)
            ).tolist()
            done = stops > 0 or self.progress() >= 1.0
            keeping, testing = self._due(*before)
            saving = done or keeping or testing or self.seconds - saved_s >= self.config.save_every_s
            if saving or self.seconds - logged[1] >= LOG_EVERY_S:
                line = self._line(*logged)
                logged = trainer.steps, self.seconds
                self._tell_of_scenes()
                if testing:
                    self._save(keeping)  # a test may take long
                    with self._off_the_clock():
                        line |= self._test.run(stopping)
                self._log(line)
            if saving and not testing:
                self._save(keeping)
            saved_s = self.seconds if saving else saved_s

    def _due(self, steps_before: int, progress_before: float) -> tuple[bool, bool]:
        """Whether the last update calls for a checkpoint to be kept, and for a test. The run's end calls for both."""

        def passed(every: int) -> bool:
            return self.progress() >= 1.0 or self.trainer.steps // every > steps_before // every

        keep_every, test_every = self.config.checkpoint_every, self.config.held_out.every
        by_share = int(self.progress() * _TESTS_IN_A_RUN) > int(progress_before * _TESTS_IN_A_RUN)
        testing = bool(self._test.scenarios) and (passed(test_every) if test_every else by_share)
        return keep_every is not None and passed(keep_every), testing

    def _now_s(self) -> float:
        return self._clock_offset_s + self._elapsed()

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        """Time spent would move the learning rate on, and so change what is trained."""
        started = self._elapsed()
        yield
        self._clock_offset_s -= self._elapsed() - started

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
                self._listener.warning(text)

    def _save(self, keeping: bool) -> None:
        if self.group.leads:
            steps, seconds = self._inherited[0] + self.trainer.steps, self._inherited[1] + self.seconds
            card = PolicyCard(self.config.sim, self.config.network, self.config.preset, steps, round(seconds, 1))
            if keeping:  # first, so that no kill leaves a gap among them
                save_policy(self.folder.checkpoint(self.trainer.steps), self.trainer.policy, card)
            own = {"seconds": self.seconds, "inherited": self._inherited, "reward_checksums": self._checksums}
            state = io.BytesIO()  # given a path, torch reports a full disk without its cause
            torch.save(self.trainer.state() | own, state)
            write_whole(self.folder.state, state.getvalue())
            save_policy(self.folder.policy, self.trainer.policy, card)

    def _announcement(self) -> str:
        backend, trainer = runtime.start(), self.trainer
        where = torch.cuda.get_device_name() if backend.name == "cuda" else "the CPU"
        why = f" ({backend.note})" if backend.note else ""
        steps = self.group.size * trainer.collector.env.policy_rows * self.config.ppo.segment_steps
        ranks = f"{self.group.size} process{'es' * (self.group.size > 1)}"
        precision = "bfloat16" if trainer.bfloat16 else "float32"
        return f"Training on {where}{why}: {ranks}, {precision}, up to {steps:,} steps an update"

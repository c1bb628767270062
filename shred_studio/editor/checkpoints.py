"""Earlier checkpoints of a run, which play the open scenario whenever the worker has nothing else to do."""

from dataclasses import dataclass, replace

from shred_sim.rollouts import Rollouts
from shred_studio.editor.dispatcher import Dispatcher
from shred_studio.editor.messages import Compared, Failed, Job, Reply
from shred_studio.editor.options import PlayOptions

MOST_CHECKPOINTS = 3  # beside the current policy


@dataclass(eq=False)
class Checkpoint:
    policy: str
    steps: int  # of the run; 0 for the policy that it started from
    rollouts: Rollouts | None = None
    job: Job | None = None  # that gave them


class Checkpoints:
    def __init__(self, dispatcher: Dispatcher, options: PlayOptions) -> None:
        self._dispatcher, self._options = dispatcher, options
        self.shown: list[Checkpoint] = []  # the earliest first
        self._asked: tuple[Checkpoint, Job] | None = None

    def show(self, policies: dict[int, str]) -> None:
        """By their steps. Those that are shown already are not played again."""
        known = {checkpoint.policy: checkpoint for checkpoint in self.shown}
        self.shown = [known.get(policy) or Checkpoint(policy, steps) for steps, policy in sorted(policies.items())]

    def forget_rollouts(self) -> None:
        self.shown, self._asked = [Checkpoint(shown.policy, shown.steps) for shown in self.shown], None

    def is_current(self, checkpoint: Checkpoint) -> bool:
        return checkpoint.job == self._job(checkpoint)

    def receive(self, reply: Reply) -> None:
        if self._asked and isinstance(reply, Compared):
            asked, job = self._asked
            asked.job, asked.rollouts = job, reply.rollouts
        elif self._asked and isinstance(reply, Failed):  # the status bar has the cause
            self.shown = [checkpoint for checkpoint in self.shown if checkpoint is not self._asked[0]]

    def keep_up(self) -> None:
        worker = self._dispatcher.worker
        if self._asked and worker.job is not self._asked[1]:
            self._asked = None
        due = next((checkpoint for checkpoint in self.shown if not self.is_current(checkpoint)), None)
        if due and worker.job is None and self._dispatcher.fanned:
            self._asked = due, self._job(due)
            worker.submit(self._asked[1])

    def _job(self, checkpoint: Checkpoint) -> Job:
        return replace(
            self._dispatcher.basis,
            kind="compare",
            policy=checkpoint.policy,
            stamp=0,
            rollouts=self._options.count,
            vary_start=self._options.vary_start,
        )

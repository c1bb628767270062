"""Which moment of which rollout is shown."""

import math

from shred_sim.scenario.model import Start
from shred_sim.scene.model import DT_S
from shred_studio.editor.editing import Editing
from shred_studio.editor.options import PlayOptions
from shred_studio.editor.results import Results

_REST_S = 0.5  # on the last frame, before it loops
_ROUNDING_STEPS = 1e-6  # 0.3 / 0.1 falls just short of 3


class Playback:
    def __init__(self, editing: Editing, options: PlayOptions, results: Results) -> None:
        self._editing, self._options, self._results = editing, options, results
        self.rate = 1.0
        self.rollout: int | None = None  # the one that is asked for alone
        self.time_s = 0.0
        self.playing = False
        self._loops = True  # it plays the rollouts again and again, and not on through the log

    @property
    def step(self) -> int:
        """Of the rollouts."""
        return min(max(self.moment, 0), self._results.steps)

    @property
    def log_span(self) -> tuple[int, int] | None:
        """The log's first and last step, counted from the start, if the scenario starts from it."""
        log = self._editing.document.scene.log
        if log is None or self._editing.document.scenario.starts_from(has_log=True) != Start.LOG:
            return None
        return -log.current_step, log.steps - 1 - log.current_step

    @property
    def span(self) -> tuple[int, int]:
        """Of the timeline, in steps."""
        first, last = self.log_span or (0, 0)
        return first, max(last, self.rollout_steps)

    @property
    def rollout_steps(self) -> int:
        """As they are, or as they will be."""
        return self._results.steps or round(self._options.seconds / DT_S)

    @property
    def moment(self) -> int:
        """Of the timeline: negative in the log's history."""
        first, last = self.span
        return min(max(math.floor(self.time_s / DT_S + _ROUNDING_STEPS), first), last)

    @property
    def log_alone(self) -> bool:
        return not 0 <= self.moment <= self.rollout_steps and not (self.playing and self._loops and self.moment > 0)

    @property
    def drawn_step(self) -> int:
        return self.moment if self.log_alone else self.step

    @property
    def smooth_step(self) -> float:
        """That, with the part of a step that has passed since, while the rollouts play."""
        between = self.playing and not self.log_alone
        return min(max(self.time_s / DT_S, self.step), self._results.steps) if between else self.drawn_step

    @property
    def shown_alone(self) -> int | None:
        """`rollout`, if the results have it: a preview may have only the first."""
        rollouts = self._results.rollouts
        exists = rollouts is not None and self.rollout is not None and self.rollout < len(rollouts.valid)
        return self.rollout if exists else None

    @property
    def lead(self) -> int:
        """The rollout whose agents are drawn solid."""
        return self.shown_alone or 0

    def toggle(self) -> None:
        self.playing, self._loops = not self.playing, 0 <= self.moment <= self.rollout_steps

    def scrub(self, time_s: float) -> None:
        self.time_s, self.playing = max(round(time_s, 1), self.span[0] * DT_S), False

    def step_by(self, steps: int) -> None:
        self.scrub((self.moment + steps) * DT_S)

    def advance(self, elapsed_s: float) -> None:
        if self.playing and self._results.steps:
            self.time_s += elapsed_s * self.rate
            self._loops = self._loops or 0 <= self.moment <= self.rollout_steps
            if self.time_s > (self._results.steps if self._loops else self.span[1]) * DT_S + _REST_S:
                self.time_s = 0.0

"""Which moment of which rollout is shown."""

from shred_sim.scene.model import DT_S
from shred_studio.editor.results import Results

_REST_S = 0.5  # on the last frame, before it loops
_ROUNDING_STEPS = 1e-6  # 0.3 / 0.1 falls just short of 3


class Playback:
    def __init__(self, results: Results) -> None:
        self._results = results
        self.rate = 1.0
        self.rollout: int | None = None  # the one that is asked for alone
        self.time_s = 0.0
        self.playing = False

    @property
    def step(self) -> int:
        return min(int(self.time_s / DT_S + _ROUNDING_STEPS), self._results.steps)

    @property
    def shown_alone(self) -> int | None:
        """`rollout`, if the results have it: a preview has only the first."""
        rollouts = self._results.rollouts
        exists = rollouts is not None and self.rollout is not None and self.rollout < len(rollouts.valid)
        return self.rollout if exists else None

    @property
    def lead(self) -> int:
        """The rollout whose agents are drawn solid."""
        return self.shown_alone or 0

    def toggle(self) -> None:
        self.playing = not self.playing

    def scrub(self, time_s: float) -> None:
        self.time_s, self.playing = max(round(time_s, 1), 0.0), False

    def advance(self, elapsed_s: float) -> None:
        if self.playing and self._results.steps:
            self.time_s += elapsed_s * self.rate
            if self.time_s > self._results.steps * DT_S + _REST_S:
                self.time_s = 0.0

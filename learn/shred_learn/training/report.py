"""What a run tells of itself as it goes and when it ends. Importable without torch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shred_learn.training.run_folder import RunFolder
from shred_sim.batch import Skipped
from shred_sim.scene.model import ROAD_USERS

Line = dict[str, Any]  # of the metrics


@dataclass(frozen=True)
class Listener:
    """Hears from the leading rank."""

    line: Callable[[Line], None] = lambda _: None
    note: Callable[[str], None] = lambda _: None
    warning: Callable[[str], None] = lambda _: None


@dataclass(frozen=True)
class TrainingResult:
    """It stands for its run folder wherever a policy or a path is taken."""

    path: Path
    steps: int
    seconds: float
    progress: float  # the share of the budget that is spent; under 1 after a stop
    trained: bool = field(repr=False)  # False if the budget was spent already
    skipped: list[Skipped] = field(repr=False)
    leads: bool = field(repr=False)  # under torchrun, in one rank alone

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    @property
    def metrics(self) -> list[Line]:
        """The lines of `metrics.jsonl`."""
        return RunFolder(self.path).read_metrics()

    @property
    def checkpoints(self) -> dict[int, Path]:
        """The policies that were kept, by their steps, the earliest first."""
        return RunFolder(self.path).checkpoints()

    def summary(self) -> str:
        done = f"{self.steps:,} steps after {_clock(self.seconds)}"
        if not self.trained:
            advice = "--minutes and --steps count the whole run; give more to go on"
            return f"{self.path} is at {done}, which spends the budget. {advice}"
        ending = "Finished" if self.progress >= 1 else "Stopped (go on with --resume)"
        return f"{ending} at {done}: {RunFolder(self.path).policy}"


def progress_text(line: Line) -> str:
    pace = f"{line['steps'] / 1e6:6.1f}M steps, {line['steps_per_s']:,} steps/s, {_clock(line['seconds_left'])} left"
    text = " | ".join([f"{line['progress']:4.0%} {pace}", *_rates(line, "speed_mps")])
    if "held_out" in line:
        text += "\n" + " | ".join(["     held out", *_rates(line["held_out"], "mean_speed_mps")])
    return text


def _rates(by_type: Line, speed: str) -> list[str]:
    return [
        f"{kind.label} goal {figures['goal']:4.0%} crash {figures['collision']:4.0%}"
        + (f" off-road {figures['offroad']:4.0%}" if kind.label != "pedestrian" else "")
        + f" {figures.get(speed, 0):.1f} m/s"
        for kind in ROAD_USERS
        if (figures := by_type.get(kind.label)) and figures.get("goal") is not None
    ]


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"

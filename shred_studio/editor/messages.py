"""What the window and its worker send each other."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shred_learn.evaluation.incidents import Incident
from shred_learn.experiments.results import Search, Sweep
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scene.formats.kept import Stamped
from shred_sim.scene.model import Scene
from shred_sim.table import Table
from shred_studio.editor.figures import Figure

JobKind = Literal["preview", "fan", "inspect", "measure", "replay", "compare", "rest"]
Focus = tuple[int, str]  # a rollout, and an agent's source id: its row differs from one fan-out to another


@dataclass(frozen=True)
class Job:
    kind: JobKind
    scenario: Scenario
    policy: str | None = None
    rollouts: int = 32
    seconds: float = 8.0
    vary_start: bool = False
    focus: Focus = (0, "")  # whom to inspect
    first: int = 0  # the number of the first rollout, in a replay
    measuring: tuple[Rollouts, str | None] | None = None  # a fan-out, and whose figures; None for the ego's
    stamp: int = 0  # changes when the policy file does
    scene: tuple[Stamped, Scene] | None = None  # with a document's first job, so that its map is not read again


@dataclass(frozen=True)
class SweepJob:
    scenario: Scenario  # with the seconds, and the rollouts at each point
    policy: str | None
    grid: dict[str, str]  # as `--grid` takes it
    most_at_once: int


@dataclass(frozen=True)
class SearchJob:
    scenario: Scenario  # with the seconds and the seed
    policy: str | None
    budget: int
    vary: tuple[str, ...]


@dataclass(frozen=True)
class Cancel:
    """Of the sweep or search."""


StudyJob = SweepJob | SearchJob
Request = Job | StudyJob | Cancel


@dataclass(frozen=True)
class Status:
    text: str
    progress: float | None = None
    cancellable: bool = False

    @staticmethod
    def of_stage(doing: str, share: float) -> "Status":
        return Status(f"{doing}…", share)


@dataclass(frozen=True)
class Ready:
    backend: str


@dataclass(frozen=True)
class Played:
    rollouts: Rollouts  # with no steps: a preview of the start


@dataclass(frozen=True)
class Judged:
    incidents: tuple[Incident, ...]
    figures: dict[str, Figure]
    unscored: str = ""  # why there are none that compare it with the scene's log
    ego: str | None = None  # its source id


@dataclass(frozen=True, eq=False)
class Measured:
    table: Table
    subjects: tuple[int, ...]  # the rows of the agents whose figures these are
    problem: str = ""  # why there are none


@dataclass(frozen=True)
class Replayed:
    rollouts: Rollouts  # one
    subjects: tuple[int, ...]  # the ego's rows
    incidents: tuple[Incident, ...] = ()


@dataclass(frozen=True)
class Compared:
    rollouts: Rollouts  # of another policy than the window's


@dataclass(frozen=True)
class Sight:
    """What one agent observes at each step of one rollout, from step 0. Points are in the map's frame."""

    focus: Focus
    readings: list[dict[str, str]]
    routes: list[np.ndarray]
    neighbours: list[np.ndarray]


@dataclass(frozen=True)
class Failed:
    cause: str


@dataclass(frozen=True)
class Done:
    pass


@dataclass(frozen=True)
class Found:
    """By the sweep or search, so far."""

    result: Sweep | Search


@dataclass(frozen=True)
class Ended:
    """The sweep or search has."""

    error: str = ""


Reply = Status | Ready | Played | Judged | Measured | Replayed | Compared | Sight | Failed | Done | Found | Ended

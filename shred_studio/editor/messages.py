"""What the window and its worker send each other."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from shred_learn.evaluation.incidents import Incident
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scene.formats.kept import Stamped
from shred_sim.scene.model import Scene

JobKind = Literal["preview", "fan", "search", "inspect"]
Focus = tuple[int, str]  # a rollout, and an agent's source id: its row differs from one fan-out to another


@dataclass(frozen=True)
class Job:
    kind: JobKind
    scenario: Scenario
    policy: str | None = None
    rollouts: int = 32  # in a search, seeds
    seconds: float = 8.0
    vary_start: bool = False
    focus: Focus = (0, "")  # whom to inspect
    stamp: int = 0  # changes when the policy file does
    scene: tuple[Stamped, Scene] | None = None  # with a document's first job, so that its map is not read again


@dataclass(frozen=True)
class Status:
    text: str
    progress: float | None = None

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
    incidents: list[Incident]
    figures: dict[str, str]


@dataclass(frozen=True)
class Hit:
    seed: int
    incident: Incident
    text: str
    policy: str | None  # as they were in the search
    seconds: float
    source_ids: tuple[str, ...] = ()  # of the incident's agents

    def incident_in(self, rollouts: Rollouts) -> Incident:
        """With the rows that its agents have in a fan-out of its seed. Those of the search may have been others."""
        rows = tuple(rollouts.source_id.index(name) for name in self.source_ids)
        return replace(self.incident, agents=rows or self.incident.agents)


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


Reply = Status | Ready | Played | Judged | Hit | Sight | Failed | Done


def incident_text(incident: Incident, rollouts: Rollouts) -> str:
    names = (
        f"track {rollouts.source_id[k]}" if rollouts.track[k] >= 0 else rollouts.source_id[k] for k in incident.agents
    )
    return f"{incident.kind} at {incident.step / 10:.1f} s: {' and '.join(names)}"

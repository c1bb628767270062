"""The result of a fan-out. Imports neither torch nor Taichi."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shred_sim.action_reports import ActionReport
from shred_sim.notebooks import DrawsItself
from shred_sim.scenario.controllers import Controller
from shred_sim.scene.model import DT_S, AgentType

if TYPE_CHECKING:
    from shred_sim.scenario.model import Scenario


@dataclass(frozen=True)
class Placement:
    """How one region, agent or share of the traffic fared at the start of the first rollout."""

    name: str
    requested: int
    placed: int
    cause: str = ""
    unreachable: int = 0  # agents that have no way to their authored goal and take map goals
    slowed: int = 0  # agents that start slower than their authored start_speed_mps

    def __str__(self) -> str:
        text = f"placed {self.placed} of {self.requested}" + (f": {self.cause}" if self.cause else "")
        text += f"; {self.unreachable} cannot reach the goal" * bool(self.unreachable)
        return text + f"; the place or the traffic holds {self.slowed} below start_speed_mps" * bool(self.slowed)

    @property
    def has_problem(self) -> bool:
        return self.placed < self.requested or self.unreachable > 0 or self.slowed > 0


@dataclass(frozen=True)
class Remark:
    """A setting that has no effect, or a start that cannot be meant."""

    owner: str | AgentType | None  # a region's or agent's name, a type whose range it is, or the scenario itself
    key: str
    text: str

    def __str__(self) -> str:
        owner = f"ranges.{self.owner.label}" if isinstance(self.owner, AgentType) else self.owner
        return self.text if owner is None else f"{owner}: {self.text}"


@dataclass(frozen=True, eq=False)
class FlowReport:
    """How one flow, or one entry of a populated map, had fared by the end. Arrays are by rollout."""

    name: str
    per_hour: float
    arrived: np.ndarray
    entered: np.ndarray
    longest_backlog: np.ndarray  # the most that waited at once
    waited_s: np.ndarray  # summed over all who arrived
    out_of_slots: bool  # some had to wait because so many of the flow were still on the map
    origin: tuple[float, float] = (0.0, 0.0)  # where its agents enter

    @property
    def backlog(self) -> np.ndarray:
        return np.asarray(self.arrived - self.entered)

    @property
    def mean_wait_s(self) -> float:
        return float(self.waited_s.sum() / max(self.arrived.sum(), 1))

    def __str__(self) -> str:
        arrived, entered, waiting = (f"{round(n.mean(), 1):g}" for n in (self.arrived, self.entered, self.backlog))
        counts = f"{arrived} arrived, {entered} entered and {waiting} still wait" + " in the mean" * (
            len(self.arrived) > 1
        )
        return f"{counts}; the mean wait is {self.mean_wait_s:.1f} s and the longest queue {self.longest_backlog.max()}"


@dataclass(frozen=True, eq=False, repr=False)
class Rollouts(DrawsItself):
    """R rollouts of A agents in the source's frame. Time axes hold the start and then T steps of 0.1 s.

    Those who are there at the start come first. Then each agent of a flow has a row, in every rollout that it enters.
    """

    object_id: np.ndarray  # (A,)
    source_id: tuple[str, ...]
    group: tuple[str, ...]  # the region, agent or flow of the scenario that each comes from
    controller: tuple[str, ...]  # several, where actions hand it over, as in "script+policy"
    type: np.ndarray  # (A,)
    obstacle: np.ndarray  # (A,) authored to stand still
    ego: np.ndarray  # (A,) driven by a planner, or set against one
    track: np.ndarray  # (A,) index into the log, or -1
    length: np.ndarray  # (R, A)
    width: np.ndarray
    position: np.ndarray  # (R, A, 1 + T, 3) box centres
    heading: np.ndarray  # (R, A, 1 + T)
    speed: np.ndarray
    valid: np.ndarray  # present, and not past the map's end
    events: np.ndarray  # flags of `events.Event`
    scripted: np.ndarray  # the script, and not the policy, made the step that led here
    light: np.ndarray  # what the next stop line on the agent's route shows
    edge_distance: np.ndarray  # of the centre; negative on the road
    has_goal: np.ndarray  # (R, A), when it appears
    bad_start: np.ndarray  # (R, A), the collision and off-road flags that count from the start
    requested: np.ndarray  # (R,) agents asked for at the start
    signal_clock: np.ndarray  # (R,)
    lights_guessed: bool  # some signal's state is not from the map or the log
    scene_id: str
    policy: str
    seed: int
    start: str
    goals: str
    scenario_yaml: str = ""
    placements: tuple[Placement, ...] = ()
    flows: tuple[FlowReport, ...] = ()
    actions: tuple[ActionReport, ...] = ()
    remarks: tuple[Remark, ...] = ()
    parameters: dict[str, np.ndarray] = field(default_factory=dict)  # by name, (R,): what each rollout drew
    routes: dict[int, np.ndarray] = field(
        default_factory=dict
    )  # by agent, (n, 2): in the first rollout, to authored goals
    scenario: "Scenario | None" = None  # that was played; None if they are from a file whose scene was not found
    partial: bool = False  # from a file of an earlier release, which lacks the lights and who had a goal

    if not TYPE_CHECKING:  # it would hide misspelled attributes from a type checker

        def __getattr__(self, name: str) -> np.ndarray:
            """`parameter_NAME`, as in the .npz file."""
            if not name.startswith("parameter_") or name.removeprefix("parameter_") not in self.parameters:
                raise AttributeError(f"'Rollouts' object has no attribute '{name}'")
            return self.parameters[name.removeprefix("parameter_")]

    @property
    def steps(self) -> int:
        return int(self.valid.shape[2]) - 1

    @cached_property
    def appears(self) -> np.ndarray:
        """(R, A): whether the agent is ever on the map."""
        return np.asarray(self.valid.any(axis=2))

    @cached_property
    def first_step(self) -> np.ndarray:
        """(R, A). It is valid from this step to `last_step`, without a break. Both are 0 for one that never is."""
        return np.asarray(self.valid.argmax(axis=2))

    @cached_property
    def last_step(self) -> np.ndarray:
        return np.asarray(self.first_step + np.maximum(np.count_nonzero(self.valid, axis=2) - 1, 0))

    @property
    def caption(self) -> str:
        goals = "logged goals and signals" if self.goals == "log" else "map goals"
        goals += " · guessed lights" * self.lights_guessed
        scripted = sum(Controller.SCRIPT in controllers for controllers in self.controller)
        drivers = self.policy + f" · {scripted} scripted" * bool(scripted)
        count = f"{len(self.valid)} rollout{'s' * (len(self.valid) != 1)}"
        return f"{count} · {drivers} · {self.start} start · {goals} · seed {self.seed}"

    @property
    def warnings(self) -> list[str]:
        """Whatever did not go as the scenario asks, a line each."""
        return [f"{p.name}: {p}" for p in self.placements if p.has_problem] + [str(remark) for remark in self.remarks]

    @property
    def caveats(self) -> list[str]:
        """The warnings, and what else a figure made from these rollouts should be read with."""
        return self.warnings + ["some lights are guesses"] * self.lights_guessed

    def __repr__(self) -> str:
        return f"<Rollouts: {self.caption} · {len(self.source_id)} agents · {self.steps * DT_S:g} s>"

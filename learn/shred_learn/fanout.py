"""Closed-loop rollouts of a scenario. The command line, the window and the evaluations all come through here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from shred_learn.actor import Actor, load_actor
from shred_sim.batch import not_the_files_fault
from shred_sim.engine import runtime
from shred_sim.engine.atlas import Atlas
from shred_sim.engine.external import External, Planner
from shred_sim.engine.layout import Feedback
from shred_sim.engine.prepare.casting import build_stage
from shred_sim.engine.prepare.chart import build_chart
from shred_sim.engine.prepare.logged import logged_agents
from shred_sim.engine.prepare.stage import Drivers
from shred_sim.engine.recorder import Recorder
from shred_sim.engine.simulator import Episode, Simulator
from shred_sim.errors import InputError, unknown
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import Agent, Controller, Goals, Region, Scenario, Start
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import DT_S, Scene

MAX_AGENT_STEPS = 50_000_000  # rollouts × agents × steps in one fan-out: about 5 GB


def episode(seed: int, rollout: int = 0, vary_start: bool = False) -> Episode:
    """Rollout number `rollout` of a fan-out. It plays out the same whatever else is in the batch."""
    start_seed = np.random.SeedSequence([seed, rollout if vary_start else 0]).generate_state(2)[0]
    return Episode(int(start_seed), int(np.random.SeedSequence([seed, rollout]).generate_state(2)[1]))


def steps_in(seconds: float) -> int:
    seconds = Value(seconds, "seconds", line=0).number()
    if not 0 <= seconds <= 3600:
        raise InputError("seconds must lie between 0 and 3600")
    return round(seconds / DT_S)


@lru_cache(maxsize=2)
def _atlas(scene: Scene, logged_lights: bool, device: str) -> Atlas:
    return Atlas([build_chart(scene, logged_lights)])


class Play:
    """One scenario being played in several worlds at once."""

    def __init__(
        self, scenario: Scenario, actor: Actor, episodes: Sequence[Episode], scene: Scene | None = None
    ) -> None:
        self.scene = scene or read_scene(scenario.map)
        self.scenario, self.actor = scenario, actor
        logged = scenario.goals == Goals.LOG or actor.controller == Controller.LOG
        atlas = _atlas(self.scene, logged, str(runtime.start().device))
        self.stage = build_stage(
            scenario, self.scene, atlas.charts[0], actor.settings, Drivers(actor.controller, actor.ego)
        )
        if len(episodes) * len(self.stage.cast) > MAX_AGENT_STEPS // 80:
            raise InputError(f"rollouts × agents is over the limit of {MAX_AGENT_STEPS // 80:,}")
        self.sim = Simulator([self.stage], episodes, actor.settings, atlas=atlas)
        self.recorder = Recorder(self.sim)
        self.external = External(self.sim)
        self._planners: dict[tuple[int, int], Planner] = {}
        self.network = actor.network if self.sim.row_spans[-1].stop else None
        if self.network:
            self.observation = self.sim.new_observation()
            self._memory = self.network.blank_memory(len(self.observation))

    def step(self) -> None:
        sim, actions = self.sim, None
        if self.actor.planner:
            with not_the_files_fault():
                self._plan(self.actor.planner)
        if self.network:
            sim.observe(self.observation)
            actions = self.network.act(self.observation, self._memory, sim.feedback[:, Feedback.DICE], sim.row_spans)[0]
        sim.step(actions)
        self.recorder.record()

    def _plan(self, planner: Planner) -> None:
        """A class is made once for each agent and rollout, so that it can keep state."""
        for key, observation in self.external.observe().items():
            if key not in self._planners:
                self._planners[key] = planner() if isinstance(planner, type) else planner
            self.external.act(*key, self._planners[key](observation))

    def run(self, steps: int, each_step: Callable[["Play", int], None] | None = None) -> Rollouts:
        if self.external.slots and steps and not self.actor.planner:
            raise InputError("the scenario has an external agent; give its planner with --policy module:callable")
        if len(self.sim.agents) * steps > MAX_AGENT_STEPS:
            raise InputError(f"rollouts × agents × steps is over the limit of {MAX_AGENT_STEPS:,}")
        for step in range(steps):
            if each_step:
                each_step(self, step)
            self.step()
        return self.rollouts()

    def rollouts(self) -> Rollouts:
        scenario = self.scenario
        return self.recorder.rollouts(
            self.scene,
            policy=self.actor.label,
            seed=scenario.seed,
            goals=Goals.LOG if self.actor.controller == Controller.LOG else scenario.goals,
            scenario_yaml=dump_scenario(scenario, Path.cwd()).decode(),
        )


def with_external(scenario: Scenario, scene: Scene, names: Sequence[str]) -> Scenario:
    """Hand the named agents, regions or tracks to a planner."""
    log = scene.log if scenario.starts_from(scene.log is not None) == Start.LOG else None
    known: dict[str, Region | Agent] = {str(a.track): a for a in logged_agents(scenario, log).values()} if log else {}
    known |= {member.name: member for member in scenario.members}
    for name in (name for name in names if name not in known):
        raise InputError(unknown("agent, region or track", name, known))
    members = {member.name: member for member in scenario.members}
    members |= {known[name].name: replace(known[name], controller=Controller.EXTERNAL) for name in names}
    regions = tuple(member for member in members.values() if isinstance(member, Region))
    return replace(scenario, regions=regions, agents=tuple(m for m in members.values() if isinstance(m, Agent)))


def fan_out(
    scenario: Scenario,
    policy: str | Path | Actor | Planner | None = None,
    *,
    rollouts: int = 32,
    seconds: float = 8.0,
    vary_start: bool = False,
    scene: Scene | None = None,
) -> Rollouts:
    """Futures from one start. Goals, ranges and actions are drawn anew for each; with `vary_start`, the start too."""
    rollouts = Value(rollouts, "rollouts", line=0).integer()
    if not 1 <= rollouts <= 100_000:
        raise InputError("the number of rollouts must lie between 1 and 100,000")
    episodes = [episode(scenario.seed, k, vary_start) for k in range(rollouts)]
    return Play(scenario, load_actor(policy), episodes, scene).run(steps_in(seconds))

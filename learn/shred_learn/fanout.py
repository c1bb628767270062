"""Closed-loop rollouts of a scenario. The command line, the window and the evaluations all come through here."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from shred_learn.actor import Actor, load_actor
from shred_sim.engine import runtime
from shred_sim.engine.atlas import Atlas
from shred_sim.engine.layout import Feedback
from shred_sim.engine.prepare.casting import build_stage
from shred_sim.engine.prepare.chart import build_chart
from shred_sim.engine.recorder import Recorder
from shred_sim.engine.simulator import Episode, Simulator
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Controller, Goals, Scenario
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import DT_S, Scene

MAX_AGENT_STEPS = 50_000_000  # rollouts × agents × steps in one fan-out: about 5 GB


def episode(seed: int, rollout: int = 0, vary_start: bool = False) -> Episode:
    """Rollout number `rollout` of a fan-out. It plays out the same whatever else is in the batch."""
    start_seed = np.random.SeedSequence([seed, rollout if vary_start else 0]).generate_state(2)[0]
    return Episode(int(start_seed), int(np.random.SeedSequence([seed, rollout]).generate_state(2)[1]))


def steps_in(seconds: float) -> int:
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
        self.scenario, self.actor, self.scene = scenario, actor, scene or read_scene(scenario.map)
        logged = scenario.goals == Goals.LOG or actor.controller == Controller.LOG
        atlas = _atlas(self.scene, logged, str(runtime.start().device))
        self.stage = build_stage(scenario, self.scene, atlas.charts[0], actor.settings, actor.controller)
        if len(episodes) * len(self.stage.cast) > MAX_AGENT_STEPS // 80:
            raise InputError(f"rollouts × agents is over the limit of {MAX_AGENT_STEPS // 80:,}")
        self.sim = Simulator([self.stage], episodes, actor.settings, atlas=atlas)
        self.recorder = Recorder(self.sim)
        self.network = actor.network if self.sim.row_spans[-1].stop else None
        if self.network:
            self.observation = self.sim.new_observation()
            self._memory = self.network.blank_memory(len(self.observation))

    def step(self) -> None:
        sim, actions = self.sim, None
        if self.network:
            sim.observe(self.observation)
            actions = self.network.act(self.observation, self._memory, sim.feedback[:, Feedback.DICE], sim.row_spans)[0]
        sim.step(actions)
        self.recorder.record()

    def run(self, steps: int, each_step: Callable[["Play", int], None] | None = None) -> Rollouts:
        if Controller.EXTERNAL in (role.controller for role in self.stage.cast) and steps and each_step is None:
            raise InputError("the scenario has an external agent, which needs a planner to drive it")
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
            self.scene.log,
            policy=self.actor.label,
            seed=scenario.seed,
            goals=Goals.LOG if self.actor.controller == Controller.LOG else scenario.goals,
            scenario_yaml=dump_scenario(scenario, Path.cwd()).decode(),
        )


def fan_out(
    scenario: Scenario,
    policy: str | Path | Actor | None = None,
    *,
    rollouts: int = 32,
    seconds: float = 8.0,
    vary_start: bool = False,
    scene: Scene | None = None,
) -> Rollouts:
    """Futures from one start. Goals, ranges and actions are drawn anew for each; with `vary_start`, the start too."""
    if not 1 <= rollouts <= 100_000:
        raise InputError("the number of rollouts must lie between 1 and 100,000")
    episodes = [episode(scenario.seed, k, vary_start) for k in range(rollouts)]
    return Play(scenario, load_actor(policy), episodes, scene).run(steps_in(seconds))

"""Plays scenarios in one environment, and records them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from shred_learn.rollout.closed_loop import ClosedLoop
from shred_learn.rollout.externals import Planners
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.preparing import environment_for, scenes_of
from shred_sim.batch import not_the_files_fault
from shred_sim.engine.environment import Episode
from shred_sim.engine.recorder import Recorder
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Controller, Goals, Scenario
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.model import DT_S, Scene

MAX_AGENT_STEPS = 50_000_000  # rollouts × agents × steps, with a row for everyone who arrives: about 5 GB


class RolloutRunner:
    """Each episode names its scenario by its place in the list."""

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        handle: PolicyHandle,
        episodes: Sequence[Episode],
        steps: int,
        scenes: Sequence[Scene] | None = None,
    ) -> None:
        self.scenarios, self.scenes, self.handle = scenarios, scenes or scenes_of(scenarios), handle
        self.env, self._steps = environment_for(scenarios, self.scenes, handle, episodes, steps), steps
        self.loop, self.recorder = ClosedLoop(self.env, handle.network), Recorder(self.env)
        self._planners = Planners(self.env, handle.planner) if handle.planner else None

    def step(self) -> None:
        with not_the_files_fault():
            commands = self._planners.commands() if self._planners else None
        self.loop.step(commands)
        self.recorder.record()

    def run(self, before_step: Callable[[], None] = lambda: None) -> list[Rollouts]:
        """To the end. Gives each scenario's rollouts."""
        if any(scenario.externals for scenario in self.env.scenarios) and self._steps and not self._planners:
            raise InputError("the scenario has an external agent; give its planner with --policy module:callable")
        agents = [scenario.expected_agents(self._steps * DT_S) for scenario in self.env.scenarios]
        if sum(agents[episode.scenario] for episode in self.env.episodes) * self._steps > MAX_AGENT_STEPS:
            most = int(MAX_AGENT_STEPS / (max(agents) * self._steps))
            advice = f"; at this length, {most} rollouts fit" * (most > 0)
            raise InputError(f"rollouts × agents × steps is over the limit of {MAX_AGENT_STEPS:,}{advice}")
        for _ in range(self._steps):
            before_step()
            self.step()
        return [self.rollouts(number) for number in range(len(self.scenarios))]

    def rollouts(self, number: int = 0) -> Rollouts:
        """So far."""
        return recorded(self.recorder, number, self.scenarios[number], self.scenes[number], self.handle)


def recorded(recorder: Recorder, number: int, scenario: Scenario, scene: Scene, handle: PolicyHandle) -> Rollouts:
    return recorder.rollouts(
        number,
        scene,
        policy=handle.label,
        seed=scenario.seed,
        goals=Goals.LOG if handle.controller == Controller.LOG else scenario.goals,
        scenario_yaml=dump_scenario(scenario, Path.cwd()).decode(),
    )

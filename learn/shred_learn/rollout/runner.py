"""Plays scenarios in one environment, and records them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from shred_learn.rollout.closed_loop import ClosedLoop
from shred_learn.rollout.draws import with_draws
from shred_learn.rollout.externals import Planners
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.preparing import compiled_for, environment_for, scenes_of
from shred_sim.action_reports import shortfalls
from shred_sim.batch import not_the_files_fault
from shred_sim.engine.environment import Episode
from shred_sim.engine.recorder import Recorder
from shred_sim.errors import InputError
from shred_sim.joined_rollouts import joined
from shred_sim.rollouts import Remark, Rollouts
from shred_sim.scenario.actions.references import actions_of
from shred_sim.scenario.actions.wording import worded
from shred_sim.scenario.model import Controller, Goals, Scenario
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.model import DT_S, Scene

MAX_AGENT_STEPS = 50_000_000  # rollouts × agents × steps, with a row for everyone who arrives: about 5 GB


class RolloutRunner:
    """Each episode names its scenario by its place in the list, and plays it with its own draw of the parameters."""

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        handle: PolicyHandle,
        episodes: Sequence[Episode],
        steps: int,
        scenes: Sequence[Scene] | None = None,
    ) -> None:
        self.scenarios, self.scenes, self.handle = scenarios, scenes or scenes_of(scenarios), handle
        self._draws, episodes = with_draws(scenarios, episodes)
        played, scenes = [draw.scenario for draw in self._draws], [self.scenes[draw.number] for draw in self._draws]
        self.env, self._steps = environment_for(compiled_for(played, scenes, handle, steps), handle, episodes), steps
        self.loop, self.recorder = ClosedLoop(self.env, handle.network, handle.model), Recorder(self.env)
        self._planners = Planners(self.env, handle.planner) if handle.planner else None

    def step(self) -> None:
        with not_the_files_fault():
            commands = self._planners.commands() if self._planners else None
        self.loop.step(commands)
        self.recorder.record()

    def run(self, before_step: Callable[[], None] = lambda: None) -> list[Rollouts]:
        """To the end. Gives each scenario's rollouts."""
        self.play(before_step)
        return [self.rollouts(number) for number in range(len(self.scenarios))]

    def run_as_one(self, whole: Scenario, before_step: Callable[[], None]) -> Rollouts:
        """For scenarios that are versions of `whole`: all their rollouts, joined."""
        self.play(before_step)
        draws = {k: draw.scenario for k, draw in enumerate(self._draws)}
        return recorded(self.recorder, draws, whole, self.scenes[0], self.handle)

    def play(self, before_step: Callable[[], None] = lambda: None) -> None:
        """To the end, leaving the rollouts in the recorder."""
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

    def rollouts(self, number: int = 0) -> Rollouts:
        """So far."""
        own = {k: draw.scenario for k, draw in enumerate(self._draws) if draw.number == number}
        return recorded(self.recorder, own, self.scenarios[number], self.scenes[number], self.handle)


def recorded(
    recorder: Recorder, draws: Mapping[int, Scenario], scenario: Scenario, scene: Scene, handle: PolicyHandle
) -> Rollouts:
    """`draws` has what was played of the scenario, by its number in the environment."""
    goals, parts = Goals.LOG if handle.controller == Controller.LOG else scenario.goals, []
    for number, draw in draws.items():
        part = recorder.rollouts(number, scene, policy=handle.label, seed=scenario.seed, goals=goals)
        values = {name: np.full(len(part.valid), value.low) for name, value in draw.parameters.items()}
        parts.append(replace(part, parameters=values))
    whole, texts = joined(parts), {(o.owner.name, o.number): worded(o.action) for o in actions_of(scenario)}
    actions = tuple(replace(a, text=texts[a.owner, a.number]) for a in whole.actions)  # with `$gap`, not one draw
    remarks = (*whole.remarks, *(Remark(who, "actions", why) for who, why in shortfalls(actions, whole.steps * DT_S)))
    as_yaml = dump_scenario(scenario, Path.cwd()).decode()
    return replace(whole, actions=actions, remarks=remarks, scenario=scenario, scenario_yaml=as_yaml)

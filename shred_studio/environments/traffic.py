"""Several agents in one world, for PettingZoo."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from shred_learn.rollout.driving import DrivenWorlds, Start
from shred_learn.rollout.externals import as_command
from shred_learn.rollout.fanout import steps_in
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.rollout.preparing import with_external
from shred_learn.rollout.runner import recorded
from shred_sim.engine.compile.compiled_scenario import AgentSpec
from shred_sim.engine.recorder import Recorder
from shred_sim.errors import InputError, unknown
from shred_sim.events import Event
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import Agent, Controller, Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.sources import as_scenario
from shred_sim.scenario.variation import drawn
from shred_studio.api import warn_of
from shred_studio.environments.spaces import ObservationKind, Observer, SeedStream, action_space, episode_seconds
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View

METADATA = {"render_modes": ["rgb_array"], "render_fps": 10}
_RENDERED = View(0, 0, 7.0, 640, 480)


class TrafficEnv(ParallelEnv):
    """`controlled` names agents, regions or track ids; by default the scenario's external agents, or else its ego."""

    metadata: ClassVar[dict[str, Any]] = METADATA | {"name": "shred_traffic_v0"}

    def __init__(
        self,
        scenario: Scenario | str | Path,
        controlled: Sequence[str] | str | None = None,
        *,
        policy: str | Path | Callable[..., Any] | None = None,
        seconds: float | None = None,
        observation: ObservationKind = "named",
        include: Sequence[str] | str = (),
        render_mode: str | None = None,
    ) -> None:
        given, names = as_scenario(scenario), Value(controlled, "controlled", line=0)
        listed = [] if controlled is None else [item.text() for item in (names.items() if names.is_list else [names])]
        self._scene, self.episode_seed, self._seeds = scene_of(given), given.seed, SeedStream()
        self.scenario, self.render_mode = with_external(given, self._scene, listed), render_mode
        handle, starts = open_policy(policy), [Start(0, given.seed)]
        self._worlds = DrivenWorlds(
            [self.scenario], [self._scene], handle, starts, steps_in(episode_seconds([given], seconds))
        )
        self._observer, self._recorder = Observer(observation, self._worlds, include), Recorder(self._worlds.env)
        self._painter: Painter | None = None
        warn_of(self.rollouts().warnings, stacklevel=3)
        compiled = self._worlds.env.scenarios[0]
        specs = {_agent_name(compiled.specs[k], compiled.specs): compiled.specs[k] for k in compiled.externals}
        self.possible_agents, self.agents = list(specs), list[str]()
        self.observation_spaces = {name: self._observer.space() for name in specs}
        self.action_spaces = {name: action_space(spec.type) for name, spec in specs.items()}
        self.feature_names = self._worlds.env.layout.names()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Plays the first rollout of that seed, or of a random one. The seeds that follow depend on the last given."""
        self.episode_seed = self._seeds.next(seed)
        self._worlds.reset({0: Start(0, self.episode_seed)})
        self._recorder, self.agents = Recorder(self._worlds.env), self._running()
        return self._by_name(self._observer.by_row()), {name: {"seed": self.episode_seed} for name in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """An agent whose episode has ended brakes to a halt and stays in the world."""
        if not self.agents:
            raise InputError("the episode is over; call reset")
        if not isinstance(actions, Mapping):
            raise InputError(f"expected a dict with an action for each agent, got {actions!r:.60}")
        for name in actions.keys() - set(self.possible_agents):
            raise InputError(unknown("agent", name, self.possible_agents))
        for name in (name for name in self.agents if name not in actions):
            raise InputError(f"no action is given for '{name}'")
        commands = [as_command(actions[name]) if name in self.agents else [0, 0] for name in self.possible_agents]
        done = self._worlds.step(np.array(commands))
        self._recorder.record()
        infos = [{event.name.lower(): bool(flags & event) for event in Event} for flags in done.events.tolist()]
        columns = (
            self._observer.by_row(),
            done.reward.tolist(),
            done.terminated.tolist(),
            done.truncated.tolist(),
            infos,
        )
        results = tuple(self._by_name(column) for column in columns)
        self.agents = self._running()
        return results

    def rollouts(self) -> Rollouts:
        """The episode so far, for `draw` and `score`."""
        scenario, handle = replace(self.scenario, seed=self.episode_seed), self._worlds.handle
        episode = self._worlds.env.episodes[0]
        played = recorded(
            self._recorder, {episode.scenario: drawn(scenario, episode.seed)}, scenario, self._scene, handle
        )
        return replace(played, policy=f"external agents among the {handle.label}")

    def render(self) -> np.ndarray | None:
        if self.render_mode != "rgb_array":
            return None
        self._painter, r = self._painter or Painter(self._scene), self.rollouts()
        env = self._worlds.env
        picture = Picture(_RENDERED, self.scenario, r, follow=env.scenarios[env.episodes[0].scenario].externals[0])
        return np.asarray(self._painter.image(picture, r.steps))

    def _running(self) -> list[str]:
        return [name for name, running in zip(self.possible_agents, self._worlds.running, strict=True) if running]

    def _by_name(self, by_row: Sequence[Any]) -> dict[str, Any]:
        return {name: value for name, value in zip(self.possible_agents, by_row, strict=True) if name in self.agents}


def _agent_name(spec: AgentSpec, everyone: Sequence[AgentSpec]) -> str:
    """One that was picked out of a region or the traffic is "ego"."""
    if not isinstance(spec.member, Agent) and spec.member.controller != Controller.EXTERNAL:
        return "ego"
    alone = sum(other.group == spec.group for other in everyone) == 1
    return spec.source_id.removesuffix(" #1") if alone else spec.source_id

"""Gymnasium and PettingZoo environments: the user's code drives some agents, and learned traffic reacts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from shred_learn.actor import load_actor
from shred_learn.fanout import Play, episode, steps_in, with_external
from shred_sim.engine import external
from shred_sim.engine.external import Observation
from shred_sim.engine.layout import Event
from shred_sim.errors import InputError, unknown
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import Agent, Controller, Member, Scenario
from shred_sim.scenario.sources import as_scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.geometry import dot, unit
from shred_sim.scene.model import AgentType
from shred_studio.api import warn_of
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View

FAULT_COST = 10.0  # against 0.1 for each metre along the route
_FAULTS = Event.COLLISION | Event.OFF_ROAD | Event.RED_LIGHT
_ENDINGS = Event.COLLISION | Event.OFF_ROAD | Event.AUTHORED_GOAL
_RANDOM_SEEDS = 10**15  # so many that parallel environments do not meet
_METADATA = {"render_modes": ["rgb_array"], "render_fps": 10}


def _observation_space() -> spaces.Dict:
    shapes: dict[str, tuple[int, ...]] = {
        "position": (2,),
        "goal": (2,),
        "route": (len(external.ROUTE_AHEAD_M), 2),
        "others_position": (external.OTHERS, 2),
    }
    shapes |= dict.fromkeys(
        ("time", "heading", "speed", "length", "width", "speed_limit", "light", "stop_line_distance"), (1,)
    )
    shapes |= {f"others_{name}": (external.OTHERS,) for name in ("heading", "speed", "length", "width", "type")}
    return spaces.Dict({name: spaces.Box(-1e9, 1e9, shape, np.float64) for name, shape in shapes.items()})


def _action_space(kind: AgentType) -> spaces.Box:
    turn = external.TURN_RADPS if kind == AgentType.PEDESTRIAN else external.STEERING_RAD
    low, high = external.ACCELERATION_MPS2
    return spaces.Box(np.array([low, -turn], np.float32), np.array([high, turn], np.float32))


class TrafficEnv(ParallelEnv):
    """`controlled` names agents, regions or track ids; by default the scenario's external agents, or else its ego."""

    metadata: ClassVar[dict[str, Any]] = _METADATA | {"name": "shred_traffic_v0"}

    def __init__(
        self,
        scenario: Scenario | str | Path,
        controlled: Sequence[str] | str | None = None,
        *,
        policy: str | Path | None = None,
        seconds: float = 20.0,
        render_mode: str | None = None,
    ) -> None:
        given = as_scenario(scenario)
        self._scene, self._actor, self._steps = read_scene(given.map), load_actor(policy), steps_in(seconds)
        if self._actor.planner:
            raise InputError("here your own code is the planner; `policy` names who drives the traffic")
        self._actor = replace(self._actor, ego=Controller.EXTERNAL)
        names = Value(controlled, "controlled", line=0)
        names_given = (
            [] if controlled is None else [item.text() for item in (names.items() if names.is_list else [names])]
        )
        self.scenario = with_external(given, self._scene, names_given)
        self.render_mode, self._seeds = render_mode, np.random.default_rng()
        self._painter: Painter | None = None
        self._start(given.seed)
        first, cast = self._play.rollouts(), self._play.stage.cast
        warn_of(first.warnings, stacklevel=3)
        self._slots = {_agent_name(first, cast[k].member, k): k for k in self._play.external.slots}
        self.possible_agents, self.agents = list(self._slots), list[str]()
        self.observation_spaces = {name: _observation_space() for name in self._slots}
        self.action_spaces = {name: _action_space(cast[k].type) for name, k in self._slots.items()}

    @property
    def episode_seed(self) -> int:
        return self._play.scenario.seed

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Any]]:
        """Plays the first rollout of that seed, or of a random one. The seeds that follow depend on the last given."""
        self._start(int(self._seeds.integers(_RANDOM_SEEDS)) if seed is None else seed)
        if seed is not None:
            self._seeds = np.random.default_rng(self.episode_seed)
        seen = self._play.external.observe()
        self._seen = {name: seen[0, k] for name, k in self._slots.items() if (0, k) in seen}
        self._events = {name: self._play.external.events(0, k) & ~self._bad_start(k) for name, k in self._slots.items()}
        self.agents, self._step = list(self._seen), 0
        return dict(self._seen), {name: {"seed": self.episode_seed} for name in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """An agent whose episode has ended brakes to a halt and stays in the world."""
        if not self.agents:
            raise InputError("the episode is over; call reset")
        if not isinstance(actions, Mapping):
            raise InputError(f"expected a dict with an action for each agent, got {actions!r:.60}")
        for name in actions.keys() - self._slots.keys():
            raise InputError(unknown("agent", name, self._slots))
        for name in (name for name in self.agents if name not in actions):
            raise InputError(f"no action is given for '{name}'")
        for name, k in self._slots.items():
            self._play.external.act(
                0, k, actions[name] if name in self.agents else (external.ACCELERATION_MPS2[0], 0.0)
            )
        self._play.step()
        self._step += 1
        seen, results = self._play.external.observe(absent_too=True), {}
        for name in self.agents:
            before, now, events = (
                self._seen[name],
                seen[0, self._slots[name]],
                self._play.external.events(0, self._slots[name]),
            )
            events |= self._bad_start(self._slots[name]) if self._step == 1 else 0
            new, self._events[name], self._seen[name] = events & ~(self._events[name] & _ENDINGS), events, now
            progress = dot(now["position"] - before["position"], unit(before["route"][1] - before["route"][0]))
            reward = 0.1 * float(progress) - FAULT_COST * bool(new & _FAULTS)
            info = {event.name.lower(): bool(new & event) for event in Event}
            results[name] = (
                now,
                reward,
                bool(new & _ENDINGS),
                bool(events & Event.EXIT) or self._step >= self._steps,
                info,
            )
        self.agents = [name for name, result in results.items() if not (result[2] or result[3])]
        return tuple({name: result[part] for name, result in results.items()} for part in range(5))

    def rollouts(self) -> Rollouts:
        """The episode so far, for `draw` and `score`."""
        return replace(self._play.rollouts(), policy=f"external agents among the {self._actor.label}")

    def render(self) -> np.ndarray | None:
        if self.render_mode != "rgb_array":
            return None
        self._painter, r = self._painter or Painter(self._scene), self.rollouts()
        picture = Picture(View(0, 0, 7.0, 640, 480), self.scenario, r, follow=next(iter(self._slots.values())))
        return np.asarray(self._painter.image(picture, r.steps))

    def _start(self, seed: int) -> None:
        scenario = replace(self.scenario, seed=seed)
        self._play = Play(scenario, self._actor, [episode(scenario.seed)], self._scene)

    def _bad_start(self, slot: int) -> int:
        return int(self._play.recorder.bad_start[0, slot])


def _agent_name(r: Rollouts, member: Member, k: int) -> str:
    """One that was picked out of a region or the traffic is "ego"."""
    if not isinstance(member, Agent) and member.controller != Controller.EXTERNAL:
        return "ego"
    return r.source_id[k].removesuffix(" #1") if r.group.count(r.group[k]) == 1 else r.source_id[k]


class DrivingEnv(gymnasium.Env[Observation, np.ndarray]):
    """One agent, `ego`: a name or track id; by default the scenario's external agent, or else its ego."""

    metadata = _METADATA

    def __init__(
        self, scenario: Scenario | str | Path, ego: str | None = None, *, render_mode: str | None = None, **options: Any
    ) -> None:
        self.traffic = TrafficEnv(scenario, () if ego is None else [ego], render_mode=render_mode, **options)
        if len(self.traffic.possible_agents) != 1:
            raise InputError("DrivingEnv drives exactly one agent; use TrafficEnv for several")
        self._ego, self.render_mode = self.traffic.possible_agents[0], render_mode
        self.observation_space, self.action_space = (
            self.traffic.observation_space(self._ego),
            self.traffic.action_space(self._ego),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        observations, infos = self.traffic.reset(seed)
        super().reset(seed=None if seed is None else self.traffic.episode_seed)
        if self._ego not in observations:
            raise InputError(f"'{self._ego}' could not be placed with this seed")
        return observations[self._ego], infos[self._ego]

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = (
            part[self._ego] for part in self.traffic.step({self._ego: action})
        )
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return self.traffic.render()

    def rollouts(self) -> Rollouts:
        return self.traffic.rollouts()

"""Gymnasium and PettingZoo environments: the user's code drives some agents, and learned traffic reacts."""

from collections.abc import Sequence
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
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.sources import open_scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.geometry import dot, unit
from shred_sim.scene.model import AgentType
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.view import View

FAULT_COST = 10.0  # against 0.1 for each metre along the route
_FAULTS = Event.COLLISION | Event.OFF_ROAD | Event.RED_LIGHT
_ENDINGS = Event.COLLISION | Event.OFF_ROAD | Event.AUTHORED_GOAL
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
        controlled: Sequence[str] = (),
        *,
        policy: str | Path | None = None,
        seconds: float = 20.0,
        render_mode: str | None = None,
    ) -> None:
        given = scenario if isinstance(scenario, Scenario) else open_scenario(scenario)
        self._scene, self._actor, self._steps = read_scene(given.map), load_actor(policy), steps_in(seconds)
        self.scenario = with_external(given, self._scene, controlled, episode(given.seed))
        self.render_mode, self._next_seed = render_mode, given.seed
        self._painter: Painter | None = None
        self._start(given.seed)
        first, cast = self._play.rollouts(), self._play.stage.cast
        self._slots = {
            first.source_id[k].removesuffix(" #1") if first.group.count(first.group[k]) == 1 else first.source_id[k]: k
            for k in self._play.external.slots
        }
        self.possible_agents, self.agents = list(self._slots), list[str]()
        self.observation_spaces = {name: _observation_space() for name in self._slots}
        self.action_spaces = {name: _action_space(cast[k].type) for name, k in self._slots.items()}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Any]]:
        """Plays the first rollout of that seed; with none, of the seed after the last."""
        self._start(self._next_seed if seed is None else seed)
        self._next_seed = self._play.scenario.seed + 1
        seen = self._play.external.observe()
        self._seen = {name: seen[0, k] for name, k in self._slots.items() if (0, k) in seen}
        self._events = {name: self._play.external.events(0, self._slots[name]) for name in self._seen}
        self.agents, self._step = list(self._seen), 0
        return dict(self._seen), {name: {} for name in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """An agent whose episode has ended brakes to a halt and stays in the world."""
        if not self.agents:
            raise InputError("the episode is over; call reset")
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
        self._play = Play(replace(self.scenario, seed=seed), self._actor, [episode(seed)], self._scene)


class DrivingEnv(gymnasium.Env[Observation, np.ndarray]):
    """One agent, `ego`: a name or track id; by default the scenario's external agent, or else its ego."""

    metadata = _METADATA

    def __init__(
        self, scenario: Scenario | str | Path, ego: str | None = None, *, render_mode: str | None = None, **options: Any
    ) -> None:
        self.traffic = TrafficEnv(scenario, [ego] if ego else (), render_mode=render_mode, **options)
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
        super().reset(seed=seed)
        observations, _ = self.traffic.reset(seed)
        if self._ego not in observations:
            raise InputError(f"'{self._ego}' could not be placed with this seed")
        return observations[self._ego], {}

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = (
            part[self._ego] for part in self.traffic.step({self._ego: action})
        )
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return self.traffic.render()

    def rollouts(self) -> Rollouts:
        return self.traffic.rollouts()

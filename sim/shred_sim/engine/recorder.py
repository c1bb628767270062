"""Keeps what happens in an environment, as compactly as it can, and turns that into `Rollouts`."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from shred_sim.engine.action_results import action_reports, script_remarks
from shred_sim.engine.compile.compiled_scenario import AgentSpec, CompiledScenario
from shred_sim.engine.compile.effects import FOLLOW_ROUTES
from shred_sim.engine.device_tables import as_records
from shred_sim.engine.environment import Environment
from shred_sim.engine.flow_reports import flow_remarks, flow_reports
from shred_sim.engine.scenario_tables import Driver, GoalMode
from shred_sim.engine.starts import bad_starts, placements
from shred_sim.engine.state import ROUTE_POINTS, Outcome
from shred_sim.events import EVENTS_DTYPE, Event
from shred_sim.rollouts import Remark, Rollouts
from shred_sim.scenario.model import GoalKind
from shred_sim.scene.lights import any_guessed
from shred_sim.scene.model import Scene

_STEPS_AT_ONCE = 128  # are kept on the device, with their empty slots
_OF_ALL = {name: f"kinematics.{name}" for name in ("xy", "z", "heading", "speed")} | {
    "present": "life.present",
    "events": "life.events",
    "light": "navigation.light",
    "edge_distance": "conduct.edge_distance",
}
_OF_FLOWS = {"entry": "life.entry", "number": "life.number", "size": "body.size"}
_OF_ACTIONS = {name: f"script.{name}" for name in ("fired", "drove")}
_SERIES = {"heading": float, "speed": np.float32, "edge_distance": np.float32, "events": EVENTS_DTYPE, "light": np.int8}


@dataclass(frozen=True)
class _Stretch:
    """Some steps of one scenario's worlds."""

    steps: slice
    of_start: np.ndarray  # (steps, rollouts, agents): those who were there at the start
    of_flows: np.ndarray  # (n,): the others, only while they are there,
    step: np.ndarray  # (n,) and when and where that is
    rollout: np.ndarray


class Recorder:
    """Make it when the worlds start, and call `record` after each step."""

    def __init__(self, env: Environment) -> None:
        columns = _OF_ALL | (_OF_FLOWS if env.has_flows else {}) | (_OF_ACTIONS if env.has_actions else {})
        self._env, self._picker = env, env.agents.picker(columns)
        played = np.array([episode.scenario for episode in env.episodes])
        self._worlds = [np.flatnonzero(played == k) for k in range(len(env.scenarios))]
        first = env.agents.read()
        self._first = [first[worlds, : len(s.specs)] for worlds, s in zip(self._worlds, env.scenarios, strict=True)]
        self._routes = [self._authored_routes(k) for k in range(len(env.scenarios))]
        self._frames: list[torch.Tensor] = []
        self._stretches: list[list[_Stretch]] = [[] for _ in env.scenarios]
        self._stored = 0
        self.record()

    def record(self) -> None:
        self._frames.append(self._picker.pick())
        if len(self._frames) == _STEPS_AT_ONCE:
            self._store()

    def rollouts(
        self, number: int, scene: Scene, *, policy: str, seed: int, goals: str, scenario_yaml: str = ""
    ) -> Rollouts:
        """Of the worlds that play the environment's scenario of that number."""
        self._store()
        scenario, worlds, first = self._env.scenarios[number], self._worlds[number], self._first[number]
        flows = flow_reports(scenario, self._env.queues.read(worlds))
        most_entered = [int(flow.entered.max()) for flow in flows]
        entrants = [
            e.agent(n + 1) for e, most in zip(scenario.entry_specs, most_entered, strict=True) for n in range(most)
        ]
        specs, first_rows = scenario.specs + entrants, len(scenario.specs) + np.cumsum([0, *most_entered])
        arrays = _arrays(scenario, specs, first, self._stretches[number], first_rows)
        bad_start, start_remarks = bad_starts(scenario, first)
        to_stay = np.array([spec.member.goal.kind == GoalKind.NONE for spec in scenario.specs], bool)
        has_goal = (first["life"]["present"] > 0) & (first["goal"]["mode"] != GoalMode.NONE) & ~to_stay
        routed = np.array([spec.controller in FOLLOW_ROUTES for spec in entrants], bool)
        stands = (scenario.slots["obstacle"] > 0) & (scenario.slots["action_count"] == 0)
        unreachable = [
            spec.group for k, spec in enumerate(entrants) if _ever(arrays, k - len(entrants), Event.UNREACHABLE)
        ]
        of_actions, of_scripts = self._of_actions(number, arrays["valid"], arrays["events"])
        return Rollouts(
            **arrays,
            **of_actions,
            object_id=_object_ids(specs),
            source_id=tuple(spec.source_id for spec in specs),
            group=tuple(spec.group for spec in specs),
            controller=tuple("+".join(spec.controllers) for spec in specs),
            type=np.array([spec.type for spec in specs], np.int64),
            obstacle=np.pad(stands[: len(scenario.specs)], (0, len(entrants))),
            ego=np.array([spec.ego for spec in specs], bool),
            track=np.array([-1 if spec.track is None else spec.track for spec in specs], int),
            has_goal=np.hstack([has_goal, routed & arrays["valid"][:, len(scenario.specs) :].any(axis=2)]),
            bad_start=np.pad(bad_start, ((0, 0), (0, len(entrants)))),
            requested=(first["life"]["outcome"] != Outcome.NOT_REQUESTED).sum(axis=1),
            lights_guessed=any_guessed(scenario.map.controls, self._stored - 1),
            signal_clock=self._env.worlds.read(worlds)["clock"],
            scene_id=scene.id,
            policy=policy,
            seed=seed,
            start="log" if scenario.from_log else "spawn",
            goals=goals,
            scenario_yaml=scenario_yaml,
            placements=placements(scenario, first[0]),
            flows=flows,
            remarks=(*start_remarks, *scenario.remarks, *of_scripts, *flow_remarks(scenario, flows, set(unreachable))),
            routes=self._routes[number],
        )

    def _of_actions(self, number: int, valid: np.ndarray, events: np.ndarray) -> tuple[dict[str, Any], list[Remark]]:
        scenario, scripted = self._env.scenarios[number], np.zeros(valid.shape, bool)
        if not self._env.has_actions:
            return {"scripted": scripted}, []
        fired, drove = (
            np.concatenate([stretch.of_start[name] for stretch in self._stretches[number]]).transpose(1, 2, 0)
            for name in _OF_ACTIONS
        )
        count = len(scenario.specs)
        scripted[:, :count] = drove
        scripted[:, :count, 0] = scenario.slots["driver"][:count] == Driver.SCRIPT
        failed = self._env.agents.read(self._worlds[number])["script"]["failed"]
        reports = action_reports(scenario, fired, events, failed, valid[:, :, 0])
        return {"scripted": scripted & valid, "actions": reports}, script_remarks(scenario, fired, events)

    def _store(self) -> None:
        if not self._frames:
            return
        frames = as_records(torch.stack(self._frames), self._picker.dtype)
        steps = slice(self._stored, self._stored + len(frames))
        for scenario, worlds, stretches in zip(self._env.scenarios, self._worlds, self._stretches, strict=True):
            own, count = frames if len(worlds) == frames.shape[1] else frames[:, worlds], len(scenario.specs)
            of_start, in_flow_slots = own[:, :, :count], own[:, :, count:]
            there = (in_flow_slots["present"] | in_flow_slots["events"]) != 0  # its last step has only its exit
            step, rollout, _ = np.nonzero(there)
            when = (step + steps.start).astype(np.int32), rollout.astype(np.int32)
            stretches.append(_Stretch(steps, of_start.copy() if there.size else of_start, in_flow_slots[there], *when))
        self._frames, self._stored = [], steps.stop

    def _authored_routes(self, number: int) -> dict[int, np.ndarray]:
        """In the scenario's first world, as far as each has been made: to its goal, or about 110 m."""
        routes = {}
        for first, world in zip(self._first[number][:1], self._worlds[number], strict=False):
            for slot in np.flatnonzero((first["goal"]["mode"] == GoalMode.AUTHORED) & (first["life"]["present"] > 0)):
                route = first["route"][slot]
                points = self._env.routes.read((world, slot))[: min(route["head"] + 1, ROUTE_POINTS)]
                points = points[points["at_s"] <= route["last_target_s"] + 1.0]
                routes[int(slot)] = self._env.scenarios[number].map.frame.out_of(points["xy"].astype(float))
        return routes


def _arrays(
    scenario: CompiledScenario,
    specs: list[AgentSpec],
    first: np.ndarray,
    stretches: list[_Stretch],
    first_rows: np.ndarray,
) -> dict[str, Any]:
    """In the source's frame. They are filled a stretch at a time, so that nothing of their size is held twice."""
    frame, count = scenario.map.frame, len(scenario.specs)
    shape = (len(first), len(specs), stretches[-1].steps.stop)
    arrays: dict[str, Any] = {name: np.zeros(shape, dtype) for name, dtype in _SERIES.items()}
    arrays |= {"position": np.zeros((*shape, 3)), "valid": np.zeros(shape, bool)}
    lift_m, size = np.array([spec.lift_m for spec in specs]), np.zeros((*shape[:2], 2))
    size[:, :count] = first["body"]["size"]

    def put(where: Any, records: np.ndarray, lift: np.ndarray, heading_offset: np.ndarray | float) -> None:
        for name in _SERIES.keys() - {"heading"}:
            arrays[name][where] = records[name]
        arrays["valid"][where] = records["present"]
        arrays["heading"][where] = frame.side * records["heading"].astype(float) + heading_offset
        for axis, values in enumerate((records["xy"][..., 0], frame.side * records["xy"][..., 1], records["z"] + lift)):
            arrays["position"][(*where, axis)] = values + frame.origin[axis]

    for stretch in stretches:
        of_start, of_flows = stretch.of_start.transpose(1, 2, 0), stretch.of_flows
        where = slice(None), slice(count), stretch.steps
        put(where, of_start, lift_m[:count, None], scenario.slots["heading_offset"][:count, None])
        if len(of_flows):
            rows = first_rows[of_flows["entry"]] + of_flows["number"] - 1
            put((stretch.rollout, rows, stretch.step), of_flows, lift_m[rows], 0.0)
            size[stretch.rollout, rows] = of_flows["size"]
    for name in ("position", "heading"):
        arrays[name][:, :count][first["life"]["present"] == 0] = 0.0
    # After a log start, those who have left the map go on, since the realism metric needs every step.
    gone = np.logical_or.accumulate((arrays["events"][:, :count] & Event.EXIT) > 0, axis=2)
    arrays["events"][:, :count, 1:] *= ~gone[:, :, :-1]
    arrays["valid"][:, :count] &= ~gone
    return arrays | {"length": size[..., 0], "width": size[..., 1]}


def _ever(arrays: dict[str, Any], agent: int, event: Event) -> bool:
    return bool(np.bitwise_or.reduce(arrays["events"][:, agent], axis=None) & event)


def _object_ids(specs: list[AgentSpec]) -> np.ndarray:
    """A number for each: its track's id where that is an integer, else one that the log does not use."""
    logged = [int(spec.source_id) if spec.logged and _is_integer(spec.source_id) else None for spec in specs]
    spare = itertools.count(1 + max((number for number in logged if number is not None), default=-1))
    return np.array([next(spare) if number is None else number for number in logged], np.int64)


def _is_integer(name: str) -> bool:
    return name.removeprefix("-").isdecimal() and len(name) < 19

"""Agents that a user's code drives: what they are told, by name and in SI units, and how their commands move them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from shred_sim.engine.layout import ROUTE_POINTS, Agent, Aim, Node, Route, World
from shred_sim.engine.recorder import source_poses
from shred_sim.engine.simulator import Simulator
from shred_sim.errors import InputError
from shred_sim.scenario.model import Controller, GoalKind
from shred_sim.scene.geometry import direction, points_at
from shred_sim.scene.model import DT_S, AgentType, Light

Observation = dict[str, np.ndarray]
Planner = Callable[[Observation], Sequence[float] | np.ndarray]

OTHERS, ROUTE_AHEAD_M, NO_LINE_M = 32, np.arange(0.0, 50.0, 2.0), 1000.0
ACCELERATION_MPS2, STEERING_RAD, TURN_RADPS = (-8.0, 4.0), 0.55, 2.0
WHEELBASE_SHARE = 0.6


class External:
    """For a simulator of one stage. Everything is in the source file's frame."""

    def __init__(self, sim: Simulator) -> None:
        self._sim, self._stage = sim, sim.stages[0]
        self.slots = [k for k, role in enumerate(self._stage.cast) if role.controller == Controller.EXTERNAL]
        self._first_heading = self._state()[..., Agent.HEADING, None] if self.slots else np.zeros(0)
        self._resting_places: dict[tuple[int, int], np.ndarray] = {}

    def observe(self, absent_too: bool = False) -> dict[tuple[int, int], Observation]:
        """By world and slot, for each external agent that is present."""
        state = self._state()
        position, heading = source_poses(self._stage, state[:, :, None, :4], self._first_heading)
        return {
            (world, slot): self._observation(world, slot, state[world], position[world, :, 0, :2], heading[world, :, 0])
            for world in range(len(state))
            for slot in self.slots
            if absent_too or state[world, slot, Agent.ALIVE]
        }

    def events(self, world: int, slot: int) -> int:
        return int(self._sim.state[world, slot, Agent.EVENTS])

    def act(self, world: int, slot: int, action: Any) -> None:
        """Acceleration in m/s², and a steering angle in radians, left positive; for a pedestrian, a turn rate
        in rad/s.
        """
        try:
            numbers = np.hstack([np.ravel(part) for part in action])
            acceleration, steering = np.asarray_chkfinite(
                numbers if numbers.dtype.kind in "fiu" else (), float
            ).tolist()
        except (TypeError, ValueError):
            raise InputError(
                f"a planner must give two finite numbers, acceleration and steering, not {action!r:.60}"
            ) from None
        state = self._sim.state[world, slot].tolist()
        speed = max(state[Agent.SPEED] + float(np.clip(acceleration, *ACCELERATION_MPS2)) * DT_S, 0.0)
        distance = (max(state[Agent.SPEED], 0.0) + speed) / 2 * DT_S
        turn = (
            distance * np.tan(np.clip(steering, -STEERING_RAD, STEERING_RAD)) / (WHEELBASE_SHARE * state[Agent.LENGTH])
        )
        if state[Agent.TYPE] == AgentType.PEDESTRIAN:
            turn = np.clip(steering, -TURN_RADPS, TURN_RADPS) * DT_S
        turn *= self._stage.chart.frame.side
        x, y = state[:2] + distance * np.sinc(turn / 2 / np.pi) * direction(state[Agent.HEADING] + turn / 2)
        self._sim.commands[world * self._sim.slot_count + slot] = torch.tensor(
            [x, y, state[Agent.HEADING] + turn, speed]
        )

    def _state(self) -> np.ndarray:
        return self._sim.state[:, : len(self._stage.cast)].cpu().numpy().astype(float)

    def _observation(
        self, world: int, slot: int, state: np.ndarray, xy: np.ndarray, heading: np.ndarray
    ) -> Observation:
        own, chart = state[slot], self._stage.chart
        apart = np.where(
            (state[:, Agent.ALIVE] > 0) & (np.arange(len(state)) != slot), np.linalg.norm(xy - xy[slot], axis=1), np.inf
        )
        near = np.argsort(apart, kind="stable")[:OTHERS]
        near = near[np.isfinite(apart[near])]
        columns = {
            "position": xy,
            "heading": heading,
            "speed": state[:, Agent.SPEED],
            "length": state[:, Agent.LENGTH],
            "width": state[:, Agent.WIDTH],
        }
        seen = {name: np.atleast_1d(values[slot]) for name, values in columns.items()}
        for name, values in (columns | {"type": state[:, Agent.TYPE]}).items():
            seen[f"others_{name}"] = np.concatenate([values[near], np.zeros((OTHERS - len(near), *values.shape[1:]))])
        routed, node = own[Agent.AIM] != Aim.NONE and own[Agent.HEAD] > 0, int(own[Agent.NODE] - own[Agent.NODES])
        light = own[Agent.LIGHT] * routed
        line_m = own[Agent.CONTROL_S] - own[Agent.S] - own[Agent.LENGTH] / 2 if light != Light.UNKNOWN else NO_LINE_M
        numbers = {
            "time": int(self._sim.worlds[world, World.TICK]) * DT_S,
            "speed_limit": chart.nodes[node, Node.LIMIT] if own[Agent.NODE] >= 0 else own[Agent.PACE],
            "light": light,
            "stop_line_distance": line_m,
        }
        goal, route = (
            (own[[Agent.GOAL_X, Agent.GOAL_Y]], self._route(world, slot, own))
            if routed
            else (own[:2], np.tile(own[:2], (len(ROUTE_AHEAD_M), 1)))
        )
        goal = self._resting_place(world, slot, own, goal)
        seen |= {name: np.array([value], float) for name, value in numbers.items()}
        return seen | {"goal": chart.frame.out_of(goal), "route": chart.frame.out_of(route)}

    def _resting_place(self, world: int, slot: int, own: np.ndarray, goal: np.ndarray) -> np.ndarray:
        """Its route goes on, so that it sees the lights; but whoever is to stay keeps that place as their goal."""
        authored = self._stage.cast[slot].member.goal
        if authored.stop and own[Agent.AIM] == Aim.AUTHORED:
            self._resting_places[world, slot] = goal
        elif authored.kind == GoalKind.NONE:
            self._resting_places.setdefault((world, slot), own[:2])
        return self._resting_places.get((world, slot), goal)

    def _route(self, world: int, slot: int, own: np.ndarray) -> np.ndarray:
        ring = self._sim.routes[world * self._sim.slot_count + slot].cpu().numpy().astype(float)
        points = ring[np.arange(int(own[Agent.CURSOR]), int(own[Agent.HEAD]) + 1) % ROUTE_POINTS]
        return points_at(points[:, :2], own[Agent.S] - points[0, Route.S] + ROUTE_AHEAD_M)

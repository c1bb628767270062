"""Turns a simulator's states into `Rollouts`, in the source's frame."""

from collections import Counter

import numpy as np
import torch

from shred_sim.engine.layout import ROUTE_POINTS, Agent, Aim, Event, Outcome, Route, Slot, World
from shred_sim.engine.prepare.stage import Stage
from shred_sim.engine.simulator import Simulator
from shred_sim.engine.starts import bad_starts, placements
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import GoalKind
from shred_sim.scene.lights import any_guessed
from shred_sim.scene.model import Log, Scene

_KEPT = (
    Agent.X,
    Agent.Y,
    Agent.Z,
    Agent.HEADING,
    Agent.SPEED,
    Agent.ALIVE,
    Agent.EVENTS,
    Agent.LIGHT,
    Agent.EDGE_DISTANCE,
)


class Recorder:
    """For a simulator of one stage. Make it at the start, and call `record` after each step."""

    def __init__(self, sim: Simulator) -> None:
        self._sim, self._stage = sim, sim.stages[0]
        self._columns = torch.tensor([int(column) for column in _KEPT], device=sim.device)
        self._first = sim.state[:, : len(self._stage.cast)].cpu().numpy().astype(float)
        self._routes = self._authored_routes()
        self.bad_start, self.start_remarks = bad_starts(self._stage, self._first)
        self._frames: list[torch.Tensor] = []
        self.record()

    def record(self) -> None:
        self._frames.append(self._sim.state[:, : len(self._stage.cast)].index_select(2, self._columns))

    def requested(self) -> int:
        """How many agents were asked for, over all worlds."""
        return int((self._first[..., Agent.OUTCOME] != Outcome.NOT_REQUESTED).sum())

    def rollouts(self, scene: Scene, *, policy: str, seed: int, goals: str, scenario_yaml: str = "") -> Rollouts:
        stage, first = self._stage, self._first
        frames = torch.stack(self._frames, dim=2).cpu().numpy()
        column = dict(zip(_KEPT, np.moveaxis(frames, -1, 0), strict=True))
        position, heading = source_poses(stage, frames[..., :4].astype(float), first[..., Agent.HEADING, None])
        placed = (first[..., Agent.ALIVE] > 0)[..., None]
        source_id, object_id = _identities(stage, scene.log)
        to_stay = [role.member.goal.kind == GoalKind.NONE for role in stage.cast]
        # After a log start, those who have left the map go on, since the realism metric needs every step.
        events = column[Agent.EVENTS].astype(np.uint8)
        gone = np.logical_or.accumulate((events & Event.EXIT) > 0, axis=2)
        events[:, :, 1:] *= ~gone[:, :, :-1]
        return Rollouts(
            object_id=object_id,
            source_id=source_id,
            group=tuple(role.group for role in stage.cast),
            controller=tuple(role.controller.value for role in stage.cast),
            type=np.array([role.type for role in stage.cast], np.int64),
            obstacle=stage.slots[:, Slot.OBSTACLE] > 0,
            ego=np.array([role.ego for role in stage.cast], bool),
            track=np.array([-1 if role.track is None else role.track for role in stage.cast], int),
            length=first[..., Agent.LENGTH],
            width=first[..., Agent.WIDTH],
            position=position * placed[..., None],
            heading=heading * placed,
            speed=column[Agent.SPEED].copy(),
            valid=(column[Agent.ALIVE] > 0) & ~gone,
            events=events,
            light=column[Agent.LIGHT].astype(np.int8),
            edge_distance=column[Agent.EDGE_DISTANCE].copy(),
            has_goal=(first[..., Agent.AIM] != Aim.NONE) & ~np.array(to_stay, bool),
            bad_start=self.bad_start,
            lights_guessed=any_guessed(stage.chart.controls, len(self._frames) - 1),
            signal_clock=self._sim.worlds[:, World.CLOCK].cpu().numpy(),
            scene_id=scene.id,
            policy=policy,
            seed=seed,
            start="log" if stage.from_log else "spawn",
            goals=goals,
            scenario_yaml=scenario_yaml,
            placements=placements(stage, first[0]),
            remarks=(*self.start_remarks, *stage.remarks),
            routes=self._routes,
        )

    def _authored_routes(self) -> dict[int, np.ndarray]:
        """As far as each route has been made: to its goal, or about 110 m."""
        routes = {}
        for slot in np.flatnonzero(
            (self._first[0, :, Agent.AIM] == Aim.AUTHORED) & (self._first[0, :, Agent.ALIVE] > 0)
        ):
            state = self._first[0, slot]
            points = self._sim.routes[slot, : min(int(state[Agent.HEAD]) + 1, ROUTE_POINTS)].cpu().numpy()
            points = points[points[:, Route.S] <= state[Agent.LAST_TARGET_S] + 1.0]
            routes[int(slot)] = self._stage.chart.frame.out_of(points[:, :2].astype(float))
        return routes


def source_poses(stage: Stage, poses: np.ndarray, first_heading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Box centres and headings from the simulator's (..., agents, steps, 4).

    A logged heading goes on from its value.
    """
    frame = stage.chart.frame
    position = frame.out_of(poses[..., :3])
    position[..., 2] += np.array([role.lift_m for role in stage.cast]).reshape(-1, 1)
    logged = np.array([role.logged.heading if role.logged else np.nan for role in stage.cast]).reshape(-1, 1)
    return position, np.where(
        np.isnan(logged), frame.side * poses[..., 3], logged + frame.side * (poses[..., 3] - first_heading)
    )


def _identities(stage: Stage, log: Log | None) -> tuple[tuple[str, ...], np.ndarray]:
    """Each agent's id in the source, and a number: that id where it is an integer, else one that the log does
    not use.
    """
    ranks: Counter[str] = Counter()
    names = []
    for role in stage.cast:
        ranks[role.group] += 1
        names.append(
            log.source_id[role.track] if log and role.track is not None else f"{role.group} #{ranks[role.group]}"
        )
    logged = [role.track is not None and _is_integer(name) for role, name in zip(stage.cast, names, strict=True)]
    spare = iter(range(1 + max((int(n) for n, ok in zip(names, logged, strict=True) if ok), default=-1), 2**63))
    return tuple(names), np.array(
        [int(n) if ok else next(spare) for n, ok in zip(names, logged, strict=True)], np.int64
    )


def _is_integer(name: str) -> bool:
    return name.removeprefix("-").isdecimal() and len(name) < 19

"""Makes a traffic model's `TrafficState` at each step. It keeps the history, and starts it anew with each episode."""

import numpy as np
import torch
from torch import Tensor

from shred_learn.rollout.traffic_state import TrafficState
from shred_sim.engine.environment import Environment
from shred_sim.engine.model_port import ModelPort
from shred_sim.engine.observations import road
from shred_sim.engine.observations.extras import rows_by, source_ids
from shred_sim.engine.observations.past import logged_past
from shred_sim.scene.model import DT_S

_PLACES = tuple(road.NEAREST)  # the map's columns that stay in float64


class ModelInputs:
    def __init__(self, env: Environment, port: ModelPort, history_steps: int) -> None:
        self._env, self._port, self._history_steps = env, port, history_steps
        self._history = {
            name: now.new_zeros((*port.shape, history_steps, *now.shape[2:])) for name, now in port.motion().items()
        }
        self._ids, self._names = np.full(port.shape, -1), np.full(port.shape, "", object)
        self._roads: list[road.RoadArrays] = []  # by world
        self._map: dict[str, Tensor] = {}

    def next(self) -> TrafficState:
        """Call once before each step. The model may change what it gets, except for the map."""
        env, worlds = self._env, self._env.worlds.read()
        scenarios, fresh = [env.scenarios[episode.scenario] for episode in env.episodes], worlds["tick"] == 0
        if fresh.any():
            self._begin(np.flatnonzero(fresh))
        agents = self._port.identities()
        ids = agents["id"].cpu().numpy().copy()
        changed = (ids != self._ids) | fresh[:, None]
        for scenario, rows in rows_by(scenarios) if changed.any() else ():
            self._names[rows] = source_ids(scenario, ids[rows])
        self._ids = ids
        self._record(self._on_device(changed & ~fresh[:, None]), self._on_device(fresh))
        return TrafficState(
            **{name: values.clone() for name, values in self._history.items()},
            **agents,
            source_id=self._names.copy(),
            step=self._on_device(worlds["tick"].astype(np.int64)),
            map=self._map | self._states(worlds["tick"], worlds["clock"]),
        )

    def _begin(self, worlds: np.ndarray) -> None:
        env = self._env
        for scenario, places in rows_by(env.scenarios[env.episodes[world].scenario] for world in worlds.tolist()):
            rows, past = worlds[places].tolist(), logged_past(scenario, self._history_steps, with_start=True)
            self._port.note_scenarios(rows, scenario)
            logged = vars(past) | {"position": past.position[..., :2], "z": past.position[..., 2]}
            for name, values in self._history.items():
                values[rows] = 0
                values[rows, : len(scenario.specs)] = torch.from_numpy(logged[name]).to(values)
        roads = [road.road_arrays(env.scenarios[episode.scenario]) for episode in env.episodes]
        if roads != self._roads:
            self._roads = roads
            self._map = {name: self._of_all_worlds(name) for name in roads[0].columns}

    def _record(self, replaced: Tensor, fresh: Tensor) -> None:
        """A place loses its history when its agent leaves. In a fresh world, the last step is the log's start."""
        now, last = self._port.motion(), {name: values[:, :, -1] for name, values in self._history.items()}
        stepped = ((now["position"] - last["position"]) / DT_S).float()
        velocity = torch.where(fresh[:, None, None], last["velocity"], stepped)
        now["velocity"] = torch.where((last["valid"] & ~replaced)[..., None], velocity, now["velocity"])
        for name, values in self._history.items():
            moved_on = values.roll(-1, dims=2)
            moved_on[fresh], moved_on[replaced] = values[fresh], 0
            moved_on[:, :, -1] = now[name]
            self._history[name] = moved_on

    def _of_all_worlds(self, name: str) -> Tensor:
        """Worlds that all have one map share its memory."""
        shared = len(set(self._roads)) == 1
        tables = [own.columns[name] for own in (self._roads[:1] if shared else self._roads)]
        padded = road.padding(name, len(tables), max(map(len, tables)))
        for world, table in zip(padded, tables, strict=True):
            world[: len(table)] = table
        tensor = self._on_device(padded)
        tensor = tensor.float() if tensor.is_floating_point() and name not in _PLACES else tensor
        return tensor.expand(len(self._roads), *tensor.shape[1:])

    def _states(self, step: np.ndarray, clock: np.ndarray) -> dict[str, Tensor]:
        found = {name: road.padding(name, *self._map[road.kind_of(name)].shape[:2]) for name in road.STATES}
        for arrays, rows in rows_by(self._roads):
            for name, values in arrays.states(step[rows], clock[rows]).items():
                found[name][rows, : values.shape[1]] = values
        return {name: self._on_device(values) for name, values in found.items()}

    def _on_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._env.device)

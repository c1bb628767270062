"""A user's traffic model driving an environment, in closed loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shred_learn.rollout.marks import TrafficModel
from shred_learn.rollout.model_inputs import ModelInputs
from shred_learn.rollout.traffic_state import TrafficState
from shred_sim.batch import not_the_files_fault
from shred_sim.engine.compile.compiled_scenario import identity_of
from shred_sim.engine.environment import Environment
from shred_sim.engine.model_port import ModelPort
from shred_sim.errors import InputError
from shred_sim.scene.model import DT_S

MAX_STEP_M = 50.0
_COARSEST_M = 0.01  # between the positions that the type of a model's answer can hold


@dataclass(frozen=True, eq=False)
class UserModel:
    given: Callable[..., Any]  # as it was marked
    mark: TrafficModel
    label: str

    def made(self, device: torch.device) -> Callable[[TrafficState], Any]:
        """A class is instantiated, and a module moved to the device."""
        model = self.given() if isinstance(self.given, type) else self.given
        if isinstance(model, torch.nn.Module):
            model.to(device).train(model.training and model is self.given)
        return model

    def parameter_count(self) -> int | None:
        """None if it is no torch module."""
        model = self.given() if isinstance(self.given, type) else self.given
        return sum(weights.numel() for weights in model.parameters()) if isinstance(model, torch.nn.Module) else None


class ModelTraffic:
    def __init__(self, env: Environment, model: UserModel) -> None:
        self._env, self._model, self._port = env, model, ModelPort(env)
        self._inputs = ModelInputs(env, self._port, model.mark.history_steps)
        with not_the_files_fault(), self._seeded(-1):
            self._call = model.made(env.device)

    def act(self) -> None:
        """Call once before each step of the environment."""
        state = self._inputs.next()
        controlled, now = state.controlled.clone(), torch.cat([state.position[:, :, -1], state.z[:, :, -1:]], dim=-1)
        with not_the_files_fault():
            with torch.no_grad(), self._seeded(int(state.step.sum())):
                given = self._call(state)
            answer = self._as_tensor(given)
            self._refuse(state, controlled & ~answer.isfinite().all(dim=-1), "a value that is not a finite number")
            if self._model.mark.gives_poses:
                self._check_places(state, controlled, answer[..., :-1], now)
        answer = answer.double().nan_to_num(0.0, 0.0, 0.0)
        if self._model.mark.gives_poses:
            self._port.put_poses(answer[..., :2], answer[..., -1], answer[..., 2] if answer.shape[2] == 4 else None)
        else:
            self._port.put_controls(answer[..., 0], answer[..., 1])

    @contextmanager
    def _seeded(self, step: int) -> Iterator[None]:
        """The model's own draws from torch follow from the batch's seeds, and leave the caller's as they were."""
        device = self._env.device
        generators = [torch.default_generator]
        generators += [torch.cuda.default_generators[torch.cuda.current_device()]] if device.type == "cuda" else []
        states, seed = [each.get_state() for each in generators], sum(episode.seed for episode in self._env.episodes)
        for generator in generators:
            generator.manual_seed(identity_of("model", seed, step))
        try:
            yield
        finally:
            for generator, before in zip(generators, states, strict=True):
                generator.set_state(before)

    def _as_tensor(self, given: Any) -> Tensor:
        worlds, agents = self._port.shape
        widths, wanted = [2], f"({worlds}, {agents}, 2) for acceleration and steering"
        if self._model.mark.gives_poses:
            widths, wanted = [3, 4], f"({worlds}, {agents}, 3) for x, y and heading, or 4 for x, y, z and heading"
        is_array = isinstance(given, np.ndarray) and given.dtype.kind == "f"
        answer = torch.from_numpy(given.copy()) if is_array else given
        if not (isinstance(answer, Tensor) and answer.is_floating_point()):
            found = f"{given.dtype} values" if isinstance(given, Tensor | np.ndarray) else f"{given!r:.60}"
        elif answer.ndim != 3 or answer.shape[:2] != (worlds, agents) or answer.shape[2] not in widths:
            found = f"shape {tuple(answer.shape)}"
        else:
            return answer.detach().to(self._env.device)
        raise InputError(f"{self._model.label} must give a tensor of floats of shape {wanted}, not {found}")

    def _check_places(self, state: TrafficState, controlled: Tensor, places: Tensor, now: Tensor) -> None:
        now = now[..., : places.shape[2]]
        too_coarse = now.abs().amax(dim=-1) * torch.finfo(places.dtype).eps > _COARSEST_M
        self._refuse(state, controlled & too_coarse, f"a position in {places.dtype}", "this map needs float64")
        too_far = (places - now).norm(dim=-1) > MAX_STEP_M
        advice = "give poses in the map's frame, not changes of them"
        self._refuse(state, controlled & too_far, f"a pose over {MAX_STEP_M:g} m from its last", advice)

    def _refuse(self, state: TrafficState, wrong: Tensor, what: str, advice: str = "") -> None:
        if wrong.any():
            world, agent = wrong.nonzero()[0].tolist()
            where = f"'{state.source_id[world, agent]}' in world {world} at {int(state.step[world]) * DT_S:.1f} s"
            raise InputError(f"{self._model.label} gave {what} for {where}" + f"; {advice}" * bool(advice))

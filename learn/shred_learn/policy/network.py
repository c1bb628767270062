"""Shared encoders, then an LSTM, an actor and a value head for each type (SHRED section 3.3)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from shred_learn.policy import onednn
from shred_learn.policy.card import NetworkSettings
from shred_learn.policy.popart import PopArt
from shred_sim.engine.agent_types import ActionGrid
from shred_sim.engine.observations.layout import layout_of
from shred_sim.engine.settings import SimSettings
from shred_sim.scene.model import ROAD_USERS

Spans = Sequence[slice]  # the rows of vehicles, pedestrians and cyclists
_PUSH_APPEAL, _TURN_AVERSION = 0.3, 3.0  # of an untrained policy: for each unit of input, and at the hardest turn
_STOP_CHANCE, _SIGNAL_CHANCE = 0.003, 0.002
_CPU_ROWS_AT_ONCE = 2048  # on one thread, so that a layer's output is still in the cache for the next


class Policy(nn.Module):
    def __init__(self, sim: SimSettings, settings: NetworkSettings) -> None:
        super().__init__()
        self.sim, self.settings, self.layout = sim, settings, layout_of(sim)
        self._build()

    def _build(self) -> None:
        sim, settings = self.sim, self.settings
        self._state_shape = 2, settings.memory
        self.ego = _layers(self.layout.ego.numbers, settings.ego)
        # Without biases an all-zero slot encodes to zeros, which the maximum ignores: padding needs no mask.
        self.sets = nn.ModuleList(_layers(block.numbers, settings.items, bias=False) for block in self.layout.sets)
        joined = settings.ego[-1] + len(self.sets) * settings.items[-1]
        self.shared = _layers(joined, settings.shared)
        width = (joined, *settings.shared)[-1]
        self.heads = nn.ModuleList(TypeHead(width, sim.action_grid(kind), settings) for kind in ROAD_USERS)

    def blank_lstm_state(self, rows: int) -> Tensor:
        """(parts, rows, width): the LSTMs' hidden and cell states, or whatever the user's network keeps."""
        parts, width = self._state_shape
        return torch.zeros(parts, rows, width, device=next(self.parameters()).device)

    def encode(self, observation: Tensor) -> Tensor:
        """(rows, numbers) to (rows, features)."""
        if torch.is_autocast_enabled(observation.device.type):
            observation = observation.bfloat16()  # once, while it is contiguous
        ego, *sets = observation.split([block.items * block.numbers for block in self.layout.blocks.values()], dim=1)
        parts = [self.ego(ego)]
        for encoder, flat, block in zip(self.sets, sets, self.layout.sets, strict=True):
            items = flat.unflatten(1, (block.items, block.numbers)).transpose(0, 1).reshape(-1, block.numbers)
            parts.append(_pool(encoder(items).unflatten(0, (block.items, -1))))
        return self.shared(torch.cat(parts, dim=1))

    @property
    def can_be_replayed(self) -> bool:
        """As a CUDA graph. The user's code may wait for the device, which a graph cannot."""
        return next(self.parameters()).device.type == "cuda" and not self.settings.own

    def by_type(self, spans: Spans) -> Iterator[tuple["Head", slice]]:
        for head, span in zip(self.heads, spans, strict=True):
            if span.stop > span.start:
                assert isinstance(head, Head)
                yield head, span

    @torch.no_grad()
    def act(
        self, observation: Tensor, lstm_state: Tensor, uniform_sample: Tensor, spans: Spans
    ) -> tuple[Tensor, Tensor, Tensor]:
        """An action for each row, its log-probability, and the value. Updates `lstm_state`."""
        actions = torch.zeros(len(observation), dtype=torch.int32, device=observation.device)
        log_probs, values = torch.zeros(2, len(observation), device=observation.device)
        for head, span, features in self._encoded(observation, spans):
            logits, value = head.step(features, lstm_state[:, span])
            probabilities = logits.softmax(dim=0)
            chosen = (probabilities.cumsum(dim=0)[:-1] < uniform_sample[span]).sum(dim=0)
            actions[span], log_probs[span] = chosen, probabilities.gather(0, chosen[None])[0].clamp_min(1e-20).log()
            values[span] = head.value.real(value)
        return actions, log_probs, values

    def _encoded(self, observation: Tensor, spans: Spans) -> Iterator[tuple["Head", slice, Tensor]]:
        """The features of stretches of rows that are of one type."""
        on_one_thread = observation.is_cpu and torch.get_num_threads() == 1
        at_once = _CPU_ROWS_AT_ONCE if on_one_thread else max(1, len(observation))
        for first in range(0, len(observation), at_once):
            features = self.encode(observation[first : first + at_once])
            within = [slice(max(span.start, first), min(span.stop, first + at_once)) for span in spans]
            for head, span in self.by_type(within):
                yield head, span, features[span.start - first : span.stop - first]


class Head(nn.Module):
    """One type's own layers. Logits come with the action axis first, where softmax over so few actions vectorises."""

    def step(self, features: Tensor, lstm_state: Tensor) -> tuple[Tensor, Tensor]:
        """One step for (rows, features): logits (actions, rows) and normalised values. Updates `lstm_state`."""
        raise NotImplementedError

    def forward(self, features: Tensor, lstm_state: Tensor) -> tuple[Tensor, Tensor]:
        """Segments of (steps, rows, features) from their first states: logits (actions, steps, rows) and values."""
        raise NotImplementedError

    def _add_outputs(self, width: int, grid: ActionGrid) -> None:
        self.signals = grid.signal_actions
        self.actor, self.value = nn.Linear(width, grid.size), PopArt(width)
        with torch.no_grad():
            self.actor.weight *= 0.02
            self.actor.bias.copy_(torch.from_numpy(np.log(first_probabilities(grid))))

    def _read_out(self, last: Tensor) -> tuple[Tensor, Tensor]:
        weight, bias = torch.cat([self.actor.weight, self.value.weight]), torch.cat([self.actor.bias, self.value.bias])
        out = (weight @ last.T).float() + bias[:, None]
        return out[:-1], out[-1]

    def _read_out_segments(self, last: Tensor, steps_and_rows: torch.Size) -> tuple[Tensor, Tensor]:
        logits, values = self._read_out(last)
        return logits.unflatten(1, steps_and_rows), values.view(steps_and_rows)


class TypeHead(Head):
    def __init__(self, inputs: int, grid: ActionGrid, settings: NetworkSettings) -> None:
        super().__init__()
        self.trunk, self.skip = _layers(inputs, settings.trunk), settings.skip
        width = (inputs, *settings.trunk)[-1]
        self.lstm = nn.LSTM(min(width, settings.memory) if settings.skip else width, settings.memory)
        self._add_outputs(settings.memory + width * settings.skip, grid)

    def step(self, features: Tensor, lstm_state: Tensor) -> tuple[Tensor, Tensor]:
        inputs, lstm = self.trunk(features), self.lstm
        weights: list[Tensor] = lstm.all_weights[0]  # type: ignore[assignment]
        with self._lstm_precision(inputs):
            read = inputs[:, : lstm.input_size].float()
            lstm_cell = onednn.lstm_cell if onednn.suits(read) else torch.lstm_cell
            hidden, cell = lstm_cell(read, (lstm_state[0], lstm_state[1]), *weights)
        lstm_state[0], lstm_state[1] = hidden, cell
        return self._read_out(self._joined(inputs, hidden))

    def forward(self, features: Tensor, lstm_state: Tensor) -> tuple[Tensor, Tensor]:
        inputs = self.trunk(features)
        with self._lstm_precision(inputs):
            first = lstm_state[:1].contiguous(), lstm_state[1:].contiguous()
            hidden = self.lstm(inputs[..., : self.lstm.input_size].float(), first)[0]
        return self._read_out_segments(self._joined(inputs.flatten(0, 1), hidden.flatten(0, 1)), features.shape[:2])

    def _lstm_precision(self, inputs: Tensor) -> torch.autocast:
        """Always float32. Under any autocast cuDNN takes float16, in which small gradients become zero."""
        return torch.autocast(inputs.device.type, enabled=False)

    def _joined(self, inputs: Tensor, hidden: Tensor) -> Tensor:
        return torch.cat([inputs, hidden.to(inputs.dtype)], dim=1) if self.skip else hidden


class _Rectified(nn.Sequential):
    """Linear layers, each followed by a ReLU."""

    def forward(self, rows: Tensor) -> Tensor:
        if not onednn.suits(rows):
            return cast(Tensor, super().forward(rows))
        return onednn.through(
            rows, [(layer.weight, layer.bias) for layer in self if isinstance(layer, nn.Linear)], "relu"
        )


def _layers(inputs: int, widths: Sequence[int], bias: bool = True) -> nn.Sequential:
    layers = _Rectified()
    for before, after in pairwise((inputs, *widths)):
        linear = nn.Linear(before, after, bias=bias)
        nn.init.orthogonal_(linear.weight, 1.2)
        layers.extend([linear, nn.ReLU(inplace=True)])
    return layers


class _Maximum(torch.autograd.Function):
    """The maximum over the first axis, with `amax`'s gradient, which ties share, but with fewer temporaries."""

    @staticmethod
    def forward(ctx: torch.autograd.function.FunctionCtx, items: Tensor) -> Tensor:
        top = items.amax(dim=0)
        ctx.save_for_backward(items, top)
        return top

    @staticmethod
    def backward(ctx: torch.autograd.function.FunctionCtx, gradient: Tensor) -> Tensor:
        items, top = ctx.saved_tensors  # type: ignore[attr-defined]
        ties = torch.eq(items, top, out=torch.empty_like(items))
        return ties.mul_(gradient / ties.sum(dim=0))


_pool = _Maximum.apply


def first_probabilities(grid: ActionGrid) -> np.ndarray:
    """An untrained policy should roll forward and wander gently: a uniform one brakes to a halt or spins."""
    inputs = np.array(grid.longitudinal) / max(*grid.longitudinal, 1e-9)
    pushing = np.exp(_PUSH_APPEAL * inputs - _PUSH_APPEAL * np.minimum(inputs, 0.0) ** 2)
    turning = 1 / (1 + _TURN_AVERSION * (np.abs(grid.lateral) / max(*np.abs(grid.lateral), 1e-9)) ** 2)
    probabilities = np.outer(pushing / pushing.sum(), turning / turning.sum()).ravel()
    return np.append(probabilities, [_STOP_CHANCE] * grid.stop + [_SIGNAL_CHANCE] * 2 * grid.signals)

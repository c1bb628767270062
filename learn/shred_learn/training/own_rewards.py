"""The user's reward terms, which are added to what the simulator pays."""

import inspect
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from shred_learn.user_code import blaming
from shred_sim.engine.quantities import NAMES, Quantities
from shred_sim.errors import InputError, unknown
from shred_sim.scene.model import ROAD_USERS

RewardTerm = Callable[[Quantities], Any]


class OwnRewards:
    def __init__(self, terms: Mapping[str, RewardTerm], weights: Mapping[str, float], device: torch.device) -> None:
        """Both are by name."""
        self._terms, self._device = {name: terms[name] for name in weights}, device
        self._weights = torch.tensor(list(weights.values()), device=device)
        self._sums = torch.zeros(len(ROAD_USERS), len(weights), device=device)

    def pay(self, agents: Quantities) -> None:
        if len(agents):
            with torch.autocast(self._device.type, enabled=False):
                amounts = self.amounts(agents)
                agents.pay(amounts.sum(dim=1))
                types = torch.stack([agents.is_vehicle, agents.is_pedestrian, agents.is_cyclist])
                self._sums += types.float() @ amounts

    @torch.no_grad()
    def amounts(self, agents: Quantities) -> Tensor:
        """(agents, terms), weighted."""
        return torch.stack([self._checked(name, agents) for name in self._terms], dim=1) * self._weights

    def take_sums(self) -> Tensor:
        """(types, terms): what has been paid since this was last called."""
        sums, self._sums = self._sums, torch.zeros_like(self._sums)
        return sums

    def checksums(self) -> dict[str, int]:
        """Of each term's own source, where Python can find it."""
        found = {}
        for name, term in self._terms.items():
            with suppress(OSError, TypeError):
                found[name] = zlib.crc32("".join(inspect.getsource(term).split()).encode())
        return found

    def _checked(self, name: str, agents: Quantities) -> Tensor:
        result, what = self._called(name, agents), f"the reward term {name}"
        wanted = f"{what} must return one number for each agent, here a tensor of shape ({len(agents)},)"
        try:
            values = torch.as_tensor(result, dtype=torch.float32, device=self._device)
        except (TypeError, ValueError, RuntimeError):
            raise InputError(f"{wanted}, not {result!r:.60}") from None
        if values.shape != (len(agents),):
            raise InputError(f"{wanted}, not one of shape {tuple(values.shape)}")
        if count := int((~values.isfinite()).sum()):
            raise InputError(
                f"{what} is NaN or infinite for {count} of {len(agents)} agents; does it divide by a speed of zero?"
            )
        return values

    def _called(self, name: str, agents: Quantities) -> object:
        term = self._terms[name]
        with blaming(f"the reward term {name}", getattr(term, "__module__", "")):
            try:
                return term(agents)
            except AttributeError as error:
                if error.obj is agents:
                    mistake = InputError(unknown("quantity", error.name, NAMES))
                    raise mistake.with_traceback(error.__traceback__) from None
                raise

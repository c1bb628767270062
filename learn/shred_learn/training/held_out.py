"""The driving test on scenes that are not trained on, as training goes."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from shred_learn.evaluation.drive import Driven, drive
from shred_learn.evaluation.outcomes import joined, summarise
from shred_learn.policy.network import Policy
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.training.config import HeldOutSettings
from shred_learn.training.process_group import ProcessGroup
from shred_sim.batch import Batch
from shred_sim.errors import InputError
from shred_sim.scenario.model import Scenario, without_planner
from shred_sim.scene.formats import path_of
from shred_sim.scene.model import DT_S


def check_held_out(held_out: Sequence[Scenario], training: Sequence[Scenario]) -> list[str]:
    """Refuse a scenario that is trained on, and give a warning for each whose map is. A copy of a file counts."""
    if not held_out:
        return []
    by_size, warnings = defaultdict(list), []
    for scenario in training:
        by_size[_size_and_index(scenario)].append(scenario)
    for scenario in held_out:
        on_its_map = [other for other in by_size[_size_and_index(scenario)] if _same_file(scenario, other)]
        for other in on_its_map:
            its_map = replace(other.map, source=scenario.map.source)
            if replace(other, map=its_map, file=scenario.file, name=scenario.name, seed=scenario.seed) == scenario:
                raise InputError(f"{scenario.describe()} is not held out: it is trained on, as {other.describe()}")
        if on_its_map:
            warnings.append(f"{scenario.describe()} is held out, but its map is not: {on_its_map[0].describe()} has it")
    return warnings


def _size_and_index(scenario: Scenario) -> tuple[int, int]:
    """A map that is missing is reported when it is read."""
    try:
        return path_of(scenario.map.source).stat().st_size, scenario.map.index
    except (OSError, InputError):
        return -1, scenario.map.index


def _same_file(first: Scenario, second: Scenario) -> bool:
    if _size_and_index(first)[0] < 0:
        return False
    paths = path_of(first.map.source), path_of(second.map.source)
    return os.path.samefile(*paths) or filecmp.cmp(*paths, shallow=False)


class HeldOutTest:
    """It has worlds of its own, and leaves the weights and the random streams as they are."""

    def __init__(
        self, scenarios: Sequence[Scenario], settings: HeldOutSettings, policy: Policy, group: ProcessGroup
    ) -> None:
        self.scenarios, self._settings, self._group = list(map(without_planner, scenarios)), settings, group
        self._handle = PolicyHandle("the policy in training", policy.sim, network=policy)

    def keep_usable(self, batch: Batch) -> None:
        """Play a step of each, so that a bad one shows before the training and not after it."""
        tried = batch.each(self.scenarios, lambda each: (each, self._drive(each, 1, DT_S)), Scenario.describe)
        self.scenarios = [scenario for scenario, _ in tried]

    def run(self, stopping: Callable[[], bool]) -> dict[str, Any]:
        """Keys for a line of the metrics, or none if a stop was asked for. The ranks share the scenes."""
        group, settings, own = self._group, self._settings, {}

        def drive_own_share() -> None:
            for number in range(group.rank, len(self.scenarios), group.size):
                if not stopping():
                    own[number] = self._drive(self.scenarios[number], settings.starts, settings.seconds).counts

        group.attempt(drive_own_share)
        counts = {number: found for share in group.by_rank(own) for number, found in share.items()}
        if len(counts) < len(self.scenarios) or not group.leads:
            return {}
        figures = summarise(joined([counts[number] for number in sorted(counts)]))
        known = {who: {name: found for name, found in of.items() if found} for who, of in figures.items()}
        return {
            "held_out": {who: {name: found.value for name, found in of.items()} for who, of in known.items()},
            "held_out_intervals": {
                who: {name: [found.low, found.high] for name, found in of.items()} for who, of in known.items()
            },
        }

    def _drive(self, scenario: Scenario, starts: int, seconds: float) -> Driven:
        with torch.random.fork_rng():  # the user's network may draw
            return drive(scenario, range(starts), self._handle, seconds)

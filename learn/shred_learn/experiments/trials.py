"""Plays rollouts of several versions of one scenario in one batch, and measures the ego in each."""

from collections.abc import Callable, Sequence

import numpy as np

from shred_learn.evaluation.safety import safety_table
from shred_learn.experiments.check import margins
from shred_learn.experiments.results import checks_of
from shred_learn.rollout.fanout import episode, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.table import Table

Version = tuple[Scenario, range]  # and the rollouts of its fan-out that are wanted
BeforeStep = Callable[[], None]  # it cancels by raising
_OWN_COLUMNS = ("failed", "seed", "rollout", "generation", "plausible")


def carry_on() -> None:
    """The `BeforeStep` of work that nobody cancels. Unlike a lambda, it can be sent to another process."""


def play_versions(
    scenario: Scenario, versions: Sequence[Version], handle: PolicyHandle, before_step: BeforeStep
) -> Rollouts:
    """In their order. Either all of them have parameters left to draw, or none has."""
    episodes = [episode(each.seed, k, scenario=n) for n, (each, rollouts) in enumerate(versions) for k in rollouts]
    runner = RolloutRunner([each for each, _ in versions], handle, episodes, steps_in(scenario.seconds_or_default))
    return runner.run_as_one(scenario, before_step)


def warnings_of(rollouts: Rollouts, table: Table) -> list[str]:
    absent = ["the ego is not on the map in some rollouts, which are not judged"] * (not table["present"].all())
    return [*rollouts.caveats, *absent]


def measured(rollouts: Rollouts, scenario: Scenario, agent: str | None = None) -> Table:
    """What each drew, the ego's figures, and whether it broke a check."""
    figures = safety_table(rollouts, scenario, agent)
    taken = (*figures, *_OWN_COLUMNS)
    drawn = {f"parameter_{name}" if name in taken else name: values for name, values in rollouts.parameters.items()}
    failed = np.any([margin < 0 for margin in margins(checks_of(scenario), figures).values()], axis=0)
    return Table(drawn | figures | {"failed": failed})

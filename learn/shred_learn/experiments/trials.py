"""Plays rollouts of several versions of one scenario in one batch, and measures the ego in each."""

from collections.abc import Callable, Sequence

from shred_learn.evaluation.safety import safety_table
from shred_learn.evaluation.safety.subjects import planners_choice
from shred_learn.experiments.results import failing
from shred_learn.rollout.fanout import episode, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Controller, Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.variation import extremes, middles, resolved
from shred_sim.table import Table

Version = tuple[Scenario, range]  # and the rollouts of its fan-out that are wanted
BeforeStep = Callable[[], None]  # it cancels by raising
_OWN_COLUMNS = ("failed", "seed", "rollout", "generation", "plausible")


def carry_on() -> None:
    """The `BeforeStep` of work that nobody cancels. Unlike a lambda, it can be sent to another process."""


def require_one_ego(scenario: Scenario) -> None:
    """Where none is named, the choice may change with the parameters, and a row would not be what its replay shows."""
    if scenario.ego or any(member.controller == Controller.EXTERNAL for member in scenario.members):
        return
    start = scenario.starts_from(scene_of(scenario).log is not None)
    versions = (resolved(scenario, values) for values in (middles(scenario.parameters), *extremes(scenario)))
    first, *others = dict.fromkeys(planners_choice(version, start) for version in versions)
    if others:
        raise InputError(f"the ego would be '{first}' or '{others[0]}', depending on the parameters; set 'ego'")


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
    return Table(drawn | figures | {"failed": failing(scenario.checks, figures)})

"""Gives each episode of a scenario with parameters a scenario of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from shred_sim.engine.environment import Episode
from shred_sim.errors import InputError
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.variation import drawn, varies

MAX_DRAWS = 10_000  # in one environment


@dataclass(frozen=True)
class Draw:
    number: int  # of the scenario as it was given
    scenario: Scenario  # with its parameters fixed


def with_draws(scenarios: Sequence[Scenario], episodes: Sequence[Episode]) -> tuple[list[Draw], list[Episode]]:
    """The scenarios to compile, and the episodes renumbered for that list. Where nothing varies they share one."""
    varying = [varies(scenario) for scenario in scenarios]
    if sum(varying[episode.scenario] for episode in episodes) > MAX_DRAWS:
        raise InputError(f"with parameters that vary, the limit is {MAX_DRAWS:,} rollouts at once")
    played = {episode.scenario for episode in episodes}
    shared = [number for number in range(len(scenarios)) if not (varying[number] and number in played)]
    draws = [Draw(number, drawn(scenarios[number], 0)) for number in shared]
    places, renumbered = {number: k for k, number in enumerate(shared)}, []
    for episode in episodes:
        renumbered.append(replace(episode, scenario=places.get(episode.scenario, len(draws))))
        if episode.scenario not in places:
            draws.append(Draw(episode.scenario, drawn(scenarios[episode.scenario], episode.seed)))
    return draws, renumbered

"""Gives each episode of a scenario with parameters a scenario of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.preparing import compiled_for, environment_for
from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.environment import Environment, Episode
from shred_sim.errors import InputError
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.variation import drawn, extremes, middles, resolved, varies
from shred_sim.scene.model import Scene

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


class WorldDraws:
    """For worlds that are reset one by one. Episodes name their scenario by its place in the given list.

    The environment's list starts with those scenarios. If any varies, each world's own draw follows, and then the
    extremes, which no world plays but which make room for the largest draw.
    """

    def __init__(
        self, scenarios: Sequence[Scenario], scenes: Sequence[Scene], handle: PolicyHandle, steps: int
    ) -> None:
        self._scenarios, self._scenes, self._handle, self._steps = scenarios, scenes, handle, steps
        self._varying = [number for number, scenario in enumerate(scenarios) if varies(scenario)]
        self._usual = self._compiled([Draw(k, resolved(s, middles(s.parameters))) for k, s in enumerate(scenarios)])

    def environment(self, episodes: Sequence[Episode]) -> Environment:
        compiled, own = list(self._usual), self._own_draws(dict(enumerate(episodes)))
        if self._varying:
            compiled += [own.get(world) or self._usual[episode.scenario] for world, episode in enumerate(episodes)]
            compiled += self._extremes() if len(episodes) > 1 else []
        return environment_for(compiled, self._handle, [self._renumbered(*entry) for entry in enumerate(episodes)])

    def reset(self, env: Environment, episodes: Mapping[int, Episode]) -> bool:
        """False if the only world's draw needs another environment."""
        own = self._own_draws(episodes)
        for world in (world for world, compiled in own.items() if not env.has_room_for(compiled)):
            if len(env.episodes) == 1:
                return False
            raise self._refusal(episodes[world].scenario, "need more agents between their ends than at them")
        if own:
            env.replace_scenarios({len(self._scenarios) + world: compiled for world, compiled in own.items()})
        env.reset({world: self._renumbered(world, episode) for world, episode in episodes.items()})
        return True

    def _renumbered(self, world: int, episode: Episode) -> Episode:
        return replace(episode, scenario=len(self._scenarios) + world) if episode.scenario in self._varying else episode

    def _own_draws(self, episodes: Mapping[int, Episode]) -> dict[int, CompiledScenario]:
        episodes = {world: episode for world, episode in episodes.items() if episode.scenario in self._varying}
        draws = [Draw(each.scenario, drawn(self._scenarios[each.scenario], each.seed)) for each in episodes.values()]
        compiled = self._compiled(draws)
        for draw, own in zip(draws, compiled, strict=True):
            if len(own.externals) != len(self._usual[draw.number].externals):
                raise self._refusal(draw.number, "change how many agents your code drives")
        return dict(zip(episodes, compiled, strict=True))

    def _extremes(self) -> list[CompiledScenario]:
        found = []
        for number in self._varying:
            for values in extremes(self._scenarios[number]):
                found += self._compiled([Draw(number, resolved(self._scenarios[number], values))])
                if found[-1].map is not self._usual[number].map:
                    raise self._refusal(number, "change the map, which only an environment of one world allows")
        return found

    def _compiled(self, draws: Sequence[Draw]) -> list[CompiledScenario]:
        scenes = [self._scenes[draw.number] for draw in draws]
        return compiled_for([draw.scenario for draw in draws], scenes, self._handle, self._steps)

    def _refusal(self, number: int, cause: str) -> InputError:
        return InputError(f"{self._scenarios[number].describe()}: its parameters {cause}; fix those parameters")

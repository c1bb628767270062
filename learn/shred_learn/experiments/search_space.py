"""What a search varies, as the unit cube. Each of its points, with a seed, is a scenario with nothing left to draw."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shred_learn.experiments import search_others as others
from shred_learn.experiments.search_others import Other
from shred_sim.errors import InputError, unknown
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Agent, Member, Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.ranges import Range
from shred_sim.scenario.variation import resolved
from shred_sim.scene.model import ROAD_USERS, AgentType

STYLES, STARTS = "styles", "starts"
_DIGITS = 4  # of a range's width, so that a saved failure is easy to read


@dataclass(frozen=True, eq=False)
class Space:
    """The axes are the parameters, then a style for each member and type, then a shift and a pace for each start."""

    scenario: Scenario
    styled: tuple[Member, ...] = ()
    styled_types: tuple[AgentType, ...] = ()
    moved: tuple[Other, ...] = ()

    @cached_property
    def parameters(self) -> dict[str, Range]:
        return {name: ends for name, ends in self.scenario.parameters.items() if ends.low < ends.high}

    @property
    def dimensions(self) -> int:
        return len(self.parameters) + len(self.styled) + len(self.styled_types) + 2 * len(self.moved)

    def idle(self, vary: Collection[str]) -> list[str]:
        """What was asked for and has nothing to act on."""
        if vary and others.log_time_varies(self.scenario):
            return [f"varying {' and '.join(vary)} leaves the log's agents as they are, since log_time_s varies"]
        lacks = {
            STYLES: "" if self.styled or self.styled_types else "the policy or idm drives nobody else who has a style",
            STARTS: "" if self.moved else "no other placed or logged agent moves; each seed draws the rest anew",
        }
        return [f"varying {word} has no effect: {lacks[word]}" for word in vary if lacks[word]]

    def values_at(self, point: np.ndarray) -> dict[str, float]:
        return {name: _value_at(float(point[k]), ends) for k, (name, ends) in enumerate(self.parameters.items())}

    def scenario_at(self, point: np.ndarray, seed: int) -> Scenario:
        fixed = {name: ends.low for name, ends in self.scenario.parameters.items()}
        scenario = resolved(self.scenario, fixed | self.values_at(point))
        shares = iter(point[len(self.parameters) :].tolist())
        members: dict[str, Member] = {member.name: member for member in scenario.members}
        for member in self.styled:
            members[member.name] = replace(members.get(member.name, member), style=others.style_at(next(shares)))
        for kind in self.styled_types:
            scenario = others.with_type_style(scenario, kind, others.style_at(next(shares)))
        for other in self.moved:
            agent, shift, pace = members.get(other.agent.name, other.agent), 2 * next(shares) - 1, 2 * next(shares) - 1
            assert isinstance(agent, Agent)
            members[agent.name] = others.moved(agent, other, scene_of(scenario).map, shift, pace)
        return replace(
            scenario,
            seed=seed,
            regions=tuple(members[region.name] for region in scenario.regions),  # type: ignore[misc]
            agents=tuple(member for member in members.values() if isinstance(member, Agent)),
            flows=tuple(members[flow.name] for flow in scenario.flows),  # type: ignore[misc]
        )


def space_of(scenario: Scenario, vary: Collection[str], start: Rollouts, ego: int) -> Space:
    """`start` has the scenario's first rollout, and `ego` is a row of it."""
    for word in (word for word in vary if word not in (STYLES, STARTS)):
        raise InputError(unknown("thing to vary", word, (STYLES, STARTS)))
    near, space = others.nearest_others(scenario, start, ego), Space(scenario)
    if STYLES in vary:
        styled = others.styled_members(scenario, near, start.group[ego])
        space = replace(space, styled=tuple(styled), styled_types=_spawned_types(scenario, start, ego))
    return replace(space, moved=tuple(near)) if STARTS in vary else space


def _spawned_types(scenario: Scenario, start: Rollouts, ego: int) -> tuple[AgentType, ...]:
    """Of the traffic over the whole map. A type's ranges are the ego's too, unless a planner drives that."""
    names = {member.name for member in scenario.members}
    spawned = [k for k, group in enumerate(start.group) if group not in names and start.track[k] < 0 and k != ego]
    kinds = set(start.type[spawned].tolist()) - ({start.type[ego]} if start.controller[ego] != "external" else set())
    return tuple(kind for kind in ROAD_USERS if kind in kinds)


def _value_at(share: float, ends: Range) -> float:
    width = ends.high - ends.low
    return min(max(round(ends.low + share * width, _DIGITS - math.ceil(math.log10(width))), ends.low), ends.high)

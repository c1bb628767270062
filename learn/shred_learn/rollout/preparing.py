"""From scenarios to an environment. Scenes and compiled maps are kept from call to call."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from shred_learn.rollout.policy_handle import PolicyHandle
from shred_sim.engine import runtime
from shred_sim.engine.compile.compiled_map import CompiledMap, compile_map
from shred_sim.engine.compile.compiled_scenario import CompiledScenario, Drivers
from shred_sim.engine.compile.logged import logged_agents
from shred_sim.engine.compile.population import compile_scenario
from shred_sim.engine.environment import Environment, Episode
from shred_sim.engine.map_batch import MapBatch
from shred_sim.errors import InputError, unknown
from shred_sim.garbage import collected_later
from shred_sim.scenario.model import Agent, Controller, Goals, Region, Scenario, Start
from shred_sim.scenario.overlay import edited_scene
from shred_sim.scene.formats.kept import kept_scene
from shred_sim.scene.model import DT_S, Scene

MAX_SLOTS = 625_000  # worlds × agents in one environment: about 3 GB
_MAPS_KEPT = 4


@lru_cache(maxsize=_MAPS_KEPT)
def _compiled_map(scene: Scene, logged_lights: bool) -> CompiledMap:
    return compile_map(scene, logged_lights)


@lru_cache(maxsize=_MAPS_KEPT)
def _map_batch(maps: tuple[CompiledMap, ...], device: str) -> MapBatch:
    return MapBatch(maps)


def kept_map(scene: Scene) -> CompiledMap:
    return _compiled_map(scene, False)


def scenes_of(scenarios: Sequence[Scenario]) -> list[Scene]:
    """One object for all that name the same scene and edit it alike."""
    scenes = {ref: kept_scene(ref) for ref in dict.fromkeys(scenario.map for scenario in scenarios)}
    return [edited_scene(scenes[scenario.map], scenario) for scenario in scenarios]


@collected_later()
def compiled_for(
    scenarios: Sequence[Scenario], scenes: Sequence[Scene], handle: PolicyHandle, steps: int
) -> list[CompiledScenario]:
    """Their parameters are fixed. `steps` is the most that an episode will last. Each scene gets its edits."""
    sees_log = (scenario.goals == Goals.LOG or handle.controller == Controller.LOG for scenario in scenarios)
    keys = list(zip(map(edited_scene, scenes, scenarios), sees_log, strict=True))
    maps = {key: _compiled_map(*key) for key in dict.fromkeys(keys)}
    drivers = Drivers(handle.controller, handle.ego)
    return [
        compile_scenario(scenario, key[0], maps[key], handle.settings, drivers, steps * DT_S)
        for scenario, key in zip(scenarios, keys, strict=True)
    ]


@collected_later()
def environment_for(
    compiled: Sequence[CompiledScenario], handle: PolicyHandle, episodes: Sequence[Episode]
) -> Environment:
    if len(episodes) * max(len(scenario.slots) for scenario in compiled) > MAX_SLOTS:
        raise InputError(f"rollouts × agents is over the limit of {MAX_SLOTS:,}")
    batch = _map_batch(tuple(dict.fromkeys(scenario.map for scenario in compiled)), str(runtime.start().device))
    return Environment(compiled, episodes, handle.settings, maps=batch)


def with_external(scenario: Scenario, scene: Scene, names: Sequence[str]) -> Scenario:
    """Hand the named agents, regions or tracks to a planner."""
    log = scene.log if scenario.starts_from(scene.log is not None) == Start.LOG else None
    members: dict[str, Region | Agent] = {member.name: member for member in scenario.regions + scenario.agents}
    known: dict[str, Region | Agent] = {str(a.track): a for a in logged_agents(scenario, log).values()} if log else {}
    known |= members
    for name in (name for name in names if name not in known):
        raise InputError(unknown("agent, region or track", name, known))
    members |= {known[name].name: replace(known[name], controller=Controller.EXTERNAL) for name in names}
    regions = tuple(member for member in members.values() if isinstance(member, Region))
    return replace(scenario, regions=regions, agents=tuple(m for m in members.values() if isinstance(m, Agent)))

"""Who takes part: compiles a scenario for a rollout."""

import math
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import shapely

from shred_sim.engine.compile import spawn_poses
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.compiled_scenario import CompiledScenario, Drivers, ScenarioBuilder
from shred_sim.engine.compile.flows import add_flows, add_inflow
from shred_sim.engine.compile.logged import add_tracks, is_parked, logged_agents, logged_ego, moving_counts
from shred_sim.engine.compile.members import NO_TRUCKS
from shred_sim.engine.compile.placing import placed_pose
from shred_sim.engine.scenario_tables import Placing
from shred_sim.engine.settings import SimSettings
from shred_sim.errors import InputError
from shred_sim.rollouts import Remark
from shred_sim.scenario.actions.references import line_note
from shred_sim.scenario.model import (
    DEFAULT_TRAFFIC,
    Agent,
    Controller,
    GoalKind,
    Goals,
    Member,
    Scenario,
    Start,
)
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import ROAD_USERS, AgentType, Scene

NO_TRAFFIC = (0, 0, 0)
_kept_region_poses = lru_cache(maxsize=32)(spawn_poses.region_poses)  # the draws of a scenario mostly share its regions


def compile_scenario(
    scenario: Scenario,
    scene: Scene,
    compiled_map: CompiledMap,
    settings: SimSettings,
    drivers: Drivers | None = None,
    seconds: float = math.inf,
) -> CompiledScenario:
    """`seconds` is the longest that it will be played, which may save slots."""
    builder = ScenarioBuilder(compiled_map, scenario, settings, drivers or Drivers())
    from_log = scenario.starts_from(scene.log is not None) == Start.LOG
    if from_log and scene.log is None:
        raise InputError(f"{scenario.map} has no log to start from; use start 'spawn'")
    if not from_log and (scenario.goals == Goals.LOG or builder.drivers.traffic == Controller.LOG):
        raise InputError("logged goals and the log baseline need a scene with a log, and start 'log'")
    log = scene.log if from_log else None
    tracks = logged_agents(scenario, log) if log else {}
    traffic = _traffic(scenario, from_log)
    if not any(member.controller == Controller.EXTERNAL for member in scenario.members):
        builder.ego_name = scenario.ego
        if builder.drivers.ego and not scenario.ego:
            of_the_log = logged_ego(log, tracks, partial(is_parked, compiled_map, log)) if log else None
            builder.ego_name = default_ego(scenario, of_the_log, from_log)
            if builder.ego_name is None:
                raise InputError("the scenario has no vehicle for the planner to drive; place one")
    if log:
        add_tracks(builder, log, tracks)
    else:
        remark_on_edits(builder, "the scenario does not start from a log")
    remark_on_scene(builder, scene)
    _remark_on_signal_time(builder)
    add_authored(builder)
    add_traffic(builder, traffic)
    add_flows(builder, seconds)
    if scenario.keep_populated:
        add_inflow(builder, np.add(traffic, moving_counts(compiled_map, log) if log else 0).tolist(), seconds)
    return replace(builder.finish(from_log), scene=scene)


def _placed_agents(scenario: Scenario) -> list[Agent]:
    return [agent for agent in scenario.agents if agent.track is None and not agent.removed]


def _spawns_anyone(scenario: Scenario) -> bool:
    return bool(_placed_agents(scenario) or scenario.flows) or any(region.count[1] for region in scenario.regions)


def _traffic(scenario: Scenario, from_log: bool) -> tuple[int, int, int]:
    alone = from_log or (_spawns_anyone(scenario) and not scenario.keep_populated)
    return scenario.traffic or (NO_TRAFFIC if alone else DEFAULT_TRAFFIC)


def _traffic_name(kind: AgentType) -> str:
    return f"{kind.label}s on the map"


def default_ego(scenario: Scenario, of_the_log: str | None, from_log: bool) -> str | None:
    """Of those left to the policy: the first placed road user, else the log's ego, else the first vehicle spawned."""
    placed = [a for a in _placed_agents(scenario) if a.controller == Controller.POLICY and a.type in ROAD_USERS]
    regions = [
        region
        for region in scenario.regions
        if (region.type, region.controller) == (AgentType.VEHICLE, Controller.POLICY)
        if region.count[0] > 0 and region.goal.kind != GoalKind.NONE
    ]
    options = [*(agent.name for agent in placed), of_the_log, *(region.name for region in regions)]
    return next(filter(None, options), _traffic_name(AgentType.VEHICLE) if _traffic(scenario, from_log)[0] else None)


def remark_on_edits(builder: ScenarioBuilder, why: str) -> None:
    builder.remarks += [Remark(a.name, "track", f"it has no effect: {why}") for a in builder.scenario.track_edits]


def remark_on_scene(builder: ScenarioBuilder, scene: Scene) -> None:
    scenario = builder.scenario
    lines = {edit.label: edit.line for edits in (scenario.map_edits, scenario.signals) for edit in edits}
    builder.remarks += [
        Remark(label, "edit", text + line_note(scenario, lines.get(label, 0))) for label, text in scene.edit_remarks
    ]


def _remark_on_signal_time(builder: ScenarioBuilder) -> None:
    follows_clock = any(len(set(control.cycle)) > 1 and not control.logged for control in builder.map.controls)
    if builder.scenario.signal_time_s is not None and not follows_clock:
        builder.remarks.append(
            Remark(
                None,
                "signal_time_s",
                "signal_time_s has no effect: no signal here runs a cycle, or the log's own are played",
            )
        )


def add_authored(builder: ScenarioBuilder) -> None:
    compiled_map = builder.map
    for agent in _placed_agents(builder.scenario):
        pose, remarks = placed_pose(compiled_map, agent)
        builder.remarks += remarks
        builder.add(agent, pose, Placing.EXACT, fixed=NO_TRUCKS)
    for region in sorted(builder.scenario.regions, key=lambda region: region.controller != Controller.STILL):
        area, level_m = (
            shapely.transform(region.area, compiled_map.frame.into),
            compiled_map.frame.height(region.elevation_m),
        )
        places = _kept_region_poses(compiled_map, area, region.type, level_m)
        if level_m is not None and len(places) and np.abs(places["z"] - level_m).min() > LEVEL_M:
            builder.remarks.append(Remark(region.name, "elevation_m", "no road at elevation_m; it takes the nearest"))
        builder.add(region, places, Placing.REGION, region.count)


def add_traffic(builder: ScenarioBuilder, counts: tuple[int, int, int]) -> None:
    for kind, count in zip(ROAD_USERS, counts, strict=True):
        if count:
            member = Member(name=_traffic_name(kind), type=kind)
            builder.add(member, spawn_poses.map_poses(builder.map, kind), Placing.MAP, (count, count))

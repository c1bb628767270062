"""Who takes part: turns a scenario into a stage, for a rollout or for training."""

from dataclasses import replace

import numpy as np
import shapely

from shred_sim.engine.layout import Placing, Spot
from shred_sim.engine.prepare import spots
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.logged import add_tracks, logged_agents, logged_ego
from shred_sim.engine.prepare.parts import NO_TRUCKS
from shred_sim.engine.prepare.placing import placed_spot
from shred_sim.engine.prepare.stage import Drivers, Stage, StageBuilder
from shred_sim.engine.settings import Practice, SimSettings
from shred_sim.errors import InputError
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import (
    DEFAULT_TRAFFIC,
    Agent,
    Controller,
    GoalKind,
    Goals,
    Member,
    Scenario,
    Start,
    without_planner,
)
from shred_sim.scenario.parameters import Range
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import ROAD_USERS, AgentType, Scene

_NO_TRAFFIC = (0, 0, 0)


def build_stage(
    scenario: Scenario, scene: Scene, chart: Chart, settings: SimSettings, drivers: Drivers | None = None
) -> Stage:
    builder = StageBuilder(chart, scenario, settings, drivers or Drivers())
    from_log = scenario.starts_from(scene.log is not None) == Start.LOG
    if from_log and scene.log is None:
        raise InputError(f"{scenario.map} has no log to start from; use start 'spawn'")
    if not from_log and (scenario.goals == Goals.LOG or builder.drivers.traffic == Controller.LOG):
        raise InputError("logged goals and the log baseline need a scene with a log, and start 'log'")
    log = scene.log if from_log else None
    tracks = logged_agents(scenario, log) if log else {}
    traffic = scenario.traffic or (_NO_TRAFFIC if from_log or _spawns_anyone(scenario) else DEFAULT_TRAFFIC)
    if builder.drivers.ego and not any(member.controller == Controller.EXTERNAL for member in scenario.members):
        builder.ego_name = _ego_name(scenario, logged_ego(chart, log, tracks) if log else None, traffic)
    if log:
        add_tracks(builder, log, tracks)
    else:
        _remark_on_edits(builder, "the scenario does not start from a log")
    _remark_on_signal_time(builder)
    _add_authored(builder)
    _add_traffic(builder, traffic)
    return builder.finish(from_log)


def practice_stage(
    scenario: Scenario,
    scene: Scene,
    chart: Chart,
    settings: SimSettings,
    practice: Practice,
    traffic: tuple[int, int, int],
) -> Stage:
    """A training world. It spawns, and a map with nothing authored on it gets obstacles as well as traffic."""
    if practice.logged_starts:
        return build_stage(replace(scenario, start=Start.LOG, goals=Goals.LOG), scene, chart, settings)
    builder = StageBuilder(chart, without_planner(scenario), settings, Drivers())
    _remark_on_edits(builder, "training reads no log")
    _add_authored(builder)
    if builder.cast:
        in_place_of_log = traffic if scenario.starts_from(scene.log is not None) == Start.LOG else _NO_TRAFFIC
        _add_traffic(builder, scenario.traffic or in_place_of_log)
        return builder.finish(from_log=False, training=True)
    blocking = spots.blocking_spots(chart)
    cone = {"length_m": Range(0.4, 0.9), "width_m": Range(0.4, 0.9)}
    for name, kind, places, most, ranges in (
        ("parked", AgentType.VEHICLE, spots.parking_spots(chart), practice.parked, NO_TRUCKS),
        ("stopped", AgentType.VEHICLE, blocking, practice.blockers, {}),
        ("cones", AgentType.OTHER, blocking, practice.cones, cone),
    ):
        builder.add(
            Member(name=name, type=kind, controller=Controller.STILL, ranges=ranges), places, Placing.MAP, (0, most)
        )
    vehicles, pedestrians, cyclists = scenario.traffic or traffic
    _add_traffic(builder, (vehicles, pedestrians, 0 if settings.scripted_pedestrians else cyclists))
    return builder.finish(from_log=False, training=True)


def _placed_agents(scenario: Scenario) -> list[Agent]:
    return [agent for agent in scenario.agents if agent.track is None and not agent.removed]


def _spawns_anyone(scenario: Scenario) -> bool:
    return bool(_placed_agents(scenario)) or any(region.count[1] for region in scenario.regions)


def _traffic_name(kind: AgentType) -> str:
    return f"{kind.label}s on the map"


def _ego_name(scenario: Scenario, of_the_log: str | None, traffic: tuple[int, int, int]) -> str:
    """Of those left to the policy: the first placed road user, else the log's ego, else the first vehicle spawned."""
    placed = [a for a in _placed_agents(scenario) if a.controller == Controller.POLICY and a.type in ROAD_USERS]
    regions = [
        region
        for region in scenario.regions
        if (region.type, region.controller) == (AgentType.VEHICLE, Controller.POLICY)
        if region.count[0] > 0 and region.goal.kind != GoalKind.NONE
    ]
    options = [*(agent.name for agent in placed), of_the_log, *(region.name for region in regions)]
    name = next(filter(None, options), _traffic_name(AgentType.VEHICLE) if traffic[0] else None)
    if name is None:
        raise InputError("the scenario has no vehicle for the planner to drive; place one")
    return name


def _remark_on_edits(builder: StageBuilder, why: str) -> None:
    builder.remarks += [Remark(a.name, "track", f"it has no effect: {why}") for a in builder.scenario.track_edits]


def _remark_on_signal_time(builder: StageBuilder) -> None:
    follows_clock = any(len(set(control.cycle)) > 1 and not control.logged for control in builder.chart.controls)
    if builder.scenario.signal_time_s is not None and not follows_clock:
        builder.remarks.append(
            Remark(
                None,
                "signal_time_s",
                "signal_time_s has no effect: no signal here runs a cycle, or the log's own are played",
            )
        )


def _add_authored(builder: StageBuilder) -> None:
    chart = builder.chart
    for agent in _placed_agents(builder.scenario):
        spot, remarks = placed_spot(chart, agent)
        builder.remarks += remarks
        builder.add(agent, spot, Placing.EXACT, fixed=NO_TRUCKS)
    for region in sorted(builder.scenario.regions, key=lambda region: region.controller != Controller.STILL):
        area, level_m = shapely.transform(region.area, chart.frame.into), chart.frame.height(region.elevation_m)
        places = spots.region_spots(chart, area, region.type, level_m)
        if level_m is not None and len(places) and np.abs(places[:, Spot.Z] - level_m).min() > LEVEL_M:
            builder.remarks.append(Remark(region.name, "elevation_m", "no road at elevation_m; it takes the nearest"))
        builder.add(region, places, Placing.REGION, region.count)


def _add_traffic(builder: StageBuilder, counts: tuple[int, int, int]) -> None:
    for kind, count in zip(ROAD_USERS, counts, strict=True):
        if count:
            member = Member(name=_traffic_name(kind), type=kind)
            builder.add(member, spots.map_spots(builder.chart, kind), Placing.MAP, (count, count))

"""Who takes part: turns a scenario into a stage, for a rollout or for training."""

from dataclasses import replace

import numpy as np
import shapely

from shred_sim.engine.layout import Placing, Spot
from shred_sim.engine.prepare import spots
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.logged import add_tracks
from shred_sim.engine.prepare.stage import Stage, StageBuilder
from shred_sim.engine.settings import Practice, SimSettings
from shred_sim.errors import InputError
from shred_sim.scenario.model import DEFAULT_TRAFFIC, Controller, Goals, Member, Scenario, Start, without_planner
from shred_sim.scenario.parameters import Range
from shred_sim.scene.model import ROAD_USERS, AgentType, Scene


def build_stage(
    scenario: Scenario, scene: Scene, chart: Chart, settings: SimSettings, controller: Controller = Controller.POLICY
) -> Stage:
    """`controller` takes the place of the policy, which is how baselines are run."""
    builder = StageBuilder(chart, scenario, settings, controller)
    from_log = scenario.starts_from(scene.log is not None) == Start.LOG
    if from_log:
        if scene.log is None:
            raise InputError(f"{scenario.map} has no log to start from; use start 'spawn'")
        add_tracks(builder, scene.log)
    elif scenario.goals == Goals.LOG or controller == Controller.LOG:
        raise InputError("logged goals and the log baseline need a scene with a log, and start 'log'")
    _add_authored(builder)
    _add_traffic(builder, scenario.traffic or ((0, 0, 0) if from_log or builder.cast else DEFAULT_TRAFFIC))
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
    builder = StageBuilder(chart, without_planner(scenario), settings, Controller.POLICY)
    _add_authored(builder)
    if builder.cast:
        _add_traffic(builder, scenario.traffic or (0, 0, 0))
        return builder.finish(False)
    blocking = spots.blocking_spots(chart)
    cone = {"length_m": Range(0.4, 0.9), "width_m": Range(0.4, 0.9)}
    for name, kind, places, most, ranges in (
        ("parked", AgentType.VEHICLE, spots.parking_spots(chart), practice.parked, {"truck_share": Range(0, 0)}),
        ("stopped", AgentType.VEHICLE, blocking, practice.blockers, {}),
        ("cones", AgentType.OTHER, blocking, practice.cones, cone),
    ):
        builder.add(
            Member(name=name, type=kind, controller=Controller.STILL, ranges=ranges), places, Placing.MAP, (0, most)
        )
    vehicles, pedestrians, cyclists = scenario.traffic or traffic
    _add_traffic(builder, (vehicles, pedestrians, 0 if settings.scripted_pedestrians else cyclists))
    return builder.finish(False)


def _add_authored(builder: StageBuilder) -> None:
    chart = builder.chart
    for agent in builder.scenario.agents:
        if agent.track is None and not agent.removed:
            spot = spots.free_spots(chart, chart.frame.into(np.array([agent.position], float)), agent.type)
            spot[0, Spot.SPEED] = agent.speed_mps or 0.0
            if agent.heading_deg is not None:
                spot[0, Spot.HEADING] = chart.frame.side * np.radians(agent.heading_deg)
            builder.add(agent, spot, Placing.EXACT, base={"truck_share": Range(0, 0)})
    for region in sorted(builder.scenario.regions, key=lambda region: region.controller != Controller.STILL):
        places = spots.region_spots(chart, shapely.transform(region.area, chart.frame.into), region.type)
        builder.add(region, places, Placing.REGION, region.count)


def _add_traffic(builder: StageBuilder, counts: tuple[int, int, int]) -> None:
    for kind, count in zip(ROAD_USERS, counts, strict=True):
        if count:
            member = Member(name=f"{kind.label}s on the map", type=kind)
            builder.add(member, spots.map_spots(builder.chart, kind), Placing.MAP, (count, count))

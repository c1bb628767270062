"""Who takes part in a training world."""

from dataclasses import replace

import numpy as np
import shapely

from shred_sim.engine.compile import graph, spawn_poses
from shred_sim.engine.compile.bays import REACH_M
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.compiled_scenario import CompiledScenario, Drivers, ScenarioBuilder
from shred_sim.engine.compile.cost_to_go import cost_to_go
from shred_sim.engine.compile.flows import add_flows
from shred_sim.engine.compile.members import NO_TRUCKS
from shred_sim.engine.compile.population import (
    NO_TRAFFIC,
    add_authored,
    add_traffic,
    compile_scenario,
    remark_on_edits,
    remark_on_scene,
)
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.engine.scenario_tables import Driver, Placing
from shred_sim.engine.settings import SimSettings, TrainingRandomization
from shred_sim.scenario.model import Controller, Goal, Goals, Member, Scenario, Start, without_planner
from shred_sim.scenario.parameters import Range
from shred_sim.scene.geometry import heading_of
from shred_sim.scene.model import DT_S, AgentType, Scene

_LEAVING, _STREAM = "leaving a parking place", "walking in a stream"
_CONE = {"length_m": Range(0.4, 0.9), "width_m": Range(0.4, 0.9)}
_LOOKING_FOR_A_BAY = NO_TRUCKS | {"parking_chance": Range(1, 1), "goal_distance_m": Range(3, 6)}
_BAYS_PER_CAR, _KERB_POSES_PER_CAR = 1.3, 4
_TO_BAYS_M, _TO_GOAL_M = (20.0, 60.0), (50.0, 400.0)  # how far from them those start who are going there
_FOR_ONE_GOAL, _LEAVING_SHARE = 2, 0.45
_STREAM_PER_M2, _STREAM_WALK_M, _SLIM = (
    (0.4, 0.9),
    (40.0, 42.0),
    {"length_m": Range(0.3, 0.7), "width_m": Range(0.4, 0.7)},
)
_STREAM_WIDTH_M = 2.6


def compile_for_training(
    scenario: Scenario,
    scene: Scene,
    compiled_map: CompiledMap,
    settings: SimSettings,
    practice: TrainingRandomization,
    traffic: tuple[int, int, int],
) -> CompiledScenario:
    """A training world. It spawns, and a map with nothing authored on it gets obstacles as well as traffic."""
    if practice.logged_starts:
        logged = replace(scenario, start=Start.LOG, goals=Goals.LOG)
        return compile_scenario(logged, scene, compiled_map, settings, seconds=practice.episode_steps * DT_S)
    builder = ScenarioBuilder(compiled_map, without_planner(scenario), settings, Drivers())
    remark_on_edits(builder, "training reads no log")
    remark_on_scene(builder, scene)
    add_authored(builder)
    if builder.specs or any(flow.per_hour for flow in scenario.flows):
        populated = scenario.keep_populated or scenario.starts_from(scene.log is not None) == Start.LOG
        add_traffic(builder, scenario.traffic or (traffic if populated else NO_TRAFFIC))
        add_flows(builder, practice.episode_steps * practice.episode_spread * DT_S)
        return builder.finish(from_log=False, training=True)
    _add_obstacles(builder, practice)
    rng = np.random.default_rng(len(compiled_map.nodes))
    vehicles, pedestrians, cyclists = scenario.traffic or traffic
    special = _add_parking(builder, practice, vehicles, rng) if settings.manoeuvres else 0
    special += _add_bound(builder, min(round(practice.bound_share * vehicles), vehicles - special), rng)
    if graph.flagged(compiled_map.nodes, NodeFlag.FREEWAY | NodeFlag.WALK).mean() > 0.9:
        pedestrians, cyclists = (pedestrians, cyclists) if scenario.traffic else (0, 0)
    if rng.random() < practice.stream_share and not settings.scripted_pedestrians:
        pedestrians -= _add_stream(builder, pedestrians, rng)
    add_traffic(builder, (vehicles - special, pedestrians, 0 if settings.scripted_pedestrians else cyclists))
    scripted = Member(name="scripted", controller=Controller.IDM, ranges={"caution": Range(0, 1)})
    builder.add(scripted, spawn_poses.map_poses(compiled_map, AgentType.VEHICLE), Placing.MAP, (0, practice.scripted))
    compiled = builder.finish(from_log=False, training=True)
    compiled.slots["widened"] = (compiled.slots["driver"] == Driver.POLICY) & (not scenario.ranges)
    compiled.slots["brief"] = [spec.group in (_LEAVING, _STREAM) for spec in compiled.specs]
    return compiled


def _still(name: str, **keys: object) -> Member:
    return Member(name=name, controller=Controller.STILL, **keys)  # type: ignore[arg-type]


def _add_obstacles(builder: ScenarioBuilder, practice: TrainingRandomization) -> None:
    blocking = spawn_poses.blocking_poses(builder.map)
    for member, places, most in (
        (_still("parked", ranges=NO_TRUCKS), spawn_poses.parking_poses(builder.map), practice.parked),
        (_still("stopped"), blocking, practice.blockers),
        (_still("cones", type=AgentType.OTHER, ranges=_CONE), blocking, practice.cones),
    ):
        builder.add(member, places, Placing.MAP, (0, most))


def _add_parking(
    builder: ScenarioBuilder, practice: TrainingRandomization, vehicles: int, rng: np.random.Generator
) -> int:
    """A group of bays, or else a stretch of kerb, with cars that stand, leave and arrive. Returns how many drive."""
    bays = spawn_poses.bay_poses(builder.map)
    places = bays if len(bays) else spawn_poses.parking_poses(builder.map)
    if not len(places) or not practice.in_bays:
        return 0
    standing = min(practice.in_bays, int(len(bays) / _BAYS_PER_CAR)) if len(bays) else practice.in_bays // 3
    count = round(standing * (_BAYS_PER_CAR if len(bays) else _KERB_POSES_PER_CAR))
    places = places[np.argsort(np.linalg.norm(places["xy"] - rng.choice(places["xy"]), axis=1))[: max(count, 1)]]
    builder.add(_still("in bays", ranges=NO_TRUCKS), places, Placing.REGION, (standing // 3, standing))
    driving = round(practice.parking_share * vehicles * standing / practice.in_bays)
    leaving = round(_LEAVING_SHARE * driving)
    builder.add(Member(name=_LEAVING, ranges=NO_TRUCKS), places, Placing.REGION, (leaving, leaving))
    nodes, near = builder.map.nodes, np.zeros(len(builder.map.nodes), bool)
    near[np.concatenate(builder.map.node_tree.query_ball_point(places["xy"], REACH_M)).astype(int)] = True
    starts = _starts(builder.map, graph.metres_to(nodes, near & graph.flagged(nodes, NodeFlag.BAY)), _TO_BAYS_M)
    if not len(starts):
        return leaving
    builder.add(Member(name="parking", ranges=_LOOKING_FOR_A_BAY), starts, Placing.REGION, (driving - leaving,) * 2)
    return driving


def _add_bound(builder: ScenarioBuilder, vehicles: int, rng: np.random.Generator) -> int:
    """Vehicles with an authored goal, which takes some of them across lanes. Returns how many there are."""
    added, poses = 0, spawn_poses.map_poses(builder.map, AgentType.VEHICLE)
    for k, goal in enumerate(rng.choice(poses["xy"], vehicles // _FOR_ONE_GOAL) if len(poses) else ()):
        starts = _starts(builder.map, cost_to_go(builder.map, goal, AgentType.VEHICLE)[0] / 100, _TO_GOAL_M)
        if len(starts):
            x, y = builder.map.frame.out_of(goal).tolist()
            member = Member(name=f"bound for goal {k}", goal=Goal.at(x, y, stop=k % 4 == 3))
            builder.add(member, starts, Placing.MAP, (_FOR_ONE_GOAL, _FOR_ONE_GOAL))
            added += _FOR_ONE_GOAL
    return added


def _add_stream(builder: ScenarioBuilder, pedestrians: int, rng: np.random.Generator) -> int:
    """Pedestrians who set off close together for one goal. Returns how many."""
    nodes = builder.map.nodes
    footway = builder.map.walking & ~graph.flagged(nodes, NodeFlag.CROSSWALK)
    if not (pedestrians and footway.any()):
        return 0
    goal = rng.choice(nodes["xy"][footway])
    metres = cost_to_go(builder.map, goal, AgentType.PEDESTRIAN)[0] / 100
    starts = nodes[footway & (metres > _STREAM_WALK_M[0]) & (metres < _STREAM_WALK_M[1])]
    if not len(starts):
        return 0
    start, half_m = starts[0], 0.5 * pedestrians / rng.uniform(*_STREAM_PER_M2) / _STREAM_WIDTH_M
    area = shapely.LineString([start["xy"] + way * half_m * start["forward"] for way in (-1, 1)])
    poses = spawn_poses.region_poses(
        builder.map, area.buffer(_STREAM_WIDTH_M / 2, cap_style="flat"), AgentType.PEDESTRIAN
    )
    poses["heading"] = heading_of(start["forward"])
    member = Member(
        name=_STREAM, type=AgentType.PEDESTRIAN, goal=Goal.at(*builder.map.frame.out_of(goal).tolist()), ranges=_SLIM
    )
    builder.add(member, poses, Placing.REGION, (pedestrians, pedestrians))
    return pedestrians


def _starts(compiled_map: CompiledMap, metres: np.ndarray, between_m: tuple[float, float]) -> np.ndarray:
    plain = spawn_poses.usable(compiled_map, AgentType.VEHICLE) & ~graph.flagged(compiled_map.nodes, NodeFlag.JUNCTION)
    chosen = np.flatnonzero(plain & (metres > between_m[0]) & (metres < between_m[1]))
    return spawn_poses.at_nodes(compiled_map, chosen, AgentType.VEHICLE)

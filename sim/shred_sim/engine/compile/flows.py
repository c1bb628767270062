"""Where flows enter and how many slots they get: the authored ones, and those that keep a map populated."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve

from shred_sim.engine.compile import graph, spawn_poses
from shred_sim.engine.compile.compiled_map import STOP_SIGNS, CompiledMap
from shred_sim.engine.compile.compiled_scenario import MOST_ENTERING_PER_S, ScenarioBuilder
from shred_sim.engine.compile.graph import flagged, xyz
from shred_sim.engine.compile.placing import placed_pose
from shred_sim.engine.map_tables import RIGHT, NodeFlag
from shred_sim.errors import InputError
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Agent, Controller, Flow, Member
from shred_sim.scene.edges import level_cost
from shred_sim.scene.geometry import direction, dot, heading_of
from shred_sim.scene.model import DT_S, ROAD_USERS, AgentType

LONGEST_STAY_S = 300.0  # a flow has slots for all who arrive in this time
MAX_FLOW_SLOTS = 8192  # in a world
_SPARE_SIGMAS = 5.0
_OFF_LANE_M = 6.0  # from further than this, `from` is probably a mistake

MAX_INFLOW_PER_HOUR = 1200.0  # at one entry
_OPEN_BEHIND_M = 8.0  # a lane with a road edge any nearer behind its start comes from no other place
_INSIDE_NODES = 3  # from a lane's start to its entry, so that a whole vehicle is on the map
_CAR_FIT_M = 4.0
# How long traffic takes, fitted to the bundled policy on the built-in maps. Too high a rate would end in a jam.
_AT_A_SIGNAL_S, _AT_A_STOP_SIGN_S, _AT_A_CONFLICT_NODE_S = 14.0, 7.0, 0.7
_SHARE_OF_LIMIT, _FASTEST_MPS = 0.85, {AgentType.VEHICLE: 30.0, AgentType.CYCLIST: 4.5}
_GOES_ON = 0.9995  # at each node; it keeps the time on a closed loop finite


def add_flows(builder: ScenarioBuilder, seconds: float) -> None:
    for flow in builder.scenario.flows:
        if flow.per_hour:
            _add(builder, flow, [flow.name], _entry_pose(builder, flow), flow.per_hour, seconds)


def add_inflow(builder: ScenarioBuilder, counts: Sequence[int], seconds: float) -> None:
    """At the rate that keeps so many on the map (Little's law). It does not follow who is there, so no edit changes it.

    Pedestrians need none, since footways have no exits.
    """
    for kind, count in zip(ROAD_USERS, counts, strict=True):
        if kind == AgentType.PEDESTRIAN or not count:
            continue
        entries = map_entries(builder.map, kind)
        if not len(entries):
            text = f"keep_populated brings no {kind.label}s: no lane for them leads into the map and out again"
            builder.remarks.append(Remark(None, "keep_populated", text))
            continue
        per_hour = min(3600 * count / _seconds_to_leave(builder.map, kind)[entries].sum(), MAX_INFLOW_PER_HOUR)
        names = [f"{kind.label}s from entry {k}" for k in range(1, len(entries) + 1)]
        member = Member(name=f"{kind.label}s flowing in", type=kind)
        _add(builder, member, names, spawn_poses.at_nodes(builder.map, entries, kind), per_hour, seconds)


def _add(
    builder: ScenarioBuilder, member: Member, names: list[str], poses: np.ndarray, per_hour: float, seconds: float
) -> None:
    if member.controller == Controller.POLICY and builder.drivers.traffic in (Controller.LOG, Controller.STILL):
        owner, key = (member.name, "per_hour") if isinstance(member, Flow) else (None, "keep_populated")
        builder.remarks.append(
            Remark(owner, key, f"{key} brings no {member.type.label}s: this baseline would not move them")
        )
        return
    stay_s = min(seconds, LONGEST_STAY_S) + DT_S
    arrivals = len(names) * per_hour / 3600 * stay_s
    most_entering = len(names) * (MOST_ENTERING_PER_S * stay_s + 1)
    slots = math.ceil(min(arrivals + _SPARE_SIGMAS * (math.sqrt(arrivals) + 1), most_entering))
    if builder.flow_slots + slots > MAX_FLOW_SLOTS:
        raise InputError(f"the flows could have over {MAX_FLOW_SLOTS:,} agents on the map at once, which is the limit")
    builder.add_flow(member, names, poses, per_hour, slots)


def _entry_pose(builder: ScenarioBuilder, flow: Flow) -> np.ndarray:
    """A pedestrian's is the point itself, facing their goal. Others' is abreast of it on the nearest lane."""
    compiled_map = builder.map
    stand_in = Agent(name=flow.name, type=flow.type, position=flow.origin, elevation_m=flow.elevation_m)
    given, remarks = placed_pose(compiled_map, stand_in)
    builder.remarks += remarks
    numbers = spawn_poses.nodes_for(compiled_map, flow.type)
    nodes = compiled_map.nodes[numbers]
    apart_m = np.linalg.norm(nodes["xy"] - given["xy"], axis=1)
    nearest = int((apart_m + level_cost(nodes["z"] - given["z"])).argmin())
    if flow.type == AgentType.PEDESTRIAN:
        given["speed"] = math.inf
        if flow.goal.points:
            given["heading"] = heading_of(compiled_map.frame.into(np.array(flow.goal.points[0])) - given["xy"])
        if apart_m[nearest] > spawn_poses.OFF_MAP_M:
            text = f"enters off the map, {apart_m[nearest]:,.0f} m from its footways"
            builder.remarks.append(Remark(flow.name, "from", text))
        return given
    pose = spawn_poses.at_nodes(compiled_map, numbers[nearest : nearest + 1], flow.type)
    forward = direction(pose["heading"])
    pose["xy"] += np.clip(dot(given["xy"] - pose["xy"], forward), -1.0, 1.0)[:, None] * forward
    if compiled_map.road.closures and flagged(nodes[nearest], NodeFlag.TRAPPED):
        builder.remarks.append(Remark(flow.name, "from", "every way on from 'from' is closed or ends inside the map"))
    if apart_m[nearest] > _OFF_LANE_M:
        text = f"'from' is {apart_m[nearest]:,.0f} m from the nearest lane, on which its agents enter"
        builder.remarks.append(Remark(flow.name, "from", text))
    return pose


def map_entries(compiled_map: CompiledMap, kind: AgentType) -> np.ndarray:
    """Nodes a little way into the lanes that come from outside the map and lead out of it again."""
    nodes = compiled_map.nodes
    start, end, metres = graph.steps(nodes)
    is_first = ~np.isin(np.arange(len(nodes)), end) & ~compiled_map.walking
    from_first_m = graph.cost_to_reach(len(nodes), end, start, metres, np.flatnonzero(is_first))
    firsts = np.flatnonzero(is_first)
    beside = nodes["beside"][firsts]
    # A lane that opens beside one that has been running for a while is a turning lane.
    firsts = firsts[~((beside >= 0) & (from_first_m[beside] > 2 * _OPEN_BEHIND_M)).any(axis=1)]
    behind_m = compiled_map.edges.free_run(xyz(nodes[firsts]), -nodes["forward"][firsts], _OPEN_BEHIND_M)
    entries = firsts[behind_m >= _OPEN_BEHIND_M]
    for _ in range(_INSIDE_NODES):
        entries = np.where(nodes["successors"][entries, 0] >= 0, nodes["successors"][entries, 0], entries)
    to_exit_m, own = graph.metres_to(nodes, flagged(nodes, NodeFlag.EXIT))[entries], nodes[entries]
    suits = spawn_poses.usable(compiled_map, kind)[entries] & ~flagged(own, NodeFlag.JUNCTION)
    suits &= (to_exit_m > spawn_poses.EXIT_CLEARANCE_M) & np.isfinite(to_exit_m)
    if compiled_map.road.closures:  # nobody drives into a road that is closed
        suits &= ~flagged(own, NodeFlag.TRAPPED)
    if kind == AgentType.CYCLIST:
        suits &= ~flagged(own, NodeFlag.FREEWAY) & ((own["beside"][:, RIGHT] < 0) | flagged(own, NodeFlag.BIKE))
    else:
        suits &= own["fit_m"] > _CAR_FIT_M
    return np.unique(entries[suits])


def _seconds_to_leave(compiled_map: CompiledMap, kind: AgentType) -> np.ndarray:
    """From each node, expected of a walk that takes every open branch alike."""
    nodes, count = compiled_map.nodes, len(compiled_map.nodes)
    start, end, metres = graph.steps(nodes)
    is_open = spawn_poses.usable(compiled_map, kind)[end]
    start, end, metres = start[is_open], end[is_open], metres[is_open]
    chance = 1 / np.bincount(start, minlength=count)[start]
    speed_mps = _SHARE_OF_LIMIT * np.minimum(nodes["limit_mps"], nodes["bend_mps"])
    speed_mps = np.clip(speed_mps, 1.0, _FASTEST_MPS[kind])
    waiting_s = np.select([nodes["control"] == STOP_SIGNS, nodes["control"] >= 0], [_AT_A_STOP_SIGN_S, _AT_A_SIGNAL_S])
    merging = np.bincount(end, minlength=count) > 1
    waiting_s = waiting_s + _AT_A_CONFLICT_NODE_S * (flagged(nodes, NodeFlag.JUNCTION | NodeFlag.CROSSWALK) | merging)
    here_s = np.bincount(start, chance * metres, count) / speed_mps + waiting_s
    onward = csr_array((_GOES_ON * chance, (start, end)), shape=(count, count))
    return np.asarray(spsolve((eye_array(count) - onward).tocsc(), here_s))

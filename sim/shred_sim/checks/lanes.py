"""Lanes that end inside the map or cannot be driven, as the simulator has them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shred_sim import progress
from shred_sim.checks.findings import Finding, FindingKind, one_per_place
from shred_sim.engine.agent_types import TRAITS
from shred_sim.engine.compile import graph
from shred_sim.engine.compile.compiled_map import in_own_frame
from shred_sim.engine.compile.graph import flagged, xyz
from shred_sim.engine.compile.lanes import lane_nodes
from shred_sim.engine.map_tables import BEND_ACCEL_MPS2, NodeFlag
from shred_sim.scene.edges import RoadEdges
from shred_sim.scene.geometry import dot, unit
from shred_sim.scene.model import AgentType, Lane, Scene

_ONE_PLACE_M, _ONE_ROAD_M = 15.0, 8.0
_MORE_FIT_M = 1.0
_FRINGE_M = 6.0
_TIGHT_RADIUS_M, _ABREAST_COS = 3.0, 0.3
_CHANGING_NODES = 15  # a lane that can be left this near its end is dropped, and no dead end


def lane_findings(scene: Scene) -> Iterator[Finding]:
    progress.report(progress.Stage.CHECKING, progress.is_large(scene.map))
    frame, road = in_own_frame(scene.map)
    edges = RoadEdges(road.road_edges)
    nodes, owner = lane_nodes(
        replace(road, closures=()), edges, edges, np.zeros(0, object), cropped=scene.log is not None
    )
    bike = flagged(nodes, NodeFlag.BIKE)
    closed = nodes["room_m"] < np.where(bike, *(TRAITS[k].least_room_m for k in (AgentType.CYCLIST, AgentType.VEHICLE)))

    def finding(node: int, kind: FindingKind, text: str) -> Finding:
        name = road.lanes[owner[node]].id
        return Finding.at(
            frame.out_of(nodes["xy"][node]), kind, name, f"{'cycle ' * int(bike[node])}lane {name} {text}"
        )

    blocked = np.flatnonzero(closed & ~_past_the_edges(nodes, edges, closed))
    points, only_way_from = xyz(nodes[blocked]), {a.successors[0]: a for a in road.lanes if len(a.successors) == 1}
    for k in one_per_place(points, _ONE_PLACE_M):
        node = int(blocked[k])
        user, lane = "bicycle" if bike[node] else "car", int(owner[node])
        if edges.distance(points[k : k + 1])[0] > 0:
            yield finding(node, FindingKind.UNDRIVABLE_LANE, "runs off the road")
        elif nodes["bend_mps"][node] ** 2 > BEND_ACCEL_MPS2 * _TIGHT_RADIUS_M:
            yield finding(node, FindingKind.UNDRIVABLE_LANE, f"is too narrow for a {user}")
        elif lane in only_way_from and _turns_round(only_way_from[lane], road.lanes[lane]):
            yield finding(node, FindingKind.DEAD_END, f"turns round at the road's end, too tightly for a {user}")
        else:
            yield finding(node, FindingKind.UNDRIVABLE_LANE, f"bends too sharply for a {user}")
    ends = np.flatnonzero((nodes["successors"][:, 0] < 0) & ~flagged(nodes, NodeFlag.EXIT) & ~closed)
    for node, dropped in zip(ends.tolist(), _can_be_left(nodes)[ends], strict=True):
        if dropped:
            yield finding(node, FindingKind.LANE_DROP, "ends beside another, which its traffic changes into")
        else:
            yield finding(node, FindingKind.DEAD_END, "ends with no way on; whoever cannot avoid it stops there")
    cut = np.flatnonzero(flagged(nodes, NodeFlag.EXIT) & flagged(nodes, NodeFlag.TRAPPED))
    for node in cut[one_per_place(xyz(nodes[cut]), _ONE_ROAD_M)].tolist():
        yield finding(node, FindingKind.EXIT_IN_TOWN, "is cut off with roads all round; whoever cannot avoid it leaves")


def _turns_round(approach: Lane, turn: Lane) -> bool:
    """Whether it ends beside its start, as seen from its approach."""
    if len(approach.points) < 2:
        return False
    forward, chord = approach.points[-1] - approach.points[-2], turn.points[-1] - turn.points[0]
    return bool(dot(unit(forward[:2]), unit(chord[:2])) < _ABREAST_COS)


def _past_the_edges(nodes: np.ndarray, edges: RoadEdges, among: np.ndarray) -> np.ndarray:
    """Which are among a lane's first or last few, where the map's edges have stopped short of it."""
    start, end, metres = graph.steps(nodes)
    firsts = np.flatnonzero(np.bincount(end, minlength=len(nodes)) == 0)
    from_first_m = graph.cost_to_reach(len(nodes), end, start, metres, firsts, _FRINGE_M)
    fringe = among & np.isfinite(
        np.minimum(from_first_m, graph.metres_to(nodes, flagged(nodes, NodeFlag.EXIT), _FRINGE_M))
    )
    fringe[fringe] = edges.probe(xyz(nodes[fringe]))[1]
    return np.asarray(fringe)


def _can_be_left(nodes: np.ndarray) -> np.ndarray:
    """Whether, not far back from each node, there is a lane alongside that leads somewhere."""
    beside, fit_m = nodes["beside"], nodes["fit_m"]
    leads_on = ~flagged(nodes, NodeFlag.TRAPPED)[beside] & (fit_m[beside] > fit_m[:, None] + _MORE_FIT_M)
    nodes_back = np.where(((beside >= 0) & leads_on).any(axis=1), 0.0, np.inf)
    start, end, _ = graph.steps(nodes)
    graph.spread_least(nodes_back, end, start, np.ones(len(start)), _CHANGING_NODES)
    return np.asarray(np.isfinite(nodes_back))

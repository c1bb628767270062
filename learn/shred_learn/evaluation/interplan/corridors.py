"""Stretches of road on which a case can be set: no junction, signal or sharp bend, and the same lanes throughout."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from shred_sim.engine.layout import Node, NodeFlag
from shred_sim.engine.prepare.chart import Chart
from shred_sim.engine.prepare.graph import FORWARD, XY, flagged
from shred_sim.scene.geometry import arc_lengths, cross, dot, heading_of, leftward, points_at, unit

SHORTEST_M = 120.0


@dataclass(frozen=True, eq=False)
class Corridor:
    """One lane, in the source's frame. Offsets are positive away from the kerb, whichever side traffic drives on."""

    line: np.ndarray  # (n, 2)
    side: float  # +1 if away from the kerb is to the left
    limit_mps: float
    lanes: tuple[float, ...]  # offsets of the lanes that run this way, 0 among them, in order
    oncoming: float | None  # offset of the first lane that runs the other way, if it adjoins these
    kerb_m: float  # distance to the road edge on the kerb side
    far_m: float  # and on the other

    @cached_property
    def length_m(self) -> float:
        return float(arc_lengths(self.line)[-1])

    def pose(self, along_m: float, offset_m: float = 0.0) -> tuple[tuple[float, float], float]:
        """A position, and the lane's heading there in degrees."""
        behind, point, ahead = points_at(self.line, along_m + np.array([-1.0, 0.0, 1.0]))
        forward = unit(ahead - behind)
        x, y = (point + self.side * offset_m * leftward(forward)).round(2).tolist()
        return (x, y), round(float(np.degrees(heading_of(forward))), 1)

    def locate(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Distance along, and offset."""
        along = shapely.line_locate_point(shapely.LineString(self.line), shapely.points(xy))
        forward = unit(points_at(self.line, along + 1.0) - points_at(self.line, along - 1.0))
        return along, self.side * cross(forward, xy - points_at(self.line, along))


def find_corridors(chart: Chart) -> list[Corridor]:
    nodes = chart.nodes
    plain = ~flagged(nodes, NodeFlag.WALK | NodeFlag.BIKE | NodeFlag.JUNCTION) & (nodes[:, Node.CONTROL] < 0)
    plain &= (nodes[:, Node.ROOM] >= 5.4) & (nodes[:, Node.BEND] >= nodes[:, Node.LIMIT]) & (nodes[:, Node.NEXT_1] < 0)
    following = nodes[:, Node.NEXT].astype(int)
    onward = np.where(plain & (following >= 0) & plain[following], following, -1)
    corridors = []
    for first in np.flatnonzero(plain & ~np.isin(np.arange(len(nodes)), onward)):
        chain = [int(first)]
        while onward[chain[-1]] >= 0 and len(chain) < 1000:
            chain.append(int(onward[chain[-1]]))
        if arc_lengths(nodes[chain][:, XY])[-1] >= SHORTEST_M:
            corridors.append(_corridor(chart, np.array(chain)))
    return corridors


def _corridor(chart: Chart, chain: np.ndarray) -> Corridor:
    nodes, own = chart.nodes, chart.nodes[chain]
    lanes, innermost = [0.0], chain
    for column in (Node.RIGHT, Node.LEFT):
        current, base = chain, chain
        for _ in range(6):
            beside = nodes[current, column].astype(int)
            usable = (beside >= 0) & ~flagged(nodes[beside], NodeFlag.BIKE)
            if usable.sum() < 0.85 * len(chain):
                break
            current, base = beside[usable], base[usable]
            lanes.append(float(np.median(cross(nodes[base][:, FORWARD], nodes[current][:, XY] - nodes[base][:, XY]))))
        innermost = current
    oncoming = None
    if flagged(nodes[innermost], NodeFlag.ONCOMING).mean() > 0.85:
        inner = nodes[innermost]
        other = nodes[chart.node_tree.query(inner[:, XY] + 3.4 * leftward(inner[:, FORWARD]))[1]]
        opposed = dot(other[:, FORWARD], inner[:, FORWARD]) < -0.9
        oncoming = max(lanes) + float(np.median(cross(inner[:, FORWARD], other[:, XY] - inner[:, XY])[opposed]))
    clear = np.median(own[:, [Node.CLEAR_RIGHT, Node.CLEAR_LEFT]], axis=0).tolist()
    return Corridor(
        chart.frame.out_of(own[:, XY]),
        chart.frame.side,
        float(np.median(own[:, Node.LIMIT])),
        tuple(sorted(lanes)),
        oncoming,
        *clear,
    )

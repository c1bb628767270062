"""Stretches of road on which a case can be set: no junction, signal or sharp bend, and the same lanes throughout."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.graph import flagged
from shred_sim.engine.map_tables import LEFT, RIGHT, NodeFlag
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


def find_corridors(compiled_map: CompiledMap) -> list[Corridor]:
    nodes = compiled_map.nodes
    plain = ~flagged(nodes, NodeFlag.WALK | NodeFlag.BIKE | NodeFlag.JUNCTION) & (nodes["control"] < 0)
    plain &= (nodes["room_m"] >= 5.4) & (nodes["bend_mps"] >= nodes["limit_mps"]) & (nodes["successors"][:, 1] < 0)
    following = nodes["successors"][:, 0]
    onward = np.where(plain & (following >= 0) & plain[following], following, -1)
    corridors = []
    for first in np.flatnonzero(plain & ~np.isin(np.arange(len(nodes)), onward)):
        chain = [int(first)]
        while onward[chain[-1]] >= 0 and len(chain) < 1000:
            chain.append(int(onward[chain[-1]]))
        if arc_lengths(nodes[chain]["xy"])[-1] >= SHORTEST_M:
            corridors.append(_corridor(compiled_map, np.array(chain)))
    return corridors


def _corridor(compiled_map: CompiledMap, chain: np.ndarray) -> Corridor:
    nodes, own = compiled_map.nodes, compiled_map.nodes[chain]
    lanes, innermost = [0.0], chain
    for side in (RIGHT, LEFT):
        current, base = chain, chain
        for _ in range(6):
            beside = nodes["beside"][current, side]
            usable = (beside >= 0) & ~flagged(nodes[beside], NodeFlag.BIKE)
            if usable.sum() < 0.85 * len(chain):
                break
            current, base = beside[usable], base[usable]
            lanes.append(float(np.median(cross(nodes[base]["forward"], nodes[current]["xy"] - nodes[base]["xy"]))))
        innermost = current
    oncoming = None
    if flagged(nodes[innermost], NodeFlag.ONCOMING).mean() > 0.85:
        inner = nodes[innermost]
        other = nodes[compiled_map.node_tree.query(inner["xy"] + 3.4 * leftward(inner["forward"]))[1]]
        opposed = dot(other["forward"], inner["forward"]) < -0.9
        oncoming = max(lanes) + float(np.median(cross(inner["forward"], other["xy"] - inner["xy"])[opposed]))
    clear = np.median(own["clear_m"][:, [RIGHT, LEFT]], axis=0).tolist()
    return Corridor(
        compiled_map.frame.out_of(own["xy"]),
        compiled_map.frame.side,
        float(np.median(own["limit_mps"])),
        tuple(sorted(lanes)),
        oncoming,
        *clear,
    )

"""Heights for bridges and tunnels. OpenStreetMap says only which road passes over which."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.formats.osm.roads import Road

CLEARANCE_M = 5.5  # between the two surfaces
GRADE, STEEPEST_GRADE = 0.06, 0.2
_SPACING_M = 12.0
_RAMP_REACH_M = 4 * CLEARANCE_M / GRADE
_STACKED_M = 3.0  # centre lines as near as this run one above the other
_ABUTMENT_M = 15.0  # at a way's ends, a near road of another layer is taken to be beside it
_STEEP_COST, _LOW_COST = 100.0, 1000.0  # of a metre, where lifting one point by a metre costs 1


@dataclass(frozen=True, eq=False)
class Relief:
    roads: list[Road]  # with nodes added along their ramps
    added: dict[int, np.ndarray]  # those nodes' places
    heights_m: dict[int, float]  # of the nodes that are off the ground
    unseparated: int  # pairs of roads that should pass each other and could not be parted


def raise_bridges(roads: list[Road], xy: dict[int, np.ndarray]) -> Relief:
    """The heights nearest to the ground that part all roads which pass each other, on ramps that cars can climb."""
    if len({road.layer for road in roads}) < 2:
        return Relief(roads, {}, {}, 0)
    chains, added = _subdivided(roads, xy)
    names = sorted({node for chain in chains for node in chain})
    points = np.array([xy[name] if name in xy else added[name] for name in names])
    links = np.searchsorted(names, [pair for chain in chains for pair in pairwise(chain)])
    owner = np.repeat(np.arange(len(roads)), [len(chain) - 1 for chain in chains])
    layers = np.array([road.layer for road in roads])[owner]
    upper, lower = _passing(roads, xy, points[links], owner, layers)
    apart = (links[upper][:, :, None] != links[lower][:, None]).all(axis=(1, 2))
    upper, lower = upper[apart], lower[apart]
    if not len(upper):
        return Relief(roads, {}, {}, 0)
    z = _solve(points, links, layers, upper, lower)
    low = z[links[upper]].min(axis=1) - z[links[lower]].max(axis=1) <= LEVEL_M
    on_ramps = {names[k] for k in links[z[links].any(axis=1)].ravel()}
    kept = [[node for node in chain if node in xy or node in on_ramps] for chain in chains]
    return Relief(
        [replace(road, way=replace(road.way, nodes=nodes)) for road, nodes in zip(roads, kept, strict=True)],
        {name: place for name, place in added.items() if name in on_ramps},
        {names[k]: float(z[k]) for k in np.flatnonzero(z)},
        len(set(zip(owner[upper[low]], owner[lower[low]], strict=True))),
    )


def _subdivided(roads: Sequence[Road], xy: dict[int, np.ndarray]) -> tuple[list[list[int]], dict[int, np.ndarray]]:
    fresh, chains = count(max(0, *xy) + 1), []
    added: dict[int, np.ndarray] = {}
    for road in roads:
        chain = road.way.nodes[:1]
        for start, end in pairwise(road.way.nodes):
            step = xy[end] - xy[start]
            parts = int(np.hypot(*step) // _SPACING_M) + 1
            between = {next(fresh): xy[start] + step * k / parts for k in range(1, parts)}
            added |= between
            chain += [*between, end]
        chains.append(chain)
    return chains, added


def _passing(
    roads: Sequence[Road], xy: dict[int, np.ndarray], ends: np.ndarray, owner: np.ndarray, layers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of links of which the first lies over the second."""
    lines, layered = shapely.linestrings(ends), np.flatnonzero(layers)
    found, second = shapely.STRtree(lines).query(lines[layered], "dwithin", _STACKED_M)
    first = layered[found]
    first, second = np.compress(layers[first] != layers[second], [first, second], axis=1)
    abutments = shapely.multipoints([[xy[road.way.nodes[0]], xy[road.way.nodes[-1]]] for road in roads])
    joined = [not set(roads[a].way.nodes).isdisjoint(roads[b].way.nodes) for a, b in owner[np.c_[first, second]]]
    stacked = (shapely.distance(lines[first], abutments[owner[first]]) > _ABUTMENT_M) & ~np.array(joined, bool)
    first, second = np.compress(stacked | shapely.crosses(lines[first], lines[second]), [first, second], axis=1)
    over = layers[first] > layers[second]
    return np.where(over, first, second), np.where(over, second, first)


def _solve(
    points: np.ndarray, links: np.ndarray, layers: np.ndarray, upper: np.ndarray, lower: np.ndarray
) -> np.ndarray:
    """A linear programme. Where the map leaves no room, ramps first get steeper, and then the clearance gives."""
    metres = np.linalg.norm(points[links[:, 1]] - points[links[:, 0]], axis=1) + 1e-3
    graph = sparse.coo_array((metres, links.T.astype(np.int32)), shape=(len(points), len(points))).tocsr()
    sources = np.unique(links[np.r_[upper, lower]])
    free = np.isfinite(dijkstra(graph, directed=False, indices=sources, limit=_RAMP_REACH_M, min_only=True))
    ramps = np.flatnonzero(free[links].any(axis=1))
    pairs = np.unique(np.c_[np.repeat(links[upper], 2), np.tile(links[lower], 2).ravel()], axis=0)
    height = sparse.eye_array(len(points), format="csr")[:, free]
    rise, gap = height[links[ramps, 1]] - height[links[ramps, 0]], height[pairs[:, 0]] - height[pairs[:, 1]]
    steeper, lowered = sparse.eye_array(len(ramps)), sparse.eye_array(len(pairs))
    may_rise, may_sink = np.full((2, len(points)), np.inf)
    may_rise[links[upper[layers[upper] <= 0]]] = 0.0  # over a tunnel, the street stays where it is
    may_sink[links[lower[layers[lower] >= 0]]] = 0.0
    # The unknowns: each point's rise and fall, each link's rise beyond the grade, and each pair's lack of clearance.
    room = np.r_[may_rise[free], may_sink[free], (STEEPEST_GRADE - GRADE) * metres[ramps], np.full(len(pairs), np.inf)]
    from scipy.optimize import linprog  # slow to import, and few maps need it

    solution = linprog(
        np.r_[np.ones(2 * free.sum()), np.full(len(ramps), _STEEP_COST), np.full(len(pairs), _LOW_COST)],
        sparse.block_array([[rise, -rise, -steeper, None], [-rise, rise, -steeper, None], [-gap, gap, None, -lowered]]),
        np.r_[np.tile(GRADE * metres[ramps], 2), np.full(len(pairs), -CLEARANCE_M)],
        bounds=np.c_[np.zeros(len(room)), room],
    )
    up, down = solution.x[: 2 * free.sum()].reshape(2, -1)
    return np.asarray(np.round(height @ (up - down), 2))

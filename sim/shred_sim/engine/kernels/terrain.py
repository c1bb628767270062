"""The road surface: distance to its edges, from a baked field or exactly, and the state of its stop lines."""

from shred_sim.engine.kernel_cache import is_cached
from shred_sim.engine.kernels.access import parallel
from shred_sim.engine.kernels.common import Flag, Static, clamp, from_frame, leftward, vec2
from shred_sim.engine.kernels.launch import Field, Words, named
from shred_sim.engine.map_tables import (
    CELL_M,
    FIELD_RANGE_M,
    FIELD_UNIT_M,
    OFF_ROAD_M,
    OFF_ROAD_TILE,
    TILE_CELLS,
    TILE_M,
)
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M, LEVEL_STRETCH

FIELD_ERROR_M = 0.36  # half a cell's diagonal bounds the error of interpolating a distance
_BLOCK = 3  # the field is baked in blocks of so many corners a side
_BLOCKS, _BLOCK_DIAGONAL_M = (TILE_CELLS + 1) // _BLOCK, 1.5 * (_BLOCK - 1) * CELL_M


@ti.func
def tile_at(s: Static, world: Static, p: vec2, z: float) -> int:
    """The tile of a point on its level, or a negative grid entry."""
    column = clamp(int(p.x * (1 / TILE_M)), 0, world.columns - 1)
    row = clamp(int(p.y * (1 / TILE_M)), 0, world.rows - 1)
    tile = s.index[world.first_square + row * world.columns + column]
    if tile >= 0:
        while z * 100.0 > s.tiles[tile].ceiling_cm:
            tile += 1
    return tile


@ti.func
def surface(s: Static, tile: int, p: vec2):
    """Interpolated metres beyond the road edge, and 1 on a crosswalk."""
    distance, on_crosswalk = ti.select(tile == OFF_ROAD_TILE, FIELD_RANGE_M, -FIELD_RANGE_M), 0
    if tile >= 0:
        cell = ti.cast(p * (1 / CELL_M), ti.i32)
        share = p * (1 / CELL_M) - cell
        x, y = cell.x & (TILE_CELLS - 1), cell.y & (TILE_CELLS - 1)
        a, b = int(s.field[tile, y, x]), int(s.field[tile, y, x + 1])
        c, d = int(s.field[tile, y + 1, x]), int(s.field[tile, y + 1, x + 1])
        low, high = a + (b - a) * share.x, c + (d - c) * share.x
        distance, on_crosswalk = (low + (high - low) * share.y) * FIELD_UNIT_M, (a | b | c | d) & 1
    return distance, on_crosswalk


@ti.func
def distance_at(s: Static, world: Static, p: vec2, z: float) -> float:
    """Interpolated metres beyond the road edge."""
    distance, _ = surface(s, tile_at(s, world, p, z), p)
    return distance


@ti.func
def _from_edge(edge: Static, p: vec2):
    """The way from an edge's nearest point to `p`, and how far along the edge that point is, from 0 to 1."""
    offset, along = p - edge.start, edge.along
    share = clamp(offset.dot(along) * edge.inverse_length_squared, 0.0, 1.0)
    return offset - share * along, share


@ti.func
def _cost_of(edge: Static, p: vec2, z: float) -> float:
    """The nearest edge is the one for which this is least."""
    gap, _ = _from_edge(edge, p)
    off_level = LEVEL_STRETCH * ti.max(ti.abs(z - edge.z) - LEVEL_M, 0.0)
    return gap.norm_sqr() + off_level * off_level


@ti.func
def _beyond(s: Static, nearest: int, p: vec2) -> float:
    """Metres beyond an edge, or -1 for none; negative on the road."""
    distance = -FIELD_RANGE_M
    if nearest >= 0:
        edge = s.edges[nearest]
        gap, share = _from_edge(edge, p)
        outward = -leftward(edge.along)
        if share <= 0.0:
            outward = edge.start_normal
        elif share >= 1.0:
            outward = edge.end_normal
        distance = ti.select(gap.dot(outward) > 0.0, 1.0, -1.0) * gap.norm()
    return distance


@ti.func
def edge_distance(s: Static, first: int, end: int, p: vec2, z: float) -> float:
    """Exact metres beyond the nearest of the listed edges; negative on the road."""
    best, nearest = 1e12, -1
    for k in range(first, end):
        cost = _cost_of(s.edges[s.index[k]], p, z)
        if cost < best:
            best, nearest = cost, s.index[k]
    return _beyond(s, nearest, p)


@ti.func
def box_off_road(s: Static, world: Static, p: vec2, z: float, forward: vec2, half: vec2) -> Flag:
    """Whether a corner is more than 0.1 m beyond a road edge. The field settles all but the close calls."""
    off = False
    for k in range(4):
        corner = p + from_frame(half * vec2(1 - (k & 2), 1 - 2 * (k & 1)), forward)
        tile = tile_at(s, world, corner, z)
        distance, _ = surface(s, tile, corner)
        if ti.abs(distance - OFF_ROAD_M) < FIELD_ERROR_M:
            distance = edge_distance(s, s.tiles[tile].touching_edges, s.tiles[tile].other_edges, corner, z)
        if distance > OFF_ROAD_M:
            off = True
    return off


@ti.func
def light_at(s: Static, world: Static, number: int, tick: int) -> int:
    control = s.controls[number]
    place = control.cycle + (tick + world.clock * control.on_the_clock) % control.cycle_steps
    if tick < control.opening_steps:
        place = control.opening + tick
    return s.index[place]


@ti.kernel
def bake(edges: Words, tiles: Words, index: Words, field: Field):
    """Fill the distance field, keeping the crosswalk bit that each cell already holds."""
    if ti.static(not is_cached("bake", __name__)):
        _bake(named({"edges": edges, "tiles": tiles, "index": index}), field)


@ti.func
def _bake(s: Static, field: Static) -> None:
    parallel(64)
    for block in range(field.shape[0] * _BLOCKS**2):
        number, first = block // _BLOCKS**2, _BLOCK * ti.Vector([block % _BLOCKS, block // _BLOCKS % _BLOCKS])
        tile = s.tiles[number]
        corner, z = vec2(tile.column, tile.row) * TILE_M + first * CELL_M, tile.height_cm * 0.01
        middle, least = corner + (_BLOCK - 1) * CELL_M / 2, 1e12
        for k in range(tile.touching_edges, tile.lanes):
            least = ti.min(least, _cost_of(s.edges[s.index[k]], middle, z))
        most = (ti.sqrt(least) + _BLOCK_DIAGONAL_M) ** 2  # a further edge is not the nearest to any of the block
        best, nearest = ti.Vector([1e12] * _BLOCK**2), ti.Vector([-1] * _BLOCK**2)
        for k in range(tile.touching_edges, tile.lanes):
            edge = s.edges[s.index[k]]
            if _cost_of(edge, middle, z) <= most:
                for c in ti.static(range(_BLOCK**2)):
                    cost = _cost_of(edge, corner + vec2(c % _BLOCK, c // _BLOCK) * CELL_M, z)
                    nearest[c], best[c] = ti.select(cost < best[c], s.index[k], nearest[c]), ti.min(cost, best[c])
        for c in ti.static(range(_BLOCK**2)):
            x, y = first.x + c % _BLOCK, first.y + c // _BLOCK
            distance = _beyond(s, nearest[c], corner + vec2(c % _BLOCK, c // _BLOCK) * CELL_M)
            steps = int(ti.round(clamp(distance, -FIELD_RANGE_M, FIELD_RANGE_M) / (2 * FIELD_UNIT_M)))
            field[number, y, x] = ti.cast(2 * steps + (int(field[number, y, x]) & 1), ti.i16)

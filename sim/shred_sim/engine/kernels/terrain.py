"""The road surface: distance to its edges, from a baked field or exactly, and the state of its stop lines."""

from shred_sim.engine.kernels.common import (
    Field,
    Flag,
    Floats2,
    Ints1,
    Ints2,
    Static,
    bundle,
    clamp,
    from_frame,
    pair,
    spread,
    vec2,
)
from shred_sim.engine.layout import (
    CELL_M,
    FIELD_RANGE_M,
    FIELD_UNIT_M,
    OFF_ROAD_M,
    OFF_ROAD_TILE,
    TILE_CELLS,
    TILE_M,
    Control,
    Edge,
    Tile,
    World,
)
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M, LEVEL_STRETCH

_FIELD_ERROR_M = 0.36  # half a cell's diagonal bounds the error of interpolating a distance


@ti.func
def tile_at(s: Static, w: int, p: vec2, z: float) -> int:
    """The tile of a point on its level, or a negative grid entry."""
    columns = s.worlds[w, World.COLUMNS]
    column = ti.math.clamp(int(p.x * (1 / TILE_M)), 0, columns - 1)
    row = ti.math.clamp(int(p.y * (1 / TILE_M)), 0, s.worlds[w, World.ROWS] - 1)
    tile = s.index[s.worlds[w, World.GRID] + row * columns + column]
    if tile >= 0:
        while z * 100.0 > s.tiles[tile, Tile.CEILING_CM]:
            tile += 1
    return tile


@ti.func
def surface(s: Static, tile: int, p: vec2) -> vec2:
    """Interpolated metres beyond the road edge, and 1 on a crosswalk."""
    result = vec2(ti.select(tile == OFF_ROAD_TILE, FIELD_RANGE_M, -FIELD_RANGE_M), 0.0)
    if tile >= 0:
        cell = ti.cast(p * (1 / CELL_M), ti.i32)
        share = p * (1 / CELL_M) - cell
        x, y = cell.x & (TILE_CELLS - 1), cell.y & (TILE_CELLS - 1)
        a, b = int(s.field[tile, y, x]), int(s.field[tile, y, x + 1])
        c, d = int(s.field[tile, y + 1, x]), int(s.field[tile, y + 1, x + 1])
        low, high = a + (b - a) * share.x, c + (d - c) * share.x
        result = vec2((low + (high - low) * share.y) * FIELD_UNIT_M, (a | b | c | d) & 1)
    return result


@ti.func
def edge_distance(s: Static, start: int, end: int, p: vec2, z: float) -> float:
    """Exact metres beyond the nearest of the listed edges; negative on the road."""
    best, nearest = 1e12, -1
    for k in range(start, end):
        e = s.index[k]
        offset, along = p - pair(s.edges, e, Edge.X), pair(s.edges, e, Edge.DX)
        share = clamp(offset.dot(along) * s.edges[e, Edge.INVERSE_LENGTH_SQUARED], 0.0, 1.0)
        level = LEVEL_STRETCH * ti.max(ti.abs(z - s.edges[e, Edge.Z]) - LEVEL_M, 0.0)
        cost = (offset - share * along).norm_sqr() + level * level
        if cost < best:
            best, nearest = cost, e
    distance = -FIELD_RANGE_M
    if nearest >= 0:
        offset, along = p - pair(s.edges, nearest, Edge.X), pair(s.edges, nearest, Edge.DX)
        share = clamp(offset.dot(along) * s.edges[nearest, Edge.INVERSE_LENGTH_SQUARED], 0.0, 1.0)
        outward = vec2(along.y, -along.x)
        if share <= 0.0 or share >= 1.0:
            outward = pair(s.edges, nearest, ti.select(share <= 0.0, Edge.START_NORMAL_X, Edge.END_NORMAL_X))
        gap = offset - share * along
        distance = ti.select(gap.dot(outward) > 0.0, 1.0, -1.0) * gap.norm()
    return distance


@ti.func
def box_off_road(s: Static, w: int, p: vec2, z: float, forward: vec2, half: vec2) -> Flag:
    """Whether a corner is more than 0.1 m beyond a road edge. The field settles all but the close calls."""
    off = False
    for k in range(4):
        corner = p + from_frame(half * vec2(1 - (k & 2), 1 - 2 * (k & 1)), forward)
        tile = tile_at(s, w, corner, z)
        distance = surface(s, tile, corner).x
        if ti.abs(distance - OFF_ROAD_M) < _FIELD_ERROR_M:
            distance = edge_distance(s, s.tiles[tile, Tile.EDGES], s.tiles[tile, Tile.TOUCHING_END], corner, z)
        if distance > OFF_ROAD_M:
            off = True
    return off


@ti.func
def light_at(s: Static, w: int, control: int, tick: int) -> int:
    cycle = (tick + s.worlds[w, World.CLOCK]) % s.index[control + Control.CYCLE_STEPS]
    place = s.index[control + Control.CYCLE] + cycle
    if tick < s.index[control + Control.OPENING_STEPS]:
        place = s.index[control + Control.OPENING] + tick
    return s.index[place]


@ti.kernel
def bake(edges: Floats2, tiles: Ints2, index: Ints1, field: Field):
    """Fill the distance field, keeping the crosswalk bit that each cell already holds."""
    s = ti.static(bundle(edges=edges, index=index))
    spread(64)
    for line in range(tiles.shape[0] * (TILE_CELLS + 1)):
        tile, y = line // (TILE_CELLS + 1), line % (TILE_CELLS + 1)
        corner = vec2(tiles[tile, Tile.COLUMN], tiles[tile, Tile.ROW]) * TILE_M
        z, first, last = tiles[tile, Tile.HEIGHT_CM] * 0.01, tiles[tile, Tile.EDGES], tiles[tile, Tile.LANES]
        for x in range(TILE_CELLS + 1):
            distance = edge_distance(s, first, last, corner + vec2(x, y) * CELL_M, z)
            steps = int(ti.round(clamp(distance, -FIELD_RANGE_M, FIELD_RANGE_M) / (2 * FIELD_UNIT_M)))
            field[tile, y, x] = ti.cast(2 * steps + (int(field[tile, y, x]) & 1), ti.i16)

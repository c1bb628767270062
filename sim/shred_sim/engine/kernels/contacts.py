"""Who is near whom. Each step, a world's agents are listed cell by cell in its sweep."""

from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    Static,
    box_gap,
    extent,
    flag,
    half_size,
    has,
    pair,
    to_frame,
    vec2,
)
from shred_sim.engine.layout import CELL_STARTS, FAR, STANDING_MPS, Agent, Aim, Event, Sweep, World
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M

HEADWAY_S, HEADWAY_M = 1.0, 2.0
PLACE_MASK = 4095  # a search key keeps the place in the sweep in its low bits, hence 4096 agents a world
_LEAST_CELL_M = 8.0
NOBODY = 2**31 - 1


@ti.func
def _cell_of(s: Static, w: int, p: vec2):
    corner = vec2(s.worlds[w, World.CELL_X], s.worlds[w, World.CELL_Y])
    last = vec2(s.worlds[w, World.CELL_COLUMNS], s.worlds[w, World.CELL_ROWS]) - 1.0
    return ti.cast(ti.math.clamp((p - corner) / s.worlds[w, World.CELL_M], 0.0, last), ti.i32)


@ti.func
def sort_world(s: Static, w: int) -> None:
    """A counting sort into a grid over the agents' bounding box, with at most two cells for each of them."""
    a = ti.static(s.agents)
    first, slots = w * s.sweep.shape[1], s.sweep.shape[1]
    low, high, present, reach = vec2(FAR, FAR), vec2(-FAR, -FAR), 0, 0.0
    for i in range(first, first + slots):
        if a[i, Agent.ALIVE] > 0:
            low, high = ti.min(low, pair(a, i, Agent.X)), ti.max(high, pair(a, i, Agent.X))
            present, reach = present + 1, ti.max(reach, half_size(s, i).norm_sqr())
    size = ti.max(high - ti.floor(low), 0.0)
    side = int(ti.max(ti.sqrt(size.x * size.y / (present + 1e-3)), size.sum() / (present + 1e-3), _LEAST_CELL_M)) + 1
    columns, rows = int(size.x / side) + 1, int(size.y / side) + 1
    s.worlds[w, World.CELL_X], s.worlds[w, World.CELL_Y] = ti.floor(low, ti.i32)
    s.worlds[w, World.CELL_M], s.worlds[w, World.CELL_COLUMNS], s.worlds[w, World.CELL_ROWS] = side, columns, rows
    s.worlds[w, World.PRESENT], s.worlds[w, World.REACH_CM] = present, int(ti.sqrt(reach) * 100.0) + 1
    for cell in range(columns * rows + 1):
        s.worlds[w, CELL_STARTS + cell] = 0
    for i in range(first, first + slots):
        a[i, Agent.PLACE] = -1
        if a[i, Agent.ALIVE] > 0:
            xy = _cell_of(s, w, pair(a, i, Agent.X))
            cell = xy.y * columns + xy.x
            a[i, Agent.PLACE], s.worlds[w, CELL_STARTS + cell] = cell, s.worlds[w, CELL_STARTS + cell] + 1
    for cell in range(CELL_STARTS, CELL_STARTS + columns * rows):
        s.worlds[w, cell + 1] = s.worlds[w, cell + 1] + s.worlds[w, cell]
    for i in range(first, first + slots):
        if a[i, Agent.ALIVE] > 0:
            cell = CELL_STARTS + int(a[i, Agent.PLACE])
            k = s.worlds[w, cell] - 1
            s.worlds[w, cell], a[i, Agent.PLACE] = k, k
            standing = ti.abs(a[i, Agent.SPEED]) < STANDING_MPS and a[i, Agent.UNDER_WAY] == 0
            entry = ti.Vector([
                a[i, Agent.X], a[i, Agent.Y], a[i, Agent.Z], a[i, Agent.VX], a[i, Agent.VY], half_size(s, i).norm(),
                flag(standing and int(a[i, Agent.AIM]) == Aim.NONE), float(i - first),
            ])  # fmt: skip
            for column in ti.static(range(entry.n)):
                s.sweep[w, k, column] = entry[column]


@ti.func
def swept(s: Static, w: int, k: int, column: int) -> vec2:
    return vec2(s.sweep[w, k, column], s.sweep[w, k, column + 1])


@ti.func
def agent_at(s: Static, w: int, k: int) -> int:
    return w * s.sweep.shape[1] + int(s.sweep[w, k, Sweep.SLOT])


@ti.func
def cells_near(s: Static, w: int, centre: vec2, reach: float):
    """The first and last cell, as (column, row), of the block that holds everyone within `reach` of a point."""
    return _cell_of(s, w, centre - reach), _cell_of(s, w, centre + reach)


@ti.func
def cell_start(s: Static, w: int, row: int, column: int) -> int:
    """A row's cells are consecutive in the sweep, so part of a row is one span of places."""
    return s.worlds[w, CELL_STARTS + row * s.worlds[w, World.CELL_COLUMNS] + column]


@ti.func
def touch(s: Static, w: int, k: int, i: int):
    """Whether the agent overlaps anyone, whether that is a pedestrian, and how crowded its way ahead is (0 to 1)."""
    a = ti.static(s.agents)
    p, forward, half = pair(a, i, Agent.X), pair(a, i, Agent.COS), half_size(s, i)
    speed = ti.max(a[i, Agent.SPEED], 0.0)
    headway = HEADWAY_S * speed + ti.min(HEADWAY_M, half.x)
    centre, radius = p + 0.5 * headway * forward, s.sweep[w, k, Sweep.RADIUS] + 0.5 * headway + 0.3
    low, high = cells_near(s, w, centre, radius + 0.01 * s.worlds[w, World.REACH_CM])
    overlaps, pedestrian, crowding = False, False, 0.0
    for band in range(low.y, high.y + 1):
        for n in range(cell_start(s, w, band, low.x), cell_start(s, w, band, high.x + 1)):
            if (swept(s, w, n, Sweep.X) - centre).norm_sqr() < (radius + s.sweep[w, n, Sweep.RADIUS]) ** 2:
                if n != k and ti.abs(s.sweep[w, n, Sweep.Z] - a[i, Agent.Z]) < LEVEL_M:
                    j = agent_at(s, w, n)
                    offset, turn = (
                        to_frame(swept(s, w, n, Sweep.X) - p, forward),
                        to_frame(pair(a, j, Agent.COS), forward),
                    )
                    gone = has(a[j, Agent.HISTORY], Event.EXIT)
                    if box_gap(offset, turn, half, half_size(s, j)) < 0.0 and not gone:
                        overlaps = True
                        pedestrian = pedestrian or int(a[j, Agent.TYPE]) == PEDESTRIAN
                    curvature = a[i, Agent.LATERAL_ACCEL] / ti.max(speed * speed, 4.0)
                    offset.y -= 0.5 * offset.x**2 * curvature
                    gap = ti.abs(offset) - half - extent(half_size(s, j), turn)
                    if offset.x > 0.0 and gap.y < 0.25:
                        closeness = ti.max(1.0 - ti.max(gap.x, 0.0) / headway, 0.0)
                        crowding = ti.max(crowding, closeness * ti.min(1.0 - 4.0 * gap.y, 1.0) * ti.min(speed, 1.0))
    return overlaps, pedestrian, crowding


@ti.func
def search_key(score: float, place: int) -> int:
    """The order of positive floats is that of their bits."""
    return (ti.bit_cast(score, ti.i32) & ~PLACE_MASK) | place


@ti.func
def rank(best: Static, key: int) -> None:
    """Keep the lowest keys in order, without a branch."""
    for n in ti.static(range(best.n - 1, 0, -1)):
        best[n] = ti.min(best[n], ti.max(key, best[n - 1]))
    best[0] = ti.min(best[0], key)

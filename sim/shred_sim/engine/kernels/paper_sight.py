"""The published observation: the ego, 20 agents, 200 road segments and 16 stop lines, all in the ego's frame."""

from shred_sim.engine.kernels.common import (
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    Static,
    bundle,
    clamp,
    has,
    pair,
    put,
    spread,
    to_frame,
    vec2,
)
from shred_sim.engine.kernels.contacts import (
    NOBODY,
    PLACE_MASK,
    agent_at,
    cell_start,
    cells_near,
    rank,
    search_key,
    swept,
)
from shred_sim.engine.kernels.terrain import light_at, tile_at
from shred_sim.engine.layout import (
    PAPER_NEIGHBOURS,
    PARAM,
    ROAD_SEGMENTS,
    ROAD_SIGNALS,
    TILE_M,
    Agent,
    Aim,
    Event,
    Item,
    Sweep,
    World,
)
from shred_sim.engine.observation import PAPER_EGO, PAPER_OTHER, PAPER_PARAMETERS, PAPER_SEGMENT, PAPER_SIGNAL
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.model import Light

RANGE_M = 50.0
_SEGMENTS = PAPER_EGO + PAPER_NEIGHBOURS * PAPER_OTHER
_SIGNALS = _SEGMENTS + ROAD_SEGMENTS * PAPER_SEGMENT
_MOST_SCALED = 9.0  # bounds what a value far outside its range reads


@ti.func
def _see_self(s: Static, i: int, row: int) -> None:
    a = ti.static(s.agents)
    aim, kind = int(a[i, Agent.AIM]), int(a[i, Agent.TYPE])
    goal = to_frame(pair(a, i, Agent.GOAL_X) - pair(a, i, Agent.X), pair(a, i, Agent.COS))
    goal *= ti.select(aim == Aim.MAP or aim == Aim.AUTHORED, 0.005, 0.0)
    sign_ahead = int(a[i, Agent.LIGHT]) == Light.FLASHING_RED
    put(s, row, 0, ti.Vector([
        float(kind == 1), float(kind == 2), float(kind == 3), goal.x, goal.y, float(aim == Aim.MASKED),
        float(aim == Aim.NONE),
        a[i, Agent.SPEED] / 100, a[i, Agent.WIDTH] / 15, a[i, Agent.LENGTH] / 30,
        float(has(a[i, Agent.EVENTS], Event.COLLISION)), a[i, Agent.STEER] / ti.math.pi,
        a[i, Agent.ACCEL] / 5, a[i, Agent.LATERAL_ACCEL] / 4, float(sign_ahead), a[i, Agent.HAS_STOPPED],
        float(has(a[i, Agent.EVENTS], Event.STOP_LINE)),
    ]))  # fmt: skip
    for n, name in ti.static(enumerate(PAPER_PARAMETERS)):
        scaled = s.scaling[kind - 1, n, 0] * a[i, ti.static(PARAM[name])] + s.scaling[kind - 1, n, 1]
        s.out[row, ti.static(PAPER_EGO - len(PAPER_PARAMETERS)) + n] = clamp(scaled, -_MOST_SCALED, _MOST_SCALED)


@ti.func
def _see_others(s: Static, w: int, k: int, i: int, row: int) -> None:
    a = ti.static(s.agents)
    p, forward = pair(a, i, Agent.X), pair(a, i, Agent.COS)
    best = ti.Vector([NOBODY] * PAPER_NEIGHBOURS)
    low, high = cells_near(s, w, p, RANGE_M)
    for band in range(low.y, high.y + 1):
        for n in range(cell_start(s, w, band, low.x), cell_start(s, w, band, high.x + 1)):
            squared = (swept(s, w, n, Sweep.X) - p).norm_sqr()
            level = ti.abs(s.sweep[w, n, Sweep.Z] - a[i, Agent.Z]) < LEVEL_M + 0.1 * ti.sqrt(squared)
            if squared < RANGE_M**2 and n != k and level:
                rank(best, search_key(squared, n))
    for n in range(PAPER_NEIGHBOURS):
        values = ti.Vector([0.0] * PAPER_OTHER)
        if best[n] != NOBODY:
            j = agent_at(s, w, best[n] & PLACE_MASK)
            offset, turn = 0.02 * to_frame(pair(a, j, Agent.X) - p, forward), to_frame(pair(a, j, Agent.COS), forward)
            size = vec2(a[j, Agent.WIDTH] / 15, a[j, Agent.LENGTH] / 30)
            values = ti.Vector(
                [offset.x, offset.y, size.x, size.y, turn.x, turn.y, a[j, Agent.SPEED] / 100, a[j, Agent.TYPE] / 4]
            )
        put(s, row, PAPER_EGO + n * PAPER_OTHER, values)


@ti.func
def _see_road(s: Static, w: int, i: int, row: int) -> None:
    a = ti.static(s.agents)
    p, forward = pair(a, i, Agent.X), pair(a, i, Agent.COS)
    tile, half = tile_at(s, w, p, a[i, Agent.Z]), ti.cast(p * (2 / TILE_M), ti.i32) & 1
    square = 4 * ti.max(tile, 0) + 2 * half.y + half.x
    for n in range(ROAD_SEGMENTS):
        item, values = s.nearest[square, n], ti.Vector([0.0] * PAPER_SEGMENT)
        if item >= 0 and tile >= 0:
            offset, turn = (
                0.02 * to_frame(pair(s.items, item, Item.X) - p, forward),
                to_frame(pair(s.items, item, Item.COS), forward),
            )
            size = 0.01 * pair(s.items, item, Item.LENGTH)
            values = ti.Vector([offset.x, offset.y, size.x, size.y, turn.x, turn.y, s.items[item, Item.KIND]])
        put(s, row, _SEGMENTS + n * PAPER_SEGMENT, values)
    for n in range(ROAD_SIGNALS):
        item, values = s.nearest[square, ROAD_SEGMENTS + n], ti.Vector([0.0] * PAPER_SIGNAL)
        if item >= 0 and tile >= 0:
            offset, turn = (
                0.02 * to_frame(pair(s.items, item, Item.X) - p, forward),
                to_frame(pair(s.items, item, Item.COS), forward),
            )
            bar = 0.02 * 1.75 * vec2(-turn.y, turn.x)
            light = light_at(s, w, int(s.items[item, Item.WIDTH]), s.worlds[w, World.TICK])
            values = ti.Vector([
                2.0 * s.items[item, Item.KIND] - 1.0, offset.x, offset.y,
                0.02 * (s.items[item, Item.Z] - a[i, Agent.Z]),
                float(light == Light.RED or light == Light.FLASHING_RED), float(light == Light.YELLOW),
                float(light == Light.GREEN), float(light == Light.UNKNOWN),
                offset.x + bar.x, offset.y + bar.y, offset.x - bar.x, offset.y - bar.y,
            ])  # fmt: skip
        put(s, row, _SIGNALS + n * PAPER_SIGNAL, values)


@ti.kernel
def observe(
    items: Floats2,
    nearest: Ints2,
    scaling: Floats3,
    tiles: Ints2,
    index: Ints1,
    worlds: Ints2,
    agents: Floats2,
    sweep: Floats3,
    out: Floats2,
):
    """Rows of absent agents keep what they held."""
    s = ti.static(
        bundle(
            items=items,
            nearest=nearest,
            scaling=scaling,
            tiles=tiles,
            index=index,
            worlds=worlds,
            agents=agents,
            sweep=sweep,
            out=out,
        )
    )
    spread(128)
    for i in range(agents.shape[0]):
        w, k, row = i // sweep.shape[1], int(agents[i, Agent.PLACE]), int(agents[i, Agent.ROW])
        if k >= 0 and row >= 0:
            _see_self(s, i, row)
            _see_others(s, w, k, i, row)
            _see_road(s, w, i, row)

"""Who is near whom. Each world's agents are kept sorted along its longer axis, and searches sweep outwards."""

from shred_sim.engine.kernels.common import (
    PEDESTRIAN,
    Static,
    box_gap,
    extent,
    flag,
    half_size,
    pair,
    to_frame,
    vec2,
)
from shred_sim.engine.layout import FAR, STANDING_MPS, Agent, Aim, Sweep, World
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M

HEADWAY_S, HEADWAY_M = 1.0, 2.0
PLACE_MASK = 4095  # a search key keeps the place in the sweep in its low bits, hence 4096 agents a world
NOBODY = 2**31 - 1


@ti.func
def sort_world(s: Static, w: int) -> None:
    """Insertion sort, which is linear because the order hardly changes in a step. Absent agents go last."""
    a = ti.static(s.agents)
    slots = s.sweep.shape[1]
    axis = ti.select(s.worlds[w, World.COLUMNS] >= s.worlds[w, World.ROWS], Agent.X, Agent.Y)
    present, reach = 0, 0.0
    for k in range(slots):
        slot = s.sweep[w, k, Sweep.SLOT]
        alive = a[w * slots + int(slot), Agent.ALIVE] > 0
        key, place = ti.select(alive, a[w * slots + int(slot), axis], FAR), k
        present += ti.select(alive, 1, 0)
        while place > 0:
            if s.sweep[w, place - 1, Sweep.KEY] <= key:
                break
            s.sweep[w, place, Sweep.KEY] = s.sweep[w, place - 1, Sweep.KEY]
            s.sweep[w, place, Sweep.SLOT] = s.sweep[w, place - 1, Sweep.SLOT]
            place -= 1
        s.sweep[w, place, Sweep.KEY], s.sweep[w, place, Sweep.SLOT] = key, slot
    for k in range(present):
        i = w * slots + int(s.sweep[w, k, Sweep.SLOT])
        radius = half_size(s, i).norm()
        reach = ti.max(reach, radius)
        s.sweep[w, k, Sweep.INERT] = flag(
            int(a[i, Agent.AIM]) == Aim.NONE and ti.abs(a[i, Agent.SPEED]) < STANDING_MPS and a[i, Agent.UNDER_WAY] == 0
        )
        s.sweep[w, k, Sweep.X], s.sweep[w, k, Sweep.Y], s.sweep[w, k, Sweep.Z] = (
            a[i, Agent.X],
            a[i, Agent.Y],
            a[i, Agent.Z],
        )
        s.sweep[w, k, Sweep.VX], s.sweep[w, k, Sweep.VY], s.sweep[w, k, Sweep.RADIUS] = (
            a[i, Agent.VX],
            a[i, Agent.VY],
            radius,
        )
    s.worlds[w, World.PRESENT], s.worlds[w, World.REACH_CM] = present, int(reach * 100.0) + 1


@ti.func
def swept(s: Static, w: int, k: int, column: int) -> vec2:
    return vec2(s.sweep[w, k, column], s.sweep[w, k, column + 1])


@ti.func
def agent_at(s: Static, w: int, k: int) -> int:
    return w * s.sweep.shape[1] + int(s.sweep[w, k, Sweep.SLOT])


@ti.func
def window(s: Static, w: int, k: int, centre: vec2, reach: float):
    """The places in the sweep whose keys are within `reach` of a point's, as a half-open span that includes k."""
    key = ti.select(s.worlds[w, World.COLUMNS] >= s.worlds[w, World.ROWS], centre.x, centre.y)
    low, high, present = k, k + 1, s.worlds[w, World.PRESENT]
    while low > 0:
        if s.sweep[w, low - 1, Sweep.KEY] < key - reach:
            break
        low -= 1
    while high < present:
        if s.sweep[w, high, Sweep.KEY] > key + reach:
            break
        high += 1
    return low, high


@ti.func
def touch(s: Static, w: int, k: int, i: int):
    """Whether the agent overlaps anyone, whether one of them is a pedestrian, and how crowded its way ahead is
    (0 to 1).
    """
    a = ti.static(s.agents)
    p, forward, half = pair(a, i, Agent.X), pair(a, i, Agent.COS), half_size(s, i)
    speed = ti.max(a[i, Agent.SPEED], 0.0)
    headway = HEADWAY_S * speed + ti.min(HEADWAY_M, half.x)
    centre, radius = p + 0.5 * headway * forward, s.sweep[w, k, Sweep.RADIUS] + 0.5 * headway + 0.3
    low, high = window(s, w, k, centre, radius + 0.01 * s.worlds[w, World.REACH_CM])
    overlaps, pedestrian, crowding = False, False, 0.0
    for n in range(low, high):
        if (swept(s, w, n, Sweep.X) - centre).norm_sqr() < (radius + s.sweep[w, n, Sweep.RADIUS]) ** 2:
            if n != k and ti.abs(s.sweep[w, n, Sweep.Z] - a[i, Agent.Z]) < LEVEL_M:
                j = agent_at(s, w, n)
                offset, turn = to_frame(swept(s, w, n, Sweep.X) - p, forward), to_frame(pair(a, j, Agent.COS), forward)
                if box_gap(offset, turn, half, half_size(s, j)) < 0.0:
                    overlaps = True
                    pedestrian = pedestrian or int(a[j, Agent.TYPE]) == PEDESTRIAN
                offset.y -= (
                    0.5 * offset.x**2 * a[i, Agent.LATERAL_ACCEL] / ti.max(speed * speed, 4.0)
                )  # bend with the path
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

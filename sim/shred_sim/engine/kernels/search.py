"""Going through the others near a point, in the neighbour grid:

    near = search(s, world, agent, centre, reach)
    while finds(s, near):
        entry = s.grid[near.place]

Who is near is hard to predict, so places are tested a batch at a time and without a branch.
"""

from collections.abc import Callable
from typing import Any

from shred_sim.engine.kernels.access import while_compiling
from shred_sim.engine.kernels.common import Flag, Static, vec2
from shred_sim.engine.kernels.grid import cell_of, first_cell
from shred_sim.engine.runtime import ti

_BATCH = 32  # the bits of a word
_ONE_SWEEP = 48  # up to so many places, it is quicker to test all from the first cell to the last than to skip any

_Search: Any = ti.types.struct(
    centre=vec2,
    reach_squared=ti.f32,
    own_place=ti.i32,
    cell=ti.i32,  # the first of the next row of cells to be searched,
    cells_a_row=ti.i32,
    columns=ti.i32,  # and how far on the one after begins
    rows_left=ti.i32,
    untested=ti.i32,  # the places of the present row from this one on,
    end=ti.i32,  # up to here
    batch=ti.i32,  # the first place of the last batch,
    passed=ti.u32,  # and a bit for each of it that is yet to be found
    place=ti.i32,  # what was found
)


@ti.func
def search(s: Static, world: Static, agent: Static, centre: vec2, reach: float):
    """For everybody but the agent whose centre is within `reach`."""
    low, high, columns = cell_of(world, centre - reach), cell_of(world, centre + reach), world.grid.columns
    cell, cells_a_row, rows = first_cell(s, world) + low.y * columns + low.x, high.x - low.x + 1, high.y - low.y + 1
    spanned = (rows - 1) * columns + cells_a_row
    at_once = s.cells[cell + spanned] - s.cells[cell] <= _ONE_SWEEP
    return _Search(
        centre=centre,
        reach_squared=reach * reach,
        own_place=agent.life.grid_place,
        cell=cell,
        cells_a_row=ti.select(at_once, spanned, cells_a_row),
        columns=columns,
        rows_left=ti.select(at_once, 1, rows),
    )


@while_compiling
def finds(s: Any, near: Any, test: Callable[..., Any] = lambda _: True, *arguments: Any) -> Any:
    """Moves on to the next, in the order of their places, for whom `test(entry, *arguments)` holds.

    The test is also run on those who are too far away. It should not branch: use `&` and `|`, not `and` and `or`.
    """
    return _finds(s, near, while_compiling(lambda entry: test(entry, *arguments)))


@ti.func
def _finds(s: Static, near: Static, test: Static) -> Flag:
    while near.passed == 0 and (near.untested < near.end or near.rows_left > 0):
        if near.untested == near.end:
            near.untested, near.end = s.cells[near.cell], s.cells[near.cell + near.cells_a_row]
            near.cell, near.rows_left = near.cell + near.columns, near.rows_left - 1
        near.batch, near.untested = near.untested, ti.min(near.untested + _BATCH, near.end)
        for k in range(near.untested - near.batch):
            entry = s.grid[near.batch + k]
            is_near = ((entry.xy - near.centre).norm_sqr() < near.reach_squared) & (near.batch + k != near.own_place)
            near.passed |= ti.select(is_near & test(entry), ti.u32(1), ti.u32(0)) << k
    found, below = near.passed != 0, near.passed - ti.u32(1)
    near.place = near.batch + ti.cast(ti.math.popcnt(below & ~near.passed), ti.i32)  # the lowest bit's number
    near.passed &= below
    return found


@ti.func
def on_level(entry: Static, z: float, within_m: float) -> Flag:
    return ti.abs(entry.z - z) < within_m

"""Who is near whom. Each step, a world's agents are listed cell by cell in its neighbour grid."""

from typing import Any

from shred_sim.engine.kernels.access import index_of, while_compiling
from shred_sim.engine.kernels.common import PEDESTRIAN, VEHICLE, Static, agent_range, first_agent, has, vec2
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import FAR, SKETCH_WORDS, STANDING_MPS
from shred_sim.events import Event

_LEAST_CELL_M = 8.0
_STANDING_S = 2.0  # from then on, a vehicle is an obstacle to a pedestrian
_NOBODY = 2**63 - 1
Ranking: Any = ti.i64


def cells_per_world(slots: Any) -> Any:
    """There are at most two cells for each agent, and then a last start."""
    return 2 * slots + 4


@while_compiling
def first_cell(s: Any, world: Any) -> Any:
    return index_of(world) * cells_per_world(s.config.slots_per_world)


@ti.func
def cell_of(world: Static, p: vec2):
    grid = world.grid
    last = vec2(grid.columns, grid.rows) - 1.0
    return ti.cast(ti.math.clamp((p - vec2(grid.corner[0], grid.corner[1])) / grid.cell_m, 0.0, last), ti.i32)


@ti.func
def lay_out(s: Static, world: Static) -> None:
    """Square cells over the agents' bounding box, about one for each of them."""
    low, high, present, largest, swinging = vec2(FAR, FAR), vec2(-FAR, -FAR), 0, 0.0, 0
    first, end = agent_range(s, world)
    for i in range(first, end):
        agent = s.agents[i]
        if agent.life.present:
            low, high = ti.min(low, agent.kinematics.xy), ti.max(high, agent.kinematics.xy)
            present, largest = present + 1, ti.max(largest, agent.body.size.norm_sqr())
            swinging += int(agent.swing.last > 0)
    size, share = ti.max(high - ti.floor(low), 0.0), 1.0 / (present + 1e-3)
    cell_m = int(ti.max(ti.sqrt(size.x * size.y * share), size.sum() * share, _LEAST_CELL_M)) + 1
    grid = world.grid
    grid.corner[0], grid.corner[1] = ti.floor(low, ti.i32)
    grid.cell_m, grid.columns, grid.rows = cell_m, int(size.x / cell_m) + 1, int(size.y / cell_m) + 1
    grid.present, grid.largest_radius, grid.swinging = present, 0.5 * ti.sqrt(largest), swinging


@ti.func
def enter_in_grid(s: Static, agent: Static) -> None:
    """At the place that `sort_by_cell` gave it."""
    entry, kinematics = s.grid[agent.life.grid_place], agent.kinematics
    entry.xy, entry.z, entry.forward = kinematics.xy, kinematics.z, kinematics.forward
    entry.velocity = kinematics.speed * kinematics.forward
    entry.radius, entry.agent = 0.5 * agent.body.size.norm(), index_of(agent)
    under_way = s.slots[agent.life.slot].under_way and agent.life.driven_from == 0
    idle = agent.goal.mode == GoalMode.NONE and not under_way
    entry.inert = idle and ti.abs(kinematics.speed) < STANDING_MPS
    entry.gone = has(agent.life.history, Event.EXIT)
    entry.stands_in_road = agent.body.type == VEHICLE and kinematics.standing_s > _STANDING_S
    is_known = agent.goal.mode != GoalMode.NONE and not agent.route.hidden
    entry.meets = is_known and agent.passages.count > 0
    entry.rolls_on_route = is_known and agent.body.type != PEDESTRIAN
    entry.swings = agent.swing.last > 0
    for k in ti.static(range(SKETCH_WORDS)):
        entry.paths[k] = ti.select(entry.meets, agent.passages.paths[k], 0)
        entry.crossed[k] = agent.passages.crossed[k]


@ti.func
def find_cell(s: Static, world: Static, agent: Static) -> None:
    """After `lay_out`. Until the agents are sorted, `grid_place` holds the cell."""
    agent.life.grid_place = -1
    if agent.life.present:
        xy = cell_of(world, agent.kinematics.xy)
        agent.life.grid_place = first_cell(s, world) + xy.y * world.grid.columns + xy.x


@ti.func
def sort_by_cell(s: Static, world: Static) -> None:
    """A counting sort. It touches one word of each agent, since a card does it in a single thread."""
    first, end = agent_range(s, world)
    cell_zero, cell_count = first_cell(s, world), world.grid.columns * world.grid.rows
    for cell in range(cell_zero, cell_zero + cell_count + 1):
        s.cells[cell] = 0
    for i in range(first, end):
        cell = s.agents[i].life.grid_place
        if cell >= 0:
            s.cells[cell] = s.cells[cell] + 1
    place = first_agent(s, world)
    for cell in range(cell_zero, cell_zero + cell_count + 1):
        place += s.cells[cell]
        s.cells[cell] = place
    for i in range(first, end):
        cell = s.agents[i].life.grid_place
        if cell >= 0:
            s.cells[cell] = s.cells[cell] - 1
            s.agents[i].life.grid_place = s.cells[cell]


@while_compiling
def empty_ranking(count: int) -> Any:
    return ti.lang.matrix.make_matrix([ti.lang.expr.Expr(_NOBODY, dtype=ti.i64)] * count, ti.i64)


@ti.func
def ranking_of(score: float, agent: int) -> Ranking:
    """Positive floats are in the order of their bits. All of those count, so that slots only break exact ties."""
    return (ti.cast(ti.bit_cast(score, ti.i32), ti.i64) << 32) | agent


@ti.func
def ranked_agent(ranking: Ranking) -> int:
    """Its row of the agent table, or -1 for an empty place."""
    return ti.cast(ranking, ti.i32)


@ti.func
def rank(best: Static, ranking: Ranking) -> None:
    """Keep the lowest in order, without a branch."""
    for n in ti.static(range(best.n - 1, 0, -1)):
        best[n] = ti.min(best[n], ti.max(ranking, best[n - 1]))
    best[0] = ti.min(best[0], ranking)

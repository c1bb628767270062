"""One step of every world, in one launch: move and navigate, sort, then judge."""

from shred_sim.engine.kernels.common import (
    CYCLIST,
    PEDESTRIAN,
    VEHICLE,
    Field,
    Floats1,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    Static,
    bundle,
    half_size,
    has,
    mix,
    on_cpu,
    pair,
    spread,
    uniform,
)
from shred_sim.engine.kernels.contacts import sort_world, touch
from shred_sim.engine.kernels.dynamics import move
from shred_sim.engine.kernels.navigation import navigate
from shred_sim.engine.kernels.rewards import reward
from shred_sim.engine.kernels.rules import judge_rules
from shred_sim.engine.kernels.terrain import box_off_road, surface, tile_at
from shred_sim.engine.layout import STANDING_MPS, Agent, Aim, Driver, Event, Feedback, Tuning, World
from shred_sim.engine.runtime import ti
from shred_sim.scene.model import DT_S

_CONTACTS = Event.COLLISION | Event.OFF_ROAD


@ti.func
def _act(s: Static, w: int, i: int, moving: int) -> None:
    a = ti.static(s.agents)
    if moving:
        a[i, Agent.EVENTS] = 0
    if a[i, Agent.ALIVE] > 0:
        if moving:
            if int(a[i, Agent.DRIVER]) == Driver.POLICY:
                move(s, i, s.actions[int(a[i, Agent.ROW])])
            elif int(a[i, Agent.DRIVER]) == Driver.STILL:
                a[i, Agent.SPEED], a[i, Agent.VX], a[i, Agent.VY] = 0.0, 0.0, 0.0
            standing = ti.abs(a[i, Agent.SPEED]) < STANDING_MPS
            a[i, Agent.STANDING] = ti.select(standing, a[i, Agent.STANDING] + DT_S, 0.0)
            a[i, Agent.AGE] += 1
        if int(a[i, Agent.AIM]) != Aim.NONE and (moving or a[i, Agent.AGE] == 0):
            key = mix(mix(s.worlds[w, World.SEED] + 1, i - w * s.sweep.shape[1]), s.worlds[w, World.TICK] + moving)
            navigate(s, w, i, key, moving)


@ti.func
def _judge(s: Static, w: int, i: int, moving: int) -> None:
    a = ti.static(s.agents)
    kind, events, row = int(a[i, Agent.TYPE]), int(a[i, Agent.EVENTS]), int(a[i, Agent.ROW])
    p, z = pair(a, i, Agent.X), a[i, Agent.Z]
    overlaps, hit_pedestrian, crowding = touch(s, w, int(a[i, Agent.PLACE]), i)
    events = (events & ~_CONTACTS) | ti.select(overlaps, Event.COLLISION, 0)
    tile = tile_at(s, w, p, z)
    ground = surface(s, tile, p)
    if moving:
        events |= judge_rules(s, w, i, tile) | (int(a[i, Agent.HISTORY]) & Event.EXIT)
    a[i, Agent.LAST_X], a[i, Agent.LAST_Y] = p
    if (kind == VEHICLE or kind == CYCLIST) and not has(events, Event.EXIT):
        if ground.x > -half_size(s, i).norm() - 0.4:
            if box_off_road(s, w, p, z, pair(a, i, Agent.COS), half_size(s, i)):
                events |= Event.OFF_ROAD
    a[i, Agent.EDGE_DISTANCE], a[i, Agent.ON_CROSSWALK] = ground
    begun = events & ~int(a[i, Agent.CONTACTS])
    a[i, Agent.EVENTS], a[i, Agent.CONTACTS] = events, events & _CONTACTS
    crash_ends = s.tuning[Tuning.CRASH_ENDS_EPISODE] > 0
    ended = moving and crash_ends and has(begun, _CONTACTS) and int(a[i, Agent.DRIVER]) != Driver.STILL
    if moving:
        a[i, Agent.HISTORY] = int(a[i, Agent.HISTORY]) | begun
        if ended or (has(events, Event.EXIT) and s.tuning[Tuning.LEAVE_AT_EXIT] > 0):
            a[i, Agent.ALIVE] = 0
    if row >= 0:
        if moving:
            on_roadway = kind == PEDESTRIAN and ground.x < 0.0 and ground.y == 0.0
            s.feedback[row, Feedback.REWARD] = reward(s, i, begun, hit_pedestrian, crowding, on_roadway)
        s.feedback[row, Feedback.ENDED], s.feedback[row, Feedback.LIVE] = ti.select(ended, 1.0, 0.0), a[i, Agent.ALIVE]
        key = mix(mix(s.worlds[w, World.SEED], i - w * s.sweep.shape[1]), s.worlds[w, World.TICK])
        s.feedback[row, Feedback.DICE] = uniform(key, 0)


@ti.kernel
def advance(
    nodes: Floats2,
    edges: Floats2,
    tiles: Ints2,
    index: Ints1,
    field: Field,
    targets: Floats2,
    guides: Ints2,
    tuning: Floats1,
    actions: Ints1,
    worlds: Ints2,
    agents: Floats2,
    routes: Floats3,
    sweep: Floats3,
    feedback: Floats2,
    moving: ti.i32,
):
    """With `moving` 0, no time passes: new agents get their routes and contacts."""
    s = ti.static(
        bundle(nodes=nodes, edges=edges, tiles=tiles, index=index, field=field, targets=targets, guides=guides,
               tuning=tuning, actions=actions, worlds=worlds, agents=agents,
               routes=routes, sweep=sweep, feedback=feedback)
    )  # fmt: skip
    slots = sweep.shape[1]
    if ti.static(on_cpu()):  # a world at a time, while its agents are in the cache
        spread(4)
        for w in range(worlds.shape[0]):
            for i in range(w * slots, (w + 1) * slots):
                _act(s, w, i, moving)
            worlds[w, World.TICK] += moving
            sort_world(s, w)
            for i in range(w * slots, (w + 1) * slots):
                if agents[i, Agent.PLACE] >= 0:
                    _judge(s, w, i, moving)
    else:
        for i in range(agents.shape[0]):
            _act(s, i // slots, i, moving)
        for w in range(worlds.shape[0]):
            worlds[w, World.TICK] += moving
            sort_world(s, w)
        for i in range(agents.shape[0]):
            if agents[i, Agent.PLACE] >= 0:
                _judge(s, i // slots, i, moving)

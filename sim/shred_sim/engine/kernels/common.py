"""Array types, random numbers and plane geometry."""

import warnings
from collections import namedtuple
from types import SimpleNamespace
from typing import Any

from shred_sim.engine.layout import PARAM, Agent
from shred_sim.engine.runtime import start, ti
from shred_sim.scene.model import AgentType

Floats1: Any = ti.types.ndarray(ti.f32, ndim=1, needs_grad=False)
Floats2: Any = ti.types.ndarray(ti.f32, ndim=2, needs_grad=False)
Floats3: Any = ti.types.ndarray(ti.f32, ndim=3, needs_grad=False)
Ints1: Any = ti.types.ndarray(ti.i32, ndim=1, needs_grad=False)
Ints2: Any = ti.types.ndarray(ti.i32, ndim=2, needs_grad=False)
Field: Any = ti.types.ndarray(ti.i16, ndim=3, needs_grad=False)
Static: Any = ti.template()  # passed by reference, or fixed at compile time
vec2: Any = ti.math.vec2
vec4: Any = ti.math.vec4
Key: Any = ti.u32  # of a stream of random numbers
Flag: Any = ti.u1

P = SimpleNamespace(**PARAM)  # the agent table's column of each parameter
VEHICLE, PEDESTRIAN, CYCLIST, OTHER = (int(kind) for kind in AgentType)


def bundle(**tables: Any) -> Any:
    """A kernel's tables by name, in the one kind of container that `ti.static` accepts."""
    return namedtuple("Tables", tables)(**tables)


def on_cpu() -> bool:
    return start().name == "cpu"


def spread(block: int) -> None:
    """Configure the next loop. With one CPU thread it runs in the caller: waking a worker costs about 60 µs."""
    if on_cpu():
        ti.loop_config(**({"serialize": True} if start().threads == 1 else {"block_dim": block}))


# `spread` runs at compile time by design.
warnings.filterwarnings("ignore", '.*non-taichi function "spread"', SyntaxWarning)


@ti.func
def mix(a: Key, b: int) -> Key:
    """Hash two integers into one (the lowbias32 finaliser)."""
    h = ti.cast(a, ti.u32) ^ (ti.cast(b, ti.u32) * ti.u32(0x9E3779B1) + ti.u32(0x7F4A7C15))
    h = (h ^ (h >> 16)) * ti.u32(0x7FEB352D)
    h = (h ^ (h >> 15)) * ti.u32(0x846CA68B)
    return h ^ (h >> 16)


@ti.func
def uniform(key: Key, n: int) -> float:
    """The n-th number in [0, 1) of a key's stream."""
    return ti.cast(mix(key, n) >> 8, ti.f32) * (1.0 / 2**24)


@ti.func
def has(flags: float, mask: int) -> Flag:
    return (int(flags) & mask) != 0


@ti.func
def clamp(x: float, low: float, high: float) -> float:
    return ti.min(ti.max(x, low), high)


@ti.func
def to_frame(v: vec2, forward: vec2) -> vec2:
    """A vector as (ahead, left) of a unit direction."""
    return vec2(v.x * forward.x + v.y * forward.y, v.y * forward.x - v.x * forward.y)


@ti.func
def from_frame(v: vec2, forward: vec2) -> vec2:
    return vec2(v.x * forward.x - v.y * forward.y, v.x * forward.y + v.y * forward.x)


@ti.func
def pair(table: Static, row: int, column: int) -> vec2:
    return vec2(table[row, column], table[row, column + 1])


@ti.func
def half_size(s: Static, i: int) -> vec2:
    return 0.5 * pair(s.agents, i, Agent.LENGTH)


@ti.func
def extent(half: vec2, turn: vec2) -> vec2:
    """Half the size, along each axis of a frame, of a box that points along `turn` in it."""
    c, n = ti.abs(turn.x), ti.abs(turn.y)
    return vec2(half.x * c + half.y * n, half.x * n + half.y * c)


@ti.func
def box_gap(offset: vec2, turn: vec2, half: vec2, other_half: vec2) -> float:
    """The widest gap along the four box axes; negative if they overlap. The other's pose is in the first's frame."""
    mine = ti.abs(offset) - half - extent(other_half, turn)
    theirs = ti.abs(to_frame(offset, turn)) - other_half - extent(half, turn)
    return ti.max(mine.x, mine.y, theirs.x, theirs.y)


@ti.func
def raise_event(s: Static, i: int, event: int) -> None:
    s.agents[i, Agent.EVENTS] = int(s.agents[i, Agent.EVENTS]) | event


@ti.func
def set_motion(s: Static, i: int, heading: float, speed: float) -> None:
    """Store a heading and speed, with what follows from them."""
    c, n = ti.cos(heading), ti.sin(heading)
    s.agents[i, Agent.HEADING], s.agents[i, Agent.SPEED] = heading, speed
    s.agents[i, Agent.COS], s.agents[i, Agent.SIN] = c, n
    s.agents[i, Agent.VX], s.agents[i, Agent.VY] = speed * c, speed * n


@ti.func
def put(s: Static, row: int, first: int, values: Static) -> None:
    """Write part of an observation."""
    for n in ti.static(range(values.n)):
        s.out[row, first + n] = values[n]


@ti.func
def flag(condition: Flag) -> float:
    return ti.select(condition, 1.0, 0.0)


@ti.func
def soft(x: float) -> float:
    """Linear near zero and bounded by ±1."""
    return x / (1.0 + ti.abs(x))

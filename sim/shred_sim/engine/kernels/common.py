"""Types, random numbers and plane geometry."""

from enum import IntEnum, auto
from typing import Any

from shred_sim import formulas
from shred_sim.engine import agent_types
from shred_sim.engine.kernels.access import Flag as Flag
from shred_sim.engine.kernels.access import Static as Static
from shred_sim.engine.kernels.access import index_of, while_compiling
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver
from shred_sim.scene.model import AgentType

vec2: Any = ti.math.vec2

VEHICLE, PEDESTRIAN, CYCLIST, OTHER = (int(kind) for kind in AgentType)
clamp = while_compiling(formulas.clamp)
flag = while_compiling(formulas.flag)
has = while_compiling(formulas.has)
trait = while_compiling(agent_types.trait)


class Stream(IntEnum):
    """What a random number is for. Append to these: their values decide what every seed plays."""

    START = auto()
    LIFE = auto()
    COUNT = auto()
    ARRIVAL = auto()
    TRUCK = auto()
    PLACE = auto()
    COMPANION = auto()
    JITTER = auto()
    ASTRAY = auto()
    CROWD = auto()
    TARGET = auto()
    MASKED = auto()
    NO_GOAL = auto()
    ROUTE = auto()
    GOAL = auto()
    ACTION = auto()
    CAUTION = auto()
    RULE_BREAKING = auto()
    BAY = auto()
    WIDE = auto()
    LIFETIME = auto()
    PARTNER = auto()
    PAUSE = auto()
    TEMPER = auto()
    PULL_OUT = auto()
    HIDDEN_ROUTE = auto()
    STANDOFF = auto()


@ti.func
def mix(key: int, n: int) -> int:
    """A key for the n-th part of what `key` stands for (the lowbias32 finaliser)."""
    h = ti.cast(key, ti.u32) ^ (ti.cast(n, ti.u32) * ti.u32(0x9E3779B1) + ti.u32(0x7F4A7C15))
    h = (h ^ (h >> 16)) * ti.u32(0x7FEB352D)
    h = (h ^ (h >> 15)) * ti.u32(0x846CA68B)
    return ti.cast(h ^ (h >> 16), ti.i32)


@ti.func
def uniform(key: int, n: int) -> float:
    """The n-th number in [0, 1) of a key."""
    return ti.cast(ti.cast(mix(key, n), ti.u32) >> 8, ti.f32) * (1.0 / 2**24)


@ti.func
def this_steps_uniform(agent: Static, stream: int) -> float:
    return uniform(mix(agent.life.key, stream), agent.life.age)


@ti.func
def to_frame(v: vec2, forward: vec2) -> vec2:
    """A vector as (ahead, left) of a unit direction."""
    return vec2(v.x * forward.x + v.y * forward.y, v.y * forward.x - v.x * forward.y)


@ti.func
def from_frame(v: vec2, forward: vec2) -> vec2:
    return vec2(v.x * forward.x - v.y * forward.y, v.x * forward.y + v.y * forward.x)


@ti.func
def leftward(forward: vec2) -> vec2:
    return vec2(-forward.y, forward.x)


@ti.func
def direction(heading: float) -> vec2:
    return vec2(ti.cos(heading), ti.sin(heading))


@ti.func
def extent(half: vec2, turn: vec2) -> vec2:
    """Half the size, along each axis of a frame, of a box that points along `turn` in it."""
    cos, sin = ti.abs(turn.x), ti.abs(turn.y)
    return vec2(half.x * cos + half.y * sin, half.x * sin + half.y * cos)


@ti.func
def box_gap(offset: vec2, turn: vec2, half: vec2, other_half: vec2) -> float:
    """The widest gap along the four box axes; negative if they overlap. The other's pose is in the first's frame."""
    mine = ti.abs(offset) - half - extent(other_half, turn)
    theirs = ti.abs(to_frame(offset, turn)) - other_half - extent(half, turn)
    return ti.max(mine.x, mine.y, theirs.x, theirs.y)


@ti.func
def set_motion(agent: Static, heading: float, speed: float) -> None:
    agent.kinematics.heading = heading
    agent.kinematics.forward = direction(heading)
    agent.kinematics.speed = speed


@ti.func
def has_traffic_sense(s: Static, agent: Static) -> Flag:
    return s.config.traffic_sense != 0 and agent.body.driver == Driver.POLICY


@ti.func
def manoeuvres(s: Static, agent: Static) -> Flag:
    return s.config.manoeuvres != 0 and agent.body.driver == Driver.POLICY


@ti.func
def paid_as(s: Static, agent: Static) -> int:
    """The type whose comfort limits and wanted speed it has."""
    return ti.select(s.config.paid_as_vehicles, VEHICLE, agent.body.type)


@ti.func
def type_speed_cap_mps(s: Static, agent: Static) -> float:
    return trait(ti.select(s.config.capped_as_vehicles, VEHICLE, agent.body.type), "speed_cap_mps")


@while_compiling
def first_agent(s: Any, world: Any) -> Any:
    """A world's agents are consecutive rows of the agent table, and so are its places in the neighbour grid."""
    return index_of(world) * s.config.slots_per_world


@while_compiling
def agent_range(s: Any, world: Any) -> tuple[Any, Any]:
    first = first_agent(s, world)
    return first, first + s.config.slots_per_world


@while_compiling
def model_command(s: Any, agent: Any) -> Any:
    return s.commands[s.config.first_model_command + index_of(agent)]


@while_compiling
def world_of(s: Any, i: Any) -> Any:
    return s.worlds[i // s.config.slots_per_world]

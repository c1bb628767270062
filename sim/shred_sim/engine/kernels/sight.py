"""Line of sight, in worlds with occlusion. Seen from above, a vehicle or another large box hides what is behind it."""

from shred_sim.engine.kernels.common import Flag, Static, box_gap, to_frame, vec2
from shred_sim.engine.kernels.grid import Ranking, rank, ranked_agent
from shred_sim.engine.kernels.search import finds, search
from shred_sim.engine.runtime import ti
from shred_sim.line_of_sight import LEAST_HIDING_RADIUS_M
from shred_sim.scene.edges import LEVEL_M

_ALL_RAYS = 0b111  # to the other's rear, middle and front


@ti.func
def _blocks(box: Static, eye: vec2, target: vec2) -> Flag:
    length = (target - eye).norm() + 1e-6
    ray = (target - eye) / length
    offset, turn = to_frame(box.kinematics.xy - 0.5 * (eye + target), ray), to_frame(box.kinematics.forward, ray)
    return box_gap(offset, turn, vec2(0.5 * length, 0.0), 0.5 * box.body.size) < 0.0


@ti.func
def _may_hide(entry: Static, middle: vec2, ray: vec2, half: vec2, z: float) -> Flag:
    """Whether it is large enough, and reaches into a box round the rays."""
    beyond = ti.abs(to_frame(entry.xy - middle, ray)) - half
    hides = (entry.radius > LEAST_HIDING_RADIUS_M) & (ti.abs(entry.z - z) < LEVEL_M) & (entry.gone == 0)
    return hides & (beyond.max() < entry.radius)


@ti.func
def sees(s: Static, world: Static, agent: Static, other: Static) -> Flag:
    """From the agent's centre: the other's rear, middle or front.

    Call it under an `if` of its own. Taichi runs a function's body even where an `and` before the call is false.
    """
    blocked = 0
    if world.occlusion:
        eye, target, half_m = agent.kinematics.xy, other.kinematics.xy, 0.5 * other.body.size.x
        end = half_m * other.kinematics.forward
        middle, ray, reach = 0.5 * (eye + target), (target - eye).normalized(1e-6), 0.5 * (target - eye).norm() + half_m
        near = search(s, world, agent, middle, reach + world.grid.largest_radius)
        while finds(s, near, _may_hide, middle, ray, vec2(reach, half_m), agent.kinematics.z):
            if near.place != other.life.grid_place:
                for n in range(3):
                    blocked |= int(_blocks(s.agents[s.grid[near.place].agent], eye, target + (n - 1) * end)) << n
            if blocked == _ALL_RAYS:
                break
    return blocked != _ALL_RAYS


@ti.func
def rank_if_seen(s: Static, world: Static, agent: Static, best: Static, ranking: Ranking) -> None:
    """The line of sight is only worked out to one who would get a place."""
    is_seen = True
    if world.occlusion:
        if ranking < best[best.n - 1]:
            is_seen = sees(s, world, agent, s.agents[ranked_agent(ranking)])
    if is_seen:
        rank(best, ranking)

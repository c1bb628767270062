"""Line of sight, in worlds with occlusion. Seen from above, a vehicle or another large box hides what is behind it."""

from shred_sim.engine.kernels.common import Flag, Static, box_gap, to_frame, vec2
from shred_sim.engine.kernels.grid import cells_near, places_in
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
def sees(s: Static, world: Static, agent: Static, other: Static) -> Flag:
    """From the agent's centre: the other's rear, middle or front."""
    blocked = 0
    if world.occlusion:
        eye, target = agent.kinematics.xy, other.kinematics.xy
        end = 0.5 * other.body.size.x * other.kinematics.forward
        middle, ray, reach = 0.5 * (eye + target), (target - eye).normalized(1e-6), 0.5 * (target - eye).norm()
        low, high = cells_near(world, middle, reach + end.norm() + world.grid.largest_radius)
        for row in range(low.y, high.y + 1):
            first, last = places_in(s, world, row, low, high)
            for place in range(first, last):
                entry = s.grid[place]
                in_the_way = ti.abs(to_frame(entry.xy - middle, ray).y) < entry.radius + end.norm()
                third = place != agent.life.grid_place and place != other.life.grid_place and not entry.gone
                hides = entry.radius > LEAST_HIDING_RADIUS_M and ti.abs(entry.z - agent.kinematics.z) < LEVEL_M
                if in_the_way and third and hides:
                    for n in range(3):
                        blocked |= int(_blocks(s.agents[entry.agent], eye, target + (n - 1) * end)) << n
    return blocked != _ALL_RAYS

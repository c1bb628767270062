"""Which agent of a picture is under the pointer, and what to say of it."""

import numpy as np

from shred_sim.scenario.model import Point
from shred_sim.scene.geometry import cross, direction, dot
from shred_sim.scene.model import AgentType
from shred_studio.editor.wording import agent_name, speed_text
from shred_studio.render.picture import Picture

_REACH_PX = 4.0


def row_at(picture: Picture, step: int, point: Point) -> int | None:
    """In the picture's rollouts, of the agent that is drawn solid there."""
    r, lead = picture.rollouts, picture.rollout or 0
    if r is None or not len(r.type) or picture.log_alone:
        return None
    step = min(step, r.steps)
    offset, forward = point - r.position[lead, :, step, :2], direction(r.heading[lead, :, step])
    past_ends_m = np.abs(dot(forward, offset)) - r.length[lead] / 2
    past_sides_m = np.abs(cross(forward, offset)) - r.width[lead] / 2
    visible = r.valid[lead, :, step] & np.isin(r.type, [kind for kind in AgentType if kind.label not in picture.hidden])
    outside_m = np.where(visible, np.maximum(past_ends_m, past_sides_m), np.inf)
    return int(outside_m.argmin()) if outside_m.min() * picture.view.scale < _REACH_PX else None


def agent_tip(picture: Picture, step: int, point: Point) -> str:
    r, row = picture.rollouts, row_at(picture, step, point)
    if r is None or row is None:
        return ""
    if r.obstacle[row]:
        return f"{agent_name(r, row)}\nObstacle"
    speed_mps = round(float(r.speed[picture.rollout or 0, row, min(step, r.steps)]), 1) + 0.0  # never -0.0
    return f"{agent_name(r, row)}\n{speed_text(speed_mps)}"

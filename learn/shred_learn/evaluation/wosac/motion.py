"""Features of one agent's motion and of pairs of agents. Poses are (..., agents, steps, 4): x, y, z and heading."""

import math

import torch
from torch import Tensor

from shred_sim.scene.model import DT_S

NOTHING_NEAR_M = 1e10
MOST_TTC_S = 5.0


def _wrap(angle: Tensor) -> Tensor:
    return torch.remainder(angle + math.pi, 2 * math.pi) - math.pi


def _difference(series: Tensor, central: bool) -> Tensor:
    """Change per step along the last axis; NaN where a neighbour is missing."""
    gap = torch.full_like(series[..., :1], math.nan)
    if central:
        return torch.cat([gap, (series[..., 2:] - series[..., :-2]) / 2, gap], dim=-1)
    return torch.cat([gap, series.diff(dim=-1)], dim=-1)


def speeds(poses: Tensor, axes: int, central: bool) -> Tensor:
    return sum((_difference(poses[..., k], central) ** 2 for k in range(axes)), poses.new_zeros(())).sqrt() / DT_S


def kinematics(poses: Tensor, central: bool) -> list[Tensor]:
    """Linear speed and acceleration, then angular speed and acceleration."""
    speed, change = speeds(poses, 3, central), _difference(poses[..., 3], central)
    if central:
        turn = _wrap(2 * change) / 2
        angular = [turn / DT_S, _wrap(2 * _difference(turn, True)) / 2 / DT_S**2]
    else:
        angular = [_wrap(change) / DT_S, _wrap(_difference(_wrap(change) / DT_S, False)) / DT_S]
    return [speed, _difference(speed, central) / DT_S, *angular]


def both_neighbours(mask: Tensor, central: bool) -> Tensor:
    """Where a difference of a masked series can be taken."""
    no = torch.zeros_like(mask[..., :1])
    return torch.cat(
        [no, mask[..., 2:] & mask[..., :-2], no] if central else [no, mask[..., 1:] & mask[..., :-1]], dim=-1
    )


def _in_frame(dx: Tensor, dy: Tensor, heading: Tensor) -> tuple[Tensor, Tensor]:
    cos, sin = heading.cos(), heading.sin()
    return dx * cos + dy * sin, dy * cos - dx * sin


def nearest_object(poses: Tensor, valid: Tensor, size: Tensor, ego: int, rounded: bool) -> Tensor:
    """(R, T): signed distance from one agent's box to the nearest other. Poses are (R, A, T, 4), sizes (A, 3)."""
    radius = 0.35 * size[:, :2].amin(dim=1) * rounded
    half = size[:, :2] / 2 - radius[:, None]
    offset = poses[..., :2] - poses[:, ego, None, :, :2]
    others = valid & valid[:, ego, None] & (torch.arange(len(size), device=size.device) != ego)[:, None]
    apart, reach = torch.where(others, offset.norm(dim=-1), math.inf), size[:, :2].norm(dim=1) / 2
    # Only boxes whose bounding circles come nearer than the nearest centre can be the nearest.
    r, j, t = (others & (apart - (reach + reach[ego])[:, None] <= apart.amin(dim=1, keepdim=True))).nonzero(
        as_tuple=True
    )
    dx, dy, turn = *offset[r, j, t].unbind(1), poses[r, j, t, 3] - poses[r, ego, t, 3]
    mine = half[ego].expand(len(j), 2)
    there = _from_box(*_in_frame(dx, dy, poses[r, ego, t, 3]), turn, mine, half[j])
    back = _from_box(*_in_frame(-dx, -dy, poses[r, j, t, 3]), -turn, half[j], mine)
    separation = torch.maximum(there[0], back[0])
    distance = torch.where(separation > 0, torch.minimum(there[1], back[1]), separation) - radius[ego] - radius[j]
    nearest = poses.new_full((valid.shape[0] * valid.shape[2],), NOTHING_NEAR_M)
    return nearest.scatter_reduce_(0, r * valid.shape[2] + t, distance, "amin").view(len(valid), -1)


def _from_box(x: Tensor, y: Tensor, turn: Tensor, half: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """Of another box at (x, y) in a box's frame: the widest gap along its two axes, and its nearest corner's
    distance.
    """
    cos, sin, signs = turn.cos(), turn.sin(), x.new_tensor([[1, 1, -1, -1], [1, -1, 1, -1]])[..., None]
    xs = x + signs[0] * other[:, 0] * cos - signs[1] * other[:, 1] * sin
    ys = y + signs[0] * other[:, 0] * sin + signs[1] * other[:, 1] * cos
    gaps = [torch.maximum(v.amin(dim=0), -v.amax(dim=0)) - half[:, k] for k, v in enumerate((xs, ys))]
    corners = torch.hypot((xs.abs() - half[:, 0]).clamp_min(0), (ys.abs() - half[:, 1]).clamp_min(0))
    return torch.maximum(*gaps), corners.amin(dim=0)


def time_to_collision(poses: Tensor, speed: Tensor, valid: Tensor, size: Tensor, ego: int) -> Tensor:
    """(R, T): seconds until one agent would reach the one that it follows."""
    own = poses[:, ego, None]
    x, y = _in_frame(poses[..., 0] - own[..., 0], poses[..., 1] - own[..., 1], own[..., 3])
    turn = (poses[..., 3] - own[..., 3]).abs()  # Quirk: not wrapped
    cos, sin, length, width = turn.cos().abs(), turn.sin().abs(), size[:, 0, None], size[:, 1, None]
    gap = x - size[ego, 0] / 2 - (length * cos + width * sin) / 2
    beside = y.abs() - size[ego, 1] / 2 - (length * sin + width * cos) / 2
    follows = (
        valid & (gap > 0) & (beside < 0) & (turn <= math.radians(75)) & ((beside < -0.5) | (turn <= math.radians(10)))
    )
    gap, leader = torch.where(follows, gap, math.inf).min(dim=1)
    closing = speed[:, ego] - speed.gather(1, leader[:, None])[:, 0]
    return torch.where(closing > 0, (gap / closing).clamp_max(MOST_TTC_S), MOST_TTC_S)

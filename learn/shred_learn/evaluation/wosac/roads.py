"""Features that need the map: distance to the road edge, and red lights."""

import math

import numpy as np
import torch
from torch import Tensor

from shred_sim.errors import InputError
from shred_sim.scene.model import LaneKind, Light, Scene

Z_STRETCH = 3.0
_CELL_M = 3.0
_SLACK_M = 0.25  # the official cost projects in the plane, so it is only nearly a distance
_PAIRS_AT_ONCE = 2_000_000


def as_official(values: np.ndarray, device: torch.device) -> Tensor:
    """The official evaluator rounds positions to float32 in the world's frame."""
    return torch.from_numpy(np.asarray(values, np.float32)).to(device, torch.float64)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _share(offset: Tensor, along: Tensor) -> Tensor:
    """Where a point projects on a segment, in the plane: 0 at its start and 1 at its end."""
    squared = along[..., 0] ** 2 + along[..., 1] ** 2
    return (offset[..., 0] * along[..., 0] + offset[..., 1] * along[..., 1]) / torch.where(
        squared > 0, squared, math.inf
    )


class EdgeDistance:
    def __init__(self, edges: tuple[np.ndarray, ...], device: torch.device, stretch: float = Z_STRETCH) -> None:
        lines = [line for line in edges if len(line) > 1]
        if not lines:
            raise InputError("the map has no road edges, which the metric needs")
        before, after, first, longest = [], [], 0, max(map(len, lines))
        for line in lines:
            own = first + np.arange(len(line) - 1)
            closed = len(line) == longest and np.linalg.norm(line[0] - line[-1]) < 1.0  # Quirk: only the longest
            before.append(np.roll(own, 1) if closed else np.append(own[0], own[:-1]))
            after.append(np.roll(own, -1) if closed else np.append(own[1:], own[-1]))
            first += len(own)
        self._start = as_official(np.concatenate([line[:-1] for line in lines]), device)
        self._along = as_official(np.concatenate([line[1:] for line in lines]), device) - self._start
        self._before, self._after = (torch.from_numpy(np.concatenate(links)).to(device) for links in (before, after))
        self._scale = self._start.new_tensor([1.0, 1.0, stretch])

    def of_boxes(self, poses: Tensor, size: Tensor) -> Tensor:
        """For poses (R, A, T, 4): how far the worst bottom corner is beyond the edge."""
        x, y, z, heading = poses.unbind(-1)
        signs = poses.new_tensor([[1, 1, -1, -1], [1, -1, 1, -1]])[..., None, None, None]
        along, across, cos, sin = (
            signs[0] * size[:, 0, None] / 2,
            signs[1] * size[:, 1, None] / 2,
            heading.cos(),
            heading.sin(),
        )
        bottom = (z - size[:, 2, None] / 2).expand(4, *z.shape)
        corners = torch.stack([x + along * cos - across * sin, y + along * sin + across * cos, bottom], dim=-1)
        return self.of_points(corners.reshape(-1, 3).float().double()).view(corners.shape[:-1]).amax(dim=0)

    def of_points(self, points: Tensor) -> Tensor:
        k = self._nearest(points)
        offset, along = points - self._start[k], self._along[k]
        share = _share(offset, along)
        other = torch.where(share < 0, self._before[k], torch.where(share > 1, self._after[k], k))
        side, other_side = _cross(offset, along).sign(), _cross(points - self._start[other], self._along[other]).sign()
        turns_left = _cross(along, self._along[other]) * torch.where(share < 0, -1, 1) > 0
        sign = torch.where(turns_left, torch.maximum(side, other_side), torch.minimum(side, other_side))
        return sign * (offset - share.clamp(0, 1)[:, None] * along)[:, :2].norm(dim=1)

    def _cost(self, points: Tensor, k: Tensor) -> Tensor:
        offset, along = points - self._start[k], self._along[k]
        return ((offset - _share(offset, along).clamp(0, 1)[..., None] * along) * self._scale).norm(dim=-1)

    def _nearest(self, points: Tensor) -> Tensor:
        """The first of the nearest segments. Points share a cell, and each cell a short list of candidates."""
        origin = points.amin(dim=0)
        scaled = (points - origin) * self._scale
        steps = (scaled / _CELL_M).long().clamp_max(2**20 - 1)
        keys, cell = torch.unique((steps[:, 0] << 40) + (steps[:, 1] << 20) + steps[:, 2], return_inverse=True)
        centres = scaled.new_zeros(len(keys), 3).index_add_(0, cell, scaled) / torch.bincount(cell)[:, None]
        spread = scaled.new_zeros(len(keys)).scatter_reduce_(0, cell, (scaled - centres[cell]).norm(dim=1), "amax")
        middles, halves = (
            (self._start + self._along / 2 - origin) * self._scale,
            (self._along * self._scale).norm(dim=1) / 2,
        )
        lists, rows = [], max(1, _PAIRS_AT_ONCE // len(middles))
        for first in range(0, len(keys), rows):
            gaps = torch.cdist(centres[first : first + rows], middles)
            bound = gaps.amin(dim=1) + 2 * spread[first : first + rows] + _SLACK_M
            lists.append((gaps - halves <= bound[:, None]).nonzero() + steps.new_tensor([first, 0]))
        owner, candidates = torch.cat(lists).unbind(1)
        counts = torch.bincount(owner, minlength=len(keys))
        starts, nearest = counts.cumsum(0) - counts, torch.empty_like(cell)
        order = counts[cell].argsort()  # points with lists of like length are padded together
        for part in order.split(max(256, _PAIRS_AT_ONCE // 8 // int(counts.max()))):
            length = counts[cell[part]]
            places = torch.minimum(torch.arange(int(length[-1]), device=cell.device), length[:, None] - 1)
            options = candidates[starts[cell[part], None] + places]
            nearest[part] = options.gather(1, self._cost(points[part, None], options).argmin(dim=1, keepdim=True))[:, 0]
        return nearest


def red_light_violations(scene: Scene, xy: Tensor, steps: slice) -> Tensor:
    """(R, A, T - 1) for centres (R, A, T, 2) at the log's `steps`: whether each step but the first ran a red light."""
    log, device = scene.log, xy.device
    assert log is not None
    lanes = {
        k: lane.points[:, :2]
        for k, lane in enumerate(scene.map.lanes)
        if lane.kind == LaneKind.STREET and len(lane.points) > 1
    }
    violated = torch.zeros_like(xy[..., 1:, 0], dtype=torch.bool)
    if not lanes or not scene.map.signals:
        return violated
    longest = max(map(len, lanes.values()))
    lanes = {
        k: line if len(line) == longest else np.append(line, [[0, 0]], axis=0) for k, line in lanes.items()
    }  # Quirk
    start = as_official(np.concatenate([line[:-1] for line in lanes.values()]), device)
    along = as_official(np.concatenate([line[1:] for line in lanes.values()]), device) - start
    owner = torch.from_numpy(np.repeat(list(lanes), [len(line) - 1 for line in lanes.values()])).to(device)
    for row, signal in enumerate(scene.map.signals):
        red = torch.from_numpy(log.lights[row, steps][1:] == Light.RED).to(device)
        if signal.lane in lanes and red.any():
            own, stop = (owner == signal.lane).nonzero()[:, 0], as_official(log.light_points[row, steps], device)
            k = own[_nearest_lane_segment(stop, start[own], along[own])]
            past = _share(xy - start[k], along[k]) - _share(stop - start[k], along[k])
            crossed = (past[..., :-1] < 0) & (past[..., 1:] > 0) & red
            if crossed.any():
                found = [_nearest_lane_segment(part, start, along) for part in xy[..., 1:, :][crossed].split(256)]
                violated[crossed] |= owner[torch.cat(found)] == signal.lane
    return violated


def _nearest_lane_segment(points: Tensor, start: Tensor, along: Tensor) -> Tensor:
    offset = points[:, None] - start
    return (offset + _share(offset, along).clamp(0, 1)[..., None] * along).norm(dim=-1).argmin(dim=1)  # Quirk: a plus

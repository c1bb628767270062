"""A traffic model of one's own, scored on the Waymo Open Sim Agents Challenge beside a baseline.

python examples/traffic_model.py SCENES [ENTRY.tar.gz]
shred-studio eval wosac SCENES --policy examples.traffic_model:FollowTheLeader
"""

import sys

import torch
from torch import Tensor

import shred_studio as shred

DT_S, MOVING_MPS = 0.1, 0.5


@shred.traffic_model(name="follow-the-leader")
class FollowTheLeader(torch.nn.Module):
    """Each agent goes on as it was going, with an acceleration and a turn of its own, and brakes for the one ahead."""

    def __init__(self) -> None:
        super().__init__()
        self.spread = torch.nn.Parameter(torch.tensor([0.4, 0.01]))  # m/s² and rad/s
        self.braking_mps2 = torch.nn.Parameter(torch.tensor(3.0))

    def forward(self, state: shred.TrafficState) -> Tensor:
        position, heading, speed = state.position[:, :, -1], state.heading[:, :, -1], state.speed[:, :, -1]
        accel, turn = (self.spread * state.normal(2, each_step=False)).unbind(-1)
        moving = speed.abs() > MOVING_MPS
        heading = heading + moving * turn * DT_S
        forward = torch.stack([heading.cos(), heading.sin()], dim=-1)
        speed = torch.minimum(moving * (speed + accel * DT_S), self.safe_speed(state, forward))
        position = position + (speed * DT_S)[..., None] * forward
        return torch.cat([position, heading[..., None]], dim=-1)  # (worlds, agents, 3)

    def safe_speed(self, state: shred.TrafficState, forward: Tensor) -> Tensor:
        """From which each could stop behind whoever is in line ahead of it."""
        now = state.position[:, :, -1]
        x, y = (now[:, None] - now[:, :, None]).float().unbind(-1)  # (worlds, agents, others)
        cos, sin = forward[:, :, None].unbind(-1)
        ahead, aside = x * cos + y * sin, y * cos - x * sin
        in_line = (ahead > 0) & (2 * aside.abs() < state.width[:, None] + state.width[:, :, None])
        gap = (ahead - (state.length[:, None] + state.length[:, :, None]) / 2 - 1.0).clamp(min=0)
        safe = (state.speed[:, None, :, -1] ** 2 + 2 * self.braking_mps2 * gap).sqrt()
        return safe.where(in_line & state.valid[:, None, :, -1], torch.inf).amin(dim=-1)


def main(scenes: str, submission: str | None = None) -> None:
    mine = shred.score_wosac(scenes, FollowTheLeader(), submission=submission, account="me@example.org")
    for result in (mine, shred.score_wosac(scenes, "constant-velocity")):
        figures = f"meta-metric {result['metametric']:.3f}, minADE {result['min_average_displacement_error']:.2f} m"
        print(f"{result['policy']}: {figures}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if 1 < len(sys.argv) < 4 else sys.exit(__doc__)

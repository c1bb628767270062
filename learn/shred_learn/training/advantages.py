"""GAE with V-trace, and the choice of segments to replay."""

import torch
from torch import Tensor


def vtrace(
    reward: Tensor, value: Tensor, terminated: Tensor, valid: Tensor, ratio: Tensor, gamma: float, lam: float
) -> Tensor:
    """Advantages (T, N) from values (T + 1, N). Both clips are 1; with all ratios 1 this is plain GAE."""
    weight, onward = ratio.clamp_max(1.0) * valid, gamma * (1.0 - terminated)
    advantage = weight * (reward + onward * value[1:] - value[:-1])
    carry = lam * onward * weight
    for t in range(len(reward) - 2, -1, -1):
        advantage[t].addcmul_(carry[t], advantage[t + 1])
    return advantage


def moment_sums(values: Tensor, valid: Tensor) -> Tensor:
    """The count, sum and sum of squares of the live entries, in a form that adds up over ranks."""
    kept = values * valid
    return torch.stack([valid.sum(), kept.sum(), (kept * kept).sum()])


def standardise(values: Tensor, sums: Tensor) -> Tensor:
    mean, square = sums[1:] / sums[0].clamp_min(1.0)
    return (values - mean) / ((square - mean**2).clamp_min(0.0).sqrt() + 1e-8)


def prioritise(advantage: Tensor, draws: int, alpha: float, beta: float) -> tuple[Tensor, Tensor]:
    """Segments drawn with replacement in proportion to their summed |advantage| ** alpha, and weights that undo it."""
    mass = advantage.abs().sum(dim=0)
    chance = torch.where(mass > 0, mass**alpha, 0.0) + 1e-12
    chance /= chance.sum()
    chosen = torch.multinomial(chance, draws, replacement=True)
    return chosen, ((mass > 0).sum().clamp_min(1) * chance[chosen]) ** -beta

"""A value head that predicts normalised returns and keeps its real-scale output when the statistics move
(appendix D).
"""

import torch
from torch import Tensor, nn

MIN_SCALE = 1e-4


class PopArt(nn.Linear):
    moments: Tensor  # running sums of 1, the mean return and the mean squared return, which corrects their bias
    mean: Tensor
    scale: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 1)
        self.register_buffer("moments", torch.zeros(3))
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("scale", torch.ones(()))

    def real(self, normalised: Tensor) -> Tensor:
        return normalised * self.scale + self.mean

    def normalised(self, real: Tensor) -> Tensor:
        return (real - self.mean) / self.scale

    @torch.no_grad()
    def update(self, sums: Tensor, decay: float) -> None:
        """Take in a batch's count, sum and sum of squares of returns. A count of zero changes nothing."""
        seen = sums[0] > 0
        self.moments.copy_(torch.where(seen, decay * self.moments + (1 - decay) * sums / sums[0], self.moments))
        mean = torch.where(seen, self.moments[1] / self.moments[0], self.mean)
        spread = (self.moments[2] / self.moments[0] - mean**2).clamp_min(MIN_SCALE**2).sqrt()
        scale = torch.where(seen, spread, self.scale)
        self.weight.mul_(self.scale / scale)
        self.bias.copy_((self.scale * self.bias + self.mean - mean) / scale)
        self.mean.copy_(mean)
        self.scale.copy_(scale)

"""Acting in single precision on a CPU. On AMD's cores with AVX-512, oneDNN multiplies over twice as fast as MKL."""

from collections.abc import Sequence

import torch
from torch import Tensor

PAYS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_LEAST_ROWS, _SIZES_PER_DOUBLING = 8, 16


def suits(rows: Tensor) -> bool:
    """It gives no gradients. A row's result does not depend on how many there are."""
    is_plain = rows.is_cpu and rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return PAYS and is_plain and not torch.is_grad_enabled()


def through(rows: Tensor, layers: Sequence[tuple[Tensor, Tensor | None]], activation: str = "none") -> Tensor:
    """Linear layers, as weights and biases. oneDNN compiles code for each number of rows, so that is rounded up."""
    count = len(rows)
    if spare := -count % max(_LEAST_ROWS, 2 ** count.bit_length() // (2 * _SIZES_PER_DOUBLING)):
        rows = torch.cat([rows, rows.new_zeros(spare, *rows.shape[1:])])
    for weight, bias in layers:
        rows = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, activation, [], "")
    return rows[:count]


def lstm_cell(inputs: Tensor, state: tuple[Tensor, Tensor], *weights: Tensor) -> tuple[Tensor, Tensor]:
    """As `torch.lstm_cell`."""
    (hidden, cell), (of_inputs, of_hidden, *biases) = state, weights
    layer = torch.cat([of_inputs, of_hidden], dim=1), torch.add(*biases)
    admit, keep, candidate, show = through(torch.cat([inputs, hidden], dim=1), [layer]).chunk(4, dim=1)
    cell = torch.addcmul(keep.sigmoid() * cell, admit.sigmoid(), _tanh(candidate))
    return show.sigmoid() * _tanh(cell), cell


def _tanh(values: Tensor) -> Tensor:
    """Torch's own goes through MKL, and takes five times as long there."""
    return (2 * values).sigmoid_().mul_(2).sub_(1)

"""Linear layers in 8-bit integers, about twice as fast on a CPU as 32-bit floats.

Plain dynamic quantisation loses too much, because a few channels of a transformer's activations are twenty times the
size of the rest. Here each channel is centred and part of its size is moved into the weights (SmoothQuant, Xiao and
others 2023). Each token then has a scale of its own, so no post's score depends on the rest of its batch.
"""

import os

import torch
from torch import Tensor, nn

# oneDNN and torch would each keep a kernel for every size of batch, at hundreds of megabytes and no gain in speed.
for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(cache, "32")

ZERO_POINT = 128
MIGRATION_STRENGTH = 0.6


def supports_fast_int8() -> bool:
    """Return whether this CPU has the instructions that make int8 faster than float32."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


class Int8Linear(nn.Module):
    """An int8 linear layer. Its first call runs in float32 and calibrates it, so pass a few hundred typical tokens."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.float_parameters: tuple[Tensor, Tensor] | None = weight, bias

    def forward(self, rows: Tensor) -> Tensor:
        if float_parameters := self.float_parameters:
            self.float_parameters = None
            self._quantize(*float_parameters, rows.flatten(0, -2))
            return nn.functional.linear(rows, *float_parameters)
        rows = torch.addcmul(self.shift, rows, self.gain)
        step = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min_(1e-8).div_(127)
        # numpy casts four times as fast as torch.
        levels = torch.from_numpy(torch.addcmul(self.rounding_offset, rows, 1 / step, out=rows).numpy().astype("u1"))
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, ZERO_POINT, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.offset, product, step, out=product)

    def _quantize(self, weight: Tensor, bias: Tensor, activations: Tensor) -> None:
        """Quantize `weight`, smoothing each channel by its range in `activations`."""
        centre, deviation = activations.mean(0), activations.std(0)
        deviation = deviation.clamp_min(deviation.mean() / 2 + 1e-8)
        smoothing_factors = deviation**MIGRATION_STRENGTH / weight.norm(dim=0).clamp_min(1e-8) ** (
            1 - MIGRATION_STRENGTH
        )
        self.gain, self.shift = 1 / smoothing_factors, -centre / smoothing_factors
        self.offset = bias + weight @ centre
        self.rounding_offset = torch.full_like(centre, ZERO_POINT + 0.5)  # a scalar would disable vectorization
        # In slices, since a head of 100,000 rows would otherwise be copied three times over.
        scales, levels = zip(*(quantize_weights(part * smoothing_factors) for part in weight.split(4096)), strict=True)
        self.scales, self.zeros = torch.cat(scales), torch.zeros(len(weight), dtype=torch.long)
        self.packed = torch.ops.onednn.qlinear_prepack(torch.cat(levels), None)


def quantize_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Quantize `weight` with one scale per row.

    AVX2 adds adjacent products in 16 bits, so the sum of each pair of weights is kept within 128.
    """
    pairs = weight.unflatten(1, (-1, 2)).sum(2)
    scales = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1)).clamp_min(1e-12) / 127
    return scales, (weight / scales[:, None]).round_().to(torch.int8)

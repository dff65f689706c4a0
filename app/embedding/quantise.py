"""Projections with 8-bit weights, fitted to the values that reach them on sample texts."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, Module

from app.embedding.graph import Projection, constant
from app.embedding.vino import ops

# A few input channels are far larger than the rest, which 8 bits serve badly. This share of each
# channel's size moves into the weights (SmoothQuant, Xiao et al., 2022).
SMOOTHING = {"attend": 0.5, "widen": 0.3, "narrow": 0.3}
DAMPING = 0.1


def record_inputs(model: Module, run: Callable[[], object]) -> dict[Module, Tensor]:
    """Every row that each linear layer is given during `run`."""
    seen = defaultdict(list)
    hooks = [
        layer.register_forward_pre_hook(lambda it, given: seen[it].append(given[0].flatten(0, -2)))
        for layer in model.modules()
        if isinstance(layer, Linear)
    ]
    run()
    for hook in hooks:
        hook.remove()
    return {layer: torch.cat(seen.pop(layer)) for layer in list(seen)}


def project_in_8_bits(inputs: dict[Module, Tensor], x: Any, by: Projection) -> tuple[Any, Any]:
    """OpenVINO scales x to 8 bits as it runs, so no input can be outside a fitted range."""
    seen, weight, bias, restored = inputs[by.source], by.weight, by.bias, x
    if share := SMOOTHING.get(by.role):
        # After GELU most values are zero already, and a shift would spoil that.
        centre = seen.mean(dim=0) * (by.role != "narrow")
        reach = (seen - centre).abs().amax(dim=0)
        pull = weight.norm(dim=0).clamp(min=1e-6)
        spread = reach.clamp(min=reach.median() * 0.7) ** share / pull ** (1 - share)
        seen, weight, bias = (seen - centre) / spread, weight * spread, bias + weight @ centre
        x = ops.multiply(x, constant(1 / spread[None]))
        if centre.any():
            x = ops.add(x, constant(-(centre / spread)[None]))
        restored = ops.add(ops.multiply(x, constant(spread[None])), constant(centre[None]))

    scale = weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
    steps = _round_together(weight / scale, seen)
    bias = bias + (weight - steps * scale) @ seen.mean(dim=0)
    stored = ops.convert(ops.constant(steps.to(torch.int8).numpy()), "f32")
    product = ops.matmul(x, ops.multiply(stored, constant(scale)), False, True)
    return ops.add(product, constant(bias[None])), restored


def _round_together(weight: Tensor, seen: Tensor) -> Tensor:
    """GPTQ (Frantar et al., 2022): later columns make up for each column's rounding error."""
    covariance = seen.T.cov()
    covariance += DAMPING * covariance.diag().mean() * torch.eye(len(covariance))
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
    carry = torch.linalg.cholesky(inverse, upper=True)
    carry = carry / carry.diag()[:, None]
    columns = weight.T.contiguous()
    errors = torch.zeros_like(columns)
    for start in range(0, len(columns), 64):
        block = slice(start, start + 64)
        columns[block] -= carry[:start, block].T @ errors[:start]
        for n in range(len(columns))[block]:
            exact = columns[n] - carry[start:n, n] @ errors[start:n]
            columns[n] = exact.round().clamp(-127, 127)
            errors[n] = exact - columns[n]
    return columns.T.contiguous()

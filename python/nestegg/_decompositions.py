"""Spells out the ATen ops for which torch-mlir has no lowering to linalg."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

aten = torch.ops.aten
# The `mask_type` of a mask that has a row for each sequence.
PADDING_MASK = 1


def _split(whole: Tensor, sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    """PyTorch's own goes through `as_strided`, which the importer takes only at fixed sizes."""
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [aten.slice(whole, dim, start, end) for start, end in bounds]


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    weights: Tensor,
    biases: Tensor,
    out_weights: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    needs_shares: bool = True,
    averages_shares: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor]:
    """What `nn.MultiheadAttention` calls when no gradient is wanted."""
    parts = zip((query, key, value), weights.chunk(3), biases.chunk(3), strict=True)
    q, k, v = (functional.linear(*it).unflatten(2, (heads, -1)).transpose(1, 2) for it in parts)
    scores = q * (width // heads) ** -0.5 @ k.mT
    if mask is not None:
        is_hidden = mask.bool()[:, None, None] if mask_type == PADDING_MASK else mask.bool()
        scores = scores.masked_fill(is_hidden, -torch.inf)
    shares = scores.softmax(-1)
    mixed = functional.linear((shares @ v).transpose(1, 2).flatten(2), out_weights, out_bias)
    if not needs_shares:
        return mixed, query.new_empty(0)
    return mixed, shares.mean(1) if averages_shares else shares


def _encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:  # noqa: ANN401
    """What `nn.TransformerEncoderLayer` calls then."""
    projections, (uses_gelu, is_norm_first, epsilon) = rest[:4], rest[4:7]
    norms, up, down = (rest[7:9], rest[9:11]), rest[11:13], rest[13:15]
    mask, mask_type = (*rest[15:], None, None)[:2]
    activation = functional.gelu if uses_gelu else functional.relu

    def attend(x: Tensor) -> Tensor:
        arguments: list[Any] = [x, x, x, width, heads, *projections, mask, False, False, mask_type]
        return _attention(*arguments)[0]

    def feed_forward(x: Tensor) -> Tensor:
        return functional.linear(activation(functional.linear(x, *up)), *down)

    for block, (scale, bias) in zip((attend, feed_forward), norms, strict=True):
        if is_norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, bias, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, bias, epsilon)
    return x


def decompositions() -> dict[Any, Callable[..., Any]]:
    """Into PyTorch's core ops, and further."""
    further = [
        aten._native_batch_norm_legit,
        aten._native_batch_norm_legit_no_training,
        aten._native_batch_norm_legit_functional,
        aten._scaled_dot_product_flash_attention_for_cpu,
        aten.native_group_norm,
    ]
    return {
        **dict(torch._decomp.core_aten_decompositions().items()),
        **torch._decomp.get_decompositions(further),
        aten.split_with_sizes.default: _split,
        aten._native_multi_head_attention.default: _attention,
        aten._transformer_encoder_layer_fwd.default: _encoder_layer,
    }

"""Cheaper ways to the same features from a vision transformer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn


def suit_cpu_bfloat16(module: nn.Module) -> None:
    """Switch a network to the kernels that are fastest in bfloat16 on a CPU."""
    for part in module.modules():
        # Two plain products take less than half the time of the fused attention kernel.
        if hasattr(part, "fused_attn"):
            part.fused_attn = False  # type: ignore[assignment]
        elif hasattr(part, "set_attn_implementation"):
            part.set_attn_implementation("eager")  # type: ignore[operator]
        elif type(part) is nn.Linear:
            part.forward = _packed(part)  # type: ignore[method-assign, assignment]


def _packed(layer: nn.Linear) -> Callable[[torch.Tensor], torch.Tensor]:
    """The layer with its weights laid out for oneDNN once, and not at each call.

    torch offers this publicly only through `torch.compile`, which needs a C++ compiler.
    """
    weight, bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight, 768), layer.bias
    return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def keep_only_class_token(model: Any) -> None:
    """If a timm ViT's feature is its class token, make its last block compute only that token."""
    from timm.layers import Attention
    from timm.models.vision_transformer import Block, VisionTransformer

    if type(model) is VisionTransformer and model.global_pool == "token":
        last = model.blocks[-1]
        if type(last) is Block and type(last.attn) is Attention and last.attn.gate is None:
            model.blocks[-1] = _ClassTokenBlock(last)


class _ClassTokenBlock(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = block

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """(n, n_tokens, width) → (n, 1, width)"""
        block, attention = self.block, self.block.attn
        projected = attention.qkv(block.norm1(tokens)).unflatten(2, (3, attention.num_heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        read = nn.functional.scaled_dot_product_attention(
            attention.q_norm(queries[:, :, :1]), attention.k_norm(keys), values
        )
        token = tokens[:, :1] + block.ls1(attention.proj(attention.norm(read.flatten(1)[:, None])))
        return token + block.ls2(block.mlp(block.norm2(token)))

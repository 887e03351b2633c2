"""The shortcuts rest on private parts of torch and timm. These tests fail if those change."""

import pytest
import timm
import torch

from wordsight.vision.shortcuts import keep_only_class_token, suit_cpu_bfloat16


@pytest.fixture
def vit():
    torch.manual_seed(0)
    options = {"img_size": 32, "depth": 2, "qk_norm": True, "init_values": 0.5, "num_classes": 0}
    return timm.create_model("vit_tiny_patch16_224", **options).eval().requires_grad_(False)


def test_the_last_block_computes_the_class_token_alone(vit):
    pixels = torch.randn(2, 3, 32, 32)
    expected = vit(pixels)
    keep_only_class_token(vit)
    assert vit.forward_features(pixels).shape[1] == 1
    torch.testing.assert_close(vit(pixels), expected)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
def test_packed_weights_and_plain_attention_give_the_same_features(vit):
    pixels = torch.randn(2, 3, 32, 32)
    expected = vit(pixels)
    suit_cpu_bfloat16(vit)  # the same calls work in float32, which every CPU has
    with torch.profiler.profile() as profile:
        torch.testing.assert_close(vit(pixels), expected, atol=1e-4, rtol=1e-4)
    used = " ".join(event.key for event in profile.key_averages())
    assert "mkldnn::_linear_pointwise" in used and "scaled_dot_product" not in used

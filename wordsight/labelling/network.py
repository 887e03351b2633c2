"""The labeller during training: its weights, its loss and one step of AdamW."""

from collections.abc import Sequence
from itertools import chain, pairwise

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from wordsight.devices import Device
from wordsight.labelling.classifier import Layer


def training_format(device: Device) -> torch.dtype:
    """The device's fast format, but never float16, in which these gradients would underflow."""
    if device.dtype != torch.float16:
        return device.dtype
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


class Network:
    """`widths` runs from the features through the ReLU layers to the semantic and label layers.

    All weights lie in one flat float32 tensor. Matrix products use a copy in the fast format.
    """

    def __init__(self, widths: Sequence[int], seed: int, device: Device) -> None:
        self._shapes = [(n_out, n_in) for n_in, n_out in pairwise(widths)]
        # Drawn on the CPU, so that a seed starts from the same weights on every device.
        initial = torch.zeros(sum(n_out * (n_in + 1) for n_out, n_in in self._shapes))
        generator = torch.Generator().manual_seed(seed)
        for weights, _ in self.layers_of(initial):
            torch.nn.init.xavier_uniform_(weights, generator=generator)

        self.dtype = training_format(device)
        self.weights = initial.to(device.name)
        self._gradient = torch.zeros_like(self.weights)
        self._mean = torch.zeros_like(self.weights)
        self._square = torch.zeros_like(self.weights)
        self._steps = torch.zeros((), device=device.name)
        # In float32 this is the same tensor, and copying to it costs nothing.
        self._fast_weights = self.weights.to(self.dtype)
        self._layers = [
            [part.detach().requires_grad_() for part in layer]
            for layer in self.layers_of(self._fast_weights)
        ]
        self._gradients = list(chain(*self.layers_of(self._gradient)))

    def layers_of(self, flat: Tensor) -> list[Layer]:
        sizes = [size for n_out, n_in in self._shapes for size in (n_out * n_in, n_out)]
        parts = flat.split(sizes)
        return [
            (weights.view(shape), bias)
            for weights, shape, bias in zip(parts[0::2], self._shapes, parts[1::2], strict=True)
        ]

    def loss(self, features: Tensor, targets: Tensor, labels: Tensor, beta: float) -> Tensor:
        """Mean squared error + β × cross-entropy."""
        for layer in self._layers[:-2]:
            features = functional.linear(features, *layer).relu_()
        semantic = functional.linear(features, *self._layers[-2])
        logits = functional.linear(semantic, *self._layers[-1])
        meaning = functional.mse_loss(semantic.float(), targets)
        return meaning + beta * functional.cross_entropy(logits.float(), labels)

    def step(self, loss: Tensor, learning_rate: float, weight_decay: float) -> None:
        gradients = torch.autograd.grad(loss, list(chain(*self._layers)))
        for slot, gradient in zip(self._gradients, gradients, strict=True):
            slot.copy_(gradient)
        # The functional form, because torch.optim.AdamW first imports torch's compiler. That
        # measured 1.2 s of CPU time, where `train-labeller` on a small gallery takes 3 s.
        adam(
            [self.weights],
            [self._gradient],
            [self._mean],
            [self._square],
            [],
            [self._steps],
            fused=True,
            capturable=self.weights.is_cuda,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=weight_decay,
            decoupled_weight_decay=True,
            eps=1e-8,
            maximize=False,
        )
        self._fast_weights.copy_(self.weights)

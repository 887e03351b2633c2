"""The network while it learns: its loss, its gradient and one step of Adam.

The gradient is written out, so that it lands in one flat buffer: a step is then a few matrix
products and one fused update, whatever the number of layers.
"""

from collections.abc import Sequence
from itertools import pairwise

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

    Products use the fast number format. Weights, Adam's moments and losses stay in float32.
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
        self.gradient = torch.zeros_like(self.weights)
        self._mean = torch.zeros_like(self.weights)
        self._square = torch.zeros_like(self.weights)
        self._steps = torch.zeros((), device=device.name)
        # In float32 these are the same tensors, and copying between them costs nothing.
        self._fast_weights = self.weights.to(self.dtype)
        self._fast_gradient = self.gradient.to(self.dtype)
        self._layers = self.layers_of(self._fast_weights)
        self._gradients = self.layers_of(self._fast_gradient)

    def layers_of(self, flat: Tensor) -> list[Layer]:
        sizes = [size for n_out, n_in in self._shapes for size in (n_out * n_in, n_out)]
        parts = flat.split(sizes)
        return [
            (weights.view(shape), bias)
            for weights, shape, bias in zip(parts[0::2], self._shapes, parts[1::2], strict=True)
        ]

    def forward(self, features: Tensor) -> list[Tensor]:
        """The features, then every layer's activations, ending with semantic and logits."""
        activations = [features]
        for depth, (weights, bias) in enumerate(self._layers):
            output = torch.addmm(bias, activations[-1], weights.T)
            activations.append(output.relu_() if depth < len(self._layers) - 2 else output)
        return activations

    def loss(self, features: Tensor, targets: Tensor, labels: Tensor, beta: float) -> Tensor:
        """Mean squared error + β × cross-entropy."""
        *_, semantic, logits = self.forward(features)
        meaning = functional.mse_loss(semantic.float(), targets)
        return meaning + beta * functional.cross_entropy(logits.float(), labels)

    def backward(self, features: Tensor, targets: Tensor, labels: Tensor, beta: float) -> None:
        """Put the gradient of `loss` in `gradient`."""
        *inputs, logits = self.forward(features)
        error = logits.softmax(1, dtype=torch.float32)
        error.scatter_(1, labels[:, None], error.gather(1, labels[:, None]) - 1)
        error = error.mul_(beta / len(labels)).to(self.dtype)
        for depth in reversed(range(len(self._layers))):
            torch.mm(error.T, inputs[depth], out=self._gradients[depth][0])
            torch.sum(error, 0, out=self._gradients[depth][1])
            if depth == 0:
                break
            error = error @ self._layers[depth][0]
            if depth == len(self._layers) - 1:
                error.add_(inputs[depth] - targets, alpha=2 / targets.numel())
            else:
                error = torch.ops.aten.threshold_backward(error, inputs[depth], 0)
        self.gradient.copy_(self._fast_gradient)

    def update(self, learning_rate: float, weight_decay: float) -> None:
        # The functional form: torch.optim.Adam would first import the compiler, for seconds.
        adam(
            [self.weights],
            [self.gradient],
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

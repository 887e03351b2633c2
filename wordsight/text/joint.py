"""The text tower of a joint model: texts → vectors in the space that it shares with pictures."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from wordsight.devices import Device, choose_device
from wordsight.settings import Settings
from wordsight.text.sentence import Tokens
from wordsight.text.tokens import JointTokenizer
from wordsight.towers.model import TOKEN_TABLE, JointModel
from wordsight.towers.runtime import in_torch, tower_on_cpu
from wordsight.vectors.arrays import Array, unit

# Tokens in one pass. On a CPU, a small pass stays in the cores' caches.
CPU_PASS, GPU_PASS = 256, 16_384


class JointTextEncoder:
    """A CLIP or SigLIP of transformers, by name or folder. On a CPU it needs no torch."""

    def __init__(self, name: str, settings: Settings, revision: str | None = None) -> None:
        model = JointModel(name, settings, revision)
        self.spec = model.spec
        # The model's temperature: it multiplies a cosine by this to give a logit.
        self.logit_scale = model.logit_scale
        self._tokenize = JointTokenizer(model)
        device = choose_device(settings)
        self._pass_size = GPU_PASS if device.is_cuda else CPU_PASS
        if device.is_cuda:
            self._forward = _on_gpu(model, self._tokenize, device)
        else:
            run = tower_on_cpu(model, "text", device, settings.cache_dir)
            self._forward = lambda ids: run(model.weights.rows(TOKEN_TABLE, ids))

    def embed(self, texts: Sequence[str]) -> Array:
        """(n,) → (n, width), each of length 1."""
        tokens = [self._tokenize(text) for text in texts]
        # Only texts of one length share a pass, so that none is padded on account of another.
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        vectors = np.empty((len(texts), self.spec.width), dtype=np.float32)
        for length, rows in by_length.items():
            count = max(1, self._pass_size // length)
            for start in range(0, len(rows), count):
                part = rows[start : start + count]
                vectors[part] = self._forward(np.array([tokens[row] for row in part]))
        return unit(vectors)


def _on_gpu(
    model: JointModel, tokenizer: JointTokenizer, device: Device
) -> Callable[[Tokens], Array]:
    import torch

    from wordsight.devices.graphs import Graphed

    graphed = Graphed(in_torch(model, "text", device), largest=GPU_PASS // 4)

    def forward(ids: Tokens) -> Array:
        # CLIP ignores what follows its end token, and lengths in steps of 8 keep the graphs few.
        more = min(-ids.shape[1] % 8, tokenizer.length - ids.shape[1])
        padded = np.pad(ids, ((0, 0), (0, more)), constant_values=tokenizer.padding)
        return graphed(torch.from_numpy(padded)).float().numpy()

    return forward

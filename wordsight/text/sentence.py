"""Sentence encoders. On a CPU they run on ONNX Runtime, which starts and answers faster."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from wordsight.bundle import EncoderSpec
from wordsight.devices import Device, choose_device
from wordsight.settings import Settings
from wordsight.storage.files import atomic
from wordsight.storage.hub import locate
from wordsight.vectors.arrays import Array, unit

log = logging.getLogger(__name__)

Tokens = np.ndarray[Any, np.dtype[np.int64]]
Runtime = tuple[Callable[[Tokens, Tokens], Array], Tokenizer, dict[str, Any]]


class SentenceEncoder:
    def __init__(self, name: str, settings: Settings, revision: str | None = None) -> None:
        if revision is None:
            name, revision, _ = locate(name)
        device = choose_device(settings)
        if device.is_cuda:
            runtime = _on_gpu(name, revision, device)
        else:
            runtime = _on_cpu(name, revision, device, settings.cache_dir / "onnx" / revision)
        self._forward, self._tokenizer, facts = runtime
        self._padding, self._unknown = facts["padding"], facts["unknown"]
        self._special = self._tokenizer.num_special_tokens_to_add(False)
        # In tokens: the largest pass, and the padding that costs as much as a pass of its own.
        self._pass_size, self._pass_cost = (65_536, 8_192) if device.is_cuda else (768, 20)
        self.spec = EncoderSpec(kind="sentence", name=name, revision=revision, width=facts["width"])

    def embed(self, texts: Sequence[str], *, normalise: bool = True) -> Array:
        """(n,) → (n, width). A text without one token that the encoder knows gives zeros."""
        tokens = [each.ids for each in self._tokenizer.encode_batch_fast(list(texts))]
        known = [
            row
            for row, ids in enumerate(tokens)
            if len(ids) > self._special + ids.count(self._unknown)
        ]
        vectors = np.zeros((len(texts), self.spec.width), dtype=np.float32)
        lengths = [len(ids) for ids in tokens]
        for rows in self._passes(known, lengths):
            mask = np.arange(lengths[rows[0]]) < np.array([lengths[row] for row in rows])[:, None]
            ids = np.full(mask.shape, self._padding, dtype=np.int64)
            ids[mask] = [token for row in rows for token in tokens[row]]
            vectors[rows] = self._forward(ids, mask.astype(np.int64))
        return unit(vectors) if normalise else vectors

    def _passes(self, rows: list[int], lengths: list[int]) -> Iterator[list[int]]:
        """Group texts of about one length, longest first, so that little work goes on padding."""
        rows = sorted(rows, key=lengths.__getitem__, reverse=True)
        start = padding = 0
        for end, row in enumerate(rows):
            longest = lengths[rows[start]]
            padding += longest - lengths[row]
            if padding > self._pass_cost or (end - start) * longest >= self._pass_size:
                cut = end
                if padding > self._pass_cost:
                    # Texts as short as this one go with it.
                    while lengths[rows[cut - 1]] == lengths[row]:
                        cut -= 1
                yield rows[start:cut]
                start, padding = cut, 0
        if rows:
            yield rows[start:]


def _on_cpu(name: str, revision: str, device: Device, folder: Path) -> Runtime:
    import onnxruntime

    if not (folder / "facts.json").exists():
        _convert(name, revision, folder)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = device.threads
    options.log_severity_level = 3
    # Threads that spin between calls would take cores from the other stages.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(
        folder / "model.onnx",
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # its kernel is slower than the two it joins
    )
    return (
        lambda ids, mask: session.run(None, {"ids": ids, "mask": mask})[0],
        Tokenizer.from_file(str(folder / "tokenizer.json")),
        json.loads((folder / "facts.json").read_bytes()),
    )


def _convert(name: str, revision: str, folder: Path) -> None:
    source = locate(name, revision).folder
    log.info("Converting %s for this machine. This happens once.", name)
    from wordsight.text.network import SentenceNetwork

    network = SentenceNetwork(source)
    with atomic(folder / "model.onnx") as partial:
        network.export(partial)
    with atomic(folder / "tokenizer.json") as partial:
        network.tokenizer.save(str(partial))
    with atomic(folder / "facts.json") as partial:
        partial.write_text(json.dumps(network.facts))


def _on_gpu(name: str, revision: str, device: Device) -> Runtime:
    import torch

    from wordsight.devices.graphs import Graphed
    from wordsight.text.network import SentenceNetwork

    network = SentenceNetwork(locate(name, revision).folder).to("cuda", device.dtype)
    graphed = Graphed(network, largest=16_384)

    def forward(ids: Tokens, mask: Tokens) -> Array:
        # Lengths in steps of 8 keep the graphs few.
        more = (0, -ids.shape[1] % 8 if ids.shape[1] < 64 else 0)
        pad = torch.nn.functional.pad
        padded = pad(torch.from_numpy(ids), more, value=network.facts["padding"])
        return graphed(padded, pad(torch.from_numpy(mask), more)).float().numpy()

    return forward, network.tokenizer, network.facts

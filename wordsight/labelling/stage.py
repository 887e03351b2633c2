"""The labelling stage: raw features → labels with probabilities, and a meaning in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from wordsight.bundle import Version
from wordsight.devices import choose_device
from wordsight.errors import InvalidInput, Outcome
from wordsight.labelling.classifier import read_classifier
from wordsight.labelling.labellers import HeadSource, TrainedSource
from wordsight.labelling.ranking import ranked
from wordsight.settings import Settings
from wordsight.stages.protocols import LabellingStage
from wordsight.stages.values import Fields, Sight

# Bounds the (pictures × labels) and (pictures × words) matrices.
BLOCK = 128


class Labeller(LabellingStage):
    def __init__(self, version: Version, settings: Settings) -> None:
        self.device = choose_device(settings)
        self._encoder = version.manifest.vision.name
        self._source: HeadSource | TrainedSource | None = None
        if classifier := read_classifier(version):
            self._source = TrainedSource(classifier, self.device)
        elif version.head_weights is not None:
            self._source = HeadSource(version, self.device)

    def label(self, pictures: Sequence[Sight]) -> list[Outcome[Fields]]:
        if self._source is None:
            message = (
                f"This bundle cannot label pictures yet: its image encoder, {self._encoder}, has "
                "no classifier head. Build it with --labels, then run `wordsight train-labeller`."
            )
            return [InvalidInput(message) for _ in pictures]
        return [
            outcome
            for start in range(0, len(pictures), BLOCK)
            for outcome in _answers(self._source, pictures[start : start + BLOCK])
        ]


def _answers(
    source: HeadSource | TrainedSource, pictures: Sequence[Sight]
) -> Iterator[Outcome[Fields]]:
    # Callers may send features of their own, and an overflow must fail only its row.
    with np.errstate(over="ignore", invalid="ignore"):
        readings = list(source.read(np.array([features for features, _, _ in pictures])))
    for seen, (_, k, with_vector) in zip(readings, pictures, strict=True):
        if not (np.isfinite(seen.probabilities).all() and np.isfinite(seen.meaning).all()):
            yield InvalidInput("The features are too large to have come from the image encoder.")
            continue
        yield {
            "labels": ranked("label", source.labels.names, seen.probabilities, k),
            "source": source.name,
            "words": ranked("word", seen.words, seen.cosines, k),
            "vector": seen.meaning.tolist() if with_vector else None,
        }

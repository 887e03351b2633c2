"""The labelling stage: raw features → labels with probabilities, and a meaning in words."""

from collections.abc import Sequence

import numpy as np

from wordsight.bundle import Version
from wordsight.devices import choose_device
from wordsight.errors import InvalidInput, Outcome
from wordsight.labelling.classifier import read_classifier
from wordsight.labelling.labellers import UNNAMED, HeadSource, Seen, TrainedSource
from wordsight.labelling.ranking import Labels, ranked
from wordsight.settings import Settings
from wordsight.stages.protocols import LabellingStage
from wordsight.stages.values import Fields, Sight
from wordsight.vectors.arrays import unit
from wordsight.withholding import Withholding

# Bounds the (pictures × labels) and (pictures × words) matrices.
BLOCK = 128


class Labeller(LabellingStage):
    def __init__(self, version: Version, settings: Settings) -> None:
        self.device = choose_device(settings)
        self._encoder = version.vision
        self._withholding = Withholding.of(settings)
        self._logit_scale = version.manifest.mapping.get("logit_scale")
        self._source: HeadSource | TrainedSource | None = None
        if classifier := read_classifier(version):
            self._source = TrainedSource(classifier, self.device)
        elif version.head_weights is not None:
            self._source = HeadSource(version, self.device)

    def label(self, pictures: Sequence[Sight]) -> list[Outcome[Fields]]:
        sights = [Sight(*picture) for picture in pictures]
        if not self._source:
            return [self._answer(sight, None) for sight in sights]
        answers: list[Outcome[Fields]] = []
        for start in range(0, len(sights), BLOCK):
            block = sights[start : start + BLOCK]
            features = np.array([sight.features[: self._encoder.width] for sight in block])
            # Callers may send features of their own, and an overflow must fail only its row.
            with np.errstate(over="ignore", invalid="ignore"):
                readings = list(self._source.read(features))
            answers += map(self._answer, block, readings)
        return answers

    def _offers_word(self, word: str) -> bool:
        return word != UNNAMED and self._withholding.allows(word)

    def _offers_label(self, label: str) -> bool:
        """A trained labeller's labels are the gallery's own, so they are not withheld."""
        if isinstance(self._source, TrainedSource):
            return label != UNNAMED
        return self._withholding.allows(label)

    def _answer(self, sight: Sight, seen: Seen | None) -> Outcome[Fields]:
        fields: Fields = {}
        if self._source and seen:
            if not (np.isfinite(seen.probabilities).all() and np.isfinite(seen.meaning).all()):
                return InvalidInput("The features are too large to have come from the encoder.")
            names = self._source.labels.names
            fields = {
                "labels": ranked("label", names, seen.probabilities, sight.k, self._offers_label),
                "source": self._source.name,
                "words": ranked("word", seen.words, seen.cosines, sight.k, self._offers_word),
                "vector": seen.meaning.tolist() if sight.with_vector else None,
            }
        if sight.candidates and isinstance(self._logit_scale, float):
            candidates, vectors = sight.candidates
            logits = self._logit_scale * vectors @ unit(sight.features[self._encoder.width :])
            offered = Labels(candidates)
            labels = ranked("label", offered.names, offered.probabilities(logits[None])[0], sight.k)
            fields |= {"labels": labels, "source": "candidates"}
        return fields or InvalidInput(
            f"This bundle cannot label pictures yet: its image encoder, {self._encoder.name}, has "
            "no classifier head. Build it with --labels, then run `wordsight train-labeller`."
        )
